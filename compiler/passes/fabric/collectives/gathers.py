"""Collectives in which every thread multicasts: `mesh_exchange` over a radius, and an allgather over a whole line.

A payload that fits the queues is sent in one burst. A longer one uses the marching multicast of Santos et al. (arXiv
2405.07898): senders are time-multiplexed, so that one color serves any radius.
"""

from dataclasses import dataclass

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.lines import Line, get_column_line, get_row_line
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.passes.fabric.collectives.endpoints import OUT, ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.indices import build_coordinate
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel
from meshcc.compiler.passes.fabric.collectives.spans import Span, emit_copy

MAX_UNROLLED_RADIUS = 8  # more receive ports are read in a loop


@dataclass(frozen=True)
class _NeighborExchange:
    """The threads within `radius` along one line. Receive port `radius + d` receives from the one that is d
    further on.
    """

    line: Line
    radius: int
    burst: bool
    channel: PlannedChannel

    @property
    def receive_port_count(self) -> int:
        return 2 * self.radius + 1

    def emit_send_receive(self, builder: Builder, center: Span, pitch: int, count: ValueOrInt) -> None:
        """Sends `count` units from `center`, and receives those of the thread d further on at `center + d * pitch`."""
        endpoint = ChannelEndpoint(builder, self.channel)
        first = center.slice_from(builder, -self.radius * pitch)
        if self.burst:
            with endpoint.open_tdm_phase():
                endpoint.send(center, count)
            self._receive_all(endpoint, first, pitch, count)
        else:
            self._emit_marching_multicast(endpoint, center, first, pitch, count)

    def _receive_all(self, endpoint: ChannelEndpoint, first: Span, pitch: int, count: ValueOrInt) -> None:
        builder = endpoint.builder
        if self.radius > MAX_UNROLLED_RADIUS:
            with builder.build_loop(self.receive_port_count) as receive_port:
                endpoint.receive(first.slice_from(builder, builder.mul(receive_port, pitch)), count, receive_port)
            return
        for distance in range(1, self.radius + 1):
            for receive_port in (self.radius - distance, self.radius + distance):
                endpoint.receive(first.slice_from(builder, receive_port * pitch), count, receive_port)

    def _emit_marching_multicast(
        self, endpoint: ChannelEndpoint, center: Span, first: Span, pitch: int, count: ValueOrInt
    ) -> None:
        """In TDM phase i, the threads whose index is congruent to i send. Every other thread receives from exactly one
        of them.
        """
        builder = endpoint.builder
        # The same remainder, and above every index.
        positive_radius = self.radius + self.receive_port_count * self.line.group_size
        first_receive_port = builder.sub(positive_radius, build_coordinate(builder, self.line.axis))
        next_receive_port = builder.create_variable(builder.binary("urem", first_receive_port, self.receive_port_count))
        with builder.build_loop(self.receive_port_count):
            receive_port = next_receive_port.get()
            with builder.build_if_else(builder.compare("eq", receive_port, self.radius)) as otherwise:
                with endpoint.open_tdm_phase():
                    endpoint.send(center, count)
                otherwise()
                endpoint.receive(first.slice_from(builder, builder.mul(receive_port, pitch)), count, receive_port)
            next_receive_port.set(
                builder.select(
                    builder.compare("eq", receive_port, self.receive_port_count - 1), 0, builder.add(receive_port, 1)
                )
            )


def _plan_neighbors(plan: ChannelPlan, line: Line, radius: int, max_units: int) -> _NeighborExchange | None:
    radius = min(radius, line.group_size - 1)
    if radius == 0:
        return None
    distances = [distance for distance in range(-radius, radius + 1) if distance]
    listeners = {
        sender: [(sender - distance, radius + distance) for distance in distances if sender - distance in group]
        for group in line.groups
        for sender in group
    }
    burst = max_units <= plan.compute_capacity(line, listeners)

    def compute_marching_phase(sender: int) -> int:
        return sender % line.group_size % (2 * radius + 1)

    def declare_channel(channel_group: str) -> PlannedChannel:
        return plan.declare_channel(
            channel_group,
            line,
            listeners,
            tdm_phase=0 if burst else compute_marching_phase,
            burst=burst,
            bulk=not burst,
        )

    return _NeighborExchange(
        line, radius, burst, plan.get_or_declare_group("exchange", (line, radius, burst), declare_channel)
    )


