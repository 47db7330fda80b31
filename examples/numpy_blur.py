"""Compiles a kernel from Python, runs it on NumPy arrays, and checks it against NumPy."""

import numpy as np

from meshcc.compiler import compile_source
from meshcc.runtime import Device

SOURCE = """
__global__ void blur(float *out, const float *in, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * width + x;
    if (0 < x && x < width - 1 && 0 < y && y < height - 1)
        out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) / 5;
}
"""

picture = np.random.default_rng(0).random((192, 256), np.float32)
device = Device()
kernels = device.load(compile_source(SOURCE, block=(16, 16)))
blurred = device.zeros(picture.shape, np.float32)
kernels["blur"][(16, 12), (16, 16)](blurred, device.to_device(picture), 256, 192)

expected = (picture[1:-1, 1:-1] + picture[1:-1, :-2] + picture[1:-1, 2:] + picture[:-2, 1:-1] + picture[2:, 1:-1]) / 5
np.testing.assert_allclose(blurred.to_numpy()[1:-1, 1:-1], expected, rtol=1e-6)
launch = device.launches[-1]
print(f"matches NumPy: {launch.cycles} cycles on {launch.pes_used:,} PEs, {launch.energy_joules * 1e6:.1f} microjoules")
