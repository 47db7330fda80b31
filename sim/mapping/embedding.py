"""Embeds a weighted graph of blocks in a rectangle of regions, so that heavy edges are short.

Recursive bisection cuts the rectangle across its longer side, and the graph into parts of the same proportion. The
first cut of the graph follows a breadth-first order from its periphery, and Kernighan and Lin's exchanges (1970)
improve it. Each part then takes the half that is nearer to its external neighbors, after Dunlop and Kernighan (1985).

Refinement moves each block towards the weighted median of its neighbors, by a swap that shortens the edges.

All arithmetic is on integers and in a fixed order, so every host finds the same regions. A spectral order would depend
on the host's linear algebra wherever eigenvalues repeat, as those of rings and grids do. Each level of cuts and each
sweep takes time in proportion to the edges.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
import itertools
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import networkx as nx

from meshcc.sim.target.coords import Coord

_EXCHANGE_ITERATIONS = 3
_MIN_BLOCKS_TO_EXCHANGE = 8
_MAX_SWEEPS = 6


class _Area(NamedTuple):
    """A rectangle of regions."""

    left: int
    top: int
    width: int
    height: int

    @property
    def doubled_center(self) -> Coord:
        return 2 * self.left + self.width, 2 * self.top + self.height

    def split_in_half(self, size: Coord) -> tuple[_Area, _Area]:
        is_wide = self.width * size[0] >= self.height * size[1]
        if self.height == 1 or (is_wide and self.width > 1):
            half = self.width // 2
            return self._replace(width=half), self._replace(left=self.left + half, width=self.width - half)
        half = self.height // 2
        return self._replace(height=half), self._replace(top=self.top + half, height=self.height - half)


class _Embedding:
    def __init__(self, graph: Any, size: Coord) -> None:
        self.graph = graph
        self.size = size
        self.edges: dict[int, dict[int, int]] = {
            block: {other: edge["weight"] for other, edge in graph.adj[block].items()} for block in graph
        }
        self.centers: dict[int, Coord] = {}  # twice the center of each block's area

    def _compute_edge_length(self, block: int, coord: Coord) -> int:
        """Returns the weighted length of the edges of `block`, if it were at `coord`."""
        x, y = coord
        ends = ((self.centers[other], weight) for other, weight in self.edges[block].items())
        return sum(weight * (abs(x - u) * self.size[0] + abs(y - v) * self.size[1]) for (u, v), weight in ends)

    def _build_subgraph(self, blocks: list[int]) -> Any:
        part: Any = nx.Graph()
        part.add_nodes_from(blocks)
        inner = ((block, other, weight) for block in blocks for other, weight in self.edges[block].items())
        part.add_weighted_edges_from([edge for edge in inner if edge[1] in part])
        return part

    def _cut_area(self, blocks: list[int], area: _Area) -> Iterator[tuple[list[int], _Area]]:
        near, far = area.split_in_half(self.size)
        share = len(blocks) * near.width * near.height // (area.width * area.height)
        part = self._build_subgraph(blocks)
        pull = {
            block: self._compute_edge_length(block, near.doubled_center)
            - self._compute_edge_length(block, far.doubled_center)
            for block in blocks
        }
        by_pull = sorted(blocks, key=pull.__getitem__)
        peripheral_order: list[int] = list(nx.utils.cuthill_mckee_ordering(part))

        def compute_cost(first: set[int]) -> int:
            distance = sum(map(abs, map(int.__sub__, near.doubled_center, far.doubled_center, strict=False))) * max(
                self.size
            )
            return nx.cut_size(part, first, weight="weight") * distance // 2 + sum(pull[block] for block in first)

        first = min(
            (set(order[:share]) for order in (peripheral_order, peripheral_order[::-1], by_pull)), key=compute_cost
        )
        if share >= _MIN_BLOCKS_TO_EXCHANGE and part.number_of_edges():
            sides = nx.community.kernighan_lin_bisection(part, (first, set(blocks) - first), _EXCHANGE_ITERATIONS)
            first = min((first, *(side for side in sides if len(side) == share)), key=compute_cost)
        yield [block for block in blocks if block in first], near
        yield [block for block in blocks if block not in first], far

    def bisect(self, root_area: _Area) -> None:
        """Proceeds level by level, so that each cut knows roughly where all other blocks are."""
        self.centers = dict.fromkeys(self.graph, root_area.doubled_center)
        pending = deque([(list(self.graph), root_area)])
        while pending:
            blocks, area = pending.popleft()
            if blocks and area.width * area.height > 1:
                for part, half in list(self._cut_area(blocks, area)):
                    self.centers.update(dict.fromkeys(part, half.doubled_center))
                    pending.append((part, half))

    def _compute_median(self, block: int, axis: int) -> int:
        ends = sorted((self.centers[other][axis], weight) for other, weight in self.edges[block].items())
        cumulative_weights = list(itertools.accumulate(weight for _, weight in ends))
        return next(
            end
            for (end, _), weight in zip(ends, cumulative_weights, strict=True)
            if 2 * weight >= cumulative_weights[-1]
        )

    def _try_swap(self, block: int, other: int) -> bool:
        """Swaps two blocks if that shortens the edges, and returns whether it did."""
        here = self.centers[block]
        there = self.centers[other]
        before = self._compute_edge_length(block, here) + self._compute_edge_length(other, there)
        self.centers.update({block: there, other: here})
        if self._compute_edge_length(block, there) + self._compute_edge_length(other, here) < before:
            return True
        self.centers.update({block: here, other: there})
        return False

    def refine_once(self) -> bool:
        """Returns whether any block has moved."""
        blocks_by_coord = {coord: block for block, coord in self.centers.items()}
        has_moved = False
        for block in filter(self.edges.__getitem__, self.graph):
            x = self._compute_median(block, 0)
            y = self._compute_median(block, 1)
            for coord in ((x, y), (x - 2, y), (x + 2, y), (x, y - 2), (x, y + 2)):
                other = blocks_by_coord.get(coord, block)
                if other != block and self._try_swap(block, other):
                    blocks_by_coord.update({self.centers[moved]: moved for moved in (block, other)})
                    has_moved = True
        return has_moved


def embed_graph(blocks: int, words: Mapping[tuple[int, int], int], columns: int, rows: int, size: Coord) -> list[int]:
    """Returns the region of each block, in row-major order. A region has `size` PEs and an even share of blocks."""
    graph: Any = nx.Graph()
    graph.add_nodes_from(range(blocks))
    graph.add_weighted_edges_from((*ends, weight) for ends, weight in words.items())
    embedding = _Embedding(graph, size)
    embedding.bisect(_Area(0, 0, columns, rows))
    for _ in range(_MAX_SWEEPS):
        if not embedding.refine_once():
            break
    return [embedding.centers[block][1] // 2 * columns + embedding.centers[block][0] // 2 for block in range(blocks)]
