// The SIMD intrinsics, dot products, and the rarer bit and math functions. The values are worked from their definitions.
#include "../check.h"
#include <cuComplex.h>
#include <math_constants.h>

// The bytes of a are 127, -128, -1 and 1 from the top, and those of b are 1, -1, 2 and -2.
__global__ void bytes(unsigned a, unsigned b) {
    CHECK(__vadd4(a, b) == 0x807f01ff && __vaddss4(a, b) == 0x7f8001ff && __vaddus4(a, b) == 0x80ffffff);
    CHECK(__vsub4(a, b) == 0x7e81fd03 && __vsubss4(a, b) == 0x7e81fd03 && __vsubus4(a, b) == 0x7e00fd00);
    CHECK(__vneg4(a) == 0x818001ff && __vnegss4(a) == 0x817f01ff && __vabs4(a) == 0x7f800101 && __vabsss4(a) == 0x7f7f0101);
    CHECK(__vavgs4(a, b) == 0x40bf01ff && __vavgu4(a, b) == 0x40c08180 && __vhaddu4(a, b) == 0x40bf807f);
    CHECK(__vabsdiffs4(a, b) == 0x7e7f0303 && __vabsdiffu4(a, b) == 0x7e7ffdfd && __vsads4(a, b) == 259 && __vsadu4(a, b) == 759);
    CHECK(__vmaxs4(a, b) == 0x7fff0201 && __vmaxu4(a, b) == 0x7ffffffe && __vmins4(a, b) == 0x0180fffe && __vminu4(a, b) == 0x01800201);
    CHECK(__vcmpgts4(a, b) == 0xff0000ff && __vcmpgtu4(a, b) == 0xff00ff00 && __vsetles4(a, b) == 0x00010100 && __vsetleu4(a, b) == 0x00010001);
    CHECK(__vcmpeq4(a, a ^ 256) == 0xffff00ff && __vsetne4(a, a ^ 256) == 0x100 && __vcmpgeu4(a, a) == ~0u && __vcmplts4(a, a) == 0);
    CHECK(__dp4a((int)a, (int)b, 10) == 10 + 127 + 128 - 2 - 2 && __dp4a(a, b, 0u) == 127 + 128 * 255 + 255 * 2 + 254);
    CHECK(__dp4a(make_char4(1, -2, 3, 4), make_char4(5, 6, 7, -8), 0) == -18);
}

// The halves of a are 32,640 and -255, and those of b are 511 and 766.
__global__ void halves(unsigned a, unsigned b) {
    CHECK(__vadd2(a, b) == 0x817f01ff && __vaddss2(a, b) == 0x7fff01ff && __vaddus2(a, b) == 0x817fffff && __vsubus2(b, a) == 0);
    CHECK(__vabs2(a) == 0x7f8000ff && __vmins2(a, b) == 0x01ffff01 && __vcmpltu2(b, a) == ~0u && __vsetlts2(b, a) == 0x10000);
    CHECK(__vsads2(a, b) == 32129 + 1021 && __vavgs2(a, b) == 0x40c00100 && __vnegss2(0x80000001) == 0x7fffffff);
    CHECK(__dp2a_lo((int)a, (int)b, 1) == 1 + -255 * -2 + 32640 * 2 && __dp2a_hi((int)a, (int)b, 0) == 255 + 32640);
}

__host__ __device__ void of_three(int one) {
    bool high, low;
    CHECK(__vimax3_s32(-one, -5, -3) == -1 && __vimax3_s32_relu(-one, -5, -3) == 0 && __vimax3_u32(-one, 5, 3) == ~0u);
    CHECK(__vimin3_s32(one, -5, 3) == -5 && __vimin3_s32_relu(one, 5, 3) == 1 && __vimin_s32_relu(-one, 4) == 0 && __vimax_s32_relu(one, 4) == 4);
    CHECK(__vimax3_s16x2(0xffff0000 + one, 0xfffe0005, 0x8000ffff) == 0xffff0005 && __vimin3_u16x2(one, 0x10005, 0x20000) == 0);
    CHECK(__viaddmax_s32(one, 2, 4) == 4 && __viaddmin_s32(one, 2, 4) == 3 && __viaddmax_u32(-one, 2, 0) == 1 && __viaddmin_s32_relu(one, -9, 4) == 0);
    CHECK(__viaddmax_s16x2(0x7fff0000 + one, 0x00010002, 0xffff0001) == 0xffff0003 && __vimax_s16x2_relu(0xffff0000 + one, 0xfffe0002) == 2);
    CHECK(__vibmax_s32(one, 1, &low) == 1 && low && __vibmin_u32(-one, 1, &low) == 1 && !low);
    CHECK(__vibmax_s16x2(0xffff0006 + one, 0x00010005, &high, &low) == 0x00010007 && !high && low);
}

__device__ bool near(double got, double wanted) { return fabs(got - wanted) <= 4e-15 * fabs(wanted); }

__global__ void others(int one, int *memory) {
    of_three(one);
    CHECK(__fns(0xaaaaaaaa, 3 * one, 1) == 3 && __fns(0xaaaaaaaa, 3 * one, -1) == 3 && __fns(0xaaaaaaaa, 2 * one, 1) == 3);
    CHECK(__fns(0xaaaaaaaa, 2 * one, -1) == 1 && __fns(0xaaaaaaaa, 2 * one, 3) == 7 && __fns(0xaaaaaaaa, 2 * one, 0) == ~0u && __fns(6, 0, 3 * one) == ~0u);
    CHECK(__funnelshift_lc(1, 2, 39 + one) == 1 && __funnelshift_rc(1, 2, 39 + one) == 2 && __nv_bswap32(one) == 1 << 24);
    __shared__ int shared;
    CHECK(__isShared(&shared) && __isLocal(&one) && __isGlobal(memory) && !__isGlobal(&shared) && __ldcv(memory) == 0);
    double parts[] = {3. * one, 4, 12};
    CHECK(norm(3, parts) == 13 && rnorm(2, parts) == 0.2 && rnorm4d(one, 1, 1, 1) == 0.5 && ullmax(one, -1) == ~0ull);
    // Abramowitz and Stegun, tables 9.8 and 9.11.
    CHECK(near(cyl_bessel_i0(1. * one), 1.2660658777520084) && near(cyl_bessel_i1(-1. * one), -0.5651591039924851));
    CHECK(near(cyl_bessel_i0(50. * one), 2.9325537838493362e20) && near(cyl_bessel_i1(10. * one), 2670.988303701255));
    CHECK(sizeof(cospi(1.f)) == 4 && sizeof(erfcx(1.f)) == 4 && sizeof(normcdfinv(.5f)) == 4 && sizeof(sinpi(one)) == 8);
    cuDoubleComplex quotient = cuCdiv(make_cuDoubleComplex(-5e300 * one, 1e301), make_cuDoubleComplex(3e300, 4e300));
    CHECK(near(cuCreal(quotient), 1) && near(cuCimag(quotient), 2) && cuCabsf(make_cuComplex(3 * one, 4)) == 5 && CUDART_L2E_F == (float)M_LOG2E);
}

int main(int argc, char **) {
    bytes<<<1, 1>>>(0x7f80ff01, 0x01ff02fe);
    halves<<<1, 1>>>(0x7f80ff01, 0x01ff02fe);
    others<<<1, 1>>>(argc, managed<int>(1));
    of_three(argc);
    return done();
}
