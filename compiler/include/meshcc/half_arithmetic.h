// Arithmetic, comparisons, math functions and atomics on a float of 16 bits, and the same on both parts of a pair.
// See half_family.h.

#define __MESH_HALF_1(__one, __two, __value)                                                                           \
    __MESH_INLINE __MESH_HALF __one(__MESH_HALF __a) { return __value; }                                               \
    __MESH_INLINE __MESH_PAIR __two(__MESH_PAIR __a) { return {__one(__a.x), __one(__a.y)}; }
#define __MESH_HALF_2(__name, __suffix, __value)                                                                       \
    __MESH_INLINE __MESH_HALF __name##__suffix(__MESH_HALF __a, __MESH_HALF __b) { return __value; }                   \
    __MESH_INLINE __MESH_PAIR __name##2##__suffix(__MESH_PAIR __a, __MESH_PAIR __b) {                                  \
        return {__name##__suffix(__a.x, __b.x), __name##__suffix(__a.y, __b.y)};                                       \
    }
#define __MESH_HALF_FMA(__suffix, __value)                                                                             \
    __MESH_INLINE __MESH_HALF __hfma##__suffix(__MESH_HALF __a, __MESH_HALF __b, __MESH_HALF __c) { return __value; }  \
    __MESH_INLINE __MESH_PAIR __hfma2##__suffix(__MESH_PAIR __a, __MESH_PAIR __b, __MESH_PAIR __c) {                   \
        return {__hfma##__suffix(__a.x, __b.x, __c.x), __hfma##__suffix(__a.y, __b.y, __c.y)};                         \
    }

__MESH_INLINE bool __hisnan(__MESH_HALF __a) { return (__a.__x & 0x7fff) > __MESH_HALF_INF; }
__MESH_INLINE int __hisinf(__MESH_HALF __a) { return (__a.__x == __MESH_HALF_INF) - (__a.__x == (0x8000 | __MESH_HALF_INF)); }
__MESH_INLINE __MESH_PAIR __hisnan2(__MESH_PAIR __a) { return {__hisnan(__a.x), __hisnan(__a.y)}; }
__MESH_HALF_1(__hneg, __hneg2, __MESH_FROM_BITS(__a.__x ^ 0x8000))
__MESH_HALF_1(__habs, __habs2, __MESH_FROM_BITS(__a.__x & 0x7fff))

