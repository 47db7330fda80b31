// ENGINES: differ
// Freed blocks of the device heap are coalesced and split, so they serve requests of any size.
#include "../check.h"

constexpr int HEAP_BYTES = 16 << 10;
constexpr int HEADER_BYTES = 16;
constexpr int THREAD_COUNT = 12;
constexpr int MAX_BLOCK_COUNT = 64;

__device__ void check_whole_heap_is_free() {
    void *block = malloc(HEAP_BYTES - HEADER_BYTES);
    CHECK(block != nullptr);
    CHECK(malloc(1) == nullptr);
    free(block);
}

__device__ void alternate_sizes() {
    void *blocks[MAX_BLOCK_COUNT + 1];
    int sizes[] = {256, 4096, 512};
#pragma nounroll
    for (int size : sizes) {
        int count = 0;
        while ((blocks[count] = malloc(size - HEADER_BYTES))) count++;
        CHECK(count == HEAP_BYTES / size);
        for (int index = 0; index < count; index += 2) free(blocks[index]);
        CHECK(malloc(size) == nullptr);  // no two free blocks are adjacent
        for (int index = 1; index < count; index += 2) free(blocks[index]);
    }
}

// The live blocks are too few to fragment the heap so far that a request could fail.
__device__ void allocate_concurrently() {
    unsigned state = threadIdx.x + 1;
#pragma nounroll
    for (int iteration = 0; iteration < 10; iteration++) {
        state = state * 1664525 + 1013904223;
        int word_count = 1 + (state >> 16) % 150;
        volatile unsigned *words = (unsigned *)malloc(4 * word_count);
        CHECK(words != nullptr);
        for (int index = word_count - 1; index >= 0; index -= 16) words[index] = state;
        for (int index = word_count - 1; index >= 0; index -= 16) CHECK(words[index] == state);
        free((void *)words);
    }
}

__global__ void use_heap() {
    if (threadIdx.x == 0) alternate_sizes();
    __syncthreads();
    allocate_concurrently();
    __syncthreads();
    if (threadIdx.x == 0) check_whole_heap_is_free();
}

int main() {
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, HEAP_BYTES) == cudaSuccess);
    use_heap<<<1, THREAD_COUNT>>>();
    return done();
}
