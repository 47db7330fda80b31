// A host function blocks only its stream: calls return, queries fail, and other streams and threads proceed.
#include <string.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "../check.h"

struct Gate {
    std::atomic<bool> is_open{false};
    std::thread::id thread_id;
};

static void wait_for_gate(void *data) {
    Gate *gate = (Gate *)data;
    gate->thread_id = std::this_thread::get_id();
    for (int attempt = 0; !gate->is_open; attempt++, usleep(1000))
        if (CHECK(attempt < 60000)) return;
}
static void append_one(void *number) { *(int *)number = *(int *)number * 10 + 1; }
static void append_status(cudaStream_t, cudaError_t status, void *number) { *(int *)number = *(int *)number * 10 + 3 + status; }
__global__ void append_two(int *number) { *number = *number * 10 + 2; }

static cudaStream_t stream, other_stream, waiting_stream;
static int *pinned, *device;

static void test_order_and_queries() {
    Gate gate;
    cudaEvent_t start, stop;
    float milliseconds;
    int pageable = 4;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    memset(pinned, 0, 4 * sizeof(int));
    cudaEventRecord(start, stream);
    cudaLaunchHostFunc(stream, wait_for_gate, &gate);
    cudaMemcpyAsync(device, &pageable, sizeof(int), cudaMemcpyHostToDevice, stream);
    pageable = 9;  // the copy has been staged
    append_two<<<1, 1, 0, stream>>>(device);
    cudaMemcpyAsync(pinned, device, sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaStreamAddCallback(stream, append_status, pinned, 0);
    cudaEventRecord(stop, stream);
    cudaStreamWaitEvent(waiting_stream, stop);
    cudaLaunchHostFunc(waiting_stream, append_one, pinned);

    CHECK(cudaMemsetAsync(nullptr, 0, 4, stream) == cudaErrorInvalidValue);
    cudaGetLastError();
    CHECK(cudaEventSynchronize(start) == cudaSuccess);
    CHECK(cudaEventQuery(stop) == cudaErrorNotReady);
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop) == cudaErrorNotReady);
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
    CHECK(cudaStreamQuery(waiting_stream) == cudaErrorNotReady);
    CHECK(cudaStreamQuery(other_stream) == cudaSuccess);

    append_two<<<1, 1, 0, other_stream>>>(pinned + 1);
    CHECK(cudaStreamSynchronize(other_stream) == cudaSuccess);
    CHECK(pinned[0] == 0 && pinned[1] == 2);

    // One thread waits for the stream while another makes calls, and then opens the gate.
    std::thread opener([&] {
        usleep(10000);
        append_two<<<1, 1, 0, other_stream>>>(pinned + 1);
        CHECK(cudaStreamSynchronize(other_stream) == cudaSuccess);
        gate.is_open = true;
    });
    CHECK(cudaStreamSynchronize(waiting_stream) == cudaSuccess);
    opener.join();
    CHECK(pinned[0] == 4231 && pinned[1] == 22);
    CHECK(gate.thread_id != std::this_thread::get_id());
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop) == cudaSuccess && milliseconds > 0);
}

static void test_default_stream() {
    Gate gate;
    int result = 0;
    cudaMemset(device, 0, sizeof(int));
    cudaLaunchHostFunc(stream, wait_for_gate, &gate);
    append_two<<<1, 1, 0, stream>>>(device);
    append_two<<<1, 1>>>(device);
    CHECK(cudaStreamQuery(0) == cudaErrorNotReady);
    gate.is_open = true;
    cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
    CHECK(result == 22);
}

static void test_graph() {
    Gate gate;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    *pinned = 0;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    append_two<<<1, 1, 0, stream>>>(pinned);
    cudaLaunchHostFunc(stream, wait_for_gate, &gate);
    cudaLaunchHostFunc(stream, append_one, pinned);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    cudaGraphLaunch(executable, stream);
    cudaGraphExecDestroy(executable);
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
    gate.is_open = true;
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {}
    CHECK(*pinned == 2121);
}

int main() {
    cudaStreamCreate(&stream);
    cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&waiting_stream, cudaStreamNonBlocking);
    cudaMallocHost(&pinned, 4 * sizeof(int));
    cudaMalloc(&device, sizeof(int));
    append_two<<<1, 1>>>(device);  // A GPU loads a kernel at its first launch, and may synchronize to do so.
    cudaDeviceSynchronize();
    test_order_and_queries();
    test_default_stream();
    test_graph();
    return done();
}
