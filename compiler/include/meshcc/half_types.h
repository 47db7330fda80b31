// A float of 16 bits, and a pair of them. See half_family.h.
struct alignas(2) __MESH_HALF_RAW { unsigned short x; };
struct alignas(4) __MESH_PAIR_RAW { unsigned short x, y; };

#define __MESH_IF_INTEGER template <class _Tp, class = typename __mesh_if_integer<_Tp>::type>
struct alignas(2) __MESH_HALF {
    unsigned short __x;  // its bits; libcu++ knows this name
    __MESH_HALF() = default;
    __MESH_BOTH constexpr __MESH_HALF(__MESH_HALF_RAW __raw) : __x(__raw.x) {}
    __MESH_BOTH __MESH_HALF(float __a) : __x(__MESH_OF_FORMAT(__mesh_to_, )(__a)) {}
    __MESH_BOTH __MESH_HALF(double __a) : __MESH_HALF(__mesh_rounded_to_odd(__a)) {}
    __MESH_IF_INTEGER __MESH_BOTH __MESH_HALF(_Tp __a) : __MESH_HALF(__MESH_OF_FORMAT(__mesh_integer_for_, )(__a)) {}
    // Only one conversion is implicit, so that mixed half and float arithmetic is done in float, and is not ambiguous.
    __MESH_BOTH operator float() const { return __MESH_OF_FORMAT(__mesh_from_, )(__x); }
    __MESH_BOTH operator __MESH_HALF_RAW() const { return {__x}; }
    __MESH_BOTH explicit operator bool() const { return __x & 0x7fff; }
    __MESH_IF_INTEGER __MESH_BOTH explicit operator _Tp() const { return __mesh_saturated<_Tp>(__MESH_OF_FORMAT(__mesh_from_, )(__x)); }
    // A volatile half is read and written via __MESH_HALF_RAW.
    template <int = 0> __MESH_BOTH operator __MESH_HALF_RAW() const volatile { return {__x}; }
    template <int = 0> __MESH_BOTH volatile __MESH_HALF &operator=(__MESH_HALF_RAW __raw) volatile {
        __x = __raw.x;
        return *this;
    }
};
struct alignas(4) __MESH_PAIR {
    __MESH_HALF x, y;
    __MESH_PAIR() = default;
    __MESH_BOTH constexpr __MESH_PAIR(__MESH_HALF __low, __MESH_HALF __high) : x(__low), y(__high) {}
    __MESH_BOTH constexpr __MESH_PAIR(__MESH_PAIR_RAW __raw) : x(__MESH_HALF_RAW{__raw.x}), y(__MESH_HALF_RAW{__raw.y}) {}
    __MESH_BOTH operator __MESH_PAIR_RAW() const { return {x.__x, y.__x}; }
};

#define __MESH_FROM_BITS(__bits) __MESH_HALF(__MESH_HALF_RAW{(unsigned short)(__bits)})
__MESH_INLINE unsigned short __MESH_NAMED(__, _as_ushort)(__MESH_HALF __a) { return __a.__x; }
__MESH_INLINE short __MESH_NAMED(__, _as_short)(__MESH_HALF __a) { return __a.__x; }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__ushort_as_, )(unsigned short __a) { return __MESH_FROM_BITS(__a); }
__MESH_INLINE __MESH_HALF __MESH_NAMED(__short_as_, )(short __a) { return __MESH_FROM_BITS(__a); }
