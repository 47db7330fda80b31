// cuRAND for device code. All of it works on the host too. docs/libraries.md says which sequences are NVIDIA's.
#pragma once
#define CURAND_KERNEL_H_
#include <curand.h>
#include <math.h>
#include <meshcc/random_bits.h>

#define __MESH_OF_STATE(_Result) template <class _State, class = decltype(_State::__spare)> __MESH_BOTH _Result

__MESH_OF_STATE(void) skipahead(unsigned long long __count, _State *__state) { __state->__skip(__count); }
__MESH_OF_STATE(void) skipahead_sequence(unsigned long long __count, _State *__state) {
    __state->__skip_subsequences(__count);
}
__MESH_OF_STATE(void)
curand_init(unsigned long long __seed, unsigned long long __subsequence, unsigned long long __offset, _State *__state) {
    _State __made;
    __made.__seed(__seed);
    __made.__skip_subsequences(__subsequence);
    __made.__skip(__offset);
    *__state = __made;
}

__MESH_OF_STATE(unsigned) curand(_State *__state) { return __state->__next(); }

// Uniform numbers are above 0, and may be 1.
__MESH_OF_STATE(float) curand_uniform(_State *__state) { return curand(__state) * 0x1p-32f + 0x1p-33f; }
__MESH_OF_STATE(double) __mesh_uniform_53_bits(_State *__state) {
    const unsigned long long __low = curand(__state);
    const unsigned long long __high = curand(__state);
    return (__low ^ __high << 21) * 0x1p-53 + 0x1p-54;
}
// For Philox, a single double has only 32 random bits.
__MESH_OF_STATE(double) curand_uniform_double(_State *__state) {
    return __is_same(_State, curandStatePhilox4_32_10) ? (curand(__state) + 1.0) * 0x1p-32 : __mesh_uniform_53_bits(__state);
}

// By the method of Box and Muller.
__MESH_OF_STATE(float2) curand_normal2(_State *__state) {
    const float __radius = sqrtf(-2 * logf(curand_uniform(__state)));
    const float __angle = 6.2831855f * curand_uniform(__state);
    return {__radius * sinf(__angle), __radius * cosf(__angle)};
}
__MESH_OF_STATE(double2) curand_normal2_double(_State *__state) {
    const double __radius = sqrt(-2 * log(__mesh_uniform_53_bits(__state)));
    const double __angle = 6.283185307179586 * __mesh_uniform_53_bits(__state);
    return {__radius * sin(__angle), __radius * cos(__angle)};
}

#define __MESH_NORMALS(_Real, __suffix, __exp)                                                                         \
    __MESH_OF_STATE(_Real) curand_normal##__suffix(_State *__state) {                                                  \
        __mesh_spare_normals &__spare = __state->__spare;                                                              \
        __spare.__has_##_Real = !__spare.__has_##_Real;                                                                \
        if (!__spare.__has_##_Real) return __spare.__##_Real;                                                          \
        const _Real##2 __pair = curand_normal2##__suffix(__state);                                                     \
        __spare.__##_Real = __pair.y;                                                                                  \
        return __pair.x;                                                                                               \
    }                                                                                                                  \
    __MESH_OF_STATE(_Real) curand_log_normal##__suffix(_State *__state, _Real __mean, _Real __deviation) {             \
        return __exp(__mean + __deviation * curand_normal##__suffix(__state));                                         \
    }                                                                                                                  \
    __MESH_OF_STATE(_Real##2) curand_log_normal2##__suffix(_State *__state, _Real __mean, _Real __deviation) {         \
        const _Real##2 __pair = curand_normal2##__suffix(__state);                                                     \
        return {__exp(__mean + __deviation * __pair.x), __exp(__mean + __deviation * __pair.y)};                       \
    }
__MESH_NORMALS(float, , expf)
__MESH_NORMALS(double, _double, exp)

// Several at once. The members of a braced list are evaluated in order.
__MESH_OF_STATE(uint4) curand4(_State *__state) {
    return {curand(__state), curand(__state), curand(__state), curand(__state)};
}
__MESH_OF_STATE(float4) curand_uniform4(_State *__state) {
    return {curand_uniform(__state), curand_uniform(__state), curand_uniform(__state), curand_uniform(__state)};
}
__MESH_OF_STATE(double2) curand_uniform2_double(_State *__state) {
    return {__mesh_uniform_53_bits(__state), __mesh_uniform_53_bits(__state)};
}
__MESH_OF_STATE(float4) curand_normal4(_State *__state) {
    const float2 __first = curand_normal2(__state);
    const float2 __second = curand_normal2(__state);
    return {__first.x, __first.y, __second.x, __second.y};
}
