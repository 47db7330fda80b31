// Reads of textures. The code is for any view, and a variant folds away the modes that its views do not have.
// frontend/textures.py includes this where it is needed.
#pragma once
#include <meshcc/views.h>

__device__ float __mesh_instruction_cvt_f32_f16(unsigned short);

namespace __mesh {

// A coordinate along one axis: the texel index, and the fractional distance to the next texel.
struct __coordinate {
    int __index;
    float __weight;
};

// The pass `integer-coordinates` matches this pattern.
__MESH_DEVICE int __integer_part(float __x) {
    constexpr float __beyond_any_texture = 1 << 20;
    return (int)fminf(fmaxf(floorf(__x), -__beyond_any_texture), __beyond_any_texture);
}

template <int _Axis, class _View> __device__ __coordinate __locate(_View __v, float __x, bool __is_filtered) {
    const int __addressing = __v.template __addressing<_Axis>();
    if (__v.__has_unit_coordinates()) {
        if (__addressing == __wrapped) __x -= floorf(__x);
        if (__addressing == __mirrored) __x = fabsf(__x - 2 * rintf(0.5f * __x));
        __x *= __v.template __size<_Axis>();
    }
    if (!__is_filtered) return {__integer_part(__x), 0};
    __x -= 0.5f;
    return {__integer_part(__x), rintf(256 * (__x - floorf(__x))) * (1.0f / 256)};  // a weight has 8 bits
}

// Returns the byte offset of `__index` along `_Axis`. A wrapped index is at most one beyond an end.
template <int _Axis, class _View> __device__ int __offset_along(_View __v, int __index, bool &__is_inside) {
    const int __size = __v.template __size<_Axis>();
    const int __addressing = __v.template __addressing<_Axis>();
    if (__addressing == __wrapped) __index += __index < 0 ? __size : __index < __size ? 0 : -__size;
    if (__addressing == __bordered) __is_inside &= (unsigned)__index < (unsigned)__size;
    return __nearest_within(__index, __size) * __v.template __step<_Axis>();
}

template <class _Channel, class _View> __device__ _Channel __read_channel(_View __v, const char *__texel, int __which) {
    const int __bytes = __v.__channel_bytes();
    const char *__at = __texel + __which * __bytes;
    if (__bytes == 4) {
        if constexpr (__is_same(_Channel, float)) return *(const float *)__at;
        else return *(const int *)__at;
    }
    int __number = __bytes == 1 ? *(const unsigned char *)__at : *(const unsigned short *)__at;
    if (__v.__encoding() == __signed_integer) __number = __bytes == 1 ? (signed char)__number : (short)__number;
    if constexpr (!__is_same(_Channel, float)) return __number;
    else {
        if (__v.__encoding() == __float16) return __mesh_instruction_cvt_f32_f16(__number);
        // A quotient without a division: the second step corrects the first one's rounding.
        const float __near = __number * __v.__reciprocal();
        return fmaxf(fmaf(fmaf(-__near, __v.__largest(), __number), __v.__reciprocal(), __near), -1.0f);
    }
}

template <class _Tp> struct __channels {
    typedef typename __mesh_texel<_Tp>::_Channel _Channel;
    static constexpr int __count = __mesh_texel<_Tp>::__count;
    static constexpr bool __are_floats = __is_same(_Channel, float);
    static_assert(__are_floats || (__is_integral(_Channel) && sizeof(_Channel) <= 4),
                  "a texture gives floats, or integers of up to 32 bits");
    _Channel __values[__count];

    // Calls `__work` for each channel, with its index as a constant.
    template <class _Work> static __device__ void __each(_Work __work) {
        __work(__number<0>());
        if constexpr (__count > 1) __work(__number<1>());
        if constexpr (__count > 2) __work(__number<2>());
        if constexpr (__count > 3) __work(__number<3>());
    }
    template <int _Value> struct __number { static constexpr int __value = _Value; };

    // An empty initialiser would be a loop, which keeps the values out of registers.
    __device__ __channels() {
        __each([&](auto __which) { __values[__which.__value] = 0; });
    }
    template <class _View> __device__ void __read(_View __v, int __offset) {
        __each([&](auto __which) {
            constexpr int __at = __which.__value;
            if (__at > 0 && __at >= __v.__channels()) return;
            __values[__at] = __read_channel<_Channel>(__v, __v.__texels() + __offset, __at);
        });
    }
    template <class _View> __device__ void __take_border(_View __v) {
        __each([&](auto __which) { __values[__which.__value] = __v.template __border<__which.__value>(); });
    }
    __device__ void __add(float __weight, const __channels &__other) {
        __each([&](auto __which) { __values[__which.__value] += __weight * __other.__values[__which.__value]; });
    }
    __device__ _Tp __texel() const {
        _Tp __result;
        __each([&](auto __which) { ((_Channel *)&__result)[__which.__value] = __values[__which.__value]; });
        return __result;
    }
};

// `__start` is the offset of a layer.
template <class _Tp, int _Axes, class _View>
__device__ __channels<_Tp> __texel_at(_View __v, int __start, int __i, int __j, int __k) {
    bool __is_inside = true;
    int __offset = __start + __offset_along<0>(__v, __i, __is_inside);
    if constexpr (_Axes > 1) __offset += __offset_along<1>(__v, __j, __is_inside);
    if constexpr (_Axes > 2) __offset += __offset_along<2>(__v, __k, __is_inside);
    __channels<_Tp> __texel;
    if (__is_inside) __texel.__read(__v, __offset);
    else __texel.__take_border(__v);
    return __texel;
}

template <class _Tp, int _Axes, class _View>
__device__ _Tp __sample_with(_View __v, int __start, float __x, float __y, float __z) {
    const bool __is_filtered = __channels<_Tp>::__are_floats && __v.__is_filtered();
    const __coordinate __across = __locate<0>(__v, __x, __is_filtered);
    const __coordinate __down = _Axes > 1 ? __locate<1>(__v, __y, __is_filtered) : __coordinate();
    const __coordinate __deep = _Axes > 2 ? __locate<2>(__v, __z, __is_filtered) : __coordinate();
    // One loop serves both modes, to keep the code short. Its counter has a bit for each axis.
    __channels<_Tp> __sum;
#pragma unroll
    for (int __corner = 0; __corner < (__is_filtered ? 1 << _Axes : 1); __corner++) {
        const int __i = __corner & 1, __j = __corner >> 1 & 1, __k = __corner >> 2;
        const auto __texel =
            __texel_at<_Tp, _Axes>(__v, __start, __across.__index + __i, __down.__index + __j, __deep.__index + __k);
        float __weight = __i ? __across.__weight : 1 - __across.__weight;
        if constexpr (_Axes > 1) __weight *= __j ? __down.__weight : 1 - __down.__weight;
        if constexpr (_Axes > 2) __weight *= __k ? __deep.__weight : 1 - __deep.__weight;
        if (__is_filtered) __sum.__add(__weight, __texel);
        else __sum = __texel;
    }
    return __sum.__texel();
}

template <class _Tp, int _Axes>
__device__ _Tp __mesh_apart_sample(const char *__address, int __start, float __x, float __y, float __z) {
    return __sample_with<_Tp, _Axes>(__fields<__in_memory>{__address}, __start, __x, __y, __z);
}

// If no mode can be constant-folded, as in ahead-of-time code, all reads share one copy of the code.
template <class _Tp, int _Axes>
__device__ _Tp __sample(__view __v, int __start, float __x, float __y = 0, float __z = 0) {
    if (__v.__is_known()) return __sample_with<_Tp, _Axes>(__v, __start, __x, __y, __z);
    return __mesh_apart_sample<_Tp, _Axes>(__v.__address(), __start, __x, __y, __z);
}

__MESH_DEVICE int __layer_of(__view __v, int __layer) {
    return __nearest_within(__layer, __v.__size<2>()) * __v.__step<2>();
}

}  // namespace __mesh

