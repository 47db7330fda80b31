// The floats of 8 bits as bit patterns, and their conversions. A PE has no instructions for them.
//
//   e4m3   4 exponent bits and 3 fraction bits; no infinities, and the largest is 448
//   e5m2   the high byte of a __half
//   e8m0   an unsigned power of two from 2^-127 to 2^127, or a NaN
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

__MESH_BEGIN_IEEE

// Rounds to nearest, with ties to even. The code after the largest finite one is e4m3's NaN, and e5m2's infinity.
__MESH_INLINE __nv_fp8_storage_t __nv_cvt_float_to_fp8(float __a, __nv_saturation_t __saturation, __nv_fp8_interpretation_t __format) {
    if (__a != __a) return 0x7f;
    const bool __is_e4m3 = __format == __NV_E4M3;
    const int __dropped_bits = __is_e4m3 ? 20 : 21;
    const unsigned __bias = __is_e4m3 ? 7 : 15;
    const unsigned __max_code = __is_e4m3 ? 0x7e : 0x7b;
    const unsigned __bits = __builtin_bit_cast(unsigned, __a);
    const unsigned __magnitude = __bits & 0x7fffffff;
    const unsigned __increment = (1u << (__dropped_bits - 1)) - 1 + (__magnitude >> __dropped_bits & 1);
    unsigned __code = (__magnitude + __increment - ((127 - __bias) << 23)) >> __dropped_bits;
    if (__magnitude < (128 - __bias) << 23) __code = rintf(fabsf(__a) * (__is_e4m3 ? 512 : 65536));  // a subnormal
    if (__code > __max_code) __code = __max_code + (__saturation == __NV_NOSAT);
    return (__bits >> 24 & 0x80) | __code;
}
__MESH_INLINE __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t __code, __nv_fp8_interpretation_t __format) {
    const unsigned __magnitude = __code & 0x7f;
    if (__magnitude > (__format == __NV_E4M3 ? 0x7e : 0x7c)) return {__MESH_HALF_NAN};
    if (__format == __NV_E5M2) return {(unsigned short)(__code << 8)};
    // A half with the same fields is 2^8 times too small, since its bias is 15 and not 7.
    return {__mesh_to_f16(__mesh_from_f16((__code & 0x80) << 8 | __magnitude << 7) * 256)};
}

// `__rounding` is cudaRoundZero or cudaRoundPosInf. The sign is ignored.
__MESH_INLINE __nv_fp8_storage_t __nv_cvt_float_to_e8m0(float __a, __nv_saturation_t __saturation, cudaRoundMode __rounding) {
    if (__a != __a) return 0xff;
    const unsigned __magnitude = __builtin_bit_cast(unsigned, __a) & 0x7fffffff;
    const bool __rounds_up = __rounding == cudaRoundPosInf && __magnitude > 0x400000;  // the bits of 2^-127
    const unsigned __code = (__magnitude + (__rounds_up ? 0x7fffff : 0)) >> 23;
    return __code == 0xff && __saturation == __NV_SATFINITE ? 0xfe : __code;
}
__MESH_INLINE __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t __code) {
    return {(unsigned short)(__code == 0xff ? __MESH_HALF_NAN : __code ? __code << 7 : 0x40)};
}

// Every other source is converted via a float that rounds as the source itself would.
#define __MESH_FP8_PAIR(__name, __pair_name, _Pair, _Element, __target, _Option)                                       \
    __MESH_INLINE __nv_fp8x2_storage_t __nv_cvt_##__pair_name##_to_##__target##x2(_Pair __a, __nv_saturation_t __saturation, _Option __option) { \
        return __nv_cvt_##__name##_to_##__target(_Element{__a.y}, __saturation, __option) << 8 |                       \
               __nv_cvt_##__name##_to_##__target(_Element{__a.x}, __saturation, __option);                             \
    }
#define __MESH_FP8_SOURCE(__name, __pair_name, _Pair, _Element, __as_float, __target, _Option)                         \
    __MESH_INLINE __nv_fp8_storage_t __nv_cvt_##__name##_to_##__target(_Element __a, __nv_saturation_t __saturation, _Option __option) { \
        return __nv_cvt_float_to_##__target(__as_float, __saturation, __option);                                       \
    }                                                                                                                  \
    __MESH_FP8_PAIR(__name, __pair_name, _Pair, _Element, __target, _Option)
__MESH_FP8_PAIR(float, float2, float2, float, fp8, __nv_fp8_interpretation_t)
__MESH_FP8_SOURCE(double, double2, double2, double, __mesh_rounded_to_odd(__a), fp8, __nv_fp8_interpretation_t)
__MESH_FP8_SOURCE(halfraw, halfraw2, __half2_raw, __half_raw, __mesh_from_f16(__a.x), fp8, __nv_fp8_interpretation_t)
__MESH_FP8_SOURCE(bfloat16raw, bfloat16raw2, __nv_bfloat162_raw, __nv_bfloat16_raw, __mesh_from_bf16(__a.x), fp8, __nv_fp8_interpretation_t)
__MESH_FP8_PAIR(float, float2, float2, float, e8m0, cudaRoundMode)
__MESH_FP8_SOURCE(double, double2, double2, double, __mesh_rounded_to_odd(__a), e8m0, cudaRoundMode)
__MESH_FP8_SOURCE(bfloat16raw, bfloat162raw, __nv_bfloat162_raw, __nv_bfloat16_raw, __mesh_from_bf16(__a.x), e8m0, cudaRoundMode)

__MESH_INLINE __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t __codes, __nv_fp8_interpretation_t __format) {
    return {__nv_cvt_fp8_to_halfraw(__codes, __format).x, __nv_cvt_fp8_to_halfraw(__codes >> 8, __format).x};
}
__MESH_INLINE __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(__nv_fp8x2_storage_t __codes) {
    return {__nv_cvt_e8m0_to_bf16raw(__codes).x, __nv_cvt_e8m0_to_bf16raw(__codes >> 8).x};
}

__MESH_END_IEEE
