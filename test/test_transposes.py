"""Tiles that a block computes, and then reads by columns."""

import numpy as np
import pytest
from harness import build_image, launch_on, launch_on_both

pytestmark = pytest.mark.slow


KERNEL = """
__global__ void k(int *out, const int *in) {{
    __shared__ int tile[{n}][{n} + 1];
    int t = threadIdx.y * blockDim.x + threadIdx.x, x = t % {n}, y = t / {n}, sum = 0;
    tile[y][x] = 2 * in[t] + x;
    __syncthreads();
    {read}
    out[t] = sum;
}}"""
READS = {
    "sum = tile[x][y];": lambda tile: tile.T,
    "for (int k = 0; k < blockDim.x; k++) sum += tile[y][k] * tile[x][k];": lambda tile: tile @ tile.T,
}
TRANSPOSE, _ = READS


def run_kernel(read, n, block, launcher=launch_on_both, **settings):
    given = np.arange(n * n, dtype=np.int32).reshape(n, n) % 13
    image = build_image(KERNEL.format(n=n, read=read), block, at_launch=False, **settings)
    (got, _), record = launcher(image, 1, block, np.zeros_like(given), given)
    np.testing.assert_array_equal(got, READS[read](2 * given + np.arange(n)))
    return record


def launch_on_jit(*arguments):
    return launch_on("jit", *arguments)


@pytest.mark.parametrize("read", READS)
def test_it_leaves_the_dynamic_network_and_gains(read):
    record = run_kernel(read, 12, (12, 12))
    assert record.word_hops["shared"] == record.word_hops["message"] == 0
    assert record.cycles < run_kernel(read, 12, (12, 12), launch_on_jit, disabled=("shared-to-exchange",)).cycles


def test_a_long_block_is_folded_into_a_square():
    assert run_kernel(TRANSPOSE, 8, 64).word_hops["shared"] == 0


def test_it_stays_in_shared_memory_where_few_colors_would_make_it_slow():
    assert run_kernel(TRANSPOSE, 16, (16, 16), launch_on_jit, machine={"colours": 2}).word_hops["shared"] > 0


def test_without_colors_the_diagonal_sends_messages():
    _, product = READS
    assert run_kernel(product, 20, (20, 20), launch_on_jit, machine={"colours": 0}).word_hops["channel"] == 0
