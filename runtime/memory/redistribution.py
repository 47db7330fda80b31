"""Assigns new owner PEs to the tiles of a buffer, and computes the cost of redistributing them."""

from typing import NamedTuple

import numpy as np

from meshcc.sim.memory import DataLayout, Int32Array, Int64Array, iterate_chunks
from meshcc.sim.network.bulk import Cost, Transfer
from meshcc.sim.target.addresses import is_large
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.tiling import Tiling

_UNASSIGNED = -1
_MIN_SAMPLE_BYTES = 1 << 24


def compute_first_offsets(tiling: Tiling, tiles: Int64Array) -> Int64Array:
    return np.minimum(tiling.compute_offsets(tiles), tiling.size - 1)


class TileAssignment(NamedTuple):
    """The requested owner PE of each of some tiles."""

    tiling: Tiling
    tiles: Int64Array  # in ascending order
    coords: Int32Array

    def select_tiles(self, selection: np.typing.NDArray[np.bool_]) -> TileAssignment:
        return self if selection.all() else TileAssignment(self.tiling, self.tiles[selection], self.coords[selection])

    def retile(self, other: Tiling) -> TileAssignment:
        """Returns the assignment for the tiles of `other`.

        Each follows its first byte or, if that is unassigned, any assigned tile that starts in it.
        """
        if other == self.tiling:
            return self
        if not len(self.tiles):
            return self._replace(tiling=other)
        tiles: Int64Array = np.arange(other.tile_count)
        containing_tiles: Int64Array = self.tiling.find_tiles(compute_first_offsets(other, tiles))
        nearest = np.minimum(np.searchsorted(self.tiles, containing_tiles), len(self.tiles) - 1)
        coords = np.full(other.tile_count, _UNASSIGNED, np.int32)
        coords[other.find_tiles(compute_first_offsets(self.tiling, self.tiles))] = self.coords
        coords = np.where(self.tiles[nearest] == containing_tiles, self.coords[nearest], coords)
        return TileAssignment(other, tiles, coords).select_tiles(coords != _UNASSIGNED)

    def apply_to(self, layout: DataLayout) -> DataLayout:
        """Returns `layout` with this assignment. An unassigned tile keeps the owner of its first byte."""
        parts = [
            layout.find_owners(compute_first_offsets(self.tiling, tiles))
            for tiles in iterate_chunks(self.tiling.tile_count)
        ]
        coords = np.concatenate(parts)
        coords[self.tiles] = self.coords
        return DataLayout.from_coords(coords, self.tiling)


def compute_redistribution_cost(machine: Machine, old: DataLayout, new: DataLayout, size: int) -> Cost:
    if is_large(size):  # both layouts repeat
        sample = max(old.tiling.row_bytes, new.tiling.row_bytes, _MIN_SAMPLE_BYTES)
        return compute_redistribution_cost(machine, old, new, sample).repeated(size / sample)
    shift = min(old.tiling.shift, new.tiling.shift)
    transfer = Transfer()
    for parts in iterate_chunks(-(-size >> shift)):
        offsets = parts << shift
        transfer.add(offsets, old.find_owners(offsets), new.find_owners(offsets))
    return transfer.cost(machine)


def compute_assignment_cost(machine: Machine, layout: DataLayout, assignment: TileAssignment) -> Cost:
    """Returns the cost of applying `assignment` to `layout`.

    If both have the same word-granular tiling, this takes time linear in the assignment and not in the buffer.
    """
    tiling = layout.tiling
    if assignment.tiling != tiling or not tiling.is_word_granular:
        return compute_redistribution_cost(machine, layout, assignment.apply_to(layout), tiling.size)
    transfer = Transfer()
    for selection in iterate_chunks(len(assignment.tiles)):
        tiles = assignment.tiles[selection]
        transfer.add(tiles << tiling.shift, layout.coords[tiles], assignment.coords[selection])
    return transfer.cost(machine)
