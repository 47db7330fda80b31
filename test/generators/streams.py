"""Long loops of several operations, in every form of loop, as the compiler splits into streams and strips.

Two names may be one array, at any distance. Some loops send and receive, and some read a word that does not change,
which may lie outside its array if the loop makes no round.
"""

import numpy as np

from generators.case import Case, draw_words

MARGIN = 3  # elements on each side of those that the counter reaches
ARRAYS = ("a", "b", "c", "a", "b", "c", "p", "q")  # `p` and `q` point into the others

# Each goes through `low` to `high - 1`. Those that have no `i` step the pointers `at_a`, `at_b` and so on.
UPWARD = (
    "for (int i = low; i < high; i++) {{ {} }}",
    "for (size_t i = low; i != high; ++i) {{ {} }}",
    "for (unsigned i = low; i + 1 <= high; i += 2) {{ {} }}",
    "for (int i = low; i < (size_t)high; i++) {{ {} }}",
    "if (int i = low; i < high) do {{ {} }} while (++i < high);",
    "for (int left = high - low; left--; STEP(1)) {{ {} }}",
    "for (T *end = a + high; at_a < end; STEP(1)) {{ {} }}",
    "while (at_b != b + high) {{ {} STEP(1); }}",
)
DOWNWARD = (
    "for (int i = high - 1; i >= low; i--) {{ {} }}",
    "for (long long i = high; i-- > low;) {{ {} }}",
    "for (STEP(high - 1 - low); at_c >= c + low; STEP(-1)) {{ {} }}",
)


class _Body:
    def __init__(self, rng, kind, has_counter):
        self.rng = rng
        self.kind = kind
        self.has_counter = has_counter

    def draw_element(self):
        rng = self.rng
        array = rng.choice(ARRAYS)
        offset = rng.choice((0, 0, 0, 0, 1, -1, 2))
        if not self.has_counter:
            return f"at_{array}[{offset}]"
        return f"{array}[{rng.choice((*[f'i + {offset}'] * 12, 'SIZE - 2 - i', 'steady'))}]"

    def draw_operand(self):
        rng = self.rng
        return self.draw_element() if rng.random() < 0.8 else rng.choice(("k", "(T)3", "b[steady]", "q[places[t]]"))

    def draw_expression(self, depth=2):
        rng = self.rng
        if not depth or rng.random() < 0.25:
            return self.draw_operand()
        left, right = self.draw_expression(depth - 1), self.draw_expression(depth - 1)
        operator = rng.choice("+-*" if self.kind == "float" else "+-*^&|")
        forms = (f"({left} {operator} {right})", f"({left} + {right})", f"(T)(-{left} * k + {right})", f"min<T>({left}, {right})")  # fmt: skip
        return rng.choice((forms[0], *forms))

    def draw_guard(self, statements):
        rng = self.rng
        if rng.random() < 0.7:
            return statements
        tests = ["t", "n > 3 && t < 2"]
        if self.has_counter:
            tests += ["i > low && i + 1 < high", "i != low", "i < 17", "i + t < 20", "(unsigned)(i - 5) < 15"]
        otherwise = rng.choice(("", "", "else break;", f"else {self.draw_statement()}"))
        return f"if ({rng.choice(tests)}) {{ {statements} }} {otherwise}"

    def draw_statement(self):
        rng = self.rng
        first, second, value = self.draw_element(), self.draw_element(), self.draw_expression()
        return rng.choice(
            (
                f"{first} = {value};",
                f"{first} = {value};",
                f"{first} {rng.choice('+-')}= {value};",
                f"s {rng.choice('+-')}= {value};",
                f"{{ T old = {first}; {first} = {second}; {second} = old; }}",
                f"{{ T both = {value}; {first} = both; {second} = both * k; u += both; }}",
            )
        )


