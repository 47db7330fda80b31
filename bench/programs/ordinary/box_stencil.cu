// A 7-point stencil with a thread for each cell of a box, in blocks of 8 x 8 x 4.
#include "ordinary.h"

__host__ __device__ void step(int *out, const int *in, int x, int y, int z, int n) {
    if (min(x, min(y, z)) < 1 || max(x, max(y, z)) > n - 2) return;
    int i = (z * n + y) * n + x;
    out[i] = (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] + 2 * in[i]) / 8;
}

__global__ void smooth(int *out, const int *in, int n) {
    step(out, in, blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z, n);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 64);
    auto now = numbers<int>(n * n * n, 100), next = now;
    int *a = upload(now), *b = upload(now);
    for (int iteration = 0; iteration < 4; iteration++) {
        smooth<<<dim3(blocks_for(n, 8), blocks_for(n, 8), blocks_for(n, 4)), dim3(8, 8, 4)>>>(b, a, n);
        for (int i = 0; i < n * n * n; i++) step(next.data(), now.data(), i % n, i / n % n, i / (n * n), n);
        std::swap(a, b), std::swap(now, next);
    }
    return check_result(a, now);
}
