// Fills an array with random numbers, on the device or on the host, in cuRAND's default order.
//
// A generator has a state for each of its first subsequences. Its calls visit the states in a cycle, and a *visit*
// fills the next few *slots* of the output. A slot is one number, except that it is a pair of normal ones for XORWOW. A
// state is not stored: it is recomputed from the count of 32-bit words that earlier visits have consumed.
#pragma once
#include <curand_kernel.h>

namespace meshrand {

constexpr int get_state_count(bool is_philox) { return is_philox ? 65536 : 4096; }
constexpr int get_slots_per_visit(bool is_philox) { return is_philox ? 4 : 1; }

enum Distribution { bits, uniform, normal, log_normal };

struct Fill {
    unsigned long long seed;
    unsigned long long offset;    // the generator's offset, in slots of one word each
    unsigned long long position;  // index of the first slot
    long slot_count;
    double mean, deviation;
};

constexpr long count_visits(bool is_philox, const Fill &fill) {
    const int slots = get_slots_per_visit(is_philox);
    return (fill.position % slots + fill.slot_count + slots - 1) / slots;
}

template <class T, Distribution Kind, class State> __MESH_BOTH void draw_pair(State *state, const Fill &fill, T *pair) {
    if constexpr (sizeof(T) == 4) {
        const float2 numbers = curand_normal2(state);
        pair[0] = numbers.x, pair[1] = numbers.y;
    } else {
        const double2 numbers = curand_normal2_double(state);
        pair[0] = numbers.x, pair[1] = numbers.y;
    }
    for (int index = 0; index < 2; index++) {
        const T scaled = (T)fill.mean + (T)fill.deviation * pair[index];
        pair[index] = Kind == log_normal ? (T)exp(scaled) : scaled;
    }
}

template <class T, Distribution Kind, int Count, class State>
__MESH_BOTH void draw_numbers(State *state, const Fill &fill, T (&numbers)[Count]) {
    for (int index = 0; index < Count; index += Kind >= normal ? 2 : 1) {
        if constexpr (Kind == bits) numbers[index] = curand(state);
        else if constexpr (Kind >= normal) draw_pair<T, Kind>(state, fill, numbers + index);
        else if constexpr (sizeof(T) == 4) numbers[index] = curand_uniform(state);
        else numbers[index] = __mesh_uniform_53_bits(state);
    }
}

// Performs visit `first_visit` of this call, and the call's later visits to the same state.
template <class State, class T, Distribution Kind>
__MESH_BOTH void fill_from(long first_visit, Fill fill, unsigned long long *consumed_words, T *out) {
    constexpr bool is_philox = __is_same(State, curandStatePhilox4_32_10);
    constexpr int state_count = get_state_count(is_philox);
    constexpr int slots_per_visit = get_slots_per_visit(is_philox);
    constexpr int numbers_per_slot = Kind >= normal && !is_philox ? 2 : 1;
    constexpr int numbers_per_visit = slots_per_visit * numbers_per_slot;

    const int state_index = (fill.position / slots_per_visit + first_visit) % state_count;
    const unsigned long long skipped_visits = (fill.offset / slots_per_visit + (state_count - 1 - state_index)) / state_count;
    unsigned long long word_count = consumed_words[state_index];
    State state;
    curand_init(fill.seed, state_index, skipped_visits * slots_per_visit + word_count, &state);

    // A call may start or end within a visit. The call that reaches the visit's end consumes its words.
    const long number_count = fill.slot_count * numbers_per_slot;
    const long first_start = first_visit * numbers_per_visit - (long)(fill.position % slots_per_visit);
    for (long start = first_start; start < number_count; start += state_count * numbers_per_visit) {
        T numbers[numbers_per_visit];
        draw_numbers<T, Kind>(&state, fill, numbers);
        for (int index = 0; index < numbers_per_visit; index++) {
            if (!is_philox || (start + index >= 0 && start + index < number_count)) out[start + index] = numbers[index];
        }
        if (start + numbers_per_visit <= number_count) word_count += sizeof numbers / 4;
    }
    consumed_words[state_index] = word_count;
}

}  // namespace meshrand
