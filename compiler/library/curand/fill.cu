// A thread for each state that is visited.
#include "common/operands.cuh"
#include "curand/fill.h"

namespace meshrand {

template <class State, class T, int Kind>
__global__ void fill(Fill how, int visited_states, unsigned long long *consumed_words, T *out) {
    meshlib::for_each_item(visited_states, [&](long visit) { fill_from<State, T, (Distribution)Kind>(visit, how, consumed_words, out); });
}

}  // namespace meshrand
