// Loops, switch, goto, recursion and function pointers.
#include "../both.h"

BOTH int classify(int n) {
    int total = 0;
    switch (n) {
        default: total += 1000;
        case -1: total += 1; break;
        case 2:
        case 3: { int inner = n * 10; total += inner; }
        case 100:
            switch (n & 1) { case 0: total += 5; break; case 1: return -total; }
            total *= 2;
    }
    return total;
}

BOTH int unrolled_sum(const int *p, int count) {
    int sum = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
        case 0: do { sum += *p++;
        case 3:      sum += *p++;
        case 2:      sum += *p++;
        case 1:      sum += *p++;
                } while (--rounds > 0);
    }
    return sum;
}

BOTH int tangled(int n) {
    int steps = 0;
    if (n & 1) goto odd;
even:
    n /= 2, steps++;
    if (n % 2 == 0) goto even;
odd:
    if (n == 1) return steps;
    n = 3 * n + 1, steps++;
    goto even;
}

BOTH int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
BOTH bool is_odd(unsigned n);
BOTH bool is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
BOTH bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

BOTH void quicksort(int *a, int n) {
    if (n < 2) return;
    int pivot = a[n / 2], i = 0, j = n - 1;
    for (;; i++, j--) {
        while (a[i] < pivot) i++;
        while (a[j] > pivot) j--;
        if (i >= j) break;
        int t = a[i]; a[i] = a[j]; a[j] = t;
    }
    quicksort(a, i);
    quicksort(a + i, n - i);
}

BOTH double many(int a, double b, char c, long long d, float e, int f, int g, int h, int i, int j, int depth) {
    return depth ? many(j, b * 2, c, d + a, e, f, g, h, i, a, depth - 1) + f : a + b + c + d + e + g * h * i;
}

typedef int (*Binary)(int, int);
BOTH int plus(int a, int b) { return a + b; }
BOTH int times(int a, int b) { return a * b; }
BOTH int fold(Binary f, int start, int n) { return n ? fold(f, f(start, n), n - 1) : start; }

BOTH void cases(int one) {
    SHOW(classify(-one), classify(2 * one), classify(3 * one), classify(100 * one), classify(7 * one));
    int numbers[11] = {5, -2, 9, 14, 0, 3, 3, -8, 21, 7, one};
    SHOW(unrolled_sum(numbers, 11 * one), unrolled_sum(numbers, 4 * one), tangled(27 * one), tangled(6 * one));
    quicksort(numbers, 11);
    SHOW(numbers[0], numbers[3], numbers[5], numbers[10], fibonacci(10 * one), is_even(9 * one));
    SHOW(many(1, 2.5, 3, 4, 5.5f, 6, 7, 8, 9, 10, 3 * one));

    int found = 0, skipped = 0;
    for (int i = 0; i < 10; i++) {
        for (int j = 0; j < 10; j++) {
            if ((i + j) % 3 == one) { skipped++; continue; }
            if (j > i) break;
            if (i * j == 42) goto done;
            found += j;
        }
    }
done:
    int k = 0;
    do { if (++k == 2) continue; found++; } while (k < 4 * one);
    while (int left = 7 - k++) skipped += left;
    if (int twice = 2 * one; twice > 1) found += twice;
    for (; k > 5;) k -= 2;
    SHOW(found, skipped, k);

    Binary table[] = {plus, &times};
    Binary chosen = table[one];
    SHOW(table[one - 1](3, 4), (*chosen)(3, 4), fold(chosen, 1, 5), chosen == times, chosen != nullptr);
}
