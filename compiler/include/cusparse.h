// cuSPARSE's products of a CSR matrix with a dense vector or matrix. library/cusparse defines them.
#pragma once
#define CUSPARSE_H_
#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdint.h>

#define CUSPARSE_VER_MAJOR 12
#define CUSPARSE_VERSION 12000

typedef struct cusparseContext *cusparseHandle_t;
typedef struct cusparseMatDescr *cusparseMatDescr_t;
typedef struct cusparseSpMatDescr *cusparseSpMatDescr_t;
typedef struct cusparseDnMatDescr *cusparseDnMatDescr_t;
typedef struct cusparseDnVecDescr *cusparseDnVecDescr_t;
typedef const struct cusparseSpMatDescr *cusparseConstSpMatDescr_t;
typedef const struct cusparseDnMatDescr *cusparseConstDnMatDescr_t;
typedef const struct cusparseDnVecDescr *cusparseConstDnVecDescr_t;

typedef enum {
    CUSPARSE_STATUS_SUCCESS, CUSPARSE_STATUS_NOT_INITIALIZED, CUSPARSE_STATUS_ALLOC_FAILED,
    CUSPARSE_STATUS_INVALID_VALUE, CUSPARSE_STATUS_ARCH_MISMATCH, CUSPARSE_STATUS_MAPPING_ERROR,
    CUSPARSE_STATUS_EXECUTION_FAILED, CUSPARSE_STATUS_INTERNAL_ERROR, CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED,
    CUSPARSE_STATUS_ZERO_PIVOT, CUSPARSE_STATUS_NOT_SUPPORTED, CUSPARSE_STATUS_INSUFFICIENT_RESOURCES
} cusparseStatus_t;
typedef enum {
    CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
} cusparseOperation_t;
typedef enum { CUSPARSE_POINTER_MODE_HOST, CUSPARSE_POINTER_MODE_DEVICE } cusparsePointerMode_t;
typedef enum { CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_INDEX_BASE_ONE } cusparseIndexBase_t;
typedef enum { CUSPARSE_INDEX_32I = 2, CUSPARSE_INDEX_64I } cusparseIndexType_t;
typedef enum { CUSPARSE_ORDER_COL = 1, CUSPARSE_ORDER_ROW } cusparseOrder_t;
typedef enum {
    CUSPARSE_MATRIX_TYPE_GENERAL, CUSPARSE_MATRIX_TYPE_SYMMETRIC, CUSPARSE_MATRIX_TYPE_HERMITIAN,
    CUSPARSE_MATRIX_TYPE_TRIANGULAR
} cusparseMatrixType_t;
typedef enum {
    CUSPARSE_SPMV_ALG_DEFAULT = 0, CUSPARSE_MV_ALG_DEFAULT = 0, CUSPARSE_SPMV_CSR_ALG1 = 2, CUSPARSE_CSRMV_ALG1 = 2,
    CUSPARSE_SPMV_CSR_ALG2 = 3, CUSPARSE_CSRMV_ALG2 = 3
} cusparseSpMVAlg_t;
typedef enum {
    CUSPARSE_SPMM_ALG_DEFAULT = 0, CUSPARSE_MM_ALG_DEFAULT = 0, CUSPARSE_SPMM_CSR_ALG1 = 4, CUSPARSE_SPMM_CSR_ALG2 = 6,
    CUSPARSE_SPMM_CSR_ALG3 = 12
} cusparseSpMMAlg_t;

__MESH_BEGIN_C
cusparseStatus_t cusparseCreate(cusparseHandle_t *__result);
cusparseStatus_t cusparseDestroy(cusparseHandle_t);
cusparseStatus_t cusparseGetVersion(cusparseHandle_t, int *__result);
cusparseStatus_t cusparseSetStream(cusparseHandle_t, cudaStream_t);
cusparseStatus_t cusparseGetStream(cusparseHandle_t, cudaStream_t *__result);
cusparseStatus_t cusparseSetPointerMode(cusparseHandle_t, cusparsePointerMode_t);
cusparseStatus_t cusparseGetPointerMode(cusparseHandle_t, cusparsePointerMode_t *__result);
const char *cusparseGetErrorName(cusparseStatus_t);
const char *cusparseGetErrorString(cusparseStatus_t);

