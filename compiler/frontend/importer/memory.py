"""Imports addresses, loads, stores and atomics."""

import math
import re

from xdsl.dialects.builtin import i1, i8, i32, i64
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.constants import evaluate_constant_address
from meshcc.compiler.frontend.importer.function import INDEX_VARIABLES, Importer, register_import_rule
from meshcc.compiler.frontend.importer.values import INT128, get_ir_type, has_odd_width, is_in_memory
from meshcc.compiler.frontend.llvm.syntax import Instruction, Integer, Local, Operand, Type, UnsupportedError
from meshcc.compiler.ir.values import get_bit_width, match_defining_op
from meshcc.dialects import mesh

RESULT_VARIABLE = "retval"  # clang's name for the variable that a function returns
_ALIGNED_VECTOR = re.compile(r"_ZTS\d+(u?(char|short|int|long|longlong)|float|double)[24](_\d\da)?")  # as it is mangled
_SIGNED_WORDS = range(-(1 << 31), 1 << 31)
_MAX_VECTOR_BYTES = 16  # bytes
MAX_BYTES_STORED = 1024  # a longer constant is copied from global memory, and not stored scalar by scalar

_ATOMICS = {
    **{name: name for name in ("add", "fadd", "and", "or", "xor", "umin", "umax")},
    "xchg": "exch",
    "min": "smin",
    "max": "smax",
    "uinc_wrap": "inc",
    "udec_wrap": "dec",
}
_NEGATED_ATOMICS = {"sub": "add", "fsub": "fadd"}


def _import_narrow_index(importer: Importer, index: Operand) -> SSAValue:
    """A PE does pointer arithmetic in 32 bits, so an index that clang has widened is narrowed again."""
    value = importer.import_operand(index)
    if (extension := match_defining_op(value, "sext", "zext")) and extension.operands[0].type == i32:
        return extension.operands[0]
    return importer.builder.resize(value, i32, is_signed=True)


@register_import_rule("getelementptr")
def _import_getelementptr(importer: Importer, instruction: Instruction) -> SSAValue:
    builder = importer.builder
    layout = importer.layout
    kind = instruction.type
    assert kind
    base, *indices = instruction.operands
    pointer = importer.import_operand(base)
    for position, index in enumerate(indices):
        number = index.value if isinstance(index.value, int) else 0
        if position:
            kind, offset = layout.get_member(kind, number)
        else:
            offset = number * layout.get_size(kind)
        if isinstance(index.value, int) and offset in _SIGNED_WORDS:
            pointer = builder.offset(pointer, offset)
        else:
            count = builder.mul(_import_narrow_index(importer, index), layout.get_size(kind))
            wide_index = builder.resize(importer.import_operand(index), i64, is_signed=True)
            pointer = builder.insert_value(mesh.OffsetOp(pointer, count, wide_index, layout.get_size(kind)))
    return pointer


