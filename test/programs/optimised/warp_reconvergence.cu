// Lanes that communicate without __syncwarp. These are data races by CUDA's rules, and work where a warp runs together.
#include "../check.h"

constexpr int SLOT_COUNT = 200, THREAD_COUNT = 64;

// A chain of loads, so that lanes are at very different cycles.
__device__ int delay(const int *zeros, int load_count) {
    int zero = 0;
    for (int index = 0; index < load_count; index++) zero = zeros[zero];
    return zero;
}

__global__ void communicate(int *results, int *tables, int *scratch, int *totals, const int *zeros, int slot_count) {
    __shared__ int broadcast[2], bins[2][32], tree[THREAD_COUNT];
    int thread = threadIdx.x, lane = thread % 32, warp = thread / 32, *table = tables + warp * SLOT_COUNT;
    int *result = results + 6 * thread;

    // After a lane-strided loop.
    for (int index = lane; index < slot_count; index += 32) table[index] = 1 + delay(zeros, lane % 3);
    if (lane == 0)
        for (int index = slot_count - 1; index >= 0; index--) result[0] += table[index];

    // After a branch.
    if (lane == 5) broadcast[warp] = 7 + warp + delay(zeros, 9);
    result[1] = broadcast[warp];

    // Through an index that is data.
    bins[warp][lane] = 10 + delay(zeros, lane % 4);
    atomicAdd(&bins[warp][zeros[thread] + 3], 1 + delay(zeros, lane % 2));
    result[2] = bins[warp][lane];

    // From one iteration to the next.
    tree[thread] = lane;
#pragma unroll 1
    for (int offset = 16; offset > 0; offset >>= 1)
        if (lane < offset) tree[thread] += tree[thread + offset] + delay(zeros, lane % 3);
    result[3] = tree[warp * 32];

    // Through volatile global memory.
    volatile int *partial = scratch + warp * 48;
    partial[lane] = lane + delay(zeros, lane % 5);
    for (int offset = 16; offset > 0; offset >>= 1) partial[lane] += partial[lane + offset];
    result[4] = partial[0];

    // A lane that skips an iteration does not overtake the others.
    for (int turn = 0; turn < 6; turn++) {
        if (lane != 7 * turn % 32) continue;
        totals[warp] = totals[warp] * 2 + turn + delay(zeros, 6 - turn);
    }
    result[5] = totals[warp];
}

int main() {
    int *results = managed<int>(6 * THREAD_COUNT), *tables = managed<int>(2 * SLOT_COUNT), *scratch = managed<int>(96);
    communicate<<<1, THREAD_COUNT>>>(results, tables, scratch, managed<int>(2), managed<int>(THREAD_COUNT), SLOT_COUNT);
    cudaDeviceSynchronize();
    for (int thread = 0; thread < THREAD_COUNT; thread++) {
        int lane = thread % 32, expected[] = {lane ? 0 : SLOT_COUNT, 7 + thread / 32, lane == 3 ? 42 : 10, 496, 496, 57};
        for (int index = 0; index < 6; index++)
            if (int actual = results[6 * thread + index]; actual != expected[index])
                printf("thread %d, result %d: %d, not %d\n", thread, index, actual, expected[index]);
    }
    return done();
}
