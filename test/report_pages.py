"""Programs, their reports and a browser, for the tests of the report. conftest.py loads the fixtures."""

import re
import shutil

import pytest
from harness import build_image, meshcc, meshrun, run_image
from playwright.sync_api import sync_playwright

from meshcc.runtime import Device

HOSTILE = """#include <mesh.h>
template <int N> __global__ void halo(float *data) {  // </script><img src=x onerror="window.injected = 1"> <!--
    float v = data[threadIdx.y * N + threadIdx.x];
    for (int step = 0; step < 20; step++)
        v = mesh_rotate(v, 1, 0) + mesh_shift(v, 0, 1, 0.0f);
    data[threadIdx.y * N + threadIdx.x] = v;
}
__global__ void clear(float *data) { data[threadIdx.x] = 0; }
int main() {
    float *data, host[96] = {};
    cudaMalloc(&data, sizeof host), cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
    halo<12><<<1, dim3(12, 8)>>>(data);
    clear<<<1, 4>>>(data);
}"""

# Weighed by PEs, add_bias would be bound by the layout move of its second launch. The short launches are thin bars.
TWO_GRIDS = """__global__ void add_bias(float *a, int n, int step) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) * step % 1024;
    for (int k = 0; k < n; k++) a[i] = a[i] * 0.5f + 1;
}
__global__ void add(float *a) {
    float far = a[threadIdx.x * threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = far + threadIdx.x;
}
int main() {
    float *a, first;
    cudaMalloc(&a, 4096), cudaMemset(a, 0, 4096);
    add_bias<<<1, 16>>>(a, 500, 1);
    add_bias<<<64, 16>>>(a, 1, 33);
    add<<<1, 16>>>(a);
    cudaMemcpy(&first, a, 4, cudaMemcpyDeviceToHost);
}"""

KERNELS = """#include <mesh.h>
__global__ void lopsided(float *out) {
    float v = threadIdx.x;
    for (int i = 0; i < 4; i++) v = mesh_rotate(v, 9, 0);
    if (threadIdx.x == 0)
        for (int i = 0; i < 400; i++) v = v * 0.5f + 1;
    out[threadIdx.x] = v;
}
__global__ void stuck() {
    int v = mesh_recv<int>(threadIdx.x ? MESH_WEST : MESH_EAST);  // <b>first</b>
    mesh_send(threadIdx.x ? MESH_WEST : MESH_EAST, v);
}
__global__ void count(float *out, int n) { for (int i = 0; i < n; i++) *out = *out * 0.5f + 1; }
"""

PREFIXES = {"p": 1e-12, "n": 1e-9, "\N{MICRO SIGN}": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
PHONE = {"viewport": {"width": 400, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def halo_image(tmp_path_factory):
    (source := tmp_path_factory.mktemp("report") / "<b>&.cu").write_text(HOSTILE)
    meshcc(source, "-o", source.with_suffix(".pe"))
    return source.with_suffix(".pe")


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def halo(halo_image):
    meshrun("--report", halo_image.with_suffix(".html"), halo_image)
    return halo_image.with_suffix(".html")


@pytest.fixture(scope="module")
def two_grids(tmp_path_factory):
    """The report and the statistics."""
    (source := tmp_path_factory.mktemp("report") / "two_grids.cu").write_text(TWO_GRIDS)
    meshcc(source, "-o", source.with_suffix(".pe"))
    report = source.with_suffix(".html")
    return report, run_image(source.with_suffix(".pe"), "--report", report).stats


@pytest.fixture(scope="module")
def kernels():
    return build_image(KERNELS)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a file, or a device's report. The test fails if the page has an error, or asks for anything."""
    pages, problems = [], []

    def open_page(report, **options):
        if isinstance(report, Device):
            report.report().save(tmp_path / "device.html")
            report = tmp_path / "device.html"
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.goto(report.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def parse_number(text):
    """Parses text such as `1,024` or `1.5 ms`."""
    digits, prefix = re.match(r"([\d,.]+) ?([pn\N{MICRO SIGN}mkMGT]?)", text).groups()
    return float(digits.replace(",", "")) * PREFIXES[prefix]


def approximate_value(value):
    """Matches `value` to the three digits that the page shows."""
    return pytest.approx(value, rel=0.006, abs=0)


def read_figures(page, selector):
    names, texts = (page.locator(f"{selector} {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, map(parse_number, texts), strict=True))


def get_center(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
