// Edge cases whose results CUDA's documents or headers define.
// WITH: -arch=sm_80
#include <cooperative_groups.h>
#include <mma.h>

#include "../check.h"

struct Table { int entries[200]; };
__constant__ int constants[4] = {1, 2, 3, 4};
__constant__ float other_constant;
__device__ int global_value;

__noinline__ __device__ int classify(const void *pointer) {
    return __isGridConstant(pointer) ? 'p' : __isConstant(pointer) ? 'c' : __isShared(pointer) ? 's' : __isGlobal(pointer) ? 'g' : 'l';
}

__global__ void check_spaces(const __grid_constant__ short number, const __grid_constant__ Table table, int index, int *buffer) {
    __shared__ int shared_value;
    int local_value = index;
    CHECK(classify(&number) == 'p' && classify(&table.entries[index + 190]) == 'p');
    CHECK(classify(&constants[index]) == 'c' && classify(&other_constant) == 'c' && !__isGlobal(constants));
    CHECK(classify(&global_value) == 'g' && classify(buffer) == 'g');
    CHECK(classify(&shared_value) == 's' && classify(&local_value) == 'l');
}

__global__ void check_numbers(float nan, float huge, const char *null_format) {
    CHECK(__float2int_rn(nan) == 0 && __float2uint_rz(nan) == 0);
    CHECK(__float2ll_rd(nan) == LLONG_MIN && __float2ull_ru(nan) == 1ull << 63);
    CHECK(__double2int_rz(nan) == INT_MIN && __double2uint_rn(nan) == 1u << 31 && __double2ll_rn(nan) == LLONG_MIN);
    CHECK(__fdividef(1e30f, huge) == 0 && isnan(__fdividef(INFINITY, huge)) && __fdividef(huge, huge / 4) > 3.99f);
    CHECK(printf(null_format, 0) == -1);
}

__global__ void copy_vectors(double4_32a *target, const longlong4_16a *source) {
    longlong4_16a value = *source;
    *target = make_double4_32a(value.w, value.z, value.y, value.x);
}

__global__ void check_fragments(const __half *matrix) {
    using namespace nvcuda::wmma;
    fragment<matrix_b, 32, 8, 16, __half, row_major> narrow;
    static_assert(narrow.num_elements == 16 && fragment<matrix_a, 16, 16, 16, __half, row_major>::num_elements == 16, "");
    load_matrix_sync(narrow, matrix, 8);
    CHECK(__half2float(narrow.x[0]) == 3);
}

__global__ void check_grid(const bool *is_cooperative) { CHECK(cooperative_groups::this_grid().is_valid() == *is_cooperative); }

void check_launch_kinds() {
    bool *truths = managed<bool>(2), *truth = truths + 1;
    cudaDeviceSynchronize();
    *truth = true;
    check_grid<<<1, 1>>>(truths);
    void *arguments[] = {&truth};
    cudaLaunchCooperativeKernel((void *)check_grid, 1, 1, arguments);
    cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
    attribute.val.cooperative = 1;
    cudaLaunchConfig_t configuration = {1, 1, 0, 0, &attribute, 1};
    cudaLaunchKernelEx(&configuration, check_grid, truth);
}

int main() {
    check_launch_kinds();
    check_spaces<<<1, 1>>>(1, Table{}, 2, managed<int>(1));
    check_numbers<<<1, 1>>>(NAN, 1e38f, nullptr);
    __half *matrix = managed<__half>(128);
    double4_32a *target = managed<double4_32a>(1);
    longlong4_16a *source = managed<longlong4_16a>(1);
    cudaDeviceSynchronize();
    for (int index = 0; index < 128; index++) matrix[index] = 3.0f;
    *source = make_longlong4_16a(1, 2, 3, 4);
    check_fragments<<<1, 32>>>(matrix);
    copy_vectors<<<1, 1>>>(target, source);
    cudaDeviceSynchronize();
    CHECK(target->x == 4 && target->w == 1 && alignof(double4_32a) == 32 && alignof(ulong4_16a) == 16);
    return done();
}
