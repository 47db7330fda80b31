"""Inline PTX: each arithmetic instruction against its meaning in Python. test/programs/device/ptx.cu has the rest."""

import math

import numpy as np
import pytest
from harness import build_image, launch_on_both

pytestmark = pytest.mark.slow


THREADS = 96
EDGES = [
    0,
    1,
    2,
    7,
    8,
    15,
    16,
    24,
    31,
    32,
    33,
    63,
    64,
    65,
    255,
    256,
    2**15,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**63,
    2**64 - 1,
]
REGISTERS = {"h": "unsigned short", "r": "unsigned", "l": "unsigned long long"}
WIDTHS = {"h": 16, "r": 32, "l": 64}


def to_signed(value, bits=32):
    value %= 1 << bits
    return value - (value >> bits - 1 << bits)


def decode_float(bits):
    return sum(int(bit) << place for place, bit in enumerate(bits))


def extract_field(a, start, length, bits, is_signed):
    start, length = start % 256, length % 256
    sign = is_signed and length and a >> min(start + length - 1, bits - 1) & 1
    return decode_float(a >> start + k & 1 if k < length and start + k < bits else sign for k in range(bits))


def insert_field(field, rest, start, length):
    start, length = start % 256, length % 256
    return decode_float(field >> k - start & 1 if start <= k < start + length else rest >> k & 1 for k in range(32))


def permute_bytes(a, b, selector):
    source = (b << 32 | a).to_bytes(8, "little")
    digits = [selector >> 4 * k & 15 for k in range(4)]
    return int.from_bytes(bytes(255 * (source[d & 7] > 127) if d > 7 else source[d] for d in digits), "little")


def apply_lookup_table(a, b, c, table):
    return decode_float(table >> 4 * (a >> k & 1) + 2 * (b >> k & 1) + (c >> k & 1) & 1 for k in range(32))


def clamp_value(value, low, high):
    return min(max(value, low), high)


def as_float(bits):
    return float(np.uint32(bits).view(np.float32))


def to_integer(bits, rounded, low, high):
    value = as_float(bits)
    return 0 if np.isnan(value) else int(clamp_value(rounded(value), low, high))


def round_toward_zero(whole, kind):
    near = kind(min(whole, float(np.finfo(kind).max)))
    return (np.nextafter(near, kind(0)) if int(near) > whole else near).view(f"u{near.nbytes}").item()


def compute_wide_sum(a, b, c, sign):
    """The middle word of a sum of three words."""
    return (a << 32 | b) + sign * (c << 32 | a) >> 32


