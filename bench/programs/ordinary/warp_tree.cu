// A dot product: a tree in shared memory, whose last warp goes without barriers through a volatile pointer.
#include "ordinary.h"

__global__ void dot(int *total, const int *a, const int *b, int n) {
    __shared__ int partial[256];
    int t = threadIdx.x, sum = 0;
    for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
    partial[t] = sum;
    __syncthreads();
    for (int half = 128; half > 32; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();
    }
    if (t < 32) {
        volatile int *last = partial;
        for (int half = 32; half > 0; half /= 2) last[t] += last[t + half];
    }
    if (t == 0) atomicAdd(total, partial[0]);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 1000000);
    auto a = numbers<int>(n, 8), b = numbers<int>(n, 8, 2);
    std::vector<int> expected(1);
    int *total = upload(expected);
    dot<<<blocks_for(n, 1024), 256>>>(total, upload(a), upload(b), n);
    for (int i = 0; i < n; i++) expected[0] += a[i] * b[i];
    return check_result(total, expected);
}
