// The samples' stopwatch, on the host's clock, in milliseconds.
#pragma once
#include <stddef.h>
#include <sys/time.h>
#include <time.h>

class StopWatchInterface {
    double __started = 0, __total = 0;
    int __laps = 0;
    bool __running = false;

    static double __now() {
        timespec __time;
        clock_gettime(CLOCK_MONOTONIC, &__time);
        return 1e3 * __time.tv_sec + 1e-6 * __time.tv_nsec;
    }

  public:
    void start() { __started = __now(), __running = true; }
    void stop() { __total += __running ? __now() - __started : 0, __running = false, __laps++; }
    void reset() { __total = 0, __laps = 0, __started = __now(); }
    float getTime() { return __total + (__running ? __now() - __started : 0); }
    float getAverageTime() { return __laps ? __total / __laps : 0; }
};

inline bool sdkCreateTimer(StopWatchInterface **__timer) { return *__timer = new StopWatchInterface, true; }
inline bool sdkDeleteTimer(StopWatchInterface **__timer) { return delete *__timer, *__timer = NULL, true; }
inline bool sdkStartTimer(StopWatchInterface **__timer) { return *__timer ? (*__timer)->start() : void(), true; }
inline bool sdkStopTimer(StopWatchInterface **__timer) { return *__timer ? (*__timer)->stop() : void(), true; }
inline bool sdkResetTimer(StopWatchInterface **__timer) { return *__timer ? (*__timer)->reset() : void(), true; }
inline float sdkGetTimerValue(StopWatchInterface **__timer) { return *__timer ? (*__timer)->getTime() : 0; }
inline float sdkGetAverageTimerValue(StopWatchInterface **__timer) { return *__timer ? (*__timer)->getAverageTime() : 0; }
