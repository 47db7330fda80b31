// Patterns of traffic on the dynamic network. bench/congestion.py and the tests choose one with -DPATTERN.
//
// SIDE x SIDE threads, in blocks of BLOCK x BLOCK, each hold one word. In each of ROUNDS iterations a thread accesses
// the words of LOADS threads that the pattern names, and then works for WORK steps. SYNC is 1 for a barrier of the
// block after each iteration, and 2 for one of the grid.
#include <cooperative_groups.h>
#include <stdio.h>

enum Pattern { UNIFORM, TRANSPOSE, OPPOSITE, SHIFT, HOT, MOVING_HOT, ROW, COLUMN, NEARBY, FEW_HOT };
enum Access { LOAD, STORE, ADD };

#ifndef PATTERN
#define PATTERN UNIFORM
#endif
#ifndef ACCESS
#define ACCESS LOAD
#endif
#ifndef SIDE
#define SIDE 32
#endif
#ifndef BLOCK
#define BLOCK SIDE
#endif
#ifndef ROUNDS
#define ROUNDS 20
#endif
#ifndef LOADS
#define LOADS 1
#endif
#ifndef WORK
#define WORK 0
#endif
#ifndef SYNC
#define SYNC 0
#endif

__device__ unsigned mix(unsigned v) {
    v *= 0x9E3779B1u;
    return (v ^ v >> 15) * 0x85EBCA6Bu >> 8;
}

__device__ unsigned thread_at(unsigned x, unsigned y) { return y % SIDE * SIDE + x % SIDE; }

__device__ unsigned partner(unsigned x, unsigned y, unsigned access_index) {
    unsigned chance = mix(thread_at(x, y) + access_index * SIDE * SIDE);
    switch (PATTERN) {
    case UNIFORM: return chance % (SIDE * SIDE);
    case TRANSPOSE: return thread_at(y, x);
    case OPPOSITE: return thread_at(SIDE - 1 - x, SIDE - 1 - y);
    case SHIFT: return thread_at(x + SIDE / 4, y);
    case HOT: return thread_at(SIDE / 3, SIDE / 2);
    case MOVING_HOT: return thread_at(access_index * 5, access_index * 3);
    case ROW: return thread_at(access_index, y);
    case COLUMN: return thread_at(x, access_index);
    case NEARBY: return thread_at(x ^ (chance & 3), y ^ (chance >> 2 & 3));
    case FEW_HOT: return mix(chance % 16 + 1) % (SIDE * SIDE);
    }
}

// Sets the buffer's data layout by first touch: one word for each thread.
__global__ void fill(unsigned *words) {
    words[(blockIdx.y * BLOCK + threadIdx.y) * SIDE + blockIdx.x * BLOCK + threadIdx.x] = 1;
}

__global__ void exchange(unsigned *words, unsigned *sums) {
    unsigned x = blockIdx.x * BLOCK + threadIdx.x;
    unsigned y = blockIdx.y * BLOCK + threadIdx.y;
    unsigned sum = 0;
    unsigned zero = words[y * SIDE + x] >> 31;
#pragma unroll 1
    for (unsigned iteration = 0; iteration < ROUNDS; iteration++) {
        unsigned indices[LOADS];
        for (int k = 0; k < LOADS; k++) {
            unsigned access_index = iteration * LOADS + k;
            indices[k] = partner(x, y, access_index) ^ (access_index & zero);  // opaque to the compiler's analysis
        }
        for (int k = 0; k < LOADS; k++) {
            if (ACCESS == LOAD) sum += words[indices[k]];
            if (ACCESS == STORE) words[indices[k]] = 1;
            if (ACCESS == ADD) atomicAdd(words + indices[k], 1);
        }
#pragma unroll 1
        for (int step = 0; step < WORK; step++) sum = sum * sum + 1;
        if (SYNC == 1) __syncthreads();
        if (SYNC == 2) cooperative_groups::this_grid().sync();
    }
    sums[y * SIDE + x] = sum;
}

int main() {
    unsigned *words, *sums;
    cudaMalloc(&words, SIDE * SIDE * sizeof(unsigned));
    cudaMalloc(&sums, SIDE * SIDE * sizeof(unsigned));
    dim3 grid(SIDE / BLOCK, SIDE / BLOCK), block(BLOCK, BLOCK);
    fill<<<grid, block>>>(words);
    exchange<<<grid, block>>>(words, sums);
    return cudaDeviceSynchronize();
}
