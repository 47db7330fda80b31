"""Ordinary loops over local arrays and FIFOs become streams, however they are written, and keep their meaning."""

import numpy as np
import pytest
from harness import build_image, capture_fault, launch_on, launch_on_both

pytestmark = pytest.mark.slow


N = 400
TIMED = """
extern "C" __global__ void {name}(float *out, int *cycles, float k, int n) {{
    float a[N], b[N], c[N] = {{}};
    int t = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < N; i++) a[i] = i + t, b[i] = i & 7;
    __syncthreads();
    int start = clock64();
    {{ {loop} }}
    cycles[t] = clock64() - start;
#pragma unroll 1
    for (int i = 0; i < N; i++) out[t * N + i] = c[i];
}}"""
PRELUDE = f"""#include <mesh.h>
const int N = {N};
#define WORK(c, a, b) c = 2 * a + (b - a) * k
#define AT(i) WORK(c[i], a[i], b[i])
"""
A = np.arange(N, dtype=np.float32)
B = A % 8
K = 3


def build_loops(loops, threads=1, **settings):
    kernels = (TIMED.format(name=name, loop=loop) for name, loop in loops.items())
    return build_image(PRELUDE + "".join(kernels), threads, at_launch=False, **settings)


def launch_on_interp(*arguments, **options):
    return launch_on("interp", *arguments, **options)


def run_kernel(image, name, threads=1, n=N, launcher=launch_on_interp):
    """Each thread's array `c`, and the cycles of the slowest."""
    arguments = np.zeros((threads, N), np.float32), np.zeros(threads, np.int32), np.float32(K), n
    (out, cycles), _ = launcher(image, 1, threads, *arguments, kernel=name)
    return out, cycles.max()


FORMS = {
    "plain": "for (int i = 0; i < N; i++) AT(i);",
    "down": "for (int i = N - 1; i >= 0; i--) AT(i);",
    "countdown": "for (int i = n; i--;) AT(i);",
    "wide": "for (size_t i = 0; i != n; ++i) AT(i);",
    "narrow": "for (short i = 0; i < N; ++i) AT(i);",
    "tested_last": "int i = 0; do AT(i); while (++i < n);",
    "pointers": "float *p = a, *q = b, *r = c; while (p != a + N) WORK(*r, *p, *q), p++, q++, r++;",
    "pointers_down": "for (float *p = a + n - 1, *q = b + n - 1, *r = c + n - 1; p >= a; p--, q--, r--) WORK(*r, *p, *q);",
    "in_fours": "for (int i = 0; i < N; i += 4) for (int j = 0; j < 4; j++) AT(i + j);",
    "guarded": "for (int i = -1; i <= N; i++) if (i != -1 && i < N) AT(i);",
    "broken_off": "for (int i = 0; i < 2 * N; i++) { if (i >= N) break; AT(i); }",
    "switched": "for (int i = 0; i < N; i++) if (n > t) AT(i);",
}


@pytest.fixture(scope="module")
def forms():
    return build_loops(FORMS)


@pytest.mark.parametrize("name", FORMS)
def test_the_form_of_a_loop_matters_little(forms, name):
    """Its three operations need 2.5 cycles an element as streams, and over 10 one by one."""
    (got,), cycles = run_kernel(forms, name)
    np.testing.assert_array_equal(got, 2 * A + (B - A) * K)
    assert 2.5 * N < cycles < 4 * N


def test_strips_get_shorter_where_sram_is_short():
    """The loop reads the array that it writes, so it needs scratch memory."""
    loop = {"k": "for (int i = 0; i < n; i++) c[i] = (a[i] + c[i]) * (b[i] + c[i] + k);"}
    (got,), roomy = run_kernel(build_loops(loop), "k", launcher=launch_on_both)
    (cramped_got,), cramped = run_kernel(build_loops(loop, machine={"sram_bytes": 6400}), "k")
    _, one_by_one = run_kernel(build_loops(loop, disabled=("form-streams",)), "k")
    np.testing.assert_array_equal([got, cramped_got], [A * (B + K)] * 2)
    assert roomy < cramped < one_by_one


