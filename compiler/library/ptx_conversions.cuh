// PTX's `cvt`, whose name has the type of the result first. See ptx.cu.

// Float to integer. The conversion saturates, with or without `.sat`.
template <class To, class Real> static __device__ To convert_to_integer(Real integral) {
    if constexpr (sizeof(To) >= 4) return __mesh_to_integer<To>(integral);
    return sizeof(Real) == 8 && isnan(integral) ? 1 << (WIDTH<To> - 1) : clamp_to<To>((s32)integral);
}
#define EACH_WHOLE_ROUNDING(F, ...) \
    F(rni, rint, __VA_ARGS__) F(rzi, trunc, __VA_ARGS__) F(rmi, floor, __VA_ARGS__) F(rpi, ceil, __VA_ARGS__)
#define REAL_TO_INTEGER(mode, rounded, To, From) \
    PTX To ptx_cvt_##mode##_##To##_##From(From a) { return convert_to_integer<To>(rounded(value_of_##From(a))); } \
    PTX To ptx_cvt_##mode##_sat_##To##_##From(From a) { return ptx_cvt_##mode##_##To##_##From(a); }

#define INTEGER_TO_INTEGER(To, From) \
    PTX To ptx_cvt_##To##_##From(From a) { return a; } \
    PTX To ptx_cvt_sat_##To##_##From(From a) { return clamp_to<To>(a); }

// Conversions to a float. A half is converted via a float that rounds to the same half as the source.
#define TO_REAL(To, From) \
    PTX To ptx_cvt_##To##_##From(From a) { return a; } \
    PTX To ptx_cvt_rz_##To##_##From(From a) { return __mesh_converted<To>(a, __mesh_rz); } \
    PTX To ptx_cvt_rm_##To##_##From(From a) { return __mesh_converted<To>(a, __mesh_rd); } \
    PTX To ptx_cvt_rp_##To##_##From(From a) { return __mesh_converted<To>(a, __mesh_ru); }
#define TO_HALF(To, From, as_float) \
    PTX To ptx_cvt_##To##_##From(From a) { return __mesh_to_##To(as_float(a)); } \
    PTX To ptx_cvt_rz_##To##_##From(From a) { return AS(To, __mesh_##To##_towards(as_float(a), a < 0 ? 1 : -1)); } \
    PTX To ptx_cvt_rm_##To##_##From(From a) { return AS(To, __mesh_##To##_towards(as_float(a), -1)); } \
    PTX To ptx_cvt_rp_##To##_##From(From a) { return AS(To, __mesh_##To##_towards(as_float(a), 1)); }

#define WITH_INTEGER(T) \
    INTEGER_TO_INTEGER(T, s8) INTEGER_TO_INTEGER(T, s16) INTEGER_TO_INTEGER(T, s32) INTEGER_TO_INTEGER(T, s64) \
    INTEGER_TO_INTEGER(T, u8) INTEGER_TO_INTEGER(T, u16) INTEGER_TO_INTEGER(T, u32) INTEGER_TO_INTEGER(T, u64) \
    EACH_WHOLE_ROUNDING(REAL_TO_INTEGER, T, f16) EACH_WHOLE_ROUNDING(REAL_TO_INTEGER, T, bf16) \
    EACH_WHOLE_ROUNDING(REAL_TO_INTEGER, T, f32) EACH_WHOLE_ROUNDING(REAL_TO_INTEGER, T, f64) \
    TO_REAL(f32, T) TO_REAL(f64, T) \
    TO_HALF(f16, T, __mesh_integer_for_f16) TO_HALF(bf16, T, __mesh_integer_for_bf16)
WITH_INTEGER(s8) WITH_INTEGER(s16) WITH_INTEGER(s32) WITH_INTEGER(s64)
WITH_INTEGER(u8) WITH_INTEGER(u16) WITH_INTEGER(u32) WITH_INTEGER(u64)

// Between floats.
TO_REAL(f32, f64)
PTX f32 ptx_cvt_f32_f32(f32 a) { return a; }
PTX f64 ptx_cvt_f64_f32(f32 a) { return a; }
PTX f64 ptx_cvt_f64_f64(f64 a) { return a; }
#define TO_WHOLE(mode, rounded, T, as_result) \
    PTX T ptx_cvt_##mode##_##T##_##T(T a) { return as_result(rounded(value_of_##T(a))); }
