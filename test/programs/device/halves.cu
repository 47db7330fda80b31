// __half and __half2 at their edges, on the host and on the device.
#include "../check.h"
#include <cuda_fp16.h>

#define BITS(value) __half_as_ushort(value)
#define PAIR(value) __builtin_bit_cast(unsigned, value)

__host__ __device__ void conversions(float one) {
    __half inf = CUDART_INF_FP16, nan = __float2half(NAN * one), third = __float2half(one / 3);
    CHECK(BITS(nan) == 0x7fff && BITS(third) == 0x3555 && BITS(__float2half(65520 * one)) == 0x7c00);
    CHECK(BITS(__float2half_ru(one / 3)) == 0x3556 && BITS(__float2half_rd(-one / 3)) == 0xb556 && BITS(__float2half_rz(-one / 3)) == 0xb555);
    CHECK(BITS(__float2half_rz(1e9f * one)) == 0x7bff && BITS(__float2half_ru(-1e9f * one)) == 0xfbff && BITS(__float2half_rz(INFINITY * one)) == 0x7c00);
    CHECK(BITS(__float2half_ru(1e-30f * one)) == 1 && BITS(__float2half_ru(-1e-30f * one)) == 0x8000 && BITS(__float2half_rd(-1e-30f * one)) == 0x8001);
    CHECK(BITS(__int2half_rn(2049 * one)) == 0x6800 && BITS(__int2half_ru(2049 * one)) == 0x6801 && BITS(__ull2half_rd(~0ull)) == 0x7bff);
    CHECK(BITS(__double2half(one + 0x1p-11 + 0x1p-40)) == 0x3c01 && BITS(__double2half(1e300 * one)) == 0x7c00 && BITS(__double2half(-1e-300 * one)) == 0x8000);
    CHECK(__half2int_rn(2.5f * one) == 2 && __half2int_rd(-third) == -1 && __half2uint_ru(third) == 1 && __half2uint_rz(-3 * one) == 0);
    CHECK(__half2short_rz(60000 * one) == 32767 && __half2ushort_rn(inf) == 65535 && __half2char_rz(-300 * one) == -128 && __half2uchar_rz(nan) == 0);
    CHECK(__half2ll_rz(inf) == LLONG_MAX && __half2ll_rz(nan) == LLONG_MIN && __half2ull_rn(inf) == ~0ull && (short)inf == 32767 && (int)nan == 0);
    CHECK(!(bool)CUDART_NEG_ZERO_FP16 && (bool)nan && (bool)third && __half_raw(third).x == 0x3555 && (double)inf == INFINITY);
    volatile __half cell;
    cell = third;
    CHECK(BITS((__half_raw)cell) == 0x3555);
}

__host__ __device__ void arithmetic(float one) {
    __half nan = __float2half(NAN * one), two = 2 * one, count = two;
    CHECK((count++, ++count, count--, count == (__half)3) && +two == two && two != nan && !__hne(two, nan) && __hneu(two, nan));
    CHECK(__hltu(nan, two) && !__hlt(nan, two) && __hequ(nan, nan) && !__hgeu(one, two) && sizeof(two * two) == 2 && sizeof(two * one) == 4);
    CHECK(BITS(__hadd_sat(two, two)) == 0x3c00 && BITS(__hsub_sat(one, two)) == 0 && BITS(__hmul_sat(nan, two)) == 0);
    CHECK(BITS(__hmax_nan(nan, two)) == 0x7fff && __hmin(nan, two) == two && BITS(__hfma_relu(two, -two, one)) == 0 && __hisnan(__hfma_relu(nan, two, two)));
    CHECK(htanh(0 * one) == (__half)0 && hexp10(two) == (__half)100 && hlog10(100 * one) == two && hrsqrt(4 * one) == (__half)0.5f);

    __half2 pair(one, two), other(two, two), unknown(one, nan);
    CHECK(pair == pair && !(pair != other) && pair <= other && !(pair < other) && !(unknown == unknown) && -pair < pair);
    CHECK(PAIR(__hlt2(pair, other)) == 0x3c00 && __heq2_mask(pair, other) == 0xffff0000 && __hbleu2(unknown, other) && PAIR(__hisnan2(unknown)) == 0x3c000000);
    CHECK(__hcmadd(pair, other, pair) == __floats2half2_rn(-1, 8) && __habs2(-pair) == pair && __hmax2(unknown, other) == other);
    CHECK(__highs2half2(pair, other) == other && __low2half2(other) == other && ++pair == __floats2half2_rn(2, 3) && __half2_raw(pair).y == 0x4200);
}

__global__ void on_device(float one) {
    conversions(one), arithmetic(one);
    CHECK(__shfl_xor_sync(3, __half2half2(threadIdx.x), 1) == __half2half2(1 - threadIdx.x));
}

int main(int argc, char **) {
    conversions(argc), arithmetic(argc);
    on_device<<<1, 2>>>(argc);
    return done();
}
