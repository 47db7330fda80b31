// Rule: with --ftz=true, single-precision arithmetic and comparisons flush subnormal operands and results to zero.
// Double precision, and inline PTX without .ftz, keep subnormals.
// WITH: --ftz=true
#include <cstdio>

__global__ void compute_subnormals(unsigned *output, float subnormal, float smallest_normal, float half, double wide_subnormal) {
    float flushed, preserved;
    asm("mul.ftz.f32 %0, %1, %2;" : "=f"(flushed) : "f"(smallest_normal), "f"(half));
    asm("mul.f32 %0, %1, %2;" : "=f"(preserved) : "f"(smallest_normal), "f"(half));
    output[0] = __float_as_uint(flushed);
    output[1] = __float_as_uint(preserved);
    output[2] = __float_as_uint(smallest_normal * half);
    output[3] = __float_as_uint(subnormal + subnormal);
    output[4] = subnormal > 0.0f;
    output[5] = __float_as_uint(sqrtf(subnormal));
    output[6] = __float_as_uint(smallest_normal / subnormal);
    output[7] = wide_subnormal * half > 0.0;
}

int main() {
    unsigned *output;
    cudaMallocManaged(&output, 8 * sizeof(unsigned));
    compute_subnormals<<<1, 1>>>(output, 0x1p-130f, 0x1p-126f, 0.5f, 0x1p-1030);
    printf("status=%d\n", (int)cudaDeviceSynchronize());
    const char *labels[] = {"ptx_ftz", "ptx_plain", "multiply", "add", "compare", "sqrt", "divide", "double"};
    for (int index = 0; index < 8; index++) printf("%s %08x\n", labels[index], output[index]);
}
