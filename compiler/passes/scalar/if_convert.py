"""If-conversion: replaces a branch around a few cheap operations with selects of their results."""

from typing import NamedTuple

from xdsl.dialects import cf, func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.costs import estimate_cycles
from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.blocks import replace_branch, simplify_blocks
from meshcc.compiler.rewrite.passes import FunctionPass

_MAX_CYCLES = 8  # of both arms and the selects together


class _Arm(NamedTuple):
    operations: list[Operation]
    exit_edge: cfg.Edge


def _match_arm(edge: cfg.Edge) -> _Arm:
    """The arm has operations if `edge` leads to a block with no other predecessor, all of which can be speculated."""
    block = edge.target
    *operations, last = block.ops
    if block.has_one_use() and not block.args and isinstance(last, cf.BranchOp) and all(map(is_pure, operations)):
        return _Arm(operations, *cfg.list_edges(block))
    return _Arm([], edge)


def _convert_branch(block: Block) -> bool:
    branch = cfg.get_terminator(block)
    if not isinstance(branch, cf.ConditionalBranchOp):
        return False
    taken, other = map(_match_arm, cfg.list_edges(block))
    join = taken.exit_edge.target
    if join is not other.exit_edge.target:
        return False
    operations = taken.operations + other.operations
    pairs = list(zip(taken.exit_edge.values, other.exit_edge.values, strict=True))
    select_count = sum(first is not second for first, second in pairs)
    if sum(map(estimate_cycles, operations)) + select_count > _MAX_CYCLES:
        return False
    for op in operations:
        cfg.move_before(op, branch)
    builder = Builder.before(branch)
    values = [first if first is second else builder.select(branch.cond, first, second) for first, second in pairs]
    replace_branch(block, cfg.Edge(join, values))
    return True


class IfConvert(FunctionPass):
    name = "if-convert"

    def run_on(self, function: func.FuncOp) -> None:
        while True:
            converted = [_convert_branch(block) for block in reversed(cfg.remove_unreachable(function.body))]
            if not any(converted):
                return
            simplify_blocks(function)
