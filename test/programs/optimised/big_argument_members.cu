// A large argument may be unaligned, may hold pointers, and is each thread's own to change.
#include "../check.h"

struct Text { char letters[601]; };
struct Table { double weights[200]; int *out; };

__global__ void read(char first, Text text, Table table, char last) {
    text.letters[threadIdx.x] += 1;
    table.out[blockIdx.x * 2 + threadIdx.x] = first + text.letters[0] + text.letters[600] + table.weights[199 - threadIdx.x] + last;
}

int main() {
    Text text = {};
    Table table = {{}, managed<int>(4)};
    text.letters[0] = 10, text.letters[600] = 20, table.weights[199] = 300, table.weights[198] = 400;
    read<<<2, 2>>>(1, text, table, 2);
    cudaDeviceSynchronize();
    CHECK(table.out[0] == 334 && table.out[1] == 433 && table.out[2] == 334 && table.out[3] == 433);
    return done();
}
