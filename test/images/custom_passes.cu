// The loaded pass replaces 1234 by 4321. The product is not fused with the subtraction, so the second value is 0.
// WITH: -O1 --load-pass replace_constant.py --disable-pass cse --fmad=false
#include <stdio.h>

__device__ int offset = 1;
__global__ void print_values(float value) { printf("%d %g\n", offset + 1234, value * value - 1.000244140625f); }

int main() {
    print_values<<<1, 1>>>(1.0001220703125f);
    return cudaDeviceSynchronize();
}
