// Routines that reduce a vector to a scalar. Each block reduces its part, and a second launch those results.
//
// A reduction defines a `Value` type and four functions. `of` converts an element to a Value. `join` combines two
// values, and `join_block` combines those of all threads. `result` returns the final result.
#include "common/operands.cuh"

namespace cublas {
using namespace meshlib;

template <class T> struct Summing {
    typedef T Value;
    static __device__ T identity() { return 0; }
    static __device__ T join(T a, T b) { return a + b; }
    static __device__ T join_block(T own) { return mesh_allreduce(own, MESH_SUM, MESH_BLOCK); }
    static __device__ T result(T total) { return total; }
};

template <class T> struct Dot : Summing<T> {
    static __device__ T of(long i, Matrix x, Matrix y) { return get_elements<T>(x)(i) * get_elements<T>(y)(i); }
};

template <class T> struct Asum : Summing<T> {
    static __device__ T of(long i, Matrix x, Matrix) { return fabs(get_elements<T>(x)(i)); }
};

template <class T> struct Nrm2;

// The square of a float cannot overflow or underflow a double.
template <> struct Nrm2<float> : Summing<double> {
    static __device__ double of(long i, Matrix x, Matrix) {
        const double element = get_elements<float>(x)(i);
        return element * element;
    }
    static __device__ float result(double total) { return sqrt(total); }
};

// Squares are summed at three scales, after Blue (1978), so that none overflows or underflows.
template <> struct Nrm2<double> {
    struct Value { double small, middle, large; };
    static constexpr double limit = 0x1p400, scale = 0x1p600;
    static __device__ Value identity() { return {}; }
    static __device__ Value of(long i, Matrix x, Matrix) {
        const double size = fabs(get_elements<double>(x)(i));
        if (size > limit) return {0, 0, (size * (1 / scale)) * (size * (1 / scale))};
        if (size < 1 / limit) return {(size * scale) * (size * scale), 0, 0};
        return {0, size * size, 0};
    }
    static __device__ Value join(Value a, Value b) {
        return {a.small + b.small, a.middle + b.middle, a.large + b.large};
    }
    static __device__ Value join_block(Value own) {
        const auto total = Summing<double>::join_block;
        return {total(own.small), total(own.middle), total(own.large)};
    }
    static __device__ double result(Value total) {
        return hypot(hypot(sqrt(total.small) * (1 / scale), sqrt(total.middle)), sqrt(total.large) * scale);
    }
};

// The first element with the highest score, which is its magnitude times `Sign`.
template <class T, int Sign> struct Extreme {
    struct Value { T score; int index; };
    static __device__ Value identity() { return {-INFINITY, INT_MAX}; }
    static __device__ Value of(long i, Matrix x, Matrix) {
        const T size = fabs(get_elements<T>(x)(i));
        return {size == size ? Sign * size : -INFINITY, (int)i};
    }
    static __device__ Value join(Value a, Value b) {
        const bool is_better = b.score > a.score || (b.score == a.score && b.index < a.index);
        return {is_better ? b.score : a.score, is_better ? b.index : a.index};
    }
    static __device__ Value join_block(Value own) {
        const T score = mesh_allreduce(own.score, MESH_MAX, MESH_BLOCK);
        return {score, mesh_allreduce(own.score == score ? own.index : INT_MAX, MESH_MIN, MESH_BLOCK)};
    }
    static __device__ int result(Value best) { return best.index + 1; }
};
template <class T> struct Amax : Extreme<T, 1> {};
template <class T> struct Amin : Extreme<T, -1> {};

// A grid of one block writes the final result. A larger grid writes a partial result for each block.
template <class Reduction, class Source> __device__ void reduce(int count, Source source, void *out) {
    typename Reduction::Value value = Reduction::identity();
    for_each_item(count, [&](long i) { value = Reduction::join(value, source(i)); });
    value = Reduction::join_block(value);
    if (get_thread_rank() != 0) return;
    if (gridDim.x == 1) *(decltype(Reduction::result(value)) *)out = Reduction::result(value);
    else ((typename Reduction::Value *)out)[blockIdx.x] = value;
}

template <class Reduction> __global__ void reduce_vector(int n, Matrix x, Matrix y, void *out) {
    reduce<Reduction>(n, [&](long i) { return Reduction::of(i, x, y); }, out);
}

template <class Reduction>
__global__ void reduce_blocks(int count, const typename Reduction::Value *values, void *out) {
    reduce<Reduction>(count, [&](long i) { return values[i]; }, out);
}

}  // namespace cublas
