"""Each word-hop goes to a line and a buffer, and the remarks say what happened and why."""

import numpy as np
import pytest
from harness import ENGINES, build_image, launch_on_both, meshcc, meshrun, run_on_both

from meshcc.runtime import Device
from meshcc.sim.instruction_counters import apportion_total

pytestmark = pytest.mark.slow


N = 256
FLOATS = np.arange(N, dtype=np.float32)
INDICES = np.random.default_rng(1).permutation(N).astype(np.int32)


def get_hops_by_site(record):
    assert sum(access["word_hops"] for access in record.accesses) == sum(record.word_hops.values())
    return {(access["line"], access["buffer"]): access["word_hops"] for access in record.accesses}


def collect_remarks(source, *arguments, grid=1, block=N, **settings):
    device = Device()
    (kernel,) = device.load(build_image(source, **settings)).values()
    kernel[grid, block](*(device.to_device(each) if isinstance(each, np.ndarray) else each for each in arguments))
    get_hops_by_site(device.launches[0])
    return device.remarks()


def test_shares_are_whole_and_add_up():
    assert apportion_total(10, [1, 1, 1]) == [3, 3, 4]
    assert apportion_total(7, [0, 0]) == [3, 4]
    assert apportion_total(9, [0, 5]) == [0, 9]
    assert apportion_total(0, []) == []


def test_two_buffers_on_one_line_have_their_own_word_hops():
    source = """__global__ void k(volatile float *near, volatile float *far, float *out) {
        int x = threadIdx.x;
        out[x] = near[x] + near[x ^ 1] + far[x] + far[x ^ 4];
    }"""
    _, record = launch_on_both(build_image(source), 1, (8, 1), FLOATS[:8], FLOATS[:8], FLOATS[:8])
    # Each word lies with one of its two users. The other sends an address, and gets the word back.
    assert get_hops_by_site(record) == {(3, "far"): 8 * 2 * 4, (3, "near"): 8 * 2 * 1, (3, "out"): 0}
    assert record.accesses[0] == {"file": "test.cu", "line": 3, "buffer": "far", "word_hops": 64}


def test_filling_a_replica_and_a_reduction_go_to_the_accesses_that_they_serve():
    source = """__global__ void k(const float *table, float *total) {
        float sum = 0;
        for (int i = 0; i < 64; i++) sum += table[i] * threadIdx.x;
        atomicAdd(total, sum);
    }"""
    _, record = launch_on_both(build_image(source), 1, N, np.ones(64, np.float32), np.zeros(1, np.float32))
    assert get_hops_by_site(record) == {
        (3, "table"): record.multicast["word_hops"],
        (4, "total"): record.reduction["word_hops"],
    }
    assert min(get_hops_by_site(record).values()) > 0
    text = collect_remarks(source, np.ones(64, np.float32), np.zeros(1, np.float32))
    assert "loads read a replica" in text
    assert "atomics add to partial results" in text


def test_sends_and_shuffles_go_to_their_lines():
    source = """#include <mesh.h>
    __global__ void k(float *a) {
        float v = a[threadIdx.x];
        v += mesh_shift(v, 1, 0, 0.f);
        v += __shfl_sync(0xff, v, (int)v / 1000);
        a[threadIdx.x] = v;
    }"""
    _, record = launch_on_both(build_image(source, block=8), 1, 8, FLOATS[:8])
    spots = get_hops_by_site(record)
    assert spots[4, ""] == record.word_hops["channel"] == 7
    assert spots[5, ""] == record.word_hops["message"] == sum(range(8))


SHIFTED = """__global__ void k(float *a, const int *order) {
    __shared__ float tile[256];
    int x = threadIdx.x;
    tile[x] = 2 * a[x];
    __syncthreads();
    a[x] = x ? tile[INDEX] : 0;
}"""


def test_a_shared_array_that_became_an_exchange_keeps_its_name():
    text = collect_remarks(SHIFTED.replace("INDEX", "x - 1"), FLOATS, INDICES)
    assert text.startswith("test.cu:6: remark: 'tile' in k: ")
    assert "words go by static routes\n    shared load of 'tile' is a shift" in text


def test_a_shared_array_that_stays_has_the_compilers_reason():
    text = collect_remarks(SHIFTED.replace("INDEX", "order[x]"), FLOATS, INDICES)
    assert text.startswith("test.cu:6: remark: 'tile' in k: ")
    assert "loads are remote" in text
    assert "shared load of 'tile' stays remote" in text


REASONS = {
    "volatile or atomic": "b[x] = ((volatile float *)a)[order[x]];",
    "could go stale": "a[x] = x; __syncthreads(); for (int i = 0; i < 64; i++) b[x] += a[(x * 37 + i * 11) % 256];",
    "only if no result is used": "b[x] = atomicAdd(a, 1);",
    "not known before it runs": "b[order[x]] = a[x];",
    "stay near": "b[x] = a[x] + a[x ^ 1];",
}


