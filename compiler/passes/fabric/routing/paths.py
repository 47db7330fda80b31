"""Finds each flow's tree of links in its strip.

**Idea.** In a strip that is one PE wide, a flow has only one path. In a wider one there are many shortest paths, and
flows negotiate for links as in PathFinder (McMurchie and Ebeling, FPGA 1995). In each iteration, every flow is ripped
up and rerouted, at costs that rise with a link's present load and with the iterations in which it was the most loaded.

**Assumptions.** Unlike PathFinder's wires, a link can be shared: that only lengthens the period that `slots.py` finds.
So a few iterations are enough, and they need not end with one flow per link. A tree is the union of the cheapest paths
to its receivers, which favors their latency over its number of links.

**Cost.** An iteration makes one search for each flow: A* for a single receiver, and otherwise Dijkstra's within about
twice the distance of the farthest. `MAX_HOPS` and `MAX_HOPS_TO_NEGOTIATE` bound the total.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from copy import replace
from typing import Any, NamedTuple

import networkx as nx

from meshcc.compiler.passes.fabric.routing.requests import RoutingError
from meshcc.sim.target.channels import STEPS, Channel, Flow, Link, expand_flows, format_route
from meshcc.sim.target.coords import Coord, count_hops
from meshcc.sim.target.placement import Placement

NEGOTIATION_ITERATIONS = 3
MAX_HOPS = 600_000  # of all flows of a line together; more would take minutes to schedule
MAX_HOPS_TO_NEGOTIATE = 20_000
# Small, so that congestion chooses among shortest paths and seldom causes a detour, which adds latency to every word.
PRESENT_COST = 0.02
HISTORY_COST = 0.01

_Tree = list[list[Coord]]  # the path from the sender to each leaf


class _Terminals(NamedTuple):
    """The PEs that the route of one flow must connect."""

    sender: Coord
    receivers: list[Coord]

    @property
    def max_distance(self) -> int:
        return max(count_hops(self.sender, receiver) for receiver in self.receivers)

    @property
    def min_hops(self) -> int:
        return max(len(self.receivers), self.max_distance)


@functools.lru_cache(maxsize=8)
def build_strip_graph(placement: Placement, axis: int) -> Any:
    width, height = placement.get_strip_size(axis)
    coords = itertools.product(range(width), range(height))
    links = (((x, y), (x + dx, y + dy)) for x, y in coords for dx, dy in STEPS.values())
    return nx.DiGraph(link for link in links if placement.owns_link(axis, *link))


def _route_on_line(graph: Any, flows: Sequence[_Terminals]) -> list[str]:
    """On a line, a route depends only on how far its two ends are from the sender."""
    known: dict[tuple[Coord, ...], str] = {}
    routes: list[str] = []
    for sender, receivers in flows:
        ends = min(sender, *receivers), max(sender, *receivers)
        sender_x, sender_y = sender
        offsets = tuple((x - sender_x, y - sender_y) for x, y in ends)
        if offsets not in known:
            known[offsets] = format_route(nx.shortest_path(graph, sender, end) for end in ends if end != sender)
        routes.append(known[offsets])
    return routes


def _select_leaf_paths(paths: Sequence[list[Coord]]) -> _Tree:
    """Returns the `paths` that are not a prefix of a longer one."""
    covered: set[Coord] = set()
    leaves: _Tree = []
    for path in sorted(paths, key=len, reverse=True):
        if path[-1] not in covered:
            covered.update(path)
            leaves.append(path)
    return leaves


def _collect_links(tree: _Tree) -> set[Link]:
    return {link for path in tree for link in itertools.pairwise(path)}


class _NegotiatedRouter:
    def __init__(self, graph: Any) -> None:
        self._graph = graph
        self._load: Counter[Link] = Counter()
        self._history: Counter[Link] = Counter()

    def _compute_link_cost(self, start: Coord, end: Coord, _attributes: object) -> float:
        return 1 + PRESENT_COST * self._load[start, end] + HISTORY_COST * self._history[start, end]

    def _find_cheapest_tree(self, flow: _Terminals) -> _Tree:
        sender, receivers = flow
        if receivers == [sender]:
            return []
        if len(receivers) == 1:
            return [
                nx.astar_path(self._graph, sender, receivers[0], heuristic=count_hops, weight=self._compute_link_cost)
            ]
        cutoff = 2 * flow.max_distance + 4
        paths = nx.single_source_dijkstra_path(self._graph, sender, cutoff=cutoff, weight=self._compute_link_cost)
        if any(receiver not in paths for receiver in receivers):  # the path around the end of a fold is long
            paths = nx.single_source_dijkstra_path(self._graph, sender, weight=self._compute_link_cost)
        return _select_leaf_paths([paths[receiver] for receiver in receivers])

    def route_flows(self, flows: Sequence[_Terminals], iterations: int) -> list[str]:
        trees: list[_Tree] = [[] for _ in flows]
        for _ in range(iterations):
            for position, flow in enumerate(flows):
                self._load.subtract(_collect_links(trees[position]))
                trees[position] = self._find_cheapest_tree(flow)
                self._load.update(_collect_links(trees[position]))
            max_load = max(self._load.values(), default=0)
            if max_load <= 1:
                break
            self._history.update(link for link, load in self._load.items() if load == max_load)
        return [format_route(tree) for tree in trees]


def _list_terminals(flows: Sequence[Flow], placement: Placement, axis: int) -> list[_Terminals]:
    coord = functools.cache(functools.partial(placement.get_coord, axis))
    return [
        _Terminals(
            coord(flow.sender, flow.fold),
            [coord(index, flow.fold) for index, _receive_port in flow.iterate_receivers()],
        )
        for flow in flows
    ]


def _estimate_length(channel: Channel) -> int:
    """Returns the number of threads that the flows pass, which suffices to report the longest channel."""
    return sum(
        abs(offset) + count
        for flow in expand_flows(channel)
        for offset, count, _receive_port, _step in flow.receiver_runs
    )


@functools.lru_cache(maxsize=16)
def route_axis(channels: tuple[Channel, ...], placement: Placement, axis: int) -> list[list[Flow]]:
    """Returns the flows of each of `channels`, with routes."""
    flows = [expand_flows(channel) for channel in channels]
    terminals = _list_terminals(list(itertools.chain(*flows)), placement, axis)
    if not terminals:
        return flows
    hops = sum(flow.min_hops for flow in terminals)
    if hops > MAX_HOPS:
        message = f"its routes are longer than the router's limit of {MAX_HOPS:,} hops a line"
        raise RoutingError(message, [max(channels, key=_estimate_length).channel_group])

    graph = build_strip_graph(placement, axis)
    is_line = min(placement.get_strip_size(axis)) == 1
    if is_line:
        routes = _route_on_line(graph, terminals)
    else:
        iterations = NEGOTIATION_ITERATIONS if hops <= MAX_HOPS_TO_NEGOTIATE else 1
        routes = _NegotiatedRouter(graph).route_flows(terminals, iterations)
    remaining = iter(routes)
    return [[replace(flow, route=next(remaining)) for flow in channel_flows] for channel_flows in flows]
