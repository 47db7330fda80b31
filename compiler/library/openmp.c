// The calls that clang makes for OpenMP, on GCC's libgomp: that is the library which comes with g++, and which objects
// from g++ use too. It covers parallel regions, loops, sections, reductions and the ways to synchronise. A task runs at once.
#include <omp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORT __attribute__((weak, visibility("hidden")))
void GOMP_parallel(void (*)(void *), void *, unsigned threads, unsigned flags);
void GOMP_barrier(void), GOMP_atomic_start(void), GOMP_atomic_end(void);
void GOMP_critical_name_start(void **), GOMP_critical_name_end(void **);
void GOMP_ordered_start(void), GOMP_ordered_end(void), GOMP_loop_end_nowait(void);
_Bool GOMP_single_start(void);
typedef _Bool Start(long first, long end, long step, long chunk, long *from, long *to), Next(long *from, long *to);
Start GOMP_loop_dynamic_start, GOMP_loop_guided_start, GOMP_loop_ordered_dynamic_start;
Next GOMP_loop_dynamic_next, GOMP_loop_guided_next, GOMP_loop_ordered_dynamic_next;

// Regions.

enum { MAX_CAPTURES = 64 };
struct region { void (*body)(int *, int *, ...); void *captures[MAX_CAPTURES]; };
static __thread unsigned requested_threads;

#define EIGHT(c, k) c[k], c[k + 1], c[k + 2], c[k + 3], c[k + 4], c[k + 5], c[k + 6], c[k + 7]
static void run_region(void *data) {
    struct region *region = data;
    void **c = region->captures;
    int thread = omp_get_thread_num();
    region->body(&thread, &thread, EIGHT(c, 0), EIGHT(c, 8), EIGHT(c, 16), EIGHT(c, 24), EIGHT(c, 32), EIGHT(c, 40), EIGHT(c, 48), EIGHT(c, 56));
}

EXPORT void __kmpc_fork_call(void *location, int count, void (*body)(int *, int *, ...), ...) {
    if (count > MAX_CAPTURES) {
        fprintf(stderr, "error: a parallel region uses more than the limit of %d outer variables\n", MAX_CAPTURES);
        exit(1);
    }
    struct region region = {body};
    va_list captures;
    va_start(captures, body);
    for (int index = 0; index < count; index++) region.captures[index] = va_arg(captures, void *);
    va_end(captures);
    unsigned threads = requested_threads;
    requested_threads = 0;
    GOMP_parallel(run_region, &region, threads, 0);
}

EXPORT int __kmpc_global_thread_num(void *location) { return omp_get_thread_num(); }
EXPORT void __kmpc_push_num_threads(void *location, int thread, int count) { requested_threads = count; }
EXPORT void __kmpc_push_proc_bind(void *location, int thread, int policy) {}

// A region whose `if` is false is a team of one.
void GOMP_parallel_start(void (*)(void *), void *, unsigned threads), GOMP_parallel_end(void);
EXPORT void __kmpc_serialized_parallel(void *location, int thread) {
    requested_threads = 0;
    GOMP_parallel_start(NULL, NULL, 1);
}
EXPORT void __kmpc_end_serialized_parallel(void *location, int thread) { GOMP_parallel_end(); }

// Synchronisation.

EXPORT void __kmpc_barrier(void *location, int thread) { GOMP_barrier(); }
EXPORT void __kmpc_flush(void *location) { __sync_synchronize(); }
EXPORT int __kmpc_master(void *location, int thread) { return omp_get_thread_num() == 0; }
EXPORT void __kmpc_end_master(void *location, int thread) {}
EXPORT int __kmpc_single(void *location, int thread) { return GOMP_single_start(); }
EXPORT void __kmpc_end_single(void *location, int thread) {}
EXPORT void __kmpc_critical(void *location, int thread, void **lock) { GOMP_critical_name_start(lock); }
EXPORT void __kmpc_end_critical(void *location, int thread, void **lock) { GOMP_critical_name_end(lock); }
EXPORT void __kmpc_ordered(void *location, int thread) { GOMP_ordered_start(); }
EXPORT void __kmpc_end_ordered(void *location, int thread) { GOMP_ordered_end(); }

// A return value of 1 makes each thread combine its own partial result, under the lock.
EXPORT int __kmpc_reduce_nowait(void *location, ...) { return GOMP_atomic_start(), 1; }
EXPORT void __kmpc_end_reduce_nowait(void *location, ...) { GOMP_atomic_end(); }
EXPORT int __kmpc_reduce(void *location, ...) { return GOMP_atomic_start(), 1; }
EXPORT void __kmpc_end_reduce(void *location, ...) { GOMP_atomic_end(); }

