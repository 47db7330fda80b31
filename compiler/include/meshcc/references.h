// Texture and surface references. frontend/textures.py includes this where it is needed.
//
// On the device a reference is just a handle, which the runtime sets. On the host it has the modes.
#pragma once
#include <cuda_runtime.h>

#define cudaTextureType1D 0x01
#define cudaTextureType2D 0x02
#define cudaTextureType3D 0x03
#define cudaTextureType1DLayered 0xF1
#define cudaTextureType2DLayered 0xF2
#define cudaSurfaceType1D 0x01
#define cudaSurfaceType2D 0x02
#define cudaSurfaceType3D 0x03
#define cudaSurfaceType1DLayered 0xF1
#define cudaSurfaceType2DLayered 0xF2

// The runtime reads its first seven words before each launch.
struct alignas(8) textureReference {
    int normalized;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
    cudaTextureReadMode __read_mode;
    int sRGB;
    cudaChannelFormatDesc channelDesc;
    unsigned maxAnisotropy;
};
struct alignas(8) surfaceReference { cudaChannelFormatDesc channelDesc; };

#ifdef __CUDA__
#define __MESH_HANDLE_ON_DEVICE(__kind) __attribute__((device_builtin_##__kind##_type))
#else
#define __MESH_HANDLE_ON_DEVICE(__kind)
#endif

template <class _Tp, int = cudaTextureType1D, cudaTextureReadMode _Mode = cudaReadModeElementType>
struct __MESH_HANDLE_ON_DEVICE(texture) texture : textureReference {
    texture(int __normalized = 0, cudaTextureFilterMode __filter = cudaFilterModePoint,
            cudaTextureAddressMode __address = cudaAddressModeClamp,
            cudaChannelFormatDesc __format = cudaCreateChannelDesc<_Tp>())
        : textureReference{__normalized, __filter, {__address, __address, __address}, _Mode, 0, __format} {}
};

template <class _Tp, int = cudaSurfaceType1D> struct __MESH_HANDLE_ON_DEVICE(surface) surface : surfaceReference {
#ifdef __CUDA__
    __device__ operator cudaSurfaceObject_t() const { return *(const cudaSurfaceObject_t *)this; }
#endif
};

// Binding. Any alignment is accepted, so the offset that a program must add is always 0.
inline cudaError_t __mesh_bind(size_t *__offset, const void *__reference, cudaResourceDesc __resource,
                               bool __is_surface = false) {
    if (__offset) *__offset = 0;
    return __mesh_bind_reference(__reference, &__resource, __is_surface);
}
inline cudaError_t cudaBindTexture(size_t *__offset, const textureReference *__texture, const void *__p,
                                   const cudaChannelFormatDesc *__format, size_t __size = UINT_MAX) {
    cudaResourceDesc __resource = {cudaResourceTypeLinear};
    __resource.res.linear = {(void *)__p, *__format, __size};
    return __mesh_bind(__offset, __texture, __resource);
}
inline cudaError_t cudaBindTexture2D(size_t *__offset, const textureReference *__texture, const void *__p,
                                     const cudaChannelFormatDesc *__format, size_t __width, size_t __height,
                                     size_t __pitch) {
    cudaResourceDesc __resource = {cudaResourceTypePitch2D};
    __resource.res.pitch2D = {(void *)__p, *__format, __width, __height, __pitch};
    return __mesh_bind(__offset, __texture, __resource);
}
// An array has its own format.
inline cudaError_t cudaBindTextureToArray(const textureReference *__texture, cudaArray_const_t __array,
                                          const cudaChannelFormatDesc *) {
    return __mesh_bind(0, __texture, {cudaResourceTypeArray, {{(cudaArray_t)__array}}});
}
inline cudaError_t cudaBindSurfaceToArray(const surfaceReference *__surface, cudaArray_const_t __array,
                                          const cudaChannelFormatDesc *) {
    return __mesh_bind(0, __surface, {cudaResourceTypeArray, {{(cudaArray_t)__array}}}, true);
}
inline cudaError_t cudaGetTextureReference(const textureReference **__result, const textureReference *__texture) {
    *__result = __texture;
    return cudaSuccess;
}

