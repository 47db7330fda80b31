// heat_mesh.cu as a GPU would have it: in global memory, with a launch for each step.
#include <stdio.h>
#include <utility>
#include <vector>
#ifndef STEPS
#define STEPS 50
#endif

const int W = 750, H = 994;

__global__ void heat(float *next, const float *plate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * W + x;
    if (x >= W || y >= H) return;
    float sum = (x > 0 ? plate[i - 1] : 0) + (x < W - 1 ? plate[i + 1] : 0);
    sum += (y > 0 ? plate[i - W] : 0) + (y < H - 1 ? plate[i + W] : 0);
    next[i] = plate[i] + 0.2f * (sum - 4.0f * plate[i]);
}

int main() {
    std::vector<float> plate(W * H);
    for (int i = 0; i < W * H; i++) plate[i] = 1 + (i % W / 5 + i / W / 3) % 7;
    float *now, *next;
    cudaMalloc(&now, W * H * sizeof(float));
    cudaMalloc(&next, W * H * sizeof(float));
    cudaMemcpy(now, plate.data(), W * H * sizeof(float), cudaMemcpyHostToDevice);
    for (int step = 0; step < STEPS; step++) {
        heat<<<dim3((W + 15) / 16, (H + 15) / 16), dim3(16, 16)>>>(next, now);
        std::swap(now, next);
    }
    cudaMemcpy(plate.data(), now, W * H * sizeof(float), cudaMemcpyDeviceToHost);
    printf("centre %.3f edge %.3f\n", plate[H / 2 * W + W / 2], plate[W / 3]);
}
