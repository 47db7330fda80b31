"""Kernels give the right results at -O0, where no pass folds constants or describes accesses."""

from harness import meshcc

PROGRAM = """#include <stdio.h>
struct View { int *values; int count; };
__global__ void fill(View view) {
    unsigned char byte = 255;
    unsigned short half = 65535;
    byte++;
    half += 3;
    view.values[0] = byte + 7;
    view.values[view.count - 1] = half;
}
int main() {
    View view = {nullptr, 2};
    cudaMallocManaged(&view.values, 2 * sizeof(int));
    fill<<<1, 1>>>(view);
    int status = cudaDeviceSynchronize();
    printf("%d %d %d\\n", status, view.values[0], view.values[1]);
}"""


def test_narrow_constants_wrap_and_a_struct_may_hold_the_only_pointer(source_file):
    assert meshcc("-O0", "--run", source_file(PROGRAM)).stdout == "0 7 2\n"
