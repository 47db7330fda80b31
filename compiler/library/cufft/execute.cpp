// Turns a plan into launches: for each axis one of transposed.cu, or else several of stages.cu.
#include "cufft/lines.h"
#include "cufft/plan.h"

namespace cufft {
namespace {
using namespace meshlib;

constexpr int max_threads = 1024;  // per line
constexpr int max_stage_radix = 8;

Layout make_packed_layout(const int (&sizes)[3], long row) {
    return {{sizes[1] * row, row, 1}, sizes[0] * sizes[1] * row};
}

struct Data {
    void *start;
    Layout layout;
    Form form;
};

class Execution {
  public:
    Execution(Plan &plan, int sign)
        : plan(plan), mesh(plan.mesh), sign(sign), real_type(plan.is_double() ? "double" : "float"),
          element_bytes(plan.is_double() ? 16 : 8) {
        const bool is_real = plan.has_real_input() || plan.has_real_output();
        spectrum_row = is_real ? plan.sizes[2] / 2 + 1 : plan.sizes[2];
    }

    cudaError_t run(void *in, void *out) {
        // In place, a real row is padded to the length of its spectrum.
        const Layout reals = make_packed_layout(plan.sizes, in == out ? 2 * spectrum_row : plan.sizes[2]);
        const Layout spectra = make_packed_layout(plan.sizes, spectrum_row);
        Data source = {in, plan.has_layouts ? plan.in : plan.has_real_input() ? reals : spectra, complex};
        Data target = {out, plan.has_layouts ? plan.out : plan.has_real_output() ? reals : spectra, complex};
        if (plan.has_real_output()) {  // as in cuFFT, this may overwrite its input
            if (cudaError_t error = transform_outer_axes(source)) return error;
            return transform_axis(2, {in, source.layout, halved}, {out, target.layout, real});
        }
        if (plan.has_real_input()) source.form = real;
        if (cudaError_t error =
                transform_axis(2, source, {out, target.layout, plan.has_real_input() ? halved : complex}))
            return error;
        return transform_outer_axes(target);
    }

  private:
    Plan &plan;
    const Mesh &mesh;
    const float sign;
    const char *const real_type;
    const int element_bytes;
    int spectrum_row;

    cudaError_t transform_outer_axes(Data data) {
        cudaError_t error = cudaSuccess;
        for (int axis = 1; axis >= 0 && !error; axis--)
            if (plan.sizes[axis] > 1) error = transform_axis(axis, data, data);
        return error;
    }

    cudaError_t transform_axis(int axis, Data in, Data out) {
        const int inner = axis == 2 ? 1 : 2;
        const int outer = axis == 0 ? 1 : 0;
        const auto get_lines = [&](Data data) {
            const long *steps = data.layout.steps;
            return Lines{data.start, steps[axis], steps[inner], steps[outer], data.layout.batch_step};
        };
        Pass pass = {get_lines(in), get_lines(out), inner == 2 ? spectrum_row : plan.sizes[inner], plan.sizes[outer]};
        pass.lines = (long)pass.inner_count * pass.outer_count * plan.batch;
        pass.sign = sign;
        const int n = plan.sizes[axis];
        const dim3 block = select_block(n);
        const int threads = block.x * block.y;
        // A thread has three arrays, and leaves half of its SRAM to code and to the global memory that its PE owns.
        const bool fits = 3L * (n / threads) * element_bytes <= mesh.sram_bytes / 2;
        // If an in-place transform changes the storage format, a line may be stored over another that has not been
        // loaded yet.
        const bool may_overlap = in.start == out.start && !has_same_footprint(in, out);
        if (!fits || may_overlap) return transform_in_stages(pass, n, in.form, out.form);
        const Kernel kernel(transposed_cu, "cufft::transposed<%s, %d, %d, %d, %d>", real_type, threads, n / threads,
                            in.form, out.form);
        if (threads > 1) return kernel.launch(pass.lines, block, plan.stream, pass);
        return kernel.launch(ceil_div(pass.lines, mesh.square_block().x * mesh.square_block().y), mesh.square_block(),
                             plan.stream, pass);
    }

    // Returns whether each line occupies the same bytes in `in` and `out`.
    bool has_same_footprint(Data in, Data out) const {
        const auto reals = [](Data data, long step) { return data.form == real ? step : 2 * step; };
        bool same = plan.batch == 1 || reals(in, in.layout.batch_step) == reals(out, out.layout.batch_step);
        for (int axis = 0; axis < 2; axis++)
            same &= plan.sizes[axis] == 1 || reals(in, in.layout.steps[axis]) == reals(out, out.layout.steps[axis]);
        return same && in.layout.steps[2] == out.layout.steps[2] && (in.form == out.form || in.layout.steps[2] == 1);
    }

    // Returns the most nearly square block with the largest thread count whose square divides `n`.
    dim3 select_block(int n) const {
        for (int threads = max_threads; threads > 1; threads--) {
            if (n % (threads * threads)) continue;
            dim3 best(0, 0);
            for (int short_side = 1; short_side * short_side <= threads; short_side++)
                if (threads % short_side == 0) best = dim3(threads / short_side, short_side);
            if (mesh.count_block_regions(best)) return best;
        }
        return dim3(1, 1);
    }

    static int select_radix(int rest) {
        for (int radix = min_value(rest, max_stage_radix); radix > 1; radix--)
            if (rest % radix == 0) return radix;
        for (int radix = max_stage_radix; radix <= rest / radix; radix++)
            if (rest % radix == 0) return radix;
        return rest;
    }

    // Stages alternate between two scratch arrays. A stage of radix 1 only copies.
    cudaError_t transform_in_stages(Pass pass, int n, Form in_form, Form out_form) {
        const long bytes = (long)plan.sizes[0] * plan.sizes[1] * plan.sizes[2] * plan.batch * element_bytes;
        if (!plan.scratch)
            if (cudaError_t error = __mesh_allocate_scratch((void **)&plan.scratch, 2 * bytes)) return error;
        const Lines target = pass.out;
        const long plane = (long)n * pass.inner_count;
        for (int stride = 1, number = 0;; number++) {
            const int radix = select_radix(n / stride);
            const bool is_last = stride * radix == n && (number > 0 || pass.in.start != target.start);
            pass.out =
                is_last ? target : Lines{plan.scratch + number % 2 * bytes, 1, n, plane, plane * pass.outer_count};
            const Kernel kernel(stages_cu, "cufft::stage<%s, %d, %d>", real_type, number ? complex : in_form,
                                is_last ? out_form : complex);
            const int blocks = mesh.count_square_blocks(pass.lines * n);
            const cudaError_t error = kernel.launch(blocks, mesh.square_block(), plan.stream, pass, n, stride, radix);
            if (error || is_last) return error;
            pass.in = pass.out;
            stride *= radix;
        }
    }
};

}  // namespace

cudaError_t execute(Plan &plan, void *in, void *out, int sign) { return Execution(plan, sign).run(in, out); }

}  // namespace cufft
