// Loops whose bounds are at the limits of their types, or whose counters wrap around, against the same code on the host.
#include <limits.h>
#include <stdint.h>

#include "../check.h"

// The guard of the second load is one that split-loops removes if it believes that the loop is short.
#define SUM_UNTIL_ZERO(header)                                                                                         \
    {                                                                                                                  \
        int sum = 0, index = 0;                                                                                        \
        for (header) {                                                                                                 \
            if (keys[index] == 0) break;                                                                               \
            if (index >= 2) sum += weights[index];                                                                     \
            index++;                                                                                                   \
        }                                                                                                              \
        *sums++ = sum;                                                                                                 \
    }
// A loop that becomes a stream.
#define SUM_LOCAL(header)                                                                                              \
    {                                                                                                                  \
        int sum = 0, *element = local;                                                                                 \
        for (header) sum += *element++;                                                                                \
        *sums++ = sum;                                                                                                 \
    }
constexpr int SUM_COUNT = 10;

__host__ __device__ void run_loops(int *sums, const int *keys, const int *weights, size_t size_max, unsigned ten) {
    SUM_UNTIL_ZERO(size_t i = 0; i < size_max; i++)
    SUM_UNTIL_ZERO(size_t i = 0; i <= size_max - 1; i++)
    SUM_UNTIL_ZERO(unsigned i = UINT_MAX - 1; i <= UINT_MAX - ten + 10; i++)
    SUM_UNTIL_ZERO(unsigned i = ten - 3; i > 0; i -= 4)
    SUM_UNTIL_ZERO(unsigned char i = 250; i != ten - 8; i++)
    SUM_UNTIL_ZERO(unsigned i = 0; i < 0xF0000000u; i += 0x60000000u)
    SUM_UNTIL_ZERO(long long i = LLONG_MAX - 5; !(i >= (long long)(size_max >> 1)); i++)
    int local[40];
#pragma unroll 1
    for (int index = 0; index < 40; index++) local[index] = index + 1;
    SUM_LOCAL(unsigned i = weights[0] - 1; i < 0xF8000000u; i += 0x68000000u)
    SUM_LOCAL(unsigned i = -20 * weights[0]; i != (size_t)ten * weights[0]; i++)
    SUM_LOCAL(int i = -30 * weights[0]; i < size_max; i++)
}

__global__ void run_on_device(int *sums, const int *keys, const int *weights, size_t size_max, unsigned ten) {
    run_loops(sums, keys, weights, size_max, ten);
}

int main() {
    int *keys = managed<int>(16), *weights = managed<int>(16), *sums = managed<int>(SUM_COUNT), expected[SUM_COUNT];
    for (int index = 0; index < 16; index++) keys[index] = index < 10, weights[index] = 1 << index;
    run_on_device<<<1, 1>>>(sums, keys, weights, SIZE_MAX, 10);
    cudaDeviceSynchronize();
    run_loops(expected, keys, weights, SIZE_MAX, 10);
    for (int index = 0; index < SUM_COUNT; index++)
        if (sums[index] != expected[index]) printf("loop %d: %d, not %d\n", index, sums[index], expected[index]);
    return done();
}
