// Communication between the threads of a block, and data layouts of buffers. docs/programming-model.md gives the
// semantics.
#pragma once
#include <cuda_runtime.h>

enum mesh_dir { MESH_NORTH, MESH_SOUTH, MESH_EAST, MESH_WEST };
enum mesh_axis { MESH_ROW, MESH_COLUMN, MESH_BLOCK };
enum mesh_op { MESH_SUM, MESH_MIN, MESH_MAX };

// Host function. Treats `__buffer` as a matrix with rows of `__row_bytes`, in tiles of `__tile_rows` rows by
// `__tile_bytes`. The tile in row y and column x is owned by the PE in row y and column x.
static inline cudaError_t mesh_set_layout(const void *__buffer, size_t __row_bytes, size_t __tile_bytes, size_t __tile_rows) {
    return __mesh_set_layout(__buffer, __row_bytes, __tile_bytes, __tile_rows);
}

#ifdef __CUDA__
#include <meshcc/exchanges.h>

template <class _Tp> __device__ void mesh_send(mesh_dir __to, _Tp __value) { __mesh::__words<_Tp>(__value).__send(__to); }
template <class _Tp> __device__ _Tp mesh_recv(mesh_dir __from) {
    __mesh::__words<_Tp> __received;
    __received.__receive(__from);
    return __received.__value();
}

template <class _Tp> __device__ _Tp mesh_shift(_Tp __value, int __dx, int __dy, _Tp __edge) {
    __mesh::__words<_Tp> __local(__value), __received(__edge);
    __received.__shift(__local, __dx, __dy);
    return __received.__value();
}
template <class _Tp> __device__ _Tp mesh_rotate(_Tp __value, int __dx, int __dy) {
    __mesh::__words<_Tp> __local(__value);
    __local.__rotate(__dx, __dy);
    return __local.__value();
}
template <class _Tp> __device__ _Tp mesh_broadcast(_Tp __value, mesh_axis __axis, int __root) {
    __mesh::__words<_Tp> __local(__value);
    __local.__broadcast(__axis, __root);
    return __local.__value();
}
template <class _Tp> __device__ void mesh_exchange(_Tp *__window, _Tp __value, int __radius) {
    __mesh::__words<_Tp> __local(__value);
    __mesh_exchange(__window, &__local, __radius, __MESH_ELEMENT);
}
template <class _Tp> __device__ _Tp mesh_allreduce(_Tp __value, mesh_op __op, mesh_axis __axis) {
    return (_Tp)__mesh_allreduce(+(typename __mesh::__number<_Tp>::__type)__value, __op, __axis, __mesh::__number<_Tp>::__letter);
}

template <class _Tp> __device__ void mesh_shift_n(_Tp *__dst, const _Tp *__src, int __n, int __dx, int __dy) {
    __mesh_shift_n(__dst, __src, __n, __dx, __dy, __MESH_ELEMENT);
}
template <class _Tp> __device__ void mesh_rotate_n(_Tp *__dst, const _Tp *__src, int __n, int __dx, int __dy) {
    __mesh_rotate_n(__dst, __src, __n, __dx, __dy, __MESH_ELEMENT);
}
template <class _Tp> __device__ void mesh_broadcast_n(_Tp *__data, int __n, mesh_axis __axis, int __root) {
    __mesh_broadcast_n(__data, __n, __axis, __root, __MESH_ELEMENT);
}
template <class _Tp> __device__ void mesh_reduce_n(_Tp *__data, int __n, mesh_op __op, mesh_axis __axis) {
    __mesh_reduce_n(__data, __n, __op, __axis, __MESH_REDUCED_ELEMENT);
}
template <class _Tp> __device__ void mesh_allreduce_n(_Tp *__data, int __n, mesh_op __op, mesh_axis __axis) {
    __mesh_allreduce_n(__data, __n, __op, __axis, __MESH_REDUCED_ELEMENT);
}
template <class _Tp> __device__ void mesh_alltoall_n(_Tp *__dst, const _Tp *__src, int __n, mesh_axis __axis) {
    __mesh_alltoall_n(__dst, __src, __n, __axis, __MESH_ELEMENT);
}

__MESH_DEVICE void mesh_grid_sync() { __mesh_grid_barrier(); }
#endif
