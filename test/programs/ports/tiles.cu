// Tiled kernels with aprons, anti-diagonals and last-block endings. Each is checked against a plain loop.
// ENGINES: differ
#include "../check.h"

#define RADIUS 3
#define ROW_X 8
#define ROW_Y 2
#define RESULTS 4
__constant__ float taps[2 * RADIUS + 1];

__global__ void convolve_rows(float *to, float *from, int width) {
    __shared__ float s[ROW_Y][(RESULTS + 2) * ROW_X];
    const int x = (blockIdx.x * RESULTS - 1) * ROW_X + threadIdx.x, y = blockIdx.y * ROW_Y + threadIdx.y;
    from += y * width + x, to += y * width + x;
#pragma unroll
    for (int i = 1; i <= RESULTS; i++) s[threadIdx.y][threadIdx.x + i * ROW_X] = from[i * ROW_X];
    s[threadIdx.y][threadIdx.x] = x >= 0 ? from[0] : 0;
    s[threadIdx.y][threadIdx.x + (RESULTS + 1) * ROW_X] = width - x > (RESULTS + 1) * ROW_X ? from[(RESULTS + 1) * ROW_X] : 0;
    __syncthreads();
#pragma unroll
    for (int i = 1; i <= RESULTS; i++) {
        float sum = 0;
#pragma unroll
        for (int j = -RADIUS; j <= RADIUS; j++) sum += taps[RADIUS - j] * s[threadIdx.y][threadIdx.x + i * ROW_X + j];
        to[i * ROW_X] = sum;
    }
}

#define SIDE 8
__host__ __device__ int best(int a, int b, int c) { return a > b ? (a > c ? a : c) : (b > c ? b : c); }
__global__ void align(int *scores, const int *bonus, int pitch) {
    __shared__ int s[SIDE + 1][SIDE + 1], b[SIDE][SIDE];
    int t = threadIdx.x;
    if (t == 0) s[0][0] = scores[0];
    for (int y = 0; y < SIDE; y++) b[y][t] = bonus[(y + 1) * pitch + t + 1];
    s[t + 1][0] = scores[(t + 1) * pitch], s[0][t + 1] = scores[t + 1];
    __syncthreads();
    for (int d = 0; d < 2 * SIDE - 1; d++) {
        int x = t + 1, y = d - t + 1;
        if (y >= 1 && y <= SIDE) s[y][x] = best(s[y - 1][x - 1] + b[y - 1][x - 1], s[y][x - 1] - 2, s[y - 1][x] - 2);
        __syncthreads();
    }
    for (int y = 0; y < SIDE; y++) scores[(y + 1) * pitch + t + 1] = s[y + 1][t + 1];
}

// A layer of a perceptron: a product, and then a tree down each column whose step comes from powf.
__global__ void forward(const float *input, const float *weights, float *sums) {
    __shared__ float node[SIDE], w[SIDE][SIDE];
    int x = threadIdx.x, y = threadIdx.y;
    if (x == 0) node[y] = input[y];
    __syncthreads();
    w[y][x] = weights[y * SIDE + x] * node[y];
    __syncthreads();
    for (int i = 1; i <= __log2f(SIDE); i++) {
        int step = __powf(2, i);
        if (y % step == 0) w[y][x] += w[y + step / 2][x];
        __syncthreads();
    }
    if (x == 0) sums[y] = w[0][y];
}

__device__ unsigned retired = 0;
template <unsigned THREADS> __device__ void fold(volatile double *s, double mine) {
    s[threadIdx.x] = mine;
    __syncthreads();
    if (THREADS >= 128) { if (threadIdx.x < 64) s[threadIdx.x] = mine += s[threadIdx.x + 64]; __syncthreads(); }
    if (threadIdx.x < 32)
        for (int gap = 32; gap; gap /= 2) s[threadIdx.x] = mine += s[threadIdx.x + gap];
}
template <unsigned THREADS> __global__ void total(const float *in, double *out, unsigned n) {
    extern __shared__ double partial[];
    __shared__ bool last;
    double mine = 0;
    for (unsigned i = blockIdx.x * THREADS + threadIdx.x; i < n; i += THREADS * gridDim.x) mine += in[i];
    fold<THREADS>(partial, mine);
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0], __threadfence(), last = atomicInc(&retired, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (last) {
        fold<THREADS>(partial, threadIdx.x < gridDim.x ? out[threadIdx.x] : 0);
        if (threadIdx.x == 0) out[0] = partial[0], retired = 0;
    }
}

int main() {
    const int width = 64, height = 4;
    float *in = managed<float>(width * height), *out = managed<float>(width * height), weights[] = {1, -2, 3, 5, 0, 7, -1};
    double sum = 0, *sums = managed<double>(3);
    for (int i = 0; i < width * height; i++) sum += in[i] = i * 37 % 19;
    cudaMemcpyToSymbol(taps, weights, sizeof weights);
    convolve_rows<<<dim3(width / (RESULTS * ROW_X), height / ROW_Y), dim3(ROW_X, ROW_Y)>>>(out, in, width);
    cudaDeviceSynchronize();
    for (int i = 0; i < width * height; i++) {
        float wanted = 0;
        for (int j = max(-RADIUS, -(i % width)); j <= RADIUS && i % width + j < width; j++) wanted += weights[RADIUS - j] * in[i + j];
        CHECK(out[i] == wanted);
    }

    const int pitch = SIDE + 1;
    int *scores = managed<int>(pitch * pitch), *bonus = managed<int>(pitch * pitch);
    for (int i = 0; i < pitch * pitch; i++) bonus[i] = i * 11 % 7 - 3, scores[i] = -2 * (i / pitch + i % pitch);
    align<<<1, SIDE>>>(scores, bonus, pitch);
    forward<<<1, dim3(SIDE, SIDE)>>>(in, in + 9, out);
    total<128><<<3, 128, 128 * sizeof(double)>>>(in, sums, width * height);
    cudaDeviceSynchronize();
    for (int i = pitch; i < pitch * pitch; i++)
        CHECK(i % pitch == 0 || scores[i] == best(scores[i - pitch - 1] + bonus[i], scores[i - 1] - 2, scores[i - pitch] - 2));
    for (int x = 0; x < SIDE; x++) {
        for (int y = 0; y < SIDE; y++) out[x] -= in[9 + y * SIDE + x] * in[y];
        CHECK(out[x] == 0);
    }
    CHECK(sums[0] == sum);
    return done();
}
