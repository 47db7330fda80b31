"""cuSPARSE against NumPy, on small integers."""

import numpy as np
import pytest
from library_calls import SEED, Program, make_mesh_flags

pytestmark = pytest.mark.slow


def test_products(tmp_path):
    random = np.random.default_rng(SEED)
    program = Program("cusparse.h")
    program.add_line(
        "cusparseHandle_t handle; cusparseSpMatDescr_t a; cusparseDnVecDescr_t x, y; cusparseDnMatDescr_t b, c;"
    )
    program.add_line("#ifndef CUSPARSEAPI\n#error helper_cuda.h needs it\n#endif")
    program.add_call("cusparseCreate", "&handle")
    program.add_call("strcmp", "cusparseGetErrorString(CUSPARSE_STATUS_ALLOC_FAILED)", '"out of memory"')

    def numbers(shape, dtype):
        return program.add_buffer(random.integers(-3, 4, shape).astype(dtype))

    def sparse(shape, density, dtype, index, base):
        dense = random.integers(1, 4, shape) * (random.random(shape) < density)
        dense[1] = 0
        offsets = program.add_buffer(np.cumsum([base, *np.count_nonzero(dense, axis=1)]).astype(index))
        indices = program.add_buffer((dense.nonzero()[1] + base).astype(index))
        values = program.add_buffer(dense[dense != 0].astype(dtype))
        kinds = [f"CUSPARSE_INDEX_{8 * np.dtype(index).itemsize}I"] * 2
        arrays = offsets, indices, values, *kinds, base, f"CUDA_R_{8 * np.dtype(dtype).itemsize}F"
        program.add_call("cusparseCreateCsr", "&a", *shape, len(values.expected), *arrays)
        return dense

    dense = sparse((11, 90), 0.7, np.float32, np.int32, base=0)  # long rows, which threads share
    x, y = numbers(90, np.float32), program.add_buffer(np.full(11, np.nan, np.float32))
    program.add_call("cusparseCreateDnVec", "&x", 90, x, "CUDA_R_32F")
    program.add_call("cusparseCreateDnVec", "&y", 11, y, "CUDA_R_32F")
    operands = "&(float){2}", "a", "x", "&(float){0}", "y", "CUDA_R_32F", 0, 0
    program.add_call("cusparseSpMV", "handle", 0, *operands)
    y.expected[...] = 2 * dense @ x.expected
    program.add_call("cusparseSpMV", "handle", 1, *operands, status=3)

    dense = sparse((20, 30), 0.2, np.float64, np.int64, base=1)
    b, c = numbers((30, 4), np.float64), numbers((3, 21), np.float64)
    program.add_call("cusparseCreateDnMat", "&b", 30, 3, 4, b, "CUDA_R_64F", "CUSPARSE_ORDER_ROW")
    program.add_call("cusparseCreateDnMat", "&c", 20, 3, 21, c, "CUDA_R_64F", "CUSPARSE_ORDER_COL")
    right, results = b.expected[:, :3], c.expected[:, :20].T
    program.add_call("cusparseSpMM", "handle", 0, 0, "&(double){2}", "a", "b", "&(double){3}", "c", "CUDA_R_64F", 0, 0)
    results[...] = 2 * dense @ right + 3 * results
    program.add_call("cusparseSpMM", "handle", 1, 0, "&(double){2}", "a", "c", "&(double){3}", "b", "CUDA_R_64F", 0, 0)
    right[...] = 2 * dense.T @ results + 3 * right
    program.check(tmp_path, "-lcusparse", *make_mesh_flags(9, 12))
