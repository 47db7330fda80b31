// heat_mesh.cu on a torus.
#include <math.h>
#include <mesh.h>
#include <stdio.h>
#include <stdlib.h>
#ifndef W
#define W 48
#define H 40
#endif
#ifndef STEPS
#define STEPS 50
#endif

__global__ void heat(float *plate, int steps) {
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    float u = plate[i];
    for (int s = 0; s < steps; s++) {
        float sum = mesh_rotate(u, -1, 0) + mesh_rotate(u, 1, 0) + mesh_rotate(u, 0, -1) + mesh_rotate(u, 0, 1);
        u += 0.2f * (sum - 4.0f * u);
    }
    plate[i] = u;
}

int main(void) {
    size_t bytes = W * H * sizeof(float);
    float *plate = (float *)malloc(bytes), *d;
    for (int i = 0; i < W * H; i++) plate[i] = 1 + (i % W / 5 + i / W / 3) % 7;
    cudaMalloc(&d, bytes);
    cudaMemcpy(d, plate, bytes, cudaMemcpyHostToDevice);
    heat<<<1, dim3(W, H)>>>(d, STEPS);
    cudaMemcpy(plate, d, bytes, cudaMemcpyDeviceToHost);
    double total = 0;
    for (int i = 0; i < W * H; i++) total += plate[i];
    printf("mean %.3f centre %.3f edge %.3f\n", total / (W * H), plate[H / 2 * W + W / 2], plate[W / 3]);
    return 0;
}
