// Properties, events, and the errors that leave the device usable.
#include "../check.h"

__global__ void __launch_bounds__(64) pause(int cycles) { while (clock64() < cycles) {} }

static float milliseconds(cudaEvent_t start, cudaEvent_t stop) {
    float elapsed;
    cudaEventRecord(stop), cudaEventSynchronize(stop), cudaEventElapsedTime(&elapsed, start, stop), cudaEventRecord(start);
    return elapsed;
}

static bool fails_with(cudaError_t returned, cudaError_t wanted) {
    return returned == wanted && cudaPeekAtLastError() == wanted && cudaGetLastError() == wanted && !cudaGetLastError();
}

int main() {
    int count, device, warp, khz;
    cudaDeviceProp properties;
    cudaGetDeviceCount(&count), cudaGetDevice(&device), cudaGetDeviceProperties(&properties, device);
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, 0), cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0);
    CHECK(count == 1 && warp == 32 && khz == 850000 && properties.clockRate == khz && strstr(properties.name, "wse2"));
    CHECK(properties.major >= 7 && properties.maxThreadsPerBlock >= 1024 && properties.multiProcessorCount > 0 && properties.managedMemory);

    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    char *buffer, *host = (char *)calloc(1500000, 1);
    cudaMalloc(&buffer, 1500000);
    cudaEventRecord(start);
    cudaMemcpy(buffer, host, 1500000, cudaMemcpyHostToDevice);
    CHECK(fabs(milliseconds(start, stop) - (0.2 + 0.01 + 618 / 850e3)) < 1e-6);  // a latency, 1.2 Tbit/s, and 613 hops
    pause<<<1, 1>>>(8500);
    CHECK(fabs(milliseconds(start, stop) - (0.01 + 510 / 850e3)) < 1e-4);  // at 850 MHz, with the overhead

    char *never;
    CHECK(fails_with(cudaMalloc(&never, 1ull << 40), cudaErrorMemoryAllocation));
    CHECK(fails_with(cudaSetDevice(1), cudaErrorInvalidDevice));
    CHECK(fails_with(cudaMemcpy(buffer + 1, host, 1500000, cudaMemcpyHostToDevice), cudaErrorInvalidValue));
    CHECK(fails_with(cudaMemcpy(host, buffer, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue));
    CHECK(fails_with(cudaMemcpy(buffer, nullptr, 8, cudaMemcpyHostToDevice), cudaErrorInvalidValue));
    CHECK(fails_with(cudaMemcpy((void *)4096, buffer, 8, cudaMemcpyDeviceToHost), cudaErrorInvalidValue));
    char small[8];
    CHECK(fails_with(cudaMemcpy(small, buffer, 800, cudaMemcpyDeviceToHost), cudaErrorInvalidValue));
    CHECK(fails_with(cudaMemcpy(malloc(64), buffer, 4000, cudaMemcpyDeviceToHost), cudaErrorInvalidValue));
    CHECK(fails_with(cudaMemset(host, 0, 8), cudaErrorInvalidValue) && fails_with(cudaFree(buffer + 4), cudaErrorInvalidValue));
    CHECK(!cudaFree(buffer) && fails_with(cudaFree(buffer), cudaErrorInvalidValue));
    pause<<<0, 1>>>(0);
    CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
    pause<<<1, dim3(1000, 1000)>>>(0);
    CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
    pause<<<1, 65>>>(0);
    CHECK(cudaGetLastError() != cudaSuccess);
    CHECK(cudaErrorInvalidConfiguration == 9 && cudaErrorIllegalAddress == 700 && cudaErrorMemoryAllocation == 2);
    CHECK(!strcmp(cudaGetErrorString(cudaSuccess), "no error") && !strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    CHECK(!strcmp(cudaGetErrorName(cudaErrorInvalidValue), "cudaErrorInvalidValue"));
    return done();
}
