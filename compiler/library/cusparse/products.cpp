// SpMV and SpMM. They need no workspace, and no preprocessing.
#include "cusparse/descriptors.h"
#include "cusparse/product.h"

namespace cusparse {
namespace {

constexpr int entries_per_thread = 16;  // a row with many more entries is shared by several threads

struct Call {
    cusparseHandle_t handle;
    cusparseOperation_t a_op, b_op;
    const void *alpha;
    const cusparseSpMatDescr *a;
    const cusparseDnMatDescr *b;
    const void *beta;
    const cusparseDnMatDescr *c;
    cudaDataType sums;

    cusparseDnMatDescr get_right_operand() const { return b_op ? b->transposed() : *b; }

    cusparseStatus_t check() const {
        if (!handle) return report_null_handle();
        if (!alpha || !a || !b || !beta || !c) return report_invalid("a descriptor, alpha or beta is null");
        if (max_value<unsigned>(a_op, b_op) > CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE)
            return report_invalid("invalid operation");
        const bool agree = (a_op ? a->columns : a->rows) == c->rows &&
                           (a_op ? a->rows : a->columns) == get_right_operand().rows &&
                           get_right_operand().columns == c->columns;
        if (!agree) return report_invalid("the shapes of the operands do not agree");
        if ((sums != CUDA_R_32F && sums != CUDA_R_64F) || a->type != sums || b->type != sums || c->type != sums)
            return report_error(CUSPARSE_STATUS_NOT_SUPPORTED, "cuSPARSE",
                                "the operands must be all floats or all doubles");
        return CUSPARSE_STATUS_SUCCESS;
    }

    cusparseStatus_t get_workspace_size(size_t *result) const {
        const cusparseStatus_t status = check();
        return status ? status : store_result<size_t>(result, 0);
    }

    cudaError_t launch() const {
        const Mesh &mesh = handle->mesh;
        const cudaStream_t stream = handle->stream;
        const bool is_on_device = handle->pointer_mode == CUSPARSE_POINTER_MODE_DEVICE;
        const Product product = {a->rows,
                                 c->columns,
                                 a->offsets,
                                 a->indices,
                                 a->values,
                                 a->base,
                                 get_right_operand().elements,
                                 c->elements,
                                 make_factor(alpha, sums, is_on_device),
                                 make_factor(beta, sums, is_on_device)};
        const char *type = get_type_name(sums);
        const char *offset = a->offset_type == CUSPARSE_INDEX_64I ? "long" : "int";
        const char *index = a->index_type == CUSPARSE_INDEX_64I ? "long" : "int";
        const long items = (long)a->rows * c->columns;
        if (a_op) {
            const Kernel scale(products_cu, "cusparse::scale<%s>", type);
            const Kernel scatter(products_cu, "cusparse::scatter<%s, %s, %s>", type, offset, index);
            const int blocks = mesh.count_square_blocks((long)c->rows * c->columns);
            const cudaError_t error = scale.launch(blocks, mesh.square_block(), stream, c->rows, product);
            return error || !items
                       ? error
                       : scatter.launch(mesh.count_square_blocks(items), mesh.square_block(), stream, product);
        }
        const dim3 square = mesh.square_block();
        const bool fits_mesh = ceil_div(items, square.y) <= mesh.count_block_regions(square);
        const bool shares = fits_mesh && a->entries > 2L * entries_per_thread * a->rows;
        const Kernel gather(products_cu, "cusparse::gather<%s, %s, %s, %d>", type, offset, index, shares);
        return gather.launch(shares ? ceil_div(items, square.y) : mesh.count_square_blocks(items), square, stream,
                             product);
    }

    cusparseStatus_t run() const {
        if (cusparseStatus_t status = check()) return status;
        return c->rows && c->columns && launch() ? CUSPARSE_STATUS_EXECUTION_FAILED : CUSPARSE_STATUS_SUCCESS;
    }
};

}  // namespace
}  // namespace cusparse

#define SPMV cusparse::Call{__handle, __op, CUSPARSE_OPERATION_NON_TRANSPOSE, __alpha, __a, __x, __beta, __y, __sums}
cusparseStatus_t cusparseSpMV_bufferSize(__MESH_SPMV, size_t *result) { return SPMV.get_workspace_size(result); }
cusparseStatus_t cusparseSpMV_preprocess(__MESH_SPMV, void *) { return SPMV.check(); }
cusparseStatus_t cusparseSpMV(__MESH_SPMV, void *) { return SPMV.run(); }

#define SPMM cusparse::Call{__handle, __a_op, __b_op, __alpha, __a, __b, __beta, __c, __sums}
cusparseStatus_t cusparseSpMM_bufferSize(__MESH_SPMM, size_t *result) { return SPMM.get_workspace_size(result); }
cusparseStatus_t cusparseSpMM_preprocess(__MESH_SPMM, void *) { return SPMM.check(); }
cusparseStatus_t cusparseSpMM(__MESH_SPMM, void *) { return SPMM.run(); }
