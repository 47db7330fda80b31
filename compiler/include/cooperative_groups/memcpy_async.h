// A collective copy. It completes immediately, so a wait is only a barrier.
#pragma once
#include <cooperative_groups.h>

#ifdef __CUDA__
namespace cooperative_groups {

template <class _Tp> struct __copy_unit { typedef _Tp type; };
template <> struct __copy_unit<void> { typedef char type; };

template <class _Group, class _Tp> __device__ void memcpy_async(const _Group &__group, _Tp *__to, const _Tp *__from, size_t __bytes) {
    typedef typename __copy_unit<_Tp>::type _Unit;
    unsigned __unit_count = __bytes / sizeof(_Unit);
    for (unsigned __k = __group.thread_rank(); __k < __unit_count; __k += __group.size()) ((_Unit *)__to)[__k] = ((const _Unit *)__from)[__k];
    for (unsigned __k = __unit_count * sizeof(_Unit); __k < __bytes && __group.thread_rank() == 0; __k++) ((char *)__to)[__k] = ((const char *)__from)[__k];
}
template <class _Group, class _Tp>
__device__ void memcpy_async(const _Group &__group, _Tp *__to, size_t __capacity, const _Tp *__from, size_t __count) {
    memcpy_async(__group, __to, __from, (__capacity < __count ? __capacity : __count) * sizeof(_Tp));
}
template <class _Group> __device__ void wait(const _Group &__group) { __group.sync(); }
template <unsigned, class _Group> __device__ void wait_prior(const _Group &__group) { __group.sync(); }

}  // namespace cooperative_groups
#endif
