// The C and C++ library functions that exist on the device. Most are instructions; library/device.cu defines the rest.
//
// This must come before the system's headers. clang then keeps their inline overloads to the host, and their
// `using ::sqrt` finds these too.
#pragma once
#include <meshcc/base.h>

#define __MESH_MATH_1(__F)                                                                                             \
    __F(acos) __F(acosh) __F(asin) __F(asinh) __F(atan) __F(atanh) __F(cbrt) __F(ceil) __F(cos) __F(cosh) __F(erf)     \
    __F(erfc) __F(exp) __F(exp2) __F(expm1) __F(fabs) __F(floor) __F(lgamma) __F(log) __F(log10) __F(log1p) __F(log2)  \
    __F(logb) __F(nearbyint) __F(rint) __F(round) __F(sin) __F(sinh) __F(sqrt) __F(tan) __F(tanh) __F(tgamma)          \
    __F(trunc)
#define __MESH_MATH_2(__F)                                                                                             \
    __F(atan2) __F(copysign) __F(fdim) __F(fmax) __F(fmin) __F(fmod) __F(hypot) __F(nextafter) __F(pow) __F(remainder)

// The C function for doubles, that for floats, and C++'s overload for floats.
#define __MESH_DECLARE(_Single, _Double, __name, __singles, __doubles, __arguments)                                    \
    extern "C" __device__ _Double __name __doubles;                                                                    \
    extern "C" __device__ _Single __name##f __singles;                                                                 \
    __MESH_DEVICE _Single __name __singles { return __name##f __arguments; }
#define __MESH_UNARY(__name) __MESH_DECLARE(float, double, __name, (float __a), (double), (__a))
#define __MESH_BINARY(__name) __MESH_DECLARE(float, double, __name, (float __a, float __b), (double, double), (__a, __b))
#define __MESH_TO(_Tp, __name) __MESH_DECLARE(_Tp, _Tp, __name, (float __a), (double), (__a))
#define __MESH_WITH(_Tp, __name) __MESH_DECLARE(float, double, __name, (float __a, _Tp __b), (double, _Tp), (__a, __b))
__MESH_MATH_1(__MESH_UNARY)
__MESH_MATH_2(__MESH_BINARY)
__MESH_UNARY(exp10) __MESH_UNARY(j0) __MESH_UNARY(j1) __MESH_UNARY(y0) __MESH_UNARY(y1)
__MESH_TO(int, ilogb) __MESH_TO(long, lround) __MESH_TO(long, lrint) __MESH_TO(long long, llround) __MESH_TO(long long, llrint)
__MESH_WITH(int, ldexp) __MESH_WITH(int, scalbn) __MESH_WITH(long, scalbln) __MESH_WITH(int *, frexp)
__MESH_DECLARE(float, double, jn, (int __n, float __a), (int, double), (__n, __a))
__MESH_DECLARE(float, double, yn, (int __n, float __a), (int, double), (__n, __a))
__MESH_DECLARE(float, double, fma, (float __a, float __b, float __c), (double, double, double), (__a, __b, __c))
__MESH_DECLARE(float, double, modf, (float __a, float *__integral), (double, double *), (__a, __integral))
__MESH_DECLARE(float, double, remquo, (float __a, float __b, int *__n), (double, double, int *), (__a, __b, __n))
__MESH_DECLARE(void, void, sincos, (float __a, float *__sine, float *__cosine), (double, double *, double *), (__a, __sine, __cosine))
extern "C" __device__ double nan(const char *);
extern "C" __device__ float nanf(const char *);

// CUDA raises a float to an integer power in single precision, where C++ would promote to double.
__MESH_DEVICE float pow(float __a, int __n) { return powf(__a, __n); }
__MESH_DEVICE double pow(double __a, int __n) { return pow(__a, (double)__n); }

// Integer and mixed-type arguments are promoted to double.
#define __MESH_NUMBER(_Tp) (__is_arithmetic(_Tp) || __is_enum(_Tp))
#define __MESH_DOUBLE_IF(...) __device__ typename __mesh_only_if<(__VA_ARGS__), double>::type
#define __MESH_PROMOTE_1(__name)                                                                                       \
    template <class _Tp> __MESH_DOUBLE_IF(__MESH_NUMBER(_Tp)) __name(_Tp __a) { return __name((double)__a); }
#define __MESH_PROMOTE_2(__name)                                                                                       \
    template <class _Tp, class _Up> __MESH_DOUBLE_IF(__MESH_NUMBER(_Tp) && __MESH_NUMBER(_Up)) __name(_Tp __a, _Up __b) { \
        return __name((double)__a, (double)__b);                                                                       \
    }
__MESH_MATH_1(__MESH_PROMOTE_1)
__MESH_MATH_2(__MESH_PROMOTE_2)
__MESH_PROMOTE_1(exp10)
template <class _Tp, class _Up, class _Vp>
__MESH_DOUBLE_IF(__MESH_NUMBER(_Tp) && __MESH_NUMBER(_Up) && __MESH_NUMBER(_Vp)) fma(_Tp __a, _Up __b, _Vp __c) {
    return fma((double)__a, (double)__b, (double)__c);
}

#define __MESH_CLASSIFY(_Tp, _Bits, __min_normal)                                                                      \
    __MESH_DEVICE bool isnan(_Tp __a) { return __a != __a; }                                                           \
    __MESH_DEVICE bool isinf(_Tp __a) { return fabs(__a) == __builtin_inff(); }                                        \
    __MESH_DEVICE bool isfinite(_Tp __a) { return fabs(__a) < __builtin_inff(); }                                      \
    __MESH_DEVICE bool isnormal(_Tp __a) { return isfinite(__a) && fabs(__a) >= __min_normal; }                        \
    __MESH_DEVICE bool signbit(_Tp __a) { return __builtin_bit_cast(_Bits, __a) < 0; }                                 \
    __MESH_DEVICE _Tp abs(_Tp __a) { return fabs(__a); }
__MESH_CLASSIFY(float, int, __FLT_MIN__)
__MESH_CLASSIFY(double, long long, __DBL_MIN__)

extern "C" {
__device__ int abs(int);
__device__ long labs(long);
__device__ long long llabs(long long);
__device__ void *memcpy(void *, const void *, size_t);
__device__ void *memmove(void *, const void *, size_t);
__device__ void *memset(void *, int, size_t);
__device__ void *malloc(size_t);
__device__ void free(void *);
__device__ int printf(const char *, ...);
__device__ long clock(void);
__device__ __attribute__((__noreturn__)) void __assert_fail(const char *, const char *, unsigned, const char *);
}
__MESH_DEVICE long abs(long __a) { return labs(__a); }
__MESH_DEVICE long long abs(long long __a) { return llabs(__a); }

// clang itself declares the plain forms of these for the device.
__device__ inline void *operator new(size_t, void *__address) noexcept { return __address; }
__device__ inline void *operator new[](size_t, void *__address) noexcept { return __address; }
__device__ inline void operator delete(void *, void *) noexcept {}
__device__ inline void operator delete[](void *, void *) noexcept {}

#define __MESH_USING(__name) using ::__name;
namespace std {
__MESH_MATH_1(__MESH_USING)
__MESH_MATH_2(__MESH_USING)
using ::abs, ::fma, ::frexp, ::ilogb, ::ldexp, ::llrint, ::llround, ::lrint, ::lround, ::modf, ::remquo, ::scalbln, ::scalbn;
using ::isfinite, ::isinf, ::isnan, ::isnormal, ::signbit;
}
