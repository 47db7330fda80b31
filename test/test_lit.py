"""Runs test/lit. `lit -v test/lit` does the same without pytest."""

from harness import ROOT, run_command

from meshcc.compiler.pipeline import find_builtin_passes

SUITE = ROOT / "test" / "lit"


def test_lit(tmp_path):
    result = run_command("lit", "-sv", f"-Doutput={tmp_path}", SUITE, status=None)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_pass_has_a_file():
    assert set(find_builtin_passes()) <= {path.stem.replace("_", "-") for path in SUITE.glob("compiler/**/*.*")}
