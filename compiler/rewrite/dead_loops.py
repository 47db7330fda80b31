"""Removes the loops that terminate, have no side effect, and define no value that is used later."""

from xdsl.dialects import func

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.blocks import replace_branch
from meshcc.compiler.rewrite.folding import fold_function


def _get_exit_edge(loop: Loop) -> cfg.Edge:
    ((block, after),) = loop.exits
    return cfg.find_edge(block, after)


def _is_without_effect(loop: Loop) -> bool:
    values = (value for block in loop.blocks for value in cfg.list_defined_values(block))
    is_used = any(user.parent not in loop.block_set for value in values for user in cfg.list_users(value))
    has_effects = not all(is_pure(op) or op.successors for op in loop.iterate_operations())
    if is_used or has_effects or loop.children or len(loop.exits) != 1:
        return False
    return not any(map(loop.defines, _get_exit_edge(loop).values))


def _is_finite(loop: Loop, indices: IndexAnalysis) -> bool:
    trips = indices.get_trip_bound(loop)
    return trips is not None and indices.logic.bounds(trips.step).low > 0


def _find_dead_loops(function: func.FuncOp) -> list[Loop]:
    graph = ControlFlowGraph(function)
    loops = list(filter(_is_without_effect, graph.loops))
    if not loops:
        return []
    indices = IndexAnalysis(function, graph)
    return [loop for loop in loops if _is_finite(loop, indices)]


def remove_dead_loops(function: func.FuncOp) -> None:
    fold_function(function)
    while dead_loops := _find_dead_loops(function):
        for loop in dead_loops:
            replace_branch(loop.header, _get_exit_edge(loop))
        fold_function(function)
