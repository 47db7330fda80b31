"""The packet engine against what is known of such networks, and the fast engines against it."""

import functools

import numpy as np
import pytest
from harness import ROOT, build_image, launch_on, launch_on_both, meshcc, run_image, run_on_both
from test_timing import assemble_kernel

from meshcc.runtime import Device

pytestmark = pytest.mark.slow


PROGRAMS = ROOT / "bench" / "programs"
POINTER = "param r1, word=0 | param r2, word=1 |"
ONLY_THE_LAST = "special r5, thread.x | li r6, {last} | bne r5, r6, end | {code} | end:"


def measure_cycles(engine, code, threads, **machine):
    """The buffer is striped, so its word 0 is on the PE of thread 0."""
    return launch_on(
        engine, assemble_kernel(POINTER + code, threads, **machine), 1, threads, np.zeros(threads, np.int32)
    )[1].cycles


@pytest.mark.parametrize(("hop", "ramp"), [(1, 2), (3, 1)])
@pytest.mark.parametrize(
    ("code", "trips", "more"),
    [
        ("ld r3, r1:r2 | wait", 2, 3),
        ("ld.d r3:r4, r1:r2 | wait", 2, 4),
        ("st r1:r2, r0 | fence", 1, 4),
        ("st r1:r2, r0", 1, 2),
        ("atom r3, r1:r2, r0, r0, op=cas | wait", 2, 5),
    ],
)
def test_an_empty_network_has_the_latency_of_the_timing_rules(code, trips, more, hop, ramp):
    """Five instructions come first. The access goes 19 hops."""
    alone = ONLY_THE_LAST.format(last=19, code=code)
    machine = {"hop_cycles": hop, "ramp_cycles": ramp}
    expected = 5 + trips * (1 + 2 * ramp + 19 * hop) + more
    assert (
        measure_cycles("packet", alone, 20, **machine)
        == measure_cycles("jit", alone, 20, contention=False, **machine)
        == expected
    )


def test_a_message_has_that_latency_too():
    code = "special r5, thread.x | li r6, 9 | beq r5, r6, hear | bne r5, r0, end | msg.send r6, r6, tag=1 | exit | hear: | msg.recv r3, r0, tag=1 | end:"
    assert measure_cycles("packet", code, 10) == measure_cycles("jit", code, 10, contention=False) == 6 + (5 + 9) + 2


@pytest.mark.parametrize(
    ("code", "service", "each"),
    [("ld r3, r1:r2 | wait |", 1, 1), ("ld r3, r1:r2 | wait |", 3, 3), ("st r1:r2, r0 |", 1, 2)],
)
def test_a_hot_word_takes_one_word_or_one_access_at_a_time(code, service, each):
    """The last to be served makes its last round trips on an empty network."""
    taken = measure_cycles("packet", code * 4, 600, service_cycles=service, width=600)
    assert 4 * 599 * each <= taken <= 4 * 599 * each + 4 * 2 * 610


