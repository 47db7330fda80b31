"""Plain CUDA becomes neighbor traffic."""

import re

import numpy as np
import pytest
from harness import PROGRAMS, build_image, launch_on, launch_on_both, meshcc

from meshcc.runtime import Device

INDICES = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"
KERNEL = (
    "struct P {{ float a, b, c; }};\n__global__ void k(float *out, const float *in, int n) {{" + INDICES + "\n{} }}"
)
LOCAL = {
    "rows": "out[y * n + x] = in[y * n + x];",
    "columns": "out[x * n + y] = in[x * n + y];",
    "a transpose": "out[x * n + y] = in[y * n + x];",
    "a grid-stride loop": "for (int i = y * n + x; i < 3 * n * n; i += n * n) out[i] = in[i];",
    "struct elements": "P p = ((const P *)in)[y * n + x]; ((P *)out)[y * n + x] = {p.c, p.a, p.b};",
    "a tile for each thread": "for (int k = 0; k < 2; k++) { int i = (y * n + x) * 4 + 2 * k; out[i] = in[i + 1]; out[i + 1] = in[i]; }",
}
# For n = 12, the element of `in` that each element of `out` gets.
SOURCES = {
    "rows": np.arange(144),
    "columns": np.arange(144),
    "a transpose": np.arange(144).reshape(12, 12).T.ravel(),
    "a grid-stride loop": np.arange(3 * 144),
    "struct elements": np.arange(3 * 144).reshape(-1, 3)[:, [2, 0, 1]].ravel(),
    "a tile for each thread": np.arange(4 * 144) ^ 1,
}


def create_arrays(count):
    return np.zeros(count, np.float32), np.arange(count, dtype=np.float32)


def compute_stencil(pitch, inner):
    """The four neighbors of element i add up to 4 i."""
    sums = 4 * np.arange(pitch * pitch).reshape(pitch, pitch)
    return np.pad(sums[1 : inner + 1, 1 : inner + 1], (1, pitch - inner - 1)).ravel()


@pytest.mark.parametrize("name", LOCAL)
def test_an_element_lives_with_its_thread(name):
    (out, _), record = launch_on_both(
        build_image(KERNEL.format(LOCAL[name]), (4, 4)), (3, 3), (4, 4), *create_arrays(4 * 144), 12
    )
    np.testing.assert_array_equal(out[: len(SOURCES[name])], SOURCES[name])
    assert not out[len(SOURCES[name]) :].any()
    assert not any(record.word_hops.values())


def test_an_index_that_is_no_layout_is_striped():
    """`x + y` would put the whole buffer on the first row of PEs."""
    image = build_image(KERNEL.format("out[y * n + x] = in[((x + y) % n) * n + x];"), (32, 32))
    (out, _), record = launch_on("jit", image, 1, (32, 32), *create_arrays(1024), 32)
    y, x = np.divmod(np.arange(1024), 32)
    np.testing.assert_array_equal(out, (x + y) % 32 * 32 + x)
    assert record.busiest_link["words"] <= 32


@pytest.mark.parametrize("machine", [{}, {"width": 32, "height": 32}], ids=["resident", "in waves"])
def test_a_stencil_reaches_only_its_neighbors(machine):
    body = "int i = y * n + x; if (x && y && x < n - 1 && y < n - 1) out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n];"
    (out, _), record = launch_on(
        "jit", build_image(KERNEL.format(body), (8, 8), machine), (8, 8), (8, 8), *create_arrays(4096), 64
    )
    np.testing.assert_array_equal(out, compute_stencil(64, 62))
    assert record.word_hops["global"] <= (16 if machine else 8) * 4096
    assert record.cycles <= (500 if machine else 70)


@pytest.mark.parametrize(("pitch", "last"), [(66, 64), (64, 62)], ids=["padded", "the inner cells"])
def test_a_halo_lies_beside_the_edge_that_reads_it(pitch, last):
    body = f"int i = (y + 1) * n + x + 1; if (x < {last} && y < {last}) out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n];"
    image = build_image(KERNEL.format(body), (8, 8))
    (out, _), record = launch_on("jit", image, (8, 8), (8, 8), *create_arrays(pitch * pitch), pitch)
    np.testing.assert_array_equal(out, compute_stencil(pitch, last))
    assert record.cycles <= 60


def test_a_layout_outlives_a_swap_and_moves_only_when_that_pays():
    device = Device()
    rows, columns = (
        device.load(build_image(KERNEL.format(LOCAL[name]), (8, 8)))["k"][(4, 4), (8, 8)]
        for name in ("rows", "columns")
    )
    a, b = map(device.to_device, create_arrays(3 * 1024))
    rows(a, b, 32), rows(b, a, 32)
    assert not any(each.word_hops["global"] for each in device.launches)
    for _ in range(6):
        columns(a, b, 32)
    moves = [each.layout_move["word_hops"] for each in device.launches[2:]]
    assert moves[0] == 0 < device.launches[2].word_hops["global"]
    assert np.count_nonzero(moves) == 1
    assert device.launches[-1].word_hops["global"] == 0


def test_no_pe_holds_more_than_its_sram():
    image = build_image(KERNEL.format("for (int i = x; i < n; i += 4) out[i] = in[i];"), 4, {"sram_bytes": 1024})
    (out, expected), record = launch_on("jit", image, 1, 4, *create_arrays(20_000), 20_000)
    np.testing.assert_array_equal(out, expected)
    assert record.sram_bytes <= 1024 < record.word_hops["global"]


@pytest.mark.parametrize(
    ("read", "element", "remark"),
    [
        ("tile[threadIdx.y][threadIdx.x]", lambda x, y: 6 * y + x, "local"),
        ("threadIdx.x < 5 ? tile[threadIdx.y][threadIdx.x + 1] : 0", lambda x, y: (6 * y + x + 1) * (x < 5), "shift"),
        ("tile[threadIdx.y][2]", lambda x, y: 6 * y + 2, "broadcast along the row"),
        ("tile[3][2]", lambda x, y: 20, "broadcast along the row and the column"),
        ("tile[(int)in[1]][0]", lambda x, y: 6, "remote"),
    ],
)
def test_shared_memory_becomes_exchanges(read, element, remark, capfd):
    body = f"__shared__ float tile[4][6]; tile[threadIdx.y][threadIdx.x] = in[y * n + x]; __syncthreads();\nout[y * n + x] = {read};"
    (out, _), record = launch_on_both(
        build_image(KERNEL.format(body), (6, 4), remarks=True), 1, (6, 4), *create_arrays(24), 6
    )
    assert out.tolist() == [element(x, y) for y in range(4) for x in range(6)]
    assert re.search(f"test.cu:4:.*remark: shared load of 'tile' .*{remark}", capfd.readouterr().err)
    assert bool(record.word_hops["shared"]) == bool(record.pe_cycles["barrier"]) == (remark == "remote")


def test_remarks_come_only_when_asked_for(tmp_path):
    words = PROGRAMS / "given/reduce_shared.cu", "-o", tmp_path / "program.pe"
    assert not meshcc(*words).stderr
    assert re.search(r"reduce_shared.cu:\d+:\d+: remark: ", meshcc("--remarks", *words).stderr)
