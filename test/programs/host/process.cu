// The host program is a process of its own. Its constructors, threads and exit handlers can all use the device.
#include "../check.h"
#include <stdexcept>
#include <thread>
#include <vector>

__global__ void add(int *total, int amount) { atomicAdd(total, amount); }
__global__ void say(int number) { printf("kernel %d\n", number); }

struct Guard {
    Guard() { say<<<1, 1>>>(1), cudaDeviceSynchronize(); }
    ~Guard() { say<<<1, 1>>>(4), cudaDeviceSynchronize(); }
} guard;

void work(int *total, int number) {
    for (int round = 0; round < 20; round++) {
        int *own, copy = 0;
        cudaMalloc(&own, sizeof(int));
        cudaMemcpy(own, &number, sizeof(int), cudaMemcpyHostToDevice);
        add<<<1, 1>>>(own, round);
        cudaMemcpy(&copy, own, sizeof(int), cudaMemcpyDeviceToHost);
        CHECK(copy == number + round);
        cudaFree(own);
        add<<<1, 1>>>(total, 1);
    }
    // Each thread has its own last error.
    if (number == 2) cudaSetDevice(9);
    CHECK(cudaPeekAtLastError() == (number == 2 ? cudaErrorInvalidDevice : cudaSuccess));
}

// ENGINES: differ
int main() {
    atexit([] { say<<<1, 1>>>(3), cudaDeviceSynchronize(); });
    int *total = managed<int>(1);
    std::vector<std::thread> threads;
    for (int number = 0; number < 4; number++) threads.emplace_back(work, total, number);
    for (std::thread &thread : threads) thread.join();
    cudaDeviceSynchronize();
    CHECK(*total == 80);
    try {
        say<<<1, 1>>>(2);
        throw std::runtime_error("thrown");
    } catch (const std::exception &error) {
        cudaDeviceSynchronize();
        puts(error.what());
    }
    exit(done());
}
