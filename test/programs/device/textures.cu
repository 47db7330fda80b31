// Texture and surface objects, against a model on the host.
#include <cuda_fp16.h>
#include <vector>

#include "../check.h"

const int W = 5, H = 4, D = 3, POINTS = 48;
float texels[D][H][W];

cudaTextureObject_t view(cudaResourceDesc resource, cudaTextureDesc how = {}) {
    cudaTextureObject_t texture = 0;
    CHECK(cudaCreateTextureObject(&texture, &resource, &how, NULL) == cudaSuccess);
    return texture;
}

cudaResourceDesc array_of_texels(unsigned flags) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(W, H, D);
    cudaMalloc3DArray(&resource.res.array.array, &format, copy.extent, flags);
    copy.srcPtr = make_cudaPitchedPtr(texels, W * sizeof(float), W, H);
    copy.dstArray = resource.res.array.array;
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy) == cudaSuccess);
    return resource;
}

template <class T>
cudaResourceDesc linear(std::vector<T> values, cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {managed<T>(values.size()), format, values.size() * sizeof(T)};
    memcpy(resource.res.linear.devPtr, values.data(), values.size() * sizeof(T));
    return resource;
}

// The model. An index of -1 is the border.
int addressed(int index, int size, cudaTextureAddressMode mode) {
    const int in_period = (index % (2 * size) + 2 * size) % (2 * size);
    if (mode == cudaAddressModeWrap) return in_period % size;
    if (mode == cudaAddressModeMirror) return in_period < size ? in_period : 2 * size - 1 - in_period;
    if (mode == cudaAddressModeBorder && (index < 0 || index >= size)) return -1;
    return min(max(index, 0), size - 1);
}

double sampled(const cudaTextureDesc &how, float3 place) {
    const bool is_linear = how.filterMode == cudaFilterModeLinear;
    const int sizes[] = {W, H, D};
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int at[3];
        for (int axis = 0; axis < 3; axis++) {
            const double x = (&place.x)[axis] * (how.normalizedCoords ? sizes[axis] : 1) - (is_linear ? 0.5 : 0);
            const double part = is_linear ? rint(256 * (x - floor(x))) / 256 : 0;
            const int step = corner >> axis & 1;
            weight *= step ? part : 1 - part;
            at[axis] = addressed(floor(x) + step, sizes[axis], how.addressMode[axis]);
        }
        sum += weight * (min(at[0], min(at[1], at[2])) < 0 ? how.borderColor[0] : texels[at[2]][at[1]][at[0]]);
    }
    return sum;
}

// The second handle is in memory, so its view is loaded.
__global__ void sample(cudaTextureObject_t given, const cudaTextureObject_t *stored, const float3 *places,
                       float2 *out) {
    const float3 at = places[threadIdx.x];
    out[threadIdx.x] = {tex3D<float>(given, at.x, at.y, at.z), tex3D<float>(*stored, at.x, at.y, at.z)};
}

void check_modes() {
    const cudaResourceDesc volume = array_of_texels(0);
    auto *stored = managed<cudaTextureObject_t>(1);
    float3 *places = managed<float3>(POINTS);
    float2 *out = managed<float2>(POINTS);
    for (int round = 0; round < 4; round++) {
        cudaTextureDesc how = {};
        how.filterMode = round % 2 ? cudaFilterModeLinear : cudaFilterModePoint;
        how.normalizedCoords = round < 2;
        how.borderColor[0] = 77;
        for (int axis = 0; axis < 3; axis++)
            how.addressMode[axis] = cudaTextureAddressMode(round < 2 ? (round * 3 + axis + 2) % 4 : axis ? 1 : 3);
        for (int at = 0; at < 3 * POINTS; at++)
            (&places->x)[at] = (rand() % 1024 * 2 - 701) / (round < 2 ? 1024.0 : 256);
        *stored = view(volume, how);
        sample<<<1, POINTS>>>(*stored, stored, places, out);
        cudaDeviceSynchronize();
        for (int at = 0; at < POINTS; at++)
            CHECK(fabs(out[at].x - sampled(how, places[at])) < 1e-4 && out[at].x == out[at].y);
        CHECK(cudaDestroyTextureObject(*stored) == cudaSuccess);
    }
}

struct Formats { cudaTextureObject_t bytes, shorts, pairs, halves, layers, pitched; };

