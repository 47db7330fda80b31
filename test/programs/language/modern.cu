// WITH: -std=c++20
#include "../both.h"
#include <algorithm>
#include <array>
#include <bit>
#include <compare>
#include <concepts>
#include <limits>
#include <stdarg.h>
#include <tuple>

struct Base {
    int tag = 1;
    BOTH virtual int value() const { return tag; }
    BOTH virtual ~Base() {}
};
struct Left : virtual Base { BOTH int value() const override { return 10 * tag; } };
struct Right : virtual Base { int extra = 7; BOTH virtual int more() const { return extra + value(); } };
struct Diamond : Left, Right {
    int *deaths;
    BOTH Diamond(int *deaths) : deaths(deaths) { tag = 3; }
    BOTH ~Diamond() { ++*deaths; }
};

struct Version {
    int high, low;
    BOTH auto operator<=>(const Version &) const = default;
    BOTH int sum(int more) const { return high + low + more; }
};
struct __attribute__((packed)) Packed { char first; int second; long long third; };
struct Bits { unsigned a : 3, b : 17; int c : 4; };
template <class T> constexpr T third = T(1) / 3;
template <std::integral... T> BOTH auto total(T... parts) { return (parts + ...); }

BOTH double mean(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = va_arg(list, int);
    for (int k = 1; k < count; k++) sum += va_arg(list, double);
    va_end(list);
    return sum / count;
}

BOTH void wide(int one) {
    unsigned __int128 big = ((unsigned __int128)0x0123456789abcdef * one << 64) + 0xfedcba9876543210;
    __int128 negative = -(__int128)big / (1000003 * one);
    SHOW(big * big >> 64, big * big, big / 0x1234567890123 >> 64, big % 0x1234567890123, negative >> 70, negative % 977);
    SHOW(negative < 0, big > (unsigned __int128)negative, (double)big, (float)negative, (__int128)(-1e30 * one) >> 64);
}

BOTH void cases(int one) {
    int deaths = 0;
    Right *right = new Diamond(&deaths);
    SHOW(right->more(), static_cast<Base *>(right)->value());
    delete right;
    int *numbers = new int[4 + one]{1, 2, 3};
    SHOW(deaths, numbers[2], numbers[4]);
    delete[] numbers;

    auto [high, low] = Version{.high = one, .low = 2};
    int (Version::*method)(int) const = &Version::sum;
    int Version::*field = one ? &Version::low : &Version::high;
    SHOW(Version{high, low} < Version{1, 3}, (Version{4, 5}.*method)(one), Version{4, 5}.*field);

    auto scale = [by = 3 * one]<class T>(T value) { return value * by; };
    SHOW(scale(2), scale(0.5), third<float>, total(one, 2L, 'a'), mean(3, one, 2.5, 5.5));

    std::array<int, 3> three{5, one, 3};
    auto [letter, real] = std::make_tuple('x', 1.5f * one);
    SHOW(std::min(three[0], three[1]), std::clamp(9, 0, three[2]), letter, real, std::numeric_limits<short>::max());
    SHOW(std::popcount(255u * one), std::countr_zero(40u * one), std::rotl(0x80000001u * one, 4), std::bit_cast<int>(real));

    Packed packed[2] = {{1, 2, 3}, {4, 5, 6}};
    Bits bits = {5, 100000, -3};
    packed[one].third <<= 40, bits.b += one, bits.c -= one;
    SHOW(packed[one].second, packed[one].third, bits.a, bits.b, bits.c);
    wide(one);
}
