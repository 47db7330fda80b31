"""Tracks which PE owns which bytes of global memory.

No PE owns more than fits in its SRAM, until the buffers are *paged* through off-wafer memory. Then every layout fits.
"""

from dataclasses import dataclass

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.memory.buffers import MORE_MEMORY_ADVICE
from meshcc.runtime.memory.redistribution import TileAssignment, compute_redistribution_cost
from meshcc.sim.memory import (
    AddressSpace,
    DataLayout,
    Int32Array,
    Int64Array,
    Segment,
    compute_extent,
    iterate_chunks,
    pack_coords,
)
from meshcc.sim.network.bulk import Corner, Cost
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.tiling import Tiling

_LARGE_TILE_BYTES = 1024
_MAX_LARGE_TILES = 1 << 24


def count_bytes_per_pe(
    coords: Int32Array, tiling: Tiling, extent: Corner, tiles: Int64Array | None = None
) -> Int64Array:
    """Returns the bytes on each PE within `extent`, given the owner `coords` of `tiles`, or of all tiles."""
    right, bottom = extent
    bytes_per_pe = np.zeros(right * bottom, np.int64)
    for indices in iterate_chunks(len(coords)):
        x, y = unpack_coord(coords[indices])
        sizes = (
            tiling.tile_bytes
            if tiling.is_word_granular
            else tiling.count_bytes(indices if tiles is None else tiles[indices])
        )
        np.add.at(bytes_per_pe, y * right + x, sizes)
    return bytes_per_pe.reshape(bottom, right)


