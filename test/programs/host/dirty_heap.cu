// A process starts with zero pages. C does not promise that, but benchmark programs lean on it.
#include <stdio.h>
#include <stdlib.h>
int main() {
    long nonzero = 0;
    for (int round = 0; round < 8; round++) {
        volatile unsigned *fresh = (unsigned *)malloc(16384);
        for (int w = 0; w < 4096; w++) nonzero += fresh[w] != 0;
    }
    printf("nonzero words: %ld\n", nonzero);
}
