// Each of nvcc's passes checks execution spaces only in the functions that it compiles, and member accesses in a
// template are checked when it is instantiated. <cuda.h> declares the integers of fixed width.
#include <cuda.h>

#include "../check.h"

#pragma GCC diagnostic error "-Wunused-value"
#ifdef __CUDA_ARCH__
#define PORTABLE __host__ __device__
#define DEVICE_ONLY __device__
#else
#define PORTABLE
#define DEVICE_ONLY
#endif

struct Meters {
    uint32_t value;
    PORTABLE Meters(uint32_t meters) : value(meters) {}
    PORTABLE ~Meters() {}
    PORTABLE Meters operator+(Meters other) const { return value + other.value; }
};
template <class T> PORTABLE T add_to_itself(T value) { return value + value; }
template <class T> DEVICE_ONLY T square(T value) { return value * value; }
__device__ auto get_distance(uint32_t meters) { return add_to_itself(Meters(meters)); }

struct Queue;
template <int Step> __device__ int advance_tail(Queue *queue) { return queue->tail += Step; }
template <class T> struct Reader {
    __device__ T read_head(const Queue &queue) { return queue.head; }
};
struct Queue { int head, tail; };

template <class T> __global__ void check_device(T nine) {
    auto get_sum = [&] { return Meters(1) + get_distance(nine); };
    CHECK(get_sum().value == 19 && square(nine) == 81);
    Queue queue = {2, 5};
    CHECK(advance_tail<4>(&queue) == 9 && Reader<float>().read_head(queue) == 2);
}

int main() {
    auto nine = square((uint64_t)3);
    check_device<<<1, 1>>>(nine);
    CHECK(add_to_itself(Meters(4)).value == 8);
    return done();
}
