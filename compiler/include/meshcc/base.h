// Definitions shared by all of meshcc's headers. The headers use only reserved names, since programs define macros such
// as N and T.
#pragma once
#include <stddef.h>

#ifdef __CUDA__
#define __host__ __attribute__((__host__))
#define __device__ __attribute__((__device__))
#define __global__ __attribute__((__global__))
#define __shared__ __attribute__((__shared__))
#define __constant__ __attribute__((__constant__))
#define __managed__ __device__ __attribute__((__section__("meshcc_managed")))
#define __launch_bounds__(...) __attribute__((__launch_bounds__(__VA_ARGS__)))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif
#define __forceinline__ __inline__
#ifdef __CUDA_ARCH__
#define __grid_constant__ __attribute__((__annotate__("meshcc_grid_constant")))
#else
#define __grid_constant__
#endif
#define __maxnreg__(__count)
#define __align__(__bytes) __attribute__((__aligned__(__bytes)))
#define __builtin_align__ __align__
#define __device_builtin__

#define __MESH_BOTH __host__ __device__
#define __MESH_INLINE static __inline__ __MESH_BOTH
#define __MESH_DEVICE static __inline__ __device__
// These macros declare templates, so that overload resolution prefers the C library's functions and a program's own.
#define __MESH_ON_BOTH template <int = 0> __MESH_BOTH
#define __MESH_ON_DEVICE template <int = 0> __device__

// The functions between these two macros, and their callees, ignore --ftz and --use_fast_math. The frontend recognizes
// the section.
#ifdef __MESH_RELAXED_FLOATS
#define __MESH_BEGIN_IEEE _Pragma("clang attribute push(__attribute__((__section__(\"meshcc_ieee\"))), apply_to = function)")
#define __MESH_END_IEEE _Pragma("clang attribute pop")
#else
#define __MESH_BEGIN_IEEE
#define __MESH_END_IEEE
#endif

#ifdef __cplusplus
#define __MESH_BEGIN_C extern "C" {
#define __MESH_END_C }
#define __MESH_DEFAULT(__value) = __value
extern "C++" {
template <bool, class _Tp = void> struct __mesh_only_if {};
template <class _Tp> struct __mesh_only_if<true, _Tp> { typedef _Tp type; };
}
#else
#define __MESH_BEGIN_C
#define __MESH_END_C
#define __MESH_DEFAULT(__value)
#endif
