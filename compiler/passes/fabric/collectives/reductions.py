"""Reduce and allreduce on static channels: up a tree on each line, and back down by a multicast.

One value goes up a tree of stars, which has the lowest latency. An array goes up a tree of chains, which is pipelined.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.lines import Line, list_collective_lines
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.passes.fabric.collectives.broadcasts import emit_broadcast, is_bulk, plan_multicast
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.indices import build_coordinate
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel
from meshcc.compiler.passes.fabric.collectives.reducers import Reducer
from meshcc.compiler.passes.fabric.collectives.spans import Span
from meshcc.compiler.passes.fabric.collectives.trees import MAX_STAR_DEPTH, ReductionGroup, choose_tree

ASSUMED_WORDS = 64  # where the count is known only at run time
CHAIN_PORT = 0  # the receive port of a thread inside a chain; a leader receives its sides on the next two


class _Edge(NamedTuple):
    sender: int
    receiver: int
    receive_port: int


class _Level(NamedTuple):
    channel: PlannedChannel
    receive_port_count: int


@dataclass(frozen=True)
class ReductionStage:
    """A reduction along one line."""

    line: Line
    roots: tuple[int, ...]  # of each thread group
    levels: tuple[_Level, ...]
    result_channel: PlannedChannel | None = None


def _iterate_star_edges(group: ReductionGroup) -> Iterator[_Edge]:
    nearest_first = itertools.chain.from_iterable(itertools.zip_longest(*group.sides))
    children = [child for child in nearest_first if child is not None]
    for receive_port, child in enumerate(children):
        yield _Edge(child, group.leader, receive_port)


def _iterate_chain_edges(group: ReductionGroup) -> Iterator[_Edge]:
    for receive_port, side in enumerate(group.sides, CHAIN_PORT + 1):
        yield _Edge(side[0], group.leader, receive_port)
        for nearer, farther in itertools.pairwise(side):
            yield _Edge(farther, nearer, CHAIN_PORT)


def _compute_star_depth(plan: ChannelPlan, line: Line, is_allreduce: bool) -> int:
    """Returns the maximum children on one side of a leader.

    The stars of a line may take two fifths of the colors. A leader in the middle has two sides that share them.
    """
    fifth = plan.machine.colours // (5 * plan.placement.count_lines(line.axis))
    on_one_side = fifth if is_allreduce else 2 * fifth
    return min(max(on_one_side, 1), MAX_STAR_DEPTH)


def _plan_tree(plan: ChannelPlan, line: Line, words: int, is_allreduce: bool, uses_stars: bool) -> ReductionStage:
    def declare_stage(channel_group: str) -> ReductionStage:
        thread_groups = [plan.sort_by_position(line, thread_group) for thread_group in line.groups]
        coords = [plan.placement.get_coord(line.axis, index) for index in thread_groups[0]]
        star_depth = _compute_star_depth(plan, line, is_allreduce) if uses_stars else 0
        tree = choose_tree(coords, words, plan.machine, is_allreduce, star_depth)
        iterate_edges = _iterate_star_edges if uses_stars else _iterate_chain_edges
        levels: list[_Level] = []
        for number, groups in enumerate(tree.levels):
            edges = [edge for group in groups for edge in iterate_edges(group)]
            listeners = {
                thread_group[edge.sender]: [(thread_group[edge.receiver], edge.receive_port)]
                for thread_group in thread_groups
                for edge in edges
            }
            channel = plan.declare_channel(
                channel_group, line, listeners, suffix=f".{number}", tdm_phase=number, bulk=is_bulk(plan, words)
            )
            levels.append(_Level(channel, receive_port_count=1 + max(edge.receive_port for edge in edges)))
        return ReductionStage(line, tuple(thread_group[tree.root] for thread_group in thread_groups), tuple(levels))

    return plan.get_or_declare_group("reduce", (line, words, is_allreduce, uses_stars), declare_stage)


def _add_result_channels(plan: ChannelPlan, stages: list[ReductionStage], bulk: bool) -> list[ReductionStage]:
    """Plans the multicast of the result for each stage. The result returns along the last line first."""
    multicasts = {stage.line: plan_multicast(plan, stage.line, stage.roots, bulk) for stage in reversed(stages)}
    return [replace(stage, result_channel=multicasts[stage.line]) for stage in stages]


def plan_value_reduction(plan: ChannelPlan, axis: int, words: int, is_allreduce: bool) -> list[ReductionStage]:
    stages = [
        _plan_tree(plan, line, words, is_allreduce, uses_stars=True) for line in list_collective_lines(plan.shape, axis)
    ]
    return _add_result_channels(plan, stages, bulk=False) if is_allreduce else stages


def plan_array_reduction(plan: ChannelPlan, axis: int, total: int | None, is_allreduce: bool) -> list[ReductionStage]:
    """`total` is the number of words, where that is a constant."""
    words = total or ASSUMED_WORDS
    stages = [
        _plan_tree(plan, line, words, is_allreduce, uses_stars=False)
        for line in list_collective_lines(plan.shape, axis)
    ]
    return _add_result_channels(plan, stages, is_bulk(plan, total)) if is_allreduce else stages


def _emit_stages(
    builder: Builder,
    stages: Sequence[ReductionStage],
    reduce_level: Callable[[_Level], None],
    broadcast_result: Callable[[PlannedChannel], None],
) -> None:
    """Over a block, only the column of the rows' roots takes part in the second stage."""
    if not stages:
        return
    stage, *later = stages
    for level in stage.levels:
        reduce_level(level)
    if later:
        with builder.build_if(builder.compare("eq", build_coordinate(builder, 0), stage.roots[0])):
            _emit_stages(builder, later, reduce_level, broadcast_result)
    if stage.result_channel:
        broadcast_result(stage.result_channel)


