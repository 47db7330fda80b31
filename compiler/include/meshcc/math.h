// The math functions that CUDA adds to those of the C library.
#pragma once
#include <meshcc/intrinsics.h>

#define __MESH_EXTREMES(_Tp, __less, __more)                                                                           \
    __MESH_INLINE _Tp min(_Tp __a, _Tp __b) { return __less; }                                                         \
    __MESH_INLINE _Tp max(_Tp __a, _Tp __b) { return __more; }
#define __MESH_INTEGER_EXTREMES(_Tp) __MESH_EXTREMES(_Tp, __a < __b ? __a : __b, __a > __b ? __a : __b)
__MESH_INTEGER_EXTREMES(int) __MESH_INTEGER_EXTREMES(unsigned) __MESH_INTEGER_EXTREMES(long)
__MESH_INTEGER_EXTREMES(unsigned long) __MESH_INTEGER_EXTREMES(long long) __MESH_INTEGER_EXTREMES(unsigned long long)
__MESH_EXTREMES(float, fminf(__a, __b), fmaxf(__a, __b)) __MESH_EXTREMES(double, fmin(__a, __b), fmax(__a, __b))
#define __MESH_MIXED(__name)                                                                                           \
    template <class _Tp, class _Up, class = typename __mesh_only_if<__MESH_NUMBER(_Tp) && __MESH_NUMBER(_Up) && !__is_same(_Tp, _Up), void>::type> \
    __MESH_BOTH auto __name(_Tp __a, _Up __b) { return __name((decltype(__a + __b))__a, (decltype(__a + __b))__b); }
__MESH_MIXED(min) __MESH_MIXED(max)
__MESH_INLINE unsigned umin(unsigned __a, unsigned __b) { return min(__a, __b); }
__MESH_INLINE unsigned umax(unsigned __a, unsigned __b) { return max(__a, __b); }
__MESH_INLINE long long llmin(long long __a, long long __b) { return min(__a, __b); }
__MESH_INLINE long long llmax(long long __a, long long __b) { return max(__a, __b); }
__MESH_INLINE unsigned long long ullmin(unsigned long long __a, unsigned long long __b) { return min(__a, __b); }
__MESH_INLINE unsigned long long ullmax(unsigned long long __a, unsigned long long __b) { return max(__a, __b); }

// The fast forms are as exact as the plain ones here.
__MESH_DEVICE float __expf(float __a) { return expf(__a); }
__MESH_DEVICE float __exp10f(float __a) { return exp10f(__a); }
__MESH_DEVICE float __logf(float __a) { return logf(__a); }
__MESH_DEVICE float __log2f(float __a) { return log2f(__a); }
__MESH_DEVICE float __log10f(float __a) { return log10f(__a); }
__MESH_DEVICE float __sinf(float __a) { return sinf(__a); }
__MESH_DEVICE float __cosf(float __a) { return cosf(__a); }
__MESH_DEVICE float __tanf(float __a) { return tanf(__a); }
__MESH_DEVICE float __tanhf(float __a) { return tanhf(__a); }
__MESH_DEVICE float __powf(float __a, float __b) { return powf(__a, __b); }
__MESH_DEVICE void __sincosf(float __a, float *__sine, float *__cosine) { *__sine = sinf(__a), *__cosine = cosf(__a); }
// CUDA's approximate division treats a divisor of magnitude above 2^126 as infinite.
__MESH_INLINE float __fdividef(float __a, float __b) { return __a / (fabsf(__b) > 0x1p126f ? __b * INFINITY : __b); }
__MESH_INLINE float fdividef(float __a, float __b) { return __a / __b; }
__MESH_INLINE float __saturatef(float __a) { return fminf(fmaxf(__a, 0.0f), 1.0f); }
__MESH_ON_BOTH double fdivide(double __a, double __b) { return __a / __b; }

__MESH_ON_BOTH float rsqrtf(float __a) { return __mesh_divide(1.0f, sqrtf(__a)); }
__MESH_ON_BOTH double rsqrt(double __a) { return 1 / sqrt(__a); }

