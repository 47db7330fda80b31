// Adds the iterators and functions that programs for CUDA 12 use, and that CUB has dropped since.
#pragma once
#include_next <cub/cub.cuh>

#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>

CUB_NAMESPACE_BEGIN

template <class _Tp, class _Offset = ptrdiff_t>
using ConstantInputIterator = THRUST_NS_QUALIFIER::constant_iterator<_Tp>;
template <class _Tp, class _Offset = ptrdiff_t>
using CountingInputIterator = THRUST_NS_QUALIFIER::counting_iterator<_Tp>;
template <class _Offset = ptrdiff_t> using DiscardOutputIterator = THRUST_NS_QUALIFIER::discard_iterator<>;
template <class _Tp, class _Function, class _Iterator, class _Offset = ptrdiff_t>
using TransformInputIterator = THRUST_NS_QUALIFIER::transform_iterator<_Function, _Iterator, _Tp, _Tp>;

__MESH_DEVICE unsigned LaneId() { return __mesh_lane(); }
__MESH_DEVICE unsigned WarpId() { return __mesh_thread_rank() / 32; }
template <class _Tp, class _Up> __MESH_BOTH constexpr _Tp DivideAndRoundUp(_Tp __a, _Up __b) {
    return __a / __b + (__a % __b != 0);
}

CUB_NAMESPACE_END
