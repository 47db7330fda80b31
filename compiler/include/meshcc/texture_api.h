// The runtime API for CUDA arrays, textures and surfaces. cuda_runtime_api.h includes it, and defines its conventions.
#pragma once
#include <texture_types.h>

__MESH_BEGIN_C
// Arrays.
__MESH_REMOTE cudaMallocArray(cudaArray_t *__result, const cudaChannelFormatDesc *__format, size_t __width,
                              size_t __height __MESH_DEFAULT(0), unsigned __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaMalloc3DArray(cudaArray_t *__result, const cudaChannelFormatDesc *__format, cudaExtent __extent,
                                unsigned __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaFreeArray(cudaArray_t __array);
__MESH_REMOTE cudaGetChannelDesc(cudaChannelFormatDesc *__result, cudaArray_const_t __array);
__MESH_REMOTE cudaArrayGetInfo(cudaChannelFormatDesc *__format, cudaExtent *__extent, unsigned *__flags,
                               cudaArray_t __array);

// Copies. Here x counts bytes.
__MESH_REMOTE cudaMemcpyToArray(cudaArray_t __to, size_t __x, size_t __y, const void *__from, size_t __size,
                                cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpyToArrayAsync(cudaArray_t __to, size_t __x, size_t __y, const void *__from, size_t __size,
                                     cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpyFromArray(void *__to, cudaArray_const_t __from, size_t __x, size_t __y, size_t __size,
                                  cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpyFromArrayAsync(void *__to, cudaArray_const_t __from, size_t __x, size_t __y, size_t __size,
                                       cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpyArrayToArray(cudaArray_t __to, size_t __to_x, size_t __to_y, cudaArray_const_t __from,
                                     size_t __x, size_t __y, size_t __size,
                                     cudaMemcpyKind __kind __MESH_DEFAULT(cudaMemcpyDeviceToDevice));
__MESH_REMOTE cudaMemcpy2DToArray(cudaArray_t __to, size_t __x, size_t __y, const void *__from, size_t __pitch,
                                  size_t __width, size_t __height, cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpy2DToArrayAsync(cudaArray_t __to, size_t __x, size_t __y, const void *__from, size_t __pitch,
                                       size_t __width, size_t __height, cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpy2DFromArray(void *__to, size_t __pitch, cudaArray_const_t __from, size_t __x, size_t __y,
                                    size_t __width, size_t __height, cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpy2DFromArrayAsync(void *__to, size_t __pitch, cudaArray_const_t __from, size_t __x, size_t __y,
                                         size_t __width, size_t __height, cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpy2DArrayToArray(cudaArray_t __to, size_t __to_x, size_t __to_y, cudaArray_const_t __from,
                                       size_t __x, size_t __y, size_t __width, size_t __height,
                                       cudaMemcpyKind __kind __MESH_DEFAULT(cudaMemcpyDeviceToDevice));

// Objects.
__MESH_REMOTE cudaCreateTextureObject(cudaTextureObject_t *__result, const cudaResourceDesc *__resource,
                                      const cudaTextureDesc *__how, const struct cudaResourceViewDesc *__view);
__MESH_REMOTE cudaCreateSurfaceObject(cudaSurfaceObject_t *__result, const cudaResourceDesc *__resource);
__MESH_REMOTE cudaDestroyTextureObject(cudaTextureObject_t __texture);
__MESH_REMOTE cudaDestroySurfaceObject(cudaSurfaceObject_t __surface);
__MESH_REMOTE cudaGetTextureObjectResourceDesc(cudaResourceDesc *__result, cudaTextureObject_t __texture);
__MESH_REMOTE cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *__result, cudaSurfaceObject_t __surface);
__MESH_REMOTE cudaGetTextureObjectTextureDesc(cudaTextureDesc *__result, cudaTextureObject_t __texture);

// References. meshcc/references.h has the calls that programs make.
__MESH_REMOTE __mesh_bind_reference(const void *__reference, const cudaResourceDesc *__resource, int __is_surface);
__MESH_REMOTE cudaUnbindTexture(const struct textureReference *__reference);
__MESH_END_C

__MESH_INLINE cudaChannelFormatDesc cudaCreateChannelDesc(int __x, int __y, int __z, int __w,
                                                          cudaChannelFormatKind __kind) {
    cudaChannelFormatDesc __format = {__x, __y, __z, __w, __kind};
    return __format;
}

#ifdef __cplusplus
extern "C++" {
// A texel has `__count` channels of type `_Channel`.
template <class _Tp, class = void> struct __mesh_texel {
    typedef _Tp _Channel;
    static constexpr int __count = 1;
};
template <class _Tp> struct __mesh_texel<_Tp, decltype(void(_Tp::x))> {
    typedef decltype(_Tp::x) _Channel;
    static constexpr int __count = sizeof(_Tp) / sizeof(_Channel);
};

template <class _Tp> __MESH_BOTH cudaChannelFormatDesc cudaCreateChannelDesc() {
    typedef typename __mesh_texel<_Tp>::_Channel _Channel;
    const int __count = __mesh_texel<_Tp>::__count;
    const int __bits = 8 * sizeof(_Channel);
    const bool __is_float = (float)(_Channel)0.5f != 0;
    const bool __is_signed_integer = !__is_float && (float)(_Channel)-1 < 0;
    return cudaCreateChannelDesc(__bits, __count > 1 ? __bits : 0, __count > 2 ? __bits : 0, __count > 3 ? __bits : 0,
                                 __is_float            ? cudaChannelFormatKindFloat
                                 : __is_signed_integer ? cudaChannelFormatKindSigned
                                                       : cudaChannelFormatKindUnsigned);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf1() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }
}
#endif
