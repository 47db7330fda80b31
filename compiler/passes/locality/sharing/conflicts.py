"""The conflicts that a barrier orders: the accesses before it and after it that could race without it."""

import itertools
from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.ir import Operation

from meshcc.compiler.analysis.effects import is_plain_access, is_polling_access, may_access_many_addresses
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis, is_thread_private
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root, get_access_size
from meshcc.compiler.analysis.reachability import find_reachable_after, find_reachable_before
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape

Conflict = tuple[Root, Root]  # it occurs if the two are the same buffer
CERTAIN: Conflict = None, None  # no test of pointers can rule it out


class ConflictAnalysis:
    def __init__(self, entry: func.FuncOp, graph: ControlFlowGraph, shape: Shape) -> None:
        self.pointers = AliasAnalysis(entry)
        self.shape = shape
        self.indices = IndexAnalysis(entry, graph)
        # If so, threads of other blocks can tell on which side of a barrier an access was made.
        variant = entry.parent_op() or entry
        self.has_signals = any(is_polling_access(op) or isinstance(op, mesh.FenceOp) for op in variant.walk())

    def find_conflicts_across(self, barrier: Operation, kept: set[Operation]) -> set[Conflict]:
        """Returns the conflicts across `barrier` that none of the other `kept` barriers would order."""
        others = kept - {barrier}
        before = self._filter_visible(find_reachable_before(barrier, others.__contains__))
        after = self._filter_visible(find_reachable_after(barrier, others.__contains__))
        found: set[Conflict] = set()
        for first, second in itertools.product(before, after):
            found |= self._find_conflicts_between(first, second)
        return found

    def _filter_visible(self, operations: Iterable[Operation | None]) -> list[Operation]:
        """Returns the `operations` whose order another thread could observe."""
        return [op for op in operations if op and (may_access_many_addresses(op) or self._is_not_local(op))]

    def _is_not_local(self, op: Operation) -> bool:
        return isinstance(op, mesh.MemoryAccess) and self.pointers.get_space(op.pointer) is not mesh.Space.LOCAL

    def _find_conflicts_between(self, first: Operation, second: Operation) -> set[Conflict]:
        if not (isinstance(first, mesh.MemoryAccess) and isinstance(second, mesh.MemoryAccess)):
            return {CERTAIN}
        if self.has_signals and not (is_plain_access(first) and is_plain_access(second)):
            return {CERTAIN}
        both_read = isinstance(first, mesh.LoadOp) and isinstance(second, mesh.LoadOp)
        if both_read or self._are_thread_private(first, second):
            return set()
        roots = itertools.product(self.pointers.get_roots(first.pointer), self.pointers.get_roots(second.pointer))
        return {_make_conflict(one, other) for one, other in roots if self.pointers.roots_may_alias(one, other)}

    def _are_thread_private(self, first: mesh.MemoryAccess, second: mesh.MemoryAccess) -> bool:
        if first.pointer is not second.pointer or self.pointers.get_unique_root(first.pointer) is None:
            return False
        return self._is_private(first) and self._is_private(second)

    def _is_private(self, op: mesh.MemoryAccess) -> bool:
        return is_thread_private(self.indices.get_offset(op.pointer), get_access_size(op), self.shape)


def _make_conflict(one: Root, other: Root) -> Conflict:
    if one == other or one is None or other is None:
        return CERTAIN
    return one, other
