// The host's shadows of device variables do not count toward the linker's limit of 2 GiB of static data.
#include "../check.h"

__device__ char table[2200000000];

int main() {
    size_t size = 0;
    char value = 5, copy = 0;
    CHECK(cudaGetSymbolSize(&size, table) == cudaSuccess && size == sizeof table);
    cudaMemcpyToSymbol(table, &value, 1, sizeof table - 1);
    cudaMemcpyFromSymbol(&copy, table, 1, sizeof table - 1);
    CHECK(copy == 5);
    return done();
}
