// PTX's comparisons and selections. The importer makes `set`, and the other forms of `setp`, from these. See ptx.cu.

#define INTEGER_TEST(T, name, op) PTX pred ptx_setp_##name##_##T(T a, T b) { return a op b; }
#define INTEGER_TESTS(T) \
    INTEGER_TEST(T, eq, ==) INTEGER_TEST(T, ne, !=) \
    INTEGER_TEST(T, lt, <) INTEGER_TEST(T, le, <=) INTEGER_TEST(T, gt, >) INTEGER_TEST(T, ge, >=)
#define TESTS_OF_WIDTH(Signed, T) \
    INTEGER_TESTS(Signed) INTEGER_TESTS(T) \
    INTEGER_TEST(T, lo, <) INTEGER_TEST(T, ls, <=) INTEGER_TEST(T, hi, >) INTEGER_TEST(T, hs, >=)
TESTS_OF_WIDTH(s16, u16) TESTS_OF_WIDTH(s32, u32) TESTS_OF_WIDTH(s64, u64)

// Each ordered comparison is false for a NaN, so its unordered opposite is true.
#define REAL_TEST(T, name, opposite, test) \
    PTX pred ptx_setp_##name##_##T(T left, T right) { \
        auto a = value_of_##T(left); \
        auto b = value_of_##T(right); \
        return test; \
    } \
    PTX pred ptx_setp_##opposite##_##T(T a, T b) { return !ptx_setp_##name##_##T(a, b); }
#define REAL_TESTS(T) \
    REAL_TEST(T, eq, neu, a == b) REAL_TEST(T, ne, equ, (a < b) | (a > b)) \
    REAL_TEST(T, lt, geu, a < b) REAL_TEST(T, le, gtu, a <= b) \
    REAL_TEST(T, gt, leu, a > b) REAL_TEST(T, ge, ltu, a >= b) \
    REAL_TEST(T, num, nan, (a == a) & (b == b))
REAL_TESTS(f16) REAL_TESTS(bf16) REAL_TESTS(f32) REAL_TESTS(f64)

#define PAIR_TEST(name, T) \
    PTX pred ptx_setp_##name##_##T##x2(u32 a, u32 b, bool *second) { \
        *second = ptx_setp_##name##_##T(a >> 16, b >> 16); \
        return ptx_setp_##name##_##T(a, b); \
    }
#define PAIR_TESTS(name) PAIR_TEST(name, f16) PAIR_TEST(name, bf16)
#define ORDERED_AND_UNORDERED(name) PAIR_TESTS(name) PAIR_TESTS(name##u)
ORDERED_AND_UNORDERED(eq) ORDERED_AND_UNORDERED(ne) ORDERED_AND_UNORDERED(lt) ORDERED_AND_UNORDERED(le)
ORDERED_AND_UNORDERED(gt) ORDERED_AND_UNORDERED(ge) PAIR_TESTS(num) PAIR_TESTS(nan)

#define SELECTIONS(T) \
    PTX T ptx_selp_##T(T a, T b, pred c) { return c ? a : b; } \
    PTX T ptx_slct_##T##_s32(T a, T b, s32 c) { return c >= 0 ? a : b; } \
    PTX T ptx_slct_##T##_f32(T a, T b, f32 c) { return c >= 0 ? a : b; }
SELECTIONS(s16) SELECTIONS(s32) SELECTIONS(s64) SELECTIONS(u16) SELECTIONS(u32) SELECTIONS(u64)
SELECTIONS(f32) SELECTIONS(f64)
// Only the selector is flushed.
PTX f32 ptx_slct_ftz_f32_f32(f32 a, f32 b, f32 c) { return ptx_slct_f32_f32(a, b, modifier_ftz_f32(c)); }
