// A function that is too large to inline has a local array, and all its calls fold away.
#include <stdio.h>
#define R4(x) x x x x
__device__ int mix(int n) { int a[8] = {}; R4(R4(R4(a[n & 7] += n; n = n * 5 + a[n >> 3 & 7];))) return n; }
__global__ void k(int *o) { *o = 1; if (blockDim.x > 64) *o = mix(mix(mix(mix(*o)))); }
int main() {
    int *o, h; cudaMalloc(&o, 4);
    k<<<1, 1>>>(o);
    cudaMemcpy(&h, o, 4, cudaMemcpyDeviceToHost);
    printf("%d\n", h);
}
