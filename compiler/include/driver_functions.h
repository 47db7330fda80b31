#pragma once
#include <driver_types.h>

__MESH_INLINE cudaExtent make_cudaExtent(size_t __width, size_t __height, size_t __depth) {
    cudaExtent __extent = {__width, __height, __depth};
    return __extent;
}
__MESH_INLINE cudaPos make_cudaPos(size_t __x, size_t __y, size_t __z) {
    cudaPos __position = {__x, __y, __z};
    return __position;
}
__MESH_INLINE cudaPitchedPtr make_cudaPitchedPtr(void *__p, size_t __pitch, size_t __width, size_t __height) {
    cudaPitchedPtr __pitched = {__p, __pitch, __width, __height};
    return __pitched;
}
