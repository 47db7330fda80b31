// The writer stores, fences and sets a flag. The reader polls the flag with an atomic, and then sees the store.
// ENGINES: differ
#include <stdio.h>
__device__ int flag;
__global__ void k(int *o) {
    __shared__ int s[64];
    s[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) { s[threadIdx.x] = 42; __threadfence(); atomicExch(&flag, 1); }
    else if (threadIdx.x == 32) { while (atomicAdd(&flag, 0) == 0); *o = s[0]; }
}
int main() {
    int *o, h; cudaMalloc(&o, 4);
    k<<<1, 64>>>(o);
    cudaMemcpy(&h, o, 4, cudaMemcpyDeviceToHost);
    printf("%d\n", h);
}
