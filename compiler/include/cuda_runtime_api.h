// CUDA's runtime API.
//
// library/client.c defines the calls that are marked __MESH_LOCAL. One that is marked __MESH_REMOTE goes to the function
// of its name in runtime/host/calls, and frontend/toolkit.py writes the code that sends it from its line here.
#pragma once
#define __CUDA_RUNTIME_API_H__
#include <driver_functions.h>

#ifndef __MESH_LOCAL
#define __MESH_LOCAL
#endif
#define __MESH_REMOTE __MESH_LOCAL cudaError_t
#define __MESH_STREAM cudaStream_t __stream __MESH_DEFAULT(0)
__MESH_BEGIN_C

// Errors.
__MESH_LOCAL cudaError_t cudaGetLastError(void);
__MESH_LOCAL cudaError_t cudaPeekAtLastError(void);
__MESH_LOCAL const char *cudaGetErrorString(cudaError_t __code);
__MESH_LOCAL const char *cudaGetErrorName(cudaError_t __code);

// The device. Each release of CUDA has its own cudaDeviceProp layout, so this function has a distinct symbol.
__MESH_LOCAL cudaError_t cudaGetDeviceProperties(cudaDeviceProp *__result, int __device) __asm__("__mesh_properties");
__MESH_LOCAL cudaError_t cudaDeviceGetAttribute(int *__result, cudaDeviceAttr __which, int __device);
__MESH_REMOTE cudaDeviceSynchronize(void);
__MESH_REMOTE cudaDeviceReset(void);
__MESH_REMOTE cudaGetDeviceCount(int *__result);
__MESH_REMOTE cudaGetDevice(int *__result);
__MESH_REMOTE cudaSetDevice(int __device);
__MESH_REMOTE cudaInitDevice(int __device, unsigned __device_flags, unsigned __flags);
__MESH_REMOTE cudaChooseDevice(int *__result, const cudaDeviceProp *__requested);
__MESH_REMOTE cudaSetDeviceFlags(unsigned __flags);
__MESH_REMOTE cudaGetDeviceFlags(unsigned *__result);
__MESH_REMOTE cudaDriverGetVersion(int *__result);
__MESH_REMOTE cudaRuntimeGetVersion(int *__result);
__MESH_REMOTE cudaDeviceGetPCIBusId(char *__result, int __capacity, int __device);
__MESH_REMOTE cudaDeviceSetLimit(cudaLimit __limit, size_t __value);
__MESH_REMOTE cudaDeviceGetLimit(size_t *__result, cudaLimit __limit);
__MESH_REMOTE cudaDeviceSetCacheConfig(cudaFuncCache __config);
__MESH_REMOTE cudaDeviceGetCacheConfig(cudaFuncCache *__result);
__MESH_REMOTE cudaDeviceSetSharedMemConfig(cudaSharedMemConfig __config);
__MESH_REMOTE cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *__result);
__MESH_REMOTE cudaDeviceCanAccessPeer(int *__result, int __device, int __peer);
__MESH_REMOTE cudaDeviceEnablePeerAccess(int __peer, unsigned __flags);
__MESH_REMOTE cudaDeviceDisablePeerAccess(int __peer);
__MESH_REMOTE cudaDeviceGetP2PAttribute(int *__result, cudaDeviceP2PAttr __which, int __device, int __peer);
__MESH_REMOTE cudaCtxResetPersistingL2Cache(void);
__MESH_REMOTE cudaProfilerStart(void);
__MESH_REMOTE cudaProfilerStop(void);
__MESH_REMOTE cudaThreadSynchronize(void);
__MESH_REMOTE cudaThreadExit(void);
__MESH_REMOTE cudaThreadSetLimit(cudaLimit __limit, size_t __value);
__MESH_REMOTE cudaThreadGetLimit(size_t *__result, cudaLimit __limit);
__MESH_REMOTE cudaThreadSetCacheConfig(cudaFuncCache __config);

