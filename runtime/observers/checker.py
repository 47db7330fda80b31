"""The run-time half of `meshcc --check`: races, and reads of memory that nothing has written."""

import itertools
import weakref

import numpy as np

from meshcc.runtime.accounting import LaunchRecord
from meshcc.runtime.context import Context
from meshcc.runtime.errors import Code, DeviceFault
from meshcc.runtime.faults import FaultFormatter
from meshcc.runtime.memory.buffers import Buffers, allocate_zeros
from meshcc.runtime.observers.history import AccessHistory, BoolArray
from meshcc.sim.launch import Launch
from meshcc.sim.memory import Int64Array, Segment
from meshcc.sim.probes import EVENT_COLUMNS, ORDER_EVENTS, EventLog
from meshcc.sim.target.addresses import SEGMENT_COUNT, join_words, make_pointer, split_words

MAX_COMPARED_ACCESSES = 4  # of each kind of access to one unit, with which a later access is compared


def _find_run_starts(*keys: Int64Array) -> Int64Array:
    """Returns the index at which each run of equal `keys` begins."""
    return np.flatnonzero(np.concatenate(([True], np.any([key[1:] != key[:-1] for key in keys], axis=0))))


def _find_contended_accesses(history: AccessHistory, keys: tuple[Int64Array, ...], owners: Int64Array) -> Int64Array:
    """Returns the accesses in those groups, of one unit and equal `keys`, that have a write, a plain access and two
    `owners`.
    """
    touches = history.unit_accesses
    columns = [touches.units, *(key[touches.rows] for key in keys)]
    order = np.lexsort(columns[::-1])
    rows = touches.rows[order]
    starts = _find_run_starts(*(column[order] for column in columns))
    has_several_owners = np.minimum.reduceat(owners[rows], starts) != np.maximum.reduceat(owners[rows], starts)
    written, plain = (
        np.logical_or.reduceat(flags[rows], starts) for flags in (history.writes, ~history.is_synchronizing)
    )
    return order[np.repeat(has_several_owners & written & plain, np.diff(starts, append=len(rows)))]


def _are_conflicting(history: AccessHistory, first: int, second: int) -> bool:
    """Whether two rows conflict. A plain read and an `atomicCAS` do not, since a CAS loop starts from such a read."""
    pair = [first, second]
    writes = history.writes[pair]
    return bool(
        writes.any()
        and not history.is_synchronizing[pair].all()
        and (writes.all() or not history.is_compare_and_swap[pair].any())
    )


def find_race(history: AccessHistory) -> tuple[int, int, int] | None:
    """Returns the two rows and the unit of the race that completes first. Barriers exclude nearly all pairs at once."""
    touches = history.unit_accesses
    suspects = np.union1d(
        _find_contended_accesses(history, (history.block, history.epoch), history.global_thread),
        _find_contended_accesses(history, (history.grid_epoch,), history.block),
    )
    race: tuple[int, int, int] | None = None
    pairs: list[tuple[int, int]] = list(
        zip(touches.units[suspects].tolist(), touches.rows[suspects].tolist(), strict=True)
    )
    for unit, group in itertools.groupby(pairs, lambda pair: pair[0]):
        recent_accesses: dict[tuple[bool, bool], dict[int, int]] = {}
        for _, row in group:
            if race and row >= race[1]:
                break
            earlier = sorted(other for kind in recent_accesses.values() for other in kind.values())
            racing = (
                other
                for other in earlier
                if _are_conflicting(history, other, row) and not history.happens_before(other, row)
            )
            if (other_access := next(racing, None)) is not None:
                race = other_access, row, unit
            same_kind = recent_accesses.setdefault((history.writes[row], history.is_synchronizing[row]), {})
            same_kind[history.global_thread[row]] = row
            if len(same_kind) > MAX_COMPARED_ACCESSES:
                del same_kind[list(same_kind)[1]]
    return race


def _make_all_true(count: int) -> BoolArray:
    """Returns `count` true values that share one byte."""
    return np.ndarray(count, np.bool_, bytearray([True]), strides=(0,))


