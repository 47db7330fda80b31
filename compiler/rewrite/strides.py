"""Values that change by the same amount in every iteration of a loop. They are *linear* in its counters."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.induction import find_inductions, is_invariant
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.ir.values import get_constant_int, get_defining_op, get_opcode
from meshcc.compiler.rewrite.loops import materialize_invariant
from meshcc.dialects import mesh


class AffineRecurrence(NamedTuple):
    first: SSAValue
    step: ValueOrInt


def _get_linear_opcode(op: Operation | None) -> str:
    return "offset" if isinstance(op, mesh.OffsetOp) else get_opcode(op)


class StrideAnalysis:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.inductions = find_inductions(loop)
        self._costs: dict[SSAValue, int | None] = {}

    def compute_cost(self, value: SSAValue) -> int | None:
        """Returns how many operations of the loop compute `value` from its counters, or None if it is not linear."""
        if is_invariant(self.loop, value) or value in self.inductions:
            return 0
        if value not in self._costs:
            op = get_defining_op(value)
            self._costs[value] = self._compute_op_cost(op) if op else None
        return self._costs[value]

    def _compute_op_cost(self, op: Operation) -> int | None:
        operation = _get_linear_opcode(op)
        scales = operation == "mul" and any(is_invariant(self.loop, operand) for operand in op.operands)
        if not scales and operation not in ("add", "sub", "offset", "trunc"):
            return None
        total = 0 if operation == "trunc" else 1
        for operand in op.operands:
            cost = self.compute_cost(operand)
            if cost is None:
                return None
            total += cost
        return total

    def compute_constant_step(self, value: SSAValue) -> int | None:
        """Returns the step of the linear `value`, if that is a constant."""
        if is_invariant(self.loop, value):
            return 0
        if value in self.inductions:
            return get_constant_int(self.inductions[value].step)
        op = get_defining_op(value)
        assert op
        operation = _get_linear_opcode(op)
        if operation == "trunc":
            return self.compute_constant_step(op.operands[0])
        if all(is_invariant(self.loop, operand) for operand in op.operands):
            return 0
        left, right = map(self._compute_step_factor if operation == "mul" else self.compute_constant_step, op.operands)
        if left is None or right is None:
            return None
        return {"mul": left * right, "sub": left - right}.get(operation, left + right)

    def _compute_step_factor(self, operand: SSAValue) -> int | None:
        """Returns the factor that `operand` contributes to the step of a product."""
        if is_invariant(self.loop, operand):
            return get_constant_int(operand)
        return self.compute_constant_step(operand)

    def build_recurrence(self, builder: Builder, value: SSAValue) -> AffineRecurrence:
        """Builds the first value and the step of the linear `value` before the loop."""
        if is_invariant(self.loop, value):
            return AffineRecurrence(materialize_invariant(builder, value), 0)
        if induction := self.inductions.get(value):
            return AffineRecurrence(induction.start, materialize_invariant(builder, induction.step))
        op = get_defining_op(value)
        assert op
        operation = _get_linear_opcode(op)
        operands = [self.build_recurrence(builder, operand) for operand in op.operands]
        if operation == "trunc":
            (wide,) = operands
            first = builder.resize(wide.first, value.type)
            return AffineRecurrence(first, builder.resize(builder.materialize(wide.step, wide.first.type), value.type))
        left, right = operands
        if operation == "mul":
            scale, scaled = (left, right) if is_invariant(self.loop, op.operands[0]) else (right, left)
            step = builder.mul(scale.first, scaled.step)
            return AffineRecurrence(builder.mul(left.first, right.first), step)
        left_step = builder.materialize(left.step, right.first.type)
        if operation == "offset":
            step = builder.add(left_step, right.step)
            return AffineRecurrence(builder.offset(left.first, right.first), step)
        step = builder.binary(operation, left_step, right.step)
        return AffineRecurrence(builder.binary(operation, left.first, right.first), step)
