// The client library's part for graphs.
#include "client.h"

#define CALL(name, ...) __mesh_call(name, WORDS(__VA_ARGS__))
#include <graph_calls.inc>
