// Runs `cases` on the host and then on the device. They print what they compute.
#include <stdio.h>

#define BOTH __host__ __device__

BOTH inline void put(long long v) { printf(" %lld", v); }
BOTH inline void put(double v) { printf(" %.9g", v); }
BOTH inline void put(float v) { printf(" %.6g", v); }
BOTH inline void put(const char *v) { printf(" %s", v); }
template <class T> BOTH void put(T v) { put((long long)v); }

BOTH inline void put_all() { printf("\n"); }
template <class T, class... Rest> BOTH void put_all(T first, Rest... rest) { put(first), put_all(rest...); }
#define SHOW(...) (printf("%d:", __LINE__), put_all(__VA_ARGS__))

// `one` is 1, which the compiler cannot know.
BOTH void cases(int one);
__global__ void on_device(int one) { cases(one); }

int main(int argc, char **) {
    cases(argc);
    printf("device\n");
    on_device<<<1, 1>>>(argc);
    return cudaDeviceSynchronize();
}
