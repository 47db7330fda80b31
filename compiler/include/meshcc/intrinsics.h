// Bit and cast intrinsics.
#pragma once
#include <math.h>
#include <meshcc/base.h>

// The frontend turns a call of __mesh_instruction_NAME into that instruction of the ISA. An underscore stands for a dot.
#define __MESH_INSTRUCTION(__name) template <class _Tp, class... _Rest> __device__ _Tp __mesh_instruction_##__name(_Tp, _Rest...);
__MESH_INSTRUCTION(smulh) __MESH_INSTRUCTION(umulh) __MESH_INSTRUCTION(smulh_d) __MESH_INSTRUCTION(umulh_d)
__MESH_INSTRUCTION(fadd) __MESH_INSTRUCTION(fsub) __MESH_INSTRUCTION(fmul) __MESH_INSTRUCTION(fdiv)
__MESH_INSTRUCTION(fadd_d) __MESH_INSTRUCTION(fsub_d) __MESH_INSTRUCTION(fmul_d) __MESH_INSTRUCTION(cbrt_d)

// A quotient that is correctly rounded even with --use_fast_math, and an operand or a result as --ftz leaves it.
template <class _Tp> __MESH_BOTH _Tp __mesh_divide(_Tp __a, _Tp __b) { return __a / __b; }
template <class _Tp> __MESH_BOTH _Tp __mesh_flush(_Tp __a) { return __a; }
#ifdef __MESH_RELAXED_FLOATS
__MESH_DEVICE float __mesh_divide(float __a, float __b) { return __mesh_instruction_fdiv(__a, __b); }
__MESH_DEVICE float __mesh_flush(float __a) { return __mesh_instruction_fadd(__a, -0.0f); }
#endif

__MESH_INLINE int __float_as_int(float __a) { return __builtin_bit_cast(int, __a); }
__MESH_INLINE unsigned __float_as_uint(float __a) { return __builtin_bit_cast(unsigned, __a); }
__MESH_INLINE float __int_as_float(int __a) { return __builtin_bit_cast(float, __a); }
__MESH_INLINE float __uint_as_float(unsigned __a) { return __builtin_bit_cast(float, __a); }
__MESH_INLINE long long __double_as_longlong(double __a) { return __builtin_bit_cast(long long, __a); }
__MESH_INLINE double __longlong_as_double(long long __a) { return __builtin_bit_cast(double, __a); }
__MESH_INLINE int __double2hiint(double __a) { return __double_as_longlong(__a) >> 32; }
__MESH_INLINE int __double2loint(double __a) { return __double_as_longlong(__a); }
__MESH_INLINE double __hiloint2double(int __high, int __low) { return __longlong_as_double((long long)__high << 32 | (unsigned)__low); }

__MESH_INLINE int __popc(unsigned __a) { return __builtin_popcount(__a); }
__MESH_INLINE int __popcll(unsigned long long __a) { return __builtin_popcountll(__a); }
__MESH_INLINE int __clz(int __a) { return __builtin_clzg((unsigned)__a, 32); }
__MESH_INLINE int __clzll(long long __a) { return __builtin_clzg((unsigned long long)__a, 64); }
__MESH_INLINE int __ffs(int __a) { return 32 - __clz(__a & -(unsigned)__a); }
__MESH_INLINE int __ffsll(long long __a) { return 64 - __clzll(__a & -(unsigned long long)__a); }
__MESH_INLINE unsigned __brev(unsigned __a) { return __builtin_bitreverse32(__a); }
__MESH_INLINE unsigned long long __brevll(unsigned long long __a) { return __builtin_bitreverse64(__a); }
__MESH_INLINE int __mul24(int __a, int __b) { return ((int)((unsigned)__a << 8) >> 8) * (unsigned)((int)((unsigned)__b << 8) >> 8); }
__MESH_INLINE unsigned __umul24(unsigned __a, unsigned __b) { return (__a & 0xffffff) * (__b & 0xffffff); }
__MESH_DEVICE int __mulhi(int __a, int __b) { return __mesh_instruction_smulh(__a, __b); }
__MESH_DEVICE unsigned __umulhi(unsigned __a, unsigned __b) { return __mesh_instruction_umulh(__a, __b); }
__MESH_DEVICE long long __mul64hi(long long __a, long long __b) { return __mesh_instruction_smulh_d(__a, __b); }
__MESH_DEVICE unsigned long long __umul64hi(unsigned long long __a, unsigned long long __b) {
    return __mesh_instruction_umulh_d(__a, __b);
}
__MESH_INLINE unsigned __sad(int __a, int __b, unsigned __c) { return (__a > __b ? (unsigned)__a - __b : (unsigned)__b - __a) + __c; }
__MESH_INLINE unsigned __usad(unsigned __a, unsigned __b, unsigned __c) { return (__a > __b ? __a - __b : __b - __a) + __c; }
__MESH_INLINE int __hadd(int __a, int __b) { return (__a & __b) + ((__a ^ __b) >> 1); }
__MESH_INLINE int __rhadd(int __a, int __b) { return (__a | __b) - ((__a ^ __b) >> 1); }
__MESH_INLINE unsigned __uhadd(unsigned __a, unsigned __b) { return (__a & __b) + ((__a ^ __b) >> 1); }
__MESH_INLINE unsigned __urhadd(unsigned __a, unsigned __b) { return (__a | __b) - ((__a ^ __b) >> 1); }
__MESH_INLINE unsigned __funnelshift_l(unsigned __low, unsigned __high, unsigned __n) { return ((unsigned long long)__high << 32 | __low) << (__n & 31) >> 32; }
__MESH_INLINE unsigned __funnelshift_r(unsigned __low, unsigned __high, unsigned __n) { return ((unsigned long long)__high << 32 | __low) >> (__n & 31); }
__MESH_INLINE unsigned __funnelshift_lc(unsigned __low, unsigned __high, unsigned __n) { return __n < 32 ? __funnelshift_l(__low, __high, __n) : __low; }
__MESH_INLINE unsigned __funnelshift_rc(unsigned __low, unsigned __high, unsigned __n) { return __n < 32 ? __funnelshift_r(__low, __high, __n) : __high; }
__MESH_INLINE unsigned short __nv_bswap16(unsigned short __a) { return __builtin_bswap16(__a); }
__MESH_INLINE unsigned __nv_bswap32(unsigned __a) { return __builtin_bswap32(__a); }
__MESH_INLINE unsigned long long __nv_bswap64(unsigned long long __a) { return __builtin_bswap64(__a); }
// Returns the index of the `__n`th set bit from `__base`, counting downwards if `__n` is negative, or all ones if there
// is none.
__MESH_INLINE unsigned __fns(unsigned __mask, unsigned __base, int __n) {
    if (__n == 0) return __mask >> __base & 1 ? __base : ~0u;
    unsigned __left = __n > 0 ? __mask >> __base : __brev(__mask) >> (31 - __base);
    for (unsigned __skipped = (__n > 0 ? __n : -(unsigned)__n) - 1; __skipped && __left; __skipped--) __left &= __left - 1;
    if (!__left) return ~0u;
    return __n > 0 ? __base + (__ffs(__left) - 1) : __base - (__ffs(__left) - 1);
}
__MESH_INLINE unsigned __byte_perm(unsigned __a, unsigned __b, unsigned __selector) {
    unsigned __result = 0;
    for (int __k = 0; __k < 4; __k++) {
        unsigned __which = __selector >> 4 * __k & 7;
        __result |= ((__which < 4 ? __a : __b) >> 8 * (__which & 3) & 255) << 8 * __k;
    }
    return __result;
}

