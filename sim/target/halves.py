"""The rows of the ISA table that work on 16 bits: f16, bfloat16 and integers.

Such a number lies in the low half of a register. An instruction ignores the high half, and leaves zeros there.
A *pair* is two of them in one word.
"""

import math
import operator
from collections.abc import Callable, Iterator

from meshcc.sim.target.arithmetic import Function, compute_maximum, compute_minimum
from meshcc.sim.target.instruction import Instruction, Unit
from meshcc.sim.target.numbers import encode_float, load_libm_function, make_decoder, make_encoder

# The suffix of an instruction's name, and its number format.
HALF_FORMATS = {"f16": "f16", "bf16": "b16"}
PAIRED_OPERATIONS = ("fadd", "fsub", "fmul", "fma")


def _fma_round_to_odd(a: float, b: float, c: float) -> float:
    """Returns `a * b + c` with a sticky bit, so that a further rounding to 16 bits is correct."""
    product = a * b  # exact
    total = product + c
    if not math.isfinite(total):
        return total
    rounding_error = math.fsum((product, c, -total))
    if rounding_error == 0 or encode_float(total, 64) & 1:
        return total
    return math.nextafter(total, math.copysign(math.inf, rounding_error))


def _fma_single(a: float, b: float, c: float) -> float:
    return load_libm_function("fmaf", 3, True)(a, b, c)


def _lift_to_pairs(function: Function, number_format: str) -> Callable[..., int]:
    decode = make_decoder(number_format)
    encode = make_encoder(number_format)

    def apply_to_pairs(*words: int) -> int:
        low = encode(function(*(decode(word) for word in words)))
        high = encode(function(*(decode(word >> 16) for word in words)))
        return high << 16 | low

    return apply_to_pairs


def _define_instruction(
    name: str, formats: tuple[str, ...], meaning: str, function: Function, flops: int = 0, cost: str = "simple"
) -> Instruction:
    """`formats` has the result's format, and then those of the sources."""
    return Instruction(
        name=name,
        operation=name,
        unit=Unit.ARITHMETIC,
        results=formats[:1],
        sources=formats[1:],
        fields=(),
        cost=cost,
        meaning=meaning,
        function=function,
        flops=flops,
    )


def _define_integer_instructions() -> Iterator[Instruction]:
    yield _define_instruction("mov.u16", ("u16", "u16"), "a", int)
    rows: list[tuple[str, str, Function]] = [
        ("add", "a + b", operator.add),
        ("sub", "a - b", operator.sub),
        ("mul", "a * b", operator.mul),
        ("and", "a & b", int.__and__),
        ("or", "a or b, bit by bit", int.__or__),
        ("xor", "a ^ b", int.__xor__),
    ]
    for name, meaning, function in rows:
        yield _define_instruction(f"{name}.u16", ("u16",) * 3, meaning, function)


def _define_float_instructions(suffix: str, half: str) -> Iterator[Instruction]:
    rows: list[tuple[str, int, str, Function, int]] = [
        ("fadd", 2, "a + b", operator.add, 1),
        ("fsub", 2, "a - b", operator.sub, 1),
        ("fmul", 2, "a * b", operator.mul, 1),
        ("fma", 3, "a * b + c, rounded once", _fma_round_to_odd, 2),
        ("fmin", 2, "the lesser; -0 is below +0, and a NaN loses", compute_minimum, 1),
        ("fmax", 2, "the greater; +0 is above -0, and a NaN loses", compute_maximum, 1),
    ]
    for name, arity, meaning, function, flops in rows:
        yield _define_instruction(f"{name}.{suffix}", (half,) * (1 + arity), meaning, function, flops)
        if name in PAIRED_OPERATIONS:
            apply_to_pairs = _lift_to_pairs(function, half)
            pair_meaning = f"`{name}.{suffix}` on each half of the words"
            yield _define_instruction(
                f"{name}.{suffix}x2", ("u32",) * (1 + arity), pair_meaning, apply_to_pairs, 2 * flops, "pair"
            )
    yield _define_instruction(
        f"fma.f32.{suffix}", ("f32", half, half, "f32"), "a * b + c, rounded once", _fma_single, 2
    )


def define_half_instructions() -> Iterator[Instruction]:
    yield from _define_integer_instructions()
    for suffix, half in HALF_FORMATS.items():
        yield from _define_float_instructions(suffix, half)
    yield _define_instruction("cvt.bf16.f32", ("b16", "f32"), "to the nearest, ties to even", float)
    yield _define_instruction("cvt.f32.bf16", ("f32", "b16"), "a", float)


HALF_INSTRUCTIONS = {row.name: row for row in define_half_instructions()}
