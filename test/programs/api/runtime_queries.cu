// Queries of streams, devices and managed ranges, and a limit that a launch fixes.
#include <thread>

#include "../check.h"

__global__ void print_line() { printf("printed\n"); }

static unsigned long long get_stream_id(cudaStream_t stream) {
    unsigned long long id = 0;
    CHECK(cudaStreamGetId(stream, &id) == cudaSuccess);
    return id;
}

static int get_range_attribute(cudaMemRangeAttribute attribute, const void *address, size_t size) {
    int value = 99;
    CHECK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, address, size) == cudaSuccess);
    return value;
}

int main() {
    unsigned flags = 0;
    CHECK(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid) == cudaSuccess);
    CHECK(cudaGetDeviceFlags(&flags) == cudaSuccess && (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleYield);
    CHECK(cudaInitDevice(99, 0, 0) == cudaErrorInvalidDevice);

    cudaStream_t stream;
    int device = -1;
    cudaStreamCreate(&stream);
    CHECK(cudaStreamGetDevice(stream, &device) == cudaSuccess && device == 0);
    CHECK(get_stream_id(0) == get_stream_id(cudaStreamLegacy) && get_stream_id(0) != get_stream_id(stream));
    unsigned long long own_id = get_stream_id(cudaStreamPerThread);
    std::thread([=] { CHECK(get_stream_id(cudaStreamPerThread) != own_id); }).join();

    const size_t half = 2 << 20;
    char *buffer;
    cudaMallocManaged(&buffer, 2 * half);
    cudaMemLocation on_device = {cudaMemLocationTypeDevice, 0};
    cudaMemLocation on_host = {cudaMemLocationTypeHost, 0};
    cudaMemAdvise(buffer, half, cudaMemAdviseSetReadMostly, on_device);
    cudaMemAdvise(buffer + half, half, cudaMemAdviseSetPreferredLocation, on_host);
    cudaMemAdvise(buffer, 2 * half, cudaMemAdviseSetAccessedBy, on_device);
    cudaMemPrefetchAsync(buffer, half, on_device, 0, stream);
    CHECK(get_range_attribute(cudaMemRangeAttributeReadMostly, buffer, half) == 1);
    CHECK(get_range_attribute(cudaMemRangeAttributeReadMostly, buffer, 2 * half) == 0);
    CHECK(get_range_attribute(cudaMemRangeAttributePreferredLocation, buffer + half, half) == cudaCpuDeviceId);
    CHECK(get_range_attribute(cudaMemRangeAttributePreferredLocation, buffer, 2 * half) == cudaInvalidDeviceId);
    CHECK(get_range_attribute(cudaMemRangeAttributePreferredLocationType, buffer + half, 4) == cudaMemLocationTypeHost);
    CHECK(get_range_attribute(cudaMemRangeAttributeLastPrefetchLocation, buffer, half) == 0);
    int devices[2];
    void *results[] = {devices};
    size_t result_size = sizeof devices;
    cudaMemRangeAttribute attribute = cudaMemRangeAttributeAccessedBy;
    CHECK(cudaMemRangeGetAttributes(results, &result_size, &attribute, 1, buffer, half) == cudaSuccess);
    CHECK(devices[0] == 0 && devices[1] == cudaInvalidDeviceId);
    cudaMemAdvise(buffer, half, cudaMemAdviseUnsetReadMostly, on_device);
    CHECK(get_range_attribute(cudaMemRangeAttributeReadMostly, buffer, half) == 0);
    CHECK(cudaMemRangeGetAttribute(devices, 8, cudaMemRangeAttributeReadMostly, buffer, 4) == cudaErrorInvalidValue);

    CHECK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20) == cudaSuccess);
    print_line<<<1, 1>>>();
    CHECK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4 << 20) == cudaErrorInvalidValue);
    cudaGetLastError();
    return done();
}
