// Intrinsics on the halves or the bytes of a word, which are its *parts*. A PE works on them one at a time.
#pragma once
#include <vector_types.h>

template <class _Part> __MESH_BOTH int __mesh_part(unsigned __word, int __k) { return (_Part)(__word >> 8 * sizeof(_Part) * __k); }

template <class _Part> __MESH_BOTH int __mesh_clamped(int __a) {
    constexpr int __count = 1 << 8 * sizeof(_Part);
    constexpr int __lowest = (_Part)-1 < 0 ? -__count / 2 : 0;
    return __a < __lowest ? __lowest : __a >= __lowest + __count ? __lowest + __count - 1 : __a;
}

// `__value` is made from the parts `__a`, `__b` and `__c` of the words `__x`, `__y` and `__z`.
#define __MESH_EACH_PART(__where, __name, _Part, __parameters, __y, __z, __gather, __value)                            \
    __where unsigned __name __parameters {                                                                             \
        typedef _Part _Tp;                                                                                             \
        unsigned __result = 0;                                                                                         \
        for (int __k = 0; __k < 4 / (int)sizeof(_Tp); __k++) {                                                         \
            int __a = __mesh_part<_Tp>(__x, __k), __b = __mesh_part<_Tp>(__y, __k), __c = __mesh_part<_Tp>(__z, __k);  \
            __result += __gather(__value);                                                                             \
        }                                                                                                              \
        return __result;                                                                                               \
    }
#define __MESH_PACKED(__value) ((__value) & ((1u << 8 * sizeof(_Tp)) - 1)) << 8 * sizeof(_Tp) * __k
#define __MESH_SUMMED(__value) (__value)
#define __MESH_BOTH_WIDTHS(__name, __sign, ...)                                                                        \
    __MESH_EACH_PART(__MESH_ON_DEVICE, __v##__name##2, __sign short, __VA_ARGS__)                                      \
    __MESH_EACH_PART(__MESH_ON_DEVICE, __v##__name##4, __sign char, __VA_ARGS__)
#define __MESH_SIMD_1(__name, __value) __MESH_BOTH_WIDTHS(__name, signed, (unsigned __x), 0, 0, __MESH_PACKED, __value)
#define __MESH_SIMD_2(__name, __sign, __value)                                                                         \
    __MESH_BOTH_WIDTHS(__name, __sign, (unsigned __x, unsigned __y), __y, 0, __MESH_PACKED, __value)
#define __MESH_BOTH_SIGNS(__name, __value) __MESH_SIMD_2(__name##s, signed, __value) __MESH_SIMD_2(__name##u, unsigned, __value)
#define __MESH_GREATER(__p, __q) ((__p) < (__q) ? (__q) : (__p))
#define __MESH_LESSER(__p, __q) ((__p) < (__q) ? (__p) : (__q))
#define __MESH_DISTANCE(__p, __q) ((__p) < (__q) ? (__q) - (__p) : (__p) - (__q))

__MESH_SIMD_1(neg, -__a)
__MESH_SIMD_1(negss, __mesh_clamped<_Tp>(-__a))
__MESH_SIMD_1(abs, __MESH_DISTANCE(__a, 0))
__MESH_SIMD_1(absss, __mesh_clamped<_Tp>(__MESH_DISTANCE(__a, 0)))
__MESH_SIMD_2(add, unsigned, __a + __b)
__MESH_SIMD_2(addss, signed, __mesh_clamped<_Tp>(__a + __b))
__MESH_SIMD_2(addus, unsigned, __mesh_clamped<_Tp>(__a + __b))
__MESH_SIMD_2(sub, unsigned, __a - __b)
__MESH_SIMD_2(subss, signed, __mesh_clamped<_Tp>(__a - __b))
__MESH_SIMD_2(subus, unsigned, __mesh_clamped<_Tp>(__a - __b))
__MESH_SIMD_2(haddu, unsigned, (__a + __b) >> 1)
__MESH_BOTH_SIGNS(avg, (__a + __b + (__a + __b >= 0)) >> 1)  // ties round away from zero
__MESH_BOTH_SIGNS(absdiff, __MESH_DISTANCE(__a, __b))
__MESH_BOTH_SIGNS(max, __MESH_GREATER(__a, __b))
__MESH_BOTH_SIGNS(min, __MESH_LESSER(__a, __b))
__MESH_BOTH_WIDTHS(sads, signed, (unsigned __x, unsigned __y), __y, 0, __MESH_SUMMED, __MESH_DISTANCE(__a, __b))
__MESH_BOTH_WIDTHS(sadu, unsigned, (unsigned __x, unsigned __y), __y, 0, __MESH_SUMMED, __MESH_DISTANCE(__a, __b))

// `cmp` fills a part with ones, and `set` makes it 1.
#define __MESH_SIMD_EQUALITY(__name, __op) __MESH_SIMD_2(cmp##__name, unsigned, -(__a __op __b)) __MESH_SIMD_2(set##__name, unsigned, __a __op __b)
#define __MESH_SIMD_ORDER(__name, __op) __MESH_BOTH_SIGNS(cmp##__name, -(__a __op __b)) __MESH_BOTH_SIGNS(set##__name, __a __op __b)
__MESH_SIMD_EQUALITY(eq, ==) __MESH_SIMD_EQUALITY(ne, !=)
__MESH_SIMD_ORDER(lt, <) __MESH_SIMD_ORDER(le, <=) __MESH_SIMD_ORDER(gt, >) __MESH_SIMD_ORDER(ge, >=)

// Minima and maxima of three, and of a sum, for dynamic programming. The host has these too. A sum wraps.
#define __MESH_OF_THREE(__name, __s, __suffix, __sign, __value)                                                        \
    __MESH_ON_BOTH __sign int __name##_##__s##32##__suffix(__sign int __a, __sign int __b, __sign int __c) {           \
        typedef __sign int _Tp;                                                                                        \
        return __value;                                                                                                \
    }                                                                                                                  \
    __MESH_EACH_PART(__MESH_ON_BOTH, __name##_##__s##16x2##__suffix, __sign short, (unsigned __x, unsigned __y, unsigned __z), __y, __z, __MESH_PACKED, __value)
#define __MESH_EVERY_KIND_OF_THREE(__name, __value)                                                                    \
    __MESH_OF_THREE(__name, s, , signed, __value)                                                                      \
    __MESH_OF_THREE(__name, u, , unsigned, __value)                                                                    \
    __MESH_OF_THREE(__name, s, _relu, signed, __MESH_GREATER(__value, 0))
#define __MESH_CHOSEN_WITH_FLAG(__name, __s, __sign, __op)                                                             \
    __MESH_ON_BOTH __sign int __name##_##__s##32(__sign int __a, __sign int __b, bool *__first) {                      \
        return (*__first = __a __op __b) ? __a : __b;                                                                  \
    }                                                                                                                  \
    __MESH_ON_BOTH unsigned __name##_##__s##16x2(unsigned __x, unsigned __y, bool *__first_high, bool *__first_low) {  \
        *__first_high = __mesh_part<__sign short>(__x, 1) __op __mesh_part<__sign short>(__y, 1);                      \
        *__first_low = __mesh_part<__sign short>(__x, 0) __op __mesh_part<__sign short>(__y, 0);                       \
        return ((*__first_high ? __x : __y) & 0xffff0000) | ((*__first_low ? __x : __y) & 0xffff);                     \
    }
