// GPT-2, one token at a time, on a block of WIDTH x HEIGHT PEs. Each PE keeps its share of every matrix, and only
// vectors are sent. The position and the tokens are in device memory, so every token makes the same launches.
//
// network.py defines the macros: WIDTH, HEIGHT, EMBEDDING, HIDDEN, HEADS, VOCABULARY, EPSILON, HALF and SLOTS.
#include <cuda_fp16.h>
#include <limits.h>
#include <math.h>
#include <mesh.h>

#if HALF
using Weight = __half;
#else
using Weight = float;
#endif

constexpr int each_of(int parts, int whole) { return (whole + parts - 1) / parts; }

const int HEAD = EMBEDDING / HEADS;
const int TOKENS_A_PE = each_of(WIDTH * HEIGHT, VOCABULARY);

__device__ int rank() { return threadIdx.y * blockDim.x + threadIdx.x; }
__device__ int threads() { return blockDim.x * blockDim.y; }

template <int N>
__device__ float dot(const float *x, const Weight *weights) {
    float sum = 0;
    if (HALF && N % 2 == 0) {  // one load reads two halves
        for (int i = 0; i < N / 2; i++) {
            const float2 pair = __half22float2(((const __half2 *)weights)[i]);
            sum += x[2 * i] * pair.x;
            sum += x[2 * i + 1] * pair.y;
        }
    } else {
        for (int i = 0; i < N; i++) sum += x[i] * float(weights[i]);
    }
    return sum;
}

// Advances `position`, and initializes `x` from the token and position embeddings.
__global__ void embed(float *x, int *position, const int *tokens, const Weight *of_token, const Weight *of_position) {
    const int at = *position + 1;
    const int token = tokens[at];
    for (int i = rank(); i < EMBEDDING; i += threads())
        x[i] = float(of_token[token * EMBEDDING + i]) + float(of_position[at * EMBEDDING + i]);
    __syncthreads();
    if (rank() == 0) *position = at;
}

__global__ void normalise(float *out, const float *x, const float *gain, const float *bias) {
    float moments[2] = {};
    for (int i = rank(); i < EMBEDDING; i += threads()) {
        moments[0] += x[i];
        moments[1] += x[i] * x[i];
    }
    mesh_allreduce_n(moments, 2, MESH_SUM, MESH_BLOCK);
    const float mean = moments[0] * (1.0f / EMBEDDING);
    const float variance = fmaxf(moments[1] * (1.0f / EMBEDDING) - mean * mean, 0);
    const float scale = rsqrtf(variance + float(EPSILON));
    for (int i = rank(); i < EMBEDDING; i += threads()) out[i] = (x[i] - mean) * scale * gain[i] + bias[i];
}

enum class Then { STORE, ADD, GELU };

__device__ float gelu(float x) { return 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x))); }

// A row of PEs shares some inputs, and a column sums some outputs. Each output ends on its owner PE.
template <int INPUTS, int OUTPUTS, Then THEN>
__device__ void linear(float *out, const float *in, const Weight *weights, const float *bias) {
    const int OWN_INPUTS = each_of(HEIGHT, INPUTS);
    const int OWN_OUTPUTS = each_of(WIDTH, OUTPUTS);
    const Weight *own = weights + rank() * OWN_OUTPUTS * OWN_INPUTS;
    float inputs[OWN_INPUTS];
    for (int i = 0; i < OWN_INPUTS; i++) inputs[i] = in[threadIdx.y * OWN_INPUTS + i];
    float sums[OWN_OUTPUTS];
#pragma unroll 1  // unrolled code would use SRAM that the weights need
    for (int j = 0; j < OWN_OUTPUTS; j++) sums[j] = dot<OWN_INPUTS>(inputs, own + j * OWN_INPUTS);
    mesh_allreduce_n(sums, OWN_OUTPUTS, MESH_SUM, MESH_COLUMN);
    for (int j = threadIdx.y; j < OWN_OUTPUTS; j += HEIGHT) {
        const int element = j * WIDTH + threadIdx.x;
        float value = sums[j] + bias[element];
        if (THEN == Then::ADD) value += out[element];
        if (THEN == Then::GELU) value = gelu(value);
        out[element] = value;
    }
}

__global__ void split(float *qkv, const float *in, const Weight *weights, const float *bias) {
    linear<EMBEDDING, 3 * EMBEDDING, Then::STORE>(qkv, in, weights, bias);
}
__global__ void merge(float *x, const float *in, const Weight *weights, const float *bias) {
    linear<EMBEDDING, EMBEDDING, Then::ADD>(x, in, weights, bias);
}
__global__ void expand(float *hidden, const float *in, const Weight *weights, const float *bias) {
    linear<EMBEDDING, HIDDEN, Then::GELU>(hidden, in, weights, bias);
}
__global__ void contract(float *x, const float *in, const Weight *weights, const float *bias) {
    linear<HIDDEN, EMBEDDING, Then::ADD>(x, in, weights, bias);
}

// A block for each head. A thread keeps the keys and values of SLOTS positions, and weighs them.
__global__ void attend(float *out, const float *qkv, float *keys, float *values, const int *position) {
    const float *query = qkv + blockIdx.x * HEAD;
    const int latest = *position;
    float scores[SLOTS];
    float best = -INFINITY;
    for (int slot = 0; slot < SLOTS; slot++) {
        const int at = rank() * SLOTS + slot;
        const int start = at * EMBEDDING + blockIdx.x * HEAD;
        if (at == latest) {
            for (int i = 0; i < HEAD; i++) keys[start + i] = query[EMBEDDING + i];
            for (int i = 0; i < HEAD; i++) values[start + i] = query[2 * EMBEDDING + i];
        }
        scores[slot] = -INFINITY;
        if (at <= latest) {
            float product = 0;
            for (int i = 0; i < HEAD; i++) product += query[i] * keys[start + i];
            scores[slot] = product * rsqrtf(HEAD);
        }
        best = fmaxf(best, scores[slot]);
    }
    best = mesh_allreduce(best, MESH_MAX, MESH_BLOCK);

    float sums[HEAD + 1] = {};  // the last element is the sum of the weights
    for (int slot = 0; slot < SLOTS; slot++) {
        const int at = rank() * SLOTS + slot;
        if (at <= latest) {
            const float weight = expf(scores[slot] - best);
            for (int i = 0; i < HEAD; i++) sums[i] += weight * values[at * EMBEDDING + blockIdx.x * HEAD + i];
            sums[HEAD] += weight;
        }
    }
    mesh_allreduce_n(sums, HEAD + 1, MESH_SUM, MESH_BLOCK);
    for (int i = rank(); i < HEAD; i += threads()) out[blockIdx.x * HEAD + i] = sums[i] / sums[HEAD];
}

// Each PE scores the tokens whose embeddings it keeps. The first maximum is the next token.
__global__ void choose(int *tokens, const int *position, const float *in, const Weight *of_token) {
    float best = -INFINITY;
    int choice = 0;
    for (int own = 0; own < TOKENS_A_PE; own++) {
        const int token = rank() * TOKENS_A_PE + own;
        if (token < VOCABULARY) {
            const float score = dot<EMBEDDING>(in, of_token + token * EMBEDDING);
            if (score > best) {
                best = score;
                choice = token;
            }
        }
    }
    const bool has_won = best == mesh_allreduce(best, MESH_MAX, MESH_BLOCK);
    choice = mesh_allreduce(has_won ? choice : INT_MAX, MESH_MIN, MESH_BLOCK);
    if (rank() == 0) tokens[*position + 1] = choice;
}
