// cuBLASLt: a matrix product specified by descriptors, with an epilogue. library/cublas/lt.cpp defines it.
#pragma once
#include <cublas_api.h>

typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct __mesh_lt_product *cublasLtMatmulDesc_t;
typedef struct __mesh_lt_layout *cublasLtMatrixLayout_t;
typedef struct __mesh_lt_preference *cublasLtMatmulPreference_t;
typedef struct { uint64_t data[8]; } cublasLtMatmulAlgo_t;
typedef struct {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;

typedef enum { CUBLASLT_ORDER_COL, CUBLASLT_ORDER_ROW } cublasLtOrder_t;
typedef enum { CUBLASLT_POINTER_MODE_HOST, CUBLASLT_POINTER_MODE_DEVICE } cublasLtPointerMode_t;
typedef enum {
    CUBLASLT_EPILOGUE_DEFAULT = 1, CUBLASLT_EPILOGUE_RELU = 2, CUBLASLT_EPILOGUE_BIAS = 4,
    CUBLASLT_EPILOGUE_RELU_BIAS = 6, CUBLASLT_EPILOGUE_GELU = 32, CUBLASLT_EPILOGUE_GELU_BIAS = 36,
    CUBLASLT_EPILOGUE_GELU_AUX = 160, CUBLASLT_EPILOGUE_GELU_AUX_BIAS = 164, CUBLASLT_EPILOGUE_DGELU = 192,
    // A product with one of these returns CUBLAS_STATUS_NOT_SUPPORTED.
    CUBLASLT_EPILOGUE_RELU_AUX = 130, CUBLASLT_EPILOGUE_RELU_AUX_BIAS = 134, CUBLASLT_EPILOGUE_DRELU = 136,
    CUBLASLT_EPILOGUE_DRELU_BGRAD = 152, CUBLASLT_EPILOGUE_DGELU_BGRAD = 208, CUBLASLT_EPILOGUE_BGRADA = 256,
    CUBLASLT_EPILOGUE_BGRADB = 512
} cublasLtEpilogue_t;
typedef enum {
    CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUBLASLT_MATMUL_DESC_POINTER_MODE,
    CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB, CUBLASLT_MATMUL_DESC_TRANSC,
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7, CUBLASLT_MATMUL_DESC_BIAS_POINTER, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE = 10,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD,
    CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 26
} cublasLtMatmulDescAttributes_t;
typedef enum {
    CUBLASLT_MATRIX_LAYOUT_TYPE, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_MATRIX_LAYOUT_ROWS, CUBLASLT_MATRIX_LAYOUT_COLS,
    CUBLASLT_MATRIX_LAYOUT_LD, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
} cublasLtMatrixLayoutAttribute_t;
typedef enum {
    CUBLASLT_MATMUL_PREF_SEARCH_MODE, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
    CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT
} cublasLtMatmulPreferenceAttributes_t;

__MESH_BEGIN_C
cublasStatus_t cublasLtCreate(cublasLtHandle_t *__result);
cublasStatus_t cublasLtDestroy(cublasLtHandle_t);
size_t cublasLtGetVersion(void);
const char *cublasLtGetStatusName(cublasStatus_t);
const char *cublasLtGetStatusString(cublasStatus_t);

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *__result, cublasComputeType_t, cudaDataType __scale);
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *__result, cudaDataType, uint64_t __rows,
                                          uint64_t __columns, int64_t __ld);
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *__result);
#define __MESH_LT_DESCRIPTOR(__name, _Attribute)                                                                       \
    cublasStatus_t __name##Destroy(__name##_t);                                                                        \
    cublasStatus_t __name##SetAttribute(__name##_t, _Attribute, const void *__value, size_t __size);                   \
    cublasStatus_t __name##GetAttribute(__name##_t, _Attribute, void *__result, size_t __size, size_t *__written);
__MESH_LT_DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
__MESH_LT_DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
__MESH_LT_DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t __a,
                                              cublasLtMatrixLayout_t __b, cublasLtMatrixLayout_t __c,
                                              cublasLtMatrixLayout_t __d, cublasLtMatmulPreference_t, int __capacity,
                                              cublasLtMatmulHeuristicResult_t __results[], int *__count);
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t, const void *__alpha, const void *__a,
                              cublasLtMatrixLayout_t, const void *__b, cublasLtMatrixLayout_t, const void *__beta,
                              const void *__c, cublasLtMatrixLayout_t, void *__d, cublasLtMatrixLayout_t,
                              const cublasLtMatmulAlgo_t *, void *__workspace, size_t __size, cudaStream_t);
__MESH_END_C