// The same calls, given the reference itself.
inline cudaError_t cudaBindTexture(size_t *__offset, const textureReference &__texture, const void *__p,
                                   const cudaChannelFormatDesc &__format, size_t __size = UINT_MAX) {
    return cudaBindTexture(__offset, &__texture, __p, &__format, __size);
}
inline cudaError_t cudaBindTexture(size_t *__offset, const textureReference &__texture, const void *__p,
                                   size_t __size = UINT_MAX) {
    return cudaBindTexture(__offset, __texture, __p, __texture.channelDesc, __size);
}
inline cudaError_t cudaBindTexture2D(size_t *__offset, const textureReference &__texture, const void *__p,
                                     const cudaChannelFormatDesc &__format, size_t __width, size_t __height,
                                     size_t __pitch) {
    return cudaBindTexture2D(__offset, &__texture, __p, &__format, __width, __height, __pitch);
}
inline cudaError_t cudaBindTexture2D(size_t *__offset, const textureReference &__texture, const void *__p,
                                     size_t __width, size_t __height, size_t __pitch) {
    return cudaBindTexture2D(__offset, __texture, __p, __texture.channelDesc, __width, __height, __pitch);
}
inline cudaError_t cudaBindTextureToArray(const textureReference &__texture, cudaArray_const_t __array,
                                          const cudaChannelFormatDesc &__format = {}) {
    return cudaBindTextureToArray(&__texture, __array, &__format);
}
inline cudaError_t cudaBindSurfaceToArray(const surfaceReference &__surface, cudaArray_const_t __array,
                                          const cudaChannelFormatDesc &__format = {}) {
    return cudaBindSurfaceToArray(&__surface, __array, &__format);
}
inline cudaError_t cudaUnbindTexture(const textureReference &__texture) { return cudaUnbindTexture(&__texture); }

#ifdef __CUDA__
#include <meshcc/surfaces.h>
#include <meshcc/textures.h>

namespace __mesh {

template <int _Count> struct __floats { typedef float __type; };
template <> struct __floats<2> { typedef float2 __type; };
template <> struct __floats<4> { typedef float4 __type; };

template <class _Tp, cudaTextureReadMode> struct __read_as { typedef _Tp __type; };
template <class _Tp> struct __read_as<_Tp, cudaReadModeNormalizedFloat> : __floats<__mesh_texel<_Tp>::__count> {};
template <> struct __read_as<char1, cudaReadModeNormalizedFloat> { typedef float1 __type; };
template <> struct __read_as<uchar1, cudaReadModeNormalizedFloat> { typedef float1 __type; };
template <> struct __read_as<short1, cudaReadModeNormalizedFloat> { typedef float1 __type; };
template <> struct __read_as<ushort1, cudaReadModeNormalizedFloat> { typedef float1 __type; };

}  // namespace __mesh

#define __MESH_BY_REFERENCE(__name)                                                                                    \
    template <class _Tp, int _Kind, cudaTextureReadMode _Mode, class... _Coordinates>                                  \
    __device__ auto __name(const texture<_Tp, _Kind, _Mode> &__texture, _Coordinates... __coordinates) {               \
        typedef typename __mesh::__read_as<_Tp, _Mode>::__type _Result;                                                \
        return __name<_Result>(*(const cudaTextureObject_t *)&__texture, __coordinates...);                            \
    }
__MESH_BY_REFERENCE(tex1Dfetch) __MESH_BY_REFERENCE(tex1D) __MESH_BY_REFERENCE(tex2D) __MESH_BY_REFERENCE(tex3D)
__MESH_BY_REFERENCE(tex1DLayered) __MESH_BY_REFERENCE(tex2DLayered)
#endif
