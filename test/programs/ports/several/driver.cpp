#include "points.h"
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

int main() {
    Point points[POINTS];
    float got[POINTS];
    for (int i = 0; i < POINTS; i++) points[i] = {i * 0.5f, 9.0f - i};
    int launches = on_device(got, points, {1, 2}), differs = std::memcmp(got, on_host(points, POINTS), sizeof got);
    std::printf("%d %d %d %g %s\n", launches, host_calls, differs, got[3], cudaGetErrorString(cudaGetLastError()));
}
