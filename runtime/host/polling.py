"""Detects that a running kernel polls memory, and lets the host program proceed meanwhile."""

import functools
import math
import time

from meshcc.runtime.context import Context, Suspend
from meshcc.runtime.host.dispatcher import Dispatcher
from meshcc.runtime.host.task_queue import STALL_SECONDS, Task
from meshcc.sim.instruction_counters import CounterLayout, InstructionTraffic
from meshcc.sim.launch import Launch
from meshcc.sim.network.accesses import RemoteAccess, is_access

# A kernel that only polls pinned memory sleeps between short slices. Its clock then advances no faster than a GPU's
# would, so a wait with a timeout does not expire before the host has had time to act.
_THROTTLE_SECONDS = 1e-3
_YIELD_SECONDS = 1e-4
# Threads of one kernel often wait for each other through managed memory, so that is weak evidence of a stall.
_MANAGED_STALL_SECONDS = 10 * STALL_SECONDS


class PollMonitor:
    """Compares the instruction counters of one launch from pause to pause."""

    def __init__(self, context: Context, dispatcher: Dispatcher, launch: Launch, suspend: Suspend) -> None:
        self._context = context
        self._dispatcher = dispatcher
        self._program = launch.program
        self._suspend = suspend
        self._previous: dict[int, InstructionTraffic] = {}  # by the instruction's address
        self._ended_block_count = 0
        self._task: Task | None = None

    @functools.cached_property
    def _layout(self) -> CounterLayout:
        return CounterLayout(self._program)

    def _get_memory_kind(self, address: int) -> str:
        segment = self._context.buffers.find_segment(address)
        return self._context.buffers.kinds.get(segment.number, "") if segment else ""

    def _classify_slice(self, instruction_counters: bytes, ended_block_count: int) -> tuple[set[str], bool]:
        """Returns the kinds of memory that the slice polled, and whether it made any other progress."""
        polled_kinds: set[str] = set()
        has_progressed = ended_block_count != self._ended_block_count
        self._ended_block_count = ended_block_count
        for traffic in self._layout.decode_counters(instruction_counters):
            previous = self._previous.get(traffic.address)
            self._previous[traffic.address] = traffic
            op = self._program.ops[traffic.address]
            if traffic == previous or not is_access(op):
                continue
            if previous is None or (traffic.lowest, traffic.highest) != (previous.lowest, previous.highest):
                has_progressed = True
                continue
            access = RemoteAccess.from_op(op)
            if (access.kind == "ld" and access.is_synchronizing) or (
                access.kind == "atom" and self._program.uses_any("yield")
            ):
                polled_kinds |= {self._get_memory_kind(traffic.lowest), self._get_memory_kind(traffic.highest)}
            else:
                has_progressed |= access.writes
        return polled_kinds, has_progressed

    def __call__(self, instruction_counters: bytes, ended_block_count: int) -> bool:
        polled_kinds, has_progressed = self._classify_slice(instruction_counters, ended_block_count)
        timeout = math.inf
        if "pinned" in polled_kinds or (polled_kinds and not has_progressed):
            timeout = STALL_SECONDS
        elif "managed" in polled_kinds:
            timeout = _MANAGED_STALL_SECONDS
        if self._task is None and timeout == math.inf:
            return False
        task = self._task = self._task or self._dispatcher.detach()
        now = time.monotonic()
        if now < task.stall_time:  # a task that has stalled once stays so
            task.stall_time = timeout if timeout == math.inf else min(task.stall_time, now + timeout)
        is_throttled = "pinned" in polled_kinds and not has_progressed
        with self._suspend():
            self._dispatcher.yield_lock(_THROTTLE_SECONDS if is_throttled else _YIELD_SECONDS)
        self._context.raise_if_faulted()
        return is_throttled
