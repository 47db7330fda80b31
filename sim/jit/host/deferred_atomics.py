"""Runs blocks with global atomics on several host threads, with the same result bits as on one.

It applies if no such atomic has a result, and nothing else in the launch accesses their buffers. No thread can then
observe when they are applied. A worker only lists them, each with the rank of its block: the block's position if one
host thread ran all blocks. They are applied in order of rank, once no worker can list an earlier one.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meshcc.sim.jit.host.worker_pool import Worker, WorkerPool
from meshcc.sim.jit.state.layout import DEFERRED, DEFERRED_ROWS, NEVER
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.launch import Launch
from meshcc.sim.memory import Int64Array, get_address
from meshcc.sim.target.image import ANY_BUFFER

MAX_HELD_LISTS = 32  # of one worker. With more, it waits for the others.
_POLL_SECONDS = 0.1


def may_defer(launch: Launch) -> bool:
    program = launch.program
    accesses = [access for access in program.variant.accesses if not access.target.startswith("shared")]
    has_descriptors = program.request is not None and all(access.target != ANY_BUFFER for access in accesses)
    has_descriptors &= program.variant.accesses_are_complete
    if not has_descriptors or program.waits_on_memory or program.uses_any("atom", "barrier.grid", "yield"):
        return False
    if any(access.is_synchronizing and not access.reduction_operation for access in accesses):
        return False
    combined = {launch.find_buffer(access.target) for access in accesses if access.reduction_operation}
    if launch.memory.registered and any(segment is None or segment.host_address for segment in combined):
        return False
    return combined.isdisjoint(
        launch.find_buffer(access.target) for access in accesses if not access.reduction_operation
    )


@dataclass
class _AtomicList:
    rows: Int64Array
    next: int  # the address of the first row that has not been applied
    end: int


class DeferredAtomics:
    """The deferred atomics of one launch. Each worker's host thread calls it for that worker."""

    def __init__(self, worker_pool: WorkerPool, is_stopped: Callable[[], bool]) -> None:
        self._worker_pool = worker_pool
        self._is_stopped = is_stopped
        self._changed = threading.Condition()
        self._filling: dict[Worker, Int64Array] = {}
        self._held: dict[Worker, deque[_AtomicList]] = {worker: deque() for worker in worker_pool.workers}
        self._spare: list[Int64Array] = []
        self._min_future_rank = dict.fromkeys(worker_pool.workers, 0)
        for worker in worker_pool.workers:
            self._assign_list(worker)

    def _assign_list(self, worker: Worker) -> None:
        self._filling[worker] = self._spare.pop() if self._spare else np.empty((DEFERRED_ROWS, len(DEFERRED)), np.int64)
        worker[WorkerField.DEFERRED] = get_address(self._filling[worker])
        worker[WorkerField.DEFERRED_USED] = 0

    def collect_list(self, worker: Worker, has_ended: bool = False) -> None:
        held = self._held[worker]
        with self._changed:
            if used := worker[WorkerField.DEFERRED_USED]:
                rows = self._filling[worker]
                held.append(_AtomicList(rows, next=get_address(rows), end=get_address(rows) + rows[:used].nbytes))
                self._assign_list(worker)
            block = worker.blocks[max(worker[WorkerField.NEXT_BLOCK] - 1, 0)]
            self._min_future_rank[worker] = NEVER if has_ended else self._worker_pool.ranks.item(block)
            self._apply_ready_atomics()
            self._changed.notify_all()
            while len(held) > MAX_HELD_LISTS and not has_ended and not self._is_stopped():
                self._changed.wait(_POLL_SECONDS)

    def _apply_ready_atomics(self) -> None:
        combine = self._worker_pool.compiled.entries["combine"]
        last_ready_rank = min(self._min_future_rank.values())
        while waiting := [lists for lists in self._held.values() if lists]:
            table = np.array([(lists[0].next, lists[0].end) for lists in waiting], np.int64)
            ended = combine(0, 0, get_address(table), len(table), last_ready_rank)
            for lists, (next_row, _) in zip(waiting, table.tolist(), strict=True):
                lists[0].next = next_row
            if ended < 0:
                return
            self._spare.append(waiting[ended].popleft().rows)
