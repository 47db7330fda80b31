// y = At (A x), twice: one kernel reads the matrix by rows, and the next by columns.
#include "ordinary.h"

__global__ void by_rows(float *t, const float *a, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    t[i] = 0;
    for (int j = 0; j < n; j++) t[i] += a[i * n + j] * x[j];
}

__global__ void by_columns(float *y, const float *a, const float *t, int n) {
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= n) return;
    y[j] = 0;
    for (int i = 0; i < n; i++) y[j] += a[i * n + j] * t[i];
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 1000);
    auto a = numbers<float>(n * n, 2), x = numbers<float>(n, 2, 2);
    std::vector<float> between(n), expected(n);
    float *matrix = upload(a), *vector = upload(x), *t = upload(x), *y = upload(x);
    for (int repeat = 0; repeat < 2; repeat++) {
        by_rows<<<blocks_for(n, 128), 128>>>(t, matrix, vector, n);
        by_columns<<<blocks_for(n, 128), 128>>>(y, matrix, t, n);
    }
    for (int i = 0; i < n * n; i++) between[i / n] += a[i] * x[i % n];
    for (int i = 0; i < n * n; i++) expected[i % n] += a[i] * between[i / n];
    return check_result(y, expected);
}