#define __MESH_EXTREMES_OF_THREE(__name, __choose, __op)                                                               \
    __MESH_EVERY_KIND_OF_THREE(__vi##__name##3, __choose(__choose(__a, __b), __c))                                     \
    __MESH_EVERY_KIND_OF_THREE(__viadd##__name, __choose((_Tp)(__a + __b), __c))                                       \
    __MESH_CHOSEN_WITH_FLAG(__vib##__name, s, signed, __op)                                                            \
    __MESH_CHOSEN_WITH_FLAG(__vib##__name, u, unsigned, __op)                                                          \
    __MESH_ON_BOTH int __vi##__name##_s32_relu(int __a, int __b) { return __vi##__name##3_s32_relu(__a, __b, __b); }   \
    __MESH_ON_BOTH unsigned __vi##__name##_s16x2_relu(unsigned __x, unsigned __y) { return __vi##__name##3_s16x2_relu(__x, __y, __y); }
__MESH_EXTREMES_OF_THREE(max, __MESH_GREATER, >=)
__MESH_EXTREMES_OF_THREE(min, __MESH_LESSER, <=)

// Dot products: four bytes by four, or two halves by the low or the high two bytes.
template <class _Part, class _Byte> __device__ unsigned __mesh_dot(unsigned __x, unsigned __y, unsigned __sum) {
    for (int __k = 0; __k < 4 / (int)sizeof(_Part); __k++) __sum += __mesh_part<_Part>(__x, __k) * __mesh_part<_Byte>(__y, __k);
    return __sum;
}
#define __MESH_DOT(__name, __sign, _Part, _Parts, _Bytes, __shift)                                                     \
    __MESH_ON_DEVICE __sign int __name(__sign int __x, __sign int __y, __sign int __sum) {                             \
        return __mesh_dot<__sign _Part, __sign char>(__x, __y >> __shift, __sum);                                      \
    }                                                                                                                  \
    __MESH_ON_DEVICE __sign int __name(_Parts __x, _Bytes __y, __sign int __sum) {                                     \
        return __name(__builtin_bit_cast(__sign int, __x), __builtin_bit_cast(__sign int, __y), __sum);                \
    }
__MESH_DOT(__dp4a, signed, char, char4, char4, 0)
__MESH_DOT(__dp4a, unsigned, char, uchar4, uchar4, 0)
__MESH_DOT(__dp2a_lo, signed, short, short2, char4, 0)
__MESH_DOT(__dp2a_lo, unsigned, short, ushort2, uchar4, 0)
__MESH_DOT(__dp2a_hi, signed, short, short2, char4, 16)
__MESH_DOT(__dp2a_hi, unsigned, short, ushort2, uchar4, 16)
