"""Kernels are finished at their launch."""

import numpy as np
import pytest
from harness import PROGRAMS, build_image, launch_on_both, meshcc, meshrun, run_command, run_image

from meshcc.compiler import compile_source
from meshcc.runtime import Device

SLIDE = PROGRAMS / "given/shape_at_run_time.cu"
STEPS = """#include <stdio.h>
__global__ void mark(int *cells, int step, int n) { if (threadIdx.x < n) cells[(step + threadIdx.x) % n] += step; }
int main() {
    int *cells;
    cudaMallocManaged(&cells, 8 * sizeof(int));
    for (int step = 0; step < 10000; step++) mark<<<1, 32>>>(cells, step, 8);
    cudaDeviceSynchronize();
    printf("%d\\n", cells[3]);
}"""
# A loaded pass runs in the process that finishes kernels, so it can tell that one has started.
WITNESS = """from pathlib import Path
from xdsl.passes import ModulePass
class Witness(ModulePass):
    name = "witness"
    def apply(self, ctx, op):
        Path("{}").touch()
"""
COPY = "__global__ void k(int *a, int *b) { int t = threadIdx.x, v = a[t]; b[t] = v + 1; b[t + 4] = a[t]; }"


def list_saved_variants(tmp_path, *flags):
    meshcc(SLIDE, *flags, "-o", tmp_path / "program.pe")
    run = run_image(tmp_path / "program.pe", "--save-variants", tmp_path / "variants", arguments=(9, 5, 2))
    (path,) = (tmp_path / "variants").iterdir()
    return run, path


def test_a_shape_and_a_distance_from_the_command_line_get_routes(tmp_path):
    run, path = list_saved_variants(tmp_path)
    assert run.launches[0]["word_hops"]["channel"] > 0 == run.launches[0]["word_hops"]["message"]
    assert "block [9, 5, 1]" in path.read_text()
    assert '.channel name="' in meshcc("-S", path).stdout
    assert "mesh.variant @slide" in run_command("mesh-opt", path, "-p", "fold").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "present", "absent"),
    [
        (("-O0",), "select-instructions", "fold"),
        (("--disable-pass", "cse"), "fold", "cse"),
        (("--check",), "mesh.checked", "shared-to-exchange"),
        (("--passes", "promote,inline,promote,specialize,licm"), "licm", "cse"),
    ],
)
def test_the_flags_of_the_image_hold(flags, present, absent, tmp_path):
    text = list_saved_variants(tmp_path, *flags)[1].read_text()
    assert present in text
    assert absent not in text


@pytest.mark.slow
def test_a_changing_argument_makes_few_variants(source_file, tmp_path):
    meshcc(source_file(STEPS), cwd=tmp_path)
    assert meshrun("--save-variants", "variants", "program.pe", cwd=tmp_path).stdout == "49995000\n"
    assert 2 <= len(list((tmp_path / "variants").iterdir())) <= 5


def test_a_warm_cache_starts_no_compiler_and_changes_no_cycle(source_file, tmp_path):
    started = tmp_path / "started"
    meshcc(SLIDE, "--load-pass", source_file(WITNESS.format(started), "witness.py"), "-o", tmp_path / "program.pe")
    started.unlink()
    cold = run_image(tmp_path / "program.pe")
    started.unlink()
    assert run_image(tmp_path / "program.pe") == cold
    assert not started.exists()


def test_python_needs_no_block():
    device = Device()
    source = (
        "#include <mesh.h>\n__global__ void k(int *p, int by) { p[threadIdx.x] = mesh_rotate(threadIdx.x, by, 0); }"
    )
    kernel = device.load(compile_source(source))["k"]
    for size, by in ((7, 2), (12, -1), (7, 3)):
        kernel[1, size](out := device.zeros(size, np.int32), by)
        np.testing.assert_array_equal(out.to_numpy(), np.roll(np.arange(size), -by))
        assert device.launches[-1].word_hops["message"] == 0


def test_a_variant_for_separate_buffers_is_not_used_in_place():
    device = Device()
    kernel = device.load(build_image(COPY))["k"]
    a, b = (device.to_device(np.arange(8, dtype=np.int32)) for _ in range(2))
    kernel[1, 4](a, b)
    kernel[1, 4](a, a)
    assert b.to_numpy().tolist() == [1, 2, 3, 4, 0, 1, 2, 3]
    assert a.to_numpy().tolist() == [1, 2, 3, 4, 1, 2, 3, 4]
    assert device.launches[0].instructions < device.launches[1].instructions


def test_an_image_without_ir_runs_what_was_compiled_ahead(capfd):
    image = build_image(COPY, at_launch=False)
    (_, b), _ = launch_on_both(image, 1, 4, np.arange(8, dtype=np.int32), np.zeros(8, np.int32))
    assert b.tolist() == [1, 2, 3, 4, 0, 1, 2, 3]
    assert "generic variant" in capfd.readouterr().err
