"""The rows and columns of a block, and which thread reads from which along them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape

SourceMap = Mapping[int, int]  # the source of each reader, by their indices on a line


@dataclass(frozen=True)
class Line:
    """An axis of the block's plane, divided into groups of `group_size` threads that communicate among themselves."""

    axis: int
    length: int
    group_size: int

    @staticmethod
    def create_ungrouped(axis: int, length: int) -> Line:
        return Line(axis, length, group_size=length)

    @property
    def groups(self) -> Iterator[range]:
        return (
            range(start, min(start + self.group_size, self.length)) for start in range(0, self.length, self.group_size)
        )

    @property
    def encoded_group_size(self) -> int:
        """The group size as an attribute stores it: zero for the whole line."""
        return self.group_size if self.group_size < self.length else 0

    @property
    def should_interleave(self) -> bool:
        """Whether interleaving a group shortens the path from its last thread to its first."""
        return self.group_size > 3

    def map_shift_sources(self, distance: int, wraps: bool = False) -> dict[int, int]:
        """Returns the source of each thread that has one, in a shift by `distance`."""
        return {
            reader: group[(reader - group.start + distance) % len(group)]
            for group in self.groups
            for reader in group
            if wraps or reader + distance in group
        }

    def map_broadcast_sources(self, root: int) -> dict[int, int]:
        return {reader: group[root] for group in self.groups for reader in group if reader != group[root]}


def get_row_line(shape: Shape) -> Line:
    width, _, _ = shape
    return Line.create_ungrouped(0, width)


def get_column_line(shape: Shape) -> Line:
    """Returns the column axis. The planes of a 3-D block are stacked, and each is one group."""
    _, height, depth = shape
    return Line(1, height * depth, group_size=height)


def list_collective_lines(shape: Shape, axis: int) -> list[Line]:
    """Returns the lines that a collective along `axis` crosses, except lines of one thread."""
    if axis == mesh.ROW:
        lines = [get_row_line(shape)]
    elif axis == mesh.COLUMN:
        lines = [get_column_line(shape)]
    else:
        lines = [get_row_line(shape), Line.create_ungrouped(1, get_column_line(shape).length)]
    return [line for line in lines if line.group_size > 1]


def list_broadcast_roots(shape: Shape, axis: int, root: int) -> list[tuple[Line, int]]:
    """Returns the lines of a broadcast, each with the root's index. A block broadcast runs along rows, then columns."""
    lines = list_collective_lines(shape, axis)
    if axis != mesh.BLOCK:
        return [(line, root) for line in lines]
    y, x = divmod(root, get_row_line(shape).length)
    return [(line, y if line.axis else x) for line in lines]


def is_broadcast(pairs: SourceMap) -> bool:
    """Whether a source has more than two readers, on average."""
    return len(pairs) > 2 * len(set(pairs.values()))
