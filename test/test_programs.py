"""Each program of test/programs prints its `.out` file, on both engines and with the same counters.

`// ARGS:` gives a program's arguments, and `// WITH:` its other sources and flags. `// ENGINES: differ` marks one whose
counters depend on the order of atomics. `// STATUS:` gives an exit status other than 0.
"""

import pytest
from harness import LOCALITY, PROGRAMS, mark_slow_unless, meshcc, read_directive, run_image, run_on_both

GIVEN = PROGRAMS / "given"
# The interpreter takes these at a smaller size, for which there is no `.out`, or not at all.
SMALLER = {
    "mesh_calls": None,
    "cannon": ["-DP=2", "-DT=8"],
    "gemm_shared": ["-DN=16"],
    "heat_global": ["-DN=16"],
    "heat_mesh": ["-DW=12", "-DH=9", "-DSTEPS=10"],
    "reduce_shared": ["-DN=600"],
    "saxpy": ["-DN=700"],
}
# The others run only in `make test-all`.
QUICK = {
    *("api/arguments", "api/graphs", "api/managed_variables", "api/memory", "device/barriers", "device/printing"),
    *("given/collective", "given/gemm_shared", "given/heat_mesh", "given/saxpy", "host/process", "language/classes"),
    *("library/libc", "optimised/barrier_before_flag"),
}
NAMES = [f"{path.parent.name}/{path.stem}" for path in sorted(PROGRAMS.rglob("*.out"))]


@pytest.mark.parametrize("name", [mark_slow_unless(name in QUICK, name, id=name) for name in NAMES])
def test_output(name, tmp_path):
    expected = PROGRAMS / f"{name}.out"
    source, image = expected.with_suffix(".cu"), tmp_path / "program.pe"
    options = {"arguments": read_directive(source, "ARGS"), "cwd": tmp_path}
    options["status"] = int(*read_directive(source, "STATUS") or [0])
    meshcc(source.name, *read_directive(source, "WITH"), "-o", image, cwd=source.parent)
    if source.parent == GIVEN and source.stem in SMALLER:
        assert run_image(image).stdout == expected.read_text()
        if flags := SMALLER[source.stem]:
            meshcc(source, *flags, "-o", image)
            run_on_both(image)
    else:
        same = not read_directive(source, "ENGINES")
        assert run_on_both(image, same_counters=same, **options).stdout == expected.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["language/control", "device/barriers", "device/warps"])
def test_output_without_optimization(name, tmp_path):
    meshcc("-O0", PROGRAMS / f"{name}.cu", "-o", tmp_path / "program.pe")
    assert run_image(tmp_path / "program.pe").stdout == (PROGRAMS / f"{name}.out").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gemm_shared", "heat_global", "reduce_shared"])
def test_output_without_the_locality_passes(name, tmp_path):
    meshcc("--disable-pass", ",".join(LOCALITY), GIVEN / f"{name}.cu", "-o", tmp_path / "program.pe")
    assert run_image(tmp_path / "program.pe").stdout == (GIVEN / f"{name}.out").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gemm_shared", "reduce_shared", "supersteps", "wavefront"])
def test_check_finds_nothing_in_a_correct_program(name, tmp_path):
    meshcc("--check", GIVEN / f"{name}.cu", *SMALLER.get(name, ()), "-o", tmp_path / "program.pe")
    assert "error" not in run_image(tmp_path / "program.pe").stderr
