// PTX's logic, shifts and bit fields. See ptx.cu.

#define LOGIC(T) \
    PTX T ptx_and_##T(T a, T b) { return a & b; } \
    PTX T ptx_or_##T(T a, T b) { return a | b; } \
    PTX T ptx_xor_##T(T a, T b) { return a ^ b; }
LOGIC(pred)
PTX pred ptx_not_pred(pred a) { return !a; }

// A shift by the width or more yields 0, or the sign extension.
#define BITS(T, Signed) \
    LOGIC(T) \
    PTX T ptx_not_##T(T a) { return ~a; } \
    PTX T ptx_cnot_##T(T a) { return !a; } \
    PTX T ptx_shl_##T(T a, u32 n) { return n < WIDTH<T> ? a << n : 0; } \
    PTX T ptx_shr_##T(T a, u32 n) { return n < WIDTH<T> ? a >> n : 0; } \
    PTX Signed ptx_shr_##Signed(Signed a, u32 n) { return a >> min(n, WIDTH<T> - 1); }
BITS(u16, s16) BITS(u32, s32) BITS(u64, s64)

// Only the low byte of a field's start and length is used. Bits beyond the word are truncated.
#define FIELDS(T, Signed, suffix) \
    PTX u32 ptx_popc_##T(T a) { return __popc##suffix(a); } \
    PTX u32 ptx_clz_##T(T a) { return __clz##suffix(a); } \
    PTX T ptx_brev_##T(T a) { return __brev##suffix(a); } \
    static __device__ T low_ones_##T(u32 count) { return ~ptx_shl_##T(~(T)0, count); } \
    PTX T ptx_bfe_##T(T a, u32 start, u32 length) { return ptx_shr_##T(a, start & 255) & low_ones_##T(length & 255); } \
    PTX Signed ptx_bfe_##Signed(Signed a, u32 start, u32 length) { \
        u32 above = WIDTH<T> - min(length & 255, WIDTH<T>); \
        return ptx_shr_##Signed(ptx_shl_##T(ptx_shr_##Signed(a, start & 255), above), above); \
    } \
    PTX T ptx_bfi_##T(T field, T rest, u32 start, u32 length) { \
        T mask = ptx_shl_##T(low_ones_##T(length & 255), start & 255); \
        return (rest & ~mask) | (ptx_shl_##T(field, start & 255) & mask); \
    } \
    PTX u32 ptx_bfind_##T(T a) { return WIDTH<T> - 1 - ptx_clz_##T(a); } \
    PTX u32 ptx_bfind_##Signed(Signed a) { return ptx_bfind_##T(a < 0 ? ~a : a); } \
    PTX u32 ptx_bfind_shiftamt_##T(T a) { return a ? ptx_clz_##T(a) : ~0u; } \
    PTX u32 ptx_bfind_shiftamt_##Signed(Signed a) { return ptx_bfind_shiftamt_##T(a < 0 ? ~a : a); }
FIELDS(u32, s32, ) FIELDS(u64, s64, ll)

PTX u32 ptx_fns_u32(u32 mask, u32 base, s32 n) { return __fns(mask, base, n); }

PTX u32 ptx_bmsk_clamp_u32(u32 start, u32 length) { return ptx_shl_u32(low_ones_u32(length), start); }
PTX u32 ptx_bmsk_wrap_u32(u32 start, u32 length) { return low_ones_u32(length & 31) << (start & 31); }
PTX u32 ptx_szext_clamp_u32(u32 a, u32 length) { return a & low_ones_u32(length); }
PTX s32 ptx_szext_clamp_s32(s32 a, u32 length) { return ptx_bfe_s32(a, 0, min(length, 32u)); }
PTX u32 ptx_szext_wrap_u32(u32 a, u32 length) { return ptx_szext_clamp_u32(a, length & 31); }
PTX s32 ptx_szext_wrap_s32(s32 a, u32 length) { return ptx_szext_clamp_s32(a, length & 31); }

PTX u32 ptx_shf_l_wrap_u32(u32 low, u32 high, u32 n) { return __funnelshift_l(low, high, n); }
PTX u32 ptx_shf_r_wrap_u32(u32 low, u32 high, u32 n) { return __funnelshift_r(low, high, n); }
PTX u32 ptx_shf_l_clamp_u32(u32 low, u32 high, u32 n) { return __funnelshift_lc(low, high, n); }
PTX u32 ptx_shf_r_clamp_u32(u32 low, u32 high, u32 n) { return __funnelshift_rc(low, high, n); }

// Bit 4a + 2b + c of the table is the result. A constant table folds to the selections that affect it.
static __device__ u32 select_by_bit(u32 chooser, u32 if_set, u32 if_clear) {
    return if_clear ^ (chooser & (if_set ^ if_clear));
}
static __device__ u32 select_by_two_bits(u32 b, u32 c, u32 table) {
    return select_by_bit(b, select_by_bit(c, -(table >> 3 & 1), -(table >> 2 & 1)),
                         select_by_bit(c, -(table >> 1 & 1), -(table & 1)));
}
PTX u32 ptx_lop3_u32(u32 a, u32 b, u32 c, u32 table) {
    return select_by_bit(a, select_by_two_bits(b, c, table >> 4), select_by_two_bits(b, c, table));
}

// The second result is whether the first is not zero, combined with a predicate.
#define LOP3_WITH_PREDICATE(name, op) \
    PTX u32 ptx_lop3_##name##_u32(u32 a, u32 b, u32 c, u32 table, pred q, bool *second) { \
        u32 result = ptx_lop3_u32(a, b, c, table); \
        *second = (result != 0) op q; \
        return result; \
    }
LOP3_WITH_PREDICATE(and, &) LOP3_WITH_PREDICATE(or, |)

// Each hexadecimal digit of `selector` selects one of the eight bytes. Its top bit replicates that byte's sign.
static __device__ u32 select_byte(u32 a, u32 b, u32 selector, int k) {
    u32 digit = selector >> 4 * k;
    u32 byte = (digit & 4 ? b : a) >> 8 * (digit & 3) & 255;
    return (digit & 8 ? 255 * (byte >> 7) : byte) << 8 * k;
}
PTX u32 ptx_prmt_u32(u32 a, u32 b, u32 selector) {
    u32 low = select_byte(a, b, selector, 0) | select_byte(a, b, selector, 1);
    return low | select_byte(a, b, selector, 2) | select_byte(a, b, selector, 3);
}
// A mode has four selectors, of which the first is the lowest here.
#define PERMUTATION(mode, selectors) \
    PTX u32 ptx_prmt_##mode##_u32(u32 a, u32 b, u32 c) { return ptx_prmt_u32(a, b, selectors >> 16 * (c & 3)); }
PERMUTATION(f4e, 0x6543'5432'4321'3210ull)
PERMUTATION(b4e, 0x0123'7012'6701'5670ull)
PERMUTATION(rc8, 0x3333'2222'1111'0000ull)
PERMUTATION(ecl, 0x3333'3222'3211'3210ull)
PERMUTATION(ecr, 0x3210'2210'1110'0000ull)
PERMUTATION(rc16, 0x3232'1010'3232'1010ull)
