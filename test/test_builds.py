"""meshcc in nvcc's place: objects, archives, make and CMake."""

import json
import shutil

import pytest
from harness import ROOT, meshcc, meshrun, run_command

pytestmark = pytest.mark.slow


SQUARES = "338650\nnothing to square\n"
KERNEL = """#include <stdio.h>
static __global__ void say() {{ printf("{0} %d\\n", {1}); }}
void {0}() {{ say<<<1, 1>>>(); cudaDeviceSynchronize(); }}
"""
MAIN = "void first(), second();\nint main() { first(), second(); }"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "test/project", tmp_path / "my project")


@pytest.fixture
def directory(source_file):
    source_file(KERNEL.format("first", "1"), "first.cu")
    source_file(KERNEL.format("second", "2"), "second.cu")
    return source_file(MAIN, "main.cpp").parent


def test_make(project):
    run_command("make", "NVCC=meshcc", cwd=project)
    flags = {"MESHRUN_FLAGS": "--engine interp --stats 'the stats.json'"}
    assert run_command("./app", 100, cwd=project, env=flags).stdout == SQUARES
    (launch,) = json.loads((project / "the stats.json").read_text())["launches"]
    assert (launch["kernel"], launch["grid"]) == ("square", [2, 1, 1])
    run_command("make", "--question", cwd=project)
    (project / "weight.h").touch()
    run_command("make", "--question", cwd=project, status=1)


def test_cmake(project):
    run_command("cmake", "-B", "build", "-DCMAKE_CUDA_COMPILER=meshcc", cwd=project)
    run_command("cmake", "--build", "build", cwd=project)
    assert run_command(project / "build/app", 100).stdout == SQUARES


def test_gxx_links_objects_and_a_toolkit_stands_in_for_cudas(directory):
    toolkit = meshcc("--print-toolkit").stdout.strip()
    run_command(f"{toolkit}/bin/nvcc", "-c", "first.cu", "second.cu", cwd=directory)
    run_command("g++", "main.cpp", "first.o", "second.o", f"-L{toolkit}/lib64", "-lcudart", cwd=directory)
    assert run_command("./a.out", cwd=directory).stdout == "first 1\nsecond 2\n"
    assert meshrun("--engine", "interp", "a.out", cwd=directory).stdout == "first 1\nsecond 2\n"


INCLUDE = ROOT / "compiler/include"
C_HEADERS = ("cuda_runtime.h", "cuComplex.h", "cublas_v2.h", "cublasLt.h", "cufftXt.h", "curand.h", "cusparse.h")


def test_the_hosts_own_compilers_read_every_header(source_file):
    directories = INCLUDE, INCLUDE / "cooperative_groups", INCLUDE / "fallback"
    every = [path for directory in directories for path in sorted(directory.glob("*.h")) if path.name != "omp.h"]
    for compiler, name, headers in (("g++", "all.cpp", every), ("gcc", "all.c", C_HEADERS)):
        source = source_file("".join(f'#include "{header}"\n' for header in headers), name)
        flags = "-fsyntax-only", "-Wall", "-Wno-unknown-pragmas", "-Werror", f"-I{INCLUDE}", f"-I{INCLUDE}/fallback"
        run_command(compiler, *flags, source)


def test_gxx_builds_a_program_with_halves_and_cublas(source_file):
    text = """#include <cublas_v2.h>
    #include <stdio.h>
    int main() {
        __half factors[] = {3, 0.5f}, one = 1, zero = 0, *data, product;
        cudaMalloc(&data, 3 * sizeof(__half));
        cudaMemcpy(data, factors, sizeof factors, cudaMemcpyHostToDevice);
        cublasHandle_t blas;
        cublasCreate(&blas);
        cublasHgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, data, 1, data + 1, 1, &zero, data + 2, 1);
        cudaMemcpy(&product, data + 2, sizeof product, cudaMemcpyDeviceToHost);
        printf("%g %d\\n", (float)product, (int)product);
    }"""
    directory = source_file(text, "main.cpp").parent
    toolkit = meshcc("--print-toolkit").stdout.strip()
    run_command("g++", "main.cpp", f"-I{toolkit}/include", f"-L{toolkit}/lib64", "-lcublas", "-lcudart", cwd=directory)
    assert run_command("./a.out", cwd=directory).stdout == "1.5 1\n"


def test_an_archive_gives_only_the_members_that_are_needed(directory):
    (directory / "unused.cu").write_text('__global__ void never() { asm("pmevent 1;"); }')
    meshcc("-lib", "first.cu", "second.cu", "unused.cu", "-o", "libsay.a", cwd=directory)
    meshcc("-L.", "-lsay", "main.cpp", "-lcudart", "-o", "app", cwd=directory)
    assert run_command("./app", cwd=directory).stdout == "first 1\nsecond 2\n"


