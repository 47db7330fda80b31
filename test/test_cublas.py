"""cuBLAS against NumPy. Elements are small integers, so sums are exact in any order, and padding must not change."""

import subprocess

import numpy as np
import pytest
from harness import ENVIRONMENT, meshcc, run_command
from library_calls import ITERATION_COUNT, SEED, Program, make_mesh_flags
from numpy.lib.stride_tricks import as_strided

pytestmark = pytest.mark.slow


LETTERS = {np.float32: "S", np.float64: "D", np.float16: "H"}
C_TYPES = {np.float32: "float", np.float64: "double", np.int32: "int"}
DATA_TYPES = {np.float32: "CUDA_R_32F", np.float16: "CUDA_R_16F", np.int8: "CUDA_R_8I", np.int32: "CUDA_R_32I"}


class Blas(Program):
    def __init__(self, seed):
        super().__init__("cublas_v2.h", "cublasLt.h")
        self.random = np.random.default_rng([SEED, seed])
        self.add_line("cublasHandle_t handle; cudaStream_t stream; cudaStreamCreate(&stream);")
        self.add_call("cublasCreate", "&handle")
        self.add_call("cublasSetStream", "handle", "stream")
        self.has_device_pointers = False

    def size(self, most):
        return int(np.exp(self.random.uniform(0, np.log(most + 1))))

    def numbers(self, count, dtype):
        return self.add_buffer(self.random.integers(-2, 3, count).astype(dtype))

    def matrices(self, rows, columns, dtype, op=0, count=1):
        """The buffer, its leading dimension and stride, and a view of the matrices after `op`."""
        stored_rows, stored_columns = (columns, rows) if op else (rows, columns)
        ld = max(stored_rows, 1) + int(self.random.integers(4))
        stride = ld * stored_columns + int(self.random.integers(1, 4))
        buffer = self.numbers(count * stride, dtype)
        steps = np.array([stride, ld, 1] if op else [stride, 1, ld]) * buffer.expected.itemsize
        return buffer, ld, stride, as_strided(buffer.expected, (count, rows, columns), steps)

    def vector(self, n, dtype, increments=(1, 1, 2, 3, -1, -2)):
        increment = int(self.random.choice(increments))
        buffer = self.numbers((n - 1) * abs(increment) + 1, dtype)
        return buffer, increment, buffer.expected[::increment]

    def choose_pointer_mode(self):
        self.has_device_pointers = bool(self.random.integers(2))
        self.add_call("cublasSetPointerMode", "handle", int(self.has_device_pointers))

    def factor(self, value, dtype):
        if self.has_device_pointers:
            return self.add_buffer(np.array([value], dtype))
        if dtype is np.float16:
            return f"(void *)&(short){{{np.float16(value).view(np.int16)}}}"
        return f"&({C_TYPES[dtype]}){{{value}}}"

    def pointers(self, buffer, stride, count):
        listed = ", ".join(f"(char *){buffer} + {at * stride * buffer.expected.itemsize}" for at in range(count))
        self.add_line(f"void *{buffer}_list; cudaMalloc(&{buffer}_list, {8 * count});")
        self.add_line(f"cudaMemcpy({buffer}_list, ((void *[]){{{listed}}}), {8 * count}, cudaMemcpyHostToDevice);")
        return f"{buffer}_list"

    def gemm(self, shape, dtype, form="", out=None):
        """With `out`, by GemmEx."""
        m, n, k = shape
        self.choose_pointer_mode()
        a_op, b_op = self.random.integers(3, size=2)
        count = int(self.random.integers(2, 5)) if form else 1
        alpha = int(self.random.choice([1, -2]))
        beta = int(self.random.choice([0, 1, 3]))
        a = self.matrices(m, k, dtype, a_op, count)
        b = self.matrices(k, n, dtype, b_op, count)
        c = self.matrices(m, n, out or dtype, 0, count)
        c[3][...] = alpha * (a[3].astype(float) @ b[3].astype(float)) + beta * c[3].astype(float)

        def operand(matrices, kind):
            buffer, ld, stride, _ = matrices
            start = self.pointers(buffer, stride, count) if form == "Batched" else buffer
            return [start, *([DATA_TYPES[kind]] if out else []), ld, *([stride] if "Strided" in form else [])]

        arguments = [self.factor(alpha, out or dtype), *operand(a, dtype), *operand(b, dtype)]
        arguments += [self.factor(beta, out or dtype), *operand(c, out), *([count] if form else [])]
        name = f"cublas{LETTERS.get(dtype)}gemm{form}"
        if out:
            name = f"cublasGemm{form}Ex"
            arguments += ["CUBLAS_COMPUTE_32I" if out is np.int32 else "CUBLAS_COMPUTE_32F", "CUBLAS_GEMM_DEFAULT"]
        self.add_call(name, "handle", a_op, b_op, m, n, k, *arguments)
        self.end_case()

    def result(self, function, value, dtype, *arguments, tolerance=0):
        buffer = self.add_buffer(np.zeros(1, dtype), tolerance)
        buffer.expected[0] = value
        if self.has_device_pointers:
            self.add_call(function, "handle", *arguments, buffer)
        else:
            self.add_call(function, "handle", *arguments, "(void *)bytes")
            self.add_call("cublasSetVector", 1, buffer.expected.itemsize, "bytes", 1, buffer, 1)


