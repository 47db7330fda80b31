// Members, constructors, destructors, operators and single inheritance.
#include "../both.h"

struct Log { long long order = 0; BOTH void note(int digit) { order = order * 10 + digit; } };

class Guard {
    Log &log;
    int digit;

  public:
    BOTH Guard(Log &log, int digit) : log(log), digit(digit) { log.note(digit); }
    BOTH Guard(const Guard &other) : log(other.log), digit(other.digit + 1) { log.note(9); }
    BOTH ~Guard() { log.note(digit); }
    BOTH int value() const { return digit; }
};
struct Pair { Guard first, second; BOTH Pair(Log &log) : first(log, 1), second(log, 2) {} };
BOTH int by_value(Guard g) { return g.value(); }
BOTH int early(Log &log, int n) {
    Guard outer(log, 1);
    for (int i = 0; i < 3; i++) {
        Guard inner(log, 2 + i);
        if (i == 0) continue;
        if (i == n) return i;
    }
    return -1;
}

struct Complex {
    float re = 0, im = 0;
    Complex() = default;
    BOTH Complex(float re, float im = 0) : re(re), im(im) {}
    BOTH Complex operator*(const Complex &o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
    BOTH Complex &operator+=(const Complex &o) { re += o.re, im += o.im; return *this; }
    BOTH Complex operator-() const { return Complex(-re, -im); }
    BOTH float &operator[](int i) { return i ? im : re; }
    BOTH float operator()(float t) const { return re + im * t; }
    BOTH explicit operator bool() const { return re != 0 || im != 0; }
    BOTH Complex operator++(int) { Complex old = *this; re++; return old; }
    BOTH friend Complex operator+(Complex a, const Complex &b) { return a += b; }
    BOTH static Complex unit() { return Complex(0, 1); }
};
BOTH bool operator==(const Complex &a, const Complex &b) { return a.re == b.re && a.im == b.im; }

struct Shape {
    static const int SIDES = 4;
    int width, height;
    BOTH Shape(int width, int height) : width(width), height(height) {}
    BOTH Shape() : Shape(2, 3) {}
    BOTH int area() const { return width * height; }
};
struct Box : Shape {
    char depth;
    BOTH Box(int side) : Shape(side, side), depth(side) {}
    BOTH Box() : depth(7) {}
    BOTH int area() const { return 6 * Shape::area(); }
};
BOTH int flat_area(const Shape &s) { return s.area(); }

struct Counted {
    int copies = 0;
    Counted() = default;
    BOTH Counted(const Counted &o) : copies(o.copies + 1) {}
    BOTH Counted &operator=(const Counted &o) { copies = o.copies + 10; return *this; }
};
struct Holder { int id; Counted inner[2]; };
struct Handle { Box *box; BOTH Box *operator->() const { return box; } BOTH operator int() const { return box->depth; } };

BOTH void cases(int one) {
    Log a, b, c, d;
    { Pair pair(a); Guard third(a, 3); }
    int left = early(b, one);
    { Guard g(c, 4); by_value(g); }
    { const Guard &kept = Guard(d, 5); d.note(0); if (one > 1 && Guard(d, 6).value()) d.note(7); }
    SHOW(a.order, b.order, left, c.order, d.order);

    Complex z(1, 2 * one), w = z * z + 3.0f, zero, many[3] = {z};
    z[one] += 4, z += -Complex::unit();
    Complex old = z++;
    SHOW(w.re, w.im, z(2), old.re, (bool)zero, z ? 1 : 0, many[one] == zero, many[0].im);

    Box box(3 * one), boxes[2];
    Shape sliced = box;
    Handle handle{&boxes[one]};
    SHOW(box.area(), flat_area(box), sliced.width, handle->area(), handle + 1, Shape::SIDES, sizeof box);

    Holder first = {1}, second = first, third;
    third = second;
    SHOW(second.inner[1].copies, third.inner[0].copies, third.id);
}
