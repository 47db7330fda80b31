// Arithmetic and conversions that round as their names say: to nearest (rn), down (rd), up (ru) or towards zero (rz).
//
// A PE rounds only to nearest. The other modes take that result, find on which side of it the exact one lies, and step
// to the next number if they must.
#pragma once
#include <meshcc/intrinsics.h>

enum __mesh_rounding { __mesh_rd, __mesh_ru, __mesh_rz };
#define __MESH_EACH_DIRECTION(__F, ...) __F(rd, __VA_ARGS__) __F(ru, __VA_ARGS__) __F(rz, __VA_ARGS__)

__MESH_BEGIN_IEEE
// `__side` has the sign of the exact result minus `__near`. The next number away from zero has the next bit pattern.
#define __MESH_DIRECTED(_Tp, _Bits)                                                                                    \
    __MESH_INLINE _Tp __mesh_directed(_Tp __near, int __side, __mesh_rounding __mode) {                                \
        _Bits __bits = __builtin_bit_cast(_Bits, __near);                                                              \
        int __sign = __bits < 0 ? -1 : 1;                                                                              \
        int __direction = __mode == __mesh_ru ? 1 : __mode == __mesh_rd ? -1 : -__sign;                                \
        return __builtin_bit_cast(_Tp, __bits + (__side == __direction) * __side * __sign);                            \
    }
__MESH_DIRECTED(float, int)
__MESH_DIRECTED(double, long long)
template <class _Tp> __MESH_BOTH int __mesh_compared(_Tp __a, _Tp __b) { return (__a > __b) - (__a < __b); }

// Returns the sign of a * b + c. A result that underflows keeps its sign in the zero, and an exact zero is +0.
template <class _Tp> __device__ int __mesh_sign_of_fma(_Tp __a, _Tp __b, _Tp __c) {
    if (__c == 0 && (__a == 0 || __b == 0)) return 0;
    return signbit(fma(-__a, __b, -__c)) - signbit(fma(__a, __b, __c));
}

// Returns the exact rounding error of `a + b` (Dekker, 1971).
template <class _Tp> __device__ _Tp __mesh_lost_in_sum(_Tp __a, _Tp __b) {
    return fabs(__a) < fabs(__b) ? __a - (__a + __b - __b) : __b - (__a + __b - __a);
}

// Returns the sign of a * b + c - near, where `near` is a * b + c rounded to nearest.
template <class _Tp> __device__ int __mesh_side_of_fma(_Tp __a, _Tp __b, _Tp __c, _Tp __near) {
    _Tp __small = fabs(__a) < fabs(__b) ? __a : __b;
    _Tp __large = fabs(__a) < fabs(__b) ? __b : __a;
    if (isinf(__c - __near)) __large /= 2, __c /= 2, __near /= 2;
    _Tp __rest = __c - __near;
    _Tp __lost = __mesh_lost_in_sum(__c, -__near);
    if (__lost == 0) return __mesh_sign_of_fma(__small, __large, __rest);
    if (int __side = __mesh_compared(fma(__small, __large, __rest), -__lost)) return __side;
    // The product and the rest have nearly cancelled, so their sum was exact unless it underflowed.
    _Tp __scale = fabs(__rest) < (_Tp)0x1p-64 ? 0x1p60 : 1;
    return __mesh_compared(fma(__small * __scale, __large, __rest * __scale), -__lost * __scale);
}

// An infinity from finite operands is an overflow, and the exact result lies below it.
#define __MESH_UNLESS_SPECIAL(__is_finite, __side)                                                                     \
    if (!(__is_finite) || isnan(__near)) return __near;                                                                \
    return __mesh_directed(__near, isinf(__near) ? (__near < 0 ? 1 : -1) : (__side), __mode)

