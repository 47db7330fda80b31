// C++ as nvcc takes it: the whole library on the host; virtual calls, lambdas and the heap on the device.
// ENGINES: differ
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <sys/stat.h>
#include <thread>
#include <tuple>

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};
struct Strip : Shape {
    int length;
    __device__ Strip(int length) : length(length) {}
    __device__ int area() const override { return length; }
};
struct Halves { int low, high; };
template <class T> __constant__ T gain[2];

template <class F> __global__ void areas(int *values, F finish) {
    auto [low, high] = Halves{values[threadIdx.x] & 15, values[threadIdx.x] >> 4};
    Shape *shape = threadIdx.x % 2 ? (Shape *)new Square(low) : new Strip(high);
    values[threadIdx.x] = finish(shape->area() * gain<int>[1]);
    delete shape;
}

struct Farewell {
    ~Farewell() { std::cout << "static destructors run" << std::endl; }
} farewell;

void work(int *values) {
    int gains[2] = {0, 3}, bias = 5;
    cudaMemcpyToSymbol(gain<int>, gains, sizeof gains);
    areas<<<1, 48>>>(values, [=] __device__(int v) { return v + bias; });
    cudaDeviceSynchronize();
}

int main() {
    std::mt19937 random(7);
    int *values;
    cudaMallocManaged(&values, 48 * sizeof(int));
    std::generate(values, values + 48, [&] { return random() % 256; });
    std::thread(work, values).join();

    std::map<int, int> by_remainder;
    for (int i = 0; i < 48; i++) by_remainder[values[i] % 4] += values[i];
    std::ostringstream text;
    for (auto [remainder, sum] : by_remainder) text << remainder << ":" << sum << " ";
    std::ofstream("full_cxx.txt") << text.str() << (long double)1 / 8 << "\n";

    struct stat file;
    std::string line;
    std::getline(std::ifstream("full_cxx.txt"), line);
    std::cout << line << " in " << (stat("full_cxx.txt", &file) ? -1 : file.st_size) << " bytes\n";
    std::remove("full_cxx.txt");
    try {
        by_remainder.at(9);
    } catch (const std::out_of_range &) {
        std::cout << "caught\n";
    }
}
