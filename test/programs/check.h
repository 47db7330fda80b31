// For programs that check themselves: they print a line for each miss, and otherwise only "done".
#include <stdio.h>

#define CHECK(...) ((__VA_ARGS__) ? 0 : printf("line %d: %s\n", __LINE__, #__VA_ARGS__))

template <class T> T *managed(int count) {
    T *p;
    cudaMallocManaged(&p, count * sizeof(T));
    cudaMemset(p, 0, count * sizeof(T));
    return p;
}

inline int done() {
    cudaDeviceSynchronize();
    cudaError_t error = cudaGetLastError();
    puts(error ? cudaGetErrorName(error) : "done");
    return error;
}
