// A temporary lives as long as the reference that it is bound to.
#include <stdio.h>
#include <string>
const std::string &name = std::string(40, 'x');
const int &first(int k) { static const int &kept = k + 1; return kept; }
int scribble(int x) { volatile int a[50]; for (int i = 0; i < 50; i++) a[i] = x; return a[3]; }
struct D { int id; D(int i) : id(i) {} ~D() { *(volatile int *)&id = -9; } };
struct Holder { const D &r; };
struct Pair { D a[2]; };
int main(int argc, char **) {
    std::string other(40, 'y');
    printf("global %d %c\n", (int)name.size(), name[0] == 'x' ? 'x' : '?');
    int one = first(argc - 1); scribble(8);
    printf("static %d %d\n", one, first(5));
    Holder h{D(3)};                                printf("member %d\n", h.r.id);
    const D &c = static_cast<const D &>(D(4));     printf("cast %d\n", c.id);
    const D &e = Pair{{5, 6}}.a[1];                printf("element %d\n", e.id);
}
