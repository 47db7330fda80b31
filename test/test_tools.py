"""The command lines of meshcc, mesh-opt and meshrun."""

import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest
from harness import PROGRAMS, TOOLS, meshcc, meshrun, run_command, run_image

pytestmark = pytest.mark.slow


SAXPY = """__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
RING = """#include <mesh.h>
#include <stdio.h>
__global__ void ring() { int got = mesh_rotate(threadIdx.x * 10, 1, 0); if (threadIdx.x == 2) printf("%d\\n", got); }
int main(int argc, char **argv) { ring<<<1, 4>>>(); cudaDeviceSynchronize(); return argc > 1 ? atoi(argv[1]) : 0; }"""
PLUGIN = """from xdsl.passes import ModulePass
class Mine(ModulePass):
    name = "mine"
    def apply(self, ctx, op):
        {}
"""


@pytest.fixture
def ring(source_file):
    return source_file(RING)


def test_run_passes_arguments_and_the_status_and_takes_nvccs_flags(ring):
    flags = "-arch=sm_80", "-std", "c++17", "-lm", "-g", "-lineinfo", "-Xcompiler", "-Wall", "-O3"
    result = meshcc(*flags, "--run", ring, "--", "7", status=7)
    assert (result.stdout, result.stderr) == ("30\n", "")


def test_every_dump_parses_back(ring):
    dumps = meshcc(ring, "--print-ir-after-all", "--verify-each", cwd=ring.parent).stderr
    names = re.findall(r"(?m)^// -----// IR Dump After (\S+) //----- //$", dumps)
    assert names == ["frontend", *re.sub("{.*}", "", meshcc("--print-pipeline").stdout).split()]
    parts = re.split(r"(?m)^// -----// IR Dump.*$", dumps)[1:]
    printed = run_command("mesh-opt", "--split-input-file", input="// -----".join(parts)).stdout
    assert printed.count("builtin.module") == len(parts)
    assert "mesh.placement" in parts[names.index("place")]
    assert 'route = "' in parts[names.index("route")]


def test_edited_ir_compiles(ring):
    ir = meshcc(ring, "--emit-ir", "--passes", "promote,inline,promote,fold").stdout
    ring.with_suffix(".mlir").write_text(ir.replace("arith.constant 10 : i32", "arith.constant 11 : i32"))
    assert meshcc("--run", ring.with_suffix(".mlir")).stdout == "33\n"


def test_assembly_round_trips_and_equal_inputs_give_equal_bytes(ring):
    first, second, third = (ring.with_name(name) for name in ("1.pe", "2.pe", "3.pe"))
    meshcc(ring, "-o", first, env={"PYTHONHASHSEED": "1"})
    meshcc(ring, "-o", second, env={"PYTHONHASHSEED": "2"})
    meshcc("-S", first, "-o", ring.with_suffix(".s"))
    meshcc(ring.with_suffix(".s"), "-o", third)
    assert first.read_bytes() == second.read_bytes() == third.read_bytes()


def test_the_image_does_not_grow_with_the_block(tmp_path):
    for width, height in ((48, 40), (750, 994)):
        meshcc(PROGRAMS / "given/heat_mesh.cu", f"-DW={width}", f"-DH={height}", "-o", tmp_path / f"{width}.pe")
    assert (tmp_path / "750.pe").stat().st_size < 1.1 * (tmp_path / "48.pe").stat().st_size


def test_passes_can_be_loaded_disabled_and_timed(ring, source_file):
    plugin = source_file(PLUGIN.format("print('mine ran')"), "mine.py")
    result = meshcc(ring, "--load-pass", plugin, "--disable-pass", "cse", "--time-passes", cwd=ring.parent)
    assert result.stdout == "mine ran\n"
    timed = [line.split()[-1] for line in result.stderr.splitlines()]
    assert {"frontend", "mine", "route", "total"} <= set(timed)
    assert "cse" not in timed


def test_an_internal_error_names_the_pass_and_has_a_traceback_on_request(ring, source_file):
    words = ring, "--load-pass", source_file(PLUGIN.format("1 / 0"), "mine.py"), "-o", ring.with_suffix(".pe")
    assert re.search(r"(?s)internal error in pass 'mine'.*meshcc --traceback", meshcc(*words, status=70).stderr)
    assert "Traceback" in meshcc("--traceback", *words, status=70).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ((), 2, "no input files"),
        (("absent.cu",), 1, "absent.cu: error: cannot read it"),
        (("program.cu", "--disable-pass", "rout"), 2, "'route'"),
        (("program.cu", "--set", "hop=2"), 1, "'hop_cycles'"),
        (("program.cu", "--block", "0"), 2, "--block"),
        (("program.cu", "-o", "no/folder.pe"), 1, "no such directory"),
    ],
)
def test_bad_usage(words, status, message, ring):
    assert message in meshcc(*words, status=status, cwd=ring.parent).stderr


def test_a_kernel_alone_runs_on_numpy_files(source_file, tmp_path):
    meshcc(source_file(SAXPY), cwd=tmp_path)
    listing = meshrun("program.pe", status=2, cwd=tmp_path).stderr
    assert "saxpy(int n, float a, const float *x, float *y)" in listing
    for name in "xy":
        np.save(tmp_path / name, np.arange(70, dtype=np.float32))
    words = "--kernel saxpy --grid 3 --block 24 --arg 70 --arg -2.5 --arg x.npy --arg y.npy".split()  # noqa: SIM905
    assert not meshrun(*words, "--out", "after", "program.pe", cwd=tmp_path).stderr
    np.testing.assert_array_equal(np.load(tmp_path / "after/y.npy"), -1.5 * np.arange(70))
    assert "would overwrite" in meshrun(*words, "--out", ".", "program.pe", cwd=tmp_path, status=2).stderr
    assert "takes 4 arguments" in meshrun(*words[:-2], "program.pe", cwd=tmp_path, status=2).stderr


def run_on_terminal(*words):
    ours, theirs = pty.openpty()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        text = b""
        try:
            while chunk := os.read(ours, 4096):
                text += chunk
        except OSError:  # how a terminal says that its other end has closed
            os.close(ours)
    return text.decode()


def test_a_terminal_gets_progress_and_a_summary(source_file, tmp_path):
    slow = "#include <unistd.h>\n" + RING.replace("ring<<<", "usleep(2100000); ring<<<")
    meshcc(source_file(slow), cwd=tmp_path)
    text = run_on_terminal(TOOLS / "meshrun", tmp_path / "program.pe")
    assert "launch 1, ring: 0 of 1 blocks done" in text
    assert f"{run_image(tmp_path / 'program.pe').launches[0]['cycles']:,}" in text
    assert all(word in text for word in ("energy", "busiest link", "SRAM", "simulated"))


def test_the_runtime_never_loads_the_compiler(ring):
    meshcc(ring, cwd=ring.parent)
    imports = run_command(sys.executable, "-X", "importtime", "-m", "meshcc.runtime", ring.with_suffix(".pe")).stderr
    assert "llvmlite" in imports
    assert not re.search("xdsl|clang|meshcc.compiler", imports)


@pytest.mark.parametrize(
    ("call", "flags", "is_mentioned"),
    [("clock()", (), True), ("time(0)", (), False), ("clock()", ("--host-clock", "simulated"), False)],
)
def test_the_summary_mentions_simulated_clocks_to_a_program_that_read_a_real_one(
    call, flags, is_mentioned, source_file, tmp_path
):
    meshcc(source_file(f"#include <time.h>\nint main() {{ return {call} < 0; }}"), "-o", tmp_path / "program.pe")
    assert ("--host-clock" in run_on_terminal(TOOLS / "meshrun", *flags, tmp_path / "program.pe")) == is_mentioned
