// The cuFFT API. A plan's handle is its index in a table.
#include <limits.h>
#include <stdlib.h>

#include "cufft/plan.h"

#include <cufftXt.h>

using namespace cufft;

namespace {

constexpr int max_plans = 1 << 14;
Plan *plans[max_plans];  // handle 0 is never valid

cufftResult report_error(cufftResult status, const char *reason) {
    return meshlib::report_error(status, "cuFFT", reason);
}
cufftResult report_invalid_plan() {
    return report_error(CUFFT_INVALID_PLAN, "the plan handle is invalid or destroyed");
}
Plan *find_plan(cufftHandle handle) { return handle > 0 && handle < max_plans ? plans[handle] : nullptr; }

// `stored` holds the dimensions of the array that contains the data.
Layout make_layout(int rank, const int *stored, int stride, int distance) {
    Layout layout = {{0, 0, stride}, distance};
    for (int axis = 1; axis > 2 - rank; axis--) layout.steps[axis] = layout.steps[axis + 1] * stored[axis + rank - 2];
    return layout;
}

cufftResult run(cufftHandle handle, cufftType type, void *in, void *out, int sign) {
    Plan *plan = find_plan(handle);
    if (!plan || !plan->is_made) return report_invalid_plan();
    if (plan->type != type) return report_error(CUFFT_INVALID_VALUE, "the plan is for another type of transform");
    if (!in || !out) return report_error(CUFFT_INVALID_VALUE, "the data is null");
    if (sign != CUFFT_FORWARD && sign != CUFFT_INVERSE)
        return report_error(CUFFT_INVALID_VALUE, "invalid direction");
    return execute(*plan, in, out, sign) ? CUFFT_EXEC_FAILED : CUFFT_SUCCESS;
}

}  // namespace

cufftResult cufftCreate(cufftHandle *result) {
    if (!result) return report_error(CUFFT_INVALID_VALUE, "the pointer for the plan is null");
    Plan *plan = (Plan *)calloc(1, sizeof(Plan));
    if (!plan) return CUFFT_ALLOC_FAILED;
    for (*result = 1; *result < max_plans; ++*result)
        if (__sync_bool_compare_and_swap(&plans[*result], nullptr, plan))
            return plan->mesh.query_properties() ? CUFFT_SETUP_FAILED : CUFFT_SUCCESS;
    free(plan);
    return report_error(CUFFT_ALLOC_FAILED, "the plan table is full");
}

