// The routines on vectors, and geam.
#include <string.h>

#include "cublas/handle.h"

namespace cublas {
namespace {

constexpr int value_bytes = 32;  // the maximum size of a block's partial result in reductions.cu

template <class... Arguments>
cublasStatus_t for_each_element(cublasHandle_t handle, const char *routine, cudaDataType type, int n,
                                Arguments... arguments) {
    const Mesh &mesh = handle->mesh;
    const Kernel kernel(elementwise_cu, "cublas::%s<%s>", routine, get_type_name(type));
    return to_status(kernel.launch(mesh.count_square_blocks(n), mesh.square_block(), handle->stream, n, arguments...));
}

cublasStatus_t axpy(cublasHandle_t handle, cudaDataType type, int n, const void *alpha, Matrix x, Matrix y) {
    if (!handle) return report_null_handle();
    if (n <= 0) return CUBLAS_STATUS_SUCCESS;
    if (!alpha) return report_invalid("alpha is null");
    if (!y.row_step && n > 1) return report_invalid("incy is 0");
    return for_each_element(handle, "axpy", type, n, handle->factor(alpha, type), x, y);
}

cublasStatus_t scal(cublasHandle_t handle, cudaDataType type, int n, const void *alpha, Matrix x) {
    if (!handle) return report_null_handle();
    if (n <= 0 || x.row_step <= 0) return CUBLAS_STATUS_SUCCESS;
    if (!alpha) return report_invalid("alpha is null");
    return for_each_element(handle, "scal", type, n, handle->factor(alpha, type), x);
}

cublasStatus_t move(cublasHandle_t handle, const char *routine, cudaDataType type, int n, Matrix x, Matrix y) {
    if (!handle) return report_null_handle();
    if (!y.row_step && n > 1) return report_invalid("incy is 0");
    return n > 0 ? for_each_element(handle, routine, type, n, x, y) : CUBLAS_STATUS_SUCCESS;
}

// The result for no elements is 0.
template <class Result>
cublasStatus_t reduce(cublasHandle_t handle, const char *reduction, cudaDataType type, int n, Matrix x, Matrix y,
                      Result *result) {
    if (!handle) return report_null_handle();
    if (!result) return report_invalid("the pointer for the result is null");
    const bool is_for_host = !handle->has_device_pointers();
    const Mesh &mesh = handle->mesh;
    const cudaStream_t stream = handle->stream;
    if (n <= 0 && !is_for_host) return to_status(cudaMemsetAsync(result, 0, sizeof *result, stream));
    if (n <= 0) {
        *result = 0;
        return CUBLAS_STATUS_SUCCESS;
    }
    // The scratch memory holds the result for the host, followed by a partial result for each block.
    if (!handle->scratch && __mesh_allocate_scratch((void **)&handle->scratch,
                                                    value_bytes * (1 + mesh.count_block_regions(mesh.square_block()))))
        return CUBLAS_STATUS_ALLOC_FAILED;
    void *out = is_for_host ? (void *)handle->scratch : result;
    void *values = handle->scratch + value_bytes;
    const int blocks = mesh.count_square_blocks(n);
    const Kernel first(reductions_cu, "cublas::reduce_vector<cublas::%s<%s>>", reduction, get_type_name(type));
    const Kernel second(reductions_cu, "cublas::reduce_blocks<cublas::%s<%s>>", reduction, get_type_name(type));
    cudaError_t error = first.launch(blocks, mesh.square_block(), stream, n, x, y, blocks > 1 ? values : out);
    if (!error && blocks > 1) error = second.launch(1, mesh.square_block(), stream, blocks, values, out);
    if (!error && is_for_host) error = cudaMemcpyAsync(result, out, sizeof *result, cudaMemcpyDefault, stream);
    if (!error && is_for_host) error = cudaStreamSynchronize(stream);
    return to_status(error);
}

// These routines treat an increment that is not positive as an empty vector.
template <class Result>
cublasStatus_t reduce_one(cublasHandle_t handle, const char *reduction, cudaDataType type, int n, const void *x,
                          int incx, Result *result) {
    return reduce(handle, reduction, type, incx > 0 ? n : 0, Matrix{x, incx}, Matrix{}, result);
}

cublasStatus_t geam(cublasHandle_t handle, cudaDataType type, cublasOperation_t a_op, cublasOperation_t b_op, int m,
                    int n, const void *alpha, const void *a, int lda, const void *beta, const void *b, int ldb, void *c,
                    int ldc) {
    if (!handle) return report_null_handle();
    if (!is_operation(a_op) || !is_operation(b_op)) return report_invalid("invalid cublasOperation_t");
    if (m < 0 || n < 0) return report_invalid("a size is negative");
    if (!is_valid_ld(lda, a_op, m, n)) return report_invalid("lda is less than the rows of A");
    if (!is_valid_ld(ldb, b_op, m, n)) return report_invalid("ldb is less than the rows of B");
    if (!is_valid_ld(ldc, CUBLAS_OP_N, m, n)) return report_invalid("ldc is less than the rows of C");
    if (!m || !n) return CUBLAS_STATUS_SUCCESS;
    if (!alpha || !beta) return report_invalid("alpha or beta is null");
    const Factor a_factor = handle->factor(alpha, type);
    const Factor b_factor = handle->factor(beta, type);
    const bool a_clashes = a == c && (a_op != CUBLAS_OP_N || lda != ldc) && !a_factor.is_host_value(0);
    const bool b_clashes = b == c && (b_op != CUBLAS_OP_N || ldb != ldc) && !b_factor.is_host_value(0);
    if (a_clashes || b_clashes) return report_invalid("geam in place needs the same layout on both sides");
    const dim3 square = handle->mesh.square_block();
    const dim3 block(min_value<int>(m, square.x), min_value<int>(n, square.y));
    const Kernel kernel(elementwise_cu, "cublas::geam<%s>", get_type_name(type));
    return to_status(kernel.launch(dim3(ceil_div(m, block.x), ceil_div(n, block.y)), block, handle->stream, m, n,
                                   a_factor, make_matrix(a, lda, a_op), b_factor, make_matrix(b, ldb, b_op),
                                   make_matrix(c, ldc)));
}

}  // namespace
}  // namespace cublas

