"""Random C functions without undefined behaviour: signed arithmetic wraps through unsigned, divisors and shifts are
guarded, indices are reduced, and every loop is bounded. Each folds all its variables into one hash."""

import numpy as np

from generators.case import Case, draw_words

INTEGERS = {
    "signed char": 8,
    "unsigned char": 8,
    "short": 16,
    "unsigned short": 16,
    "int": 32,
    "unsigned": 32,
    "long long": 64,
    "unsigned long long": 64,
}
WIDE = ("int", "int", "unsigned", "long long", "unsigned long long")
FLOATS = ("float", "float", "double")
INPUTS = 32
SCRATCH = 8  # words of global memory for each thread

PRELUDE = """
typedef unsigned long long u64;
struct Pair { int a; short b; float c; unsigned char d[3]; };
template <class T> __device__ T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : a / b; }
template <class T> __device__ T rest(T a, T b) { return b == 0 || b == T(-1) ? a : a % b; }
template <class T> __device__ T tame(T v) { return v > -1e9f && v < 1e9f ? v : T(0.5); }
__device__ u64 mix(u64 h, u64 v) { return (h ^ v) * 0x100000001b3ull + (h >> 29); }
__device__ u64 bits(double v) { u64 b; memcpy(&b, &v, 8); return b; }
"""


