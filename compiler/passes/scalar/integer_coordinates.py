"""Computes a texel's index in integers, if its coordinate is integers plus constants, as `x + 0.5f` is.

A texture read turns a coordinate into `(int)fmin(fmax(floor(x), low), high)`. Access descriptors cannot express floats,
so without this the read would be indirect.

The result is exact. All constants are multiples of 1/4, and all summands but one are small. While that one is within
_CLAMP_LIMIT, every partial sum fits a float's 24 bits. Beyond that, both forms give `low` or `high`.
"""

import functools
import math
from dataclasses import dataclass

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import FloatAttr, i32
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op, get_opcode
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.dialects import mesh

_MAX_BOUND = 1 << 20
_CLAMP_LIMIT = 1 << 21
_SMALL_LIMIT = 1 << 16
_MAX_SUMMANDS = 8


@dataclass(frozen=True)
class _IntegerSummand:
    value: SSAValue
    is_signed: bool
    sign: int


def _get_float_constant(value: SSAValue) -> float | None:
    op = get_defining_op(value)
    return op.value.value.data if isinstance(op, arith.ConstantOp) and isinstance(op.value, FloatAttr) else None


def _match_math_op(value: SSAValue, instruction: str) -> Operation | None:
    op = get_defining_op(value)
    return op if isinstance(op, mesh.MathOp) and op.instruction.data == instruction else None


def _split_summands(value: SSAValue, sign: int = 1, depth: int = 0) -> list[_IntegerSummand | float | None]:
    """Returns the summands of `value`. None stands for any other float."""
    if (number := _get_float_constant(value)) is not None:
        return [sign * number if abs(number) <= _SMALL_LIMIT and (4 * number).is_integer() else None]
    op = get_defining_op(value)
    operation = get_opcode(op)
    if op is None or depth > _MAX_SUMMANDS:
        return [None]
    if operation in ("sitofp", "uitofp") and op.operands[0].type == i32:
        return [_IntegerSummand(op.operands[0], operation == "sitofp", sign)]
    if operation in ("fpext", "fptrunc"):
        return _split_summands(op.operands[0], sign, depth + 1)
    if operation in ("fadd", "fsub"):
        left, right = op.operands
        return _split_summands(left, sign, depth + 1) + _split_summands(
            right, sign if operation == "fadd" else -sign, depth + 1
        )
    return [None]


def _build_clamp(builder: Builder, value: SSAValue, low: int, high: int) -> SSAValue:
    return builder.binary("smin", builder.binary("smax", value, low), high)


class _Rewriter:
    def __init__(self, function: func.FuncOp) -> None:
        self._function = function

    @functools.cached_property
    def _indices(self) -> IndexAnalysis:
        return IndexAnalysis(self._function, ControlFlowGraph(self._function))

    def _is_small(self, integer: _IntegerSummand) -> bool:
        indices = self._indices
        expr = indices.get_signed(integer.value) if integer.is_signed else indices.get_unsigned(integer.value)
        bounds = indices.logic.bounds(expr)
        return bounds.low >= -_SMALL_LIMIT and bounds.high <= _SMALL_LIMIT

    def _build_floor(self, builder: Builder, coordinate: SSAValue) -> SSAValue | None:
        summands = _split_summands(coordinate)
        integers = [summand for summand in summands if isinstance(summand, _IntegerSummand)]
        if None in summands or len(summands) > _MAX_SUMMANDS:
            return None
        large = [integer for integer in integers if not self._is_small(integer)]
        if len(large) > 1:
            return None
        total = builder.constant(math.floor(sum(summand for summand in summands if isinstance(summand, float))))
        for integer in integers:
            value = integer.value
            if integer in large and integer.is_signed:
                value = _build_clamp(builder, value, -_CLAMP_LIMIT, _CLAMP_LIMIT)
            elif integer in large:
                value = builder.binary("umin", value, _CLAMP_LIMIT)
            total = builder.add(total, value) if integer.sign > 0 else builder.sub(total, value)
        return total

    def build_index(self, cast: arith.FPToSIOp) -> SSAValue | None:
        upper = _match_math_op(cast.input, "fmin")
        lower = upper and _match_math_op(upper.operands[0], "fmax")
        floor = lower and _match_math_op(lower.operands[0], "floor")
        if not (upper and lower and floor) or cast.result.type != i32:
            return None
        low = _get_float_constant(lower.operands[1])
        high = _get_float_constant(upper.operands[1])
        if low is None or high is None or not -_MAX_BOUND <= low <= high <= _MAX_BOUND:
            return None
        builder = Builder.before(cast)
        index = self._build_floor(builder, floor.operands[0])
        return index and _build_clamp(builder, index, int(low), int(high))


class IntegerCoordinates(FunctionPass):
    name = "integer-coordinates"

    def run_on(self, function: func.FuncOp) -> None:
        rewriter = _Rewriter(function)
        casts = cfg.list_operations(function, arith.FPToSIOp)
        indices = {cast: index for cast in casts if (index := rewriter.build_index(cast))}
        for cast, index in indices.items():
            cfg.replace(cast, index)
        if indices:
            fold_function(function)
