// cuBLAS. docs/libraries.md lists the supported subset, and library/cublas defines it.
#pragma once
#define CUBLAS_API_H_
#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdint.h>
#if defined(__cplusplus) && !defined(__MESH_LIBRARY)
extern "C++" {
#include <cuda_bf16.h>
#include <cuda_fp16.h>
}
#else
struct __half;
#endif

#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 120000

typedef struct cublasContext *cublasHandle_t;
typedef cudaDataType cublasDataType_t;
typedef enum {
    CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH = 8, CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR = 14, CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = 2, CUBLAS_OP_CONJG } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC,
    CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC,
    CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

#define __MESH_EIGHT_ALGORITHMS(__suffix, __a, __b, __c, __d, __e, __f, __g, __h)                                      \
    CUBLAS_GEMM_ALGO##__a##__suffix, CUBLAS_GEMM_ALGO##__b##__suffix, CUBLAS_GEMM_ALGO##__c##__suffix,                 \
    CUBLAS_GEMM_ALGO##__d##__suffix, CUBLAS_GEMM_ALGO##__e##__suffix, CUBLAS_GEMM_ALGO##__f##__suffix,                 \
    CUBLAS_GEMM_ALGO##__g##__suffix, CUBLAS_GEMM_ALGO##__h##__suffix
typedef enum {
    CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1,
    __MESH_EIGHT_ALGORITHMS(, 0, 1, 2, 3, 4, 5, 6, 7),
    __MESH_EIGHT_ALGORITHMS(, 8, 9, 10, 11, 12, 13, 14, 15),
    __MESH_EIGHT_ALGORITHMS(, 16, 17, 18, 19, 20, 21, 22, 23),
    CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
    __MESH_EIGHT_ALGORITHMS(_TENSOR_OP, 0, 1, 2, 3, 4, 5, 6, 7),
    __MESH_EIGHT_ALGORITHMS(_TENSOR_OP, 8, 9, 10, 11, 12, 13, 14, 15)
} cublasGemmAlgo_t;

__MESH_BEGIN_C
// Handles.
cublasStatus_t cublasCreate_v2(cublasHandle_t *__result);
cublasStatus_t cublasDestroy_v2(cublasHandle_t);
cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int *__result);
cublasStatus_t cublasGetProperty(libraryPropertyType, int *__result);
cublasStatus_t cublasSetStream_v2(cublasHandle_t, cudaStream_t);
cublasStatus_t cublasGetStream_v2(cublasHandle_t, cudaStream_t *__result);
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t, cublasPointerMode_t);
cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t, cublasPointerMode_t *__result);
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t);
cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t *__result);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t *__result);
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t, void *__workspace, size_t __size);
const char *cublasGetStatusName(cublasStatus_t);
const char *cublasGetStatusString(cublasStatus_t);

// Copies between the host and the device.
#define __MESH_BLAS_ENDS int __element_size, const void *__from, int __step, void *__to, int __to_step
cublasStatus_t cublasSetVector(int __n, __MESH_BLAS_ENDS);
cublasStatus_t cublasGetVector(int __n, __MESH_BLAS_ENDS);
cublasStatus_t cublasSetMatrix(int __rows, int __columns, __MESH_BLAS_ENDS);
cublasStatus_t cublasGetMatrix(int __rows, int __columns, __MESH_BLAS_ENDS);
cublasStatus_t cublasSetVectorAsync(int __n, __MESH_BLAS_ENDS, cudaStream_t);
cublasStatus_t cublasGetVectorAsync(int __n, __MESH_BLAS_ENDS, cudaStream_t);
cublasStatus_t cublasSetMatrixAsync(int __rows, int __columns, __MESH_BLAS_ENDS, cudaStream_t);
cublasStatus_t cublasGetMatrixAsync(int __rows, int __columns, __MESH_BLAS_ENDS, cudaStream_t);

// Vectors, and matrices with them.
#define __MESH_BLAS_REAL(_Tp, _Letter, __letter)                                                                       \
    cublasStatus_t cublas##_Letter##axpy_v2(cublasHandle_t, int __n, const _Tp *__alpha, const _Tp *__x, int __incx,   \
                                            _Tp *__y, int __incy);                                                     \
    cublasStatus_t cublas##_Letter##scal_v2(cublasHandle_t, int __n, const _Tp *__alpha, _Tp *__x, int __incx);        \
    cublasStatus_t cublas##_Letter##copy_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, _Tp *__y, int __incy);\
    cublasStatus_t cublas##_Letter##swap_v2(cublasHandle_t, int __n, _Tp *__x, int __incx, _Tp *__y, int __incy);      \
    cublasStatus_t cublas##_Letter##dot_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, const _Tp *__y,        \
                                           int __incy, _Tp *__result);                                                 \
    cublasStatus_t cublas##_Letter##nrm2_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, _Tp *__result);       \
    cublasStatus_t cublas##_Letter##asum_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, _Tp *__result);       \
    cublasStatus_t cublasI##__letter##amax_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, int *__result);     \
    cublasStatus_t cublasI##__letter##amin_v2(cublasHandle_t, int __n, const _Tp *__x, int __incx, int *__result);     \
    cublasStatus_t cublas##_Letter##gemv_v2(cublasHandle_t, cublasOperation_t, int __m, int __n, const _Tp *__alpha,   \
                                            const _Tp *__a, int __lda, const _Tp *__x, int __incx, const _Tp *__beta,  \
                                            _Tp *__y, int __incy);                                                     \
    cublasStatus_t cublas##_Letter##ger_v2(cublasHandle_t, int __m, int __n, const _Tp *__alpha, const _Tp *__x,       \
                                           int __incx, const _Tp *__y, int __incy, _Tp *__a, int __lda);               \
    cublasStatus_t cublas##_Letter##geam(cublasHandle_t, cublasOperation_t, cublasOperation_t, int __m, int __n,       \
                                         const _Tp *__alpha, const _Tp *__a, int __lda, const _Tp *__beta,             \
                                         const _Tp *__b, int __ldb, _Tp *__c, int __ldc);
