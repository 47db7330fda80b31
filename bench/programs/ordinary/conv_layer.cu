// A 3 x 3 convolution from 8 channels to 16, with a bias, and the output channel as the grid's z.
#include "ordinary.h"

const int IN = 8, OUT = 16;

__host__ __device__ float convolved(const float *in, const float *w, const float *bias, int x, int y, int o, int n) {
    float sum = bias[o];
    for (int c = 0; c < IN; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) sum += w[((o * IN + c) * 3 + dy) * 3 + dx] * in[(c * (n + 2) + y + dy) * (n + 2) + x + dx];
    return fmaxf(sum - 100, 0);
}

__global__ void conv(float *out, const float *in, const float *w, const float *bias, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, o = blockIdx.z;
    if (x < n && y < n) out[(o * n + y) * n + x] = convolved(in, w, bias, x, y, o, n);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 56);
    auto in = numbers<float>(IN * (n + 2) * (n + 2), 4), w = numbers<float>(OUT * IN * 9, 3, 2), bias = numbers<float>(OUT, 9, 3);
    std::vector<float> expected(OUT * n * n);
    float *out = upload(expected);
    conv<<<dim3(blocks_for(n, 8), blocks_for(n, 8), OUT), dim3(8, 8)>>>(out, upload(in), upload(w), upload(bias), n);
    for (int i = 0; i < OUT * n * n; i++) expected[i] = convolved(in.data(), w.data(), bias.data(), i % n, i / n % n, i / (n * n), n);
    return check_result(out, expected);
}
