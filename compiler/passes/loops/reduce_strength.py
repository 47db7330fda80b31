"""Strength reduction: increments a pointer in a loop, if computing it from the counter would take several
operations.
"""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.pointers import AliasAnalysis, list_pointer_operands, split_constant_offset
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.rewrite.loops import ensure_preheader
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh

_MAX_POINTERS = 6  # each takes a register for the whole loop


def _iterate_unconditional_pointers(graph: ControlFlowGraph, loop: Loop) -> Iterator[SSAValue]:
    """Yields the pointers that every iteration accesses, without their constant offsets."""
    (latch,) = loop.latches
    blocks = [
        block for block in loop.blocks if graph.get_innermost_loop(block) is loop and graph.dominates(block, latch)
    ]
    for op in (op for block in blocks for op in block.ops):
        if isinstance(op, mesh.LoadOrStore | mesh.VectorOp):
            for base, _ in map(split_constant_offset, list_pointer_operands(op)):
                yield base


def _count_address_instructions(pointer: SSAValue, strides: StrideAnalysis, pointers: AliasAnalysis) -> int:
    """Returns the instructions per iteration. An access adds the address of a local or shared variable at no cost."""
    cost = strides.compute_cost(pointer) or 0
    op = get_defining_op(pointer)
    from_variable = isinstance(op, mesh.OffsetOp) and isinstance(
        get_defining_op(op.base), mesh.AllocaOp | mesh.AddressOp
    )
    if from_variable and pointers.get_space(pointer) is not mesh.Space.GLOBAL:
        return cost - 1
    return cost


def _create_pointer_induction(loop: Loop, strides: StrideAnalysis, pointer: SSAValue) -> None:
    (latch,) = loop.latches
    before = ensure_preheader(loop)
    first, step = strides.build_recurrence(Builder.before(cfg.get_terminator(before)), pointer)
    carried = loop.header.insert_arg(mesh.ptr, len(loop.header.args))
    next_pointer = Builder.before(cfg.get_terminator(latch)).offset(carried, step)
    cfg.append_edge_value(before, loop.header, first)
    cfg.append_edge_value(latch, loop.header, next_pointer)
    pointer.replace_all_uses_with(carried)


class ReduceStrength(FunctionPass):
    name = "reduce-strength"

    def run_on(self, function: func.FuncOp) -> None:
        graph = ControlFlowGraph(function)
        pointers = AliasAnalysis(function)
        for loop in reversed(graph.loops):
            if len(loop.latches) > 1:
                continue
            strides = StrideAnalysis(loop)
            costs = {
                pointer: _count_address_instructions(pointer, strides, pointers)
                for pointer in _iterate_unconditional_pointers(graph, loop)
            }
            costliest_first = sorted(costs, key=costs.__getitem__, reverse=True)
            for pointer in costliest_first[:_MAX_POINTERS]:
                if costs[pointer] > 1:
                    _create_pointer_induction(loop, strides, pointer)
