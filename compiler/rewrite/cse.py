"""Common subexpression elimination, and elimination of loads whose memory cannot have changed."""

from collections import defaultdict
from collections.abc import Hashable

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.effects import is_plain_access, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis, get_required_alignment
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import COMMUTATIVE, get_opcode
from meshcc.dialects import mesh

_MAX_AVAILABLE_ACCESSES = 48
_MAX_CANDIDATES = 8


def _make_value_key(op: Operation) -> Hashable:
    operands = frozenset(op.operands) if get_opcode(op) in COMMUTATIVE else tuple(op.operands)
    return type(op), operands, *op.result_types, *op.properties.values()


def _can_forward(earlier: mesh.LoadOrStore, load: mesh.LoadOp) -> bool:
    """Whether `earlier` has the value that `load` reads, and would have faulted wherever `load` would."""
    is_same_location = earlier.pointer is load.pointer and earlier.accessed_value.type == load.result.type
    return is_same_location and get_required_alignment(earlier) >= get_required_alignment(load)


class _ValueNumbering:
    def __init__(self, function: func.FuncOp) -> None:
        self.graph = ControlFlowGraph(function)
        self.pointers = AliasAnalysis(function)
        self.keeps_loads = cfg.is_checked(function)
        self.computed: dict[Hashable, list[Operation]] = defaultdict(list)
        self.available: list[mesh.LoadOrStore] = []  # the accesses whose value is still in memory

    def visit_pure(self, op: Operation) -> None:
        candidates = self.computed[_make_value_key(op)]
        for candidate in reversed(candidates[-_MAX_CANDIDATES:]):
            if self.graph.dominates(cfg.get_block(candidate), cfg.get_block(op)):
                cfg.replace(op, *candidate.results)
                return
        candidates.append(op)

    def visit_effect(self, op: Operation) -> None:
        if self.keeps_loads:
            return
        if is_plain_access(op) and isinstance(op, mesh.LoadOp):
            for earlier in self.available:
                if _can_forward(earlier, op):
                    cfg.replace(op, earlier.accessed_value)
                    return
        self.available = [access for access in self.available if not self.pointers.may_clobber(op, access)]
        if is_plain_access(op):
            self.available = [*self.available[-_MAX_AVAILABLE_ACCESSES:], op]


def eliminate_common_subexpressions(function: func.FuncOp) -> None:
    """Available memory values propagate only into a block that has one predecessor."""
    numbering = _ValueNumbering(function)
    available_at_end: dict[Block, list[mesh.LoadOrStore]] = {}
    for block in numbering.graph.order:
        sources = numbering.graph.predecessors[block]
        numbering.available = available_at_end.get(sources[0], []) if len(sources) == 1 else []
        for op in list(block.ops):
            if is_pure(op):
                numbering.visit_pure(op)
            else:
                numbering.visit_effect(op)
        available_at_end[block] = numbering.available