// Returns 0 if `__index` is out of bounds.
template <class _Tp> __device__ _Tp tex1Dfetch(cudaTextureObject_t __texture, int __index) {
    const __mesh::__view __v = {__texture};
    __mesh::__channels<_Tp> __texel;
    if (__index >= 0 && __index < __v.__size<0>()) __texel.__read(__v, __index * __v.__step<0>());
    return __texel.__texel();
}
template <class _Tp> __device__ _Tp tex1D(cudaTextureObject_t __texture, float __x) {
    return __mesh::__sample<_Tp, 1>({__texture}, 0, __x);
}
template <class _Tp> __device__ _Tp tex2D(cudaTextureObject_t __texture, float __x, float __y) {
    return __mesh::__sample<_Tp, 2>({__texture}, 0, __x, __y);
}
template <class _Tp> __device__ _Tp tex3D(cudaTextureObject_t __texture, float __x, float __y, float __z) {
    return __mesh::__sample<_Tp, 3>({__texture}, 0, __x, __y, __z);
}
template <class _Tp> __device__ _Tp tex1DLayered(cudaTextureObject_t __texture, float __x, int __layer) {
    return __mesh::__sample<_Tp, 1>({__texture}, __mesh::__layer_of({__texture}, __layer), __x);
}
template <class _Tp> __device__ _Tp tex2DLayered(cudaTextureObject_t __texture, float __x, float __y, int __layer) {
    return __mesh::__sample<_Tp, 2>({__texture}, __mesh::__layer_of({__texture}, __layer), __x, __y);
}

// Each function also has an overload that stores its result through a pointer.
#define __MESH_STORING(__name)                                                                                         \
    template <class _Tp, class... _Rest>                                                                               \
    __device__ void __name(_Tp *__result, cudaTextureObject_t __texture, _Rest... __rest) {                            \
        *__result = __name<_Tp>(__texture, __rest...);                                                                 \
    }
__MESH_STORING(tex1Dfetch) __MESH_STORING(tex1D) __MESH_STORING(tex2D) __MESH_STORING(tex3D)
__MESH_STORING(tex1DLayered) __MESH_STORING(tex2DLayered)
