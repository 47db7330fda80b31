"""Divides by a constant with a multiplication, after Granlund and Montgomery (PLDI 1994).

A division of 64 bits whose operands fit 32, as those of a `size_t` index often do, first becomes one of 32.
"""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.analysis.ranges import compute_unsigned_range
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_all_ones, get_bit_width, get_constant_int
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns


def _compute_ceil_log2(number: int) -> int:
    return (number - 1).bit_length()


def _build_unsigned_quotient(builder: Builder, value: SSAValue, divisor: int) -> SSAValue:
    log = _compute_ceil_log2(divisor)
    largest = compute_unsigned_range(value).high
    for shift in range(log):
        scale = 1 << (32 + shift)
        factor = -(-scale // divisor)
        excess = factor * divisor - scale
        if excess * largest < scale:
            return builder.binary("lshr", builder.math("umulh", value, factor), shift)
    # The factor needs 33 bits. Its top bit is an addition, done in halves so as not to overflow.
    low_factor = (((1 << log) - divisor) << 32) // divisor + 1
    high = builder.math("umulh", value, low_factor)
    half_sum = builder.add(builder.binary("lshr", builder.sub(value, high), 1), high)
    return builder.binary("lshr", half_sum, log - 1)


def _build_signed_quotient(builder: Builder, value: SSAValue, divisor: int) -> SSAValue:
    log = _compute_ceil_log2(divisor)
    sign = builder.binary("ashr", value, get_bit_width(value.type) - 1)
    if divisor.bit_count() == 1:
        toward_zero = builder.binary("and", sign, divisor - 1)
        return builder.binary("ashr", builder.add(value, toward_zero), log)
    factor = (1 << (31 + log)) // divisor + 1
    high = builder.add(builder.math("smulh", value, factor), value)
    return builder.sub(builder.binary("ashr", high, log - 1), sign)


class DivideByConstant(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: arith.DivSIOp | arith.DivUIOp | arith.RemSIOp | arith.RemUIOp, rewriter: PatternRewriter
    ) -> None:
        divisor = get_constant_int(op.rhs)
        if divisor is None or divisor < 2:
            return
        is_signed = isinstance(op, arith.DivSIOp | arith.RemSIOp)
        needs_high_product = not is_signed or divisor.bit_count() > 1
        if needs_high_product and op.result.type != i32:
            return
        builder = Builder.before(op)
        divide = _build_signed_quotient if is_signed else _build_unsigned_quotient
        result = divide(builder, op.lhs, divisor)
        if isinstance(op, arith.RemSIOp | arith.RemUIOp):
            result = builder.sub(op.lhs, builder.mul(result, divisor))
        rewriter.replace(op, [], [result])


class NarrowDivision(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: arith.DivSIOp | arith.DivUIOp | arith.RemSIOp | arith.RemUIOp, rewriter: PatternRewriter
    ) -> None:
        """Both operands are then positive, so a sign makes no difference. The divisor is not 0."""
        dividend, divisor = map(compute_unsigned_range, (op.lhs, op.rhs))
        if op.result.type != i64 or max(dividend.high, divisor.high) > get_all_ones(i32) or divisor.low == 0:
            return
        builder = Builder.before(op)
        operation = "udiv" if isinstance(op, arith.DivSIOp | arith.DivUIOp) else "urem"
        left, right = (builder.resize(operand, i32, is_signed=False) for operand in (op.lhs, op.rhs))
        rewriter.replace(op, [], [builder.resize(builder.binary(operation, left, right), i64, is_signed=False)])


class ExpandDivisions(FunctionPass):
    name = "expand-divisions"

    def run_on(self, function: func.FuncOp) -> None:
        apply_patterns(function, [NarrowDivision()])
        apply_patterns(function, [DivideByConstant()])
