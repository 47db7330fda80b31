// Reads and writes of surfaces. Here x counts bytes, and a layer is z.
// frontend/textures.py includes this where it is needed.
#pragma once
#include <meshcc/views.h>

namespace __mesh {

// Returns whether the access has a valid address, and computes its offset.
template <class _Tp>
__device__ bool __surface_offset(__view __v, int __x, int __y, int __z, cudaSurfaceBoundaryMode __mode, int &__offset) {
    const int __last_x = __v.__size<0>() * __v.__step<0>() - (int)sizeof(_Tp);
    if (__mode == cudaBoundaryModeClamp) {
        __x = __nearest_within(__x, __last_x + 1);
        __y = __nearest_within(__y, __v.__size<1>());
        __z = __nearest_within(__z, __v.__size<2>());
    }
    __offset = __x + __y * __v.__step<1>() + __z * __v.__step<2>();
    const bool __is_inside = (__x >= 0) & (__x <= __last_x) & (__y >= 0) & (__y < __v.__size<1>()) & (__z >= 0) &
                             (__z < __v.__size<2>());
    if (__mode == cudaBoundaryModeTrap && !__is_inside) __assert_fail("the access is within its surface", "", 0, "");
    return __is_inside;
}

template <class _Tp>
__device__ _Tp __read_surface(__view __v, int __x, int __y, int __z, cudaSurfaceBoundaryMode __mode) {
    int __offset;
    if (!__surface_offset<_Tp>(__v, __x, __y, __z, __mode, __offset)) return _Tp();
    return *(const _Tp *)(__v.__texels() + __offset);
}

template <class _Tp>
__device__ void __write_surface(_Tp __value, __view __v, int __x, int __y, int __z, cudaSurfaceBoundaryMode __mode) {
    int __offset;
    if (__surface_offset<_Tp>(__v, __x, __y, __z, __mode, __offset)) *(_Tp *)(__v.__texels() + __offset) = __value;
}

}  // namespace __mesh

// The coordinate parameters are the macro's last arguments.
#define __MESH_BOUNDARY cudaSurfaceBoundaryMode __mode = cudaBoundaryModeTrap
#define __MESH_SURFACE(__name, __row, __slice, ...)                                                                    \
    template <class _Tp> __device__ _Tp __name##read(cudaSurfaceObject_t __surface, __VA_ARGS__, __MESH_BOUNDARY) {    \
        return __mesh::__read_surface<_Tp>({__surface}, __x, __row, __slice, __mode);                                  \
    }                                                                                                                  \
    template <class _Tp>                                                                                               \
    __device__ void __name##read(_Tp *__result, cudaSurfaceObject_t __surface, __VA_ARGS__, __MESH_BOUNDARY) {         \
        *__result = __mesh::__read_surface<_Tp>({__surface}, __x, __row, __slice, __mode);                             \
    }                                                                                                                  \
    template <class _Tp>                                                                                               \
    __device__ void __name##write(_Tp __value, cudaSurfaceObject_t __surface, __VA_ARGS__, __MESH_BOUNDARY) {          \
        __mesh::__write_surface(__value, {__surface}, __x, __row, __slice, __mode);                                    \
    }
__MESH_SURFACE(surf1D, 0, 0, int __x)
__MESH_SURFACE(surf2D, __y, 0, int __x, int __y)
__MESH_SURFACE(surf3D, __y, __z, int __x, int __y, int __z)
__MESH_SURFACE(surf1DLayered, 0, __z, int __x, int __z)
__MESH_SURFACE(surf2DLayered, __y, __z, int __x, int __y, int __z)
