// The statement that opens a switch runs, once.
#include <stdio.h>
int calls;
int next() { calls++; return 2; }
int main() {
    int x = 0;
    switch (x = next(); x) {
    case 0: printf("zero"); break;
    case 2: printf("two"); break;
    }
    printf(" x=%d calls=%d\n", x, calls);
}
