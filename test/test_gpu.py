"""The least time that a GPU could take."""

import os
import pty
import subprocess

import numpy as np
import pytest
from harness import TOOLS, build_image, meshrun, run_image

from meshcc.compiler import save_image
from meshcc.runtime import Device, InputError

SOURCE = """#include <cuda_fp16.h>
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void spin(float *y, int trips) { for (int i = 0; i < trips; i++) y[threadIdx.x] = y[threadIdx.x] * 0.5f + 1; }
__global__ void halves(__half *y, int trips) { for (int i = 0; i < trips; i++) y[threadIdx.x] *= y[threadIdx.x]; }
"""

# A flop takes a microsecond, and so does a byte. The cache holds 1,024 bytes.
SLOW = """fp32_tflop_s = 1e-6
fp16_tflop_s = 4e-6
memory_gb_s = 0.001
cache_mib = 0.0009765625
"""


@pytest.fixture(scope="module")
def image():
    return build_image(SOURCE)


@pytest.fixture
def device(source_file):
    return Device(gpu=source_file(SLOW, "slow.toml"))


def test_only_the_bytes_that_a_launch_touches_count(image, device):
    device.load(image)["saxpy"][4, 256](1000, 2.0, device.zeros(5000), device.zeros(5000))
    assert device.statistics()["gpu"] == "slow"
    assert device.statistics()["launches"][0]["gpu_bound"] == {
        "seconds": pytest.approx(8000e-6),
        "warm_seconds": pytest.approx((8000 - 2 * 1024) * 1e-6),
        "limit": "bytes",
    }


def test_arithmetic_goes_at_the_best_rate_that_the_kernel_may_have(image, device):
    kernels = device.load(image)
    kernels["spin"][1, 8](device.zeros(8), 50)
    kernels["halves"][1, 8](device.zeros(8, np.float16), 50)
    single, half = device.launches
    assert single.gpu_bound == {
        "seconds": pytest.approx(800e-6),
        "warm_seconds": pytest.approx(800e-6),
        "limit": "flops",
    }
    assert half.gpu_bound["seconds"] == pytest.approx(400e-6 / 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SLOW.replace("memory_gb_s", "memory_gbs"), r"bad.toml:3:1: error: unknown key 'memory_gbs'.*'memory_gb_s'"),
        (SLOW.replace("0.001", "0"), r"bad.toml:3:1: error: 'memory_gb_s' must be from"),
        (SLOW.replace("0.001", "nan"), r"bad.toml:3:1: error: 'memory_gb_s' must be from"),
        (SLOW.replace("0.001", '"fast"'), r"bad.toml:3:1: error: 'memory_gb_s' must be a number"),
        (SLOW.replace("0.001", "1 TB"), r"bad.toml:3:\d+: error:"),
        (SLOW + 'name = "two\\nlines"', r"bad.toml:5:1: error: 'name' must be one line"),
        ("# no keys", r"bad.toml:1:1: error: 'fp32_tflop_s' is missing"),
    ],
)
def test_a_bad_file_is_shown_at_its_line(source_file, text, message):
    with pytest.raises(InputError, match=message):
        Device(gpu=source_file(text, "bad.toml"))


def run_on_terminal(*words):
    ours, theirs = pty.openpty()
    subprocess.run([TOOLS / "meshrun", *words], stderr=theirs, check=True, timeout=200)
    return os.read(ours, 1 << 16).decode()


def test_meshrun_chooses_the_gpu_and_calls_it_a_bound(image, source_file, tmp_path):
    save_image(image, path := tmp_path / "kernels.pe")
    np.save(tmp_path / "y.npy", np.zeros(8, np.float32))
    launch = "--kernel", "spin", "--block", "8", "--arg", tmp_path / "y.npy", "--arg", "50"
    for flags, name, flops_a_second in (((), "H100 SXM", 67e12), (("--gpu", "a100"), "A100 SXM 80GB", 19.5e12)):
        run = run_image(path, *launch, *flags)
        assert run.stats["gpu"] == name
        assert run.launches[0]["gpu_bound"]["warm_seconds"] == pytest.approx(800 / flops_a_second, abs=0, rel=1e-9)
    slow = source_file(SLOW, "slow.toml")
    _, heading, table = run_on_terminal(*launch, "--gpu", slow, path).partition("(a bound, not a measurement)")
    assert heading
    assert "800 \N{MICRO SIGN}s" in table
    assert "the GPUs are a100, h100" in meshrun(*launch, "--gpu", "h10", path, status=1).stderr
    assert "would be overwritten" in meshrun(*launch, "--gpu", slow, "--stats", slow, path, status=2).stderr
