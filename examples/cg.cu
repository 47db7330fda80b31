// Conjugate gradients for the seven-point Poisson problem on WIDTH x HEIGHT x DEPTH points, zero outside them.
// Each PE holds one column, and dot products are allreduces over the block.
#include <mesh.h>
#include <stdio.h>

#ifndef WIDTH
#define WIDTH 20
#endif
#ifndef HEIGHT
#define HEIGHT 16
#endif
#ifndef DEPTH
#define DEPTH 16
#endif

const int MAX_ITERATIONS = 1000;
const float TOLERANCE = 1e-4f;  // residual norm, relative to the norm of the right-hand side

__device__ float dot(const float *a, const float *b) {
    float sum = 0;
    for (int z = 0; z < DEPTH; z++) sum += a[z] * b[z];
    return mesh_allreduce(sum, MESH_SUM, MESH_BLOCK);
}

__device__ void subtract_neighbor(float *result, const float *column, int dx, int dy) {
    float received[DEPTH] = {};  // stays zero at the block's edge, where the shift has no source
    mesh_shift_n(received, column, DEPTH, dx, dy);
    for (int z = 0; z < DEPTH; z++) result[z] -= received[z];
}

__global__ void solve(float *solution, const float *right_side, int *iterations) {
    const int first = (threadIdx.y * WIDTH + threadIdx.x) * DEPTH;
    float x[DEPTH] = {}, r[DEPTH], product[DEPTH], padded[DEPTH + 2] = {}, *p = padded + 1;
    for (int z = 0; z < DEPTH; z++) p[z] = r[z] = right_side[first + z];
    float squared = dot(r, r), goal = TOLERANCE * TOLERANCE * squared;
    int count = 0;
    for (; squared > goal && count < MAX_ITERATIONS; count++) {
        for (int z = 0; z < DEPTH; z++) product[z] = 6 * p[z] - p[z - 1] - p[z + 1];
        subtract_neighbor(product, p, 1, 0), subtract_neighbor(product, p, -1, 0);
        subtract_neighbor(product, p, 0, 1), subtract_neighbor(product, p, 0, -1);
        float alpha = squared / dot(p, product), before = squared;
        for (int z = 0; z < DEPTH; z++) x[z] += alpha * p[z], r[z] -= alpha * product[z];
        squared = dot(r, r);
        float beta = squared / before;
        for (int z = 0; z < DEPTH; z++) p[z] = r[z] + beta * p[z];
    }
    for (int z = 0; z < DEPTH; z++) solution[first + z] = x[z];
    if (first == 0) *iterations = count;
}

int main() {
    const int points = WIDTH * HEIGHT * DEPTH;
    float *u, *b;
    int *iterations;
    if (cudaMallocManaged(&u, points * sizeof(float)) || cudaMallocManaged(&b, points * sizeof(float))) return 1;
    cudaMallocManaged(&iterations, sizeof(int));
    for (int i = 0; i < points; i++) b[i] = drand48() - 0.5;
    solve<<<1, dim3(WIDTH, HEIGHT)>>>(u, b, iterations);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;

    auto at = [=](int x, int y, int z) -> double {
        return x < 0 || x >= WIDTH || y < 0 || y >= HEIGHT || z < 0 || z >= DEPTH ? 0 : u[(y * WIDTH + x) * DEPTH + z];
    };
    double residual = 0, length = 0;
    for (int i = 0; i < points; i++) {
        int z = i % DEPTH, x = i / DEPTH % WIDTH, y = i / DEPTH / WIDTH;
        double around = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1);
        residual += pow(6 * at(x, y, z) - around - b[i], 2), length += pow(b[i], 2);
    }
    printf("%d unknowns: %d iterations, relative residual %.1e\n", points, *iterations, sqrt(residual / length));
    bool good = sqrt(residual / length) < 2 * TOLERANCE;
    puts(good ? "ok" : "MISMATCH");
    return !good;
}
