"""Random kernels give the CPU's results, at -O0 and -O2 and on every engine. `make random` runs many more."""

import shutil

import numpy as np
import pytest
from generators import GENERATORS
from generators.case import Case
from generators.compare import find_differences
from generators.tape import Tape, shrink

SEEDS = {
    "loops": 20,
    "sharing": 20,
    "scalars": 5,
    "exchanges": 6,
    "mapping": 16,
    "streams": 12,
    "counters": 8,
    "warps": 4,
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="the reference is g++, which is not installed")
@pytest.mark.parametrize("name", GENERATORS)
def test_results(name):
    found = find_differences([GENERATORS[name](Tape(seed)) for seed in range(SEEDS[name])])
    assert {seed: difference for seed, difference in enumerate(found) if difference} == {}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="the reference is g++, which is not installed")
def test_a_stream_whose_lanes_wait_at_different_receive_ports_lets_their_senders_run():
    """In this kernel the packet engine stops some lanes at a load, while the rest of their group stands in a stream."""
    assert find_differences([GENERATORS["sharing"](Tape(50203))], {2: ("packet",)}) == [None]


def test_a_wrong_result_is_noticed():
    case = GENERATORS["exchanges"](Tape(choices=[]))
    case.expected[0].flat[3] += 1
    assert "element 3 of buffer 0" in find_differences([case], {2: ("interp",)})[0]


@pytest.mark.parametrize(("name", "culprit"), [("loops", "old"), ("sharing", "__ballot_sync"), ("scalars", "switch")])
def test_a_failure_shrinks(name, culprit):
    cases = {tape: GENERATORS[name](tape) for tape in map(Tape, range(200))}
    tape = max((tape for tape in cases if culprit in cases[tape].source), key=lambda tape: len(cases[tape].source))
    small = shrink(GENERATORS[name], tape.choices, lambda case: culprit in case.source, lambda: True)
    simplest = len(GENERATORS[name](Tape(choices=[])).source)
    assert culprit in small.source
    assert len(small.source) - simplest < (len(cases[tape].source) - simplest) / 2


def test_lanes_converge_while_others_of_their_warp_wait_for_the_network_in_a_spin_loop():
    source = """__global__ void kernel(unsigned *out) {
        __shared__ unsigned count;
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        if (threadIdx.x < 16) while (atomicAdd(&count, 0) < 16) {}
        out[threadIdx.x] = __activemask() != 0;
        atomicAdd(&count, 1);
    }"""
    expected = [np.ones(32, np.uint32)]
    case = Case(source, (1, 1, 1), (32, 1, 1), (np.zeros(32, np.uint32),), expected=expected, max_cycles=20_000)
    assert find_differences([case], {2: ("packet",)}) == [None]
