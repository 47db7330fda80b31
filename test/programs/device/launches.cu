// Indices, arguments, kinds of memory, and ways to name a kernel.
#include "../check.h"

__global__ void __launch_bounds__(32, 2) indices(int *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    dim3 size = blockDim;
    uint3 me = threadIdx;
    int thread = (me.z * size.y + me.y) * size.x + me.x;
    out[block * 24 + thread] += 1 + block * 100 + thread;
}

struct Padded { double d; char c; };
struct Nested { short s; Padded p[2]; int *where; bool flag; };
__global__ void arguments(char a, Padded p, char b, Nested n, float4 v, short c, double d, bool e, dim3 size) {
    CHECK(a == 'a' && p.d == 1.5 && p.c == 'p' && b == -2 && c == -300 && d == 1e100 && e && size.y == 7);
    CHECK(n.s == 4 && n.p[threadIdx.x].c == 'x' + threadIdx.x && n.flag && v.w == 4);
    p.d += threadIdx.x;
    n.where[threadIdx.x] = 2 * p.d;
}

__constant__ float coefficients[3];
__device__ int counter = 5, *points_at_counter = &counter;
__managed__ int seen[4];
__global__ void variables(const float *__restrict__ in) {
    __shared__ short cube[2][3][4];
    extern __shared__ double dynamic[];
    int t = threadIdx.x, *ints = (int *)&dynamic[4];
    cube[t / 2][t % 3][3 - t] = t + 1, dynamic[t] = t * 0.5, ints[t] = -t;
    __syncthreads();
    int other = 3 - t;
    CHECK(cube[other / 2][other % 3][t] == other + 1 && dynamic[other] == other * 0.5 && ints[other] == -other);
    seen[t] += coefficients[t % 3] * __ldg(in + t) + *points_at_counter;
    long long start = clock64();
    CHECK(clock64() > start && clock() >= start);
}

template <class T, int Step> __global__ void add(T *p) { p[threadIdx.x] += Step; }
template <class F> __global__ void each(F f) { f(threadIdx.x); }
__global__ void set(int *p) { *p = 1; }
__global__ void set(float *p) { *p = 2; }
namespace inner { extern "C" __global__ void twice(int *p) { p[threadIdx.x] *= 2; } }
static void through_pointer(void (*kernel)(int *), int *p, int threads) { kernel<<<1, threads>>>(p); }

int main() {
    int *out = managed<int>(12 * 24);
    indices<<<dim3(2, 3, 2), dim3(4, 2, 3)>>>(out);
    cudaDeviceSynchronize();
    for (int i = 0; i < 12 * 24; i++) CHECK(out[i] == 1 + i / 24 * 100 + i % 24);

    arguments<<<1, 2>>>('a', {1.5, 'p'}, -2, Nested{4, {{0, 'x'}, {0, 'y'}}, out, true}, make_float4(1, 2, 3, 4), -300, 1e100, 2, dim3(1, 7));
    cudaDeviceSynchronize();
    CHECK(out[0] == 3 && out[1] == 5);

    float host[3] = {1, 2, 3}, *in = managed<float>(4);
    cudaMemcpyToSymbol(coefficients, host, sizeof host);
    in[1] = 10, seen[1] = 100;
    variables<<<1, 4, 4 * sizeof(double) + 4 * sizeof(int)>>>(in);
    cudaDeviceSynchronize();
    CHECK(seen[0] == 5 && seen[1] == 125);

    set<<<1, 1>>>(out), set<<<1, 1>>>(in);
    add<int, 3> << <1, 2 >> >(out);
    void (*table[])(int *) = {add<int, 10>, inner::twice};
    for (int i = 0; i < 2; i++) through_pointer(table[i], out, 2 - i);
    each<<<1, 2>>>([=] __device__(int t) { out[t] += 1000; });
    void *packed[] = {&out};
    cudaLaunchKernel((void *)inner::twice, dim3(1), dim3(1), packed, 0, 0);
    cudaDeviceSynchronize();
    CHECK(out[0] == 2056 && out[1] == 1018 && in[0] == 2);
    return done();
}