def test_a_full_network_stops_the_sender():
    """Stores need no reply, so only back-pressure can make the threads wait for memory beyond a cycle for each."""
    image = assemble_kernel(POINTER + "st r1:r2, r0 |" * 200, 16)
    record = launch_on("packet", image, 1, 16, np.zeros(16, np.int32))[1]
    assert record.pe_cycles["memory"] > 5 * 200 * 15


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The last launch of a benchmark program."""
    directory = tmp_path_factory.mktemp("congestion")

    @functools.cache
    def image_of(case):
        program, *macros = case.split()
        meshcc(PROGRAMS / f"{program}.cu", *(f"-D{macro}" for macro in macros), "-o", directory / f"{case}.pe")
        return directory / f"{case}.pe"

    def measure(case, engine):
        run = run_on_both(image_of(case)) if engine == "both" else run_image(image_of(case), "--engine", engine)
        return run.launches[-1]

    return measure


@pytest.mark.parametrize(("pattern", "least", "most"), [("UNIFORM", 1.1, 2), ("TRANSPOSE", 1, 1.2)])
def test_traffic_saturates_below_its_bound(measured, pattern, least, most):
    """Of 32 x 32 threads' 80 stores of two words each, a quarter cross the middle eastward, over 32 links.
    A transpose is worse: 31 threads of the first row share one link."""
    words_on_a_link = 80 * 2 * {"UNIFORM": 32 * 32 / 4 / 32, "TRANSPOSE": 31}[pattern]
    taken = measured(f"traffic PATTERN={pattern} ACCESS=STORE LOADS=4", "packet")["cycles"]
    assert least <= taken / words_on_a_link <= most


@pytest.mark.parametrize(
    ("case", "fast", "least"),
    [
        ("traffic PATTERN=MOVING_HOT SYNC=1 SIDE=16 ROUNDS=6", "both", 6 * 255),
        ("traffic PATTERN=MOVING_HOT SYNC=2 SIDE=16 BLOCK=4 ROUNDS=6 WORK=20", "both", 6 * 255),
        ("waiting KIND=CHAIN INSIDE=500", "jit", 16 * 500 * 4),
        ("waiting KIND=SPIN_LOCK ROUNDS=3 OUTSIDE=2000", "jit", 16 * 100 * 4 + 3 * 2000 * 4),
        ("waiting KIND=TICKET_LOCK EVERY=1 BLOCKS=4 INSIDE=50", "jit", 128 * 50 * 4),
        ("waiting KIND=WORK_QUEUE ROUNDS=10", "jit", 10 * 100 * 4),
        ("waiting KIND=LAST_BLOCK INSIDE=1000", "jit", 2 * 1000 * 4),
    ],
)
def test_the_fast_engines_are_near_the_packet_engine_and_above_what_is_possible(measured, case, fast, least):
    estimate, exact = (measured(case, engine)["cycles"] for engine in (fast, "packet"))
    assert min(estimate, exact) >= least
    assert estimate == pytest.approx(exact, rel=0.2)


def test_a_long_wait_costs_the_jit_no_more_instructions_than_a_short_one():
    source = """__global__ void k(volatile int *flag, int wait) {
        if (blockIdx.x == 0) while (!*flag) {}
        else { while (clock64() < wait) {} *flag = 1; }
        if (blockIdx.x == 0) flag[1] = clock64(); }"""
    image = build_image(source, 1, at_launch=False)
    hops, waiting = {}, {}
    for wait in (1000, 100_000):
        (flags,), record = launch_on("jit", image, 2, 1, np.zeros(2, np.int32), wait)
        assert flags[1] > wait
        waiting[wait] = record.pe_cycles["memory"] / record.cycles
        hops[wait] = record.word_hops["global"]
    assert hops[1000] == hops[100_000]
    assert waiting[100_000] > 0.99


def test_atomics_with_results_queue_at_their_word_and_a_thread_sees_that():
    source = (
        "__global__ void k(int *count, int *times) { int n = atomicAdd(count, 1); times[n] = clock64() + n / 4096; }"
    )
    for engine in ("jit", "interp", "packet"):
        (_, times), _ = launch_on(
            engine, build_image(source, 64), 16, 64, np.zeros(1, np.int32), np.zeros(1024, np.int32)
        )
        assert times[-1] >= 2 * 1000, engine


def test_an_earlier_launch_leaves_no_timestamps_to_wait_for():
    source = "__global__ void k(int *count, int wait) { while (clock64() < wait) {} count[1] = atomicAdd(count, 1); }"
    device = Device()
    kernel, count = device.load(build_image(source, 1, at_launch=False))["k"], device.zeros(2, np.int32)
    for wait in (0, 50_000, 0):
        kernel[1, 1](count, wait)
    assert device.launches[0].cycles == device.launches[2].cycles < 100


def test_workers_that_share_a_block_count_its_epochs_as_one_does():
    source = """__global__ void k(int *a) { int t = threadIdx.y * 128 + threadIdx.x, v = a[t];
        for (int r = 0; r < 3; r++) { __syncthreads(); v += a[(v * 0 + r * 1000 + a[t] / 2) % 16384]; }
        __syncthreads(); a[t] = v; }"""
    image = build_image(source, (128, 128))
    one, two = (launch_on("jit", image, 1, (128, 128), np.ones(16384, np.int32), threads=n)[1] for n in (1, 2))
    assert one.as_dict() == two.as_dict()
    assert one.cycles > 3 * 16383
    assert one.bound == "link"


def test_the_parts_of_a_congested_launch_add_up():
    source = "__global__ void k(int *a) { for (int r = 0; r < 4; r++) { int v = a[a[threadIdx.x] + r]; __syncthreads(); a[64 + threadIdx.x] = v; } }"
    record = launch_on_both(build_image(source, 64), 1, 64, np.zeros(128, np.int32))[1]
    assert sum(record.pe_cycles.values()) == record.cycles * record.pes_used
    assert min(record.pe_cycles.values()) >= 0 < record.pe_cycles["link"]


@pytest.mark.parametrize("name", ["given/supersteps", "given/wavefront", "device/atomics"])
def test_the_packet_engine_gives_the_same_results(name, tmp_path):
    source = ROOT / "test" / "programs" / f"{name}.cu"
    meshcc(source, "-o", tmp_path / "a.pe")
    assert run_image(tmp_path / "a.pe", "--engine", "packet").stdout == source.with_suffix(".out").read_text()
