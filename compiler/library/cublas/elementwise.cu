// Elementwise routines.
#include "common/operands.cuh"

namespace cublas {
using namespace meshlib;

template <class T> __global__ void axpy(int n, Factor factor, Matrix x, Matrix y) {
    const T alpha = load_factor<T>(factor);
    if (alpha != 0) for_each_item(n, [&](long i) { get_elements<T>(y)(i) += alpha * get_elements<T>(x)(i); });
}

template <class T> __global__ void scal(int n, Factor factor, Matrix x) {
    const T alpha = load_factor<T>(factor);
    for_each_item(n, [&](long i) { get_elements<T>(x)(i) *= alpha; });
}

template <class T> __global__ void copy(int n, Matrix x, Matrix y) {
    for_each_item(n, [&](long i) { get_elements<T>(y)(i) = get_elements<T>(x)(i); });
}

template <class T> __global__ void swap(int n, Matrix x, Matrix y) {
    for_each_item(n, [&](long i) {
        const T kept = get_elements<T>(y)(i);
        get_elements<T>(y)(i) = get_elements<T>(x)(i);
        get_elements<T>(x)(i) = kept;
    });
}

// A matrix whose factor is 0 is not read.
template <class T> __global__ void geam(int m, int n, Factor a_factor, Matrix a, Factor b_factor, Matrix b, Matrix c) {
    const T alpha = load_factor<T>(a_factor);
    const T beta = load_factor<T>(b_factor);
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= m || column >= n) return;
    T sum = alpha == 0 ? 0 : alpha * get_elements<T>(a)(row, column);
    if (beta != 0) sum += beta * get_elements<T>(b)(row, column);
    get_elements<T>(c)(row, column) = sum;
}

}  // namespace cublas
