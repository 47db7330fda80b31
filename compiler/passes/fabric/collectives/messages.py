"""Messages on the dynamic network: how a thread addresses the others, and sends words to them."""

from dataclasses import dataclass
from enum import IntEnum

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt, get_known_integer
from meshcc.compiler.passes.fabric.collectives.indices import build_linear_index
from meshcc.compiler.passes.fabric.collectives.spans import Span
from meshcc.compiler.rewrite.words import count_words, join_value_words, split_into_words
from meshcc.dialects import mesh

NO_THREAD = -1
PLANE = 3  # an axis, beside those of <mesh.h>


class Tag(IntEnum):
    """One for each kind of call, so that threads that disagree about the call deadlock and do not mix up words."""

    FIFO, SHIFT, BROADCAST, REDUCE, ALL_TO_ALL, EXCHANGE, FETCH, CHECK = range(8)


@dataclass(frozen=True)
class AxisMembers:
    """The threads of the caller's axis, by their linear indices, and the caller's index among them."""

    first: SSAValue
    stride: SSAValue
    count: SSAValue
    own_index: SSAValue

    def build_thread_index(self, builder: Builder, index: ValueOrInt) -> SSAValue:
        return builder.add(self.first, builder.mul(index, self.stride))


class Messenger:
    """Builds sends and receives of messages. A thread is addressed by its linear index in the block."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.x, self.y, self.z = (builder.index(f"thread.{axis}") for axis in "xyz")
        self.width, self.height, self.depth = (builder.index(f"block_dim.{axis}") for axis in "xyz")
        self.own_index = build_linear_index(builder)

    def build_members(self, axis: ValueOrInt) -> AxisMembers:
        builder = self.builder
        plane_size = builder.mul(self.width, self.height)

        def select_by_axis(row: ValueOrInt, column: ValueOrInt, plane: ValueOrInt, block: ValueOrInt) -> SSAValue:
            in_area = builder.select(builder.compare("eq", axis, PLANE), plane, block)
            is_row = builder.compare("eq", axis, mesh.ROW)
            is_column = builder.compare("eq", axis, mesh.COLUMN)
            return builder.select(is_row, row, builder.select(is_column, column, in_area))

        in_plane = builder.sub(self.own_index, builder.mul(self.z, plane_size))
        index = select_by_axis(row=self.x, column=self.y, plane=in_plane, block=self.own_index)
        stride = select_by_axis(row=1, column=self.width, plane=1, block=1)
        count = select_by_axis(
            row=self.width, column=self.height, plane=plane_size, block=builder.mul(plane_size, self.depth)
        )
        return AxisMembers(builder.sub(self.own_index, builder.mul(index, stride)), stride, count, index)

    def build_neighbor(self, dx: ValueOrInt, dy: ValueOrInt, wraps: bool = False) -> SSAValue:
        """Returns the thread at an offset in the caller's plane, or NO_THREAD."""
        builder = self.builder
        steps: list[SSAValue] = []
        is_inside = builder.constant(1, i1)
        for index, step, size in ((self.x, dx, self.width), (self.y, dy, self.height)):
            moved = builder.add(index, step)
            if get_known_integer(step) != 0 and wraps:
                positive = builder.add(builder.add(index, size), builder.binary("srem", step, size))
                moved = builder.binary("urem", positive, size)
            elif get_known_integer(step) != 0:
                is_inside = builder.build_and(is_inside, builder.compare("ult", moved, size))
            steps.append(builder.sub(moved, index))
        across, down = steps
        thread = builder.add(self.own_index, builder.add(across, builder.mul(down, self.width)))
        return builder.select(is_inside, thread, NO_THREAD)

    def build_neighbor_towards(self, direction: SSAValue) -> SSAValue:
        """Returns the neighbor in `direction`. North, south, east and west are 0 to 3."""
        builder = self.builder
        is_south_or_west = builder.binary("and", direction, 1)
        sign = builder.sub(builder.mul(is_south_or_west, 2), 1)
        is_vertical = builder.compare("eq", builder.binary("and", direction, 2), 0)
        dx = builder.select(is_vertical, 0, builder.negate(sign))
        dy = builder.select(is_vertical, sign, 0)
        return self.build_neighbor(dx, dy)

    def send(self, thread: SSAValue, value: SSAValue, tag: Tag) -> None:
        for word in split_into_words(self.builder, value):
            self.builder.insert(mesh.MessageSendOp(thread, word, tag))

    def receive(self, thread: SSAValue, kind: Attribute, tag: Tag) -> SSAValue:
        words = [self.builder.insert_value(mesh.MessageReceiveOp(thread, tag)) for _ in range(count_words(kind))]
        return join_value_words(self.builder, words, kind)

    def send_receive(
        self, destination: SSAValue, source: Span, origin: SSAValue, target: Span, count: ValueOrInt, tag: Tag
    ) -> None:
        """Sends to `destination` and receives from `origin`, in chunks that fit a queue."""
        builder = self.builder
        capacity = cfg.get_machine(cfg.get_function(builder.block)).compute_capacity(0)

        def emit_burst(start: ValueOrInt, stop: ValueOrInt) -> None:
            with (
                builder.build_if(builder.compare("ne", destination, NO_THREAD)),
                builder.build_loop_unless_single(stop, start) as index,
            ):
                self.send(destination, source.load(builder, index), tag)
            with (
                builder.build_if(builder.compare("ne", origin, NO_THREAD)),
                builder.build_loop_unless_single(stop, start) as index,
            ):
                target.store(builder, index, self.receive(origin, i32, tag))

        total = get_known_integer(count)
        if total is not None and total <= capacity:
            emit_burst(0, total)
        else:
            with builder.build_loop(count, step=capacity) as start:
                emit_burst(start, builder.binary("smin", builder.add(start, capacity), count))
