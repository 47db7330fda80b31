// A program in three files and three languages.
// WITH: several/reference.c several/driver.cpp -I several -DPOINTS=40
#include "points.h"

__constant__ Point centre;
static int launches;

static __global__ void measure(float *out, const Point *points) { out[threadIdx.x] = manhattan(points[threadIdx.x], centre); }

extern "C" int on_device(float *out, const Point *points, Point from) {
    Point *p;
    float *d;
    cudaMalloc(&p, POINTS * sizeof *p), cudaMalloc(&d, POINTS * sizeof *d);
    cudaMemcpy(p, points, POINTS * sizeof *p, cudaMemcpyHostToDevice), cudaMemcpyToSymbol(centre, &from, sizeof from);
    measure<<<1, POINTS>>>(d, p);
    cudaMemcpy(out, d, POINTS * sizeof *d, cudaMemcpyDeviceToHost);
    return ++launches;
}
