// Declarations shared by client.c and the separately compiled parts of the client library.
#pragma once
#define __MESH_CLIENT
#define __MESH_LOCAL __attribute__((weak, visibility("default")))
#include <cuda_runtime_api.h>
#include <stdint.h>

#define WORDS(...) (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / 8

cudaError_t __mesh_call(const char *name, const int64_t *words, size_t count);
