"""Static channels: their senders, receivers, routes and schedules.

A channel runs along one axis of the block and is the same on every line of that axis. A *flow* is one sender's part of
it: a tree of links to its receivers, with a color, a slot and a time-division (TDM) phase. A receiver reads each of its
senders through a numbered *receive port*.
"""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import field

from meshcc.sim.target.coords import Coord
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.records import Record, require

STEPS = {"E": (1, 0), "W": (-1, 0), "S": (0, 1), "N": (0, -1)}
Link = tuple[Coord, Coord]
FlowKey = tuple[int, int, int]  # the number of its channel, its fold and its sender

_MAX_STEPS_TRIED = 32


class FlowRun(Record, frozen=True):
    """Flows that differ only in their sender, so that a channel's size follows its pattern and not its length."""

    senders: tuple[int, int, int] = field(name="senders")  # first index, count, step
    # Runs of receivers: first offset, count, first receive port, receive port step.
    receiver_runs: tuple[tuple[int, int, int, int], ...] = field(name="to")
    fold: int = field(name="fold", default=0)
    tdm_phase: int = field(name="turn", default=0)
    route: str | None = field(name="route", default=None)  # the path to each leaf of the tree, as in "E3 W2S1"
    color: int = field(name="colour", default=0)
    slot: int = field(name="slot", default=0)


class Channel(Record, frozen=True):
    name: str = field(name="name")
    axis: int = field(name="axis")
    flows: tuple[FlowRun, ...] = field(name="flows", default=())
    # A PE without a route skips the operation, where it would otherwise fault.
    optional: bool = field(name="optional", default=False)
    # Channels of one group are time-multiplexed with each other. Without a group, no flow is.
    channel_group: str = field(name="family", default="")
    # Senders are time-multiplexed within runs of this many indices; 0 is the whole line.
    arbitration_group_size: int = field(name="team", default=0)
    # A flow may send in the cycles that are congruent to its slot modulo this.
    period: int = field(name="period", default=1)
    # The intervals between barriers in which it carries words; empty means all.
    barrier_phases: tuple[int, ...] = field(name="phases", default=())

    def overlaps(self, other: Channel) -> bool:
        """Whether this channel and `other` may both carry words between the same two barriers."""
        if not self.barrier_phases or not other.barrier_phases:
            return True
        return not set(self.barrier_phases).isdisjoint(other.barrier_phases)


@dataclass(frozen=True)
class Flow:
    """The flow of one sender of a `FlowRun`."""

    sender: int
    receiver_runs: tuple[tuple[int, int, int, int], ...]
    fold: int = 0
    tdm_phase: int = 0
    route: str | None = None
    color: int = 0
    slot: int = 0

    def iterate_receivers(self) -> Iterator[tuple[int, int]]:
        """Yields the index and the receive port of each receiver."""
        for offset, count, receive_port, step in self.receiver_runs:
            for k in range(count):
                yield self.sender + offset + k, receive_port + k * step

    def get_arbitration_group(self, channel: Channel) -> tuple[str, int, int]:
        """Returns a key that is equal for the flows of `channel`'s group that are time-multiplexed with this one."""
        if not channel.channel_group:
            return f"@{channel.name}", self.fold, self.sender
        if not channel.arbitration_group_size:
            return channel.channel_group, self.fold, 0
        return channel.channel_group, self.fold, self.sender // channel.arbitration_group_size


def expand_flows(channel: Channel) -> list[Flow]:
    flows: list[Flow] = []
    for run in channel.flows:
        first, count, step = run.senders
        flows += [
            Flow(
                first + k * step,
                run.receiver_runs,
                fold=run.fold,
                tdm_phase=run.tdm_phase,
                route=run.route,
                color=run.color,
                slot=run.slot,
            )
            for k in range(count)
        ]
    return sorted(flows, key=lambda flow: (flow.fold, flow.sender))


def compress_flows(flows: Iterable[Flow]) -> tuple[FlowRun, ...]:
    senders_by_pattern: dict[FlowRun, list[int]] = defaultdict(list)
    for flow in flows:
        pattern = FlowRun(
            (0, 0, 0),
            flow.receiver_runs,
            fold=flow.fold,
            tdm_phase=flow.tdm_phase,
            route=flow.route,
            color=flow.color,
            slot=flow.slot,
        )
        senders_by_pattern[pattern].append(flow.sender)
    runs: list[FlowRun] = []
    for pattern, senders in senders_by_pattern.items():
        runs += [replace(pattern, senders=run) for run in find_progressions(sorted(senders))]
    return tuple(sorted(runs, key=lambda run: (run.fold, run.senders)))


