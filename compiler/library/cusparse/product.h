// C = alpha op(A) B + beta C, where A is in CSR form. A vector is a matrix of one column.
#pragma once
#include "common/operands.h"

namespace cusparse {
using namespace meshlib;

struct Product {
    int rows;     // rows of A, as it is stored
    int columns;  // columns of B and C
    const void *offsets, *indices, *values;
    int base;  // index base of entries and columns
    Matrix b, c;
    Factor alpha, beta;
};

}  // namespace cusparse
