// Buffers of over 4 GiB, of which only a few bytes are touched. Every way to an element must carry into the high word.
#include <stdint.h>
#include <stdio.h>

const size_t GIB = size_t(1) << 30;
const size_t SIZE = 9 * GIB + 3;

struct Table { char *bytes; size_t at; };

__device__ __noinline__ char fetch(const char *bytes, size_t at) { return bytes[at]; }

// `edge` is where the low word of a pointer wraps round.
__global__ void put(char *bytes, size_t edge, unsigned word) {
    const int t = threadIdx.x;
    bytes[edge - 4 + t] = 1 + t;
    if (t) return;
    bytes[SIZE - 1] = 20;
    ((int *)bytes)[word] = 21;  // an index of 32 bits, whose bytes need 34
    atomicAdd((int *)(bytes + 6 * GIB), 22);
    *(double *)(bytes + edge + 4 * GIB) = 23;
    *bytes = 24;
}

__global__ void get(int *out, char *bytes, char *middle, Table table, char **stored, size_t edge, int back) {
    int sum = 0;
    for (const char *p = bytes + edge - 4; p < bytes + edge + 4; p++) sum = 2 * sum + *p;
    out[0] = sum;
    out[1] = table.bytes[table.at];
    out[2] = ((int *)middle)[back];
    out[3] = (*stored)[6 * GIB];
    out[4] = fetch(middle, -(ptrdiff_t)(8 * GIB));
    out[5] = (middle - bytes) >> 30;
    out[6] = ((volatile double *)bytes)[(edge + 4 * GIB) / 8];
    out[7] = bytes[(unsigned)(table.at + 1 - 3 - GIB)];  // the source itself cuts this one to 32 bits
}

int main() {
    for (int kind = 0; kind < 3; kind++) {
        char *bytes, **stored, last = 0;
        int *out, got[8];
        if (kind == 0 && cudaMalloc(&bytes, SIZE)) return 1;
        if (kind == 1 && cudaMallocManaged(&bytes, SIZE)) return 1;
        if (kind == 2 && cudaMallocHost(&bytes, SIZE)) return 1;
        cudaMalloc(&out, sizeof got);
        cudaMalloc(&stored, sizeof bytes);
        cudaMemcpy(stored, &bytes, sizeof bytes, cudaMemcpyHostToDevice);
        cudaMemset(bytes + 6 * GIB, 0, 4);
        const size_t edge = 4 * GIB - (uintptr_t)bytes % (4 * GIB);
        put<<<1, 8>>>(bytes, edge, 5 * GIB / 4);
        get<<<1, 1>>>(out, bytes, bytes + 8 * GIB, Table{bytes, SIZE - 1}, stored, edge, -int(3 * GIB / 4));
        cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
        cudaMemcpy(&last, bytes + SIZE - 1, 1, cudaMemcpyDefault);
        for (int value : got) printf("%d ", value);
        printf("%d\n", kind ? bytes[edge] : last);
        kind == 2 ? cudaFreeHost(bytes) : cudaFree(bytes);
    }
    return cudaGetLastError();
}
