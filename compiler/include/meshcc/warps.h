// Votes, shuffles, matches and reductions within a warp.
#pragma once
#include <meshcc/threads.h>

__device__ unsigned __mesh_vote(unsigned __mask, int __vote);
__device__ unsigned __mesh_shuffle(unsigned __mask, unsigned __word, int __lane);
__device__ unsigned __mesh_converge();

__MESH_DEVICE int __mesh_lane() { return __mesh_thread_rank() % 32; }
__MESH_DEVICE unsigned __activemask() { return __mesh_converge(); }
__MESH_DEVICE void __syncwarp(unsigned __mask = ~0u) { __mesh_vote(__mask, 0); }
__MESH_DEVICE unsigned __ballot_sync(unsigned __mask, int __vote) { return __mesh_vote(__mask, __vote); }
__MESH_DEVICE int __any_sync(unsigned __mask, int __vote) { return __mesh_vote(__mask, __vote) != 0; }
__MESH_DEVICE int __all_sync(unsigned __mask, int __vote) { return __mesh_vote(__mask, !__vote) == 0; }
__MESH_DEVICE int __uni_sync(unsigned __mask, int __vote) { return __all_sync(__mask, __vote) | !__any_sync(__mask, __vote); }
__MESH_DEVICE unsigned __ballot(int __vote) { return __ballot_sync(__activemask(), __vote); }
__MESH_DEVICE int __any(int __vote) { return __any_sync(__activemask(), __vote); }
__MESH_DEVICE int __all(int __vote) { return __all_sync(__activemask(), __vote); }

template <class _Tp> __device__ _Tp __mesh_from_lane(unsigned __mask, _Tp __value, int __lane) {
    static_assert(sizeof(_Tp) <= 32, "a shuffle moves at most 32 bytes");
    unsigned __words[(sizeof(_Tp) + 3) / 4] = {};
    __builtin_memcpy(__words, &__value, sizeof(_Tp));
    __words[0] = __mesh_shuffle(__mask, __words[0], __lane);
    for (unsigned __k = 1; __k < sizeof __words / 4; __k++) __words[__k] = __mesh_shuffle(__mask, __words[__k], __lane);
    __builtin_memcpy(&__value, __words, sizeof(_Tp));
    return __value;
}

// CUDA has no overloads for types narrower than int, so those are promoted.
template <class _Tp, bool = !__is_class(_Tp) && !__is_union(_Tp) && __is_convertible(_Tp, int)> struct __mesh_promotion { typedef _Tp type; };
template <class _Tp> struct __mesh_promotion<_Tp, true> { typedef decltype(+_Tp()) type; };
template <class _Tp> using __mesh_promoted = typename __mesh_promotion<_Tp>::type;

#define __MESH_SHUFFLE(__name, _Offset, __source)                                                                      \
    template <class _Tp>                                                                                               \
    __device__ __mesh_promoted<_Tp> __name##_sync(unsigned __mask, _Tp __value, _Offset __n, int __width = 32) {       \
        int __lane = __mesh_lane(), __first = __lane & -__width;                                                       \
        return __mesh_from_lane<__mesh_promoted<_Tp>>(__mask, __value, __source);                                      \
    }                                                                                                                  \
    template <class _Tp> __device__ __mesh_promoted<_Tp> __name(_Tp __value, _Offset __n, int __width = 32) {          \
        return __name##_sync(__activemask(), __value, __n, __width);                                                   \
    }
__MESH_SHUFFLE(__shfl, int, __first + (__n & (__width - 1)))
__MESH_SHUFFLE(__shfl_up, unsigned, __lane - (int)(__n & 31) < __first ? __lane : __lane - (int)(__n & 31))
__MESH_SHUFFLE(__shfl_down, unsigned, __lane + (int)(__n & 31) >= __first + __width ? __lane : __lane + (int)(__n & 31))
__MESH_SHUFFLE(__shfl_xor, int, (__lane ^ (__n & 31)) >= __first + __width ? __lane : __lane ^ (__n & 31))

// These visit each lane of the mask that is still running.
#define __MESH_EACH_LANE(__mask) for (unsigned __left = __mesh_vote(__mask, 1); __left; __left &= __left - 1)

// Floats match by their bits: a NaN matches itself, and -0 is not +0.
template <class _Tp> __device__ _Tp __mesh_as_matched(_Tp __value) { return __value; }
__MESH_DEVICE unsigned __mesh_as_matched(float __value) { return __float_as_uint(__value); }
__MESH_DEVICE long long __mesh_as_matched(double __value) { return __double_as_longlong(__value); }
template <class _Tp> __device__ unsigned __match_any_sync(unsigned __mask, _Tp __value) {
    auto __own = __mesh_as_matched(__value);
    unsigned __same = 0;
    __MESH_EACH_LANE(__mask) __same |= (__mesh_from_lane(__mask, __own, __ffs(__left) - 1) == __own) * (__left & -__left);
    return __same;
}
template <class _Tp> __device__ unsigned __match_all_sync(unsigned __mask, _Tp __value, int *__all_same) {
    *__all_same = __match_any_sync(__mask, __value) == __mesh_vote(__mask, 1);
    return *__all_same ? __mask : 0;
}

#define __MESH_WARP_REDUCE(__name, _Result, __combined)                                                                \
    template <class _Tp, class _Up = _Result> __device__ _Up __reduce_##__name##_sync(unsigned __mask, _Tp __value) {  \
        _Up __a = 0;                                                                                                   \
        bool __started = false;                                                                                        \
        __MESH_EACH_LANE(__mask) {                                                                                     \
            _Up __b = __mesh_from_lane<_Up>(__mask, __value, __ffs(__left) - 1);                                       \
            __a = __started ? __combined : __b, __started = true;                                                      \
        }                                                                                                              \
        return __a;                                                                                                    \
    }
__MESH_WARP_REDUCE(add, __mesh_promoted<_Tp>, __a + __b)
__MESH_WARP_REDUCE(min, __mesh_promoted<_Tp>, __a < __b ? __a : __b)
__MESH_WARP_REDUCE(max, __mesh_promoted<_Tp>, __a > __b ? __a : __b)
__MESH_WARP_REDUCE(and, decltype(_Tp() & 0u), __a & __b)
__MESH_WARP_REDUCE(or, decltype(_Tp() | 0u), __a | __b)
__MESH_WARP_REDUCE(xor, decltype(_Tp() ^ 0u), __a ^ __b)
