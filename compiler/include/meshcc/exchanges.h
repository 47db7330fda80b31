// The implementation of <mesh.h>: the frontend's communication intrinsics, and the splitting of any value into words.
#pragma once
#include <cuda_runtime.h>

template <class _Word> __device__ void __mesh_send(_Word, int __to);
template <class _Word> __device__ _Word __mesh_recv(int __from);
template <class _Word> __device__ _Word __mesh_shift(_Word, int __dx, int __dy, _Word __edge);
template <class _Word> __device__ _Word __mesh_rotate(_Word, int __dx, int __dy);
template <class _Word> __device__ _Word __mesh_broadcast(_Word, int __axis, int __root);
template <class _Number> __device__ _Number __mesh_allreduce(_Number, int __op, int __axis, int __letter);

// The last three arguments of these intrinsics are constants: an element's size, its alignment and, if it is reduced,
// its type code.
#define __MESH_ELEMENT __mesh::__element<_Tp>::__size, alignof(_Tp), 0
#define __MESH_REDUCED_ELEMENT sizeof(_Tp), alignof(_Tp), __mesh::__number<_Tp>::__letter
__device__ void __mesh_shift_n(void *, const void *, int __n, int __dx, int __dy, int, int, int);
__device__ void __mesh_rotate_n(void *, const void *, int __n, int __dx, int __dy, int, int, int);
__device__ void __mesh_broadcast_n(void *, int __n, int __axis, int __root, int, int, int);
__device__ void __mesh_reduce_n(void *, int __n, int __op, int __axis, int, int, int);
__device__ void __mesh_allreduce_n(void *, int __n, int __op, int __axis, int, int, int);
__device__ void __mesh_alltoall_n(void *, const void *, int __n, int __axis, int, int, int);
__device__ void __mesh_exchange(void *, const void *, int __radius, int, int, int);

namespace __mesh {

template <class _Tp> struct __element {
    static_assert(__is_trivially_copyable(_Tp), "this type cannot be exchanged, because it is not trivially copyable");
    static constexpr int __size = sizeof(_Tp);
};

template <class _Tp, bool = __is_enum(_Tp)> struct __number {
    static_assert(__is_arithmetic(_Tp), "only integers, floats and doubles can be reduced");
    typedef _Tp __type;
    static constexpr int __letter = __is_floating_point(_Tp) ? 'f' : __is_signed(_Tp) ? 's' : 'u';
};
template <class _Tp> struct __number<_Tp, true> : __number<__underlying_type(_Tp)> {};

template <class _Tp> struct __word_of { typedef int __type; };
template <> struct __word_of<float> { typedef float __type; };

// A value of up to this many words moves word by word, and can stay in registers. A larger one moves as an array.
constexpr int __max_register_words = 8;

template <class _Tp, int... _Index> struct __word_array {
    typedef typename __word_of<_Tp>::__type _Word;
    static constexpr int __count = (__element<_Tp>::__size + 3) / 4;
    static constexpr bool __in_memory = __count > __max_register_words;
    alignas(_Tp) alignas(_Word) _Word __word[__count];

    __device__ __word_array() {}
    __device__ __word_array(const _Tp &__from) {
        if constexpr (sizeof(_Tp) % 4 != 0) __word[__count - 1] = 0;
        __builtin_memcpy((_Tp *)__word, &__from, sizeof(_Tp));
    }
    __device__ _Tp __value() const { return *(const _Tp *)__word; }

    __device__ void __send(int __to) const {
        if constexpr (__in_memory) for (int __k = 0; __k < __count; __k++) __mesh_send(__word[__k], __to);
        else (__mesh_send(__word[_Index], __to), ...);
    }
    __device__ void __receive(int __from) {
        if constexpr (__in_memory) for (int __k = 0; __k < __count; __k++) __word[__k] = __mesh_recv<_Word>(__from);
        else ((__word[_Index] = __mesh_recv<_Word>(__from)), ...);
    }
    __device__ void __shift(const __word_array &__source, int __dx, int __dy) {
        if constexpr (__in_memory) __mesh_shift_n(__word, __source.__word, __count, __dx, __dy, 4, 4, 0);
        else ((__word[_Index] = __mesh_shift(__source.__word[_Index], __dx, __dy, __word[_Index])), ...);
    }
    __device__ void __rotate(int __dx, int __dy) {
        if constexpr (__in_memory) __mesh_rotate_n(__word, __word, __count, __dx, __dy, 4, 4, 0);
        else ((__word[_Index] = __mesh_rotate(__word[_Index], __dx, __dy)), ...);
    }
    __device__ void __broadcast(int __axis, int __root) {
        if constexpr (__in_memory) __mesh_broadcast_n(__word, __count, __axis, __root, 4, 4, 0);
        else ((__word[_Index] = __mesh_broadcast(__word[_Index], __axis, __root)), ...);
    }
};

template <class _Tp> struct __words_of {
    template <class, int... _Index> using __indexed = __word_array<_Tp, _Index...>;
    static constexpr int __count = (sizeof(_Tp) + 3) / 4;
    typedef __make_integer_seq<__indexed, int, (__count <= __max_register_words ? __count : 0)> __type;
};
template <class _Tp> using __words = typename __words_of<_Tp>::__type;

}  // namespace __mesh
