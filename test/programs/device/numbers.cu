// The math library against the host's, intrinsics, vector types and __half.
#include "../check.h"
#include <cuda_fp16.h>
#include <float.h>

#define FUNCTIONS(F, x)                                                                                                \
    F(sqrt, x) F(cbrt, x) F(exp, x) F(exp2, x) F(exp10, x) F(expm1, x) F(log, x) F(log2, x) F(log10, x) F(log1p, x)    \
    F(sin, x * 9) F(cos, x * 9) F(tan, x) F(asin, x / 8) F(acos, x / 8) F(atan, x) F(sinh, x) F(cosh, x) F(tanh, x)    \
    F(asinh, x) F(acosh, x + 1) F(atanh, x / 8) F(erf, x) F(erfc, x) F(tgamma, x) F(lgamma, x + 3) F(floor, -x)        \
    F(ceil, -x) F(trunc, -x) F(round, x) F(rint, x) F(fabs, -x) F(pow, x, 2.5f) F(atan2, -x, 2) F(hypot, x, 3)         \
    F(fmod, 20, x) F(remainder, 20, x) F(fmin, x, 2) F(fmax, x, 2) F(fdim, x, 2) F(copysign, x, -1) F(fma, x, x, 1)    \
    F(ldexp, x, 3) F(lrint, x) F(lround, x) F(nextafter, x, 9) F(logb, x) F(ilogb, x)
#define SINGLE(name, ...) *s++ = name##f(__VA_ARGS__);
#define DOUBLE(name, ...) *d++ = name(__VA_ARGS__);
const int COUNT = 48, POINTS = 8;

__host__ __device__ void evaluate(int point, float *s, double *d) {
    float x = 0.25f + 0.75f * point;
    double y = x;
    FUNCTIONS(SINGLE, x)
    FUNCTIONS(DOUBLE, y)
}
__global__ void library(float *s, double *d) { evaluate(threadIdx.x, s + threadIdx.x * COUNT, d + threadIdx.x * COUNT); }

__device__ bool close(double a, double b) { return fabs(a - b) <= 1e-6 * fabs(b); }

__global__ void intrinsics(int one) {
    float s, c, whole;
    int exponent;
    sincosf(one, &s, &c);
    CHECK(close(s, 0.8414709848) && close(c, 0.5403023059) && close(__expf(one), M_E) && close(__logf(2 * one), M_LN2));
    CHECK(rsqrtf(4 * one) == 0.5f && rsqrt(16.0 * one) == 0.25 && __fdividef(one, 4) == 0.25f && close(__powf(2, 3 * one), 8));
    CHECK(sinpif(one) == 0 && close(cospi(one / 3.0), 0.5) && close(normcdff(one), 0.8413447461) && close(erfinvf(0.5f * one), 0.4769362762));
    CHECK(modff(2.5f * one, &whole) == 0.5f && whole == 2 && frexp(48.0 * one, &exponent) == 0.75 && exponent == 6);
    CHECK(isnan(sqrtf(-one)) && isinf(logf(one - 1)) && isfinite(FLT_MAX * one) && signbit(-0.0f * one) && fminf(NAN, one) == 1);
    CHECK(__saturatef(1.5f * one) == 1 && __fmaf_rn(2, 3, one) == 7 && __fadd_rn(one, 2) == 3 && __fmul_rn(one, 2) == 2);
    CHECK(min(one, -1) == -1 && max(one, 2u) == 2 && min(2.5f, 1.0 * one) == 1 && abs(-one) == 1 && llabs(-one) == 1 && umin(one, -1) == 1);
    CHECK(__popc(0xf0f * one) == 8 && __popcll(-one) == 64 && __clz(one) == 31 && __clzll(one) == 63 && __clz(one - 1) == 32);
    CHECK(__ffs(8 * one) == 4 && __ffs(one - 1) == 0 && __ffsll((1ll << 40) * one) == 41 && __brev(one) == 1u << 31);
    CHECK(__mul24(-3 * one, 5) == -15 && __umul24(0x1000002 * one, 3) == 6 && __mulhi(-one, 5) == -1 && __umulhi(~0u, 4 * one) == 3);
    CHECK(__umul64hi(~0ull, 4 * one) == 3 && __sad(3, 10 * one, 1) == 8 && __byte_perm(0x33221100 * one, 0x77665544, 0x7531) == 0x77553311);
    CHECK(__float_as_int(one) == 0x3f800000 && __int_as_float(0x40000000 * one) == 2 && __double_as_longlong(one) == 0x3ffll << 52);
    CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1 && __float2int_ru(0.1f * one) == 1 && __float2uint_rz(-one) == 0);
    CHECK(__hiloint2double(__double2hiint(0.1 * one), __double2loint(0.1)) == 0.1 && __int2float_rn(3 * one) == 3 && (int)(3e10f * one) == INT_MAX);
}

