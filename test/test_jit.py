"""What must not change a result or a counter: the host's threads, its vector width, and the cache."""

import contextlib
import platform
from unittest import mock

import diskcache
import numpy as np
import pytest
from harness import (
    PROGRAMS,
    build_image,
    capture_fault,
    force_lockstep,
    launch_on,
    launch_on_both,
    meshcc,
    meshrun,
    run_image,
)

from meshcc.runtime import Device
from meshcc.sim.jit.host import compiled_program, deferred_atomics, link_load_cache
from meshcc.sim.jit.host.aggregator import CounterAggregator
from meshcc.sim.jit.state.layout import Options, TranslationPlan
from meshcc.sim.program import Program

pytestmark = pytest.mark.slow


SOURCE = """#include <mesh.h>
__global__ void k(float *data) {
    int i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    float v = data[i], window[9] = {};
    for (int step = 0; step < 5; step++) {
        mesh_exchange(window, v, 1);
        v = i % 3 ? window[0] + window[8] / 3 : v - window[5];
        v += mesh_rotate(v, 0, 2);
        __syncthreads();
    }
    data[i] = v + mesh_allreduce(v, MESH_MAX, MESH_BLOCK);
}"""


@pytest.mark.parametrize(("grid", "block"), [(1, (200, 150)), (40, (20, 15))], ids=["bands", "blocks"])
def test_any_number_of_threads(grid, block):
    image, data = build_image(SOURCE, block), np.random.default_rng(0).random(30_000, np.float32)
    (first, record), *others = (launch_on("jit", image, grid, block, data, threads=count) for count in (1, 2, 5))
    for arrays, other in others:
        np.testing.assert_array_equal(arrays, first)
        assert other.as_dict() == record.as_dict()


@pytest.mark.parametrize(("grid", "block"), [(1, (200, 150)), (40, (20, 15))], ids=["bands", "blocks"])
def test_a_report_is_the_same_on_any_number_of_threads(grid, block):
    image = build_image(SOURCE, block)
    pages = set()
    for threads in (1, 3):
        device = Device(threads=threads, profile=True)
        device.load(image)["k"][grid, block](device.zeros(30_000))
        pages.add(device.report().html)
    assert len(pages) == 1


@pytest.mark.parametrize("lockstep", [False, True], ids=["apart", "lockstep"])
def test_a_multicast_down_every_row_partition_holds_its_sender_back_alike(lockstep, monkeypatch):
    """The last rows are slow, so the senders wait for room."""
    source = """#include <mesh.h>
    __global__ void k(int *out) {
        int sum = 0;
        for (int round = 0; round < 700; round++) {
            sum += mesh_broadcast(round * (int)threadIdx.x, MESH_COLUMN, 0);
            if (threadIdx.y > 100) sum += 1000 / (sum | 1 << 30);
        }
        out[threadIdx.y * 128 + threadIdx.x] = sum + (threadIdx.y ? 0 : clock64());
    }"""
    image = build_image(source, (128, 128))
    monkeypatch.setattr(compiled_program, "MAX_SKEW", 4)  # so that a block of this size has three bands
    outcomes = []
    for threads in (1, 3):
        device = Device(threads=threads)
        out = device.zeros((128, 128), np.int32)
        with force_lockstep() if lockstep else contextlib.nullcontext():
            device.load(image)["k"][1, (128, 128)](out)
        assert count_workers(device) == threads
        assert (out.to_numpy()[1:] == np.arange(128) * sum(range(700))).all()
        assert out[0, 0] > 300 * 50
        outcomes.append((out.to_numpy().tobytes(), device.launches[-1].as_dict()))
    assert outcomes[0] == outcomes[1]


ATOMICS = """__global__ void k(float *sums, const float *data, float *other) {
    __shared__ float bins[4];
    int i = blockIdx.x * 256 + threadIdx.x;
    if (threadIdx.x < 4) bins[threadIdx.x] = 0;
    __syncthreads();
    for (int round = 0; round < 60; round++) atomicAdd(sums + (i * 7 + round) % 509, data[i] * round);
    atomicAdd(bins + threadIdx.x * 7 % 4, data[i]);
    __syncthreads();
    other[i] = bins[threadIdx.x % 4] + other[i % 509 + 10240];
}"""


