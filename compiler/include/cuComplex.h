// Complex numbers as pairs, for C and C++. Names that end in `f` are single precision.
#pragma once
#include <math.h>
#include <vector_types.h>

typedef float2 cuFloatComplex;
typedef double2 cuDoubleComplex;
typedef cuFloatComplex cuComplex;

// Division first scales by the magnitude of the divisor, so that its square cannot overflow.
#define __MESH_COMPLEX(_Complex, _Real, __f)                                                                           \
    __MESH_INLINE _Complex make_##_Complex(_Real __re, _Real __im) {                                                   \
        _Complex __made = {__re, __im};                                                                                \
        return __made;                                                                                                 \
    }                                                                                                                  \
    __MESH_INLINE _Real cuCreal##__f(_Complex __a) { return __a.x; }                                                   \
    __MESH_INLINE _Real cuCimag##__f(_Complex __a) { return __a.y; }                                                   \
    __MESH_INLINE _Real cuCabs##__f(_Complex __a) { return hypot##__f(__a.x, __a.y); }                                 \
    __MESH_INLINE _Complex cuConj##__f(_Complex __a) { return make_##_Complex(__a.x, -__a.y); }                        \
    __MESH_INLINE _Complex cuCadd##__f(_Complex __a, _Complex __b) { return make_##_Complex(__a.x + __b.x, __a.y + __b.y); } \
    __MESH_INLINE _Complex cuCsub##__f(_Complex __a, _Complex __b) { return make_##_Complex(__a.x - __b.x, __a.y - __b.y); } \
    __MESH_INLINE _Complex cuCmul##__f(_Complex __a, _Complex __b) {                                                   \
        return make_##_Complex(__a.x * __b.x - __a.y * __b.y, __a.x * __b.y + __a.y * __b.x);                          \
    }                                                                                                                  \
    __MESH_INLINE _Complex cuCfma##__f(_Complex __a, _Complex __b, _Complex __c) { return cuCadd##__f(cuCmul##__f(__a, __b), __c); } \
    __MESH_INLINE _Complex cuCdiv##__f(_Complex __a, _Complex __b) {                                                   \
        _Real __size = fabs##__f(__b.x) + fabs##__f(__b.y);                                                            \
        _Complex __unit = make_##_Complex(__b.x / __size, -__b.y / __size);                                            \
        _Complex __top = cuCmul##__f(make_##_Complex(__a.x / __size, __a.y / __size), __unit);                         \
        _Real __square = __unit.x * __unit.x + __unit.y * __unit.y;                                                    \
        return make_##_Complex(__top.x / __square, __top.y / __square);                                                \
    }
__MESH_COMPLEX(cuFloatComplex, float, f)
__MESH_COMPLEX(cuDoubleComplex, double, )

__MESH_INLINE cuComplex make_cuComplex(float __re, float __im) { return make_cuFloatComplex(__re, __im); }
__MESH_INLINE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex __a) { return make_cuDoubleComplex(__a.x, __a.y); }
__MESH_INLINE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex __a) { return make_cuFloatComplex((float)__a.x, (float)__a.y); }
