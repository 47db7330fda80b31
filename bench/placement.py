"""The last of 12 launches with the blocks placed by their traffic, and with them in row-major order."""

import contextlib
import math
from collections.abc import Callable, Generator, Iterator
from unittest import mock

import numpy as np
from measure import print_table

from meshcc.compiler import compile_source
from meshcc.runtime import Device, DeviceArray
from meshcc.runtime.planning.seats import Seats
from meshcc.sim.target.image import GridMapping

LAUNCHES = 12
# The barrier keeps each block a rectangle.
SOURCE = """
__global__ void box(float *out, const float *in, int n) {
    int x = blockIdx.x * 4 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * 4 + threadIdx.z;
    int i = ((z + 1) * (n + 2) + y + 1) * (n + 2) + x + 1, plane = (n + 2) * (n + 2);
    out[i] = in[i - 1] + in[i + 1] + in[i - n - 2] + in[i + n + 2] + in[i - plane] + in[i + plane] - in[i];
    __syncthreads();
}
__global__ void ring(float *out, const float *in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[(i + n - blockDim.x) % n] + in[(i + blockDim.x) % n] - in[i];
    __syncthreads();
}
__global__ void sparse(float *out, const float *in, const int *columns) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 4; k++) sum += in[columns[4 * i + k]];
    out[i] = sum;
    __syncthreads();
}
"""


def _draw_irregular_columns(blocks: int, rows_per_block: int) -> np.typing.NDArray[np.int32]:
    """Blocks are random points of a square, in no order. A row reads from its own block and the five nearest."""
    rng = np.random.default_rng(1)
    points = rng.integers(0, 1000, (blocks, 2))
    nearest = np.argsort(np.square(points[:, None] - points).sum(axis=2), axis=1, kind="stable")[:, :6]
    shape = blocks, rows_per_block * 4
    partners = np.take_along_axis(nearest, rng.integers(0, 6, shape), axis=1)
    return (partners * rows_per_block + rng.integers(0, rows_per_block, shape)).astype(np.int32)


@contextlib.contextmanager
def _force_row_major_order(blocks: int) -> Generator[None]:
    plain = GridMapping("listed", columns=math.isqrt(blocks - 1) + 1, regions=tuple(range(blocks)))
    with mock.patch.object(Seats, "_in_rectangles", return_value=plain), mock.patch.object(Seats, "offer") as offer:
        offer.return_value = None
        yield


def _measure_kernel(
    kernel: str, shapes: tuple[tuple[int, ...], ...], cells: int, last: Callable[[Device], int | DeviceArray]
) -> tuple[int, int]:
    device = Device()
    launch = device.load(compile_source(SOURCE))[kernel][shapes[0], shapes[1]]
    buffers = [device.zeros(cells), device.zeros(cells)]
    argument = last(device)
    for _ in range(LAUNCHES):
        launch(*buffers, argument)
        buffers.reverse()
    record = device.launches[-1]
    return record.cycles, sum(record.word_hops.values())


def _measure_rows() -> Iterator[tuple[object, ...]]:
    cases: dict[str, tuple[str, tuple[tuple[int, ...], ...], int, Callable[[Device], int | DeviceArray]]] = {
        "a 3-D grid of 10 x 10 x 10 blocks": ("box", ((10, 10, 10), (4, 4, 4)), 42**3, lambda _: 40),
        "a ring of 400 blocks": ("ring", ((400,), (64,)), 25_600, lambda _: 25_600),
        "an irregular sparse matrix, 400 blocks": (
            "sparse",
            ((400,), (64,)),
            25_600,
            lambda device: device.to_device(_draw_irregular_columns(400, 64)),
        ),
    }
    for name, case in cases.items():
        cycles, word_hops = _measure_kernel(*case)
        with _force_row_major_order(math.prod(case[1][0])):
            plain_cycles, plain_word_hops = _measure_kernel(*case)
        yield name, cycles, plain_cycles, word_hops, plain_word_hops


if __name__ == "__main__":
    print_table(("traffic", "cycles", "row-major", "word-hops", "row-major"), _measure_rows())
