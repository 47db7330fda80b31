// The modifiers that mean the same for every instruction. The importer passes each operand of an instruction with
// `.ftz` through `modifier_ftz_TYPE`, and its result through the function of each of its modifiers. See ptx.cu.

HELPER f32 modifier_ftz_f32(f32 a) { return fabsf(a) < __FLT_MIN__ ? copysignf(0, a) : a; }
HELPER f64 modifier_ftz_f64(f64 a) { return fabs(a) < __DBL_MIN__ ? copysign(0.0, a) : a; }
HELPER f32 modifier_sat_f32(f32 a) { return __saturatef(a); }
HELPER f64 modifier_sat_f64(f64 a) { return fmin(fmax(a, 0.0), 1.0); }
HELPER s32 modifier_relu_s32(s32 a) { return max(a, 0); }
HELPER u32 modifier_relu_s16x2(u32 a) { return __vmaxs2(a, 0); }

#define PAIR_MODIFIER(name, T) \
    HELPER u32 modifier_##name##_##T##x2(u32 a) { return (u32)modifier_##name##_##T(a >> 16) << 16 | modifier_##name##_##T(a); }
// `infinity` is also the mask of the exponent.
#define HALF_MODIFIERS(T, Half, infinity) \
    HELPER T modifier_ftz_##T(T a) { return a & infinity ? a : a & 0x8000; } \
    HELPER T modifier_sat_##T(T a) { return AS(T, __mesh_half_to_unit(AS(Half, a))); } \
    HELPER T modifier_relu_##T(T a) { return AS(T, __hmax_nan(AS(Half, a), AS(Half, (T)0))); } \
    HELPER T modifier_satfinite_##T(T a) { return a - ((a & 0x7fff) == infinity); } \
    PAIR_MODIFIER(ftz, T) PAIR_MODIFIER(sat, T) PAIR_MODIFIER(relu, T) PAIR_MODIFIER(satfinite, T)
HALF_MODIFIERS(f16, __half, 0x7c00)
HALF_MODIFIERS(bf16, __nv_bfloat16, 0x7f80)

// A conversion to one of these types gives a NaN no sign.
HELPER tf32 modifier_relu_tf32(tf32 a) { return (s32)a < 0 ? 0 : a; }
HELPER tf32 modifier_satfinite_tf32(tf32 a) { return (a & 0x7fffffff) == 0x7f800000 ? a - 0x2000 : a; }
HELPER u16 modifier_relu_e4m3x2(u16 a) { return (a & 0x8000 ? 0 : a & 0xff00) | (a & 0x80 ? 0 : a & 0xff); }
HELPER u16 modifier_relu_e5m2x2(u16 a) { return modifier_relu_e4m3x2(a); }
