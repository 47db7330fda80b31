"""Nested streams, streams in the background and the layout for banks, from CUDA to results."""

import numpy as np
import pytest
from harness import build_image, launch_on, launch_on_both

from meshcc.sim.target.encoding import decode_ops

pytestmark = pytest.mark.slow


def count_instructions(name, image):
    return sum(op.instruction.name == name for op in decode_ops(image.kernels[0].variants[0].code).values())


NEST = """__global__ void k(float *p, int rows, int columns) {{
    float a[12][12], b[12][12], c[12][12], total = 0;
    int count = 0;
    p += threadIdx.x * 145;
    for (int i = 0; i < 144; i++) a[i / 12][i % 12] = p[i], b[i / 12][i % 12] = p[143 - i], c[i / 12][i % 12] = i;
    rows -= 4 * threadIdx.x;
    for (int i = 0; i < rows; i++) {{ {body} }}
    for (int i = 0; i < 144; i++) p[i] = c[i / 12][i % 12];
    p[144] = total + count; }}"""
EACH_COLUMN = "for (int j = 0; j < columns; j++)"


@pytest.mark.parametrize(
    ("body", "nested"),
    [
        ("for (int k = 0; k < rows; k++) for (int j = 0; j < 12; j++) c[i][j] += a[i][k] * b[k][j];", 1),
        (f"{EACH_COLUMN} total += a[i][j] * b[j][i];", 1),
        (f"{EACH_COLUMN} c[i + 1][j] += c[i][j];", 1),
        (f"float factor = a[i][3]; {EACH_COLUMN} c[11 - i][j] = factor * b[i][j];", 1),
        (f"float factor = c[i][3]; {EACH_COLUMN} c[i][j] *= factor;", 0),
        (f"{EACH_COLUMN} c[i][j] = 1, count += 3;", 1),
        ("for (int j = 0; j < i; j++) c[i][j] = a[i][j];", 0),
    ],
)
def test_nesting_keeps_results(body, nested):
    """The last thread has no rows."""
    text = NEST.format(body=body)
    numbers = np.random.default_rng(0).random((4, 145), np.float32)
    image = build_image(text, 4, at_launch=False)
    assert count_instructions("stream.nested", image) == nested
    (result,), _ = launch_on_both(image, 1, 4, numbers, 11, 9)
    (expected,), _ = launch_on("interp", build_image(text, 4, level=0), 1, 4, numbers, 11, 9)
    np.testing.assert_array_equal(result, expected)


def test_a_machine_without_rows_gets_no_nested_vector_instruction():
    text = NEST.format(body=f"{EACH_COLUMN} c[i][j] += a[i][j];")
    assert [
        count_instructions("stream.nested", build_image(text, 2, {"stream_dimensions": most})) for most in (1, 2)
    ] == [0, 1]


def test_two_arrays_of_one_vector_instruction_do_not_conflict():
    text = """__global__ void k(float *p) { float x[512], y[512];
        for (int i = 0; i < 512; i++) x[i] = y[i] = p[i];
        for (int i = 0; i < 512; i++) y[i] += x[i];
        p[0] = y[(int)p[1]]; }"""
    banked, ideal = (
        launch_on_both(build_image(text, 1, {"sram_banks": n}), 1, 1, np.ones(512, np.float32))[1] for n in (8, 0)
    )
    assert banked.cycles == ideal.cycles


OVERLAP = """#include <mesh.h>
__global__ void k(float *p) {{
    float wanted[40], own[200];
    p += threadIdx.x * 200;
    for (int i = 0; i < 200; i++) own[i] = p[i];
    for (int i = 0; i < 40; i++) wanted[i] = p[i];
    if (threadIdx.x == 0) for (int i = 0; i < 4; i++) wanted[i] = 1 / wanted[i];
    mesh_broadcast_n(wanted, 40, MESH_ROW, 0);
    for (int i = 0; i < 200; i++) own[i] *= {factor};
    p[0] = own[(int)p[1]] + wanted[(int)p[2]]; }}"""


@pytest.mark.parametrize(("factor", "overlaps"), [("3", True), ("wanted[0]", False)])
def test_work_overlaps_a_wait_only_if_it_does_not_need_the_words(factor, overlaps):
    text = OVERLAP.format(factor=factor)
    numbers = np.full((20, 200), 2, np.float32)
    (result,), record = launch_on_both(build_image(text, 20), 1, 20, numbers)
    (expected,), in_order = launch_on_both(build_image(text, 20, {"background_streams": 0}), 1, 20, numbers)
    np.testing.assert_array_equal(result, expected)
    assert in_order.pe_cycles["channel"] - record.pe_cycles["channel"] >= 19 * 200 * overlaps
    assert overlaps or record.cycles == in_order.cycles


@pytest.mark.parametrize("link_words", [2, 4])
def test_exchanges_are_faster_on_wide_links(link_words):
    text = """#include <mesh.h>
    __global__ void k(float *p) { float v[301]; p += threadIdx.x * 302;
        for (int i = 0; i < 301; i++) v[i] = p[i];
        __syncthreads();
        long long start = clock64();
        mesh_rotate_n(v, v, 301, 1, 0), mesh_allreduce_n(v, 301, MESH_SUM, MESH_ROW);
        p[301] = clock64() - start;
        for (int i = 0; i < 301; i++) p[i] = v[i]; }"""
    numbers = np.arange(5 * 302, dtype=np.float32).reshape(5, 302)
    (wide,), _ = launch_on_both(build_image(text, 5, {"link_words": link_words}), 1, 5, numbers)
    (narrow,), _ = launch_on_both(build_image(text, 5), 1, 5, numbers)
    np.testing.assert_array_equal(wide[:, :301], np.tile(numbers[:, :301].sum(axis=0), (5, 1)))
    assert wide[:, 301].max() < 0.65 * narrow[:, 301].max()
