"""Assigns different time slots to flows that share a link and are not in different TDM phases.

**Idea.** This is time-division multiplexing, as in Aethereal (Goossens, Dielissen and Radulescu, IEEE Design & Test
2005). A flow with period P and slot s may send in the cycles s, s + P, s + 2P and so on. A word that has made h hops
enters its next link h * hop_cycles later. So two flows collide on a link exactly when `slot + hops * hop_cycles` is the
same for both, modulo the greatest common divisor of their periods. Flows that could collide *conflict*.

1. Find each flow's conflicts. The most flows of one channel on a link are that channel's *congestion*, and its period
  can be no shorter.
2. Partition the channels into groups that never meet. Each group has its own periods.
3. Try periods in ascending order. For each, give the flows in order their first free slot, until all find one.

**Assumptions.** Routes and TDM phases are fixed. A word never stalls on its route. Flows of one arbitration group in
different phases, and channels that a barrier separates, never conflict. First fit does not always find the shortest
period.

**Cost.** Step 1 is quadratic in the flows on each link. One attempt in step 3 is linear in the conflicting pairs, plus
a period for each flow. Periods grow by a tenth, so there are fewer than a hundred to try.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest, RoutingError
from meshcc.sim.target.channels import Channel, Flow, Link, list_links
from meshcc.sim.target.coords import Coord, count_hops
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.schedule import MAX_PERIOD

_GROWTH = 1.1  # from one period that is tried to the next

_Periods = dict[int, int]  # by the number of a channel


@dataclass(eq=False)
class _SlotRequest:
    """A flow that needs a slot."""

    channel: int
    position: int  # among its channel's flows
    arbitration_group: Hashable
    tdm_phase: int
    preferred_slot: int  # the slot at which it would be in step on its links with every other flow in its direction
    # The earlier flows that share a link with it, each with the offset from that flow's slot at which they would
    # collide.
    conflicts: set[tuple[_SlotRequest, int]] = field(default_factory=set[tuple["_SlotRequest", int]])
    slot: int = 0


# The flows on one link, by channel, arbitration group and TDM phase, each with the cycles that its words take to get
# there.
_LinkUsers = dict[tuple[int, Hashable, int], list[tuple[_SlotRequest, int]]]


def _compute_preferred_slot(flow: Flow, sender: Coord, hop_cycles: int) -> int:
    cycles_from_origin = hop_cycles * count_hops((0, 0), sender)
    goes_towards_origin = (flow.route or "").startswith(("N", "W"))
    return -cycles_from_origin if goes_towards_origin else cycles_from_origin


class _ConflictGraph:
    """Step 1. Each flow records its conflicts with the flows that were added before it."""

    def __init__(self, channels: Sequence[Channel], placement: Placement, hop_cycles: int) -> None:
        self.slot_requests: list[_SlotRequest] = []
        self.congestion = [1] * len(channels)
        self._channels = channels
        self._placement = placement
        self._hop_cycles = hop_cycles
        self._overlap = [[first.overlaps(second) for second in channels] for first in channels]
        self._on_link: dict[tuple[int, Link], _LinkUsers] = defaultdict(dict)

    def add_flow(self, number: int, position: int, flow: Flow) -> None:
        channel = self._channels[number]
        sender = self._placement.get_coord(channel.axis, flow.sender, flow.fold)
        slot_request = _SlotRequest(
            channel=number,
            position=position,
            arbitration_group=flow.get_arbitration_group(channel),
            tdm_phase=flow.tdm_phase,
            preferred_slot=_compute_preferred_slot(flow, sender, self._hop_cycles),
        )
        for link, hops in list_links(flow, sender).items():
            self._add_link_user(slot_request, self._on_link[channel.axis, link], hops * self._hop_cycles)
        self.slot_requests.append(slot_request)

    def _add_link_user(self, slot_request: _SlotRequest, users: _LinkUsers, delay: int) -> None:
        own_channel = slot_request.channel
        congestion = 1
        for (channel, arbitration_group, tdm_phase), members in users.items():
            is_multiplexed = arbitration_group == slot_request.arbitration_group and tdm_phase != slot_request.tdm_phase
            if is_multiplexed or not self._overlap[own_channel][channel]:
                continue
            slot_request.conflicts.update((conflicting, other_delay - delay) for conflicting, other_delay in members)
            if channel == own_channel:
                congestion += len(members)
        self.congestion[own_channel] = max(self.congestion[own_channel], congestion)
        users.setdefault((own_channel, slot_request.arbitration_group, slot_request.tdm_phase), []).append(
            (slot_request, delay)
        )

    def find_channel_components(self) -> Iterator[set[int]]:
        """Step 2. A channel whose flows have no conflicts is in no component."""
        pairs = {
            (slot_request.channel, conflicting.channel)
            for slot_request in self.slot_requests
            for conflicting, _ in slot_request.conflicts
        }
        graph: Any = nx.Graph(sorted(pairs))
        return nx.connected_components(graph)


def _find_free_slot(slot_request: _SlotRequest, periods: _Periods, start: int) -> int | None:
    """Returns the first free slot from `start`, wrapping around, or None."""
    period = periods[slot_request.channel]
    taken: set[int] = set()
    for conflicting, offset in slot_request.conflicts:
        common = math.gcd(period, periods[conflicting.channel])
        taken.update(range((conflicting.slot + offset) % common, period, common))
    for cycle in range(start, start + period):
        if cycle % period not in taken:
            return cycle % period
    return None


def _try_assign_slots(slot_requests: list[_SlotRequest], periods: _Periods, staggered: bool) -> bool:
    """Gives each flow its first free slot. If `staggered`, time-multiplexed flows share one beat of a link."""
    for slot_request in slot_requests:
        start = slot_request.preferred_slot if staggered else 0
        slot = _find_free_slot(slot_request, periods, start)
        if slot is None:
            return False
        slot_request.slot = slot
    return True


def _iterate_periods(shortest: int) -> Iterator[int]:
    for step in itertools.count():
        period = round(shortest * _GROWTH**step) + step
        if period > MAX_PERIOD:
            return
        yield period


def _iterate_candidate_periods(group: set[int], bulk: set[int], congestion: Sequence[int]) -> Iterator[_Periods]:
    """Yields periods, shortest first. Next to bulk channels, the light ones share one slot of the bulk period."""
    heavy = group & bulk
    light = group - bulk
    if not heavy or not light:
        for period in _iterate_periods(max(congestion[number] for number in group)):
            yield dict.fromkeys(group, period)
        return
    light_congestion = max(congestion[number] for number in light)
    for period in _iterate_periods(max(congestion[number] for number in heavy) + 1):
        for factor in (light_congestion, light_congestion + 1, 2 * light_congestion + 2, 4 * light_congestion + 4):
            if period * factor <= MAX_PERIOD:
                yield dict.fromkeys(heavy, period) | dict.fromkeys(light, period * factor)


def _schedule_component(group: set[int], bulk: set[int], conflict_graph: _ConflictGraph) -> _Periods | None:
    """Step 3. Returns the periods, and stores each flow's slot in its `_SlotRequest`."""
    slot_requests = [slot_request for slot_request in conflict_graph.slot_requests if slot_request.channel in group]
    for periods in _iterate_candidate_periods(group, bulk, conflict_graph.congestion):
        if _try_assign_slots(slot_requests, periods, staggered=False) or _try_assign_slots(
            slot_requests, periods, staggered=True
        ):
            return periods
    return None


