// Rule: with -arch=sm_80 or later, code under `#if __CUDA_ARCH__ >= 800` is compiled.
// WITH: -arch=sm_80
#include <stdio.h>

__global__ void store_answer(int *result) {
#if __CUDA_ARCH__ >= 800
    *result = 42;
#endif
}

int main() {
    int *result;
    cudaMallocManaged(&result, sizeof(int));
    *result = 0;
    store_answer<<<1, 1>>>(result);
    int status = cudaDeviceSynchronize();
    printf("status %d, result %d\n", status, *result);
}
