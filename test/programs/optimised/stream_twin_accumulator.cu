// Two values that a loop carries are fed by one add.
#include <stdio.h>
__global__ void k(float *o, int n) {
    float a[40];
    for (int i = 0; i < 40; i++) a[i] = i + 1;
    float sum = 0, last = o[0];
    if (n > 3) o[2] = last;
    for (int i = 0; i < n; i++) { sum += a[i]; last = sum; }
    o[0] = last; o[1] = sum;
}
int main() {
    float *o, h[2]; cudaMalloc(&o, 16); cudaMemset(o, 0, 16);
    k<<<1, 1>>>(o, 30);
    cudaMemcpy(h, o, 8, cudaMemcpyDeviceToHost);
    printf("sum %g last %g\n", h[1], h[0]);
}
