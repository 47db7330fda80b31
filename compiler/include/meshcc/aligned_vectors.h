// CUDA 13's vectors of 32 bytes, whose names give their alignment. See frontend/optional_headers.py.
#pragma once
#include <vector_types.h>

#define __MESH_ALIGNED_VECTOR(__name, _Tp, __bytes)                                                                    \
    typedef struct __align__(__bytes) __name { _Tp x, y, z, w; } __name;                                               \
    __MESH_MAKE(__name, (_Tp __x, _Tp __y, _Tp __z, _Tp __w), __x, __y, __z, __w)
#define __MESH_ALIGNED_VECTORS(__name, _Tp)                                                                            \
    __MESH_ALIGNED_VECTOR(__name##4_16a, _Tp, 16) __MESH_ALIGNED_VECTOR(__name##4_32a, _Tp, 32)
__MESH_ALIGNED_VECTORS(long, long) __MESH_ALIGNED_VECTORS(ulong, unsigned long)
__MESH_ALIGNED_VECTORS(longlong, long long) __MESH_ALIGNED_VECTORS(ulonglong, unsigned long long)
__MESH_ALIGNED_VECTORS(double, double)
