"""The mesh as described by CUDA's device properties."""

import math

from meshcc.sim.mapping.grid_mappings import count_regions
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import pack_block

THREADS_PER_MULTIPROCESSOR = 1024


def format_device_name(machine: Machine) -> bytes:
    return f"meshcc {machine.name} ({machine.width} x {machine.height} PEs)".encode()[:200]


def count_resident_blocks(machine: Machine, threads: int) -> int:
    """Returns how many blocks of `threads` threads the mesh holds at once."""
    placement = pack_block((threads, 1, 1), machine) if 0 < threads <= machine.pe_count else None
    return math.prod(count_regions(machine, placement.size)) if placement else 0


def count_multiprocessors(machine: Machine) -> int:
    return max(count_resident_blocks(machine, THREADS_PER_MULTIPROCESSOR), 1)
