"""Every collective by messages, for any shape and any arguments. Broadcasts and reductions use binomial trees."""

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from meshcc.compiler.ir.builder import Builder, ValueOrInt, get_known_integer
from meshcc.compiler.passes.fabric.collectives.indices import build_modular_add
from meshcc.compiler.passes.fabric.collectives.messages import AxisMembers, Messenger, Tag
from meshcc.compiler.passes.fabric.collectives.reducers import Reducer
from meshcc.compiler.passes.fabric.collectives.spans import Span
from meshcc.dialects import mesh


class _TreeNode(NamedTuple):
    parent: SSAValue
    children: SSAValue  # how many; they are 1, 2, 4 and so on further


def _build_binomial_node(builder: Builder, rank: SSAValue, size: SSAValue) -> _TreeNode:
    parent = builder.binary("and", rank, builder.add(rank, -1))
    in_full_subtree = builder.sub(builder.sub(rank, parent), 1)
    remaining_ranks = builder.sub(builder.sub(size, rank), 1)
    descendants = builder.binary("umin", in_full_subtree, remaining_ranks)
    return _TreeNode(parent, builder.sub(32, builder.math("clz", descendants)))


def emit_shift(
    messenger: Messenger, dx: SSAValue, dy: SSAValue, wraps: bool, target: Span, source: Span, count: ValueOrInt
) -> None:
    destination = messenger.build_neighbor(messenger.builder.negate(dx), messenger.builder.negate(dy), wraps)
    messenger.send_receive(destination, source, messenger.build_neighbor(dx, dy, wraps), target, count, Tag.SHIFT)


def emit_broadcast(messenger: Messenger, members: AxisMembers, root: ValueOrInt, data: Span, count: ValueOrInt) -> None:
    """Broadcasts `data` down a binomial tree. A thread's rank counts from `root`."""
    builder = messenger.builder
    if get_known_integer(root) != 0:
        with builder.build_if(builder.compare("uge", root, members.count)):
            builder.trap("bad_root", "the root of a broadcast is not a thread of its axis")

    def get_thread(rank: SSAValue) -> SSAValue:
        return members.build_thread_index(builder, build_modular_add(builder, rank, root, members.count))

    rank = build_modular_add(builder, members.own_index, builder.sub(members.count, root), members.count)
    parent, children = _build_binomial_node(builder, rank, members.count)
    with builder.build_loop_unless_single(count) as index:
        with builder.build_if(builder.compare("ne", rank, 0)):
            data.store(builder, index, messenger.receive(get_thread(parent), i32, Tag.BROADCAST))
        word = data.load(builder, index)
        with builder.build_loop(children) as child:  # the farthest first
            distance = builder.binary("shl", 1, builder.sub(builder.sub(children, 1), child))
            messenger.send(get_thread(builder.add(rank, distance)), word, Tag.BROADCAST)


def emit_reduce(messenger: Messenger, reducer: Reducer, axis: SSAValue, data: Span, count: ValueOrInt) -> None:
    builder = messenger.builder
    members = messenger.build_members(axis)
    parent, children = _build_binomial_node(builder, members.own_index, members.count)
    with builder.build_loop_unless_single(count) as index:
        total = builder.create_variable(reducer.load(builder, data, index))
        with builder.build_loop(children) as child:
            thread = members.build_thread_index(
                builder, builder.add(members.own_index, builder.binary("shl", 1, child))
            )
            total.set(reducer.combine(builder, total.get(), messenger.receive(thread, total.type, Tag.REDUCE)))
        with builder.build_if_else(builder.compare("ne", members.own_index, 0)) as otherwise:
            messenger.send(members.build_thread_index(builder, parent), total.get(), Tag.REDUCE)
            otherwise()
            reducer.store(builder, data, index, total.get())


