"""Barrier phases: the intervals between barriers. Channels that carry words in no common phase can share colors and
slots.

If there are too few colors, the compiler may add barriers, which cost what any barrier does. A *cut* is a position for
one: just before a communication op that all threads reach together.

1. Take every cut. If there are still too few colors, barriers cannot help.
2. Drop the cuts one by one, the most frequently executed first, wherever the colors still suffice.
3. Keep the rest if they take less time than the messages that would otherwise replace some communication ops.

A collective's words are all received by the next barrier. Those of a FIFO may not be, so it has no phases.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from xdsl.dialects import func
from xdsl.ir import Operation

from meshcc.compiler.analysis.effects import is_barrier, is_polling_access, may_wait_for_threads
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.reachability import find_reachable_before
from meshcc.compiler.analysis.uniformity import ALL_DIRECTIONS, AXIS_DIRECTIONS, UniformityAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.fabric.collectives.arguments import get_constant_arguments, list_static_communication_ops
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan
from meshcc.compiler.passes.fabric.collectives.traffic import estimate_message_cycles
from meshcc.compiler.passes.fabric.routing.coloring import pack_color_ranges
from meshcc.dialects import mesh

PhaseStart = Operation | None  # of a phase: a barrier, a cut, or the start of the function
PhaseStarts = Mapping[Operation, frozenset[PhaseStart]]  # of the phases in which each operation can be reached


def _find_phase_starts(operations: Iterable[Operation], starts: Collection[PhaseStart]) -> PhaseStarts:
    return {
        op: frozenset(earlier for earlier in find_reachable_before(op, starts.__contains__) if earlier in starts)
        for op in operations
    }


def _find_uniform_barriers(function: func.FuncOp, uniformity: UniformityAnalysis) -> list[Operation]:
    return [
        op for op in cfg.iterate_operations(function) if is_barrier(op) and not uniformity.get_control_divergence(op)
    ]


def _list_collectives(function: func.FuncOp) -> list[mesh.CommunicationOp]:
    return [op for op in list_static_communication_ops(function) if not isinstance(op, mesh.FifoOp)]


def compute_barrier_phases(function: func.FuncOp, uniformity: UniformityAnalysis) -> dict[Operation, set[int]]:
    """Returns, for each collective, the numbers of the barriers that can be the last before it. 0 is the function's
    entry.
    """
    barriers = _find_uniform_barriers(function, uniformity)
    if not barriers:
        return {}
    numbers: dict[PhaseStart, int] = {op: number for number, op in enumerate([None, *barriers])}
    found = _find_phase_starts(_list_collectives(function), numbers)
    return {op: {numbers[start] for start in starts} for op, starts in found.items()}


def _may_wait_for_later_code(op: Operation, uniformity: UniformityAnalysis) -> bool:
    """Whether `op` may wait for a thread that is elsewhere in the kernel, and that a new barrier could block."""
    if isinstance(op, mesh.FifoOp) or is_polling_access(op):
        return True
    axis = get_constant_arguments(op).get("axis", mesh.BLOCK) if isinstance(op, mesh.CommunicationOp) else mesh.BLOCK
    return bool(uniformity.get_control_divergence(op) & AXIS_DIRECTIONS.get(axis, ALL_DIRECTIONS))


def may_add_barriers(variant: mesh.VariantOp, entry: func.FuncOp, uniformity: UniformityAnalysis) -> bool:
    """Whether barriers can be added without a risk of deadlock. Under `--check` they would hide races."""
    called = [op for function in cfg.list_functions(variant)[1:] for op in cfg.iterate_operations(function)]
    if cfg.is_checked(variant) or any(may_wait_for_threads(op) for op in called):
        return False
    waiting = filter(may_wait_for_threads, cfg.iterate_operations(entry))
    return not any(_may_wait_for_later_code(op, uniformity) for op in waiting)


def _remove_cut(cut: Operation, before: PhaseStarts) -> PhaseStarts:
    """Returns `before` with the phase of `cut` merged into the phases that lead to it."""
    earlier = before[cut] - {cut}
    return {op: starts - {cut} | earlier if cut in starts else starts for op, starts in before.items()}


class CutSelector:
    """Selects the cuts of a kernel's entry function. `min_colors` has the minimum number of colors of each channel
    group.
    """

    def __init__(
        self,
        entry: func.FuncOp,
        graph: ControlFlowGraph,
        uniformity: UniformityAnalysis,
        plan: ChannelPlan,
        min_colors: Mapping[str, int],
    ) -> None:
        self._graph = graph
        self._plan = plan
        self._min_colors = min_colors
        self._collectives = _list_collectives(entry)
        self._barriers = _find_uniform_barriers(entry, uniformity)
        self._candidates = [
            op for op in self._collectives if op in plan.leaders and not uniformity.get_control_divergence(op)
        ]

    def _estimate_frequency(self, op: Operation) -> int:
        return self._graph.estimate_frequency(cfg.get_block(op))

    def _find_starts_with_cuts(self, cuts: Collection[Operation]) -> PhaseStarts:
        return _find_phase_starts(self._collectives, {None, *self._barriers, *cuts})

    def _has_enough_colors(
        self, channel_groups: Collection[str], cuts: Collection[Operation], before: PhaseStarts
    ) -> bool:
        phases: dict[str, set[PhaseStart]] = {}
        for name in channel_groups:
            users = self._plan.users[name]
            if all(op in before for op in users):
                phases[name] = {start for op in users for start in ([op] if op in cuts else before[op])}

        def may_overlap(first: str, second: str) -> bool:
            return first not in phases or second not in phases or not phases[first].isdisjoint(phases[second])

        first_colors = pack_color_ranges({name: self._min_colors[name] for name in channel_groups}, may_overlap)
        return all(first + self._min_colors[name] <= self._plan.machine.colours for name, first in first_colors.items())

    def _minimize_cuts(self) -> list[Operation]:
        cuts = set[Operation](self._candidates)
        before = self._find_starts_with_cuts(cuts)
        if not self._has_enough_colors(self._min_colors, cuts, before):
            return []
        for cut in sorted(self._candidates, key=self._estimate_frequency, reverse=True):
            merged = _remove_cut(cut, before)
            if self._has_enough_colors(self._min_colors, cuts - {cut}, merged):
                cuts.remove(cut)
                before = merged
        return [op for op in self._candidates if op in cuts]

    def _estimate_message_cycles(self, channel_group: str) -> int:
        plan = self._plan
        users = [op for op in plan.users[channel_group] if op in self._collectives]
        return sum(
            self._estimate_frequency(op) * estimate_message_cycles(op, plan.placement, plan.machine) for op in users
        )

    def _estimate_cycles_without_cuts(self) -> int:
        """Returns the cycles of the messages that would free enough colors instead of the cuts."""
        before = self._find_starts_with_cuts(())
        channel_groups: Sequence[str] = sorted(self._min_colors, key=self._estimate_message_cycles)
        evicted_count = next(
            count
            for count in range(len(channel_groups) + 1)
            if self._has_enough_colors(channel_groups[count:], (), before)
        )
        return sum(map(self._estimate_message_cycles, channel_groups[:evicted_count]))

    def select_cuts(self) -> list[Operation]:
        cuts = self._minimize_cuts()
        barrier_cycles = self._plan.machine.compute_barrier_cycles(*self._plan.placement.size)
        if cuts and barrier_cycles * sum(map(self._estimate_frequency, cuts)) <= self._estimate_cycles_without_cuts():
            return cuts
        return []
