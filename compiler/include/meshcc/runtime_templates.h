// The C++ forms of the runtime API: typed pointers, symbols and kernels.
#pragma once

// Allocation.
template <class _Tp> cudaError_t cudaMalloc(_Tp **__result, size_t __size) { return cudaMalloc((void **)__result, __size); }
template <class _Tp> cudaError_t cudaMallocManaged(_Tp **__result, size_t __size, unsigned __flags = cudaMemAttachGlobal) {
    return cudaMallocManaged((void **)__result, __size, __flags);
}
template <class _Tp> cudaError_t cudaHostAlloc(_Tp **__result, size_t __size, unsigned __flags) {
    return cudaHostAlloc((void **)__result, __size, __flags);
}
template <class _Tp> cudaError_t cudaMallocHost(_Tp **__result, size_t __size, unsigned __flags = 0) {
    return cudaHostAlloc((void **)__result, __size, __flags);
}
template <class _Tp> cudaError_t cudaMallocPitch(_Tp **__result, size_t *__pitch, size_t __width, size_t __height) {
    return cudaMallocPitch((void **)__result, __pitch, __width, __height);
}
template <class _Tp> cudaError_t cudaMallocAsync(_Tp **__result, size_t __size, cudaStream_t __stream) {
    return cudaMallocAsync((void **)__result, __size, __stream);
}
template <class _Tp> cudaError_t cudaMallocFromPoolAsync(_Tp **__result, size_t __size, cudaMemPool_t __pool, cudaStream_t __stream) {
    return cudaMallocFromPoolAsync((void **)__result, __size, __pool, __stream);
}
template <class _Tp> cudaError_t cudaMallocAsync(_Tp **__result, size_t __size, cudaMemPool_t __pool, cudaStream_t __stream) {
    return cudaMallocFromPoolAsync((void **)__result, __size, __pool, __stream);
}
template <class _Tp> cudaError_t cudaHostGetDevicePointer(_Tp **__result, void *__p, unsigned __flags) {
    return cudaHostGetDevicePointer((void **)__result, __p, __flags);
}

// CUDA 13 takes a cudaMemLocation, where earlier releases took a device index.
inline cudaError_t cudaMemPrefetchAsync(const void *__p, size_t __size, cudaMemLocation __location, unsigned __flags, __MESH_STREAM) {
    return cudaMemPrefetchAsync_v2(__p, __size, __location, __flags, __stream);
}
inline cudaError_t cudaMemAdvise(const void *__p, size_t __size, cudaMemoryAdvise __advice, cudaMemLocation __location) {
    return cudaMemAdvise_v2(__p, __size, __advice, __location);
}

inline cudaError_t cudaEventCreate(cudaEvent_t *__result, unsigned __flags) { return cudaEventCreateWithFlags(__result, __flags); }

// Device variables.
#define __MESH_SYMBOL (const void *)__builtin_addressof(__symbol)
template <class _Tp> cudaError_t cudaGetSymbolSize(size_t *__result, const _Tp &__symbol) { return cudaGetSymbolSize(__result, __MESH_SYMBOL); }
template <class _Tp> cudaError_t cudaGetSymbolAddress(void **__result, const _Tp &__symbol) { return cudaGetSymbolAddress(__result, __MESH_SYMBOL); }
template <class _Tp>
cudaError_t cudaMemcpyToSymbol(const _Tp &__symbol, const void *__from, size_t __size, size_t __offset = 0, cudaMemcpyKind __kind = cudaMemcpyHostToDevice) {
    return cudaMemcpyToSymbol(__MESH_SYMBOL, __from, __size, __offset, __kind);
}
template <class _Tp>
cudaError_t cudaMemcpyFromSymbol(void *__to, const _Tp &__symbol, size_t __size, size_t __offset = 0, cudaMemcpyKind __kind = cudaMemcpyDeviceToHost) {
    return cudaMemcpyFromSymbol(__to, __MESH_SYMBOL, __size, __offset, __kind);
}
template <class _Tp>
cudaError_t cudaMemcpyToSymbolAsync(const _Tp &__symbol, const void *__from, size_t __size, size_t __offset = 0, cudaMemcpyKind __kind = cudaMemcpyHostToDevice, __MESH_STREAM) {
    return cudaMemcpyToSymbolAsync(__MESH_SYMBOL, __from, __size, __offset, __kind, __stream);
}
template <class _Tp>
cudaError_t cudaMemcpyFromSymbolAsync(void *__to, const _Tp &__symbol, size_t __size, size_t __offset = 0, cudaMemcpyKind __kind = cudaMemcpyDeviceToHost, __MESH_STREAM) {
    return cudaMemcpyFromSymbolAsync(__to, __MESH_SYMBOL, __size, __offset, __kind, __stream);
}

