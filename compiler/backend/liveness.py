"""Liveness analysis of virtual registers."""

from collections.abc import Iterator

from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import pe

# A set that keeps its order, so that equal inputs get equal registers.
OrderedValueSet = dict[SSAValue, None]


def is_allocatable(value: SSAValue) -> bool:
    return not isinstance(get_defining_op(value), pe.FixedOp)


def get_allocatable_operands(op: Operation) -> OrderedValueSet:
    return dict.fromkeys(filter(is_allocatable, op.operands))


class Liveness:
    def __init__(self, graph: ControlFlowGraph) -> None:
        # Without the block's arguments.
        self.live_in: dict[Block, OrderedValueSet] = {block: {} for block in graph.order}
        self.live_out: dict[Block, OrderedValueSet] = {block: {} for block in graph.order}
        exposed: dict[Block, OrderedValueSet] = {}
        defined: dict[Block, set[SSAValue]] = {}
        for block in graph.order:
            defined[block] = set(cfg.list_defined_values(block))
            exposed[block] = {
                value: None for op in block.ops for value in get_allocatable_operands(op) if value not in defined[block]
            }
        changed = True
        while changed:
            changed = False
            for block in reversed(graph.order):
                for successor in graph.successors[block]:
                    self.live_out[block] |= self.live_in[successor]
                live = exposed[block] | {value: None for value in self.live_out[block] if value not in defined[block]}
                changed |= len(live) != len(self.live_in[block])
                self.live_in[block] = live

    def iterate_backwards(self, block: Block) -> Iterator[tuple[Operation, OrderedValueSet]]:
        """Yields each operation of `block`, last first, with the values that are live after it. The set is reused."""
        live = dict(self.live_out[block])
        for op in reversed(block.ops):
            yield op, live
            for result in op.results:
                live.pop(result, None)
            live |= get_allocatable_operands(op)
