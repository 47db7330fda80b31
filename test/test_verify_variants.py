"""`meshrun --verify-variants` finds a wrong pass, and excuses what has no single right result."""

import re

import pytest
from harness import meshcc, meshrun, run_image

PROGRAM = """#include <stdio.h>
#include <stdlib.h>
__global__ void scale(float *values, int count) {
    for (int index = threadIdx.x; index < count; index += blockDim.x) values[index] = 2 * values[index] + (index == 37) * 1234;
}
__global__ void print(float *values) { printf("%d\\n", (int)values[0] + 1234); }
__global__ void store(float *values) { values[(int)values[0] ^ 1234] = 1; }
__global__ void sum(float *values) { atomicAdd(values, 1234 + threadIdx.x); }
__global__ void race(float *values) { values[0] = 1234 + threadIdx.x; }
int main(int, char **arguments) {
    float *values;
    cudaMalloc(&values, 2000 * sizeof(float));
    cudaMemset(values, 0, 2000 * sizeof(float));
    switch (atoi(arguments[1])) {
    case 0: for (int step = 0; step < 3; step++) scale<<<1, 16>>>(values, 100); break;
    case 1: print<<<1, 1>>>(values); break;
    case 2: store<<<1, 1>>>(values); break;
    case 3: sum<<<1, 4>>>(values); break;
    case 4: race<<<1, 4>>>(values); break;
    }
    return cudaDeviceSynchronize();
}"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory, pytestconfig):
    """The pass that wrong.pe loads replaces 1234 by 4321."""
    path = tmp_path_factory.mktemp("verify")
    (path / "program.cu").write_text(PROGRAM)
    meshcc("program.cu", "-o", "right.pe", cwd=path)
    wrong_pass = pytestconfig.rootpath / "test/images/replace_constant.py"
    meshcc("program.cu", "--load-pass", wrong_pass, "-o", "wrong.pe", cwd=path)
    return path


def test_verification_changes_no_statistics(directory):
    verified = run_image(directory / "right.pe", "--verify-variants", arguments=[0])
    assert verified.stderr == "meshrun: verified 3 of 3 launches, of 1 of 1 kernels\n"
    assert verified.stats == run_image(directory / "right.pe", arguments=[0]).stats


@pytest.mark.parametrize(
    ("case", "difference"),
    [
        (0, "launch 1 of scale is wrong: element 37 of values is 4321.0, and 1234.0 at -O0"),
        (1, "launch 1 of print is wrong: it prints '4321\\n', and does not at -O0"),
        (2, "launch 1 of store is wrong: it faults, and does not at -O0"),
    ],
)
def test_a_difference_is_bisected_to_its_pass(case, difference, directory):
    errors = meshrun("--verify-variants", directory / "wrong.pe", case, status=70).stderr
    assert difference in errors
    assert "it first differs after pass 'replace-constant'" in errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "note"),
    [
        (3, "sum is not verified: it has floating-point atomics"),
        (4, r"race is not verified: program.cu:9: error: race"),
    ],
)
def test_an_order_dependent_kernel_is_excused_by_name(case, note, directory):
    errors = meshrun("--verify-variants", directory / "wrong.pe", case).stderr
    assert re.search(note, errors)
    assert "verified 0 of 1 launches" in errors
