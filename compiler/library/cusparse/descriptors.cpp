// Creation and modification of cuSPARSE's handles and descriptors.
#include "cusparse/descriptors.h"

#include <limits.h>
#include <stdlib.h>

using namespace cusparse;
using namespace meshlib;

struct cusparseMatDescr {
    cusparseMatrixType_t type;
    cusparseIndexBase_t base;
};

template <class Pointer, class T> static cusparseStatus_t create(Pointer *result, T contents) {
    if (!result) return report_invalid("the pointer for the result is null");
    T *made = (T *)malloc(sizeof(T));
    if (!made) return CUSPARSE_STATUS_ALLOC_FAILED;
    *made = contents;
    *result = made;
    return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t destroy(const void *descriptor) {
    free((void *)descriptor);
    return CUSPARSE_STATUS_SUCCESS;
}

static bool is_size(int64_t size) { return size >= 0 && size < INT_MAX; }
static bool is_index_type(cusparseIndexType_t type) { return type == CUSPARSE_INDEX_32I || type == CUSPARSE_INDEX_64I; }
static cusparseStatus_t report_null_descriptor() { return report_invalid("the descriptor is null"); }

cusparseStatus_t cusparseCreate(cusparseHandle_t *result) {
    cusparseContext context = {};
    return context.mesh.query_properties() ? CUSPARSE_STATUS_NOT_INITIALIZED : create(result, context);
}
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { return handle ? destroy(handle) : report_null_handle(); }
cusparseStatus_t cusparseGetVersion(cusparseHandle_t, int *result) { return store_result(result, CUSPARSE_VERSION); }

#define SETTING(name, Type, field)                                                                                     \
    cusparseStatus_t cusparseSet##name(cusparseHandle_t handle, Type value) {                                          \
        return handle ? store_result(&handle->field, value) : report_null_handle();                                    \
    }                                                                                                                  \
    cusparseStatus_t cusparseGet##name(cusparseHandle_t handle, Type *result) {                                        \
        return handle ? store_result(result, handle->field) : report_null_handle();                                    \
    }
SETTING(Stream, cudaStream_t, stream)
SETTING(PointerMode, cusparsePointerMode_t, pointer_mode)

#define STATUSES(F)                                                                                                    \
    F(SUCCESS, "success")                                                                                              \
    F(NOT_INITIALIZED, "initialization error")                                                                         \
    F(ALLOC_FAILED, "out of memory")                                                                                   \
    F(INVALID_VALUE, "invalid value")                                                                                  \
    F(ARCH_MISMATCH, "architecture mismatch")                                                                          \
    F(MAPPING_ERROR, "texture memory mapping error")                                                                   \
    F(EXECUTION_FAILED, "kernel launch failure")                                                                       \
    F(INTERNAL_ERROR, "internal error")                                                                                \
    F(MATRIX_TYPE_NOT_SUPPORTED, "matrix type not supported")                                                          \
    F(ZERO_PIVOT, "zero pivot")                                                                                        \
    F(NOT_SUPPORTED, "operation not supported")                                                                        \
    F(INSUFFICIENT_RESOURCES, "insufficient resources")
#define NAME_CASE(name, text) case CUSPARSE_STATUS_##name: return "CUSPARSE_STATUS_" #name;
#define TEXT_CASE(name, text) case CUSPARSE_STATUS_##name: return text;
const char *cusparseGetErrorName(cusparseStatus_t status) {
    switch (status) { STATUSES(NAME_CASE) }
    return "unrecognized error code";
}
const char *cusparseGetErrorString(cusparseStatus_t status) {
    switch (status) { STATUSES(TEXT_CASE) }
    return "unrecognized error code";
}

