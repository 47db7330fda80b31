// WITH: -g
// A __managed__ variable has one address on the host and on the device, however a pointer to it reaches a kernel.
#include <stdint.h>

#include <string>

#include "../check.h"

constexpr int ELEMENT_COUNT = 3000;
struct View { int *begin, *end; };

__managed__ int elements[ELEMENT_COUNT];
__managed__ View managed_view;
__managed__ long long observed;
namespace nested { static __managed__ short initialized[3] = {7, 8, 9}; }
__device__ int *device_pointer;

int *global_pointer = &elements[5];
struct Holder { static inline int *const pointers[2] = {elements + 1, elements + 2}; };
struct EarlyUser { EarlyUser() { elements[0] = nested::initialized[1]; } } early_user;

__global__ void fill_view(const View *view, int value) {
    for (int *element = view->begin + threadIdx.x; element < view->end; element += blockDim.x) *element = value;
}
__global__ void measure_offset(const int *element) { observed = element - elements; }
__global__ void measure_stored_offset() { observed = device_pointer - elements; }
__global__ void copy_integer(uintptr_t value) { observed = value; }
__global__ void publish_address() { managed_view.begin = &elements[9]; }

__attribute__((noinline)) int *select_element(int choice) {
    switch (choice) {
    case 0: return elements + 10;
    case 1: return elements + 21;
    case 2: return elements + 33;
    case 3: return elements + 47;
    default: return nullptr;
    }
}

long long get_observed() {
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    return observed;
}

int main(int argument_count, char **) {
    CHECK(elements[0] == 8);
    managed_view = {elements + 10, elements + 40};
    fill_view<<<1, 8>>>(&managed_view, 3);
    cudaDeviceSynchronize();
    CHECK(elements[9] == 0 && elements[10] == 3 && elements[39] == 3 && elements[40] == 0);

    measure_offset<<<1, 1>>>(elements + ELEMENT_COUNT);
    CHECK(get_observed() == ELEMENT_COUNT);
    measure_offset<<<1, 1>>>(global_pointer);
    CHECK(get_observed() == 5);
    measure_offset<<<1, 1>>>(Holder::pointers[argument_count]);
    CHECK(get_observed() == 2);
    int *selected = select_element(argument_count + 1);
    cudaMemcpyToSymbol(device_pointer, &selected, sizeof selected);
    measure_stored_offset<<<1, 1>>>();
    CHECK(get_observed() == 33);
    copy_integer<<<1, 1>>>((uintptr_t)&elements[1]);
    CHECK(get_observed() == (long long)&elements[1]);
    publish_address<<<1, 1>>>();
    cudaDeviceSynchronize();
    CHECK(managed_view.begin == elements + 9);

    void *address = nullptr;
    size_t size = 0;
    int value = 77;
    CHECK(cudaGetSymbolAddress(&address, elements) == cudaSuccess && address == elements);
    CHECK(cudaGetSymbolSize(&size, nested::initialized) == cudaSuccess && size == 6);
    CHECK(cudaMemcpyToSymbol(elements, &value, sizeof value, 8) == cudaSuccess && elements[2] == 77);
    CHECK(std::string("elements.managed@GOTPCREL").find(".managed") == 8);
    return done();
}
