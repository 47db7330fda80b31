"""Trip counts against brute force: for all starts and bounds of 4 bits, and for boundary values of wider types."""

import itertools
import random

import pytest
from ir_models import PREDICATES, bind_arguments, list_boundary_values, parse_kernel, to_signed, trace_blocks

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.induction import match_header_test, simulate_iterations
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.loops.widen_counters import WidenCounters
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.compiler.rewrite.trip_counts import analyze_trip_count
from meshcc.sim.mapping.values import Evaluator

MAX_TRIPS = 20  # a loop with a 4-bit counter ends sooner, or never


def parse_loop(width, predicate, step, extension=None, start=None, bound=None, exits_if_true=False):
    """`for (i = start; extension(i) predicate bound; i += step)`. A start or bound of None is a parameter."""
    name, bound_width = extension or ("", width)
    narrow = f"i{width}"
    wide = f"i{bound_width}"
    compared = "%wide" if extension else "%i"
    body = f"""
      %step = arith.constant {to_signed(step, width)} : {narrow}
      %start = arith.constant {to_signed(start or 0, width)} : {narrow}
      %bound = arith.constant {to_signed(bound or 0, bound_width)} : {wide}
      cf.br ^header({"%p0" if start is None else "%start"} : {narrow})
    ^header(%i: {narrow}):
      {f"%wide = arith.{name} %i : {narrow} to {wide}" if extension else ""}
      %test = arith.cmpi {predicate}, {compared}, {"%p1" if bound is None else "%bound"} : {wide}
      cf.cond_br %test, {"^exit, ^body" if exits_if_true else "^body, ^exit"}
    ^body:
      %next = arith.addi %i, %step : {narrow}
      cf.br ^header(%next : {narrow})
    ^exit:
      func.return"""
    return parse_kernel([narrow, wide], body)


def count_trips(function, arguments, limit=MAX_TRIPS):
    """At most `limit`."""
    body = function.body.blocks[2]
    blocks = itertools.islice(trace_blocks(function, arguments), 1 + 2 * limit)
    return sum(block is body for block, _ in blocks)


def draw_arguments(rng, width, bound_width):
    """Half of the bounds are close to their start, so that wide loops end too."""
    start = rng.choice(list_boundary_values(width))
    nearby = rng.choice((start, to_signed(start, width))) + rng.randint(-9, 9)
    return start, rng.choice((rng.choice(list_boundary_values(bound_width)), nearby % (1 << bound_width)))


def draw_step(rng, width):
    return rng.choice((1, 1, 1, 2, 3, 4, (1 << width - 2) + 1, 3 << width - 3)) * rng.choice((1, -1))


TYPES = [(4, None), (4, ("extsi", 8)), (4, ("extui", 8)), (32, None), (64, None), (32, ("extsi", 64)), (32, ("extui", 64))]  # fmt: skip


@pytest.mark.parametrize(("width", "extension"), TYPES, ids=str)
def test_span_and_step_bound_the_trips_of_every_launch(width, extension):
    rng = random.Random(0)
    bound_width = extension[1] if extension else width
    exact_count = 0
    for predicate, step in itertools.product(PREDICATES, (1, -1, 3, -2, 3 << width - 3)):
        function = parse_loop(width, predicate, step, extension, exits_if_true=rng.random() < 0.3)
        graph = ControlFlowGraph(function)
        trips = IndexAnalysis(function, graph).get_trip_bound(graph.loops[0])
        if trips is None:
            continue
        arguments = [draw_arguments(rng, width, bound_width) for _ in range(40)]
        if bound_width == 4:
            arguments = list(itertools.product(range(16), repeat=2))
        symbols = bind_arguments(function, arguments)
        spans, strides = (
            (Evaluator(symbols)(expr) + 0 * symbols["arg0"]).tolist() for expr in (trips.span, trips.step)
        )
        for row, span, stride in zip(arguments, spans, strides, strict=True):
            if stride > 0:
                predicted = min(max(-(-span // stride), 0), MAX_TRIPS)
                assert count_trips(function, row) == predicted, (predicate, step, row)
                exact_count += 1
    assert exact_count > 100


@pytest.mark.parametrize(("width", "extension"), TYPES, ids=str)
def test_constant_loops_stay_within_their_static_bound(width, extension):
    rng = random.Random(1)
    bounded_count = 0
    for _ in range(120):
        start, bound = draw_arguments(rng, width, extension[1] if extension else width)
        description = width, rng.choice(PREDICATES), draw_step(rng, width), extension, start, bound
        function = parse_loop(*description)
        graph = ControlFlowGraph(function)
        actual = count_trips(function, (0, 0))
        if (static_bound := IndexAnalysis(function, graph).max_iterations.get("loop0")) is not None:
            assert actual <= static_bound, description
            bounded_count += 1
        unrolled = simulate_iterations(graph.loops[0], MAX_TRIPS - 1)
        assert (MAX_TRIPS if unrolled is None else len(unrolled)) == actual, description
    assert bounded_count > 10


@pytest.mark.parametrize(("width", "extension"), TYPES[3:], ids=str)
def test_stream_counts_are_exact_unless_marked(width, extension):
    rng = random.Random(2)
    bound_width = extension[1] if extension else width
    checked_count = 0
    for _ in range(250):
        start, bound = draw_arguments(rng, width, bound_width)
        constants = rng.choice((start, None)), rng.choice((bound, None))
        description = width, rng.choice(PREDICATES), draw_step(rng, width), extension, *constants
        function = parse_loop(*description)
        (loop,) = ControlFlowGraph(function).loops
        count = analyze_trip_count(StrideAnalysis(loop), match_header_test(loop))
        if count is None:
            continue
        built = count.build_count(Builder.before(cfg.get_terminator(function.body.first_block)))
        for row in [(start, bound), *(draw_arguments(rng, width, bound_width) for _ in range(8))]:
            actual = count_trips(function, row)
            _, values = next(trace_blocks(function, row))
            if not count.may_wrap or (count.is_exact_within_sram and actual < MAX_TRIPS):
                assert min(values[built], MAX_TRIPS) == actual, (description, row)
                assert count.max_trips is None or actual <= count.max_trips, (description, row)
                assert values[built] < 1 << 31
                checked_count += 1
    assert checked_count > 300


def test_widening_keeps_the_values_of_a_counter():
    rng = random.Random(3)
    widened_count = 0
    for _ in range(200):
        start, bound = draw_arguments(rng, 8, 32)
        extension = rng.choice(("extsi", "extui")), 32
        description = 8, rng.choice(PREDICATES), draw_step(rng, 8), extension, start, bound
        function = parse_loop(*description)
        expected = count_trips(function, (0, 0), 40)
        WidenCounters().run_on(function)
        widened_count += len(function.body.blocks[1].args) > 1
        assert count_trips(function, (0, 0), 40) == expected, description
    assert widened_count > 10