def emit_alltoall(
    messenger: Messenger, members: AxisMembers, target: Span, source: Span, units: ValueOrInt, same_to_all: bool = False
) -> None:
    """In step k, each thread sends to the one that is k further on."""
    builder = messenger.builder
    with builder.build_loop(members.count) as step:
        step_back = builder.sub(members.count, step)
        destination = builder.binary("urem", builder.add(members.own_index, step), members.count)
        origin = builder.binary("urem", builder.add(members.own_index, step_back), members.count)
        sent = source if same_to_all else source.slice_from(builder, builder.mul(destination, units))
        received = target.slice_from(builder, builder.mul(origin, units))
        messenger.send_receive(
            members.build_thread_index(builder, destination),
            sent,
            members.build_thread_index(builder, origin),
            received,
            units,
            Tag.ALL_TO_ALL,
        )


def emit_neighbor_exchange(messenger: Messenger, radius: SSAValue, window: Span, value: Span, units: int) -> None:
    builder = messenger.builder
    across = builder.binary("smin", radius, builder.sub(messenger.width, 1))
    down = builder.binary("smin", radius, builder.sub(messenger.height, 1))
    side = builder.add(builder.mul(radius, 2), 1)
    with (
        builder.build_loop(builder.add(down, 1), builder.negate(down)) as dy,
        builder.build_loop(builder.add(across, 1), builder.negate(across)) as dx,
    ):
        entry = builder.add(builder.mul(builder.add(dy, radius), side), builder.add(dx, radius))
        destination = messenger.build_neighbor(builder.negate(dx), builder.negate(dy))
        origin = messenger.build_neighbor(dx, dy)
        messenger.send_receive(
            destination, value, origin, window.slice_from(builder, builder.mul(entry, units)), units, Tag.EXCHANGE
        )


def _locate_in_progression(
    builder: Builder, index: SSAValue, first: int, count: int, step: int
) -> tuple[SSAValue, SSAValue]:
    """Returns the position of `index` in an arithmetic progression, and whether it is a member."""
    offset = builder.sub(index, first)
    position = builder.binary("udiv", offset, step)
    is_in_range = builder.compare("ult", position, count)
    is_on_stride = builder.compare("eq", builder.binary("urem", offset, step), 0)
    return position, builder.build_and(is_in_range, is_on_stride)


def emit_permute(messenger: Messenger, op: mesh.PermuteOp, index: SSAValue, stride: int) -> SSAValue:
    """Lowers `op` to messages. `index` is the thread's index on the axis, along which threads are `stride` apart."""
    builder = messenger.builder
    result = builder.create_variable(op.own)
    runs = op.pairing.data.list_reader_runs()

    def get_thread_at(position: SSAValue, first: int, step: int) -> SSAValue:
        peer_index = builder.add(builder.mul(position, step), first)
        return builder.add(messenger.own_index, builder.mul(builder.sub(peer_index, index), stride))

    for run in runs:
        sources = run.reader_count if run.source_step else 1
        position, sends = _locate_in_progression(builder, index, run.first_source, sources, run.source_step or 1)
        with builder.build_if(sends), builder.build_loop_unless_single(run.reader_count // sources) as reader:
            messenger.send(get_thread_at(builder.add(position, reader), run.first, run.step), op.value, Tag.FETCH)
    for run in runs:
        position, reads = _locate_in_progression(builder, index, run.first, run.reader_count, run.step)
        with builder.build_if(reads):
            source = get_thread_at(position, run.first_source, run.source_step)
            result.set(messenger.receive(source, op.value.type, Tag.FETCH))
    return result.get()


def emit_uniformity_check(messenger: Messenger, axis: ValueOrInt, values: Mapping[str, SSAValue], call: str) -> None:
    """Traps unless each of `values` is the same as in the previous thread of `axis`."""
    builder = messenger.builder
    members = messenger.build_members(axis)
    for name, value in values.items():
        with builder.build_if(builder.compare("ne", builder.add(members.own_index, 1), members.count)):
            messenger.send(builder.add(messenger.own_index, members.stride), value, Tag.CHECK)
        with builder.build_if(builder.compare("ne", members.own_index, 0)):
            previous_value = messenger.receive(builder.sub(messenger.own_index, members.stride), value.type, Tag.CHECK)
            with builder.build_if(builder.compare("ne", previous_value, value)):
                builder.trap("mismatch", f"'{name}' of {call} is not the same as in the thread before this one")
