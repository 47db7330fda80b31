// D = epilogue(alpha A B + beta C), for each of a batch. A is m x k, and B is k x n.
#pragma once
#include "common/operands.h"

namespace cublas {
using namespace meshlib;

enum Activation { no_activation, relu, gelu, gelu_gradient };

struct Product {
    int m, n, k;
    Matrix a, b, c, d;
    Factor alpha, beta;
    int reads_c;  // true unless the host knows that beta is 0

    enum Bias { no_bias, bias_like_d, bias_like_sums } bias_kind;
    Matrix bias;  // one number for each row
    Activation activation;
    int keeps_input;  // whether the activation's input is stored in `side`
    Matrix side;      // `gelu_gradient` reads it
};

}  // namespace cublas
