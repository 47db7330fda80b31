"""The words that cross each link and ramp, under dimension-ordered routing: along the row, then the column.

Counting a route takes constant time. Each straight part adds its words at the first PE and subtracts them at the last.
Prefix sums of those changes along rows and columns then give every link's load.
"""

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.target.coords import Coord, unpack_coord

# The counters of one PE: the links to its east and south in both directions, and its two ramps.
PORTS = ("east", "west", "south", "north", "up", "down")
EAST, WEST, SOUTH, NORTH, UP, DOWN = range(len(PORTS))

Counts = NDArray[np.int64]
PackedCoords = NDArray[np.integer]


def get_port_towards(start: Coord, end: Coord) -> int:
    """Returns the port of the link between two neighbors. It is counted at the western or northern one."""
    x, y = start
    to_x, to_y = end
    if y == to_y:
        return EAST if to_x > x else WEST
    return SOUTH if to_y > y else NORTH


class LinkLoads:
    """The loads of the PEs that are left of `right` and above `bottom`."""

    def __init__(self, right: int, bottom: int) -> None:
        self._right = right
        self._bottom = bottom
        self.changes: Counts = np.zeros((len(PORTS), bottom * right), np.int64)  # by port, and by PE row after row

    def add_words(self, sources: PackedCoords, targets: PackedCoords, words: Counts | int = 1) -> None:
        """Counts words from each source to its target."""
        self.add_links(sources, targets, words)
        for port, coords in ((UP, sources), (DOWN, targets)):
            x, y = unpack_coord(coords)
            np.add.at(self.changes[port], y * self._right + x, words)

    def add_links(self, sources: PackedCoords, targets: PackedCoords, words: Counts | int) -> None:
        x, y = unpack_coord(sources)
        to_x, to_y = unpack_coord(targets)
        start = y * self._right + x
        corner = y * self._right + to_x
        end = to_y * self._right + to_x
        counts = np.broadcast_to(np.asarray(words, np.int64), start.shape)
        parts = (
            (EAST, to_x > x, start, corner),
            (WEST, to_x < x, corner, start),
            (SOUTH, to_y > y, corner, end),
            (NORTH, to_y < y, end, corner),
        )
        for port, uses_port, low, high in parts:
            np.add.at(self.changes[port], low[uses_port], counts[uses_port])
            np.subtract.at(self.changes[port], high[uses_port], counts[uses_port])

    def compute_totals(self) -> Counts:
        """Returns the loads by port, row and column."""
        changes = self.changes.reshape(len(PORTS), self._bottom, self._right)
        along_rows = changes[EAST:SOUTH].cumsum(axis=2)
        along_columns = changes[SOUTH:UP].cumsum(axis=1)
        return np.concatenate((along_rows, along_columns, changes[UP:]))
