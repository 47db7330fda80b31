// PTX's integer arithmetic. See ptx.cu.

static __device__ s16 high_product(s16 a, s16 b) { return a * b >> 16; }
static __device__ u16 high_product(u16 a, u16 b) { return (u32)a * b >> 16; }
static __device__ s32 high_product(s32 a, s32 b) { return __mulhi(a, b); }
static __device__ u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }
static __device__ s64 high_product(s64 a, s64 b) { return __mul64hi(a, b); }
static __device__ u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }

#define INTEGER(T) \
    PTX T ptx_add_##T(T a, T b) { return a + b; } \
    PTX T ptx_sub_##T(T a, T b) { return a - b; } \
    PTX T ptx_mul_lo_##T(T a, T b) { return a * b; } \
    PTX T ptx_mul_hi_##T(T a, T b) { return high_product(a, b); } \
    PTX T ptx_mad_lo_##T(T a, T b, T c) { return a * b + c; } \
    PTX T ptx_mad_hi_##T(T a, T b, T c) { return high_product(a, b) + c; } \
    PTX T ptx_div_##T(T a, T b) { return a / b; } \
    PTX T ptx_rem_##T(T a, T b) { return a % b; } \
    PTX T ptx_min_##T(T a, T b) { return a < b ? a : b; } \
    PTX T ptx_max_##T(T a, T b) { return a > b ? a : b; } \
    PTX T ptx_sad_##T(T a, T b, T c) { return c + (a < b ? b - a : a - b); }
INTEGER(s16) INTEGER(s32) INTEGER(s64) INTEGER(u16) INTEGER(u32) INTEGER(u64)

#define SIGNED(T) \
    PTX T ptx_neg_##T(T a) { return -a; } \
    PTX T ptx_abs_##T(T a) { return a < 0 ? -a : a; }
SIGNED(s16) SIGNED(s32) SIGNED(s64)

#define WIDENING(T, Wide) \
    PTX Wide ptx_mul_wide_##T(T a, T b) { return (Wide)a * b; } \
    PTX Wide ptx_mad_wide_##T(T a, T b, Wide c) { return (Wide)a * b + c; }
WIDENING(s16, s32) WIDENING(s32, s64) WIDENING(u16, u32) WIDENING(u32, u64)

// Clamps `a` to the range of `To`.
template <class To, class From> static __device__ To clamp_to(From a) {
    constexpr To highest = ~0ull >> (64 - WIDTH<To> + IS_SIGNED<To>);
    constexpr To lowest = IS_SIGNED<To> ? ~highest : 0;
    if (a < 0) return (s64)a < (s64)lowest ? lowest : (To)a;
    return (u64)a > (u64)highest ? highest : (To)a;
}
PTX s32 ptx_add_sat_s32(s32 a, s32 b) { return clamp_to<s32>((s64)a + b); }
PTX s32 ptx_sub_sat_s32(s32 a, s32 b) { return clamp_to<s32>((s64)a - b); }
PTX s32 ptx_mad_hi_sat_s32(s32 a, s32 b, s32 c) { return ptx_add_sat_s32(high_product(a, b), c); }

// The product of the low 24 bits has 48 bits, of which `hi` returns the top 32.
#define OF_24_BITS(T, Wide) \
    PTX T ptx_mul24_lo_##T(T a, T b) { return (a << 8 >> 8) * (b << 8 >> 8); } \
    PTX T ptx_mul24_hi_##T(T a, T b) { return (Wide)(a << 8 >> 8) * (b << 8 >> 8) >> 16; } \
    PTX T ptx_mad24_lo_##T(T a, T b, T c) { return ptx_mul24_lo_##T(a, b) + c; } \
    PTX T ptx_mad24_hi_##T(T a, T b, T c) { return ptx_mul24_hi_##T(a, b) + c; }
OF_24_BITS(s32, s64) OF_24_BITS(u32, u64)
PTX s32 ptx_mad24_hi_sat_s32(s32 a, s32 b, s32 c) { return ptx_add_sat_s32(ptx_mul24_hi_s32(a, b), c); }

#define INTEGER_PAIR(T, sign) \
    PTX u32 ptx_add_##T(u32 a, u32 b) { return __vadd2(a, b); } \
    PTX u32 ptx_min_##T(u32 a, u32 b) { return __vmin##sign##2(a, b); } \
    PTX u32 ptx_max_##T(u32 a, u32 b) { return __vmax##sign##2(a, b); }
