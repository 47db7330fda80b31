"""What it costs to move many words at once, before a launch or after it: a transfer, a multicast or a reduction.

Each is something that a program could do with the machine's own instructions, and costs what that would:

- A **transfer** takes each word from one PE to another, in the cheaper of two ways. Each word is a store on the dynamic
  network, with its address and its congestion. Or the words between two PEs are a stream on a static route.
- A **multicast** streams words from a root down a tree, in B + P + 4 cycles for B words and P hops.
- A **reduction** goes up such a tree, in chains of as many levels as is fastest. It is the model of Luczynski et al.
  (arXiv 2404.15888), by which the compiler's own reductions are chosen.

Static routes that share a link share its cycles. Where more meet in a router than it has colors, they go in batches,
with a change of routes between them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from meshcc.sim.network.congestion import Epoch, estimate_grid_epoch
from meshcc.sim.network.loads import DOWN, EAST, SOUTH, UP, Counts, PackedCoords
from meshcc.sim.network.routes import Flows, Routes, RouteSummary
from meshcc.sim.target.machine import Machine

ROUTE_CHANGE_CYCLES = 30  # second-hand, for a WSE-2
# Batches cannot keep the busiest link busy all the time. `mesh_alltoall_n` takes 1.56 times as long as its words on it.
_UNEVEN_BATCHES = 1.6
_WORDS_OF_A_STORE = 2
_MAX_LEVELS = 8

Corner = tuple[int, int]


class Reach(NamedTuple):
    """Of some trees along one axis: the most hops from a root, and the most members that a word passes."""

    hops: int = 0
    members: int = 0


@dataclass(frozen=True, eq=False)
class Burst:
    """Stores on the dynamic network that are all made at once."""

    flows: tuple[Flows, ...]
    cycles: int  # as estimated


@dataclass(frozen=True)
class Cost:
    cycles: int = 0
    static_hops: int = 0  # in word-hops
    dynamic_hops: int = 0
    ramp_words: int = 0  # that cores send and receive
    bursts: tuple[Burst, ...] = ()  # which the cycles include

    def __add__(self, other: Cost) -> Cost:
        """Of one after the other."""
        return Cost(
            cycles=self.cycles + other.cycles,
            static_hops=self.static_hops + other.static_hops,
            dynamic_hops=self.dynamic_hops + other.dynamic_hops,
            ramp_words=self.ramp_words + other.ramp_words,
            bursts=self.bursts + other.bursts,
        )

    def repeated(self, times: float) -> Cost:
        return Cost(
            cycles=math.ceil(self.cycles * times),
            static_hops=math.ceil(self.static_hops * times),
            dynamic_hops=math.ceil(self.dynamic_hops * times),
            ramp_words=math.ceil(self.ramp_words * times),
            bursts=self.bursts * int(times),
        )

    def timed_by(self, time: Callable[[Burst], int]) -> Cost:
        """With those cycles for the bursts, which it no longer holds."""
        more = sum(count * (time(burst) - burst.cycles) for burst, count in Counter(self.bursts).items())
        return replace(self, cycles=self.cycles + more, bursts=())

    @property
    def word_hops(self) -> int:
        return self.static_hops + self.dynamic_hops


FREE = Cost()


def _batches(machine: Machine, routes: RouteSummary) -> int:
    return -(-routes.max_router_flows // max(machine.colours, 1))


def _streaming_cycles(machine: Machine, routes: RouteSummary) -> int:
    """A core sets up each of its streams. One stream can send while it receives."""
    width = min(machine.link_words, machine.simd_move)
    on_a_core = math.ceil(max(routes.busiest[UP:]) / width) + machine.stream_setup_cycles * sum(routes.flows[UP:])
    return max(math.ceil(max(routes.busiest[:UP]) / width), on_a_core)


def _waiting_cycles(batches: int, latency: int) -> int:
    return batches * latency + (batches - 1) * ROUTE_CHANGE_CYCLES


def _step_cost(machine: Machine, routes: Routes) -> Cost:
    if not routes.max_hops:
        return FREE
    summary = routes.summary
    latency = machine.compute_latency(routes.max_hops)
    handled = Cost(ramp_words=summary.ramp_words)
    if not machine.contention:
        return handled + Cost(max(summary.busiest) + latency, dynamic_hops=summary.word_hops)
    traffic = summary.compute_traffic(_WORDS_OF_A_STORE, machine)
    cycles = estimate_grid_epoch(Epoch(latency, compute=0, memory=0, queued=0, traffic=traffic, has_barriers=False))
    burst = Burst(tuple(routes.unicast_flows), cycles)
    ways = [Cost(cycles, dynamic_hops=_WORDS_OF_A_STORE * summary.word_hops, bursts=(burst,))]
    if machine.colours:
        batches = _batches(machine, summary)
        streaming = math.ceil(_streaming_cycles(machine, summary) * (_UNEVEN_BATCHES if batches > 1 else 1))
        ways.append(Cost(streaming + _waiting_cycles(batches, latency), static_hops=summary.word_hops))
    return handled + min(ways, key=lambda cost: cost.cycles)


class Transfer:
    """Parts of one word that lie on several PEs meet at the first, travel together, and part again at the other end."""

    def __init__(self) -> None:
        self._steps: dict[str, Routes] = defaultdict(Routes)

    def add(self, offsets: Counts, sources: PackedCoords, targets: PackedCoords) -> None:
        """The offsets are those of the words, or parts of words, in one buffer."""
        away = sources != targets
        if not away.any():
            return
        offsets = offsets[away]
        sources = sources[away]
        targets = targets[away]
        if not (offsets % 4).any():
            self._steps["travel"].add_words(sources, targets)
            return
        _, first, word = np.unique(offsets // 4, return_index=True, return_inverse=True)
        self._steps["meet"].add_words(sources, sources[first][word])
        self._steps["travel"].add_words(sources[first], targets[first])
        self._steps["part"].add_words(targets[first][word], targets)

    def join(self, other: Transfer) -> None:
        for name, routes in other._steps.items():
            self._steps[name].merge_routes(routes)

    @property
    def host_bytes(self) -> int:
        """About what it takes of the host's memory."""
        return 150 * sum(len(flows.words) for routes in self._steps.values() for flows in routes.unicast_flows)

    @property
    def busiest(self) -> int:
        """The words on one link or ramp."""
        return sum(max(routes.summary.busiest) for routes in self._steps.values())

    @property
    def max_hops(self) -> int:
        return sum(routes.max_hops for routes in self._steps.values())

    def cost(self, machine: Machine) -> Cost:
        return sum((_step_cost(machine, routes) for routes in self._steps.values()), FREE)


