#pragma once
#include <meshcc/base.h>

#define __MESH_ALIGNED(__bytes) __attribute__((aligned((__bytes) < 16 ? (__bytes) : 16)))
#define __MESH_MAKE(__name, __parameters, ...)                                                                         \
    __MESH_INLINE __name make_##__name __parameters { __name __made = {__VA_ARGS__}; return __made; }
#define __MESH_VECTORS(__name, _Tp)                                                                                    \
    typedef struct __name##1 { _Tp x; } __name##1;                                                                     \
    typedef struct __MESH_ALIGNED(2 * sizeof(_Tp)) __name##2 { _Tp x, y; } __name##2;                                  \
    typedef struct __name##3 { _Tp x, y, z; } __name##3;                                                               \
    typedef struct __MESH_ALIGNED(4 * sizeof(_Tp)) __name##4 { _Tp x, y, z, w; } __name##4;                            \
    __MESH_MAKE(__name##1, (_Tp __x), __x)                                                                             \
    __MESH_MAKE(__name##2, (_Tp __x, _Tp __y), __x, __y)                                                               \
    __MESH_MAKE(__name##3, (_Tp __x, _Tp __y, _Tp __z), __x, __y, __z)                                                 \
    __MESH_MAKE(__name##4, (_Tp __x, _Tp __y, _Tp __z, _Tp __w), __x, __y, __z, __w)
__MESH_VECTORS(char, signed char) __MESH_VECTORS(uchar, unsigned char)
__MESH_VECTORS(short, short) __MESH_VECTORS(ushort, unsigned short)
__MESH_VECTORS(int, int) __MESH_VECTORS(uint, unsigned)
__MESH_VECTORS(long, long) __MESH_VECTORS(ulong, unsigned long)
__MESH_VECTORS(longlong, long long) __MESH_VECTORS(ulonglong, unsigned long long)
__MESH_VECTORS(float, float) __MESH_VECTORS(double, double)

typedef struct dim3 {
    unsigned x, y, z;
#ifdef __cplusplus
    __MESH_BOTH constexpr dim3(unsigned __x = 1, unsigned __y = 1, unsigned __z = 1) : x(__x), y(__y), z(__z) {}
    __MESH_BOTH constexpr dim3(uint3 __sizes) : x(__sizes.x), y(__sizes.y), z(__sizes.z) {}
    __MESH_BOTH constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
