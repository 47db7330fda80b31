// The runtime's overhead for a launch of a nearly empty kernel.
#include <chrono>
#include <stdio.h>

const int COUNT = 10000;

__global__ void add(int *data, int amount) { data[threadIdx.x] += amount; }

int main() {
    int *data;
    cudaMallocManaged(&data, 64 * sizeof(int));
    cudaMemset(data, 0, 64 * sizeof(int));
    add<<<1, 64>>>(data, 0);
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < COUNT; i++) add<<<1, 64>>>(data, i);
    cudaDeviceSynchronize();
    auto middle = std::chrono::steady_clock::now();
    for (int i = 0; i < COUNT; i++) cudaDeviceSynchronize();
    std::chrono::duration<double> launches = middle - start, calls = std::chrono::steady_clock::now() - middle;
    printf("launch %g s, call %g s\n", launches.count() / COUNT, calls.count() / COUNT);
    return data[63] != COUNT * (COUNT - 1) / 2;
}
