// Programs use names that one standard header happens to bring in with it.
#include <cstdio>
#include <random>
template <class T> T pass(T &&v) { return std::forward<T>(v); }
int main() { printf("%d %d\n", std::min(2, 9), pass(5)); }
