"""Performs 32-bit operations in 16 bits where the result is the same, since 16-bit vector instructions are wider.

- C promotes a `short` to `int`. The low half of a sum, a product or a bitwise operation needs only low halves.
- A multiply-add of two halves that were widened to floats is one instruction.
"""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i16
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_bits, get_defining_op, get_opcode, match_defining_op
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns
from meshcc.dialects import mesh
from meshcc.sim.target.halves import HALF_FORMATS
from meshcc.sim.target.isa import ISA

_NEED_ONLY_LOW_BITS = ("add", "sub", "mul", "and", "or", "xor")
_MAX_DEPTH = 16


def _match_narrowable(value: SSAValue, user: Operation) -> Operation | None:
    op = match_defining_op(value, *_NEED_ONLY_LOW_BITS)
    return op if op and op.parent is user.parent and value.has_one_use() else None


def _build_low_half(builder: Builder, value: SSAValue, user: Operation, depth: int = _MAX_DEPTH) -> SSAValue:
    extension = match_defining_op(value, "sext", "zext")
    if extension and extension.operands[0].type == i16:
        return extension.operands[0]
    if depth and (op := _match_narrowable(value, user)):
        left, right = (_build_low_half(builder, operand, user, depth - 1) for operand in op.operands)
        return builder.binary(get_opcode(op), left, right)
    return builder.resize(value, i16)


class NarrowIntegers(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.TruncIOp, rewriter: PatternRewriter) -> None:
        if op.result.type == i16 and _match_narrowable(op.input, op):
            rewriter.replace(op, [], [_build_low_half(Builder.before(op), op.input, op)])


def _match_half(value: SSAValue, half_format: str) -> SSAValue | int | None:
    """Returns the half that `value` was widened from, or the bits of a half that equals the constant `value`."""
    op = get_defining_op(value)
    if isinstance(op, mesh.MathOp) and op.instruction.data == f"cvt.f32.{half_format}":
        return op.arguments[0]
    if (bits := get_constant_bits(value)) is None:
        return None
    half = ISA[f"cvt.{half_format}.f32"].evaluate(bits)
    return half if ISA[f"cvt.f32.{half_format}"].evaluate(half) == bits else None


class NarrowFactors(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.MathOp, rewriter: PatternRewriter) -> None:
        if op.instruction.data not in ("fma", "fma.ftz"):
            return
        suffix = op.instruction.data.removeprefix("fma")
        left, right, addend = op.arguments
        for half_format in HALF_FORMATS:
            first = _match_half(left, half_format)
            second = _match_half(right, half_format)
            if first is not None and second is not None:
                builder = Builder.before(op)
                factors = builder.materialize(first, i16), builder.materialize(second, i16)
                rewriter.replace(op, [], [builder.math(f"fma.f32.{half_format}{suffix}", *factors, addend)])
                return


class NarrowArithmetic(FunctionPass):
    name = "narrow-arithmetic"

    def run_on(self, function: func.FuncOp) -> None:
        apply_patterns(function, [NarrowIntegers(), NarrowFactors()])