# Each has the constraints of the result and of the three inputs, and the meaning.
CASES = {
    "mad.lo.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: a * b + c),
    "mad.hi.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: (to_signed(a) * to_signed(b) >> 32) + c),
    "mul.hi.u64 %0, %1, %2;": ("llll", lambda a, b, c: a * b >> 64),
    "mul.hi.s16 %0, %1, %2;": ("hhhh", lambda a, b, c: to_signed(a, 16) * to_signed(b, 16) >> 16),
    "mad.wide.s32 %0, %1, %2, %3;": ("lrrl", lambda a, b, c: to_signed(a) * to_signed(b) + c),
    "mul.wide.u16 %0, %1, %2;": ("rhhh", lambda a, b, c: a * b),
    "mul24.hi.s32 %0, %1, %2;": ("rrrr", lambda a, b, c: to_signed(a, 24) * to_signed(b, 24) >> 16),
    "sub.sat.s32 %0, %1, %2;": ("rrrr", lambda a, b, c: clamp_value(to_signed(a) - to_signed(b), -(2**31), 2**31 - 1)),
    "sad.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: abs(to_signed(a) - to_signed(b)) + c),
    "min.s64 %0, %1, %2;": ("llll", lambda a, b, c: min(to_signed(a, 64), to_signed(b, 64))),
    "rem.u32 %0, %1, 010;": ("rrrr", lambda a, b, c: a % 8),
    "dp4a.s32.u32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: c + sum(to_signed(a >> k, 8) * (b >> k & 255) for k in (0, 8, 16, 24))),
    "dp2a.hi.u32.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: c + a % 65536 * to_signed(b >> 16, 8) + (a >> 16) * to_signed(b >> 24, 8)),
    "shl.b32 %0, %1, %2;": ("rrrr", lambda a, b, c: a << min(b, 32)),
    "shr.s64 %0, %1, %2;": ("llrr", lambda a, b, c: to_signed(a, 64) >> b),
    "shr.u16 %0, %1, %2;": ("hhrr", lambda a, b, c: a >> b),
    "shf.l.clamp.b32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: (b << 32 | a) << min(c, 32) >> 32),
    "shf.r.wrap.b32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: (b << 32 | a) >> c % 32),
    "bfe.u32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: extract_field(a, b, c, 32, False)),
    "bfe.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: extract_field(a, b, c, 32, True)),
    "bfe.s64 %0, %1, %2, %3;": ("llrr", lambda a, b, c: extract_field(a, b, c, 64, True)),
    "bfi.b32 %0, %1, 0x5a5a5a5a, %2, %3;": ("rrrr", lambda a, b, c: insert_field(a, 0x5A5A5A5A, b, c)),
    "bfind.s32 %0, %1;": ("rrrr", lambda a, b, c: max(to_signed(a), ~to_signed(a)).bit_length() - 1),
    "bfind.shiftamt.u64 %0, %1;": ("rlll", lambda a, b, c: 64 - a.bit_length() if a else -1),
    "bmsk.clamp.b32 %0, %1, %2;": ("rrrr", lambda a, b, c: decode_float(a <= k < a + b for k in range(32))),
    "szext.wrap.s32 %0, %1, %2;": ("rrrr", lambda a, b, c: to_signed(a, b % 32) if b % 32 else 0),
    "popc.b64 %0, %1;": ("rlll", lambda a, b, c: a.bit_count()),
    "prmt.b32 %0, %1, %2, %3;": ("rrrr", permute_bytes),
    "prmt.b32.f4e %0, %1, %2, %3;": ("rrrr", lambda a, b, c: (b << 32 | a) >> 8 * (c % 4)),
    "lop3.b32 %0, %1, %2, %3, 0xd2;": ("rrrr", lambda a, b, c: apply_lookup_table(a, b, c, 0xD2)),
    "add.cc.u32 %0, %2, %1; addc.u32 %0, %1, %3;": ("rrrr", lambda a, b, c: compute_wide_sum(a, b, c, 1)),
    "sub.cc.u32 %0, %2, %1; subc.u32 %0, %1, %3;": ("rrrr", lambda a, b, c: compute_wide_sum(a, b, c, -1)),
    "mad.lo.cc.u64 %0, %1, %2, %3; madc.hi.u64 %0, %1, %2, 0;": ("llll", lambda a, b, c: a * b + c >> 64),
    "{ .reg .pred p, q; setp.lt.s32 p|q, %1, %2; selp.b32 %0, %3, 7, q; @!q neg.s32 %0, %0; }": ("rrrr", lambda a, b, c: -7 if to_signed(a) < to_signed(b) else c),
    "{ .reg .pred p; setp.ne.b32 p, %3, 0; set.hs.xor.u32.u32 %0, %1, %2, !p; }": ("rrrr", lambda a, b, c: -((a >= b) ^ (c == 0))),
    "set.ltu.f32.f32 %0, %1, %2;": ("rrrr", lambda a, b, c: 0 if as_float(a) >= as_float(b) else 0x3F800000),
    "slct.u32.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: a if to_signed(c) >= 0 else b),
    "{ .reg .b16 h<2>; mov.b32 {h0, h1}, %1; mov.b64 %0, {h1, h0, %2, h1}; }": ("lrhh", lambda a, b, c: (a >> 16) * (1 + 2**48) + (a % 65536 << 16) + (b << 32)),
    "cvt.s64.s8 %0, %1;": ("lrrr", lambda a, b, c: to_signed(a, 8)),
    "cvt.s8.u32 %0, %1;": ("rrrr", lambda a, b, c: to_signed(a, 8)),
    "cvt.sat.u8.s32 %0, %1;": ("rrrr", lambda a, b, c: clamp_value(to_signed(a), 0, 255)),
    "cvt.sat.s32.u64 %0, %1;": ("rlll", lambda a, b, c: min(a, 2**31 - 1)),
    "cvt.rmi.s32.f32 %0, %1;": ("rrrr", lambda a, b, c: to_integer(a, np.floor, -(2**31), 2**31 - 1)),
    "cvt.rni.sat.u8.f32 %0, %1;": ("rrrr", lambda a, b, c: to_integer(a, np.rint, 0, 255)),
    "cvt.rz.f32.u32 %0, %1;": ("rrrr", lambda a, b, c: round_toward_zero(a, np.float32)),
    "cvt.rz.f16.u16 %0, %1;": ("hhhh", lambda a, b, c: round_toward_zero(a, np.float16)),
    "cvt.sat.f32.f32 %0, %1;": ("rrrr", lambda a, b, c: min(a, 0x3F800000) if as_float(a) > 0 else 0),
    "and.b32 %0, %1, 0x80ffffff; mul.ftz.f32 %0, %0, 0f3F800000;": ("rrrr", lambda a, b, c: a & (0x80FFFFFF if a & 0x800000 else 0x80000000)),
}  # fmt: skip