def _choose_finest_tiling(segment: Segment) -> Tiling:
    """Returns a tiling by words. That table would be too long for a large buffer, so its tiles are strided words."""
    size = segment.size
    if not segment.is_large:
        return Tiling.from_run_length(size)
    tiles = min(-(-size // _LARGE_TILE_BYTES), _MAX_LARGE_TILES)
    return Tiling.from_sizes(size, 4, 4 * tiles, size + 4)


def _get_max_tile_bytes(tiling: Tiling) -> int:
    return int(tiling.count_bytes(np.zeros(1, np.int64))[0])


def _merge_extents(first: Corner, second: Corner) -> Corner:
    return max(first[0], second[0]), max(first[1], second[1])


@dataclass(frozen=True, eq=False)
class Footprint:
    """A layout, with the bytes that it puts on each PE of its bounding rectangle."""

    layout: DataLayout
    bytes_per_pe: Int64Array

    @staticmethod
    def from_layout(layout: DataLayout) -> Footprint:
        return Footprint(layout, count_bytes_per_pe(layout.coords, layout.tiling, layout.extent))


class Residency:
    def __init__(self, machine: Machine, space: AddressSpace) -> None:
        self.machine = machine
        self.space = space
        self.bytes_per_pe: Int64Array = np.zeros((machine.height, machine.width), np.int64)
        self.version = 0  # changes with every layout
        self.footprints: dict[Segment, Footprint] = {}
        self.is_paged = False

    def start_paging(self) -> bool:
        """Starts paging if the machine has off-wafer memory, and returns whether buffers are paged."""
        if self.machine.can_page and not self.is_paged:
            self.is_paged = True
            self.version += 1
        return self.is_paged

    def page_if_full(self, segment: Segment, capacity: int, tiling: Tiling | None = None) -> bool:
        """Starts paging if the machine can and `segment` cannot be striped within `capacity`. Returns whether
        it did.
        """
        if not self.machine.can_page:
            return False
        tiling = tiling or _choose_finest_tiling(segment)
        return int(self._count_free_tiles(segment, capacity, tiling).sum()) < tiling.tile_count and self.start_paging()

    def _count_free_tiles(self, segment: Segment, capacity: int, tiling: Tiling) -> Int64Array:
        """Returns how many tiles of `segment` fit on each PE."""
        bytes_per_pe = self.bytes_per_pe.copy()
        if current := self.footprints.get(segment):
            bytes_per_pe[: len(current.bytes_per_pe), : current.bytes_per_pe.shape[1]] -= current.bytes_per_pe
        return np.maximum(capacity - bytes_per_pe, 0) // _get_max_tile_bytes(tiling)

    def _view_rectangle(self, bytes_per_pe: Int64Array) -> Int64Array:
        bottom, right = bytes_per_pe.shape
        return self.bytes_per_pe[:bottom, :right]

    def release(self, segment: Segment) -> None:
        if footprint := self.footprints.pop(segment, None):
            self._view_rectangle(footprint.bytes_per_pe)[:] -= footprint.bytes_per_pe
            self.space.set_layout(segment, None)
            self.version += 1

    def has_capacity(self, added_bytes: Int64Array, capacity: int) -> bool:
        """Whether `added_bytes` fit. `capacity` is a PE's SRAM less the code, stack and shared memory of a kernel."""
        return self.is_paged or bool(
            ((self._view_rectangle(added_bytes) + added_bytes)[added_bytes > 0] <= capacity).all()
        )

    def can_replace_footprint(self, segment: Segment, footprint: Footprint, capacity: int) -> bool:
        current = self.footprints.get(segment)
        right, bottom = _merge_extents(footprint.layout.extent, (current or footprint).layout.extent)
        added_bytes = np.zeros((bottom, right), np.int64)
        for each, sign in ((footprint, 1), (current, -1)):
            if each:
                added_bytes[: each.bytes_per_pe.shape[0], : each.bytes_per_pe.shape[1]] += sign * each.bytes_per_pe
        return self.has_capacity(added_bytes, capacity)

    def assign_footprint(self, segment: Segment, footprint: Footprint) -> None:
        self.release(segment)
        self.footprints[segment] = footprint
        self._view_rectangle(footprint.bytes_per_pe)[:] += footprint.bytes_per_pe
        self.space.set_layout(segment, footprint.layout)
        self.version += 1

    def redistribute(self, segment: Segment, footprint: Footprint) -> Cost:
        old = segment.layout
        assert old
        self.assign_footprint(segment, footprint)
        return compute_redistribution_cost(self.machine, old, footprint.layout, segment.size)

    def reassign_tiles(self, segment: Segment, assignment: TileAssignment, capacity: int) -> bool:
        """Applies `assignment` to `segment` if the result fits in `capacity`, and returns whether it did.

        With an unchanged tiling, this takes time linear in the assignment and the number of PEs.
        """
        old = self.footprints[segment]
        tiling, tiles, coords = assignment
        if tiling != old.layout.tiling:
            footprint = Footprint.from_layout(assignment.apply_to(old.layout))
            fits = self.can_replace_footprint(segment, footprint, capacity)
            if fits:
                self.assign_footprint(segment, footprint)
            return fits
        table = old.layout.coords
        extent = _merge_extents(old.layout.extent, compute_extent(coords))
        change = count_bytes_per_pe(coords, tiling, extent, tiles) - count_bytes_per_pe(
            table[tiles], tiling, extent, tiles
        )
        if not self.has_capacity(change, capacity):
            return False
        if not table.flags.writeable:
            table = table.copy()
        table[tiles] = coords
        change[: old.bytes_per_pe.shape[0], : old.bytes_per_pe.shape[1]] += old.bytes_per_pe
        rows, columns = np.nonzero(change)
        right = int(columns.max()) + 1
        bottom = int(rows.max()) + 1
        if (right, bottom) != extent:  # a tile without bytes must not stay outside the smaller bounding box
            last_band = np.arange(tiling.tile_count - tiling.tiles_per_row, tiling.tile_count)
            table[last_band[tiling.compute_offsets(last_band) >= tiling.size]] = table[0]
        self.assign_footprint(segment, Footprint(DataLayout(table, tiling, (right, bottom)), change[:bottom, :right]))
        return True

    def share_table(self, segment: Segment) -> None:
        """Shares the owner table of `segment` with a buffer that has the same layout, to save host memory."""
        footprint = self.footprints[segment]
        for other in self.footprints.values():
            has_same_footprint = (
                other is not footprint
                and other.layout.tiling == footprint.layout.tiling
                and np.array_equal(other.bytes_per_pe, footprint.bytes_per_pe)
            )
            if has_same_footprint and np.array_equal(other.layout.coords, footprint.layout.coords):
                other.layout.coords.flags.writeable = False
                self.assign_footprint(segment, other)
                return

    def stripe_buffer(
        self, segment: Segment, extent: tuple[int, int], capacity: int, tiling: Tiling | None = None
    ) -> Footprint:
        """Stripes `segment` over the smallest rectangle, from `extent` outwards, that has twice the free space it
        needs.

        It goes word by word unless `tiling` is given.
        """
        machine = self.machine
        tiling = tiling or _choose_finest_tiling(segment)
        tiles = tiling.tile_count
        free_tiles = self._count_free_tiles(segment, capacity, tiling)
        right, bottom = extent
        while True:
            free = free_tiles[:bottom, :right]
            is_whole_mesh = (right, bottom) == (machine.width, machine.height)
            if is_whole_mesh or free.sum() >= 2 * tiles:
                break
            can_grow_both_ways = right < machine.width and bottom < machine.height
            if can_grow_both_ways:
                side = max(min(right, bottom) * 5 // 4 + 1, 8)
            else:
                side = max(right, bottom) * 2
            right = min(max(right, side), machine.width)
            bottom = min(max(bottom, side), machine.height)
        if free.sum() < tiles:
            raise CudaError(
                Code.cudaErrorLaunchOutOfResources,
                f"{segment.name} needs {segment.size:,} bytes of SRAM, and beside this kernel the mesh has "
                f"{_get_max_tile_bytes(tiling) * int(free.sum()):,} free; {MORE_MEMORY_ADVICE}",
            )
        y, x = np.nonzero(free)
        coords = pack_coords(x, y)
        quota = free[y, x]
        # Round-robin: in each iteration, every PE that still has free space takes one tile.
        parts: list[Int32Array] = []
        dealt_count = 0
        for level in np.unique(quota):
            eligible_coords = coords[quota >= level]
            parts.append(np.resize(eligible_coords, min(len(eligible_coords) * int(level - dealt_count), tiles)))
            tiles -= len(parts[-1])
            dealt_count = level
            if not tiles:
                break
        return Footprint.from_layout(DataLayout.from_coords(np.concatenate(parts), tiling))

    def find_overflowing_buffer(self, extent: tuple[int, int], capacity: int) -> Segment | None:
        """Returns the buffer with the most bytes on those PEs within `extent` that exceed `capacity`, if any do."""
        is_over_capacity = self.bytes_per_pe[: extent[1], : extent[0]] > capacity
        if self.is_paged or not is_over_capacity.any():
            return None

        def count_overflow_bytes(segment: Segment) -> int:
            bytes_per_pe = self.footprints[segment].bytes_per_pe[: extent[1], : extent[0]]
            return int(bytes_per_pe[is_over_capacity[: len(bytes_per_pe), : bytes_per_pe.shape[1]]].sum(dtype=np.int64))

        largest_segment = max(self.footprints, key=count_overflow_bytes)
        return None if self.page_if_full(largest_segment, capacity) else largest_segment
