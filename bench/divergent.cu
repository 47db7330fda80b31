// Collatz sequences: neighboring threads take different branches, and loop for very different times.
#include <chrono>
#include <stdio.h>

const int COUNT = 1 << 20;

__host__ __device__ int steps(unsigned n) {
    int count = 0;
    for (; n > 1 && count < 1000; count++)
        if (n % 2) n = 3 * n + 1;
        else while (n % 2 == 0) n /= 2;
    return count;
}
__global__ void collatz(int *out) { out[blockIdx.x * 256 + threadIdx.x] = steps(blockIdx.x * 256 + threadIdx.x); }

int main() {
    int *out, wrong = 0;
    cudaMallocManaged(&out, COUNT * sizeof(int));
    collatz<<<COUNT / 256, 256>>>(out);
    auto start = std::chrono::steady_clock::now();
    collatz<<<COUNT / 256, 256>>>(out);
    cudaDeviceSynchronize();
    auto middle = std::chrono::steady_clock::now();
    for (int i = 0; i < COUNT; i++) wrong += out[i] != steps(i);
    std::chrono::duration<double> device = middle - start, host = std::chrono::steady_clock::now() - middle;
    printf("device %g s, host %g s\n", device.count(), host.count());
    return wrong != 0;
}
