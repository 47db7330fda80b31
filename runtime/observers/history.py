"""The accesses of one launch to shared and global memory, and what orders them."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.launch import Launch
from meshcc.sim.memory import Int64Array
from meshcc.sim.probes import Event, sort_by_cycle
from meshcc.sim.target.addresses import SEGMENT_COUNT, SHARED_SEGMENT
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import WARP_SIZE

BoolArray = NDArray[np.bool_]


@dataclass(frozen=True)
class UnitAccesses:
    """Accesses cut into *units* of the smallest size that the launch uses, sorted by unit and then by row."""

    unit_bytes: int
    units: Int64Array  # each is the address of its first byte, in which every block's shared memory is a segment
    rows: Int64Array


class _Ordering(NamedTuple):
    """How an instruction affects the order of accesses."""

    size: int = 0  # of its access
    reads: bool = False
    writes: bool = False
    is_synchronizing: bool = False  # atomic or volatile
    is_compare_and_swap: bool = False
    is_barrier: bool = False
    is_grid_barrier: bool = False
    in_warp: bool = False


def _classify_op(op: Op) -> _Ordering:
    name = op.instruction.name
    kind, _, _ = op.instruction.operation.partition(".")
    if kind in ("atom", "red"):
        return _Ordering(
            op.access_bytes,
            reads=True,
            writes=True,
            is_synchronizing=True,
            is_compare_and_swap=op.get_choice("op") == "cas",
        )
    if kind in ("ld", "st"):
        return _Ordering(
            op.access_bytes, reads=kind == "ld", writes=kind == "st", is_synchronizing=bool(op.fields.get("volatile"))
        )
    return _Ordering(
        is_barrier=name.startswith("barrier"), is_grid_barrier=name == "barrier.grid", in_warp=kind == "warp"
    )


class AccessHistory:
    """Every array has an element for each logged row. Rows are in an order in which they could have happened."""

    def __init__(self, launch: Launch, rows: Int64Array) -> None:
        program = launch.program
        if not program.is_order_dependent:  # then the cycles give an order too, and the same one on both engines
            rows = sort_by_cycle(rows)
        self.event, self.address, self.block, self.thread, self.cycle, self.value = (column for column in rows.T)
        self._threads = program.thread_count
        self.global_thread: Int64Array = self.block * program.thread_count + self.thread
        orderings = np.zeros((max(program.ops) + 1, len(_Ordering._fields)), np.int8)
        for address, op in program.ops.items():
            orderings[address] = _classify_op(op)

        def get_column(name: str) -> NDArray[np.int8]:
            return orderings[self.address, _Ordering._fields.index(name)]

        self.size: Int64Array = get_column("size").astype(np.int64)
        self.reads: BoolArray = get_column("reads") != 0
        self.writes: BoolArray = get_column("writes") != 0
        self.is_synchronizing: BoolArray = get_column("is_synchronizing") != 0
        self.is_compare_and_swap: BoolArray = get_column("is_compare_and_swap") != 0
        self._in_warp: BoolArray = get_column("in_warp") != 0
        self.epoch = self._count_by_thread(get_column("is_barrier") != 0)
        self.grid_epoch = self._count_by_thread(get_column("is_grid_barrier") != 0)
        self._get_warp_syncs = functools.cache(self._find_warp_syncs)
        self._get_fences_and_polls = functools.cache(self._find_fences_and_polls)

    def get_access_kind(self, row: int) -> str:
        if not self.writes[row]:
            return "load"
        return "atomic" if self.reads[row] else "store"

    def _count_by_thread(self, marked: BoolArray) -> Int64Array:
        """Returns, for each row, how many `marked` rows its thread has had so far."""
        counts = np.zeros(len(marked), np.int64)
        if marked.any():
            order, firsts = self._by_thread
            totals = np.cumsum(marked[order])
            counts[order] = totals - np.concatenate(([0], totals))[firsts]
        return counts

    @functools.cached_property
    def _by_thread(self) -> tuple[Int64Array, Int64Array]:
        order = np.argsort(self.global_thread, kind="stable")
        return order, np.searchsorted(self.global_thread[order], self.global_thread[order])

    @functools.cached_property
    def unit_accesses(self) -> UnitAccesses:
        rows = np.flatnonzero(self.size)
        unit = int(self.size[rows].min(initial=8))
        counts = self.size[rows] // unit
        rows = np.repeat(rows, counts)
        within = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
        units = self.value[rows] + within * unit
        shared = units >> 32 == SHARED_SEGMENT
        units[shared] += (SEGMENT_COUNT - SHARED_SEGMENT + self.block[rows[shared]]) << 32
        order = np.argsort(units, kind="stable")
        return UnitAccesses(unit, units[order], rows[order])

    def happens_before(self, first: int, second: int) -> bool:
        """Whether the program orders row `first` before the later row `second`."""
        if self.global_thread[first] == self.global_thread[second] or self.grid_epoch[first] != self.grid_epoch[second]:
            return True
        if self.block[first] == self.block[second]:
            if self.epoch[first] != self.epoch[second]:
                return True
            if self.thread[first] // WARP_SIZE == self.thread[second] // WARP_SIZE:
                before, after = (
                    np.searchsorted(
                        self._get_warp_syncs(int(self.global_thread[row]), int(self.thread[other]) % WARP_SIZE), row
                    )
                    for row, other in ((first, second), (second, first))
                )
                if after > before:
                    return True
        # A lock or a flag: a fence in the first's block, and then an atomic or volatile read in the second's.
        fences, _ = self._get_fences_and_polls(int(self.block[first]))
        _, polls = self._get_fences_and_polls(int(self.block[second]))
        fence = fences[np.searchsorted(fences, first) :][:1]
        return bool(len(fence)) and bool(np.searchsorted(polls, int(fence[0])) < np.searchsorted(polls, second))

    def _find_thread_rows(self, first: int, last: int) -> Int64Array:
        """Returns the rows of the threads from `first` to `last`."""
        order = self._by_thread[0]
        low, high = np.searchsorted(self.global_thread, (first, last + 1), sorter=order)
        return order[low:high]

    def _find_warp_syncs(self, global_thread: int, lane: int) -> Int64Array:
        rows = self._find_thread_rows(global_thread, global_thread)
        return rows.compress(self._in_warp[rows] & (self.value[rows] >> lane & 1 != 0))

    def _find_fences_and_polls(self, block: int) -> tuple[Int64Array, Int64Array]:
        rows = np.sort(self._find_thread_rows(block * self._threads, (block + 1) * self._threads - 1))
        return rows.compress(self.event[rows] == Event.FENCE), rows[self.is_synchronizing[rows] & self.reads[rows]]
