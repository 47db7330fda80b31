// The textbook product with tiles of 16 x 16, guarded for any size.
#include "ordinary.h"

__global__ void product(float *c, const float *a, const float *b, int n) {
    __shared__ float left[16][16], right[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int tile = 0; tile < (n + 15) / 16; tile++) {
        if (row < n && tile * 16 + tx < n) left[ty][tx] = a[row * n + tile * 16 + tx];
        else left[ty][tx] = 0;
        if (column < n && tile * 16 + ty < n) right[ty][tx] = b[(tile * 16 + ty) * n + column];
        else right[ty][tx] = 0;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 250);
    auto a = numbers<float>(n * n, 4), b = numbers<float>(n * n, 4, 2);
    std::vector<float> expected(n * n);
    float *c = upload(expected);
    product<<<dim3(blocks_for(n, 16), blocks_for(n, 16)), dim3(16, 16)>>>(c, upload(a), upload(b), n);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) expected[i * n + j] += a[i * n + k] * b[k * n + j];
    return check_result(c, expected);
}
