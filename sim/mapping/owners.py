"""Chooses the thread that should own each unit of a buffer, from the threads that access it.

A unit that one thread accesses belongs to that thread. One that several access, as in a stencil, goes to their centroid
or, if no thread near the centroid accesses it, to the nearest that does. Nothing depends on how an index is written, so
padding, clamps, halos and irregular sizes need no special cases.

The cost is a few passes over the pairs of the multicast groups, and arrays as long as the span of accessed units. If
the span is mostly gaps, the pairs are sorted instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.relations import Threads
from meshcc.sim.mapping.values import Int64Array
from meshcc.sim.network.keys import count_keys

_MAX_CENTROID_DISTANCE = 2  # in threads
_COMMON_GAP_RATIO = 8  # a gap is common if one unit in this many has it
_NUMBER_BITS = 32
_SPARSE_SPAN_RATIO = 16  # units of a span per access, above which sorting is faster
_STORE_WEIGHT = 2  # loads; a replica can serve a load, and nothing can serve a store


class OwnerThreads(NamedTuple):
    units: Int64Array  # in ascending order
    threads: Int64Array

    def find_threads(self, units: Int64Array) -> Int64Array:
        """A unit without an owner gets that of the next unit that has one."""
        return self.threads[np.minimum(np.searchsorted(self.units, units), len(self.units) - 1)]

    def merge_over(self, others: OwnerThreads) -> OwnerThreads:
        """Takes from `others` the units that have no owner here."""
        if np.array_equal(self.units, others.units):  # as for an update in place; the sort would take much memory
            return self
        units, first_indices = np.unique(np.concatenate((self.units, others.units)), return_index=True)
        return OwnerThreads(units, np.concatenate((self.threads, others.threads))[first_indices])


class _ThreadPlane:
    """The threads of a launch in two dimensions, with its z-planes one under another."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._rows = threads.block[1] * threads.grid[1]

    def locate_threads(self, numbers: Int64Array) -> tuple[Int64Array, Int64Array]:
        indices = self._threads.compute_indices(numbers)
        x, y, z = (
            indices[f"block.{axis}"] * size + indices[f"thread.{axis}"]
            for axis, size in zip("xyz", self._threads.block, strict=True)
        )
        return x, y + z * self._rows

    def number_threads(self, x: Int64Array, row: Int64Array) -> Int64Array:
        z, y = np.divmod(row, self._rows)
        block = thread = np.zeros_like(x)
        for index, size, blocks in reversed(list(zip((x, y, z), self._threads.block, self._threads.grid, strict=True))):
            block = block * blocks + index // size
            thread = thread * size + index % size
        return block * self._threads.threads_per_block + thread


def _find_common_gap(distances: Int64Array) -> int:
    """Returns the distance to the nearest accessor that many units share, as rows do on a 1-D grid, or 0."""
    gaps, units = np.unique(distances[distances > _MAX_CENTROID_DISTANCE], return_counts=True)
    return int(gaps[units.argmax()]) if _COMMON_GAP_RATIO * units.max(initial=0) > len(distances) else 0


class _UnitNumbering:
    """Maps each unit that the accesses of `group` touch to a dense index."""

    def __init__(self, group: Sequence[SharerGroups]) -> None:
        ends: list[int] = []
        access_count = 0
        for multicast_groups in group:
            for _, units in multicast_groups.iterate_pairs():
                if len(units):
                    ends += int(units.min()), int(units.max())
                    access_count += len(units)
        self._first = min(ends, default=0)
        self.count = max(ends, default=-1) + 1 - self._first
        self._sorted_units: Int64Array | None = None
        if self.count > _SPARSE_SPAN_RATIO * access_count:
            self._sorted_units = count_keys(
                np.concatenate([units for access in group for _, units in access.iterate_pairs()])
            )[0]
            self.count = len(self._sorted_units)

    def to_indices(self, units: Int64Array) -> Int64Array:
        return units - self._first if self._sorted_units is None else np.searchsorted(self._sorted_units, units)

    def to_units(self, indices: Int64Array) -> Int64Array:
        return indices + self._first if self._sorted_units is None else self._sorted_units[indices]


