// Conversions of a 16-bit float in each rounding mode, and the packing and unpacking of pairs. See half_family.h.

// Rounds down for a `__direction` of -1, and up for 1. The next half away from zero has the next bit pattern.
#define __MESH_TOWARDS __MESH_OF_FORMAT(__mesh_, _towards)
__MESH_INLINE __MESH_HALF __MESH_TOWARDS(float __a, int __direction) {
    __MESH_HALF __near = __a;
    bool __steps = __direction < 0 ? (float)__near > __a : (float)__near < __a;
    bool __outwards = (__direction < 0) == (__near.__x >> 15);
    return __MESH_FROM_BITS(__near.__x + (__steps ? (__outwards ? 1 : -1) : 0));
}
#define __MESH_TO_HALF(__name, _From, __as_float)                                                                      \
    __MESH_INLINE __MESH_HALF __MESH_NAMED(__name##2, _rn)(_From __a) { return __a; }                                  \
    __MESH_INLINE __MESH_HALF __MESH_NAMED(__name##2, _rd)(_From __a) { return __MESH_TOWARDS(__as_float(__a), -1); }  \
    __MESH_INLINE __MESH_HALF __MESH_NAMED(__name##2, _ru)(_From __a) { return __MESH_TOWARDS(__as_float(__a), 1); }   \
    __MESH_INLINE __MESH_HALF __MESH_NAMED(__name##2, _rz)(_From __a) { return __MESH_TOWARDS(__as_float(__a), __a < 0 ? 1 : -1); }
#define __MESH_HALF_AND_INTEGER(__name, _Tp)                                                                           \
    __MESH_TO_HALF(__##__name, _Tp, __MESH_OF_FORMAT(__mesh_integer_for_, ))                                           \
    __MESH_INLINE _Tp __MESH_NAMED(__, 2##__name##_rn)(__MESH_HALF __a) { return __mesh_saturated<_Tp>(rintf(__a)); }  \
    __MESH_INLINE _Tp __MESH_NAMED(__, 2##__name##_rd)(__MESH_HALF __a) { return __mesh_saturated<_Tp>(floorf(__a)); } \
    __MESH_INLINE _Tp __MESH_NAMED(__, 2##__name##_ru)(__MESH_HALF __a) { return __mesh_saturated<_Tp>(ceilf(__a)); }  \
    __MESH_INLINE _Tp __MESH_NAMED(__, 2##__name##_rz)(__MESH_HALF __a) { return __mesh_saturated<_Tp>(__a); }
__MESH_TO_HALF(__float, float, float)
__MESH_HALF_AND_INTEGER(short, short)
__MESH_HALF_AND_INTEGER(ushort, unsigned short)
__MESH_HALF_AND_INTEGER(int, int)
__MESH_HALF_AND_INTEGER(uint, unsigned)
__MESH_HALF_AND_INTEGER(ll, long long)
__MESH_HALF_AND_INTEGER(ull, unsigned long long)
__MESH_INLINE signed char __MESH_NAMED(__, 2char_rz)(__MESH_HALF __a) { return __mesh_saturated<signed char>(__a); }
__MESH_INLINE unsigned char __MESH_NAMED(__, 2uchar_rz)(__MESH_HALF __a) { return __mesh_saturated<unsigned char>(__a); }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__float2, )(float __a) { return __a; }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__double2, )(double __a) { return __a; }
__MESH_INLINE float __MESH_NAMED(__, 2float)(__MESH_HALF __a) { return __a; }

__MESH_INLINE __MESH_PAIR __MESH_NAMED(make_, 2)(__MESH_HALF __low, __MESH_HALF __high) { return {__low, __high}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__halves2, 2)(__MESH_HALF __low, __MESH_HALF __high) { return {__low, __high}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__float2, 2_rn)(float __a) { return {__a, __a}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__floats2, 2_rn)(float __low, float __high) { return {__low, __high}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__float22, 2_rn)(float2 __a) { return {__a.x, __a.y}; }
__MESH_INLINE __MESH_PAIR __lowhigh2highlow(__MESH_PAIR __a) { return {__a.y, __a.x}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__low2, 2)(__MESH_PAIR __a) { return {__a.x, __a.x}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__high2, 2)(__MESH_PAIR __a) { return {__a.y, __a.y}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__lows2, 2)(__MESH_PAIR __a, __MESH_PAIR __b) { return {__a.x, __b.x}; }
__MESH_INLINE __MESH_PAIR __MESH_NAMED(__highs2, 2)(__MESH_PAIR __a, __MESH_PAIR __b) { return {__a.y, __b.y}; }
__MESH_INLINE float2 __MESH_NAMED(__, 22float2)(__MESH_PAIR __a) { return {__a.x, __a.y}; }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__low2, )(__MESH_PAIR __a) { return __a.x; }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__high2, )(__MESH_PAIR __a) { return __a.y; }
__MESH_INLINE float __low2float(__MESH_PAIR __a) { return __a.x; }
__MESH_INLINE float __high2float(__MESH_PAIR __a) { return __a.y; }