def count_workers(device):
    return max(len(worker_pool.workers) for worker_pool in device._context.engine._worker_pools.values())


def test_float_atomics_repeat_on_any_number_of_threads():
    image, data = build_image(ATOMICS), np.random.default_rng(0).random(40 * 256, np.float32)
    outcomes = []
    for threads in (1, 2, 3):
        device = Device(threads=threads)
        sums, other = device.zeros(509), device.zeros(11_000)
        with mock.patch.object(deferred_atomics, "MAX_HELD_LISTS", 1):
            device.load(image)["k"][40, 256](sums, device.to_device(data), other)
        assert count_workers(device) == threads
        outcomes.append((sums.to_numpy().tobytes(), other.to_numpy().tobytes(), device.launches[-1].as_dict()))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    i, rounds = np.ogrid[: len(data), :60]
    expected = np.bincount(((i * 7 + rounds) % 509).ravel(), (data[:, None] * rounds).ravel())
    np.testing.assert_allclose(sums.to_numpy(), expected, rtol=1e-5)
    np.testing.assert_allclose(other[0], data[:256:4].sum(), rtol=1e-5)


@pytest.mark.parametrize("journal_bytes", [link_load_cache.MAX_BYTES, 20_000], ids=["whole", "overflowing"])
def test_launches_that_repeat_their_routes_or_not_have_the_loads_of_a_fresh_count(journal_bytes):
    source = """__global__ void k(float *out, const float *data, const int *indices) {
        int i = blockIdx.x * 256 + threadIdx.x;
        if (indices[i] >= 0) out[indices[i]] = data[indices[i] * 5 % 5120];
    }"""
    image, random = build_image(source), np.random.default_rng(0)
    first = random.permutation(5120).astype(np.int32)
    one_swap, shorter = first.copy(), first.copy()
    one_swap[[7, 4000]] = one_swap[[4000, 7]]
    shorter[-16:] = -1
    sequence = [first] * 8 + [one_swap] * 4 + [first] * 5 + [shorter] * 4

    def records(profile):
        device = Device(threads=2, profile=profile)  # a profile keeps no journal
        kernel = device.load(image)["k"]
        out, data, indices = device.zeros(5120), device.zeros(5120), device.zeros(5120, np.int32)
        for values in sequence:
            indices.copy_from(values)
            kernel[20, 256](out, data, indices)
        return [record.as_dict() for record in device.launches]

    settling = mock.patch.object(
        CounterAggregator, "sum_link_loads", autospec=True, side_effect=CounterAggregator.sum_link_loads
    )
    with mock.patch.object(link_load_cache, "MAX_BYTES", journal_bytes), settling as settle:
        with_journals = records(profile=False)
    assert with_journals == records(profile=True)
    assert (settle.call_count < len(sequence)) == (journal_bytes == link_load_cache.MAX_BYTES)


def test_atomics_on_a_buffer_that_the_launch_also_reads_are_made_at_once():
    source = """__global__ void k(int *counts, const int *same, int *out) {
        int i = blockIdx.x * 256 + threadIdx.x;
        atomicAdd(counts + i, 5);
        __syncthreads();
        out[i] = same[i ^ 1];
    }"""
    device = Device(threads=2)
    counts, out = device.zeros(40 * 256, np.int32), device.zeros(40 * 256, np.int32)
    device.load(build_image(source))["k"][40, 256](counts, counts, out)
    assert set(out.to_numpy()) == {5}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    meshcc(PROGRAMS / "given/wavefront.cu", "-o", path := tmp_path_factory.mktemp("jit") / "program.pe")
    return path


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_a_host_with_narrow_vectors(image):
    assert run_image(image, env={"MESHCC_HOST_CPU": "nehalem"}) == run_image(image)


def test_an_unknown_host_processor_is_refused(image):
    errors = meshrun(image, env={"MESHCC_HOST_CPU": "abacus"}, status=1).stderr
    assert errors.startswith("error: MESHCC_HOST_CPU is 'abacus'")
    assert len(errors.splitlines()) == 1


