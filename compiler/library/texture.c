// The client library's part for CUDA arrays, textures and surfaces.
#include "client.h"

#define CALL(name, ...) __mesh_call(name, WORDS(__VA_ARGS__))
#include <texture_calls.inc>
