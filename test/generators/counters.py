"""Loops whose counters have every width and signedness, start and end at the limits of their types, and wrap around.

Each loop is simulated here. One that does not end within MAX_TRIPS gets a `break` that depends on data.
"""

import operator
from typing import NamedTuple

import numpy as np

from generators.case import Case, draw_words

MAX_TRIPS = 40
THREAD_COUNT = 3
INPUT_WORDS = 256
SENTINEL_OFFSET = 128  # from here on, the input has one zero, which ends a loop


class IntegerType(NamedTuple):
    name: str
    width: int
    is_signed: bool

    def wrap(self, number):
        low = -(1 << self.width - 1) if self.is_signed else 0
        return (number - low) % (1 << self.width) + low


INT = IntegerType("int", 32, True)
PROMOTED_TYPES = (
    INT,
    IntegerType("unsigned", 32, False),
    IntegerType("unsigned long long", 64, False),
    IntegerType("long long", 64, True),
)
NARROW_TYPES = (
    IntegerType("unsigned char", 8, False),
    IntegerType("signed char", 8, True),
    IntegerType("unsigned short", 16, False),
    IntegerType("short", 16, True),
)
COMPARISONS = {"<": operator.lt, "<=": operator.le, "!=": operator.ne, ">": operator.gt, ">=": operator.ge}
# `j` counts the iterations, and `distance` is how far the counter has moved.
BODIES = (
    "if (j >= {small}) v += in[j];",
    "if (j < {small}) v += in[j + t];",
    "v += in[j * 3 + t];",
    "v += in[distance & 63];",
    "if ((C)i {comparison} (C){near}) v += in[j];",
    "if (distance < {small}) v += in[distance];",
    "v += (unsigned)(i >> 3) + (unsigned)((long long)i >> 32);",
    "v += local[j];",
    "local[j] += local[j + 1];",
    "v += *cursor++;",
    "",
)


class _Loops:
    def __init__(self, rng):
        self.rng = rng
        self.arguments = []

    def draw_boundary_value(self, integer_type):
        rng = self.rng
        width = rng.choice((integer_type.width, integer_type.width, min(integer_type.width, 32)))
        edge = rng.choice((0, 0, 1 << width - 1, 1 << width))
        return integer_type.wrap(edge + rng.choice((0, -1, -1, 1, rng.randint(-30, 30))))

    def format_operand(self, number):
        """A literal or arguments, or else a value that no compiler knows."""
        form = self.rng.choice(("literal", "arguments", "arguments", "loaded"))
        literal = f"{number % (1 << 64)}ull"
        if form != "arguments":
            return literal if form == "literal" else f"({literal} + zero)"
        first = len(self.arguments)
        self.arguments += [INT.wrap(number), INT.wrap(number >> 32)]
        if INT.wrap(number) == number:
            return f"(unsigned long long)a{first}"
        return f"((unsigned)a{first} + ((unsigned long long)(unsigned)a{first + 1} << 32))"

    def draw_loop(self):
        rng = self.rng
        counter = rng.choice((*PROMOTED_TYPES, *PROMOTED_TYPES, *NARROW_TYPES))
        wider = [other for other in PROMOTED_TYPES if other.width >= counter.width]
        compared = rng.choice((counter if counter.width >= 32 else INT, rng.choice(wider)))
        comparison = rng.choice(tuple(COMPARISONS))
        direction = {"<": 1, ">": -1}.get(comparison[0]) or rng.choice((1, -1))
        direction *= rng.choice((1,) * 9 + (-1,))
        step = direction * rng.choice((1, 1, 1, 1, 2, 3, 4, 3 << counter.width - 3))
        start = self.draw_boundary_value(counter)
        bound = self.draw_boundary_value(compared)
        relation = rng.choice(("independent", "bound follows", "start precedes", "unlimited"))
        if relation == "bound follows":
            bound = compared.wrap(counter.wrap(start + step * rng.randint(0, 30)))
        elif relation == "start precedes":
            start = counter.wrap(bound - step * rng.randint(0, 30) + rng.choice((0, 0, 1)))
        elif relation == "unlimited":  # as with SIZE_MAX for "no limit"
            start = rng.randint(0, 2)
            bound = compared.wrap(
                (compared.is_signed << compared.width - 1) - (direction > 0) - rng.choice((0, direction))
            )
        thread_factor = rng.choice((0, 0, 1))

        ends = True
        overflows = False
        for thread in range(THREAD_COUNT):
            value = counter.wrap(start + thread_factor * thread)
            trip_count = 0
            while COMPARISONS[comparison](compared.wrap(value), bound) and trip_count <= MAX_TRIPS:
                overflows |= counter.wrap(value + step) != value + step
                value = counter.wrap(value + step)
                trip_count += 1
            ends &= trip_count <= MAX_TRIPS

        is_undefined = overflows and counter.is_signed and counter.width >= 32
        increment = f"i += {step}" if abs(step) > 1 else "i++" if step > 0 else "i--"
        if is_undefined or abs(step) > 4:
            increment = (
                f"i = (T)(({'unsigned long long' if counter.width == 64 else 'unsigned'})i + (T){step % (1 << 64)}ull)"
            )
        near = f"{(start + step * rng.randint(0, 9)) % (1 << 64)}ull"
        body = rng.choice(BODIES).format(small=rng.randint(1, 9), comparison=rng.choice(tuple(COMPARISONS)), near=near)
        if not ends or rng.random() > 0.9:
            body = f"if (in[{SENTINEL_OFFSET} + j] == 0) break; {body}"
        return f"""{{ typedef {counter.name} T; typedef {compared.name} C;
T first = (T)({self.format_operand(start)} + {thread_factor} * t), i = first;
C bound = (C){self.format_operand(bound)};
int j = 0; unsigned *cursor = local;
{rng.choice(("", "", "#pragma unroll 1"))}
for (; (C)i {comparison} bound; {increment}, j++) {{
unsigned distance = {direction} * ((unsigned)i - (unsigned)first);
{body} }}
v = v * 31 + {rng.choice(("0", "j", "(unsigned)i"))}; }}"""


def draw_case(rng):
    loops = _Loops(rng)
    body = "\n".join(rng.draw_list((1, 2, 2), loops.draw_loop))
    parameters = "".join(f", int a{index}" for index in range(len(loops.arguments)))
    source = f"""__global__ void kernel(unsigned *out, unsigned *in, unsigned *zeros{parameters}) {{
unsigned t = threadIdx.x, v = 0, zero = zeros[0], local[{MAX_TRIPS + 2}];
#pragma unroll 1
for (int k = 0; k < {MAX_TRIPS + 2}; k++) local[k] = k + 5;
{body}
out[t] = v + local[v % {MAX_TRIPS}];
}}"""
    values = draw_words(rng, INPUT_WORDS, 1000) + 1
    values[SENTINEL_OFFSET + rng.randint(3, MAX_TRIPS)] = 0
    arguments = np.zeros(THREAD_COUNT, np.uint32), values, np.zeros(1, np.uint32), *loops.arguments
    knowledge = rng.choice(("launch", "launch", "block"))
    return Case(source, (1, 1, 1), (THREAD_COUNT, 1, 1), arguments, knowledge=knowledge, replicates_all=True)
