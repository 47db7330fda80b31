"""Random sequences of <mesh.h> calls, each with its meaning in NumPy, on random blocks and machines.

The interpreter moves each word link by link, and fails if two ever meet.
"""

import numpy as np

from generators.case import Case
from generators.tape import Tape

AXES = {"MESH_ROW": (2,), "MESH_COLUMN": (1,), "MESH_BLOCK": (0, 1, 2)}
REDUCTIONS = {"MESH_SUM": np.sum, "MESH_MIN": np.min, "MESH_MAX": np.max}
TYPES = {"int": np.int32, "unsigned": np.uint32, "float": np.float32, "double": np.float64, "short": np.int16}
TYPES |= {"long long": np.int64, "unsigned char": np.uint8}
LENGTH = 60  # of each thread's two arrays


def _shift_values(values, dx, dy, edge=None):
    """What each thread gets from (x + dx, y + dy)."""
    rolled = np.roll(values, (-dy, -dx), (1, 2))
    if edge is None:
        return rolled
    y, x = np.indices(values.shape[1:3])
    inside = (x + dx >= 0) & (x + dx < values.shape[2]) & (y + dy >= 0) & (y + dy < values.shape[1])
    return np.where(inside.reshape(1, *inside.shape, *[1] * (values.ndim - 3)), rolled, edge)


def _group_by_member(values, axis):
    """A view or a copy with the members of the axis first, and the function that undoes that."""
    moved = np.moveaxis(values, AXES[axis], range(len(AXES[axis])))
    flat = moved.reshape(-1, *moved.shape[len(AXES[axis]) :])
    return flat, lambda each: np.moveaxis(each.reshape(*moved.shape[:-1], -1), range(len(AXES[axis])), AXES[axis])


