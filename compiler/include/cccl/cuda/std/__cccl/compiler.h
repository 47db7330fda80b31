// Thrust, CUB and libcu++ are the upstream libraries. The headers in this directory override a few of theirs.
//
// All three libraries detect the compiler here. User programs see nvcc's macros, but these libraries must detect clang.
#pragma once
#pragma push_macro("__NVCC__")
#undef __NVCC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")

// There is no NVTX profiler.
#ifndef CCCL_DISABLE_NVTX
#define CCCL_DISABLE_NVTX
#endif

// With relocatable device code, Thrust and CUB would launch kernels from the device.
#ifndef CCCL_DISABLE_CDP
#define CCCL_DISABLE_CDP
#endif

#ifdef __CUDA__
// A namespace can be inline only if its first declaration is.
namespace cooperative_groups { inline namespace __v1 {} }
// The libraries' code for compute capability 9.0 queries clusters, each of which is a single block here.
__MESH_DEVICE unsigned __isClusterShared(const void *__p) { return __isShared(__p); }
__MESH_DEVICE dim3 __clusterDim() { return {1, 1, 1}; }
__MESH_DEVICE dim3 __clusterGridDimInClusters() { return gridDim; }
__MESH_DEVICE dim3 __clusterIdx() { return blockIdx; }
__MESH_DEVICE dim3 __clusterRelativeBlockIdx() { return {0, 0, 0}; }
__MESH_DEVICE unsigned __clusterRelativeBlockRank() { return 0; }
__MESH_DEVICE unsigned __clusterSizeInBlocks() { return 1; }
__MESH_DEVICE void __cluster_barrier_arrive_relaxed() {}
__MESH_DEVICE void __cluster_barrier_wait() { __syncthreads(); }
// Only kernels for later GPUs call it.
__device__ void __barrier_sync_count(unsigned __barrier, unsigned __threads);
#endif
