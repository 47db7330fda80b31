// An N x N matrix product on SIDE x SIDE PEs, by Cannon's algorithm: each PE keeps one tile of the result, while the
// tiles of A rotate around its row and those of B around its column.
#include <mesh.h>
#include <stdio.h>
#include <vector>

#ifndef N
#define N 96
#endif
#ifndef SIDE
#define SIDE 8
#endif

const int TILE = N / SIDE;
static_assert(N % SIDE == 0, "SIDE must divide N");

__global__ void multiply(float *C, const float *A, const float *B) {
    const int row = threadIdx.y * TILE, column = threadIdx.x * TILE, skew = (threadIdx.x + threadIdx.y) % SIDE * TILE;
    float a[TILE][TILE], b[TILE][TILE], c[TILE][TILE] = {};
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) a[i][j] = A[(row + i) * N + skew + j], b[i][j] = B[(skew + i) * N + column + j];
    for (int step = 0; step < SIDE; step++) {
        for (int i = 0; i < TILE; i++)
            for (int k = 0; k < TILE; k++)
                for (int j = 0; j < TILE; j++) c[i][j] += a[i][k] * b[k][j];
        if (step == SIDE - 1) break;
        mesh_rotate_n(a[0], a[0], TILE * TILE, 1, 0);
        mesh_rotate_n(b[0], b[0], TILE * TILE, 0, 1);
    }
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) C[(row + i) * N + column + j] = c[i][j];
}

int main() {
    float *A, *B, *C;
    for (float **matrix : {&A, &B, &C})
        if (cudaMallocManaged(matrix, sizeof(float) * N * N)) return 1;
    for (int i = 0; i < N * N; i++) A[i] = rand() % 9 - 4, B[i] = rand() % 9 - 4;  // so that every sum is exact
    multiply<<<1, dim3(SIDE, SIDE)>>>(C, A, B);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;

    int wrong = 0;
    for (int i = 0; i < N; i++) {
        std::vector<float> row(N);
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++) row[j] += A[i * N + k] * B[k * N + j];
        for (int j = 0; j < N; j++) wrong += row[j] != C[i * N + j];
    }
    printf("%d x %d on %d x %d PEs: %d wrong\n", N, N, SIDE, SIDE, wrong);
    puts(wrong ? "MISMATCH" : "ok");
    return wrong != 0;
}
