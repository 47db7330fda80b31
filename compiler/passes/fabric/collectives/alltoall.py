"""All-to-all on static channels. Each thread has a *part* of its array for every thread of its line.

On a short line, step k sends each part directly to the thread k further on, and the steps are time-multiplexed. That
needs a color for every flow over the middle link, so a longer line passes its parts around a ring, each in the shorter
direction. Both load the busiest link with P * P / 4 parts, which is the minimum.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.lines import Line, list_collective_lines
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.indices import build_coordinate, build_modular_add
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel, build_receiver_map
from meshcc.compiler.passes.fabric.collectives.shifts import emit_pipelined_transfer
from meshcc.compiler.passes.fabric.collectives.spans import Span, emit_copy
from meshcc.sim.target.machine import Machine

MAX_DIRECT_LINE = 16


@dataclass(frozen=True)
class AllToAllStage:
    """An all-to-all along one line."""

    line: Line
    is_ring: bool
    channels: Sequence[PlannedChannel]  # up and down a ring, or one for each step


def should_use_ring(line: Line, lines: int, machine: Machine) -> bool:
    """Whether `line` is too long for direct steps. `lines` is the number of axes that share the colors."""
    return line.group_size > min(MAX_DIRECT_LINE, 2 * machine.colours // (3 * lines))


def _plan_stage(plan: ChannelPlan, line: Line, lines: int) -> AllToAllStage:
    def declare_channel(channel_group: str, suffix: str, distance: int, tdm_phase: int) -> PlannedChannel:
        listeners = build_receiver_map(line.map_shift_sources(-distance, wraps=True))
        return plan.declare_channel(channel_group, line, listeners, suffix=suffix, tdm_phase=tdm_phase, bulk=True)

    def declare_ring(channel_group: str) -> list[PlannedChannel]:
        return [
            declare_channel(channel_group, ".up", distance=1, tdm_phase=0),
            declare_channel(channel_group, ".down", distance=-1, tdm_phase=1),
        ]

    def declare_steps(channel_group: str) -> list[PlannedChannel]:
        return [
            declare_channel(channel_group, f".{step}", distance=step, tdm_phase=step - 1)
            for step in range(1, line.group_size)
        ]

    if should_use_ring(line, lines, plan.machine):
        return AllToAllStage(line, is_ring=True, channels=plan.get_or_declare_group("ring", line, declare_ring))
    return AllToAllStage(line, is_ring=False, channels=plan.get_or_declare_group("alltoall", line, declare_steps))


def plan_alltoall(plan: ChannelPlan, axis: int, units: int) -> list[AllToAllStage]:
    """Returns a stage for each line of `axis`. Over a block, the columns come before the rows."""
    if units == 0:
        return []
    lines = list_collective_lines(plan.shape, axis)
    return [_plan_stage(plan, line, len(lines)) for line in reversed(lines)]


def _emit_direct(
    builder: Builder, stage: AllToAllStage, own_index: SSAValue, target: Span, source: Span, units: int
) -> None:
    size = stage.line.group_size
    for step, channel in enumerate(stage.channels, 1):
        sent = builder.mul(build_modular_add(builder, own_index, step, size), units)
        received = builder.mul(build_modular_add(builder, own_index, size - step, size), units)
        emit_pipelined_transfer(
            channel, builder, target.slice_from(builder, received), source.slice_from(builder, sent), units
        )


@dataclass(frozen=True)
class _Ring:
    """`transit_buffer` holds the parts for the next threads in one direction, in the order of their indices.

    In each step they all advance by one thread, which keeps the nearest.
    """

    builder: Builder
    size: int
    own_index: SSAValue
    units: int
    transit_buffer: Span

    def emit_upward(self, channel: PlannedChannel, target: Span, source: Span, parts: int) -> None:
        builder = self.builder
        self._load_transit_buffer(source, first_offset=1, parts=parts)
        with ChannelEndpoint(builder, channel).open_tdm_phase(), builder.build_loop(parts) as step:
            remaining = builder.mul(builder.sub(parts, step), self.units)
            moving = self.transit_buffer.slice_from(builder, builder.mul(step, self.units))
            emit_pipelined_transfer(channel, builder, moving, moving, remaining, opens_phase=False)
            origin = build_modular_add(builder, self.own_index, builder.sub(self.size - 1, step), self.size)
            self._store_arrived_part(target, origin, moving)

    def emit_downward(self, channel: PlannedChannel, target: Span, source: Span, parts: int) -> None:
        builder = self.builder
        self._load_transit_buffer(source, first_offset=self.size - parts, parts=parts)
        with ChannelEndpoint(builder, channel).open_tdm_phase(), builder.build_loop(parts) as step:
            remaining = builder.mul(builder.sub(parts, step), self.units)
            emit_pipelined_transfer(
                channel, builder, self.transit_buffer, self.transit_buffer, remaining, opens_phase=False
            )
            origin = build_modular_add(builder, self.own_index, builder.add(step, 1), self.size)
            self._store_arrived_part(
                target, origin, self.transit_buffer.slice_from(builder, builder.sub(remaining, self.units))
            )

    def _load_transit_buffer(self, source: Span, first_offset: int, parts: int) -> None:
        builder = self.builder
        first = build_modular_add(builder, self.own_index, first_offset, self.size)
        before_wrap = builder.mul(builder.binary("smin", builder.sub(self.size, first), parts), self.units)
        emit_copy(builder, self.transit_buffer, source.slice_from(builder, builder.mul(first, self.units)), before_wrap)
        emit_copy(
            builder,
            self.transit_buffer.slice_from(builder, before_wrap),
            source,
            builder.sub(parts * self.units, before_wrap),
        )

    def _store_arrived_part(self, target: Span, origin: SSAValue, arrived: Span) -> None:
        builder = self.builder
        emit_copy(builder, target.slice_from(builder, builder.mul(origin, self.units)), arrived, self.units)


def _emit_ring(
    builder: Builder, stage: AllToAllStage, own_index: SSAValue, target: Span, source: Span, units: int
) -> None:
    size = stage.line.group_size
    up, down = stage.channels
    parts_up = size // 2
    parts_down = size - 1 - parts_up
    ring = _Ring(builder, size, own_index, units, Span.allocate_scratch(builder, parts_up * units, target.unit))
    ring.emit_upward(up, target, source, parts_up)
    if parts_down:
        ring.emit_downward(down, target, source, parts_down)


def _emit_stage(builder: Builder, stage: AllToAllStage, target: Span, source: Span, units: int) -> None:
    line = stage.line
    own_index = build_coordinate(builder, line.axis, across_planes=line.group_size == line.length)
    own_offset = builder.mul(own_index, units)
    emit_copy(builder, target.slice_from(builder, own_offset), source.slice_from(builder, own_offset), units)
    if stage.is_ring:
        _emit_ring(builder, stage, own_index, target, source, units)
    else:
        _emit_direct(builder, stage, own_index, target, source, units)


def _emit_transpose(builder: Builder, target: Span, source: Span, rows: int, columns: int, units: int) -> None:
    with builder.build_loop(rows) as i, builder.build_loop(columns) as j:
        new_index = builder.add(builder.mul(j, rows), i)
        old_index = builder.add(builder.mul(i, columns), j)
        written = target.slice_from(builder, builder.mul(new_index, units))
        emit_copy(builder, written, source.slice_from(builder, builder.mul(old_index, units)), units)


def emit_alltoall(builder: Builder, stages: Sequence[AllToAllStage], target: Span, source: Span, units: int) -> None:
    """Builds the all-to-all from `source` to `target`. Each part has `units` units."""
    match stages:
        case [down, across]:
            width = across.line.group_size
            height = down.line.group_size
            scratch = Span.allocate_scratch(builder, width * height * units, target.unit)
            _emit_stage(builder, down, scratch, source, width * units)
            _emit_transpose(builder, target, scratch, height, width, units)
            _emit_stage(builder, across, scratch, target, height * units)
            _emit_transpose(builder, target, scratch, width, height, units)
        case [stage]:
            _emit_stage(builder, stage, target, source, units)
        case _:
            emit_copy(builder, target, source, units)
