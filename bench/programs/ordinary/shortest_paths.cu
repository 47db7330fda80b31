// Floyd and Warshall's algorithm in place, with a launch for each step.
#include "ordinary.h"

__global__ void relax(int *d, int n, int k) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n && j < n && d[i * n + k] + d[k * n + j] < d[i * n + j]) d[i * n + j] = d[i * n + k] + d[k * n + j];
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 200);
    auto expected = numbers<int>(n * n, 1000);
    int *d = upload(expected);
    for (int k = 0; k < n; k++) {
        relax<<<dim3(blocks_for(n, 32), blocks_for(n, 8)), dim3(32, 8)>>>(d, n, k);
        for (int i = 0; i < n * n; i++) expected[i] = min(expected[i], expected[i / n * n + k] + expected[k * n + i % n]);
    }
    return check_result(d, expected);
}
