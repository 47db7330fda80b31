"""Images of released versions print what they printed. They are never rebuilt: a new format adds a directory.

Each is named after the program that it was built from, in test/programs or test/images.
"""

import platform
import shutil
from copy import replace

import pytest
from harness import (
    PROGRAMS,
    ROOT,
    mark_slow_unless,
    meshcc,
    meshrun,
    read_directive,
    run_command,
    run_image,
    run_on_both,
)

from meshcc.compiler import InputError, save_image
from meshcc.sim.target.container import decode_image, encode_image, read_image
from meshcc.sim.target.image import IR_VERSION, KernelIr
from meshcc.sim.target.migrations import migrate_ir
from meshcc.sim.target.sections import VERSION

STORED = ROOT / "test" / "images"
QUICK = {"format1/memory", "format1/saxpy", "format2/custom_passes", "format2/host_memory", "format3/sections"}


def copy_image(name, directory):
    if not name.startswith("format1") and platform.machine() != "x86_64":
        pytest.skip("its host program is for x86-64")
    return shutil.copy(STORED / f"{name}.pe", directory)


def list_images(pattern):
    return [f"{path.parent.name}/{path.stem}" for path in sorted(STORED.glob(f"{pattern}.pe"))]


def assert_stored_output(name, image, directory):
    stem = name.partition("/")[2]
    source = next(PROGRAMS.rglob(f"{stem}.cu"), STORED / f"{stem}.cu")
    runner = run_on_both if stem == "sections" else run_image
    run = runner(image, arguments=read_directive(source, "ARGS"), cwd=directory)
    assert run.stdout == (STORED / f"{name}.out").read_text()


def test_each_format_has_images():
    assert {path.parent.name for path in STORED.glob("*/*.pe")} == {f"format{n}" for n in range(1, VERSION + 1)}


@pytest.mark.parametrize("name", [mark_slow_unless(name in QUICK, name, id=name) for name in list_images("*/*")])
def test_output(name, tmp_path):
    assert_stored_output(name, copy_image(name, tmp_path), tmp_path)


# The kernels of Thrust have no stored machine code.
@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in list_images("format[!1]/*") if "thrust" not in name])
def test_output_of_the_stored_machine_code(name, tmp_path):
    image = copy_image(name, tmp_path)
    save_image(replace(read_image(image), kernel_irs=()), image)
    assert_stored_output(name, image, tmp_path)


@pytest.mark.parametrize("name", list_images("*/sections"))
def test_a_migrated_image_survives_disassembly(name, tmp_path):
    image = copy_image(name, tmp_path)
    meshcc("-S", image, "-o", tmp_path / "image.s")
    meshcc(tmp_path / "image.s", "-o", tmp_path / "assembled.pe")
    assert read_image(tmp_path / "assembled.pe") == read_image(image)


def test_a_machine_key_that_an_image_omits_has_the_value_of_its_release():
    machine = read_image(STORED / "format1/sections.pe").machine
    assert (machine.far_host, machine.contention, machine.divide_cycles, machine.simd_f16) == (False, False, 12, 1)


def test_a_stored_pipeline_becomes_a_level_unless_passes_were_loaded():
    (plain,) = read_image(STORED / "format2/offwafer.pe").kernel_irs
    assert (plain.level, plain.disabled_passes, plain.passes, plain.is_deferred) == (2, (), None, False)
    assert any(kernel_ir.is_deferred for kernel_ir in read_image(STORED / "format2/thrust.pe").kernel_irs)
    (custom,) = read_image(STORED / "format2/custom_passes.pe").kernel_irs
    assert "replace-constant" in custom.passes
    assert "cse" not in custom.passes


def test_an_image_stores_its_level_and_no_pipeline(source_file, tmp_path):
    meshcc(source_file("__global__ void clear(int *word) { *word = 0; }"), "-O1", "--disable-pass", "cse", cwd=tmp_path)
    (kernel_ir,) = read_image(tmp_path / "program.pe").kernel_irs
    assert (kernel_ir.ir_version, kernel_ir.level, kernel_ir.disabled_passes, kernel_ir.passes) == (
        IR_VERSION,
        1,
        ("cse",),
        None,
    )
    assert "mesh.pipeline" not in kernel_ir.text


def test_ir_version_1_gets_16_bit_halves():
    text = """mesh.device {
      func.func @double_half(%a: i32) -> i32 {
        %0 = mesh.math "cvt.f32.f16"(%a) : (i32) -> f32
        %1 = arith.addf %0, %0 : f32
        %2 = mesh.math "cvt.f16.f32"(%1) : (f32) -> i32
        func.return %2 : i32
      }
    }"""
    printed = run_command("mesh-opt", input=migrate_ir(KernelIr("double_half", 1, text)).text).stdout
    assert ": (i16) -> f32" in printed
    assert ": (f32) -> i16" in printed


def test_a_newer_ir_version_is_refused():
    image = read_image(STORED / "format2/sections.pe")
    newer = replace(
        image, kernel_irs=tuple(replace(kernel_ir, ir_version=IR_VERSION + 1) for kernel_ir in image.kernel_irs)
    )
    with pytest.raises(InputError, match=f"IR version {IR_VERSION + 1}, newer than"):
        decode_image(encode_image(newer))


def test_a_format_1_image_runs_with_simulated_clocks():
    output = meshrun("--host-clock", "simulated", STORED / "format1/saxpy.pe").stdout
    assert output == (STORED / "format1/saxpy.out").read_text()
