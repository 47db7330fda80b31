// Dynamic programming down a table, with a launch for each row of it.
#include "ordinary.h"

__host__ __device__ int cheapest(const int *above, const int *costs, int x, int n) {
    return costs[x] + min(above[x], min(above[max(x - 1, 0)], above[min(x + 1, n - 1)]));
}

__global__ void descend(int *below, const int *above, const int *table, int row, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < n) below[x] = cheapest(above, table + row * n, x, n);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 50000), rows = 20;
    auto costs = numbers<int>(rows * n, 10);
    std::vector<int> now(n), next(n);
    int *table = upload(costs), *a = upload(now), *b = upload(now);
    for (int row = 0; row < rows; row++) {
        descend<<<blocks_for(n, 256), 256>>>(b, a, table, row, n);
        for (int x = 0; x < n; x++) next[x] = cheapest(now.data(), &costs[row * n], x, n);
        std::swap(a, b), std::swap(now, next);
    }
    return check_result(a, now);
}
