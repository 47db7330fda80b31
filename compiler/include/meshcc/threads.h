// Indices, barriers and fences. The frontend implements the functions here that have no body.
#pragma once
#include <meshcc/intrinsics.h>
#include <vector_types.h>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;

// clang has a __syncthreads of its own.
__device__ int __mesh_barrier_count(int __vote);
__device__ void __mesh_grid_barrier();
__device__ unsigned __mesh_is_cooperative();
__device__ long long __mesh_clock();

__MESH_DEVICE unsigned __mesh_thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__MESH_DEVICE long long clock64() { return __mesh_clock(); }
__MESH_DEVICE void __trap() { __builtin_trap(); }
__MESH_DEVICE void __brkpt() { __builtin_trap(); }
__MESH_DEVICE void __nanosleep(unsigned) {}
__MESH_DEVICE void __prof_trigger(int) {}
__MESH_DEVICE void __threadfence() { __mesh_fence(); }
__MESH_DEVICE void __threadfence_block() { __mesh_fence(); }
__MESH_DEVICE void __threadfence_system() { __mesh_fence(); }
__MESH_DEVICE int __syncthreads_count(int __vote) { return __mesh_barrier_count(__vote); }
__MESH_DEVICE int __syncthreads_or(int __vote) { return __mesh_barrier_count(__vote) != 0; }
__MESH_DEVICE int __syncthreads_and(int __vote) { return __mesh_barrier_count(!__vote) == 0; }

// A launch starts only after the one before it has ended, so a programmatic dependency is always satisfied.
__MESH_DEVICE void cudaGridDependencySynchronize() {}
__MESH_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {}
