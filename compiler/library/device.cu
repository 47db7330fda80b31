// The functions that device code can call and that are not instructions. A program gets only those that it uses.
#define DEFINE extern "C" __device__

// The C library.

DEFINE int abs(int a) { return a < 0 ? -(unsigned)a : a; }
DEFINE long labs(long a) { return a < 0 ? -(unsigned long)a : a; }
DEFINE long long llabs(long long a) { return labs(a); }
DEFINE long clock() { return clock64(); }
DEFINE void __cxa_pure_virtual() { __trap(); }
DEFINE void __cxa_deleted_virtual() { __trap(); }

DEFINE void *memcpy(void *to, const void *from, size_t size) {
    unsigned words = ((size_t)to | (size_t)from) % 4 ? 0 : (unsigned)size / 4;
    for (unsigned k = 0; k < words; k++) ((unsigned *)to)[k] = ((const unsigned *)from)[k];
    for (unsigned k = 4 * words; k < (unsigned)size; k++) ((char *)to)[k] = ((const char *)from)[k];
    return to;
}
DEFINE void *memmove(void *to, const void *from, size_t size) {
    if (to <= from) return memcpy(to, from, size);
    for (unsigned k = size; k--;) ((char *)to)[k] = ((const char *)from)[k];
    return to;
}
DEFINE void *memset(void *to, int byte, size_t size) {
    for (unsigned k = 0; k < (unsigned)size; k++) ((char *)to)[k] = byte;
    return to;
}

// Mathematics.

DEFINE double ldexp(double a, int n) {
    n = max(min(n, 3000), -3000);
    for (; n > 1023; n -= 1023) a *= 0x1p1023;
    for (; n < -1022; n += 969) a *= 0x1p-969;  // stops 53 bits above the subnormals, so as to round once
    return a * __longlong_as_double((long long)(n + 1023) << 52);
}
DEFINE float ldexpf(float a, int n) { return a * __longlong_as_double((long long)(max(min(n, 400), -400) + 1023) << 52); }

// One step of Newton's method on an exact residual. A tiny argument is scaled, so that the residual does not underflow.
DEFINE double cbrt(double a) {
    bool is_tiny = fabs(a) < 0x1p-900;
    double scaled = is_tiny ? a * 0x1p300 : a;
    double root = __mesh_instruction_cbrt_d(scaled);
    double square = __dmul_rn(root, root);
    double residual = fma(fma(root, root, -square), root, fma(square, root, -scaled));
    if (a != 0 && isfinite(a)) root -= residual / (3 * square);
    return is_tiny ? root * 0x1p-100 : root;
}
// Each branch subtracts a small term from an exact one. The rational function is Lambert's continued fraction, to 19.
DEFINE double tanh(double a) {
    if (!(fabs(a) < 0.8)) return copysign(1 - 2 / (exp(2 * fabs(a)) + 1), a);
    double s = a * a;
    double numerator = fma(fma(fma(fma(1.0, s, 1430.0), s, 289575.0), s, 16081065.0), s, 218243025.0);
    double denominator = fma(fma(fma(fma(fma(1.0, s, 1485.0), s, 315315.0), s, 18918900.0), s, 310134825.0), s, 654729075.0);
    return copysign(fma(-a, s * numerator / denominator, a), a);
}

// The Bessel recurrence is stable upwards for the second kind, and for the first while the order is below the argument.
static __device__ double bessel_upwards(int n, double a, double before, double now) {
    for (int k = 1; k < n && isfinite(now); k++) {
        double next = 2 * k / a * now - before;
        before = now;
        now = next;
    }
    return n < 0 ? NAN : n == 0 ? before : now;
}
static __device__ double bessel_y(int n, double a) { return bessel_upwards(n, a, y0(a), y1(a)); }
static __device__ double bessel_j(int n, double a) {
    if (n < 2 || n < fabs(a)) return bessel_upwards(n, a, j0(a), j1(a));
    // Above the argument, the ratio of each order to the one before comes from a continued fraction.
    int base = fabs(a);
    double ratio = 0, product = bessel_upwards(base, a, j0(a), j1(a));
    for (int k = n + 20 + (int)sqrt(40.0 * n); k > base; k--) {
        ratio = a / (2 * k - a * ratio);
        if (k <= n) product *= ratio;
    }
    return product;
}

#define MATH(Real, Bits, s) \
    DEFINE Real copysign##s(Real a, Real b) { \
        Bits sign = (Bits)1 << (8 * sizeof(Real) - 1); \
        return __builtin_bit_cast(Real, (__builtin_bit_cast(Bits, a) & ~sign) | (__builtin_bit_cast(Bits, b) & sign)); \
    } \
    DEFINE Real round##s(Real a) { \
        Real integral = trunc(a); \
        return fabs(a - integral) >= (Real)0.5 ? integral + copysign((Real)1, a) : integral; \
    } \
    DEFINE Real nextafter##s(Real a, Real b) { \
        if (a != a || b != b || a == b) return a == b ? b : a + b; \
        if (a == 0) return copysign(__builtin_bit_cast(Real, (Bits)1), b); \
        return __builtin_bit_cast(Real, __builtin_bit_cast(Bits, a) + ((a < b) == (a > 0) ? (Bits)1 : (Bits)-1)); \
    } \
    DEFINE Real frexp##s(Real a, int *n) { \
        *n = a == 0 || !isfinite(a) ? 0 : (int)logb(a) + 1; \
        return ldexp(a, -*n); \
    } \
    DEFINE Real modf##s(Real a, Real *integral) { \
        *integral = trunc(a); \
        return copysign(isinf(a) ? (Real)0 : a - *integral, a); \
    } \
    DEFINE Real remquo##s(Real a, Real b, int *quotient) { \
        double rest = remainder((double)a, (double)b); \
        *quotient = (int)rint((fmod((double)a, 8.0 * b) - rest) / b) % 8; \
        return rest; \
    } \
    DEFINE Real fdim##s(Real a, Real b) { return a <= b ? 0 : a - b; } \
    DEFINE Real exp10##s(Real a) { return pow((Real)10, a); } \
    DEFINE Real scalbn##s(Real a, int n) { return ldexp(a, n); } \
    DEFINE Real scalbln##s(Real a, long n) { return ldexp(a, (int)max(min(n, 3000L), -3000L)); } \
    DEFINE Real jn##s(int n, Real a) { return bessel_j(n, a); } \
    DEFINE Real yn##s(int n, Real a) { return bessel_y(n, a); } \
    DEFINE Real nan##s(const char *) { return NAN; } \
    DEFINE int ilogb##s(Real a) { return a != a ? -2147483647 - 1 : (int)logb(a); } \
    DEFINE long lround##s(Real a) { return round(a); } \
    DEFINE long long llround##s(Real a) { return round(a); } \
    DEFINE long lrint##s(Real a) { return rint(a); } \
    DEFINE long long llrint##s(Real a) { return rint(a); } \
    DEFINE void sincos##s(Real a, Real *sine, Real *cosine) { *sine = sin(a), *cosine = cos(a); }
MATH(double, unsigned long long, )
MATH(float, unsigned, f)
// When subnormals are flushed, the neighbors of zero are the smallest normal numbers.
DEFINE float __mesh_nextafterf_ftz(float a, float b) { return a == 0 && fabsf(b) > 0 ? copysignf(__FLT_MIN__, b) : nextafterf(a, b); }

#include "heap.cuh"
#include "wide_atomics.cuh"
#include "int128.cuh"
#include "builtins.cuh"
