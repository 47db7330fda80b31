// Declarations shared by cuRAND's device and host generators.
#pragma once
#include "common/launch.h"
#include "curand/fill.h"

struct curandGenerator_st {
    bool is_philox;
    unsigned long long seed;
    unsigned long long offset;  // start offset of each seed's sequence
    unsigned long long position;  // index of the next slot
    unsigned long long *consumed_words;  // for each state, in the memory that the generator fills
    bool is_started;  // whether `consumed_words` has been cleared since the seed or the offset was set
    cudaStream_t stream;
    meshlib::Mesh mesh;
    // Null for a generator on the device. A program that has none for the host need not link its code.
    void (*fill_on_host)(const curandGenerator_st &, meshrand::Distribution, cudaDataType, meshrand::Fill, void *out);

    size_t get_table_bytes() const { return meshrand::get_state_count(is_philox) * sizeof *consumed_words; }
    int count_visited_states(const meshrand::Fill &fill) const {
        return meshlib::min_value<long>(count_visits(is_philox, fill), meshrand::get_state_count(is_philox));
    }
};

namespace meshrand {
curandStatus_t create_generator(curandGenerator_t *result, curandRngType_t type,
                                decltype(curandGenerator_st::fill_on_host) fill_on_host);
}
