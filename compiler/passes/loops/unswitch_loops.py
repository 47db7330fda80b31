"""Hoists loop-invariant tests out of a loop, and gives each of their outcomes a *version* of the loop.

    for (k = 0; k < n; k++) sum += row < n ? a[row * n + k] : 0;
    if (row < n) c[row] = sum;

The slowest thread sets a launch's time, so the threads at an edge need a version without guards too. There are few
versions, since the tests of `row`, `row + 1` and so on decide each other. A version computes only what its threads will
use: above, the one for `row >= n` is empty. No thread makes an access that it did not make before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.assumptions import Assumptions
from meshcc.compiler.analysis.costs import estimate_code_size
from meshcc.compiler.analysis.effects import is_pure, is_removable, is_unsynchronized, only_may_fault
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.guards import Guard, estimate_execution_count, find_guards, iterate_undecided_tests
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_defining_op
from meshcc.compiler.passes.loops.streams.blocking_guards import find_vectorization_blockers
from meshcc.compiler.rewrite.dead_code import find_live_values
from meshcc.compiler.rewrite.dead_loops import remove_dead_loops
from meshcc.compiler.rewrite.loops import copy_loop, demote_escaping, disable_unrolling, ensure_preheader
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN

_MAX_GROWTH = 1200  # operations, in one function
_MAX_VERSIONS = 18
_MIN_ITERATIONS = 4
_MIN_SHARE = 1 / 8  # of the guards that the busiest loop runs
_ROLLED_COST = 12  # operations that a loop may run in each iteration, and would not if it were unrolled


@dataclass(frozen=True, eq=False)
class _Version:
    loop: Loop
    indices: IndexAnalysis
    assumed: Assumptions
    choices: tuple[tuple[SSAValue, bool], ...] = ()  # the tests that lead to it, with their outcomes

    def evaluate_test(self, test: SSAValue) -> bool | None:
        return None if self.loop.defines(test) else self.assumed.evaluate(self.indices.get_unsigned(test))

    def assume(self, test: SSAValue, outcome: bool) -> _Version:
        assumed = self.assumed.assume(self.indices.get_unsigned(test), outcome)
        return _Version(self.loop, self.indices, assumed, (*self.choices, (test, outcome)))

    def iterate_refinements(self, guards: Sequence[Guard]) -> Iterator[_Version]:
        """Yields the refinements of this version in which every loop-invariant test is decided."""
        tests = (test for guard in guards for test in iterate_undecided_tests(guard.condition, self.evaluate_test))
        test = next((test for test in tests if not self.loop.defines(test)), None)
        if test is None:
            yield self
            return
        for outcome in (True, False):
            yield from self.assume(test, outcome).iterate_refinements(guards)

    def _may_run(self, block: Block) -> bool:
        invariant_guards = [guard for guard in self.indices.get_guards(block) if not guard.has_symbol((LOOP, UNKNOWN))]
        return False not in map(self.assumed.evaluate, invariant_guards)

    def find_unused_values(self) -> list[SSAValue]:
        """Returns the loop's values that this version does not need. A load outside the loop stays, and needs its
        address.
        """
        keeps_loads = cfg.is_checked(cfg.get_function(self.loop.header))

        def can_remove(op: Operation) -> bool:
            return is_removable(op, keeps_loads) if op.parent in self.loop.block_set else is_pure(op)

        blocks = self.indices.graph.order
        roots = [op for block in filter(self._may_run, blocks) for op in block.ops if not can_remove(op)]
        live = find_live_values(blocks, roots)
        return [value for block in self.loop.blocks for value in cfg.list_defined_values(block) if value not in live]


def _find_invariant_guards(loop: Loop, graph: ControlFlowGraph) -> list[Guard]:
    """Returns the guards with a loop-invariant test. Threads that synchronize in a loop must stay in the same
    version.
    """
    if not all(is_unsynchronized(op) or only_may_fault(op) or op.successors for op in loop.iterate_operations()):
        return []
    guards = find_guards(graph, loop) or find_vectorization_blockers(loop)
    return [guard for guard in guards if not all(map(loop.defines, iterate_undecided_tests(guard.condition)))]


def _list_versions(loop: Loop, guards: Sequence[Guard], indices: IndexAnalysis, growth_budget: int) -> list[_Version]:
    """Returns the versions of `loop`, or none if there would be too many."""
    max_versions = min(_MAX_VERSIONS, 1 + growth_budget // estimate_code_size(loop.iterate_operations()))
    versions: list[_Version] = []
    for version in _Version(loop, indices, Assumptions(indices.logic.bounds)).iterate_refinements(guards):
        versions.append(version)
        if len(versions) > max_versions:
            return []
    return versions


def _estimate_size_without(loop: Loop, unused: Sequence[SSAValue]) -> int:
    return estimate_code_size(loop.iterate_operations()) - estimate_code_size(
        filter(None, map(get_defining_op, unused))
    )


def _copy_version(version: _Version, unused: Sequence[SSAValue], before: Block) -> Block:
    copy = copy_loop(version.loop, before, version.evaluate_test)
    builder = Builder.before(cfg.get_terminator(before))
    zeros = {kind: builder.constant_from_bits(0, kind) for kind in dict.fromkeys(value.type for value in unused)}
    for value in unused:
        copy.values[value].replace_all_uses_with(zeros[value.type])
    return copy.header


def _build_dispatch(
    builder: Builder, headers: dict[Block, _Version], values: Sequence[SSAValue], depth: int = 0
) -> None:
    """Ends a block with the branches to the versions in `headers`, which agree in their first `depth` choices."""
    header, first = next(iter(headers.items()))
    if len(headers) == 1:
        builder.jump(header, *values)
        return
    test, _ = first.choices[depth]
    arms = {outcome: builder.create_block() for outcome in (False, True)}
    builder.branch(test, arms[True], arms[False])
    for outcome, arm in arms.items():
        arm_headers = {
            header: version for header, version in headers.items() if version.choices[depth] == (test, outcome)
        }
        _build_dispatch(Builder(arm, location=builder.location), arm_headers, values, depth + 1)


def _apply_versions(loop: Loop, versions: Sequence[_Version]) -> None:
    unused = {version: version.find_unused_values() for version in versions}
    sizes = {version: _estimate_size_without(loop, unused[version]) for version in versions}
    before = ensure_preheader(loop)
    demote_escaping(loop)
    headers: dict[Block, _Version] = {}
    for version in sorted(versions, key=sizes.__getitem__, reverse=True):
        if sizes[version] + _ROLLED_COST <= max(sizes.values()):
            disable_unrolling(loop)  # no thread will wait for this copy, or for the smaller ones
        headers[_copy_version(version, unused[version], before)] = version
    jump = cfg.get_terminator(before)
    starts = tuple(jump.operands)
    cfg.erase(jump)
    _build_dispatch(Builder(before, location=jump.location), headers, starts)


class _Unswitcher:
    def __init__(self, function: func.FuncOp) -> None:
        self._function = function
        self._growth_budget = _MAX_GROWTH
        self._max_execution_count = 0

    def unswitch_one(self) -> bool:
        """The loop that runs the most guards goes first, and an outer loop before its inner ones."""
        graph = ControlFlowGraph(self._function)
        guards_by_loop = {loop: guards for loop in graph.loops if (guards := _find_invariant_guards(loop, graph))}
        if not guards_by_loop:
            return False
        indices = IndexAnalysis(self._function, graph)
        execution_counts = {
            loop: [estimate_execution_count(guard.block, indices) for guard in guards]
            for loop, guards in guards_by_loop.items()
        }
        for loop in sorted(guards_by_loop, key=lambda loop: -sum(execution_counts[loop])):
            entries = estimate_execution_count(graph.dominator[loop.header], indices)
            is_long = max(execution_counts[loop]) >= _MIN_ITERATIONS * entries
            if not is_long or sum(execution_counts[loop]) < _MIN_SHARE * self._max_execution_count:
                continue
            if versions := _list_versions(loop, guards_by_loop[loop], indices, self._growth_budget):
                self._growth_budget -= (len(versions) - 1) * estimate_code_size(loop.iterate_operations())
                self._max_execution_count = max(self._max_execution_count, sum(execution_counts[loop]))
                _apply_versions(loop, versions)
                return True
        return False


class UnswitchLoops(FunctionPass):
    name = "unswitch-loops"

    def run_on(self, function: func.FuncOp) -> None:
        unswitcher = _Unswitcher(function)
        while unswitcher.unswitch_one():
            cfg.remove_unreachable(function.body)
            promote_variables(function)
            remove_dead_loops(function)
