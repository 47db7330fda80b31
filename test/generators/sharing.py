"""Kernels without races whose threads share memory, as stencils, tiles, trees, flags and warps do.

A kernel is a few phases with barriers between them. Each changes the thread's value `v`.
"""

import numpy as np

from generators.case import Case, draw_words

SIZE = 1 << 10  # words of each global array
COUNTERS = SIZE - 32  # from here on, `spare` holds flags and counters, which start at zero


def _draw_stencil(rng, w, h):
    r, lines = rng.randint(1, 2), []
    if min(w, h) < r:
        return _draw_tree(rng, w, h)
    lines += [f"__shared__ T tile[{h + 2 * r}][{w + 2 * r + rng.randint(0, 1)}];", f"tile[y + {r}][x + {r}] = v;"]
    lines.append(f"if (x < {r}) tile[y + {r}][x] = in[g + 1], tile[y + {r}][x + {w + r}] = in[g + 2];")
    lines.append(rng.choice((f"if (y < {r}) tile[y][x + {r}] = v + 1, tile[y + {h + r}][x + {r}] = v + 2;",
                             f"if (y < {r}) tile[y][x + {r}] = 3; if (y >= {h - r}) tile[y + {2 * r}][x + {r}] = 4;")))  # fmt: skip
    lines.append("__syncthreads();")
    for _ in range(rng.randint(1, 4)):
        dx, dy = rng.choice(((rng.randint(-r, r), 0), (0, rng.randint(-r, r))))
        lines.append(f"v += {rng.randint(1, 3)} * tile[y + {r + dy}][x + {r + dx}];")
    lines.append(f"if (x > 0 && y + 1 < {h}) v += tile[y + {r + 1}][x + {r - 1}];")
    return lines


def _draw_product(rng, w, h):
    reads = rng.choice(("a[y][k] * b[k][x]", "a[y][k]", "b[k][x] + a[k][k]", "a[k][0] * (k + 1)"))
    bound = rng.choice((min(w, h), min(w, h), f"min(n, {min(w, h)})"))
    return [
        f"__shared__ T a[{h}][{w}], b[{h}][{w}];",
        "a[y][x] = v, b[y][x] = in[g + 3];",
        "__syncthreads();",
        f"{rng.choice(('', '#pragma unroll 1'))}\nfor (int k = 0; k < {bound}; k++) v += {reads};",
    ]


def _draw_tree(rng, w, h):
    count = w * h
    top = 1 << (count - 1).bit_length() >> 1
    declaration = rng.choice((f"__shared__ T s[{count}];", "DYNAMIC_SHARED(T, s);"))
    loop = rng.choice(
        (
            f"for (int d = {top}; d; d >>= 1) {{ if (t < d && t + d < {count}) s[t] += s[t + d]; __syncthreads(); }}",
            f"for (int d = 1; d < {count}; d *= 2) {{ if (t % (2 * d) == 0 && t + d < {count}) s[t] += s[t + d]; __syncthreads(); }}",
            f"for (int d = 1; d < {count}; d *= 2) {{ T u = t >= d ? s[t - d] : 0; __syncthreads(); s[t] += u; __syncthreads(); }}",
            f"for (int d = 1; d < {count}; d *= 2) {{ int i = 2 * d * t; if (i + d < {count}) s[i] += s[i + d]; __syncthreads(); }}",
        )
    )
    return [declaration, "s[t] = v;", "__syncthreads();", loop, f"v = s[{rng.choice(('t', 0, count - 1))}];"]


def _draw_permutation(rng, w, h):
    count, each = w * h, rng.choice((1, 1, 2, 3))
    place = rng.choice((f"t + k * {count}", f"t * {each} + k", f"(x * {h} + y) * {each} + k"))
    index = rng.choice(
        (
            f"{count * each - 1} - t",
            f"(t + {rng.randint(1, 9)}) % {count * each}",
            f"x * {h} + y",
            "t / 2",
            f"min(t ^ {rng.choice((1, 2, 4))}, {count - 1})",
            f"t * {each}",
            f"(t * n) % {count}",
            f"y * {w} + {rng.randrange(w)}",
            "max(t - 1, 0)",
        )
    )
    guard = rng.choice(("", "", "if (t & 1)", "if (g < 5 * n)", "if ((int)v & 1)"))
    return [
        f"__shared__ T p[{count * each}];",
        f"for (int k = 0; k < {each}; k++) p[{place}] = v + k;",
        "__syncthreads();",
        f"{guard} v += p[{index}];",
    ]


