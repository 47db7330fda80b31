// Vector arithmetic, 3-D copies, output files and the other headers that samples lean on.
#include "../check.h"
#include <fstream>
#include <helper_math.h>
#include <libgen.h>
#include <omp.h>
#include <sys/mman.h>

__host__ __device__ void vectors(float one) {
    float3 a = make_float3(make_int2(3, 4)) * one, b = make_float3(0, 0, 2);
    CHECK(length(a) == 5 && dot(a + b, 2 * b) == 8 && cross(a, b).y == -6 && normalize(b).z == 1);
    a -= 1.0f, a /= make_float3(2.0f);
    CHECK(clamp(a, 0.0f, 1.25f).y == 1.25f && (-a).z == 0.5f && lerp(a, b, 0.5f).x == 0.5f && floorf(a).z == -1);
    CHECK(make_float4(b, 7).w == 7 && make_uint2(make_float4(2.5f)).y == 2 && max(make_int2(1, 9), make_int2(5)).x == 5);
}
__global__ void on_device(float one) { vectors(one); }

int main(int argc, char **) {
    vectors(argc), on_device<<<1, 1>>>(argc);

    char box[2][3][4] = {{"abc", "def", "ghi"}, {"jkl", "mno", "pqr"}}, corner[2][2][2];
    cudaPitchedPtr device;
    cudaMalloc3D(&device, make_cudaExtent(4, 3, 2)), cudaMemset3D(device, '-', make_cudaExtent(4, 3, 2));
    cudaMemcpy3DParms copy = {0};
    copy.srcPtr = make_cudaPitchedPtr(box, 4, 4, 3), copy.dstPtr = device, copy.extent = make_cudaExtent(2, 3, 2);
    copy.kind = cudaMemcpyDefault, cudaMemcpy3D(&copy);
    copy.srcPtr = device, copy.srcPos = make_cudaPos(1, 1, 0), copy.dstPtr = make_cudaPitchedPtr(corner, 2, 2, 2);
    copy.extent = make_cudaExtent(2, 2, 2), cudaMemcpy3D(&copy);
    CHECK(!memcmp(corner, "e-h-n-q-", 8));

    std::ofstream("out.txt") << 1.5 << " a" << std::endl;
    std::ofstream more("out.txt", std::ios::app), nowhere("no/such/folder");
    more << 7, more.close(), nowhere << 1;
    char text[16] = {}, path[] = "a/b.c";
    fread(text, 1, 15, fopen("out.txt", "r"));
    CHECK(!strcmp(text, "1.5 a\n7") && !nowhere && std::string(path).rfind('.') == 3 && !strcmp(basename(path), "b.c"));

    int *page = (int *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(page != MAP_FAILED && !page[9] && !munmap(page, 4096) && omp_get_wtime() > 0 && omp_get_num_threads() == 1);
    return done();
}
