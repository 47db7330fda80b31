// A large product, by Cannon's algorithm in layers: the 2.5-D form of Solomonik and Demmel (2011).
//
// The block is a square of *cells*, each of X x Y threads. A cell has a tile of M x N results, and each of its threads
// is a layer, which takes its own terms of the sums. A thread holds `Depth` terms' worth of A and of B. It multiplies
// them while they move on to the same layer of the next cell: A's around the column, and B's around the row.
//
// Layers make tiles larger, so a thread has more arithmetic for each word that it moves. They also let a square of
// cells fill a mesh that is not square.
#include "cublas/results.cuh"

namespace cublas {

// Pads rows to start in the same SRAM bank, so that a vector instruction over two rows has no bank conflicts.
template <class T> constexpr int pad_to_banks(int count) { return (count * sizeof(T) + 15) / 16 * 16 / sizeof(T); }

// Rounds `count` elements up to a multiple of a word, for which communication is fastest.
template <class T> constexpr int pad_to_words(int count) { return (count * sizeof(T) + 3) / 4 * 4 / sizeof(T); }

template <class Array> __device__ void rotate(Array &to, const Array &from, int dx, int dy) {
    mesh_rotate_n((int *)to, (const int *)from, sizeof(Array) / 4, dx, dy);
}

template <class In, class Sum, int M, int N, int Depth>
__device__ void multiply(Sum (&sums)[N][pad_to_banks<Sum>(M)], const In (&left)[Depth][pad_to_banks<In>(M)],
                         const In (&right)[Depth][pad_to_words<In>(N)], int from_column, int to_column) {
    for (int term = 0; term < Depth; term++)
        for (int j = from_column; j < to_column; j++)
            for (int i = 0; i < M; i++) sums[j][i] += (Sum)left[term][i] * (Sum)right[term][j];
}

// The first thread of each cell gets the total of `count` threads along an axis.
template <int M, class Sum> __device__ void add_layers(Sum *sums, int count, int dx, int dy) {
    Sum passing[M];
    for (int i = 0; i < M; i++) passing[i] = sums[i];
    for (int layer = 1; layer < count; layer++) {
        mesh_shift_n(passing, passing, M, dx, dy);
        for (int i = 0; i < M; i++) sums[i] += passing[i];
    }
}

template <class In, class Out, class Sum, int M, int N, int Depth, int X, int Y>
__global__ void rings(const Product product) {
    typedef In Left[Depth][pad_to_banks<In>(M)];
    typedef In Right[Depth][pad_to_words<In>(N)];
    const int cells = blockDim.x / X;
    const int row = threadIdx.x / X * M;
    const int column = threadIdx.y / Y * N;
    const int layer = threadIdx.y % Y * X + threadIdx.x % X;
    const int skew = (threadIdx.x / X + threadIdx.y / Y) % cells;
    const int rows = min(M, product.m - row);
    const int columns = min(N, product.n - column);
    const Elements<In> a = get_elements<In>(product.a);
    const Elements<In> b = get_elements<In>(product.b);

    Sum sums[N][pad_to_banks<Sum>(M)] = {};
    // Each half of the arithmetic overlaps with one rotation.
    const auto step = [&](Left &left, Right &right, Left &next_left, Right &next_right) {
        rotate(next_left, left, 0, Y);
        multiply<In, Sum, M, N, Depth>(sums, left, right, 0, N / 2);
        rotate(next_right, right, X, 0);
        multiply<In, Sum, M, N, Depth>(sums, left, right, N / 2, N);
    };
    for (int done = 0; done < product.k; done += cells * X * Y * Depth) {
        const int first = done + (skew * X * Y + layer) * Depth;
        const int terms = min(Depth, product.k - first);
        alignas(4) Left left = {}, other_left;
        alignas(4) Right right = {}, other_right;
        for (int term = 0; term < terms; term++) {
            for (int i = 0; i < rows; i++) left[term][i] = a((long)row + i, (long)first + term);
            for (int j = 0; j < columns; j++) right[term][j] = b((long)first + term, (long)column + j);
        }
        for (int pair = 0; pair < cells / 2; pair++) {
            step(left, right, other_left, other_right);
            step(other_left, other_right, left, right);
        }
        if (cells % 2) multiply<In, Sum, M, N, Depth>(sums, left, right, 0, N);
    }

    __syncthreads();  // so that the rotations do not share link bandwidth with later communication
    const Results<Out, Sum, false> results(product, 0);
    for (int j = 0; j < N; j++) {
        add_layers<M>(sums[j], X, 1, 0);
        add_layers<M>(sums[j], Y, 0, 1);
    }
    if (layer == 0)
        for (int j = 0; j < columns; j++)
            for (int i = 0; i < rows; i++) results.store(row + i, column + j, sums[j][i]);
}

}  // namespace cublas
