"""cuFFT against NumPy."""

import numpy as np
import pytest
from library_calls import ITERATION_COUNT, SEED, Program, make_mesh_flags

pytestmark = pytest.mark.slow


class Transforms(Program):
    def __init__(self, seed):
        super().__init__("cufft.h", "cufftXt.h")
        self.random = np.random.default_rng([SEED, seed])
        self.add_line("cufftHandle plan;")

    def noise(self, shape):
        return self.random.normal(size=shape) + 1j * self.random.normal(size=shape)

    def _plan(self, sizes, batch, kind, layouts=(0, 1, 0, 0, 1, 0)):
        self.add_call("cufftPlanMany", "&plan", len(sizes), format_list(sizes), *layouts, f"CUFFT_{kind}", batch)

    def _done(self):
        self.add_call("cufftDestroy", "plan")
        self.end_case()

    def complex(self, sizes, batch, is_double, in_place):
        """Out of place, the input is every other element of a larger array."""
        dtype, tolerance, kind = (np.complex128, 1e-11, "Z2Z") if is_double else (np.complex64, 5e-4, "C2C")
        axes = tuple(range(1, len(sizes) + 1))
        source = target = self.add_buffer(self.noise((batch, *sizes)).astype(dtype), tolerance)
        values = source.expected
        if in_place:
            self._plan(sizes, batch, kind)
        else:
            stored = [size + 1 for size in sizes]
            source = self.add_buffer(self.noise((batch, *stored, 2)).astype(dtype))
            values = source.expected[(slice(None), *map(slice, sizes), 0)]
            layouts = format_list(stored), 2, 2 * np.prod(stored), format_list(sizes), 1, np.prod(sizes)
            self._plan(sizes, batch, kind, layouts)
        sign = self.random.choice([-1, 1])
        target.expected[...] = (
            np.fft.fftn(values, axes=axes) if sign < 0 else np.fft.ifftn(values, axes=axes, norm="forward")
        )
        self.add_call(f"cufftExec{kind}", "plan", source, target, sign)
        self._done()

    def real(self, sizes, batch):
        """There out of place, and back in place."""
        values = self.add_buffer(self.noise((batch, *sizes)).real.astype(np.float32))
        spectrum = np.fft.rfftn(values.expected, axes=tuple(range(1, len(sizes) + 1))).astype(np.complex64)
        got = self.add_buffer(np.zeros_like(spectrum), 5e-4)
        got.expected[...] = spectrum
        self._plan(sizes, batch, "R2C")
        self.add_call("cufftExecR2C", "plan", values, got)
        padded = self.add_buffer((spectrum / np.float32(np.prod(sizes))).view(np.float32), 5e-4)
        padded.expected[..., : sizes[-1]] = values.expected
        padded.is_checked = (..., slice(sizes[-1]))
        self._plan(sizes, batch, "C2R")
        self.add_call("cufftExecC2R", "plan", padded, padded)
        self._done()

    def by_data_types(self, size):
        data = self.add_buffer(self.noise(size).astype(np.complex64), 5e-4)
        data.expected[...] = np.fft.fft(data.expected)
        layouts = 0, 1, 0, "CUDA_C_32F", 0, 1, 0, "CUDA_C_32F", 1, 0
        self.add_call("cufftCreate", "&plan")
        self.add_call("cufftXtMakePlanMany", "plan", 1, "(long long[]){1ll << 32}", *layouts, "CUDA_C_32F", status=8)
        self.add_call("cufftXtMakePlanMany", "plan", 1, f"(long long[]){{{size}}}", *layouts, "CUDA_C_16F", status=16)
        self.add_call("cufftXtMakePlanMany", "plan", 1, f"(long long[]){{{size}}}", *layouts, "CUDA_C_32F")
        self.add_call("cufftXtExec", "plan", data, data, -1)
        self._done()


def format_list(sizes):
    return f"((int[]){{{', '.join(map(str, sizes))}}})"


def test_transforms_on_transposes_and_by_stages(tmp_path):
    transforms = Transforms(0)
    transforms.complex([12, 12, 12], 1, is_double=False, in_place=True)
    transforms.complex([2 * 7 * 37], 2, is_double=True, in_place=False)  # no square divides it, and it fits no thread
    transforms.real([18], 3)
    transforms.by_data_types(12)
    transforms.add_call("cufftPlan2d", "&plan", 4, 0, "CUFFT_C2C", status=8)
    transforms.add_call("cufftExecC2C", 77, "(void *)bytes", "(void *)bytes", -1, status=1)
    run = transforms.check(tmp_path, "-lcufft", *make_mesh_flags(20, 20))
    assert {launch["kernel"].partition("<")[0] for launch in run.launches} == {"cufft::transposed", "cufft::stage"}


@pytest.mark.parametrize("round_", range(ITERATION_COUNT))
def test_random_shapes(round_, tmp_path):
    transforms = Transforms(round_)
    random = transforms.random
    for is_real in (False, True) if round_ else (False,):
        rank = random.integers(1, 4) if round_ else 1
        sizes = [int(random.integers(1, [1200, 24, 7][rank - 1]) * random.choice([1, 2, 4])) for _ in range(rank)]
        if is_real:
            transforms.real(sizes, random.integers(1, 3))
        else:
            transforms.complex(sizes, random.integers(1, 3), *random.integers(2, size=2))
    transforms.check(tmp_path, *make_mesh_flags(*random.integers(8, 40, 2)))
