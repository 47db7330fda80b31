// An N x N product as plain C: the baseline for the simulated ones. Compile it with -DN=SIZE.
#include <stdio.h>
static float a[N][N], b[N][N], c[N][N];

int main(int argc, char **argv) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) a[i][j] = (i + j) % 5 * argc, b[i][j] = (i - j) % 3;
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
    printf("%g\n", c[argc][N / 2]);
}
