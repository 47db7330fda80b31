// Atomics. They are templates so that a program's own atomicAdd for doubles, written for old GPUs, does not conflict.
#pragma once
#include <meshcc/threads.h>

// The frontend takes the operation from the end of the name.
#define __MESH_OPERATION(__operation) template <class _Tp> __device__ _Tp __mesh_atomic_##__operation(void *, _Tp);
__MESH_OPERATION(add) __MESH_OPERATION(fadd) __MESH_OPERATION(exch) __MESH_OPERATION(inc) __MESH_OPERATION(dec)
__MESH_OPERATION(smin) __MESH_OPERATION(smax) __MESH_OPERATION(umin) __MESH_OPERATION(umax)
__MESH_OPERATION(and) __MESH_OPERATION(or) __MESH_OPERATION(xor)
template <class _Tp> __device__ _Tp __mesh_atomic_cas(void *, _Tp, _Tp);

#define __MESH_ATOMIC_AS(__name, _Tp, __operation, __operand)                                                          \
    __MESH_ON_DEVICE _Tp __name(_Tp *__p, _Tp __a) { return __mesh_atomic_##__operation<_Tp>(__p, __operand); }
#define __MESH_ATOMIC(__name, _Tp, __operation) __MESH_ATOMIC_AS(__name, _Tp, __operation, __a)
#define __MESH_INTEGER_ATOMICS(_Tp, __least, __greatest)                                                               \
    __MESH_ATOMIC(atomicAdd, _Tp, add) __MESH_ATOMIC_AS(atomicSub, _Tp, add, -__a)                                     \
    __MESH_ATOMIC(atomicMin, _Tp, __least) __MESH_ATOMIC(atomicMax, _Tp, __greatest)                                   \
    __MESH_ATOMIC(atomicAnd, _Tp, and) __MESH_ATOMIC(atomicOr, _Tp, or) __MESH_ATOMIC(atomicXor, _Tp, xor)             \
    __MESH_ATOMIC(atomicExch, _Tp, exch)                                                                               \
    __MESH_ON_DEVICE _Tp atomicCAS(_Tp *__p, _Tp __old, _Tp __a) { return __mesh_atomic_cas(__p, __old, __a); }
__MESH_INTEGER_ATOMICS(int, smin, smax) __MESH_INTEGER_ATOMICS(unsigned, umin, umax)
__MESH_INTEGER_ATOMICS(long long, smin, smax) __MESH_INTEGER_ATOMICS(unsigned long long, umin, umax)
__MESH_ATOMIC(atomicInc, unsigned, inc) __MESH_ATOMIC(atomicDec, unsigned, dec)
__MESH_ATOMIC(atomicAdd, float, fadd) __MESH_ATOMIC(atomicAdd, double, fadd) __MESH_ATOMIC(atomicExch, float, exch)

__MESH_ON_DEVICE unsigned short atomicCAS(unsigned short *__p, unsigned short __old, unsigned short __a) {
    unsigned __shift = 8 * ((size_t)__p & 2), *__word = (unsigned *)((char *)__p - __shift / 8);
    unsigned __seen = *(volatile unsigned *)__word, __expected;
    do {
        __expected = __seen;
        if ((unsigned short)(__seen >> __shift) != __old) break;
        __seen = atomicCAS(__word, __expected, (__seen & ~(0xffffu << __shift)) | (unsigned)__a << __shift);
    } while (__seen != __expected);
    return __seen >> __shift;
}

// Objects of 16 bytes. library/wide_atomics.cuh defines the three functions.
extern "C" __device__ void __mesh_load_16_bytes(void *__result, const volatile void *__p);
extern "C" __device__ void __mesh_store_16_bytes(volatile void *__p, const void *__value);
extern "C" __device__ void __mesh_exchange_16_bytes(void *__old, volatile void *__p, const void *__expected, const void *__desired);
template <class _Tp> using __mesh_if_wide = typename __mesh_only_if<sizeof(_Tp) == 16 && alignof(_Tp) >= 16, _Tp>::type;
template <class _Tp> __device__ __mesh_if_wide<_Tp> atomicExch(_Tp *__p, _Tp __a) {
    _Tp __old = __a;
    __mesh_exchange_16_bytes(&__old, __p, nullptr, &__a);
    return __old;
}
template <class _Tp> __device__ __mesh_if_wide<_Tp> atomicCAS(_Tp *__p, _Tp __expected, _Tp __a) {
    _Tp __old = __a;
    __mesh_exchange_16_bytes(&__old, __p, &__expected, &__a);
    return __old;
}

// Each element is atomic by itself, as in CUDA.
__MESH_ON_DEVICE float2 atomicAdd(float2 *__p, float2 __a) { return {atomicAdd(&__p->x, __a.x), atomicAdd(&__p->y, __a.y)}; }
__MESH_ON_DEVICE float4 atomicAdd(float4 *__p, float4 __a) {
    return {atomicAdd(&__p->x, __a.x), atomicAdd(&__p->y, __a.y), atomicAdd(&__p->z, __a.z), atomicAdd(&__p->w, __a.w)};
}

// There is one device and one memory, so every scope is the same.
#define __MESH_SCOPED(__name)                                                                                          \
    template <class... _Args> __device__ auto __name##_block(_Args... __args) { return __name(__args...); }            \
    template <class... _Args> __device__ auto __name##_system(_Args... __args) { return __name(__args...); }
__MESH_SCOPED(atomicAdd) __MESH_SCOPED(atomicSub) __MESH_SCOPED(atomicMin) __MESH_SCOPED(atomicMax)
__MESH_SCOPED(atomicAnd) __MESH_SCOPED(atomicOr) __MESH_SCOPED(atomicXor) __MESH_SCOPED(atomicExch)
__MESH_SCOPED(atomicCAS) __MESH_SCOPED(atomicInc) __MESH_SCOPED(atomicDec)
