// Graphs by stream capture.
#include "../check.h"

struct texture { int surface; };  // these names stay the program's own

__global__ void scale(int *value, int factor) { *value = *value * factor + 1; }

void count_call(void *calls) { ++*(int *)calls; }

int main() {
    int *on_device, *on_host, calls = 0;
    cudaMalloc(&on_device, 8);
    cudaMallocHost(&on_host, 8);
    cudaStream_t stream, side;
    cudaStreamCreate(&stream);
    cudaStreamCreate(&side);
    cudaEvent_t fork, join;
    cudaEventCreate(&fork);
    cudaEventCreate(&join);
    const auto capture = [&](int factor) {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        cudaMemcpyAsync(on_device, on_host, 4, cudaMemcpyHostToDevice, stream);
        cudaEventRecord(fork, stream);
        cudaStreamWaitEvent(side, fork);
        cudaMemsetAsync(on_device + 1, 1, 4, side);
        scale<<<1, 1, 0, side>>>(on_device, factor);
        cudaEventRecord(join, side);
        cudaStreamWaitEvent(stream, join);
        cudaLaunchHostFunc(stream, count_call, &calls);
        cudaMemcpyAsync(on_host, on_device, 8, cudaMemcpyDeviceToHost, stream);
        cudaStreamCaptureStatus status;
        CHECK(cudaStreamIsCapturing(side, &status) == cudaSuccess && status == cudaStreamCaptureStatusActive);
        cudaGraph_t graph;
        CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
        return graph;
    };

    on_host[0] = on_host[1] = 0;
    cudaGraph_t graph = capture(10);
    size_t nodes;
    cudaGraphGetNodes(graph, NULL, &nodes);
    cudaDeviceSynchronize();
    CHECK(nodes == 5 && calls == 0 && on_host[1] == 0);

    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph, NULL, NULL, 0);
    cudaGraphDestroy(graph);
    on_host[0] = 4;
    for (int round = 0; round < 3; round++) cudaGraphLaunch(executable, stream);
    cudaStreamSynchronize(stream);
    CHECK(on_host[0] == 4111 && on_host[1] == 0x01010101 && calls == 3);

    cudaGraphExecUpdateResultInfo update;
    CHECK(cudaGraphExecUpdate(executable, capture(2), &update) == cudaSuccess);
    cudaGraphLaunch(executable, 0);
    cudaDeviceSynchronize();
    CHECK(on_host[0] == 8223);

    cudaGraphExecDestroy(executable);
    CHECK(cudaGraphLaunch(executable, stream) == cudaErrorInvalidValue);
    CHECK(cudaStreamBeginCapture(0) == cudaErrorStreamCaptureUnsupported);
    cudaStreamBeginCapture(stream);
    CHECK(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated && !graph);
    cudaGetLastError();
    return done();
}
