"""Static channels as tables for vector code.

Native code moves no word over a link. A sender writes the word, and the cycle in which it was sent, into its own queue.
A receiver reads both from there and adds its latency. All that a lane needs for this is computed here, once per
program: whose queue each receive port reads, how far away that is, and the queue's capacity.

The schedule must have been verified. Then no word waits in transit, and its latency follows from its hops.

The cost is a Python step for each receiver of each flow on one line, and tables of ports times that line's length.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from meshcc.sim.jit.analysis.control_flow import ControlFlowGraph
from meshcc.sim.jit.analysis.lane_tables import Table, TableBuilder, TableStore
from meshcc.sim.jit.analysis.queue_depths import compute_queue_depths
from meshcc.sim.llvm.values import LANES
from meshcc.sim.network.loads import get_port_towards
from meshcc.sim.program import Program
from meshcc.sim.target.channels import (
    Channel,
    Flow,
    PhaseDependency,
    compute_phase_dependencies,
    count_hops_to,
    expand_flows,
    parse_route,
)
from meshcc.sim.target.coords import Coord

MAX_SHALLOW_ENTRIES = 2
MAX_CREDIT_COPIES = 16  # and so the maximum row partitions, if a channel has credits by partition
_MAX_GUARDED_REACH = 4096  # in lanes; guard rows between partitions cover a shorter reach


@dataclass(frozen=True)
class SenderTables:
    """Tables with one row."""

    exists: Table  # 1 for a lane that has a flow
    rank: Table
    capacity: Table
    slot: Table
    receivers: Table  # how many
    links: Table  # how many its route has
    first_receiver: Table  # in lanes from the sender
    last_receiver: Table


@dataclass(frozen=True)
class ReceiverTables:
    """Tables with a row for each receive port."""

    exists: Table  # 1 where a route comes to the receive port
    source: Table  # the sender, in lanes from the receiver
    source_rank: Table
    latency: Table


@dataclass(frozen=True)
class DependencyTables:
    """Tables with a row for each phase dependency of a flow. Its queue in the block is `first + line * scale`."""

    rows: int
    exists: Table
    first: Table
    scale: Table
    same_cycle: Table
    delay: Table


@dataclass(frozen=True)
class RunTables:
    """Tables with a row for each straight run of a route. Its ends are row-major PE offsets from the sender."""

    rows: int
    port: Table
    start: Table
    stop: Table


@dataclass(frozen=True, eq=False)
class ChannelConfig:
    """Each sender has a queue, whose number is `rank * rank_scale + line * line_scale`.

    On a dense channel most threads send. A sender's rank is then its index, and its queue has the number of its lane.
    """

    channel: Channel
    flows: dict[tuple[int, int], Flow]  # by fold and sender
    dependencies: dict[tuple[int, int], list[PhaseDependency]]  # by fold and sender
    ranks: dict[int, int]  # by the index of a sender
    rank_scale: int
    line_scale: int
    dense: bool
    queues: int  # with padding
    depth: int  # the entries of each queue: a power of two
    credits: bool  # whether back-pressure can bind
    multicast: bool
    shares_words: bool  # lanes of one group may read the same word through one receive port
    receive_ports: int
    reach: int  # the most lanes from a sender to a receiver
    offsets: list[list[int]]  # for each receive port, the different numbers in `receiver.source`
    capacities: list[int]  # the different numbers in `sender.capacity`; only the least, if there are no credits
    sender: SenderTables
    receiver: ReceiverTables

    @property
    def is_shallow(self) -> bool:
        """Whether each group's queues lie at a few fixed addresses."""
        return self.dense and self.depth <= MAX_SHALLOW_ENTRIES

    @property
    def credits_by_partition(self) -> bool:
        """Whether each host thread counts a word's readers separately, since they may be in any row partition."""
        return self.credits and self.multicast and not self.dense and self.reach > _MAX_GUARDED_REACH

    @property
    def delays_senders(self) -> bool:
        """Whether senders may have to wait for a credit or a slot."""
        return self.credits or self.channel.period > 1

    @cached_property
    def sender_of(self) -> dict[tuple[int, int, int], int]:
        """The index that feeds each fold, index and receive port."""
        return {
            (flow.fold, index, receive_port): flow.sender
            for flow in self.flows.values()
            for index, receive_port in flow.iterate_receivers()
        }


