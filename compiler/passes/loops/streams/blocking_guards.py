"""The tests that alone prevent a loop from being vectorized. `split-loops` and `unswitch-loops` may remove them.

Those of `for (i = 0; i < n; i++) if (i > 0 && i < n - 1) b[i] = a[i - 1] + a[i + 1]` are the two in its `if`.
"""

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_plain_access, is_pure
from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.guards import Guard, iterate_undecided_tests
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import NEGATED_PREDICATES, get_opcode, match_defining_op
from meshcc.compiler.passes.loops.streams.elements import get_vector_operation
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh

_FREE_OPERATIONS = ("bitcast", "fneg", "select", "constant")  # once the tests are known


def _is_vectorizable(op: Operation, strides: StrideAnalysis) -> bool:
    if is_plain_access(op):
        is_linear = (
            strides.compute_cost(op.pointer) is not None and strides.compute_constant_step(op.pointer) is not None
        )
        return op.space.data is mesh.Space.LOCAL and is_linear
    if not is_pure(op):
        return bool(op.successors) or isinstance(op, mesh.ChannelSendOp | mesh.ChannelReceiveOp)
    (result,) = op.results
    is_for_control = result.type == i1 or strides.compute_cost(result) is not None
    return is_for_control or get_opcode(op) in _FREE_OPERATIONS or get_vector_operation(op) is not None


def _is_linear_in_counters(test: SSAValue, strides: StrideAnalysis) -> bool:
    comparison = match_defining_op(test, *NEGATED_PREDICATES)
    return all(strides.compute_cost(value) is not None for value in (comparison.operands if comparison else [test]))


def _collect_conditions(loop: Loop) -> list[Guard]:
    """Returns the conditions of the branches and selects of `loop`, except a single test in its header."""
    found: list[Guard] = []
    for op in loop.iterate_operations():
        if isinstance(op, cf.ConditionalBranchOp | arith.SelectOp):
            is_exit_test = op is loop.header.last_op and list(iterate_undecided_tests(op.cond)) == [op.cond]
            if not is_exit_test:
                found.append(Guard(op.cond, cfg.get_block(op)))
    return found


def find_vectorization_blockers(loop: Loop) -> list[Guard]:
    """Returns the guards that alone prevent vectorizing `loop`. None of them depends on loaded data."""
    guards = [] if loop.children else _collect_conditions(loop)
    if not guards or not any(map(is_plain_access, loop.iterate_operations())):
        return []
    strides = StrideAnalysis(loop)
    tests = (test for guard in guards for test in iterate_undecided_tests(guard.condition))
    if not all(_is_linear_in_counters(test, strides) for test in tests):
        return []
    return guards if all(_is_vectorizable(op, strides) for op in loop.iterate_operations()) else []
