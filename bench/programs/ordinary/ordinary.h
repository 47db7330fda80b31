// Shared helpers of these programs. Each takes its size from its first argument, and checks its result on the host.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

inline int size_from(int argc, char **argv, int usual) { return argc > 1 ? atoi(argv[1]) : usual; }
inline int blocks_for(int threads, int block) { return (threads + block - 1) / block; }

// Returns small integers, so that every sum is exact in any order.
template <class T> std::vector<T> numbers(size_t count, int below, unsigned seed = 1) {
    std::vector<T> values(count);
    for (T &value : values) value = (T)(((seed = seed * 1664525u + 1013904223u) >> 16) % below);
    return values;
}

template <class T> T *upload(const std::vector<T> &values) {
    T *buffer;
    cudaMalloc(&buffer, values.size() * sizeof(T));
    cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return buffer;
}

template <class T> int check_result(const T *buffer, const std::vector<T> &expected) {
    std::vector<T> actual(expected.size());
    bool is_right = cudaMemcpy(actual.data(), buffer, actual.size() * sizeof(T), cudaMemcpyDeviceToHost) == cudaSuccess && actual == expected;
    puts(is_right ? "right" : "WRONG");
    return !is_right;
}