template <class _Tp> __device__ _Tp __mesh_directed_fma(_Tp __a, _Tp __b, _Tp __c, __mesh_rounding __mode) {
    _Tp __near = fma(__a, __b, __c);
    // Terms that cancel give -0 when rounding down.
    if (__mode == __mesh_rd && __near == 0 && !__mesh_sign_of_fma(__a, __b, __c)) return -fma(-__a, __b, -__c);
    __MESH_UNLESS_SPECIAL(isfinite(__a) && isfinite(__b) && isfinite(__c), __mesh_side_of_fma(__a, __b, __c, __near));
}
template <class _Tp> __device__ _Tp __mesh_directed_add(_Tp __a, _Tp __b, __mesh_rounding __mode) {
    _Tp __near = __a + __b;
    if (__mode == __mesh_rd && __near == 0) return -(-__a - __b);
    __MESH_UNLESS_SPECIAL(isfinite(__a) && isfinite(__b), __mesh_compared(__mesh_lost_in_sum(__a, __b), (_Tp)0));
}
template <class _Tp> __device__ _Tp __mesh_directed_mul(_Tp __a, _Tp __b, __mesh_rounding __mode) {
    _Tp __near = __a * __b;
    __MESH_UNLESS_SPECIAL(isfinite(__a) && isfinite(__b), __mesh_sign_of_fma(__a, __b, -__near));
}
template <class _Tp> __device__ _Tp __mesh_directed_div(_Tp __a, _Tp __b, __mesh_rounding __mode) {
    _Tp __near = __a / __b;
    __MESH_UNLESS_SPECIAL(isfinite(__a) && isfinite(__b) && __b != 0, __mesh_sign_of_fma(-__near, __b, __a) * (__b < 0 ? -1 : 1));
}
template <class _Tp> __device__ _Tp __mesh_directed_sqrt(_Tp __a, __mesh_rounding __mode) {
    _Tp __near = sqrt(__a);
    __MESH_UNLESS_SPECIAL(isfinite(__a), __mesh_sign_of_fma(-__near, __near, __a));
}
__MESH_END_IEEE

#define __MESH_RETURN_DIRECTED(__name, __m, ...) return __mesh_flush(__mesh_directed_##__name(__VA_ARGS__, __mesh_##__m))
#define __MESH_DIRECTED_BINARY(__m, _Tp, __name, __operation, __sign)                                                  \
    __MESH_ON_DEVICE _Tp __name##_##__m(_Tp __a, _Tp __b) {                                                            \
        __MESH_RETURN_DIRECTED(__operation, __m, __mesh_flush(__a), __sign __mesh_flush(__b));                         \
    }
