"""PE coordinates. A *packed* coordinate holds the column and the row in one word, so adding two adds both parts.

The functions on packed coordinates take integers, NumPy arrays, or the JIT's vectors.
"""

from typing import Any

Coord = tuple[int, int]

_COLUMN_BITS = 16
_COLUMN_MASK = (1 << _COLUMN_BITS) - 1


def count_hops(first: Coord, second: Coord) -> int:
    """Returns the Manhattan distance between two PEs."""
    return _sum_distances(*first, *second)


def pack_coord[Packed: Any](x: Packed, y: Packed) -> Packed:
    return x + (y << _COLUMN_BITS)


def unpack_coord[Packed: Any](coord: Packed) -> tuple[Packed, Packed]:
    return coord & _COLUMN_MASK, coord >> _COLUMN_BITS


def count_packed_hops[Packed: Any](first: Packed, second: Packed) -> Packed:
    return _sum_distances(*unpack_coord(first), *unpack_coord(second))


def _sum_distances[Packed: Any](x: Packed, y: Packed, other_x: Packed, other_y: Packed) -> Packed:
    return abs(x - other_x) + abs(y - other_y)
