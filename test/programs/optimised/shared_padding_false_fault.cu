// The last round prefetches the padding element s[100], which is in bounds and is never used.
#include <stdio.h>
__global__ void k(int *o) {
    __shared__ int s[101];
    s[threadIdx.x] = threadIdx.x;
    __syncthreads();
    int sum = 0, next = s[0];
    for (int i = 0; i < 100; i++) { int now = next; next = s[i + 1]; sum += now; }
    o[threadIdx.x] = sum;
}
int main() {
    int *o, h = -1; cudaMalloc(&o, 400);
    k<<<1, 100>>>(o);
    int e = cudaMemcpy(&h, o, 4, cudaMemcpyDeviceToHost);
    printf("%d error %d\n", h, e);
}
