// Registered memory has the host's address in a kernel, wherever the memory lies and however the pointer arrives.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../check.h"

struct Range { int *begin, *end; };

__global__ void scale_range(const Range *range, int factor) {
    for (int *element = range->begin + threadIdx.x; element < range->end; element += blockDim.x) *element *= factor;
}

// Adjacent lanes store to alternate bytes, to reversed words, and to one word by atomics.
__global__ void store_patterns(char *bytes, double *reversed, unsigned *total) {
    if (threadIdx.x % 2) bytes[threadIdx.x] = 'x';
    reversed[19 - threadIdx.x] = threadIdx.x + bytes[20];
    atomicAdd(total, threadIdx.x);
}

// The same stores without an atomic, which the simulator runs in another way.
__global__ void store_plain_patterns(char *bytes, short *reversed) {
    if (threadIdx.x % 2) bytes[threadIdx.x] = 'y';
    reversed[19 - threadIdx.x] = threadIdx.x + bytes[20];
}

__global__ void store_through_alias(int *first, int *second_end, int *result) {
    *first = 1;
    second_end[-1] = 2;
    *result = *first;
}

__global__ void print_text(const char *text) { printf("%s\n", text); }

static int static_elements[40];

static void check_scaling(int *elements, int element_count, Range *range) {
    for (int index = 0; index < element_count; index++) elements[index] = index;
    *range = {elements + 1, elements + element_count};
    scale_range<<<1, 20>>>(range, 3);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    for (int index = 0; index < element_count; index++) CHECK(elements[index] == 3 * index);
}

static void register_memory(void *address, size_t size) {
    void *device_address = nullptr;
    CHECK(cudaHostRegister(address, size, cudaHostRegisterMapped) == cudaSuccess);
    CHECK(cudaHostGetDevicePointer(&device_address, address, 0) == cudaSuccess && device_address == address);
}

int main() {
    const size_t page_size = sysconf(_SC_PAGESIZE);
    Range *range = managed<Range>(1);
    int *result = managed<int>(1);
    cudaDeviceSynchronize();

    int stack_elements[30];
    register_memory(stack_elements, sizeof stack_elements);
    register_memory(static_elements, sizeof static_elements);
    check_scaling(stack_elements, 30, range);
    check_scaling(static_elements, 40, range);
    CHECK(cudaHostUnregister(stack_elements) == cudaSuccess);

    // One array, registered as two ranges.
    char *pages = (char *)aligned_alloc(page_size, 2 * page_size);
    int *boundary = (int *)(pages + page_size);
    register_memory(pages, page_size);
    register_memory(boundary, page_size);
    check_scaling(boundary - 25, 50, range);
    store_through_alias<<<1, 1>>>(boundary - 1, boundary, result);
    cudaDeviceSynchronize();
    CHECK(*result == 2);

    memset(pages, 0, page_size);
    CHECK(cudaMemset(pages, '.', 21) == cudaSuccess);
    double *reversed = (double *)(pages + 64);
    unsigned *total = (unsigned *)(pages + 32);
    store_patterns<<<1, 20>>>(pages, reversed, total);
    print_text<<<1, 1>>>(pages);
    cudaDeviceSynchronize();
    CHECK(reversed[0] == 19 + '.' && reversed[19] == '.' && *total == 190);

    store_plain_patterns<<<1, 20>>>(pages, (short *)boundary);
    cudaDeviceSynchronize();
    CHECK(!strcmp(pages, ".y.y.y.y.y.y.y.y.y.y.") && ((short *)boundary)[0] == 19 + '.');

    // A kernel's stores reach the file behind a shared mapping.
    FILE *file = tmpfile();
    CHECK(ftruncate(fileno(file), page_size) == 0);
    int *mapped = (int *)mmap(nullptr, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (cudaHostRegister(mapped, page_size, cudaHostRegisterMapped) == cudaSuccess) {
        int value = 0;
        check_scaling(mapped, 8, range);
        CHECK(pread(fileno(file), &value, sizeof value, 7 * sizeof value) == sizeof value && value == 21);
    }
    cudaGetLastError();

    // The addresses of this range differ in their high words.
    char *split_address = (char *)(uintptr_t(0x6123) << 32);
    CHECK(mmap(split_address - page_size, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == split_address - page_size);
    register_memory(split_address - page_size, 2 * page_size);
    check_scaling((int *)split_address - 25, 50, range);
    store_patterns<<<1, 20>>>(split_address - 8, reversed, total);
    cudaDeviceSynchronize();
    CHECK(split_address[-7] == 'x' && split_address[11] == 'x');
    return done();
}