// Kernels.
#define __MESH_KERNEL (const void *)__kernel
template <class _Kernel>
cudaError_t cudaLaunchKernel(_Kernel *__kernel, dim3 __grid, dim3 __block, void **__arguments, size_t __shared = 0, __MESH_STREAM) {
    return cudaLaunchKernel(__MESH_KERNEL, __grid, __block, __arguments, __shared, __stream);
}
template <class _Kernel>
cudaError_t cudaLaunchCooperativeKernel(_Kernel *__kernel, dim3 __grid, dim3 __block, void **__arguments, size_t __shared = 0, __MESH_STREAM) {
    return cudaLaunchCooperativeKernel(__MESH_KERNEL, __grid, __block, __arguments, __shared, __stream);
}
template <class... _Parameters, class... _Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *__config, void (*__kernel)(_Parameters...), _Args &&...__args) {
    return [&](_Parameters... __converted) {
        void *__arguments[] = {(void *)__builtin_addressof(__converted)..., 0};
        return cudaLaunchKernelExC(__config, __MESH_KERNEL, __arguments);
    }(static_cast<_Args &&>(__args)...);
}
template <class _Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *__result, _Kernel *__kernel) {
    return cudaFuncGetAttributes(__result, __MESH_KERNEL);
}
template <class _Kernel> cudaError_t cudaFuncSetAttribute(_Kernel *__kernel, cudaFuncAttribute __which, int __value) {
    return cudaFuncSetAttribute(__MESH_KERNEL, __which, __value);
}
template <class _Kernel> cudaError_t cudaFuncSetCacheConfig(_Kernel *__kernel, cudaFuncCache __config) {
    return cudaFuncSetCacheConfig(__MESH_KERNEL, __config);
}
template <class _Kernel> cudaError_t cudaFuncSetSharedMemConfig(_Kernel *__kernel, cudaSharedMemConfig __config) {
    return cudaFuncSetSharedMemConfig(__MESH_KERNEL, __config);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *__result, _Kernel __kernel, int __threads, size_t __shared) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(__result, __MESH_KERNEL, __threads, __shared);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *__result, _Kernel __kernel, int __threads, size_t __shared, unsigned __flags) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(__result, __MESH_KERNEL, __threads, __shared, __flags);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *__blocks, int *__threads, _Kernel __kernel, size_t __shared = 0, int __max_threads = 0) {
    return __mesh_suggest_block(__blocks, __threads, __MESH_KERNEL, __shared, __max_threads);
}
template <class _Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int *__blocks, int *__threads, _Kernel __kernel, size_t __shared = 0, int __max_threads = 0, unsigned __flags = 0) {
    return __flags > cudaOccupancyDisableCachingOverride ? cudaErrorInvalidValue : __mesh_suggest_block(__blocks, __threads, __MESH_KERNEL, __shared, __max_threads);
}
template <class _Kernel, class _Size>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *__blocks, int *__threads, _Kernel __kernel, _Size __shared, int __max_threads = 0) {
    cudaError_t __code = __mesh_suggest_block(__blocks, __threads, __MESH_KERNEL, 0, __max_threads);
    return __code ? __code : __mesh_suggest_block(__blocks, __threads, __MESH_KERNEL, __shared(*__threads), *__threads);
}
