// cuBLASLt: descriptors, and the product that they describe. There is one algorithm, and it needs no workspace.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cublas/handle.h"

#include <cublasLt.h>

using namespace cublas;

namespace {

struct Field {
    void *address = nullptr;
    size_t size = 0;

    Field() = default;
    template <class T> Field(T *member) : address(member), size(sizeof(T)) {}
};

}  // namespace

struct __mesh_lt_product {
    int compute, factors;
    int pointer_mode, a_op, b_op, c_op;
    int epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    int bias_type = -1;  // -1 selects the type of D
    const void *bias, *side;
    int64_t bias_stride, side_ld, side_stride;

    Field find_field(int attribute) {
        switch (attribute) {
        case CUBLASLT_MATMUL_DESC_COMPUTE_TYPE: return &compute;
        case CUBLASLT_MATMUL_DESC_SCALE_TYPE: return &factors;
        case CUBLASLT_MATMUL_DESC_POINTER_MODE: return &pointer_mode;
        case CUBLASLT_MATMUL_DESC_TRANSA: return &a_op;
        case CUBLASLT_MATMUL_DESC_TRANSB: return &b_op;
        case CUBLASLT_MATMUL_DESC_TRANSC: return &c_op;
        case CUBLASLT_MATMUL_DESC_EPILOGUE: return &epilogue;
        case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return &bias;
        case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE: return &bias_stride;
        case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return &bias_type;
        case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return &side;
        case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return &side_ld;
        case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE: return &side_stride;
        default: return {};
        }
    }
};

struct __mesh_lt_layout {
    cudaDataType type;
    uint64_t rows, columns;
    int64_t ld, stride;
    int order;
    int count = 1;

    Field find_field(int attribute) {
        switch (attribute) {
        case CUBLASLT_MATRIX_LAYOUT_TYPE: return &type;
        case CUBLASLT_MATRIX_LAYOUT_ORDER: return &order;
        case CUBLASLT_MATRIX_LAYOUT_ROWS: return &rows;
        case CUBLASLT_MATRIX_LAYOUT_COLS: return &columns;
        case CUBLASLT_MATRIX_LAYOUT_LD: return &ld;
        case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return &count;
        case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return &stride;
        default: return {};
        }
    }

    int rows_after(int op) const { return op == CUBLAS_OP_N ? rows : columns; }
    int columns_after(int op) const { return op == CUBLAS_OP_N ? columns : rows; }
    // A row-major matrix is the transpose of a column-major one.
    int stored_op() const { return order == CUBLASLT_ORDER_ROW ? CUBLAS_OP_T : CUBLAS_OP_N; }

    bool is_valid() const {
        const bool fits = rows <= INT_MAX && columns <= INT_MAX && ld <= INT_MAX;
        return fits && (unsigned)order <= CUBLASLT_ORDER_ROW && is_valid_ld(ld, stored_op(), rows, columns);
    }
    Matrix at(const void *start, int op = CUBLAS_OP_N) const {
        const Matrix stored = make_matrix(start, ld, stored_op(), count > 1 ? stride : 0);
        return op == CUBLAS_OP_N ? stored : stored.transposed();
    }
};

// Preferences can be read back, but have no effect.
struct __mesh_lt_preference {
    uint64_t workspace_bytes;
    uint32_t others[CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT + 1];

    Field find_field(int attribute) {
        if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return &workspace_bytes;
        return (unsigned)attribute <= CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT ? Field(&others[attribute]) : Field();
    }
};

