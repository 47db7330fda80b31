// One stage of Stockham's algorithm through global memory, for lines that fit no block. A thread computes one element.
//
// Before the stage, a line is `stride` interleaved sequences. After it, the line is `stride * radix` shorter ones.
#include "cufft/lines.cuh"

namespace cufft {

template <class T, int In, int Out> __global__ void stage(const Pass pass, int n, int stride, int radix) {
    for_each_item(pass.lines * n, [&](long item) {
        const Line<T, In> in(pass, pass.in, item / n, n);
        const Line<T, Out> out(pass, pass.out, item / n, n);
        const int result = item % n;
        const int frequency = result / stride % radix;
        const int group = result / stride / radix;
        Complex<T> sum = {};
        for (int term = 0, power = 0; term < radix; term++) {
            sum = sum + in.load(result % stride + group * stride + term * (n / radix)) *
                            compute_root<T>(power, radix, pass.sign);
            power += frequency - (power + frequency < radix ? 0 : radix);
        }
        out.store(result, sum * compute_root<T>(group * frequency * stride, n, pass.sign));
    });
}

}  // namespace cufft
