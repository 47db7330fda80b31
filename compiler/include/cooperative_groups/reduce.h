// Reductions over a tile or a coalesced group. Every member gets the result.
#pragma once
#include <cooperative_groups/scan.h>

#ifdef __CUDA__
namespace cooperative_groups {

template <unsigned _Size, class _Parent, class _Tp, class _Combine>
__device__ auto reduce(const thread_block_tile<_Size, _Parent> &__tile, _Tp __given, _Combine __combine) {
    __remove_cvref(decltype(__combine(__given, __given))) __value = __given;
    if constexpr (_Size <= 32) {
        for (unsigned __step = _Size / 2; __step; __step /= 2) __value = __combine(__value, __tile.shfl_xor(__value, __step));
        return __value;
    } else {
        return __tile.__across_warps(reduce(tiled_partition<32>(__tile), __value, __combine), 0, 0, _Size / 32 - 1, __combine);
    }
}

template <class _Tp, class _Combine> __device__ auto reduce(const coalesced_group &__group, _Tp __given, _Combine __combine) {
    __remove_cvref(decltype(__combine(__given, __given))) __value = __given;
    return __group.shfl(inclusive_scan(__group, __value, __combine), __group.size() - 1);
}

template <class _Group, class _Tp, class _Up, class _Combine>
__device__ void reduce_store_async(const _Group &__group, _Tp *__result, _Up __value, _Combine __combine) {
    _Tp __total = reduce(__group, __value, __combine);
    if (__group.thread_rank() == 0) *__result = __total;
}

}  // namespace cooperative_groups
#endif