// No product here takes one of these older descriptors, but programs still make them.
cusparseStatus_t cusparseCreateMatDescr(cusparseMatDescr_t *__result);
cusparseStatus_t cusparseDestroyMatDescr(cusparseMatDescr_t);
cusparseStatus_t cusparseSetMatType(cusparseMatDescr_t, cusparseMatrixType_t);
cusparseStatus_t cusparseSetMatIndexBase(cusparseMatDescr_t, cusparseIndexBase_t);

#define __MESH_SPARSE_CREATORS(__form, __qualifier)                                                                    \
    cusparseStatus_t cusparseCreate##__form##Csr(                                                                      \
        cusparse##__form##SpMatDescr_t *__result, int64_t __rows, int64_t __columns, int64_t __entries,                \
        __qualifier void *__offsets, __qualifier void *__indices, __qualifier void *__values, cusparseIndexType_t,     \
        cusparseIndexType_t, cusparseIndexBase_t, cudaDataType);                                                       \
    cusparseStatus_t cusparseCreate##__form##DnMat(cusparse##__form##DnMatDescr_t *__result, int64_t __rows,           \
                                                   int64_t __columns, int64_t __ld, __qualifier void *__values,        \
                                                   cudaDataType, cusparseOrder_t);                                     \
    cusparseStatus_t cusparseCreate##__form##DnVec(cusparse##__form##DnVecDescr_t *__result, int64_t __size,           \
                                                   __qualifier void *__values, cudaDataType);
__MESH_SPARSE_CREATORS(, )
__MESH_SPARSE_CREATORS(Const, const)
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t);
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t);
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t);
cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t, void *__offsets, void *__indices, void *__values);
cusparseStatus_t cusparseSpMatSetValues(cusparseSpMatDescr_t, void *__values);
cusparseStatus_t cusparseDnMatSetValues(cusparseDnMatDescr_t, void *__values);
cusparseStatus_t cusparseDnVecSetValues(cusparseDnVecDescr_t, void *__values);
cusparseStatus_t cusparseDnVecGetValues(cusparseDnVecDescr_t, void **__result);

#define __MESH_SPMV                                                                                                    \
    cusparseHandle_t __handle, cusparseOperation_t __op, const void *__alpha, cusparseConstSpMatDescr_t __a,           \
        cusparseConstDnVecDescr_t __x, const void *__beta, cusparseDnVecDescr_t __y, cudaDataType __sums,              \
        cusparseSpMVAlg_t
#define __MESH_SPMM                                                                                                    \
    cusparseHandle_t __handle, cusparseOperation_t __a_op, cusparseOperation_t __b_op, const void *__alpha,            \
        cusparseConstSpMatDescr_t __a, cusparseConstDnMatDescr_t __b, const void *__beta, cusparseDnMatDescr_t __c,    \
        cudaDataType __sums, cusparseSpMMAlg_t
cusparseStatus_t cusparseSpMV_bufferSize(__MESH_SPMV, size_t *__result);
cusparseStatus_t cusparseSpMV_preprocess(__MESH_SPMV, void *__workspace);
cusparseStatus_t cusparseSpMV(__MESH_SPMV, void *__workspace);
cusparseStatus_t cusparseSpMM_bufferSize(__MESH_SPMM, size_t *__result);
cusparseStatus_t cusparseSpMM_preprocess(__MESH_SPMM, void *__workspace);
cusparseStatus_t cusparseSpMM(__MESH_SPMM, void *__workspace);
__MESH_END_C
