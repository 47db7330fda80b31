// The cooperative groups whose size is known only at run time.
#pragma once
#include <meshcc/warps.h>

namespace cooperative_groups {
inline namespace __v1 {  // libcu++ declares the groups in it

// Returns the lanes of `__mask` whose ranks are in the same group of `__size` consecutive ranks as `__rank`.
__MESH_DEVICE unsigned __lanes_of_run(unsigned __mask, unsigned __rank, unsigned __size) {
    unsigned __run = 0;
    for (unsigned __k = 0; __mask; __mask &= __mask - 1, __k++)
        if (__k / __size == __rank / __size) __run |= __mask & -__mask;
    return __run;
}
__MESH_DEVICE unsigned __lanes_of_tile(unsigned __size) { return ~0u >> (32 - __size) << (__mesh_lane() & -__size); }

// Arriving does nothing here, and waiting is the whole barrier.
#define __MESH_SPLIT_BARRIER                                                                                           \
    struct arrival_token {};                                                                                           \
    static __device__ arrival_token barrier_arrive() { return {}; }                                                    \
    static __device__ void barrier_wait(arrival_token && = {}) { sync(); }

class thread_group {
  public:
    unsigned __mask, __size, __rank;  // a mask of 0 is the whole block

    __device__ thread_group(unsigned __lanes, unsigned __count, unsigned __index) : __mask(__lanes), __size(__count), __rank(__index) {}
    __device__ unsigned size() const { return __size; }
    __device__ unsigned num_threads() const { return __size; }
    __device__ unsigned thread_rank() const { return __rank; }
    __device__ void sync() const { __mask ? __syncwarp(__mask) : __syncthreads(); }
};

class thread_block : public thread_group {
  public:
    __device__ thread_block() : thread_group(0, blockDim.x * blockDim.y * blockDim.z, __mesh_thread_rank()) {}
    static __device__ unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static __device__ unsigned num_threads() { return size(); }
    static __device__ unsigned thread_rank() { return __mesh_thread_rank(); }
    static __device__ void sync() { __syncthreads(); }
    static __device__ dim3 group_index() { return blockIdx; }
    static __device__ dim3 thread_index() { return threadIdx; }
    static __device__ dim3 group_dim() { return blockDim; }
    static __device__ dim3 dim_threads() { return blockDim; }
    __MESH_SPLIT_BARRIER
};

// Any lanes of one warp. Their ranks are in the order of the lanes.
class coalesced_group : public thread_group {
    unsigned __meta_rank, __meta_size;

    __device__ int __lane_of(unsigned __index) const { return __index < __size ? __fns(__mask, 0, __index + 1) : __mesh_lane(); }
    __device__ unsigned __by_rank(unsigned __lanes) const {
        unsigned __ranks = 0;
        for (unsigned __left = __mask, __k = 0; __left; __left &= __left - 1, __k++) __ranks |= ((__lanes & __left & -__left) != 0) << __k;
        return __ranks;
    }

  public:
    __device__ explicit coalesced_group(unsigned __lanes, unsigned __index = 0, unsigned __count = 1)
        : thread_group(__lanes, __popc(__lanes), __popc(__lanes & ~(~0u << __mesh_lane()))), __meta_rank(__index), __meta_size(__count) {}
    __device__ void sync() const { __syncwarp(__mask); }
    __device__ unsigned meta_group_rank() const { return __meta_rank; }
    __device__ unsigned meta_group_size() const { return __meta_size; }
    template <class _Tp> __device__ _Tp shfl(_Tp __a, int __n) const { return __mesh_from_lane(__mask, __a, __lane_of(__n % __size)); }
    template <class _Tp> __device__ _Tp shfl_up(_Tp __a, int __n) const { return __mesh_from_lane(__mask, __a, __lane_of(__rank - __n)); }
    template <class _Tp> __device__ _Tp shfl_down(_Tp __a, int __n) const { return __mesh_from_lane(__mask, __a, __lane_of(__rank + __n)); }
    __device__ int any(int __vote) const { return __any_sync(__mask, __vote); }
    __device__ int all(int __vote) const { return __all_sync(__mask, __vote); }
    __device__ unsigned ballot(int __vote) const { return __by_rank(__ballot_sync(__mask, __vote)); }
    template <class _Tp> __device__ unsigned match_any(_Tp __a) const { return __by_rank(__match_any_sync(__mask, __a)); }
    template <class _Tp> __device__ unsigned match_all(_Tp __a, int &__same) const { return __by_rank(__match_all_sync(__mask, __a, &__same)); }
};

class grid_group {
  public:
    static __device__ bool is_valid() { return __mesh_is_cooperative(); }
    static __device__ void sync() { __mesh_grid_barrier(); }
    static __device__ unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static __device__ unsigned long long block_rank() { return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static __device__ unsigned long long size() { return num_blocks() * thread_block::size(); }
    static __device__ unsigned long long num_threads() { return size(); }
    static __device__ unsigned long long thread_rank() { return block_rank() * thread_block::size() + __mesh_thread_rank(); }
    static __device__ dim3 group_dim() { return gridDim; }
    static __device__ dim3 dim_blocks() { return gridDim; }
    static __device__ dim3 block_index() { return blockIdx; }
    static __device__ dim3 dim_threads() { return {gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z}; }
    static __device__ dim3 thread_index() {
        return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z};
    }
    __MESH_SPLIT_BARRIER
};

__MESH_DEVICE thread_block this_thread_block() { return {}; }
__MESH_DEVICE grid_group this_grid() { return {}; }
__MESH_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

// A tile is a contiguous range of its parent's ranks. These tiles are at most a warp.
__MESH_DEVICE coalesced_group tiled_partition(const coalesced_group &__parent, unsigned __size) {
    unsigned __lanes = __lanes_of_run(__parent.__mask, __parent.__rank, __size);
    return coalesced_group(__lanes, __parent.__rank / __size, (__parent.__size + __size - 1) / __size);
}
__MESH_DEVICE thread_group tiled_partition(const thread_group &__parent, unsigned __size) {
    if (__parent.__mask) return tiled_partition(coalesced_group(__parent.__mask), __size);
    unsigned __left = __parent.__size - (__parent.__rank & -__size);
    return {__lanes_of_tile(__size), __left < __size ? __left : __size, __parent.__rank % __size};
}

// The parts are numbered in the order of their first lanes.
template <class _Group, class _Label> __device__ coalesced_group labeled_partition(const _Group &__parent, _Label __label) {
    unsigned __lanes = __match_any_sync(__parent.__mask, __label);
    unsigned __first = __lanes & -__lanes;
    unsigned __firsts = __ballot_sync(__parent.__mask, __first == 1u << __mesh_lane());
    return coalesced_group(__lanes, __popc(__firsts & (__first - 1)), __popc(__firsts));
}
template <class _Group> __device__ coalesced_group binary_partition(const _Group &__parent, bool __side) {
    unsigned __yes = __ballot_sync(__parent.__mask, __side), __no = __ballot_sync(__parent.__mask, !__side);
    return __yes && __no ? coalesced_group(__side ? __yes : __no, __side, 2) : coalesced_group(__yes | __no);
}

}  // namespace __v1
}  // namespace cooperative_groups
