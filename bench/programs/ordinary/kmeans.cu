// One step of k-means: each point finds its nearest centre, and adds itself to that centre's sums.
#include "ordinary.h"

const int CENTRES = 10, FEATURES = 6;

__host__ __device__ int nearest(const float *point, const float *centres) {
    int best = 0;
    float min_distance = 1e30f;
    for (int c = 0; c < CENTRES; c++) {
        float distance = 0;
        for (int f = 0; f < FEATURES; f++) distance += (point[f] - centres[c * FEATURES + f]) * (point[f] - centres[c * FEATURES + f]);
        if (distance < min_distance) min_distance = distance, best = c;
    }
    return best;
}

__global__ void kmeans(float *sums, const float *points, const float *centres, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int best = nearest(points + i * FEATURES, centres);
    for (int f = 0; f < FEATURES; f++) atomicAdd(&sums[best * FEATURES + f], points[i * FEATURES + f]);
}

int main(int argc, char **argv) {
    int n = size_from(argc, argv, 100000);
    auto points = numbers<float>(n * FEATURES, 16), centres = numbers<float>(CENTRES * FEATURES, 16, 2);
    std::vector<float> expected(centres.size());
    float *sums = upload(expected);
    kmeans<<<blocks_for(n, 256), 256>>>(sums, upload(points), upload(centres), n);
    for (int i = 0; i < n; i++)
        for (int f = 0, best = nearest(&points[i * FEATURES], centres.data()); f < FEATURES; f++) expected[best * FEATURES + f] += points[i * FEATURES + f];
    return check_result(sums, expected);
}