def test_a_device_link_and_the_flags_of_an_object(directory):
    meshcc("-dc", "--machine", "wse3", "first.cu", "second.cu", cwd=directory)
    meshcc("-dlink", "first.o", "second.o", "-o", "link.o", cwd=directory)
    meshcc("main.cpp", "first.o", "second.o", "link.o", "-o", "app", cwd=directory)
    assert meshrun("--stats", "stats.json", "app", cwd=directory).stdout == "first 1\nsecond 2\n"
    assert json.loads((directory / "stats.json").read_text())["machine"] == "wse3"


def test_objects_share_one_address_of_a_managed_variable(source_file, tmp_path):
    source_file("__managed__ int shared[4] = {1, 2, 3, 4};\nint *get_third() { return &shared[2]; }", "owner.cu")
    text = """#include <stdio.h>
    extern __managed__ int shared[4];
    int *get_third();
    int *last = &shared[3];
    __global__ void store_distance(int *element) { *element = 10 * (element - shared); }
    int main() {
        store_distance<<<1, 1>>>(get_third());
        store_distance<<<1, 1>>>(last);
        cudaDeviceSynchronize();
        printf("%d %d %d", shared[1], shared[2], shared[3]);
    }"""
    source_file(text, "user.cu")
    meshcc("-dc", "owner.cu", "user.cu", cwd=tmp_path)
    run_command("g++", "owner.o", "user.o", "-o", "app", cwd=tmp_path)
    assert meshrun("--engine", "interp", "app", cwd=tmp_path).stdout == "2 20 30"


def test_preprocessing_and_dependencies(source_file, tmp_path):
    source_file("#define SYSTEM 2", "system/theirs.h")
    source_file("#define FORCED 3", "forced.h")
    source_file('#include "own.h"\n#include <theirs.h>\nint sum = OWN + SYSTEM + FORCED + HOST + __CUDACC__;', "a.txt")
    source_file("#define OWN 1", "own.h")
    flags = "-x", "cu", "a.txt", "-isystem", "system", "-include", "forced.h", "-Xcompiler", "-DHOST=4,-Wall"
    assert "int sum = 1 + 2 + 3 + 4 + 1;" in meshcc("-E", *flags, cwd=tmp_path).stdout
    assert "a host compiler cannot take" in meshcc("-cuda", *flags, cwd=tmp_path).stderr
    assert "int sum = 1 + 2 + 3 + 4 + 1;" in (tmp_path / "a.txt.cpp.ii").read_text()
    everything, own = (meshcc(flag, *flags, cwd=tmp_path).stdout for flag in ("-M", "-MM"))
    assert everything.startswith("a.o: a.txt")
    assert "theirs.h" in everything
    assert "own.h" in own
    assert "theirs.h" not in own


def test_a_projects_helper_wins_and_a_toolkits_header_does_not(source_file, tmp_path):
    source_file("#error this is for a GPU", "toolkit/cuda_runtime.h")
    source_file("", "toolkit/crt/host_config.h")
    source_file("#define ANSWER 42", "common/helper_cuda.h")
    source_file("#include <cuda_runtime.h>\n#include <helper_cuda.h>\nint main() { return ANSWER; }")
    meshcc("-Itoolkit", "-Icommon", "-L/no/toolkit/lib64", "--run", "program.cu", cwd=tmp_path, status=42)


def test_a_header_may_have_any_encoding_and_spaced_brackets(source_file, tmp_path):
    text = '// é\n__global__ void k() { printf("%d\\n", __LINE__); }\nvoid go() { k << <1, 1 >> >(); }\n'
    (tmp_path / "own.cuh").write_text(text, "utf-16", newline="\r\n")
    assert meshcc("--run", source_file('#include "own.cuh"\nint main() { go(); }')).stdout == "2\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("-ptx", "first.cu"), 2, "no code for a GPU"),
        (("-shared", "first.cu"), 2, "shared library"),
        (("-c", "first.cu", "second.cu", "-o", "both.o"), 2, "one for each source"),
        (("main.cpp", "first.cu"), 1, "main.cpp:2:23: error: undefined reference to 'second()'"),
    ],
)
def test_refusal(words, status, message, directory):
    assert message in meshcc(*words, cwd=directory, status=status).stderr


def test_the_version_reads_as_nvccs():
    assert "release 12.0, V12.0.0" in meshcc("--version").stdout