class RaceChecker:
    """The host can write managed and pinned memory unobserved, so only memory from cudaMalloc starts as
    uninitialized.
    """

    def __init__(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._written = weakref.WeakKeyDictionary[Segment, BoolArray]()
        self._rows: dict[Launch, list[Int64Array]] = {}  # one launch can run while another is paused

    def _get_written_flags(self, segment: Segment) -> BoolArray:
        if segment not in self._written:
            if self._buffers.kinds[segment.number] == "device":
                self._written[segment] = allocate_zeros(segment.size).view(np.bool_)
            else:
                self._written[segment] = _make_all_true(segment.size)
        return self._written[segment]

    def record_host_write(self, segment: Segment, offset: int, size: int, source: tuple[Segment, int] | None) -> None:
        written = self._get_written_flags(segment)
        if source and self._buffers.kinds[segment.number] == "device":
            origin, start = source
            written = self._written[segment] = np.ascontiguousarray(written)
            written[offset : offset + size] = self._get_written_flags(origin)[start : start + size]
        elif size == segment.size:
            self._written[segment] = _make_all_true(size)
        else:
            written[offset : offset + size] = True

    def before_launch(self, launch: Launch) -> None:
        batches = self._rows[launch] = [np.zeros((0, EVENT_COLUMNS), np.int64)]
        launch.log = EventLog(ORDER_EVENTS, lambda rows: batches.append(rows.copy())).merge_with(launch.log)

    def after_launch(self, launch: Launch, record: LaunchRecord) -> DeviceFault | None:
        if record.faulted:
            del self._rows[launch]
            return None
        return self.find_fault(launch, only_track_writes=not launch.program.image.checked)

    def find_fault(self, launch: Launch, only_track_writes: bool = False) -> DeviceFault | None:
        """Returns the first race or read of uninitialized memory in `launch`, which has ended without a fault."""
        history = AccessHistory(launch, np.concatenate(self._rows.pop(launch)))
        if not len(history.unit_accesses.rows):
            return None
        uninitialized_read = self._record_writes(history)
        if only_track_writes:
            return None
        report = FaultFormatter(launch)
        code = Code.cudaErrorLaunchFailure

        def describe_access(row: int) -> tuple[str, int, str]:
            thread_description = report.format_context(
                int(history.block[row]), int(history.thread[row]), int(history.cycle[row])
            )
            return history.get_access_kind(row), int(history.address[row]), thread_description

        if race := find_race(history):
            earlier, later, unit = race
            other, other_address, other_access = describe_access(earlier)
            kind, address, thread_description = describe_access(later)
            segment, _ = split_words(int(history.value[later]))
            memory = report.format_address(join_words(segment, unit))
            cause = f"race: nothing orders this {kind} at {memory} with another thread's {other}"
            return report.create_fault(
                code,
                cause,
                address,
                thread_description,
                f"{report.format_note(other_address, f'the other {other}')}\n  in {other_access}",
            )
        if uninitialized_read is not None:
            kind, address, thread_description = describe_access(uninitialized_read)
            memory = report.format_address(int(history.value[uninitialized_read]))
            return report.create_fault(
                code, f"{kind} of uninitialised memory: nothing has written {memory}", address, thread_description
            )
        return None

    def _record_writes(self, history: AccessHistory) -> int | None:
        """Marks the bytes that the launch wrote, and returns the first row that read only uninitialized bytes."""
        touches = history.unit_accesses
        units = touches.units
        rows = touches.rows
        starts = _find_run_starts(touches.units)
        writes = history.writes[rows]
        earlier = np.cumsum(writes) - writes
        known = earlier > np.repeat(earlier[starts], np.diff(starts, append=len(rows)))
        bounds = [*_find_run_starts(np.minimum(units >> 32, SEGMENT_COUNT)).tolist(), len(units)]
        for low, high in itertools.pairwise(bounds):
            if segment := self._buffers.space.segments.get(int(units[low]) >> 32):
                written = self._get_written_flags(segment)
                offsets = units[low:high] - make_pointer(segment.number)
                spans = offsets[:, None] + np.arange(touches.unit_bytes)
                known[low:high] |= written[spans].any(axis=1)
                written[spans[writes[low:high]]] = True
        is_uninitialized = history.reads.copy()
        is_uninitialized[rows[known]] = False
        return int(is_uninitialized.argmax()) if is_uninitialized.any() else None


def start_checking(context: Context) -> None:
    """Checks every later launch of `context`. A second call does nothing."""
    if not context.on_write:
        checker = RaceChecker(context.buffers)
        context.observers.append(checker)
        context.on_write = checker.record_host_write
