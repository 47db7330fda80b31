// gemm in all its forms, gemv and ger. Each checks its arguments, and builds a Product.
#include "cublas/handle.h"

namespace cublas {

cublasStatus_t find_types(cudaDataType a, cudaDataType b, cudaDataType c, int compute, Types *result) {
    bool is_known = false;
    *result = {a, c, CUDA_R_32F, CUDA_R_32F};
    switch (compute) {
    case CUDA_R_16F:
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
        is_known = a == CUDA_R_16F && c == a;
        result->factors = CUDA_R_16F;
        break;
    case CUDA_R_32F:
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
        if (a == CUDA_R_16F || a == CUDA_R_16BF) is_known = c == a || c == CUDA_R_32F;
        else is_known = (a == CUDA_R_32F || a == CUDA_R_8I) && c == CUDA_R_32F;
        break;
    case CUDA_R_64F:
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
        is_known = a == CUDA_R_64F && c == a;
        result->sums = result->factors = CUDA_R_64F;
        break;
    case CUDA_R_32I:
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
        is_known = a == CUDA_R_8I && c == CUDA_R_32I;
        result->sums = result->factors = CUDA_R_32I;
        break;
    }
    return is_known && a == b ? CUBLAS_STATUS_SUCCESS : report_unsupported("no product has this combination of types");
}

namespace {

struct Operand {
    const void *start;
    cudaDataType type;
    int ld;
    long stride = 0;
};

struct Shape {
    cublasOperation_t a_op, b_op;
    int m, n, k;
};

cublasStatus_t gemm(cublasHandle_t handle, Shape shape, const void *alpha, Operand a, Operand b, const void *beta,
                    Operand c, int compute, Batch batch = {}) {
    const auto [a_op, b_op, m, n, k] = shape;
    if (!handle) return report_null_handle();
    if (!is_operation(a_op) || !is_operation(b_op)) return report_invalid("invalid cublasOperation_t");
    if (m < 0 || n < 0 || k < 0 || batch.count < 0) return report_invalid("a size is negative");
    if (!is_valid_ld(a.ld, a_op, m, k)) return report_invalid("lda is less than the rows of A");
    if (!is_valid_ld(b.ld, b_op, k, n)) return report_invalid("ldb is less than the rows of B");
    if (!is_valid_ld(c.ld, CUBLAS_OP_N, m, n)) return report_invalid("ldc is less than the rows of C");
    Types types;
    if (cublasStatus_t status = find_types(a.type, b.type, c.type, compute, &types)) return status;
    if (!m || !n || !batch.count) return CUBLAS_STATUS_SUCCESS;
    if (!alpha || !beta) return report_invalid("alpha or beta is null");
    const Matrix results = make_matrix(c.start, c.ld, CUBLAS_OP_N, c.stride);
    const Product product = {m,
                             n,
                             k,
                             make_matrix(a.start, a.ld, a_op, a.stride),
                             make_matrix(b.start, b.ld, b_op, b.stride),
                             results,
                             results,
                             handle->factor(alpha, types.factors),
                             handle->factor(beta, types.factors)};
    return multiply(handle->mesh, handle->stream, product, types, batch);
}

cublasStatus_t gemv(cublasHandle_t handle, cudaDataType type, cublasOperation_t op, int m, int n, const void *alpha,
                    const void *a, int lda, const void *x, int incx, const void *beta, void *y, int incy) {
    if (!handle) return report_null_handle();
    if (!is_operation(op)) return report_invalid("invalid cublasOperation_t");
    if (m < 0 || n < 0) return report_invalid("a size is negative");
    if (!is_valid_ld(lda, CUBLAS_OP_N, m, n)) return report_invalid("lda is less than the rows of A");
    if (!incx || !incy) return report_invalid("an increment is 0");
    if (!m || !n) return CUBLAS_STATUS_SUCCESS;
    if (!alpha || !beta) return report_invalid("alpha or beta is null");
    const int rows = op == CUBLAS_OP_N ? m : n;
    const int terms = op == CUBLAS_OP_N ? n : m;
    const Matrix results = make_vector(y, type, rows, incy);
    const Product product = {rows, 1, terms, make_matrix(a, lda, op), make_vector(x, type, terms, incx),
                             results, results, handle->factor(alpha, type), handle->factor(beta, type)};
    return multiply(handle->mesh, handle->stream, product, {type, type, type, type});
}

cublasStatus_t ger(cublasHandle_t handle, cudaDataType type, int m, int n, const void *alpha, const void *x, int incx,
                   const void *y, int incy, void *a, int lda) {
    if (!handle) return report_null_handle();
    if (m < 0 || n < 0) return report_invalid("a size is negative");
    if (!is_valid_ld(lda, CUBLAS_OP_N, m, n)) return report_invalid("lda is less than the rows of A");
    if (!incx || !incy) return report_invalid("an increment is 0");
    if (!m || !n) return CUBLAS_STATUS_SUCCESS;
    if (!alpha) return report_invalid("alpha is null");
    const Matrix results = make_matrix(a, lda);
    const Product product = {m, n, 1, make_vector(x, type, m, incx), make_vector(y, type, n, incy).transposed(),
                             results, results, handle->factor(alpha, type), Factor{1}};
    return multiply(handle->mesh, handle->stream, product, {type, type, type, type});
}

}  // namespace
}  // namespace cublas

