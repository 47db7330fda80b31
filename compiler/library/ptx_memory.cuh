// PTX's spaces, atomics, fences and asynchronous copies. See ptx.cu.

#define SPACE(space, cuda) \
    PTX u64 ptx_cvta_##space##_u64(u64 a) { return (u64)__cvta_##cuda##_to_generic(a); } \
    PTX u64 ptx_cvta_to_##space##_u64(u64 a) { return __cvta_generic_to_##cuda((void *)a); }
SPACE(global, global) SPACE(shared, shared) SPACE(local, local) SPACE(const, constant)
PTX pred ptx_isspacep_global(u64 a) { return __isGlobal((void *)a); }
PTX pred ptx_isspacep_shared(u64 a) { return __isShared((void *)a); }
PTX pred ptx_isspacep_shared_cta(u64 a) { return __isShared((void *)a); }
PTX pred ptx_isspacep_shared_cluster(u64 a) { return __isShared((void *)a); }
PTX pred ptx_isspacep_local(u64 a) { return __isLocal((void *)a); }
PTX pred ptx_isspacep_const(u64 a) { return __isConstant((void *)a); }
PTX pred ptx_isspacep_param(u64 a) { return __isGridConstant((void *)a); }

#define ATOMIC(name, T, function) PTX T ptx_atom_##name##_##T(T *p, T a) { return function(p, a); }
#define ORDERED_ATOMICS(T) ATOMIC(add, T, atomicAdd) ATOMIC(min, T, atomicMin) ATOMIC(max, T, atomicMax)
#define ATOMICS(Signed, T) \
    ORDERED_ATOMICS(Signed) ORDERED_ATOMICS(T) \
    ATOMIC(and, T, atomicAnd) ATOMIC(or, T, atomicOr) ATOMIC(xor, T, atomicXor) ATOMIC(exch, T, atomicExch) \
    PTX T ptx_atom_cas_##T(T *p, T old, T a) { return atomicCAS(p, old, a); }
ATOMICS(s32, u32) ATOMICS(s64, u64)
ATOMIC(inc, u32, atomicInc) ATOMIC(dec, u32, atomicDec) ATOMIC(add, f32, atomicAdd) ATOMIC(add, f64, atomicAdd)
PTX u16 ptx_atom_cas_u16(u16 *p, u16 old, u16 a) { return atomicCAS(p, old, a); }
#define HALF_ATOMIC(T, Half) PTX T ptx_atom_add_##T(T *p, T a) { return AS(T, atomicAdd((Half *)p, AS(Half, a))); }
HALF_ATOMIC(f16, __half) HALF_ATOMIC(f16x2, __half2)
HALF_ATOMIC(bf16, __nv_bfloat16) HALF_ATOMIC(bf16x2, __nv_bfloat162)

#define FENCE(name) PTX void ptx_##name() { __threadfence(); }
FENCE(membar) FENCE(membar_gl) FENCE(fence) FENCE(fence_sc) FENCE(fence_acq_rel) FENCE(fence_acquire)
FENCE(fence_release) FENCE(fence_mbarrier_init_release) FENCE(fence_proxy_async) FENCE(fence_proxy_async_global)
FENCE(fence_proxy_async_shared_cta) FENCE(fence_proxy_async_shared_cluster)

// There are no caches.
PTX void ptx_prefetch(const void *p) {}
PTX void ptx_prefetchu(const void *p) {}
PTX void ptx_applypriority(const void *p, u32 size) {}
PTX void ptx_discard(const void *p, u32 size) {}
PTX u64 ptx_createpolicy_fractional_u64() { return 0; }
PTX u64 ptx_createpolicy_fractional_u64(f32 fraction) { return 0; }

// An asynchronous copy completes immediately, so waits are no-ops. A short source is padded with zeros.
static __device__ void copy_full(void *to, const void *from, u32 size) {
    if (size == 16) *(uint4 *)to = *(const uint4 *)from;
    else if (size == 8) *(uint2 *)to = *(const uint2 *)from;
    else *(u32 *)to = *(const u32 *)from;
}
static __device__ void copy_partial(void *to, const void *from, u32 size, u32 given) {
    if (given >= size) return copy_full(to, from, size);
    for (u32 k = 0; k < size / 4; k++) ((u32 *)to)[k] = 0;
    for (u32 k = 0; k < given; k++) ((u8 *)to)[k] = ((const u8 *)from)[k];
}
#define COPIES(cache) \
    PTX void ptx_cp_async_##cache(void *to, const void *from, u32 size) { copy_full(to, from, size); } \
    PTX void ptx_cp_async_##cache(void *to, const void *from, u32 size, u32 given) { copy_partial(to, from, size, given); }
COPIES(ca) COPIES(cg)
PTX void ptx_cp_async_commit_group() {}
PTX void ptx_cp_async_wait_group(u32 pending) {}
PTX void ptx_cp_async_wait_all() {}
