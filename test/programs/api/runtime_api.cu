// Error codes and results of the runtime API: memory, copies, launches, streams, events and graphs.
#include "../../conformance/harness.h"

__device__ int device_table[4] = {1, 2, 3, 4};
__global__ void add_value(int *target, int value) {
    if (target && threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z == 0) *target = *target * 10 + value;
}
__global__ void __launch_bounds__(64) run_bounded() {}

#define PRINT_LAUNCH(kernel_call, ...) \
    (kernel_call<<<__VA_ARGS__>>>(nullptr, 0), printf("launch <<<%s>>>: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())), cudaDeviceSynchronize())

void print_attributes(const char *label, const void *pointer) {
    cudaPointerAttributes attributes{};
    cudaError_t error = cudaPointerGetAttributes(&attributes, pointer);
    printf("attributes of %s: %s type=%d device=%d device_pointer=%d host_pointer=%d\n", label, cudaGetErrorName(error), attributes.type, attributes.device,
           !!attributes.devicePointer, !!attributes.hostPointer);
    cudaGetLastError();
}

void test_memory() {
    char *device, *pinned, *pointer = nullptr;
    std::vector<char> storage(8192);
    char *host = storage.data();
    size_t size = 0;
    u32 flags = 0;
    cudaMalloc(&device, 1024), cudaMallocHost(&pinned, 1024);
    PRINT_ERROR(cudaMalloc(&pointer, 0)); PRINT_INTEGER(pointer == nullptr); PRINT_ERROR(cudaMallocHost(&pointer, 0));
    PRINT_ERROR(cudaMalloc(&pointer, 1ull << 50)); PRINT_ERROR(cudaMalloc((void **)nullptr, 4));
    PRINT_ERROR(cudaHostAlloc(&pointer, 4, 0x100)); PRINT_INTEGER((size_t)device % 256);
    PRINT_ERROR(cudaFree(nullptr)); PRINT_ERROR(cudaFree(device + 4)); PRINT_ERROR(cudaFree(host)); PRINT_ERROR(cudaFree(pinned)); PRINT_ERROR(cudaFreeHost(host));
    PRINT_ERROR(cudaFreeHost(device)); PRINT_ERROR(cudaFreeHost(nullptr));
    cudaMalloc(&pointer, 16), cudaFree(pointer);
    PRINT_ERROR(cudaFree(pointer));
    cudaMallocHost(&pinned, 1024);
    print_attributes("device", device + 8), print_attributes("pinned", pinned), print_attributes("host", host), print_attributes("null", nullptr);
    PRINT_ERROR(cudaHostGetFlags(&flags, pinned)); PRINT_INTEGER(flags); PRINT_ERROR(cudaHostGetDevicePointer(&pointer, host, 0));
    PRINT_ERROR(cudaHostUnregister(host)); PRINT_ERROR(cudaHostRegister(host, 4096, 0)); PRINT_ERROR(cudaHostRegister(host, 4096, 0)); PRINT_ERROR(cudaHostUnregister(host + 8));
    PRINT_ERROR(cudaHostUnregister(host)); PRINT_ERROR(cudaHostRegister(pinned, 1024, 0)); PRINT_ERROR(cudaHostRegister(host, 0, 0));
    PRINT_ERROR(cudaMemcpy(device, host, 1025, cudaMemcpyHostToDevice)); PRINT_ERROR(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    PRINT_ERROR(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice)); PRINT_ERROR(cudaMemcpy(device, host, 4, (cudaMemcpyKind)7));
    PRINT_ERROR(cudaMemset(device, 0, 1025)); PRINT_ERROR(cudaMemset(nullptr, 0, 0)); PRINT_ERROR(cudaMemset(host, 0, 4)); PRINT_ERROR(cudaMemset(pinned, 0, 4));
    PRINT_ERROR(cudaMemcpy2D(device, 8, host, 16, 12, 2, cudaMemcpyHostToDevice)); PRINT_ERROR(cudaMemcpy2D(device, 8, host, 16, 12, 1, cudaMemcpyHostToDevice));
    PRINT_ERROR(cudaMemcpy2D(device, 0, host, 0, 0, 2, cudaMemcpyHostToDevice)); PRINT_ERROR(cudaMemset2D(device, 8, 0, 12, 2)); PRINT_ERROR(cudaMemset2D(device, 8, 0, 12, 1));
    PRINT_ERROR(cudaMemcpyToSymbol(device_table, host, 20)); PRINT_ERROR(cudaMemcpyToSymbol(device_table, host, 4, 16)); PRINT_ERROR(cudaMemcpyToSymbol((const void *)host, host, 4));
    PRINT_ERROR(cudaMemcpyToSymbol(device_table, host, 4, 0, cudaMemcpyDeviceToHost)); PRINT_ERROR(cudaGetSymbolSize(&size, device_table)); PRINT_INTEGER(size);
    PRINT_ERROR(cudaMallocAsync(&pointer, 0, 0));
    PRINT_ERROR(cudaMallocAsync(&pointer, 64, 0)); PRINT_ERROR(cudaFree(pointer)); PRINT_ERROR(cudaFreeAsync(nullptr, 0));

    for (int index = 0; index < 1024; index++) host[index] = index % 101;
    cudaMemset(device, 0x1234, 1024);
    cudaMemcpy3DParms copy{};
    copy.srcPtr = make_cudaPitchedPtr(host, 16, 16, 5), copy.dstPtr = make_cudaPitchedPtr(device, 32, 20, 4);
    copy.srcPos = make_cudaPos(3, 1, 1), copy.dstPos = make_cudaPos(1, 0, 1), copy.extent = make_cudaExtent(7, 3, 2), copy.kind = cudaMemcpyHostToDevice;
    PRINT_ERROR(cudaMemcpy3D(&copy));
    PRINT_ERROR(cudaMemset3D(make_cudaPitchedPtr(device + 512, 32, 20, 4), 7, make_cudaExtent(5, 2, 3)));
    PRINT_ERROR(cudaMemcpy2D(device + 900, 10, device + 128, 32, 9, 3, cudaMemcpyDefault));
    print_values("3-D and 2-D copies", copy_to_host(device, 1024), 2);
    copy.extent.height = 5;
    PRINT_ERROR(cudaMemcpy3D(&copy));
}

void test_device_and_launches() {
    int value = 0;
    size_t limit = 0;
    PRINT_ERROR(cudaSetDevice(99)); PRINT_ERROR(cudaSetDevice(-1)); PRINT_ERROR(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    PRINT_ERROR(cudaDeviceGetLimit(&limit, (cudaLimit)99)); PRINT_ERROR(cudaDeviceEnablePeerAccess(0, 0)); PRINT_ERROR(cudaSetDeviceFlags(3));
    cudaSetDevice(99), cudaDeviceSynchronize();
    printf("last error after a later success: %d", cudaPeekAtLastError()), printf(" %d", cudaGetLastError()), printf(" %d\n", cudaGetLastError());
    PRINT_LAUNCH(add_value, 0, 1); PRINT_LAUNCH(add_value, 1, 0);
    PRINT_LAUNCH(add_value, 0x80000000u, 1);
    run_bounded<<<1, 65>>>();
    printf("launch above __launch_bounds__: %s\n", cudaGetErrorName(cudaGetLastError()));
    PRINT_ERROR(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, add_value, 0, 0));
    PRINT_ERROR(cudaLaunchKernel((const void *)test_memory, 1, 1, nullptr, 0, 0));
}

void test_streams_and_graphs() {
    cudaStream_t stream, other, unused;
    cudaEvent_t start, stop, untimed, invalid;
    cudaGraph_t graph = nullptr, second = nullptr;
    cudaGraphExec_t executable;
    cudaStreamCaptureStatus status;
    cudaGraphExecUpdateResultInfo update{};
    float milliseconds;
    size_t node_count = 0;
    int *target = allocate_zeros<int>(2), *pointer, host = 0;
    cudaStreamCreate(&stream), cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    PRINT_ERROR(cudaStreamCreateWithFlags(&unused, 8)); PRINT_ERROR(cudaStreamDestroy(0)); PRINT_ERROR(cudaEventCreateWithFlags(&invalid, cudaEventInterprocess));
    PRINT_ERROR(cudaEventQuery(start)); PRINT_ERROR(cudaEventElapsedTime(&milliseconds, start, stop)); PRINT_ERROR(cudaStreamWaitEvent(stream, start, 4));
    PRINT_ERROR(cudaEventRecord(nullptr)); PRINT_ERROR(cudaEventDestroy(nullptr));
    cudaEventRecord(start), cudaEventRecord(untimed), cudaDeviceSynchronize();
    PRINT_ERROR(cudaEventElapsedTime(&milliseconds, start, untimed)); PRINT_ERROR(cudaEventElapsedTime(nullptr, start, start));
    PRINT_ERROR(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal)); PRINT_ERROR(cudaStreamEndCapture(stream, &graph));

    // Captures `action`, and prints its result, the capture's status, and the result of ending the capture.
    auto capture = [&](const char *label, cudaGraph_t *result, auto action) {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        cudaError_t error = action();
        cudaStreamIsCapturing(stream, &status);
        printf("capture of %s: %s status=%d end=%s\n", label, cudaGetErrorName(error), status, cudaGetErrorName(cudaStreamEndCapture(stream, result)));
        cudaGetLastError();
    };
#define PRINT_CAPTURE(...) capture(#__VA_ARGS__, &second, [&] { return (__VA_ARGS__); })
    capture("a fork and a join", &graph, [&] {
        add_value<<<1, 1, 0, stream>>>(target, 1);
        cudaEventRecord(start, stream), cudaStreamWaitEvent(other, start);
        add_value<<<1, 1, 0, other>>>(target, 2);
        cudaEventRecord(stop, other);
        return cudaStreamWaitEvent(stream, stop);
    });
    cudaGraphGetNodes(graph, nullptr, &node_count), cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream), cudaGraphLaunch(executable, stream), cudaDeviceSynchronize();
    PRINT_INTEGER(node_count); PRINT_INTEGER(copy_to_host(target, 1)[0]);
    PRINT_CAPTURE(cudaMemsetAsync(target, 0, 4, stream), cudaMemsetAsync(target, 0, 4, stream));
    PRINT_ERROR(cudaGraphExecUpdate(executable, second, &update)); PRINT_INTEGER(update.result);
    PRINT_CAPTURE(cudaStreamSynchronize(stream)); PRINT_CAPTURE(cudaStreamQuery(stream)); PRINT_CAPTURE(cudaDeviceSynchronize());
    PRINT_CAPTURE(cudaMalloc(&pointer, 4)); PRINT_CAPTURE(cudaMemcpy(&host, target, 4, cudaMemcpyDeviceToHost)); PRINT_CAPTURE(cudaStreamSynchronize(other));
    PRINT_CAPTURE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); PRINT_CAPTURE(cudaSetDevice(99));
    PRINT_CAPTURE(cudaEventRecord(start, stream), cudaEventQuery(start)); PRINT_CAPTURE(cudaMemsetAsync(nullptr, 0, 4, stream));
    PRINT_CAPTURE(cudaGraphLaunch(executable, stream));
    PRINT_CAPTURE(cudaEventRecord(start, stream), cudaStreamWaitEvent(other, start), cudaMemsetAsync(target, 0, 4, other));
}

int main(int argc, char **argv) {
    initialize_harness(argc, argv);
    for (int code : {0, 1, 2, 3, 4, 9, 12, 13, 17, 21, 35, 98, 100, 101, 209, 400, 401, 600, 700, 701, 710, 712, 713, 715, 716, 719, 720, 801, 900, 901, 904, 906, 910, 999, 12345})
        printf("error %d: %s \"%s\"\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
    test_device_and_launches();
    test_memory();
    test_streams_and_graphs();
}
