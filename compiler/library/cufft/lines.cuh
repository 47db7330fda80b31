// Complex numbers, and the elements of lines.
#pragma once
#include "common/operands.cuh"
#include "cufft/lines.h"

namespace cufft {
using namespace meshlib;

template <class T> struct Complex {
    T re, im;

    __device__ Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
    __device__ Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
    __device__ Complex operator*(Complex other) const {
        return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
};

// Returns the primitive `n`th root of unity raised to `power`. `sign` is the sign of the exponent.
template <class T> __device__ Complex<T> compute_root(int power, int n, float sign) {
    const T half_turns = (2 * power > n ? power - n : power) * (T)(2.0 / n);
    return {cospi(half_turns), sign * sinpi(half_turns)};
}

template <class T, int Stored> class Line {
  public:
    __device__ Line(const Pass &pass, Lines lines, int number, int n) : step(lines.step), n(n) {
        const int inner = number % pass.inner_count;
        const int outer = number / pass.inner_count % pass.outer_count;
        const int batch = number / pass.inner_count / pass.outer_count;
        start = (Element *)lines.start + inner * lines.inner_step + outer * lines.outer_step + batch * lines.batch_step;
    }

    __device__ Complex<T> load(int index) const {
        if constexpr (Stored == real) return {start[index * step], 0};
        else if constexpr (Stored == complex) return start[index * step];
        else {
            const Complex<T> stored = start[min(index, n - index) * step];
            return {stored.re, 2 * index > n ? -stored.im : stored.im};
        }
    }

    __device__ void store(int index, Complex<T> value) const {
        if constexpr (Stored == real) start[index * step] = value.re;
        else if (Stored == complex || 2 * index <= n) start[index * step] = value;
    }

  private:
    template <int Kind, int = 0> struct Of { typedef Complex<T> Element; };
    template <int Unused> struct Of<real, Unused> { typedef T Element; };
    typedef typename Of<Stored>::Element Element;

    Element *start;
    const long step;
    const int n;
};

}  // namespace cufft
