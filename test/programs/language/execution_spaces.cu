// nvcc gives a function the union of the execution spaces of its declarations.
#include "../check.h"

__device__ int get_thread() { return threadIdx.x; }

template <class T> struct Counter {
    T count;
    __host__ __device__ Counter(T start);
    __host__ __device__ ~Counter();
    __host__ __device__ Counter &operator+=(T step);
    __host__ __device__ explicit operator T() const;
    template <class U> __host__ __device__ U scale(U factor) const;
    T get_double() const;
};
template <class T> Counter<T>::Counter(T start) : count(start) {}
template <class T> Counter<T>::~Counter() {}
template <class T> Counter<T> &Counter<T>::operator+=(T step) { return count += step, *this; }
template <class T> Counter<T>::operator T() const { return count; }
template <class T> template <class U> U Counter<T> ::
    scale(U factor) const { return count * factor; }
template <class T> __host__ __device__ T Counter<T>::get_double() const { return 2 * count; }

namespace geometry {
struct Interval {
    int start, end;
    __host__ __device__ ~Interval();
    __host__ __device__ const int *get_end() const;
    __device__ int get_thread_end() const;
};
}  // namespace geometry
geometry::Interval::~Interval() {}
const int*geometry::Interval::get_end() const { return &end; }
int geometry::Interval::get_thread_end() const { return end + get_thread(); }

int negate(int value);
__host__ __device__ int negate(int value) { return -value; }
__host__ __device__ int increment(int value);
__device__ int increment(int value) { return value + 1; }
__device__ int add_thread(int value);
int add_thread(int value) { return value + get_thread(); }

#define DECLARE_CONSTANT(name) __host__ __device__ int get_##name();
#define DEFINE_CONSTANT(name, value) int get_##name() { return value; }
DECLARE_CONSTANT(five) DECLARE_CONSTANT(six)
DEFINE_CONSTANT(five, 5) DEFINE_CONSTANT(six, 6)

template <class T> __host__ __device__ int get_code(T) { return 1; }
template <> int get_code<char>(char) { return 2; }

__host__ __device__ void check_both_sides() {
    Counter<int> counter(3);
    counter += 4;
    CHECK((int)counter == 7 && counter.scale(0.5f) == 3.5f && counter.get_double() == 14);
    CHECK(*geometry::Interval{3, 10}.get_end() == 10);
    CHECK(negate(2) == -2 && increment(2) == 3);
    CHECK(get_five() + get_six() == 11);
    CHECK(get_code(0) == 1 && get_code('a') == 2);
}

template <class T> __global__ void check_device(T);
template <> void check_device<int>(int base) {
    check_both_sides();
    CHECK(add_thread(base) == 20 + threadIdx.x);
    CHECK(geometry::Interval{3, 10}.get_thread_end() == 10 + threadIdx.x);
}

int main() {
    check_both_sides();
    check_device<<<1, 2>>>(20);
    return done();
}
