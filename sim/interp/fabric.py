"""The links of the mesh: static words move over them one hop at a time, and dynamic words are counted on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from meshcc.sim.interp.clock import Action, Clock
from meshcc.sim.network.congestion import Traffic
from meshcc.sim.network.loads import DOWN, UP, Counts, LinkLoads, get_port_towards
from meshcc.sim.target.channels import Link, parse_route
from meshcc.sim.target.coords import Coord, count_hops, pack_coord
from meshcc.sim.target.machine import Machine


class CollisionError(RuntimeError):
    """Two static words used one link in the same cycle, which the schedule verifier should have rejected."""


@dataclass(frozen=True)
class Route:
    """One flow's tree on the mesh."""

    name: str
    start: Coord
    children: Mapping[Coord, list[Coord]]

    @staticmethod
    def from_text(name: str, start: Coord, text: str) -> Route:
        children: dict[Coord, list[Coord]] = defaultdict(list)
        for (x, y), (before, hops) in parse_route(text).items():
            if hops:
                children[start[0] + before[0], start[1] + before[1]].append((start[0] + x, start[1] + y))
        return Route(name, start, dict(children))

    @property
    def link_count(self) -> int:
        return sum(map(len, self.children.values()))


class MeshFabric:
    def __init__(self, machine: Machine, clock: Clock) -> None:
        self.machine = machine
        self.clock = clock
        self.word_hops: Counter[str] = Counter()
        self._static_loads: Counter[tuple[int, Coord]] = Counter()  # by port and PE
        self._last_use: dict[Link, tuple[int, Route, int]] = {}  # cycle, route and word count
        self._pair_words: Counter[tuple[Coord, Coord]] = Counter()  # by source and target
        self._closed_pair_words: Counter[tuple[Coord, Coord]] = Counter()  # the same, of closed epochs

    def inject_word(self, route: Route, deliveries: Mapping[Coord, list[Action]]) -> None:
        """Starts a word on `route`. Its PE issued the send in this cycle."""
        self._static_loads[UP, route.start] += 1
        self.clock.schedule_fabric(
            self.clock.now + 1 + self.machine.ramp_cycles, self._make_router_action(route, route.start, deliveries)
        )

    def _make_router_action(
        self, route: Route, router: Coord, deliveries: Mapping[Coord, list[Action]]
    ) -> Callable[[], None]:
        def visit() -> None:
            now = self.clock.now
            for delivery in deliveries.get(router, ()):
                self._static_loads[DOWN, router] += 1
                self.clock.schedule_fabric(now + self.machine.ramp_cycles, delivery)
            for child in route.children.get(router, ()):
                link = router, child
                cycle, other, words = self._last_use.get(link, (-1, route, 0))
                if cycle != now:
                    words = 0
                elif other is not route or words == self.machine.link_words:
                    names = f"'{route.name}' and '{other.name}'"
                    raise CollisionError(f"{names} share link {router} -> {child} at {now}")
                self._last_use[link] = now, route, words + 1
                self.word_hops["channel"] += 1
                self._static_loads[get_port_towards(router, child), min(link)] += 1
                self.clock.schedule_fabric(
                    now + self.machine.hop_cycles, self._make_router_action(route, child, deliveries)
                )

        return visit

    def count_dynamic_words(self, network: str, source: Coord, target: Coord, words: int) -> int:
        """Counts `words` on the dynamic network, and returns their word-hops."""
        word_hops = words * count_hops(source, target)
        self.word_hops[network] += word_hops
        self._pair_words[source, target] += words
        return word_hops

    def _compute_dynamic_loads(self, pair_words: Counter[tuple[Coord, Coord]]) -> Counts:
        coords = [(0, 0), *(coord for _, coord in self._static_loads), *(end for pair in pair_words for end in pair)]
        loads = LinkLoads(right=1 + max(x for x, _ in coords), bottom=1 + max(y for _, y in coords))
        sources = np.array([pack_coord(*source) for source, _ in pair_words], np.int64)
        targets = np.array([pack_coord(*target) for _, target in pair_words], np.int64)
        loads.add_words(sources, targets, np.array(list(pair_words.values()), np.int64))
        return loads.compute_totals()

    def end_epoch(self) -> Traffic:
        pair_words = self._pair_words - self._closed_pair_words
        self._closed_pair_words = self._pair_words.copy()
        return Traffic.from_loads(self._compute_dynamic_loads(pair_words), self.machine)

    def compute_loads(self) -> Counts:
        """Returns the words of both networks, by port, row and column."""
        loads = self._compute_dynamic_loads(self._pair_words)
        for (port, (x, y)), words in self._static_loads.items():
            loads[port, y, x] += words
        return loads
