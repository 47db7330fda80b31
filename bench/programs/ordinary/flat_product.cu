// A matrix product on a 1-D grid, with its matrices in structs, one of them transposed, and its sums kept in memory.
#include "ordinary.h"

struct Matrix {
    int rows, pitch;
    float *values;
};

__global__ void product(Matrix c, Matrix a, Matrix b) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x, i = cell / c.rows, j = cell % c.rows;
    if (i >= c.rows) return;
    c.values[i * c.pitch + j] *= 2;
    for (int k = 0; k < a.rows; k++) c.values[i * c.pitch + j] += a.values[i * a.pitch + k] * b.values[j * b.pitch + k];
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 300), pitch = n + 5;
    auto a = numbers<float>(n * pitch, 4), b = numbers<float>(n * pitch, 4, 2), expected = numbers<float>(n * pitch, 4, 3);
    float *c = upload(expected);
    product<<<blocks_for(n * n, 256), 256>>>({n, pitch, c}, {n, pitch, upload(a)}, {n, pitch, upload(b)});
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            expected[i * pitch + j] *= 2;
            for (int k = 0; k < n; k++) expected[i * pitch + j] += a[i * pitch + k] * b[j * pitch + k];
        }
    return check_result(c, expected);
}
