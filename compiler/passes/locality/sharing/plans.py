"""The plan for one shared array: which thread owns each element, and at which barriers the others receive it.

A load sees what the owner held at the last barrier, since in a race-free program the owner cannot have written it
since. So each communication op goes right after the barriers from which its load can be reached, which all threads run.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from meshcc.compiler.analysis.effects import is_barrier, may_order_without_barrier
from meshcc.compiler.analysis.reachability import find_reachable_after, find_reachable_before
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.sharing.accesses import BlockThreads, NotConvertibleError, SharedAccess
from meshcc.compiler.passes.locality.sharing.gathers import (
    Gather,
    GatherPattern,
    choose_gather_pattern,
    is_transpose_profitable,
    plan_gather,
)
from meshcc.compiler.passes.locality.sharing.ownership import Ownership
from meshcc.compiler.passes.locality.sharing.partitions import ReaderPartition, partition_readers
from meshcc.dialects import mesh

MIN_BROADCASTS_TO_GATHER = 4
MAX_SEPARATE_BROADCASTS = 16


@dataclass(frozen=True)
class _BarrierInterval:
    """The part of a thread's execution from the last barrier to a load."""

    barriers: tuple[Operation, ...]  # at which it can begin
    is_unmodified: bool  # no thread writes the array between them and the load


@dataclass(frozen=True)
class ReadPlan:
    partitions: list[ReaderPartition]
    barriers: tuple[Operation, ...]  # after which its permutes are inserted


@dataclass(frozen=True)
class ArrayPlan:
    """Each load is either among the reads, or in a gather."""

    ownership: Ownership
    reads: dict[mesh.LoadOrStore, ReadPlan]
    gathers: list[Gather]


def _find_barrier_interval(
    load: mesh.LoadOrStore, stores: set[Operation], uniformity: UniformityAnalysis
) -> _BarrierInterval:
    reached = find_reachable_before(load, is_barrier)
    if None in reached:
        raise NotConvertibleError(load, "it reads another thread's element without a barrier before it")
    before = [op for op in reached if op]
    barriers = tuple(dict.fromkeys(filter(is_barrier, before)))
    if any(map(uniformity.get_control_divergence, barriers)):
        raise NotConvertibleError(load, "not every thread is sure to reach the barrier before it")
    others_may_write = any(op in stores for barrier in barriers for op in find_reachable_after(barrier, is_barrier))
    if others_may_write and any(map(may_order_without_barrier, before)):
        raise NotConvertibleError(load, "threads may be ordered here by something other than a barrier")
    return _BarrierInterval(barriers, is_unmodified=stores.isdisjoint(before))


def _try_partition_readers(
    load: SharedAccess, ownership: Ownership, threads: BlockThreads, row: int
) -> list[ReaderPartition] | None:
    try:
        return partition_readers(load, ownership, threads, row, is_unmodified=True)
    except NotConvertibleError:
        return None


class _ArrayPlanner:
    def __init__(self, ownership: Ownership, threads: BlockThreads, row: int) -> None:
        self._reads: dict[mesh.LoadOrStore, ReadPlan] = {}
        self._ownership = ownership
        self._threads = threads
        self._row = row
        self._gather_candidates: dict[tuple[GatherPattern, tuple[Operation, ...]], list[SharedAccess]] = defaultdict(
            list
        )

    def _partition_load(
        self, load: SharedAccess, pattern: GatherPattern, interval: _BarrierInterval
    ) -> list[ReaderPartition] | None:
        """Returns the reader partitions of `load`, or None if only a gather can serve it."""
        if load.counters:
            if not pattern.axes or not interval.is_unmodified:
                raise NotConvertibleError(load.op, "it ranges over elements that may be written in the meantime")
            return None
        if pattern.is_transposed and interval.is_unmodified:
            return _try_partition_readers(load, self._ownership, self._threads, self._row)
        return partition_readers(load, self._ownership, self._threads, self._row, interval.is_unmodified)

    def add_load(self, load: SharedAccess, writers: set[Operation], uniformity: UniformityAnalysis) -> None:
        pattern = choose_gather_pattern(load, self._ownership, self._threads, self._row)
        interval = (
            _find_barrier_interval(load.op, writers, uniformity)
            if pattern.axes
            else _BarrierInterval((), is_unmodified=True)
        )
        partitions = self._partition_load(load, pattern, interval)
        if partitions is not None:
            self._reads[load.op] = ReadPlan(partitions, interval.barriers)
        if partitions is None or (interval.is_unmodified and any(partition.is_broadcast for partition in partitions)):
            self._gather_candidates[pattern, interval.barriers].append(load)

    def _plan_gather_if_profitable(
        self, loads: list[SharedAccess], pattern: GatherPattern, barriers: tuple[Operation, ...]
    ) -> Gather | None:
        """Returns a gather for `loads`, or None if they should remain separate broadcasts."""
        is_needed = any(load.op not in self._reads for load in loads) or len(loads) > MAX_SEPARATE_BROADCASTS
        if not is_needed and len(loads) < MIN_BROADCASTS_TO_GATHER:
            return None
        try:
            gather = plan_gather(loads, pattern, barriers, self._ownership, self._threads, self._row)
            needs_cost_check = pattern.is_transposed and not any(load.counters for load in loads)
            if needs_cost_check and not is_transpose_profitable(gather, cfg.get_machine(loads[0].op)):
                raise NotConvertibleError(loads[0].op, "a transpose on channels would take longer than its loads do")
        except NotConvertibleError:
            if is_needed:
                raise
            return None
        return gather

    def build_plan(self) -> ArrayPlan:
        planned = (
            self._plan_gather_if_profitable(loads, pattern, barriers)
            for (pattern, barriers), loads in self._gather_candidates.items()
        )
        gathers = list(filter(None, planned))
        reads = {op: read for op, read in self._reads.items() if not any(op in gather.lookups for gather in gathers)}
        return ArrayPlan(self._ownership, reads, gathers)


def plan_array(
    accesses: Sequence[SharedAccess], threads: BlockThreads, uniformity: UniformityAnalysis, row: int
) -> ArrayPlan:
    """`row` is the row length of the plane in which the communication ops will run."""
    stores = [access for access in accesses if isinstance(access.op, mesh.StoreOp)]
    loads = [access for access in accesses if isinstance(access.op, mesh.LoadOp)]
    planner = _ArrayPlanner(Ownership(stores, loads), threads, row)
    writers: set[Operation] = {store.op for store in stores}
    for load in loads:
        planner.add_load(load, writers, uniformity)
    return planner.build_plan()
