// Declarations shared by the host code of cuBLAS.
#pragma once
#include "common/launch.h"

#include <cublas_api.h>

#include "cublas/product.h"

struct cublasContext {
    meshlib::Mesh mesh;
    cudaStream_t stream;
    cublasPointerMode_t pointer_mode;
    cublasMath_t math_mode;
    cublasAtomicsMode_t atomics_mode;
    char *scratch;  // device memory for reductions, allocated by the first one

    bool has_device_pointers() const { return pointer_mode == CUBLAS_POINTER_MODE_DEVICE; }
    meshlib::Factor factor(const void *address, cudaDataType type) const {
        return meshlib::make_factor(address, type, has_device_pointers());
    }
};

namespace cublas {

inline cublasStatus_t report_invalid(const char *reason) {
    return report_error(CUBLAS_STATUS_INVALID_VALUE, "cuBLAS", reason);
}
inline cublasStatus_t report_unsupported(const char *reason) {
    return report_error(CUBLAS_STATUS_NOT_SUPPORTED, "cuBLAS", reason);
}
inline cublasStatus_t report_null_handle() {
    return report_error(CUBLAS_STATUS_NOT_INITIALIZED, "cuBLAS", "the handle is null");
}
inline cublasStatus_t to_status(cudaError_t error) {
    return error ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

inline bool is_operation(int op) { return op >= CUBLAS_OP_N && op <= CUBLAS_OP_C; }

// Returns whether the leading dimension `ld` is valid for a matrix that is `rows` x `columns` after `op`.
inline bool is_valid_ld(long ld, int op, int rows, int columns) {
    return ld >= max_value(1, op == CUBLAS_OP_N ? rows : columns);
}

inline Matrix make_matrix(const void *start, int ld, int op = CUBLAS_OP_N, long batch_step = 0) {
    const Matrix stored = {start, 1, ld, batch_step};
    return op == CUBLAS_OP_N ? stored : stored.transposed();
}

// With a negative increment, the first element is the last in memory.
inline Matrix make_vector(const void *start, cudaDataType type, int n, int increment) {
    const long skipped = increment < 0 && n > 0 ? (long)(1 - n) * increment : 0;
    return {(const char *)start + skipped * get_type_size(type), increment};
}

struct Types {
    cudaDataType in, out, sums, factors;
};

// `compute` is a cublasComputeType_t, or the cudaDataType that older programs give.
cublasStatus_t find_types(cudaDataType a, cudaDataType b, cudaDataType c, int compute, Types *result);

struct Batch {
    int count = 1;
    bool is_listed = false;  // the matrices are passed as arrays of pointers
};

// Chooses a kernel, its tiles and its PEs, and launches it.
cublasStatus_t multiply(const Mesh &mesh, cudaStream_t stream, Product product, Types types, Batch batch = {});

}  // namespace cublas
