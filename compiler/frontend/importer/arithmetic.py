"""Imports arithmetic, comparisons and conversions."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr, f32, i64
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.function import Importer, register_import_rule
from meshcc.compiler.frontend.importer.subnormals import build_math, flush_subnormal, saturate_divisor, should_flush
from meshcc.compiler.frontend.importer.values import INT128, get_ir_type, has_odd_width
from meshcc.compiler.frontend.llvm.syntax import Float, Instruction, Integer, Operand, Type
from meshcc.compiler.ir.builder import CONTRACT, Builder
from meshcc.compiler.ir.values import FLOAT_PREDICATES, get_bit_width, get_defining_op, select_instruction_name
from meshcc.dialects import mesh

_SIGNED = ("sdiv", "srem", "ashr", "slt", "sle", "sgt", "sge", "sext", "sitofp")
# Each is false exactly when the other is true.
_OPPOSITES = {"ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt", "ueq": "one", "uno": "ord"}


def _import_operand(importer: Importer, operand: Operand, operation: str) -> SSAValue:
    """A signed operation needs the sign of an odd width in all the bits above it."""
    value = importer.import_operand(operand)
    if not (isinstance(operand.type, Integer) and has_odd_width(operand.type) and operation in _SIGNED):
        return value
    spare = get_bit_width(value.type) - operand.type.bits
    return importer.builder.binary("ashr", importer.builder.binary("shl", value, spare), spare)


def _mask_to_width(builder: Builder, value: SSAValue, kind: Type) -> SSAValue:
    if isinstance(kind, Integer) and has_odd_width(kind):
        return builder.binary("and", value, (1 << kind.bits) - 1)
    return value


def _load_halves(builder: Builder, wide: SSAValue) -> tuple[SSAValue, SSAValue]:
    return builder.load(wide, i64), builder.load(builder.offset(wide, 8), i64)


@register_import_rule("add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor", "shl", "lshr", "ashr")
def _import_integer_operation(importer: Importer, instruction: Instruction) -> SSAValue:
    operation = instruction.opcode
    first, second = instruction.operands
    left = _import_operand(importer, first, operation)
    right = _import_operand(importer, second, operation)
    if first.type == INT128:
        result = importer.allocate_temporary(INT128)
        importer.call_library(f"__mesh_int128_{operation}", result, left, right)
        return result
    divisor = second.value if isinstance(second.value, int) else 0
    if operation == "sdiv" and "exact" in instruction.words and divisor > 0 and divisor.bit_count() == 1:
        return importer.builder.binary("ashr", left, divisor.bit_length() - 1)  # a difference of pointers
    return _mask_to_width(importer.builder, importer.builder.binary(operation, left, right), first.type)


@register_import_rule("fadd", "fsub", "fmul", "fdiv")
def _import_float_operation(importer: Importer, instruction: Instruction) -> SSAValue:
    operation = instruction.opcode
    left, right = map(importer.import_operand, instruction.operands)
    if operation == "fdiv" and right.type == f32 and importer.approximates_division:
        right = saturate_divisor(importer.builder, right)
    if should_flush(importer, left):
        result = build_math(importer, operation, left, right)
    else:
        result = importer.builder.binary(operation, left, right)
    op = get_defining_op(result)
    if isinstance(op, arith.MulfOp) and importer.unit.unit.fused:
        op.fastmath = CONTRACT
    elif isinstance(op, mesh.MathOp) and importer.unit.unit.fused:
        op.fusable = UnitAttr()
    return result


@register_import_rule("frem")
def _import_frem(importer: Importer, instruction: Instruction) -> SSAValue:
    left, right = map(importer.import_operand, instruction.operands)
    return build_math(importer, select_instruction_name("fmod", left.type, left.type), left, right)


@register_import_rule("fneg")
def _import_fneg(importer: Importer, instruction: Instruction) -> SSAValue:
    return flush_subnormal(importer, importer.builder.negate(importer.import_operand(instruction.operands[0])))


@register_import_rule("select")
def _import_select(importer: Importer, instruction: Instruction) -> SSAValue:
    return importer.builder.select(*map(importer.import_operand, instruction.operands))


@register_import_rule("freeze", "addrspacecast")
def _import_identity(importer: Importer, instruction: Instruction) -> SSAValue:
    return importer.import_operand(instruction.operands[0])


@register_import_rule("icmp")
def _import_icmp(importer: Importer, instruction: Instruction) -> SSAValue:
    builder = importer.builder
    (predicate,) = instruction.words
    left, right = (_import_operand(importer, operand, predicate) for operand in instruction.operands)
    if instruction.operands[0].type != INT128:
        return builder.compare(predicate, left, right)
    low, high = _load_halves(builder, left)
    other_low, other_high = _load_halves(builder, right)
    by_low = builder.compare(predicate.replace("s", "u"), low, other_low)
    return builder.select(builder.compare("eq", high, other_high), by_low, builder.compare(predicate, high, other_high))


def _build_float_comparison(importer: Importer, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
    builder = importer.builder
    if predicate in FLOAT_PREDICATES and should_flush(importer, left):
        return builder.compare("ne", build_math(importer, f"f{predicate[1:]}", left, right), 0)
    if predicate in FLOAT_PREDICATES:
        return builder.compare(predicate, left, right)
    if predicate == "one":
        return builder.build_or(*(_build_float_comparison(importer, order, left, right) for order in ("olt", "ogt")))
    if predicate == "ord":
        return builder.build_and(builder.compare("oeq", left, left), builder.compare("oeq", right, right))
    return builder.binary("xor", _build_float_comparison(importer, _OPPOSITES[predicate], left, right), 1)


@register_import_rule("fcmp")
def _import_fcmp(importer: Importer, instruction: Instruction) -> SSAValue:
    return _build_float_comparison(importer, instruction.words[0], *map(importer.import_operand, instruction.operands))


@register_import_rule("trunc", "zext", "sext", "ptrtoint", "inttoptr")
def _import_resize(importer: Importer, instruction: Instruction) -> SSAValue:
    builder = importer.builder
    (operand,) = instruction.operands
    kind = instruction.type
    assert kind
    is_signed = instruction.opcode == "sext"
    value = _import_operand(importer, operand, instruction.opcode)
    if operand.type == INT128:
        value = builder.load(value, i64)
    elif value.type == mesh.ptr:
        value = builder.reinterpret(value, i64)
    if kind == INT128:
        low = builder.resize(value, i64, is_signed)
        result = importer.allocate_temporary(INT128)
        builder.store(result, low)
        builder.store(
            builder.offset(result, 8),
            builder.binary("ashr", low, 63) if is_signed else builder.constant_from_bits(0, i64),
        )
        return result
    if get_ir_type(kind) == mesh.ptr:
        return builder.reinterpret(builder.resize(value, i64), mesh.ptr)
    return _mask_to_width(builder, builder.resize(value, get_ir_type(kind), is_signed), kind)


@register_import_rule("sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc", "bitcast")
def _import_conversion(importer: Importer, instruction: Instruction) -> SSAValue | None:
    operation = instruction.opcode
    (operand,) = instruction.operands
    kind = instruction.type
    assert kind
    value = _import_operand(importer, operand, operation)
    if operand.type == INT128 and isinstance(kind, Float):
        return importer.call_library(f"__mesh_int128_{operation}_{kind.name}", value)
    if kind == INT128 and isinstance(operand.type, Float):
        result = importer.allocate_temporary(INT128)
        importer.call_library(f"__mesh_int128_{operation}_{operand.type.name}", result, value)
        return result
    if operation == "fpext":
        value = flush_subnormal(importer, value)
    result = _mask_to_width(importer.builder, importer.builder.cast(operation, value, get_ir_type(kind)), kind)
    return flush_subnormal(importer, result) if operation == "fptrunc" else result