def test_the_cache_is_used_and_its_damage_costs_only_time(image, tmp_path):
    env = {"MESHCC_CACHE": str(cache := tmp_path / "cache")}

    def read_entries():
        with diskcache.Cache(cache / "entries") as entries:
            return {key: entries[key] for key in entries}

    expected = run_image(image, env=env)
    stored = read_entries()
    assert run_image(image, env=env) == expected
    assert stored == read_entries() != {}
    with diskcache.Cache(cache / "entries") as entries:
        for key, data in stored.items():
            entries[key] = data[:100] + bytes(50) + data[200:]
    assert run_image(image, env=env) == expected
    assert read_entries() == stored
    assert run_image(image, env={"MESHCC_CACHE": str(image / "not a directory")}) == expected


GUARDED = """#include <mesh.h>
__global__ void k(float *data) {
    int x = threadIdx.x, y = threadIdx.y;
    float v = data[y * 20 + x], window[9] = {};
    for (int step = 0; step < 40; step++) { BODY }
    data[y * 20 + x] = v;
}"""
BOTH_WAYS = """
    if (x > 0) mesh_send(MESH_WEST, v);
    if (x < 19) mesh_send(MESH_EAST, v);
    if (x > 0) v += mesh_recv<float>(MESH_WEST);
    if (x < 19) v -= mesh_recv<float>(MESH_EAST);
    v *= 0.25f;"""
# Column 7 never takes its words from the west, so its neighbor runs ahead until the queue is full.
LATE = BOTH_WAYS.replace("if (x > 0) v +=", "if (x > 0 && x != 7) v +=")


def get_channel_tables(image):
    (kernel,) = image.kernels
    variant = next(variant for variant in kernel.variants if variant.placement)
    return TranslationPlan(Program(image, kernel, variant, variant.placement), Options()).channel_tables


@pytest.mark.parametrize("body", [BOTH_WAYS, "mesh_exchange(window, v, 1); v = (window[1] + window[5]) * 0.5f;"])
def test_queues_under_guards_are_proved_short_for_each_class_of_thread(body):
    image = build_image(GUARDED.replace("BODY", body), block=(20, 3))
    assert not any(wired.credits for wired in get_channel_tables(image).channels)
    launch_on_both(image, 1, (20, 3), np.arange(60, dtype=np.float32))


def test_one_class_that_falls_behind_keeps_the_credits():
    image = build_image(GUARDED.replace("BODY", LATE), block=(20, 3))
    assert any(wired.credits for wired in get_channel_tables(image).channels)
    assert "deadlock" in str(capture_fault(image, 1, (20, 3), np.zeros(60, np.float32)))


TABLE = """__global__ void k(TYPE *out, const TYPE *table, int n) {
    TYPE sum = 0;
    for (int i = 0; i < n; i++) if (GUARD) sum += table[INDEX];
    out[blockIdx.x * 64 + threadIdx.x] = sum;
}"""


@pytest.mark.parametrize(("name", "dtype"), [("char", np.int8), ("int", np.int32), ("long long", np.int64)])
@pytest.mark.parametrize("index", ["i", "i + threadIdx.x", "(n - i + 3 * threadIdx.x) % 100"])
def test_loads_from_a_replica_go_by_the_fast_path_to_the_same_values(name, dtype, index):
    source = TABLE.replace("TYPE", name).replace("INDEX", index).replace("GUARD", "(threadIdx.x + i) % 5")
    table = np.arange(128).astype(dtype)
    (out, _), record = launch_on_both(build_image(source), 3, 64, np.zeros(192, dtype), table, 40)
    thread, i = np.ogrid[:64, :40]
    indices = eval(index.replace("threadIdx.x", "thread"), {"thread": thread, "i": i, "n": 40})
    assert out[128:].tolist() == (indices * ((thread + i) % 5 != 0)).sum(axis=1).astype(dtype).tolist()
    assert record.multicast["cycles"] > 0


def test_a_load_from_a_replica_still_faults_past_its_buffer():
    source = TABLE.replace("TYPE", "int").replace("INDEX", "i + blockIdx.x").replace("GUARD", "1")
    fault = capture_fault(build_image(source), 3, 64, np.zeros(192, np.int32), np.zeros(41, np.int32), 40)
    assert "block (2, 0, 0)" in str(fault)
