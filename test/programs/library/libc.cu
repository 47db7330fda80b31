// The C library on the host.
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void say(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stdout, format, values);
    va_end(values);
}
static double total(int pairs, ...) {
    va_list values;
    va_start(values, pairs);
    double sum = 0;
    while (pairs--) { int factor = va_arg(values, int); sum += factor * va_arg(values, double); }
    va_end(values);
    return sum;
}
static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void goodbye() { puts("goodbye"); }

static void files() {
    FILE *file = tmpfile();
    fprintf(file, "%d %.2f word\nsecond line\n", 12, 3.5);
    float raw[2] = {1.25f, 2.5f}, back[2], f;
    fwrite(raw, sizeof *raw, 2, file);
    long size = ftell(file);
    rewind(file);
    int n;
    char word[16], line[32];
    int fields = fscanf(file, "%d %f %s\n", &n, &f, word);
    fgets(line, sizeof line, file);
    size_t items = fread(back, sizeof *back, 2, file);
    printf("%ld %d %d %g %s %s%zu %g %d\n", size, fields, n, f, word, line, items, back[1], fgetc(file) == EOF);
    fclose(file);
    file = fopen("/no/such/file", "r");
    printf("%d %d\n", file == NULL, errno == ENOENT);
}

static void options() {
    char a[] = "prog", b[] = "-n", c[] = "12", d[] = "--size=3", e[] = "rest", *words[] = {a, b, c, d, e, NULL};
    static struct option longs[] = {{"size", required_argument, NULL, 's'}, {0, 0, 0, 0}};
    for (int letter; (letter = getopt_long(5, words, "n:", longs, NULL)) != -1;) printf("%c %d ", letter, atoi(optarg));
    puts(words[optind]);
}

int main(int argc, char **argv) {
    atexit(goodbye);
    files(), options();
    say("%s %5.1f %" PRId64 " %g\n", "said", 2.25, (int64_t)1 << 40, total(9, 1, 1., 2, 2., 3, 3., 4, 4., 5, 5., 6, 6., 7, 7., 8, 8., 9, 9.));
    char text[64], *end;
    snprintf(text, sizeof text, "%03d,%x", 7, 255), strcat(text, ",z");
    printf("%zu %d %s %ld %g %c %d\n", strlen(text), strncmp(text, "007", 3), strchr(text, ','), strtol("0x1f", &end, 0), atof("1e3"), toupper('q'), !!isdigit('4'));
    for (char *part = strtok(text, ","); part; part = strtok(NULL, ",")) putchar(*part);
    srand(5), srand48(5);
    int numbers[5], *grown = (int *)realloc(calloc(2, sizeof(int)), 40);
    for (int &n : numbers) n = rand() % 100;
    qsort(numbers, 5, sizeof(int), ascending);
    void *aligned;
    int status = posix_memalign(&aligned, 256, 1000);
    printf(" %d %d %d %d %d %.4f %d\n", numbers[0], numbers[4], grown[1], status, (int)((uintptr_t)aligned % 256), drand48(), RAND_MAX);
    free(grown), free(aligned);
    int exponent;
    double mantissa = frexp(48.0 * argc, &exponent);
    printf("%.6f %.6f %g %g %g %d %g %ld %d %g\n", sin(M_PI / 6 * argc), powf(2, 0.5f * argc), floor(-2.5), fmod(7, 4), mantissa, exponent, FLT_EPSILON, lround(2.5), abs(-3), DBL_MAX);
    struct timeval day;
    struct timespec moment;
    struct rusage usage;
    time_t now = time(NULL);
    gettimeofday(&day, NULL), clock_gettime(CLOCK_MONOTONIC, &moment), usleep(1), sched_yield();
    printf("%d %d %d %d %d %d\n", day.tv_sec >= now, moment.tv_nsec < 1000000000, getrusage(RUSAGE_SELF, &usage), clock() / CLOCKS_PER_SEC < 1000,
           localtime(&now)->tm_year > 100, sysconf(_SC_PAGESIZE) > 0);
    assert(argv[argc] == NULL);
    exit(EXIT_SUCCESS);
}