class NeighborhoodExchange:
    """`mesh_exchange` of an element of `units` units: along the row, and then the gathered row along the column."""

    def __init__(self, plan: ChannelPlan, radius: int, units: int) -> None:
        self.radius = radius
        self.units = units
        self.side = 2 * radius + 1
        self.width, _, _ = plan.shape
        self.across = _plan_neighbors(plan, get_row_line(plan.shape), radius, units)
        self.down = _plan_neighbors(plan, get_column_line(plan.shape), radius, min(self.side, self.width) * units)

    def emit(self, builder: Builder, window: Span, value: Span) -> None:
        radius = self.radius
        units = self.units
        middle_row = window.slice_from(builder, radius * self.side * units)
        emit_copy(builder, middle_row.slice_from(builder, radius * units), value, units)
        center = middle_row.slice_from(builder, radius * units)
        if self.across:
            self.across.emit_send_receive(builder, center, pitch=units, count=units)
        # The entries of the row that are off the block must stay as they are, in every row of the window.
        x = build_coordinate(builder, 0)
        low = builder.binary("smax", builder.sub(radius, x), 0)
        high = builder.binary("smin", builder.sub(self.width + radius, x), self.side)
        count = builder.mul(builder.sub(high, low), units)
        on_block = middle_row.slice_from(builder, builder.mul(low, units))
        if self.down:
            self.down.emit_send_receive(builder, on_block, pitch=self.side * units, count=count)


class Allgather:
    """Gathers `words` words from each thread of a line. A receive port is its sender's index."""

    def __init__(self, plan: ChannelPlan, line: Line, words: int) -> None:
        self.line = line
        self.words = words
        self.burst = words <= plan.machine.compute_capacity(1)
        self.channel: PlannedChannel | None = None
        if line.length > 1:
            self.channel = plan.get_or_declare_group(
                "gather", (line, self.burst), lambda channel_group: self._declare_channel(plan, channel_group)
            )

    def _declare_channel(self, plan: ChannelPlan, channel_group: str) -> PlannedChannel:
        threads = range(self.line.length)
        if self.burst:  # a thread also receives from itself, so that one vector instruction reads all receive ports
            everyone = {sender: [(reader, sender) for reader in threads] for sender in threads}
            return plan.declare_channel(channel_group, self.line, everyone, optional=False, burst=True)
        others = {sender: [(reader, sender) for reader in threads if reader != sender] for sender in threads}
        return plan.declare_channel(
            channel_group, self.line, others, tdm_phase=lambda sender: sender, optional=False, bulk=True
        )

    def emit(self, builder: Builder, index: SSAValue, target: Span, source: Span) -> None:
        """Gathers `source` into `target`. `index` is the thread's index on the line."""
        if self.channel is None:
            emit_copy(builder, target, source, self.words)
        elif self.burst:
            self._emit_burst(ChannelEndpoint(builder, self.channel), target, source)
        else:
            self._emit_multiplexed(ChannelEndpoint(builder, self.channel), index, target, source)

    def _emit_burst(self, endpoint: ChannelEndpoint, target: Span, source: Span) -> None:
        with endpoint.open_tdm_phase():
            for word in range(self.words):
                endpoint.send_value(source.load(endpoint.builder, word))
        for word in range(self.words):
            endpoint.emit_vector_op(
                "mov",
                self.line.length,
                target.slice_from(endpoint.builder, word),
                0,
                receive_port_stride=1,
                stride=4 * self.words,
            )

    def _emit_multiplexed(self, endpoint: ChannelEndpoint, index: SSAValue, target: Span, source: Span) -> None:
        builder = endpoint.builder
        words = self.words
        emit_copy(builder, target.slice_from(builder, builder.mul(index, words)), source, words)
        with (
            builder.build_loop(self.line.length) as sender,
            builder.build_if_else(builder.compare("eq", sender, index)) as otherwise,
        ):
            with endpoint.open_tdm_phase():
                endpoint.emit_vector_op("mov", words, OUT, source)
            otherwise()
            endpoint.emit_vector_op("mov", words, target.slice_from(builder, builder.mul(sender, words)), sender)
