// 128-bit integers. The frontend keeps them in memory, and calls __mesh_int128_NAME for LLVM's instruction NAME.

typedef unsigned long long Half;
struct Wide { Half low, high; };

static __device__ bool is_negative(Wide a) { return (long long)a.high < 0; }
static __device__ bool is_below(Wide a, Wide b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }
static __device__ Wide subtract(Wide a, Wide b) { return {a.low - b.low, a.high - b.high - (a.low < b.low)}; }
static __device__ Wide negate_if(bool negate, Wide a) { return negate ? subtract({0, 0}, a) : a; }
static __device__ Wide magnitude(Wide a) { return negate_if(is_negative(a), a); }

static __device__ Wide shift_left(Wide a, unsigned count) {
    if (count >= 64) return {0, a.low << (count - 64)};
    return count ? Wide{a.low << count, a.high << count | a.low >> (64 - count)} : a;
}

// `fill` supplies the bits that are shifted in from the left.
static __device__ Wide shift_right(Wide a, unsigned count, Half fill) {
    if (count >= 64) a = {a.high, fill};
    count %= 64;
    return count ? Wide{a.low >> count | a.high << (64 - count), a.high >> count | fill << (64 - count)} : a;
}

struct Division { Wide quotient, remainder; };
static __device__ Division divide(Wide a, Wide b) {
    if (!a.high && !b.high) return {{a.low / b.low, 0}, {a.low % b.low, 0}};
    Wide remainder = {0, 0};
#pragma unroll 1
    for (int bit = 0; bit < 128; bit++) {
        bool carried = is_negative(remainder);
        remainder = shift_left(remainder, 1);
        remainder.low |= is_negative(a);
        a = shift_left(a, 1);
        if (carried || !is_below(remainder, b)) {
            remainder = subtract(remainder, b);
            a.low |= 1;
        }
    }
    return {a, remainder};
}

#define OPERATION(name, ...) \
    DEFINE void __mesh_int128_##name(Wide *result, const Wide *first, const Wide *second) { \
        Wide a = *first, b = *second; \
        *result = __VA_ARGS__; \
    }
OPERATION(add, {a.low + b.low, a.high + b.high + (a.low + b.low < a.low)})
OPERATION(sub, subtract(a, b))
OPERATION(mul, {a.low * b.low, __umul64hi(a.low, b.low) + a.low * b.high + a.high * b.low})
OPERATION(and, {a.low & b.low, a.high & b.high})
OPERATION(or, {a.low | b.low, a.high | b.high})
OPERATION(xor, {a.low ^ b.low, a.high ^ b.high})
OPERATION(shl, shift_left(a, b.low))
OPERATION(lshr, shift_right(a, b.low, 0))
OPERATION(ashr, shift_right(a, b.low, (long long)a.high >> 63))
OPERATION(udiv, divide(a, b).quotient)
OPERATION(urem, divide(a, b).remainder)
OPERATION(sdiv, negate_if(is_negative(a) != is_negative(b), divide(magnitude(a), magnitude(b)).quotient))
OPERATION(srem, negate_if(is_negative(a), divide(magnitude(a), magnitude(b)).remainder))

// The lowest retained bit is a sticky bit, so that the value is rounded only once.
template <class Real> static __device__ Real to_real(Wide a) {
    unsigned dropped = 64 - __clzll(a.high);
    bool inexact = dropped && a.low << (64 - dropped);
    return ldexp((Real)(shift_right(a, dropped, 0).low | inexact), (int)dropped);
}

static __device__ Wide from_real(double a) {
    double high = trunc(a * 0x1p-64);
    return {(Half)(a - high * 0x1p64), (Half)high};
}

#define CONVERSIONS(Real) \
    DEFINE Real __mesh_int128_uitofp_##Real(const Wide *a) { return to_real<Real>(*a); } \
    DEFINE Real __mesh_int128_sitofp_##Real(const Wide *a) { return copysign(to_real<Real>(magnitude(*a)), (Real)(long long)a->high); } \
    DEFINE void __mesh_int128_fptoui_##Real(Wide *result, Real a) { *result = from_real(a); } \
    DEFINE void __mesh_int128_fptosi_##Real(Wide *result, Real a) { *result = negate_if(a < 0, from_real(fabs(a))); }
CONVERSIONS(float)
CONVERSIONS(double)
