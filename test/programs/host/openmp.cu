// WITH: -Xcompiler -fopenmp
// ENGINES: differ
#include "../check.h"
#include <omp.h>

__global__ void square(int *values, int index) { values[index] = index * index; }

int main() {
    int *values = managed<int>(12), team = 0, order = 0, once = 0;
    long sum = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        team += omp_get_thread_num() + 1;
#pragma omp single
        once++;
#pragma omp for schedule(dynamic, 2)
        for (int index = 0; index < 12; index++) square<<<1, 1>>>(values, index);
    }
    cudaDeviceSynchronize();
#pragma omp parallel for reduction(+ : sum) num_threads(5)
    for (int index = 0; index < 12; index++) sum += values[index];
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int digit = 1; digit < 6; digit++) {
#pragma omp ordered
        order = 10 * order + digit;
    }
    CHECK(team == 6), CHECK(once == 1), CHECK(sum == 506), CHECK(order == 12345);
    return done();
}