cusparseStatus_t cusparseCreateMatDescr(cusparseMatDescr_t *result) { return create(result, cusparseMatDescr{}); }
cusparseStatus_t cusparseDestroyMatDescr(cusparseMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseSetMatType(cusparseMatDescr_t matrix, cusparseMatrixType_t type) {
    return matrix ? store_result(&matrix->type, type) : report_null_descriptor();
}
cusparseStatus_t cusparseSetMatIndexBase(cusparseMatDescr_t matrix, cusparseIndexBase_t base) {
    return matrix ? store_result(&matrix->base, base) : report_null_descriptor();
}

#define CREATORS(form, qualifier)                                                                                      \
    cusparseStatus_t cusparseCreate##form##Csr(                                                                        \
        cusparse##form##SpMatDescr_t *result, int64_t rows, int64_t columns, int64_t entries, qualifier void *offsets, \
        qualifier void *indices, qualifier void *values, cusparseIndexType_t offset_type,                              \
        cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type) {                                 \
        if (!is_size(rows) || !is_size(columns) || entries < 0)                                                        \
            return report_invalid("a size is negative or too large");                                                  \
        if (!is_index_type(offset_type) || !is_index_type(index_type) || (unsigned)base > CUSPARSE_INDEX_BASE_ONE)     \
            return report_invalid("invalid index type or index base");                                         \
        return create(result, cusparseSpMatDescr{(int)rows, (int)columns, entries, offsets, indices, values,           \
                                                 offset_type, index_type, base, type});                                \
    }                                                                                                                  \
    cusparseStatus_t cusparseCreate##form##DnMat(cusparse##form##DnMatDescr_t *result, int64_t rows, int64_t columns,  \
                                                 int64_t ld, qualifier void *values, cudaDataType type,                \
                                                 cusparseOrder_t order) {                                              \
        const bool by_rows = order == CUSPARSE_ORDER_ROW;                                                              \
        if (!is_size(rows) || !is_size(columns) || !is_size(ld))                                                       \
            return report_invalid("a size is negative or too large");                                                  \
        if (!by_rows && order != CUSPARSE_ORDER_COL) return report_invalid("invalid cusparseOrder_t");        \
        if (ld < (by_rows ? columns : rows)) return report_invalid("the leading dimension is too small");              \
        const Matrix stored = {values, 1, (int)ld};                                                                    \
        const Matrix elements = by_rows ? stored.transposed() : stored;                                                \
        return create(result, cusparseDnMatDescr{(int)rows, (int)columns, elements, type});                            \
    }                                                                                                                  \
    cusparseStatus_t cusparseCreate##form##DnVec(cusparse##form##DnVecDescr_t *result, int64_t size,                   \
                                                 qualifier void *values, cudaDataType type) {                          \
        if (!is_size(size)) return report_invalid("a size is negative or too large");                                  \
        return create(result, cusparseDnVecDescr{{(int)size, 1, {values, 1}, type}});                                  \
    }
CREATORS(, )
CREATORS(Const, const)

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t matrix) { return destroy(matrix); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t vector) { return destroy(vector); }

cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t matrix, void *offsets, void *indices, void *values) {
    if (!matrix) return report_null_descriptor();
    matrix->offsets = offsets;
    matrix->indices = indices;
    return cusparseSpMatSetValues(matrix, values);
}
cusparseStatus_t cusparseSpMatSetValues(cusparseSpMatDescr_t matrix, void *values) {
    return matrix ? store_result<const void *>(&matrix->values, values) : report_null_descriptor();
}
cusparseStatus_t cusparseDnMatSetValues(cusparseDnMatDescr_t matrix, void *values) {
    return matrix ? store_result<const void *>(&matrix->elements.start, values) : report_null_descriptor();
}
cusparseStatus_t cusparseDnVecSetValues(cusparseDnVecDescr_t vector, void *values) {
    return cusparseDnMatSetValues(vector, values);
}
cusparseStatus_t cusparseDnVecGetValues(cusparseDnVecDescr_t vector, void **result) {
    return vector ? store_result(result, (void *)vector->elements.start) : report_null_descriptor();
}