// On the device these are instructions, and a pair is one word.
#ifdef __CUDA_ARCH__
#define __MESH_WORD(__pair) __builtin_bit_cast(unsigned, __pair)
#define __MESH_HALF_BASIC(__name, __suffix, __instruction, __op)                                                       \
    __MESH_INLINE __MESH_HALF __name##__suffix(__MESH_HALF __a, __MESH_HALF __b) {                                     \
        return __MESH_FROM_BITS(__MESH_OF_FORMAT(__instruction##_, )(__a.__x, __b.__x));                         \
    }                                                                                                                  \
    __MESH_INLINE __MESH_PAIR __name##2##__suffix(__MESH_PAIR __a, __MESH_PAIR __b) {                                  \
        return __builtin_bit_cast(__MESH_PAIR, __MESH_OF_FORMAT(__instruction##_, x2)(__MESH_WORD(__a), __MESH_WORD(__b))); \
    }
__MESH_INLINE __MESH_HALF __hfma(__MESH_HALF __a, __MESH_HALF __b, __MESH_HALF __c) {
    return __MESH_FROM_BITS(__MESH_OF_FORMAT(__mesh_instruction_fma_, )(__a.__x, __b.__x, __c.__x));
}
__MESH_INLINE __MESH_PAIR __hfma2(__MESH_PAIR __a, __MESH_PAIR __b, __MESH_PAIR __c) {
    unsigned __word = __MESH_OF_FORMAT(__mesh_instruction_fma_, x2)(__MESH_WORD(__a), __MESH_WORD(__b), __MESH_WORD(__c));
    return __builtin_bit_cast(__MESH_PAIR, __word);
}
__MESH_HALF_2(__hmax, , __MESH_FROM_BITS(__MESH_OF_FORMAT(__mesh_instruction_fmax_, )(__a.__x, __b.__x)))
__MESH_HALF_2(__hmin, , __MESH_FROM_BITS(__MESH_OF_FORMAT(__mesh_instruction_fmin_, )(__a.__x, __b.__x)))
#else
#define __MESH_HALF_BASIC(__name, __suffix, __instruction, __op) __MESH_HALF_2(__name, __suffix, (float)__a __op (float)__b)
__MESH_HALF_FMA(, __mesh_fused_to_odd((float)__a, (float)__b, (float)__c))
// A NaN operand is ignored, and +0 is greater than -0. This matches a PE's instructions; the C library may differ.
__MESH_INLINE __MESH_HALF __mesh_half_extreme(__MESH_HALF __a, __MESH_HALF __b, bool __greater) {
    if ((float)__a == (float)__b) return __MESH_FROM_BITS(__greater ? __a.__x & __b.__x : __a.__x | __b.__x);
    return __greater ? fmaxf(__a, __b) : fminf(__a, __b);
}
__MESH_HALF_2(__hmax, , __mesh_half_extreme(__a, __b, true))
__MESH_HALF_2(__hmin, , __mesh_half_extreme(__a, __b, false))
#endif
__MESH_HALF_BASIC(__hadd, , __mesh_fusable_fadd, +)
__MESH_HALF_BASIC(__hsub, , __mesh_fusable_fsub, -)
__MESH_HALF_BASIC(__hmul, , __mesh_fusable_fmul, *)
__MESH_HALF_BASIC(__hadd, _rn, __mesh_instruction_fadd, +)
__MESH_HALF_BASIC(__hsub, _rn, __mesh_instruction_fsub, -)
__MESH_HALF_BASIC(__hmul, _rn, __mesh_instruction_fmul, *)
__MESH_HALF_2(__hdiv, , (float)__a / (float)__b)
__MESH_HALF_2(__hdiv, _rn, __hdiv(__a, __b))

__MESH_HALF_2(__hmax, _nan, __hisnan(__a) || __hisnan(__b) ? __MESH_FROM_BITS(__MESH_HALF_NAN) : __hmax(__a, __b))
__MESH_HALF_2(__hmin, _nan, __hisnan(__a) || __hisnan(__b) ? __MESH_FROM_BITS(__MESH_HALF_NAN) : __hmin(__a, __b))
__MESH_INLINE __MESH_HALF __mesh_half_to_unit(__MESH_HALF __a) { return __hmin(__hmax(__a, __MESH_FROM_BITS(0)), __MESH_FROM_BITS(__MESH_HALF_ONE)); }

// The operators take halves on both sides; with a float on one, the arithmetic is in float.
#define __MESH_HALVES template <class _Half, typename __mesh_only_if<__is_same(_Half, __MESH_HALF), int>::type = 0> __MESH_BOTH
#define __MESH_HALF_ARITHMETIC(__name, __op)                                                                           \
    __MESH_HALF_2(__name, _sat, __mesh_half_to_unit(__name(__a, __b)))                                                 \
    __MESH_HALVES _Half operator __op(_Half __a, _Half __b) { return __name(__a, __b); }                               \
    __MESH_INLINE __MESH_PAIR operator __op(__MESH_PAIR __a, __MESH_PAIR __b) { return __name##2(__a, __b); }          \
    __MESH_INLINE __MESH_HALF &operator __op##=(__MESH_HALF &__a, __MESH_HALF __b) { return __a = __a __op __b; }      \
    __MESH_INLINE __MESH_PAIR &operator __op##=(__MESH_PAIR &__a, __MESH_PAIR __b) { return __a = __a __op __b; }
__MESH_HALF_ARITHMETIC(__hadd, +)
__MESH_HALF_ARITHMETIC(__hsub, -)
__MESH_HALF_ARITHMETIC(__hmul, *)
__MESH_HALF_ARITHMETIC(__hdiv, /)
__MESH_INLINE __MESH_PAIR __h2div(__MESH_PAIR __a, __MESH_PAIR __b) { return __a / __b; }
__MESH_HALF_FMA(_sat, __mesh_half_to_unit(__hfma(__a, __b, __c)))
__MESH_HALF_FMA(_relu, __hmax_nan(__hfma(__a, __b, __c), __MESH_FROM_BITS(0)))
// The parts are the real and the imaginary ones of complex numbers.
__MESH_INLINE __MESH_PAIR __hcmadd(__MESH_PAIR __a, __MESH_PAIR __b, __MESH_PAIR __c) {
    return {__hfma(__hneg(__a.y), __b.y, __hfma(__a.x, __b.x, __c.x)), __hfma(__a.y, __b.x, __hfma(__a.x, __b.y, __c.y))};
}

#define __MESH_HALF_STEP(_Tp, __op, __assign, __one)                                                                   \
    __MESH_INLINE _Tp &operator __op(_Tp &__a) { return __a __assign __one; }                                          \
    __MESH_INLINE _Tp operator __op(_Tp &__a, int) {                                                                   \
        _Tp __old = __a;                                                                                               \
        __op __a;                                                                                                      \
        return __old;                                                                                                  \
    }
#define __MESH_HALF_UNARY(_Tp, __negate, __one)                                                                        \
    __MESH_INLINE _Tp operator+(_Tp __a) { return __a; }                                                               \
    __MESH_INLINE _Tp operator-(_Tp __a) { return __negate(__a); }                                                     \
    __MESH_HALF_STEP(_Tp, ++, +=, __one) __MESH_HALF_STEP(_Tp, --, -=, __one)
__MESH_HALF_UNARY(__MESH_HALF, __hneg, __MESH_FROM_BITS(__MESH_HALF_ONE))
__MESH_HALF_UNARY(__MESH_PAIR, __hneg2, __MESH_PAIR(__MESH_FROM_BITS(__MESH_HALF_ONE), __MESH_FROM_BITS(__MESH_HALF_ONE)))

// A comparison of pairs gives 1.0 or 0.0 in each part, or ones in each half of a mask, or whether both hold.
// One whose name ends in `u` also holds if either side is a NaN.
#define __MESH_HALF_TEST(__name, __value)                                                                              \
    __MESH_INLINE bool __h##__name(__MESH_HALF __left, __MESH_HALF __right) {                                          \
        float __a = __left, __b = __right;                                                                             \
        return __value;                                                                                                \
    }                                                                                                                  \
    __MESH_INLINE __MESH_PAIR __h##__name##2(__MESH_PAIR __a, __MESH_PAIR __b) { return {__h##__name(__a.x, __b.x), __h##__name(__a.y, __b.y)}; } \
    __MESH_INLINE bool __hb##__name##2(__MESH_PAIR __a, __MESH_PAIR __b) { return __h##__name(__a.x, __b.x) && __h##__name(__a.y, __b.y); } \
    __MESH_INLINE unsigned __h##__name##2_mask(__MESH_PAIR __a, __MESH_PAIR __b) {                                     \
        return 0xffffu * __h##__name(__a.x, __b.x) | 0xffff0000u * __h##__name(__a.y, __b.y);                          \
    }
#define __MESH_HALF_COMPARISON(__name, __op, __of_pairs, __ordered, __opposite)                                        \
    __MESH_HALF_TEST(__name, __ordered)                                                                                \
    __MESH_HALF_TEST(__name##u, !(__opposite))                                                                         \
    __MESH_INLINE bool operator __op(__MESH_PAIR __a, __MESH_PAIR __b) { return __of_pairs(__a, __b); }
__MESH_HALF_COMPARISON(eq, ==, __hbeq2, __a == __b, __a < __b || __a > __b)
__MESH_HALF_COMPARISON(ne, !=, __hbneu2, __a < __b || __a > __b, __a == __b)
__MESH_HALF_COMPARISON(lt, <, __hblt2, __a < __b, __a >= __b)
__MESH_HALF_COMPARISON(le, <=, __hble2, __a <= __b, __a > __b)
__MESH_HALF_COMPARISON(gt, >, __hbgt2, __a > __b, __a <= __b)
__MESH_HALF_COMPARISON(ge, >=, __hbge2, __a >= __b, __a < __b)

#define __MESH_HALF_MATH(__name) __MESH_HALF_1(h##__name, h2##__name, __name##f(__a))
__MESH_HALF_MATH(sqrt) __MESH_HALF_MATH(sin) __MESH_HALF_MATH(cos) __MESH_HALF_MATH(tanh)
__MESH_HALF_MATH(exp) __MESH_HALF_MATH(exp2) __MESH_HALF_MATH(exp10)
__MESH_HALF_MATH(log) __MESH_HALF_MATH(log2) __MESH_HALF_MATH(log10)
__MESH_HALF_MATH(floor) __MESH_HALF_MATH(ceil) __MESH_HALF_MATH(rint) __MESH_HALF_MATH(trunc)
__MESH_HALF_1(hrsqrt, h2rsqrt, 1 / sqrtf(__a))
__MESH_HALF_1(hrcp, h2rcp, 1 / (float)__a)
__MESH_HALF_1(htanh_approx, h2tanh_approx, htanh(__a))

#ifdef __CUDA__
__MESH_DEVICE __MESH_HALF atomicAdd(__MESH_HALF *__p, __MESH_HALF __a) {
    unsigned short __seen = *(volatile unsigned short *)__p, __expected;
    do {
        __expected = __seen;
        __seen = atomicCAS(&__p->__x, __expected, __hadd(__MESH_FROM_BITS(__expected), __a).__x);
    } while (__seen != __expected);
    return __MESH_FROM_BITS(__seen);
}
__MESH_DEVICE __MESH_PAIR atomicAdd(__MESH_PAIR *__p, __MESH_PAIR __a) { return {atomicAdd(&__p->x, __a.x), atomicAdd(&__p->y, __a.y)}; }
#endif
