// A bitonic sort, a work-efficient scan and a histogram, templated and launched through a switch on the size.
// ENGINES: differ
#include <algorithm>
#include <cooperative_groups.h>
#include <helper_cuda.h>
#include <iostream>
#include <numeric>
#include <vector>
namespace cg = cooperative_groups;
typedef unsigned int uint;

template <class T> struct SharedMemory {
    __device__ inline operator T *() {
        extern __shared__ int storage[];
        return (T *)storage;
    }
};

__device__ inline void order(uint &a, uint &b, uint up) {
    if ((a > b) == up) { uint t = a; a = b; b = t; }
}

__global__ void bitonic(uint *keys, uint length) {
    cg::thread_block block = cg::this_thread_block();
    uint *s = SharedMemory<uint>();
    keys += blockIdx.x * length + threadIdx.x;
    s[threadIdx.x] = keys[0], s[threadIdx.x + length / 2] = keys[length / 2];
    for (uint size = 2; size <= length; size <<= 1)
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            cg::sync(block);
            uint at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
            order(s[at], s[at + stride], size == length || (threadIdx.x & size / 2) == 0);
        }
    block.sync();
    keys[0] = s[threadIdx.x], keys[length / 2] = s[threadIdx.x + length / 2];
}

#define PADDED(i) ((i) + ((i) >> 4))
template <typename T, unsigned THREADS> __global__ void __launch_bounds__(THREADS) scan(T *__restrict__ out, const T *__restrict__ in) {
    __shared__ T s[PADDED(2 * THREADS)];
    int t = threadIdx.x, gap = 1;
    s[PADDED(t)] = in[t], s[PADDED(t + THREADS)] = in[t + THREADS];
    for (int d = THREADS; d > 0; d >>= 1, gap *= 2) {
        __syncthreads();
        if (t < d) s[PADDED(gap * (2 * t + 2) - 1)] += s[PADDED(gap * (2 * t + 1) - 1)];
    }
    if (t == 0) s[PADDED(2 * THREADS - 1)] = 0;
    for (int d = 1; d <= THREADS; d *= 2) {
        gap >>= 1;
        __syncthreads();
        if (t < d) {
            int a = PADDED(gap * (2 * t + 1) - 1), b = PADDED(gap * (2 * t + 2) - 1);
            T left = s[a];
            s[a] = s[b], s[b] += left;
        }
    }
    __syncthreads();
    out[t] = s[PADDED(t)], out[t + THREADS] = s[PADDED(t + THREADS)];
}

__global__ void histogram(uint *bins, const uchar4 *bytes, size_t count) {
    __shared__ uint own[16];
    if (threadIdx.x < 16) own[threadIdx.x] = 0;
    __syncthreads();
    for (size_t i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        uchar4 four = bytes[i];
        for (unsigned char each : {four.x, four.y, four.z, four.w}) atomicAdd(own + each % 16, 1);
    }
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

template <class T> void scan_any(T *out, const T *in, int count) {
    switch (count) {
    case 64: scan<T, 32><<<1, 32>>>(out, in); break;
    case 32: scan<T, 16><<<1, 16>>>(out, in); break;
    }
    getLastCudaError("scan");
}

int main() {
    const int length = 64;
    std::vector<uint> keys(2 * length), got(keys.size()), sums(length);
    std::generate(keys.begin(), keys.end(), [seed = 7u]() mutable { return (seed = seed * 69069 + 1) >> 20; });
    uint *d, *other, bins[16] = {0};
    checkCudaErrors(cudaMalloc(reinterpret_cast<void **>(&d), keys.size() * sizeof(uint)));
    checkCudaErrors(cudaMalloc(&other, length * sizeof(uint)));
    checkCudaErrors(cudaMemcpy(d, keys.data(), keys.size() * sizeof(uint), cudaMemcpyHostToDevice));
    bitonic<<<2, length / 2, length * sizeof(uint)>>>(d, length);
    checkCudaErrors(cudaMemcpy(&got[0], d, got.size() * sizeof(uint), cudaMemcpyDeviceToHost));
    std::sort(keys.begin(), keys.begin() + length), std::sort(keys.begin() + length, keys.end());
    std::cout << "sorted: " << std::boolalpha << (got == keys) << std::endl;

    scan_any(other, d, length);
    cudaMemcpy(got.data(), other, length * sizeof(uint), cudaMemcpyDefault);
    std::partial_sum(keys.begin(), keys.begin() + length - 1, sums.begin() + 1);
    std::cout << "scanned: " << std::equal(sums.begin(), sums.end(), got.begin()) << '\n';

    cudaMemset(other, 0, sizeof bins);
    histogram<<<2, 32>>>(other, (uchar4 *)d, keys.size());
    cudaMemcpy(bins, other, sizeof bins, cudaMemcpyDeviceToHost);
    for (size_t i = 0; i < keys.size() * 4; i++) bins[((unsigned char *)keys.data())[i] % 16]--;
    std::cout << "counted: " << std::all_of(std::begin(bins), std::end(bins), [](uint left) { return !left; }) << '\n';
}
