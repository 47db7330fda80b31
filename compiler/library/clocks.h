// The program's clocks. Part of client.c.
//
// These functions replace the C library's. With `meshrun --host-clock simulated`, they exclude the real time inside
// each CUDA call, and include the simulated time for which the host has waited. Otherwise they return the system's
// time.
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum { BILLION = 1000000000 };

// Time spent in CUDA calls, which differs between wall clocks and CPU-time clocks.
struct excluded_time {
    clockid_t clock;
    _Atomic int64_t total;    // duration of all completed calls
    _Atomic int64_t started;  // start time of the call in progress, or 0
};
static struct excluded_time excluded_wall = {CLOCK_MONOTONIC}, excluded_cpu = {CLOCK_PROCESS_CPUTIME_ID};
static _Atomic int64_t simulated_nanoseconds;
static _Atomic int clocks_are_simulated, has_read_a_clock;

static int64_t read_real_nanoseconds(clockid_t clock) {
    struct timespec now;
    if (syscall(SYS_clock_gettime, clock, &now)) return -1;
    return (int64_t)now.tv_sec * BILLION + now.tv_nsec;
}

static void start_exclusion(struct excluded_time *excluded) {
    if (clocks_are_simulated) excluded->started = read_real_nanoseconds(excluded->clock);
}

static void stop_exclusion(struct excluded_time *excluded) {
    if (!excluded->started) return;
    excluded->total += read_real_nanoseconds(excluded->clock) - excluded->started;
    excluded->started = 0;
}

// Pauses of several threads may overlap.
static pthread_mutex_t pause_lock = PTHREAD_MUTEX_INITIALIZER;
static int pause_count;

static void pause_clocks(void) {
    pthread_mutex_lock(&pause_lock);
    if (pause_count++ == 0) start_exclusion(&excluded_wall), start_exclusion(&excluded_cpu);
    pthread_mutex_unlock(&pause_lock);
}

static void resume_clocks(void) {
    pthread_mutex_lock(&pause_lock);
    if (--pause_count == 0) stop_exclusion(&excluded_cpu), stop_exclusion(&excluded_wall);
    pthread_mutex_unlock(&pause_lock);
}

// Per-thread CPU time is not adjusted. Other threads see a stopped clock during a call.
static int64_t read_program_nanoseconds(clockid_t clock) {
    int64_t real = read_real_nanoseconds(clock);
    if (!clocks_are_simulated || real < 0 || clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID) return real;
    struct excluded_time *excluded = clock == CLOCK_PROCESS_CPUTIME_ID ? &excluded_cpu : &excluded_wall;
    int64_t started = excluded->started;
    int64_t in_this_call = started ? read_real_nanoseconds(excluded->clock) - started : 0;
    return real - excluded->total - in_this_call + simulated_nanoseconds;
}

__MESH_LOCAL int clock_gettime(clockid_t clock, struct timespec *result) {
    int64_t now = read_program_nanoseconds(clock);
    has_read_a_clock = 1;
    if (now < 0) return -1;
    *result = (struct timespec){now / BILLION, now % BILLION};
    return 0;
}

__MESH_LOCAL int gettimeofday(struct timeval *result, void *zone) {
    struct timeval *volatile requested = result;  // the header declares `result` nonnull, but programs pass null
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (requested) *requested = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return zone ? syscall(SYS_gettimeofday, NULL, zone) : 0;
}

__MESH_LOCAL int timespec_get(struct timespec *result, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, result) == 0 ? base : 0;
}

__MESH_LOCAL clock_t clock(void) {
    has_read_a_clock = 1;
    return read_program_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / (BILLION / CLOCKS_PER_SEC);
}

// `time` mostly seeds random number generators, so it does not count as a clock read.
__MESH_LOCAL time_t time(time_t *result) {
    time_t now = read_program_nanoseconds(CLOCK_REALTIME) / BILLION;
    if (result) *result = now;
    return now;
}