HALF_EDGES = [0, 0x8000, 1, 0x83FF, 0x40, 0x400, 0x3C00, 0xBC00, 0x3F80, 0x7BFF, 0x7C00, 0x7F80, 0xFF80, 0x7FFF]


def as_half(bits, is_flushed=False):
    value = float(np.uint16(bits & 0xFFFF).view(np.float16))
    return math.copysign(0, value) if is_flushed and abs(value) < 2**-14 else value


def as_bfloat(bits):
    return as_float((bits & 0xFFFF) << 16)


def encode_half(value):
    with np.errstate(over="ignore"):
        return 0x7FFF if math.isnan(value) else int(np.float16(value).view(np.uint16))


def map_halves(function):
    """Applies `function` to the low and to the high halves of the operands."""
    return lambda *words: sum(
        function(*(word >> shift & 0xFFFF for word in words)) % 65536 << shift for shift in (0, 16)
    )


def add_flushed(a, b, _):
    return encode_half(as_half(encode_half(as_half(a, True) + as_half(b, True)), True))


def convert_rectified(bits):
    value = as_float(bits)
    return 0x7FFF if math.isnan(value) else encode_half(clamp_value(value, 0, 65504)) & 0x7FFF


def minimum_with_sign(a, b, _):
    magnitudes = [bits & 0x7FFF for bits in (a, b) if not math.isnan(as_half(bits))]
    return min(magnitudes) | (a ^ b) & 0x8000 if magnitudes else 0x7FFF


def convert_to_e5m2(bits, *_):
    if math.isnan(as_half(bits)):
        return 0x7F
    return min(round((bits & 0x7FFF) / 256), 0x7B) | bits >> 8 & 0x80


# The inputs of these are pairs of halves.
HALF_CASES = {
    "set.lt.f16.f16 %0, %1, %2;": ("hhhh", lambda a, b, c: 0x3C00 * (as_half(a) < as_half(b))),
    "set.eq.ftz.s16.f16 %0, %1, %2;": ("hhhh", lambda a, b, c: -(as_half(a, True) == as_half(b, True))),
    "set.geu.u32.bf16 %0, %1, %2;": ("rhhh", lambda a, b, c: -(not as_bfloat(a) < as_bfloat(b))),
    "set.gt.bf16.s32 %0, %1, %2;": ("hrrr", lambda a, b, c: 0x3F80 * (to_signed(a) > to_signed(b))),
    "set.le.f16x2.f16x2 %0, %1, %2;": ("rrrr", map_halves(lambda a, b, c: 0x3C00 * (as_half(a) <= as_half(b)))),
    "set.neu.bf16x2.bf16x2 %0, %1, %2;": ("rrrr", map_halves(lambda a, b, c: 0x3F80 * (as_bfloat(a) != as_bfloat(b)))),
    "set.gt.ftz.u32.f16x2 %0, %1, %2;": ("rrrr", map_halves(lambda a, b, c: -(as_half(a, True) > as_half(b, True)))),
    "{ .reg .pred p, q, r; setp.lt.s32 r, %3, 0; setp.lt.xor.bf16x2 p|q, %1, %2, r; selp.u32 %0, 1, 0, p; @q add.u32 %0, %0, 2; }": ("rrrr", lambda a, b, c: ((as_bfloat(a) < as_bfloat(b)) + 2 * (as_bfloat(a >> 16) < as_bfloat(b >> 16))) ^ 3 * (c >> 31)),
    "add.ftz.f16x2 %0, %1, %2;": ("rrrr", map_halves(add_flushed)),
    "mul.sat.f16 %0, %1, %2;": ("hhhh", lambda a, b, c: encode_half(min(as_half(a) * as_half(b), 1)) if as_half(a) * as_half(b) > 0 else 0),
    "min.xorsign.abs.f16x2 %0, %1, %2;": ("rrrr", map_halves(minimum_with_sign)),
    "cvt.rn.relu.satfinite.f16x2.f32 %0, %1, %2;": ("rrrr", lambda a, b, c: convert_rectified(a) << 16 | convert_rectified(b)),
    "cvt.rn.f16.bf16 %0, %1;": ("hhhh", lambda a, b, c: encode_half(as_bfloat(a))),
    "cvt.rn.satfinite.e5m2x2.f16x2 %0, %1;": ("hrrr", lambda a, b, c: convert_to_e5m2(a >> 16) << 8 | convert_to_e5m2(a & 0xFFFF)),
    "cvt.rzi.s64.f16 %0, %1;": ("lhhh", lambda a, b, c: 1 << 63 if math.isnan(as_half(a)) else int(clamp_value(as_half(a), -(2**63), 2**63 - 1))),
    "cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: c << 16 | clamp_value(to_signed(a), -128, 127) % 256 << 8 | clamp_value(to_signed(b), -128, 127) % 256),
    "cvt.pack.sat.u16.s32 %0, %1, %2;": ("rrrr", lambda a, b, c: clamp_value(to_signed(a), 0, 65535) << 16 | clamp_value(to_signed(b), 0, 65535)),
    "min.relu.s16x2 %0, %1, %2;": ("rrrr", map_halves(lambda a, b, c: max(min(to_signed(a, 16), to_signed(b, 16)), 0))),
    "mad24.hi.sat.s32 %0, %1, %2, %3;": ("rrrr", lambda a, b, c: clamp_value((to_signed(a, 24) * to_signed(b, 24) >> 16) + to_signed(c), -(2**31), 2**31 - 1)),
    "{ .reg .pred p; lop3.and.b32 %0|p, %1, %2, %3, 0x80, 1; @!p mov.b32 %0, 5; }": ("rrrr", lambda a, b, c: a & b & c or 5),
}  # fmt: skip


