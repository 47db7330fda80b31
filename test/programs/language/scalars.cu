// Integer widths and promotions, floats, bool, enums and conversions.
#include "../both.h"
#include <limits.h>
#include <stdint.h>

enum Colour { RED, GREEN = 5, BLUE };
enum class Small : unsigned char { LOW = 1, HIGH = 200 };
enum Negative { BELOW = -3, ABOVE = 1 << 20 };

template <class T> BOTH void arithmetic(T a, T b) {
    T c = a;
    c += b, c *= 3, c -= 1, c /= 2, c %= 100, c <<= 1, c |= 1, c ^= 6, c &= 0x7f, c >>= 1;
    SHOW(T(a + b), a - b, T(a * b), a / b, a % b, a < b, a >= b, ~a, -b, !a, a >> 2, c, sizeof(a + b));
}

BOTH void cases(int one) {
    arithmetic<signed char>(-100 * one, 7);
    arithmetic<unsigned char>(200 * one, 77);
    arithmetic<short>(-3000 * one, 11);
    arithmetic<unsigned short>(30000 * one, 999);
    arithmetic<int>(-123456 * one, 789);
    arithmetic<unsigned>(4000000000u * one, 12345);
    arithmetic<long long>(-1234567890123ll * one, 1000003);
    arithmetic<unsigned long long>(0xfedcba9876543210ull * one, 0x123456789ull);
    SHOW(-one < 1u, -one < 1l, (unsigned char)-one + 1, (char)(200 * one), (short)(70000 * one), 'a' + one);
    SHOW(INT_MIN / (one + 1), INT_MIN % (one + 6), LLONG_MIN / (one * 7), UINT_MAX / (one * 3u), 1ll << 40 * one);
    int n = -1000 * one;
    SHOW(n / 7, n % 7, n / 8, n % 8, n / -3, (unsigned)n / 7, (unsigned)n % 1000, (long long)n / 16, (long long)n % 16);

    bool flag = 256 * one;
    flag += 2;
    char c = 100;
    c += 1.9f * one;
    unsigned char wraps = 255;
    wraps++;
    float f = 16777216 * one;
    f++;
    SHOW(flag, flag + flag, c, wraps, f, (bool)(0.1 * one), (bool)(float)(one - 1));
    SHOW((int)(-2.7f * one), (unsigned)(3e9 * one), (long long)(-1e15 * one), (unsigned long long)(1.5e19 * one) >> 8);
    SHOW((float)(16777217 * one), (double)(0xffffffffu * one), (float)(~0ull * one), (double)(LLONG_MIN * one));
    SHOW(1.0f / 3 * one, 1.0 / 3 * one, (float)(0.1 * one) == 0.1, 1e-40f * one, -0.0 * one, 7 / 2 * 2.0 * one);
    float nan = (one - 1.0f) / (one - 1.0f), infinity = 1 / (one - 1.0f);
    SHOW(nan == nan, nan != nan, nan < 1, nan >= 1, !(nan <= 1), infinity > 1e38f, (bool)nan);

    Colour colour = Colour(GREEN + one);
    Small small = one ? Small::HIGH : Small::LOW;
    SHOW(colour == BLUE, colour * 2, (int)small, sizeof small, BELOW * one, ABOVE, small > Small::LOW);
    int i = one, j = (i++, i++, i);
    int before = i--, after = --i;
    SHOW(j, before, after, i ? j : -j, one && 0, one || i++, i, 0x10 + 010 + 0b11 + 1'000, '\377', sizeof(long));
}
