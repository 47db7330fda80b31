"""Kernels whose accesses the mapping rewrites or describes: tiles, shared words, updates in loops, and atomics.

Most cases have the runtime hold words nearby wherever it may. The interpreter then checks every access against the
access descriptors, so a description that leaves a word out is found as surely as a wrong result.
"""

import math

import numpy as np

from generators.case import Case, draw_words

SIZE = 1 << 11  # words of each global array
LOOPS = (
    "for (int k = 0; k < {n}; k++)",
    "for (int k = t; k < {n} + 9; k += 5)",
    "for (unsigned k = 0; k <= y; k++)",
    "for (int k = {n}; k > x; k -= 2)",
    "for (size_t k = block; k != block + {n}; k++)",
    "for (int j = 0; j < 3; j++) for (int k = j; k < min({n}, 2 * j + x); k++)",
    "for (int k = 1; k < 20; k *= 2)",
    "for (int k = 0; k < 9 && a[k + 1] != 3; k++)",
    "for (int k = 0; k < a[t] % 5; k++)",
    "for (int k = 0; k < {n} - 9; k++)",
    "for (int j = 0; j < {n}; j += 3) for (int k = j; k < j + 3; k++)",
    "for (int k = x; k != 2; k++) if (k > {n}) break; else",
)


def _draw_index(rng, depth=2):
    """Any integer."""
    if not depth or rng.random() < 0.3:
        return rng.choice(("k", "x", "y", "t", "g", "gx", "gy", "n", "block", str(rng.randint(0, 9))))
    left, right, number = _draw_index(rng, depth - 1), _draw_index(rng, depth - 1), rng.randint(1, 9)
    forms = (
        *[f"({left} * {number} + {right})"] * 3,
        f"({left} * n + {right})",
        f"({left} - {right})",
        f"((int){left} / {number})",
        f"((int)({left} - 5) % {number})",
        f"((int)({left} - 3) >> {number % 3})",
        f"((unsigned)({left} - 7) / {number})",
        f"({left} ^ {right})",
        f"min(max((int){left} - 1, 0), (int){right})",
        f"((int){left} < (int){right} ? {left} : {number})",
        f"(signed char)({left} * 37)",
        f"((unsigned){left} * 2654435761u >> 26)",
        f"(int)((long long){left} * {right} % 97)",
        f"b[{left} & 63]",
    )
    return rng.choice(forms)


def _draw_guard(rng):
    first = f"(int){_draw_index(rng, 1)} {rng.choice(('<', '>=', '==', '!='))} (int){_draw_index(rng, 1)}"
    second = f"(unsigned)({_draw_index(rng, 1)} - 2) < {rng.randint(1, 9)}"
    return rng.choice(("1", "1", first, second, f"{first} && {second}", f"{first} || {second}", f"!({first} && v & 1)"))


def _draw_loop(rng):
    pragma = rng.choice(("", "#pragma unroll 1\n"))
    return pragma + rng.choice(LOOPS).format(n=rng.choice(("n", rng.randint(1, 12))))


