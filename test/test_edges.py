"""A size that tiles do not divide costs little more than one that they do."""

import numpy as np
import pytest
from harness import build_image, launch_on, launch_on_both

pytestmark = pytest.mark.slow


PRODUCT = """
__global__ void product(float *c, const float *a, const float *b, int n) {
    __shared__ float left[8 * EACH][8], right[8][8];
    int x = threadIdx.x, y = threadIdx.y, row = (blockIdx.y * 8 + y) * EACH, column = blockIdx.x * 8 + x;
    float sums[EACH] = {};
    for (int first = 0; first < n; first += 8) {
        for (int i = 0; i < EACH; i++) left[y * EACH + i][x] = row + i < n && first + x < n ? a[(row + i) * n + first + x] : 0;
        right[y][x] = column < n && first + y < n ? b[(first + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < EACH; i++) sums[i] += left[y * EACH + i][k] * right[k][x];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        if (row + i < n && column < n) c[(row + i) * n + column] = sums[i];
}"""


def measure_product(image, n, each, launcher):
    a, b = np.random.default_rng(n).integers(0, 4, (2, n, n)).astype(np.float32)
    grid = -(-n // 8), -(-n // (8 * each))
    (c, _, _), record = launcher(image, grid, (8, 8), np.zeros_like(a), a, b, n)
    np.testing.assert_array_equal(c, a @ b)
    return record.cycles


def launch_on_jit(*arguments):
    return launch_on("jit", *arguments)


@pytest.mark.parametrize("each", [1, 2])
def test_guarded_tiles_cost_little(each):
    image = build_image(f"#define EACH {each}\n{PRODUCT}", (8, 8))
    assert measure_product(image, 91, each, launch_on_jit) < 1.25 * measure_product(image, 96, each, launch_on_jit)


def test_the_engines_agree_on_the_versions_of_a_loop():
    measure_product(build_image(f"#define EACH 2\n{PRODUCT}", (8, 8)), 19, 2, launch_on_both)
