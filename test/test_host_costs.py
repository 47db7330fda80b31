"""What launches, copies and the host's memory cost, and when they happen."""

import numpy as np
import pytest
from harness import ROOT, build_image, meshcc, run_image, run_on_both

from meshcc.runtime import Device

pytestmark = pytest.mark.slow


LATENCY = 200e-6
RATE = 150e9  # bytes a second
CYCLE = 1 / 850e6
MIB = 1 << 20
HEAD = """#include <chrono>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
const size_t MIB = 1 << 20;
__global__ void bump(int *a) { a[blockIdx.x * 256 + threadIdx.x]++; }
__global__ void idle(long long cycles) { while (clock64() < cycles) {} }
int main() {
    int *device, *other, *pinned, *managed;
    cudaStream_t one, two, free_running;
    cudaEvent_t event;
    cudaMalloc(&device, 30 * MIB), cudaMalloc(&other, 30 * MIB), cudaMallocHost(&pinned, 30 * MIB), cudaMallocManaged(&managed, MIB);
    cudaStreamCreate(&one), cudaStreamCreate(&two), cudaStreamCreateWithFlags(&free_running, cudaStreamNonBlocking);
    cudaEventCreate(&event);
"""


@pytest.fixture
def image_of(source_file, tmp_path):
    def compiled(body, *flags):
        meshcc(source_file(f"{HEAD}{body}\nreturn cudaGetLastError(); }}"), *flags, "-o", tmp_path / "program.pe")
        return tmp_path / "program.pe"

    return compiled


def get_end_time(record):
    return record["start_seconds"] + record["seconds"]


def test_a_copy_has_a_latency_and_then_the_rate_of_the_link():
    device = Device("wse2")
    device.to_device(np.zeros(15 * MIB, np.uint8)).to_numpy()
    assert [(each.kind, each.bytes) for each in device.copies] == [("to_device", 15 * MIB), ("to_host", 15 * MIB)]
    across = (5 + 750) * CYCLE
    assert device.statistics()["seconds"] == pytest.approx(2 * (LATENCY + 15 * MIB / RATE + across), rel=1e-9)


def test_without_a_far_host_a_copy_has_only_the_rate(source_file):
    device = Device(source_file("far_host = false", "near.toml"))
    device.to_device(np.zeros(1500, np.uint8)).to_numpy()
    assert device.statistics()["seconds"] == pytest.approx(2 * 10e-9, rel=1e-9, abs=0)


def test_a_buffer_on_one_row_of_pes_takes_one_word_a_cycle():
    device = Device()
    array = device.zeros(4096, np.int32)
    device.load(
        build_image("__global__ void k(int *a) { for (int i = 0; i < 1024; i++) a[i * 4 + threadIdx.x] = 1; }")
    )["k"][1, 4](array)
    array.to_numpy()
    assert device.copies[-1].seconds >= LATENCY + 4096 / 2 * CYCLE


def test_a_launch_has_an_overhead_that_only_the_totals_include():
    device = Device()
    device.load(build_image("#include <mesh.h>\n__global__ void k() { mesh_shift(1, 1, 0, 0); }"))["k"][1, (30, 10)]()
    (launch,), totals = device.launches, device.statistics()
    assert launch.overhead_cycles == 500 + 8 + 30 + 10
    assert totals["cycles"] == launch.cycles + launch.overhead_cycles
    assert totals["seconds"] == pytest.approx(totals["cycles"] * CYCLE)


def test_streams_and_events_order_work_as_cuda_does(image_of):
    run = run_image(image_of("""
        idle<<<1, 1, 0, one>>>(850000);
        cudaEventRecord(event, one);
        cudaMemcpyAsync(device, pinned, 30 * MIB, cudaMemcpyHostToDevice, two);
        cudaMemcpyAsync(pinned, other, 30 * MIB, cudaMemcpyDeviceToHost, free_running);
        cudaMemcpyAsync(other, pinned, MIB, cudaMemcpyHostToDevice, free_running);
        cudaStreamWaitEvent(two, event);
        cudaMemcpyAsync(device, pinned, MIB, cudaMemcpyHostToDevice, two);
        idle<<<1, 1>>>(85000);
        cudaMemcpyAsync(pinned, device, MIB, cudaMemcpyDeviceToHost, free_running);
        cudaMemcpyAsync(pinned, device, MIB, cudaMemcpyDeviceToHost, one);
        static int pageable[4];
        cudaMemcpyAsync(device, pageable, 16, cudaMemcpyHostToDevice, one);
        idle<<<1, 1, 0, free_running>>>(1);
    """))  # fmt: skip
    kernel, by_default, last = run.launches
    beside, other_way, second, after_event, not_blocked, blocked, pageable = run.stats["copies"]
    assert beside["start_seconds"] == other_way["start_seconds"] == 0
    assert second["start_seconds"] == pytest.approx(get_end_time(beside))
    assert after_event["start_seconds"] == pytest.approx(get_end_time(kernel))
    assert by_default["start_seconds"] > get_end_time(after_event)
    assert not_blocked["start_seconds"] == pytest.approx(get_end_time(second))
    assert blocked["start_seconds"] == pytest.approx(get_end_time(by_default))
    assert last["start_seconds"] > get_end_time(pageable)
    assert run.stats["seconds"] == pytest.approx(get_end_time(last))