INTEGER_PAIR(s16x2, s) INTEGER_PAIR(u16x2, u)

// Dot products of the bytes, or the halves, of one word with the bytes of another.
template <int bits, class T> static __device__ T extract_field(T word, int k) {
    return word << (32 - bits * (k + 1)) >> (32 - bits);
}
template <int bits, class A, class B> static __device__ u32 two_products(A a, int in_a, B b, int in_b) {
    return extract_field<bits>(a, in_a) * extract_field<8>(b, in_b) + extract_field<bits>(a, in_a + 1) * extract_field<8>(b, in_b + 1);
}
#define DOT(A, B) \
    PTX u32 ptx_dp4a_##A##_##B(A a, B b, u32 c) { \
        return c + two_products<8>(a, 0, b, 0) + two_products<8>(a, 2, b, 2); \
    } \
    PTX u32 ptx_dp2a_lo_##A##_##B(A a, B b, u32 c) { return c + two_products<16>(a, 0, b, 0); } \
    PTX u32 ptx_dp2a_hi_##A##_##B(A a, B b, u32 c) { return c + two_products<16>(a, 0, b, 2); }
DOT(s32, s32) DOT(s32, u32) DOT(u32, s32) DOT(u32, u32)

// A subtraction adds the complement, so the flag is set when nothing was borrowed.
template <class Unsigned> static __device__ Unsigned add_with_carry(Unsigned a, Unsigned b, bool in, bool *out) {
    Unsigned partial = a + b;
    Unsigned sum = partial + in;
    *out = (partial < a) | (sum < partial);
    return sum;
}
#define CARRYING_PRODUCT(T, Unsigned, half) \
    PTX T ptx_mad_##half##_cc_##T(T a, T b, T c, bool *carry) { \
        return add_with_carry<Unsigned>(ptx_mul_##half##_##T(a, b), c, false, carry); \
    } \
    PTX T ptx_madc_##half##_cc_##T(T a, T b, T c, bool *carry) { \
        return add_with_carry<Unsigned>(ptx_mul_##half##_##T(a, b), c, *carry, carry); \
    } \
    PTX T ptx_madc_##half##_##T(T a, T b, T c, bool *carry) { return ptx_mul_##half##_##T(a, b) + c + *carry; }
#define CARRYING(T, Unsigned) \
    PTX T ptx_add_cc_##T(T a, T b, bool *carry) { return add_with_carry<Unsigned>(a, b, false, carry); } \
    PTX T ptx_sub_cc_##T(T a, T b, bool *carry) { return add_with_carry<Unsigned>(a, ~b, true, carry); } \
    PTX T ptx_addc_cc_##T(T a, T b, bool *carry) { return add_with_carry<Unsigned>(a, b, *carry, carry); } \
    PTX T ptx_subc_cc_##T(T a, T b, bool *carry) { return add_with_carry<Unsigned>(a, ~b, *carry, carry); } \
    PTX T ptx_addc_##T(T a, T b, bool *carry) { return a + b + *carry; } \
    PTX T ptx_subc_##T(T a, T b, bool *carry) { return a + ~b + *carry; } \
    CARRYING_PRODUCT(T, Unsigned, lo) \
    CARRYING_PRODUCT(T, Unsigned, hi)
CARRYING(s32, u32) CARRYING(s64, u64) CARRYING(u32, u32) CARRYING(u64, u64)

// The video instructions, on whole words and with a second step that adds.
#define VIDEO(D, A, B) \
    PTX D ptx_vadd_##D##_##A##_##B##_add(A a, B b, D c) { return a + b + c; } \
    PTX D ptx_vsub_##D##_##A##_##B##_add(A a, B b, D c) { return a - b + c; } \
    PTX D ptx_vabsdiff_##D##_##A##_##B##_add(A a, B b, D c) { return ptx_sad_##A(a, b, c); } \
    PTX D ptx_vabsdiff4_##D##_##A##_##B##_add(A a, B b, D c) { \
        _Pragma("unroll") for (int k = 0; k < 4; k++) c = ptx_sad_##A(extract_field<8>(a, k), extract_field<8>(b, k), c); \
        return c; \
    }
VIDEO(s32, s32, s32) VIDEO(u32, u32, u32)
