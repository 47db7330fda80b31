"""Groups in lockstep must give what the interpreter gives, and must really get there."""

from unittest import mock

import numpy as np
import pytest
from harness import build_image, capture_fault, force_lockstep, launch_on, launch_on_both

from meshcc.sim.jit.host import compiled_program
from meshcc.sim.jit.host.run import LaunchRun
from meshcc.sim.jit.state.structs import WorkerField

pytestmark = pytest.mark.slow


SOURCE = """#include <mesh.h>
__global__ void k(float *data, int steps) {
    int x = threadIdx.x, y = threadIdx.y, i = y * blockDim.x + x;
    float v = data[i], a[40], b[40] = {};
    for (int j = 0; j < 40; j++) a[j] = v + j;
    for (int step = 0; step < steps; step++) {
        BODY
    }
    data[i] = v + a[i % 40] + b[i % 37];
}"""
BLOCK = (27, 3)
KEEP_TOGETHER = {
    "shifts": "v = 0.3f * (mesh_shift(v, -1, 0, 1.0f) + mesh_shift(v, 1, 0, 2.0f) + mesh_shift(v, 0, 1, v));",
    "far shifts": "v = 0.5f * (mesh_shift(v, 17, 0, 1.0f) + mesh_shift(v, -3, 0, 2.0f));",
    "guards": "if (x > 0) mesh_send(MESH_WEST, v); if (x < 26) v = 0.5f * v + mesh_recv<float>(MESH_EAST);",
    "a window": "float w[9] = {}; mesh_exchange(w, v, 1); v = 0.25f * (w[0] + w[2] + w[5] + w[7]);",
    "a torus": "v = 0.5f * (mesh_rotate(v, 1, 0) + mesh_rotate(v, 0, -1));",
    "rotated arrays": "mesh_rotate_n(a, a, 20, 1, 0); mesh_rotate_n(b, a, 9, 0, 1);",
    "a multicast with credits": "v = 0.5f * (v + mesh_shift(v, 1, 0, 0.0f) - mesh_shift(v, 2, 0, 0.0f));",
    "the background": "mesh_shift_n(b, a, 8, 0, 1); for (int j = 8; j < 40; j++) v += a[j] * 0.01f; a[step % 8] = v;",
    "a scalar index": "a[step * 7 % 40] += a[(step + 5) % 40] * 0.5f;",
    "a counter that depends on the way": "if (x == 20 && step == 3) step += 2; v += a[step];",
    "lanes that part by their data": "if (v > 0.97f) v = mesh_shift(0.5f, 0, 0, v) * step / 20; else v *= 1.01f;",
    "loads": "v += data[280 + (i + step) % 64];",
    "a barrier": "for (int j = 0; j < steps; j++) v = 0.5f * (v + mesh_shift(v, 0, 1, 0.0f)); __syncthreads();",
}


def create_data():
    return np.random.default_rng(0).random(400, np.float32)


@pytest.fixture
def shares():
    """Of the JIT's work in each launch, the part that was done in lockstep."""
    found = []
    to_end = LaunchRun.run_to_completion

    def watched(run):
        outcome = to_end(run)
        found.append(run._sum_field(WorkerField.WORK_IN_LOCKSTEP) / run._sum_field(WorkerField.WORK))
        return outcome

    with mock.patch.object(LaunchRun, "run_to_completion", watched):
        yield found


@pytest.mark.parametrize("name", KEEP_TOGETHER)
def test_the_same_results_and_counters(name, shares):
    image = build_image(SOURCE.replace("BODY", KEEP_TOGETHER[name]), BLOCK)
    with force_lockstep():
        launch_on_both(image, 1, BLOCK, create_data(), 6)
    assert shares[0] > 0


def test_lanes_that_wait_for_each_other_part():
    body = "if (x > 0) v += mesh_recv<float>(MESH_WEST); if (x < 26) mesh_send(MESH_EAST, v * 0.5f);"
    with force_lockstep():
        launch_on_both(build_image(SOURCE.replace("BODY", body), BLOCK), 1, BLOCK, create_data(), 6)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("v += a[step * 4] * mesh_shift(v, 0, 1, 0.0f);", "offset 160 of local variable 'a'"),
        ("v += a[step + (x == 21) * 30] + mesh_shift(v, 0, 1, 0.0f);", "thread (21, 2, 0)"),
        ("mesh_send(MESH_SOUTH, v); if (y) v = mesh_recv<float>(MESH_NORTH);", "no neighbour"),
        ("if (y < 2 && step < 7) mesh_send(MESH_SOUTH, v); if (y) v = mesh_recv<float>(MESH_NORTH);", "deadlock"),
        ("step &= 3; v = mesh_shift(v, 0, 1, v);", "cycles"),
    ],
    ids=["all stray", "one strays", "off the edge", "deadlock", "endless"],
)
def test_the_same_faults(body, words):
    with force_lockstep():
        fault = capture_fault(
            build_image(SOURCE.replace("BODY", body), BLOCK), 1, BLOCK, create_data(), 12, max_cycles=1500
        )
    assert words in str(fault)


@pytest.mark.parametrize("name", ["a window", "a torus"])
def test_a_long_launch_changes_over_as_it_runs_in_row_partitions(name, shares):
    block = (200, 400)
    image = build_image(SOURCE.replace("BODY", KEEP_TOGETHER[name]), block)
    values = np.random.default_rng(0).random(80_000, np.float32)
    with mock.patch.object(compiled_program, "WORK_BEFORE_LOCKSTEP", 1 << 40):
        expected, reference = launch_on("jit", image, 1, block, values, 100, threads=1)
    with mock.patch.object(compiled_program, "WORK_BEFORE_LOCKSTEP", 1):
        arrays, record = launch_on("jit", image, 1, block, values, 100, threads=3)
    np.testing.assert_array_equal(arrays, expected)
    assert record.as_dict() == reference.as_dict()
    assert shares[0] == 0 < shares[1]


def test_a_nan_that_only_arithmetic_reads_is_canonical_in_the_end():
    source = "__global__ void k(float *data, int n) { float v = data[0]; for (int i = 0; i < n; i++) v = v * v + 1; data[0] = v; }"
    (out,), _ = launch_on_both(build_image(source), 1, 1, np.array([0xFFC12345], np.uint32).view(np.float32), 100)
    assert out.view(np.uint32).tolist() == [0x7FFFFFFF]