// Allocation.
__MESH_REMOTE cudaMalloc(void **__result, size_t __size);
__MESH_REMOTE cudaMallocManaged(void **__result, size_t __size, unsigned __flags __MESH_DEFAULT(cudaMemAttachGlobal));
__MESH_REMOTE cudaMallocHost(void **__result, size_t __size);
__MESH_REMOTE cudaHostAlloc(void **__result, size_t __size, unsigned __flags);
__MESH_REMOTE cudaMallocPitch(void **__result, size_t *__pitch, size_t __width, size_t __height);
__MESH_REMOTE cudaMalloc3D(cudaPitchedPtr *__result, cudaExtent __extent);
__MESH_REMOTE cudaFree(void *__p);
__MESH_REMOTE cudaFreeHost(void *__p);
__MESH_REMOTE cudaHostRegister(void *__p, size_t __size, unsigned __flags);
__MESH_REMOTE cudaHostUnregister(void *__p);
__MESH_REMOTE cudaHostGetDevicePointer(void **__result, void *__p, unsigned __flags);
__MESH_REMOTE cudaHostGetFlags(unsigned *__result, void *__p);
__MESH_REMOTE cudaPointerGetAttributes(cudaPointerAttributes *__result, const void *__p);
__MESH_REMOTE cudaMemGetInfo(size_t *__free, size_t *__total);
__MESH_REMOTE cudaMemPrefetchAsync(const void *__p, size_t __size, int __device, __MESH_STREAM);
__MESH_REMOTE cudaMemPrefetchAsync_v2(const void *__p, size_t __size, cudaMemLocation __location, unsigned __flags, __MESH_STREAM);
__MESH_REMOTE cudaMemAdvise(const void *__p, size_t __size, cudaMemoryAdvise __advice, int __device);
__MESH_REMOTE cudaMemAdvise_v2(const void *__p, size_t __size, cudaMemoryAdvise __advice, cudaMemLocation __location);
__MESH_REMOTE cudaMemRangeGetAttribute(void *__result, size_t __result_size, cudaMemRangeAttribute __which, const void *__p, size_t __size);
__MESH_REMOTE cudaMemRangeGetAttributes(void **__results, size_t *__result_sizes, cudaMemRangeAttribute *__which, size_t __count, const void *__p, size_t __size);
__MESH_REMOTE cudaStreamAttachMemAsync(cudaStream_t __stream, void *__p, size_t __size __MESH_DEFAULT(0), unsigned __flags __MESH_DEFAULT(cudaMemAttachSingle));

// Memory pools.
__MESH_REMOTE cudaMallocAsync(void **__result, size_t __size, cudaStream_t __stream);
__MESH_REMOTE cudaMallocFromPoolAsync(void **__result, size_t __size, cudaMemPool_t __pool, cudaStream_t __stream);
__MESH_REMOTE cudaFreeAsync(void *__p, cudaStream_t __stream);
__MESH_REMOTE cudaDeviceGetDefaultMemPool(cudaMemPool_t *__result, int __device);
__MESH_REMOTE cudaDeviceGetMemPool(cudaMemPool_t *__result, int __device);
__MESH_REMOTE cudaDeviceSetMemPool(int __device, cudaMemPool_t __pool);
__MESH_REMOTE cudaMemPoolCreate(cudaMemPool_t *__result, const cudaMemPoolProps *__properties);
__MESH_REMOTE cudaMemPoolDestroy(cudaMemPool_t __pool);
__MESH_REMOTE cudaMemPoolSetAccess(cudaMemPool_t __pool, const cudaMemAccessDesc *__list, size_t __count);
__MESH_REMOTE cudaMemPoolGetAccess(cudaMemAccessFlags *__result, cudaMemPool_t __pool, cudaMemLocation *__location);
__MESH_REMOTE cudaMemPoolTrimTo(cudaMemPool_t __pool, size_t __kept);
__MESH_REMOTE cudaMemPoolSetAttribute(cudaMemPool_t __pool, cudaMemPoolAttr __which, void *__value);
__MESH_REMOTE cudaMemPoolGetAttribute(cudaMemPool_t __pool, cudaMemPoolAttr __which, void *__result);

