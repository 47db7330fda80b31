// Stores the sums of a product, after applying its factors and its epilogue.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common/operands.cuh"
#include "cublas/product.h"

namespace cublas {

// GELU in its approximation by tanh is x (1 + tanh(x (linear + cubic x x))) / 2.
constexpr float gelu_linear = 0.7978845608f;
constexpr float gelu_cubic = 0.044715f * gelu_linear;

__device__ inline float compute_gelu(float x) { return 0.5f * x * (1 + tanhf(x * (gelu_linear + gelu_cubic * x * x))); }

__device__ inline float compute_gelu_slope(float x) {
    const float tanh_value = tanhf(x * (gelu_linear + gelu_cubic * x * x));
    return 0.5f * (1 + tanh_value + x * (1 - tanh_value * tanh_value) * (gelu_linear + 3 * gelu_cubic * x * x));
}

template <class Out, class Sum, bool Listed> class Results {
  public:
    __device__ Results(const Product &product, int batch)
        : product(product), batch(batch), alpha(load_factor<Sum, __half>(product.alpha)),
          beta(load_factor<Sum, __half>(product.beta)) {}

    // An operand whose factor is 0 is ignored, even if it is a NaN.
    __device__ void store(int row, int column, Sum sum) const {
        Sum value = alpha == 0 ? 0 : alpha * sum;
        if (product.reads_c && beta != 0) value += beta * (Sum)get_elements<Out, Listed>(product.c, batch)(row, column);
        if (product.bias_kind == Product::bias_like_d) value += (Sum)get_elements<Out>(product.bias, batch)(row);
        if (product.bias_kind == Product::bias_like_sums) value += get_elements<Sum>(product.bias, batch)(row);
        const Elements<Out> side = get_elements<Out>(product.side, batch);
        if (product.keeps_input) side(row, column) = (Out)value;
        if (product.activation == relu) value = value < 0 ? 0 : value;
        if (product.activation == gelu) value = compute_gelu(value);
        if (product.activation == gelu_gradient) value *= compute_gelu_slope((float)side(row, column));
        get_elements<Out, Listed>(product.d, batch)(row, column) = (Out)value;
    }

  private:
    const Product &product;
    const int batch;
    const Sum alpha, beta;
};

}  // namespace cublas
