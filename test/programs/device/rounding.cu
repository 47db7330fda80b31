// Directed rounding gives the bits that the host's own rounding modes give, on edge values and on random ones.
// WITH: -Xcompiler -frounding-math
#include "../check.h"
#include <fenv.h>
#include <limits>
#include <random>
#include <vector>

constexpr int OPERATIONS = 8;
template <class T> struct Row { T a, b, c; long long n; T results[3][OPERATIONS]; };

#define OF_FLOATS(m) {__fadd_##m(a, b), __fsub_##m(a, b), __fmul_##m(a, b), __fdiv_##m(a, b), __fsqrt_##m(a), __fmaf_##m(a, b, c), __ll2float_##m(n), __double2float_##m((double)a * b)}
#define OF_DOUBLES(m) {__dadd_##m(a, b), __dsub_##m(a, b), __dmul_##m(a, b), __ddiv_##m(a, b), __dsqrt_##m(a), __fma_##m(a, b, c), __ll2double_##m(n), __ull2double_##m(n)}
__device__ Row<float> filled(float a, float b, float c, long long n) { return {a, b, c, n, {OF_FLOATS(rd), OF_FLOATS(ru), OF_FLOATS(rz)}}; }
__device__ Row<double> filled(double a, double b, double c, long long n) { return {a, b, c, n, {OF_DOUBLES(rd), OF_DOUBLES(ru), OF_DOUBLES(rz)}}; }
template <class T> __global__ void fill(Row<T> *rows) {
    Row<T> &row = rows[threadIdx.x];
    row = filled(row.a, row.b, row.c, row.n);
}

template <class T> T on_host(int operation, volatile T a, volatile T b, volatile T c, volatile long long n) {
    T last = sizeof(T) == 4 ? (T)((double)a * b) : (T)(unsigned long long)n;
    T results[] = {a + b, a - b, a * b, a / b, std::sqrt(a), std::fma(a, b, c), (T)n, last};
    return results[operation];
}

template <class T> void compare(int count) {
    using Limits = std::numeric_limits<T>;
    std::mt19937_64 rng(1);
    std::vector<T> edges = {0, 1, 3, 1 + Limits::epsilon(), Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    auto pick = [&](int kind) {
        int exponents[] = {0, Limits::min_exponent / 2 - 8, Limits::max_exponent / 2, Limits::min_exponent - 8};
        T size = kind == 4 ? edges[rng() % edges.size()] : std::ldexp(1 + (rng() >> 11) * 0x1p-53, exponents[kind] + (int)(rng() % 17) - 8);
        return rng() & 1 ? size : -size;
    };
    Row<T> *rows = managed<Row<T>>(count);
    for (int k = 0; k < count; k++) {
        T a = pick(k % 5), b = pick(rng() % 3 ? k % 5 : rng() % 5);
        long long integers[] = {(long long)rng() >> rng() % 50, -1, LLONG_MAX, LLONG_MIN};
        rows[k] = {a, b, rng() % 3 ? pick(rng() % 5) : -(a * b), integers[k % 7 < 4 ? 0 : k % 7 - 3]};
    }
    fill<<<1, count>>>(rows);
    cudaDeviceSynchronize();
    int modes[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    for (Row<T> *row = rows; row < rows + count; row++)
        for (int mode = 0; mode < 3; mode++)
            for (int operation = 0; operation < OPERATIONS; operation++) {
                fesetround(modes[mode]);
                volatile T exact = on_host(operation, row->a, row->b, row->c, row->n);
                fesetround(FE_TONEAREST);
                T wanted = exact, got = row->results[mode][operation];
                if (memcmp(&got, &wanted, sizeof got) && !(got != got && wanted != wanted))
                    printf("operation %d, mode %d of %a %a %a %lld: %a, not %a\n", operation, mode, row->a, row->b, row->c, row->n, got, wanted);
            }
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 60;
    compare<float>(count), compare<double>(count);
    return done();
}
