// The driver API calls of libcu++'s streams, events and devices, implemented with the runtime API.
#pragma once
#include <cuda/std/detail/__config>

#include <cuda/std/__exception/cuda_error.h>
#include <cuda/std/__exception/exception_macros.h>
#include <cuda_runtime.h>

typedef int CUdevice;
typedef struct CUctx_st *CUcontext;

#define __MESH_OR_THROW(__call)                                                                                        \
    if (cudaError_t __status = __call) _CCCL_THROW(::cuda::cuda_error, __status, #__call)

namespace cuda::__driver {

// There is one device, whose one context is always current.
inline int __deviceGetCount() { return 1; }
inline CUdevice __deviceGet(int __ordinal) { return __ordinal; }
inline int __cudevice_to_ordinal(CUdevice __device) { return __device; }
inline bool __deviceCanAccessPeer(CUdevice, CUdevice) { return false; }
inline CUcontext __primaryCtxRetain(CUdevice) { return nullptr; }
inline cudaError_t __primaryCtxReleaseNoThrow(CUdevice) { return cudaSuccess; }
inline CUcontext __streamGetCtx(cudaStream_t) { return nullptr; }
inline CUdevice __ctxGetDevice() { return 0; }
inline void __ctxPush(CUcontext) {}
inline void __ctxPop() {}
inline void __deviceGetName(char *__name, int __capacity, int __ordinal) {
    cudaDeviceProp __properties;
    __MESH_OR_THROW(cudaGetDeviceProperties(&__properties, __ordinal));
    snprintf(__name, __capacity, "%s", __properties.name);
}

inline unsigned long long __streamGetId(cudaStream_t __stream) { return (size_t)__stream; }
inline cudaError_t __streamQueryNoThrow(cudaStream_t __stream) { return cudaStreamQuery(__stream); }
inline void __streamSynchronize(cudaStream_t __stream) { __MESH_OR_THROW(cudaStreamSynchronize(__stream)); }
inline void __streamWaitEvent(cudaStream_t __stream, cudaEvent_t __event) {
    __MESH_OR_THROW(cudaStreamWaitEvent(__stream, __event));
}
inline int __streamGetPriority(cudaStream_t __stream) {
    int __priority;
    __MESH_OR_THROW(cudaStreamGetPriority(__stream, &__priority));
    return __priority;
}

inline cudaError_t __eventDestroyNoThrow(cudaEvent_t __event) { return cudaEventDestroy(__event); }
inline cudaError_t __eventQueryNoThrow(cudaEvent_t __event) { return cudaEventQuery(__event); }
inline void __eventSynchronize(cudaEvent_t __event) { __MESH_OR_THROW(cudaEventSynchronize(__event)); }
inline void __eventRecord(cudaEvent_t __event, cudaStream_t __stream) {
    __MESH_OR_THROW(cudaEventRecord(__event, __stream));
}
inline cudaEvent_t __eventCreate(unsigned __flags) {
    cudaEvent_t __event;
    __MESH_OR_THROW(cudaEventCreateWithFlags(&__event, __flags));
    return __event;
}
inline float __eventElapsedTime(cudaEvent_t __start, cudaEvent_t __stop) {
    float __milliseconds;
    __MESH_OR_THROW(cudaEventElapsedTime(&__milliseconds, __start, __stop));
    return __milliseconds;
}

}  // namespace cuda::__driver
