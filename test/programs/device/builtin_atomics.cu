// Atomics on 16 bytes, nvcc's __nv_atomic functions, and the subnormals of an atomic sum of floats.
// WITH: -arch=sm_90
// ENGINES: differ
#include <float.h>

#include "../check.h"

constexpr int THREADS = 40;
struct alignas(16) Pair { long long count, negated; };
struct Totals {
    Pair counted, exchanged;
    unsigned long long exchanged_sum, bits;
    int minimum, flag;
    unsigned maximum;
    unsigned short narrow;
    float flushed_sums[2];
    double real_sum;
};

__global__ void update(Totals *totals) {
    const int thread = threadIdx.x;
    Pair seen = {0, 0}, expected;
    do {
        expected = seen;
        seen = atomicCAS(&totals->counted, expected, Pair{expected.count + 1, expected.negated - 1});
        CHECK(seen.count == -seen.negated);
    } while (seen.count != expected.count);
    Pair previous = atomicExch(&totals->exchanged, Pair{thread + 1, -thread - 1});
    CHECK(previous.count == -previous.negated);
    __nv_atomic_add(&totals->exchanged_sum, (unsigned long long)previous.count, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);

    __nv_atomic_fetch_or(&totals->bits, 1ull << thread, __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
    __nv_atomic_min(&totals->minimum, thread - 7, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    __nv_atomic_max(&totals->maximum, 0u - thread, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    __nv_atomic_sub(&totals->real_sum, 0.25, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_SYSTEM);
}

__global__ void check_single_thread(Totals *totals, float tiny) {
    Pair loaded;
    __nv_atomic_load(&totals->counted, &loaded, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE);
    CHECK(loaded.count == THREADS);
    __nv_atomic_store_n(&totals->flag, 4, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
    CHECK(__nv_atomic_exchange_n(&totals->flag, 5, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE) == 4);
    unsigned short expected = 1;
    for (int attempt = 0; attempt < 2; attempt++) {
        bool is_stored = __nv_atomic_compare_exchange_n(&totals->narrow, &expected, (unsigned short)9, false, __NV_ATOMIC_RELAXED, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
        CHECK(is_stored == attempt && expected == 0);
    }

    // Global memory flushes subnormal operands and results, and shared memory keeps them.
    __shared__ float shared_sum;
    shared_sum = 0;
    atomicAdd(&shared_sum, tiny);
    CHECK(shared_sum == tiny);
    atomicAdd(&totals->flushed_sums[0], tiny);
    atomicAdd(&totals->flushed_sums[1], 1.5f * FLT_MIN);
    CHECK(atomicAdd(&totals->flushed_sums[1], -FLT_MIN) == 1.5f * FLT_MIN);
}

int main() {
    Totals *totals = managed<Totals>(1);
    update<<<1, THREADS>>>(totals);
    check_single_thread<<<1, 1>>>(totals, 0x1p-130f);
    cudaDeviceSynchronize();
    CHECK(totals->exchanged_sum + totals->exchanged.count == THREADS * (THREADS + 1) / 2);
    CHECK(totals->bits == (1ull << THREADS) - 1 && totals->minimum == -7 && totals->maximum == ~0u);
    CHECK(totals->real_sum == -10 && totals->flag == 5 && totals->narrow == 9);
    CHECK(totals->flushed_sums[0] == 0 && totals->flushed_sums[1] == 0);
    return done();
}
