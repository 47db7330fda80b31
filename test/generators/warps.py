"""Kernels whose lanes synchronize in divergent code, rely on running together, take jobs from queues, and poll.

`IN_LOCKSTEP` marks where a kernel relies on its warp running together. It is a `__syncwarp` only on the CPU.
`BLOCK_RANK` numbers the blocks from the last, except on the CPU, so that a block can wait for one that starts later.
"""

import numpy as np

from generators.case import Case, draw_words

INPUT_WORDS = 1 << 10
WORDS_PER_PHASE = 512  # of the global scratch array, for each block
MAX_PHASES = 2
MAX_BLOCKS = 3


def _draw_delay(rng):
    """An expression that is 0, and takes longer in some lanes."""
    return rng.choice(("0", "delay(in, lane % 3)", "delay(in, lane == 0 ? 4 : 0)", "delay(in, lane ? 2 : 0)"))


def _draw_condition(rng):
    return rng.choice((f"lane < {rng.choice((16, 1, 5, 31))}", "lane % 2", "lane / 4 % 2", "in[t] & 1"))


def _draw_partner(rng):
    return rng.choice(("t ^ 16", "t ^ 1", "t ^ 31", "t - lane", f"t - lane + (lane + {rng.randint(1, 9)}) % 32"))


def _declare_array(rng, qualifier=""):
    """`s` has 256 words, in shared or in global memory."""
    return rng.choice((f"__shared__ {qualifier} unsigned s[256];", f"{qualifier} unsigned *s = scratch;"))


def _draw_selection(rng):
    """With enough values it stays a branch, both of whose edges lead to one block."""
    count = rng.choice((9, 2, 12))
    declarations = " ".join(f"unsigned x{k} = in[{k}], y{k} = in[{k} + 20];" for k in range(count))
    copies = " ".join(f"x{k} = y{k};" for k in range(count))
    total = " + ".join(f"x{k} * {k + 1}" for k in range(count))
    form = rng.choice(("if ({0}) {{ {1} }}", "if ({0}) {{}} else {{ {1} }}", "switch ((int)({0})) {{ case 1: case 7: {1} }}"))  # fmt: skip
    return f"{{ {declarations} {form.format(_draw_condition(rng), copies)} v += {total}; }}"


def _draw_duplicate_edges(rng, thread_count):
    selection = _draw_selection(rng)
    steps = [f"s[t] = v + 1; __syncwarp(~0u); v += s[{_draw_partner(rng)}];", selection]
    if rng.random() > 0.5:
        steps.reverse()
    guard = rng.choice(("if (t < 32)", "if (t < 32)", "", "for (int k = 0; k < n; k++, __syncwarp(~0u))"))
    return [f"__shared__ unsigned s[{thread_count}]; s[t] = 0; __syncthreads();", f"{guard} {{ {' '.join(steps)} }}"]


def _draw_both_arms(rng, thread_count):
    partners = _draw_partner(rng), _draw_partner(rng)
    if rng.random() < 0.7:
        arms = [f"s[t] = v + {k}; __syncwarp(~0u); v += {k + 1} * s[{partners[k]}];" for k in range(2)]
    else:
        arms = [f"v += {k + 1} * __shfl_sync(~0u, v + {k}, ({partners[k]}) % 32);" for k in range(2)]
    form = rng.choice(("if (c) {{ {} }} else {{ {} }}", "if (c) {{ {} }} if (!c) {{ {} }}"))
    declarations = f"__shared__ unsigned s[{thread_count}]; s[t] = 0; __syncthreads(); bool c = {_draw_condition(rng)};"
    return [declarations, f"{rng.choice(('', 'if (t < 32)'))} {{ {form.format(*arms)} }}"]


