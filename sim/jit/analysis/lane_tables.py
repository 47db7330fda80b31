"""Tables that give each lane a number, by the lane's position along its row or column.

Lane `i` is thread `i`, and a group is 16 lanes. A channel is the same on every line, so a table row needs only a strip
of positions, in which each group finds those of its lanes adjacent. The tables therefore grow with the length of a line
rather than with the block, and stay in cache.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from meshcc.sim.llvm.values import LANES
from meshcc.sim.memory import Int32Array, Int64Array
from meshcc.sim.target.instruction import WARP_SIZE
from meshcc.sim.target.placement import Placement


@dataclass(frozen=True)
class Table:
    """A number for each row, such as a receive port or a phase dependency, and each index in the strip."""

    offset: int  # in bytes, among all the tables
    uniform: tuple[int | None, ...]  # for each row, the number that all lanes share, which then needs no load


@dataclass(frozen=True)
class Axis:
    starts: int  # the offset of an array with the strip index of each group's first lane
    positions: Int64Array  # the strip: fold * length + index
    index: Table  # of each lane along this axis


class TableStore:
    """All the tables of a program, in one array of words."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self._parts: list[Int32Array] = [np.zeros(LANES, np.int32)]
        self._size = 4 * LANES
        self._axes: dict[int, Axis] = {}

    def add_array(self, array: Int64Array) -> int:
        """Returns the offset of `array`, which is aligned for a vector."""
        words = array.astype(np.int32).ravel()
        padding = np.zeros(-len(words) % LANES, np.int32)
        offset = self._size
        self._parts += [words, padding]
        self._size += words.nbytes + padding.nbytes
        return offset

    def get_contents(self) -> Int32Array:
        return np.concatenate(self._parts)

    def get_axis(self, axis: int) -> Axis:
        if axis not in self._axes:
            self._axes[axis] = self._lay_out_axis(axis)
        return self._axes[axis]

    def _lay_out_axis(self, axis: int) -> Axis:
        threads = self.placement.thread_count
        length = self.placement.extent[axis]
        lanes = np.arange(-(-threads // WARP_SIZE) * WARP_SIZE)
        fold, index = self.placement.locate_in_strip(axis, np.minimum(lanes, threads - 1))
        positions = fold * length + index
        if np.array_equal(positions[:threads], lanes[:threads] % length):
            strip = np.arange(length + LANES + -length % LANES) % length
            starts = lanes[::LANES] % length
        else:
            strip, starts = _build_irregular_strip(positions.reshape(-1, LANES))
        return Axis(
            starts=self.add_array(starts), positions=strip, index=Table(self.add_array(strip % length), uniform=(None,))
        )


def _build_irregular_strip(by_group: Int64Array) -> tuple[Int64Array, Int64Array]:
    # Each group's positions are compared as one run of bytes, which is much faster than comparing rows.
    keys = np.ascontiguousarray(by_group.astype(np.int32)).view(f"V{4 * LANES}").ravel()
    _, first_of_kind, kind_of_group = np.unique(keys, return_index=True, return_inverse=True)
    return by_group[first_of_kind].ravel(), kind_of_group * LANES


class TableBuilder:
    """Builds named tables that have the same rows. Entries that are never set are zero."""

    def __init__(self, store: TableStore, axis: int, rows: int) -> None:
        self._store = store
        self._axis = axis
        self._length = store.placement.extent[axis]
        shape = rows, store.placement.count_lines(axis) * self._length
        self._is_set: Int64Array = np.zeros(shape, np.int64)
        self._numbers: dict[str, Int64Array] = defaultdict(lambda: np.zeros(shape, np.int64))

    def set_numbers(self, row: int, fold: int, index: int, **numbers: int) -> None:
        position = row, fold * self._length + index
        self._is_set[position] = 1
        for name, number in numbers.items():
            self._numbers[name][position] = number

    def get_values(self, name: str) -> Int64Array:
        """Returns the numbers that were set."""
        return self._numbers[name][self._is_set != 0]

    def list_distinct(self, name: str, row: int) -> list[int]:
        """Returns the distinct numbers that were set in `row`, in ascending order, or [0] if there are none."""
        return sorted(set(self._numbers[name][row][self._is_set[row] != 0].tolist())) or [0]

    def build_presence_table(self) -> Table:
        """The table is 1 where numbers were set, and 0 elsewhere."""
        return self._store_table(self._is_set, list(self._is_set))

    def build_table(self, name: str) -> Table:
        """Entries that were not set are undefined, which makes more rows uniform."""
        rows = self._numbers[name]
        return self._store_table(rows, [row[is_set != 0] for row, is_set in zip(rows, self._is_set, strict=True)])

    def build_zero_filled_table(self, name: str) -> Table:
        rows = self._numbers[name]
        return self._store_table(rows, list(rows))

    def _store_table(self, rows: Int64Array, significant: list[Int64Array]) -> Table:
        positions = self._store.get_axis(self._axis).positions
        return Table(
            offset=self._store.add_array(rows[:, positions]), uniform=tuple(map(_find_common_number, significant))
        )


def _find_common_number(numbers: Int64Array) -> int | None:
    if len(numbers) == 0:
        return 0
    if (numbers == numbers[0]).all():
        return int(numbers[0])
    return None
