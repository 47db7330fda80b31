"""Exchanges and their routes: faults that were once there, the figures that they must keep, and their properties."""

import re

import numpy as np
import pytest
from harness import PROGRAMS, build_image, launch_on, launch_on_both, meshcc, run_image
from hypothesis import given, settings
from hypothesis import strategies as st

from meshcc.compiler.analysis.lines import get_row_line
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, build_receiver_map
from meshcc.compiler.passes.fabric.routing.requests import RoutingError
from meshcc.compiler.passes.fabric.routing.router import route_channels
from meshcc.sim.target.channels import expand_flows, list_routers
from meshcc.sim.target.machine import apply_settings, load_machine
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.schedule import check_schedule

pytestmark = pytest.mark.slow


KERNEL = "#include <mesh.h>\n__global__ void k(int *out) {{ int t = threadIdx.x; {} }}"


def test_a_thread_hears_one_word_on_two_receive_ports():
    body = "int a = mesh_rotate(t, -1, 0), b = mesh_broadcast(t, MESH_ROW, 5); out[t] = 10 * a + b;"
    (got,), _ = launch_on_both(build_image(KERNEL.format(body), 6), 1, 6, np.zeros(6, np.int32))
    assert got.tolist() == [55, 5, 15, 25, 35, 45]


def test_the_halves_of_doubles_keep_their_order_in_a_multicast():
    body = "__shared__ double s[8]; s[t] = t + 0.1; __syncthreads(); out[t] = 10 * s[(t + 1) % 8] + 100 * s[3] + 0.5;"
    (got,), record = launch_on_both(build_image(KERNEL.format(body), 8), 1, 8, np.zeros(8, np.int32))
    assert got.tolist() == [10 * ((t + 1) % 8) + 311 for t in range(8)]
    assert record.word_hops["shared"] == 0


def test_flows_that_take_tdm_phases_across_folds():
    body = "int v = mesh_shift(t, 0, 3, -1) + mesh_allreduce((int)threadIdx.y, MESH_SUM, MESH_COLUMN); out[threadIdx.y * 12 + t] = v;"
    image = build_image(KERNEL.format(body), (12, 9), {"width": 8, "height": 20})
    (got,), record = launch_on_both(image, 1, (12, 9), np.zeros((9, 12), np.int32))
    np.testing.assert_array_equal(got, 36 + np.where(np.arange(9)[:, None] < 6, np.arange(12), -1))
    assert record.word_hops["message"] == 0


def test_without_colors_it_says_so_and_uses_the_dynamic_network(capfd):
    image = build_image(KERNEL.format("out[t] = mesh_rotate(t, 1, 0);"), 5, {"colours": 0})
    assert re.search("test.cu:2:.*remark: .*dynamic network", capfd.readouterr().err)
    (got,), record = launch_on_both(image, 1, 5, np.zeros(5, np.int32))
    assert got.tolist() == [1, 2, 3, 4, 0]
    assert record.word_hops["message"] > 0 == record.word_hops["channel"]


def test_a_phase_that_ends_in_a_barrier_gives_its_colors_back():
    body = (
        "int v = t;"
        + "".join(f"v += mesh_shift(v, {dx}, 0, 0); __syncthreads();" for dx in (1, -1, 2, -2))
        + "out[t] = v;"
    )
    (got,), record = launch_on_both(build_image(KERNEL.format(body), 9, {"colours": 3}), 1, 9, np.zeros(9, np.int32))
    expected = np.arange(9)
    for dx in (1, -1, 2, -2):
        expected = expected + np.pad(expected, 2)[2 + dx :][:9]
    np.testing.assert_array_equal(got, expected)
    assert record.word_hops["message"] == 0


def shift_values(values, dx):
    """Along the first axis, with zeros at the edge."""
    result = np.zeros_like(values)
    readers = [x for x in range(len(values)) if 0 <= x + dx < len(values)]
    result[readers] = values[np.add(readers, dx)]
    return result


DISTANCES = (1, -1, 2, -2, 3, -3, 4, -4)
CHAIN = "".join(f"v += mesh_shift(v, {dx}, 0, 0);" for dx in DISTANCES)