namespace {

typedef cublasLtMatrixLayout_t Layout;

template <class T> cublasStatus_t create(T **result, T contents) {
    if (!result) return report_invalid("the pointer for the descriptor is null");
    *result = (T *)malloc(sizeof(T));
    if (!*result) return CUBLAS_STATUS_ALLOC_FAILED;
    **result = contents;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_attribute(Field field, const void *value, size_t size) {
    if (!field.address || !value || size != field.size) return report_invalid("the attribute is unknown, or its buffer or size is invalid");
    memcpy(field.address, value, size);
    return CUBLAS_STATUS_SUCCESS;
}

// A `size` of 0 queries only the size of the attribute.
cublasStatus_t get_attribute(Field field, void *result, size_t size, size_t *written) {
    const bool is_valid = size ? result && size == field.size : written != nullptr;
    if (!field.address || !is_valid) return report_invalid("the attribute is unknown, or its buffer or size is invalid");
    if (written) *written = field.size;
    if (size) memcpy(result, field.address, size);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t check_shapes(cublasLtMatmulDesc_t descriptor, Layout a, Layout b, Layout c, Layout d) {
    if (!descriptor || !a || !b || !c || !d) return report_invalid("a descriptor is null");
    if (!is_operation(descriptor->a_op) || !is_operation(descriptor->b_op))
        return report_invalid("invalid cublasOperation_t");
    if (descriptor->c_op != CUBLAS_OP_N) return report_unsupported("C cannot be transposed");
    if ((unsigned)descriptor->pointer_mode > CUBLASLT_POINTER_MODE_DEVICE)
        return report_unsupported("alpha cannot be a vector");
    if (!a->is_valid() || !b->is_valid() || !c->is_valid() || !d->is_valid())
        return report_invalid("a layout's leading dimension is too small, or its order is unknown");
    const bool agree = a->rows_after(descriptor->a_op) == d->rows && b->columns_after(descriptor->b_op) == d->columns &&
                       a->columns_after(descriptor->a_op) == b->rows_after(descriptor->b_op) && c->rows == d->rows &&
                       c->columns == d->columns;
    if (!agree) return report_invalid("the shapes of the matrices do not agree");
    const auto serves_all = [&](Layout layout) { return layout->count == d->count || layout->count == 1; };
    if (d->count < 0 || !serves_all(a) || !serves_all(b) || !serves_all(c))
        return report_invalid("the batches differ in size");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t add_epilogue(cublasLtMatmulDesc_t descriptor, Types types, Product *product) {
    const bool has_bias = descriptor->epilogue & CUBLASLT_EPILOGUE_BIAS;
    switch (descriptor->epilogue & ~CUBLASLT_EPILOGUE_BIAS) {
    case 0:
    case CUBLASLT_EPILOGUE_DEFAULT: break;
    case CUBLASLT_EPILOGUE_RELU: product->activation = relu; break;
    case CUBLASLT_EPILOGUE_GELU_AUX: product->keeps_input = true; [[fallthrough]];
    case CUBLASLT_EPILOGUE_GELU: product->activation = gelu; break;
    case CUBLASLT_EPILOGUE_DGELU: product->activation = gelu_gradient; break;
    default: return report_unsupported("meshcc leaves out this epilogue");
    }
    if (product->activation >= gelu && types.sums != CUDA_R_32F)
        return report_unsupported("GELU is only for sums in float");
    product->side = make_matrix(descriptor->side, descriptor->side_ld, CUBLAS_OP_N, descriptor->side_stride);
    product->bias = {descriptor->bias, 1, 0, descriptor->bias_stride};
    if (!has_bias) return CUBLAS_STATUS_SUCCESS;
    if (descriptor->bias_type == -1 || descriptor->bias_type == types.out) product->bias_kind = Product::bias_like_d;
    else if (descriptor->bias_type == types.sums) product->bias_kind = Product::bias_like_sums;
    else return report_unsupported("the bias must have the type of D or of the sums");
    return CUBLAS_STATUS_SUCCESS;
}

// Fills in the product from its descriptors, except for its matrices and its factors.
cublasStatus_t build_product(cublasLtMatmulDesc_t descriptor, Layout a, Layout b, Layout c, Layout d, Product *product,
                             Types *types) {
    if (cublasStatus_t status = check_shapes(descriptor, a, b, c, d)) return status;
    if (cublasStatus_t status = find_types(a->type, b->type, d->type, descriptor->compute, types)) return status;
    if (c->type != d->type) return report_unsupported("C and D must have one type");
    if (descriptor->factors != types->factors && descriptor->factors != types->sums)
        return report_unsupported("the scale type must be that of the sums");
    types->factors = (cudaDataType)descriptor->factors;
    *product = {(int)d->rows, (int)d->columns, a->columns_after(descriptor->a_op)};
    return add_epilogue(descriptor, *types, product);
}

}  // namespace

// Programs may pass a cublasHandle_t for a cublasLtHandle_t, so they are the same type.
cublasStatus_t cublasLtCreate(cublasLtHandle_t *result) { return cublasCreate_v2((cublasHandle_t *)result); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return cublasDestroy_v2((cublasHandle_t)handle); }
size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
const char *cublasLtGetStatusName(cublasStatus_t status) { return cublasGetStatusName(status); }
const char *cublasLtGetStatusString(cublasStatus_t status) { return cublasGetStatusString(status); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *result, cublasComputeType_t compute, cudaDataType scale) {
    return create(result, {compute, scale});
}

cublasStatus_t cublasLtMatrixLayoutCreate(Layout *result, cudaDataType type, uint64_t rows, uint64_t columns,
                                          int64_t ld) {
    return create(result, {type, rows, columns, ld});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *result) { return create(result, {}); }

#define DESCRIPTOR(name, Attribute)                                                                                    \
    cublasStatus_t name##Destroy(name##_t descriptor) {                                                                \
        free(descriptor);                                                                                              \
        return CUBLAS_STATUS_SUCCESS;                                                                                  \
    }                                                                                                                  \
    cublasStatus_t name##SetAttribute(name##_t descriptor, Attribute which, const void *value, size_t size) {          \
        return descriptor ? set_attribute(descriptor->find_field(which), value, size)                                  \
                          : report_invalid("the descriptor is null");                                                  \
    }                                                                                                                  \
    cublasStatus_t name##GetAttribute(name##_t descriptor, Attribute which, void *result, size_t size,                 \
                                      size_t *written) {                                                               \
        return descriptor ? get_attribute(descriptor->find_field(which), result, size, written)                        \
                          : report_invalid("the descriptor is null");                                                  \
    }
DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, Layout a,
                                              Layout b, Layout c, Layout d, cublasLtMatmulPreference_t, int capacity,
                                              cublasLtMatmulHeuristicResult_t results[], int *count) {
    if (!handle) return report_null_handle();
    if (capacity <= 0 || !results || !count) return report_invalid("requestedAlgoCount is below 1, or an output pointer is null");
    *count = 0;
    Product product;
    Types types;
    if (cublasStatus_t status = build_product(descriptor, a, b, c, d, &product, &types)) return status;
    results[(*count)++] = {.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void *alpha,
                              const void *a, Layout a_layout, const void *b, Layout b_layout, const void *beta,
                              const void *c, Layout c_layout, void *d, Layout d_layout, const cublasLtMatmulAlgo_t *,
                              void *, size_t, cudaStream_t stream) {
    if (!handle) return report_null_handle();
    if (!c && !c_layout) c_layout = d_layout;
    Product product;
    Types types;
    if (cublasStatus_t status = build_product(descriptor, a_layout, b_layout, c_layout, d_layout, &product, &types))
        return status;
    if (!product.m || !product.n || !d_layout->count) return CUBLAS_STATUS_SUCCESS;
    if (!alpha || !beta || !d) return report_invalid("alpha, beta or D is null");
    if (product.bias_kind && !descriptor->bias)
        return report_invalid("the epilogue has a bias, and its pointer is null");
    const bool has_side = product.keeps_input || product.activation == gelu_gradient;
    if (has_side && (!descriptor->side || descriptor->side_ld < product.m || descriptor->side_ld > INT_MAX))
        return report_invalid("the epilogue's auxiliary matrix is null, or its leading dimension is too small");
    product.a = a_layout->at(a, descriptor->a_op);
    product.b = b_layout->at(b, descriptor->b_op);
    product.c = c_layout->at(c);
    product.d = d_layout->at(d);
    product.alpha = make_factor(alpha, types.factors, descriptor->pointer_mode == CUBLASLT_POINTER_MODE_DEVICE);
    product.beta = make_factor(beta, types.factors, descriptor->pointer_mode == CUBLASLT_POINTER_MODE_DEVICE);
    return multiply(((cublasHandle_t)handle)->mesh, stream, product, types, {d_layout->count});
}
