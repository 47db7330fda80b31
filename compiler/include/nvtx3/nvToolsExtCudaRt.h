// NVTX names for CUDA's objects. They do nothing.
#pragma once
#include <driver_types.h>
#include <nvtx3/nvToolsExt.h>

__MESH_NVTX_TEXT(void, NameCudaDevice, , int __device, )
__MESH_NVTX_TEXT(void, NameCudaStream, , cudaStream_t __stream, )
__MESH_NVTX_TEXT(void, NameCudaEvent, , cudaEvent_t __event, )

#define nvtxNameCudaDevice nvtxNameCudaDeviceA
#define nvtxNameCudaStream nvtxNameCudaStreamA
#define nvtxNameCudaEvent nvtxNameCudaEventA
