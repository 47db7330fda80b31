"""`meshrun --trace`: what the PEs of a region do in each cycle, in Chrome's trace format."""

import functools
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from meshcc.runtime.accounting import LaunchRecord
from meshcc.runtime.context import Context
from meshcc.runtime.errors import warn
from meshcc.runtime.faults import FaultFormatter
from meshcc.sim.launch import Launch, get_wait_kind
from meshcc.sim.memory import Int64Array
from meshcc.sim.probes import EVENT_COLUMNS, TIME_EVENTS, Event, EventLog, sort_by_cycle
from meshcc.sim.target.channels import expand_flows
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import delinearize_index

Region = tuple[int, int, int, int]  # left, top, width and height
Entry = dict[str, Any]

DEFAULT_PE_COUNT = 256
MAX_ROWS = 300_000  # of the whole run; a viewer is slow beyond this, so later cycles are left out
HOST_PROCESS = 1
MESH_PROCESS = 2  # processes, to the viewer


def _choose_default_region(launch: Launch) -> Region:
    width, height = launch.program.placement.size
    if launch.block_placement.per_thread_coords is not None:
        width = min(launch.program.thread_count, launch.block_placement.extent[0])
        height = 1
    left, top = unpack_coord(int(launch.block_placement.block_origins[0]))
    height = min(height, DEFAULT_PE_COUNT // min(width, 16))
    return left, top, min(width, DEFAULT_PE_COUNT // height), height


class _LaunchTrace:
    def __init__(self, launch: Launch, record: LaunchRecord, arrows: Iterator[int]) -> None:
        self.launch = launch
        self.record = record
        self.program = launch.program
        self.report = FaultFormatter(launch)
        self._arrows = arrows
        self._senders = [
            {(flow.fold, *to): flow.sender for flow in expand_flows(channel) for to in flow.iterate_receivers()}
            for channel in self.program.variant.channels
        ]
        self._sent: dict[tuple[object, ...], list[Entry]] = {}
        self._received = Counter[tuple[object, ...]]()

    def _make_slice(self, name: str, block: int, thread: int, start: int, end: int, /, **details: object) -> Entry:
        first, last = (
            self.record.start_seconds + self.program.machine.convert_to_seconds(cycle) for cycle in (start, end)
        )
        coord = self.launch.locate_thread(block, thread)
        return _make_span(
            self.program.machine,
            name,
            (MESH_PROCESS, coord + 1),
            first,
            last,
            {"cycle": start, "cycles": end - start, **details},
        )

    def _find_sender(self, channel: int, receive_port: int, thread: int) -> int:
        placement = self.program.placement
        axis = self.program.variant.channels[channel].axis
        fold, index = placement.locate_in_strip(axis, thread)
        return thread + (self._senders[channel][fold, index, receive_port] - index) * placement.get_stride(axis)

    def _trace_transfer(
        self, event: int, address: int, block: int, thread: int, cycle: int, value: int
    ) -> Iterator[Entry]:
        """Yields a send or a receive. The k-th word sent on a queue is the k-th that each of its receivers takes."""
        high, low = divmod(value, 1 << 32)
        sends = event == Event.SEND
        if self.program.ops[address].instruction.name.startswith("msg"):
            name = "message"
            queue = (block, high, *((thread, low) if sends else (low, thread)))
        else:
            name = self.program.variant.channels[low].name
            queue = block, name, thread if sends else self._find_sender(low, high, thread)
        verb = "send" if sends else "receive"
        yield (
            entry := self._make_slice(
                f"{verb} {name}", block, thread, cycle, cycle + 1, at=self.report.format_location(address)
            )
        )
        if sends:
            self._sent.setdefault(queue, []).append(entry)
            return
        taken = self._received[queue, thread, high]
        self._received[queue, thread, high] += 1
        for origin in self._sent.get(queue, [])[taken : taken + 1]:
            arrow = {"name": name, "cat": "word", "id": next(self._arrows), "pid": MESH_PROCESS}
            yield arrow | {"ph": "s", "tid": origin["tid"], "ts": origin["ts"]}
            yield arrow | {"ph": "f", "bp": "e", "tid": entry["tid"], "ts": entry["ts"]}

    def make_entries(self, rows: Int64Array) -> Iterator[Entry]:
        events, _, _, _, cycles, values = rows.T
        exits: list[list[int]] = rows.compress(events == Event.EXIT, axis=0).tolist()
        ends = {(block, thread): cycle + 1 for _, _, block, thread, cycle, _ in exits}
        last = int(max(cycles.max(initial=0) + 1, values[events == Event.WAIT].max(initial=0)))
        for event, address, block, thread, cycle, value in rows.tolist():
            if event == Event.START:
                where = {
                    "block": delinearize_index(block, self.launch.grid),
                    "thread": delinearize_index(thread, self.program.placement.block),
                }
                yield self._make_slice(
                    self.record.kernel, block, thread, cycle, ends.get((block, thread), last), **where
                )
            elif event == Event.WAIT:
                name = f"wait: {get_wait_kind(self.program.ops[address].instruction)}"
                yield self._make_slice(name, block, thread, cycle, value, at=self.report.format_location(address))
            elif event != Event.EXIT:
                yield from self._trace_transfer(event, address, block, thread, cycle, value)


def _get_time_scale(machine: Machine) -> int:
    """Viewers resolve only nanoseconds, so the time of a faster clock is multiplied by this factor."""
    return 10 ** max(math.floor(math.log10(machine.clock_mhz)) - 2, 0)


def _make_span(machine: Machine, name: str, track: tuple[int, int], start: float, end: float, details: Entry) -> Entry:
    """Slices that touch must still touch once rounded. A copy that is too short to draw is an instant."""
    first, last = (round(seconds * _get_time_scale(machine) * 1e9) for seconds in (start, end))
    process, thread = track
    entry = {"name": name, "pid": process, "tid": thread, "ts": first / 1000, "args": details}
    return entry | ({"ph": "X", "dur": (last - first) / 1000} if last > first else {"ph": "i"})


class Tracer:
    def __init__(self, region: Region | None) -> None:
        self._region = region
        self._remaining_rows = MAX_ROWS
        self._entries: list[Entry] = []
        self._arrows = itertools.count(1)
        self._rows: dict[Launch, list[Int64Array]] = {}  # one launch can run while another is paused

    def _collect_rows(self, batches: list[Int64Array], rows: Int64Array) -> None:
        batches.append(rows.copy())
        if sum(map(len, batches)) > 4 * MAX_ROWS:
            batches[:] = [sort_by_cycle(np.concatenate(batches))[: self._remaining_rows]]

    def before_launch(self, launch: Launch) -> None:
        left, top, width, height = self._region or _choose_default_region(launch)
        batches = self._rows[launch] = [np.zeros((0, EVENT_COLUMNS), np.int64)]
        if self._remaining_rows:
            collect = functools.partial(self._collect_rows, batches)
            launch.log = EventLog(TIME_EVENTS, collect, (left, top, left + width, top + height)).merge_with(launch.log)

    def after_launch(self, launch: Launch, record: LaunchRecord) -> None:
        batches = self._rows.pop(launch)
        if self._remaining_rows:
            rows = sort_by_cycle(np.concatenate(batches))[: self._remaining_rows]
            self._entries += _LaunchTrace(launch, record, self._arrows).make_entries(rows)
            self._remaining_rows -= len(rows)
            if not self._remaining_rows:
                cut = f"cycle {rows[-1, 4]:,} of {record.kernel}, at its limit of {MAX_ROWS:,} events"
                warn(f"note: the PEs' tracks stop at {cut}; a smaller --trace-region goes further")

    def format_trace(self, context: Context) -> str:
        def make_name_entry(kind: str, process: int, track: int, name: str) -> Entry:
            return {"name": f"{kind}_name", "ph": "M", "pid": process, "tid": track, "args": {"name": name}}

        machine = context.machine
        scale = f" (times are drawn {_get_time_scale(machine)} times longer)" if _get_time_scale(machine) > 1 else ""
        entries = [
            make_name_entry("process", HOST_PROCESS, 0, f"host{scale}"),
            make_name_entry("process", MESH_PROCESS, 0, f"{machine.name}{scale}"),
        ]
        entries += [
            make_name_entry("thread", HOST_PROCESS, 1, "launches"),
            make_name_entry("thread", HOST_PROCESS, 2, "copies"),
        ]
        for track in sorted({entry["tid"] for entry in self._entries}):
            entries.append(make_name_entry("thread", MESH_PROCESS, track, f"PE {unpack_coord(track - 1)}"))
        for launch in context.launches:
            times = launch.start_seconds, launch.start_seconds + launch.seconds
            entries.append(_make_span(machine, launch.kernel, (HOST_PROCESS, 1), *times, {"cycles": launch.cycles}))
        if transfers := context.offwafer_transfers:
            entries.append(make_name_entry("thread", HOST_PROCESS, 3, "off-wafer memory"))
        for track, copies in ((2, context.copies.records), (3, transfers)):
            for copy in copies:
                times = copy.start_seconds, copy.start_seconds + copy.seconds
                entries.append(_make_span(machine, copy.kind, (HOST_PROCESS, track), *times, {"bytes": copy.bytes}))
        return (
            json.dumps({"displayTimeUnit": "ns", "traceEvents": entries + self._entries}, separators=(",", ":")) + "\n"
        )
