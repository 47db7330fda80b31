// ENGINES: differ
#include "../check.h"

__device__ int *kept[48];

__global__ void allocate() {
    int count = 1 + threadIdx.x * 5;
    kept[threadIdx.x] = (int *)malloc(count * sizeof(int));
    CHECK((size_t)kept[threadIdx.x] % 16 == 0);
    for (int k = 0; k < count; k += 4) kept[threadIdx.x][k] = threadIdx.x + k;
}

// Memory outlives its launch, and any thread may free it.
__global__ void release() {
    int owner = 47 - threadIdx.x;
    for (int k = 0; k <= owner * 5; k += 4) CHECK(kept[owner][k] == owner + k);
    free(kept[owner]);
}

__global__ void exhaust() {
    CHECK(malloc(2 << 20) == nullptr);
    for (int round = 0; round < 10; round++) {
        void *half = malloc(600 << 10);
        CHECK(half != nullptr);
        free(half);
    }
}

int main() {
    size_t size;
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20) == cudaSuccess);
    cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize);
    CHECK(size == 1 << 20);
    allocate<<<1, 48>>>();
    release<<<1, 48>>>();
    exhaust<<<1, 1>>>();
    return done();
}