using namespace cublas;

#define SHAPE cublasHandle_t handle, cublasOperation_t a_op, cublasOperation_t b_op, int m, int n, int k
#define GEMM(...) return gemm(handle, {a_op, b_op, m, n, k}, alpha, __VA_ARGS__)

#define MATRIX_PRODUCTS(T, letter, version, type)                                                                      \
    cublasStatus_t cublas##letter##gemm##version(SHAPE, const T *alpha, const T *a, int lda, const T *b, int ldb,      \
                                                 const T *beta, T *c, int ldc) {                                       \
        GEMM({a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, type);                                              \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##gemmBatched(SHAPE, const T *alpha, const T *const a[], int lda, const T *const b[], \
                                               int ldb, const T *beta, T *const c[], int ldc, int count) {             \
        GEMM({a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, type, {count, true});                               \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##gemmStridedBatched(SHAPE, const T *alpha, const T *a, int lda, long long a_stride,  \
                                                      const T *b, int ldb, long long b_stride, const T *beta, T *c,    \
                                                      int ldc, long long c_stride, int count) {                        \
        GEMM({a, type, lda, a_stride}, {b, type, ldb, b_stride}, beta, {c, type, ldc, c_stride}, type, {count});       \
    }
MATRIX_PRODUCTS(float, S, _v2, CUDA_R_32F)
MATRIX_PRODUCTS(double, D, _v2, CUDA_R_64F)
MATRIX_PRODUCTS(__half, H, , CUDA_R_16F)

cublasStatus_t cublasSgemmEx(SHAPE, const float *alpha, const void *a, cudaDataType a_type, int lda, const void *b,
                             cudaDataType b_type, int ldb, const float *beta, void *c, cudaDataType c_type, int ldc) {
    GEMM({a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, CUBLAS_COMPUTE_32F);
}

cublasStatus_t cublasGemmEx(SHAPE, const void *alpha, const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
    GEMM({a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute);
}

cublasStatus_t cublasGemmBatchedEx(SHAPE, const void *alpha, const void *const a[], cudaDataType a_type, int lda,
                                   const void *const b[], cudaDataType b_type, int ldb, const void *beta,
                                   void *const c[], cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t compute, cublasGemmAlgo_t) {
    GEMM({a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute, {count, true});
}

cublasStatus_t cublasGemmStridedBatchedEx(SHAPE, const void *alpha, const void *a, cudaDataType a_type, int lda,
                                          long long a_stride, const void *b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void *beta, void *c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t) {
    GEMM({a, a_type, lda, a_stride}, {b, b_type, ldb, b_stride}, beta, {c, c_type, ldc, c_stride}, compute, {count});
}

#define VECTOR_PRODUCTS(T, letter, type)                                                                               \
    cublasStatus_t cublas##letter##gemv_v2(cublasHandle_t handle, cublasOperation_t op, int m, int n, const T *alpha,  \
                                           const T *a, int lda, const T *x, int incx, const T *beta, T *y, int incy) { \
        return gemv(handle, type, op, m, n, alpha, a, lda, x, incx, beta, y, incy);                                    \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##ger_v2(cublasHandle_t handle, int m, int n, const T *alpha, const T *x, int incx,   \
                                          const T *y, int incy, T *a, int lda) {                                       \
        return ger(handle, type, m, n, alpha, x, incx, y, incy, a, lda);                                               \
    }
VECTOR_PRODUCTS(float, S, CUDA_R_32F)
VECTOR_PRODUCTS(double, D, CUDA_R_64F)