def _draw_reads(rng, w, h):
    kind, count = rng.choice((("unsigned", SIZE), ("unsigned char", 4 * SIZE), ("unsigned long long", SIZE // 2)))
    read = f"((const {kind} *){rng.choice('ab')})"
    access = rng.choice(
        (
            f"v += {read}[{_draw_index(rng)} & {count - 1}];",
            f"{{ int i = {_draw_index(rng)}; if (i >= 0 && i < {count}) v += {read}[i]; }}",
            f"{{ int i = {_draw_index(rng)}; if (i < 1 || i >= {count - 1}) continue; v += {read}[i - 1] * {read}[i + 1]; }}",
        )
    )
    stop = rng.choice(("", "", f"if (!({_draw_guard(rng)})) break;"))
    return [f"{_draw_loop(rng)} {{ {stop} if ({_draw_guard(rng)}) {access} }}"]


def _draw_update(rng, w, h):
    """`own` may be `out`, and then `own[2 * g + n % 2]` may be the word that the loop updates."""
    other = "own[2 * g + n % 2]"
    body = rng.choice(
        (
            "out[2 * g] += a[k & 31];",
            f"out[2 * g] += {other} + k;",
            f"{{ out[2 * g] += k; {other} ^= v; }}",
            f"{{ v += out[2 * g]; if ({_draw_guard(rng)}) out[2 * g] = v + 1; }}",
            f"{{ out[2 * g] = k; if ({_draw_guard(rng)}) break; }}",
            f"{{ v += a[g] + out[2 * g]; {other} += 1; }}",
            "v += a[k < 0 ? 0 : g];",
        )
    )
    return [f"{_draw_loop(rng)} {body}"]


def _draw_stored_value(rng, element, value, inside):
    return rng.choice(
        (
            f"{element} = {inside} ? {value} : {rng.randint(0, 2)};",
            f"if ({inside}) {element} = {value}; else {element} = 0;",
            f"if (!({inside})) {element} = 1; else {element} = {value};",
        )
    )


def _draw_halo(rng, w, h):
    r = rng.randint(1, 2)
    width, height = w + 2 * r, h + 2 * r
    start = rng.choice((f"for (int i = t; i < {width * height}; i += {w * h}) {{ int lx = i % {width}, ly = i / {width};",
                        f"for (int ly = y; ly < {height}; ly += {h}) for (int lx = x; lx < {width}; lx += {w}) {{"))  # fmt: skip
    fill = rng.choice(
        (
            _draw_stored_value(rng, "tile[ly][lx]", "a[py * pitch + px]", "px >= 0 && py >= 0 && px < n + 3"),
            "tile[ly][lx] = a[min(max(py, 0), n) * pitch + min(max(px, 0), n + 2)];",
            "tile[ly][lx] = ((const unsigned char *)b)[(py + 2) * pitch + px + 2];",
        )
    )
    read = rng.choice(
        (
            f"v += tile[y + {rng.randint(0, 2 * r)}][x] + 2 * tile[y + {r}][x + {rng.randint(0, 2 * r)}];",
            f"for (int dy = 0; dy <= {2 * r}; dy++) for (int dx = 0; dx <= {2 * r}; dx++) v += (dx + 1) * tile[y + dy][x + dx];",
            f"if (gx < n) v += tile[{h - 1} - y][x / 2];",
        )
    )
    place = f"int px = gx - x + lx - {r}, py = gy - y + ly - {r};"
    return [f"__shared__ T tile[{height}][{width + rng.randint(0, 1)}];", f"{start} {place} {fill} }}", "__syncthreads();", read]  # fmt: skip


def _draw_tiles(rng, w, h):
    """Round after round. Some fills leave what an earlier round has stored."""
    count, each = w * h, rng.choice((1, 1, 2))
    source = f"{rng.choice('ab')}[first + i + {rng.choice(('0', 'block', 'blockIdx.y * pitch'))}]"
    inside = rng.choice(("first + i < n * 5", "i < 3", "blockIdx.x < 1", "first + i < 4000"))
    fill = rng.choice(
        (
            f"row[i] = {source};",
            _draw_stored_value(rng, "row[i]", source, inside),
            f"if (!first || {inside}) row[i] = {source};",
            f"row[{count * each - 1} - i] = {source};",
        )
    )
    element = rng.choice(("k", f"(k + t) % {count * each}", f"k / {w} * {w} + x", f"{count * each - 1} - k"))
    return [
        rng.choice((f"__shared__ T row[{count * each}];", "DYNAMIC_SHARED(T, row);")),
        f"for (int first = 0; first < {rng.choice(('n * 4', 2 * count * each))}; first += {count * each}) {{",
        f"for (int i = t; i < {count * each}; i += {count}) {{ {fill} }}",
        "__syncthreads();",
        f"for (int k = 0; k < {rng.choice((count * each, f'min(n, {count})'))}; k += {1 + count // 9}) v += (k + 1) * row[{element}];",
        "__syncthreads(); }",
    ]


def _draw_edge_test(rng):
    """Of the round, of the thread, or of both."""
    rounds = ("k", "j", "k + 4 * j", "4 * j - k", "2 * k + 1")
    threads = ("gx", "gy", f"2 * gx + {rng.randint(0, 2)}", f"{rng.randint(0, 9)} - 3 * gy", "t", "block", "n", "v")
    left = rng.choice((rng.choice(rounds), rng.choice(threads), rng.choice(threads), f"gx + {rng.choice(rounds)}"))
    kind = rng.choice(("int", "int", "int", "unsigned", "long long", "unsigned char"))
    relation = rng.choice(("<", "<", "<", "<=", ">", ">=", "==", "!="))
    return f"({kind})({left}) {relation} ({kind}){rng.choice(('n', '(2 * n)', rng.randint(0, 12)))}"


def _draw_edges(rng, w, h):
    """Loads under guards that can leave their loops, for sums that only some threads use."""
    tests = [_draw_edge_test(rng) for _ in range(4)]

    def guard():
        first, second = rng.choice(tests), rng.choice(tests)
        return rng.choice((first, first, f"{first} && {second}", f"{first} && {second}", f"{first} || {second}", f"({first}) != ({second})"))  # fmt: skip

    def step():
        word, total = f"{rng.choice('ab')}[{_draw_index(rng, 1)} & 63]", rng.choice("pq")
        return rng.choice(
            (
                *[f"{total} = 3 * {total} + ({guard()} ? {word} : 1);"] * 3,
                f"if ({guard()}) {total} += {word}; else p ^= k;",
                f"if ({guard()}) own[2 * g] += {word} + out[2 * g];",
                f"if ({guard()} && {word} == 3) {rng.choice(('break', 'continue'))};",
            )
        )

    def use(total):
        return f"if ({guard()}) v += {rng.choice((total, total, f'a[{total} & 63]', f'{total} + j'))};"

    outer = rng.choice(("j < n", "j < 9", "j < 1", "4 * j < n", "j <= y + 2", "j != n"))
    inner = rng.choice(("k = 0; k < 4; k++", "k = 0; k < n; k++", "k = 9; k > 0; k -= 2", "k = x; k < 8; k++", "k = 0; k < 1; k++"))  # fmt: skip
    meeting = rng.choice(("", "", "", "__syncthreads();")) if "y" not in outer else ""
    return [
        "unsigned p = 0, q = t; int j = 0, k = 0;",
        f"for (; {outer}; j++) {{ {meeting} for ({inner}) {{",
        *rng.draw_list((1, 2, 3), step),
        f"}} {rng.choice(('', '', use('q')))} }}",
        use("p"),
        use("q"),
    ]


def _draw_product(rng, w, h):
    """Tiles that are guarded for any size, with one or two results for each thread."""
    each, depth = rng.choice((1, 1, 2)), rng.choice((w, w, 4))
    kind = rng.choice(("int", "unsigned"))
    length = rng.choice(("n", "3 * n", "5 * n + 1"))
    inside = rng.choice(("row < n", "row < n", "row < n && block != 1", "first + c <= row"))
    return [
        f"__shared__ T left[{h * each}][{depth}], right[{depth}][{w}];",
        f"T sum[{each}] = {{}};",
        f"for ({kind} first = 0; first < {length}; first += {depth}) {{",
        f"for ({kind} r = y; r < {h * each}; r += {h}) for ({kind} c = x; c < {depth}; c += {w}) {{ {kind} row = (gy - y) * {each} + r;",
        _draw_stored_value(rng, "left[r][c]", "a[row * pitch + first + c]", f"{inside} && first + c < {length}") + " }",
        f"for ({kind} r = y; r < {depth}; r += {h}) {{",
        _draw_stored_value(rng, "right[r][x]", "b[(first + r) * pitch + gx]", f"first + r < {length} && gx < n") + " }",
        "__syncthreads();",
        f"for (int k = 0; k < {depth}; k++) for (int i = 0; i < {each}; i++) sum[i] += left[y * {each} + i][k] * right[k][x];",
        "__syncthreads(); }",
        f"for (int i = 0; i < {each}; i++) if ({rng.choice(('1', 'gx <= n', f'gy * {each} + i < n && gx < n'))}) v += (i + 1) * sum[i];",
    ]


def _draw_computed_transpose(rng, w, h):
    """In a block that may be square, or may become so when it is folded."""
    side = math.isqrt(w * h)
    if side * side != w * h:
        return _draw_transpose(rng, w, h)
    kind = rng.choice(("T", "T", "unsigned char", "long long"))
    read = rng.choice(
        (
            "v += turned[c][r];",
            f"v += turned[c][{side - 1} - r] + 2 * turned[r][c];",
            "if (c < n - 2) v += turned[c][r] + turned[c][0];",
            f"for (int k = 0; k < {side}; k++) v += (k + 1) * turned[c][k] * turned[r][k];",
            f"\n#pragma unroll 1\nfor (int k = 0; k < {side}; k++) v += (k + 1) * turned[k][r];",
        )
    )
    return [
        f"__shared__ {kind} turned[{side}][{side + rng.randint(0, 1)}]; int r = t / {side}, c = t % {side};",
        f"for (int round = 0; round < {rng.choice((1, 'n / 3'))}; round++) {{",
        f"turned{rng.choice(('[r][c]', '[r][c]', '[c][r]'))} = (a[g] + v) & 15;",
        f"__syncthreads(); {read} v &= 31; __syncthreads(); }}",
    ]


def _draw_transpose(rng, w, h):
    if (w + 8) * w > SIZE // 2:
        return _draw_reads(rng, w, h)
    return [
        f"__shared__ T turned[{w}][{w + 1}];",
        f"for (int j = 0; j < {w}; j += {h}) if (y + j < {w} && gx < n + 2) turned[y + j][x] = a[(y + j + block) * pitch + gx];",
        "__syncthreads();",
        f"for (int j = y; j < {w}; j += {h}) if (gx - x + j < n + 2) v += (j + 1) * turned[x][j];",
    ]


def _draw_global_atomics(rng, w, h):
    """One half of `sums` is added to, and the other keeps maxima."""
    operation, half = rng.choice((("atomicAdd", 0), ("atomicAdd", 0), ("atomicMax", 64)))
    return [f"{_draw_loop(rng)} if ({_draw_guard(rng)}) {operation}(sums + {half} + ({_draw_index(rng)} & 63), v + k);"]


def _draw_shared_atomics(rng, w, h):
    operation, kind = rng.choice(("atomicAdd", "atomicMax")), "unsigned"
    return [
        f"__shared__ {kind} total[2];",
        "if (t == 0) total[0] = 1, total[1] = 2;",
        "__syncthreads();",
        f"{rng.choice(('for (int k = 0; k < 1; k++)', _draw_loop(rng)))} if ({_draw_guard(rng)}) {operation}(total + 1, v + k);",
        rng.choice(("", "atomicAdd(total, t);", "v += total[0];")),
        "__syncthreads();",
        "v += total[1] + 3 * total[0];",
    ]


def _draw_warp_steps(rng, w, h):
    if w * h < 64:
        return _draw_reads(rng, w, h)
    step = rng.choice(
        (
            "{ T u = part[t + d]; __syncwarp(); part[t] += u; __syncwarp(); }",
            "{ if (t < d) part[t] += part[t + d]; __syncwarp(); }",
            "{ if (t < d) part[t] = v = (int)(v + part[t + d]); __syncwarp(); }",
        )
    )
    return [
        f"__shared__ T part[{w * h}];",
        "part[t] = v & 3;",
        "__syncthreads();",
        f"if ({rng.choice(('t < 32', 't < 32 && block != 1'))}) for (int d = {rng.choice((4, 16, 32))}; d; d /= 2) {step.replace('__syncwarp()', '__syncwarp(~0u)')}",
        rng.choice(("if (t == 0) v += part[0];", "__syncthreads(); v += part[t / 8];")),
    ]


PHASES = (
    *(_draw_reads, _draw_reads, _draw_reads, _draw_update, _draw_edges, _draw_edges),
    *(
        _draw_halo,
        _draw_tiles,
        _draw_product,
        _draw_transpose,
        _draw_computed_transpose,
        _draw_global_atomics,
        _draw_shared_atomics,
        _draw_warp_steps,
    ),
)


def draw_case(rng):
    kinds = rng.draw_list((1, 1, 2), lambda: rng.choice(PHASES))
    is_large = {_draw_shared_atomics, _draw_warp_steps} & set(kinds)
    w, h = rng.choice(((8, 8), (64, 1))) if is_large else rng.choice(((4, 2), (3, 3), (4, 4), (7, 1), (2, 5)))
    grid = rng.choice(((2, 1), (1, 1))) if is_large else rng.choice(((2, 2), (3, 1), (1, 1), (5, 1), (2, 3)))
    body = "\n__syncthreads();\n".join("\n".join(["{", *kind(rng, w, h), "v &= 31; }"]) for kind in kinds)
    if "__shared__" not in body and "DYNAMIC" not in body and _draw_edges not in kinds:
        body = body.replace("__syncthreads();", "")
    source = f"""typedef {rng.choice(("unsigned", "unsigned", "float"))} T;
__global__ void kernel(unsigned *out, unsigned *own, unsigned *a, unsigned *b, unsigned *sums, int n, int pitch) {{
int x = threadIdx.x, y = threadIdx.y, t = y * blockDim.x + x, block = blockIdx.y * gridDim.x + blockIdx.x;
int gx = blockIdx.x * blockDim.x + x, gy = blockIdx.y * blockDim.y + y, g = gy * pitch + gx;
unsigned v = t;
{body}
out[2 * g + 1] += v;
}}"""
    a = draw_words(rng, SIZE, 8)
    out = draw_words(rng, SIZE, 8)
    own = rng.choice((out.copy(), out))
    b = rng.choice((a[::-1].copy(), a))
    arguments = out, own, a, b, np.zeros(128, np.uint32), rng.randint(3, 8), grid[0] * w + rng.randint(0, 2)
    knowledge = rng.choice(("launch", "launch", "launch", "block"))
    is_eager = rng.random() < 0.8
    return Case(source, (*grid, 1), (w, h, 1), arguments, 8 * w * h, knowledge, replicates_all=is_eager)
