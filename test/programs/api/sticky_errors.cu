// STATUS: 3
// The calls that report a device fault. The argument selects the fault: illegal (the default), misaligned, assert or trap.
#include <cassert>

#include "../../conformance/harness.h"

__global__ void raise_fault(int *target, int kind) {
    if (kind == 2) assert(target == nullptr);
    if (kind == 3) __trap();
    *target = 1;
}

int main(int argc, char **argv) {
    initialize_harness(argc, argv);
    int kind = 0, value = 0;
    const char *names[] = {"illegal", "misaligned", "assert", "trap"};
    for (int index = 0; index < 4; index++) kind = argc > 1 && !strcmp(argv[1], names[index]) ? index : kind;
    int *buffer = allocate_zeros<int>(4), *pointer;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaDeviceProp properties;
    size_t free_bytes, total_bytes;
    cudaEventCreate(&event);
    printf("fault: %s\n", names[kind]);
    raise_fault<<<1, 1>>>(kind == 0 ? nullptr : kind == 1 ? (int *)((char *)buffer + 1) : buffer, kind);
    PRINT_ERROR(cudaDeviceSynchronize()); PRINT_ERROR(cudaGetLastError()); PRINT_ERROR(cudaPeekAtLastError()); PRINT_ERROR(cudaMalloc(&pointer, 4));
    PRINT_ERROR(cudaMemcpy(&value, buffer, 4, cudaMemcpyDeviceToHost)); PRINT_ERROR(cudaStreamCreate(&stream)); PRINT_ERROR(cudaStreamQuery(0));
    PRINT_ERROR(cudaEventQuery(event)); PRINT_ERROR(cudaEventRecord(event)); PRINT_ERROR(cudaGetDevice(&value)); PRINT_ERROR(cudaGetDeviceCount(&value));
    PRINT_ERROR(cudaSetDevice(0)); PRINT_ERROR(cudaGetDeviceProperties(&properties, 0)); PRINT_ERROR(cudaMemGetInfo(&free_bytes, &total_bytes));
    raise_fault<<<1, 1>>>(buffer, 0);
    printf("launch after the fault: %s\n", cudaGetErrorName(cudaGetLastError()));
    PRINT_ERROR(cudaFree(buffer)); PRINT_ERROR(cudaDeviceReset()); PRINT_ERROR(cudaMalloc(&buffer, 4)); PRINT_ERROR(cudaDeviceSynchronize());
}
