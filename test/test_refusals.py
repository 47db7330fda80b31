"""What is wrong or unsupported is refused by name, at its line."""

import numpy as np
import pytest
from harness import build_image, launch_on_both, meshcc

from meshcc.compiler import InputError

REFUSED = {
    "int main() { return 1 +; }": "expected expression",
    "cudaKernelNodeParams node;": "stream capture",
    "__global__ void k(cudaTextureObject_t t) { texCubemap<float>(t, 0, 0, 1); }": "cube maps",
    '__global__ void k(int *p) { asm("mov.u32 %0, 1; wgmma.fence.sync.aligned;" : "=r"(*p)); }': "'wgmma.fence.sync.aligned'",
    '__device__ void f(int n) { if (n) f(n - 1); asm("exit;"); } __global__ void k(int n) { f(n); }': "'exit' is not",
    '__global__ void k() { asm("bar.sync 1, 64;"); }': "'bar.sync' with 2 operands",
    '__global__ void k(int *p) { asm("mov.u32 %0, %%clusterid.x;" : "=r"(*p)); }': "'%clusterid.x'",
    '__global__ void k(int *p) { asm("add.u64 %0, 1, 2;" : "=r"(*p)); }': "'%0' has 32 bits",
    '__global__ void k(int *p) { asm("add.u32 %0, 1 2;" : "=r"(*p)); }': "`add.u32 %0, 1 2`",
    "__global__ void a() {} __global__ void k() { a<<<1, 1>>>(); }": "dynamic parallelism",
    "#include <cublasXt.h>": "this part of cuBLAS",
    "__global__ void k() { throw 1; }": "cannot use 'throw'",
    "__global__ void k(int *p) { *p = *(int *)__builtin_alloca(*p); }": "alloca",
    "__global__ void k(int __attribute__((vector_size(16))) *p) { *p += *p; }": "vector extensions",
    "__device__ int absent(); __global__ void k(int *p) { *p = absent(); }": "undefined reference to 'absent'",
    "__global__ void k(int *p) { std::map<int, int> m; }": "host function",
    "int f() { return 1; } __global__ void k(int *p) { *p = f(); }": "host function",
    "int missing(); int main() { return missing(); }": "missing",
    "__global__ void k(int *p) { *p = mesh_shift(1, threadIdx.x, 0, 0); }": "'dx' of mesh_shift must be the same",
}


@pytest.mark.parametrize("line", REFUSED)
def test_refusal(line):
    with pytest.raises(InputError) as caught:
        build_image(f"#include <map>\n#include <mesh.h>\n{line}\n")
    first, quoted, *_ = str(caught.value).split("\n")
    assert first.startswith("test.cu:3:")
    assert REFUSED[line] in first
    assert line in quoted


def test_a_refusal_leaves_the_old_output(source_file):
    source, output = source_file("int main() { return x; }"), source_file("old", "out.pe")
    assert f"{source}:1:21: error:" in meshcc(source, "-o", output, status=1).stderr
    assert output.read_text() == "old"
    assert sorted(path.name for path in source.parent.iterdir()) == ["out.pe", "program.cu"]


def test_an_error_is_found_after_execution_spaces_are_merged():
    source = "__host__ __device__ int f();\nint f() { return 1; }\nint g() { return absent; }\n"
    with pytest.raises(InputError, match=r"^test.cu:3:18: error: use of undeclared identifier 'absent'"):
        build_image(source)


def test_overloads_by_execution_space_are_kept():
    source = """int get_side(); __device__ int get_side();
    int get_side() { return 1; }
    __device__ int get_side() { return 2; }
    __global__ void k(int *side) { *side = get_side(); }"""
    (side,), _ = launch_on_both(build_image(source), 1, 1, np.zeros(1, np.int32))
    assert side[0] == 2
