// A struct argument of 16 KB is copied by one instruction, and not by code for each word.
#include <stdio.h>
struct Bag { int item[4000]; };
__global__ void count(const Bag bag) { int s = 0; for (int k = 0; k < 4000; k++) s += bag.item[k]; printf("%d\n", s); }
int main() { static Bag bag; for (int &x : bag.item) x = 1; count<<<1, 1>>>(bag); cudaDeviceSynchronize(); }
