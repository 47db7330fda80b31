"""Serves a load of a shared array from the thread's own variables, and by static permutes from other threads.

The readers fall into *partitions*, each of which reads one layer with one pattern. In a stencil with a halo, the
interior threads receive their neighbor's element, and those on the edge read a halo element of their own. Bounds on the
thread's indices distinguish the partitions.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from meshcc.compiler.analysis.lines import SourceMap, is_broadcast
from meshcc.compiler.analysis.threads import BoolArray, IntArray
from meshcc.compiler.passes.locality.sharing.accesses import BlockThreads, NotConvertibleError, SharedAccess
from meshcc.compiler.passes.locality.sharing.ownership import UNOWNED, Ownership

MAX_PARTITIONS = 6
MAX_DISTANCES = 8  # between readers and sources, in a regular pattern
MIN_MULTICAST_READERS = 4
MAX_IRREGULAR_LINE = 256

Moves = tuple[SourceMap, SourceMap]  # along the row, and then along the column


class IndexBound(NamedTuple):
    """An inclusive range of the thread's index along x, y or z."""

    axis: int
    low: int
    high: int


@dataclass(frozen=True)
class ReaderPartition:
    """The threads within `bounds` read a layer: their own, or that of the thread that `moves` leads to."""

    layer: int
    bounds: tuple[IndexBound, ...]
    moves: Moves | None

    @property
    def is_broadcast(self) -> bool:
        return self.moves is not None and any(map(is_broadcast, self.moves))


@dataclass(frozen=True, eq=False)
class _Readers:
    """A partition whose bounds are not known yet."""

    members: BoolArray
    layer: int
    moves: Moves | None


def compute_plane_indices(threads: IntArray, row: int) -> tuple[IntArray, IntArray]:
    return threads % row, threads // row


def find_line_pattern(readers: IntArray, sources: IntArray) -> SourceMap | None:
    """Returns the source map that all lines share, or None if they differ or if it would be too expensive to route."""
    size = int(sources.max(initial=0)) + 1
    distinct: list[int] = np.unique(readers * size + sources).tolist()
    pairs = dict(divmod(key, size) for key in distinct)
    if len(pairs) < len(distinct):
        return None
    is_shift = len({source - reader for reader, source in pairs.items()}) <= MAX_DISTANCES
    is_multicast = len(pairs) >= MIN_MULTICAST_READERS * len(set(pairs.values()))
    if not (is_shift or is_multicast or len(pairs) <= MAX_IRREGULAR_LINE):
        return None
    return {reader: source for reader, source in pairs.items() if reader != source}


def _find_moves(members: BoolArray, sources: IntArray, row: int) -> Moves | None:
    readers = np.flatnonzero(members)
    across, down = map(
        find_line_pattern,
        compute_plane_indices(readers, row),
        compute_plane_indices(sources[members], row),
        strict=False,
    )
    if across is None or down is None:
        return None
    return across, down


def _group_readers(load: SharedAccess, ownership: Ownership, row: int, is_unmodified: bool) -> Iterator[_Readers]:
    (offsets,) = load.offsets
    (active,) = load.active
    sources = ownership.owner[offsets]
    layers = cast(IntArray, ownership.layer[offsets])
    reading = active & (sources != UNOWNED)  # an unwritten element may read as any value
    read_layers: list[int] = np.unique(layers.compress(reading)).tolist()
    for layer in read_layers:
        layer_readers = reading & (layers == layer)
        owners = layer_readers & (sources == np.arange(len(sources)))
        others = layer_readers & ~owners
        if is_unmodified and owners.any() and others.any() and (moves := _find_moves(layer_readers, sources, row)):
            yield _Readers(layer_readers, layer, moves)
            continue
        if owners.any():
            yield _Readers(owners, layer, None)
        if others.any():
            moves = _find_moves(others, sources, row)
            if moves is None:
                reason = "its readers and the element's owners do not follow one pattern along rows and columns"
                raise NotConvertibleError(load.op, reason)
            yield _Readers(others, layer, moves)


def _iterate_bounding_boxes(members: BoolArray, threads: BlockThreads) -> Iterator[tuple[IndexBound, ...]]:
    """Yields the bounding boxes of `members` with bounds on one, two and three axes."""
    bounds = [
        IndexBound(axis, int(indices[members].min()), int(indices[members].max()))
        for axis, indices in enumerate(threads.values.indices)
    ]
    for count in (1, 2, 3):
        yield from itertools.combinations(bounds, count)


def _mask_threads_inside(box: tuple[IndexBound, ...], threads: BlockThreads) -> BoolArray:
    indices = threads.values.indices
    return np.logical_and.reduce([(indices[axis] >= low) & (indices[axis] <= high) for axis, low, high in box])


def _iterate_separating_boxes(
    groups: list[_Readers], threads: BlockThreads
) -> Iterator[tuple[_Readers, tuple[IndexBound, ...]]]:
    """Yields each of `groups` with each box that contains it and no member of another group."""
    for group in groups:
        other_members = np.logical_or.reduce([other.members for other in groups if other is not group])
        for box in _iterate_bounding_boxes(group.members, threads):
            if not (_mask_threads_inside(box, threads) & other_members).any():
                yield group, box


def partition_readers(
    load: SharedAccess, ownership: Ownership, threads: BlockThreads, row: int, is_unmodified: bool
) -> list[ReaderPartition]:
    """Returns the partitions of `load`. A thread belongs to the first whose bounds contain it. The last has no bounds.

    With `is_unmodified`, no thread writes the array between the barrier and `load`. A thread's own element may then be
    delivered like those of other threads.
    """
    groups = list(_group_readers(load, ownership, row, is_unmodified))
    partitions: list[ReaderPartition] = []
    while len(groups) > 1:
        options = list(_iterate_separating_boxes(groups, threads)) if len(groups) <= MAX_PARTITIONS else []
        if not options:
            raise NotConvertibleError(load.op, "the threads read too many different kinds of element")
        group, box = min(options, key=lambda option: len(option[1]))
        groups.remove(group)
        partitions.append(ReaderPartition(group.layer, box, group.moves))
    return partitions + [ReaderPartition(last.layer, (), last.moves) for last in groups]
