// Texture and surface references.
#include "../check.h"

texture<int> line;
static texture<unsigned char, cudaTextureType2D, cudaReadModeNormalizedFloat> picture;
surface<void, 2> canvas;

__device__ int by_value(texture<int> source, int at) { return tex1Dfetch(source, at); }

__global__ void paint() { surf2Dwrite((unsigned char)(255 * threadIdx.x), canvas, threadIdx.x, 0); }

__global__ void look(float *out) {
    out[0] = by_value(line, 1);
    out[1] = tex2D(picture, 1.25f, 0.5f);
}

int main() {
    int *numbers = managed<int>(4);
    float *out = managed<float>(2);
    for (int at = 0; at < 4; at++) numbers[at] = 10 + at;
    cudaArray *array;
    cudaMallocArray(&array, &picture.channelDesc, 2, 1, cudaArraySurfaceLoadStore);
    cudaBindSurfaceToArray(canvas, array);
    paint<<<1, 2>>>();
    size_t offset = 5;
    cudaBindTexture(&offset, line, numbers);
    cudaBindTextureToArray(picture, array);
    look<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    CHECK(offset == 0 && out[0] == 11 && out[1] == 1);

    cudaBindTexture(0, line, numbers + 2, 8);
    picture.filterMode = cudaFilterModeLinear;  // which counts although it is bound already
    look<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    CHECK(out[0] == 13 && out[1] == 0.75f);

    cudaUnbindTexture(line);
    look<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    CHECK(out[0] == 0);
    return done();
}