using namespace cublas;

#define X(type) make_vector(x, type, n, incx)
#define Y(type) make_vector(y, type, n, incy)
#define OF_ONE_VECTOR(name, reduction, T, Result, type)                                                                \
    cublasStatus_t name(cublasHandle_t handle, int n, const T *x, int incx, Result *result) {                          \
        return reduce_one(handle, reduction, type, n, x, incx, result);                                                \
    }
#define ROUTINES(T, letter, small_letter, type)                                                                        \
    cublasStatus_t cublas##letter##axpy_v2(cublasHandle_t handle, int n, const T *alpha, const T *x, int incx, T *y,   \
                                           int incy) {                                                                 \
        return axpy(handle, type, n, alpha, X(type), Y(type));                                                         \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##scal_v2(cublasHandle_t handle, int n, const T *alpha, T *x, int incx) {             \
        return scal(handle, type, n, alpha, X(type));                                                                  \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##copy_v2(cublasHandle_t handle, int n, const T *x, int incx, T *y, int incy) {       \
        return move(handle, "copy", type, n, X(type), Y(type));                                                        \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##swap_v2(cublasHandle_t handle, int n, T *x, int incx, T *y, int incy) {             \
        return move(handle, "swap", type, n, X(type), Y(type));                                                        \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##dot_v2(cublasHandle_t handle, int n, const T *x, int incx, const T *y, int incy,    \
                                          T *result) {                                                                 \
        return reduce(handle, "Dot", type, n, X(type), Y(type), result);                                               \
    }                                                                                                                  \
    OF_ONE_VECTOR(cublas##letter##nrm2_v2, "Nrm2", T, T, type)                                                         \
    OF_ONE_VECTOR(cublas##letter##asum_v2, "Asum", T, T, type)                                                         \
    OF_ONE_VECTOR(cublasI##small_letter##amax_v2, "Amax", T, int, type)                                                \
    OF_ONE_VECTOR(cublasI##small_letter##amin_v2, "Amin", T, int, type)                                                \
    cublasStatus_t cublas##letter##geam(cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m,  \
                                        int n, const T *alpha, const T *a, int lda, const T *beta, const T *b,         \
                                        int ldb, T *c, int ldc) {                                                      \
        return geam(handle, type, a_op, b_op, m, n, alpha, a, lda, beta, b, ldb, c, ldc);                              \
    }
ROUTINES(float, S, s, CUDA_R_32F)
ROUTINES(double, D, d, CUDA_R_64F)
