// Threads that wait for each other through memory. bench/congestion.py and the tests choose how with -DKIND.
//
// Thread 0 of each of BLOCKS blocks, or with EVERY=1 every thread, takes part ROUNDS times. It holds what it has waited
// for during INSIDE steps of work, and does OUTSIDE steps between iterations.
#include <stdio.h>

enum Kind { SPIN_LOCK, TICKET_LOCK, CHAIN, WORK_QUEUE, RETRY, LAST_BLOCK };

#ifndef KIND
#define KIND SPIN_LOCK
#endif
#ifndef BLOCKS
#define BLOCKS 16
#endif
#ifndef THREADS
#define THREADS 32
#endif
#ifndef EVERY
#define EVERY 0
#endif
#ifndef ROUNDS
#define ROUNDS 1
#endif
#ifndef INSIDE
#define INSIDE 100
#endif
#ifndef OUTSIDE
#define OUTSIDE 0
#endif

const int TAKERS = EVERY ? BLOCKS * THREADS : BLOCKS;

struct Shared { unsigned lock, next, serving, count, flags[TAKERS + 1]; };

__device__ unsigned work(unsigned value, int steps) {
#pragma unroll 1
    for (int step = 0; step < steps; step++) value = value * 5 + 1;
    return value;
}

__device__ unsigned count_alone(volatile Shared *all, unsigned noise) {
    unsigned count = all->count;
    noise = work(noise + count, INSIDE);
    all->count = count + 1;
    __threadfence();
    return noise;
}

__device__ unsigned take_part(Shared *all, unsigned me, unsigned iteration, unsigned noise) {
    volatile Shared *seen = all;
    if (KIND == SPIN_LOCK) {
        while (atomicCAS(&all->lock, 0, 1)) {}
        noise = count_alone(all, noise);
        atomicExch(&all->lock, 0);
    } else if (KIND == TICKET_LOCK) {
        unsigned ticket = atomicAdd(&all->next, 1);
        while (seen->serving != ticket) {}
        noise = count_alone(all, noise);
        seen->serving = ticket + 1;
    } else if (KIND == CHAIN) {
        while (me && seen->flags[me] <= iteration) {}
        noise = work(noise, INSIDE);
        atomicAdd(&all->count, 1);
        seen->flags[me + 1] = iteration + 1;
    } else if (KIND == WORK_QUEUE) {
        unsigned job = atomicAdd(&all->next, 1);
        noise = work(noise, INSIDE + job * 37 % (INSIDE + 1));
        atomicAdd(&all->count, 1);
    } else if (KIND == RETRY) {
        unsigned old = seen->count;
        for (unsigned found; (found = atomicCAS(&all->count, old, old + 1)) != old;) old = found;
    } else if (KIND == LAST_BLOCK) {
        noise = work(noise, me ? 0 : INSIDE);
        if (atomicAdd(&all->count, 1) == TAKERS * ROUNDS - 1) noise = work(noise, INSIDE);
    }
    return noise;
}

__global__ void meet(Shared *all, unsigned *noises) {
    if (!EVERY && threadIdx.x) return;
    unsigned me = EVERY ? blockIdx.x * THREADS + threadIdx.x : blockIdx.x;
    unsigned noise = me;
#pragma unroll 1
    for (unsigned iteration = 0; iteration < ROUNDS; iteration++) noise = work(take_part(all, me, iteration, noise), OUTSIDE);
    noises[blockIdx.x * THREADS + threadIdx.x] = noise;
}

int main() {
    Shared *all;
    unsigned *noises, count;
    cudaMalloc(&all, sizeof(Shared));
    cudaMalloc(&noises, BLOCKS * THREADS * sizeof(unsigned));
    cudaMemset(all, 0, sizeof(Shared));
    meet<<<BLOCKS, THREADS>>>(all, noises);
    cudaMemcpy(&count, &all->count, sizeof count, cudaMemcpyDeviceToHost);
    printf("%u of %d\n", count, TAKERS * ROUNDS);
    return count != TAKERS * ROUNDS;
}
