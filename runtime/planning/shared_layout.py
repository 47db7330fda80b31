"""Lays out the shared memory of a block, by the same rule as a buffer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.planning.uses import LaunchUses
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.owners import find_private_owners
from meshcc.sim.mapping.relations import Relation, Threads
from meshcc.sim.memory import Int32Array
from meshcc.sim.program import Program
from meshcc.sim.target.tiling import Tiling


class SharedLayout(NamedTuple):
    coords: Int32Array  # the owner of each word, relative to the block's origin
    max_bytes_per_pe: int


def build_shared_relations(
    program: Program, uses: LaunchUses, dynamic_bytes: int
) -> tuple[tuple[int, tuple[Relation, ...]], ...]:
    """Returns the start of each shared variable, with its access relations in the first block."""
    threads = Threads((1, 1, 1), program.placement.block)
    found: list[tuple[int, tuple[Relation, ...]]] = []
    for variable in program.variant.variables:
        if variable.shared and variable.name in uses.shared:
            size = dynamic_bytes if variable.size < 0 else variable.size
            relations = (
                Relation.from_access(access, threads, uses.values, 0, size) for access in uses.shared[variable.name]
            )
            found.append((variable.start, tuple(relation.drop_block_guards() for relation in relations)))
    return tuple(found)


def _compute_max_bytes_per_pe(coords: Int32Array) -> int:
    """Returns the most bytes on one PE, given the owner of each word."""
    _, words = np.unique(coords, return_counts=True)
    return 4 * int(words.max(initial=0))


def _count_shared_words(program: Program, dynamic_bytes: int) -> int:
    variant = program.variant
    return -(-(variant.shared_bytes + (0 if variant.extern_in_sram else dynamic_bytes)) // 4)


def _compute_capacity(program: Program) -> int:
    return program.machine.sram_bytes - program.resident_bytes


def stripe_shared_words(program: Program, dynamic_bytes: int) -> Int32Array:
    size = program.variant.shared_bytes + dynamic_bytes
    if 4 * -(-_count_shared_words(program, dynamic_bytes) // program.thread_count) > _compute_capacity(program):
        raise CudaError(
            Code.cudaErrorLaunchOutOfResources,
            f"{size:,} bytes of shared memory do not fit the SRAM of a block of {program.thread_count:,} PEs, "
            f"which have {_compute_capacity(program):,} bytes each beside the kernel's code and stack",
        )
    return np.resize(program.coords, max(-(-size // 4), 1))


def choose_shared_layout(program: Program, preferred_coords: Int32Array, dynamic_bytes: int) -> SharedLayout:
    """Returns `preferred_coords` if they fit, and otherwise stripes."""
    word_count = _count_shared_words(program, dynamic_bytes)
    coords = (
        preferred_coords
        if _compute_max_bytes_per_pe(preferred_coords[:word_count]) <= _compute_capacity(program)
        else stripe_shared_words(program, dynamic_bytes)
    )
    return SharedLayout(coords, _compute_max_bytes_per_pe(coords[:word_count]))


def lay_out_shared(
    program: Program, variables: Sequence[tuple[int, Sequence[Relation]]], dynamic_bytes: int
) -> SharedLayout:
    coords = stripe_shared_words(program, dynamic_bytes)
    for start, relations in variables:
        thread_relations = [relation for relation in relations if relation.offset.has_symbol("thread.")]
        accesses = [
            SharerGroups.from_relation(relation, Tiling.from_run_length(relation.limit))
            for relation in thread_relations
        ]
        # A few threads that walk over a table should not get all of it.
        owners = find_private_owners(
            [
                multicast_groups
                for multicast_groups in accesses
                if 4 * len(multicast_groups.members) >= program.thread_count
            ]
        )
        coords[start // 4 + owners.units] = program.coords[owners.threads]
    return choose_shared_layout(program, coords, dynamic_bytes)
