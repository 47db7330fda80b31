// It changes its folder before it ends.
#include <stdio.h>
extern "C" int chdir(const char *);
__global__ void greet() { printf("hello\n"); }
int main() { chdir("inner"); greet<<<1, 1>>>(); cudaDeviceSynchronize(); }
