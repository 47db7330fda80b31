// Blocked LU decomposition, with getopt, doubles and many small launches.
// ARGS: -s 24 --verify
#include <cuda.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#define TILE 8
typedef double real;
typedef struct { struct timeval begin, end; } stopwatch;
static struct option long_options[] = {{"size", 1, NULL, 's'}, {"verify", 0, NULL, 'v'}, {0, 0, 0, 0}};

__global__ void diagonal(real *m, int n, int corner) {
    __shared__ real tile[TILE][TILE];
    int at = corner * n + corner, i, j;
    for (i = 0; i < TILE; i++, at += n) tile[i][threadIdx.x] = m[at + threadIdx.x];
    __syncthreads();
    for (i = 0; i < TILE - 1; i++) {
        if (threadIdx.x > i) {
            for (j = 0; j < i; j++) tile[threadIdx.x][i] -= tile[threadIdx.x][j] * tile[j][i];
            tile[threadIdx.x][i] /= tile[i][i];
        }
        __syncthreads();
        if (threadIdx.x > i)
            for (j = 0; j < i + 1; j++) tile[i + 1][threadIdx.x] -= tile[i + 1][j] * tile[j][threadIdx.x];
        __syncthreads();
    }
    for (i = 1; i < TILE; i++) m[(corner + i) * n + corner + threadIdx.x] = tile[i][threadIdx.x];
}

__global__ void border(real *m, int n, int corner) {
    real *d = m + corner * n + corner;
    int k = (blockIdx.x + 1) * TILE + threadIdx.x % TILE;
    for (int i = 0; i < TILE; i++)
        if (threadIdx.x < TILE) {
            for (int j = 0; j < i; j++) d[i * n + k] -= d[i * n + j] * d[j * n + k];
        } else {
            for (int j = 0; j < i; j++) d[k * n + i] -= d[k * n + j] * d[j * n + i];
            d[k * n + i] /= d[i * n + i];
        }
}

__global__ void interior(real *m, int n, int corner) {
    __shared__ real above[TILE][TILE], beside[TILE][TILE];
    int row = corner + (blockIdx.y + 1) * TILE + threadIdx.y, column = corner + (blockIdx.x + 1) * TILE + threadIdx.x;
    above[threadIdx.y][threadIdx.x] = m[(corner + threadIdx.y) * n + column];
    beside[threadIdx.y][threadIdx.x] = m[row * n + corner + threadIdx.x];
    __syncthreads();
    real sum = 0;
    for (int i = 0; i < TILE; i++) sum += beside[threadIdx.y][i] * above[i][threadIdx.x];
    m[row * n + column] -= sum;
}

int main(int argc, char *argv[]) {
    int n = 0, verify = 0, option, index = 0, corner;
    while ((option = getopt_long(argc, argv, "vs:", long_options, &index)) != -1)
        if (option == 's') n = atoi(optarg);
        else if (option == 'v') verify = 1;
    real *a = (real *)malloc(n * n * sizeof(real)), *lu = (real *)calloc(n * n, sizeof(real)), *m;
    for (int i = 0; i < n * n; i++) a[i] = 10 * exp(-0.3 * abs(i / n - i % n));
    stopwatch watch;
    gettimeofday(&watch.begin, NULL);
    cudaMalloc((void **)&m, n * n * sizeof(real));
    cudaMemcpy(m, a, n * n * sizeof(real), cudaMemcpyHostToDevice);
    dim3 block(TILE, TILE);
    for (corner = 0; corner < n - TILE; corner += TILE) {
        int left = (n - corner) / TILE - 1;
        diagonal<<<1, TILE>>>(m, n, corner);
        border<<<left, TILE * 2>>>(m, n, corner);
        interior<<<dim3(left, left), block>>>(m, n, corner);
    }
    diagonal << <1, TILE >> >(m, n, corner);
    cudaThreadSynchronize();
    cudaMemcpy(lu, m, n * n * sizeof(real), cudaMemcpyDeviceToHost);
    gettimeofday(&watch.end, NULL);
    int wrong = 0;
    for (int i = 0; i < n && verify; i++)
        for (int j = 0; j < n; j++) {
            real sum = 0;
            for (int k = 0; k <= min(i, j); k++) sum += (i == k ? 1 : lu[i * n + k]) * lu[k * n + j];
            wrong += fabs(sum - a[i * n + j]) > 1e-9;
        }
    printf("%d x %d: %d wrong, last pivot %.6f\n", n, n, wrong, lu[n * n - 1]);
    return wrong;
}
