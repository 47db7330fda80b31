// LLVM intrinsics that have no machine instruction. clang generates them from the __builtin functions that the C++
// library and portable programs use. The frontend calls __mesh_llvm_a_b for llvm.a.b.

template <class Number> struct Checked { Number value; bool overflowed; };

#define OF_EACH_WIDTH(bits, Unsigned, Signed) \
    DEFINE Unsigned __mesh_llvm_abs_i##bits(Signed a, bool) { return a < 0 ? -(Unsigned)a : a; } \
    DEFINE Unsigned __mesh_llvm_cttz_i##bits(Unsigned a, bool) { return a ? __ffsll(a) - 1 : bits; } \
    DEFINE Unsigned __mesh_llvm_fshl_i##bits(Unsigned high, Unsigned low, Unsigned n) { \
        return n % bits ? high << n % bits | low >> (bits - n % bits) : high; \
    } \
    DEFINE Unsigned __mesh_llvm_fshr_i##bits(Unsigned high, Unsigned low, Unsigned n) { \
        return n % bits ? low >> n % bits | high << (bits - n % bits) : low; \
    } \
    DEFINE Unsigned __mesh_llvm_bswap_i##bits(Unsigned a) { \
        Unsigned swapped = 0; \
        for (int shift = 0; shift < bits; shift += 8) swapped = swapped << 8 | (a >> shift & 255); \
        return swapped; \
    } \
    CHECKED(uadd, bits, Unsigned, a + b, value < a) \
    CHECKED(usub, bits, Unsigned, a - b, a < b) \
    CHECKED(umul, bits, Unsigned, (Half)a * b, bits < 64 ? (Half)a * b != value : __umul64hi(a, b) != 0) \
    CHECKED(sadd, bits, Signed, a + b, (value < a) != (b < 0)) \
    CHECKED(ssub, bits, Signed, a - b, (value > a) != (b < 0)) \
    CHECKED(smul, bits, Signed, a * b, bits < 64 ? (long long)a * b != value : __mul64hi(a, b) != -(value < 0))
#define CHECKED(name, bits, Number, result, overflowed) \
    DEFINE Checked<Number> __mesh_llvm_##name##_with_overflow_i##bits(Number a, Number b) { \
        Number value = result; \
        return {value, overflowed}; \
    }
OF_EACH_WIDTH(8, unsigned char, signed char)
OF_EACH_WIDTH(16, unsigned short, short)
OF_EACH_WIDTH(32, unsigned, int)
OF_EACH_WIDTH(64, unsigned long long, long long)

#define NARROW(bits, Unsigned) \
    DEFINE Unsigned __mesh_llvm_ctpop_i##bits(Unsigned a) { return __popc(a); } \
    DEFINE Unsigned __mesh_llvm_ctlz_i##bits(Unsigned a, bool) { return __clz(a) - (32 - bits); } \
    DEFINE Unsigned __mesh_llvm_bitreverse_i##bits(Unsigned a) { return __brev(a) >> (32 - bits); }
NARROW(8, unsigned char)
NARROW(16, unsigned short)

// The bits of `classes` are, from the lowest: signalling and quiet NaNs; negative infinite, normal, subnormal and zero;
// and then the positive ones in reverse.
template <class Real> static __device__ bool is_of_class(Real a, int classes) {
    if (isnan(a)) return classes & 3;
    int size = isinf(a) ? 3 : isnormal(a) ? 2 : a != 0;
    return classes >> (signbit(a) ? 5 - size : 6 + size) & 1;
}
DEFINE bool __mesh_llvm_is_fpclass_f32(float a, int classes) { return is_of_class(a, classes); }
DEFINE bool __mesh_llvm_is_fpclass_f64(double a, int classes) { return is_of_class(a, classes); }
