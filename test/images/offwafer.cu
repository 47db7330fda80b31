// Three buffers of 512 KiB on a mesh with 768 KiB of SRAM.
// WITH: --set width=4 --set height=4 --set offwafer_gib=1
#include <stdio.h>
#include <vector>

constexpr int COUNT = 1 << 17;

__global__ void add_arrays(int *sums, const int *left, const int *right) {
    for (int index = threadIdx.x; index < COUNT; index += blockDim.x) sums[index] = left[index] + right[index];
}

int main() {
    std::vector<int> values(COUNT);
    for (int index = 0; index < COUNT; index++) values[index] = index % 1000;
    int *buffers[3];
    for (int *&buffer : buffers) {
        cudaMalloc(&buffer, COUNT * sizeof(int));
        cudaMemcpy(buffer, values.data(), COUNT * sizeof(int), cudaMemcpyHostToDevice);
    }
    add_arrays<<<1, 16>>>(buffers[0], buffers[1], buffers[2]);
    add_arrays<<<1, 16>>>(buffers[1], buffers[0], buffers[2]);
    int status = cudaMemcpy(values.data(), buffers[1], COUNT * sizeof(int), cudaMemcpyDeviceToHost);
    printf("status %d: %d %d\n", status, values[7], values[COUNT - 1]);
}
