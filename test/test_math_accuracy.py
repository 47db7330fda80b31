"""The double-precision functions that CUDA bounds by 1 ulp, and that the C library computes less accurately."""

import numpy as np
import pytest
from harness import build_image, launch_on

pytestmark = pytest.mark.slow


SAMPLE_COUNT = 1 << 16
REFERENCES = {
    "tanh(a)": lambda a, b, c: np.tanh(a),
    "cbrt(a)": lambda a, b, c: np.cbrt(a),
    "rcbrt(a)": lambda a, b, c: 1 / np.cbrt(a),
    "rhypot(a, b)": lambda a, b, c: 1 / np.hypot(a, b),
    "rnorm3d(a, b, c)": lambda a, b, c: 1 / np.hypot(np.hypot(a, b), c),
    "rnorm4d(a, b, c, c)": lambda a, b, c: 1 / np.hypot(np.hypot(a, b), np.hypot(c, c)),
}


def test_results_are_within_one_ulp_of_the_rounded_reference():
    stores = "".join(f"results[{row} * {SAMPLE_COUNT} + index] = {call};" for row, call in enumerate(REFERENCES))
    image = build_image(f"""__global__ void evaluate(const double3 *operands, double *results) {{
        int index = blockIdx.x * blockDim.x + threadIdx.x;
        auto [a, b, c] = operands[index];
        {stores}
    }}""")
    random = np.random.default_rng(0)
    operands = random.normal(size=(SAMPLE_COUNT, 3))
    operands[::4] = np.ldexp(operands[::4], random.integers(-1074, 1021, (SAMPLE_COUNT // 4, 1)))
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, np.finfo(float).max, 1.0]
    operands[:512] = np.stack(np.meshgrid(edges, edges, edges), axis=-1).reshape(-1, 3)
    output = np.zeros((len(REFERENCES), SAMPLE_COUNT))
    (_, results), _ = launch_on("jit", image, SAMPLE_COUNT // 256, 256, operands, output)
    for (call, reference), actual in zip(REFERENCES.items(), results, strict=True):
        with np.errstate(all="ignore"):
            expected = reference(*operands.astype(np.longdouble).T).astype(np.float64)
        is_number = ~np.isnan(expected)
        np.testing.assert_array_equal(np.isnan(actual), ~is_number, call)
        np.testing.assert_array_equal(np.signbit(actual[is_number]), np.signbit(expected[is_number]), call)
        assert np.abs(actual.view(np.int64) - expected.view(np.int64))[is_number].max() <= 1, call
