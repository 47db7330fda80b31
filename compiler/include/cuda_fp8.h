// The classes of 8-bit floats, with one, two or four elements. They have conversions only, which work on the host too.
#pragma once
#define __CUDA_FP8_H__
#include <meshcc/fp8_formats.h>

// `__encode_float` is an expression of the float `__a`, and `__decode_code` one of the member `__x`.
#define __MESH_FP8_CLASSES(_Scalar, _Pair, _Quad, __encode_float, __decode_code)                                       \
    struct _Scalar {                                                                                                   \
        __nv_fp8_storage_t __x;                                                                                        \
        _Scalar() = default;                                                                                           \
        explicit __MESH_BOTH _Scalar(float __a) : __x(__encode_float) {}                                               \
        explicit __MESH_BOTH _Scalar(double __a) : _Scalar(__mesh_rounded_to_odd(__a)) {}                              \
        explicit __MESH_BOTH _Scalar(__half __a) : _Scalar((float)__a) {}                                              \
        explicit __MESH_BOTH _Scalar(__nv_bfloat16 __a) : _Scalar((float)__a) {}                                       \
        template <class _Tp, class = typename __mesh_if_integer<_Tp>::type>                                            \
        explicit __MESH_BOTH _Scalar(_Tp __a) : _Scalar(__mesh_integer_for_bf16(__a)) {}                               \
        explicit __MESH_BOTH operator float() const { return __decode_code; }                                          \
        explicit __MESH_BOTH operator double() const { return (float)*this; }                                          \
        explicit __MESH_BOTH operator __half() const { return (float)*this; }                                          \
        explicit __MESH_BOTH operator __nv_bfloat16() const { return (float)*this; }                                   \
        explicit __MESH_BOTH operator bool() const { return (float)*this != 0; }                                       \
        template <class _Tp, class = typename __mesh_if_integer<_Tp>::type>                                            \
        explicit __MESH_BOTH operator _Tp() const { return __mesh_saturated<_Tp>((float)*this); }                      \
        static __MESH_BOTH float __decode(unsigned __code) { return (float)__builtin_bit_cast(_Scalar, (__nv_fp8_storage_t)__code); } \
    };                                                                                                                 \
    struct _Pair {                                                                                                     \
        __nv_fp8x2_storage_t __x;                                                                                      \
        _Pair() = default;                                                                                             \
        explicit __MESH_BOTH _Pair(float2 __a) : __x(__encode(__a.x, __a.y)) {}                                        \
        explicit __MESH_BOTH _Pair(double2 __a) : __x(__encode(__a.x, __a.y)) {}                                       \
        explicit __MESH_BOTH _Pair(__half2 __a) : __x(__encode(__a.x, __a.y)) {}                                       \
        explicit __MESH_BOTH _Pair(__nv_bfloat162 __a) : __x(__encode(__a.x, __a.y)) {}                                \
        explicit __MESH_BOTH operator float2() const { return {_Scalar::__decode(__x), _Scalar::__decode(__x >> 8)}; } \
        explicit __MESH_BOTH operator __half2() const { return __float22half2_rn((float2)*this); }                     \
        explicit __MESH_BOTH operator __nv_bfloat162() const { return __float22bfloat162_rn((float2)*this); }          \
        template <class _Tp> static __MESH_BOTH unsigned __encode(_Tp __low, _Tp __high) {                             \
            return _Scalar(__high).__x << 8 | _Scalar(__low).__x;                                                      \
        }                                                                                                              \
    };                                                                                                                 \
    struct _Quad {                                                                                                     \
        __nv_fp8x4_storage_t __x;                                                                                      \
        _Quad() = default;                                                                                             \
        template <class _Vector, class = decltype(_Vector::w)>                                                         \
        explicit __MESH_BOTH _Quad(_Vector __a) : __x(_Pair::__encode(__a.z, __a.w) << 16 | _Pair::__encode(__a.x, __a.y)) {} \
        explicit __MESH_BOTH _Quad(__half2 __low, __half2 __high) : __x((unsigned)_Pair(__high).__x << 16 | _Pair(__low).__x) {} \
        explicit __MESH_BOTH _Quad(__nv_bfloat162 __low, __nv_bfloat162 __high) : __x((unsigned)_Pair(__high).__x << 16 | _Pair(__low).__x) {} \
        explicit __MESH_BOTH operator float4() const {                                                                 \
            return {_Scalar::__decode(__x), _Scalar::__decode(__x >> 8), _Scalar::__decode(__x >> 16), _Scalar::__decode(__x >> 24)}; \
        }                                                                                                              \
    };

__MESH_BEGIN_IEEE
__MESH_FP8_CLASSES(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __nv_cvt_float_to_fp8(__a, __NV_SATFINITE, __NV_E4M3),
                   __mesh_from_f16(__nv_cvt_fp8_to_halfraw(__x, __NV_E4M3).x))
__MESH_FP8_CLASSES(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __nv_cvt_float_to_fp8(__a, __NV_SATFINITE, __NV_E5M2),
                   __mesh_from_f16(__nv_cvt_fp8_to_halfraw(__x, __NV_E5M2).x))
__MESH_FP8_CLASSES(__nv_fp8_e8m0, __nv_fp8x2_e8m0, __nv_fp8x4_e8m0, __nv_cvt_float_to_e8m0(__a, __NV_SATFINITE, cudaRoundPosInf),
                   __mesh_from_bf16(__nv_cvt_e8m0_to_bf16raw(__x).x))
__MESH_END_IEEE
