// Timers, flags and comparisons of results, under the names that NVIDIA's samples use.
#pragma once
#include <algorithm>
#include <assert.h>
#include <fstream>
#include <helper_string.h>
#include <helper_timer.h>
#include <iostream>
#include <math.h>
#include <string>
#include <sys/param.h>
#include <vector>

// Returns true if less than the fraction `__threshold` of the elements (none, if it is 0) differ by more than
// `__epsilon`.
template <class _Tp, class _Up> bool compareData(const _Tp *__expected, const _Tp *__actual, unsigned __n, _Up __epsilon, float __threshold) {
    unsigned __mismatches = 0;
    for (unsigned __k = 0; __k < __n; __k++) __mismatches += !(fabs((double)__expected[__k] - (double)__actual[__k]) <= __epsilon);
    return !__mismatches || __mismatches < __threshold * __n;
}

// Returns true if the L2 norm of the error is below `__epsilon` times that of the reference.
inline bool sdkCompareL2fe(const float *__expected, const float *__actual, unsigned __n, float __epsilon) {
    double __error = 0, __length = 0;
    for (unsigned __k = 0; __k < __n; __k++) __error += pow(__expected[__k] - __actual[__k], 2), __length += pow(__expected[__k], 2);
    return sqrt(__error) < __epsilon * sqrt(__length);
}

template <class _Tp, class _Up> bool sdkWriteFile(const char *__name, const _Tp *__data, unsigned __n, _Up __epsilon, bool, bool __append = false) {
    FILE *__file = fopen(__name, __append ? "a" : "w");
    if (!__file) return false;
    fprintf(__file, "# %g\n", (double)__epsilon);
    for (unsigned __k = 0; __k < __n; __k++) fprintf(__file, "%g ", (double)__data[__k]);
    return fputc('\n', __file), !fclose(__file);
}
