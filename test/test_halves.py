"""Arithmetic on 16 bits: its rounding, against exact fractions, and the streams that loops of it become."""

import math
from fractions import Fraction

import numpy as np
import pytest
from harness import build_image, launch_on, launch_on_both

from meshcc.sim.target.encoding import decode_ops
from meshcc.sim.target.isa import ISA

pytestmark = pytest.mark.slow


# The header, the type, that of a pair, the digits, and the exponent of the least number.
FORMATS = {
    "f16": ("cuda_fp16.h", "__half", "__half2", 11, -24),
    "bf16": ("cuda_bf16.h", "__nv_bfloat16", "__nv_bfloat162", 8, -133),
}


def decode_values(suffix, bits):
    if suffix == "f16":
        return bits.view(np.float16).astype(np.float64)
    return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)


def round_values(suffix, exact):
    *_, digits, least = FORMATS[suffix]
    if exact == 0:
        return 0.0
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    exponent += abs(exact) >= Fraction(2) ** exponent
    last_digit = Fraction(2) ** max(exponent - digits, least)
    nearest = round(exact / last_digit) * last_digit
    is_too_large = abs(nearest) >= 2 ** (3 - digits - least)
    return math.copysign(math.inf, nearest) if is_too_large else float(nearest)


def generate_source(suffix, body):
    header, half, pair, *_ = FORMATS[suffix]
    return f"#include <{header}>\ntypedef {half} H;\ntypedef {pair} H2;\n{body}"


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_operation_rounds_once(suffix):
    """Some factors have so few digits that their product is often a tie."""
    kernel = """__global__ void k(unsigned short *bits) {
        H *p = (H *)bits + 8 * threadIdx.x;
        p[3] = __hfma(p[0], p[1], p[2]), p[4] = p[0] * p[1], p[5] = p[0] - p[2];
        *(H2 *)(p + 6) = __hfma2(H2(p[2], p[0]), H2(p[1], p[1]), H2(p[0], p[2])); }"""
    bits = np.random.default_rng(0).integers(0, 1 << 16, (700, 8), np.uint16)
    bits[::2, :2] &= 0xFFF0 if suffix == "f16" else 0xFFF8
    with np.errstate(invalid="ignore"):
        bits[~np.isfinite(decode_values(suffix, bits))] = 1
    (bits,), _ = launch_on_both(build_image(generate_source(suffix, kernel), 700, at_launch=False), 1, 700, bits)
    for row in decode_values(suffix, bits):
        a, b, c = map(Fraction, row[:3])
        assert list(row[3:]) == [
            round_values(suffix, exact) for exact in (a * b + c, a * b, a - c, c * b + a, a * b + c)
        ]


@pytest.mark.parametrize(
    ("expression", "fused", "is_contracted"),
    [("a * a - b", True, True), ("a * a - b", False, False), ("__hmul_rn(a, a) - b", True, False)],
)
def test_contraction(expression, fused, is_contracted):
    """(1 + 2^-10)^2 has a last part of 2^-20, which a rounded product loses."""
    kernel = f"__global__ void k(__half *p) {{ H a = p[0], b = p[1]; p[2] = {expression}; }}"
    halves = np.array([1 + 2**-10, 1 + 2**-9, 7], np.float16)
    (halves,), _ = launch_on_both(build_image(generate_source("f16", kernel), 1, fused=fused), 1, 1, halves)
    assert halves[2] == (2**-20 if is_contracted else 0)


LOOP = """__global__ void k(unsigned *words, int n) {{
    const int N = 50;
    T x[N], y[N];
    float f[N], total = 0;
    T *given = (T *)(words + threadIdx.x * 160), s = given[2 * N], sum = s;
    for (int i = 0; i < N; i++) x[i] = given[i], y[i] = given[N + i], f[i] = i;
    for (int i = 1; i < n; i++) {statement};
    for (int i = 0; i < N; i++) given[i] = x[i], given[N + i] = y[i], ((float *)given)[102 + i] = f[i];
    given[2 * N] = sum, ((float *)given)[159] = total; }}"""


@pytest.mark.parametrize(
    ("suffix", "kind", "statement", "operations"),
    [
        ("f16", "H", "y[i] += s * x[i]", {"fma.f16"}),
        ("bf16", "H", "y[i] = __hmax(x[i] - y[i], s)", {"fsub.bf16", "fmax.bf16"}),
        ("f16", "H", "y[i] = x[i - 1]", {"mov.u16"}),
        ("f16", "H", "y[i] = y[i - 1] + x[i]", {"fadd.f16"}),
        ("f16", "H", "sum += x[i]", {"fadd.f16"}),
        ("f16", "H", "total += (float)x[i] * (float)y[i]", {"fma.f32.f16"}),
        ("bf16", "H", "f[i] += (float)s * (float)x[i]", {"fma.f32.bf16"}),
        ("f16", "H", "x[i] = f[i] * 0.3f", {"fmul", "cvt.f16.f32"}),
        ("f16", "H2", "y[i] = x[i] + y[i] * s", {"fma.f16x2"}),
        ("bf16", "H2", "sum = __hfma2(x[i], y[i], sum)", {"fma.bf16x2"}),
        ("f16", "short", "y[i] = (x[i] + y[i] - s) ^ 5", {"add.u16", "sub.u16", "xor.u16"}),
    ],
)
def test_a_loop_becomes_streams_with_the_same_results(suffix, kind, statement, operations):
    text = generate_source(suffix, f"typedef {kind} T;\n" + LOOP.format(statement=statement))
    words = np.random.default_rng(1).integers(0, 1 << 32, (3, 160), np.uint32) & 0xBFFF_BFFF | 0x3000_3000
    image = build_image(text, 3, at_launch=False)
    ops = decode_ops(image.kernels[0].variants[0].code).values()
    assert operations <= {op.get_choice("op") for op in ops if op.instruction is ISA["stream"]}
    (streamed,), _ = launch_on_both(image, 1, 3, words, 48)
    (plain,), _ = launch_on("interp", build_image(text, 3, level=0), 1, 3, words, 48)
    np.testing.assert_array_equal(streamed, plain)