def _draw_global_exchange(rng, w, h):
    return [
        "__shared__ T first;",
        "if (t == 0) first = v;",
        "spare[g] = v;",
        "__syncthreads();",
        f"v += first + spare[{rng.choice(('g', 'x ? g - 1 : g', f'g - x + {w - 1} - x'))}];",
    ]


def _draw_shuffle(rng, w, h):
    if w * h % 32:
        return _draw_partial_warp(rng, w, h)
    kind, width = rng.choice(("_up", "_down", "_xor", "")), rng.choice((32, 32, 8))
    return [f"{rng.choice(('', '', 'if (t < 32)'))} v += __shfl{kind}_sync(~0u, v, {rng.randint(0, 7)}, {width});"]


def _draw_partial_warp(rng, w, h):
    """Only the first lanes take part, because the block ends there or because the rest go another way."""
    lanes = rng.choice((min(w * h, 32), rng.randint(1, min(w * h, 32))))
    mask, distance = f"{(1 << lanes) - 1}u", rng.randint(1, 5)
    work = rng.choice(
        (
            f"v += __shfl_sync({mask}, v, {rng.randrange(lanes)});",
            f"v += __shfl_sync({mask}, v, (t + {distance}) % {lanes});",
            f"v += __shfl_up_sync({mask}, v, {distance});",
            f"v += __ballot_sync({mask}, (int)v & 1) % 29;",
            f"{{ lane[t] = v; __syncwarp({mask}); v += lane[(t + {distance}) % {lanes}]; }}",
        )
    )
    return [f"__shared__ T lane[{w * h}];", "lane[t] = 0;", "__syncthreads();", f"if (t < {lanes}) {work}"]


def _draw_padding(rng, w, h):
    """It reads elements that nobody wrote, and uses none of them."""
    count, pad = w * h, rng.randint(1, 3)
    stride = rng.choice((1, 1, 2))
    loop = rng.choice(
        (
            f"T next = padded[{pad}];\nPRAGMA for (int k = 0; k < {count}; k++) {{ v += next; next = padded[{pad} + (k + 1) * {stride}]; }}",
            f"T next = padded[{pad + (count - 1) * stride}];\nPRAGMA for (int k = {count - 1}; k >= 0; k--) {{ v += next; next = padded[max({pad} + (k - 1) * {stride}, 0)]; }}",
            f"PRAGMA for (int k = 0; k < {count * stride + pad}; k++) {{ T u = padded[k]; v += k >= {pad} && (k - {pad}) % {stride} == 0 ? u : 0; }}",
            f"T u = padded[{pad} + (t + 1) * {stride}]; v += t + 1 < {count} ? u : 0;",
        )
    )
    return [
        f"__shared__ T padded[{(count + 1) * stride + pad}];",
        f"padded[{pad} + t * {stride}] = (int)v & 3;",
        "__syncthreads();",
        loop.replace("PRAGMA ", rng.choice(("#pragma unroll 1\n", "")) if count <= 16 else "#pragma unroll 1\n"),
    ]


def _draw_delay(rng):
    return rng.choice(("", "for (int k = 0; k < 9; k++) v = (int)(v + in[(int)v & 15]) & 31;"))


def _draw_flag(rng, w, h):
    """Between two barriers, one thread hands a value to another behind a flag."""
    writer = rng.randrange(w * h)
    reader = (writer + rng.randint(1, w * h - 1)) % (w * h)
    flag = rng.choice(("&flag", f"spare + {COUNTERS} + block"))
    raise_it = rng.choice((f"atomicExch({flag}, 1)", f"atomicAdd({flag}, 1)", f"*(volatile unsigned *)({flag}) = 1"))
    poll = rng.choice((f"atomicAdd({flag}, 0)", f"atomicMax({flag}, 0)", f"*(volatile unsigned *)({flag})"))
    return [
        f"__shared__ T note[{w * h}]; __shared__ unsigned flag;",
        f"note[t] = 0; if (t == 0) *({flag}) = 0;",
        "__syncthreads();",
        f"if (t == {writer}) {{ {_draw_delay(rng)} note[t] = v + 1; __threadfence(); {raise_it}; }}",
        f"else if (t == {reader}) {{ while (!{poll}) __nanosleep(1); v += note[{writer}]; }}",
    ]


