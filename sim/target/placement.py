"""Maps the threads of a block to a rectangle of PEs.

A block is seen as a plane of threads, row after row by linear index: usually x runs along a row, and y + z * block.y
down a column. One of the two is the *major* axis. It may be cut into serpentine *folds*, which lie side by side and
interleave along the other axis:

    8 x 2 threads in two folds      (0,0) (1,0) (2,0) (3,0)
                                    (7,0) (6,0) (5,0) (4,0)
                                    (0,1) (1,1) (2,1) (3,1)
                                    (7,1) (6,1) (5,1) (4,1)

Every line along the major axis then has a *strip* of PEs to itself, and all strips are alike, so routes are worked
out for one line and hold for all. The methods use plain arithmetic: they take integers or NumPy arrays.
"""

import math
import operator
from functools import cached_property
from typing import Any

from msgspec import field

from meshcc.sim.target.coords import Coord, count_hops
from meshcc.sim.target.machine import MAX_PES, Machine
from meshcc.sim.target.records import Record, require

Shape = tuple[int, int, int]


def convert_to_shape(size: Any, description: str) -> Shape:
    """Converts an integer, or a sequence of up to three, to a shape. `description` names `size` in an error."""
    components = size if hasattr(size, "__len__") else [size]
    try:
        sizes = [operator.index(number) for number in components]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3:
        raise TypeError(f"the {description} must be an integer or a tuple of up to three, not {size!r}")
    x, y, z, *_ = *sizes, 1, 1
    return x, y, z


def format_shape(shape: tuple[int, ...]) -> str:
    """Formats `shape` as in `16 x 16`, without trailing ones."""
    used = max((axis for axis, size in enumerate(shape) if size != 1), default=0) + 1
    return " x ".join(map(str, shape[:used]))


def delinearize_index(index: Any, shape: Shape) -> tuple[Any, Any, Any]:
    width, height, _ = shape
    return index % width, index // width % height, index // (width * height)


