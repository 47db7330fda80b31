"""The arithmetic rows of the ISA table, each with its meaning as a Python function."""

# The rows are lambdas and functions of `operator`, whose arguments have the types that the row's formats give.
# pyright: reportUnknownLambdaType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false
# pyright: reportUnknownVariableType=false

import math
import operator
from collections.abc import Callable, Iterator
from copy import replace

from meshcc.sim.target.addresses import MAX_SMALL_BYTES
from meshcc.sim.target.instruction import Field, Instruction, Unit
from meshcc.sim.target.numbers import get_integer_range, get_width, load_libm_function, to_signed

Function = Callable[..., float]

LITERAL = Field("value", 32, signed=True)

# Functions of the C library that are one instruction, with their numbers of arguments.
MATH_FUNCTIONS = {
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sin", "cos", "tan"), 1),
    **dict.fromkeys(("asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc"), 1),
    **dict.fromkeys(("tgamma", "lgamma", "logb", "j0", "j1", "y0", "y1"), 1),
    **dict.fromkeys(("pow", "atan2", "hypot", "fmod", "remainder"), 2),
}


def get_instruction_name(operation: str, width: int) -> str:
    """Returns the name of the instruction that performs `operation` on `width` bits, 32 or 64."""
    return operation if width == 32 else f"{operation}.d"


def _divide_integers(a: int, b: int) -> int:
    if b == 0:
        return -1
    magnitude = abs(a) // abs(b)
    if (a < 0) != (b < 0):
        return -magnitude
    return magnitude


def _compute_remainder(a: int, b: int) -> int:
    return a - _divide_integers(a, b) * b


def _scale_index(index: int, stride: int) -> int:
    return index * stride if abs(index * stride) < MAX_SMALL_BYTES else -(1 << 31)


def _divide_floats(a: float, b: float) -> float:
    if b == 0:
        return a * math.copysign(math.inf, b)
    return a / b


def compute_minimum(a: float, b: float) -> float:
    wins_tie = a == b and math.copysign(1, a) < 0
    if a < b or wins_tie or math.isnan(b):
        return a
    return b


def compute_maximum(a: float, b: float) -> float:
    return -compute_minimum(-a, -b)


def _wrap_libm_function(name: str, arity: int, single: bool = False) -> Function:
    return lambda *values: load_libm_function(name, arity, single)(*values)


def _make_integer_converter(number_format: str) -> Function:
    allowed = get_integer_range(get_width(number_format), is_signed=number_format.startswith("s"))

    def convert_float(a: float) -> int:
        if math.isnan(a):
            return 0
        return int(min(max(a, allowed.start), allowed.stop - 1))

    return convert_float


def _round_to_odd(a: int) -> float:
    """Converts `a` to double with a sticky bit, so that a further rounding to single is correct."""
    magnitude = abs(a)
    excess = max(magnitude.bit_length() - 53, 0)
    kept = magnitude >> excess
    if kept << excess != magnitude:
        kept |= 1
    return math.copysign(kept << excess, a)


def _define_instructions(
    width: int, name: str, formats: str, cost: str, meaning: str, function: Function, flops: int = 0
) -> Iterator[Instruction]:
    """Yields an instruction and, if it has one, its form with a literal operand.

    `formats` has a letter for the result and for each source; `b` is a 32-bit boolean or count.
    """
    formats_by_letter = {"b": "u32", "u": f"u{width}", "s": f"s{width}", "f": f"f{width}"}
    result, *sources = (formats_by_letter[letter] for letter in formats)
    row = Instruction(
        name=get_instruction_name(name, width),
        operation=name,
        unit=Unit.ARITHMETIC,
        results=(result,),
        sources=tuple(sources),
        fields=(),
        cost=cost,
        meaning=meaning,
        function=function,
        flops=flops,
    )
    yield row
    takes_literal = width == 32 and len(sources) == 2 and name not in MATH_FUNCTIONS
    if takes_literal:
        first, _ = sources
        yield replace(row, name=f"{name}.i", sources=(first,), fields=(LITERAL,))


def _define_integer_instructions(width: int, plain: str, multiply: str, divide: str) -> Iterator[Instruction]:
    """Yields the integer instructions of `width` bits. The other arguments name cost classes."""
    rows: list[tuple[str, str, str, str, Function]] = [
        ("add", "uuu", plain, "a + b", operator.add),
        ("sub", "uuu", plain, "a - b", operator.sub),
        ("mul", "uuu", multiply, "a * b", operator.mul),
        ("smulh", "sss", multiply, "the high half of a * b, signed", lambda a, b: a * b >> width),
        ("umulh", "uuu", multiply, "the high half of a * b, unsigned", lambda a, b: a * b >> width),
        ("sdiv", "sss", divide, "a / b towards zero, signed; -1 if b is 0", _divide_integers),
        ("udiv", "uuu", divide, "a / b, unsigned; all ones if b is 0", _divide_integers),
        ("srem", "sss", divide, "a % b with the sign of a; a if b is 0", _compute_remainder),
        ("urem", "uuu", divide, "a % b, unsigned; a if b is 0", _compute_remainder),
        ("and", "uuu", plain, "a & b", operator.and_),
        ("or", "uuu", plain, "a or b, bit by bit", operator.or_),
        ("xor", "uuu", plain, "a ^ b", operator.xor),
        ("shl", "uub", plain, "a << b; 0 from the width on", lambda a, b: a << min(b, width)),
        ("lshr", "uub", plain, "a >> b, unsigned; 0 from the width on", operator.rshift),
        ("ashr", "ssb", plain, "a >> b, signed; the sign from the width on", operator.rshift),
        ("smin", "sss", plain, "the lesser, signed", min),
        ("smax", "sss", plain, "the greater, signed", max),
        ("umin", "uuu", plain, "the lesser, unsigned", min),
        ("umax", "uuu", plain, "the greater, unsigned", max),
        ("eq", "buu", plain, "1 if a == b", operator.eq),
        ("ne", "buu", plain, "1 if a != b", operator.ne),
        ("popc", "uu", plain, "the number of set bits", int.bit_count),
        ("clz", "uu", plain, "the number of leading zeros", lambda a: width - a.bit_length()),
        ("brev", "uu", plain, "the bits in reverse order", lambda a: int(f"{a:0{width}b}"[::-1], 2)),
    ]
    for sign, word in (("s", "signed"), ("u", "unsigned")):
        for name, symbol in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
            rows.append((sign + name, f"b{sign}{sign}", plain, f"1 if a {symbol} b, {word}", getattr(operator, name)))
    if width == 32:
        rows.append(
            ("scale", "sss", multiply, "a * b as a byte offset; -2^31 from a magnitude of 3.5 GiB on", _scale_index)
        )
    for row in rows:
        yield from _define_instructions(width, *row)