__global__ void vectors(float4 *quads, uchar4 *pixels, double2 *pairs) {
    float4 q = quads[threadIdx.x];
    int3 i = make_int3(q.x, q.y, 3);
    quads[threadIdx.x] = make_float4(q.w, q.z, i.y, i.x + i.z);
    pixels[threadIdx.x] = make_uchar4(q.x, 255, 256 + threadIdx.x, 4);
    pairs[threadIdx.x] = {q.x, reinterpret_cast<float2 *>(quads)[2 * threadIdx.x].y};
    static_assert(sizeof(float3) == 12 && alignof(float4) == 16 && alignof(int2) == 8 && sizeof(uchar4) == 4, "");
}

__global__ void halves(__half *h, half2 *pair) {
    __half a = h[0], b = __float2half(0.1f);
    CHECK(__half_as_ushort(b) == 0x2e66 && __half2float(b) == 0.0999755859375f && sizeof b == 2);
    CHECK(float(a + a) == 4096 && float(a + __half(1.0f)) == 2048 && float(__hmul(a, a)) == INFINITY && a > b && __hlt(b, a));
    CHECK(__half2float(__float2half(6e-8f)) == 0x1p-24f && __hisnan(__float2half(NAN)) && float(hsqrt(__half(9.0f))) == 3);
    h[1] = __hfma(b, __int2half_rn(10), -a / __half(1024.0f));
    *pair = __hfma2(*pair, __float2half2_rn(2), __halves2half2(a, b));
}

int main(int argc, char **) {
    float *s = managed<float>(COUNT * POINTS), singles[COUNT];
    double *d = managed<double>(COUNT * POINTS), doubles[COUNT];
    library<<<1, POINTS>>>(s, d);
    cudaDeviceSynchronize();
    for (int point = 0; point < POINTS; point++) {
        evaluate(point, singles, doubles);
        for (int k = 0; k < COUNT; k++) {
            CHECK(fabs(s[point * COUNT + k] - singles[k]) <= 2 * FLT_EPSILON * fabs(singles[k]));
            CHECK(fabs(d[point * COUNT + k] - doubles[k]) <= 2 * DBL_EPSILON * fabs(doubles[k]));
        }
    }
    intrinsics<<<1, 1>>>(argc);

    float4 *quads = managed<float4>(2);
    uchar4 *pixels = managed<uchar4>(2);
    double2 *pairs = managed<double2>(2);
    __half *h = managed<__half>(2);
    half2 *pair = managed<half2>(1);
    quads[1] = {1, 2, 3, 4}, h[0] = 2048.0f, *pair = __floats2half2_rn(1, 0.5f);
    vectors<<<1, 2>>>(quads, pixels, pairs);
    halves<<<1, 1>>>(h, pair);
    cudaDeviceSynchronize();
    CHECK(quads[1].x == 4 && quads[1].w == 4 && pixels[1].y == 255 && pixels[1].z == 1 && pairs[1].y == 3);
    CHECK(__half2float(h[1]) == -1 && __low2float(*pair) == 2050 && __high2float(*pair) == 1.099609375f);
    return done();
}
