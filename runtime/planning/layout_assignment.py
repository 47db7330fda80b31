"""Assigns owner PEs to the words of buffers, and redistributes them for launches that keep preferring others.

A word is *unassigned* until a launch may have accessed it. The first such launch assigns it at no cost, since the copy
from the host is assumed to have put it there. Any later change is charged.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from meshcc.runtime.memory.buffers import set_huge_pages
from meshcc.runtime.memory.redistribution import TileAssignment, compute_assignment_cost
from meshcc.runtime.memory.residency import Footprint, Residency
from meshcc.runtime.planning.access_profiles import AccessProfile
from meshcc.runtime.planning.estimates import estimate_remote_cycles
from meshcc.runtime.planning.layouts import (
    build_provisional_layout,
    build_striped_layout,
    compute_first_touch_assignment,
)
from meshcc.runtime.planning.serving import WORTH_PLANNING
from meshcc.runtime.planning.uses import BufferUse, ThreadToPeMap
from meshcc.sim.mapping.sparse import has_distinct_tiles
from meshcc.sim.mapping.values import BoolArray
from meshcc.sim.memory import DataLayout, Int32Array, Int64Array, Segment
from meshcc.sim.network.bulk import FREE, Cost
from meshcc.sim.target.coords import count_packed_hops
from meshcc.sim.target.tiling import Tiling

_ROOT_CAPACITY_DIVISOR = 3  # the root of a tree may exceed the median PE by its capacity over this
_MAX_EMPTY_ASSIGNMENTS = 8  # consecutive; what is unassigned after them is padding, and stays where it is


@dataclass(frozen=True)
class MigrationCandidate:
    """A layout that would suit a launch better than the current one."""

    saving_cycles: int  # in one launch
    cost_cycles: int  # of the redistribution


def _compute_preferred_assignment(
    use: BufferUse, access_profile: AccessProfile | None, thread_map: ThreadToPeMap
) -> TileAssignment:
    """Only a launch with indirect accesses has an `access_profile`, and its tiling is then word-granular."""
    owners = (
        use.owners.merge_over(access_profile.find_owner_threads(use.tiling.shift)) if access_profile else use.owners
    )
    return thread_map.assign_to_owners(use.tiling, owners)


def _estimate_saving_from_descriptors(use: BufferUse, thread_map: ThreadToPeMap) -> int:
    layout = use.segment.layout
    assert layout
    if estimate_remote_cycles(use.relations, layout.find_owners, thread_map) <= WORTH_PLANNING:
        return 0
    private = [
        multicast_groups.relation
        for multicast_groups in use.layout_groups
        if multicast_groups.is_private and multicast_groups.relation.is_resolved
    ]
    current_cycles = estimate_remote_cycles(private, layout.find_owners, thread_map)
    if current_cycles <= WORTH_PLANNING or not len(use.owners.units):
        return 0

    def find_preferred_owners(offsets: Int64Array) -> Int32Array:
        return thread_map.find_coords(use.owners.find_threads(use.tiling.find_tiles(offsets)))

    preferred_cycles = estimate_remote_cycles(private, find_preferred_owners, thread_map)
    return current_cycles - preferred_cycles if 4 * preferred_cycles < 3 * current_cycles else 0


def _estimate_saving_from_profile(use: BufferUse, access_profile: AccessProfile, thread_map: ThreadToPeMap) -> int:
    """Returns the longest total wait of a thread for words that only it accessed."""
    layout = use.segment.layout
    assert layout
    is_private = access_profile.lowest == access_profile.highest
    threads = access_profile.lowest[is_private]
    hops = count_packed_hops(layout.find_owners(4 * access_profile.words[is_private]), thread_map.find_coords(threads))
    waits = np.where(hops > 0, 2 * thread_map.program.machine.compute_latency(hops), 0)
    return int(np.bincount(threads, waits).max(initial=0))


class LayoutAssigner:
    def __init__(self, residency: Residency) -> None:
        self._residency = residency
        self._unassigned: dict[Segment, BoolArray] = {}
        self._empty_assignment_counts: Counter[Segment] = Counter()
        self._sparse: dict[Segment, Int64Array] = {}  # the offsets that have been touched; see sim/mapping/sparse.py
        self.explicit_layouts: set[Segment] = set()  # the buffers whose layouts the user has set

    def forget(self, segment: Segment) -> None:
        self.freeze_layout(segment)
        self.explicit_layouts.discard(segment)

    def freeze_layout(self, segment: Segment) -> None:
        """Ends first-touch assignment for `segment`. Later layout changes are charged as transfers."""
        self._unassigned.pop(segment, None)
        self._empty_assignment_counts.pop(segment, None)
        self._sparse.pop(segment, None)

    def freeze_all_layouts(self) -> None:
        self._unassigned.clear()
        self._sparse.clear()

    def assign_layout(self, use: BufferUse, thread_map: ThreadToPeMap, capacity: int) -> None:
        """Gives a new buffer a provisional layout, and assigns the unassigned words that the launch accesses."""
        segment = use.segment
        is_new = segment.layout is None
        if is_new and segment.is_large:
            self._assign_large(segment, thread_map, capacity)
            return
        if is_new:
            if use.sparse_offsets is not None and not use.tiling.is_word_granular:
                self._sparse[segment] = use.sparse_offsets
                set_huge_pages(segment.data, False)
            self._assign_provisional(use, thread_map, capacity, use.tiling)
        elif segment in self._sparse and not self._stays_sparse(use):
            self._refine_tiling(use, thread_map, capacity)
        if segment in self._unassigned:
            self._assign_first_touch(use, thread_map, capacity)
        if is_new:
            self._residency.share_table(segment)

    def _stays_sparse(self, use: BufferUse) -> bool:
        """Whether each word that was ever accessed still has a tile of its own."""
        assert use.segment.layout
        if use.sparse_offsets is None:
            return False
        offsets = np.union1d(self._sparse[use.segment], use.sparse_offsets)
        if not has_distinct_tiles(use.segment.layout.tiling, offsets):
            return False
        self._sparse[use.segment] = offsets
        return True

    def _refine_tiling(self, use: BufferUse, thread_map: ThreadToPeMap, capacity: int) -> None:
        """Switches to a word-granular tiling. Accessed words keep their owners, and all others become unassigned."""
        segment = use.segment
        assert segment.layout
        offsets = self._sparse.pop(segment)
        set_huge_pages(segment.data, True)
        fine = use.word_tiling
        touched = TileAssignment(fine, offsets >> fine.shift, segment.layout.find_owners(offsets))
        self._residency.release(segment)
        self._assign_provisional(use, thread_map, capacity, fine)
        if self._residency.reassign_tiles(segment, touched, capacity):
            self._unassigned[segment][touched.tiles] = False

    def _assign_provisional(self, use: BufferUse, thread_map: ThreadToPeMap, capacity: int, tiling: Tiling) -> None:
        residency = self._residency
        extent = thread_map.block_placement.extent
        footprint = Footprint.from_layout(build_provisional_layout(use, thread_map, tiling))
        sparse = tiling if use.segment in self._sparse else None
        if not residency.has_capacity(footprint.bytes_per_pe, capacity) and not residency.page_if_full(
            use.segment, capacity, sparse
        ):
            if sparse:
                footprint = residency.stripe_buffer(use.segment, extent, capacity, tiling)
            else:
                coords = residency.stripe_buffer(use.segment, extent, capacity).layout.coords
                fine = tiling if tiling.is_word_granular else use.word_tiling
                footprint = Footprint.from_layout(DataLayout.from_coords(np.repeat(coords, 4 // fine.tile_bytes), fine))
        residency.assign_footprint(use.segment, footprint)
        self._unassigned[use.segment] = np.ones(len(footprint.layout.coords), np.bool_)

    def _assign_large(self, segment: Segment, thread_map: ThreadToPeMap, capacity: int) -> None:
        residency = self._residency
        set_huge_pages(segment.data, False)
        footprint = Footprint.from_layout(build_striped_layout(segment.size, thread_map))
        if not residency.has_capacity(footprint.bytes_per_pe, capacity) and not residency.page_if_full(
            segment, capacity
        ):
            footprint = residency.stripe_buffer(segment, thread_map.block_placement.extent, capacity)
        residency.assign_footprint(segment, footprint)

    def _compute_root_capacity(self, thread_map: ThreadToPeMap, capacity: int) -> int:
        right, bottom = thread_map.block_placement.extent
        median_bytes = int(np.median(self._residency.bytes_per_pe[:bottom, :right]))
        return min(median_bytes + capacity // _ROOT_CAPACITY_DIVISOR, capacity)

    def _assign_first_touch(self, use: BufferUse, thread_map: ThreadToPeMap, capacity: int) -> None:
        assert use.segment.layout
        tiling = use.segment.layout.tiling
        unassigned = self._unassigned[use.segment]
        assignment = compute_first_touch_assignment(
            use, thread_map, may_concentrate=not self._residency.is_paged
        ).retile(tiling)
        is_unassigned = unassigned[assignment.tiles]
        reduced_capacity = (
            capacity
            if all(multicast_groups.is_private for multicast_groups in use.layout_groups)
            else self._compute_root_capacity(thread_map, capacity)
        )
        if is_unassigned.any() and not self._residency.reassign_tiles(
            use.segment, assignment.select_tiles(is_unassigned), reduced_capacity
        ):
            assignment = compute_first_touch_assignment(use, thread_map, may_concentrate=False).retile(tiling)
            self._residency.reassign_tiles(use.segment, assignment.select_tiles(is_unassigned), capacity)
        unassigned[assignment.tiles] = False
        self._empty_assignment_counts[use.segment] = (
            0 if is_unassigned.any() else self._empty_assignment_counts[use.segment] + 1
        )
        is_plain = not use.is_indirect and all(
            relation.reduction_operation or not relation.is_synchronizing for relation in use.relations
        )
        is_all_known = is_plain and all(use.find_multicast_groups(relation).is_exact for relation in use.relations)
        if (
            not is_all_known
            or self._empty_assignment_counts[use.segment] >= _MAX_EMPTY_ASSIGNMENTS
            or not unassigned.any()
        ):
            self.freeze_layout(use.segment)

    def propose_migration(
        self, use: BufferUse, access_profile: AccessProfile | None, thread_map: ThreadToPeMap
    ) -> MigrationCandidate | None:
        """Returns None unless another layout saves a significant number of cycles."""
        layout = use.segment.layout
        if layout is None or use.segment in self.explicit_layouts:
            return None
        saving_cycles = _estimate_saving_from_descriptors(use, thread_map) + (
            _estimate_saving_from_profile(use, access_profile, thread_map) if access_profile else 0
        )
        if saving_cycles <= WORTH_PLANNING:
            return None
        return MigrationCandidate(
            saving_cycles,
            compute_assignment_cost(
                self._residency.machine, layout, _compute_preferred_assignment(use, access_profile, thread_map)
            ).cycles,
        )

    def migrate(
        self, use: BufferUse, access_profile: AccessProfile | None, thread_map: ThreadToPeMap, capacity: int
    ) -> Cost:
        """Redistributes the buffer of `use` if its new layout fits in `capacity`, and returns the cost."""
        layout = use.segment.layout
        assert layout
        assignment = _compute_preferred_assignment(use, access_profile, thread_map)
        if assignment.tiling != layout.tiling:
            self.freeze_layout(use.segment)
        cost = compute_assignment_cost(self._residency.machine, layout, assignment)
        return cost if self._residency.reassign_tiles(use.segment, assignment, capacity) else FREE
