#include <math.h>

typedef struct { float x, y; } Point;

#ifdef __CUDACC__
__host__ __device__
#endif
static inline float manhattan(Point a, Point b) { return fabsf(a.x - b.x) + fabsf(a.y - b.y); }

#ifdef __cplusplus
extern "C" {
#endif
extern int host_calls;
int on_device(float *out, const Point *points, Point from);
float *on_host(const Point *points, int count);
#ifdef __cplusplus
}
#endif
