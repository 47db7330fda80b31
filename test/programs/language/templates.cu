// Templates, references, overloads, namespaces, auto, constexpr, default arguments, range-for and lambdas.
#include "../both.h"

namespace geometry {
constexpr int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
constexpr float HALF = 0.5f;
namespace detail { template <class T> BOTH T square(T v) { return v * v; } }
template <class T, int N> struct Vector {
    T at[N];
    static constexpr int size = N;
    BOTH T dot(const Vector &o) const { T s = T(); for (int i = 0; i < N; i++) s += at[i] * o.at[i]; return s; }
    template <class U> BOTH Vector<U, N> as() const { Vector<U, N> r; for (int i = 0; i < N; i++) r.at[i] = at[i]; return r; }
    BOTH T *begin() { return at; }
    BOTH T *end() { return at + N; }
};
}  // namespace geometry
namespace { template <int N> struct Power { enum { value = 2 * Power<N - 1>::value }; }; template <> struct Power<0> { enum { value = 1 }; }; }
template <class T> using Triple = geometry::Vector<T, 3>;
template <class T> struct Name { BOTH static const char *get() { return "other"; } };
template <class T> struct Name<T *> { BOTH static const char *get() { return "pointer"; } };
template <class T> constexpr T third = T(1) / 3;

BOTH int kind(int) { return 1; }
BOTH int kind(float) { return 2; }
BOTH int kind(const int *) { return 3; }
BOTH int moved(const int &) { return 0; }
BOTH int moved(int &&) { return 1; }
BOTH int padded(int a, int b = 10, int c = sizeof(double)) { return a + b + c; }
BOTH int &larger(int &a, int &b) { return a > b ? a : b; }
template <class T, int N> BOTH int count(T (&)[N]) { return N; }
template <class... T> BOTH auto sum(T... v) { return (v + ... + 0) + sizeof...(v); }
template <bool Twice, class F> BOTH auto apply(F f, int v) -> decltype(f(v)) { if constexpr (Twice) return f(f(v)); else return f(v); }
template <int (*F)(int)> BOTH int through(int v) { return F(v); }
BOTH int negate(int v) { return -v; }
struct Scale { int by; BOTH int all(int a, int b) { auto f = [this](int v) { return v * by; }; return f(a) + f(b); } };

BOTH void cases(int one) {
    using namespace geometry;
    Triple<int> v = {{one, 2, 3}};
    constexpr int six = factorial(3);
    int sized[six] = {1, 2, 3};
    SHOW(v.dot(v), v.as<float>().dot({{HALF, 0, 1}}), detail::square(1.5 * one), v.size, count(sized), Power<5>::value);
    SHOW(Name<int>::get(), Name<char *>::get(), third<double>, kind('a'), kind(1.0f), kind(sized), moved(one), moved(2));

    int a = one, b = 5;
    larger(a, b) += 10;
    const double &converted = a;
    auto &alias = a;
    alias++;
    decltype(converted + b) mixed = converted + b;
    SHOW(a, b, converted, mixed, padded(1), padded(1, 2), sum(1, 2ll, one), through<negate>(b));

    int total = 0;
    for (int &each : sized) each += one;
    for (auto each : sized) total += each;
    for (const auto &each : v) { if (each == 2) continue; total += 100 * each; }
    SHOW(total);

    auto by_value = [=](int x) { return x + a + sized[1]; };
    auto by_reference = [&](int x) { return total += x; };
    auto counter = [n = one](int) mutable { return n++; };
    auto generic = [](auto x, auto y) { return x < y ? y : x; };
    auto nested = [&a, b](int x) { return [&](int y) { return a + b + x + y; }(1); };
    a = 100, counter(0);
    SHOW(by_value(1), apply<true>(by_reference, 1), counter(0), generic(2.5, one), nested(2), Scale{3}.all(1, 2));
    SHOW(apply<false>([](int x) { return x * 0.25f; }, 10), total);
}
