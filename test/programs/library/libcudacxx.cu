// ENGINES: differ
// libcu++: atomics of each size, barriers, a semaphore, and copies through a pipeline.
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/complex>

#include <cooperative_groups.h>  // after libcu++, which declares its classes too
namespace cg = cooperative_groups;

struct Totals {
    cuda::atomic<long long, cuda::thread_scope_device> sum;
    cuda::std::atomic<float> real;
    cuda::atomic<unsigned char> small;
    int most, guarded;
};
__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);

__global__ void atomics(Totals *totals) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    totals->sum.fetch_add((long long)t << 32, cuda::memory_order_relaxed);
    totals->real += 0.5f;
    totals->small++;
    cuda::atomic_ref<int, cuda::thread_scope_device>(totals->most).fetch_max(t * 7 % 11);
    lock.acquire();
    totals->guarded += cuda::std::popcount((unsigned)t);
    lock.release();
}

__global__ void reverse(int *data) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int tile[40];
    cg::thread_block block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, block.size());
    block.sync();
    cuda::memcpy_async(block, tile, data, sizeof tile, barrier);
    barrier.arrive_and_wait();
    int other = tile[39 - threadIdx.x];
    auto token = barrier.arrive();
    barrier.wait(std::move(token));
    tile[threadIdx.x] = other;
    barrier.arrive_and_wait();
    data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void in_stages(const int *data, int *total) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ int stages[2][8];
    cg::thread_block block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int step = 0; step < 5; step++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(block, stages[step % 2], data + 8 * step, sizeof stages[0], pipeline);
        pipeline.producer_commit();
        pipeline.consumer_wait();
        atomicAdd(total, stages[step % 2][7 - threadIdx.x]);
        pipeline.consumer_release();
    }
}

__global__ void standard() {
    cuda::std::array<cuda::std::complex<float>, 2> numbers{{{3, 4}, {0, 2}}};
    printf("%g %g\n", abs(numbers[0]), (numbers[0] * numbers[1]).real());
}

int main() {
    Totals *totals;
    int *data;
    cudaMallocManaged(&totals, sizeof *totals), cudaMallocManaged(&data, 41 * sizeof *data);
    new (totals) Totals{};
    for (int k = 0; k <= 40; k++) data[k] = k % 40;
    atomics<<<2, 8>>>(totals);
    reverse<<<1, 40>>>(data);
    in_stages<<<1, 8>>>(data, data + 40);
    standard<<<1, 1>>>();
    cudaDeviceSynchronize();
    printf("%lld %g %d %d %d\n", totals->sum >> 32, totals->real.load(), totals->small.load(), totals->most, totals->guarded);
    printf("%d %d %d\n", data[0], data[39], data[40]);
}