def list_kernels(run):
    return {launch["kernel"].partition("<")[0] for launch in run.launches}


@pytest.mark.parametrize("round_", range(ITERATION_COUNT))
def test_products_of_random_shapes(round_, tmp_path):
    blas = Blas(round_)
    for dtype, form, out in [
        (np.float32, "", None),
        (np.float64, "Batched", None),
        (np.float16, "StridedBatched", None),
        (np.float16, "", np.float32),
        (np.int8, "StridedBatched", np.int32),
    ]:
        blas.gemm([blas.size(90) for _ in range(3)], dtype, form, out)
    blas.check(tmp_path, "-lcublas", *make_mesh_flags(*blas.random.integers(4, 40, 2)))


@pytest.mark.parametrize("round_", range(ITERATION_COUNT))
def test_a_product_that_fills_the_mesh_goes_round_rings(round_, tmp_path):
    blas = Blas(round_)
    dtype = [np.float32, np.float16][round_ % 2]
    blas.gemm(blas.random.integers([95, 95, 190], [102, 102, 210]), dtype)
    assert list_kernels(blas.check(tmp_path, *make_mesh_flags(6, 6))) == {"cublas::rings"}


def test_a_thin_product_shares_out_its_sums(tmp_path):
    blas = Blas(0)
    blas.gemm((2, 3, 3000), np.float32)
    (launch,) = blas.check(tmp_path, both_engines=True).launches
    assert launch["cycles"] < 1000


@pytest.mark.parametrize("round_", range(ITERATION_COUNT))
def test_matrices_with_vectors(round_, tmp_path):
    blas = Blas(round_)
    dtype = [np.float64, np.float32][round_ % 2]
    prefix = f"cublas{LETTERS[dtype]}"
    m, n = blas.size(50), blas.size(50)
    op, other_op = blas.random.integers(2, size=2)
    a, lda, _, (matrix,) = blas.matrices(m, n, dtype, op)
    x, incx, across = blas.vector(n, dtype)
    y, incy, down = blas.vector(m, dtype)
    b, ldb, _, (added,) = blas.matrices(m, n, dtype, other_op)
    c, ldc, _, (total,) = blas.matrices(m, n, dtype)
    blas.choose_pointer_mode()
    two, three = blas.factor(2, dtype), blas.factor(3, dtype)

    blas.add_call(f"{prefix}gemv", "handle", op, *((n, m) if op else (m, n)), two, a, lda, x, incx, three, y, incy)
    down[...] = 2 * matrix @ across + 3 * down
    blas.add_call(f"{prefix}geam", "handle", op, other_op, m, n, two, a, lda, three, b, ldb, c, ldc)
    blas.add_call(f"{prefix}ger", "handle", m, n, two, y, incy, x, incx, c, ldc)
    total[...] = 2 * matrix + 3 * added + 2 * np.outer(down, across)
    blas.check(tmp_path, *make_mesh_flags(7, 5))


