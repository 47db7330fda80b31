"""Dominators and loops."""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.ir import cfg

_ASSUMED_TRIP_COUNT = 8
_MAX_WEIGHTED_DEPTH = 6


def compute_immediate_dominators[Node: Hashable](edges: Iterable[tuple[Node, Node]], start: Node) -> dict[Node, Node]:
    """Returns the immediate dominator of every node that is reachable from `start`, except `start`."""
    graph = nx.DiGraph()
    graph.add_node(start)
    graph.add_edges_from(edges)
    return {
        node: dominator_node for node, dominator_node in nx.immediate_dominators(graph, start).items() if node != start
    }


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    blocks: list[Block] = field(default_factory=list[Block])  # in reverse postorder
    parent: Loop | None = None
    children: list[Loop] = field(default_factory=list["Loop"])

    @cached_property
    def block_set(self) -> set[Block]:
        return set(self.blocks)

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        if self.parent is None:
            return 1
        return self.parent.depth + 1

    def defines(self, value: SSAValue) -> bool:
        return cfg.get_defining_block(value) in self.block_set

    def iterate_operations(self) -> Iterator[Operation]:
        return (op for block in self.blocks for op in block.ops)

    @property
    def exits(self) -> list[tuple[Block, Block]]:
        """The exit edges, as pairs of source and target."""
        return [
            (block, target)
            for block in self.blocks
            for target in cfg.get_successors(block)
            if target not in self.block_set
        ]


class ControlFlowGraph:
    """A snapshot of the reachable blocks of a function, with their dominators and loops."""

    def __init__(self, function: Operation) -> None:
        self.order = cfg.compute_reverse_postorder(function.regions[0])
        self.entry = self.order[0]
        self.rank = {block: position for position, block in enumerate(self.order)}
        self.successors = {block: list(dict.fromkeys(cfg.get_successors(block))) for block in self.order}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in self.successors[block]:
                self.predecessors[successor].append(block)
        self._innermost: dict[Block, Loop] = {}

    def _iterate_edges(self) -> Iterator[tuple[Block, Block]]:
        return ((block, successor) for block in self.order for successor in self.successors[block])

    @cached_property
    def dominator(self) -> dict[Block, Block]:
        if len(self.order) == 1:
            return {}
        return compute_immediate_dominators(self._iterate_edges(), self.entry)

    def dominates(self, ancestor: Block, block: Block) -> bool:
        while self.rank[block] > self.rank[ancestor]:
            block = self.dominator[block]
        return block is ancestor

    @cached_property
    def frontiers(self) -> dict[Block, list[Block]]:
        """The dominance frontier of each block, after Cooper, Harvey and Kennedy (2001)."""
        frontiers: dict[Block, list[Block]] = {block: [] for block in self.order}
        joins = [block for block in self.order if len(self.predecessors[block]) > 1]
        for join in joins:
            for runner in self.predecessors[join]:
                while runner is not self.dominator[join] and join not in frontiers[runner]:
                    frontiers[runner].append(join)
                    runner = self.dominator[runner]
        return frontiers

    def _find_retreating_edges(self) -> list[tuple[Block, Block]]:
        return [(block, target) for block, target in self._iterate_edges() if self.rank[target] <= self.rank[block]]

    @property
    def irreducible_latches(self) -> list[Block]:
        """The blocks that close an irreducible cycle, which a `goto` enters in the middle."""
        return [block for block, target in self._find_retreating_edges() if not self.dominates(target, block)]

    def _collect_loop_blocks(self, loop: Loop) -> list[Block]:
        inside = {loop.header}
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            if block not in inside:
                inside.add(block)
                pending += self.predecessors[block]
        return sorted(inside, key=self.rank.__getitem__)

    @cached_property
    def loops(self) -> list[Loop]:
        """The natural loops, outer ones first."""
        by_header: dict[Block, Loop] = {}
        for latch, header in self._find_retreating_edges():
            if self.dominates(header, latch):
                by_header.setdefault(header, Loop(header, [])).latches.append(latch)
        loops = sorted(by_header.values(), key=lambda loop: self.rank[loop.header])
        for loop in loops:
            loop.blocks = self._collect_loop_blocks(loop)
            loop.parent = self._innermost.get(loop.header)
            if loop.parent:
                loop.parent.children.append(loop)
            self._innermost.update(dict.fromkeys(loop.blocks, loop))
        return loops

    def get_innermost_loop(self, block: Block) -> Loop | None:
        """Returns the innermost loop that contains `block`, if any."""
        if not self.loops:
            return None
        return self._innermost.get(block)

    def list_enclosing_loops(self, block: Block) -> list[Loop]:
        """Returns the loops that contain `block`, outermost first."""
        loops: list[Loop] = []
        loop = self.get_innermost_loop(block)
        while loop:
            loops.insert(0, loop)
            loop = loop.parent
        return loops

    def estimate_frequency(self, block: Block) -> int:
        """Returns the estimated execution count of `block`, from its loop depth."""
        return _ASSUMED_TRIP_COUNT ** min(len(self.list_enclosing_loops(block)), _MAX_WEIGHTED_DEPTH)

    def iterate_nested_order(self, within: Loop | None = None) -> Iterator[Block]:
        """Yields the blocks in reverse postorder, with the blocks of each loop contiguous."""
        blocks = within.blocks if within else self.order
        for block in blocks:
            loop = self.get_innermost_loop(block)
            if loop is within:
                yield block
            elif loop and loop.header is block and loop.parent is within:
                yield from self.iterate_nested_order(loop)
