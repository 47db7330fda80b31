// Each call checks its arguments, and answers with the error that the Runtime API documents.
#include "../check.h"

#define FAILS(code, ...) CHECK((__VA_ARGS__) == code && cudaGetLastError() == code)

__global__ void __launch_bounds__(64) bounded() {}

void null_results() {
    FAILS(cudaErrorInvalidValue, cudaMalloc((void **)nullptr, 4));
    FAILS(cudaErrorInvalidValue, cudaGetDeviceCount(nullptr));
    FAILS(cudaErrorInvalidValue, cudaGetDeviceProperties(nullptr, 0));
    FAILS(cudaErrorInvalidValue, cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    FAILS(cudaErrorInvalidValue, cudaStreamCreate(nullptr));
    FAILS(cudaErrorInvalidValue, cudaEventCreate(nullptr));
    FAILS(cudaErrorInvalidValue, cudaFuncGetAttributes(nullptr, bounded));
    FAILS(cudaErrorInvalidValue, cudaPointerGetAttributes(nullptr, ""));
}

void flags_and_pitches() {
    char host[64], *p;
    cudaStream_t stream;
    cudaEvent_t event;
    FAILS(cudaErrorInvalidValue, cudaMallocManaged(&p, 4, 0));
    FAILS(cudaErrorInvalidValue, cudaHostAlloc(&p, 4, 64));
    FAILS(cudaErrorInvalidValue, cudaStreamCreateWithFlags(&stream, 8));
    FAILS(cudaErrorInvalidValue, cudaEventCreateWithFlags(&event, cudaEventInterprocess));
    cudaMalloc(&p, 64);
    FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(p, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
    FAILS(cudaErrorInvalidValue, cudaMemset2D(p, 4, 0, 8, 2));
    FAILS(cudaErrorInvalidMemcpyDirection, cudaMemcpy(p, host, 4, (cudaMemcpyKind)7));
    FAILS(cudaErrorInvalidValue, cudaMemPrefetchAsync(p, 64, 0));
    FAILS(cudaErrorInvalidValue, cudaFreeHost(p));
}

void peers_and_occupancy() {
    int answer = 1, blocks, threads;
    CHECK(!cudaDeviceCanAccessPeer(&answer, 0, 0) && !answer);
    FAILS(cudaErrorInvalidDevice, cudaDeviceEnablePeerAccess(0, 0));
    CHECK(!cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 0) && blocks == 0);
    CHECK(!cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded) && threads == 64 && blocks > 0);
}

void pools() {
    cudaMemPool_t pool;
    unsigned long long used;
    int *p;
    cudaDeviceGetDefaultMemPool(&pool, 0);
    CHECK(!cudaMallocAsync(&p, 400, 0) && !cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used) && used == 400);
    CHECK(!cudaFreeAsync(p, 0) && !cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used) && used == 0);
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    CHECK(!cudaMemPoolSetAccess(pool, &access, 1) && !cudaMemPoolGetAccess(&access.flags, pool, &access.location) && access.flags == 3);
    FAILS(cudaErrorInvalidValue, cudaMemPoolDestroy(pool));
    CHECK(!cudaMemPrefetchAsync(managed<int>(4), 16, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
}

__global__ void store(double *out, double value) { out[threadIdx.x] = value; }

void launch_with_a_configuration() {
    double *out = managed<double>(2);
    cudaLaunchConfig_t how = {1, 2};
    CHECK(!cudaLaunchKernelEx(&how, store, out, 7) && !cudaDeviceSynchronize() && out[1] == 7);
}

int main() {
    launch_with_a_configuration();
    null_results(), flags_and_pitches(), peers_and_occupancy(), pools();
    return done();
}
