"""Simplifies the `.ftz` instructions of code that was compiled with `--ftz=true`.

- An instruction that flushes its operands needs no explicit flush before it, which is `fadd.ftz` of -0.
- A sum or a product of multiples of the smallest normal number is never subnormal, so it becomes the plain operation,
  which later passes can analyse. Texture coordinates such as `x + 0.5f`, for an integer `x`, are of that kind.
- A division by a power of two becomes a multiplication.
"""

import math

from xdsl.dialects import func
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_bits, get_defining_op, get_opcode, match_defining_op
from meshcc.compiler.rewrite.passes import FunctionPass, apply_patterns
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import decode_float
from meshcc.sim.target.subnormals import FTZ_SUFFIX

_NEGATIVE_ZERO_BITS = 1 << 31
_MIN_NORMAL_EXPONENT = -126
_MIN_SUBNORMAL_EXPONENT = -149
_MAX_DEPTH = 6


def _get_finite_constant(value: SSAValue) -> float | None:
    bits = get_constant_bits(value)
    if bits is None or not math.isfinite(number := decode_float(bits, 32)):
        return None
    return number


def _strip_flush(value: SSAValue) -> SSAValue:
    op = get_defining_op(value)
    if isinstance(op, mesh.MathOp) and op.instruction.data == f"fadd{FTZ_SUFFIX}":
        operand, addend = op.arguments
        if get_constant_bits(addend) == _NEGATIVE_ZERO_BITS:
            return operand
    return value


def _combine_exponents(operation: str, left: int, right: int) -> int:
    return left + right if operation == "fmul" else min(left, right)


def _compute_unit_exponent(value: SSAValue, depth: int = _MAX_DEPTH) -> int:
    """Returns an exponent e such that `value`, if it is finite, is a multiple of 2^e."""
    if (number := _get_finite_constant(value)) is not None:
        _, denominator = number.as_integer_ratio()
        return 1 - denominator.bit_length()
    if match_defining_op(value, "sitofp", "uitofp"):
        return 0
    if depth and (op := match_defining_op(value, "fadd", "fsub", "fmul")):
        exponents = (_compute_unit_exponent(operand, depth - 1) for operand in op.operands)
        return _combine_exponents(get_opcode(op), *exponents)
    return _MIN_SUBNORMAL_EXPONENT


def _is_never_subnormal(operation: str, left: SSAValue, right: SSAValue) -> bool:
    """Whether neither operand nor the result of `operation` can be subnormal."""
    exponents = _compute_unit_exponent(left), _compute_unit_exponent(right)
    return min(*exponents, _combine_exponents(operation, *exponents)) >= _MIN_NORMAL_EXPONENT


def _get_exact_reciprocal(divisor: SSAValue) -> float | None:
    """Returns None unless both `divisor` and its reciprocal are normal powers of two."""
    number = _get_finite_constant(divisor)
    if number and abs(math.frexp(number)[0]) == 0.5 and abs(math.log2(abs(number))) <= -_MIN_NORMAL_EXPONENT:
        return 1 / number
    return None


class SimplifyFlushingInstruction(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.MathOp, rewriter: PatternRewriter) -> None:
        if not op.instruction.data.endswith(FTZ_SUFFIX):
            return
        op.set_operands([_strip_flush(operand) for operand in op.operands])
        operation = op.instruction.data.removesuffix(FTZ_SUFFIX)
        builder = Builder.before(op)
        if operation in ("fadd", "fsub", "fmul") and _is_never_subnormal(operation, *op.arguments):
            rewriter.replace(op, [], [builder.binary(operation, *op.arguments)])
        elif operation == "fdiv" and (reciprocal := _get_exact_reciprocal(op.arguments[1])):
            product = builder.math(f"fmul{FTZ_SUFFIX}", op.arguments[0], builder.constant(reciprocal, f32))
            rewriter.replace(op, [], [product])


class RemoveFlushes(FunctionPass):
    name = "remove-flushes"

    def run_on(self, function: func.FuncOp) -> None:
        if any(op.instruction.data.endswith(FTZ_SUFFIX) for op in cfg.list_operations(function, mesh.MathOp)):
            apply_patterns(function, [SimplifyFlushingInstruction()])