def _find_centroid_threads(group: Sequence[SharerGroups], numbering: _UnitNumbering, counts: Int64Array) -> Int64Array:
    plane = _ThreadPlane(group[0].relation.threads)
    accessors = [multicast_groups.members[multicast_groups.leaders] for multicast_groups in group]
    positions = list(map(plane.locate_threads, accessors))
    sums = np.zeros((2, len(counts)), np.int64)
    for multicast_groups, position in zip(group, positions, strict=True):
        for group_ids, units in multicast_groups.iterate_pairs():
            indices = numbering.to_indices(units)
            for total, coordinates in zip(sums, position, strict=True):
                np.add.at(total, indices, coordinates[group_ids])
    middle_x, middle_y = (2 * sums + counts - 1) // np.maximum(2 * counts, 1)
    nearest = np.full(len(counts), np.iinfo(np.int64).max)
    for multicast_groups, numbers, (x, y) in zip(group, accessors, positions, strict=True):
        for group_ids, units in multicast_groups.iterate_pairs():
            indices = numbering.to_indices(units)
            distance = abs(x[group_ids] - middle_x[indices]) + abs(y[group_ids] - middle_y[indices])
            np.minimum.at(nearest, indices, distance << _NUMBER_BITS | numbers[group_ids])
    distances = nearest >> _NUMBER_BITS
    numbers = nearest & (1 << _NUMBER_BITS) - 1
    usual_gap = _find_common_gap(distances[counts > 0])
    is_between = np.flatnonzero((distances > 0) & ((distances <= _MAX_CENTROID_DISTANCE) | (distances == usual_gap)))
    numbers[is_between] = plane.number_threads(middle_x[is_between], middle_y[is_between])
    return numbers


def compute_owners(group: Sequence[SharerGroups]) -> OwnerThreads:
    """Returns the owners of the units that `group` accesses. A multicast group counts as its first member."""
    numbering = _UnitNumbering(group)
    counts = np.zeros(numbering.count, np.int64)
    numbers = np.zeros(numbering.count, np.int64)
    for multicast_groups in group:
        for group_ids, units in multicast_groups.iterate_pairs():
            indices = numbering.to_indices(units)
            np.add.at(counts, indices, 1)
            numbers[indices] = multicast_groups.members[multicast_groups.leaders[group_ids]]
    if counts.max(initial=0) > 1:
        numbers = _find_centroid_threads(group, numbering, counts)
    is_touched = counts > 0
    del counts  # it may take gigabytes
    numbers = numbers[is_touched]
    return OwnerThreads(numbering.to_units(np.flatnonzero(is_touched)), numbers)


def _count_accesses(group: Sequence[SharerGroups]) -> int:
    return sum(len(multicast_groups.members) * multicast_groups.relation.max_accesses for multicast_groups in group)


def _compute_dominant_owners(group: Sequence[SharerGroups]) -> OwnerThreads:
    """An access that outnumbers all others, such as those to a halo, takes precedence over them."""
    busiest = max(group, key=lambda multicast_groups: _count_accesses([multicast_groups]), default=None)
    others = [multicast_groups for multicast_groups in group if multicast_groups is not busiest]
    if busiest and others and _count_accesses([busiest]) > _count_accesses(others):
        return compute_owners([busiest]).merge_over(compute_owners(others))
    return compute_owners(group)


def _compute_private_owners(accesses: Sequence[SharerGroups]) -> OwnerThreads:
    """Uses only private accesses. Where stores and loads disagree, the more frequent kind wins."""
    stores = [
        multicast_groups
        for multicast_groups in accesses
        if multicast_groups.is_private and multicast_groups.relation.writes
    ]
    loads = [
        multicast_groups
        for multicast_groups in accesses
        if multicast_groups.is_private and not multicast_groups.relation.writes
    ]
    if not stores or not loads:
        return _compute_dominant_owners(stores + loads)
    winners, losers = (
        (stores, loads) if _STORE_WEIGHT * _count_accesses(stores) >= _count_accesses(loads) else (loads, stores)
    )
    return _compute_dominant_owners(winners).merge_over(_compute_dominant_owners(losers))


def find_private_owners(accesses: Sequence[SharerGroups]) -> OwnerThreads:
    key = (
        OwnerThreads,
        *(
            (multicast_groups.relation, multicast_groups.tiling)
            for multicast_groups in accesses
            if multicast_groups.is_private
        ),
    )
    return get_or_compute(key, lambda: _compute_private_owners(accesses), lambda owners: 2 * owners.units.nbytes)
