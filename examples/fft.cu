// 2-D FFTs of a batch of N x N images, one for each block of SIDE x SIDE PEs. A PE transforms one row, an all-to-all
// transposes the image, and the PE transforms what was a column.
#include <mesh.h>
#include <stdio.h>
#include <vector>

#ifndef SIDE
#define SIDE 8
#endif
#ifndef BATCH
#define BATCH 2
#endif

const int N = SIDE * SIDE;
static_assert(SIDE > 1 && (SIDE & (SIDE - 1)) == 0, "SIDE must be a power of two");

// Radix-2 FFT of `in` into `out`, with a bit-reversal permutation of the input.
__device__ void transform(float2 *out, const float2 *in, const float2 *twiddles) {
    for (int i = 0; i < N; i++) out[__brev(i) >> (__clz(N) + 1)] = in[i];
    for (int half = 1, stride = N / 2; half < N; half *= 2, stride /= 2)
        for (int k = 0; k < half; k++) {
            float2 w = twiddles[k * stride];
            for (int i = k; i < N; i += 2 * half) {
                float2 a = out[i], b = out[i + half], turned = {b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x};
                out[i] = {a.x + turned.x, a.y + turned.y}, out[i + half] = {a.x - turned.x, a.y - turned.y};
            }
        }
}

// In-place 2-D FFT. The result stays transposed, which is sufficient for a convolution.
__global__ void fft2(float2 *pictures, const float2 *roots) {
    const int me = threadIdx.y * SIDE + threadIdx.x;
    float2 *global_row = pictures + (blockIdx.x * N + me) * N, twiddles[N / 2], row[N], spectrum[N];
    if (me == 0) memcpy(twiddles, roots, sizeof twiddles);
    mesh_broadcast_n(twiddles, N / 2, MESH_BLOCK, 0);
    for (int i = 0; i < N; i++) row[i] = global_row[i];
    transform(spectrum, row, twiddles);
    mesh_alltoall_n(row, spectrum, 1, MESH_BLOCK);
    transform(spectrum, row, twiddles);
    for (int i = 0; i < N; i++) global_row[i] = spectrum[i];
}

// Reference DFT of each row of `in`. Returns the transposed result.
static std::vector<double2> compute_reference_dft(const std::vector<double2> &in) {
    std::vector<double2> out(N * N), roots(N);
    for (int k = 0; k < N; k++) roots[k] = {cos(2 * M_PI * k / N), -sin(2 * M_PI * k / N)};
    for (int row = 0; row < N; row++)
        for (int k = 0; k < N; k++)
            for (int i = 0; i < N; i++) {
                double2 v = in[row * N + i], w = roots[i * k % N], &sum = out[k * N + row];
                sum.x += v.x * w.x - v.y * w.y, sum.y += v.x * w.y + v.y * w.x;
            }
    return out;
}

int main() {
    float2 *pictures, *roots;
    if (cudaMallocManaged(&pictures, sizeof(float2) * BATCH * N * N)) return 1;
    cudaMallocManaged(&roots, sizeof(float2) * N / 2);
    for (int k = 0; k < N / 2; k++) roots[k] = make_float2(cos(2 * M_PI * k / N), -sin(2 * M_PI * k / N));
    // Image p is p + 1 times the first, so one reference transform checks all images.
    std::vector<double2> first(N * N);
    for (double2 &value : first) value = {drand48() - 0.5, drand48() - 0.5};
    for (int p = 0; p < BATCH; p++)
        for (int i = 0; i < N * N; i++) pictures[p * N * N + i] = make_float2((p + 1) * first[i].x, (p + 1) * first[i].y);
    fft2<<<BATCH, dim3(SIDE, SIDE)>>>(pictures, roots);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;

    std::vector<double2> expected = compute_reference_dft(compute_reference_dft(first));
    long wrong = 0;
    for (int p = 0; p < BATCH; p++)
        for (int i = 0; i < N * N; i++) {
            float2 actual = pictures[p * N * N + i];
            double2 reference = expected[i % N * N + i / N];
            wrong += !(fabs(actual.x / (p + 1) - reference.x) + fabs(actual.y / (p + 1) - reference.y) < 1e-5 * N);
        }
    printf("%d pictures of %d x %d: %ld values wrong\n", BATCH, N, N, wrong);
    puts(wrong ? "MISMATCH" : "ok");
    return wrong != 0;
}
