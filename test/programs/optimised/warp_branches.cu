// Explicit synchronization of a warp in divergent code, in kernels whose shared memory could become exchanges.
#include "../check.h"

struct Matrix3x3 { int elements[9]; };

// The branch only selects between 9 values, so both of its edges lead to one block, with different arguments.
__global__ void select_matrix(Matrix3x3 *result, int *sums, const Matrix3x3 *choices) {
    __shared__ int values[64];
    int thread = threadIdx.x;
    values[thread] = thread;
    __syncthreads();
    if (thread < 32) {
        values[thread] += values[thread + 32];
        __syncwarp();
        sums[thread] = values[thread ^ 1];
        Matrix3x3 selected = choices[0], alternative = choices[1];
        if (thread < 16) selected = alternative;
        result[thread] = selected;
    }
}

__global__ void swap_half_warps(int *result) {
    __shared__ int values[32];
    int lane = threadIdx.x;
    values[lane] = 0;
    __syncthreads();
    if (lane < 16) {
        values[lane] = 100 + lane;
        __syncwarp();
        result[lane] = values[lane + 16];
    } else {
        values[lane] = 200 + lane;
        __syncwarp();
        result[lane] = values[lane - 16] * 2;
    }
}

// The odd lanes reach their __syncwarp in a later branch. Each arm then has its own shuffle.
__global__ void swap_in_consecutive_branches(int *result) {
    __shared__ int values[64];
    int thread = threadIdx.x, value = 0;
    values[thread] = 0;
    __syncthreads();
    if (thread % 2 == 0) {
        values[thread] = thread + 1;
        __syncwarp();
        value = values[thread + 1];
    }
    if (thread % 2 == 1) {
        values[thread] = thread + 1;
        __syncwarp();
        value = values[thread - 1];
    }
    if (thread % 32 < 8) result[thread] = __shfl_xor_sync(~0u, value, 16);
    else result[thread] = -__shfl_xor_sync(~0u, value, 16);
}

int main() {
    Matrix3x3 *matrices = managed<Matrix3x3>(32), *choices = managed<Matrix3x3>(2);
    int *result = managed<int>(64);
    for (int index = 0; index < 9; index++) choices[0].elements[index] = 1, choices[1].elements[index] = 2;
    select_matrix<<<1, 64>>>(matrices, result, choices);
    cudaDeviceSynchronize();
    CHECK(matrices[0].elements[0] == 2 && matrices[16].elements[8] == 1 && result[0] == 34);
    swap_half_warps<<<1, 32>>>(result);
    cudaDeviceSynchronize();
    CHECK(result[0] == 216 && result[16] == 200);
    swap_in_consecutive_branches<<<1, 64>>>(result);
    cudaDeviceSynchronize();
    for (int thread = 0; thread < 64; thread++) CHECK(result[thread] == ((thread ^ 17) + 1) * (thread % 32 < 8 ? 1 : -1));
    return done();
}