// These two refine a quotient by one step of Newton's method, on a residual that is computed in twice the precision.
__MESH_ON_BOTH double rcbrt(double __a) {
    double __root = 1 / cbrt(__a);
    if (__a == 0 || !isfinite(__a)) return __root;
    double __square = __root * __root, __product = __a * __root;
    double __residual = fma(-__square, __product, 1.0) - fma(__root, __root, -__square) * __product - fma(__a, __root, -__product) * __square;
    return fma(__root, __residual / 3, __root);
}
template <int _Count> __MESH_BOTH double __mesh_reciprocal_norm(const double (&__parts)[_Count]) {
    double __largest = 0;
    for (double __part : __parts) __largest = fmax(__largest, fabs(__part));
    if (isinf(__largest)) return 0;
    double __scale = __largest > 0x1p300 ? 0x1p-600 : __largest < 0x1p-300 ? 0x1p700 : 1;
    double __sum = 0, __error = 0;
    for (double __part : __parts) {
        double __scaled = __part * __scale, __square = fma(__scaled, __scaled, 0.0), __total = __sum + __square;
        __error += fma(__scaled, __scaled, -__square) + (fmin(__sum, __square) - (__total - fmax(__sum, __square)));
        __sum = __total;
    }
    double __root = 1 / sqrt(__sum);
    if (__sum == 0) return __root;
    double __square = __root * __root;
    double __residual = fma(-__sum, __square, 1.0) - fma(__root, __root, -__square) * __sum - __error * __square;
    return fma(__root, __residual / 2, __root) * __scale;
}
__MESH_ON_BOTH double rhypot(double __a, double __b) { return __mesh_reciprocal_norm({__a, __b}); }
__MESH_ON_BOTH double norm3d(double __a, double __b, double __c) { return hypot(hypot(__a, __b), __c); }
__MESH_ON_BOTH double rnorm3d(double __a, double __b, double __c) { return __mesh_reciprocal_norm({__a, __b, __c}); }
__MESH_ON_BOTH double norm4d(double __a, double __b, double __c, double __d) { return hypot(hypot(__a, __b), hypot(__c, __d)); }
__MESH_ON_BOTH double rnorm4d(double __a, double __b, double __c, double __d) { return __mesh_reciprocal_norm({__a, __b, __c, __d}); }
template <class _Tp> __MESH_BOTH double __mesh_length(int __count, const _Tp *__parts) {
    double __length = 0;
    for (int __k = 0; __k < __count; __k++) __length = hypot(__length, (double)__parts[__k]);
    return __length;
}
__MESH_ON_BOTH double norm(int __count, const double *__parts) { return __mesh_length(__count, __parts); }
__MESH_ON_BOTH double rnorm(int __count, const double *__parts) { return 1 / __mesh_length(__count, __parts); }
__MESH_ON_BOTH double normcdf(double __a) {
    // The second term compensates for the rounding of the argument, which the tail magnifies.
    double __t = -M_SQRT1_2 * __a, __lost = fma(-M_SQRT1_2, __a, -__t) + 4.833646656726457e-17 * __a;
    return 0.5 * erfc(__t) * (__t > 1 && __t < 28 ? 1 - 2 * __t * __lost : 1);
}

// The argument is reduced exactly, before it is multiplied by pi.
__MESH_ON_BOTH double sinpi(double __a) {
    double __r = remainder(__a, 2.0), __m = fabs(__r) > 0.5 ? 1 - fabs(__r) : fabs(__r);
    return copysign(__m > 0.25 ? cos(M_PI * (0.5 - __m)) : sin(M_PI * __m), __m == 0 ? __a : __r);
}
__MESH_ON_BOTH double cospi(double __a) {
    double __r = fabs(remainder(__a, 2.0));
    return __r < 0.25 ? cos(M_PI * __r) : sinpi(0.5 - __r);
}
__MESH_ON_BOTH void sincospi(double __a, double *__sine, double *__cosine) { *__sine = sinpi(__a), *__cosine = cospi(__a); }

// Newton's method: on erf near zero, and in the tails on the logarithm of erfc, which is nearly a parabola.
__MESH_ON_BOTH double __mesh_erf_inverse(double __erf, double __erfc) {
    if (!(__erfc > 0)) return __erfc == 0 ? INFINITY : NAN;
    double __x = __erfc > 0.5 ? __erf / M_2_SQRTPI : sqrt(-log(__erfc * sqrt(1 - M_PI * log(__erfc))) + 0.5);
    for (int __k = 0; __k < 6; __k++) {
        double __slope = M_2_SQRTPI * exp(-__x * __x), __tail = erfc(__x);
        __x += __erfc > 0.5 ? (__erf - erf(__x)) / __slope : log(__tail / __erfc) * __tail / __slope;
    }
    return __x;
}
__MESH_ON_BOTH double erfinv(double __a) { return copysign(__mesh_erf_inverse(fabs(__a), 1 - fabs(__a)), __a); }
__MESH_ON_BOTH double erfcinv(double __a) { return copysign(__mesh_erf_inverse(fabs(1 - __a), __a > 1 ? 2 - __a : __a), 1 - __a); }
__MESH_ON_BOTH double normcdfinv(double __a) { return -M_SQRT2 * erfcinv(2 * __a); }
__MESH_ON_BOTH double erfcx(double __a) {
    if (__a < 25) return exp(__a * __a) * (__a > -27 ? 1 + fma(__a, __a, -(__a * __a)) : 1) * erfc(__a);
    double __sum = 1;
    for (int __k = 8; __k > 0; __k--) __sum = 1 - (__k - 0.5) * __sum / (__a * __a);
    return M_2_SQRTPI / 2 * __sum / __a;
}

