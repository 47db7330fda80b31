"""Instruction selection for `arith` and `mesh.math`. Bits above a narrow integer's width are undefined; a boolean is 0
or 1.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.backend.selector import InstructionSelector, Words, register_selection_rule
from meshcc.compiler.ir.values import (
    BINARY,
    COMMUTATIVE,
    NEGATED_PREDICATES,
    SWAPPED_PREDICATES,
    get_all_ones,
    get_bit_width,
    get_constant_bits,
    get_defining_op,
    get_opcode,
    match_defining_op,
    select_instruction_name,
)
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh
from meshcc.sim.target.isa import ISA

_SIGN_BIT = 1 << 31
_BITWISE = ("and", "or", "xor")
_IGNORE_UPPER_BITS = ("add", "sub", "mul", *_BITWISE)
_IDENTITY_ELEMENTS = {"and": -1, "or": 0, "xor": 0}
_ABSORBING_ELEMENTS = {"and": 0, "or": -1}


def _emit_zero_extension(selector: InstructionSelector, value: SSAValue) -> SSAValue:
    register = selector.get_low_word(value)
    is_zero_extended = (
        value.type == i1
        or isinstance(get_defining_op(value), mesh.LoadOp | mesh.MathOp)
        or selector.literals.get(register, -1) & ~get_all_ones(value.type) == 0  # a folded sum may exceed its type
    )
    return register if is_zero_extended else selector.emit_with_literal("and", register, get_all_ones(value.type))


def _emit_extension(selector: InstructionSelector, value: SSAValue, is_signed: bool) -> SSAValue:
    """Returns `value`, of up to 32 bits, extended to a full word."""
    register = selector.get_low_word(value)
    width = get_bit_width(value.type)
    if width >= 32:
        return register
    if not is_signed:
        return _emit_zero_extension(selector, value)
    if width == 1:
        return selector.emit_word("sub", selector.zero, register)
    return selector.emit_word(f"sext{width}", register)


@register_selection_rule("constant")
def _select_constant(selector: InstructionSelector, op: arith.ConstantOp) -> Words:
    bits = get_constant_bits(op.result) or 0
    return [selector.emit_literal(bits >> 32 * word) for word in range(count_words(op.result.type))]


def _emit_word_operation(selector: InstructionSelector, operation: str, first: SSAValue, second: SSAValue) -> SSAValue:
    literals = selector.literals
    can_swap = operation in COMMUTATIVE or operation in SWAPPED_PREDICATES
    if can_swap and first in literals and second not in literals:
        first, second = second, first
        operation = SWAPPED_PREDICATES.get(operation, operation)
    if second not in literals:
        return selector.emit_word(operation, first, second)
    if literals[second] == _IDENTITY_ELEMENTS.get(operation):
        return first
    if literals[second] == _ABSORBING_ELEMENTS.get(operation):
        return second
    return selector.emit_with_literal(operation, first, literals[second])


def _emit_long_shift(selector: InstructionSelector, operation: str, words: Words, count: int) -> Words:
    """Shifts the 64-bit `words` by 32 + `count` bits."""
    low, high = words
    moved = low if operation == "shl" else high
    if count:
        moved = selector.emit_with_literal(operation, moved, count)
    if operation == "shl":
        return selector.zero, moved
    if operation == "lshr":
        return moved, selector.zero
    return moved, selector.emit_with_literal("ashr", high, 31)


def _emit_64_bit_operation(selector: InstructionSelector, operation: str, left: SSAValue, right: SSAValue) -> Words:
    first = selector.words[left]
    second = selector.words[right]
    constant = get_constant_bits(right) or 0
    if operation in _BITWISE:
        return [_emit_word_operation(selector, operation, *pair) for pair in zip(first, second, strict=True)]
    if operation == "mul" and constant.bit_count() == 1:
        operation = "shl"
        constant = constant.bit_length() - 1
        second = [selector.emit_literal(constant)]
    if operation not in ("shl", "lshr", "ashr"):
        return selector.emit(f"{operation}.d", *first, *second)
    if 32 <= constant < 64:
        return _emit_long_shift(selector, operation, first, constant - 32)
    return selector.emit(f"{operation}.d", *first, second[0])


def _try_emit_multiply_add(selector: InstructionSelector, op: Operation) -> Words | None:
    left, right = op.operands
    for product, addend in ((left, right), (right, left)):
        multiply = match_defining_op(product, "mul")
        if multiply is None or multiply.parent is not op.parent or not product.has_one_use():
            continue
        operands = [*multiply.operands, addend]
        if all(get_constant_bits(operand) is None for operand in operands):
            return selector.emit("mad", *selector.flatten_words(operands))
    return None


def _emit_narrow_operation(selector: InstructionSelector, operation: str, left: SSAValue, right: SSAValue) -> SSAValue:
    if operation in _IGNORE_UPPER_BITS:
        return _emit_word_operation(selector, operation, selector.get_low_word(left), selector.get_low_word(right))
    is_signed = ISA[operation].sources[0].startswith("s")
    first = _emit_extension(selector, left, is_signed)
    second = _emit_extension(selector, right, is_signed and operation != "ashr")
    return _emit_word_operation(selector, operation, first, second)


@register_selection_rule(*BINARY, *NEGATED_PREDICATES, "feq", "fne", "flt", "fle", "fgt", "fge")
def _select_binary(selector: InstructionSelector, op: Operation) -> Words:
    operation = get_opcode(op)
    left, right = op.operands
    if get_bit_width(left.type) == 64:
        return _emit_64_bit_operation(selector, operation, left, right)
    if operation == "add" and (fused := _try_emit_multiply_add(selector, op)):
        return fused
    result = _emit_narrow_operation(selector, operation, left, right)
    if left.type == i1 and operation in BINARY and operation not in _BITWISE:
        result = selector.emit_with_literal("and", result, 1)
    return [result]


@register_selection_rule("select")
def _select_conditional(selector: InstructionSelector, op: arith.SelectOp) -> Words:
    def select_word(chosen: SSAValue, other: SSAValue) -> SSAValue:
        is_same_literal = chosen in selector.literals and selector.literals[chosen] == selector.literals.get(other)
        if chosen is other or is_same_literal:
            return chosen
        return selector.emit_word("select", selector.get_low_word(op.cond), chosen, other)

    return list(map(select_word, selector.words[op.lhs], selector.words[op.rhs], strict=False))


@register_selection_rule("fneg")
def _select_negation(selector: InstructionSelector, op: arith.NegfOp) -> Words:
    *low, high = selector.words[op.operand]
    return [*low, selector.emit_with_literal("xor", high, _SIGN_BIT)]


@register_selection_rule("sext", "zext")
def _select_extension(selector: InstructionSelector, op: arith.ExtSIOp | arith.ExtUIOp) -> Words:
    is_signed = isinstance(op, arith.ExtSIOp)
    low = _emit_extension(selector, op.input, is_signed)
    if count_words(op.result.type) == 1:
        return [low]
    return low, selector.emit_with_literal("ashr", low, 31) if is_signed else selector.zero


@register_selection_rule("trunc")
def _select_truncation(selector: InstructionSelector, op: arith.TruncIOp) -> Words:
    low = selector.get_low_word(op.input)
    if low in selector.literals or op.result.type == i1:
        return [selector.emit_with_literal("and", low, get_all_ones(op.result.type))]
    return [low]


@register_selection_rule("bitcast", mesh.ToIntOp, mesh.ToPointerOp)
def _select_bitcast(selector: InstructionSelector, op: Operation) -> Words:
    return selector.flatten_words(op.operands)


@register_selection_rule("sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc")
def _select_conversion(selector: InstructionSelector, op: Operation) -> Words:
    operation = get_opcode(op)
    (value,) = op.operands
    (result,) = op.results
    words = selector.words[value]
    if get_bit_width(value.type) < 32:
        words = [_emit_extension(selector, value, is_signed=operation == "sitofp")]
    return selector.emit(select_instruction_name(operation, value.type, result.type), *words)


@register_selection_rule(mesh.MathOp)
def _select_math(selector: InstructionSelector, op: mesh.MathOp) -> Words:
    name = op.instruction.data
    words = selector.flatten_words(op.arguments)
    if f"{name}.i" in ISA:
        return [_emit_word_operation(selector, name, *words)]
    return selector.emit(name, *words)
