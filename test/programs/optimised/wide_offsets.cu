// base[offset] has 64-bit arithmetic. Each kernel reaches `second` by another route, and never writes to `first`.
#include <stddef.h>
#include <stdio.h>

constexpr ptrdiff_t BIAS = 100000000;
struct View { int *base; ptrdiff_t offset; };
__constant__ ptrdiff_t constant_offset;

__global__ void by_argument(int *base, ptrdiff_t offset, int value) { base[offset] = value; }
__global__ void by_int_argument(int *base, int offset, int value) { base[offset + threadIdx.x] = value; }
__global__ void by_bytes(char *base, ptrdiff_t offset, int value) { *(int *)(base + offset) = value; }
__global__ void by_difference(int *base, int *other, int value) { base[other - base] = value; }
__global__ void by_loaded_offset(int *base, const ptrdiff_t *offset, int value) { base[*offset] = value; }
__global__ void by_loaded_index(int *base, const int *index, int value) { base[*index] = value; }
__global__ void by_constant(int *base, int value) { base[constant_offset] = value; }
__global__ void by_member(View view, int value) { view.base[view.offset] = value; }
__global__ void by_loaded_view(const View *view, int value) { view->base[view->offset] = value; }
__global__ void by_loaded_base(int *const *base, int index, int value) { (*base)[index] = value; }
__global__ void by_parity(int *base, ptrdiff_t offset, int step_count, int value) {
    for (int step = 1; step < step_count; step += 2) base[(step & 1) * offset] = value;
}
__global__ void by_walking(int *base, ptrdiff_t offset, int step_count, int value) {
    for (int step = 0; step < step_count; step++) base += offset;
    *base = value;
}
__global__ void store_biased(int **result, int *base) { *result = base - BIAS; }

static int *first, *second;

static void print_buffers(const char *label) {
    int status = cudaDeviceSynchronize(), first_value, second_value;
    cudaMemcpy(&first_value, first, sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemcpy(&second_value, second, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%s: status %d, first %d, second %d\n", label, status, first_value, second_value);
}
#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__), print_buffers(#kernel)

template <class T> T *copy_to_device(T value) {
    T *pointer;
    cudaMalloc(&pointer, sizeof value);
    cudaMemcpy(pointer, &value, sizeof value, cudaMemcpyHostToDevice);
    return pointer;
}

int main() {
    first = copy_to_device(0);
    second = copy_to_device(0);
    int *third = copy_to_device(0);
    const ptrdiff_t distance = second - first;
    cudaMemcpyToSymbol(constant_offset, &distance, sizeof distance);

    // The offset has taken too many values to be a constant of the kernel by the time that it is large.
    for (int offset = 0; offset < 8; offset++) by_argument<<<1, 1>>>(third - offset, offset, 1);
    LAUNCH(by_argument, first, distance, 1);
    LAUNCH(by_argument, third, second - third, 2);
    LAUNCH(by_argument, second - BIAS, BIAS, 3);
    LAUNCH(by_argument, second + 10 * BIAS, -10 * BIAS, 4);
    LAUNCH(by_int_argument, first, distance, 5);
    LAUNCH(by_bytes, (char *)first, distance * sizeof(int), 6);
    LAUNCH(by_difference, first, second, 7);
    LAUNCH(by_loaded_offset, first, copy_to_device(distance), 8);
    LAUNCH(by_loaded_index, second - BIAS, copy_to_device<int>(BIAS), 9);
    LAUNCH(by_constant, first, 10);
    LAUNCH(by_member, View{first, distance}, 11);
    LAUNCH(by_loaded_view, copy_to_device(View{first, distance}), 12);
    LAUNCH(by_parity, first, distance, 4, 13);
    LAUNCH(by_walking, first, distance, 1, 14);
    int **biased = copy_to_device<int *>(nullptr);
    store_biased<<<1, 1>>>(biased, second);
    LAUNCH(by_loaded_base, biased, BIAS, 15);
}
