// cuSPARSE's handles and descriptors.
#pragma once
#include "common/launch.h"

#include <cusparse.h>

struct cusparseContext {
    meshlib::Mesh mesh;
    cudaStream_t stream;
    cusparsePointerMode_t pointer_mode;
};

struct cusparseSpMatDescr {
    int rows, columns;
    long entries;
    const void *offsets, *indices, *values;
    cusparseIndexType_t offset_type, index_type;
    int base;
    cudaDataType type;
};

struct cusparseDnMatDescr {
    int rows, columns;
    meshlib::Matrix elements;
    cudaDataType type;

    cusparseDnMatDescr transposed() const { return {columns, rows, elements.transposed(), type}; }
};

struct cusparseDnVecDescr : cusparseDnMatDescr {};

namespace cusparse {

inline cusparseStatus_t report_invalid(const char *reason) {
    return meshlib::report_error(CUSPARSE_STATUS_INVALID_VALUE, "cuSPARSE", reason);
}
inline cusparseStatus_t report_null_handle() {
    return meshlib::report_error(CUSPARSE_STATUS_NOT_INITIALIZED, "cuSPARSE", "the handle is null");
}

template <class T> cusparseStatus_t store_result(T *result, T value) {
    if (!result) return report_invalid("the pointer for the result is null");
    *result = value;
    return CUSPARSE_STATUS_SUCCESS;
}

}  // namespace cusparse