// Loops. clang numbers the iterations from `low` to `high` inclusive, in steps of one.

enum { STATIC_CHUNKED = 33, GUIDED = 36, FIRST_ORDERED = 65, SCHEDULE_BITS = 0xFF };

struct share { int64_t low, high, stride; int is_last; };
static struct share compute_static_share(int schedule, int64_t low, int64_t high, int64_t chunk) {
    int64_t threads = omp_get_num_threads(), rank = omp_get_thread_num(), trip_count = high - low + 1;
    if ((schedule & SCHEDULE_BITS) == STATIC_CHUNKED) {
        int64_t first = low + rank * chunk;
        return (struct share){first, first + chunk - 1, threads * chunk, (trip_count - 1) / chunk % threads == rank};
    }
    int64_t base_count = trip_count / threads, extra = trip_count % threads;
    int64_t first = low + rank * base_count + (rank < extra ? rank : extra), count = base_count + (rank < extra);
    return (struct share){first, first + count - 1, trip_count, count && first + count - 1 == high};
}

// The current worksharing loop of this thread, for each nesting level of parallel regions.
enum { MAX_LEVELS = 16 };
struct dynamic_loop { Next *next; long from, to, end; int has_chunk, is_first; };
static __thread struct dynamic_loop loops[MAX_LEVELS];

static void start_dynamic_loop(int schedule, long low, long high, long chunk) {
    struct dynamic_loop *loop = &loops[omp_get_level() % MAX_LEVELS];
    Start *start = GOMP_loop_dynamic_start;
    *loop = (struct dynamic_loop){GOMP_loop_dynamic_next, .end = high + 1, .is_first = 1};
    if ((schedule & SCHEDULE_BITS) >= FIRST_ORDERED) {
        start = GOMP_loop_ordered_dynamic_start;
        loop->next = GOMP_loop_ordered_dynamic_next;
    } else if ((schedule & SCHEDULE_BITS) == GUIDED) {
        start = GOMP_loop_guided_start;
        loop->next = GOMP_loop_guided_next;
    }
    loop->has_chunk = start(low, high + 1, 1, chunk > 0 ? chunk : 1, &loop->from, &loop->to);
}

static struct dynamic_loop *take_next_chunk(void) {
    struct dynamic_loop *loop = &loops[omp_get_level() % MAX_LEVELS];
    if (!loop->is_first) loop->has_chunk = loop->next(&loop->from, &loop->to);
    loop->is_first = 0;
    if (!loop->has_chunk) GOMP_loop_end_nowait();
    return loop->has_chunk ? loop : NULL;
}

#define LOOPS(suffix, Index, Step) \
    EXPORT void __kmpc_for_static_init_##suffix(void *location, int thread, int schedule, int *is_last, Index *low, Index *high, Step *stride, Step step, Step chunk) { \
        struct share share = compute_static_share(schedule, *low, *high, chunk); \
        *low = share.low, *high = share.high, *stride = share.stride, *is_last = share.is_last; \
    } \
    EXPORT void __kmpc_dispatch_init_##suffix(void *location, int thread, int schedule, Index low, Index high, Step step, Step chunk) { \
        start_dynamic_loop(schedule, low, high, chunk); \
    } \
    EXPORT int __kmpc_dispatch_next_##suffix(void *location, int thread, int *is_last, Index *low, Index *high, Step *stride) { \
        struct dynamic_loop *loop = take_next_chunk(); \
        if (loop) *low = loop->from, *high = loop->to - 1, *stride = 1, *is_last = loop->to == loop->end; \
        return loop != NULL; \
    } \
    EXPORT void __kmpc_dispatch_fini_##suffix(void *location, int thread) {}
LOOPS(4, int32_t, int32_t)
LOOPS(4u, uint32_t, int32_t)
LOOPS(8, int64_t, int64_t)
LOOPS(8u, uint64_t, int64_t)
EXPORT void __kmpc_for_static_fini(void *location, int thread) {}
EXPORT void __kmpc_dispatch_deinit(void *location, int thread) {}

// Tasks. clang's task record starts with these fields, and the task's shared variables follow the record.

struct task { void *shared; int (*body)(int, struct task *); };

EXPORT struct task *__kmpc_omp_task_alloc(void *location, int thread, int flags, size_t size, size_t shared_size, int (*body)(int, struct task *)) {
    size = (size + 15) / 16 * 16;
    struct task *task = calloc(1, size + shared_size);
    *task = (struct task){(char *)task + size, body};
    return task;
}
EXPORT int __kmpc_omp_task(void *location, int thread, struct task *task) {
    task->body(thread, task);
    free(task);
    return 0;
}
EXPORT int __kmpc_omp_taskwait(void *location, int thread) { return 0; }
