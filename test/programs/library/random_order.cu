// The order of cuRAND's numbers over calls of mixed kinds and sizes. The output is that of NVIDIA's host generators.
#include <curand.h>
#include <curand_kernel.h>
#include <math.h>

#include <vector>

#include "../check.h"

// Normal numbers are rounded, since their last bits depend on the math library.
template <class T> void print_ends(const std::vector<T> &numbers) {
    printf(" %.3f %.3f,", fmod(numbers.front(), 1000), fmod(numbers.back(), 1000));
}

void print_sequence(curandRngType_t type, unsigned long long offset, int large_count) {
    curandGenerator_t generator;
    curandCreateGeneratorHost(&generator, type);
    curandSetPseudoRandomGeneratorSeed(generator, 1234);
    curandSetGeneratorOffset(generator, offset);
    for (int count : {6, large_count, 2}) {
        std::vector<unsigned> bits(count + 1);
        std::vector<float> floats(count);
        std::vector<double> doubles(count);
        curandGenerateNormal(generator, floats.data(), count, 1, 2), print_ends(floats);
        curandGenerate(generator, bits.data(), count + 1), print_ends(bits);
        curandGenerateUniformDouble(generator, doubles.data(), count), print_ends(doubles);
        curandGenerateLogNormalDouble(generator, doubles.data(), count, 0, 1), print_ends(doubles);
        curandGenerateUniform(generator, floats.data(), count), print_ends(floats);
        printf("\n");
    }
    curandDestroyGenerator(generator);
}

// Each call starts within the four words that the one before ended in.
void compare_device_with_host() {
    curandGenerator_t on_device, on_host;
    curandCreateGenerator(&on_device, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    curandCreateGeneratorHost(&on_host, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    unsigned expected[27], *actual = managed<unsigned>(27);
    curandGenerate(on_host, expected, 27);
    for (int start = 0; start < 27; start += 9) curandGenerate(on_device, actual + start, 9);
    cudaDeviceSynchronize();
    CHECK(memcmp(actual, expected, sizeof expected) == 0);
}

// A single uniform double takes one word, and a pair takes four.
__global__ void check_philox_doubles() {
    curandStatePhilox4_32_10_t state;
    curand_init(0, 0, 0, &state);
    CHECK(curand_uniform_double(&state) == (0x6627e8d5 + 1.0) * 0x1p-32);
    CHECK(curand_uniform2_double(&state).x == (0xe169c58dull ^ 0xbc57ac4cull << 21) * 0x1p-53 + 0x1p-54);
}

int main() {
    print_sequence(CURAND_RNG_PSEUDO_XORWOW, 4101, 1500);
    print_sequence(CURAND_RNG_PSEUDO_PHILOX4_32_10, 262149, 70000);
    compare_device_with_host();
    check_philox_doubles<<<1, 1>>>();
    return done();
}
