// Prefix sums over a tile or a coalesced group, in the order of rank.
#pragma once
#include <meshcc/combiners.h>

#ifdef __CUDA__
namespace cooperative_groups {

template <class _Group, class _Tp, class _Combine = plus<_Tp>>
__device__ _Tp inclusive_scan(const _Group &__group, _Tp __value, _Combine __combine = {}) {
    if constexpr (__is_base_of(thread_group, _Group)) {
        for (unsigned __step = 1; __step < __group.size(); __step *= 2) {
            _Tp __before = __group.shfl_up(__value, __step);
            if (__group.thread_rank() >= __step) __value = __combine(__before, __value);
        }
        return __value;
    } else {
        unsigned __warp = __group.thread_rank() / 32;
        __value = inclusive_scan(tiled_partition<32>(__group), __value, __combine);
        _Tp __before = __group.__across_warps(__value, 31, 0, __warp ? __warp - 1 : 0, __combine);
        return __warp ? (_Tp)__combine(__before, __value) : __value;
    }
}

// Rank 0 gets a value-initialised `_Tp`, for any `_Combine`.
template <class _Group, class _Tp, class _Combine = plus<_Tp>>
__device__ _Tp exclusive_scan(const _Group &__group, _Tp __value, _Combine __combine = {}) {
    __value = inclusive_scan(__group, __value, __combine);
    if constexpr (__is_base_of(thread_group, _Group)) {
        __value = __group.shfl_up(__value, 1);
    } else {
        unsigned __warp = __group.thread_rank() / 32;
        _Tp __of_last_warp = __group.__across_warps(__value, 31, __warp ? __warp - 1 : 0, 0, __combine);
        _Tp __of_last_lane = tiled_partition<32>(__group).shfl_up(__value, 1);
        __value = __mesh_lane() ? __of_last_lane : __of_last_warp;
    }
    return __group.thread_rank() ? __value : _Tp{};
}

}  // namespace cooperative_groups
#endif
