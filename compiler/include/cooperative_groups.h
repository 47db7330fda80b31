// Groups of threads: the block, its tiles, the converged lanes, and the grid.
#pragma once
#define _COOPERATIVE_GROUPS_H_
#include <cuda_runtime.h>

#ifdef __CUDA__
#include <cfloat>   // programs rely on getting these two from this header
#include <cstdint>

#include <meshcc/groups.h>
#include <meshcc/tiles.h>

namespace cooperative_groups {

template <class _Group> __device__ void sync(const _Group &__group) { __group.sync(); }
template <class _Group> __device__ void synchronize(const _Group &__group) { __group.sync(); }
template <class _Group> __device__ auto thread_rank(const _Group &__group) { return __group.thread_rank(); }
template <class _Group> __device__ auto group_size(const _Group &__group) { return __group.size(); }

template <class _Group, class _Function, class... _Args>
__device__ void invoke_one(const _Group &__group, _Function &&__function, _Args &&...__args) {
    if (__group.thread_rank() == 0) __function(static_cast<_Args &&>(__args)...);
}
template <class _Group, class _Function, class... _Args>
__device__ auto invoke_one_broadcast(const _Group &__group, _Function &&__function, _Args &&...__args) {
    __remove_cvref(decltype(__function(static_cast<_Args &&>(__args)...))) __result{};
    if (__group.thread_rank() == 0) __result = __function(static_cast<_Args &&>(__args)...);
    return __group.shfl(__result, 0);
}

}  // namespace cooperative_groups
#endif
