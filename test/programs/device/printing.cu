// Device printf: its formats, and its order, which is by cycle and then by PE.
#include <assert.h>
#include <stdio.h>

__global__ void formats(int one) {
    char local[] = "local";
    assert(one == 1);
    printf("%d %5i|%-4u|%03x %llX %hhd %hu %zu %c%%\n", -one, 42, 7u, 255, ~0ull, 200, 70000, sizeof local, 'z');
    printf("%f %.2e %g %8.3f|%+.0f %s %.3s %*d\n", 1.5f * one, 12345.678, 1e-5, -2.0, 2.5, local, "constant", 4, one);
}

__global__ void late_first() {
    if (threadIdx.x == 0)
        for (long long start = clock64(); clock64() < start + 500;) {}
    printf("thread %d\n", threadIdx.x);
}

int main(int argc, char **) {
    formats<<<1, 1>>>(argc);
    late_first<<<1, dim3(3)>>>();
    printf("the host does not wait\n");
    cudaDeviceSynchronize();
    printf("and now it has\n");
}
