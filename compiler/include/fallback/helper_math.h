// Arithmetic on vectors of two to four ints, unsigned ints or floats, element by element, as in a shading language.
#pragma once
#include <cuda_runtime.h>
#include <sys/types.h>

#ifndef __CUDA__
#include <math.h>
static inline int min(int __a, int __b) { return __b < __a ? __b : __a; }
static inline int max(int __a, int __b) { return __a < __b ? __b : __a; }
static inline uint min(uint __a, uint __b) { return __b < __a ? __b : __a; }
static inline uint max(uint __a, uint __b) { return __a < __b ? __b : __a; }
#endif

#define __MESH_EACH2(__f, __arg) __f(x, __arg), __f(y, __arg)
#define __MESH_EACH3(__f, __arg) __MESH_EACH2(__f, __arg), __f(z, __arg)
#define __MESH_EACH4(__f, __arg) __MESH_EACH3(__f, __arg), __f(w, __arg)
#define __MESH_SAME(__k, __value) __value
#define __MESH_INFIX(__k, __op) __a.__k __op __b.__k
#define __MESH_CALL1(__k, __f) __f(__a.__k)
#define __MESH_CALL2(__k, __f) __f(__a.__k, __b.__k)
#define __MESH_ADD(__k, __sum) __sum += __a.__k * __b.__k

#define __MESH_OPERATOR(_Vp, _Tp, __each, __op)                                                                        \
    __MESH_INLINE _Vp operator __op(_Vp __a, _Vp __b) { return {__each(__MESH_INFIX, __op)}; }                         \
    __MESH_INLINE _Vp operator __op(_Vp __a, _Tp __b) { return __a __op make_##_Vp(__b); }                             \
    __MESH_INLINE _Vp operator __op(_Tp __a, _Vp __b) { return make_##_Vp(__a) __op __b; }                             \
    __MESH_INLINE void operator __op##=(_Vp &__a, _Vp __b) { __a = __a __op __b; }                                     \
    __MESH_INLINE void operator __op##=(_Vp &__a, _Tp __b) { __a = __a __op __b; }
#define __MESH_VECTOR(_Vp, _Tp, __n, __min, __max)                                                                     \
    __MESH_INLINE _Vp make_##_Vp(_Tp __a) { return {__MESH_EACH##__n(__MESH_SAME, __a)}; }                             \
    template <class _Up, class = decltype(_Up::y)> __MESH_BOTH _Vp make_##_Vp(_Up __from, _Tp __last = 0) {            \
        _Tp __parts[4] = {__last, __last, __last, __last};                                                             \
        for (unsigned __k = 0; __k < sizeof __from / sizeof __from.x; __k++) __parts[__k] = (&__from.x)[__k];          \
        _Vp __made;                                                                                                    \
        for (int __k = 0; __k < __n; __k++) (&__made.x)[__k] = __parts[__k];                                           \
        return __made;                                                                                                 \
    }                                                                                                                  \
    __MESH_OPERATOR(_Vp, _Tp, __MESH_EACH##__n, +) __MESH_OPERATOR(_Vp, _Tp, __MESH_EACH##__n, -)                      \
    __MESH_OPERATOR(_Vp, _Tp, __MESH_EACH##__n, *) __MESH_OPERATOR(_Vp, _Tp, __MESH_EACH##__n, /)                      \
    __MESH_INLINE _Vp operator-(_Vp __a) { return {__MESH_EACH##__n(__MESH_CALL1, -)}; }                               \
    __MESH_INLINE _Vp __min(_Vp __a, _Vp __b) { return {__MESH_EACH##__n(__MESH_CALL2, __min)}; }                      \
    __MESH_INLINE _Vp __max(_Vp __a, _Vp __b) { return {__MESH_EACH##__n(__MESH_CALL2, __max)}; }                      \
    __MESH_INLINE _Vp clamp(_Vp __a, _Vp __low, _Vp __high) { return __max(__low, __min(__a, __high)); }               \
    __MESH_INLINE _Vp clamp(_Vp __a, _Tp __low, _Tp __high) { return clamp(__a, make_##_Vp(__low), make_##_Vp(__high)); } \
    __MESH_INLINE _Tp dot(_Vp __a, _Vp __b) { _Tp __sum = 0; return __MESH_EACH##__n(__MESH_ADD, __sum); }
#define __MESH_SIZE(__n)                                                                                               \
    __MESH_VECTOR(int##__n, int, __n, min, max) __MESH_VECTOR(uint##__n, uint, __n, min, max)                          \
    __MESH_VECTOR(float##__n, float, __n, fminf, fmaxf)                                                                \
    __MESH_INLINE float length(float##__n __a) { return sqrtf(dot(__a, __a)); }                                        \
    __MESH_INLINE float##__n normalize(float##__n __a) { return __a / length(__a); }                                   \
    __MESH_INLINE float##__n lerp(float##__n __a, float##__n __b, float __t) { return __a + __t * (__b - __a); }       \
    __MESH_INLINE float##__n floorf(float##__n __a) { return {__MESH_EACH##__n(__MESH_CALL1, floorf)}; }               \
    __MESH_INLINE float##__n fabs(float##__n __a) { return {__MESH_EACH##__n(__MESH_CALL1, fabsf)}; }
__MESH_SIZE(2) __MESH_SIZE(3) __MESH_SIZE(4)

__MESH_INLINE int clamp(int __a, int __low, int __high) { return max(__low, min(__a, __high)); }
__MESH_INLINE uint clamp(uint __a, uint __low, uint __high) { return max(__low, min(__a, __high)); }
__MESH_INLINE float clamp(float __a, float __low, float __high) { return fmaxf(__low, fminf(__a, __high)); }
__MESH_INLINE float lerp(float __a, float __b, float __t) { return __a + __t * (__b - __a); }
__MESH_INLINE float3 reflect(float3 __ray, float3 __normal) { return __ray - 2 * dot(__ray, __normal) * __normal; }
__MESH_INLINE float3 cross(float3 __a, float3 __b) {
    return {__a.y * __b.z - __a.z * __b.y, __a.z * __b.x - __a.x * __b.z, __a.x * __b.y - __a.y * __b.x};
}
