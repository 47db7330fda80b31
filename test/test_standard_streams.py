"""The commands when a standard stream is closed or full, or when the program changes its directory."""

import json
import shutil

import pytest
from harness import ROOT, meshcc, meshrun, run_command

pytestmark = pytest.mark.slow


PROGRAM = """#include <stdio.h>
#include <unistd.h>
__global__ void greet() { printf("hello\\n"); }
int main() { chdir("inner"); greet<<<1, 1>>>(); cudaDeviceSynchronize(); puts("bye"); return 5; }"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("streams")
    (path / "program.cu").write_text(PROGRAM)
    meshcc("program.cu", cwd=path)
    meshcc("program.cu", "--emit-ir", "-o", "program.mlir", cwd=path)
    shutil.copy(ROOT / "test/images/format1/folder.pe", path)
    return path


@pytest.mark.parametrize("image", ["program.pe", "folder.pe"], ids=["current format", "format 1"])
def test_outputs_go_to_the_directory_in_which_meshrun_started(image, directory, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/s.json").write_text("precious")
    meshrun(
        "--stats", "s.json", "--report", "r.html", "--trace", "t.json", directory / image, cwd=tmp_path, status=None
    )
    assert json.loads((tmp_path / "s.json").read_text())["launches"][0]["kernel"] == "greet"
    assert {path.name for path in tmp_path.iterdir()} == {"inner", "s.json", "r.html", "t.json"}
    assert [path.read_text() for path in (tmp_path / "inner").iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("meshrun program.pe >&-", 5, ""),
        ("meshrun program.pe <&- >&- 2>&-", 5, ""),
        ("meshrun folder.pe >&-", 0, ""),
        ("meshrun program.pe >/dev/full", 5, ""),
        ("meshrun --kernel greet --block 1 program.pe >/dev/full", 1, "cannot write to standard output: No space"),
        ("meshcc program.cu --emit-ir >/dev/full", 1, "cannot write to standard output: No space"),
        ("meshcc -S program.pe >&-", 1, "cannot write to standard output: Bad file"),
        ("mesh-opt program.mlir >/dev/full", 1, "error: No space"),
    ],
)
def test_a_closed_or_full_stream(line, status, message, directory):
    errors = run_command("sh", "-c", line, cwd=directory, status=status).stderr
    assert message in errors
    assert len(errors.splitlines()) == bool(message)
