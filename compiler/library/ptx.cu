// PTX's instructions, for `asm` statements. frontend/importer/ptx calls the one that has the instruction's name:
// `mul.hi.u32 d, a, b` is `d = ptx_mul_hi_u32(a, b)`, and a pointer stands for an operand in brackets.
//
// The importer lowers moves, loads and stores itself. It also handles these modifiers, so the names here omit them:
// spaces, scopes and orders of accesses; `rn`, `approx` and `full`; and those of ptx_modifiers.cuh. A routine that has
// one of these in its name is preferred. The importer treats `b32` as `u32`.
#include <cuda_fp8.h>

#define PTX __device__
#define HELPER extern "C" __device__

typedef bool pred;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
// 16-bit floats are passed as bit patterns.
typedef u16 f16, bf16;
typedef u32 f16x2, bf16x2, tf32;

#define AS(Half, bits) __builtin_bit_cast(Half, bits)

template <class T> constexpr u32 WIDTH = 8 * sizeof(T);
template <class T> constexpr bool IS_SIGNED = (T)-1 < 0;

#include "ptx_modifiers.cuh"
#include "ptx_integers.cuh"
#include "ptx_bits.cuh"
#include "ptx_floats.cuh"
#include "ptx_conversions.cuh"
#include "ptx_comparisons.cuh"
#include "ptx_memory.cuh"
#include "ptx_mbarrier.cuh"
#include "ptx_threads.cuh"