// The modified Bessel function of order 0 or 1: by its power series, or for a large argument by its asymptotic one.
__MESH_ON_BOTH double __mesh_bessel_i(int __order, double __a) {
    if (__a != __a || __a == INFINITY) return __a;
    double __sum = 1;
    if (__a < 25) {
        for (int __k = 12 + 2 * (int)__a; __k > 0; __k--) __sum = 1 + __sum * (__a / (2 * __k)) * (__a / (2 * (__k + __order)));
        return __order ? __sum * __a / 2 : __sum;
    }
    for (int __k = 24; __k > 0; __k--) __sum = 1 + __sum * ((2 * __k - 1) * (2 * __k - 1) - 4 * __order) / (8 * __k * __a);
    return __a > 714 ? INFINITY : exp(__a / 2) * (__sum / sqrt(2 * M_PI * __a)) * exp(__a / 2);
}
__MESH_ON_BOTH double cyl_bessel_i0(double __a) { return __mesh_bessel_i(0, fabs(__a)); }
__MESH_ON_BOTH double cyl_bessel_i1(double __a) { return copysign(__mesh_bessel_i(1, fabs(__a)), __a); }

// As with the C++ library's functions, a float gives a float, and an integer is promoted to double.
#define __MESH_OVERLOADS(__name)                                                                                       \
    __MESH_ON_BOTH float __name(float __a) { return __name##f(__a); }                                                  \
    template <class _Tp, class = typename __mesh_only_if<__is_integral(_Tp) || __is_enum(_Tp)>::type>                  \
    __MESH_BOTH double __name(_Tp __a) { return __name((double)__a); }
#define __MESH_SINGLE(__name) __MESH_ON_BOTH float __name##f(float __a) { return __name((double)__a); } __MESH_OVERLOADS(__name)
__MESH_OVERLOADS(rsqrt)
__MESH_ON_BOTH float rcbrtf(float __a) { return 1 / cbrt((double)__a); }
__MESH_OVERLOADS(rcbrt)
__MESH_SINGLE(normcdf) __MESH_SINGLE(sinpi) __MESH_SINGLE(cospi) __MESH_SINGLE(erfinv)
__MESH_SINGLE(erfcinv) __MESH_SINGLE(normcdfinv) __MESH_SINGLE(erfcx) __MESH_SINGLE(cyl_bessel_i0) __MESH_SINGLE(cyl_bessel_i1)
__MESH_ON_BOTH void sincospif(float __a, float *__sine, float *__cosine) { *__sine = sinpif(__a), *__cosine = cospif(__a); }
__MESH_ON_BOTH void sincospi(float __a, float *__sine, float *__cosine) { sincospif(__a, __sine, __cosine); }
__MESH_ON_BOTH float normf(int __count, const float *__parts) { return __mesh_length(__count, __parts); }
__MESH_ON_BOTH float rnormf(int __count, const float *__parts) { return 1 / __mesh_length(__count, __parts); }
__MESH_ON_BOTH float rnorm4df(float __a, float __b, float __c, float __d) { return 1 / norm4d(__a, __b, __c, __d); }
__MESH_ON_BOTH float rhypotf(float __a, float __b) { return 1 / hypot((double)__a, (double)__b); }
__MESH_ON_BOTH float norm3df(float __a, float __b, float __c) { return norm3d(__a, __b, __c); }
__MESH_ON_BOTH float rnorm3df(float __a, float __b, float __c) { return 1 / norm3d(__a, __b, __c); }
__MESH_ON_BOTH float norm4df(float __a, float __b, float __c, float __d) { return norm4d(__a, __b, __c, __d); }