def reduce_value(builder: Builder, stages: Sequence[ReductionStage], reducer: Reducer, value: SSAValue) -> SSAValue:
    """Every thread runs the same straight-line code: where it has no route, a receive returns the identity."""
    total = builder.create_variable(value)

    def reduce_level(level: _Level) -> None:
        endpoint = ChannelEndpoint(builder, level.channel)
        partial_result = total.get()
        with endpoint.open_tdm_phase():
            endpoint.send_value(partial_result)
        for receive_port in range(level.receive_port_count):
            partial_result = reducer.combine(
                builder,
                partial_result,
                endpoint.receive_value(receive_port, reducer.build_identity(builder, partial_result)),
            )
        total.set(partial_result)

    def broadcast_result(channel: PlannedChannel) -> None:
        endpoint = ChannelEndpoint(builder, channel)
        endpoint.send_value(total.get())
        total.set(endpoint.receive_value(0, total.get()))

    _emit_stages(builder, stages, reduce_level, broadcast_result)
    return total.get()


def reduce_array(
    builder: Builder, stages: Sequence[ReductionStage], reducer: Reducer, data: Span, count: ValueOrInt
) -> None:
    words = builder.mul(count, reducer.words)

    def start_chain(endpoint: ChannelEndpoint) -> None:
        if data.unit == 4:
            endpoint.send(data, words)
        else:  # a narrow number travels widened
            with builder.build_if(endpoint.build_is_sender()), builder.build_loop_unless_single(count) as index:
                endpoint.send_value(reducer.load(builder, data, index))

    def reduce_level(level: _Level) -> None:
        endpoint = ChannelEndpoint(builder, level.channel)
        with endpoint.open_tdm_phase(), builder.build_if_else(endpoint.build_is_receiver(CHAIN_PORT)) as otherwise:
            endpoint.reduce(reducer, data, count, CHAIN_PORT, forwards=True)
            otherwise()
            start_chain(endpoint)
        for receive_port in range(CHAIN_PORT + 1, level.receive_port_count):
            with builder.build_if(endpoint.build_is_receiver(receive_port)):
                endpoint.reduce(reducer, data, count, receive_port, forwards=False)

    def broadcast_result(channel: PlannedChannel) -> None:
        emit_broadcast(builder, [channel], data, words)

    _emit_stages(builder, stages, reduce_level, broadcast_result)
