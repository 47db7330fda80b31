// Every body looks at every other, through tiles of float4 in shared memory.
#include "ordinary.h"

__host__ __device__ float pull(float4 a, float4 b) { return fabsf(a.x - b.x) + (a.y - b.y) * b.w + (a.z - b.z); }

__global__ void nbody(float *out, const float4 *bodies, int n) {
    extern __shared__ float4 tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[i];
    float sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) sum += pull(own, tile[j]);
        __syncthreads();
    }
    out[i] = sum;
}

int main(int argc, char **argv) {
    int n = blocks_for(size_from(argc, argv, 4096), 128) * 128;
    auto values = numbers<float>(4 * n, 8);
    std::vector<float> expected(n);
    float *out = upload(expected);
    nbody<<<n / 128, 128, 128 * sizeof(float4)>>>(out, (float4 *)upload(values), n);
    const float4 *bodies = (const float4 *)values.data();
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) expected[i] += pull(bodies[i], bodies[j]);
    return check_result(out, expected);
}
