// Enough of CUDA for g++ to run the random kernels. A thread is a coroutine, and the blocks run one after another.
#include <math.h>  // unlike <cmath>, it has the overloads for float outside std
#include <ucontext.h>

#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define DYNAMIC_SHARED(T, name) T *name = (T *)dynamic_shared
#define IN_LOCKSTEP __syncwarp(~0u)
#define BLOCK_RANK blockIdx.x

struct Shape { unsigned x, y, z; };
struct Thread { ucontext_t context; bool ended; unsigned long long offered; };
struct Meeting { int arrived, round; };

static Shape threadIdx, blockIdx, blockDim, gridDim;
static double dynamic_shared[4096];
static char stacks[256][1 << 16];
static std::vector<Thread> threads;
static std::map<std::pair<int, unsigned>, Meeting> meetings;  // by warp and mask; the block's is at warp -1
static ucontext_t scheduler;
static std::function<void()> body;
static int me;

static void give_way() { swapcontext(&threads[me].context, &scheduler); }

static void meet(int warp, unsigned mask, int count) {
    Meeting &meeting = meetings[{warp, mask}];
    int round = meeting.round;
    if (++meeting.arrived == count) meeting = {0, round + 1};
    while (meeting.round == round) give_way();
}

static void __syncthreads() { meet(-1, 0, threads.size()); }
static void __syncwarp(unsigned mask) { meet(me / 32, mask, __builtin_popcount(mask)); }
static void __threadfence() {}
static void __nanosleep(unsigned) { give_way(); }

template <class T> T from_lane(unsigned mask, T value, int lane) {
    memcpy(&threads[me].offered, &value, sizeof value);
    __syncwarp(mask);
    memcpy(&value, &threads[me / 32 * 32 + lane].offered, sizeof value);
    __syncwarp(mask);
    return value;
}
template <class T> T __shfl_sync(unsigned mask, T value, int n, int width = 32) {
    return from_lane(mask, value, me % 32 / width * width + n % width);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int n, int width = 32) {
    return from_lane(mask, value, me % width >= n ? me % 32 - n : me % 32);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int n, int width = 32) {
    return from_lane(mask, value, me % width + n < width ? me % 32 + n : me % 32);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int n, int = 32) { return from_lane(mask, value, me % 32 ^ n); }
static unsigned __ballot_sync(unsigned mask, bool vote) {
    unsigned votes = 0;
    for (int lane = 0; lane < 32; lane++)
        if (mask >> lane & 1) votes |= (unsigned)from_lane(mask, vote, lane) << lane;
    return votes;
}

// The FIFOs of a row of threads, with no more room than <mesh.h> promises.
enum mesh_dir { MESH_WEST = -1, MESH_EAST = 1 };
template <class T> std::map<std::pair<int, int>, std::deque<T>> fifos;  // by sender and receiver
template <class T> void mesh_send(mesh_dir to, T value) {
    std::deque<T> &fifo = fifos<T>[{me, me + to}];
    while (fifo.size() == 8) give_way();
    fifo.push_back(value);
}
template <class T> T mesh_recv(mesh_dir from) {
    std::deque<T> &fifo = fifos<T>[{me + from, me}];
    while (fifo.empty()) give_way();
    T value = fifo.front();
    fifo.pop_front();
    return value;
}

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
static unsigned atomicExch(unsigned *word, unsigned value) { return __atomic_exchange_n(word, value, __ATOMIC_RELAXED); }
static unsigned atomicAdd(unsigned *word, unsigned value) { return atomicExch(word, *word + value); }
static unsigned atomicCAS(unsigned *word, unsigned expected, unsigned value) { return atomicExch(word, *word == expected ? value : *word); }
static unsigned atomicMax(unsigned *word, unsigned value) { return atomicExch(word, max(*word, value)); }

static void run_block() {
    threads.assign(blockDim.x * blockDim.y, Thread());
    for (size_t k = 0; k < threads.size(); k++) {
        getcontext(&threads[k].context);
        threads[k].context.uc_stack = {stacks[k], 0, sizeof stacks[k]};
        threads[k].context.uc_link = &scheduler;
        makecontext(&threads[k].context, [] { body(), threads[me].ended = true; }, 0);
    }
    for (bool running = true; running;) {
        running = false;
        for (me = 0; me < (int)threads.size(); me++) {
            if (threads[me].ended) continue;
            running = true;
            threadIdx = {me % blockDim.x, me / blockDim.x, 0};
            swapcontext(&scheduler, &threads[me].context);
        }
    }
}

static void launch(Shape grid, Shape block, std::function<void()> kernel) {
    gridDim = grid, blockDim = block, body = kernel;
    for (unsigned y = 0; y < grid.y; y++)
        for (unsigned x = 0; x < grid.x; x++) blockIdx = {x, y, 0}, run_block();
}
