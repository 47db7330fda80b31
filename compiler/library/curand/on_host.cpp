// Generators that fill the host's memory, with the same numbers.
#include "curand/generator.h"

using namespace meshrand;

template <class State, class T, Distribution Kind> static void fill_all(const curandGenerator_st &generator, Fill fill, void *out) {
    for (long visit = 0; visit < generator.count_visited_states(fill); visit++)
        fill_from<State, T, Kind>(visit, fill, generator.consumed_words, (T *)out);
}

template <class State, class T> static auto select_for_reals(Distribution kind) {
    return kind == uniform ? fill_all<State, T, uniform> : kind == normal ? fill_all<State, T, normal> : fill_all<State, T, log_normal>;
}

template <class State> static auto select_fill(Distribution kind, cudaDataType type) {
    if (kind == bits) return fill_all<State, unsigned, bits>;
    return type == CUDA_R_32F ? select_for_reals<State, float>(kind) : select_for_reals<State, double>(kind);
}

static void fill_on_host(const curandGenerator_st &generator, Distribution kind, cudaDataType type, Fill fill, void *out) {
    auto select = generator.is_philox ? select_fill<curandStatePhilox4_32_10> : select_fill<curandStateXORWOW>;
    select(kind, type)(generator, fill, out);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t *result, curandRngType_t type) {
    return create_generator(result, type, fill_on_host);
}