def test_copies_and_fills_within_the_device_go_at_the_rate_of_the_fabric(image_of):
    run = run_image(image_of("""
        bump<<<1024, 256>>>(device), bump<<<1024, 256>>>(other);
        cudaMemset(device, 0, MIB);
        cudaMemcpy(other, device, MIB, cudaMemcpyDeviceToDevice);
        cudaMemcpy(other, device + MIB / 8, MIB / 2, cudaMemcpyDeviceToDevice);
    """))  # fmt: skip
    overhead = run.launches[0]["overhead_cycles"]
    fill, in_place, across = (copy["seconds"] / CYCLE - overhead for copy in run.stats["copies"])
    assert 0 < fill == pytest.approx(in_place)
    assert in_place < 100 < 256 < across < 2000


def test_pinned_memory_is_behind_the_link_and_takes_no_sram(image_of):
    body = 'size_t free, total; cudaMemGetInfo(&free, &total); printf("%zu", (total - free) / MIB); bump<<<2, 256>>>(pinned);'
    run = run_on_both(image_of(body))
    assert run.stdout == "61"
    assert run.launches[0]["host_bytes"] == {"read": 2048, "written": 2048}
    assert run.launches[0]["seconds"] > 3e-6  # a load's round trip, and a store's way there
    image = image_of("bump<<<1024, 256>>>(pinned);", "--set", "host_link_gbit_s=12")
    (launch,) = run_image(image).launches
    assert launch["seconds"] >= MIB / 1.5e9
    assert launch["bound"] == "host_link"


def test_managed_memory_moves_to_the_side_that_touches_it(image_of):
    run = run_image(image_of("""
        for (int i = 0; i < 2 * 16384; i++) managed[i] = i;
        for (int round = 0; round < 3; round++) bump<<<1024, 256>>>(managed), cudaDeviceSynchronize();
        printf("%d", managed[100000]);
        bump<<<1024, 256>>>(managed);
        cudaMemPrefetchAsync(managed, MIB / 2, cudaCpuDeviceId);
        cudaDeviceSynchronize();
        printf(" %d %d", managed[5], managed[MIB / 4 - 1]);
    """))  # fmt: skip
    assert run.stdout == "3 9 4"
    chunk = 64 << 10
    moves = [
        ("to_device", 2 * chunk),
        ("to_host", chunk),
        ("to_device", chunk),
        ("to_host", MIB // 2),
        ("to_host", chunk),
    ]
    assert [(copy["kind"], copy["bytes"]) for copy in run.stats["copies"]] == moves


TIMED = """
    timeval before, after;
    gettimeofday(&before, 0);
    clock_t ticks = clock();
    auto start = std::chrono::steady_clock::now();
    idle<<<1, 1>>>(8500);
    cudaDeviceSynchronize();
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    gettimeofday(&after, 0);
    printf("%f %f %f", elapsed.count(), after.tv_sec - before.tv_sec + 1e-6 * (after.tv_usec - before.tv_usec), double(clock() - ticks) / CLOCKS_PER_SEC);
"""


def test_the_programs_clocks_can_show_simulated_time(image_of):
    """At a thousand cycles a second, no real time could be taken for the simulated one."""
    image = image_of(TIMED, "--set", "clock_mhz=0.001")
    simulated = run_image(image, "--host-clock", "simulated")
    assert simulated.stats["seconds"] > 9
    assert [float(each) for each in simulated.stdout.split()] == pytest.approx(
        [simulated.stats["seconds"]] * 3, abs=0.5
    )
    assert float(run_image(image).stdout.split()[2]) < 1


def test_an_image_of_format_1_runs_on_the_machine_of_its_name():
    stored = ROOT / "test" / "images" / "format1" / "saxpy.pe"
    assert "saxpy" in Device("wse2").load(stored)
    with pytest.raises(ValueError, match="its hop_cycles is 1, not 3"):
        Device({"base": "wse2", "hop_cycles": 3}).load(stored)