__MESH_BLAS_REAL(float, S, s)
__MESH_BLAS_REAL(double, D, d)

// Products of matrices.
#define __MESH_BLAS_SHAPE cublasHandle_t, cublasOperation_t, cublasOperation_t, int __m, int __n, int __k
#define __MESH_BLAS_GEMM(_Tp, _Letter, __version)                                                                      \
    cublasStatus_t cublas##_Letter##gemm##__version(                                                                   \
        __MESH_BLAS_SHAPE, const _Tp *__alpha, const _Tp *__a, int __lda, const _Tp *__b, int __ldb,                   \
        const _Tp *__beta, _Tp *__c, int __ldc);                                                                       \
    cublasStatus_t cublas##_Letter##gemmBatched(                                                                       \
        __MESH_BLAS_SHAPE, const _Tp *__alpha, const _Tp *const __a[], int __lda, const _Tp *const __b[], int __ldb,   \
        const _Tp *__beta, _Tp *const __c[], int __ldc, int __count);                                                  \
    cublasStatus_t cublas##_Letter##gemmStridedBatched(                                                                \
        __MESH_BLAS_SHAPE, const _Tp *__alpha, const _Tp *__a, int __lda, long long __a_stride, const _Tp *__b,        \
        int __ldb, long long __b_stride, const _Tp *__beta, _Tp *__c, int __ldc, long long __c_stride, int __count);
__MESH_BLAS_GEMM(float, S, _v2)
__MESH_BLAS_GEMM(double, D, _v2)
__MESH_BLAS_GEMM(struct __half, H, )

#define __MESH_BLAS_PLAIN                                                                                              \
    const void *__alpha, const void *__a, cudaDataType __a_type, int __lda, const void *__b, cudaDataType __b_type,    \
        int __ldb, const void *__beta, void *__c, cudaDataType __c_type, int __ldc
#define __MESH_BLAS_LISTED                                                                                             \
    const void *__alpha, const void *const __a[], cudaDataType __a_type, int __lda, const void *const __b[],           \
        cudaDataType __b_type, int __ldb, const void *__beta, void *const __c[], cudaDataType __c_type, int __ldc,     \
        int __count
#define __MESH_BLAS_STRIDED                                                                                            \
    const void *__alpha, const void *__a, cudaDataType __a_type, int __lda, long long __a_stride, const void *__b,     \
        cudaDataType __b_type, int __ldb, long long __b_stride, const void *__beta, void *__c, cudaDataType __c_type,  \
        int __ldc, long long __c_stride, int __count
cublasStatus_t cublasGemmEx(__MESH_BLAS_SHAPE, __MESH_BLAS_PLAIN, cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmBatchedEx(__MESH_BLAS_SHAPE, __MESH_BLAS_LISTED, cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmStridedBatchedEx(__MESH_BLAS_SHAPE, __MESH_BLAS_STRIDED, cublasComputeType_t,
                                          cublasGemmAlgo_t);
cublasStatus_t cublasSgemmEx(__MESH_BLAS_SHAPE, const float *__alpha, const void *__a, cudaDataType, int __lda,
                             const void *__b, cudaDataType, int __ldb, const float *__beta, void *__c, cudaDataType,
                             int __ldc);
__MESH_END_C

// Older programs specify the compute type as a cudaDataType. The functions above accept its value too.
#if defined(__cplusplus) && !defined(__MESH_LIBRARY)
extern "C++" {
#define __MESH_BLAS_OLDER(__name, __parameters, ...)                                                                   \
    inline cublasStatus_t __name(cublasHandle_t __handle, cublasOperation_t __a_op, cublasOperation_t __b_op, int __m, \
                                 int __n, int __k, __parameters, cudaDataType __sums, cublasGemmAlgo_t __algorithm) {  \
        return __name(__handle, __a_op, __b_op, __m, __n, __k, __alpha, __VA_ARGS__, (cublasComputeType_t)__sums,      \
                      __algorithm);                                                                                    \
    }
__MESH_BLAS_OLDER(cublasGemmEx, __MESH_BLAS_PLAIN, __a, __a_type, __lda, __b, __b_type, __ldb, __beta, __c, __c_type,
                  __ldc)
__MESH_BLAS_OLDER(cublasGemmBatchedEx, __MESH_BLAS_LISTED, __a, __a_type, __lda, __b, __b_type, __ldb, __beta, __c,
                  __c_type, __ldc, __count)
__MESH_BLAS_OLDER(cublasGemmStridedBatchedEx, __MESH_BLAS_STRIDED, __a, __a_type, __lda, __a_stride, __b, __b_type,
                  __ldb, __b_stride, __beta, __c, __c_type, __ldc, __c_stride, __count)
}
#endif
