"""Proves that routed channels deliver their words and never collide.

It shares nothing with the router but the format. The compiler runs it after routing, and the simulator before it
trusts an image.

The idea: a word never waits on its way. A flow sends only in its slot, so its words enter a link `hops` away only in
the cycles `slot + hops * hop_cycles`, counted modulo its period. Two flows can then meet on a link only if those
cycles agree modulo the greatest common divisor of their periods. A router tells flows apart by color alone, so two
flows may not pass one router with one color. Either is allowed to flows that are never active together.

It reads the channels and not the code, and so it assumes:

- **Turns are kept.** Flows of one arbitration group with different turns send only between their `turn.open` and
  `turn.close`, unless only one of them ever sends.
- **Barrier phases are accurate.** A channel carries words only in the phases that it lists, and is empty at the barrier
  between.
- **All strips are equal.** It checks one strip for each axis, and that no route leaves it.
- **The dynamic network is separate.** Its words never delay a static one.

It does not prove that every word is received, or that no thread waits for ever: the engines report those as faults.
If an image breaks one of the first two assumptions, the interpreter fails when two words meet, and the JIT does not
notice.

The cost is a comparison for each pair of flows that may be active together on one link, or on one color at a router.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from meshcc.sim.target.channels import Channel, Flow, FlowRun, Link, expand_flows, list_links, list_routers
from meshcc.sim.target.coords import Coord
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.records import RecordError, require

MAX_PERIOD = 4096


class _PlacedFlow(NamedTuple):
    channel: Channel
    flow: Flow
    origin: Coord

    def __str__(self) -> str:
        return f"the flow of '{self.channel.name}' from index {self.flow.sender}"


@functools.lru_cache(maxsize=32)  # an image is checked again when it is written
def check_schedule(channels: tuple[Channel, ...], placement: Placement, machine: Machine) -> None:
    """Raises a RecordError that names the flows and the link or router at fault."""
    strips = [_StripOccupancy(machine) for _ in placement.extent]
    first_of_group: dict[str, Channel] = {}
    for channel in channels:
        check_pattern(channel, placement)
        if channel.channel_group:
            first = first_of_group.setdefault(channel.channel_group, channel)
            is_uniform = first.axis == channel.axis and first.arbitration_group_size == channel.arbitration_group_size
            require(is_uniform, f"family '{channel.channel_group}' is not uniform")
        for flow in expand_flows(channel):
            placed = _PlacedFlow(channel, flow, origin=placement.get_coord(channel.axis, flow.sender, flow.fold))
            _check_delivery(placed, placement, machine)
            strips[channel.axis].reserve_links(placed)
            strips[channel.axis].reserve_color(placed)
    _check_crossings(channels)


def check_pattern(channel: Channel, placement: Placement) -> None:
    """Raises RecordError unless every sender and receiver is a thread of the line, and no port has two senders."""
    description = f"channel '{channel.name}'"
    require(channel.axis in (0, 1), f"{description} must run along axis 0 or 1")
    require(
        1 <= channel.period <= MAX_PERIOD and channel.arbitration_group_size >= 0,
        f"{description} has an impossible period or team",
    )
    for run in channel.flows:
        _check_run(run, description, length=placement.extent[channel.axis], folds=placement.count_lines(channel.axis))
    flows = expand_flows(channel)
    senders = {(flow.fold, flow.sender) for flow in flows}
    require(len(senders) == len(flows), f"{description} gives one sender two flows")
    receive_ports = [
        (flow.fold, index, receive_port) for flow in flows for index, receive_port in flow.iterate_receivers()
    ]
    require(len(set(receive_ports)) == len(receive_ports), f"{description} gives one receive port two senders")


def _check_run(run: FlowRun, description: str, length: int, folds: int) -> None:
    first, count, step = run.senders
    last = first + (count - 1) * step
    require(first >= 0 and count >= 1 and step >= 1 and last < length, f"{description} has a sender off the block")
    require(0 <= run.fold < folds and run.receiver_runs, f"{description} has a flow that goes nowhere")
    for offset, receivers, first_receive_port, receive_port_step in run.receiver_runs:
        inside = receivers >= 1 and first + offset >= 0 and last + offset + receivers <= length
        require(inside, f"{description} has a receiver off the block")
        last_receive_port = first_receive_port + (receivers - 1) * receive_port_step
        require(
            all(0 <= receive_port < 2 * length + 2 for receive_port in (first_receive_port, last_receive_port)),
            f"{description} has an invalid receive port",
        )


def _check_delivery(placed: _PlacedFlow, placement: Placement, machine: Machine) -> None:
    channel, flow, origin = placed
    require(flow.route is not None, f"{placed} has no route")
    require(0 <= flow.color < machine.colours, f"{placed} has colour {flow.color} of {machine.colours}")
    require(0 <= flow.slot < channel.period, f"{placed} has slot {flow.slot} of {channel.period}")
    reached = list_routers(flow, origin)
    for index, _ in flow.iterate_receivers():
        if placement.get_coord(channel.axis, index, flow.fold) not in reached:
            raise RecordError(f"{placed} does not reach index {index}")
    for start, end in list_links(flow, origin):
        if not placement.owns_link(channel.axis, start, end):
            raise RecordError(f"{placed} leaves its strip at link {start} -> {end}")


class _Reservations:
    """The flows that use one link, or one color at a router, each with a cycle in which it does."""

    def __init__(self) -> None:
        # And then by TDM phase.
        self._by_arbitration_group: dict[Hashable, dict[int, list[tuple[_PlacedFlow, int]]]] = {}

    def add_flow(self, placed: _PlacedFlow, arbitration_group: Hashable, cycle: int = 0) -> None:
        self._by_arbitration_group.setdefault(arbitration_group, {}).setdefault(placed.flow.tdm_phase, []).append(
            (placed, cycle)
        )

    def find_concurrent_flows(
        self, placed: _PlacedFlow, arbitration_group: Hashable
    ) -> Iterator[tuple[_PlacedFlow, int]]:
        """Yields the flows that may be active together with `placed`, each with its cycle."""
        for other_arbitration_group, by_phase in self._by_arbitration_group.items():
            if other_arbitration_group == arbitration_group:
                reservations = by_phase.get(placed.flow.tdm_phase, ())
            else:
                reservations = itertools.chain.from_iterable(by_phase.values())
            yield from ((other, cycle) for other, cycle in reservations if placed.channel.overlaps(other.channel))


class _StripOccupancy:
    """The flows that have been found on each link and router of one strip."""

    def __init__(self, machine: Machine) -> None:
        self._hop_cycles = machine.hop_cycles
        self._on_link: dict[Link, _Reservations] = defaultdict(_Reservations)
        self._on_color: dict[tuple[Coord, int], _Reservations] = defaultdict(_Reservations)

    def reserve_links(self, placed: _PlacedFlow) -> None:
        arbitration_group = placed.flow.get_arbitration_group(placed.channel)
        for (start, end), hops in list_links(placed.flow, placed.origin).items():
            cycle = placed.flow.slot + hops * self._hop_cycles
            for other, other_cycle in self._on_link[start, end].find_concurrent_flows(placed, arbitration_group):
                common_period = math.gcd(placed.channel.period, other.channel.period)
                if (cycle - other_cycle) % common_period == 0:
                    raise RecordError(f"{placed} and {other} collide on link {start} -> {end}")
            self._on_link[start, end].add_flow(placed, arbitration_group, cycle)

    def reserve_color(self, placed: _PlacedFlow) -> None:
        color = placed.flow.color
        arbitration_group = placed.flow.get_arbitration_group(placed.channel)
        for router in list_routers(placed.flow, placed.origin):
            for other, _ in self._on_color[router, color].find_concurrent_flows(placed, arbitration_group):
                raise RecordError(f"{placed} and {other} share colour {color} at {router}")
            self._on_color[router, color].add_flow(placed, arbitration_group)


def _check_crossings(channels: tuple[Channel, ...]) -> None:
    """Every row crosses every column, so the two axes need different colors."""
    rows = [channel for channel in channels if channel.axis == 0]
    columns = [channel for channel in channels if channel.axis == 1]
    for row, column in itertools.product(rows, columns):
        if column.overlaps(row):
            shared = {run.color for run in row.flows} & {run.color for run in column.flows}
            require(not shared, f"'{row.name}' and '{column.name}' cross with the same colour")
