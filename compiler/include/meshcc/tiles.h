// The cooperative groups whose size is a constant.
#pragma once
#include <meshcc/atomics.h>
#include <meshcc/groups.h>

namespace cooperative_groups {
inline namespace __v1 {

template <unsigned _Size> class __tile_in_warp : public thread_group {
    static __device__ unsigned __by_rank(unsigned __lanes) { return __lanes >> (__mesh_lane() & -_Size); }

  public:
    __device__ explicit __tile_in_warp(unsigned __index) : thread_group(__lanes_of_tile(_Size), _Size, __index) {}
    __device__ void sync() const { __syncwarp(__mask); }
    template <class _Tp> __device__ _Tp shfl(_Tp __a, int __n) const { return (_Tp)__shfl_sync(__mask, __a, __n, _Size); }
    template <class _Tp> __device__ _Tp shfl_up(_Tp __a, unsigned __n) const { return (_Tp)__shfl_up_sync(__mask, __a, __n, _Size); }
    template <class _Tp> __device__ _Tp shfl_down(_Tp __a, unsigned __n) const { return (_Tp)__shfl_down_sync(__mask, __a, __n, _Size); }
    template <class _Tp> __device__ _Tp shfl_xor(_Tp __a, unsigned __n) const { return (_Tp)__shfl_xor_sync(__mask, __a, __n, _Size); }
    __device__ int any(int __vote) const { return __any_sync(__mask, __vote); }
    __device__ int all(int __vote) const { return __all_sync(__mask, __vote); }
    __device__ unsigned ballot(int __vote) const { return __by_rank(__ballot_sync(__mask, __vote)); }
    template <class _Tp> __device__ unsigned match_any(_Tp __a) const { return __by_rank(__match_any_sync(__mask, __a)); }
    template <class _Tp> __device__ unsigned match_all(_Tp __a, int &__same) const { return __by_rank(__match_all_sync(__mask, __a, &__same)); }
};

// Tiles of several warps synchronize in shared memory, which holds a counter for each tile of each size, and a value
// for each warp.
struct __tile_memory {
    unsigned __arrivals[32];
    alignas(16) char __values[32][32];
};
template <int = 0> __device__ __tile_memory &__memory_of_tiles() {
    __shared__ __tile_memory __memory;
    return __memory;
}

template <unsigned _Size> class __tile_of_warps {
    static constexpr unsigned __warps = _Size / 32;

  public:
    __device__ explicit __tile_of_warps(unsigned) {}
    static __device__ unsigned thread_rank() { return __mesh_thread_rank() % _Size; }

    static __device__ void sync() {
        __threadfence_block();
        __syncwarp();
        if (__mesh_lane() == 0) {
            unsigned *__counter = &__memory_of_tiles().__arrivals[1024 / _Size + __mesh_thread_rank() / _Size];
            unsigned __generation = atomicAdd(__counter, 1) / __warps;
            while (atomicAdd(__counter, 0) / __warps == __generation) {}
        }
        __syncwarp();
    }

    // Combines, in order, the values of lane `__lane` in the tile's warps from `__first` to `__last`.
    template <class _Tp, class _Combine>
    static __device__ _Tp __across_warps(_Tp __value, int __lane, unsigned __first, unsigned __last, _Combine __combine) {
        static_assert(sizeof(_Tp) <= 32, "a tile passes at most 32 bytes");
        auto *__values = __memory_of_tiles().__values + __mesh_thread_rank() / _Size * __warps;
        if (__mesh_lane() == __lane) *(_Tp *)__values[thread_rank() / 32] = __value;
        sync();
        __value = *(_Tp *)__values[__first];
        for (unsigned __warp = __first + 1; __warp <= __last; __warp++) __value = __combine(__value, *(_Tp *)__values[__warp]);
        sync();
        return __value;
    }

    template <class _Tp> static __device__ _Tp shfl(_Tp __a, unsigned __n) {
        return __across_warps(__a, __n % 32, __n % _Size / 32, 0, [](_Tp __only, _Tp) { return __only; });
    }
    static __device__ int any(int __vote) {
        return __across_warps(__any_sync(~0u, __vote), 0, 0, __warps - 1, [](int __a, int __b) { return __a | __b; });
    }
    static __device__ int all(int __vote) { return !any(!__vote); }
};

template <unsigned _Size, bool = (_Size > 32)> struct __tile_kind { typedef __tile_in_warp<_Size> type; };
template <unsigned _Size> struct __tile_kind<_Size, true> { typedef __tile_of_warps<_Size> type; };

template <unsigned _Size, class _Parent = void> class thread_block_tile : public __tile_kind<_Size>::type {
    static_assert(_Size && _Size <= 1024 && (_Size & (_Size - 1)) == 0, "a tile is a power of two of at most 1,024 threads");
    unsigned __parent_size, __parent_rank;

  public:
    __device__ explicit thread_block_tile(unsigned __count, unsigned __index)
        : __tile_kind<_Size>::type(__index % _Size), __parent_size(__count), __parent_rank(__index) {}
    template <class _Other> __device__ thread_block_tile(const thread_block_tile<_Size, _Other> &__tile)
        : thread_block_tile(__tile.meta_group_size() * _Size, __tile.meta_group_rank() * _Size + __tile.thread_rank()) {}
    static constexpr __device__ unsigned size() { return _Size; }
    static constexpr __device__ unsigned num_threads() { return _Size; }
    __device__ unsigned meta_group_rank() const { return __parent_rank / _Size; }
    __device__ unsigned meta_group_size() const { return (__parent_size + _Size - 1) / _Size; }
};

template <unsigned _Size, class _Parent> __device__ thread_block_tile<_Size, _Parent> tiled_partition(const _Parent &__parent) {
    static_assert(!__is_same(_Parent, coalesced_group), "the tiles of a coalesced group take their size as an argument");
    if constexpr (_Size > 32 && __is_same(_Parent, thread_block)) {
        __syncthreads();
        if (__mesh_thread_rank() < 32) __memory_of_tiles().__arrivals[__mesh_thread_rank()] = 0;
        __syncthreads();
    }
    return thread_block_tile<_Size, _Parent>(__parent.size(), __parent.thread_rank());
}
__MESH_DEVICE thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

// Older GPUs require the program to reserve memory for large tiles.
template <unsigned = 1024, unsigned = 1024> struct block_tile_memory {};
template <unsigned _First, unsigned _Second> __device__ thread_block this_thread_block(block_tile_memory<_First, _Second> &) { return {}; }
namespace experimental {
using cooperative_groups::block_tile_memory, cooperative_groups::this_thread_block, cooperative_groups::tiled_partition;
}

}  // namespace __v1
}  // namespace cooperative_groups
