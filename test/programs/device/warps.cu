// Shuffles, votes, and code that counts on the lanes of a warp.
#include "../check.h"

const unsigned ALL = 0xffffffff;

__global__ void shuffles() {
    int t = threadIdx.y * blockDim.x + threadIdx.x, lane = t % warpSize, first = t - lane;
    CHECK(__shfl_sync(ALL, t, 3) == first + 3);
    CHECK(__shfl_sync(ALL, t, lane + 9, 8) == (t & ~7) + (lane + 1) % 8);
    CHECK(__shfl_up_sync(ALL, t, 2, 16) == (lane % 16 < 2 ? t : t - 2));
    CHECK(__shfl_down_sync(ALL, t * 0.5, 5) == 0.5 * (lane < 27 ? t + 5 : t));
    CHECK(__shfl_xor_sync(ALL, (long long)t << 33, 17) == (long long)(t ^ 17) << 33);
    int chosen = 0;
    if (lane == 0) chosen = 100 + t;
    CHECK(__shfl_sync(ALL, chosen, 0) == 100 + first);
    float sum = t;
    for (int step = warpSize / 2; step; step /= 2) sum += __shfl_xor_sync(ALL, sum, step);
    CHECK(sum == 32 * first + 496);
}

__global__ void partial_masks(int n) {
    int t = threadIdx.x, lane = t % 32;
    unsigned present = __ballot_sync(ALL, t < n);
    CHECK(present == (t < 32 ? ALL : 0x1fff));
    if (t < n) {
        CHECK(__shfl_sync(present, t, 12) == t - lane + 12);
        CHECK(__all_sync(present, t < n) && __any_sync(present, lane == 7) && !__any_sync(present, t >= n));
    }
    unsigned half = lane & 1 ? 0xaaaaaaaa : 0x55555555;
    if (lane & 1) CHECK(__shfl_xor_sync(half, t, 2) == (t ^ 2));
    else CHECK(__ballot_sync(half, lane < 8) == 0x55);
    __syncwarp();
    if (lane < 5) CHECK(__activemask() == 0x1f);
    CHECK(__match_any_sync(ALL, lane / 8) == 0xffu << (lane & 24));
    CHECK(__reduce_add_sync(ALL, lane) == 496);
}

__device__ void last_warp(volatile int *s, int t) {
    s[t] += s[t + 32], s[t] += s[t + 16], s[t] += s[t + 8], s[t] += s[t + 4], s[t] += s[t + 2], s[t] += s[t + 1];
}
__global__ void old_reduction(int *out) {
    __shared__ int s[128];
    int t = threadIdx.x;
    s[t] = t + blockIdx.x;
    __syncthreads();
    if (t < 64) s[t] += s[t + 64];
    __syncthreads();
    if (t < 32) last_warp(s, t);
    if (t == 0) out[blockIdx.x] = s[0];
}

__global__ void old_scan() {
    __shared__ volatile int s[64];
    int t = threadIdx.x, lane = t & 31;
    s[t] = lane + 1;
    for (int step = 1; step < 32; step *= 2)
        if (lane >= step) s[t] += s[t - step];
    CHECK(s[t] == (lane + 1) * (lane + 2) / 2);
}

__global__ void through_shared_memory() {
    __shared__ int s[64];
    int t = threadIdx.x;
    s[t] = 7 * t;
    __syncwarp();
    CHECK(s[t ^ 1] == 7 * (t ^ 1));
}

int main() {
    int *out = managed<int>(2);
    shuffles<<<2, 64>>>();
    shuffles<<<1, dim3(8, 12)>>>();
    partial_masks<<<1, 64>>>(45);
    old_reduction<<<2, 128>>>(out);
    old_scan<<<1, 64>>>();
    through_shared_memory<<<1, 64>>>();
    cudaDeviceSynchronize();
    CHECK(out[0] == 8128 && out[1] == 8256);
    return done();
}