def format_statement(number, text, constraints):
    result, *inputs = constraints
    operands = ", ".join(f'"{letter}"(({REGISTERS[letter]})in[{k}])' for k, letter in enumerate(inputs))
    return f'{{ {REGISTERS[result]} d; asm("{text}" : "=&{result}"(d) : {operands}); out[{number}] = d; }}'


def check_cases(cases, inputs):
    body = "\n".join(format_statement(number, text, cases[text][0]) for number, text in enumerate(cases))
    image = build_image(
        "__global__ void k(const unsigned long long *in, unsigned long long *out) {"
        f"in += 3 * threadIdx.x; out += {len(cases)} * threadIdx.x; {body} }}",
        block=THREADS,
        at_launch=False,
    )
    (_, outputs), _ = launch_on_both(image, 1, THREADS, inputs, np.zeros((THREADS, len(cases)), np.uint64))
    for (text, (constraints, meaning)), got in zip(cases.items(), outputs.T, strict=True):
        result, *limits = (1 << WIDTHS[letter] for letter in constraints)
        wanted = [meaning(*(int(v) % limit for v, limit in zip(row, limits, strict=True))) % result for row in inputs]
        assert got.tolist() == wanted, text


def test_instructions_have_their_meanings():
    random = np.random.default_rng(1)
    anything = random.integers(2**64, size=(THREADS, 3), dtype=np.uint64)
    inputs = np.where(random.random((THREADS, 3)) < 0.6, random.choice(np.uint64(EDGES), (THREADS, 3)), anything)
    inputs[:32, 0] = random.normal(0, 150, 32).astype(np.float32).view(np.uint32)
    check_cases(CASES, inputs)


def test_half_and_pair_forms_have_their_meanings():
    random = np.random.default_rng(2)
    shape = 2, THREADS, 3
    arbitrary = random.integers(2**16, size=shape, dtype=np.uint64)
    low, high = np.where(random.random(shape) < 0.7, random.choice(np.uint64(HALF_EDGES), shape), arbitrary)
    check_cases(HALF_CASES, high << np.uint64(16) | low)


def test_a_vector_atomic_adds_each_element():
    source = """__global__ void k(float *sums) {
        float first, second;
        asm volatile("atom.global.add.v2.f32 {%0, %1}, [%2], {%3, %4};" : "=f"(first), "=f"(second) : "l"(sums), "f"(1.0f), "f"(2.0f));
        asm volatile("red.global.add.v2.f32 [%0 + 8], {%1, %2};" :: "l"(sums), "f"(first), "f"(second));
    }"""
    (sums,), _ = launch_on_both(build_image(source), 1, 1, np.float32([10, 20, 300, 400]))
    assert sums.tolist() == [11, 22, 310, 420]


def test_a_register_may_have_one_percent_sign():
    source = r"""
    #define SPECIAL(into, name) asm volatile("mov.u32 %0, %tid." #name ";" \
                                             : "=r"(into))
    __global__ void k(int *out) {
        int lane, y, chosen;
        asm("mov.u32 %0, %laneid;" : "=r"(lane));
        SPECIAL(y, y);
        asm("{ .reg .pred %p;\n"  // 100%sure: a comment
            "setp.lt.u32 %p, %%laneid, 2; selp.u32 %0, 500, 0, %p; }" : "=r"(chosen));
        out[lane] = chosen + 10 * y + lane %out[4];
    }"""
    (out,), _ = launch_on_both(build_image(source), 1, (2, 2), np.array([0, 0, 0, 0, 3], np.int32))
    assert out.tolist() == [500, 501, 12, 10, 3]
