"""Loops over local arrays, as the compiler turns into streams, unrolls and steps pointers through.

They carry several values, and reach one array by two names. Some calls stand where they fold away.
"""

import numpy as np

from generators.case import Case, draw_words

ARRAYS = ("a", "b", "a", "b", "p", "own")  # `p` is one of the local arrays, and `own` is the thread's global memory
CARRIED = ("s", "u", "w")
OWN_WORDS = 32

RECURSIVE = """__device__ unsigned walk(unsigned x, int depth) {
unsigned seen[4] = {1, 2, 3, 4};
seen[x & 3] = depth ? walk(x / 2, depth - 1) : x;
return seen[x >> 2 & 3];
}
"""


class _Loops:
    def __init__(self, rng):
        self.rng = rng
        self.kind = rng.choice(("unsigned", "float"))
        self.size = rng.choice((8, 8, 14, 26))  # of the arrays; the largest are never held in registers

    def draw_element(self):
        """The counter stays from 1 to size - 2."""
        rng = self.rng
        index = rng.choice(("i", "i", "i", "i", "i", "i + 1", "i - 1", f"{self.size - 1} - i", "2", "i / 2"))
        array = rng.choice(ARRAYS if rng.random() > 0.6 else ARRAYS[:2])
        return f"{array}[{index}]"

    def draw_operand(self):
        rng = self.rng
        return self.draw_element() if rng.random() < 0.75 else rng.choice(("k", "(T)3", *CARRIED, "(T)i"))

    def draw_expression(self):
        rng = self.rng
        operator = rng.choice("+-*" if self.kind == "float" else "+-*^&|")
        shape = rng.choice(("{0}", f"{{0}} {operator} {{1}}", f"{{0}} {operator} {{1}}", "{0} * {1} + {2}"))
        return shape.format(*(self.draw_operand() for _ in range(shape.count("{"))))

    def draw_statement(self):
        rng = self.rng
        one, other = rng.choice(CARRIED), rng.choice(CARRIED)
        first, second = self.draw_element(), self.draw_element()
        return rng.choice(
            (
                lambda: f"{one} += {first};",
                lambda: f"{one} = {other};",
                lambda: f"{one} += {first}; {other} = {one};",
                lambda: f"{other} = {one} = {one} {rng.choice('+*')} {self.draw_operand()};",
                lambda: f"{other} = {one}; {one} += {first};",
                lambda: f"{one} {rng.choice(('+=', '-=', '*=', '='))} {self.draw_expression()};",
                lambda: f"{one} = {first} - {one};",
                lambda: f"{one} = {rng.choice(('min', 'max'))}({one}, {first});",
                lambda: f"{first} = {self.draw_expression()};",
                lambda: f"{first} = {self.draw_expression()};",
                lambda: f"{first} += {self.draw_expression()};",
                lambda: f"{{ T old = {first}; {first} = {second}; {second} = old; }}",
                lambda: f"{{ T old = {self.draw_expression()}; {first} = k; {one} += old; }}",
                lambda: f"if ({first} > {self.draw_operand()}) {rng.choice((f'{one} += k', 'break', 'continue'))};",
            )
        )()

    def draw_header(self):
        rng, last = self.rng, self.size - 2
        top = rng.choice((last, "n", f"min(n + t, {last})", f"{last} - 3 * t", "(int)in[0] % 7"))
        step = rng.choice((1, 1, 1, 2, 3))
        return rng.choice(
            (
                f"for (i = 1; i < (I)({top}); i += {step})",
                f"for (i = {rng.choice((1, '1 + t'))}; i <= (I)({top}); i += {step})",
                f"for (i = {top}; i > 0; i--)",
                f"for (i = {top}; i >= {step}; i -= {step})",
                f"for (i = 1; i != (I)({top}) + 1; i++)",
            )
        )

    def draw_loop(self):
        rng = self.rng
        counter = rng.choice(("int", "int", "unsigned", "long long", "short"))
        statements = rng.draw_list((1, 1, 1, 2, 2, 3), self.draw_statement)
        walks = rng.random() > 0.85
        if walks:
            statements.append(rng.choice(("s += *q++;", "*q++ = k;")))
        pragma = rng.choice(("", "", "", "#pragma unroll 1\n", "#pragma unroll\n"))
        loop = f"{pragma}{self.draw_header()} {{ {' '.join(statements)} }}"
        if rng.random() > 0.85:
            loop = f"for (int twice = 0; twice < {rng.choice((2, 'n / 3'))}; twice++) {{ {'q = b; ' * walks}\n{loop} }}"
        after = rng.choice(("", "", " w += i;"))
        return f"{{ typedef {counter} I; I i = 0; {'T *q = b;' * walks}\n{loop}{after} }}"

    def draw_call(self):
        """The condition folds away with the block, with the launch's arguments, or never."""
        condition = self.rng.choice(("blockDim.x > 64", "n > 99", "gridDim.x > 1", "sizeof(T) > 4", "t == 1"))
        return f"if ({condition}) u += walk(in[t], 2);"


def draw_case(rng):
    loops = _Loops(rng)
    size = loops.size
    lines = rng.draw_list((1, 1, 2), loops.draw_loop)
    calls = rng.random() > 0.9
    if calls:
        lines.insert(rng.randrange(2), loops.draw_call())
    body = "\n".join(lines)
    # A float's bits count unless it is a NaN or a zero, whose sign `min` may choose.
    word = "x" if loops.kind == "unsigned" else "x != x || x == 0 ? 0 : __builtin_bit_cast(unsigned, x)"
    source = f"""typedef {loops.kind} T;
__device__ unsigned word(T x) {{ return {word}; }}
{RECURSIVE * calls}__global__ void kernel(unsigned *out, unsigned *in, unsigned *memory, int n) {{
int t = threadIdx.x;
T a[{size}], b[{size}], *p = {rng.choice(("a", "t ? a : b", "n > 2 ? b : a"))}, *own = (T *)memory + t * {OWN_WORDS};
T s = in[t], u = {rng.choice(("s", "2", "in[3]"))}, w = 1, k = in[4];
#pragma unroll 1
for (int i = 0; i < {size}; i++) a[i] = i + t, b[i] = 9 - i % 8;
{body}
unsigned hash = 0;
#pragma unroll 1
for (int i = 0; i < {size}; i++) hash = hash * 31 + word(a[i]) * 7 + word(b[i]);
out[4 * t] = hash, out[4 * t + 1] = word(s), out[4 * t + 2] = word(u), out[4 * t + 3] = word(w);
}}"""
    threads = rng.choice((1, 2, 3))
    memory = np.arange(threads * OWN_WORDS).astype(np.float32 if loops.kind == "float" else np.uint32).view(np.uint32)
    arguments = np.zeros(4 * threads, np.uint32), draw_words(rng, 8, 20), memory, rng.choice((6, 6, 5, 0, 1))
    return Case(source, (1, 1, 1), (threads, 1, 1), arguments, knowledge=rng.choice(("block", "launch", "nothing")))
