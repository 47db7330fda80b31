// The properties of the device. Programs size their blocks and arrays by the limits, so those are a GPU's, although a
// block here may be as large as the mesh.
#pragma once
#include <meshcc/base.h>

#define __MESH_DEFAULT_ARCHITECTURE 70

// Each row is a field of cudaDeviceProp, its attribute, that attribute's number, and its value.
#define __MESH_INT_PROPERTIES(__F)                                                                                     \
    __F(maxThreadsPerBlock, MaxThreadsPerBlock, 1, 1024)                                                               \
    __F(warpSize, WarpSize, 10, 32)                                                                                    \
    __F(regsPerBlock, MaxRegistersPerBlock, 12, 65536)                                                                 \
    __F(clockRate, ClockRate, 13, __machine.__clock_khz)                                                               \
    __F(deviceOverlap, GpuOverlap, 15, 1)                                                                              \
    __F(multiProcessorCount, MultiProcessorCount, 16, __machine.__multiprocessors)                                     \
    __F(kernelExecTimeoutEnabled, KernelExecTimeout, 17, 0)                                                            \
    __F(integrated, Integrated, 18, 0)                                                                                 \
    __F(canMapHostMemory, CanMapHostMemory, 19, 1)                                                                     \
    __F(computeMode, ComputeMode, 20, 0)                                                                               \
    __F(maxTexture1D, MaxTexture1DWidth, 21, 131072)                                                                   \
    __F(concurrentKernels, ConcurrentKernels, 31, 0)                                                                   \
    __F(ECCEnabled, EccEnabled, 32, 0)                                                                                 \
    __F(pciBusID, PciBusId, 33, 0)                                                                                     \
    __F(pciDeviceID, PciDeviceId, 34, 0)                                                                               \
    __F(tccDriver, TccDriver, 35, 0)                                                                                   \
    __F(memoryClockRate, MemoryClockRate, 36, __machine.__clock_khz)                                                   \
    __F(memoryBusWidth, GlobalMemoryBusWidth, 37, 32 * __machine.__pes)                                                \
    __F(l2CacheSize, L2CacheSize, 38, 0)                                                                               \
    __F(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, 39, 1024)                                            \
    __F(asyncEngineCount, AsyncEngineCount, 40, 1)                                                                     \
    __F(unifiedAddressing, UnifiedAddressing, 41, 1)                                                                   \
    __F(pciDomainID, PciDomainId, 50, 0)                                                                               \
    __F(maxTexture1DLinear, MaxTexture1DLinearWidth, 69, 1 << 28)                                                      \
    __F(major, ComputeCapabilityMajor, 75, __mesh_get_compute_capability() / 10)                                       \
    __F(minor, ComputeCapabilityMinor, 76, __mesh_get_compute_capability() % 10)                                       \
    __F(streamPrioritiesSupported, StreamPrioritiesSupported, 78, 1)                                                   \
    __F(globalL1CacheSupported, GlobalL1CacheSupported, 79, 0)                                                         \
    __F(localL1CacheSupported, LocalL1CacheSupported, 80, 0)                                                           \
    __F(regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 82, 65536)                                               \
    __F(managedMemory, ManagedMemory, 83, 1)                                                                           \
    __F(isMultiGpuBoard, IsMultiGpuBoard, 84, 0)                                                                       \
    __F(multiGpuBoardGroupID, MultiGpuBoardGroupID, 85, 0)                                                             \
    __F(hostNativeAtomicSupported, HostNativeAtomicSupported, 86, 0)                                                   \
    __F(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio, 87, __machine.__double_cycles)             \
    __F(pageableMemoryAccess, PageableMemoryAccess, 88, 0)                                                             \
    __F(concurrentManagedAccess, ConcurrentManagedAccess, 89, 1)                                                       \
    __F(computePreemptionSupported, ComputePreemptionSupported, 90, 0)                                                 \
    __F(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem, 91, 1)                                   \
    __F(cooperativeLaunch, CooperativeLaunch, 95, 1)                                                                   \
    __F(cooperativeMultiDeviceLaunch, CooperativeMultiDeviceLaunch, 96, 0)                                             \
    __F(hostRegisterSupported, HostRegisterSupported, 99, 1)                                                           \
    __F(pageableMemoryAccessUsesHostPageTables, PageableMemoryAccessUsesHostPageTables, 100, 0)                        \
    __F(directManagedMemAccessFromHost, DirectManagedMemAccessFromHost, 101, 0)                                        \
    __F(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, 106, 32)                                               \
    __F(persistingL2CacheMaxSize, MaxPersistingL2CacheSize, 108, 0)                                                    \
    __F(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize, 109, 0)                                                  \
    __F(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported, 113, 1)                                          \
    __F(memoryPoolsSupported, MemoryPoolsSupported, 115, 1)                                                            \
    __F(gpuDirectRDMASupported, GPUDirectRDMASupported, 116, 0)                                                        \
    __F(memoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes, 119, 0)                                        \
    __F(clusterLaunch, ClusterLaunch, 120, 0)                                                                          \
    __F(ipcEventSupported, IpcEventSupport, 125, 0)
