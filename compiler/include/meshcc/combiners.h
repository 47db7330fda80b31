// Reduction and scan operators for cooperative groups. As in CUDA, `less` and `greater` return the minimum and maximum.
#pragma once
#include <cooperative_groups.h>

namespace cooperative_groups {

#define __MESH_COMBINER(__name, __value) \
    template <class _Tp> struct __name { __device__ _Tp operator()(_Tp __a, _Tp __b) const { return __value; } };
__MESH_COMBINER(plus, __a + __b)
__MESH_COMBINER(less, __b < __a ? __b : __a)
__MESH_COMBINER(greater, __a < __b ? __b : __a)
__MESH_COMBINER(bit_and, __a & __b)
__MESH_COMBINER(bit_or, __a | __b)
__MESH_COMBINER(bit_xor, __a ^ __b)

}  // namespace cooperative_groups
