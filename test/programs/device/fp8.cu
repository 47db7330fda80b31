// The floats of 8 bits, on the host and on the device. Each value is a hash over many inputs, as NVIDIA's header gives it.
#include <cuda_fp8.h>
#include <string.h>

#include "../both.h"

struct Hash {
    unsigned value = 0;
    template <class T> BOTH void add(T result) {
        unsigned long long bits = 0;
        memcpy(&bits, &result, sizeof result);
        value = value * 31 + (unsigned)bits * 7 + (unsigned)(bits >> 32);
    }
    // The payload of a NaN is unspecified.
    BOTH void add_real(float result) { add(result != result ? -1.0f : result); }
};

template <class Scalar> __noinline__ BOTH void show_decoded(int step) {
    Hash reals, integers;
    for (int code = 255; code >= 0; code -= code > 252 || (code > 120 && code < 130) || code < 10 ? 1 : step) {
        Scalar value;
        value.__x = code;
        reals.add_real((float)value), reals.add_real(__half2float((__half)value)), reals.add((bool)value);
        integers.add((signed char)value), integers.add((unsigned short)value), integers.add((int)value);
    }
    SHOW(reals.value, integers.value);
}

// The inputs are the ties between neighbouring codes and the floats beside them, over the whole range of exponents.
__noinline__ BOTH void show_encoded(int step) {
    Hash e4m3, e5m2, e8m0;
    for (unsigned index = 0; index < 3 * 16 * 40; index += step) {
        unsigned bits = (index << 31) + (106u << 23) + (index / 3 << 19) + index % 3 - 1;
        float value;
        memcpy(&value, &bits, sizeof value);
        __nv_saturation_t saturation = index & 2 ? __NV_SATFINITE : __NV_NOSAT;
        e4m3.add(__nv_cvt_float_to_fp8(value, saturation, __NV_E4M3));
        e5m2.add(__nv_cvt_float_to_fp8(value, saturation, __NV_E5M2));
        e8m0.add(__nv_cvt_float_to_e8m0(value, saturation, index & 4 ? cudaRoundZero : cudaRoundPosInf));
    }
    SHOW(e4m3.value, e5m2.value, e8m0.value);
}

BOTH void cases(int one) {
#ifndef STEP
#define STEP 7
#endif
    show_decoded<__nv_fp8_e4m3>(STEP * one), show_decoded<__nv_fp8_e5m2>(STEP * one), show_decoded<__nv_fp8_e8m0>(STEP * one);
    show_encoded(STEP * one);
    const float infinity = INFINITY * one;
    SHOW(__nv_fp8_e4m3(infinity).__x, __nv_fp8_e5m2(-infinity).__x, __nv_fp8_e8m0(infinity).__x, __nv_fp8_e4m3(infinity * 0).__x);
    // A double or an integer just above a tie must not be rounded twice.
    SHOW(__nv_fp8_e4m3(1.0625 + 1e-12 * one).__x, __nv_fp8_e5m2(-9 * one).__x, __nv_fp8_e8m0((1ull << 40) + one).__x, __nv_fp8_e8m0(1e-40 * one).__x);
    __nv_fp8x2_e4m3 pair(__floats2half2_rn(1.5f * one, -500));
    __nv_fp8x4_e5m2 quad(make_float4(one, -2, 0.3f, 1e-5f));
    SHOW(pair.__x, ((float2)pair).y, __low2float((__half2)pair), quad.__x, ((float4)quad).z, ((float4)quad).w);
    SHOW(__nv_cvt_bfloat16raw2_to_fp8x2(__floats2bfloat162_rn(one, 3), __NV_NOSAT, __NV_E5M2), sizeof pair, alignof(__nv_fp8x4_e4m3));
}
