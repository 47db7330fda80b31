// A warp's matrix products: nvcuda::wmma. meshcc/warp_matrices.h says which lane holds which element.
#pragma once
#define __CUDA_MMA_H__
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#ifdef __CUDA__
#include <meshcc/warp_matrices.h>

__MESH_BEGIN_IEEE
namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };

// To ten bits of fraction, with ties away from zero.
__MESH_DEVICE float __float_to_tf32(float __a) {
    return isnan(__a) ? __a : __uint_as_float((__float_as_uint(__a) + 0x1000) & ~0x1fffu);
}

template <class _Tp> struct __stored { typedef _Tp type; };
template <> struct __stored<precision::tf32> { typedef float type; };

template <class _Tp, class... _Listed> constexpr bool __is_one_of = (__is_same(_Tp, _Listed) || ...);

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp> __MESH_BOTH constexpr bool __exists() {
    bool __sums = __is_same(_Use, accumulator);
    if (_Rows == 8 && _Columns == 8 && _Depth == 4) return __is_same(_Tp, double);
    if (_Rows == 16 && _Columns == 16 && _Depth == 8) {
        return __sums ? __is_same(_Tp, float) : __is_same(_Tp, precision::tf32);
    }
    if (_Rows * _Columns != 256 || _Rows < 8 || _Columns < 8 || _Depth != 16) return false;
    if (__sums) return __is_one_of<_Tp, __half, float, int>;
    return __is_one_of<_Tp, __half, __nv_bfloat16, signed char, unsigned char>;
}

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout = void> struct fragment {
    static_assert(__exists<_Use, _Rows, _Columns, _Depth, _Tp>(), "wmma has no fragment of this shape and type");
    static_assert(__is_same(_Use, accumulator) ? __is_same(_Layout, void) : __is_one_of<_Layout, row_major, col_major>,
                  "matrix_a and matrix_b are row_major or col_major, and an accumulator has no layout");

    typedef _Tp element_type;
    typedef typename __stored<_Tp>::type storage_element_type;
    // A line is a row, except that it is a column of matrix_b.
    static constexpr int __lines = __is_same(_Use, matrix_b) ? _Columns : _Rows;
    static constexpr int __length = __is_same(_Use, accumulator) ? _Columns : _Depth;
    static constexpr int __run = __is_same(_Use, accumulator) ? 2 : __mesh_factor_run<storage_element_type>;
    // As in CUDA, a factor of halves has 16 elements in every shape. Those after `__distinct` repeat the first ones.
    static constexpr int __distinct = __lines * __length / 32;
    enum { num_elements = __is_same(_Tp, __half) && !__is_same(_Use, accumulator) ? 16 : __distinct, num_storage_elements = num_elements };

    alignas(8) storage_element_type x[num_elements];
};

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout, class _Value>
__device__ void fill_fragment(fragment<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> &__part, const _Value &__value) {
    typename __stored<_Tp>::type __element = __value;
#pragma unroll
    for (int __k = 0; __k < __part.num_elements; __k++) __part.x[__k] = __element;
}

// Calls `__move` with each element that this lane holds, and its index in a matrix whose lines are contiguous or not.
// Other lanes may have just written the matrix, or be about to.
template <class _Part, class _Move>
__device__ void __each_element(_Part &__part, unsigned __stride, bool __is_by_line, _Move __move) {
    __syncwarp();
#pragma unroll
    for (int __k = 0; __k < _Part::__distinct; __k++) {
        auto [__line, __along] = __mesh_cell_of<_Part::__lines, _Part::__run>(__k);
        __move(__part.x[__k], __is_by_line ? __line * __stride + __along : __along * __stride + __line);
    }
    __syncwarp();
}

template <class _Use, int _Rows, int _Columns, int _Depth, class _Tp, class _Layout>
__device__ void load_matrix_sync(fragment<_Use, _Rows, _Columns, _Depth, _Tp, _Layout> &__part,
                                 const typename __stored<_Tp>::type *__matrix, unsigned __stride) {
    static_assert(!__is_same(_Use, accumulator), "loading an accumulator needs mem_row_major or mem_col_major");
    constexpr bool __is_by_line = __is_same(_Use, matrix_a) == __is_same(_Layout, row_major);
    __each_element(__part, __stride, __is_by_line, [=](auto &__element, unsigned __at) { __element = __matrix[__at]; });
#pragma unroll
    for (int __k = __part.__distinct; __k < __part.num_elements; __k++) __part.x[__k] = __part.x[__k % __part.__distinct];
}

template <int _Rows, int _Columns, int _Depth, class _Tp>
__device__ void load_matrix_sync(fragment<accumulator, _Rows, _Columns, _Depth, _Tp> &__part,
                                 const typename __stored<_Tp>::type *__matrix, unsigned __stride, layout_t __layout) {
    auto __load = [=](_Tp &__element, unsigned __at) { __element = __matrix[__at]; };
    __each_element(__part, __stride, __layout == mem_row_major, __load);
}

template <int _Rows, int _Columns, int _Depth, class _Tp>
__device__ void store_matrix_sync(typename __stored<_Tp>::type *__matrix,
                                  const fragment<accumulator, _Rows, _Columns, _Depth, _Tp> &__part, unsigned __stride,
                                  layout_t __layout) {
    auto __store = [=](_Tp __element, unsigned __at) { __matrix[__at] = __element; };
    __each_element(__part, __stride, __layout == mem_row_major, __store);
}

// Applies `satf` to `__sum`: returns the nearest finite value, or zero for a NaN.
template <class _Tp, class _Sum> __device__ _Sum __finite(_Sum __sum) {
    constexpr _Sum __highest = __is_same(_Tp, __half) ? 65504 : __is_same(_Tp, float) ? __FLT_MAX__ : __DBL_MAX__;
    return isnan(__sum) ? 0 : fmin(fmax(__sum, -__highest), __highest);
}

template <int _Rows, int _Columns, int _Depth, class _Result, class _Factor, class _OfA, class _OfB, class _Addend>
__device__ void mma_sync(fragment<accumulator, _Rows, _Columns, _Depth, _Result> &__d,
                         const fragment<matrix_a, _Rows, _Columns, _Depth, _Factor, _OfA> &__a,
                         const fragment<matrix_b, _Rows, _Columns, _Depth, _Factor, _OfB> &__b,
                         const fragment<accumulator, _Rows, _Columns, _Depth, _Addend> &__c, bool __satf = false) {
    typedef decltype(__mesh_factor(__a.x[0])) _Sum;
    constexpr bool __is_integer = __is_same(_Sum, int);
    static_assert(__is_integer == __is_same(_Result, int) && __is_integer == __is_same(_Addend, int),
                  "an accumulator of int goes with factors of 8 bits, and only with those");
    constexpr int __count = _Rows * _Columns / 32;
    _Sum __sums[__count];
#pragma unroll
    for (int __k = 0; __k < __count; __k++) __sums[__k] = __is_integer ? 0 : (_Sum)__c.x[__k];
    __mesh_multiply_add<_Rows, _Columns, _Depth>(__sums, __a.x, __b.x);
#pragma unroll
    for (int __k = 0; __k < __count; __k++) {
        if constexpr (__is_integer) __d.x[__k] = __mesh_whole_sum(__sums[__k], __c.x[__k], __satf);
        else __d.x[__k] = __satf ? __finite<_Result>(__sums[__k]) : __sums[__k];
    }
}

}  // namespace wmma
}  // namespace nvcuda
__MESH_END_IEEE
#endif
