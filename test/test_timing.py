"""The timing and energy rules, on hand-written assembly whose cost is worked out on paper."""

import copy
import math

import numpy as np
import pytest
from harness import build_image, launch_on_both

from meshcc.compiler.backend.assembly.assembler import assemble

HEAD = '.kernel name="k"\n.parameter name="p" c_type="int *" kind="*i4" offset=0 size=8\n'


def assemble_kernel(code, threads, hops=0, **machine):
    """Thread 0 has a channel to the thread `hops` east of it."""
    text = HEAD + f'.variant placement={{"block":[{threads},1,1]}} stack_bytes=512\n'
    if hops:
        text += f'.channel name="c" axis=0 optional=true\n.flows senders=[0,1,1] to=[[{hops},1,0,0]] route="E{hops}"\n'
    image = assemble(text + code.replace("|", "\n") + "\nexit", "test.s")
    return copy.replace(image, machine=copy.replace(image.machine, **machine))


def run_kernel(code, threads=1, hops=0, grid=1, contention=False, **machine):
    """Without contention, the network is empty. test_congestion.py has the rest."""
    image = assemble_kernel(code, threads, hops, contention=contention, **machine)
    return launch_on_both(image, grid, threads, np.zeros(threads * grid, np.int32))[1]


def test_one_instruction_a_cycle_and_its_energy():
    record = run_kernel("li r1, 5 | fma r2, r1, r1, r1 | st.local r0, r2 | sdiv r3, r1, r1")
    assert (record.cycles, record.instructions, record.flops, record.bound) == (1 + 1 + 1 + 50 + 1, 5, 2, "compute")
    idle = 7e-3 * 54 / 850e6
    assert record.energy_split == pytest.approx(
        {"compute": 54 * 15e-12, "sram": 12e-12, "fabric": 0, "idle": idle, "offwafer": 0}, rel=1e-9, abs=0
    )
    assert record.flops_per_second == pytest.approx(2 * 850e6 / 54)


@pytest.mark.parametrize(("hops", "hop", "ramp"), [(1, 1, 2), (9, 1, 2), (9, 2, 2), (3, 5, 0)])
def test_latency(hops, hop, ramp):
    """The word leaves in cycle 0 and is received in cycle L. The exit takes one more."""
    record = run_kernel(
        "send r0, channel=0 | recv r1, r0, r0, channel=0", hops + 1, hops, hop_cycles=hop, ramp_cycles=ramp
    )
    latency = 1 + 2 * ramp + hops * hop
    assert record.cycles == latency + 2
    assert record.pe_cycles["channel"] == latency - 1
    assert record.word_hops == {"channel": hops, "message": 0, "shared": 0, "global": 0}
    assert record.energy_split["fabric"] == pytest.approx(hops * 32 * 0.15e-12, rel=1e-9, abs=0)


STREAM = """special r2, thread.x | li r1, 100 | bne r2, r0, receiver
    stream r0, r1, r0, r0, r0, r0, op=mov, d=channel, a=memory, a_stride=4 | exit
receiver: | {} stream r0, r1, r0, r0, r0, r0, op=mov, d=memory, d_stride=4, a=channel"""


@pytest.mark.parametrize("hops", [1, 30])
def test_a_stream_runs_at_full_rate_at_any_distance(hops):
    """Three instructions and ten cycles of set-up, so word 99 leaves in cycle 112."""
    record = run_kernel(STREAM.format(""), hops + 1, hops)
    assert record.cycles == 112 + (5 + hops) + 2
    assert record.busiest_link["words"] == 100


def test_back_pressure():
    """The receiver takes word 0 in cycle 5 + 500 + 10, so word 14 leaves in cycle 516 and not in cycle 27."""
    record = run_kernel(STREAM.format("sdiv r3, r1, r1 |" * 10), 2, 1)
    assert record.pe_cycles["channel"] == 516 - 27
    assert record.cycles == 515 + 100 + 1


def test_a_barrier_goes_to_the_center_and_back():
    record = run_kernel("barrier r0, r0", 10)
    assert record.cycles == 2 * (2 * 2 + (10 + 1) / 2) + 1
    assert record.bound == "barrier"
    assert not any(record.word_hops.values())


def test_blocks_that_share_a_place_follow_each_other():
    record = run_kernel("li r1, 1 | li r1, 2", 2, grid=5, width=2, height=2)
    assert (record.cycles, record.waves, record.pes_used) == (3 * 3, 3, 4)


def test_a_remote_load_is_a_round_trip():
    """Every thread loads word 0, which is on PE 0.

    The farthest asks in cycle 2 from 7 hops away, and the SRAM takes one.
    """
    record = run_kernel("param r1, word=0 | param r2, word=1 | ld r3, r1:r2 | wait", 8)
    assert record.word_hops["global"] == 2 * sum(range(8))
    assert record.cycles == 2 + (5 + 7) + 1 + (5 + 7) + 2
    assert record.bound == "memory"


def test_a_launch_lasts_as_long_as_its_busiest_link_needs():
    """99 threads each send 10 stores of two words over the last link to PE 0."""
    record = run_kernel("param r1, word=0 | param r2, word=1 |" + "st r1:r2, r0 |" * 10, 100)
    assert (record.cycles, record.bound, record.busiest_link["words"]) == (99 * 10 * 2, "link", 99 * 10 * 2)


def test_the_parts_add_up():
    source = """#include <mesh.h>
    __global__ void k(float *p) { float v = p[(int)p[threadIdx.x] * threadIdx.x * 7 % 60]; __syncthreads();
        p[64 + blockIdx.x * 12 + threadIdx.x] = mesh_allreduce(v * v, MESH_SUM, MESH_ROW); }"""
    record = launch_on_both(build_image(source, 12, {"width": 12, "height": 2}), 5, 12, np.ones(128, np.float32))[1]
    assert all(record.pe_cycles[part] > 0 for part in ("compute", "channel", "memory", "barrier", "idle"))
    assert sum(record.pe_cycles.values()) == record.cycles * record.pes_used
    assert math.fsum(record.cycle_split.values()) == pytest.approx(record.cycles)
    assert math.fsum(record.energy_split.values()) == pytest.approx(record.energy_joules, rel=1e-9, abs=0)
    assert (record.waves, record.pes_used) == (3, 24)


@pytest.mark.parametrize("size", ["256", "n"])
def test_memcpy_moves_words_where_it_can_and_bytes_where_it_must(size):
    source = f"__global__ void k(char *to, const char *from, int skip, int n) {{ memcpy(to, from + skip, {size}); }}"
    image = build_image(source, 1, at_launch=False)
    data = np.arange(300).astype(np.int8)
    instructions = {}
    for skip in (4, 5):
        (copy, _), record = launch_on_both(image, 1, 1, np.zeros(256, np.int8), data, skip, 256)
        np.testing.assert_array_equal(copy, data[skip : skip + 256])
        instructions[skip] = record.instructions
    assert instructions[4] < instructions[5] / 3
