"""Skips counting link loads, for a launch whose accesses take the same routes as in the previous one.

Counting touches four cache lines per access, and then every PE's counters. So when a launch repeats, workers only
record each group's routes in an access trace, and compare them with the previous trace. If nothing differs, the loads
are those of the previous launch. Otherwise they are counted from the trace.

It applies to programs whose only traffic is their accesses, and whose loads are summed once.
"""

from dataclasses import dataclass

from meshcc.sim.jit.host.worker_pool import Worker, WorkerPool
from meshcc.sim.jit.state.layout import TRACE_ENTRY_BYTES
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.launch import LinkLoad
from meshcc.sim.memory import Bytes, allocate_lazy_zeros, get_address
from meshcc.sim.network.congestion import Traffic

MAX_BYTES = 64 << 20  # of one worker pool's traces. A launch that needs more counts the rest as usual.
_MAX_BACKOFF = 64  # launches


@dataclass(frozen=True)
class Loads:
    traffic: Traffic
    busiest: LinkLoad


class LinkLoadCache:
    """The traces of one worker pool and its buffers. After a launch that differs, tracing backs off exponentially."""

    def __init__(self, worker_pool: WorkerPool) -> None:
        self._workers = worker_pool.workers
        self._pages: list[Bytes] = []
        self._lengths: list[int] = []
        self._loads: Loads | None = None  # of the stored traces
        self._backoff = 1
        self._next_backoff = 1
        self.is_tracing = False

    @property
    def bytes_used(self) -> int:
        return sum(self._lengths) * TRACE_ENTRY_BYTES

    def begin_launch(self) -> None:
        self.is_tracing = self._backoff == 0
        self._backoff = max(self._backoff - 1, 0)
        if not self.is_tracing:
            return
        self._pages = self._pages or [allocate_lazy_zeros(MAX_BYTES // len(self._workers)) for _ in self._workers]
        for worker, pages in zip(self._workers, self._pages, strict=True):
            worker[WorkerField.TRACE] = get_address(pages)
            worker[WorkerField.TRACE_CAPACITY] = len(pages) // TRACE_ENTRY_BYTES

    def find_cached_loads(self) -> Loads | None:
        """Call it at the end of a launch. If it returns None, count the traces and call `store_loads`."""
        lengths = [worker[WorkerField.TRACE_USED] for worker in self._workers]
        is_repeat = lengths == self._lengths and not any(worker[WorkerField.TRACE_DIFFERS] for worker in self._workers)
        if self._loads and is_repeat and not any(map(_has_overflowed, self._workers)):
            self._next_backoff = 1
            return self._loads
        if self._lengths:
            self._backoff = self._next_backoff
            self._next_backoff = min(2 * self._next_backoff, _MAX_BACKOFF)
        self._lengths = lengths
        self._loads = None
        return None

    def store_loads(self, loads: Loads) -> None:
        if not any(map(_has_overflowed, self._workers)):
            self._loads = loads


def _has_overflowed(worker: Worker) -> bool:
    return worker[WorkerField.TRACE_USED] == worker[WorkerField.TRACE_CAPACITY]