def _get_store_size(importer: Importer, kind: Type) -> int:
    return -(-kind.bits // 8) if isinstance(kind, Integer) else importer.layout.get_size(kind)


def _needs_copy(kind: Type, size: int, align: int) -> bool:
    """A PE's own loads and stores are of whole, aligned scalars. A packed struct's members may be neither."""
    return is_in_memory(kind) or has_odd_width(kind) or align < size


def _is_volatile(instruction: Instruction) -> bool:
    return "volatile" in instruction.words or "atomic" in instruction.words


def _fold_load(importer: Importer, pointer: Operand, kind: Type) -> SSAValue | None:
    """Returns the value at `pointer` if that is a built-in index or a constant, and otherwise None."""
    address = evaluate_constant_address(importer.layout, pointer)
    size = importer.layout.get_size(kind)
    if address and address.symbol in INDEX_VARIABLES and kind == Integer(32) and address.offset in (0, 4, 8):
        return importer.builder.index(f"{INDEX_VARIABLES[address.symbol]}.{'xyz'[address.offset // 4]}")
    if is_in_memory(kind) or has_odd_width(kind):
        return None
    known = importer.find_constant_contents(pointer, size)
    if known is None or known.contents.pointers:
        return None
    return importer.build_from_bits(known.contents.read_bits(known.offset, size), get_ir_type(kind))


def _build_load(importer: Importer, pointer: SSAValue, kind: Type, align: int, volatile: bool = False) -> SSAValue:
    builder = importer.builder
    size = _get_store_size(importer, kind)
    ir_type = get_ir_type(kind)
    if _needs_copy(kind, size, align):
        variable = importer.allocate_temporary(kind)
        if has_odd_width(kind):
            builder.store(variable, builder.constant_from_bits(0, ir_type))
        builder.copy(variable, pointer, size, min(align, importer.layout.get_type_layout(kind).align))
        if is_in_memory(kind):
            return variable
        pointer = variable
    if ir_type == i1:
        return builder.resize(builder.load(pointer, i8, volatile=volatile), i1)
    return builder.load(pointer, ir_type, volatile=volatile)


@register_import_rule("load")
def _import_load(importer: Importer, instruction: Instruction) -> SSAValue:
    (source,) = instruction.operands
    kind = instruction.type
    (align,) = instruction.numbers
    assert kind
    if is_in_memory(kind) and source.value == Local(RESULT_VARIABLE):
        return importer.import_operand(source)  # it is about to be returned, so it needs no copy
    known = _fold_load(importer, source, kind)
    return known or _build_load(importer, importer.import_operand(source), kind, align, _is_volatile(instruction))


@register_import_rule("store")
def _import_store(importer: Importer, instruction: Instruction) -> None:
    builder = importer.builder
    source, target = instruction.operands
    (align,) = instruction.numbers
    value = importer.import_operand(source)
    pointer = importer.import_operand(target)
    size = _get_store_size(importer, source.type)
    if value.type == i1:
        value = builder.resize(value, i8)
    if not _needs_copy(source.type, size, align):
        builder.store(pointer, value, volatile=_is_volatile(instruction))
        return
    if not is_in_memory(source.type):
        variable = importer.allocate_temporary(source.type)
        builder.store(variable, value)
        value = variable
    builder.copy(pointer, value, size, min(align, importer.layout.get_type_layout(source.type).align))


def _get_copy_alignment(importer: Importer, end: Operand, size: int) -> int:
    """Where an array is cast to a vector, clang states only the array's alignment. A GPU demands the vector's."""
    if importer.type_tag is None or end.align < 4:  # a local array of bytes need not even start on a word
        return end.align
    if _ALIGNED_VECTOR.fullmatch(importer.unit.module.metadata.get_accessed_type(importer.type_tag)):
        return min(size, _MAX_VECTOR_BYTES)
    return end.align


def copy_bytes(importer: Importer, target: Operand, source: Operand, size: int) -> None:
    """clang starts a local array or struct by a copy from a constant. That becomes stores, which are local."""
    known = importer.find_constant_contents(source, size) if size <= MAX_BYTES_STORED else None
    if known and known.offset == 0 and importer.layout.get_type_layout(known.type).align <= target.align:
        importer.store_contents(importer.import_operand(target), known.contents, known.type, size)
    else:
        align = math.gcd(*(_get_copy_alignment(importer, end, size) for end in (target, source)))
        importer.builder.copy(importer.import_operand(target), importer.import_operand(source), size, align)


@register_import_rule("extractvalue")
def _import_extractvalue(importer: Importer, instruction: Instruction) -> SSAValue:
    (aggregate,) = instruction.operands
    kind, offset = importer.layout.get_nested_member(aggregate.type, instruction.numbers)
    pointer = importer.builder.offset(importer.import_operand(aggregate), offset)
    if is_in_memory(kind):
        return pointer
    return _build_load(importer, pointer, kind, math.gcd(importer.layout.get_type_layout(aggregate.type).align, offset))


def _build_atomic(importer: Importer, operation: str, pointer: Operand, *values: SSAValue) -> SSAValue:
    builder = importer.builder
    kind = values[0].type
    if get_bit_width(kind) < 32:
        raise UnsupportedError("an atomic of this kind needs 32 or 64 bits")
    numbers = [builder.reinterpret(value, i64) if kind == mesh.ptr else value for value in values]
    old = builder.insert_value(mesh.AtomicOp(operation, importer.import_operand(pointer), *numbers))
    return builder.reinterpret(old, kind)


@register_import_rule("atomicrmw")
def _import_atomicrmw(importer: Importer, instruction: Instruction) -> SSAValue:
    (operation,) = instruction.words
    pointer, operand = instruction.operands
    value = importer.import_operand(operand)
    if operation in _NEGATED_ATOMICS:
        operation = _NEGATED_ATOMICS[operation]
        value = importer.builder.negate(value)
    if operation not in _ATOMICS or operand.type == INT128:
        raise UnsupportedError(f"the atomic operation `{operation}` is not supported on this type")
    return _build_atomic(importer, _ATOMICS[operation], pointer, value)


@register_import_rule("cmpxchg")
def _import_cmpxchg(importer: Importer, instruction: Instruction) -> SSAValue:
    """Returns a struct of the old value, and whether that was the expected one."""
    builder = importer.builder
    pointer, *operands = instruction.operands
    kind = instruction.type
    assert kind
    if operands[0].type == INT128:
        raise UnsupportedError("an atomic needs 32 or 64 bits")
    expected, replacement = map(importer.import_operand, operands)
    old = _build_atomic(importer, "cas", pointer, expected, replacement)
    result = importer.allocate_temporary(kind)
    builder.store(result, old)
    success = builder.offset(result, mesh.SIZES[old.type])
    builder.store(success, builder.resize(builder.compare("eq", old, expected), i8))
    return result


@register_import_rule("fence")
def _import_fence(importer: Importer, _: Instruction) -> None:
    importer.builder.insert(mesh.FenceOp())
