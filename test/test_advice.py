"""Each piece of advice is given where it helps: following it makes the run shorter, and ends the advice."""

import numpy as np
import pytest
from harness import build_image, meshcc, run_image

from meshcc.runtime import Device

pytestmark = pytest.mark.slow


HEADER = "#include <mesh.h>\n"


def run_kernels(source, drive, **settings):
    """Gives the device, and what `drive` makes of it and the kernels."""
    device = Device()
    return device, drive(device, device.load(build_image(HEADER + source, **settings)))


def count_cycles(device):
    return device.statistics()["cycles"]


def check_advice(words, before, after, cost=count_cycles):
    (slow, result), (fast, same) = before, after
    assert any(words in step for step in slow.advice()), slow.advice()
    assert not any(words in step for step in fast.advice()), fast.advice()
    assert cost(fast) < 0.7 * cost(slow)
    np.testing.assert_array_equal(result, same)


def launch_once(grid, block, *arrays):
    def drive(device, kernels):
        buffers = [device.to_device(array) for array in arrays]
        kernels["k"][grid, block](*buffers)
        return buffers[0].to_numpy()

    return drive


def test_a_small_grid():
    source = """__global__ void k(float *a) {
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 32768; i += gridDim.x * blockDim.x)
            for (int round = 0; round < 40; round++) a[i] = a[i] * a[i] + 0.1f;
    }"""
    data = np.zeros(32768, np.float32)
    check_advice(
        "uses 256 of 745,500 PEs",
        run_kernels(source, launch_once(1, 256, data)),
        run_kernels(source, launch_once(16, 256, data)),
    )


def test_a_hot_word_that_is_loaded():
    source = """__global__ void k(volatile int *a) {
        int t = threadIdx.y * 32 + threadIdx.x, v = a[t];
        for (int r = 0; r < 8; r++) { __syncthreads(); v += WORD; }
        __syncthreads();
        a[t] = v;
    }"""
    drive = launch_once(1, (32, 32), np.arange(1024, dtype=np.int32))
    followed = source.replace("WORD", "mesh_broadcast(t ? 0 : a[r * 33], MESH_BLOCK, 0)")
    check_advice(
        "1,024 threads queue at one word of 'a'",
        run_kernels(source.replace("WORD", "a[r * 33]"), drive),
        run_kernels(followed, drive),
    )


def test_a_hot_word_of_atomics():
    source = """__global__ void k(int *total, int *is_first) {
        int v = threadIdx.x % 3, t = blockIdx.x * 256 + threadIdx.x;
        %s
    }"""
    plain = source.replace("%s", "is_first[t] = atomicAdd(total, v) == 0;")
    combined = "v = mesh_allreduce(v, MESH_SUM, MESH_BLOCK); if (!threadIdx.x) is_first[t] = atomicAdd(total, v) == 0;"
    drive = launch_once(8, 256, np.zeros(1, np.int32), np.zeros(2048, np.int32))
    check_advice("mesh_allreduce", run_kernels(plain, drive), run_kernels(source.replace("%s", combined), drive))


def test_a_hot_word_of_shared_memory():
    source = """__global__ void k(int *a) {
        __shared__ int count;
        int t = threadIdx.y * blockDim.x + threadIdx.x, v = a[t];
        if (t == 0) count = 0;
        __syncthreads();
        %s
        __syncthreads();
        if (t == 0) a[0] = count;
    }"""
    ones = np.ones(1024, np.int32)
    plain = source.replace("%s", "if (atomicAdd(&count, v) < 0) a[t] = 0;")
    combined = "v = mesh_allreduce(v, MESH_SUM, MESH_BLOCK); if (t == 0 && atomicAdd(&count, v) < 0) a[t] = 0;"
    before = run_kernels(plain, launch_once(1, 1024, ones))
    assert "Make the block square" in before[0].advice()[0]
    check_advice(
        "one word of 'count'", before, run_kernels(source.replace("%s", combined), launch_once(1, (32, 32), ones))
    )


