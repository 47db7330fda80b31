"""Broadcasts of arrays on static channels: one multicast along each line."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.lines import Line, list_broadcast_roots
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.passes.fabric.collectives.endpoints import OUT, ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel
from meshcc.compiler.passes.fabric.collectives.spans import Span


def is_bulk(plan: ChannelPlan, total: int | None) -> bool:
    """Whether `total` words exceed a queue. An unknown count is assumed to."""
    return not total or total > plan.machine.queue_words


def plan_multicast(plan: ChannelPlan, line: Line, roots: tuple[int, ...], bulk: bool) -> PlannedChannel:
    """Plans a multicast from one of `roots` in each group of `line`."""

    def declare_channel(channel_group: str) -> PlannedChannel:
        listeners = {
            root: [(reader, 0) for reader in group if reader != root]
            for root, group in zip(roots, line.groups, strict=True)
        }
        return plan.declare_channel(channel_group, line, listeners, bulk=bulk)

    return plan.get_or_declare_group("broadcast", (line, roots, bulk), declare_channel)


def plan_broadcast(plan: ChannelPlan, axis: int, root: int, total: int | None) -> list[PlannedChannel]:
    return [
        plan_multicast(plan, line, tuple(group[index] for group in line.groups), is_bulk(plan, total))
        for line, index in list_broadcast_roots(plan.shape, axis, root)
    ]


def plan_diagonal(plan: ChannelPlan, line: Line) -> PlannedChannel:
    """Plans a channel on which every thread has a flow, and a receive port is its sender's index.

    On each line only one of the flows ever sends. So they share a color and the links as TDM phases do, and no phase
    needs to be opened.
    """

    def declare_channel(channel_group: str) -> PlannedChannel:
        threads = range(line.length)
        others = {sender: [(reader, sender) for reader in threads if reader != sender] for sender in threads}
        return plan.declare_channel(
            channel_group, line, others, tdm_phase=lambda sender: sender, optional=False, bulk=True
        )

    return plan.get_or_declare_group("diagonal", line, declare_channel)


def emit_diagonal_broadcast(
    endpoint: ChannelEndpoint, index: SSAValue, root: SSAValue, data: Span, count: ValueOrInt
) -> None:
    """Broadcasts from `root` on a channel of `plan_diagonal`. `index` is the thread's index on the line."""
    with endpoint.builder.build_if_else(endpoint.builder.compare("eq", index, root)) as otherwise:
        endpoint.emit_vector_op("mov", count, OUT, data)
        otherwise()
        endpoint.emit_vector_op("mov", count, data, root)


def emit_broadcast(builder: Builder, channels: Sequence[PlannedChannel], data: Span, count: ValueOrInt) -> None:
    for channel in channels:
        endpoint = ChannelEndpoint(builder, channel)
        endpoint.send(data, count)
        endpoint.receive(data, count)
