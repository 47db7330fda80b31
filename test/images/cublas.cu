// The kernels of cuBLAS are stored in the host program as source text, and compiled at their first launch.
#include <cublas_v2.h>
#include <stdio.h>

constexpr int SIZE = 12;

int main() {
    float *left, *right, *product, alpha = 1, beta = 0, factor = 2, dot = 0;
    cudaMallocManaged(&left, SIZE * SIZE * sizeof(float));
    cudaMallocManaged(&right, SIZE * SIZE * sizeof(float));
    cudaMallocManaged(&product, SIZE * SIZE * sizeof(float));
    for (int index = 0; index < SIZE * SIZE; index++) left[index] = index % 5, right[index] = index % 3;
    cublasHandle_t handle;
    cublasCreate(&handle);
    printf("gemm %d\n", cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, SIZE, SIZE, SIZE, &alpha, left, SIZE, right, SIZE, &beta, product, SIZE));
    printf("scal %d\n", cublasSscal(handle, SIZE * SIZE, &factor, product, 1));
    printf("dot %d\n", cublasSdot(handle, SIZE * SIZE, product, 1, left, 1, &dot));
    cudaDeviceSynchronize();
    printf("%g %g %g\n", product[1], product[SIZE * SIZE - 1], dot);
}
