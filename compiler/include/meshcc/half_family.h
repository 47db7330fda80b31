// All that CUDA has for one float of 16 bits. It is included once for each, with these macros:
//
//   __MESH_HALF, __MESH_PAIR           the type, and that of two
//   __MESH_NAMED(before, after)        a name of CUDA's that has `half` or `bfloat16` in it
//   __MESH_OF_FORMAT(before, after)    a name of ours that has `f16` or `bf16` in it
//   __MESH_HALF_ONE, __MESH_HALF_INF   bit patterns
#include <meshcc/half_formats.h>

__MESH_BEGIN_IEEE
#include <meshcc/half_types.h>

#include <meshcc/half_arithmetic.h>
#include <meshcc/half_conversions.h>
__MESH_END_IEEE

#undef __MESH_HALF
#undef __MESH_PAIR
#undef __MESH_HALF_RAW
#undef __MESH_PAIR_RAW
#undef __MESH_NAMED
#undef __MESH_OF_FORMAT
#undef __MESH_HALF_ONE
#undef __MESH_HALF_INF