class Placement(Record, frozen=True):
    block: Shape = field(name="block")
    row_length: int = field(name="row", default=0)  # the threads in a row of the plane, if not block.x
    major: int = field(name="major", default=0)
    folds: int = field(name="folds", default=1)
    is_serpentine: bool = field(name="snake", default=True)  # odd folds run backwards
    # An empty column at each end, where routes along the major axis change fold.
    margin: bool = field(name="margin", default=False)
    transposed: bool = field(name="transposed", default=False)  # the major axis runs down the mesh
    # An axis is interleaved (0, n-1, 1, n-2, ...) to close a ring.
    rings: tuple[bool, bool] = field(name="rings", default=(False, False))

    def __post_init__(self) -> None:
        require(min(self.block) >= 1 and self.thread_count <= MAX_PES, "a block needs from 1 to 2^24 threads")
        require(
            self.row_length >= 0 and self.thread_count % (self.row_length or 1) == 0,
            "'row' must divide the number of threads",
        )
        require(not (self.row_length and self.rings[1]), "only the block's own columns can be rings")
        require(self.major in (0, 1), "'major' must be 0 or 1")
        require(1 <= self.folds <= self.extent[self.major], "there are more folds than threads to fold")

    @property
    def thread_count(self) -> int:
        return math.prod(self.block)

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The width and height of the plane of threads."""
        row_length = self.row_length or self.block[0]
        return row_length, self.thread_count // row_length

    @property
    def minor(self) -> int:
        return 1 - self.major

    @cached_property
    def fold_length(self) -> int:
        return -(-self.extent[self.major] // self.folds)

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height of the rectangle."""
        return self._orient_axes(self._strip_length, self.extent[self.minor] * self.folds)

    def fits_machine(self, machine: Machine) -> bool:
        width, height = self.size
        return width <= machine.width and height <= machine.height

    def get_stride(self, axis: int) -> int:
        """Returns the difference in thread index between successive threads of a line along `axis`."""
        return 1 if axis == 0 else self.extent[0]

    def compute_rank(self, axis: int, index: Any) -> Any:
        """Returns the position of the thread with `index` along `axis`, before folding."""
        if not self.rings[axis]:
            return index
        length = self.extent[0] if axis == 0 else self.block[1]
        within = index % length
        even_position = 2 * within  # the first half of a ring takes the even positions
        odd_position = 2 * (length - within) - 1  # and the second half comes back on the odd ones
        return index - within + _select_elementwise(even_position >= length, odd_position, even_position)

    def locate_in_strip(self, axis: int, thread: Any) -> tuple[Any, Any]:
        """Returns which line of its strip `thread` is on, and its index on that line."""
        indices = self._locate_in_plane(thread)
        _, fold = self._fold_index(indices[self.major])
        return fold % self.count_lines(axis), indices[axis]

    def locate_thread(self, thread: Any) -> tuple[Any, Any]:
        """Returns the PE coordinate of `thread`, relative to the rectangle's origin."""
        indices = self._locate_in_plane(thread)
        along, fold = self._fold_index(indices[self.major])
        strip = self.compute_rank(self.minor, indices[self.minor])
        return self._orient_axes(along, strip * self.folds + fold)

    def count_lines(self, axis: int) -> int:
        """Returns how many lines along `axis` lie in one strip, each in a fold of its own."""
        return 1 if axis == self.major else self.folds

    def get_coord(self, axis: int, index: int, fold: int = 0) -> Coord:
        """Returns the PE coordinate of thread `index` of one line, relative to the origin of the line's strip."""
        if axis == self.major:
            return self._orient_axes(*self._fold_index(index))
        return self._orient_axes(0, self.compute_rank(axis, index) * self.folds + fold)

    def get_strip_size(self, axis: int) -> tuple[int, int]:
        """Returns the width and the height of a strip along `axis`."""
        if axis == self.major:
            return self._orient_axes(self._strip_length, self.folds)
        return self._orient_axes(1, self.extent[axis] * self.folds)

    def owns_link(self, axis: int, start: Coord, end: Coord) -> bool:
        """Whether routes along `axis` may use the link from `start` to `end`. The two axes never share a link."""
        width, height = self.get_strip_size(axis)
        if not all(0 <= x < width and 0 <= y < height for x, y in (start, end)):
            return False
        along, _ = self._orient_axes(*start)
        other_along, _ = self._orient_axes(*end)
        changes_fold = axis == self.major and along == other_along
        minor_axis_has_routes = self.extent[self.minor] > 1
        if changes_fold and minor_axis_has_routes:
            return self.margin and along in (0, self.fold_length + 1)
        return True

    def count_hops(self, first: int, second: int) -> int:
        return count_hops(self.locate_thread(first), self.locate_thread(second))

    @property
    def _strip_length(self) -> int:
        return self.fold_length + 2 * self.margin

    def _locate_in_plane(self, thread: Any) -> tuple[Any, Any]:
        """Returns the column and the row of `thread` in the plane."""
        width, _ = self.extent
        return thread % width, thread // width

    def _fold_index(self, index: Any) -> tuple[Any, Any]:
        """Returns the position along the strip, and the fold, of `index` on the major axis."""
        fold, along = divmod(self.compute_rank(self.major, index), self.fold_length)
        if self.is_serpentine:
            along = _select_elementwise(fold % 2, self.fold_length - 1 - along, along)
        return along + self.margin, fold

    def _orient_axes(self, along: Any, across: Any) -> tuple[Any, Any]:
        if self.transposed:
            return across, along
        return along, across


def _select_elementwise(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Returns `chosen` where `condition` is 1 and `otherwise` where it is 0."""
    return otherwise + condition * (chosen - otherwise)


def pack_block(block: Shape, machine: Machine) -> Placement | None:
    """Returns a serpentine placement that is as square as the mesh allows, or None if `block` does not fit."""
    threads = math.prod(block)
    if threads > machine.pe_count:
        return None
    side = math.isqrt(threads)
    # A full rectangle tiles the mesh better than a ragged one, and is worth a side twice as long as the other.
    full = [folds for folds in range(side, 0, -1) if threads % folds == 0 and 2 * folds * folds >= threads]
    min_folds = -(-threads // machine.width)
    max_folds = min(machine.height, threads)
    for folds in (*full, side, min_folds, max_folds):
        placement = Placement(block, row_length=threads, folds=folds)
        if placement.fits_machine(machine):
            return placement
    return None


def choose_default_placement(block: Shape, machine: Machine, keep_shape: bool) -> Placement | None:
    """Returns the placement of a block without static channels, or None if the mesh is too small."""
    if math.prod(block) > machine.pe_count:
        return None
    plain = Placement(block)
    _, _, depth = block
    is_rectangle = depth == 1 and min(plain.size) > 1
    if plain.fits_machine(machine) and (keep_shape or is_rectangle):
        return plain
    return pack_block(block, machine)
