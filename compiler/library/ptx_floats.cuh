// PTX's floating arithmetic. See ptx.cu.

// `mode` is the suffix of the instruction's name, and `cuda` is the suffix of the intrinsic's.
#define ROUNDED(T, letter, fused, mode, cuda) \
    PTX T ptx_add##mode##_##T(T a, T b) { return __##letter##add_##cuda(a, b); } \
    PTX T ptx_sub##mode##_##T(T a, T b) { return __##letter##sub_##cuda(a, b); } \
    PTX T ptx_mul##mode##_##T(T a, T b) { return __##letter##mul_##cuda(a, b); } \
    PTX T ptx_div##mode##_##T(T a, T b) { return __##letter##div_##cuda(a, b); } \
    PTX T ptx_rcp##mode##_##T(T a) { return __##letter##rcp_##cuda(a); } \
    PTX T ptx_sqrt##mode##_##T(T a) { return __##letter##sqrt_##cuda(a); } \
    PTX T ptx_fma##mode##_##T(T a, T b, T c) { return fused##_##cuda(a, b, c); } \
    PTX T ptx_mad##mode##_##T(T a, T b, T c) { return fused##_##cuda(a, b, c); }
#define REAL(T, letter, fused) \
    ROUNDED(T, letter, fused, , rn) \
    ROUNDED(T, letter, fused, _rz, rz) \
    ROUNDED(T, letter, fused, _rm, rd) \
    ROUNDED(T, letter, fused, _rp, ru) \
    PTX T ptx_neg_##T(T a) { return -a; } \
    PTX T ptx_abs_##T(T a) { return fabs(a); } \
    PTX T ptx_min_##T(T a, T b) { return fmin(a, b); } \
    PTX T ptx_max_##T(T a, T b) { return fmax(a, b); } \
    PTX T ptx_rsqrt_##T(T a) { return 1 / sqrt(a); } \
    PTX T ptx_copysign_##T(T sign, T size) { return copysign(size, sign); } \
    PTX pred ptx_testp_finite_##T(T a) { return isfinite(a); } \
    PTX pred ptx_testp_infinite_##T(T a) { return isinf(a); } \
    PTX pred ptx_testp_number_##T(T a) { return !isnan(a); } \
    PTX pred ptx_testp_notanumber_##T(T a) { return isnan(a); } \
    PTX pred ptx_testp_normal_##T(T a) { return isnormal(a) || a == 0; } \
    PTX pred ptx_testp_subnormal_##T(T a) { return isfinite(a) && !ptx_testp_normal_##T(a); }
REAL(f32, f, __fmaf) REAL(f64, d, __fma)

PTX f32 ptx_min_NaN_f32(f32 a, f32 b) { return isnan(a) || isnan(b) ? __uint_as_float(0x7fffffff) : fminf(a, b); }
PTX f32 ptx_max_NaN_f32(f32 a, f32 b) { return isnan(a) || isnan(b) ? __uint_as_float(0x7fffffff) : fmaxf(a, b); }
PTX f32 ptx_div_approx_f32(f32 a, f32 b) { return __fdividef(a, b); }
PTX f32 ptx_sin_f32(f32 a) { return sinf(a); }
PTX f32 ptx_cos_f32(f32 a) { return cosf(a); }
PTX f32 ptx_lg2_f32(f32 a) { return log2f(a); }
PTX f32 ptx_ex2_f32(f32 a) { return exp2f(a); }
PTX f32 ptx_tanh_f32(f32 a) { return tanhf(a); }

// 16-bit floats and their pairs. `two` is the extra suffix in the names of CUDA's functions on pairs.
#define HALF_UNARY(T, Half, name, function) PTX T ptx_##name##_##T(T a) { return AS(T, function(AS(Half, a))); }
#define HALF_BINARY(T, Half, name, function) \
    PTX T ptx_##name##_##T(T a, T b) { return AS(T, function(AS(Half, a), AS(Half, b))); }
#define HALF_TERNARY(T, Half, name, function) \
    PTX T ptx_##name##_##T(T a, T b, T c) { return AS(T, function(AS(Half, a), AS(Half, b), AS(Half, c))); }
#define HALF(T, Half, two) \
    HALF_UNARY(T, Half, neg, __hneg##two) \
    HALF_UNARY(T, Half, abs, __habs##two) \
    HALF_UNARY(T, Half, ex2, h##two##exp2) \
    HALF_UNARY(T, Half, tanh, h##two##tanh) \
    HALF_BINARY(T, Half, add, __hadd##two##_rn) \
    HALF_BINARY(T, Half, sub, __hsub##two##_rn) \
    HALF_BINARY(T, Half, mul, __hmul##two##_rn) \
    HALF_BINARY(T, Half, min, __hmin##two) \
    HALF_BINARY(T, Half, max, __hmax##two) \
    HALF_BINARY(T, Half, min_NaN, __hmin##two##_nan) \
    HALF_BINARY(T, Half, max_NaN, __hmax##two##_nan) \
    HALF_TERNARY(T, Half, fma, __hfma##two)
HALF(f16, __half, ) HALF(f16x2, __half2, 2) HALF(bf16, __nv_bfloat16, ) HALF(bf16x2, __nv_bfloat162, 2)

// `xorsign.abs` compares magnitudes. A result that is not a NaN gets the product of the signs.
#define XOR_SIGN(name, T, Bits, is_nan) \
    PTX T ptx_##name##_xorsign_abs_##T(T a, T b) { \
        T result = ptx_##name##_##T(ptx_abs_##T(a), ptx_abs_##T(b)); \
        Bits sign = (AS(Bits, a) ^ AS(Bits, b)) & (Bits)1 << (WIDTH<Bits> - 1); \
        return is_nan ? result : AS(T, (Bits)(AS(Bits, result) | sign)); \
    }
#define XOR_SIGN_OF_HALVES(name, T, Half) \
    XOR_SIGN(name, T, u16, __hisnan(AS(Half, result))) \
    PTX u32 ptx_##name##_xorsign_abs_##T##x2(u32 a, u32 b) { \
        return (u32)ptx_##name##_xorsign_abs_##T(a >> 16, b >> 16) << 16 | ptx_##name##_xorsign_abs_##T(a, b); \
    }
#define EXTREME_FORMS(name) \
    XOR_SIGN(name, f32, u32, isnan(result)) XOR_SIGN_OF_HALVES(name, f16, __half) XOR_SIGN_OF_HALVES(name, bf16, __nv_bfloat16) \
    PTX f32 ptx_##name##_f32(f32 a, f32 b, f32 c) { return ptx_##name##_f32(ptx_##name##_f32(a, b), c); } \
    PTX f32 ptx_##name##_abs_f32(f32 a, f32 b, f32 c) { return ptx_##name##_f32(fabsf(a), fabsf(b), fabsf(c)); }
EXTREME_FORMS(min) EXTREME_FORMS(max) EXTREME_FORMS(min_NaN) EXTREME_FORMS(max_NaN)

// A value of each floating type, as a float or a double.
static __device__ f32 value_of_f16(f16 a) { return __mesh_from_f16(a); }
static __device__ f32 value_of_bf16(bf16 a) { return __mesh_from_bf16(a); }
static __device__ f32 value_of_f32(f32 a) { return a; }
static __device__ f64 value_of_f64(f64 a) { return a; }
