"""How the reads of textures are mapped. test/programs checks what they give."""

import pytest
from harness import meshcc, run_image

pytestmark = pytest.mark.slow


BLUR = """
texture<float, 2> by_reference;

__global__ void blur(float *out, const float *plain, cudaTextureObject_t object, int way) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int dx = -1; dx <= 1; dx++) {
        if (way == 0) sum += plain[y * 64 + min(max(x + dx, 0), 63)];
        if (way == 1) sum += tex2D<float>(object, x + 0.5f + dx, y + 0.5f);
        if (way == 2) sum += tex2D(by_reference, x + dx, y);
    }
    out[y * 64 + x] = sum;
}

int main() {
    for (int way = 0; way < 3; way++) {
        float *in, *out;
        cudaMalloc(&in, 64 * 256);
        cudaMalloc(&out, 64 * 256);
        cudaResourceDesc resource = {cudaResourceTypePitch2D};
        resource.res.pitch2D = {in, cudaCreateChannelDesc<float>(), 64, 64, 256};
        cudaTextureDesc how = {};
        cudaTextureObject_t object;
        cudaCreateTextureObject(&object, &resource, &how, NULL);
        cudaBindTexture2D(0, by_reference, in, 64, 64, 256);
        blur<<<dim3(4, 4), dim3(16, 16)>>>(out, in, object, way);
    }
}
"""


def test_reads_go_no_farther_than_loads(source_file, tmp_path):
    meshcc("-c", source_file(BLUR), "-o", tmp_path / "blur.o")
    meshcc(tmp_path / "blur.o", "-o", tmp_path / "blur.pe")
    plain, *textured = run_image(tmp_path / "blur.pe").launches
    assert len(textured) == 2
    for launch in textured:
        assert sum(launch["word_hops"].values()) <= sum(plain["word_hops"].values())
        assert launch["cycles"] < 2 * plain["cycles"]
