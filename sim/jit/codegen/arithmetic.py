"""Translates the arithmetic instructions, on vectors or scalars of bit patterns."""

from collections.abc import Callable
from functools import partial

from meshcc.sim.jit.codegen.halves import compute_halves
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import F64, I8, I16, I32, I64, Operand, Type, Value
from meshcc.sim.target.addresses import MAX_SMALL_BYTES
from meshcc.sim.target.arithmetic import MATH_FUNCTIONS
from meshcc.sim.target.halves import HALF_INSTRUCTIONS
from meshcc.sim.target.instruction import Instruction
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.numbers import CANONICAL_NAN, FLUSH_MASKS, get_width

_BINARY = ("add", "sub", "mul", "and", "or", "xor", "fadd", "fsub", "fmul", "fdiv")
_INTRINSICS = {name: name for name in ("smin", "smax", "umin", "umax", "fma", "sqrt", "floor", "ceil", "trunc")}
_INTRINSICS.update(rint="roundeven", popc="ctpop", brev="bitreverse")
_PREDICATES = {name: name for name in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")}
_PREDICATES.update(feq="oeq", fne="une", flt="olt", fle="ole", fgt="ogt", fge="oge")


def decode_bits(bits: Value, number_format: str) -> Value:
    if number_format[0] != "f":
        return bits
    width = get_width(number_format)
    return bits.zext(Type("i", width)).bitcast(Type("f", width, bits.type.lanes))


def encode_bits(value: Value, any_nan: bool = False) -> Value:
    if value.type.kind != "f":
        return value
    width = value.type.bits
    bits = value.bitcast(Type("i", width, value.type.lanes))
    if not any_nan:
        bits = value.compare("ord", value).select(bits, CANONICAL_NAN[width])
    return bits.zext(I32) if width < 32 else bits


def compute_bits(code: FunctionBuilder, mask: Value, instruction: Instruction, *inputs: Value) -> Value:
    typed = [decode_bits(bits, kind) for bits, kind in zip(inputs, instruction.input_formats, strict=True)]
    return encode_bits(compute_result(code, mask, instruction, *typed))


def compute_result(code: FunctionBuilder, mask: Value, instruction: Instruction, a: Value, *rest: Value) -> Value:
    """Floats are passed and returned as floats. A NaN in the result is canonical only after `encode_bits`."""
    name = instruction.operation
    if instruction.flushes_subnormals:
        inputs = map(_flush_subnormal, (a, *rest), instruction.input_formats, strict=True)
        return _flush_subnormal(compute_result(code, mask, ISA[name], *inputs), instruction.results[0])
    if name in HALF_INSTRUCTIONS:
        return compute_halves(name, partial(_compute_named, code, mask), *map(encode_bits, (a, *rest)))
    if name in _BINARY:
        return a.emit_binary(name, *rest)
    if name in _INTRINSICS:
        return a.apply_intrinsic(_INTRINSICS[name], *rest)
    if name in _PREDICATES:
        return a.compare(_PREDICATES[name], *rest).zext(I32)
    if name in MATH_FUNCTIONS:
        return _call_libm(code, mask, name, a, *rest)
    if name == "cvt":
        return _convert_value(a, instruction.sources[0], instruction.results[0])
    if name not in _COMPOSITE_OPERATIONS:
        raise NotImplementedError(f"the JIT has no translation of {instruction.name}")
    return _COMPOSITE_OPERATIONS[name](a, *rest)


def _flush_subnormal(value: Value, number_format: str) -> Value:
    if number_format not in FLUSH_MASKS:
        return value
    exponent_mask, sign_mask = FLUSH_MASKS[number_format]
    bits = encode_bits(value, any_nan=True)
    return decode_bits((bits & exponent_mask).ne(0).select(bits, bits & sign_mask), number_format)


def _compute_named(code: FunctionBuilder, mask: Value, name: str, *inputs: Value) -> Value:
    return compute_result(code, mask, ISA[name], *inputs)


def _copy_value(a: Value) -> Value:
    return a


def _select_value(condition: Value, chosen: Value, otherwise: Value) -> Value:
    return condition.ne(0).select(chosen, otherwise)


def _multiply_add(a: Value, b: Value, addend: Value) -> Value:
    return a * b + addend


def _scale_index(index: Value, stride: Value) -> Value:
    product = index.sext(I64) * stride.sext(I64)
    return (product + (MAX_SMALL_BYTES - 1)).ult(2 * MAX_SMALL_BYTES - 1).select(index * stride, -(1 << 31))


def _sign_extend(narrow: Type, a: Value) -> Value:
    return a.zext(narrow).sext(I32)


def _multiply_high(extend: Callable[[Value, Type], Value], a: Value, b: Value) -> Value:
    width = a.type.bits
    wide = Type("i", 2 * width)
    return ((extend(a, wide) * extend(b, wide)) >> width).zext(a.type)


def _shift_logical(name: str, a: Value, amount: Value) -> Value:
    return amount.ult(a.type.bits).select(a.emit_binary(name, amount.zext(a.type)), 0)


def _shift_arithmetic(a: Value, amount: Value) -> Value:
    return a.emit_binary("ashr", amount.apply_intrinsic("umin", a.type.bits - 1).zext(a.type))


def _divide_integers(name: str, a: Value, b: Value) -> Value:
    is_signed = name[0] == "s"
    zero = b.eq(0)
    negate = b.eq(-1) if is_signed else zero
    divisor = (~(zero | negate)).select(b, 1)  # the host traps on these two
    if a.type.bits == 32 and a.type.lanes and not b.name.startswith("splat"):
        # Hosts have no vector division of integers, and a double holds any 32-bit quotient exactly enough.
        doubles = [value.cast(f"{name[0]}itofp", F64.vector) for value in (a, divisor)]
        quotient = doubles[0].emit_binary("fdiv", doubles[1]).cast(f"fpto{name[0]}i", a.type)
    else:
        quotient = a.emit_binary(f"{name[0]}div", divisor)
    quotient = (~zero).select(negate.select(a * -1, quotient), -1)
    return quotient if name.endswith("div") else a - quotient * b


def _select_extremum(is_minimum: bool, a: Value, b: Value) -> Value:
    integer = Type("i", a.type.bits, a.type.lanes)
    tie = a.bitcast(integer).emit_binary("or" if is_minimum else "and", b.bitcast(integer)).bitcast(a.type)
    prefers_first = (a < b if is_minimum else a > b) | b.compare("uno", b)
    return a.compare("oeq", b).select(tie, prefers_first.select(a, b))


def _convert_value(a: Value, source: str, result: str) -> Value:
    width = get_width(result)
    target = Type("f" if result[0] == "f" else "i", width, a.type.lanes)
    if source[0] != "f":
        return a.cast(f"{source[0]}itofp", target)
    if result[0] == "f":
        return a.cast("fpext" if width > a.type.bits else "fptrunc", target)
    low = -(1 << width - 1) if result[0] == "s" else 0
    high = low + (1 << width)
    inside = (a >= float(low)) & (a < float(high))
    converted = inside.select(a, 0.0).cast(f"fpto{result[0]}i", target)
    bounds: list[tuple[Value, Operand]] = [(a >= float(high), high - 1), (a < float(low), low)]
    for is_out_of_range, bound in bounds:
        converted = (~is_out_of_range).select(converted, bound)
    return converted


def _call_libm(code: FunctionBuilder, mask: Value, name: str, *inputs: Value) -> Value:
    def body(code: FunctionBuilder, mask: Value, *vectors: Value) -> list[Value]:
        readers = [code.make_lane_reader(vector) for vector in vectors]
        results = code.create_variable(F64.vector, 0.0)
        with code.for_each_lane(mask) as lane:
            results.pointer.at(lane, 8).store(code.call_external(name, F64, *(read(lane) for read in readers)))
        return [results.get()]

    (result,) = code.call(f"lanes.{name}", body, mask, *(value.cast("fpext", F64.vector) for value in inputs))
    return result.cast("fptrunc", inputs[0].type)


# The instructions that take more than one LLVM instruction.
_COMPOSITE_OPERATIONS: dict[str, Callable[..., Value]] = {
    "mov": _copy_value,
    "select": _select_value,
    "mad": _multiply_add,
    "scale": _scale_index,
    "sext8": partial(_sign_extend, I8),
    "sext16": partial(_sign_extend, I16),
    "clz": partial(Value.count_zeros, end="leading"),
    "smulh": partial(_multiply_high, Value.sext),
    "umulh": partial(_multiply_high, Value.zext),
    "shl": partial(_shift_logical, "shl"),
    "lshr": partial(_shift_logical, "lshr"),
    "ashr": _shift_arithmetic,
    "sdiv": partial(_divide_integers, "sdiv"),
    "udiv": partial(_divide_integers, "udiv"),
    "srem": partial(_divide_integers, "srem"),
    "urem": partial(_divide_integers, "urem"),
    "fmin": partial(_select_extremum, True),
    "fmax": partial(_select_extremum, False),
}
