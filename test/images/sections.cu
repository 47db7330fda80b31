// The source of the stored images, which are never rebuilt: a new format adds one. It uses every section.
#include <mesh.h>
#include <stdio.h>

__device__ int counted;
__device__ int *counter = &counted;

__global__ void stored(int *out, int last) {
    __shared__ int s[24];
    int t = threadIdx.y * 6 + threadIdx.x;
    s[t] = t;
    __syncthreads();
    int reversed = s[last - t], sum = mesh_allreduce(t, MESH_SUM, MESH_BLOCK);
    if (t == 0) out[0] = sum, out[1] = reversed, *counter = blockDim.x * blockDim.y;
}

int main() {
    int *out, count;
    cudaMallocManaged(&out, 8);
    stored<<<1, dim3(6, 4)>>>(out, 23);
    cudaMemcpyFromSymbol(&count, counted, 4);
    printf("sum %d, reversed %d, counted %d\n", out[0], out[1], count);
}
