// ENGINES: differ
// Warp-synchronous reductions in loops whose exits depend on atomics or on volatile memory.
#include "../check.h"

constexpr int ROW_COUNT = 6;

__device__ int reduce(volatile int *partial, int lane, int value) {
    partial[lane] = value;
    for (int offset = 16; offset > 0; offset /= 2) partial[lane] += partial[lane + offset];
    return partial[0];
}

__device__ int pop_by_compare_and_swap(int *next_row) {
    int row = *(volatile int *)next_row;
    for (int seen; (seen = atomicCAS(next_row, row, row + 1)) != row;) row = seen;
    return row;
}

__global__ void sum_rows(int *sums, const int *matrix, int *counters) {
    __shared__ volatile int partial_sums[2][48], current_rows[2], locked_total;
    __shared__ int lock;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    volatile int *partial = partial_sums[warp];
    if (lane < 16) partial[32 + lane] = 0;
    if (threadIdx.x == 0) lock = locked_total = 0;
    __syncthreads();

    while (true) {
        int row = 0;
        if (lane == 0) row = atomicAdd(counters, 1);
        row = __shfl_sync(~0u, row, 0);
        if (row >= ROW_COUNT) break;
        int sum = reduce(partial, lane, matrix[row * 32 + lane]);
        if (lane == 0) sums[row] = sum;
    }

    while (true) {
        if (lane == 0) current_rows[warp] = pop_by_compare_and_swap(counters + 1);
        int row = current_rows[warp];
        if (row >= ROW_COUNT) break;
        int sum = reduce(partial, lane, matrix[row * 32 + lane]);
        if (lane == 0) sums[ROW_COUNT + row] = sum;
    }

    // It ends on its own result.
    int value = lane * 8, halving_count = 0;
    while (reduce(partial, lane, value) > 100) value /= 2, halving_count++;
    if (lane == 31) sums[2 * ROW_COUNT + warp] = halving_count;

    // Locks within a warp still make progress, with the critical section inside the loop and after it.
    for (bool is_done = lane > 4; !is_done;)
        if (atomicCAS(&lock, 0, 1) == 0) locked_total += 1, __threadfence_block(), atomicExch(&lock, 0), is_done = true;
    if (lane < 3) {
        while (atomicCAS(&lock, 0, 1)) partial[lane] = 0;
        locked_total += 100;
        __threadfence_block();
        atomicExch(&lock, 0);
    }
    __syncthreads();
    if (threadIdx.x == 0) sums[2 * ROW_COUNT + 2] = locked_total;
}

// Lane 0 waits for warp 1 on behalf of warp 0. All lanes of warp 2 wait, and then reduce.
__global__ void wait_for_message(int *results, int *flag, const int *zeros) {
    __shared__ int message, relayed;
    __shared__ volatile int partial[48];
    if (threadIdx.x == 32) {
        int zero = 0;
        for (int index = 0; index < 20; index++) zero = zeros[zero];
        message = 42 + zero;
        __threadfence();
        atomicExch(flag, 1);
    } else if (threadIdx.x < 32) {
        if (threadIdx.x == 0) {
            while (atomicAdd(flag, 0) == 0) {}
            relayed = message;
        }
        results[threadIdx.x] = relayed;
    } else if (int lane = threadIdx.x - 64; lane >= 0) {
        partial[32 + lane % 16] = 0;
        while (*(volatile int *)flag == 0) {}
        results[32 + lane] = reduce(partial, lane, message);
    }
}

int main() {
    int *results = managed<int>(64);
    wait_for_message<<<1, 96>>>(results, managed<int>(1), managed<int>(1));
    int *matrix = managed<int>(ROW_COUNT * 32), *sums = managed<int>(2 * ROW_COUNT + 3);
    for (int index = 0; index < ROW_COUNT * 32; index++) matrix[index] = index;
    sum_rows<<<1, 64>>>(sums, matrix, managed<int>(2));
    cudaDeviceSynchronize();
    for (int index = 0; index < 2 * ROW_COUNT; index++) CHECK(sums[index] == index % ROW_COUNT * 1024 + 496);
    CHECK(sums[2 * ROW_COUNT] == 6 && sums[2 * ROW_COUNT + 1] == 6);
    CHECK(sums[2 * ROW_COUNT + 2] == 610);
    for (int lane = 0; lane < 32; lane++) CHECK(results[lane] == 42 && results[32 + lane] == 32 * 42);
    return done();
}