#define __MESH_DIRECTED_ARITHMETIC(__m, _Tp, __p, __fma)                                                               \
    __MESH_DIRECTED_BINARY(__m, _Tp, __p##add, add, +) __MESH_DIRECTED_BINARY(__m, _Tp, __p##sub, add, -)              \
    __MESH_DIRECTED_BINARY(__m, _Tp, __p##mul, mul, +) __MESH_DIRECTED_BINARY(__m, _Tp, __p##div, div, +)              \
    __MESH_ON_DEVICE _Tp __p##rcp_##__m(_Tp __a) { __MESH_RETURN_DIRECTED(div, __m, (_Tp)1, __mesh_flush(__a)); }      \
    __MESH_ON_DEVICE _Tp __p##sqrt_##__m(_Tp __a) { __MESH_RETURN_DIRECTED(sqrt, __m, __mesh_flush(__a)); }            \
    __MESH_ON_DEVICE _Tp __fma##_##__m(_Tp __a, _Tp __b, _Tp __c) {                                                    \
        __MESH_RETURN_DIRECTED(fma, __m, __mesh_flush(__a), __mesh_flush(__b), __mesh_flush(__c));                     \
    }
__MESH_EACH_DIRECTION(__MESH_DIRECTED_ARITHMETIC, float, __f, __fmaf)
__MESH_EACH_DIRECTION(__MESH_DIRECTED_ARITHMETIC, double, __d, __fma)

// A named instruction is never fused into a multiply-add.
#define __MESH_NEAREST_ARITHMETIC(_Tp, __p, __suffix)                                                                  \
    __MESH_DEVICE _Tp __p##add_rn(_Tp __a, _Tp __b) { return __mesh_instruction_fadd##__suffix(__a, __b); }            \
    __MESH_DEVICE _Tp __p##sub_rn(_Tp __a, _Tp __b) { return __mesh_instruction_fsub##__suffix(__a, __b); }            \
    __MESH_DEVICE _Tp __p##mul_rn(_Tp __a, _Tp __b) { return __mesh_instruction_fmul##__suffix(__a, __b); }            \
    __MESH_INLINE _Tp __p##div_rn(_Tp __a, _Tp __b) { return __mesh_divide(__a, __b); }                                \
    __MESH_INLINE _Tp __p##rcp_rn(_Tp __a) { return __mesh_divide((_Tp)1, __a); }                                      \
    __MESH_INLINE _Tp __p##sqrt_rn(_Tp __a) { return sqrt(__a); }
__MESH_NEAREST_ARITHMETIC(float, __f, )
__MESH_NEAREST_ARITHMETIC(double, __d, _d)
__MESH_INLINE float __fmaf_rn(float __a, float __b, float __c) { return fmaf(__a, __b, __c); }
__MESH_INLINE double __fma_rn(double __a, double __b, double __c) { return fma(__a, __b, __c); }
__MESH_INLINE float __frsqrt_rn(float __a) { return 1 / sqrt((double)__a); }

// These keep subnormals even with --ftz=true.
#define __MESH_IEEE_FMA(__m, ...)                                                                                      \
    __MESH_ON_DEVICE float __fmaf_ieee_##__m(float __a, float __b, float __c) { return __fmaf_##__m(__a, __b, __c); }
__MESH_BEGIN_IEEE
__MESH_IEEE_FMA(rn)
__MESH_EACH_DIRECTION(__MESH_IEEE_FMA)
__MESH_END_IEEE

// Conversions to integers. A NaN gives 0, or only the top bit if either type has 64 bits.
template <class _To, class _From> __MESH_BOTH _To __mesh_to_integer(_From __a) {
    if constexpr (sizeof(_To) == 8 || sizeof(_From) == 8) return __a != __a ? (_To)(1ull << (8 * sizeof(_To) - 1)) : (_To)__a;
    return (_To)__a;
}
#define __MESH_TO_INTEGER(__name, _To, _From)                                                                          \
    __MESH_INLINE _To __name##_rz(_From __a) { return __mesh_to_integer<_To>(__a); }                                   \
    __MESH_INLINE _To __name##_rn(_From __a) { return __mesh_to_integer<_To>(rint(__a)); }                             \
    __MESH_INLINE _To __name##_rd(_From __a) { return __mesh_to_integer<_To>(floor(__a)); }                            \
    __MESH_INLINE _To __name##_ru(_From __a) { return __mesh_to_integer<_To>(ceil(__a)); }
__MESH_TO_INTEGER(__float2int, int, float)
__MESH_TO_INTEGER(__float2uint, unsigned, float)
__MESH_TO_INTEGER(__float2ll, long long, float)
__MESH_TO_INTEGER(__float2ull, unsigned long long, float)
__MESH_TO_INTEGER(__double2int, int, double)
__MESH_TO_INTEGER(__double2uint, unsigned, double)
__MESH_TO_INTEGER(__double2ll, long long, double)
__MESH_TO_INTEGER(__double2ull, unsigned long long, double)

// Conversions to floats. The largest integers round up to a power of two that their own type cannot hold.
__MESH_BEGIN_IEEE
template <class _To, class _From> __MESH_BOTH _To __mesh_converted(_From __a, __mesh_rounding __mode) {
    _To __near = __a;
    constexpr int __value_bits = 8 * sizeof(_From) - ((_From)-1 < 0);
    bool __is_beyond = __is_integral(_From) && __near == 2 * (_To)(1ull << (__value_bits - 1));
    return __mesh_directed(__near, __is_beyond ? -1 : __mesh_compared(__a, (_From)__near), __mode);
}
__MESH_END_IEEE
#define __MESH_DIRECTED_CONVERSION(__m, __name, _To, _From)                                                            \
    __MESH_ON_BOTH _To __name##_##__m(_From __a) { return __mesh_flush(__mesh_converted<_To>(__a, __mesh_##__m)); }
#define __MESH_TO_FLOAT(__name, _To, _From)                                                                            \
    __MESH_INLINE _To __name##_rn(_From __a) { return __a; }                                                           \
    __MESH_EACH_DIRECTION(__MESH_DIRECTED_CONVERSION, __name, _To, _From)
__MESH_TO_FLOAT(__int2float, float, int)
__MESH_TO_FLOAT(__uint2float, float, unsigned)
__MESH_TO_FLOAT(__ll2float, float, long long)
__MESH_TO_FLOAT(__ull2float, float, unsigned long long)
__MESH_TO_FLOAT(__double2float, float, double)
__MESH_TO_FLOAT(__ll2double, double, long long)
__MESH_TO_FLOAT(__ull2double, double, unsigned long long)
__MESH_INLINE double __int2double_rn(int __a) { return __a; }
__MESH_INLINE double __uint2double_rn(unsigned __a) { return __a; }
