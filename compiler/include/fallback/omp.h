// For a system that has no OpenMP: the host program is a team of one thread.
#pragma once
#include <time.h>

static __inline__ double omp_get_wtime(void) {
    struct timespec __now;
    clock_gettime(CLOCK_MONOTONIC, &__now);
    return __now.tv_sec + 1e-9 * __now.tv_nsec;
}
static __inline__ void omp_set_num_threads(int __count) {}
static __inline__ int omp_get_thread_num(void) { return 0; }
static __inline__ int omp_get_num_threads(void) { return 1; }
static __inline__ int omp_get_max_threads(void) { return 1; }
static __inline__ int omp_get_num_procs(void) { return 1; }
