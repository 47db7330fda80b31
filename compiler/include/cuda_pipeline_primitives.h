// Asynchronous copies to shared memory. Each completes immediately, so waits are no-ops.
#pragma once
#include <cuda_runtime.h>
#include <stdint.h>

#ifdef __CUDA__
// The size is 4, 8 or 16 bytes, and the last `__zeros` of them are not read.
__MESH_DEVICE void __pipeline_memcpy_async(void *__to, const void *__from, size_t __size, size_t __zeros = 0) {
    if (__zeros) {
        for (unsigned __k = 0; __k < __size; __k++) {
            ((char *)__to)[__k] = __k < __size - __zeros ? ((const char *)__from)[__k] : 0;
        }
    } else if (__size == 16) {
        *(uint4 *)__to = *(const uint4 *)__from;
    } else if (__size == 8) {
        *(uint2 *)__to = *(const uint2 *)__from;
    } else {
        *(unsigned *)__to = *(const unsigned *)__from;
    }
}
__MESH_DEVICE void __pipeline_commit() {}
__MESH_DEVICE void __pipeline_wait_prior(size_t) {}
#endif