@pytest.mark.parametrize("round_", range(ITERATION_COUNT))
def test_vectors(round_, tmp_path):
    blas = Blas(round_)
    dtype = [np.float32, np.float64][round_ % 2]
    prefix = f"cublas{LETTERS[dtype]}"
    n = blas.size(2000) if round_ else 200
    x, incx, first = blas.vector(n, dtype, increments=(1, 2))
    y, incy, second = blas.vector(n, dtype)
    z, incz, third = blas.vector(n, dtype)
    blas.choose_pointer_mode()

    blas.add_call(f"{prefix}axpy", "handle", n, blas.factor(-7, dtype), y, incy, x, incx)
    first += -7 * second
    blas.add_call(f"{prefix}copy", "handle", n, x, incx, z, incz)
    blas.add_call(f"{prefix}swap", "handle", n, y, incy, z, incz)
    third[...] = second
    second[...] = first
    blas.add_call(f"{prefix}scal", "handle", n, blas.factor(0.5, dtype), x, incx)
    first *= 0.5
    blas.result(f"{prefix}dot", first @ third, dtype, n, x, incx, z, incz)
    blas.result(f"{prefix}asum", abs(first).sum(), dtype, n, x, incx)
    blas.result(f"cublasI{LETTERS[dtype].lower()}amax", abs(first).argmax() + 1, np.int32, n, x, incx)
    if round_:
        blas.result(f"cublasI{LETTERS[dtype].lower()}amin", abs(first).argmin() + 1, np.int32, n, x, incx)
    huge = np.finfo(dtype).max / 8
    blas.result(
        f"{prefix}nrm2", 5 * huge, dtype, 2, blas.add_buffer(np.array([3, -4], dtype) * huge), 1, tolerance=1e-6
    )
    blas.check(tmp_path, *make_mesh_flags(*((40, 20) if round_ else (17, 32))))


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def test_epilogues(tmp_path):
    blas = Blas(0)
    m, n, k = 7, 5, 9
    blas.add_line("cublasLtHandle_t lt; cublasLtMatmulDesc_t how; cublasLtMatrixLayout_t a, b, d; int found;")
    blas.add_line(
        "#define SET(name, type, value) cublasLtMatmulDescSetAttribute(how, name, &(type){value}, sizeof(type))"
    )
    blas.add_call("cublasLtCreate", "&lt")
    a, lda, _, (left,) = blas.matrices(m, k, np.float32, op=1)
    b, ldb, _, (right,) = blas.matrices(k, n, np.float32, op=1)
    c, bias, kept = blas.numbers((n, m), np.float32), blas.numbers(m, np.float32), blas.numbers((n, m), np.float32)
    for name, rows, columns, ld in [("a", k, m, lda), ("b", k, n, ldb), ("d", m, n, m)]:
        blas.add_call("cublasLtMatrixLayoutCreate", f"&{name}", "CUDA_R_32F", rows, columns, ld)
    blas.add_call(
        "cublasLtMatrixLayoutSetAttribute", "b", "CUBLASLT_MATRIX_LAYOUT_ORDER", "&(int){CUBLASLT_ORDER_ROW}", 4
    )
    blas.add_call("cublasLtMatmulDescCreate", "&how", "CUBLAS_COMPUTE_32F", "CUDA_R_32F")
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_TRANSA", "int", "CUBLAS_OP_T")
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_BIAS_POINTER", "void *", bias)
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER", "void *", kept)
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD", "long", m)
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD", "int", m, status=7)
    sums = (left @ right).T.astype(float) / 4 + c.expected
    biased = kept.expected[...] = sums + bias.expected
    slopes = (gelu(biased + 1e-5) - gelu(biased - 1e-5)) / 2e-5
    heuristic = "lt", "how", "a", "b", "d", "d", 0, 1, "(void *)bytes", "&found"
    for epilogue, expected in [
        ("RELU_BIAS", biased.clip(0)),
        ("GELU_AUX_BIAS", gelu(biased)),
        ("DGELU", sums * slopes),
    ]:
        d = blas.add_buffer(np.full((n, m), np.nan, np.float32), tolerance=1e-5)
        d.expected[...] = expected
        blas.add_call("SET", "CUBLASLT_MATMUL_DESC_EPILOGUE", "int", f"CUBLASLT_EPILOGUE_{epilogue}")
        blas.add_call("cublasLtMatmulAlgoGetHeuristic", *heuristic)
        operands = "&(float){0.25}", a, "a", b, "b", "&(float){1}", c, "d", d, "d"
        blas.add_call("cublasLtMatmul", "lt", "how", *operands, 0, 0, 0, "stream")
    blas.add_call("SET", "CUBLASLT_MATMUL_DESC_EPILOGUE", "int", "CUBLASLT_EPILOGUE_BGRADB")
    blas.add_call("cublasLtMatmulAlgoGetHeuristic", *heuristic, status=15)
    blas.check(tmp_path, "-lcublasLt", *make_mesh_flags(6, 6))


