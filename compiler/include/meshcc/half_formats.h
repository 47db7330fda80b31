// The two floats of 16 bits, f16 and bf16, as bit patterns: conversions to and from float, and a PE's instructions.
#pragma once
#include <cuda_runtime.h>

#define __MESH_HALF_NAN 0x7fff

// g++ reads this header too, and has no __is_integral.
template <class _Tp, class = decltype(_Tp() % 1)>
struct __mesh_if_integer : __mesh_only_if<!__is_class(_Tp) && !__is_enum(_Tp)> {};

#ifdef __CUDA_ARCH__
// A `fusable` product and a `fusable` sum may become one instruction with one rounding, unless --fmad is false.
#define __MESH_HALF_INSTRUCTION(__name, _Bits)                                                                         \
    __device__ _Bits __mesh_instruction_##__name(_Bits, _Bits);                                                        \
    __device__ _Bits __mesh_fusable_##__name(_Bits, _Bits);
#define __MESH_HALF_INSTRUCTIONS(__format, _Bits)                                                                      \
    __MESH_HALF_INSTRUCTION(fadd_##__format, _Bits)                                                                    \
    __MESH_HALF_INSTRUCTION(fsub_##__format, _Bits)                                                                    \
    __MESH_HALF_INSTRUCTION(fmul_##__format, _Bits)                                                                    \
    __device__ _Bits __mesh_instruction_fma_##__format(_Bits, _Bits, _Bits);
#define __MESH_HALF_FORMAT_ON_DEVICE(__format)                                                                         \
    __MESH_HALF_INSTRUCTIONS(__format, unsigned short)                                                                 \
    __MESH_HALF_INSTRUCTIONS(__format##x2, unsigned)                                                                   \
    __device__ unsigned short __mesh_instruction_fmin_##__format(unsigned short, unsigned short);                      \
    __device__ unsigned short __mesh_instruction_fmax_##__format(unsigned short, unsigned short);                      \
    __device__ unsigned short __mesh_instruction_cvt_##__format##_f32(float);                                          \
    __device__ float __mesh_instruction_cvt_f32_##__format(unsigned short);                                            \
    __MESH_INLINE unsigned short __mesh_to_##__format(float __a) { return __mesh_instruction_cvt_##__format##_f32(__a); } \
    __MESH_INLINE float __mesh_from_##__format(unsigned short __bits) { return __mesh_instruction_cvt_f32_##__format(__bits); }
__MESH_HALF_FORMAT_ON_DEVICE(f16)
__MESH_HALF_FORMAT_ON_DEVICE(bf16)
#else
__MESH_INLINE unsigned short __mesh_to_f16(float __a) {
    if (__a != __a) return __MESH_HALF_NAN;
    unsigned __sign = __builtin_signbit(__a) ? 0x8000 : 0;
    if (fabsf(__a) >= 65520) return __sign | 0x7c00;
    int __exponent = fabsf(__a) < 1.0f / 16384 ? -14 : ilogbf(__a);
    return __sign | (((__exponent + 14) << 10) + (int)rintf(ldexpf(fabsf(__a), 10 - __exponent)));
}
__MESH_INLINE float __mesh_from_f16(unsigned short __bits) {
    int __exponent = __bits >> 10 & 31, __fraction = __bits & 1023;
    if (__exponent == 31 && __fraction) return NAN;
    float __size = __exponent ? ldexpf(1024 + __fraction, __exponent - 25) : ldexpf(__fraction, -24);
    return copysignf(__exponent == 31 ? INFINITY : __size, __bits & 0x8000 ? -1.0f : 1.0f);
}
__MESH_INLINE unsigned short __mesh_to_bf16(float __a) {
    if (__a != __a) return __MESH_HALF_NAN;
    unsigned __bits = __builtin_bit_cast(unsigned, __a);
    return (__bits + 0x7fff + (__bits >> 16 & 1)) >> 16;
}
__MESH_INLINE float __mesh_from_bf16(unsigned short __bits) { return __builtin_bit_cast(float, (unsigned)__bits << 16); }

// Returns a * b + c of halves as a double, rounded to odd. Knuth's TwoSum computes the rounding error of the sum.
__MESH_INLINE double __mesh_fused_to_odd(double __a, double __b, double __c) {
    double __product = __a * __b;
    double __total = __product + __c;
    double __of_c = __total - __product;
    double __lost = (__product - (__total - __of_c)) + (__c - __of_c);
    if (!(__lost < 0 || __lost > 0)) return __total;
    unsigned long long __towards_zero = __builtin_bit_cast(unsigned long long, __total) - ((__lost < 0) != (__total < 0));
    return __builtin_bit_cast(double, __towards_zero | 1);
}
#endif

// Converts `__a` to a float, rounded to odd, so that a later conversion to a half avoids double rounding.
__MESH_INLINE float __mesh_rounded_to_odd(double __a) {
    float __near = __a;
    if (__near == __a || __a != __a) return __near;
    return __builtin_bit_cast(float, (__builtin_bit_cast(unsigned, __near) - (fabs((double)__near) > fabs(__a))) | 1);
}

// Converts `__a` to a float that rounds to the same half. An integer that is inexact as a float overflows f16.
template <class _Tp> __MESH_BOTH float __mesh_integer_for_f16(_Tp __a) { return __a; }
template <class _Tp> __MESH_BOTH float __mesh_integer_for_bf16(_Tp __a) {
    float __near = __a;
    if (sizeof(_Tp) <= 2 || fabsf(__near) < 16777216) return __near;
    unsigned long long __size = __near < 0 ? 0 - (unsigned long long)__a : __a;
    unsigned long long __last_kept = 1ull << (40 - __builtin_clzll(__size));
    unsigned long long __kept = __size & -__last_kept;
    return copysignf(__kept == __size ? __kept : __kept | __last_kept, __near);
}

// Truncates `__a` and saturates it to `_Tp`. As in CUDA, a NaN converts to only the top bit for 64-bit types.
template <class _Tp> __MESH_BOTH _Tp __mesh_saturated(float __a) {
    constexpr bool __is_signed_type = (_Tp)-1 < 0;
    constexpr _Tp __highest = ~0ull >> (64 - 8 * sizeof(_Tp) + __is_signed_type);
    constexpr _Tp __lowest = __is_signed_type ? -__highest - 1 : 0;
    if (__a != __a) return sizeof(_Tp) == 8 ? 1ull << 63 : 0;
    return __a >= (float)__highest ? __highest : __a <= (float)__lowest ? __lowest : (_Tp)__a;
}
