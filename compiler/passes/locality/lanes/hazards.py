"""The pairs of accesses that can follow each other with no synchronization of the whole warp between them.

One forward pass over the blocks carries the set of *pending* accesses. A loop's header adds the loop itself to the set,
which stands for all that is pending at its latches.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.effects import is_barrier
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import is_always_entered
from meshcc.compiler.ir.values import get_constant_int
from meshcc.dialects import mesh

_Pending = frozenset[mesh.MemoryAccess | Loop]


class Hazard(NamedTuple):
    first: mesh.MemoryAccess
    second: mesh.MemoryAccess
    carrier: Loop | None = None  # `second` is in a later iteration of this loop


def synchronizes_warp(op: Operation) -> bool:
    return is_barrier(op) or (isinstance(op, mesh.VoteOp) and get_constant_int(op.mask) == -1)


class HazardAnalysis:
    def __init__(self, graph: ControlFlowGraph, accesses: Collection[mesh.MemoryAccess]) -> None:
        self._graph = graph
        self._at_end: dict[Block, _Pending] = {}
        self._before: dict[mesh.MemoryAccess, _Pending] = {}
        self.positions: dict[Operation, int] = {}  # each loop is contiguous, as in the final code
        for block in graph.iterate_nested_order():
            pending = self._find_pending_at_start(block)
            for op in block.ops:
                self.positions[op] = len(self.positions)
                if synchronizes_warp(op):
                    pending = _Pending()
                elif isinstance(op, mesh.MemoryAccess) and op in accesses:
                    self._before[op] = pending
                    pending |= {op}
            self._at_end[block] = pending

    def _find_pending_at_start(self, block: Block) -> _Pending:
        sources = [source for source in self._graph.predecessors[block] if source in self._at_end]
        pending = _Pending().union(*(self._find_pending_on_edge(source, block) for source in sources))
        loop = self._graph.get_innermost_loop(block)
        return pending | {loop} if loop and loop.header is block else pending

    def _find_pending_on_edge(self, source: Block, target: Block) -> _Pending:
        pending = self._at_end[source]
        for loop in reversed(self._graph.list_enclosing_loops(source)):
            if target not in loop.block_set and loop in pending:
                if source is loop.header and is_always_entered(loop):
                    pending = _Pending(op for op in pending if isinstance(op, Operation) and op.parent is source)
                pending = (pending | self._find_pending_at_latches(loop)) - {loop}
        return pending

    def _find_pending_at_latches(self, loop: Loop) -> _Pending:
        return _Pending().union(*(self._at_end.get(latch, ()) for latch in loop.latches))

    def _sort_latest_first(self, pending: _Pending) -> list[mesh.MemoryAccess]:
        accesses = (access for access in pending if not isinstance(access, Loop))
        return sorted(accesses, key=self.positions.__getitem__, reverse=True)

    def list_forward(self) -> Iterator[Hazard]:
        """Yields the hazards within one iteration of the loops around both accesses, in the order of `second`."""
        for second, pending in self._before.items():
            yield from (Hazard(first, second) for first in self._sort_latest_first(pending))

    def list_carried(self, loop: Loop) -> Iterator[Hazard]:
        earlier = [
            op for op in self._sort_latest_first(self._find_pending_at_latches(loop)) if op.parent in loop.block_set
        ]
        for second, pending in self._before.items():
            if loop in pending and second.parent in loop.block_set:
                yield from (Hazard(first, second, loop) for first in earlier)
