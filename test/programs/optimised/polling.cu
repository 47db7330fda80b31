// ENGINES: differ
// Threads that wait for others: on a shared counter in another branch, and with loads that are not volatile.
#include "../check.h"

__global__ void wait_for_producers(int *results) {
    __shared__ int ready_count, turn, plain_count;
    if (threadIdx.x == 0) ready_count = turn = plain_count = 0;
    __syncthreads();
    if (threadIdx.x >= 32) atomicAdd(&ready_count, 1);
    else while (atomicOr(&ready_count, 0) < 96) {}
    __syncthreads();
    while (*(volatile int *)&turn < threadIdx.x / 32 * 32) {}  // the poll comes before the atomic
    atomicAdd(&turn, 1);
    __syncthreads();
    if (threadIdx.x > 0) atomicMax(&plain_count, threadIdx.x);
    else while (plain_count < 127) __threadfence_block();
    __syncthreads();
    if (threadIdx.x == 0) results[0] = ready_count, results[1] = turn, results[2] = plain_count;
}

// Each block waits for the next, in a way of its own.
__global__ void wait_for_next_block(int *flags) {
    __shared__ int seen;
    int block = blockIdx.x, *next = flags + block + 1;
    if (block == 0) {
        while (*next == 0) __threadfence();
    } else if (block == 1) {
        while (*next == 0) __nanosleep(10);
    } else if (block == 2) {
        for (int attempt = 0; attempt < 10000000 && *next == 0; attempt++) __threadfence();
    } else if (block == 3) {
        do {
            __syncthreads();
            if (threadIdx.x == 0) seen = *next;
            __syncthreads();
        } while (!seen);
    } else if (block == 4) {
        for (int missing_count = 1; missing_count;) {
            __threadfence();
            missing_count = 0;
            for (int other = block + 1; other < gridDim.x; other++) missing_count += flags[other] == 0;
        }
    } else if (block == 5) {
        for (bool is_done = false; !is_done;)
            if (*next) is_done = true;
    }
    if (threadIdx.x == 0) flags[block] = *next + 1;
}

int main() {
    int *results = managed<int>(3), *flags = managed<int>(8);
    wait_for_producers<<<1, 128>>>(results);
    wait_for_next_block<<<7, 2>>>(flags);
    cudaDeviceSynchronize();
    CHECK(results[0] == 96 && results[1] == 128 && results[2] == 127);
    CHECK(flags[0] == 7);
    return done();
}
