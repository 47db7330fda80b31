"""Runs the first iterations of a loop in a copy of it, without the tests whose outcome is the same in all of them.

    for (t = 0; t < 16; t++) for (k = 0; k < 16; k++) if (16 * t + k < 250) sum += a[16 * t + k];

Here the copy takes 15 iterations, with no guard. The loop keeps the last, and its inner loop is split in turn.
Each thread makes the accesses that it made before, so the access descriptors stay true.

It handles the guards of remote loads, and the tests that prevent vectorization.
"""

import bisect
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.costs import estimate_code_size
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.guards import evaluate_condition, find_guards, iterate_undecided_tests
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.induction import find_inductions, match_header_test
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.loops.streams.blocking_guards import find_vectorization_blockers
from meshcc.compiler.rewrite.expr_expansion import ExprExpander
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.compiler.rewrite.loops import (
    build_induction_value,
    copy_loop,
    demote_escaping,
    disable_unrolling,
    ensure_preheader,
)
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh
from meshcc.sim.target.bounds import Range

_MAX_GROWTH = 600  # operations, in one function
_MIN_ITERATIONS = 2
_MAX_ITERATIONS = 1 << 30
_SMALL_REMAINDER_FRACTION = 1 / 8


class _Split(NamedTuple):
    loop: Loop
    iterations: int  # of the copy
    outcomes: dict[SSAValue, bool | None]  # in those iterations
    has_small_remainder: bool  # the other iterations are too few to be worth unrolling for


def _collect_tests(graph: ControlFlowGraph, loop: Loop) -> list[SSAValue]:
    return [
        test
        for guard in find_guards(graph, loop) or find_vectorization_blockers(loop)
        for test in iterate_undecided_tests(guard.condition)
    ]


def _evaluate_test(test: SSAValue, indices: IndexAnalysis, iterations: Mapping[str, Range]) -> bool | None:
    """Returns the outcome of `test` if it is constant while some loops are in the ranges of `iterations`."""
    condition = indices.get_unsigned(test)
    bounds = indices.copy_simplifier_at(cfg.get_defining_block(test)).bounds
    for name, iteration_range in iterations.items():
        bounds.set_range(name, iteration_range)
    low, high = bounds(condition)
    return bool(low) if low == high else None


class _IterationAnalysis:
    """Evaluates tests over ranges of the iterations of one loop."""

    def __init__(self, loop: Loop, indices: IndexAnalysis) -> None:
        self._indices = indices
        self._name = indices.get_loop_symbol(loop)
        self.max_iterations = indices.max_iterations.get(self._name, 0)

    def evaluate_in_range(self, test: SSAValue, start: int, stop: int) -> bool | None:
        """Returns the outcome that `test` has in all iterations from `start` to `stop`, if there is one."""
        return _evaluate_test(test, self._indices, {self._name: Range(start, stop - 1)})

    def count_decided_iterations(self, test: SSAValue) -> int:
        """Returns the number of initial iterations in which the outcome of `test` is known."""
        stops = range(1, self.max_iterations + 1)
        return bisect.bisect_left(stops, True, key=lambda stop: self.evaluate_in_range(test, 0, stop) is None)

    def find_split_point(self, test: SSAValue) -> int | None:
        """Like `count_decided_iterations`, but None unless splitting there removes `test` from most iterations."""
        decided_count = self.count_decided_iterations(test)
        if 2 * decided_count >= self.max_iterations or (
            decided_count and self.evaluate_in_range(test, decided_count, self.max_iterations) is not None
        ):
            return decided_count
        return None


def _plan_split(loop: Loop, tests: Iterable[SSAValue], indices: IndexAnalysis) -> _Split | None:
    iterations = _IterationAnalysis(loop, indices)
    exit_test = match_header_test(loop)
    if exit_test is None or not _MIN_ITERATIONS <= iterations.max_iterations <= _MAX_ITERATIONS:
        return None
    changing = [test for test in tests if indices.get_loop_symbol(loop) in indices.get_unsigned(test).symbols]
    counts = list(filter(None, map(iterations.find_split_point, changing)))
    if not counts:
        return None
    count = min(counts)
    outcomes = {
        test: iterations.evaluate_in_range(test, 0, count)
        for test in (*changing, *iterate_undecided_tests(exit_test.condition))
    }
    if evaluate_condition(exit_test.condition, outcomes.get) != exit_test.continues_if:
        return None
    return _Split(
        loop,
        count,
        outcomes,
        has_small_remainder=iterations.max_iterations - count <= _SMALL_REMAINDER_FRACTION * iterations.max_iterations,
    )


def _apply_split(split: _Split, indices: IndexAnalysis) -> None:
    """The copy gets its own header, which counts its iterations."""
    loop = split.loop
    before = ensure_preheader(loop)
    at_entry = Builder.before(cfg.get_terminator(before))
    counter = ExprExpander(indices).ensure_counter(loop)
    count = at_entry.constant(split.iterations, i32)
    last_values = {
        value: build_induction_value(at_entry, induction, count) for value, induction in find_inductions(loop).items()
    }
    demote_escaping(loop)
    header = cfg.create_block_after(before, loop.header.arg_types)
    copy = copy_loop(loop, header, split.outcomes.get)
    cfg.retarget_edges(before, loop.header, header)
    for latch in loop.latches:
        cfg.retarget_edges(copy.blocks[latch], copy.header, header)
    arguments = dict[SSAValue, SSAValue](zip(loop.header.args, header.args, strict=True))
    builder = Builder(header, location=cfg.get_terminator(loop.header).location)
    branch = builder.branch(builder.compare("slt", arguments[counter], count), copy.header, loop.header)
    remaining_values = list((arguments | last_values).values())
    cfg.set_edges(header, [cfg.Edge(copy.header, header.args), cfg.Edge(loop.header, remaining_values)])
    if (pragma := mesh.get_unroll_count(cfg.get_terminator(loop.header))) is not None:
        mesh.set_unroll_count(branch, pragma)
    if split.has_small_remainder:
        for inner in loop.children:
            disable_unrolling(inner)


def _replace_decided(tests: Iterable[SSAValue], indices: IndexAnalysis) -> bool:
    """Replaces the `tests` that have one outcome in all iterations, as after a split. Returns whether there
    were any.
    """
    outcomes = {test: _evaluate_test(test, indices, {}) for test in tests}
    decided = {test: outcome for test, outcome in outcomes.items() if outcome is not None}
    entry_builder = Builder.at_start(indices.graph.entry, cfg.get_terminator(indices.graph.entry).location)
    for test, outcome in decided.items():
        test.replace_all_uses_with(entry_builder.constant(outcome, i1))
    return bool(decided)


class _LoopSplitter:
    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._growth_budget = _MAX_GROWTH

    def split_next(self) -> bool:
        graph = ControlFlowGraph(self._function)
        tests = {loop: found for loop in graph.loops if (found := _collect_tests(graph, loop))}
        if not tests:
            return False
        indices = IndexAnalysis(self._function, graph)
        if _replace_decided(itertools.chain(*tests.values()), indices):
            return True
        for loop, own_tests in tests.items():
            size = estimate_code_size(loop.iterate_operations())
            if size <= self._growth_budget and (split := _plan_split(loop, own_tests, indices)):
                self._growth_budget -= size
                _apply_split(split, indices)
                return True
        return False


class SplitLoops(FunctionPass):
    name = "split-loops"

    def run_on(self, function: func.FuncOp) -> None:
        splitter = _LoopSplitter(function)
        while splitter.split_next():
            promote_variables(function)
            fold_function(function)