def test_barriers_are_added_where_colors_run_out_and_are_paid_for():
    source = KERNEL.format(f"int v = t;\n#pragma unroll 1\nfor (int i = 0; i < 3; i++) {{ {CHAIN} }} out[t] = v;")
    expected = np.arange(9, dtype=np.int32)
    for dx in 3 * DISTANCES:
        expected = expected + shift_values(expected, dx)
    (got,), record = launch_on_both(build_image(source, 9, {"colours": 4}), 1, 9, np.zeros(9, np.int32))
    np.testing.assert_array_equal(got, expected)
    assert record.word_hops["message"] == 0
    _, with_many = launch_on("jit", build_image(source, 9, {"colours": 64}), 1, 9, np.zeros(9, np.int32))
    assert record.cycles >= with_many.cycles + 3 * 2 * load_machine().compute_barrier_cycles(9, 1)


def test_no_barrier_is_added_that_costs_more_than_messages():
    image = build_image(KERNEL.format(f"int v = t; {CHAIN} out[t] = v;"), 300, {"colours": 7})
    assert launch_on("jit", image, 1, 300, np.zeros(300, np.int32))[1].word_hops["message"] > 0


@pytest.mark.parametrize(
    ("take", "give"),
    [("mesh_recv<int>(MESH_EAST)", "mesh_send(MESH_WEST, 1)"), ("mesh_shift(0, 1, 0, 0)", "mesh_shift(1, 1, 0, 0)")],
)
def test_no_barrier_is_added_that_would_deadlock(take, give):
    """Column 0 cannot reach the columns' exchanges until column 1 has passed them."""
    shifts = "".join(f"v += mesh_shift(v, 0, {dy}, 0);" for dy in DISTANCES)
    body = f"int v = 1; if (t == 0) v += {take}; {shifts} if (t == 1) {give}; out[threadIdx.y * 2 + t] = v;"
    (got,), _ = launch_on_both(
        build_image(KERNEL.format(body), (2, 6), {"colours": 6}), 1, (2, 6), np.zeros((6, 2), np.int32)
    )
    np.testing.assert_array_equal(got[:, 0], 2 * got[:, 1])


@pytest.mark.parametrize("call", ["shift", "rotate"])
def test_shifts_of_several_hops_share_their_colors(call):
    words = 200
    body = f"int a[{words}], b[8][{words}] = {{}}; for (int i = 0; i < {words}; i++) a[i] = 1000 * t + i;"
    body += "".join(f"mesh_{call}_n(b[{k}], a, {words}, {dx}, 0);" for k, dx in enumerate(DISTANCES))
    body += f"for (int i = 0; i < 8 * {words}; i++) out[t * 8 * {words} + i] = b[0][i];"
    image = build_image(KERNEL.format(body), 10, {"colours": 8})
    (got,), record = launch_on_both(image, 1, 10, np.zeros((10, 8, words), np.int32))
    own = 1000 * np.arange(10)[:, None] + np.arange(words)
    for k, dx in enumerate(DISTANCES):
        np.testing.assert_array_equal(got[:, k], shift_values(own, dx) if call == "shift" else np.roll(own, -dx, 0))
    assert record.word_hops["message"] == 0


def test_a_radius_as_long_as_the_line_does_not_overfill_the_queues_in_its_middle():
    """A sender there is near all its receivers, and so has less room than one at the end."""
    body = "struct { int word[18]; } own, all[15 * 15]; own.word[17] = t; mesh_exchange(all, own, 7);"
    body += " out[t] = all[7 * 15 + 7 + (7 - t) - t].word[17];"
    (got,), _ = launch_on_both(build_image(KERNEL.format(body), 8), 1, 8, np.zeros(8, np.int32))
    assert got.tolist() == [7 - t for t in range(8)]


def test_independent_exchanges_overlap():
    def cycles(body):
        return launch_on("jit", build_image(KERNEL.format(body), (8, 8)), 1, (8, 8), np.zeros(64, np.int32))[1].cycles

    store = "out[threadIdx.y * 8 + t] = {};"
    apart = cycles(store.format("mesh_shift(t, 1, 0, 0) + mesh_shift(t, 0, 1, 0)"))
    assert apart < cycles(store.format("t + mesh_shift(mesh_shift(t, 1, 0, 0), 0, 1, 0)"))


