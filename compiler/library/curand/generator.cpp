// cuRAND's host API. fill.h describes the order of a generator's numbers.
#include "curand/generator.h"

#include <stdlib.h>
#include <string.h>

using namespace meshlib;
using namespace meshrand;

static curandStatus_t report_null_generator() {
    return report_error(CURAND_STATUS_NOT_INITIALIZED, "cuRAND", "the generator is null");
}

curandStatus_t meshrand::create_generator(curandGenerator_t *result, curandRngType_t type,
                                          decltype(curandGenerator_st::fill_on_host) fill_on_host) {
    const bool is_philox = type == CURAND_RNG_PSEUDO_PHILOX4_32_10;
    if (!is_philox && type != CURAND_RNG_PSEUDO_DEFAULT && type != CURAND_RNG_PSEUDO_XORWOW)
        return report_error(CURAND_STATUS_TYPE_ERROR, "cuRAND", "meshcc has only XORWOW and Philox");
    if (!result) return report_null_generator();
    *result = (curandGenerator_t)malloc(sizeof **result);
    if (!*result) return CURAND_STATUS_ALLOCATION_FAILED;
    curandGenerator_st &generator = **result;
    generator = {.is_philox = is_philox, .fill_on_host = fill_on_host};
    if (generator.mesh.query_properties()) return CURAND_STATUS_INITIALIZATION_FAILED;
    if (fill_on_host) generator.consumed_words = (unsigned long long *)malloc(generator.get_table_bytes());
    else cudaMalloc((void **)&generator.consumed_words, generator.get_table_bytes());
    return generator.consumed_words ? CURAND_STATUS_SUCCESS : CURAND_STATUS_ALLOCATION_FAILED;
}

curandStatus_t curandCreateGenerator(curandGenerator_t *result, curandRngType_t type) {
    return create_generator(result, type, nullptr);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    if (!generator) return report_null_generator();
    if (generator->fill_on_host) free(generator->consumed_words);
    else cudaFree(generator->consumed_words);
    free(generator);
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandGetVersion(int *result) {
    *result = CURAND_VERSION;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
    if (!generator) return report_null_generator();
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
    if (!generator) return report_null_generator();
    generator->seed = seed;
    generator->is_started = false;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    if (!generator) return report_null_generator();
    generator->offset = offset;
    generator->is_started = false;
    return CURAND_STATUS_SUCCESS;
}

// Only one ordering is implemented.
curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering) {
    if (!generator) return report_null_generator();
    const bool is_known = ordering >= CURAND_ORDERING_PSEUDO_BEST && ordering <= CURAND_ORDERING_PSEUDO_DYNAMIC;
    const bool is_allowed = !generator->is_philox || ordering != CURAND_ORDERING_PSEUDO_SEEDED;
    return is_known && is_allowed
               ? CURAND_STATUS_SUCCESS
               : report_error(CURAND_STATUS_OUT_OF_RANGE, "cuRAND", "this generator has no such ordering");
}

curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
    return generator ? CURAND_STATUS_SUCCESS : report_null_generator();
}

static cudaError_t start_sequence(curandGenerator_t generator) {
    generator->position = generator->offset;
    generator->is_started = true;
    if (!generator->fill_on_host)
        return cudaMemsetAsync(generator->consumed_words, 0, generator->get_table_bytes(), generator->stream);
    memset(generator->consumed_words, 0, generator->get_table_bytes());
    return cudaSuccess;
}

static curandStatus_t generate(curandGenerator_t generator, Distribution kind, cudaDataType type, void *out, size_t n,
                               double mean = 0, double deviation = 1) {
    if (!generator) return report_null_generator();
    const bool is_in_pairs = kind >= normal && !generator->is_philox;
    if (is_in_pairs && n % 2)
        return report_error(CURAND_STATUS_LENGTH_NOT_MULTIPLE, "cuRAND", "the count of normal numbers must be even");
    if (!n) return CURAND_STATUS_SUCCESS;
    if (!generator->is_started && start_sequence(generator)) return CURAND_STATUS_LAUNCH_FAILURE;
    const long slot_count = is_in_pairs ? n / 2 : n;
    const Fill fill = {generator->seed, generator->offset, generator->position, slot_count, mean, deviation};
    generator->position += slot_count;
    if (generator->fill_on_host) {
        generator->fill_on_host(*generator, kind, type, fill, out);
        return CURAND_STATUS_SUCCESS;
    }
    const Mesh &mesh = generator->mesh;
    const char *state = generator->is_philox ? "curandStatePhilox4_32_10" : "curandStateXORWOW";
    const Kernel kernel(fill_cu, "meshrand::fill<%s, %s, %d>", state, kind == bits ? "unsigned" : get_type_name(type),
                        kind);
    const int visited_states = generator->count_visited_states(fill);
    const cudaError_t error = kernel.launch(mesh.count_square_blocks(visited_states), mesh.square_block(),
                                            generator->stream, fill, visited_states, generator->consumed_words, out);
    return error ? CURAND_STATUS_LAUNCH_FAILURE : CURAND_STATUS_SUCCESS;
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned *out, size_t n) {
    return generate(generator, bits, CUDA_R_32U, out, n);
}

#define DISTRIBUTIONS(T, suffix, type)                                                                                 \
    curandStatus_t curandGenerateUniform##suffix(curandGenerator_t generator, T *out, size_t n) {                      \
        return generate(generator, uniform, type, out, n);                                                             \
    }                                                                                                                  \
    curandStatus_t curandGenerateNormal##suffix(curandGenerator_t generator, T *out, size_t n, T mean, T deviation) {  \
        return generate(generator, normal, type, out, n, mean, deviation);                                             \
    }                                                                                                                  \
    curandStatus_t curandGenerateLogNormal##suffix(curandGenerator_t generator, T *out, size_t n, T mean,              \
                                                   T deviation) {                                                      \
        return generate(generator, log_normal, type, out, n, mean, deviation);                                         \
    }
DISTRIBUTIONS(float, , CUDA_R_32F)
DISTRIBUTIONS(double, Double, CUDA_R_64F)
