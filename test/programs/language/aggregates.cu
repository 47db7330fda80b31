// Structs, unions, bit-fields, arrays, initialiser lists and pointers.
#include "../both.h"
#include <stddef.h>
#include <string.h>

struct Point { short x, y; };
struct Mixed { char tag; double weight; Point corners[2]; int *link; char last; };
union Bits { float f; unsigned u; unsigned char bytes[4]; };
struct Flags { unsigned low : 3; int middle : 7; unsigned : 0; bool on : 1; long long wide : 40; };
struct Tagged { int kind; union { int i; float f; struct { short a, b; }; }; };
#pragma pack(push, 1)
struct Packed { char c; int i; double d; };
#pragma pack(pop)
struct alignas(16) Wide { float v[3]; };
struct Large { int values[50]; };

BOTH Mixed scaled(Mixed m, int by) { m.weight *= by, m.corners[1].y *= by; return m; }
BOTH Large counted(int from) { Large l; for (int i = 0; i < 50; i++) l.values[i] = from + i; return l; }
BOTH int trace(int m[][3], int n) { int t = 0; for (int i = 0; i < n; i++) t += m[i][i]; return t; }
BOTH int length(const char *s) { const char *p = s; while (*p) ++p; return p - s; }

BOTH void cases(int one) {
    int target = 9;
    Mixed m = {'m', 1.5, {{1, 2}, {3, 4}}, &target}, n = scaled(m, 3 * one);
    *n.link += one;
    SHOW(m.weight, n.weight, n.corners[one].y, n.last, target, sizeof m, offsetof(Mixed, link), alignof(Wide));
    m = n, m.corners[0] = m.corners[one];
    SHOW(m.corners[0].x, scaled(m, 2).corners[1].y, counted(one).values[49], (one ? m : n).tag);

    Bits bits;
    bits.f = 1.5f * one, bits.bytes[one] = 0x12;
    Flags flags = {9, -5 * one, true, -(1ll << 35)};
    flags.low += 7, flags.middle *= 20, flags.wide >>= 3;
    Tagged tagged = {1, {0x00020001 * one}};
    SHOW(bits.u, flags.low, flags.middle, flags.on, flags.wide, sizeof flags, tagged.a, tagged.b);
    Packed packed[2] = {{1, 2, 3.5}, {4, 5, 6.5}};
    packed[one].i += 10, packed[one].d *= packed[0].i;
    SHOW(sizeof packed, packed[1].i, packed[1].d);

    int grid[3][3] = {{1, 2}, {3, 4, 5}}, flat[2][2] = {7, 8, 9}, cube[2][3][4] = {}, (*row)[3] = grid + one;
    cube[one][2][3] = 6, grid[2][2] = 10;
    SHOW(trace(grid, 3), flat[one][0], flat[one][one], (*row)[2], row[-1][1], (&cube[0][0][0])[23], sizeof cube[0]);
    char word[8] = "mesh", names[][4] = {"ab", "cde"};
    word[4] = names[one][2];
    SHOW((const char *)word, length(word), sizeof names, "a\tb\0c"[4 * one], length("x" "yz"));

    Large large = counted(5), copy = large;
    int *first = large.values, *last = &large.values[49], **indirect = &first;
    *(*indirect)++ = -1;
    SHOW(last - first, first < last, 2[first], copy.values[0], large.values[0], (char *)last - (char *)first);
    memset(copy.values + 2, 0xff, 4 * one), memcpy(copy.values + 10, large.values, 12), memcpy(word, "PE", one + 1);
    Point designated = {.y = 4};
    SHOW(copy.values[2], copy.values[3], copy.values[11], (const char *)word, designated.x, designated.y);
}
