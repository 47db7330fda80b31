"""The number formats of a PE: bit patterns to Python numbers and back.

A format is named by a letter and a width: `u32`, `s64`, `f32`, and `b16` for bfloat16. Bit patterns are non-negative
integers.
"""

import ctypes
import functools
import math
import struct
from collections.abc import Callable

# Every operation that yields a NaN yields this one, as NVIDIA's GPUs do in single precision. Hosts differ in which
# payload they propagate, so this is also what makes the two engines agree.
CANONICAL_NAN = {16: 0x7FFF, 32: 0x7FFFFFFF, 64: 0x7FF8000000000000}
# The masks of the exponent and of the sign, for the formats whose subnormals are those of single precision.
FLUSH_MASKS = {"f32": (0x7F80_0000, 0x8000_0000), "b16": (0x7F80, 0x8000)}
_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def get_width(number_format: str) -> int:
    return int(number_format[1:])


def is_float(number_format: str) -> bool:
    return number_format.startswith("f")


def get_integer_range(width: int, is_signed: bool) -> range:
    if is_signed:
        half = 1 << (width - 1)
        return range(-half, half)
    return range(1 << width)


def to_unsigned(number: int, width: int) -> int:
    """Returns the low `width` bits of `number`."""
    return number & ((1 << width) - 1)


def to_signed(bits: int, width: int) -> int:
    """Returns the low `width` bits of `bits`, read as two's complement."""
    sign = 1 << (width - 1)
    return (bits & (sign - 1)) - (bits & sign)


def decode_float(bits: int, width: int) -> float:
    return struct.unpack(_FLOAT_CODES[width], bits.to_bytes(width // 8, "little"))[0]


def encode_float(value: float, width: int) -> int:
    if math.isnan(value):
        return CANONICAL_NAN[width]
    try:
        return int.from_bytes(struct.pack(_FLOAT_CODES[width], value), "little")
    except OverflowError:
        return encode_float(math.copysign(math.inf, value), width)


def flush_subnormal_bits(bits: int, number_format: str) -> int:
    """Replaces the bits of a subnormal by those of the zero with its sign, if `number_format` is in FLUSH_MASKS."""
    if number_format not in FLUSH_MASKS:
        return bits
    exponent_mask, sign_mask = FLUSH_MASKS[number_format]
    return bits if bits & exponent_mask else bits & sign_mask


def _decode_bfloat(bits: int) -> float:
    return decode_float(to_unsigned(bits, 16) << 16, 32)


def _encode_bfloat(value: float) -> int:
    """Rounds `value` to a bfloat16, the high half of a single: 8 significant bits, and an ulp of at least 2^-133."""
    if math.isnan(value):
        return CANONICAL_NAN[16]
    if math.isfinite(value):
        _, exponent = math.frexp(value)
        ulp = 2.0 ** max(exponent - 8, -133)
        value = math.copysign(round(value / ulp) * ulp, value)
    return encode_float(value, 32) >> 16


def make_decoder(number_format: str) -> Callable[[int], float]:
    if number_format == "b16":
        return _decode_bfloat
    width = get_width(number_format)
    mask = (1 << width) - 1
    if is_float(number_format):
        return lambda bits: decode_float(bits & mask, width)
    if number_format.startswith("s"):
        return lambda bits: to_signed(bits, width)
    return lambda bits: bits


def make_encoder(number_format: str) -> Callable[[float], int]:
    if number_format == "b16":
        return _encode_bfloat
    width = get_width(number_format)
    mask = (1 << width) - 1
    if is_float(number_format):
        return lambda value: encode_float(value, width)
    return lambda value: int(value) & mask


@functools.cache
def load_libm_function(name: str, arity: int, single: bool = False) -> Callable[..., float]:
    """Returns a function of the host's C library. The JIT calls the same one, so both engines get the same bits."""
    kind = ctypes.c_float if single else ctypes.c_double
    return ctypes.CFUNCTYPE(kind, *[kind] * arity)((name, ctypes.CDLL(None)))