class _Function:
    def __init__(self, rng, helpers):
        self.rng, self.helpers = rng, helpers
        self.integers, self.floats, self.arrays, self.counters = {}, {}, {}, ["t"]
        self.labels = 0

    def draw_literal(self):
        rng = self.rng
        edge = rng.choice((0, 1, 2, 3, 7, 8, 31, 32, 127, 255, 1000, 0x7FFF, 0x7FFFFFFF, 0xFFFFFFFF, 1 << 40))
        return f"({rng.choice(('', '', '-'))}{rng.choice((edge, edge, rng.getrandbits(rng.choice((4, 16, 31)))))}ll)"

    def index(self, size):
        rng = self.rng
        return str(rng.randrange(size)) if rng.random() < 0.4 else f"(unsigned)({self.draw_integer(1)}) % {size}"

    def draw_lvalue(self, floating=False):
        rng = self.rng
        arrays = [name for name, (kind, _) in self.arrays.items() if (kind in FLOATS) == floating]
        roll = rng.random()
        if roll < 0.2 and arrays:
            name = rng.choice(arrays)
            return f"{name}[{self.index(self.arrays[name][1])}]"
        if roll < 0.3:
            return "pair.c" if floating else rng.choice(("pair.a", "pair.b", f"pair.d[{self.index(3)}]"))
        if roll < 0.4 and not floating:
            return rng.choice(("*p", f"own[{self.index(SCRATCH)}]"))
        return rng.choice(list(self.floats if floating else self.integers))

    def draw_integer(self, depth):
        rng, kind = self.rng, self.rng.choice(WIDE)
        if depth <= 0:
            roll = rng.random()
            if roll < 0.3:
                return rng.choice(self.counters)
            return f"({kind}){self.draw_literal()}" if roll < 0.5 else rng.choice(list(self.integers))

        def draw_operand():
            return f"({kind})({self.draw_integer(depth - rng.choice((1, 1, 2)))})"

        unsigned, width = "u64" if "long" in kind else "unsigned", INTEGERS[kind]
        return rng.choice(
            [
                *[lambda: f"({kind})(({unsigned}){draw_operand()} {rng.choice('+-*+')} ({unsigned}){draw_operand()})"]
                * 3,
                lambda: f"({draw_operand()} {rng.choice('&|^')} {draw_operand()})",
                lambda: f"{rng.choice(('quotient', 'rest'))}<{kind}>({draw_operand()}, {draw_operand()})",
                lambda: (
                    f"({draw_operand()} {rng.choice('/%')} ({kind}){rng.choice((2, 3, 7, 8, 10, 64, 1000, 65537, -5))})"
                ),
                lambda: (
                    f"({draw_operand()} >> {rng.choice((rng.randrange(width), f'({draw_operand()} & {width - 1})'))})"
                ),
                lambda: (
                    f"({kind})(({unsigned}){draw_operand()} << {rng.choice((rng.randrange(width), f'({draw_operand()} & {width - 1})'))})"
                ),
                lambda: f"({rng.choice(list(INTEGERS))}){draw_operand()}",
                lambda: f"({rng.choice('~!')}{draw_operand()})",
                lambda: f"({self.draw_condition(depth - 1)} ? {draw_operand()} : {draw_operand()})",
                lambda: self.draw_condition(depth - 1),
                lambda: f"({rng.choice(('int', 'long long'))})tame({self.draw_float(depth - 1)})",
                lambda: f"in[{self.index(INPUTS)}]",
                self.draw_lvalue,
                self.draw_lvalue,
            ]
        )()

    def draw_float(self, depth):
        rng, kind = self.rng, self.rng.choice(FLOATS)
        if depth <= 0:
            return rng.choice((f"({kind})({rng.randint(-40, 40) / 7:.3f})", *self.floats))
        return rng.choice(
            [
                *[lambda: f"({self.draw_float(depth - 1)} {rng.choice('+-*+/')} {self.draw_float(depth - 1)})"] * 3,
                lambda: f"({kind})({self.draw_integer(depth - 1)})",
                lambda: f"({kind})(-{self.draw_float(depth - 1)})",
                lambda: (
                    f"{rng.choice(('fabs', 'floor', 'sqrt'))}{'f' * (kind == 'float')}({self.draw_float(depth - 1)})"
                ),
                lambda: (
                    f"({self.draw_condition(depth - 1)} ? {self.draw_float(depth - 1)} : {self.draw_float(depth - 1)})"
                ),
                lambda: self.draw_lvalue(floating=True),
            ]
        )()

    def draw_condition(self, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.3:
            return f"({self.draw_condition(depth - 1)} {rng.choice(('&&', '||'))} {self.draw_condition(depth - 1)})"
        side = self.draw_float if rng.random() < 0.2 else self.draw_integer
        return f"({side(depth)} {rng.choice(('<', '<=', '>', '>=', '==', '!='))} {side(depth - 1)})"

    def draw_body(self, depth, in_loop):
        return "{\n" + "".join(self.rng.draw_list((1, 2, 3), lambda: self.draw_statement(depth, in_loop) + "\n")) + "}"

    def draw_loop(self, depth):
        rng, counter = self.rng, f"i{len(self.counters)}"
        bound = rng.choice((str(rng.randint(0, 9)), f"(int)((unsigned)({self.draw_integer(1)}) % 6)"))
        self.counters.append(counter)
        body = self.draw_body(depth - 1, True)
        self.counters.pop()
        return rng.choice(
            (
                f"for (int {counter} = 0; {counter} < {bound} && {counter} < 9; {counter}++) {body}",
                f"for (int {counter} = 0, end = {bound}; {counter} < end; {counter} += {rng.randint(1, 2)}) {body}",
                f"for (int {counter} = {bound}; {counter} > 0; {counter}{rng.choice(('--', ' >>= 1'))}) {body}",
                f"{{ int {counter} = {bound}; do {body} while (--{counter} > 0); }}",
            )
        )

    def draw_array_loop(self):
        """What the compiler may turn into streams."""
        rng = self.rng
        kind = self.arrays[rng.choice(list(self.arrays))][0]
        names = [name for name, (other, _) in self.arrays.items() if other == kind]
        size = min(self.arrays[name][1] for name in names) - 1
        a, b, c = (f"{rng.choice(names)}[k{rng.choice(('', '', ' + 1'))}]" for _ in range(3))
        count = rng.choice((size, f"(unsigned)t % {size}"))
        scalar = rng.choice(list(self.floats)) if kind in FLOATS else "3u"
        work = rng.choice(
            (f"{a} = {b}", f"{a} = {scalar}", f"{a} = {b} + {c}", f"{a} += {scalar} * {b}", f"sum += {a} * {b}")
        )
        if kind not in FLOATS and kind != "unsigned":
            work = f"{a} = {b}"
        check = f"h = mix(h, {'bits(tame(sum))' if kind in FLOATS else 'sum'});"
        return f"{{ {kind} sum = 1; for (int k = 0, n = {count}; k < n; k++) {work}; {check} }}"

    def draw_statement(self, depth, in_loop):
        rng = self.rng
        simple = [
            *[lambda: f"{self.draw_lvalue()} {rng.choice(('=', '=', '^=', '|=', '&='))} {self.draw_integer(3)};"] * 3,
            lambda: f"{self.draw_lvalue(floating=True)} = tame({self.draw_float(3)});",
            lambda: f"h = mix(h, {self.draw_integer(2)});",
            lambda: (
                f"p = {self.draw_condition(1)} ? &pair.a : {rng.choice((f'own + {self.index(SCRATCH)}', '&pointed'))};"
            ),
            lambda: "{ Pair old = pair; pair = other; other = old; }",
            self.draw_array_loop,
        ]
        if self.helpers:
            simple.append(
                lambda: f"pair = {rng.choice(self.helpers)}(&other, p, {self.draw_integer(1)}, {rng.randint(0, 2)});"
            )
        if in_loop:
            simple.append(lambda: f"if {self.draw_condition(1)} {rng.choice(('break', 'continue'))};")
        if depth <= 0 or rng.random() < 0.55:
            return rng.choice(simple)()
        self.labels += 1
        label = f"skip{self.labels}"
        return rng.choice(
            [
                lambda: f"if {self.draw_condition(2)} {self.draw_body(depth - 1, in_loop)}",
                lambda: (
                    f"if {self.draw_condition(1)} {self.draw_body(depth - 1, in_loop)} else {self.draw_body(depth - 1, in_loop)}"
                ),
                lambda: self.draw_loop(depth),
                lambda: self.draw_loop(depth),
                lambda: f"if {self.draw_condition(1)} goto {label};\n{self.draw_body(depth - 1, in_loop)}\n{label}:;",
                lambda: (
                    f"switch (({self.draw_integer(1)}) & 3) {{ case 0: {self.draw_body(depth - 1, in_loop)} "
                    f"case 2: {self.draw_body(0, in_loop)} break; default: {self.draw_body(0, in_loop)} }}"
                ),
            ]
        )()

    def text(self, name):
        rng, lines = self.rng, []
        for k in range(rng.choice((3, 3, 6, 24))):  # the most are more than the registers hold
            kind = self.integers[f"v{k}"] = rng.choice((*INTEGERS, *WIDE))
            lines.append(f"{kind} v{k} = {rng.choice((self.draw_literal(), f'in[(t + {k}) % {INPUTS}]', f'in[{k}]'))};")
        for k in range(rng.randint(1, 4)):
            kind = self.floats[f"f{k}"] = rng.choice(FLOATS)
            lines.append(f"{kind} f{k} = (int)(in[(t + {k}) % {INPUTS}] % 64) * 0.37f - 9;")
        for k in range(rng.randint(1, 3)):
            kind, size = self.arrays[f"a{k}"] = (
                rng.choice(("unsigned", "float", "float", "short", "double")),
                rng.choice((3, 6, 30)),
            )
            lines.append(f"{kind} a{k}[{size}]; for (int k = 0; k < {size}; k++) a{k}[k] = k * {k + 2} + t;")
        lines.append("Pair pair = {t, 2, 0.5f, {1, 2, 3}}, other = {}; int pointed = 7, *p = &pointed; u64 h = 0;")
        lines += rng.draw_list(range(1, 6), lambda: self.draw_statement(3, False))
        lines += [
            f"h = mix(h, {each});" for each in (*self.integers, "pointed", "pair.a", "pair.b", "pair.d[2]", "other.a")
        ]
        lines += [f"h = mix(h, bits({each}));" for each in (*self.floats, "pair.c")]
        lines += [
            f"for (int k = 0; k < {size}; k++) h = mix(h, bits(tame<double>({name}[k])));"
            for name, (_, size) in self.arrays.items()
        ]
        return (
            f"__device__ u64 {name}(int t, const unsigned *in, int *own) {{\n" + "\n".join(lines) + "\nreturn h;\n}\n"
        )


def _draw_helper(rng, name):
    again = f"if (depth) r = {name}(&r, p, x / 3 + r.b, depth - 1);" if rng.random() < 0.5 else ""
    change = f"q->b ^= x >> {rng.randrange(40)}; *p ^= q->d[(unsigned)x % 3];"
    return f"__device__ Pair {name}(Pair *q, int *p, long long x, int depth) {{ Pair r = *q; {change} {again} r.a ^= x; return r; }}\n"


def draw_case(rng):
    helpers = [f"helper{k}" for k in range(rng.randint(0, 2))]
    source = PRELUDE + "".join(_draw_helper(rng, name) for name in helpers) + _Function(rng, helpers).text("compute")
    source += f"""__global__ void kernel(unsigned *out, unsigned *in, unsigned *scratch) {{
((u64 *)out)[threadIdx.x] = compute(threadIdx.x, in, (int *)scratch + threadIdx.x * {SCRATCH});
}}"""
    threads = rng.choice((2, 3, 5, 19))
    inputs = draw_words(rng, INPUTS, 1 << 32) >> draw_words(rng, INPUTS, 32)
    arguments = np.zeros(2 * threads, np.uint32), inputs, np.arange(threads * SCRATCH, dtype=np.uint32)
    return Case(source, (1, 1, 1), (threads, 1, 1), arguments)
