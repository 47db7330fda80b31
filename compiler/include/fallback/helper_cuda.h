// Error checks and the choice of a device, under the names that NVIDIA's samples use.
#pragma once
#include <cuda_runtime.h>
#include <helper_string.h>

#ifndef MAX
#define MAX(__a, __b) ((__a) > (__b) ? (__a) : (__b))
#endif

inline void __mesh_check(cudaError_t __code, const char *__what, const char *__file, int __line, bool __fatal) {
    if (!__code) return;
    fprintf(stderr, "%s:%d: error: %s: %s (%s)\n", __file, __line, __what, cudaGetErrorString(__code), cudaGetErrorName(__code));
    if (__fatal) exit(EXIT_FAILURE);
}
#define checkCudaErrors(...) __mesh_check((cudaError_t)(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__, true)
#define getLastCudaError(__message) __mesh_check(cudaGetLastError(), __message, __FILE__, __LINE__, true)
#define printLastCudaError(__message) __mesh_check(cudaGetLastError(), __message, __FILE__, __LINE__, false)

inline const char *_cudaGetErrorEnum(cudaError_t __code) { return cudaGetErrorName(__code); }
inline int _ConvertSMVer2Cores(int, int) { return 1024; }  // a multiprocessor here is 1,024 PEs
inline const char *_ConvertSMVer2ArchName(int, int) { return "mesh"; }
inline int ftoi(float __a) { return lroundf(__a); }
inline bool checkCudaCapabilities(int __major, int __minor) { return 10 * __major + __minor <= 70; }
inline int gpuGetMaxGflopsDeviceId() { return 0; }
inline int gpuDeviceInit(int __device) { return __device > 0 ? -__device : 0; }
inline int findCudaDevice(int __count, const char **__words) {
    checkCudaErrors(cudaSetDevice(getCmdLineArgumentInt(__count, __words, "device")));
    cudaDeviceProp __properties;
    checkCudaErrors(cudaGetDeviceProperties(&__properties, 0));
    printf("Device 0: %s\n\n", __properties.name);
    return 0;
}
