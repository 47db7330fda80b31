// --use_fast_math flushes the subnormals of single-precision operations, and nothing else.
// WITH: --use_fast_math -arch=sm_80
#include <cuda_bf16.h>
#include <float.h>

#include "../check.h"

#define CHECK_BITS(value, bits) CHECK(__float_as_uint(value) == (bits))
constexpr unsigned NEGATIVE_ZERO = 0x80000000;

// `tiny` is subnormal, and `least` is the smallest normal number.
__device__ void check_operations(float tiny, float least, float half, float huge) {
    CHECK_BITS(-least * half, NEGATIVE_ZERO);
    CHECK_BITS(least * 1.5f - least, 0);
    CHECK_BITS(least + tiny, 0x00800000);
    CHECK_BITS(fmaf(tiny, huge, 0), 0);
    CHECK_BITS(least / 4, 0);
    CHECK_BITS(fmaxf(tiny, 0), 0);
    CHECK_BITS(fabsf(tiny), 0);
    CHECK_BITS(ceilf(tiny), 0);
    CHECK_BITS(ldexpf(least, -1), 0);
    CHECK_BITS(expf(-200 * half), 0);
    CHECK_BITS((float)((double)least * half), 0);
    CHECK_BITS(nextafterf(tiny, 1), 0x00800000);
    CHECK(tiny == 0 && !(tiny != -tiny) && tiny <= -tiny && !tiny);
    CHECK((double)tiny == 0 && __float2int_ru(tiny) == 0);
    CHECK(isinf(logf(tiny)) && isinf(rsqrtf(tiny)));
    CHECK_BITS(__fmul_rn(least, half), 0);
    CHECK_BITS(__fmul_ru(least, half), 0);
    CHECK_BITS(__fadd_ru(half, tiny), 0x3f000000);
    CHECK_BITS(__double2float_ru(least * 0.5), 0);
    // The rounding error of this sum is subnormal, and still decides its direction.
    CHECK_BITS(__fadd_ru(least * 4, least * (1 + FLT_EPSILON)), 0x01a00001);

    CHECK_BITS(half * 8 / huge, 0);
    CHECK_BITS(__fdiv_rn(huge, huge * half), 0x40000000);
    CHECK_BITS(__fdiv_rn(half * 8, huge), 0x01000000);

    CHECK_BITS(half > 0 ? tiny : half, 0x00080000);
    CHECK_BITS(copysignf(tiny, -half), 0x80080000);
    CHECK_BITS(__fmaf_ieee_rn(least, half, 0), 0x00400000);
    CHECK_BITS(__fmaf_ieee_rz(least, half, 0), 0x00400000);
    __nv_bfloat16 narrow = __float2bfloat16(tiny);
    CHECK(__bfloat16_as_ushort(narrow) == 8 && __hgt(narrow, __float2bfloat16(0)));
    CHECK_BITS(fmaf(__bfloat162float(narrow), __bfloat162float(__float2bfloat16(huge)), tiny), 0);
}

__global__ void check_loaded(const float *values) { check_operations(values[0], values[1], values[2], values[3]); }
__global__ void check_arguments(float tiny, float least, float half, float huge) { check_operations(tiny, least, half, huge); }

// These loops become vector instructions.
__global__ void check_arrays(float least, float half) {
    float values[96];
#pragma unroll 1
    for (int index = 0; index < 96; index++) values[index] = least * (index % 4);
#pragma unroll 1
    for (int index = 0; index < 96; index++) values[index] *= half;
    float total = 0;
#pragma unroll 1
    for (int index = 0; index < 96; index++) total += values[index];
    CHECK(total == 60 * least);
}

// The product is not rounded, since it is contracted with the sum.
__global__ void check_contraction(float factor) { CHECK(1 - factor * factor == -0x1.0008p-11f); }

int main() {
    float *values = managed<float>(4);
    values[0] = 0x1p-130f, values[1] = FLT_MIN, values[2] = 0.5f, values[3] = 0x1p127f;
    check_loaded<<<1, 1>>>(values);
    check_arguments<<<1, 1>>>(0x1p-130f, FLT_MIN, 0.5f, 0x1p127f);
    check_arrays<<<1, 1>>>(FLT_MIN, 0.5f);
    check_contraction<<<1, 1>>>(0x1.001p0f);
    return done();
}