EACH_WHOLE_ROUNDING(TO_WHOLE, f32, f32) EACH_WHOLE_ROUNDING(TO_WHOLE, f64, f64)

// The first operand makes the upper half of a pair.
#define WITH_HALF(T) \
    TO_HALF(T, f32, f32) TO_HALF(T, f64, __mesh_rounded_to_odd) \
    EACH_WHOLE_ROUNDING(TO_WHOLE, T, __mesh_to_##T) \
    PTX f32 ptx_cvt_f32_##T(T a) { return value_of_##T(a); } \
    PTX f64 ptx_cvt_f64_##T(T a) { return value_of_##T(a); } \
    PTX T ptx_cvt_##T##_##T(T a) { return a; } \
    PTX u32 ptx_cvt_##T##x2_f32(f32 a, f32 b) { return ptx_cvt_##T##_f32(a) << 16 | ptx_cvt_##T##_f32(b); } \
    PTX u32 ptx_cvt_rz_##T##x2_f32(f32 a, f32 b) { return ptx_cvt_rz_##T##_f32(a) << 16 | ptx_cvt_rz_##T##_f32(b); }
WITH_HALF(f16) WITH_HALF(bf16)
#define BETWEEN_HALVES(mode) \
    PTX f16 ptx_cvt##mode##_f16_bf16(bf16 a) { return ptx_cvt##mode##_f16_f32(value_of_bf16(a)); } \
    PTX bf16 ptx_cvt##mode##_bf16_f16(f16 a) { return ptx_cvt##mode##_bf16_f32(value_of_f16(a)); }
BETWEEN_HALVES() BETWEEN_HALVES(_rz) BETWEEN_HALVES(_rm) BETWEEN_HALVES(_rp)

#define WITH_FP8(T, format) \
    PTX u16 ptx_cvt_satfinite_##T##_f32(f32 a, f32 b) { return __nv_cvt_float2_to_fp8x2({b, a}, __NV_SATFINITE, format); } \
    PTX u16 ptx_cvt_satfinite_##T##_f16x2(u32 a) { return __nv_cvt_halfraw2_to_fp8x2(AS(__half2_raw, a), __NV_SATFINITE, format); } \
    PTX u32 ptx_cvt_f16x2_##T(u16 a) { return AS(u32, __nv_cvt_fp8x2_to_halfraw2(a, format)); }
WITH_FP8(e4m3x2, __NV_E4M3) WITH_FP8(e5m2x2, __NV_E5M2)

// `cvt.pack` saturates two integers to fields of `bits`, and shifts them into the low end of `rest`.
template <int bits, bool is_signed> static __device__ u32 pack_fields(s32 high, s32 low, u32 rest) {
    constexpr s32 mask = (1 << bits) - 1;
    constexpr s32 lowest = is_signed ? -(1 << (bits - 1)) : 0;
    auto saturate = [](s32 a) { return min(max(a, lowest), lowest + mask) & mask; };
    return (rest << bits | saturate(high)) << bits | saturate(low);
}
#define PACK(bits) \
    PTX u32 ptx_cvt_pack_sat_s##bits##_s32_u32(s32 a, s32 b, u32 c) { return pack_fields<bits, true>(a, b, c); } \
    PTX u32 ptx_cvt_pack_sat_u##bits##_s32_u32(s32 a, s32 b, u32 c) { return pack_fields<bits, false>(a, b, c); }
PACK(2) PACK(4) PACK(8)
PTX u32 ptx_cvt_pack_sat_s16_s32(s32 a, s32 b) { return pack_fields<16, true>(a, b, 0); }
PTX u32 ptx_cvt_pack_sat_u16_s32(s32 a, s32 b) { return pack_fields<16, false>(a, b, 0); }

// To ten bits of fraction. `rna` rounds ties away from zero.
static __device__ tf32 round_to_tf32(f32 a, u32 increment) { return isnan(a) ? 0x7fffe000 : (__float_as_uint(a) + increment) & ~0x1fffu; }
PTX tf32 ptx_cvt_rna_tf32_f32(f32 a) { return round_to_tf32(a, 0x1000); }
PTX tf32 ptx_cvt_rz_tf32_f32(f32 a) { return round_to_tf32(a, 0); }
PTX tf32 ptx_cvt_tf32_f32(f32 a) { return round_to_tf32(a, 0xfff + (__float_as_uint(a) >> 13 & 1)); }