def _draw_call(rng, a, b, block, run_time):  # noqa: C901 (one flat case for each call)
    """Gives the statement, and changes the arrays as it would."""

    def given(value):
        return f"({value} + zero)" if rng.random() < run_time else str(value)

    far = max(block[:2]) + 1
    dx, dy = (rng.choice((0, 0, 1, -1, 1, -1, 2, -3, rng.randint(-far, far))) for _ in range(2))
    offsets, axis, operation = f"{given(dx)}, {given(dy)}", rng.choice(list(AXES)), rng.choice(list(REDUCTIONS))
    i, j, n = rng.randrange(LENGTH), rng.randrange(LENGTH), rng.choice((0, 1, 2, 3, 9, 16, 31, LENGTH))
    members, restore = _group_by_member(a, axis)
    root = rng.randrange(len(members))
    reduced = np.broadcast_to(REDUCTIONS[operation](a, axis=AXES[axis], keepdims=True), a.shape).astype(a.dtype)
    from_root = restore(np.broadcast_to(members[root], members.shape))
    match rng.choice(range(13)):
        case 0:
            b[..., j] = _shift_values(a[..., i], dx, dy, b[..., j])
            return f"b[{j}] = mesh_shift(a[{i}], {offsets}, b[{j}]);"
        case 1:
            b[..., j] = _shift_values(a[..., i], dx, dy)
            return f"b[{j}] = mesh_rotate(a[{i}], {offsets});"
        case 2:
            b[..., j] = from_root[..., i]
            return f"b[{j}] = mesh_broadcast(a[{i}], {axis}, {given(root)});"
        case 3:
            b[..., j] = reduced[..., i]
            return f"b[{j}] = mesh_allreduce(a[{i}], {operation}, {axis});"
        case 4 | 5 as which:
            name, target = rng.choice((("a", a), ("b", b)))
            target[..., :n] = _shift_values(a[..., :n], dx, dy, target[..., :n] if which == 4 else None)
            return f"mesh_{'shift' if which == 4 else 'rotate'}_n({name}, a, {given(n)}, {offsets});"
        case 6:
            a[..., :n] = from_root[..., :n]
            return f"mesh_broadcast_n(a, {given(n)}, {axis}, {given(root)});"
        case 7:
            a[..., :n] = reduced[..., :n]
            return f"mesh_allreduce_n(a, {given(n)}, {operation}, {axis});"
        case 8:
            first = restore(
                np.broadcast_to(np.arange(len(members)).reshape(-1, *[1] * (members.ndim - 1)) == 0, members.shape)
            )
            a[..., :n] = np.where(first, reduced, 1)[..., :n]
            index = {"MESH_ROW": "threadIdx.x", "MESH_COLUMN": "threadIdx.y", "MESH_BLOCK": "me"}[axis]
            return f"mesh_reduce_n(a, {given(n)}, {operation}, {axis}); if ({index}) for (int k = 0; k < {n}; k++) a[k] = 1;"
        case 9 if len(members) <= LENGTH:
            count, n = len(members), rng.randint(1, LENGTH // len(members))
            blocks = members[..., : count * n].reshape(*members.shape[:-1], count, n)
            b[..., : count * n] = restore(np.swapaxes(blocks, 0, -2))
            return f"mesh_alltoall_n(b, a, {given(n)}, {axis});"
        case 10:
            r = rng.randint(0, 3)
            for k, (y, x) in enumerate(np.ndindex(2 * r + 1, 2 * r + 1)):
                b[..., k] = _shift_values(a[..., i], x - r, y - r, b[..., k])
            return f"mesh_exchange(b, a[{i}], {given(r)});"
        case 11:
            b[..., j] = _shift_values(a[..., i], -1, 0, b[..., j])
            return f"if (threadIdx.x + 1 < blockDim.x) mesh_send(MESH_EAST, a[{i}]); if (threadIdx.x) b[{j}] = mesh_recv<T>(MESH_WEST);"
        case _:
            return "__syncthreads();"


def draw_case(rng):
    block = rng.choice(
        (
            (rng.randint(1, 7), rng.randint(1, 7), 1),
            (rng.randint(2, 7), rng.randint(2, 7), 1),
            (rng.randint(8, 40), rng.randint(1, 2), 1),
            (rng.randint(1, 2), rng.randint(8, 30), 1),
            (rng.randint(1, 4), rng.randint(1, 4), rng.randint(2, 3)),
        )
    )
    machine = {
        "hop_cycles": rng.choice((1, 1, 2, 3)),
        "ramp_cycles": rng.choice((1, 2, 2)),
        "colours": rng.choice((2, 4, 8, 24, 24)),
    }
    machine |= rng.choice(({}, {"width": 12, "height": 16}, {"width": 20, "height": 9}))
    machine |= rng.choice(({}, {"link_words": 2}, {"link_words": 4, "simd_move": 4, "background_takes_core": "false"}))
    kind, run_time = rng.choice(("int", "float", *TYPES)), rng.choice((0, 0, 0, 0.3))
    start = np.random.default_rng(rng.getrandbits(32)).integers(0, 100, (*block[::-1], 2, LENGTH)).astype(TYPES[kind])
    expected, rounds = start.copy(), rng.choice((1, 1, 3))
    a, b = expected[..., 0, :], expected[..., 1, :]

    def step(tape):
        call = _draw_call(tape, a, b, block, run_time)
        a[...] = (a.astype(np.int64) + b.astype(np.int64)) & 63
        return f"{call}\nfor (int k = 0; k < {LENGTH}; k++) a[k] = ((int)a[k] + (int)b[k]) & 63;"

    lines = rng.draw_list((1, 2, 3, 4, 7), lambda: step(rng))
    for choices in rng.choices[-1] * (rounds - 1):  # the later rounds make the same calls
        step(Tape(choices=choices))
    arrays = rng.choice(
        (
            *[
                f"T a[{LENGTH}], b[{LENGTH}]; for (int k = 0; k < {LENGTH}; k++) a[k] = own[k], b[k] = own[{LENGTH} + k];"
            ]
            * 3,
            f"T *a = own, *b = own + {LENGTH};",
        )
    )
    body = "\n".join(lines)
    source = f"""typedef {kind} T;
__global__ void kernel(T *data, int zero) {{
int me = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
T *own = data + me * {2 * LENGTH};
{arrays}
for (int round = 0; round < {rounds} + zero; round++) {{
for (int k = 0; k < me * 7 % 11 * (round + 1); k++) clock64();  // the threads drift apart
{body}
}}
for (int k = 0; k < {LENGTH}; k++) own[k] = a[k], own[{LENGTH} + k] = b[k];
}}"""
    knowledge = "block" if rng.random() < 0.9 else "nothing"
    return Case(source, (1, 1, 1), block, (start, 0), knowledge=knowledge, machine=machine, expected=[expected])
