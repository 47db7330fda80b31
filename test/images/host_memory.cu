// A __managed__ variable, registered memory and a host function.
#include <stdio.h>
#include <stdlib.h>

__managed__ int totals[4] = {1, 2, 3, 4};

__global__ void add_to_totals(const int *values) { totals[threadIdx.x] += values[threadIdx.x]; }
__global__ void double_elements(int *values) { values[threadIdx.x] *= 2; }
static void print_first(void *values) { printf("host function %d\n", *(int *)values); }

int main() {
    int *values = (int *)aligned_alloc(4096, 4096), *device_values;
    for (int index = 0; index < 4; index++) values[index] = 10 * (index + 1);
    cudaHostRegister(values, 4096, cudaHostRegisterMapped);
    cudaHostGetDevicePointer((void **)&device_values, values, 0);
    totals[0] = 5;
    add_to_totals<<<1, 4>>>(device_values);
    double_elements<<<1, 4>>>(values);
    double_elements<<<1, 4>>>(totals);
    cudaLaunchHostFunc(0, print_first, values);
    int status = cudaDeviceSynchronize();
    printf("status %d: %d %d %d\n", status, totals[0], totals[3], values[3]);
}
