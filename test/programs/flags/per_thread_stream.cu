// With --default-stream per-thread, stream 0 is an ordinary stream. Unlike the legacy stream, it can be captured.
// WITH: --default-stream per-thread
#include "../check.h"

#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
#error the flag defines this macro
#endif

__global__ void increment(int *counter) { ++*counter; }

int main() {
    int *counters = managed<int>(2);
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal) == cudaSuccess);
    increment<<<1, 1>>>(counters);
    cudaMemcpyAsync(counters + 1, counters, sizeof(int), cudaMemcpyDefault);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph) == cudaSuccess);
    cudaDeviceSynchronize();
    CHECK(counters[0] == 0);

    cudaGraphExec_t executable;
    cudaGraphInstantiate(&executable, graph, 0);
    for (int count = 0; count < 3; count++) cudaGraphLaunch(executable, 0);
    cudaStreamSynchronize(0);
    CHECK(counters[0] == 3 && counters[1] == 3);
    cudaMemset3DAsync(make_cudaPitchedPtr(counters, 4, 4, 1), 0, make_cudaExtent(4, 1, 1));
    cudaStreamSynchronize(cudaStreamPerThread);
    CHECK(counters[0] == 0 && counters[1] == 3);
    return done();
}
