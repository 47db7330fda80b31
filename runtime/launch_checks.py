"""Rejects a launch whose grid or block the machine cannot run."""

import math

from meshcc.runtime.errors import Code, CudaError
from meshcc.sim.mapping.grid_mappings import count_regions
from meshcc.sim.program import Program
from meshcc.sim.target.image import Kernel
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape, format_shape

MAX_BLOCKS = 1 << 28


def _check_block(machine: Machine, kernel: Kernel, block: Shape) -> None:
    threads = math.prod(block)
    if threads <= machine.pe_count and not 0 < kernel.max_threads < threads:
        return
    action = f"cannot launch {kernel.name} with a block of {format_shape(block)}"
    if threads > machine.pe_count:
        mesh = f"the {machine.width} x {machine.height} mesh has {machine.pe_count:,} PEs"
        raise CudaError(Code.cudaErrorInvalidConfiguration, f"{action}: that is {threads:,} threads, and {mesh}")
    raise CudaError(Code.cudaErrorInvalidValue, f"{action}: its __launch_bounds__ allow {kernel.max_threads:,} threads")


def check_residency(machine: Machine, program: Program, grid: Shape) -> None:
    if program.uses_any("barrier.grid"):
        blocks = math.prod(grid)
        action = f"cannot launch {program.kernel.name} on a grid of {format_shape(grid)}"
        size = program.placement.size
        if blocks > (capacity := math.prod(count_regions(machine, size))):
            raise CudaError(
                Code.cudaErrorCooperativeLaunchTooLarge,
                f"{action}: it synchronises the grid, so all {blocks:,} blocks must be on the mesh at once, and the "
                f"{machine.width} x {machine.height} mesh holds {capacity:,} blocks of {size[0]} x {size[1]} PEs",
            )


def check_configuration(machine: Machine, kernel: Kernel, grid: Shape, block: Shape) -> None:
    """Makes the checks of a launch that need no variant."""
    if min(*grid, *block) < 1:
        message = f"cannot launch {kernel.name} with a grid of {grid} and a block of {block}: a size is zero"
        raise CudaError(Code.cudaErrorInvalidConfiguration, message)
    _check_block(machine, kernel, block)
    if math.prod(grid) > MAX_BLOCKS:
        message = (
            f"cannot launch {kernel.name} on a grid of {format_shape(grid)}: a grid has at most {MAX_BLOCKS:,} blocks"
        )
        raise CudaError(Code.cudaErrorInvalidConfiguration, message)
