// Kinds of allocation and of copy.
#include "../check.h"
#include <cuda.h>
#include <device_launch_parameters.h>

__global__ void increment(int *p, size_t pitch) { ((int *)((char *)p + blockIdx.x * pitch))[threadIdx.x] += 1; }
__device__ int table[6] = {1, 2, 3};
__constant__ struct { int a; double b; } settings;

int main() {
    int host[3][5], back[3][5] = {}, *pitched, *pinned, *alias, *plain;
    for (int i = 0; i < 15; i++) host[i / 5][i % 5] = i;
    size_t pitch, size, free_before, free_after, total;
    cudaMemGetInfo(&free_before, &total);
    CHECK(cudaMallocPitch(&pitched, &pitch, sizeof host[0], 3) == cudaSuccess && pitch >= sizeof host[0]);
    cudaMemGetInfo(&free_after, &total);
    CHECK(free_before - free_after == 3 * pitch && total == 750ull * 994 * 48 * 1024);
    cudaMemcpy2D(pitched, pitch, host, sizeof host[0], sizeof host[0], 3, cudaMemcpyHostToDevice);
    cudaMemset2D(pitched, pitch, 0, sizeof(int), 3);
    increment<<<3, 5>>>(pitched, pitch);
    cudaMemcpy2D(back, sizeof back[0], pitched, pitch, 4 * sizeof(int), 3, cudaMemcpyDeviceToHost);
    CHECK(back[2][0] == 1 && back[2][3] == 14 && back[2][4] == 0);

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaHostAlloc(&pinned, 20, cudaHostAllocMapped);
    cudaMalloc((void **)&plain, 40);
    memcpy(pinned, host[1], 20);
    cudaMemsetAsync(plain, 1, 40, stream);
    cudaMemcpyAsync(plain + 5, pinned, 20, cudaMemcpyHostToDevice, stream);
    increment<<<1, 10, 0, stream>>>(plain, 0);
    cudaMemcpyAsync(plain, plain + 8, 8, cudaMemcpyDeviceToDevice, stream);
    cudaMemcpyAsync(pinned, plain, 20, cudaMemcpyDefault, stream);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess && pinned[1] == 10 && pinned[2] == 0x01010102);
    cudaHostGetDevicePointer(&alias, pinned, 0);
    increment<<<1, 1>>>(alias, 0);
    cudaThreadSynchronize();
    CHECK(pinned[0] == 10);
    cudaHostRegister(host, sizeof host, cudaHostRegisterMapped);
    cudaHostGetDevicePointer((void **)&alias, host[1], 0);
    increment<<<1, 1>>>(alias, 0);
    cudaDeviceSynchronize();
    CHECK(host[1][0] == 6 && cudaHostUnregister(host) == cudaSuccess);

    cudaMemcpyToSymbol(table, host[2], 8, 16);
    cudaGetSymbolAddress((void **)&alias, table), cudaGetSymbolSize(&size, settings);
    increment<<<1, 6>>>(alias, 0);
    cudaMemcpyFromSymbol(back[0], table, 20, 4);
    CHECK(back[0][0] == 3 && back[0][2] == 1 && back[0][4] == 12 && size == 16);

    int *unified = managed<int>(4), **table_of_rows = managed<int *>(1);
    *table_of_rows = unified;
    CHECK(!cudaMemPrefetchAsync(unified, 16, 0) && !cudaMemAdvise(unified, 16, cudaMemAdviseSetReadMostly, 0));
    CHECK(!cudaFuncSetCacheConfig(increment, cudaFuncCachePreferL1) && !cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, unified + 1);
    CHECK(attributes.type == cudaMemoryTypeManaged);
    CHECK(!cudaFree(plain) && !cudaFree(unified) && !cudaFreeHost(pinned) && !cudaFree(nullptr) && !cudaStreamDestroy(stream));
    CHECK(!cudaMalloc(&plain, 0) && !cudaFree(plain) && !cudaDeviceReset());
    cudaMemcpyFromSymbol(back[0], table, 4);
    CHECK(back[0][0] == 1);
    return done();
}
