// ENGINES: differ
// A kernel may wait for a flag that the host sets after the launch, and the host for one that the kernel sets.
#include <stdlib.h>
#include <unistd.h>

#include "../check.h"

struct Mailbox { int request, reply, argument, result; };

__global__ void serve_requests(volatile Mailbox *mailbox, int request_count) {
    for (int request = 1; request <= request_count; request++) {
        while (mailbox->request != request) {}
        __threadfence_system();
        mailbox->result = 2 * mailbox->argument;
        __threadfence_system();
        mailbox->reply = request;
    }
}

__global__ void wait_with_timeout(int *flag, int *result) {
    if (threadIdx.x == 0)
        for (long long start = clock64(); atomicAdd_system(flag, 0) == 0;)
            if (clock64() - start > 20'000'000'000) break;
    __syncthreads();
    result[threadIdx.x] += *(volatile int *)flag;
}

__global__ void store_value(int *target, int value) { *target = value; }

static cudaStream_t stream, other_stream;

static void check_requests(volatile Mailbox *mailbox) {
    mailbox->request = mailbox->reply = 0;
    serve_requests<<<1, 1, 0, stream>>>(mailbox, 3);
    for (int request = 1; request <= 3; request++) {
        CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
        mailbox->argument = 10 + request;
        __sync_synchronize();
        mailbox->request = request;
        while (mailbox->reply != request) usleep(100);
        CHECK(mailbox->result == 20 + 2 * request);
    }
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

int main() {
    Mailbox *pinned, *registered = (Mailbox *)aligned_alloc(4096, 4096);
    int *results = managed<int>(4), *device_flag = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking);
    cudaMallocHost(&pinned, sizeof *pinned);
    cudaHostRegister(registered, 4096, cudaHostRegisterMapped);
    cudaMalloc(&device_flag, sizeof(int));
    store_value<<<1, 1>>>(device_flag, 0);
    cudaDeviceSynchronize();
    check_requests(pinned);
    check_requests(registered);
    check_requests(managed<Mailbox>(1));

    // The two kernels of a graph wait in turn, for the host and for a copy. Another stream proceeds meanwhile.
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    pinned->request = 0;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    wait_with_timeout<<<1, 4, 0, stream>>>(&pinned->request, results);
    wait_with_timeout<<<1, 4, 0, stream>>>(device_flag, results);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    store_value<<<1, 1, 0, other_stream>>>(&pinned->argument, 30);
    CHECK(cudaStreamSynchronize(other_stream) == cudaSuccess && pinned->argument == 30);
    *(volatile int *)&pinned->request = 5;
    usleep(20000);
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
    cudaMemcpyAsync(device_flag, &pinned->argument, sizeof(int), cudaMemcpyHostToDevice, other_stream);
    cudaDeviceSynchronize();
    CHECK(results[0] == 35 && results[3] == 35);
    return done();
}
