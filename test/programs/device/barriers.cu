// Barriers in the places where they are easy to get wrong.
#include "../check.h"

__global__ void some_return_first(int *out, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    if (t >= n) return;
    tile[t] = t * t;
    __syncthreads();
    out[t] = tile[n - 1 - t];
    if (t & 1) return;
    CHECK(__syncthreads_count(1) == (n + 1) / 2);
}

__global__ void nested_loops(int *out, int rounds) {
    __shared__ int ring[40];
    int t = threadIdx.x, v = t;
    for (int i = 0; i < rounds; i++) {
        if (i == 1) continue;
        for (int j = 0;; j++) {
            if ((i + j) % 2 == 0) {
                ring[t] = v;
                __syncthreads();
                v = ring[(t + 1) % 40] + j;
                __syncthreads();
            }
            if (j == i) break;
        }
        if (__syncthreads_or(v > 45)) break;
    }
    out[t] = v;
}

// The shared array becomes exchanges, and the barrier is still needed for `data`.
__global__ void orders_global_memory(int *data, int *out) {
    __shared__ int tile[96];
    int t = threadIdx.x;
    tile[t] = t;
    for (int i = 0; i < 3 * t; i++) data[t] += 1;
    __syncthreads();
    out[t] = data[95 - t] + (t ? tile[t - 1] : 0);
}

__global__ void in_place(const int *from, int *to) {
    __shared__ int tile[48];
    int t = threadIdx.x;
    tile[t] = from[47 - t];
    __syncthreads();
    to[t] = tile[t] + (t ? tile[t - 1] : 0);
}

__device__ void swap_with_mirror(int *tile, int &v) {
    tile[threadIdx.x] = v;
    __syncthreads();
    v = tile[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
}
__device__ int mirrored(int *tile, int v, int times) {
    if (times) swap_with_mirror(tile, v);
    return times ? mirrored(tile, v + 1, times - 1) : v;
}
__global__ void votes_and_calls() {
    extern __shared__ int dynamic[];
    int t = threadIdx.x;
    CHECK(__syncthreads_count(t % 3 == 0) == 17);
    CHECK(__syncthreads_and(t < 50) && !__syncthreads_and(t) && __syncthreads_or(t == 49) && !__syncthreads_or(0));
    CHECK(mirrored(dynamic, t, 3) == 49 - t + 3);
}

int main() {
    int *out = managed<int>(96), *data = managed<int>(96);
    some_return_first<<<1, 64>>>(out, 37);
    cudaDeviceSynchronize();
    for (int t = 0; t < 37; t++) CHECK(out[t] == (36 - t) * (36 - t));

    nested_loops<<<1, 40>>>(out, 9);
    cudaDeviceSynchronize();
    int v[40], next[40], most = 0;
    for (int t = 0; t < 40; t++) v[t] = t;
    for (int i = 0; i < 9 && most <= 45; i += i ? 1 : 2)
        for (int j = i % 2; j <= i; j += 2) {
            for (int t = 0; t < 40; t++) next[t] = v[(t + 1) % 40] + j;
            for (int t = 0; t < 40; t++) v[t] = next[t], most = max(most, v[t]);
        }
    for (int t = 0; t < 40; t++) CHECK(out[t] == v[t]);

    orders_global_memory<<<1, 96>>>(data, out);
    cudaDeviceSynchronize();
    for (int t = 0; t < 96; t++) CHECK(out[t] == 3 * (95 - t) + (t ? t - 1 : 0));
    in_place<<<1, 48>>>(data, data);
    cudaDeviceSynchronize();
    for (int t = 0; t < 48; t++) CHECK(data[t] == 3 * (47 - t) + (t ? 3 * (48 - t) : 0));
    votes_and_calls<<<2, 50, 50 * sizeof(int)>>>();
    return done();
}
