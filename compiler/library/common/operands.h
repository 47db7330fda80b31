// Operand types that the libraries' host code passes to their kernels.
#pragma once

namespace meshlib {

// An alpha or a beta.
struct Factor {
    enum Kind { on_host, on_device, half_on_device };
    double value;
    const void *address;
    Kind kind;

    bool is_host_value(double number) const { return kind == on_host && value == number; }
};

// Steps are strides in elements, and may be negative. A transpose only swaps two of them, and a vector has one column.
struct Matrix {
    const void *start;
    int row_step, column_step;
    long batch_step;

    Matrix transposed() const { return {start, column_step, row_step, batch_step}; }
};

}  // namespace meshlib
