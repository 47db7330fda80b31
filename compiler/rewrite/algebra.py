"""Algebraic simplification of single operations. A float operation changes only if the result is bit-identical.

The canonical form has constants on the right and outermost, so that they become the offsets of loads and stores. A rule
is a pattern that returns the operation's new value, or None. The rules are looked up in a table, since this runs over
every operation a dozen times, and xDSL's walker would try every pattern on each operation.
"""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.pointers import is_in_bounds, split_constant_offset
from meshcc.compiler.analysis.ranges import compute_unsigned_range, get_constant_index, is_non_negative
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, ValueOrInt
from meshcc.compiler.ir.values import (
    COMMUTATIVE,
    NEGATED_PREDICATES,
    SWAPPED_PREDICATES,
    evaluate_op,
    get_all_ones,
    get_bit_width,
    get_constant_bits,
    get_constant_int,
    get_defining_op,
    get_opcode,
    is_constant,
    match_defining_op,
)
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import decode_float

Rule = Callable[[Builder, Operation], SSAValue | None]

_RULES: dict[str | type[Operation], Rule] = {}
_ORDERINGS = ("slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def _register_rule(*keys: str | type[Operation]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(keys, rule))
        return rule

    return register


class _ConstantOperandMatch(NamedTuple):
    rest: SSAValue
    constant: int


def _match_constant_operand(value: SSAValue, operation: str) -> _ConstantOperandMatch | None:
    """Matches `value` against `rest operation constant`, and returns the two operands."""
    op = match_defining_op(value, operation)
    if op is None:
        return None
    rest, right = op.operands
    constant = get_constant_int(right)
    return None if constant is None else _ConstantOperandMatch(rest, constant)


def _build_zero_like(builder: Builder, value: SSAValue) -> SSAValue:
    return builder.constant(0, value.type)


# Integer arithmetic.


@_register_rule("add")
def _simplify_add(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    constant = get_constant_int(right)
    if constant == 0:
        return left
    if inner := _match_constant_operand(left, "add"):
        if constant is not None:
            return builder.add(inner.rest, inner.constant + constant)
        return builder.add(builder.add(inner.rest, right), inner.constant)
    if inner := _match_constant_operand(right, "add"):
        return builder.add(builder.add(inner.rest, left), inner.constant)
    return None


@_register_rule("sub")
def _simplify_sub(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    if left is right:
        return _build_zero_like(builder, left)
    if (constant := get_constant_int(right)) is not None:
        return builder.add(left, -constant)
    if inner := _match_constant_operand(left, "add"):
        return builder.add(builder.sub(inner.rest, right), inner.constant)
    if inner := _match_constant_operand(right, "add"):
        return builder.add(builder.sub(left, inner.rest), -inner.constant)
    return None


@_register_rule("mul")
def _simplify_mul(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    factor = get_constant_int(right)
    if factor is None:
        return None
    if factor == 0:
        return right
    if factor == 1:
        return left
    if inner := _match_constant_operand(left, "mul"):
        return builder.mul(inner.rest, inner.constant * factor)
    if inner := _match_constant_operand(left, "add"):
        return builder.add(builder.mul(inner.rest, factor), inner.constant * factor)
    return None


@_register_rule("shl", "lshr", "ashr")
def _simplify_shift(builder: Builder, op: Operation) -> SSAValue | None:
    operation = get_opcode(op)
    left, right = op.operands
    if operation == "ashr" and is_non_negative(left):
        return builder.binary("lshr", left, right)
    count = get_constant_bits(right)
    if count is None or count >= get_bit_width(left.type):
        return None
    if operation == "shl":
        return builder.mul(left, 1 << count)
    if count == 0:
        return left
    if operation == "lshr" and compute_unsigned_range(left).high >> count == 0:
        return _build_zero_like(builder, left)
    return None


@_register_rule("sdiv", "srem", "udiv", "urem")
def _simplify_division(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    is_signed = get_opcode(op).startswith("s")
    is_remainder = get_opcode(op).endswith("rem")
    divisor = get_constant_bits(right)
    if is_signed and divisor != 1:
        if is_non_negative(left) and is_non_negative(right):
            return builder.binary("urem" if is_remainder else "udiv", left, right)
        return None
    if divisor is None or divisor.bit_count() != 1:
        return None
    if is_remainder:
        return builder.binary("and", left, divisor - 1)
    return builder.binary("lshr", left, divisor.bit_length() - 1)


def _merge_constants(builder: Builder, op: Operation) -> SSAValue | None:
    """`(x & 3) & 6` is `x & 2`."""
    operation = get_opcode(op)
    left, right = op.operands
    inner = _match_constant_operand(left, operation)
    if inner is None or get_constant_bits(right) is None:
        return None
    merged = builder.binary(operation, builder.constant(inner.constant, left.type), right)
    return builder.binary(operation, inner.rest, merged)


@_register_rule("and")
def _simplify_and(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    if left is right:
        return left
    mask = get_constant_bits(right)
    if mask is None:
        return None
    possible_bits = (1 << compute_unsigned_range(left).high.bit_length()) - 1
    if not possible_bits & mask:
        return _build_zero_like(builder, left)
    if not possible_bits & ~mask:
        return left
    return _merge_constants(builder, op)


@_register_rule("or")
def _simplify_or(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    if left is right or get_constant_bits(right) == 0:
        return left
    if get_constant_bits(right) == get_all_ones(left.type):
        return right
    return _merge_constants(builder, op)


@_register_rule("xor")
def _simplify_xor(builder: Builder, op: Operation) -> SSAValue | None:
    left, right = op.operands
    if left is right:
        return _build_zero_like(builder, left)
    if get_constant_bits(right) == 0:
        return left
    if get_constant_bits(right) == 1 and (comparison := match_defining_op(left, *NEGATED_PREDICATES)):
        return builder.compare(NEGATED_PREDICATES[get_opcode(comparison)], *comparison.operands)
    return _merge_constants(builder, op)


# Comparisons and choices.


def _compare_ranges(predicate: str, left: SSAValue, right: SSAValue) -> bool | None:
    first = compute_unsigned_range(left)
    second = compute_unsigned_range(right)
    may_be_negative = max(first.high, second.high) > get_all_ones(left.type) >> 1
    if predicate.startswith("s") and may_be_negative:
        return None
    if first.high > second.low and second.high > first.low:
        return None
    # The ranges meet in one number at most, so their ends show every outcome.
    holds = _RELATIONS[predicate[-2:]]
    outcome = holds(first.low, second.high)
    return outcome if outcome == holds(first.high, second.low) else None


def _match_extended_i32(value: SSAValue, extension: str) -> ValueOrInt | None:
    """Returns the 32-bit value whose `extension` is the 64-bit `value`, if there is one."""
    op = match_defining_op(value, extension)
    if op and op.operand_types[0] == i32:
        return op.operands[0]
    number = get_constant_int(value)
    lowest = -(1 << 31) if extension == "sext" else 0
    if number is not None and lowest <= number < lowest + (1 << 32):
        return number
    return None


def _compare_narrower(builder: Builder, predicate: str, extension: Operation, right: SSAValue) -> SSAValue | None:
    (narrow,) = extension.operands
    (left,) = extension.results
    if narrow.type == i1 and get_constant_bits(right) == 0 and predicate in ("eq", "ne"):
        return narrow if predicate == "ne" else builder.binary("xor", narrow, 1)
    if left.type != i64:
        return None
    first = _match_extended_i32(left, get_opcode(extension))
    second = _match_extended_i32(right, get_opcode(extension))
    if first is None or second is None:
        return None
    if get_opcode(extension) == "zext":
        predicate = predicate.replace("s", "u")
    return builder.compare(predicate, first, second)


@_register_rule(*NEGATED_PREDICATES)
def _simplify_comparison(builder: Builder, op: Operation) -> SSAValue | None:
    predicate = get_opcode(op)
    left, right = op.operands
    if left is right:
        return builder.constant(_RELATIONS[predicate[-2:]](0, 0), i1)
    if (outcome := _compare_ranges(predicate, left, right)) is not None:
        return builder.constant(outcome, i1)
    if extension := match_defining_op(left, "zext", "sext"):
        return _compare_narrower(builder, predicate, extension, right)
    return None


def _is_same_value(first: SSAValue, second: SSAValue) -> bool:
    return first is second or (
        get_constant_bits(first) is not None and get_constant_bits(first) == get_constant_bits(second)
    )


def _match_min_max(comparison: Operation, chosen: SSAValue, other: SSAValue) -> str | None:
    """Returns `smin`, `umax` and so on if a select chooses between the two operands of `comparison`."""
    left, right = comparison.operands
    if chosen.type not in (i32, i64) or left.type != chosen.type:
        return None
    predicate = get_opcode(comparison)
    if not (_is_same_value(left, chosen) and _is_same_value(right, other)):
        if not (_is_same_value(left, other) and _is_same_value(right, chosen)):
            return None
        predicate = SWAPPED_PREDICATES[predicate]
    sign, direction, _ = predicate
    return f"{sign}min" if direction == "l" else f"{sign}max"


@_register_rule("select")
def _simplify_select(builder: Builder, op: Operation) -> SSAValue | None:
    condition, chosen, other = op.operands
    if get_constant_bits(condition) == 0:
        return other
    if get_constant_bits(condition) == 1 or chosen is other:
        return chosen
    if chosen.type == i1 and get_constant_bits(chosen) == 1:
        return builder.build_or(condition, other)
    if chosen.type == i1 and get_constant_bits(other) == 0:
        return builder.build_and(condition, chosen)
    negation = _match_constant_operand(condition, "xor")
    if negation and negation.constant:
        return builder.select(negation.rest, other, chosen)
    comparison = match_defining_op(condition, *_ORDERINGS)
    if comparison and (extremum := _match_min_max(comparison, chosen, other)):
        return builder.binary(extremum, chosen, other)
    return None


# Conversions.


@_register_rule("sext", "zext")
def _simplify_extension(builder: Builder, op: Operation) -> SSAValue | None:
    (value,) = op.operands
    (kind,) = op.result_types
    is_signed = get_opcode(op) == "sext"
    if inner := match_defining_op(value, "zext", get_opcode(op)):
        return builder.cast(get_opcode(inner), inner.operands[0], kind)
    if inner := match_defining_op(value, "trunc"):
        (wide,) = inner.operands
        largest_kept = get_all_ones(value.type) >> 1 if is_signed else get_all_ones(value.type)
        if compute_unsigned_range(wide).high <= largest_kept:
            return builder.resize(wide, kind)
    if is_signed and is_non_negative(value):
        return builder.cast("zext", value, kind)
    return None


@_register_rule("trunc")
def _simplify_trunc(builder: Builder, op: Operation) -> SSAValue | None:
    (value,) = op.operands
    (kind,) = op.result_types
    if inner := match_defining_op(value, "sext", "zext", "trunc"):
        return builder.resize(inner.operands[0], kind, is_signed=get_opcode(inner) == "sext")
    # An index is often computed in 64 bits, and only its low word is needed.
    if kind == i32 and (inner := match_defining_op(value, "add", "sub", "mul", "and", "or", "xor")):
        left, right = (builder.cast("trunc", operand, kind) for operand in inner.operands)
        return builder.binary(get_opcode(inner), left, right)
    return None


@_register_rule("bitcast", mesh.ToIntOp, mesh.ToPointerOp)
def _simplify_bitcast(_builder: Builder, op: Operation) -> SSAValue | None:
    inner = get_defining_op(op.operands[0])
    if isinstance(inner, arith.BitcastOp | mesh.ToIntOp | mesh.ToPointerOp) and inner.operand_types == op.result_types:
        return inner.operands[0]
    return None


@_register_rule("fdiv")
def _simplify_fdiv(builder: Builder, op: Operation) -> SSAValue | None:
    """The reciprocal of a power of two is exact."""
    left, right = op.operands
    bits = get_constant_bits(right)
    if bits is None:
        return None
    divisor = decode_float(bits, get_bit_width(right.type))
    mantissa, _ = math.frexp(divisor)
    if abs(mantissa) == 0.5 and 1e-30 < abs(divisor) < 1e30:
        return builder.binary("fmul", left, builder.constant(1 / divisor, left.type))
    return None


# Indices and memory.


@_register_rule(mesh.IndexOp)
def _simplify_index(builder: Builder, op: Operation) -> SSAValue | None:
    assert isinstance(op, mesh.IndexOp)
    known = get_constant_index(op)
    return None if known is None else builder.constant(known)


@_register_rule(mesh.OffsetOp)
def _simplify_offset(builder: Builder, op: Operation) -> SSAValue | None:
    assert isinstance(op, mesh.OffsetOp)
    if op.index:
        return None
    base, earlier = split_constant_offset(op.base)
    has_earlier = base is not op.base
    constant = get_constant_int(op.bytes)
    if constant is not None:
        if has_earlier:
            return builder.offset(base, builder.constant(earlier + constant))
        return base if constant == 0 else None
    rest, later = _match_constant_operand(op.bytes, "add") or (op.bytes, 0)
    if has_earlier or later:
        return builder.offset(builder.offset(base, rest), earlier + later)
    return None


def _is_within_local(load: mesh.LoadOp, pointer: SSAValue, offset: int) -> bool:
    base, start = split_constant_offset(pointer)
    variable = get_defining_op(base)
    return isinstance(variable, mesh.AllocaOp) and is_in_bounds(load, start + offset, variable.storage.data.size)


@_register_rule(mesh.LoadOp)
def _simplify_load(builder: Builder, op: Operation) -> SSAValue | None:
    """Loads both operands of a select of two locals, as `std::min` returns, so that they can be promoted to
    registers.
    """
    assert isinstance(op, mesh.LoadOp)
    base, offset = split_constant_offset(op.pointer)
    choice = match_defining_op(base, "select")
    if choice is None:
        return None
    condition, *pointers = choice.operands
    if not all(_is_within_local(op, pointer, offset) for pointer in pointers):
        return None
    values = [builder.load(builder.offset(pointer, offset), op.result.type, mesh.Space.LOCAL) for pointer in pointers]
    return builder.select(condition, *values)


# The driver.


def _fold_constants(builder: Builder, op: Operation) -> SSAValue | None:
    inputs = [bits for operand in op.operands if (bits := get_constant_bits(operand)) is not None]
    if not inputs or len(inputs) < len(op.operands):
        return None
    outcome = evaluate_op(op, inputs)
    return None if outcome is None else builder.constant_from_bits(outcome, op.result_types[0])


def _move_constant_right(builder: Builder, op: Operation) -> SSAValue | None:
    operation = get_opcode(op)
    if operation not in SWAPPED_PREDICATES and operation not in COMMUTATIVE:
        return None
    left, right = op.operands
    if get_constant_bits(left) is None or get_constant_bits(right) is not None:
        return None
    if operation in SWAPPED_PREDICATES:
        return builder.compare(SWAPPED_PREDICATES[operation], right, left)
    return builder.binary(operation, right, left)


def _simplify_operation(op: Operation) -> SSAValue | None:
    if is_constant(op) or not op.results or not op.results[0].first_use:
        return None
    rule = _RULES.get(get_opcode(op) or type(op))
    if not rule and not is_pure(op):
        return None
    builder = Builder.before(op)
    if value := _fold_constants(builder, op) or _move_constant_right(builder, op):
        return value
    return rule(builder, op) if rule else None


def simplify_operations(function: func.FuncOp) -> bool:
    """Returns whether anything changed. One pass suffices: it visits definitions before uses, and revisits new
    operations.
    """
    changed = False
    for block in cfg.remove_unreachable(function.body):
        op = block.first_op
        while op:
            previous = op.prev_op
            value = _simplify_operation(op)
            if value is None:
                op = op.next_op
                continue
            cfg.replace(op, value)
            op = previous.next_op if previous else block.first_op
            changed = True
    return changed