def test_a_nine_point_stencil_sends_four_words():
    body = "int i = threadIdx.y * 7 + t, v = out[i], sum = 0; for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++)"
    body += " sum = 3 * sum + mesh_shift(v, dx, dy, -i); out[i] = sum;"
    cells = np.arange(35, dtype=np.int32).reshape(5, 7)
    (got,), record = launch_on_both(build_image(KERNEL.format(body), (7, 5)), 1, (7, 5), cells + 1)
    padded, expected = np.pad(cells + 1, 1), 0
    for dy, dx in np.ndindex(3, 3):
        expected = 3 * expected + np.where(near := padded[dy : dy + 5, dx : dx + 7], near, -cells)
    np.testing.assert_array_equal(got, expected)
    assert record.word_hops["channel"] == 2 * 6 * 5 + 3 * 2 * 4 * 7


@pytest.mark.parametrize(
    ("kind", "width", "height", "words", "least", "most"),
    [
        ("BROADCAST", 512, 1, 1024, 1535, 1620),
        ("REDUCE", 512, 1, 4096, 4607, 7580),
        ("REDUCE", 512, 1, 1, 512, 600),
        ("REDUCE", 512, 1, 64, 575, 1054),
        ("ROTATE", 700, 1, 1, 7, 30),
        ("EXCHANGE", 20, 20, 4, 240, 600),
        ("ALLTOALL", 32, 1, 16, 4096, 8192),
    ],
)
def test_cycles_lie_between_the_links_limit_and_the_goal(kind, width, height, words, least, most, tmp_path):
    sizes = f"-DKIND={kind}", f"-DW={width}", f"-DH={height}", f"-DB={words}"
    meshcc(PROGRAMS / "given/collective.cu", *sizes, "-o", tmp_path / "timed.pe")
    assert least <= int(re.search(r"cycles (\d+)", run_image(tmp_path / "timed.pe").stderr)[1]) <= most


@settings(max_examples=60)
@given(st.data())
def test_any_pattern_is_routed_legally_or_refused_for_want_of_colors(data):
    length, folds = data.draw(st.integers(3, 24)), data.draw(st.integers(1, 3))
    changes = {"colours": data.draw(st.integers(2, 24)), "hop_cycles": data.draw(st.integers(1, 3))}
    machine = apply_settings(load_machine(), {key: str(value) for key, value in changes.items()})
    placement = Placement((length, 1, 1), folds=folds, rings=(data.draw(st.booleans()), False))
    plan, index = ChannelPlan(placement, machine), st.integers(0, length - 1)
    for number in range(data.draw(st.integers(1, 3))):
        sources = {to: of for to, of in data.draw(st.dictionaries(index, index)).items() if to != of} or {0: 1}
        burst = data.draw(st.booleans())
        plan.declare_channel(
            f"c{number}", get_row_line(placement.block), build_receiver_map(sources), burst=burst, bulk=not burst
        )
    try:
        channels = route_channels(tuple(plan.requests), placement, machine)
    except RoutingError as error:
        assert "colour" in str(error)
        assert machine.colours < sum(len(expand_flows(request.channel)) for request in plan.requests)
        return
    check_schedule(channels, placement, machine)
    for request, channel in zip(plan.requests, channels, strict=True):
        assert {(f.sender, f.receiver_runs) for f in expand_flows(channel)} == {
            (f.sender, f.receiver_runs) for f in expand_flows(request.channel)
        }
        for flow in expand_flows(channel):
            hops = list_routers(flow, placement.get_coord(0, flow.sender))
            for receiver, _ in flow.iterate_receivers():
                assert hops[placement.get_coord(0, receiver)] <= plan.count_hops(
                    0, flow.sender, receiver
                ) + 2 * folds * (folds > 1)


@given(st.integers(3, 700))
def test_no_step_of_a_ring_is_over_two_hops(length):
    ring = Placement((length, 1, 1), rings=(True, False))
    assert max(ring.count_hops(index, (index + 1) % length) for index in range(length)) <= 2
