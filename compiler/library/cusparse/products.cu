// Products with a CSR matrix. The runtime profiles the first launch, and moves each entry to the PE that reads it.
#include "common/operands.cuh"
#include "cusparse/product.h"

namespace cusparse {

// Calls `work` with the column and the value of every `step`th entry of a row, from its `first`.
template <class T, class Offset, class Index, class Work>
__device__ void for_each_entry(const Product &product, int row, int first, int step, Work work) {
    const Offset *offsets = (const Offset *)product.offsets;
    const Offset end = offsets[row + 1] - product.base;
    for (Offset at = offsets[row] - product.base + first; at < end; at += step)
        work(((const Index *)product.indices)[at] - product.base, ((const T *)product.values)[at]);
}

template <class T> __device__ T scaled(const T &value, Factor factor) {
    const T beta = load_factor<T>(factor);
    return beta == 0 ? 0 : beta * value;
}

// With `Shares`, which suits long rows, each row of a block's threads sums one result. Otherwise each thread does.
template <class T, class Offset, class Index, bool Shares> __global__ void gather(const Product product) {
    const auto compute = [&](long result) {
        const int row = result / product.columns;
        const int column = result % product.columns;
        T sum = 0;
        for_each_entry<T, Offset, Index>(
            product, row, Shares ? threadIdx.x : 0, Shares ? blockDim.x : 1,
            [&](Index at, T value) { sum += value * get_elements<T>(product.b)(at, column); });
        if constexpr (Shares) sum = mesh_allreduce(sum, MESH_SUM, MESH_ROW);
        if (Shares && threadIdx.x != 0) return;
        T &target = get_elements<T>(product.c)(row, column);
        target = load_factor<T>(product.alpha) * sum + scaled(target, product.beta);
    };
    const long results = (long)product.rows * product.columns;
    if constexpr (!Shares) for_each_item(results, compute);
    else if (const long result = (long)blockIdx.x * blockDim.y + threadIdx.y; result < results) compute(result);
}

// The transpose takes two launches: one scales C, and in the other each row of A adds to it.
template <class T> __global__ void scale(int rows, const Product product) {
    for_each_item((long)rows * product.columns, [&](long result) {
        T &target = get_elements<T>(product.c)(result / product.columns, result % product.columns);
        target = scaled(target, product.beta);
    });
}

template <class T, class Offset, class Index> __global__ void scatter(const Product product) {
    for_each_item((long)product.rows * product.columns, [&](long source) {
        const int row = source / product.columns;
        const int column = source % product.columns;
        const T factor = load_factor<T>(product.alpha) * get_elements<T>(product.b)(row, column);
        for_each_entry<T, Offset, Index>(product, row, 0, 1, [&](Index at, T value) {
            atomicAdd(&get_elements<T>(product.c)(at, column), factor * value);
        });
    });
}

}  // namespace cusparse
