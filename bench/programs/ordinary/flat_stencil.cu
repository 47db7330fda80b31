// Jacobi's iteration on a 1-D grid, over rows with padding and a border, on pairs of numbers.
#include "ordinary.h"

__host__ __device__ void step(int2 *out, const int2 *in, size_t cell, int n, int pitch) {
    size_t i = (cell / n + 1) * pitch + cell % n + 1;
    out[i].x = (in[i - 1].x + in[i + 1].x + in[i - pitch].y + in[i + pitch].y) / 4;
    out[i].y = in[i].x;
}

__global__ void jacobi(int2 *out, const int2 *in, int n, int pitch) {
    size_t cell = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (cell < (size_t)n * n) step(out, in, cell, n, pitch);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 500), pitch = n + 12;
    auto now = numbers<int>(2 * pitch * (n + 2), 100), next = now;
    int *a = upload(now), *b = upload(now);
    for (int iteration = 0; iteration < 4; iteration++) {
        jacobi<<<blocks_for(n * n, 256), 256>>>((int2 *)b, (int2 *)a, n, pitch);
        for (int cell = 0; cell < n * n; cell++) step((int2 *)next.data(), (int2 *)now.data(), cell, n, pitch);
        std::swap(a, b), std::swap(now, next);
    }
    return check_result(a, now);
}