def _draw_atomics(rng, w, h):
    bins = rng.randint(1, 4)
    operation = rng.choice(("atomicAdd", "atomicMax"))
    return [
        f"__shared__ unsigned bins[{bins}]; __shared__ T beside[{w * h}];",
        f"if (t == 0) for (int k = 0; k < {bins}; k++) bins[k] = 0;",
        "beside[t] = v;",
        "__syncthreads();",
        f"{operation}(bins + t % {bins}, (int)beside[{w * h - 1} - t] & 31);",
        rng.choice(("", f"atomicAdd(spare + {COUNTERS + 8}, t);")),
        "__syncthreads();",
        f"v += bins[{rng.choice((0, f't % {bins}'))}] & 31;",
    ]


def _draw_chain(rng, w, h):
    """The kernel's last phase: each block waits for the one before it, and one thread speaks for its block."""
    count = w * h
    return [
        f"__shared__ T turned[{count}];",
        "turned[t] = v;",
        f"if (t == 0 && block) while (!atomicAdd(spare + {COUNTERS + 16} + block, 0)) __nanosleep(1);",
        "__syncthreads();",
        f"v += turned[{count - 1} - t] + (block ? link[(block - 1) * {count} + {rng.choice(('t', f'{count - 1} - t'))}] : 0);",
        f"if (t == {count - 1}) {{ {_draw_delay(rng)} }}",
        f"link[block * {count} + t] = (int)v & 31;",
        "__threadfence();",
        "__syncthreads();",
        f"if (t == 0) atomicExch(spare + {COUNTERS + 17} + block, 1);",
    ]


PHASES = (
    _draw_permutation,
    _draw_permutation,
    _draw_stencil,
    _draw_product,
    _draw_tree,
    _draw_global_exchange,
    _draw_shuffle,
    _draw_partial_warp,
    _draw_padding,
)
PHASES += (_draw_flag, _draw_atomics)


def _draw_block(rng):
    small = rng.randint(2, 4), rng.randint(1, 4)
    return rng.choice(
        (*[small] * 6, (rng.randint(2, 8), rng.randint(2, 6)), (8, 4), (rng.choice((7, 16, 32, 35, 64)), 1))
    )


def draw_case(rng):
    w, h = _draw_block(rng)
    grid = rng.choice(((1, 1), (1, 1), (1, 1), (2, 1), (1, 2), (2, 2) if w * h <= 16 else (1, 1)))
    phases = rng.draw_list((1, 1, 1, 2, 3), lambda: rng.choice(PHASES)(rng, w, h))
    body = "\n__syncthreads();\n".join("\n".join(["{", *lines, "v = (int)v & 31; }"]) for lines in phases)
    if rng.random() > 0.8:
        body = f"for (int round = 0; round < n; round++) {{\n{body}\n__syncthreads();\n}}"
    in_place = grid == (1, 1) and rng.random() > 0.6
    if in_place:
        body = f"if (t == {rng.randrange(w * h)}) {{ {_draw_delay(rng)} }}\n{body}\n__syncthreads();"
    elif grid != (1, 1) and rng.random() > 0.6:
        body += "\n".join(["\n__syncthreads();", *_draw_chain(rng, w, h)])
    source = f"""typedef {rng.choice(("int", "float", "float", "double", "unsigned char"))} T;
__global__ void kernel(unsigned *out, unsigned *in, unsigned *spare, unsigned *link, int n, int pitch) {{
int x = threadIdx.x, y = threadIdx.y, t = y * blockDim.x + x, block = blockIdx.y * gridDim.x + blockIdx.x;
int g = (blockIdx.y * blockDim.y + y) * pitch + blockIdx.x * blockDim.x + x;
T v = in[{rng.choice(("g", "g * 2", "x * 3 + y", "g + pitch"))}];
{body}
out[g] = (int)v;
}}"""
    values = draw_words(rng, SIZE, 32)
    out, spare, link = (np.zeros(SIZE, np.uint32) for _ in range(3))
    arguments = values if in_place else out, values, spare, link, 2, 2 * w
    knowledge = rng.choice(("block", "block", "launch", "launch", "launch", "nothing"))
    ordered = "atomic" in source or "volatile" in source
    return Case(source, (*grid, 1), (w, h, 1), arguments, 8 * w * h, knowledge, ordered)
