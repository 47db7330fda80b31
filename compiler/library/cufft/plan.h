// A plan of cuFFT. Every transform has three axes here, of which the outer ones may have size 1.
#pragma once
#include "common/launch.h"

#include <cufft.h>

namespace cufft {

struct Layout {
    long steps[3];  // in elements
    long batch_step;
};

struct Plan {
    meshlib::Mesh mesh;
    cudaStream_t stream;
    bool is_made;
    cufftType type;
    int sizes[3];
    int batch;
    bool has_layouts;  // if false, the data is packed, and its layouts depend on whether the transform is in place
    Layout in, out;
    char *scratch;  // device memory, allocated by the first transform that needs it

    bool is_double() const { return type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D; }
    bool has_real_input() const { return type == CUFFT_R2C || type == CUFFT_D2Z; }
    bool has_real_output() const { return type == CUFFT_C2R || type == CUFFT_Z2D; }
};

cudaError_t execute(Plan &plan, void *in, void *out, int sign);

}  // namespace cufft