def find_progressions(values: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Covers sorted `values` with few arithmetic progressions, and yields the first value, count and step of each.

    It is greedy: the lowest remaining value starts the longest progression through one of the next few values.
    """
    remaining = set(values)
    for position, first in enumerate(values):
        if first not in remaining:
            continue
        best_count = 1
        best_step = 1
        for second in values[position + 1 : position + 1 + _MAX_STEPS_TRIED]:
            step = second - first
            count = next(k for k in itertools.count(1) if first + k * step not in remaining)
            if count > best_count:
                best_count = count
                best_step = step
        remaining.difference_update(range(first, first + best_count * best_step, best_step))
        yield first, best_count, best_step


@functools.lru_cache(maxsize=8192)
def parse_route(route: str) -> dict[Coord, tuple[Coord, int]]:
    """Maps each router of `route`, relative to the sender, to its parent and its hop count."""
    require(re.fullmatch(r"(?: ?[EWSN][1-9]\d{0,4})*", route), f"'{route}' is not a route")
    tree: dict[Coord, tuple[Coord, int]] = {(0, 0): ((0, 0), 0)}
    for path in route.split():
        x = y = hops = 0
        for direction, count in re.findall(r"(\D)(\d+)", path):
            dx, dy = STEPS[direction]
            for _ in range(int(count)):
                here = x, y
                x += dx
                y += dy
                hops += 1
                before, _ = tree.setdefault((x, y), (here, hops))
                require(before == here, f"route '{route}' is not a tree")
    return tree


def format_route(paths: Iterable[Sequence[Coord]]) -> str:
    letters = {step: letter for letter, step in STEPS.items()}
    words: list[str] = []
    for path in paths:
        moves = (letters[to_x - x, to_y - y] for (x, y), (to_x, to_y) in itertools.pairwise(path))
        words.append("".join(f"{letter}{len(list(run))}" for letter, run in itertools.groupby(moves)))
    return " ".join(sorted(filter(None, words)))


def count_hops_to(flow: Flow, origin: Coord, router: Coord) -> int:
    """Returns the hops from the sender at `origin` to `router` along the route of `flow`."""
    left, top = origin
    x, y = router
    _, hops = parse_route(flow.route or "")[x - left, y - top]
    return hops


def list_routers(flow: Flow, origin: Coord) -> dict[Coord, int]:
    """Returns the routers of `flow` in strip coordinates, each with its hop count from the sender at `origin`."""
    left, top = origin
    return {(left + x, top + y): hops for (x, y), (_, hops) in parse_route(flow.route or "").items()}


def list_links(flow: Flow, origin: Coord) -> dict[Link, int]:
    """Returns the links of `flow`, each with the hops that a word has made before it enters the link."""
    left, top = origin
    return {
        ((left + from_x, top + from_y), (left + x, top + y)): hops - 1
        for (x, y), ((from_x, from_y), hops) in parse_route(flow.route or "").items()
        if hops
    }


@dataclass(frozen=True)
class PhaseDependency:
    """A flow opens its TDM phase `delay` cycles after another flow closes one, in this TDM cycle or the
    previous one.
    """

    channel: int
    sender: int
    same_cycle: bool
    delay: int


class _ResourceUse(NamedTuple):
    """One flow's use of a link, or of a color at a router."""

    channel: int
    flow: Flow
    hops: int  # a word has cleared the resource after this many hops


def compute_phase_dependencies(
    channels: Sequence[Channel], placement: Placement, machine: Machine
) -> dict[FlowKey, list[PhaseDependency]]:
    """Returns the dependencies of each flow: the preceding TDM phase on each resource that it shares.

    The flows of an arbitration group that share a link, or a color at a router, send in cyclic order of phase.

    `turn.close` issues at least a cycle after the last word was sent, and `turn.open` a cycle before the next is. So
    with this delay a phase begins one cycle after the last word of the previous one has cleared the shared resource.
    """
    farthest: dict[FlowKey, dict[tuple[int, int, bool], int]] = defaultdict(dict)
    for by_phase in _group_uses_by_phase(channels, placement):
        if len(by_phase) == 1:
            continue
        tdm_phases = sorted(by_phase)
        for position, tdm_phase in enumerate(tdm_phases):
            previous_phase = tdm_phases[position - 1]
            same_cycle = position > 0
            for use, before in itertools.product(by_phase[tdm_phase], by_phase[previous_phase]):
                waits = farthest[use.channel, use.flow.fold, use.flow.sender]
                awaited = before.channel, before.flow.sender, same_cycle
                waits[awaited] = max(waits.get(awaited, 0), before.hops)
    return {
        flow: [
            PhaseDependency(channel, sender, same_cycle, delay=machine.ramp_cycles + hops * machine.hop_cycles)
            for (channel, sender, same_cycle), hops in sorted(waits.items())
        ]
        for flow, waits in farthest.items()
    }


def _group_uses_by_phase(channels: Sequence[Channel], placement: Placement) -> Iterable[dict[int, list[_ResourceUse]]]:
    """Returns the uses by TDM phase, for each multiplexed arbitration group and each resource that it uses."""
    uses: dict[object, dict[int, list[_ResourceUse]]] = defaultdict(lambda: defaultdict(list))
    multiplexed_groups = {
        channel.channel_group
        for channel in channels
        if channel.channel_group and any(run.tdm_phase for run in channel.flows)
    }
    for number, channel in enumerate(channels):
        if channel.channel_group not in multiplexed_groups:
            continue
        for flow in expand_flows(channel):
            origin = placement.get_coord(channel.axis, flow.sender, flow.fold)
            arbitration_group = flow.get_arbitration_group(channel)
            for link, hops in list_links(flow, origin).items():
                uses[arbitration_group, link][flow.tdm_phase].append(_ResourceUse(number, flow, hops + 1))
            for router, hops in list_routers(flow, origin).items():
                uses[arbitration_group, router, flow.color][flow.tdm_phase].append(_ResourceUse(number, flow, hops))
    return uses.values()