def _define_float_instructions(
    width: int, plain: str, divide: str, library: str, fused: Function
) -> Iterator[Instruction]:
    rows: list[tuple[str, str, str, str, Function, int]] = [
        ("fadd", "fff", plain, "a + b", operator.add, 1),
        ("fsub", "fff", plain, "a - b", operator.sub, 1),
        ("fmul", "fff", plain, "a * b", operator.mul, 1),
        ("fdiv", "fff", divide, "a / b", _divide_floats, 1),
        ("fma", "ffff", plain, "a * b + c, rounded once", fused, 2),
        ("fmin", "fff", plain, "the lesser; -0 is below +0, and a NaN loses", compute_minimum, 1),
        ("fmax", "fff", plain, "the greater; +0 is above -0, and a NaN loses", compute_maximum, 1),
        ("feq", "bff", plain, "1 if a == b", operator.eq, 0),
        ("fne", "bff", plain, "1 if a != b or either is a NaN", operator.ne, 0),
        ("flt", "bff", plain, "1 if a < b", operator.lt, 0),
        ("fle", "bff", plain, "1 if a <= b", operator.le, 0),
        ("fgt", "bff", plain, "1 if a > b", operator.gt, 0),
        ("fge", "bff", plain, "1 if a >= b", operator.ge, 0),
        ("sqrt", "ff", divide, "the square root", _wrap_libm_function("sqrt", 1), 1),
        ("floor", "ff", plain, "a rounded down", _wrap_libm_function("floor", 1), 0),
        ("ceil", "ff", plain, "a rounded up", _wrap_libm_function("ceil", 1), 0),
        ("trunc", "ff", plain, "a rounded towards zero", _wrap_libm_function("trunc", 1), 0),
        ("rint", "ff", plain, "a rounded to the nearest integer, ties to even", _wrap_libm_function("rint", 1), 0),
    ]
    for name, arity in MATH_FUNCTIONS.items():
        rows.append(
            (name, "f" * (arity + 1), library, f"C's `{name}`, worked in double", _wrap_libm_function(name, arity), 1)
        )
    for row in rows:
        yield from _define_instructions(width, *row)


def _define_conversion(result: str, source: str, meaning: str, function: Function) -> Instruction:
    if "f64" in (result, source):
        cost = "double"
    elif 64 in (get_width(result), get_width(source)):
        cost = "wide"
    else:
        cost = "simple"
    return Instruction(
        name=f"cvt.{result}.{source}",
        operation="cvt",
        unit=Unit.ARITHMETIC,
        results=(result,),
        sources=(source,),
        fields=(),
        cost=cost,
        meaning=meaning,
        function=function,
    )


def _define_conversions() -> Iterator[Instruction]:
    for float_format, to_float in (("f32", _round_to_odd), ("f64", float)):
        for integer_format in ("s32", "u32", "s64", "u64"):
            yield _define_conversion(
                integer_format,
                float_format,
                "towards zero, saturating; 0 for a NaN",
                _make_integer_converter(integer_format),
            )
            yield _define_conversion(float_format, integer_format, "to the nearest, ties to even", to_float)
    for result, source in (("f64", "f32"), ("f32", "f64"), ("f16", "f32"), ("f32", "f16")):
        yield _define_conversion(result, source, "to the nearest, ties to even", float)


def define_arithmetic_instructions() -> Iterator[Instruction]:
    rows: list[tuple[str, str, str, Function]] = [
        ("mov", "uu", "a", int),
        ("select", "uuuu", "b if a is not 0, else c", lambda a, b, c: b if a else c),
        ("mad", "uuuu", "a * b + c", lambda a, b, c: a * b + c),
        ("sext8", "su", "the low byte, sign-extended", lambda a: to_signed(a, 8)),
        ("sext16", "su", "the low half, sign-extended", lambda a: to_signed(a, 16)),
    ]
    for name, formats, meaning, function in rows:
        yield from _define_instructions(32, name, formats, "simple", meaning, function)
    yield from _define_integer_instructions(32, plain="simple", multiply="simple", divide="divide")
    yield from _define_float_instructions(
        32, plain="simple", divide="divide", library="math", fused=_wrap_libm_function("fmaf", 3, single=True)
    )
    yield from _define_integer_instructions(64, plain="wide", multiply="wide_multiply", divide="wide_divide")
    yield from _define_float_instructions(
        64, plain="double", divide="double_divide", library="double_math", fused=_wrap_libm_function("fma", 3)
    )
    yield from _define_conversions()
