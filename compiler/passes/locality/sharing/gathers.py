"""Serves loads that range over many owners from a local copy, which a gather along rows or columns fills.

In the copy each owner has a *record*, which holds its element of every layer that is read. A load's offset in the copy
must be affine in the thread's indices and the loop counters.

In a square block, `tile[x][y]` and `tile[x][k]` read row x from column x. Each row gathers its elements, and its thread
on the diagonal broadcasts them down the column.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.fitting import fit_linear_form
from meshcc.compiler.passes.locality.sharing.accesses import (
    BlockThreads,
    NotConvertibleError,
    SharedAccess,
    are_all_in_bounds,
)
from meshcc.compiler.passes.locality.sharing.ownership import UNOWNED, Ownership
from meshcc.compiler.passes.locality.sharing.partitions import compute_plane_indices
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh
from meshcc.sim.target.machine import Machine

MAX_GATHER_LINE = 64
MAX_COPY_BYTES = 12 << 10


class GatherPattern(NamedTuple):
    """How a local copy is filled."""

    axes: tuple[int, ...]  # along which it is gathered
    is_transposed: bool = False  # column i then takes the copy of row i, or row i that of column i


@dataclass(frozen=True)
class LocalCopy:
    pattern: GatherPattern
    starts: dict[int, int]  # of each layer, within a record
    record_size: int
    records: int

    @property
    def size(self) -> int:
        return self.record_size * self.records


@dataclass(frozen=True)
class Lookup:
    """A load from a copy, at `constant` plus a multiple of each of the thread's indices and loop counters."""

    constant: int
    by_thread: tuple[int, ...]
    by_counter: dict[SSAValue, int]
    may_be_out_of_bounds: bool  # if it reads an unwritten element, that offset is outside the copy, or misaligned


@dataclass(frozen=True)
class Gather:
    copy: LocalCopy
    barriers: tuple[Operation, ...]  # after which it is filled
    lookups: dict[mesh.LoadOrStore, Lookup]


def choose_gather_pattern(load: SharedAccess, ownership: Ownership, threads: BlockThreads, row: int) -> GatherPattern:
    """Returns the pattern of the smallest copy that serves `load`. It has no axes if every reader is the owner."""
    sources = ownership.owner[load.offsets]
    cases, readers = np.nonzero(load.active & (sources != UNOWNED))
    reader_indices = compute_plane_indices(readers, row)
    source_indices = compute_plane_indices(sources[cases, readers], row)
    crossed = tuple(axis for axis in (0, 1) if (reader_indices[axis] != source_indices[axis]).any())
    if len(crossed) == 2 and threads.count == row * row:
        for axis in crossed:
            if (reader_indices[axis] == source_indices[1 - axis]).all():
                return GatherPattern((axis,), is_transposed=True)
    return GatherPattern(crossed)


def is_transpose_profitable(gather: Gather, machine: Machine) -> bool:
    """Whether filling a transposed copy takes less time than a barrier and remote loads."""
    side = gather.copy.records
    words = gather.copy.size // 4
    across = machine.compute_latency(side - 1)
    tdm_phase_count = math.ceil(side / max(machine.colours - 1, 1))
    copy_cycles = (tdm_phase_count + 1) * across + 2 * (words + machine.stream_setup_cycles)
    # Beside the diagonal, a link carries the requests of one line and the replies to another.
    on_busiest_link = side * sum(1 + count_words(load.accessed_value.type) for load in gather.lookups)
    load_cycles = (
        machine.compute_barrier_cycles(side, side) + 2 * machine.compute_latency(2 * side - 2) + on_busiest_link
    )
    return copy_cycles < load_cycles


def _lay_out_copy(
    loads: Sequence[SharedAccess], pattern: GatherPattern, ownership: Ownership, lengths: list[int]
) -> LocalCopy:
    layers: set[int] = set()
    for load in loads:
        layers.update(np.unique(ownership.layer[load.used_offsets]).tolist())
    layers.discard(UNOWNED)
    starts: dict[int, int] = {}
    end = 0
    for layer in sorted(sorted(layers), key=ownership.get_layer_size, reverse=True):  # so that each is aligned
        starts[layer] = end
        end += ownership.get_layer_size(layer)
    alignment = max(4, *map(ownership.get_layer_size, layers))
    return LocalCopy(pattern, starts, record_size=end + -end % alignment, records=math.prod(lengths))


def _plan_lookup(load: SharedAccess, copy: LocalCopy, ownership: Ownership, threads: BlockThreads, row: int) -> Lookup:
    cases, readers = np.nonzero(load.active)
    columns = [indices[readers] for indices in threads.values.indices]
    columns += [values[cases, 0] for values in load.counters.values()]
    inputs = np.stack(columns, axis=1)

    is_written = ownership.owner[load.used_offsets] != UNOWNED
    elements = load.used_offsets[is_written]
    records = ownership.owner[elements]
    if len(copy.pattern.axes) == 1:
        records = compute_plane_indices(records, row)[copy.pattern.axes[0]]
    starts = np.array([copy.starts.get(layer, 0) for layer in range(len(ownership.first_stores))])
    fit = fit_linear_form(inputs[is_written], records * copy.record_size + starts[ownership.layer[elements]])
    if fit is None:
        raise NotConvertibleError(load.op, "the owner of the element is not affine in the loop counters")

    constant, factors = fit
    x, y, z, *by_counter = factors
    may_be_out_of_bounds = not are_all_in_bounds(constant + inputs @ np.array(factors), load.size, load.size, copy.size)
    return Lookup(constant, (x, y, z), dict(zip(load.counters, by_counter, strict=True)), may_be_out_of_bounds)


def plan_gather(
    loads: Sequence[SharedAccess],
    pattern: GatherPattern,
    barriers: tuple[Operation, ...],
    ownership: Ownership,
    threads: BlockThreads,
    row: int,
) -> Gather:
    plane = row, threads.count // row
    lengths = [plane[axis] for axis in pattern.axes]
    copy = _lay_out_copy(loads, pattern, ownership, lengths)
    if max(lengths) > MAX_GATHER_LINE or copy.size > MAX_COPY_BYTES:
        raise NotConvertibleError(
            loads[0].op, "a copy of the elements that it ranges over would be too large for each PE"
        )
    return Gather(copy, barriers, {load.op: _plan_lookup(load, copy, ownership, threads, row) for load in loads})