__global__ void read_formats(Formats textures, unsigned zero) {
    const float4 colour = tex1Dfetch<float4>(textures.bytes, 0);
    CHECK(colour.x == 0 && colour.y == 3 / 255.0f && colour.z == 127 / 255.0f && colour.w == 1);
    CHECK(tex1Dfetch<float>(textures.shorts, 0) == -1 && tex1Dfetch<float>(textures.shorts, 1) == -5 / 32767.0f);
    CHECK(tex1Dfetch<int2>(textures.pairs, 1).y == -4 && tex1Dfetch<int2>(textures.pairs, 2).x == 0);
    CHECK(tex1Dfetch<float>(textures.halves, 0) == -1.5f);
    CHECK(tex2DLayered<float>(textures.layers, 1, 2, 1) == 121 && tex2DLayered<float>(textures.layers, 0, 0, 9) == 200);
    // An unsigned coordinate that wraps round is far to the right.
    CHECK(tex2D<short>(textures.pitched, zero - 1, zero + 1.5f) == -6 &&
          tex2D<short>(textures.pitched, zero - 1.0f, 0) == 1);
}

__global__ void use_surface(cudaSurfaceObject_t surface) {
    surf2DLayeredwrite(-1.0f, surface, 4 * W, 0, 0, cudaBoundaryModeZero);
    surf3Dwrite(-2.0f, surface, 400, 1, 2, cudaBoundaryModeClamp);
    float read;
    surf2Dread(&read, surface, 0, 1);
    CHECK(read == 10 && surf3Dread<float>(surface, 4 * (W - 1), 1, 2) == -2);
    CHECK(surf1Dread<float>(surface, -4, cudaBoundaryModeZero) == 0);
}

int main() {
    for (int at = 0; at < D * H * W; at++) texels[0][0][at] = at / (H * W) * 100 + at / W % H * 10 + at % W;
    check_modes();

    cudaTextureDesc unit = {};
    unit.readMode = cudaReadModeNormalizedFloat;
    const cudaResourceDesc layers = array_of_texels(cudaArrayLayered | cudaArraySurfaceLoadStore);
    cudaResourceDesc pitched = {cudaResourceTypePitch2D};
    void *pitched_rows = linear<short>({1, 2, 3, 99, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 5, -6, 99}).res.linear.devPtr;
    pitched.res.pitch2D = {pitched_rows, cudaCreateChannelDesc<short>(), 3, 2, 32};
    read_formats<<<1, 1>>>({view(linear<uchar4>({{0, 3, 127, 255}}), unit), view(linear<short>({-32768, -5}), unit),
                            view(linear<int2>({{1, 2}, {3, -4}})),
                            view(linear<half>({-1.5f}, cudaCreateChannelDescHalf())), view(layers), view(pitched)},
                           0);
    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &layers);
    use_surface<<<1, 1>>>(surface);
    float corner[2];
    cudaMemcpy2DFromArray(corner, 4, layers.res.array.array, 4, 2, 4, 2, cudaMemcpyDeviceToHost);
    CHECK(corner[0] == 21 && corner[1] == 31);

    cudaTextureObject_t refused;
    cudaTextureDesc filtered = {};
    filtered.filterMode = cudaFilterModeLinear;
    CHECK(cudaCreateTextureObject(&refused, &pitched, &filtered, NULL) == cudaErrorInvalidFilterSetting);
    cudaResourceDesc misaligned = pitched;
    misaligned.res.pitch2D.pitchInBytes = 8;
    CHECK(cudaCreateTextureObject(&refused, &misaligned, &unit, NULL) == cudaErrorInvalidValue);
    misaligned.res.pitch2D = {(short *)pitched_rows + 2, cudaCreateChannelDesc<short>(), 1, 1, 32};
    CHECK(cudaCreateTextureObject(&refused, &misaligned, &unit, NULL) == cudaErrorInvalidValue);
    const cudaResourceDesc read_only = array_of_texels(cudaArrayLayered);
    CHECK(cudaCreateSurfaceObject(&surface, &read_only) == cudaErrorInvalidValue);
    cudaArray_t array;
    cudaChannelFormatDesc three = cudaCreateChannelDesc<float3>();
    CHECK(cudaMallocArray(&array, &three, 4) == cudaErrorInvalidChannelDescriptor);
    CHECK(cudaMemcpy2DToArray(layers.res.array.array, 4, 0, texels, 4 * W, 4 * W, 1, cudaMemcpyDefault) ==
          cudaErrorInvalidValue);
    cudaGetLastError();
    return done();
}
