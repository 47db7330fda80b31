// Operand access for the libraries' kernels.
#pragma once
#include <mesh.h>

#include "common/operands.h"

namespace meshlib {

// Returns the value of `factor`. A 16-bit factor in device memory requires its type as `Half`.
template <class T, class Half = T> __device__ T load_factor(Factor factor) {
    if (factor.kind == Factor::on_host) return (T)factor.value;
    if (factor.kind == Factor::half_on_device) return (T) * (const Half *)factor.address;
    return *(const T *)factor.address;
}

template <class T> struct Elements {
    T *start;
    int row_step, column_step;

    __device__ T &operator()(long row, long column = 0) const { return start[row * row_step + column * column_step]; }
};

// Returns one matrix of a batch. A `Listed` batch is an array of pointers.
template <class T, bool Listed = false> __device__ Elements<T> get_elements(Matrix matrix, int batch = 0) {
    T *start = Listed ? ((T *const *)matrix.start)[batch] : (T *)matrix.start + batch * matrix.batch_step;
    return {start, matrix.row_step, matrix.column_step};
}

__device__ inline int get_thread_rank() { return threadIdx.y * blockDim.x + threadIdx.x; }
__device__ inline int get_block_size() { return blockDim.x * blockDim.y; }

// Calls `work` for `count` items, distributed over a 1-D grid of 2-D blocks. All kernels use this distribution, so that
// a vector keeps its data layout.
template <class Work> __device__ void for_each_item(long count, Work work) {
    const long threads = gridDim.x * get_block_size();
    for (long item = blockIdx.x * get_block_size() + get_thread_rank(); item < count; item += threads) work(item);
}

}  // namespace meshlib
