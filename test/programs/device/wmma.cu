// Each shape, with different factors and layouts, against products on the host. Two warps each make their own.
#include <mma.h>
using namespace nvcuda::wmma;

constexpr int STRIDE = 48, SIZE = 32 * STRIDE;

template <int M, int N, int K, class Factor, class Stored, class Sum, class OfA, class OfB>
__global__ void product(const Stored *a, const Stored *b, Sum *c, layout_t layout) {
    fragment<matrix_a, M, N, K, Factor, OfA> left;
    fragment<matrix_b, M, N, K, Factor, OfB> right;
    fragment<accumulator, M, N, K, Sum> sum;
    c += threadIdx.y * SIZE;
    load_matrix_sync(left, a + threadIdx.y * SIZE, STRIDE);
    load_matrix_sync(right, b, STRIDE);
    load_matrix_sync(sum, c, STRIDE, layout);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, STRIDE, layout);
}

template <class T> T *numbers(int period, int least) {
    T *all;
    cudaMallocManaged(&all, 2 * SIZE * sizeof(T));
    for (int k = 0; k < 2 * SIZE; k++) all[k] = k * k / 3 % period + least;
    return all;
}

int at(bool by_rows, int row, int column) { return by_rows ? row * STRIDE + column : column * STRIDE + row; }

template <int M, int N, int K, class Factor, class Sum, class OfA, class OfB, class Stored = Factor>
void check(layout_t layout, int least = -5) {
    Stored *a = numbers<Stored>(11, least), *b = numbers<Stored>(13, least);
    Sum *c = numbers<Sum>(17, -8), *wanted = numbers<Sum>(17, -8);
    for (int warp = 0; warp < 2; warp++)
        for (int i = 0; i < M; i++)
            for (int j = 0; j < N; j++)
                for (int k = 0; k < K; k++) {
                    float left = a[warp * SIZE + at(__is_same(OfA, row_major), i, k)];
                    float right = b[at(__is_same(OfB, row_major), k, j)];
                    wanted[warp * SIZE + at(layout == mem_row_major, i, j)] += Sum(left * right);
                }
    product<M, N, K, Factor, Stored, Sum, OfA, OfB><<<1, dim3(32, 2)>>>(a, b, c, layout);
    cudaDeviceSynchronize();
    int wrong = 0;
    for (int k = 0; k < 2 * SIZE; k++) wrong += (double)c[k] != (double)wanted[k];
    printf("%d x %d x %d: %d wrong\n", M, N, K, wrong);
}

// A tf32 ignores its low bits, and `satf` keeps a sum finite.
__global__ void edges() {
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> left;
    fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> right;
    fragment<accumulator, 16, 16, 8, float> zero, plain, finite;
    fill_fragment(left, 1 + 0x1.8p-10f), fill_fragment(right, 1), fill_fragment(zero, 0);
    mma_sync(plain, left, right, zero);
    fill_fragment(right, -0x1p126f);
    mma_sync(finite, left, right, zero, true);
    if (threadIdx.x == 9) printf("%a %a %a\n", plain.x[7], finite.x[0], __float_to_tf32(1 + 0x1p-11f));
}

int main() {
    check<16, 16, 16, half, half, col_major, row_major>(mem_col_major);
    check<32, 8, 16, __nv_bfloat16, float, row_major, row_major>(mem_row_major);
    check<16, 16, 8, precision::tf32, float, row_major, col_major, float>(mem_col_major);
    check<8, 32, 16, unsigned char, int, col_major, col_major>(mem_col_major, 200);
    check<8, 8, 4, double, double, row_major, col_major>(mem_row_major);
    edges<<<1, 32>>>();
    cudaDeviceSynchronize();
}