def _draw_reconvergence(rng, thread_count):
    size = rng.choice((64, 40, 100, "n * 20"))
    value = f"v + {_draw_delay(rng)}"
    write = rng.choice(
        (
            f"for (int i = lane; i < {size}; i += 32) own[i] = {value};",
            f"for (int i = {size} - 1 - lane; i >= 0; i -= 32) own[i] = {value};",
            f"if (lane == {rng.randrange(32)}) for (int i = 0; i < {size}; i++) own[i] = i + v;",
            f"own[lane] = {value}; if (lane + 32 < {size}) own[lane + 32] = v;" + f" if (lane < 2) for (int i = 64 + lane; i < {size}; i += 2) own[i] = 1;",
        )
    )  # fmt: skip
    read = rng.choice(
        (
            f"if (lane == {rng.choice((0, 31))}) for (int i = 0; i < {size}; i++) v += own[i];",
            f"v += own[{rng.choice(('lane ^ 1', '31 - lane', '7', 'in[t] % 32', 'in[t]'))}];",
            f"for (int i = lane + 1; i < {size}; i += 32) v += own[i];",
            "atomicAdd(own + in[t], 1); IN_LOCKSTEP; v += own[lane];",
        )
    )
    repeat = rng.choice(("", "", "for (int k = 0; k < n; k++)", "\n#pragma unroll 1\nfor (int k = 0; k < 3; k++)"))
    own = "unsigned *own = s + warp * 128;"
    return [_declare_array(rng), own, f"{repeat} {{ {write} IN_LOCKSTEP; {read} IN_LOCKSTEP; }}"]


def _draw_reduction(rng, value):
    """Over the volatile array `own`. It leaves the warp's result in `total`."""
    step = "{ unsigned u = own[lane] + own[lane + o]; IN_LOCKSTEP; own[lane] = u; IN_LOCKSTEP; }"
    if rng.random() > 0.5:
        step = "{ if (lane < o) own[lane] += own[lane + o]; IN_LOCKSTEP; }"
    pragma = rng.choice(("", "\n#pragma unroll 1\n"))
    loop = f"{pragma}for (int o = {rng.choice((16, 2))}; o; o /= 2) {step}"
    return f"own[lane] = {value} + {_draw_delay(rng)}; IN_LOCKSTEP; {loop} unsigned total = own[0]; IN_LOCKSTEP;"


def _draw_work_queue(rng, thread_count):
    pop = rng.choice(
        (
            "job = atomicAdd(&next, 1);",
            "job = atomicAdd(&next, n) / n;",
            "{ unsigned seen = 0; do { job = seen; seen = atomicCAS(&next, job, job + 1); } while (seen != job); }",
            "{ while (atomicCAS(&lock, 0, 1)) __nanosleep(1); job = atomicAdd(&next, 1); atomicExch(&lock, 0); }",
        )
    )
    share = rng.choice(
        ("job = __shfl_sync(~0u, job, 0);", "if (lane == 0) own[100] = job; IN_LOCKSTEP; job = own[100]; IN_LOCKSTEP;")
    )
    work = f"{_draw_reduction(rng, 'in[job * 32 + lane]')} if (lane == 0) results[job] = total;"
    return [
        _declare_array(rng, "volatile"),
        "volatile unsigned *own = s + warp * 128; __shared__ unsigned next, lock, results[4];",
        "own[32 + lane] = 0; if (t == 0) next = lock = 0; __syncthreads();",
        f"while (true) {{ unsigned job = 0; if (lane == 0) {pop} {share} if (job >= 4) break; {work} }}",
        "__syncthreads(); v += results[t % 4];",
    ]


def _draw_volatile_reduction(rng, thread_count):
    reduction = _draw_reduction(rng, "v % 64")
    forms = (f"{reduction} v += total;", f"while (true) {{ {reduction} if (total < 9) break; v = v % 64 / 4; }}")
    own = "volatile unsigned *own = s + warp * 128; own[32 + lane] = 0; __syncthreads();"
    return [_declare_array(rng, "volatile"), own, rng.choice(forms)]


def _draw_wait(rng, word, target):
    return rng.choice(
        (
            f"while (atomicAdd({word}, 0) < {target}) __nanosleep(1);",
            f"while (*(volatile unsigned *)({word}) < {target}) __nanosleep(1);",
            f"while (*({word}) < {target}) {{ __threadfence(); __nanosleep(1); }}",
            f"while (*({word}) < {target}) __nanosleep(1);",
            f"for (int k = 0; k < 1000000; k++) {{ __threadfence(); if (*({word}) >= {target}) break; __nanosleep(1); }}",
        )
    )


