"""Integers and pointers as linear combinations of other values, to compute the distance between two of them.

In a loop, an induction variable stands for its value in the first iteration.
"""

from collections import Counter
from collections.abc import Mapping

from xdsl.ir import SSAValue

from meshcc.compiler.analysis.induction import Induction
from meshcc.compiler.ir.values import get_bit_width, get_constant_int, get_defining_op, get_opcode
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import to_signed

_MAX_DEPTH = 10

Inductions = Mapping[SSAValue, Induction]


def _split_sum(value: SSAValue, inductions: Inductions) -> list[tuple[SSAValue, int]] | None:
    """Returns the summands of `value` with their coefficients, or None if it is not a sum."""
    if value in inductions:
        return [(inductions[value].start, 1)]
    op = get_defining_op(value)
    operation = "add" if isinstance(op, mesh.OffsetOp) else get_opcode(op)
    if op and operation in ("add", "trunc"):
        return [(operand, 1) for operand in op.operands]
    if op and operation == "sub":
        return list(zip(op.operands, (1, -1), strict=True))
    if op and operation == "mul" and (factor := get_constant_int(op.operands[1])) is not None:
        return [(op.operands[0], factor)]
    return None


def compute_initial_distance(start: SSAValue, end: SSAValue, inductions: Inductions) -> int | None:
    """Returns `end - start` in the first iteration, if that is a constant. Both must be linear in `inductions`."""
    constant = 0
    factors: Counter[SSAValue] = Counter()
    pending = [(end, 1, 0), (start, -1, 0)]
    while pending:
        value, factor, depth = pending.pop()
        if (number := get_constant_int(value)) is not None:
            constant += factor * number
        elif (summands := _split_sum(value, inductions)) is None:
            factors[value] += factor
        elif depth == _MAX_DEPTH:
            return None
        else:
            pending += [(summand, factor * coefficient, depth + 1) for summand, coefficient in summands]
    if any(factors.values()):
        return None
    width = 32 if start.type == mesh.ptr else get_bit_width(start.type)
    return to_signed(constant % (1 << width), width)
