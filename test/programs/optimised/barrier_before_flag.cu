// Each block waits for the one before it, and one thread speaks for its block. The barriers must stay for that,
// although the shared array needs them no longer.
// ENGINES: differ
#include "../check.h"

__global__ void chain(int *link, int *flags, const int *zeros) {
    __shared__ int turned[8];
    int t = threadIdx.x, b = blockIdx.x, late = 0;
    turned[t] = t;
    if (t == 0 && b) while (!atomicAdd(flags + b, 0)) {}
    __syncthreads();
    int v = turned[7 - t] + (b ? link[b * 8 - 8 + t] : 0);
    for (int k = 0; k < 4 * t; k++) late = zeros[late];
    link[b * 8 + t] = v + late;
    __threadfence();
    __syncthreads();
    if (t == 0) atomicExch(flags + b + 1, 1);
}

int main() {
    int *link = managed<int>(24);
    chain<<<3, 8>>>(link, managed<int>(4), managed<int>(1));
    cudaDeviceSynchronize();
    for (int t = 0; t < 8; t++) CHECK(link[16 + t] == 3 * (7 - t));
    return done();
}