def test_the_machine_decides_whether_streams_pay():
    loop = {"k": FORMS["plain"]}
    slow = {"stream_setup_cycles": 3000}
    assert run_kernel(build_loops(loop, machine=slow), "k")[1] < 3 * slow["stream_setup_cycles"]


def test_two_names_that_may_be_one_array_are_tested_at_run_time():
    loop = "for (int i = 0; i < N - 1; i++) to[i] = (a[i] + 1) * k - a[i] * 2;"
    image = build_loops({"k": f"float *to = n ? c : a + 1; {loop} c[N - 1] = a[N - 1];"})
    (apart,), fast = run_kernel(image, "k", n=1)
    (recurring,), slow = run_kernel(image, "k", n=0)
    np.testing.assert_array_equal(apart[:-1], A[:-1] + K)
    assert recurring[-1] == K * (N - 1)
    assert 2 * fast < slow


def test_a_load_leaves_its_loop_only_if_the_loop_runs():
    loop = "for (int i = 0; i < n; i++) c[i] += a[i] * b[(int)a[5] + (N - n) * 1000];"
    image = build_loops({"k": loop})
    (got,), cycles = run_kernel(image, "k")
    np.testing.assert_array_equal(got, 5 * A)
    assert cycles < 1.2 * N
    assert not run_kernel(image, "k", n=0)[0].any()
    fault = capture_fault(image, 1, 1, np.zeros(N, np.float32), np.zeros(1, np.int32), np.float32(K), 1)
    assert "out of bounds" in str(fault)


SEND = "mesh_send(MESH_EAST, {})"
RECEIVE = "mesh_recv<float>(MESH_WEST)"
# What each thread in the middle of a row of four does, and the `c` of the last two threads.
LINKS = {
    "sum": (SEND.format(f"a[i] + {RECEIVE}"), [0 * A, 3 * A + 3]),
    "relay": (SEND.format(RECEIVE), [0 * A, A]),
    "relay_and_keep": (f"c[i] = {RECEIVE}, {SEND.format('c[i]')}", [A, A]),
    "trade": (f"{SEND.format('a[i]')}, c[i] = {RECEIVE}", [A + 1, A + 2]),
}


@pytest.mark.parametrize("name", LINKS)
def test_loops_on_fifos_keep_the_rate_of_the_links(name):
    middle, expected = LINKS[name]
    each = "for (int i = 0; i < n; i++)"
    loop = f"if (t == 0) {each} {SEND.format('a[i]')}; else if (t < 3) {each} {middle}; else {each} c[i] = {RECEIVE};"
    got, cycles = run_kernel(build_loops({"k": loop}, 4), "k", 4, launcher=launch_on_both)
    np.testing.assert_array_equal(got[2:], expected)
    assert N < cycles < 1.5 * N


def test_a_loop_that_sends_nothing_needs_no_neighbor():
    _, cycles = run_kernel(build_loops({"k": f"for (int i = 0; i < n; i++) {SEND.format('a[i]')};"}, 2), "k", 2, n=0)
    assert cycles < 20


def test_an_echo_is_not_held_back_for_the_next_word():
    ask = f"for (int i = 0; i < N; i++) {SEND.format('k')}, c[i] = k = mesh_recv<float>(MESH_EAST) + 1;"
    echo = f"for (int i = 0; i < N; i++) c[i] = {RECEIVE}, mesh_send(MESH_WEST, c[i]);"
    got, _ = run_kernel(build_loops({"k": f"if (t == 0) {ask} else {echo}"}, 2), "k", 2)
    np.testing.assert_array_equal(got, [A + K + 1, A + K])


def test_a_word_travels_while_its_sender_works():
    work = "for (int i = 1; i < N; i++) c[i] = a[i] / b[i | 1];"
    loop = {"k": f"if (t == 0) {{ {work} {SEND.format('k')}; }} else {{ k = {RECEIVE}; {work.replace('a[i]', 'k')} }}"}
    got, overlapped = run_kernel(build_loops(loop, 2), "k", 2)
    expected, in_turn = run_kernel(build_loops(loop, 2, disabled=("overlap-exchanges",)), "k", 2)
    np.testing.assert_array_equal(got, expected)
    assert overlapped < 0.55 * in_turn
