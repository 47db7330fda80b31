// Atomics on shared and global memory, fences, and locks.
// ENGINES: differ
#include "../check.h"

struct Totals {
    int sum, difference, least, most, exchanged, swapped;
    unsigned all, any, parity, up, down;
    unsigned long long wide;
    float single;
    double twice, by_hand;
};

__device__ void add_by_hand(double *p, double v) {
    unsigned long long *bits = (unsigned long long *)p, seen = *bits, expected;
    do {
        expected = seen;
        seen = atomicCAS(bits, expected, __double_as_longlong(v + __longlong_as_double(expected)));
    } while (seen != expected);
}

__device__ void contribute(Totals *to, int t) {
    atomicAdd(&to->sum, t), atomicSub(&to->difference, 2), atomicMin(&to->least, 5 - t), atomicMax(&to->most, t);
    atomicAdd(&to->swapped, atomicExch(&to->exchanged, 1) == 0);
    atomicOr(&to->any, 1u << t % 20), atomicAnd(&to->all, ~0u), atomicXor(&to->parity, t * t);
    atomicInc(&to->up, 6), atomicDec(&to->down, 6);
    atomicAdd(&to->wide, 1ull << 40), atomicAdd(&to->single, 0.5f), atomicAdd(&to->twice, 0.25);
    add_by_hand(&to->by_hand, t);
}

__global__ void everything(Totals *out) {
    __shared__ Totals mine;
    if (threadIdx.x == 0) mine = Totals{};
    __syncthreads();
    contribute(&mine, threadIdx.x), contribute(out, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) out[1] = mine;
}

__global__ void spin_lock(int *lock, volatile int *counter) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    *counter = *counter + 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void relay(volatile int *baton) {
    int me = gridDim.x * blockDim.x - 1 - (blockIdx.x * blockDim.x + threadIdx.x);
    while (*baton != me) {}
    *baton = me + 1;
}

__device__ unsigned finished;
__global__ void last_block_sums(int *parts, int *total) {
    __shared__ bool last;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = 10 + blockIdx.x;
        __threadfence();
        last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && threadIdx.x < gridDim.x) atomicAdd(total, parts[threadIdx.x]);
}

int main() {
    Totals *totals = managed<Totals>(2);
    everything<<<1, 24>>>(totals);
    cudaDeviceSynchronize();
    unsigned parity = 0;
    for (int t = 0; t < 24; t++) parity ^= t * t;
    for (Totals *got = totals; got < totals + 2; got++) {
        CHECK(got->sum == 276 && got->difference == -48 && got->least == -18 && got->most == 23 && got->swapped == 1);
        CHECK(got->all == 0 && got->any == 0xfffff && got->parity == parity && got->up == 3 && got->down == 4);
        CHECK(got->wide == 24ull << 40 && got->single == 12 && got->twice == 6 && got->by_hand == 276);
    }
    int *words = managed<int>(16);
    spin_lock<<<2, 20>>>(words, words + 1);
    relay<<<3, 6>>>(words + 2);
    last_block_sums<<<5, 8>>>(words + 8, words + 3);
    cudaDeviceSynchronize();
    CHECK(words[0] == 0 && words[1] == 40 && words[2] == 18 && words[3] == 60);
    return done();
}
