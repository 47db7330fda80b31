// A texture's or a surface's handle points to its *view*, which sim/target/views.py lays out.
//
// The pass `pass-views` makes the fields arguments of the kernel. A variant then has the modes and sizes as constants,
// and the texels are a buffer like any other.
#pragma once

template <class _Field> __device__ _Field __mesh_view(unsigned long long __handle, int __at);

namespace __mesh {

enum __addressing { __clamped, __bordered, __wrapped, __mirrored };
enum __encoding { __float32, __float16, __signed_integer, __unsigned_integer };

struct __by_handle {
    unsigned long long __handle;
    template <int _At, class _Field> __device__ _Field __get() const { return __mesh_view<_Field>(__handle, _At); }
};

struct __in_memory {
    const char *__start;
    template <int _At, class _Field> __device__ _Field __get() const { return *(const _Field *)(__start + _At); }
};

template <class _Source> struct __fields {
    _Source __source;

    template <int _At, class _Field = int> __device__ _Field __field() const {
        return __source.template __get<_At, _Field>();
    }
    __device__ char *__texels() const { return __field<0, char *>(); }
    template <int _Axis> __device__ int __size() const { return __field<8 + 4 * _Axis>(); }
    template <int _Axis> __device__ int __step() const { return __field<20 + 4 * _Axis>(); }  // in bytes
    template <int _Axis> __device__ int __addressing() const { return __field<32 + 4 * _Axis>(); }
    __device__ int __channels() const { return __field<44>(); }
    __device__ int __channel_bytes() const { return __field<48>(); }
    __device__ int __encoding() const { return __field<52>(); }
    __device__ bool __is_filtered() const { return __field<56>(); }
    __device__ bool __has_unit_coordinates() const { return __field<60>(); }
    __device__ float __largest() const { return __field<64, float>(); }  // the integer that is read as 1
    __device__ float __reciprocal() const { return __field<68, float>(); }
    template <int _Channel> __device__ float __border() const { return __field<72 + 4 * _Channel, float>(); }
    __device__ bool __is_known() const { return __field<88>(); }  // whether a variant can have the rest as constants
    __device__ const char *__address() const { return __field<96, const char *>(); }
};
typedef __fields<__by_handle> __view;

__MESH_DEVICE int __nearest_within(int __index, int __size) { return max(min(__index, __size - 1), 0); }

}  // namespace __mesh