__device__ void __mesh_fence();

// Every load is the same on this machine, so the cache hints are plain accesses.
#define __MESH_LOAD(__name) template <class _Tp> __device__ _Tp __name(const _Tp *__p) { return *__p; }
#define __MESH_STORE(__name) template <class _Tp, class _Up> __device__ void __name(_Tp *__p, _Up __a) { *__p = __a; }
__MESH_LOAD(__ldg) __MESH_LOAD(__ldca) __MESH_LOAD(__ldcg) __MESH_LOAD(__ldcs) __MESH_LOAD(__ldlu)
__MESH_STORE(__stwb) __MESH_STORE(__stcg) __MESH_STORE(__stcs) __MESH_STORE(__stwt)
template <class _Tp> __device__ _Tp __ldcv(const _Tp *__p) {
    if constexpr (__is_scalar(_Tp)) return *(const volatile _Tp *)__p;
    __mesh_fence();  // no load is moved or reused across it
    return *__p;
}

// The high word of a pointer is its segment. frontend/importer/address_spaces.py has the two functions without a body.
struct __mesh_grid_constant { const __mesh_grid_constant *__next; const char *__start; size_t __size; };
extern "C" __device__ const __mesh_grid_constant *__mesh_get_grid_constants();
extern "C" __device__ bool __mesh_is_constant(const void *);
__MESH_DEVICE unsigned __isConstant(const void *__p) { return __mesh_is_constant(__p); }
__MESH_DEVICE unsigned __isGridConstant(const void *__p) {
    const __mesh_grid_constant *__parameter = __mesh_get_grid_constants();
    while (__parameter && (size_t)__p - (size_t)__parameter->__start >= __parameter->__size) __parameter = __parameter->__next;
    return __parameter != nullptr;
}
__MESH_DEVICE unsigned __isLocal(const void *__p) { return (size_t)__p >> 32 == 0xfffe; }
__MESH_DEVICE unsigned __isShared(const void *__p) { return (size_t)__p >> 32 == 0xffff; }
__MESH_DEVICE unsigned __isGlobal(const void *__p) { return !__isLocal(__p) && !__isShared(__p) && !__isConstant(__p); }

// An address within shared or local memory, as PTX uses it, is the low word.
__MESH_DEVICE size_t __cvta_generic_to_shared(const void *__p) { return (unsigned)(size_t)__p; }
__MESH_DEVICE size_t __cvta_generic_to_local(const void *__p) { return (unsigned)(size_t)__p; }
__MESH_DEVICE size_t __cvta_generic_to_global(const void *__p) { return (size_t)__p; }
__MESH_DEVICE size_t __cvta_generic_to_constant(const void *__p) { return (size_t)__p; }
__MESH_DEVICE size_t __cvta_generic_to_grid_constant(const void *__p) { return __cvta_generic_to_local(__p); }
__MESH_DEVICE void *__cvta_shared_to_generic(size_t __a) { return (void *)((unsigned)__a | 0xffffull << 32); }
__MESH_DEVICE void *__cvta_local_to_generic(size_t __a) { return (void *)((unsigned)__a | 0xfffeull << 32); }
__MESH_DEVICE void *__cvta_global_to_generic(size_t __a) { return (void *)__a; }
__MESH_DEVICE void *__cvta_constant_to_generic(size_t __a) { return (void *)__a; }
__MESH_DEVICE void *__cvta_grid_constant_to_generic(size_t __a) { return __cvta_local_to_generic(__a); }
