"""Shifts and rotations of arrays on static channels.

Each planning function takes the `total` of units, if that is a constant, and returns the function that builds the code.
A shift by d has d flows on each link, with a color each. If there are too few colors it is *relayed*: performed as d
shifts by one. The links carry as many words, and all distances share one channel.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from meshcc.compiler.analysis.lines import Line, SourceMap, get_column_line, get_row_line
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt, get_known_integer
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.indices import build_coordinate
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel, build_receiver_map
from meshcc.compiler.passes.fabric.collectives.spans import Span, emit_copy

MAX_CONCURRENT_FLOWS = 8  # flows that cross between two PEs; more would need too many colors to run at once
CHUNK_UNITS = 128  # units that pass through scratch memory at once

Transfer = Callable[[Builder, Span, Span, ValueOrInt], None]  # given the target, the source and the count of units


def emit_pipelined_transfer(
    channel: PlannedChannel, builder: Builder, target: Span, source: Span, count: ValueOrInt, opens_phase: bool = True
) -> None:
    """Sends a whole array while it receives one.

    The sends stay far enough ahead to cover the latency, and never so far as to fill a queue. So any length is safe,
    also in place.
    """
    endpoint = ChannelEndpoint(builder, channel)
    in_flight = (channel.latency + 1) * cfg.get_machine(cfg.get_function(builder.block)).link_words
    outstanding_words = builder.binary("smin", count, min(in_flight, channel.capacity - 1))
    rest = builder.sub(count, outstanding_words)
    with endpoint.open_tdm_phase() if opens_phase else nullcontext():
        endpoint.send(source, outstanding_words)
        if get_known_integer(rest) != 0:
            endpoint.swap(target, source.slice_from(builder, outstanding_words), rest)
    endpoint.receive(target.slice_from(builder, rest), outstanding_words)


def _emit_burst_transfer(
    channel: PlannedChannel, builder: Builder, target: Span, source: Span, count: ValueOrInt
) -> None:
    """Repeatedly sends as many units as the queues hold, and then receives as many."""
    endpoint = ChannelEndpoint(builder, channel)

    def emit_burst(start: ValueOrInt, size: ValueOrInt) -> None:
        with endpoint.open_tdm_phase():
            endpoint.send(source.slice_from(builder, start), size)
        endpoint.receive(target.slice_from(builder, start), size)

    total = get_known_integer(count)
    if total is not None and total <= channel.capacity:
        emit_burst(0, count)
    else:
        with builder.build_loop(count, step=channel.capacity) as start:
            emit_burst(start, builder.binary("smin", builder.sub(count, start), channel.capacity))


def _emit_nothing(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
    """The transfer of a shift in which no thread has a source."""


def _compute_link_depth(plan: ChannelPlan, line: Line, pairs: SourceMap) -> float:
    """Returns the average number of flows between two adjacent PEs."""
    hops = sum(plan.count_hops(line.axis, reader, source) for reader, source in pairs.items())
    return hops / (line.group_size * len(list(line.groups)))


def _plan_direct(plan: ChannelPlan, line: Line, distance: int, wraps: bool, is_burst: bool) -> Transfer:
    def declare_channel(channel_group: str) -> PlannedChannel:
        return plan.declare_channel(
            channel_group,
            line,
            build_receiver_map(line.map_shift_sources(distance, wraps)),
            burst=is_burst,
            bulk=not is_burst,
        )

    channel = plan.get_or_declare_group("rotate" if wraps else "shift", (line, distance, is_burst), declare_channel)
    return partial(_emit_burst_transfer if is_burst else emit_pipelined_transfer, channel)


def _plan_relayed_rotation(plan: ChannelPlan, line: Line, distance: int) -> Transfer:
    """Rotates one thread at a time, in the shorter direction."""
    steps = min(distance, line.group_size - distance)
    step = _plan_direct(plan, line, 1 if steps == distance else line.group_size - 1, wraps=True, is_burst=False)

    def emit_rotation(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
        step(builder, target, source, count)
        with builder.build_loop_unless_single(steps - 1):
            step(builder, target, target, count)

    return emit_rotation


def _get_relay_scratch(plan: ChannelPlan, builder: Builder, unit: int) -> Span:
    entry = cfg.get_entry_block(builder.block)
    if entry not in plan.scratch:
        plan.scratch[entry] = Span.allocate_scratch(builder, CHUNK_UNITS, 4).pointer
    return Span(plan.scratch[entry], unit)


def _plan_relayed_shift(plan: ChannelPlan, line: Line, distance: int) -> Transfer:
    """A thread with no source keeps its array, although it passes others' on. So chunks go through scratch memory."""
    step = _plan_direct(plan, line, 1 if distance > 0 else -1, wraps=False, is_burst=False)

    def emit_shift(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
        transit_buffer = _get_relay_scratch(plan, builder, target.unit)
        has_source = builder.compare(
            "ult", builder.add(build_coordinate(builder, line.axis), distance), line.group_size
        )
        with builder.build_loop(count, step=CHUNK_UNITS) as start:
            size = builder.binary("smin", builder.sub(count, start), CHUNK_UNITS)
            step(builder, transit_buffer, source.slice_from(builder, start), size)
            with builder.build_loop(builder.select(has_source, abs(distance) - 2, abs(distance) - 1)):
                step(builder, transit_buffer, transit_buffer, size)
            with builder.build_if(has_source):
                step(builder, target.slice_from(builder, start), transit_buffer, size)

    return emit_shift


def _plan_along_line(plan: ChannelPlan, line: Line, distance: int, wraps: bool, total: int | None) -> Transfer:
    if wraps:
        distance %= line.group_size
    if distance == 0:
        return emit_copy
    pairs = line.map_shift_sources(distance, wraps)
    if not pairs:
        return _emit_nothing
    fits_queues = total is not None and total <= plan.machine.compute_capacity(1)
    steps = min(distance, line.group_size - distance) if wraps else abs(distance)
    if plan.relays and steps > 1 and not fits_queues:
        return _plan_relayed_rotation(plan, line, distance) if wraps else _plan_relayed_shift(plan, line, distance)
    return _plan_direct(
        plan,
        line,
        distance,
        wraps,
        is_burst=fits_queues or _compute_link_depth(plan, line, pairs) > MAX_CONCURRENT_FLOWS,
    )


def _plan_diagonal_rotation(plan: ChannelPlan, dx: int, dy: int, total: int | None) -> Transfer:
    across = _plan_along_line(plan, get_row_line(plan.shape), dx, wraps=True, total=total)
    down = _plan_along_line(plan, get_column_line(plan.shape), dy, wraps=True, total=total)

    def emit_rotation(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
        across(builder, target, source, count)
        down(builder, target, target, count)

    return emit_rotation


def _plan_diagonal_shift(plan: ChannelPlan, dx: int, dy: int, total: int | None) -> Transfer:
    """A thread with no source keeps its array, although it passes another's on. So chunks go through scratch memory."""
    width, height, _ = plan.shape
    if abs(dx) >= width or abs(dy) >= height:
        return _emit_nothing
    chunk = min(total or CHUNK_UNITS, CHUNK_UNITS)
    is_one_chunk = total == chunk
    size_if_known = chunk if is_one_chunk else None
    across = _plan_along_line(plan, get_row_line(plan.shape), dx, wraps=False, total=size_if_known)
    down = _plan_along_line(plan, get_column_line(plan.shape), dy, wraps=False, total=size_if_known)

    def emit_shift(builder: Builder, target: Span, source: Span, count: ValueOrInt) -> None:
        transit_buffer = Span.allocate_scratch(builder, chunk, target.unit)
        with builder.build_loop(count, step=chunk) as start:
            size = count if is_one_chunk else builder.binary("smin", builder.sub(count, start), chunk)
            across(builder, transit_buffer, source.slice_from(builder, start), size)
            with builder.build_if(builder.compare("ult", builder.add(build_coordinate(builder, 0), dx), width)):
                down(builder, target.slice_from(builder, start), transit_buffer, size)

    return emit_shift


def plan_shift(plan: ChannelPlan, dx: int, dy: int, wraps: bool, total: int | None) -> Transfer:
    """Plans a shift or a rotation by `dx` along the row, and then by `dy` along the column."""
    if dy == 0:
        return _plan_along_line(plan, get_row_line(plan.shape), dx, wraps, total)
    if dx == 0:
        return _plan_along_line(plan, get_column_line(plan.shape), dy, wraps, total)
    if wraps:
        return _plan_diagonal_rotation(plan, dx, dy, total)
    return _plan_diagonal_shift(plan, dx, dy, total)