@pytest.mark.parametrize("reason", REASONS)
def test_a_remote_access_has_its_reason(reason):
    source = f"__global__ void k(float *a, float *b, const int *order) {{ int x = threadIdx.x; {REASONS[reason]} }}"
    assert reason in collect_remarks(source, FLOATS, FLOATS, INDICES).splitlines()[1]


def test_without_access_descriptors_the_remark_says_so():
    source = "__global__ void k(float *a, float *b) { b[threadIdx.x] = a[255 - threadIdx.x]; }"
    assert "without complete access descriptors" in collect_remarks(source, FLOATS, FLOATS, disabled=("layout-hints",))


@pytest.mark.parametrize("engine", ENGINES)
def test_parameters_that_point_into_one_buffer_keep_their_names(engine):
    source = """__device__ float scale;
    __global__ void k(const float *weight, const float *bias, float *out) {
        out[threadIdx.x] = weight[threadIdx.x] * scale + bias[threadIdx.x];
    }"""
    device = Device(engine=engine)
    whole = device.to_device(FLOATS)
    device.load(build_image(source))["k"][1, 16](whole[:16], whole[16:32], device.zeros(16))
    assert {access["buffer"] for access in device.launches[0].accesses} == {"weight", "bias", "out", "scale"}


def test_an_instruction_that_reaches_two_buffers_is_named_for_both():
    source = """__global__ void k(float *a, float *b, const int *order) {
        (order[threadIdx.x] & 1 ? a : b)[threadIdx.x] = 1;
    }"""
    _, record = launch_on_both(build_image(source), 1, N, FLOATS, FLOATS, INDICES)
    assert (2, "a or b") in get_hops_by_site(record)


def test_touched_bytes_are_those_that_the_launch_touched():
    source = """__global__ void k(const float *x, float *y, const float *sparse, int n) {
        int i = threadIdx.x;
        if (i < n) y[i] += x[i] + x[i + 1] + sparse[2 * i];
    }"""
    _, record = launch_on_both(build_image(source), 1, N, FLOATS, FLOATS, FLOATS, 100)
    assert record.touched_bytes == 4 * (100 + 101 + 100)


def test_host_threads_change_no_count():
    source = """__global__ void k(const float *a, float *b) {
        int i = blockIdx.x * 256 + threadIdx.x;
        b[i] = a[i] + a[i ^ 1];
    }"""
    figures = []
    for threads in (1, 2):
        device = Device(threads=threads)
        device.load(build_image(source))["k"][64, N](device.zeros(64 * N), device.zeros(64 * N))
        figures.append(device.launches[0].as_dict())
    assert figures[0] == figures[1]
    assert figures[0]["touched_bytes"] == 2 * 4 * 64 * N


def test_the_lower_bound_is_that_of_the_arithmetic_or_of_the_way():
    products = """__global__ void k(float *a) {
        float v = a[threadIdx.x];
        for (int i = 0; i < 500; i++) v = v * v + 0.1f;
        a[threadIdx.x] = v;
    }"""
    _, record = launch_on_both(build_image(products), 1, 4, np.zeros(4, np.float32))
    assert record.flops == 4 * 1000
    assert 1000 // 2 == record.floor_cycles < record.cycles

    one_word = "__global__ void k(const int *a, int *b) { b[threadIdx.x] = *a; }"
    _, record = launch_on_both(build_image(one_word, machine={"hop_cycles": 3}), 1, N, INDICES[:1], INDICES)
    assert record.floor_cycles == 3 * 11  # 221 PEs lie within 10 hops of one, and 265 within 11


def test_meshrun_lists_the_worst_first_and_meshcc_promises_nothing(tmp_path):
    source = tmp_path / "walk.cu"
    source.write_text("""__global__ void walk(volatile int *next, int *ends) {
        int at = next[threadIdx.x];
        for (int hop = 0; hop < 8; hop++) at = next[(at + threadIdx.x * 37 + hop) % 64];
        ends[threadIdx.x] = at;
    }
    int main() {
        int *next, *ends;
        cudaMalloc(&next, 256), cudaMalloc(&ends, 256), cudaMemset(next, 0, 256);
        walk<<<1, 64>>>(next, ends);
    }""")
    image = tmp_path / "walk.pe"
    compiled = meshcc("--remarks", source, "-o", image).stderr
    assert "global load of 'next' has an index that is not known before it runs" in compiled
    assert "local" not in compiled
    run = run_on_both(image, "--remarks")
    assert run.stderr.startswith(f"{source}:3: remark: 'next' in walk: ")
    assert f"times its lower bound of {run.launches[0]['floor_cycles']}" in run.stderr
    assert "remark" not in meshrun(image).stderr
