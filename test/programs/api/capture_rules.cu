// The calls that a stream capture prohibits in each mode, and the graphs that cudaGraphExecUpdate accepts.
#include <thread>

#include "../check.h"

static cudaStream_t stream, other_stream;
static cudaEvent_t fork_event, join_event;
static int *words;

template <class Action> cudaGraph_t capture(const char *label, cudaStreamCaptureMode mode, Action action) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, mode);
    cudaError_t status = action();
    cudaError_t end_status = cudaStreamEndCapture(stream, &graph);
    if (label) printf("%s: %s, end %s\n", label, cudaGetErrorName(status), cudaGetErrorName(end_status));
    cudaGetLastError();
    return graph;
}

static cudaError_t allocate() {
    void *pointer;
    return cudaMalloc(&pointer, 4);
}

static cudaError_t allocate_in_thread() {
    cudaError_t status;
    std::thread([&] { status = allocate(); }).join();
    return status;
}

static cudaError_t fill(cudaStream_t target) { return cudaMemsetAsync(words, 0, 4, target); }

static cudaError_t fork_fill() {
    cudaEventRecord(fork_event, stream);
    cudaStreamWaitEvent(other_stream, fork_event);
    return fill(other_stream);
}

static void print_update(const char *label, cudaGraphExec_t executable, cudaGraph_t graph) {
    cudaGraphExecUpdateResultInfo info;
    cudaError_t status = cudaGraphExecUpdate(executable, graph, &info);
    printf("%s: %s, result %d\n", label, cudaGetErrorName(status), info.result);
    cudaGetLastError();
}

int main() {
    const cudaStreamCaptureMode global = cudaStreamCaptureModeGlobal;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&other_stream);
    cudaEventCreate(&fork_event);
    cudaEventCreate(&join_event);
    cudaMalloc(&words, 8);

    capture("cudaMalloc", global, allocate);
    capture("cudaMalloc, relaxed capture", cudaStreamCaptureModeRelaxed, allocate);
    capture("cudaMalloc in another thread", global, allocate_in_thread);
    capture("cudaMalloc in another thread, thread-local capture", cudaStreamCaptureModeThreadLocal, allocate_in_thread);
    capture("cudaMalloc, relaxed thread", global, [] {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        cudaThreadExchangeStreamCaptureMode(&mode);
        CHECK(mode == cudaStreamCaptureModeGlobal);
        cudaError_t status = allocate();
        cudaThreadExchangeStreamCaptureMode(&mode);
        return status;
    });
    capture("cudaDeviceSynchronize", cudaStreamCaptureModeRelaxed, cudaDeviceSynchronize);
    capture("the default stream", global, [] { return fill(0); });
    capture("work after a failure", global, [] { return allocate(), fill(stream); });
    capture("a captured event", global, [] { return cudaEventRecord(fork_event, stream), cudaEventQuery(fork_event); });
    capture("an unjoined fork", global, fork_fill);

    cudaGraph_t chain = capture("a chain", global, [] {
        cudaStreamCaptureStatus status;
        unsigned long long id = 0;
        fill(stream);
        CHECK(cudaStreamGetCaptureInfo(stream, &status, &id) == cudaSuccess);
        CHECK(status == cudaStreamCaptureStatusActive && id != 0);
        return fill(stream);
    });
    cudaGraph_t parallel = capture(nullptr, global, [] {
        fork_fill();
        fill(stream);
        cudaEventRecord(join_event, other_stream);
        return cudaStreamWaitEvent(stream, join_event);
    });
    cudaGraph_t copying = capture(nullptr, global, [] {
        fill(stream);
        return cudaMemcpyAsync(words + 1, words, 4, cudaMemcpyDeviceToDevice, stream);
    });
    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, chain, 0);
    print_update("update with other edges", executable, parallel);
    print_update("update with another node type", executable, copying);
    print_update("update with the same graph", executable, chain);
}