#define __MESH_SIZE_PROPERTIES(__F)                                                                                    \
    __F(sharedMemPerBlock, MaxSharedMemoryPerBlock, 8, 49152)                                                          \
    __F(totalConstMem, TotalConstantMemory, 9, 65536)                                                                  \
    __F(memPitch, MaxPitch, 11, 2147483647)                                                                            \
    __F(textureAlignment, TextureAlignment, 14, 512)                                                                   \
    __F(surfaceAlignment, SurfaceAlignment, 30, 512)                                                                   \
    __F(texturePitchAlignment, TexturePitchAlignment, 51, 32)                                                          \
    __F(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, 81, 98304)                                       \
    __F(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, 97, 98304)                                               \
    __F(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock, 111, 0)
#define __MESH_ARRAY_PROPERTIES(__F)                                                                                   \
    __F(maxThreadsDim[0], MaxBlockDimX, 2, 1024)                                                                       \
    __F(maxThreadsDim[1], MaxBlockDimY, 3, 1024)                                                                       \
    __F(maxThreadsDim[2], MaxBlockDimZ, 4, 64)                                                                         \
    __F(maxGridSize[0], MaxGridDimX, 5, 2147483647)                                                                    \
    __F(maxGridSize[1], MaxGridDimY, 6, 65535)                                                                         \
    __F(maxGridSize[2], MaxGridDimZ, 7, 65535)                                                                         \
    __F(maxTexture1DLayered[0], MaxTexture1DLayeredWidth, 42, 32768)                                                   \
    __F(maxTexture1DLayered[1], MaxTexture1DLayeredLayers, 43, 2048)                                                   \
    __F(maxTexture2DLayered[0], MaxTexture2DLayeredWidth, 27, 32768)                                                   \
    __F(maxTexture2DLayered[1], MaxTexture2DLayeredHeight, 28, 32768)                                                  \
    __F(maxTexture2DLayered[2], MaxTexture2DLayeredLayers, 29, 2048)                                                   \
    __F(maxTexture2DLinear[0], MaxTexture2DLinearWidth, 70, 131072)                                                    \
    __F(maxTexture2DLinear[1], MaxTexture2DLinearHeight, 71, 65000)                                                    \
    __F(maxTexture2DLinear[2], MaxTexture2DLinearPitch, 72, 2097120)                                                   \
    __F(maxTexture2D[0], MaxTexture2DWidth, 22, 131072)                                                                \
    __F(maxTexture2D[1], MaxTexture2DHeight, 23, 65536)                                                                \
    __F(maxTexture3D[0], MaxTexture3DWidth, 24, 16384)                                                                 \
    __F(maxTexture3D[1], MaxTexture3DHeight, 25, 16384)                                                                \
    __F(maxTexture3D[2], MaxTexture3DDepth, 26, 16384)
#define __MESH_PROPERTIES(__F) __MESH_INT_PROPERTIES(__F) __MESH_SIZE_PROPERTIES(__F) __MESH_ARRAY_PROPERTIES(__F)

#define __MESH_ATTRIBUTE(__field, __name, __number, __value) cudaDevAttr##__name = __number,
typedef enum cudaDeviceAttr { __MESH_PROPERTIES(__MESH_ATTRIBUTE) } cudaDeviceAttr;

#define __MESH_INT_FIELD(__field, __name, __number, __value) int __field;
#define __MESH_SIZE_FIELD(__field, __name, __number, __value) size_t __field;
typedef struct CUuuid_st { char bytes[16]; } cudaUUID_t;
typedef struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    size_t totalGlobalMem;
    int maxThreadsDim[3], maxGridSize[3];
    int maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3], maxTexture2DLinear[3];
    __MESH_INT_PROPERTIES(__MESH_INT_FIELD)
    __MESH_SIZE_PROPERTIES(__MESH_SIZE_FIELD)
} cudaDeviceProp;