def multicast_cost(machine: Machine, trees: Routes) -> Cost:
    if not trees.max_hops:
        return FREE
    summary = trees.summary
    waiting = _waiting_cycles(_batches(machine, summary), machine.compute_latency(trees.max_hops))
    cycles = _streaming_cycles(machine, summary) + waiting
    return Cost(cycles, static_hops=summary.word_hops, ramp_words=summary.ramp_words)


def _sum_width(machine: Machine) -> int:
    """The words of a reduction in a cycle, which are taken to be floats."""
    return min(machine.link_words, machine.simd_f32_add)


def _along_lines(machine: Machine, trees: RouteSummary, ports: slice, reach: Reach) -> Cost:
    """One direction of a reduction. Each level passes all the words again, and a root takes those of two sides."""
    if not reach.hops:
        return FREE
    through_a_core = machine.compute_latency(0) + 1

    def cycles(levels: int) -> int:
        chain = math.ceil(min(reach) ** (1 / levels))
        latency = reach.hops * machine.hop_cycles + levels * (chain * through_a_core + machine.stream_setup_cycles)
        beats = math.ceil(max(trees.busiest[ports]) / _sum_width(machine))
        return (levels + 1) * beats + _waiting_cycles(_batches(machine, trees), latency)

    levels = min(range(1, _MAX_LEVELS + 1), key=cycles)
    return Cost(cycles(levels), static_hops=levels * sum(trees.total[ports]))


def reduction_cost(machine: Machine, trees: Routes, reach: tuple[Reach, Reach]) -> Cost:
    """`trees` are those of a multicast to the same PEs. `reach` is along a row, and along a column."""
    summary = trees.summary
    along_rows = _along_lines(machine, summary, slice(EAST, SOUTH), reach[0])
    both = along_rows + _along_lines(machine, summary, slice(SOUTH, UP), reach[1])
    on_a_core = math.ceil(sum(summary.busiest[UP:]) / _sum_width(machine))
    return both + Cost(max(on_a_core - both.cycles, 0), ramp_words=2 * summary.total[DOWN])
