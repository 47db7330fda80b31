// cuRAND. The numbers are those that GPUs have printed: XORWOW's are from the notes of the Opticks project, and Philox's
// are PyTorch's first for seed 0, and the known answer of its authors' Random123.
#include <curand_kernel.h>

#include "../check.h"

__host__ __device__ bool near(float got, float wanted) { return fabsf(got - wanted) < 6e-5f; }

__global__ void draw() {
    const int subsequences[] = {0, 1, 99999};
    const float firsts[] = {0.740219f, 0.920994f, 0.914012f}, fifths[] = {0.071368f, 0.489602f, 0.958748f};
    curandState xorwow;
    curand_init(0, subsequences[threadIdx.x], 0, &xorwow);
    CHECK(near(curand_uniform(&xorwow), firsts[threadIdx.x]));
    skipahead(3, &xorwow);
    CHECK(near(curand_uniform(&xorwow), fifths[threadIdx.x]));

    const float uniforms[] = {0.3990f, 0.5167f, 0.0249f}, normals[] = {-0.9247f, -0.4253f, -2.6438f};
    curandStatePhilox4_32_10_t philox, copy;
    curand_init(0, threadIdx.x, 0, &philox);
    copy = philox;
    CHECK(near(curand_uniform(&copy), uniforms[threadIdx.x]) && near(curand_normal(&philox), normals[threadIdx.x]));
}

template <class State> void check_skips() {
    State stepped, jumped;
    curand_init(1234, 5, 3, &stepped);
    for (int step = 0; step < 100002; step++) curand(&stepped);
    curand_init(1234, 2, 100005, &jumped);
    skipahead_sequence(3, &jumped);
    for (int step = 0; step < 6; step++) CHECK(curand(&stepped) == curand(&jumped));
}

int main() {
    draw<<<1, 3>>>();
    check_skips<curandState>();
    check_skips<curandStatePhilox4_32_10_t>();
    curandStatePhilox4_32_10_t philox;
    curand_init(0, 0, 0, &philox);
    CHECK(curand(&philox) == 0x6627e8d5 && curand(&philox) == 0xe169c58d && curand(&philox) == 0xbc57ac4c);

    curandGenerator_t on_device, on_host;
    curandCreateGenerator(&on_device, CURAND_RNG_PSEUDO_DEFAULT);
    curandCreateGeneratorHost(&on_host, CURAND_RNG_PSEUDO_XORWOW);
    const int count = 100000;
    static float numbers[count];
    curandGenerateUniform(on_host, numbers, 4000);
    curandGenerateUniform(on_host, numbers + 4000, count - 4000);
    CHECK(near(numbers[2], 0.039020f) && near(numbers[4096], 0.438451f) && near(numbers[99999], 0.483006f));
    float *few = managed<float>(3);
    curandSetGeneratorOffset(on_device, 4095);
    curandGenerateUniform(on_device, few, 3);
    cudaDeviceSynchronize();
    CHECK(memcmp(few, numbers + 4095, 3 * sizeof(float)) == 0);

    static double normals[count];
    curandGenerateNormalDouble(on_host, normals, count, 5, 2);
    double sum = 0, squares = 0;
    for (double number : normals) sum += number, squares += (number - 5) * (number - 5);
    CHECK(fabs(sum / count - 5) < 0.02 && fabs(squares / count - 4) < 0.06);
    CHECK(curandGenerateNormal(on_device, few, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    return done();
}
