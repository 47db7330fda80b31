// Breadth-first search from a file, with bool arrays, and a pyramid of time steps in shared memory.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Node { int first, edges; };

__global__ void expand(Node *nodes, int *edges, bool *frontier, bool *next, bool *seen, int *cost, int count) {
    int id = blockIdx.x * 32 + threadIdx.x;
    if (id < count && frontier[id]) {
        frontier[id] = false;
        for (int i = nodes[id].first; i < nodes[id].first + nodes[id].edges; i++)
            if (!seen[edges[i]]) cost[edges[i]] = cost[id] + 1, next[edges[i]] = true;
    }
}

__global__ void settle(bool *frontier, bool *next, bool *seen, bool *more, int count) {
    int id = blockIdx.x * 32 + threadIdx.x;
    if (id < count && next[id]) frontier[id] = seen[id] = *more = true, next[id] = false;
}

#define WITHIN(x, low, high) ((x) >= (low) && (x) <= (high))
__global__ void cheapest(int steps, const int *wall, const int *from, int *to, int columns, int start) {
    __shared__ int before[16], after[16];
    int t = threadIdx.x, left = (16 - 2 * steps) * blockIdx.x - steps, x = left + t;
    int low = left < 0 ? -left : 0, high = left + 15 > columns - 1 ? columns - 1 - left : 15;
    int west = t - 1 < low ? low : t - 1, east = t + 1 > high ? high : t + 1;
    if (WITHIN(x, 0, columns - 1)) before[t] = from[x];
    __syncthreads();
    bool done;
    for (int i = 0; i < steps; i++) {
        done = WITHIN(t, i + 1, 14 - i) && WITHIN(t, low, high);
        if (done) after[t] = min(min(before[west], before[t]), before[east]) + wall[columns * (start + i) + x];
        __syncthreads();
        if (i == steps - 1) break;
        if (done) before[t] = after[t];
        __syncthreads();
    }
    if (done) to[x] = after[t];
}

template <class T> T *copied(const T *host, int count) {
    T *device;
    cudaMalloc((void **)&device, sizeof(T) * count);
    cudaMemcpy(device, host, sizeof(T) * count, cudaMemcpyHostToDevice);
    return device;
}

int main() {
    int count = 50, edges[150], cost[50];
    FILE *file = tmpfile();
    for (int i = 0; i < count; i++) fprintf(file, "%d %d %d\n", (i + 1) % count, i * 7 % count, i / 2);
    rewind(file);
    Node *nodes = new Node[count];
    for (int i = 0; i < count; i++)
        nodes[i] = {3 * i, fscanf(file, "%d %d %d", edges + 3 * i, edges + 3 * i + 1, edges + 3 * i + 2)};
    fclose(file);
    bool first[50] = {true}, none[50] = {}, more;
    memset(cost, 0, sizeof cost);
    Node *n = copied(nodes, count);
    int *e = copied(edges, 150), *c = copied(cost, count);
    bool *frontier = copied(first, count), *seen = copied(first, count), *next = copied(none, count), *flag = copied(none, 1);
    do {
        cudaMemset(flag, 0, 1);
        expand<<<2, 32, 0>>>(n, e, frontier, next, seen, c, count);
        settle<<<2, 32, 0>>>(frontier, next, seen, flag, count);
        cudaMemcpy(&more, flag, 1, cudaMemcpyDeviceToHost);
    } while (more);
    cudaMemcpy(cost, c, sizeof cost, cudaMemcpyDeviceToHost);
    for (int each : cost) printf("%d ", each);
    delete[] nodes;

    int *wall = copied(edges, 150), *rows[2] = {copied(cost, 25), copied(cost, 25)}, now = 0;
    for (int start = 0; start < 6; start += 3, now ^= 1) cheapest<<<3, 16>>>(3, wall, rows[now], rows[now ^ 1], 25, start);
    cudaMemcpy(cost, rows[now], 25 * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; i < 25; i++) printf("%s%d", i ? " " : "\n", cost[i]);
    puts("");
}
