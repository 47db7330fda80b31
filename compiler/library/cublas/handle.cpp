// Handles, their settings, and copies between the host and the device.
#include "cublas/handle.h"

#include <stdlib.h>

using namespace cublas;

cublasStatus_t cublasCreate_v2(cublasHandle_t *result) {
    if (!result) return report_invalid("the pointer for the handle is null");
    *result = (cublasHandle_t)calloc(1, sizeof **result);
    if (!*result) return CUBLAS_STATUS_ALLOC_FAILED;
    return (*result)->mesh.query_properties() ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    if (!handle) return report_null_handle();
    cudaFree(handle->scratch);
    cudaDeviceSynchronize();
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

template <class T> static cublasStatus_t store_result(T *result, T value) {
    if (!result) return report_invalid("the pointer for the result is null");
    *result = value;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int *result) { return store_result(result, CUBLAS_VERSION); }

cublasStatus_t cublasGetProperty(libraryPropertyType property, int *result) {
    return store_result(result, property == MAJOR_VERSION ? CUBLAS_VER_MAJOR : 0);
}

// Only the stream and the pointer mode change anything: sums always have their full precision, and a fixed order.
#define SETTING(name, Type, field, is_valid)                                                                           \
    cublasStatus_t cublasSet##name(cublasHandle_t handle, Type value) {                                                \
        if (!handle) return report_null_handle();                                                                      \
        return is_valid ? store_result(&handle->field, value) : report_invalid("invalid mode");               \
    }                                                                                                                  \
    cublasStatus_t cublasGet##name(cublasHandle_t handle, Type *result) {                                              \
        return handle ? store_result(result, handle->field) : report_null_handle();                                    \
    }
SETTING(Stream_v2, cudaStream_t, stream, true)
SETTING(PointerMode_v2, cublasPointerMode_t, pointer_mode, (unsigned)value <= CUBLAS_POINTER_MODE_DEVICE)
SETTING(AtomicsMode, cublasAtomicsMode_t, atomics_mode, (unsigned)value <= CUBLAS_ATOMICS_ALLOWED)
SETTING(MathMode, cublasMath_t, math_mode,
        (unsigned)(value & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) <= CUBLAS_TF32_TENSOR_OP_MATH)

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t) {
    if (!handle) return report_null_handle();
    return (size_t)workspace % 256 ? report_invalid("the workspace is not aligned to 256 bytes")
                                   : CUBLAS_STATUS_SUCCESS;
}

#define STATUSES(F)                                                                                                    \
    F(SUCCESS, "success")                                                                                              \
    F(NOT_INITIALIZED, "there is no handle")                                                                           \
    F(ALLOC_FAILED, "there is not enough memory")                                                                      \
    F(INVALID_VALUE, "an argument is invalid")                                                                         \
    F(ARCH_MISMATCH, "the device lacks a feature")                                                                     \
    F(MAPPING_ERROR, "a copy failed")                                                                                  \
    F(EXECUTION_FAILED, "a launch failed")                                                                             \
    F(INTERNAL_ERROR, "the library failed")                                                                            \
    F(NOT_SUPPORTED, "the operation is not supported")                                                                 \
    F(LICENSE_ERROR, "a licence is missing")
#define NAME_CASE(name, text) case CUBLAS_STATUS_##name: return "CUBLAS_STATUS_" #name;
#define TEXT_CASE(name, text) case CUBLAS_STATUS_##name: return text;

const char *cublasGetStatusName(cublasStatus_t status) {
    switch (status) { STATUSES(NAME_CASE) }
    return "unknown status";
}

const char *cublasGetStatusString(cublasStatus_t status) {
    switch (status) { STATUSES(TEXT_CASE) }
    return "unknown status";
}

// Without a stream, the copy is synchronous.
static cublasStatus_t copy(int rows, int columns, long size, const void *from, int step, void *to, int to_step,
                           const cudaStream_t *stream) {
    if (rows < 0 || columns < 0) return report_invalid("a size is negative");
    if (size <= 0 || step <= 0 || to_step <= 0) return report_invalid("an element's size or a step is not positive");
    if (columns > 1 && min_value(step, to_step) < rows)
        return report_invalid("a leading dimension is less than the rows");
    const long width = rows * size;
    const bool is_packed = columns == 1 || (step == rows && to_step == rows);
    const cudaMemcpyKind kind = cudaMemcpyDefault;
    cudaError_t error;
    if (is_packed && stream) error = cudaMemcpyAsync(to, from, width * columns, kind, *stream);
    else if (is_packed) error = cudaMemcpy(to, from, width * columns, kind);
    else if (stream) error = cudaMemcpy2DAsync(to, to_step * size, from, step * size, width, columns, kind, *stream);
    else error = cudaMemcpy2D(to, to_step * size, from, step * size, width, columns, kind);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

// A vector is a matrix of one row.
#define ENDS int size, const void *from, int step, void *to, int to_step
#define COPIES(way)                                                                                                    \
    cublasStatus_t cublas##way##Vector(int n, ENDS) { return copy(1, n, size, from, step, to, to_step, nullptr); }     \
    cublasStatus_t cublas##way##Matrix(int rows, int columns, ENDS) {                                                  \
        return copy(rows, columns, size, from, step, to, to_step, nullptr);                                            \
    }                                                                                                                  \
    cublasStatus_t cublas##way##VectorAsync(int n, ENDS, cudaStream_t stream) {                                        \
        return copy(1, n, size, from, step, to, to_step, &stream);                                                     \
    }                                                                                                                  \
    cublasStatus_t cublas##way##MatrixAsync(int rows, int columns, ENDS, cudaStream_t stream) {                        \
        return copy(rows, columns, size, from, step, to, to_step, &stream);                                            \
    }
COPIES(Set)
COPIES(Get)
