// nvcc's __nv_atomic functions, on objects of up to 16 bytes. See frontend/optional_headers.py.
//
// There is one memory, so all scopes are the same. An order that is not relaxed adds fences.
#pragma once
#include <cuda_runtime.h>

enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };

// The guard's lifetime encloses one access.
struct __mesh_fence_guard {
    int __order;
    __device__ explicit __mesh_fence_guard(int __memory_order) : __order(__memory_order) {
        if (__order >= __NV_ATOMIC_RELEASE) __mesh_fence();
    }
    __device__ ~__mesh_fence_guard() {
        if (__order != __NV_ATOMIC_RELAXED && __order != __NV_ATOMIC_RELEASE) __mesh_fence();
    }
};

template <int _Size> struct __mesh_bits_of_size { static_assert(_Size < 0, "an atomic object has 1, 2, 4, 8 or 16 bytes"); };
template <> struct __mesh_bits_of_size<1> { typedef unsigned char type; };
template <> struct __mesh_bits_of_size<2> { typedef unsigned short type; };
template <> struct __mesh_bits_of_size<4> { typedef unsigned type; };
template <> struct __mesh_bits_of_size<8> { typedef unsigned long long type; };
template <> struct __mesh_bits_of_size<16> { typedef unsigned __int128 type; };
template <class _Tp> using __mesh_bits = typename __mesh_bits_of_size<sizeof(_Tp)>::type;
// An operand is converted to the type of the object, and takes no part in deduction.
template <class _Tp> using __mesh_operand = typename std::remove_cv<_Tp>::type;
#define __MESH_ORDER_AND_SCOPE int __order, int = __NV_THREAD_SCOPE_SYSTEM

__MESH_DEVICE void __nv_atomic_thread_fence(__MESH_ORDER_AND_SCOPE) {
    if (__order != __NV_ATOMIC_RELAXED) __mesh_fence();
}

template <class _Tp> __device__ __mesh_operand<_Tp> __nv_atomic_load_n(_Tp *__p, __MESH_ORDER_AND_SCOPE) {
    __mesh_fence_guard __guard(__order);
    __mesh_bits<_Tp> __bits;
    if constexpr (sizeof(_Tp) == 16) __mesh_load_16_bytes(&__bits, __p);
    else __bits = *(const volatile __mesh_bits<_Tp> *)__p;
    return __builtin_bit_cast(__mesh_operand<_Tp>, __bits);
}
template <class _Tp> __device__ void __nv_atomic_store_n(_Tp *__p, __mesh_operand<_Tp> __value, __MESH_ORDER_AND_SCOPE) {
    __mesh_fence_guard __guard(__order);
    auto __bits = __builtin_bit_cast(__mesh_bits<_Tp>, __value);
    if constexpr (sizeof(_Tp) == 16) __mesh_store_16_bytes(__p, &__bits);
    else *(volatile __mesh_bits<_Tp> *)__p = __bits;
}
template <class _Tp>
__device__ __mesh_operand<_Tp> __nv_atomic_exchange_n(_Tp *__p, __mesh_operand<_Tp> __value, __MESH_ORDER_AND_SCOPE) {
    __mesh_fence_guard __guard(__order);
    return __builtin_bit_cast(__mesh_operand<_Tp>, atomicExch((__mesh_bits<_Tp> *)__p, __builtin_bit_cast(__mesh_bits<_Tp>, __value)));
}
template <class _Tp>
__device__ bool __nv_atomic_compare_exchange_n(_Tp *__p, __mesh_operand<_Tp> *__expected, __mesh_operand<_Tp> __desired, bool,
                                               int __success_order, __MESH_ORDER_AND_SCOPE) {
    __mesh_fence_guard __success_guard(__success_order), __failure_guard(__order);
    auto __expected_bits = __builtin_bit_cast(__mesh_bits<_Tp>, *__expected);
    auto __old_bits = atomicCAS((__mesh_bits<_Tp> *)__p, __expected_bits, __builtin_bit_cast(__mesh_bits<_Tp>, __desired));
    if (__old_bits == __expected_bits) return true;
    *__expected = __builtin_bit_cast(__mesh_operand<_Tp>, __old_bits);
    return false;
}

// The generic forms pass values by address.
template <class _Tp> __device__ void __nv_atomic_load(_Tp *__p, __mesh_operand<_Tp> *__result, __MESH_ORDER_AND_SCOPE) {
    *__result = __nv_atomic_load_n(__p, __order);
}
template <class _Tp> __device__ void __nv_atomic_store(_Tp *__p, const __mesh_operand<_Tp> *__value, __MESH_ORDER_AND_SCOPE) {
    __nv_atomic_store_n(__p, *__value, __order);
}
template <class _Tp>
__device__ void __nv_atomic_exchange(_Tp *__p, const __mesh_operand<_Tp> *__value, __mesh_operand<_Tp> *__result, __MESH_ORDER_AND_SCOPE) {
    *__result = __nv_atomic_exchange_n(__p, *__value, __order);
}
template <class _Tp>
__device__ bool __nv_atomic_compare_exchange(_Tp *__p, __mesh_operand<_Tp> *__expected, const __mesh_operand<_Tp> *__desired,
                                             bool __is_weak, int __success_order, __MESH_ORDER_AND_SCOPE) {
    return __nv_atomic_compare_exchange_n(__p, __expected, *__desired, __is_weak, __success_order, __order);
}

#define __MESH_FETCH_OPERATION(__name, __on_unsigned, __on_signed, __on_float)                                         \
    template <class _Tp>                                                                                               \
    __device__ __mesh_operand<_Tp> __nv_atomic_fetch_##__name(_Tp *__address, __mesh_operand<_Tp> __a, __MESH_ORDER_AND_SCOPE) { \
        static_assert(sizeof(_Tp) == 4 || sizeof(_Tp) == 8, "this atomic needs a number of 4 or 8 bytes");             \
        __mesh_fence_guard __guard(__order);                                                                           \
        auto *__p = const_cast<__mesh_operand<_Tp> *>(__address);                                                      \
        if constexpr (__is_floating_point(_Tp)) return __on_float;                                                     \
        else if constexpr (__is_signed(_Tp)) return __on_signed;                                                       \
        else return __on_unsigned;                                                                                     \
    }                                                                                                                  \
    template <class _Tp> __device__ void __nv_atomic_##__name(_Tp *__p, __mesh_operand<_Tp> __a, __MESH_ORDER_AND_SCOPE) { \
        __nv_atomic_fetch_##__name(__p, __a, __order);                                                                 \
    }
#define __MESH_FETCH_SUM(__name, __addend)                                                                             \
    __MESH_FETCH_OPERATION(__name, __mesh_atomic_add(__p, __addend), __mesh_atomic_add(__p, __addend), atomicAdd(__p, __addend))
#define __MESH_FETCH_INTEGER(__name, __if_unsigned, __if_signed)                                                       \
    __MESH_FETCH_OPERATION(__name, __mesh_atomic_##__if_unsigned(__p, __a), __mesh_atomic_##__if_signed(__p, __a),     \
                           [] { static_assert(!__is_floating_point(_Tp), "this atomic needs an integer"); }())
__MESH_FETCH_SUM(add, __a) __MESH_FETCH_SUM(sub, -__a)
__MESH_FETCH_INTEGER(min, umin, smin) __MESH_FETCH_INTEGER(max, umax, smax)
__MESH_FETCH_INTEGER(and, and, and) __MESH_FETCH_INTEGER(or, or, or) __MESH_FETCH_INTEGER(xor, xor, xor)
