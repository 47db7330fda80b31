"""The examples check themselves against the host."""

import re
import sys

import pytest
from harness import ROOT, meshcc, run_command, run_image, run_on_both

pytestmark = pytest.mark.slow


EXAMPLES = ROOT / "examples"
SMALL = {
    "attention": "-DHEADS=2 -DWIDTH=3 -DHEIGHT=2 -DDIMENSIONS=16",
    "cg": "-DWIDTH=4 -DHEIGHT=3 -DDEPTH=5",
    "fft": "-DSIDE=4 -DBATCH=1",
    "gemm": "-DN=18 -DSIDE=3",
    "md_eam": "-DCELLS_X=2 -DCELLS_Y=2 -DSTEPS=1",
    "shallow_water": "-DWIDTH=4 -DBLOCK=2 -DSTEPS=2",
}


def run_example(directory, name, flags="", runner=run_image):
    meshcc(EXAMPLES / f"{name}.cu", *flags.split(), "-o", directory / "example.pe")
    result = runner(directory / "example.pe", cwd=directory)
    assert result.stdout.endswith("\nok\n")
    return result


def parse_step_cycles(result):
    return int(re.search(r"(\d+) cycles a step", result.stdout)[1])


@pytest.mark.parametrize("name", SMALL)
def test_engines_agree_at_a_small_size(name, tmp_path):
    run_example(tmp_path, name, SMALL[name], run_on_both)


@pytest.mark.parametrize("name", ["attention", "cg", "fft", "gemm"])
def test_default_size(name, tmp_path):
    assert not any(launch["word_hops"]["message"] for launch in run_example(tmp_path, name).launches)


def test_atoms_change_pe_and_keep_their_neighbors_in_sight(tmp_path):
    """Within 300 steps, atoms at the corners have left their lattice sites."""
    assert int(re.search(r"(\d+) swaps", run_example(tmp_path, "md_eam", "-DSTEPS=300").stdout)[1]) > 0


def test_shallow_water_writes_a_picture(tmp_path):
    run_example(tmp_path, "shallow_water")
    header, pixels = (tmp_path / "shallow_water.pgm").read_bytes().split(b"\n", 1)
    assert (header, len(pixels)) == (b"P5 64 64 255", 64 * 64)
    assert len(set(pixels)) > 10


def test_shallow_water_takes_the_same_cycles_on_a_larger_mesh(tmp_path):
    small, large = (run_example(tmp_path, "shallow_water", f"-DBLOCK=0 -DSTEPS=4 -DWIDTH={side}") for side in (16, 64))
    assert parse_step_cycles(small) == parse_step_cycles(large)


def test_numpy_example():
    assert run_command(sys.executable, EXAMPLES / "numpy_blur.py").stdout.startswith("matches NumPy")


def test_the_product_reaches_85_percent_of_the_peak_at_tiles_of_32(tmp_path):
    """The peak is one multiply-add a cycle on each PE."""
    (launch,) = run_example(tmp_path, "gemm", "-DN=256 -DSIDE=8").launches
    assert launch["flops"] == 2 * 256**3
    assert launch["flops"] / (2 * 64 * launch["cycles"]) >= 0.85


def test_attention_multiplies_halves():
    assert meshcc("-S", EXAMPLES / "attention.cu", "-o", "-").stdout.count("op=fma.f32.f16") >= 2
