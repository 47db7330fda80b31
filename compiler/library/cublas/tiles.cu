// A product of any shape. Each thread sums a tile of M x N results, from rows and columns that the runtime multicasts.
//
// With `Layered`, all threads of a block have the same tile. Each is a *layer*, which takes a share of the k terms of
// every sum, and the block then adds its layers up. That is what keeps the mesh busy when there are few results.
#include "cublas/results.cuh"

namespace cublas {

constexpr int max_register_words = 16;  // words of accumulators

template <class In, class Out, class Sum, bool Listed, int M, int N, bool Layered>
__global__ void tiles(const Product product) {
    constexpr bool in_registers = M * N * sizeof(Sum) <= 4 * max_register_words;
    constexpr int unroll_count = !in_registers ? 1 : M * N <= 4 ? 8 : 4;
    const int own_row = M * (Layered ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x);
    const int own_column = N * (Layered ? blockIdx.y : blockIdx.y * blockDim.y + threadIdx.y);
    if (!Layered && (own_row >= product.m || own_column >= product.n)) return;
    // A tile at the edge is shifted to overlap its neighbor, so that its loads need no bounds checks.
    const int row = min(own_row, product.m - M);
    const int column = min(own_column, product.n - N);
    const int layers = Layered ? get_block_size() : 1;
    const int layer = Layered ? get_thread_rank() : 0;
    const int share = (product.k + layers - 1) / layers;
    const int first = layer * share;
    const int terms = min(share, product.k - first);
    const Elements<In> a = get_elements<In, Listed>(product.a, blockIdx.z);
    const Elements<In> b = get_elements<In, Listed>(product.b, blockIdx.z);

    Sum sums[N][M] = {};
#pragma unroll unroll_count
    for (int term = 0; term < terms; term++) {
        In left[M], right[N];
#pragma unroll
        for (int i = 0; i < M; i++) left[i] = a((long)row + i, (long)first + term);
#pragma unroll
        for (int j = 0; j < N; j++) right[j] = b((long)first + term, (long)column + j);
        if constexpr (in_registers) {
#pragma unroll
            for (int at = 0; at < M * N; at++) sums[at / M][at % M] += (Sum)left[at % M] * (Sum)right[at / M];
        } else {
            for (int j = 0; j < N; j++)
                for (int i = 0; i < M; i++) sums[j][i] += (Sum)left[i] * (Sum)right[j];
        }
    }

    // Only this copy is indexed by a variable, so the sums themselves can stay in registers.
    Sum copy[in_registers ? M * N : 1];
    if constexpr (in_registers) {
#pragma unroll
        for (int at = 0; at < M * N; at++) copy[at] = sums[at / M][at % M];
    }
    Sum *totals = in_registers ? copy : sums[0];
    if constexpr (Layered) mesh_allreduce_n(totals, M * N, MESH_SUM, MESH_BLOCK);
    const Results<Out, Sum, Listed> results(product, blockIdx.z);
#pragma unroll 1
    for (int at = layer; at < M * N; at += layers) {
        const int i = row + at % M;
        const int j = column + at / M;
        if (i >= own_row && j >= own_column) results.store(i, j, totals[at]);
    }
}

}  // namespace cublas
