// Matrices that are spread over the lanes of a warp, and their product by shuffles.
//
// A matrix has *lines*: the rows of A and of a sum, and the columns of B. It is cut into tiles of 8 lines.
// In each tile, lane 4g + t holds the t-th of the four *runs* of line g.
// A run of A or B is a word, or one double. A run of a sum is two elements.
// A lane's runs are listed tile by tile, first across the lines and then along them.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class _Tp> constexpr int __mesh_factor_run = sizeof(_Tp) < 4 ? 4 / sizeof(_Tp) : 1;

struct __mesh_cell { unsigned __line, __along; };

// Returns the matrix position of this lane's element `__k`.
template <int _Lines, int _Run> __device__ __mesh_cell __mesh_cell_of(int __k) {
    unsigned __lane = __mesh_lane();
    unsigned __tile = __k / _Run;
    unsigned __line = __tile % (_Lines / 8) * 8 + __lane / 4;
    unsigned __run = __tile / (_Lines / 8) * 4 + __lane % 4;
    return {__line, __run * _Run + __k % _Run};
}

// A factor, in the type in which products are summed. A float is a tf32, whose low bits do not count.
__MESH_DEVICE float __mesh_factor(__half __a) { return __a; }
__MESH_DEVICE float __mesh_factor(__nv_bfloat16 __a) { return __a; }
__MESH_DEVICE float __mesh_factor(float __a) { return __uint_as_float(__float_as_uint(__a) & ~0x1fffu); }
__MESH_DEVICE double __mesh_factor(double __a) { return __a; }
__MESH_DEVICE int __mesh_factor(signed char __a) { return __a; }
__MESH_DEVICE int __mesh_factor(unsigned char __a) { return __a; }

__MESH_DEVICE float __mesh_add_product(float __sum, float __a, float __b) { return fmaf(__a, __b, __sum); }
__MESH_DEVICE double __mesh_add_product(double __sum, double __a, double __b) { return fma(__a, __b, __sum); }
__MESH_DEVICE int __mesh_add_product(int __sum, int __a, int __b) { return __a * __b + __sum; }

__MESH_DEVICE int __mesh_whole_sum(int __a, int __b, bool __saturates) {
    return __saturates ? min(max((long long)__a + __b, (long long)INT_MIN), (long long)INT_MAX) : __a + __b;
}

// The run that another lane holds of one tile, as factors.
template <class _Tp, class _Sum>
__device__ void __mesh_fetch_run(_Sum *__factors, const _Tp *__own, int __tile, int __lane) {
    constexpr int __length = __mesh_factor_run<_Tp>;
    struct alignas(4) alignas(_Tp) { _Tp __elements[__length]; } __run;
    __builtin_memcpy(&__run, __builtin_assume_aligned(__own + __tile * __length, 4), sizeof __run);
    __run = __mesh_from_lane(~0u, __run, __lane);
#pragma unroll
    for (int __k = 0; __k < __length; __k++) __factors[__k] = __mesh_factor(__run.__elements[__k]);
}

// Adds what the t-th runs of the tiles at one depth contribute. `__a` and `__b` start at the first of those tiles.
template <int _Rows, int _Columns, class _Sum, class _OfA, class _OfB>
__device__ void __mesh_add_runs(_Sum *__sums, const _OfA *__a, const _OfB *__b, int __t) {
    constexpr int __length = __mesh_factor_run<_OfA>;
    int __lane = __mesh_lane();
    _Sum __rows[_Rows / 8][__length];
#pragma unroll
    for (int __i = 0; __i < _Rows / 8; __i++) __mesh_fetch_run(__rows[__i], __a, __i, __lane / 4 * 4 + __t);
    // This lane's sums have two columns in each tile.
#pragma unroll
    for (int __j = 0; __j < _Columns / 4; __j++) {
        _Sum __column[__length];
        __mesh_fetch_run(__column, __b, __j / 2, (__lane % 4 * 2 + __j % 2) * 4 + __t);
#pragma unroll
        for (int __i = 0; __i < _Rows / 8; __i++) {
            _Sum &__sum = __sums[(__j / 2 * (_Rows / 8) + __i) * 2 + __j % 2];
#pragma unroll
            for (int __k = 0; __k < __length; __k++) __sum = __mesh_add_product(__sum, __rows[__i][__k], __column[__k]);
        }
    }
}

// The loop over the runs is not unrolled: kernels have many products, and a PE has little SRAM for code.
template <int _Rows, int _Columns, int _Depth, class _Sum, class _OfA, class _OfB>
__device__ void __mesh_multiply_add(_Sum *__sums, const _OfA *__a, const _OfB *__b) {
    constexpr int __length = __mesh_factor_run<_OfA>;
#pragma unroll 1
    for (int __t = 0; __t < 4; __t++) {
#pragma unroll
        for (int __depth = 0; __depth < _Depth / (4 * __length); __depth++) {
            const _OfA *__of_a = __a + __depth * __length * (_Rows / 8);
            const _OfB *__of_b = __b + __depth * __length * (_Columns / 8);
            __mesh_add_runs<_Rows, _Columns>(__sums, __of_a, __of_b, __t);
        }
    }
}
