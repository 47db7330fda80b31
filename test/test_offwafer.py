"""Memory off the wafer: what crosses its ports, and how long launches wait for it."""

import functools
import json

import numpy as np
import pytest
from harness import ENGINES, build_image, meshcc, run_image

from meshcc.runtime import CudaError, Device

pytestmark = pytest.mark.slow


SIDE = 8
THREADS = SIDE * SIDE
SRAM = THREADS * 49152  # 3 MiB
MATRIX = 1 << 18  # bytes; a twelfth of the SRAM
ROW = MATRIX // 4 // THREADS
PAGED = {"width": SIDE, "height": SIDE, "offwafer_gib": 1}
BYTES_A_CYCLE = 4 * SIDE  # a port for each row
KERNELS = f"""
__global__ void rows(int *out, const int *matrix, int idle) {{
    int sum = 0;
    for (int k = 0; k < {ROW}; k++) sum += matrix[threadIdx.x * {ROW} + k];
    while (clock64() < idle) {{}}
    out[threadIdx.x] += sum;
}}
__global__ void bump(int *matrix) {{ for (int k = 0; k < {ROW}; k++) matrix[threadIdx.x * {ROW} + k]++; }}
__global__ void twice(int *out, const int *in) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; out[i] = 2 * in[i]; }}
__global__ void sweeps(int *out, const int *in, int each, int times) {{
    int sum = 0;
    for (int time = 0; time < times; time++)
        for (int k = 0; k < each; k++) sum = 3 * sum + in[threadIdx.x * each + k];
    out[threadIdx.x] = sum;
}}
__global__ void smooth(int *out, const int *in, int n) {{
    for (int i = threadIdx.x + 1; i < n - 1; i += blockDim.x) out[i] = in[i - 1] + in[i] + in[i + 1];
}}
__global__ void chase(int *out, const int *next, int steps) {{
    int at = threadIdx.x;
    for (int step = 0; step < steps; step++) at = next[at];
    out[threadIdx.x] = at;
}}
"""


@functools.cache
def build_test_image(**changes):
    return build_image(KERNELS, machine=PAGED | changes)


def create_device(engine="jit", **changes):
    device = Device(engine=engine)
    return device, device.load(build_test_image(**changes))