cufftResult cufftDestroy(cufftHandle handle) {
    Plan *plan = find_plan(handle);
    if (!plan) return report_invalid_plan();
    if (plan->scratch) cudaFree(plan->scratch);
    free(plan);
    plans[handle] = nullptr;
    return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany(cufftHandle handle, int rank, int *sizes, int *in_sizes, int in_stride, int in_distance,
                              int *out_sizes, int out_stride, int out_distance, cufftType type, int batch,
                              size_t *work) {
    Plan *plan = find_plan(handle);
    if (!plan || plan->is_made) return report_invalid_plan();
    plan->type = type;
    if (type != CUFFT_C2C && type != CUFFT_R2C && type != CUFFT_C2R && !plan->is_double())
        return report_error(CUFFT_INVALID_TYPE, "invalid cufftType");
    if (rank < 1 || rank > 3 || !sizes)
        return report_error(CUFFT_INVALID_VALUE, "a transform has one to three dimensions");
    double elements = batch;
    for (int axis = 0; axis < 3; axis++) {
        plan->sizes[axis] = axis < 3 - rank ? 1 : sizes[axis + rank - 3];
        elements *= plan->sizes[axis];
        if (elements < 1 || elements > INT_MAX / 2)
            return report_error(CUFFT_INVALID_SIZE, "a size is below 1, or too large");
    }
    plan->batch = batch;
    plan->has_layouts = in_sizes && out_sizes;
    if (plan->has_layouts) {
        if (in_stride < 1 || out_stride < 1) return report_error(CUFFT_INVALID_VALUE, "a stride is below 1");
        plan->in = make_layout(rank, in_sizes, in_stride, in_distance);
        plan->out = make_layout(rank, out_sizes, out_stride, out_distance);
    }
    plan->is_made = true;
    return work ? cufftGetSize(handle, work) : CUFFT_SUCCESS;
}

cufftResult cufftMakePlan1d(cufftHandle handle, int n, cufftType type, int batch, size_t *work) {
    return cufftMakePlanMany(handle, 1, &n, nullptr, 1, 0, nullptr, 1, 0, type, batch, work);
}

cufftResult cufftMakePlan2d(cufftHandle handle, int outer, int inner, cufftType type, size_t *work) {
    int sizes[] = {outer, inner};
    return cufftMakePlanMany(handle, 2, sizes, nullptr, 1, 0, nullptr, 1, 0, type, 1, work);
}

cufftResult cufftMakePlan3d(cufftHandle handle, int outer, int middle, int inner, cufftType type, size_t *work) {
    int sizes[] = {outer, middle, inner};
    return cufftMakePlanMany(handle, 3, sizes, nullptr, 1, 0, nullptr, 1, 0, type, 1, work);
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *sizes, long long *in_sizes,
                                long long in_stride, long long in_distance, long long *out_sizes, long long out_stride,
                                long long out_distance, cufftType type, long long batch, size_t *work) {
    bool all_fit = true;
    const long long numbers[] = {in_stride, in_distance, out_stride, out_distance, batch};
    for (long long number : numbers) all_fit &= number == (int)number;
    int narrowed[3][3];
    const auto narrow = [&](const long long *wide, int *copy) {
        for (int axis = 0; wide && axis < rank && axis < 3; axis++) {
            copy[axis] = wide[axis];
            all_fit &= copy[axis] == wide[axis];
        }
        return wide ? copy : nullptr;
    };
    int *const own = narrow(sizes, narrowed[0]);
    int *const in = narrow(in_sizes, narrowed[1]);
    int *const out = narrow(out_sizes, narrowed[2]);
    if (!all_fit) return report_error(CUFFT_INVALID_SIZE, "a size needs more than 32 bits");
    return cufftMakePlanMany(handle, rank, own, in, in_stride, in_distance, out, out_stride, out_distance, type, batch,
                             work);
}

cufftResult cufftXtMakePlanMany(cufftHandle handle, int rank, long long *sizes, long long *in_sizes,
                                long long in_stride, long long in_distance, cudaDataType in_type, long long *out_sizes,
                                long long out_stride, long long out_distance, cudaDataType out_type, long long batch,
                                size_t *work, cudaDataType working_type) {
    static const struct {
        cudaDataType in, out, working;
        cufftType type;
    } transforms[] = {
        {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUFFT_C2C}, {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUFFT_Z2Z},
        {CUDA_R_32F, CUDA_C_32F, CUDA_C_32F, CUFFT_R2C}, {CUDA_R_64F, CUDA_C_64F, CUDA_C_64F, CUFFT_D2Z},
        {CUDA_C_32F, CUDA_R_32F, CUDA_C_32F, CUFFT_C2R}, {CUDA_C_64F, CUDA_R_64F, CUDA_C_64F, CUFFT_Z2D},
    };
    for (const auto &transform : transforms)
        if (transform.in == in_type && transform.out == out_type && transform.working == working_type)
            return cufftMakePlanMany64(handle, rank, sizes, in_sizes, in_stride, in_distance, out_sizes, out_stride,
                                       out_distance, transform.type, batch, work);
    return report_error(CUFFT_NOT_SUPPORTED, "a transform's types must be all of floats, or all of doubles");
}

template <class... Parameters, class... Arguments>
static cufftResult create(cufftHandle *result, cufftResult (*make)(Parameters...), Arguments... arguments) {
    if (cufftResult status = cufftCreate(result)) return status;
    const cufftResult status = make(*result, arguments..., nullptr);
    if (status) cufftDestroy(*result);
    return status;
}

cufftResult cufftPlan1d(cufftHandle *result, int n, cufftType type, int batch) {
    return create(result, cufftMakePlan1d, n, type, batch);
}
cufftResult cufftPlan2d(cufftHandle *result, int outer, int inner, cufftType type) {
    return create(result, cufftMakePlan2d, outer, inner, type);
}
cufftResult cufftPlan3d(cufftHandle *result, int outer, int middle, int inner, cufftType type) {
    return create(result, cufftMakePlan3d, outer, middle, inner, type);
}
cufftResult cufftPlanMany(cufftHandle *result, int rank, int *sizes, int *in_sizes, int in_stride, int in_distance,
                          int *out_sizes, int out_stride, int out_distance, cufftType type, int batch) {
    return create(result, cufftMakePlanMany, rank, sizes, in_sizes, in_stride, in_distance, out_sizes, out_stride,
                  out_distance, type, batch);
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    if (!find_plan(handle)) return report_invalid_plan();
    find_plan(handle)->stream = stream;
    return CUFFT_SUCCESS;
}

// No workspace is required.
cufftResult cufftGetSize(cufftHandle handle, size_t *work) {
    if (!find_plan(handle)) return report_invalid_plan();
    *work = 0;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int) {
    return find_plan(handle) ? CUFFT_SUCCESS : report_invalid_plan();
}
cufftResult cufftSetWorkArea(cufftHandle handle, void *) {
    return find_plan(handle) ? CUFFT_SUCCESS : report_invalid_plan();
}

cufftResult cufftXtExec(cufftHandle handle, void *in, void *out, int direction) {
    const Plan *plan = find_plan(handle);
    if (!plan) return report_invalid_plan();
    if (plan->has_real_input()) direction = CUFFT_FORWARD;
    if (plan->has_real_output()) direction = CUFFT_INVERSE;
    return run(handle, plan->type, in, out, direction);
}

cufftResult cufftGetVersion(int *result) {
    *result = CUFFT_VERSION;
    return CUFFT_SUCCESS;
}

#define TRANSFORMS(Real, Complex, between, forward, inverse)                                                           \
    cufftResult cufftExec##between(cufftHandle handle, Complex *in, Complex *out, int direction) {                     \
        return run(handle, CUFFT_##between, in, out, direction);                                                       \
    }                                                                                                                  \
    cufftResult cufftExec##forward(cufftHandle handle, Real *in, Complex *out) {                                       \
        return run(handle, CUFFT_##forward, in, out, CUFFT_FORWARD);                                                   \
    }                                                                                                                  \
    cufftResult cufftExec##inverse(cufftHandle handle, Complex *in, Real *out) {                                       \
        return run(handle, CUFFT_##inverse, in, out, CUFFT_INVERSE);                                                   \
    }
TRANSFORMS(cufftReal, cufftComplex, C2C, R2C, C2R)
TRANSFORMS(cufftDoubleReal, cufftDoubleComplex, Z2Z, D2Z, Z2D)
