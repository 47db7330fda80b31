"""The guards of a loop's remote loads: the conditions on which they run, other than loop exit conditions.

A guarded load is expensive. It costs a test, and its latency is not hidden, since loads overlap only within a block. A
guard consists of *tests*, joined by `and`, `or` and `xor`.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from xdsl.dialects import cf
from xdsl.ir import Block, SSAValue

from meshcc.compiler.analysis.effects import is_remote_load
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_bits, get_opcode, match_defining_op

OutcomeLookup = Callable[[SSAValue], bool | None]  # returns the outcome of a test, if it is known

_LOGICAL_OPERATIONS = ("and", "or", "xor")
_ASSUMED_TRIP_COUNT = 64


class Guard(NamedTuple):
    condition: SSAValue
    block: Block  # which ends in the branch


def _is_guarding(graph: ControlFlowGraph, block: Block) -> bool:
    loop = graph.get_innermost_loop(block)
    successors = graph.successors[block]
    if loop is None or len(successors) < 2 or not loop.block_set.issuperset(successors):
        return False
    arms = [successor for successor in successors if graph.predecessors[successor] == [block]]
    loading = [member for member in loop.blocks if any(map(is_remote_load, member.ops))]
    return any(graph.dominates(arm, member) for arm in arms for member in loading)


def find_guards(graph: ControlFlowGraph, loop: Loop) -> list[Guard]:
    """Returns the guards in `loop`, including those of its inner loops."""
    guards: list[Guard] = []
    for block in loop.blocks:
        branch = cfg.get_terminator(block)
        if isinstance(branch, cf.ConditionalBranchOp) and _is_guarding(graph, block):
            guards.append(Guard(branch.cond, block))
    return guards


def estimate_execution_count(block: Block, indices: IndexAnalysis) -> int:
    """Returns how often a thread may run `block`. Unknown trip counts are estimated."""
    names = map(indices.get_loop_symbol, indices.graph.list_enclosing_loops(block))
    return math.prod(indices.max_iterations.get(name, _ASSUMED_TRIP_COUNT) for name in names)


def evaluate_condition(condition: SSAValue, known: OutcomeLookup) -> bool | None:
    if (bits := get_constant_bits(condition)) is not None:
        return bool(bits)
    op = match_defining_op(condition, *_LOGICAL_OPERATIONS)
    if op is None:
        return known(condition)
    first, second = (evaluate_condition(operand, known) for operand in op.operands)
    if get_opcode(op) == "xor":
        return None if first is None or second is None else first != second
    deciding = get_opcode(op) == "or"
    if deciding in (first, second):
        return deciding
    return first if first == second else None


def iterate_undecided_tests(condition: SSAValue, known: OutcomeLookup = lambda _: None) -> Iterator[SSAValue]:
    """Yields the tests on which `condition` still depends, given the `known` outcomes."""
    if evaluate_condition(condition, known) is not None:
        return
    if op := match_defining_op(condition, *_LOGICAL_OPERATIONS):
        for operand in op.operands:
            yield from iterate_undecided_tests(operand, known)
    else:
        yield condition