def test_statuses_and_factors_of_zero(tmp_path):
    blas = Blas(0)
    c = blas.add_buffer(np.full(4, np.nan, np.float32))
    c.expected[...] = 0
    zero = "&(float){0}"
    blas.add_call("cublasSgemm", "handle", 0, 0, 2, 2, 2, zero, 0, 2, 0, 2, zero, c, 2)
    blas.add_call("cublasSgemm", "handle", 0, 0, 0, 2, 2, zero, 0, 1, 0, 2, zero, 0, 1)
    blas.add_call("cublasSgemm", 0, 0, 0, 2, 2, 2, zero, c, 2, c, 2, zero, c, 2, status=1)
    blas.add_call("cublasSgemm", "handle", 5, 0, 2, 2, 2, zero, c, 2, c, 2, zero, c, 2, status=7)
    blas.add_call("cublasSgemm", "handle", 0, 0, 2, -1, 2, zero, c, 2, c, 2, zero, c, 2, status=7)
    blas.add_call("cublasSgemm", "handle", 0, 1, 1, 2, 1, zero, c, 1, c, 1, zero, c, 1, status=7)
    blas.add_call("cublasSgemv", "handle", 0, 2, 2, zero, c, 2, c, 0, zero, c, 1, status=7)
    blas.add_call("cublasSgeam", "handle", 1, 0, 2, 2, "&(float){1}", c, 2, zero, c, 2, c, 2, status=7)
    blas.add_call("cublasSetPointerMode", "handle", 2, status=7)
    blas.add_call("cublasSetWorkspace", "handle", c, 16)
    blas.add_call("cublasSetWorkspace", "handle", f"(char *){c} + 4", 12, status=7)
    blas.add_call("cublasGetVector", 4, 4, 0, 1, "bytes", 1, status=11)
    mixed = c, "CUDA_R_64F", 2, c, "CUDA_R_32F", 2, zero, c, "CUDA_R_32F", 2, "CUBLAS_COMPUTE_32F", -1
    blas.add_call("cublasGemmEx", "handle", 0, 0, 2, 2, 2, zero, *mixed, status=15)
    assert "ldb is less than the rows of B" in blas.check(tmp_path).stderr


def test_another_linker_finds_the_library_in_the_toolkit(source_file, tmp_path):
    source = source_file(
        "#include <cublas_v2.h>\n#include <stdio.h>\n"
        "int main() { cublasHandle_t handle; float *x, two = 2; cudaMallocManaged((void **)&x, 4, 1); *x = 21;\n"
        'cublasCreate(&handle); cublasSscal(handle, 1, &two, x, 1); cublasDestroy(handle); printf("%g", *x); }\n',
        "main.c",
    )
    root = meshcc("--print-toolkit").stdout.strip()
    link = [
        "gcc",
        source,
        f"-I{root}/include",
        f"-L{root}/lib64",
        "-lcublas",
        "-lcudart",
        "-o",
        tmp_path / "app",
    ]
    subprocess.run(link, check=True, env=ENVIRONMENT)
    assert run_command(tmp_path / "app").stdout == "42"


def test_a_missing_routine_is_refused_at_its_line(source_file, tmp_path):
    source = source_file("#include <cublas_v2.h>\nint main() {\n    return cublasStrsm(0);\n}\n", "main.c")
    errors = meshcc(source, "-o", tmp_path / "app", status=1).stderr
    assert "main.c:3:12: error: 'cublasStrsm' is not supported: meshcc leaves out this part of cuBLAS" in errors
