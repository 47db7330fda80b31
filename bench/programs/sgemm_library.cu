// One cublasSgemm of M N K from the command line, checked on a sample of its results.
#include <cublas_v2.h>
#include <vector>

static float *on_device(const std::vector<float> &values) {
    float *buffer;
    cudaMalloc(&buffer, values.size() * sizeof(float));
    cudaMemcpy(buffer, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return buffer;
}

int main(int, char **words) {
    const size_t m = atoi(words[1]), n = atoi(words[2]), k = atoi(words[3]);
    std::vector<float> a(m * k), b(k * n), c(m * n);
    for (size_t at = 0; at < a.size(); at++) a[at] = (int)(at * 7 % 11) - 5;  // so that every sum is exact
    for (size_t at = 0; at < b.size(); at++) b[at] = (int)(at * 3 % 13) - 6;
    const float one = 1, zero = 0;
    float *results = on_device(c);
    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, on_device(a), m, on_device(b), k, &zero, results, m);
    if (cudaMemcpy(c.data(), results, c.size() * sizeof(float), cudaMemcpyDeviceToHost)) return 1;
    for (size_t at = 0; at < c.size(); at += 101) {
        float expected = 0;
        for (size_t term = 0; term < k; term++) expected += a[at % m + term * m] * b[term + at / m * k];
        if (c[at] != expected) return puts("MISMATCH");
    }
}
