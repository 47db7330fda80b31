"""The flags of nvcc that change what a program computes. test/programs/flags has whole programs."""

import numpy as np
import pytest
from harness import PROGRAMS, launch_on_both, meshcc, meshrun, run_command

from meshcc.compiler.frontend.architectures import Target, select_target
from meshcc.compiler.frontend.float_mode import FloatMode
from meshcc.compiler.nvcc import read_nvcc_flags
from meshcc.sim.support.errors import UsageError
from meshcc.sim.target.container import read_image


def parse_flags(text):
    return read_nvcc_flags(text.split(), ()).source_flags


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Target(70, 70)),
        ("-arch sm_86", Target(86, 86)),
        ("-arch=sm_90 --gpu-architecture=compute_61", Target(61, 61)),
        ("-arch=compute_75 -code=sm_80,sm_86", Target(75, 86)),
        ("-arch=sm_100f", Target(100, 100, "f")),
        ("-arch=native", Target(80, 80)),
        ("-arch=all", Target(90, 90)),
        ("-arch=all-major", Target(90, 90)),
        ("-gencode arch=compute_90a,code=sm_90a -gencode=arch=compute_80,code=sm_80", Target(90, 90, "a")),
        ("--generate-code=arch=compute_80,code=[compute_80,sm_89] -arch=sm_60", Target(80, 89)),
        ('-gencode arch=compute_52,code=\\"sm_52,compute_52\\"', Target(52, 52)),
        ("-gencode code=lto_80,arch=compute_80", Target(80, 80)),
    ],
)
def test_the_newest_architecture_is_selected(text, expected):
    assert select_target(parse_flags(text).targets) == expected


@pytest.mark.parametrize(
    ("text", "float_mode", "is_fused"),
    [
        ("--ftz true", FloatMode(True, False), True),
        ("--prec-div=false --prec-sqrt=false", FloatMode(False, False), True),
        ("-use_fast_math", FloatMode(True, True), True),
        ("--ftz=false --use_fast_math --fmad=false", FloatMode(False, True), False),
        ("--use_fast_math --prec-div=true", FloatMode(True, False), True),
        ("-G", FloatMode(), False),
        ("-G -dopt on", FloatMode(), True),
    ],
)
def test_explicit_float_options_override_fast_math(text, float_mode, is_fused):
    flags = parse_flags(text)
    assert (flags.float_mode, flags.fused) == (float_mode, is_fused)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-arch=volta", "'volta' is not a GPU architecture"),
        ("-gencode arch=compute_80", "must have the form"),
        ("-arch=compute_80 -code=sm_70", "older than"),
        ("--ftz=1", "must be true or false"),
        ("--default-stream=mine", "must be legacy, null or per-thread"),
        ("-Xcicc -ftz=1", "-ftz is not supported"),
    ],
)
def test_an_invalid_flag_is_rejected(text, message):
    with pytest.raises(UsageError, match=message):
        parse_flags(text)


REPORTING_UNIT = """#include <stdio.h>
#define STRING(...) #__VA_ARGS__
#define EXPANDED(...) STRING(__VA_ARGS__)
static __global__ void print_macros(float least) {
#ifdef __CUDA_ARCH__
    printf("%d %s %d %d", __CUDA_ARCH__, EXPANDED(__CUDA_ARCH_LIST__), least * 0.5f > 0, (char)-1);
#endif
}
void NAME() {
    print_macros<<<1, 1>>>(0x1p-126f);
    cudaDeviceSynchronize();
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, print_macros);
    printf(" %d %s\\n", attributes.ptxVersion, EXPANDED(__CUDACC_RDC__));
}
"""
REPORTING_MAIN = """#include <cuda_runtime.h>
#include <stdio.h>
void first(), second();
int main() {
    first(), second();
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    int minor;
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0);
    printf("%d.%d %d\\n", properties.major, properties.minor, minor);
}
"""


@pytest.mark.slow
def test_each_object_keeps_its_own_flags(source_file, tmp_path):
    source_file(REPORTING_UNIT, "unit.cu")
    source_file(REPORTING_MAIN, "main.cpp")
    gencodes = "-gencode=arch=compute_80,code=sm_86", "-gencode=arch=compute_60,code=sm_60"
    meshcc("-dc", "unit.cu", "-DNAME=first", "-o", "first.o", *gencodes, "--ftz=true", cwd=tmp_path)
    meshcc("-c", "unit.cu", "-DNAME=second", "-o", "second.o", "-Xcompiler=-funsigned-char", cwd=tmp_path)
    expected = "800 600,800 0 -1 80 1\n700 700 1 255 70 __CUDACC_RDC__\n8.6 6\n"
    meshcc("main.cpp", "first.o", "second.o", "-o", "program.pe", cwd=tmp_path)
    assert meshrun("program.pe", cwd=tmp_path).stdout == expected
    meshcc("-c", "main.cpp", cwd=tmp_path)
    run_command("g++", "main.o", "first.o", "second.o", "-Wl,--gc-sections", cwd=tmp_path)
    assert run_command("./a.out", cwd=tmp_path).stdout == expected


@pytest.mark.slow
def test_cmake_passes_its_architectures(source_file, tmp_path):
    source_file(REPORTING_UNIT + "void second() {}\n", "unit.cu")
    source_file(REPORTING_MAIN, "main.cu")
    project = "cmake_minimum_required(VERSION 3.18)\nproject(report LANGUAGES CUDA)\n"
    source_file(project + "add_definitions(-DNAME=first)\nadd_executable(report main.cu unit.cu)\n", "CMakeLists.txt")
    run_command(
        "cmake", "-B", "build", "-DCMAKE_CUDA_COMPILER=meshcc", "-DCMAKE_CUDA_ARCHITECTURES=75;89", cwd=tmp_path
    )
    run_command("cmake", "--build", "build", cwd=tmp_path)
    assert run_command(tmp_path / "build/report").stdout == "890 750,890 1 -1 89 __CUDACC_RDC__\n8.9 9\n"


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-arch=sm_80", "-arch=sm_70 -gencode=arch=compute_90,code=sm_90"])
def test_cccl_runs_for_newer_architectures(flags):
    directory = PROGRAMS / "library"
    assert meshcc("--run", *flags.split(), directory / "thrust_architectures.cu").stdout == "733950 525 244650\n"
    expected = (directory / "libcudacxx.out").read_text()
    assert meshcc("--run", *flags.split(), directory / "libcudacxx.cu").stdout == expected


SCALING_KERNEL = """__global__ void scale(float *data, float factor) {
    float values[128];
    for (int index = 0; index < 128; index++) values[index] = data[index];
    for (int step = 0; step < 20; step++)
        for (int index = 0; index < 128; index++) values[index] = factor - values[index] * factor;
    for (int index = 0; index < 128; index++) data[index] = fmaxf(values[index], 0) / 4;
}"""


def test_flushing_costs_no_cycles_in_a_vector_loop(source_file, tmp_path):
    def run_kernel(*flags):
        meshcc(source_file(SCALING_KERNEL), *flags, "--block", 1, "-o", tmp_path / "scale.pe")
        (data,), record = launch_on_both(
            read_image(str(tmp_path / "scale.pe")), 1, 1, np.arange(128, dtype=np.float32), 0.75
        )
        return data.tolist(), record.cycles

    assert run_kernel("--use_fast_math") == run_kernel()