def _draw_polled_counter(rng, thread_count):
    waiting_count = rng.choice((1, 3, thread_count // 2))
    wait = _draw_wait(rng, "&count", thread_count - waiting_count)
    add = f"atomicAdd(&count, 1 + {_draw_delay(rng)});"
    forms = (f"if (t >= {waiting_count}) {add} else {wait}", f"if (t < {waiting_count}) {wait} {add}")
    return ["__shared__ unsigned count; if (t == 0) count = 0; __syncthreads();", rng.choice(forms), "__syncthreads(); v += count;"]  # fmt: skip


def _draw_reduction_after_wait(rng, thread_count):
    """The last warp releases the first, all of whose lanes wait, or else only one."""
    wait = f"{rng.choice(('', 'if (lane == 0)'))} {_draw_wait(rng, '&ready', 1)} IN_LOCKSTEP;"
    return [
        "__shared__ volatile unsigned s[256]; __shared__ unsigned ready; volatile unsigned *own = s + warp * 128;",
        "own[32 + lane] = 0; if (t == 0) ready = 0; __syncthreads();",
        f"if (t == {thread_count - 1}) atomicExch(&ready, 1 + delay(in, {rng.randint(0, 9)}));",
        f"if (warp == 0) {{ {wait} {_draw_reduction(rng, 'v')} v += total; }}",
    ]


def _draw_block_chain(rng, thread_count):
    signal = rng.choice(("link[0] = 1;", "atomicExch(link, 1);"))
    return [
        f"if (t == 0) {{ if (BLOCK_RANK) {{ {_draw_wait(rng, 'link - 2', 1)} __threadfence(); v += link[-1]; }}",
        f"link[1] = v; __threadfence(); {signal} }}",
    ]


PHASES = (
    *(_draw_duplicate_edges, _draw_both_arms, _draw_reconvergence, _draw_reconvergence),
    *(_draw_work_queue, _draw_volatile_reduction, _draw_polled_counter, _draw_block_chain),
    _draw_reduction_after_wait,
)


def draw_case(rng):
    thread_count = rng.choice((32, 64))
    kinds = []

    def draw_phase():
        kinds.append(rng.choice(PHASES))
        index = f"({len(kinds) - 1} * {MAX_BLOCKS} + BLOCK_RANK)"
        pointers = f"unsigned *scratch = memory + {index} * {WORDS_PER_PHASE}, *link = links + {index} * 2;"
        return "\n".join(["{", pointers, *kinds[-1](rng, thread_count), "}"])

    body = "\n__syncthreads();\n".join(rng.draw_list((1, 1, MAX_PHASES), draw_phase))
    block_count = rng.randint(2, MAX_BLOCKS) if _draw_block_chain in kinds else 1
    source = f"""__device__ unsigned delay(unsigned *in, int load_count) {{
unsigned zero = 0;
for (int k = 0; k < load_count; k++) zero = in[zero + 1] / 32;
return zero;
}}
__global__ void kernel(unsigned *out, unsigned *in, unsigned *memory, unsigned *links, int n) {{
int t = threadIdx.x, lane = t % 32, warp = t / 32;
unsigned v = in[t + 64];
{body}
out[BLOCK_RANK * {thread_count} + t] = v;
}}"""
    out = np.zeros(block_count * thread_count, np.uint32)
    memory = np.zeros(MAX_PHASES * MAX_BLOCKS * WORDS_PER_PHASE, np.uint32)
    return Case(
        source,
        (block_count, 1, 1),
        (thread_count, 1, 1),
        (out, draw_words(rng, INPUT_WORDS, 32), memory, np.zeros(MAX_PHASES * MAX_BLOCKS * 2, np.uint32), 2),
        knowledge=rng.choice(("launch", "launch", "block")),
        ordered=any(word in source for word in ("atomic", "volatile", "__nanosleep")),
        compared_buffer_count=2,
        max_cycles=60_000,
    )
