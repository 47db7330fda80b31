#include "points.h"
#include <stdlib.h>

int host_calls;
static int launches = 100;  /* not the one in several.cu */

float *on_host(const Point *points, int count) {
    float *new = malloc(count * sizeof *new);
    for (int i = 0; i < count; i++) new[i] = manhattan(points[i], (Point){.y = 2, .x = 1});
    host_calls = ++launches;
    return new;
}
