"""Translates the 16-bit arithmetic instructions, on vectors of bit patterns."""

from collections.abc import Callable
from functools import partial

from meshcc.sim.llvm.values import I16, I32, I64, Type, Value
from meshcc.sim.target.numbers import CANONICAL_NAN

Compute = Callable[..., Value]  # an operation of single precision, by its name and its operands


def _cast_to_float(bits: Value) -> Value:
    return bits.bitcast(Type("f", bits.type.bits, bits.type.lanes))


def _cast_to_bits(value: Value) -> Value:
    return value.bitcast(Type("i", value.type.bits, value.type.lanes))


def _resize_float(value: Value, width: int) -> Value:
    return value.cast("fpext" if width > value.type.bits else "fptrunc", Type("f", width, value.type.lanes))


def _widen_half(suffix: str, bits: Value) -> Value:
    """Converts the low half of each word to single precision."""
    if suffix == "bf16":
        return _cast_to_float(bits << 16)
    return _resize_float(_cast_to_float(bits.zext(I16)), 32)


def _narrow_single(suffix: str, single: Value) -> Value:
    if suffix == "bf16":
        bits = _cast_to_bits(single)
        rounded = (bits + (bits >> 16 & 1) + 0x7FFF) >> 16
    else:
        rounded = _cast_to_bits(_resize_float(single, 16)).zext(I32)
    return single.compare("ord", single).select(rounded, CANONICAL_NAN[16])


def _round_to_odd(near: Value, is_inexact: Value, is_too_large: Value) -> Value:
    """Returns the neighbor of the exact value whose last bit is set. Rounding it again is exact."""
    bits = _cast_to_bits(near)
    towards_zero = bits - is_too_large.zext(bits.type)
    return is_inexact.select(_cast_to_float(towards_zero | 1), near)


def _compute_fma(a: Value, b: Value, c: Value) -> Value:
    """Returns a single, rounded to odd. The product is exact in a double, and Knuth's TwoSum finds the sum's error."""
    product = _resize_float(a, 64).emit_binary("fmul", _resize_float(b, 64))
    addend = _resize_float(c, 64)
    total = product.emit_binary("fadd", addend)
    of_addend = total.emit_binary("fsub", product)
    of_product = total.emit_binary("fsub", of_addend)
    rounding_error = product.emit_binary("fsub", of_product).emit_binary("fadd", addend.emit_binary("fsub", of_addend))
    signs_differ = (_cast_to_bits(rounding_error) ^ _cast_to_bits(total)).zext(I64) < 0
    double = _round_to_odd(total, rounding_error.compare("one", 0.0), signs_differ)
    single = _resize_float(double, 32)
    back = _resize_float(single, 64)
    return _round_to_odd(
        single, back.compare("one", double), back.apply_intrinsic("fabs") > double.apply_intrinsic("fabs")
    )


def _compute_in_single(name: str, suffix: str, compute_single: Compute, *inputs: Value) -> Value:
    """A single has over twice the digits of a half, so rounding a sum or a product to it first is harmless."""
    singles = [_widen_half(suffix, bits) for bits in inputs]
    return _narrow_single(suffix, _compute_fma(*singles) if name == "fma" else compute_single(name, *singles))


def compute_halves(instruction_name: str, compute_single: Compute, *inputs: Value) -> Value:
    """Returns a single-precision result as a float, and any other as bits."""
    name, _, formats = instruction_name.partition(".")
    if formats == "u16":
        return compute_single(name, *inputs) & 0xFFFF
    if instruction_name == "cvt.bf16.f32":
        return _narrow_single("bf16", _cast_to_float(inputs[0]))
    if instruction_name == "cvt.f32.bf16":
        return _widen_half("bf16", inputs[0])
    if formats.startswith("f32."):
        a, b, c = inputs
        suffix = formats.removeprefix("f32.")
        return compute_single(name, _widen_half(suffix, a), _widen_half(suffix, b), _cast_to_float(c))
    compute_half = partial(_compute_in_single, name, formats.removesuffix("x2"), compute_single)
    if not formats.endswith("x2"):
        return compute_half(*inputs)
    return compute_half(*inputs) | compute_half(*(word >> 16 for word in inputs)) << 16