class _Kernel:
    def __init__(self, rng):
        self.rng = rng
        self.kind = rng.choice(("unsigned", "float", "unsigned", "float", "unsigned short"))
        self.size = rng.choice((30, 30, 80, 600))
        self.threads = rng.choice((1, 2, 3))

    def _draw_bounds(self, for_all):
        """A loop that makes no round has its `steady` index far outside the arrays."""
        rng = self.rng
        low = rng.choice((MARGIN, MARGIN, f"{MARGIN} + n % 3"))
        highs = self.size - 2 * MARGIN, self.size - 2 * MARGIN, f"low + n * {self.size // 10}", "low + 5", "low + n"
        high = rng.choice(highs if for_all else (*highs, "low + 9 * t"))
        steady = rng.choice(("n", "low + 2", "in[5]"))
        return f"int low = {low}, high = {high}, steady = low < high ? {steady} : 1 << 20;"

    def _draw_loop(self, make_body, forms=UPWARD + DOWNWARD):
        form = self.rng.choice(forms)
        return "{ POINTERS; " + form.format(make_body(_Body(self.rng, self.kind, "STEP" not in form))) + " }"

    def draw_work(self):
        loop = self._draw_loop(
            lambda body: body.draw_guard(" ".join(self.rng.draw_list((1, 1, 2, 3), body.draw_statement)))
        )
        again = self.rng.choice(("", "", "for (int twice = 0; twice < n / 3; twice++, swap(p, q))"))
        return f"{{ {self._draw_bounds(for_all=False)} {again}\n{loop} }}"

    def _draw_link(self, *options):
        """A loop whose body is one of some, in which {0} and {1} are elements and {2} is any value."""
        forms = [form for form in UPWARD + DOWNWARD if "+= 2" not in form]
        return self._draw_loop(lambda body: self.rng.choice(options).format(body.draw_element(), body.draw_element(), body.draw_expression(1)), forms)  # fmt: skip

    def draw_chain(self):
        """The words go east, and may come straight back."""
        first = self._draw_link("EAST({2});", "EAST({0}); {1} = {2};", "{{ T v = {2}; EAST(v); {0} = v; }}")
        middle = self._draw_link(
            "EAST(FROM_WEST);",
            "EAST({2} + FROM_WEST);",
            "EAST({0} * k + FROM_WEST);",
            "EAST({2}); {0} = FROM_WEST;",
            "{{ T v = FROM_WEST; EAST({2}); s += v * k; }}",
            "{{ T v = FROM_WEST; {0} = v; EAST(v); }}",
            "{{ T v = FROM_WEST; EAST(v); s += v * {1}; }}",
            "{{ T v = FROM_WEST; {0} += v; EAST({0}); }}",
        )
        last = self._draw_link("{0} = FROM_WEST;", "s += FROM_WEST;", "{0} += FROM_WEST * k;", "FROM_WEST;", "{{ T v = FROM_WEST; {0} = v * v; }}")  # fmt: skip
        return f"{{ {self._draw_bounds(for_all=True)}\nif (t == 0) {first}\nelse if (t < {self.threads - 1}) {middle}\nelse {last} }}"

    def draw_round_trip(self):
        """Each word of one thread may wait for the other's answer to the last."""
        asking = "mesh_send<T>(MESH_EAST, {}); {} = mesh_recv<T>(MESH_EAST);"
        first = self._draw_link(asking.format("{2}", "{0}"), asking.format("s", "s"), asking.format("{0}", "{0}"))
        answer = "mesh_send<T>(MESH_WEST, {});"
        second = self._draw_link(
            answer.format("{2} + FROM_WEST"),
            answer.format("{2}") + "{0} = FROM_WEST;",
            "{{ T v = FROM_WEST; {0} = v; " + answer.format("v") + " }}",
            "{{ T v = FROM_WEST; " + answer.format("{2}") + " {0} = v; }}",
        )
        return f"{{ {self._draw_bounds(for_all=True)}\nif (t == 0) {first}\nelse if (t == 1) {second} }}"

    def draw_overlapped_word(self):
        """A send that may go before the work, and a receive that may go after it."""
        sent = self.rng.choice(("k", "s + k", "a[4] * u", "p[n]"))
        used = self.rng.choice(("u += got;", "c[5] = got;", "k = got;", "q[n] += got;"))
        before, after = self.draw_work(), self.draw_work()
        return f"if (t == 0) {{ {before}\n EAST({sent}); }} else if (t == 1) {{ T got = FROM_WEST; {used}\n{after} }}"

    def draw_phase(self):
        meetings = (
            (self.draw_chain, self.draw_chain, self.draw_round_trip, self.draw_overlapped_word)
            if self.threads > 1
            else ()
        )
        return self.rng.choice((self.draw_work, self.draw_work, self.draw_work, *meetings))()


def draw_case(rng):
    kernel = _Kernel(rng)
    body = "\n".join(rng.draw_list((1, 1, 2), kernel.draw_phase))
    # A float's bits count unless it is a NaN or a zero, whose sign `min` may choose.
    word = "x != x || x == 0 ? 0 : __builtin_bit_cast(unsigned, x)" if kernel.kind == "float" else "x"
    p = rng.choice(("a", "t ? a : b", "c + n % 2", "n > 2 ? b + 1 : c"))
    q = rng.choice(("b", "c + 1", "t == 1 ? a + 1 : c"))
    body = body.replace("POINTERS", "T " + ", ".join(f"*at_{name} = {name} + low" for name in "abcpq"))
    body = body.replace("FROM_WEST", "mesh_recv<T>(MESH_WEST)").replace(" EAST(", " mesh_send<T>(MESH_EAST, ")
    body = body.replace("STEP(", "step(at_a, at_b, at_c, at_p, at_q, ").replace("min<T>", "least")
    source = f"""typedef {kernel.kind} T;
const int SIZE = {kernel.size};
__device__ unsigned word(T x) {{ return {word}; }}
__device__ T least(T x, T y) {{ return {"fminf" if kernel.kind == "float" else "min"}({"x, y" if kernel.kind != "unsigned short" else "+x, +y"}); }}
__device__ void swap(T *&p, T *&q) {{ T *old = p; p = q, q = old; }}
__device__ void step(T *&a, T *&b, T *&c, T *&p, T *&q, int by) {{ a += by, b += by, c += by, p += by, q += by; }}
__global__ void kernel(unsigned *out, unsigned *in, int n) {{
int t = threadIdx.x, places[3] = {{n, 1, (int)in[1]}};
T a[SIZE], b[SIZE], c[SIZE], *p = {p}, *q = {q}, s = in[t], u = 2, k = in[4];
#pragma unroll 1
for (int i = 0; i < SIZE; i++) a[i] = i + t, b[i] = 9 - i % 8, c[i] = i & 3;
{body}
unsigned hash = 0;
#pragma unroll 1
for (int i = 0; i < SIZE; i++) hash = hash * 31 + word(a[i]) * 7 + word(b[i]) * 3 + word(c[i]);
out[3 * t] = hash, out[3 * t + 1] = word(s), out[3 * t + 2] = word(u);
}}"""
    arguments = np.zeros(3 * kernel.threads, np.uint32), draw_words(rng, 8, 20), rng.choice((6, 6, 7, 0, 1))
    knowledge = rng.choice(("block", "launch"))
    machine = rng.choice((*[{}] * 12, {"link_words": 2}, {"stream_setup_cycles": 1, "ramp_cycles": 0}))
    return Case(source, (1, 1, 1), (kernel.threads, 1, 1), arguments, knowledge=knowledge, machine=machine)