// Copies and fills.
__MESH_REMOTE cudaMemcpy(void *__to, const void *__from, size_t __size, cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpyAsync(void *__to, const void *__from, size_t __size, cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpy2D(void *__to, size_t __to_pitch, const void *__from, size_t __pitch, size_t __width, size_t __height, cudaMemcpyKind __kind);
__MESH_REMOTE cudaMemcpy2DAsync(void *__to, size_t __to_pitch, const void *__from, size_t __pitch, size_t __width, size_t __height, cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpy3D(const cudaMemcpy3DParms *__copy);
__MESH_REMOTE cudaMemcpy3DAsync(const cudaMemcpy3DParms *__copy, __MESH_STREAM);
__MESH_REMOTE cudaMemcpyPeer(void *__to, int __to_device, const void *__from, int __device, size_t __size);
__MESH_REMOTE cudaMemcpyPeerAsync(void *__to, int __to_device, const void *__from, int __device, size_t __size, __MESH_STREAM);
__MESH_REMOTE cudaMemset(void *__p, int __byte, size_t __size);
__MESH_REMOTE cudaMemsetAsync(void *__p, int __byte, size_t __size, __MESH_STREAM);
__MESH_REMOTE cudaMemset2D(void *__p, size_t __pitch, int __byte, size_t __width, size_t __height);
__MESH_REMOTE cudaMemset2DAsync(void *__p, size_t __pitch, int __byte, size_t __width, size_t __height, __MESH_STREAM);
__MESH_REMOTE cudaMemset3D(cudaPitchedPtr __p, int __byte, cudaExtent __extent);
__MESH_REMOTE cudaMemset3DAsync(cudaPitchedPtr __p, int __byte, cudaExtent __extent, __MESH_STREAM);

// Device variables. A symbol is the address that the variable has on the host.
__MESH_REMOTE cudaGetSymbolAddress(void **__result, const void *__symbol);
__MESH_REMOTE cudaGetSymbolSize(size_t *__result, const void *__symbol);
__MESH_REMOTE cudaMemcpyToSymbol(const void *__symbol, const void *__from, size_t __size, size_t __offset __MESH_DEFAULT(0), cudaMemcpyKind __kind __MESH_DEFAULT(cudaMemcpyHostToDevice));
__MESH_REMOTE cudaMemcpyFromSymbol(void *__to, const void *__symbol, size_t __size, size_t __offset __MESH_DEFAULT(0), cudaMemcpyKind __kind __MESH_DEFAULT(cudaMemcpyDeviceToHost));
__MESH_REMOTE cudaMemcpyToSymbolAsync(const void *__symbol, const void *__from, size_t __size, size_t __offset, cudaMemcpyKind __kind, __MESH_STREAM);
__MESH_REMOTE cudaMemcpyFromSymbolAsync(void *__to, const void *__symbol, size_t __size, size_t __offset, cudaMemcpyKind __kind, __MESH_STREAM);

// Streams and events.
__MESH_REMOTE cudaStreamCreate(cudaStream_t *__result);
__MESH_REMOTE cudaStreamCreateWithFlags(cudaStream_t *__result, unsigned __flags);
__MESH_REMOTE cudaStreamCreateWithPriority(cudaStream_t *__result, unsigned __flags, int __priority);
__MESH_REMOTE cudaStreamDestroy(cudaStream_t __stream);
__MESH_REMOTE cudaStreamGetFlags(cudaStream_t __stream, unsigned *__result);
__MESH_REMOTE cudaStreamGetId(cudaStream_t __stream, unsigned long long *__result);
__MESH_REMOTE cudaStreamGetDevice(cudaStream_t __stream, int *__result);
__MESH_REMOTE cudaStreamGetPriority(cudaStream_t __stream, int *__result);
__MESH_REMOTE cudaDeviceGetStreamPriorityRange(int *__least, int *__greatest);
__MESH_REMOTE cudaStreamSetAttribute(cudaStream_t __stream, cudaStreamAttrID __which, const cudaStreamAttrValue *__value);
__MESH_REMOTE cudaStreamGetAttribute(cudaStream_t __stream, cudaStreamAttrID __which, cudaStreamAttrValue *__result);
__MESH_REMOTE cudaStreamSynchronize(cudaStream_t __stream);
__MESH_REMOTE cudaStreamQuery(cudaStream_t __stream);
__MESH_REMOTE cudaStreamWaitEvent(cudaStream_t __stream, cudaEvent_t __event, unsigned __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaLaunchHostFunc(cudaStream_t __stream, cudaHostFn_t __function, void *__data);
__MESH_REMOTE cudaStreamAddCallback(cudaStream_t __stream, cudaStreamCallback_t __function, void *__data, unsigned __flags);
__MESH_REMOTE cudaEventCreate(cudaEvent_t *__result);
__MESH_REMOTE cudaEventCreateWithFlags(cudaEvent_t *__result, unsigned __flags);
__MESH_REMOTE cudaEventDestroy(cudaEvent_t __event);
__MESH_REMOTE cudaEventRecord(cudaEvent_t __event, __MESH_STREAM);
__MESH_REMOTE cudaEventRecordWithFlags(cudaEvent_t __event, __MESH_STREAM, unsigned __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaEventSynchronize(cudaEvent_t __event);
__MESH_REMOTE cudaEventQuery(cudaEvent_t __event);
__MESH_REMOTE cudaEventElapsedTime(float *__result, cudaEvent_t __start, cudaEvent_t __stop);

// Kernels.
__MESH_LOCAL cudaError_t cudaLaunchKernel(const void *__kernel, dim3 __grid, dim3 __block, void **__arguments, size_t __shared, cudaStream_t __stream);
__MESH_LOCAL cudaError_t cudaLaunchCooperativeKernel(const void *__kernel, dim3 __grid, dim3 __block, void **__arguments, size_t __shared, cudaStream_t __stream);
__MESH_LOCAL cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *__result, const void *__kernel);
__MESH_REMOTE cudaFuncSetAttribute(const void *__kernel, cudaFuncAttribute __which, int __value);
__MESH_REMOTE cudaFuncSetCacheConfig(const void *__kernel, cudaFuncCache __config);
__MESH_REMOTE cudaFuncSetSharedMemConfig(const void *__kernel, cudaSharedMemConfig __config);
__MESH_REMOTE cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *__result, const void *__kernel, int __threads, size_t __shared);
__MESH_REMOTE cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *__result, const void *__kernel, int __threads, size_t __shared, unsigned __flags);
__MESH_REMOTE __mesh_suggest_block(int *__blocks, int *__threads, const void *__kernel, size_t __shared, int __max_threads);

// For meshcc's own libraries: the mesh's size and costs, and an instance of a kernel template, which can be launched.
__MESH_REMOTE __mesh_describe_mesh(void *__result);
__MESH_REMOTE __mesh_allocate_scratch(void **__result, size_t __size);  // a cudaMalloc that a capture permits
__MESH_REMOTE __mesh_instantiate(const void **__result, const char *__name, size_t __length,
                                 const char *__files, size_t __size);

// Every attribute but cudaLaunchAttributeCooperative is a hint here.
static __inline__ cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *__config, const void *__kernel, void **__arguments) {
    if (!__config) return cudaErrorInvalidValue;
    for (unsigned __index = 0; __index < __config->numAttrs; __index++) {
        if (__config->attrs[__index].id == cudaLaunchAttributeCooperative && __config->attrs[__index].val.cooperative)
            return cudaLaunchCooperativeKernel(__kernel, __config->gridDim, __config->blockDim, __arguments, __config->dynamicSmemBytes, __config->stream);
    }
    return cudaLaunchKernel(__kernel, __config->gridDim, __config->blockDim, __arguments, __config->dynamicSmemBytes, __config->stream);
}

// LLVM evaluates static constructors at compile time until it meets one that it cannot, such as this. It would otherwise
// fold their accesses to a __managed__ variable into the initializer of the host's shadow, which has no effect.
#if defined(__CUDA__) && !defined(__CUDA_ARCH__)
__attribute__((__constructor__(102))) static void __mesh_keep_constructors(void) { __asm__ __volatile__(""); }
#endif

// clang turns `<<<...>>>` into a call of this.
__MESH_LOCAL unsigned __cudaPushCallConfiguration(dim3 __grid, dim3 __block, size_t __shared __MESH_DEFAULT(0), __MESH_STREAM);

// If the compiler can determine the size of a host object, a copy that overruns it is rejected.
__MESH_REMOTE __mesh_set_layout(const void *__p, size_t __row_bytes, size_t __tile_bytes, size_t __tile_rows);
__MESH_REMOTE __mesh_sized_copy(void *__to, size_t __to_capacity, const void *__from, size_t __capacity, size_t __size, cudaMemcpyKind __kind, cudaStream_t __stream);
#if defined(__clang__) && !defined(__MESH_CLIENT)
#define __MESH_IN_PLACE extern __inline__ __attribute__((__always_inline__, __gnu_inline__)) cudaError_t
#define __MESH_SIZED(__p) __p, __builtin_dynamic_object_size(__p, 0)
__MESH_IN_PLACE cudaMemcpy(void *__to, const void *__from, size_t __size, cudaMemcpyKind __kind) {
    return __mesh_sized_copy(__MESH_SIZED(__to), __MESH_SIZED(__from), __size, __kind, (cudaStream_t)-1);  // in no stream
}
__MESH_IN_PLACE cudaMemcpyAsync(void *__to, const void *__from, size_t __size, cudaMemcpyKind __kind, cudaStream_t __stream) {
    return __mesh_sized_copy(__MESH_SIZED(__to), __MESH_SIZED(__from), __size, __kind, __stream);
}
#endif
__MESH_END_C

#include <meshcc/graph_api.h>
#include <meshcc/texture_api.h>

#ifdef __cplusplus
extern "C++" {
#include <meshcc/runtime_templates.h>
}
#endif
