// One decode step of attention in half precision: every product is of two __half, and is summed in float. Each head has
// a block, and each PE holds TOKENS entries of that head's cache. The cache is stationary: only the query and the sums
// are sent.
#include <cuda_fp16.h>
#include <mesh.h>
#include <stdio.h>
#include <vector>

#ifndef HEADS
#define HEADS 4
#endif
#ifndef WIDTH  // PE columns in a head's block
#define WIDTH 8
#endif
#ifndef HEIGHT
#define HEIGHT 8
#endif
#ifndef TOKENS
#define TOKENS 2
#endif
#ifndef DIMENSIONS
#define DIMENSIONS 64
#endif

const int CONTEXT = WIDTH * HEIGHT * TOKENS;
// A weight in __half is off by up to 2^-11 of itself, and a value is at most 4 from the mean.
const double TOLERANCE = 4 * 0x1p-11;

// Aligned to 4 bytes, so that two halves are transferred as one word.
struct alignas(4) Vector { __half at[DIMENSIONS]; };
struct Entry { Vector key, value; };

__global__ void attend(float *outputs, const Vector *queries, const Entry *cache) {
    const int head = blockIdx.x, me = threadIdx.y * WIDTH + threadIdx.x;
    Vector query;
    if (me == 0) query = queries[head];
    mesh_broadcast_n(&query, 1, MESH_BLOCK, 0);

    Entry local_cache[TOKENS];  // vector instructions operate on local arrays
    float scores[TOKENS], highest = -INFINITY;
    for (int t = 0; t < TOKENS; t++) {
        local_cache[t] = cache[head * CONTEXT + me * TOKENS + t];
        float score = 0;
        for (int d = 0; d < DIMENSIONS; d++) score += __half2float(query.at[d]) * __half2float(local_cache[t].key.at[d]);
        scores[t] = score * rsqrtf(DIMENSIONS);
        highest = fmaxf(highest, scores[t]);
    }
    highest = mesh_allreduce(highest, MESH_MAX, MESH_BLOCK);

    float sums[DIMENSIONS + 1] = {};  // the last is the softmax's denominator
    for (int t = 0; t < TOKENS; t++) {
        const __half weight = expf(scores[t] - highest);
        for (int d = 0; d < DIMENSIONS; d++) sums[d] += __half2float(weight) * __half2float(local_cache[t].value.at[d]);
        sums[DIMENSIONS] += __half2float(weight);
    }
    mesh_reduce_n(sums, DIMENSIONS + 1, MESH_SUM, MESH_BLOCK);
    float scale = 1 / sums[DIMENSIONS];
    if (me == 0)
        for (int d = 0; d < DIMENSIONS; d++) outputs[head * DIMENSIONS + d] = sums[d] * scale;
}

static std::vector<double> host_head(const __half *query, const Entry *entries) {
    std::vector<double> output(DIMENSIONS);
    double total = 0;
    for (const Entry *entry = entries; entry < entries + CONTEXT; entry++) {
        const __half *key = entry->key.at, *value = entry->value.at;
        double score = 0;
        for (int d = 0; d < DIMENSIONS; d++) score += (double)__half2float(query[d]) * __half2float(key[d]);
        double weight = exp(score / sqrt(DIMENSIONS));
        for (int d = 0; d < DIMENSIONS; d++) output[d] += weight * __half2float(value[d]);
        total += weight;
    }
    for (double &each : output) each /= total;
    return output;
}

int main() {
    Entry *cache;
    Vector *queries;
    float *outputs;
    if (cudaMallocManaged(&cache, sizeof(Entry) * HEADS * CONTEXT)) return 1;
    cudaMallocManaged(&queries, sizeof(Vector) * HEADS), cudaMallocManaged(&outputs, sizeof(float) * HEADS * DIMENSIONS);
    unsigned seed = 1;
    auto noise = [&] { return ((seed = seed * 1664525 + 1013904223) >> 8) * 0x1p-22f - 2; };
    for (int head = 0; head < HEADS; head++)
        for (__half &each : queries[head].at) each = noise();
    for (Entry *entry = cache; entry < cache + HEADS * CONTEXT; entry++)
        for (int d = 0; d < DIMENSIONS; d++) entry->key.at[d] = noise(), entry->value.at[d] = noise();
    attend<<<HEADS, dim3(WIDTH, HEIGHT)>>>(outputs, queries, cache);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;

    int wrong = 0;
    for (int head = 0; head < HEADS; head++) {
        std::vector<double> expected = host_head(queries[head].at, cache + head * CONTEXT);
        for (int d = 0; d < DIMENSIONS; d++) wrong += !(fabs(outputs[head * DIMENSIONS + d] - expected[d]) < TOLERANCE);
    }
    printf("%d heads over %d tokens: %d values wrong\n", HEADS, CONTEXT, wrong);
    puts(wrong ? "MISMATCH" : "ok");
    return wrong != 0;
}