def assign_slots(
    requests: Sequence[ChannelRequest], flows: list[list[Flow]], placement: Placement, machine: Machine
) -> tuple[list[list[Flow]], list[int]]:
    """Returns the flows of each channel with their slots, and each channel's period."""
    channels = [request.channel for request in requests]
    numbers = range(len(channels))
    bulk = {number for number in numbers if requests[number].bulk}
    conflict_graph = _ConflictGraph(channels, placement, machine.hop_cycles)
    for number in sorted(numbers, key=lambda number: number not in bulk):  # bulk channels choose first
        for position, flow in enumerate(flows[number]):
            conflict_graph.add_flow(number, position, flow)

    periods = dict.fromkeys(numbers, 1)
    for group in conflict_graph.find_channel_components():
        found = _schedule_component(group, bulk, conflict_graph)
        if found is None:
            channel_groups = [channels[number].channel_group for number in sorted(group)]
            raise RoutingError(f"the flows on one link need a period of more than {MAX_PERIOD} cycles", channel_groups)
        periods |= found

    scheduled = [list(channel_flows) for channel_flows in flows]
    for slot_request in conflict_graph.slot_requests:
        if slot_request.slot:
            flow = flows[slot_request.channel][slot_request.position]
            scheduled[slot_request.channel][slot_request.position] = replace(flow, slot=slot_request.slot)
    return scheduled, [periods[number] for number in numbers]
