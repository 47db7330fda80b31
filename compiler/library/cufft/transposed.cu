// Transforms lines that fit a block, in Bailey's four steps (1990), with a transpose on the mesh between two sets of
// short transforms.
//
// A line of P x Q elements has a block of P threads, and P divides Q. Thread t holds the elements t, t + P, t + 2P, ...
// before and after. It transforms those Q, and multiplies each by a root of unity. The transpose then gives it Q / P
// sets of P, one element of each from every thread, and it transforms each set.
#include "cufft/lines.cuh"

namespace cufft {

constexpr int find_smallest_factor(int n) {
    for (int factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0) return factor;
    return n;
}

// Stockham's algorithm, for `Stride` interleaved sequences of N. Alternates between two arrays, and returns the one
// that holds the result. `roots` has the Q roots of unity.
template <int N, int Stride, int Q, class T>
__device__ Complex<T> *transform(Complex<T> *from, Complex<T> *to, const Complex<T> *roots) {
    if constexpr (N == 1) return from;
    else {
        constexpr int radix = find_smallest_factor(N);
        constexpr int rest = N / radix;
#pragma unroll 1
        for (int group = 0; group < rest; group++) {
            const Complex<T> *in = from + group * Stride;
            Complex<T> *out = to + group * radix * Stride;
            if constexpr (radix == 2) {
                const Complex<T> twiddle = roots[group * Stride];
#pragma unroll 1
                for (int index = 0; index < Stride; index++) {
                    const Complex<T> first = in[index], second = in[index + rest * Stride];
                    out[index] = first + second;
                    out[index + Stride] = (first - second) * twiddle;
                }
            } else {
#pragma unroll 1
                for (int result = 0; result < radix * Stride; result++) {
                    const int frequency = result / Stride;
                    Complex<T> sum = {};
#pragma unroll 1
                    for (int term = 0; term < radix; term++)
                        sum = sum + in[result % Stride + term * rest * Stride] *
                                        roots[term * frequency % radix * (Q / radix)];
                    out[result] = sum * roots[group * frequency * Stride];
                }
            }
        }
        return transform<rest, Stride * radix, Q>(to, from, roots);
    }
}

template <class T, int P, int Q, int In, int Out> __global__ void transposed(const Pass pass) {
    constexpr int sets = Q / P;
    const int own = P > 1 ? get_thread_rank() : 0;
    const int number = P > 1 ? blockIdx.x : blockIdx.x * get_block_size() + get_thread_rank();
    if (P == 1 && number >= pass.lines) return;
    const Line<T, In> in(pass, pass.in, number, P * Q);
    const Line<T, Out> out(pass, pass.out, number, P * Q);

    Complex<T> one[Q], other[Q], roots[Q];
#pragma unroll 1
    for (int index = 0; index < Q; index++) {
        one[index] = in.load(own + P * index);
        roots[index] = compute_root<T>(index, Q, pass.sign);
    }
    Complex<T> *result = transform<Q, 1, Q>(one, other, roots);
    if constexpr (P > 1) {
        Complex<T> *spare = result == one ? other : one;
#pragma unroll 1
        for (int index = 0; index < Q; index++)
            spare[index % P * sets + index / P] = result[index] * compute_root<T>(own * index, P * Q, pass.sign);
        if constexpr (In != Out) __syncthreads();  // in place, a thread overwrites elements that other threads load
        mesh_alltoall_n(result, spare, sets, MESH_BLOCK);
        result = transform<P, sets, Q>(result, spare, roots);
    }
#pragma unroll 1
    for (int index = 0; index < Q; index++) out.store(own + P * index, result[index]);
}

}  // namespace cufft
