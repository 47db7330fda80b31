"""The static channels that a variant's communication ops need, collected before any code is changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from meshcc.compiler.analysis.lines import Line, SourceMap
from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest
from meshcc.dialects import mesh
from meshcc.sim.target.channels import Channel, Flow, compress_flows
from meshcc.sim.target.coords import count_hops
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement

ReceiverMap = Mapping[int, Sequence[tuple[int, int]]]  # for each sender, its receivers and their receive ports
Rewrite = Callable[[], None]  # replaces communication ops with code that uses their planned channels


@dataclass(frozen=True)
class PlannedChannel:
    """The properties of a channel that code generation needs."""

    name: str
    capacity: int  # the words that any sender can be ahead of its receivers
    latency: int  # of the longest route
    all_threads_send: bool
    universal_receive_ports: frozenset[int]


class _ReceiverRun(NamedTuple):
    """Adjacent receivers whose receive ports are evenly spaced."""

    offset: int  # of the first, from the sender
    receivers: int
    receive_port: int
    receive_port_step: int

    def try_extend(self, offset: int, receive_port: int) -> _ReceiverRun | None:
        """Returns the run with one more receiver, or None if that receiver does not continue it."""
        receive_port_step = receive_port - self.receive_port if self.receivers == 1 else self.receive_port_step
        if (offset, receive_port) != (
            self.offset + self.receivers,
            self.receive_port + self.receivers * receive_port_step,
        ):
            return None
        return self._replace(receivers=self.receivers + 1, receive_port_step=receive_port_step)


def _compress_receivers(sender: int, receivers: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int, int, int]]:
    runs: list[_ReceiverRun] = []
    for receiver, receive_port in sorted(receivers):
        if runs and (extended_run := runs[-1].try_extend(receiver - sender, receive_port)):
            runs[-1] = extended_run
        else:
            runs.append(_ReceiverRun(receiver - sender, receivers=1, receive_port=receive_port, receive_port_step=0))
    return ((run.offset, run.receivers, run.receive_port, run.receive_port_step) for run in runs)


def build_receiver_map(*receive_ports: SourceMap) -> ReceiverMap:
    """Inverts the source maps in `receive_ports`, one for each port, into the receivers of each sender."""
    receiver_map: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for receive_port, pairs in enumerate(receive_ports):
        for reader, source in pairs.items():
            receiver_map[source].append((reader, receive_port))
    return receiver_map


class ChannelPlan:
    def __init__(self, placement: Placement, machine: Machine, relays: bool = False) -> None:
        """With `relays`, long arrays are shifted one thread at a time, which takes fewer colors."""
        self.relays = relays
        self.placement = placement
        self.machine = machine
        self.shape = placement.block
        self.requests: list[ChannelRequest] = []
        self.users: dict[str, list[mesh.CommunicationOp]] = defaultdict(list)  # the ops that use each channel group
        self.leaders: set[mesh.CommunicationOp] = set()  # the first of each set of ops that are planned together
        self.scratch: dict[Block, SSAValue] = {}  # for relays, by the entry block of its function
        self._current_ops: Sequence[mesh.CommunicationOp] = ()
        self._channel_groups: dict[tuple[str, Hashable], tuple[str, Any]] = {}

    @contextmanager
    def attribute_to(self, *ops: mesh.CommunicationOp) -> Generator[None]:
        """Records `ops` as the users of the channel groups that are requested inside the `with` block."""
        self._current_ops = ops
        self.leaders.add(ops[0])
        yield
        self._current_ops = ()

    def get_or_declare_group[Made](self, kind: str, key: Hashable, declare: Callable[[str], Made]) -> Made:
        """Returns a group of time-multiplexed channels. `declare` creates it from its name, once for each `key`.

        Ops with the same key share it, since they may be the same call made from two branches.
        """
        if (kind, key) not in self._channel_groups:
            number = sum(other == kind for other, _ in self._channel_groups)
            self._channel_groups[kind, key] = f"{kind}{number}", declare(f"{kind}{number}")
        name, declared = self._channel_groups[kind, key]
        self.users[name] += self._current_ops
        return declared

    def count_hops(self, axis: int, first: int, second: int) -> int:
        return count_hops(self.placement.get_coord(axis, first), self.placement.get_coord(axis, second))

    def sort_by_position(self, line: Line, group: range) -> list[int]:
        """Returns the threads of `group` in their order on the mesh."""
        return sorted(group, key=lambda index: self.placement.compute_rank(line.axis, index))

    def declare_channel(
        self,
        channel_group: str,
        line: Line,
        receiver_map: ReceiverMap,
        *,
        suffix: str = "",
        tdm_phase: int | Callable[[int], int] = 0,
        optional: bool = True,
        burst: bool = False,
        bulk: bool = False,
    ) -> PlannedChannel:
        """Adds a channel to the plan. `tdm_phase` is the phase of all senders, or a function of the sender."""
        name = channel_group + suffix
        receiver_map = {sender: receivers for sender, receivers in receiver_map.items() if receivers}
        flows = [
            Flow(
                sender,
                tuple(_compress_receivers(sender, receivers)),
                tdm_phase=tdm_phase(sender) if callable(tdm_phase) else tdm_phase,
            )
            for sender, receivers in receiver_map.items()
        ]
        folds = range(self.placement.count_lines(line.axis))
        in_every_fold = compress_flows(replace(flow, fold=fold) for fold in folds for flow in flows)
        channel = Channel(name, line.axis, in_every_fold, optional, channel_group, line.encoded_group_size)
        self.requests.append(ChannelRequest(channel, burst, bulk))

        sender_hops = self._count_sender_hops(line, receiver_map)
        receiver_counts = Counter(receive_port for receivers in receiver_map.values() for _, receive_port in receivers)
        return PlannedChannel(
            name,
            capacity=self._compute_min_capacity(sender_hops),
            latency=self.machine.compute_latency(max(sender_hops, default=1)),
            all_threads_send=len(receiver_map) == line.length,
            universal_receive_ports=frozenset(
                receive_port for receive_port, count in receiver_counts.items() if count == line.length
            ),
        )

    def compute_capacity(self, line: Line, receiver_map: ReceiverMap) -> int:
        """Returns the words that any sender of such a channel could be ahead of its receivers."""
        return self._compute_min_capacity(self._count_sender_hops(line, receiver_map))

    def _compute_min_capacity(self, sender_hops: list[int]) -> int:
        return self.machine.compute_capacity(min(sender_hops, default=1))

    def _count_sender_hops(self, line: Line, receiver_map: ReceiverMap) -> list[int]:
        """Returns the hops from each sender to its farthest receiver."""
        coords = [self.placement.get_coord(line.axis, index) for index in range(line.length)]
        return [
            max(count_hops(coords[sender], coords[receiver]) for receiver, _ in receivers)
            for sender, receivers in receiver_map.items()
        ]