class ChannelTables:
    def __init__(self, program: Program, cfg: ControlFlowGraph) -> None:
        self.placement = program.placement
        self.machine = program.machine
        self._store = TableStore(self.placement)
        channels = program.variant.channels
        self.axes = [self._store.get_axis(axis) for axis in (0, 1) if channels]

        flows = [expand_flows(channel) for channel in channels]
        depths = compute_queue_depths(cfg, flows)
        waits: list[dict[tuple[int, int], list[PhaseDependency]]] = [{} for _ in channels]
        for (number, fold, sender), flow_dependencies in compute_phase_dependencies(
            channels, self.placement, self.machine
        ).items():
            waits[number][fold, sender] = flow_dependencies
        self.channels = list(map(self._configure_channel, channels, flows, depths, waits, strict=False))

        # TDM phases are counted in arrays over the queues of all channels. The last entry is their length.
        self.first_queue = [0, *itertools.accumulate(config.queues for config in self.channels)]
        self.dependency_tables = [self._build_dependency_tables(config) for config in self.channels]
        self.run_tables = [self._build_run_tables(config) for config in self.channels]
        self.tables = self._store.get_contents()

    def get_queue(self, config: ChannelConfig, thread: int) -> int:
        line, index = divmod(thread, self.placement.extent[0])
        if config.channel.axis == 1:
            line, index = index, line
        return config.ranks[index] * config.rank_scale + line * config.line_scale

    def _configure_channel(
        self,
        channel: Channel,
        flows: list[Flow],
        proved_depth: float,
        waits: dict[tuple[int, int], list[PhaseDependency]],
    ) -> ChannelConfig:
        axis = channel.axis
        length = self.placement.extent[axis]
        lines = self.placement.extent[1 - axis]
        senders = sorted({flow.sender for flow in flows})
        dense = 2 * len(senders) >= length
        if dense:
            ranks = {sender: sender for sender in senders}
            queues_in_line = length
        else:
            ranks = {sender: rank for rank, sender in enumerate(senders)}
            queues_in_line = len(senders)
        receive_ports = 1 + max(
            (receive_port for flow in flows for _, receive_port in flow.iterate_receivers()), default=0
        )

        sending = TableBuilder(self._store, axis, rows=1)
        receiving = TableBuilder(self._store, axis, rows=receive_ports)
        for flow in flows:
            self._add_flow(axis, flow, ranks[flow.sender], sending, receiving)

        capacities = sending.get_values("capacity")
        credits = bool(proved_depth > capacities.min(initial=1 << 20))
        max_words = int(capacities.max(initial=0)) if credits else proved_depth
        return ChannelConfig(
            channel=channel,
            flows={(flow.fold, flow.sender): flow for flow in flows},
            dependencies=waits,
            ranks=ranks,
            rank_scale=self.placement.get_stride(axis),
            line_scale=queues_in_line if axis == 0 else 1,
            dense=dense,
            queues=_pad_queue_count(queues_in_line * lines),
            depth=1 << math.ceil(math.log2(max(max_words, 1))),
            credits=credits,
            multicast=bool((sending.get_values("receivers") > 1).any()),
            shares_words=any(map(_repeats_port, flows)),
            receive_ports=receive_ports,
            reach=int(abs(receiving.get_values("source")).max(initial=0)),
            offsets=[receiving.list_distinct("source", receive_port) for receive_port in range(receive_ports)],
            capacities=sending.list_distinct("capacity", 0)[: None if credits else 1],
            sender=SenderTables(
                exists=sending.build_presence_table(),
                rank=sending.build_table("rank"),
                capacity=sending.build_table("capacity"),
                slot=sending.build_table("slot"),
                receivers=sending.build_table("receivers"),
                links=sending.build_table("links"),
                first_receiver=sending.build_table("first_receiver"),
                last_receiver=sending.build_table("last_receiver"),
            ),
            receiver=ReceiverTables(
                exists=receiving.build_presence_table(),
                source=receiving.build_table("source"),
                source_rank=receiving.build_table("source_rank"),
                latency=receiving.build_table("latency"),
            ),
        )

    def _add_flow(self, axis: int, flow: Flow, rank: int, sending: TableBuilder, receiving: TableBuilder) -> None:
        stride = self.placement.get_stride(axis)
        origin = self.placement.get_coord(axis, flow.sender, flow.fold)
        offsets: list[int] = []
        max_hops = 0
        for index, receive_port in flow.iterate_receivers():
            hops = count_hops_to(flow, origin, self.placement.get_coord(axis, index, flow.fold))
            offset = (index - flow.sender) * stride
            receiving.set_numbers(
                receive_port,
                flow.fold,
                index,
                source=-offset,
                source_rank=rank,
                latency=self.machine.compute_latency(hops),
            )
            offsets.append(offset)
            max_hops = max(max_hops, hops)
        sending.set_numbers(
            row=0,
            fold=flow.fold,
            index=flow.sender,
            rank=rank,
            capacity=self.machine.compute_capacity(max_hops),
            slot=flow.slot,
            receivers=len(offsets),
            links=len(parse_route(flow.route or "")) - 1,
            first_receiver=min(offsets),
            last_receiver=max(offsets),
        )

    def _build_dependency_tables(self, config: ChannelConfig) -> DependencyTables:
        rows = max(map(len, config.dependencies.values()), default=0)
        builder = TableBuilder(self._store, config.channel.axis, rows)
        for (fold, sender), waits in config.dependencies.items():
            for row, dependency in enumerate(waits):
                other = self.channels[dependency.channel]
                first = self.first_queue[dependency.channel] + other.ranks[dependency.sender] * other.rank_scale
                builder.set_numbers(
                    row,
                    fold,
                    sender,
                    first=first,
                    scale=other.line_scale,
                    same_round=dependency.same_cycle,
                    delay=dependency.delay,
                )
        return DependencyTables(
            rows=rows,
            exists=builder.build_presence_table(),
            first=builder.build_table("first"),
            scale=builder.build_table("scale"),
            same_cycle=builder.build_table("same_round"),
            delay=builder.build_table("delay"),
        )

    def _build_run_tables(self, config: ChannelConfig) -> RunTables:
        def get_pe_number(coord: Coord) -> int:
            x, y = coord
            return y * self.machine.width + x

        runs_by_flow = {key: _split_route(flow.route or "") for key, flow in config.flows.items()}
        rows = max(map(len, runs_by_flow.values()), default=0)
        builder = TableBuilder(self._store, config.channel.axis, rows)
        for (fold, sender), runs in runs_by_flow.items():
            for row, run in enumerate(runs):
                builder.set_numbers(
                    row, fold, sender, port=run.port, start=get_pe_number(run.start), stop=get_pe_number(run.stop)
                )
        return RunTables(
            rows=rows,
            port=builder.build_zero_filled_table("port"),
            start=builder.build_zero_filled_table("start"),
            stop=builder.build_zero_filled_table("stop"),
        )


def _pad_queue_count(queues: int) -> int:
    """A vector is a cache line. An odd number of them keeps the entries of one queue in different cache sets."""
    vectors = -(-queues // LANES) + 2
    return (vectors | 1) * LANES


def _repeats_port(flow: Flow) -> bool:
    """Whether several receivers get `flow` on the same port number, within a run or across runs."""
    if any(count > 1 and receive_port_step == 0 for _, count, _, receive_port_step in flow.receiver_runs):
        return True
    first_receive_ports = {receive_port for _, _, receive_port, _ in flow.receiver_runs}
    return len(first_receive_ports) < len(flow.receiver_runs)


class _StraightRun(NamedTuple):
    port: int
    start: Coord  # its western or northern end, whichever way the words go
    stop: Coord


def _split_route(route: str) -> list[_StraightRun]:
    beginnings: dict[tuple[int, Coord], Coord] = {}  # of each run, by its port and the router that it has reached
    for router, (before, hops) in parse_route(route).items():
        if hops:
            port = get_port_towards(before, router)
            beginnings[port, router] = beginnings.pop((port, before), before)
    return [
        _StraightRun(port=port, start=min(beginning, end), stop=max(beginning, end))
        for (port, end), beginning in beginnings.items()
    ]
