"""What does not fit, and what a host program gets wrong, gets CUDA's code and a message with the numbers."""

import re
import signal
import subprocess

import pytest
from harness import TOOLS, build_image, meshcc, meshrun

from meshcc.compiler import InputError

MISTAKES = {
    "k<<<1, dim3(1000, 1000)>>>(); return cudaGetLastError();": ("InvalidConfiguration", "1,000,000 threads.*745,500"),
    "k<<<0, 1>>>(); return cudaGetLastError();": ("InvalidConfiguration", "a size is zero"),
    "all<<<20, dim3(300, 300)>>>(); return cudaGetLastError();": ("CooperativeLaunchTooLarge", "20 blocks.*holds 6"),
    "return cudaMalloc(&d, 1ull << 40);": ("MemoryAllocation", "1,099,511,627,776 bytes"),
    "return cudaMemcpy(d, big, 4000, cudaMemcpyHostToDevice);": ("InvalidValue", "out of bounds: 4,000 bytes.*has 400"),
    "return cudaMemcpy(small, d, 400, cudaMemcpyDeviceToHost);": (
        "InvalidValue",
        "400 bytes of a host buffer that has 16",
    ),
    "return cudaMemcpy(malloc(8), d, 400, cudaMemcpyDeviceToHost);": ("InvalidValue", "a host buffer that has 8"),
    "return cudaMemcpy(d, (int *)64, 4, cudaMemcpyHostToDevice);": ("InvalidValue", "not 4 bytes of host memory"),
    "return cudaMemcpy(big, d, 4, cudaMemcpyHostToDevice);": ("InvalidValue", "a host pointer, not device memory"),
    "cudaFree(d); return cudaFree(d);": ("InvalidValue", "freed already"),
}
CRASHES = {"return (cudaError_t)*d;": signal.SIGSEGV, "abort();": signal.SIGABRT}
ENDLESS = (
    "spin<<<1, 1>>>(d, watch_flag()); return cudaDeviceSynchronize();",
    "for (volatile int *flag = watch_flag();;) *flag = 1;",
)
CASES = [*MISTAKES, *CRASHES, *ENDLESS]
PROGRAM = """#include <mesh.h>
#include <stdio.h>
#include <thread>
__global__ void k() {}
__global__ void all() { mesh_grid_sync(); }
__global__ void spin(int *p, int *flag) { *flag = 1; for (int i = 0; i != 1; i += 2) p[0] += i; }
int *watch_flag() {
    int *flag;
    cudaMallocHost(&flag, 4);
    *flag = 0;
    std::thread([=] { while (!*(volatile int *)flag) std::this_thread::yield(); puts("running"), fflush(stdout); }).detach();
    return flag;
}
cudaError_t attempt(int which) {
    int *d, small[4];
    static int big[1000];
    cudaMalloc(&d, 400);
    puts("begun"), fflush(stdout);
    switch (which) { CASES }
    return cudaSuccess;
}
int main(int, char **argv) { puts(cudaGetErrorName(attempt(atoi(argv[1])))); }
""".replace("CASES", "\n".join(f"case {number}: {code}" for number, code in enumerate(CASES)))


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    source = tmp_path_factory.mktemp("limits") / "program.cu"
    source.write_text(PROGRAM)
    meshcc(source, "-o", source.with_suffix(".pe"))
    return source.with_suffix(".pe")


@pytest.mark.parametrize("code", MISTAKES)
def test_mistake(code, image):
    result = meshrun(image, CASES.index(code))
    assert result.stdout == f"begun\ncudaError{MISTAKES[code][0]}\n"
    assert re.search(MISTAKES[code][1], result.stderr)


@pytest.mark.parametrize("code", CRASHES)
def test_a_host_crash_is_named(code, image):
    result = meshrun(image, CASES.index(code), status=128 + CRASHES[code])
    assert f"the host program crashed with {CRASHES[code].name}" in result.stderr


@pytest.mark.parametrize("code", ENDLESS)
def test_ctrl_c_stops_native_code(code, image):
    with subprocess.Popen([TOOLS / "meshrun", image, str(CASES.index(code))], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"begun\n"
        assert process.stdout.readline() == b"running\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_a_kernel_that_overflows_the_sram_is_refused_with_its_largest_variables():
    source = "__global__ void k(int *p) {\nint some[3000];\nint most[10000];\nsome[*p] = most[p[1]] = 1; *p = some[1] + most[1]; }"
    with pytest.raises(InputError, match=r"(?s)SRAM.*49,152.*test.cu:3.*'most'.*40,000.*test.cu:2.*'some'"):
        build_image(source, 4)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int main() { return " + "(" * 300 + "0" + ")" * 300 + "; }", "nesting"),
        ("int main(int n, char **) { return " + "n + " * 50_000 + "0; }", "limit"),
        ("template <int N> int f() { return f<N + 1>(); } int main() { return f<0>(); }", "depth"),
    ],
    ids=["brackets", "operators", "templates"],
)
def test_source_past_a_limit(source, words):
    with pytest.raises(InputError, match=f"test.cu:1:.*{words}"):
        build_image(source)


def test_source_past_the_size_limit(source_file):
    assert "limit of 8 MiB" in meshcc(source_file(" " * (9 << 20)), "--emit-ir", status=1).stderr


def test_a_huge_unrolling_is_left_as_a_loop():
    source = "__global__ void k(int *p) {\n#pragma unroll\nfor (int i = 0; i < 100000000; i++) p[i] = i; }"
    assert len(build_image(source, 1).kernels[0].variants[0].code) < 1000