def create_matrices(device, count):
    return [device.to_device(np.full(MATRIX // 4, number, np.int32)) for number in range(count)]


def sum_offwafer(records, key):
    return sum(record.offwafer[key] for record in records)


def sum_cycles(records):
    return sum(record.cycles + record.overhead_cycles for record in records)


def run_passes(count, passes=3, idle=0, in_one_buffer=False, **changes):
    """Gives the device, and the launches of the last pass."""
    device, kernels = create_device(**changes)
    weights = create_matrices(device, count)
    if in_one_buffer:
        weights = device.to_device(np.repeat(np.arange(count, dtype=np.int32), MATRIX // 4).reshape(count, -1))
    out = device.zeros(THREADS, np.int32)
    for _ in range(passes):
        for number in range(count):
            kernels["rows"][1, THREADS](out, weights[number], idle)
    assert out.to_numpy().tolist() == [passes * ROW * sum(range(count))] * THREADS
    return device, device.launches[-count:]


def test_what_fits_the_wafer_costs_the_same_with_memory_off_it():
    with_it, without = (run_passes(11, passes=2, offwafer_gib=size)[0].statistics() for size in (1, 0))
    assert with_it == without


@pytest.mark.parametrize("in_one_buffer", [False, True])
def test_a_cyclic_sweep_keeps_most_of_the_wafer_and_keeps_the_ports_busy(in_one_buffer):
    """Evicting the least recently used would fetch all 24 matrices in each pass."""
    device, last = run_passes(24, in_one_buffer=in_one_buffer)
    least = 24 * MATRIX - SRAM
    assert least / BYTES_A_CYCLE <= sum_cycles(last) <= 1.4 * least / BYTES_A_CYCLE
    assert least <= sum_offwafer(device.launches[24:], "bytes_in") / 2 <= 1.4 * least
    assert sum_offwafer(last, "bytes_out") <= 4 * THREADS  # clean bytes are not written back
    assert max(record.sram_bytes for record in device.launches) <= 49152


def test_launches_that_repeat_find_their_bytes_fetched_ahead():
    """Each works for longer than its matrix takes to come. Fetching at every chance would bring in all 24."""
    device, last = run_passes(24, idle=2 * MATRIX // BYTES_A_CYCLE)
    assert sum_offwafer(device.launches[:24], "cycles") > 12 * MATRIX / BYTES_A_CYCLE
    assert sum_offwafer(last, "cycles") == 0
    assert sum_offwafer(last, "bytes_in") <= 16 * MATRIX


@pytest.mark.parametrize(
    ("changes", "bytes_a_cycle"),
    [({"offwafer_gbit_s": 27.2}, 4), ({"offwafer_ports": 2}, 8), ({"offwafer_latency_us": 100}, BYTES_A_CYCLE)],
)
def test_a_fetch_takes_the_latency_and_then_the_lesser_of_the_rate_and_the_ports(changes, bytes_a_cycle):
    _, (*_, record) = run_passes(14, passes=1, **changes)
    latency = changes.get("offwafer_latency_us", 2) * 850
    across = 5 + 2 * SIDE
    assert record.offwafer["bytes_in"] == MATRIX
    wanted = MATRIX / bytes_a_cycle + latency + across - record.overhead_cycles
    assert record.offwafer["cycles"] == pytest.approx(wanted, abs=1)


def test_the_traffic_is_in_every_figure():
    device, (*_, record) = run_passes(14, passes=1)
    mean_hops = (1 + SIDE) / 2 + np.abs(np.subtract.outer(range(SIDE), range(SIDE))).mean()
    assert record.offwafer["word_hops"] == record.word_hops["channel"] == MATRIX / 4 * mean_hops
    assert record.accesses[0] == {"file": "test.cu", "line": 4, "buffer": "matrix", "word_hops": MATRIX / 4 * mean_hops}
    assert record.energy_split["offwafer"] == pytest.approx(MATRIX * 8 * 10e-12)
    assert (record.bound, sum(record.pe_cycles.values())) == ("offwafer", record.cycles * THREADS)
    transfers = device.statistics()["offwafer_transfers"]
    assert sum(each["bytes"] for each in transfers if each["kind"] == "to_wafer") == sum_offwafer(
        device.launches, "bytes_in"
    )
    assert "bytes go between the wafer and the memory off it" in device.remarks()


def test_advice_tells_busy_ports_from_idle_ones():
    (whole, _), (halved, _) = run_passes(22, passes=8), run_passes(11, passes=8)
    assert any("Use smaller types" in step for step in whole.advice())
    assert not any("off-wafer" in step for step in halved.advice())
    assert sum_cycles(halved.launches) < 0.45 * sum_cycles(whole.launches)  # half of the work, and no waits
    assert any("cudaMemPrefetchAsync" in step for step in run_passes(24, passes=1, idle=8000)[0].advice())


def test_changed_bytes_are_written_back():
    device, kernels = create_device()
    arrays = create_matrices(device, 24)
    for array in arrays * 3:
        kernels["bump"][1, THREADS](array)
    assert [int(array[-1]) for array in arrays] == list(range(3, 27))
    last = device.launches[-24:]
    assert sum_offwafer(last, "bytes_out") == pytest.approx(sum_offwafer(last, "bytes_in"), rel=0.05)
    assert sum_cycles(last) >= 2 * (24 * MATRIX - SRAM) / BYTES_A_CYCLE


def test_a_launch_larger_than_the_wafer_streams_the_rest_and_fetches_no_output():
    device, kernels = create_device()
    values = np.arange(SRAM // 4, dtype=np.int32)
    source = device.to_device(values)
    target = device.zeros(len(values), np.int32)
    for _ in range(2):
        kernels["twice"][len(values) // THREADS, THREADS](target, source)
    np.testing.assert_array_equal(target, 2 * values)
    record = device.launches[-1]
    crossed = record.offwafer["bytes_in"] + record.offwafer["bytes_out"]
    assert SRAM <= crossed <= 1.2 * SRAM
    assert record.offwafer["bytes_in"] <= SRAM
    assert record.cycles >= crossed / BYTES_A_CYCLE
    assert record.sram_bytes <= 49152


def test_what_has_no_capacity_crosses_again_for_each_sweep_within_a_launch():
    device, kernels = create_device()
    array = device.to_device(np.ones(2 * SRAM // 4, np.int32))
    out = device.zeros(THREADS, np.int32)
    for times in (1, 1, 3):
        kernels["sweeps"][1, THREADS](out, array, len(array) // THREADS, times)
    _, once, thrice = (record.offwafer["bytes_in"] for record in device.launches)
    assert SRAM <= once <= 1.2 * SRAM
    assert thrice == pytest.approx(3 * once, rel=0.01)


def test_neighbors_in_a_piece_share_the_words_that_cross():
    device, kernels = create_device()
    source = device.to_device(np.ones(2 * SRAM // 4, np.int32))
    target = device.zeros(len(source), np.int32)
    kernels["smooth"][1, THREADS](target, source, len(source))
    assert target[-3:].to_numpy().tolist() == [3, 3, 0]
    assert SRAM <= device.launches[-1].offwafer["bytes_in"] <= 1.1 * source.nbytes


def test_an_indirect_load_of_an_absent_word_waits_for_the_latency():
    device, kernels = create_device()
    following = np.random.default_rng(0).permutation(4 * SRAM // 4).astype(np.int32)
    out = device.zeros(THREADS, np.int32)
    kernels["chase"][1, THREADS](out, device.to_device(following), 20)
    assert out[0] == functools.reduce(lambda at, _: following[at], range(20), 0)
    record = device.launches[-1]
    assert record.offwafer["bytes_in"] <= 4 * THREADS * 21  # and not the table
    assert record.offwafer["cycles"] >= 20 * 1700


def test_freed_buffers_leave_their_room():
    device, kernels = create_device()
    out = device.zeros(THREADS, np.int32)
    arrays = create_matrices(device, 16)
    for array in arrays:
        kernels["rows"][1, THREADS](out, array, 0)
    del arrays[:8]
    for array in arrays * 2:
        kernels["rows"][1, THREADS](out, array, 0)
    assert sum_offwafer(device.launches[-8:], "bytes_in") == 0


def test_engines_agree():
    def statistics(engine):
        device, kernels = create_device(engine, width=2, height=2, sram_bytes=2048)
        arrays = [device.to_device(np.full(512, number, np.int32)) for number in range(6)]
        for source, target in list(zip(arrays[::2], arrays[1::2], strict=True)) * 2:
            kernels["twice"][128, 4](target, source)
        assert sum_offwafer(device.launches, "bytes_in") > 0
        return device.statistics()

    fast, reference = map(statistics, ENGINES)
    assert fast == reference


@pytest.mark.parametrize(
    ("size", "words"), [(0, "for a larger memory off the wafer, set the machine key offwafer_gib"), (0.005, "off the")]
)
def test_running_out_of_memory_names_the_key(size, words):
    device, kernels = create_device(offwafer_gib=size)
    with pytest.raises(CudaError, match=f"cannot allocate 6,291,456 bytes.*{words}") as raised:
        kernels["bump"][1, THREADS](device.zeros(SRAM // 2, np.int32))
    assert "offwafer_gib" in str(raised.value)


STEERED = f"""{KERNELS}
#include <stdio.h>
#include <string.h>
const int COUNT = 16, BYTES = {MATRIX};
int main(int argc, char **argv) {{
    int *out, *matrices[COUNT];
    cudaStream_t beside;
    cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking);
    cudaMalloc(&out, {4 * THREADS});
    for (int *&matrix : matrices) cudaMalloc(&matrix, BYTES);
    auto wants = [&](const char *word) {{ return !strcmp(argv[1], word); }};
    auto use = [&](int number) {{ rows<<<1, {THREADS}>>>(out, matrices[number], 20000); }};
    if (wants("fill")) cudaMemset(matrices[0], 1, BYTES);
    if (wants("keep")) cudaMemAdvise(matrices[13], BYTES, cudaMemAdviseSetPreferredLocation, 0);
    if (wants("shed")) cudaMemAdvise(matrices[0], BYTES, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId);
    for (int number = 0; number < COUNT; number++) {{
        use(number);
        if (wants("ahead") && number + 1 < COUNT) cudaMemPrefetchAsync(matrices[number + 1], BYTES, 0, beside);
    }}
    if (wants("push")) cudaMemPrefetchAsync(matrices[0], BYTES, cudaCpuDeviceId, 0);
    if (wants("pull")) cudaMemPrefetchAsync(matrices[13], BYTES, 0, 0);
    use(wants("keep") || wants("pull") || wants("late") ? 13 : 0);
    size_t free, all;
    cudaMemGetInfo(&free, &all);
    printf("%zu\\n", all);
    return cudaGetLastError();
}}"""


@pytest.fixture(scope="module")
def steered(tmp_path_factory):
    directory = tmp_path_factory.mktemp("steered")
    (directory / "a.cu").write_text(STEERED)
    meshcc(directory / "a.cu", *(f"--set={key}={value}" for key, value in PAGED.items()), "-o", directory / "a.pe")
    return functools.cache(lambda word, *flags: run_image(directory / "a.pe", *flags, arguments=[word]))


def list_waits(run):
    return [launch["offwafer"]["cycles"] for launch in run.launches]


def test_a_prefetch_in_another_stream_hides_the_first_pass(steered):
    assert steered("plain").stdout == f"{1 << 30}\n"
    assert sum(list_waits(steered("plain"))) > 4 * MATRIX / BYTES_A_CYCLE
    assert sum(list_waits(steered("ahead"))) == 0


@pytest.mark.parametrize(
    ("word", "is_there"),
    [("plain", True), ("shed", False), ("push", False), ("late", False), ("keep", True), ("pull", True)],
)
def test_advice_and_prefetches_decide_what_is_on_the_wafer(steered, word, is_there):
    assert (list_waits(steered(word))[-1] == 0) == is_there


def test_a_fill_of_bytes_off_the_wafer_goes_at_the_rate_of_the_ports(steered):
    (fill,) = steered("fill").stats["copies"]
    assert fill["seconds"] == pytest.approx(MATRIX / BYTES_A_CYCLE / 850e6 + 2e-6)


def test_the_trace_has_a_track_for_the_ports(steered, tmp_path):
    steered("plain", "--trace", tmp_path / "a.json", "--trace-region", "0,0,1,1")
    events = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    assert sum(event["args"]["bytes"] for event in events if event["name"] == "to_wafer") >= 4 * MATRIX


def test_the_report_has_a_lane_for_the_ports(opened):
    device, _ = run_passes(24, offwafer_ports=2)
    statistics = device.statistics()
    longest = max(statistics["offwafer_transfers"], key=lambda transfer: transfer["seconds"])
    page = opened(device)
    assert "is bound by memory off the wafer" in page.inner_text("h1")
    page.locator("#timeline").scroll_into_view_if_needed()
    box = page.locator("#timeline").bounding_box()
    middle = (longest["start_seconds"] + longest["seconds"] / 2) / statistics["seconds"]
    page.mouse.move(box["x"] + box["width"] * middle, box["y"] + 85)
    assert page.inner_text("#tip").startswith("from off-wafer memory, ")
