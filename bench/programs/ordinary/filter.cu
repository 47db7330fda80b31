// A 5 x 5 filter on bytes, with its weights in constant memory and its edges clamped.
#include "ordinary.h"

__constant__ int weights[25];

__host__ __device__ unsigned char filtered(const unsigned char *in, const int *w, int x, int y, int n) {
    int sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += w[(dy + 2) * 5 + dx + 2] * in[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
    return sum >> 6;
}

__global__ void filter(unsigned char *out, const unsigned char *in, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < n && y < n) out[y * n + x] = filtered(in, weights, x, y, n);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 500);
    auto image = numbers<unsigned char>(n * n, 256), expected = image;
    auto w = numbers<int>(25, 4);
    cudaMemcpyToSymbol(weights, w.data(), sizeof weights);
    unsigned char *in = upload(image), *out = upload(image);
    filter<<<dim3(blocks_for(n, 16), blocks_for(n, 16)), dim3(16, 16)>>>(out, in, n);
    for (int i = 0; i < n * n; i++) expected[i] = filtered(image.data(), w.data(), i % n, i / n, n);
    return check_result(out, expected);
}