def test_needless_volatile():
    source = """__global__ void k(int *ends, volatile int *next) {
        int at = threadIdx.x;
        for (int hop = 0; hop < 100; hop++) at = next[at];
        ends[threadIdx.x] = at;
    }"""
    drive = launch_once(1, 256, np.zeros(256, np.int32), np.random.default_rng(2).permutation(256).astype(np.int32))
    check_advice("drop `volatile`", run_kernels(source, drive), run_kernels(source.replace("volatile", ""), drive))


def test_an_image_without_access_descriptors():
    source = "__global__ void k(int *a, const int *t) { for (int i = 0; i < 8; i++) a[threadIdx.x] += t[i]; }"
    drive = launch_once(1, 256, np.zeros(256, np.int32), np.arange(8, dtype=np.int32))
    check_advice("Compile it again", run_kernels(source, drive, disabled=("layout-hints",)), run_kernels(source, drive))


def test_threads_that_spread_over_many_words_are_not_told_to_reduce():
    source = "__global__ void k(int *at, int *bins) { at[threadIdx.x] = atomicAdd(bins + threadIdx.x % 4, 1); }"
    device, _ = run_kernels(source, launch_once(1, 256, np.zeros(256, np.int32), np.zeros(4, np.int32)))
    assert "mesh_allreduce" not in "".join(device.advice())


TWO_ORDERS = """
__global__ void rows(float *a) {
    float *p = a + (threadIdx.y * 32 + threadIdx.x) * 64;
    for (int i = 0; i < 64; i++) p[i] += 1;
}
__global__ void columns(float *a) {
    float *p = a + (ORDER) * 64;
    for (int i = 0; i < 64; i++) p[i] *= 0.5f;
}"""


@pytest.mark.parametrize(("in_a_row", "moves"), [(1, False), (6, True)])
def test_a_buffer_between_two_layouts(in_a_row, moves):
    def drive(device, kernels):
        data = device.zeros(65536)
        for name in ("rows", "columns") * 4:
            for _ in range(in_a_row):
                kernels[name][1, (32, 32)](data)
        return data.to_numpy()

    before = run_kernels(TWO_ORDERS.replace("ORDER", "threadIdx.x * 32 + threadIdx.y"), drive)
    after = run_kernels(TWO_ORDERS.replace("ORDER", "threadIdx.y * 32 + threadIdx.x"), drive)
    assert ("is moved to another layout" in before[0].remarks()) == moves
    check_advice("prefer 'a' in different layouts", before, after)


STEP = "__global__ void k(float *a, int steps) { for (int i = 0; i < steps; i++) a[threadIdx.x] += 1; }"


def launch_steps(launches, steps, copies=False, size=64):
    def drive(device, kernels):
        data = device.zeros(size)
        for _ in range(launches):
            kernels["k"][1, 64](data, steps)
            if copies:
                data.copy_from(data.to_numpy())
        return data.to_numpy()

    return run_kernels(STEP, drive)


def test_many_short_launches():
    check_advice("takes longer than running it", launch_steps(16, 1), launch_steps(1, 16))


@pytest.mark.parametrize(("size", "words"), [(64, "fewer and larger"), (1 << 23, "Keep the data on the device")])
def test_copies_that_take_most_of_the_time(size, words):
    before = launch_steps(3, 1, copies=True, size=size)
    check_advice(words, before, launch_steps(3, 1, size=size), cost=lambda device: device.statistics()["seconds"])


def test_pinned_memory(tmp_path):
    source = tmp_path / "pinned.cu"
    source.write_text("""__global__ void k(float *a) { a[threadIdx.x] += 1; }
    int main() {
        float *a;
        ALLOCATE(&a, 1024);
        k<<<1, 256>>>(a);
    }""")
    runs = []
    for allocate in ("cudaMallocHost", "cudaMalloc"):
        meshcc(source, f"-DALLOCATE={allocate}", "-o", tmp_path / "pinned.pe")
        runs.append(run_image(tmp_path / "pinned.pe", "--remarks"))
    assert "loads cross the host link" in runs[0].stderr
    assert "k reaches 'a' over the host link" in runs[0].stderr
    assert "What to try" not in runs[1].stderr
    assert 2 * runs[1].stats["cycles"] < runs[0].stats["cycles"]
