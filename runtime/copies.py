"""The simulated time of copies and fills. The caller moves the bytes."""

from typing import NamedTuple

from meshcc.runtime.accounting import CopyRecord
from meshcc.runtime.memory.transfers import Span, compute_device_copy_seconds, compute_host_copy_seconds
from meshcc.runtime.offwafer.pager import Pager
from meshcc.runtime.offwafer.ports import Direction
from meshcc.runtime.timeline import Resource, Stream, Timeline
from meshcc.sim.memory import DataLayout, Segment
from meshcc.sim.target.machine import Machine


class Submission(NamedTuple):
    """How a copy was submitted."""

    stream: Stream | None = None
    is_async: bool = False  # else the host waits for a copy over the link
    is_continuation: bool = False  # it is a further part of the copy before, and has no latency of its own


SYNCHRONOUS = Submission()


class CopyBuffers(NamedTuple):
    """The buffers of a copy or a fill within the device, where they are known."""

    target: Segment | None = None
    source: Segment | None = None


_UNKNOWN_BUFFERS = CopyBuffers()


class CopyScheduler:
    def __init__(self, machine: Machine, timeline: Timeline, pager: Pager | None) -> None:
        self.records: list[CopyRecord] = []
        self._machine = machine
        self._timeline = timeline
        self._pager = pager

    def charge_copy(
        self, kind: str, size: int, submission: Submission = SYNCHRONOUS, layout: DataLayout | None = None
    ) -> None:
        """Charges a copy over the host link, or a `fill` of host memory. `layout` is that of the device buffer."""
        machine = self._machine
        seconds = machine.compute_host_link_seconds(size)
        if machine.far_host:
            seconds = compute_host_copy_seconds(machine, size, layout)
            if not submission.is_continuation:
                seconds += machine.copy_latency_us * 1e-6
        if self._pager and self._pager.is_active and kind != "fill":
            seconds += self._pager.compute_copy_slowdown(size)
        resource = Resource.LINK_IN if kind == "to_device" else Resource.LINK_OUT
        self.records.append(
            CopyRecord(kind, size, self._timeline.schedule_work(submission.stream, resource, seconds), seconds)
        )
        if not submission.is_async:
            self._timeline.wait_for(submission.stream)

    def charge_on_mesh(
        self,
        kind: str,
        size: int,
        stream: Stream | None = None,
        target: Span | None = None,
        source: Span | None = None,
        buffers: CopyBuffers = _UNKNOWN_BUFFERS,
    ) -> None:
        """Charges a `fill` or an `on_device` copy. The host does not wait for those."""
        machine = self._machine
        seconds = (
            compute_device_copy_seconds(machine, size, target, source)
            if machine.far_host
            else machine.compute_host_link_seconds(size)
        )
        if self._pager:
            start = self._timeline.get_next_start(stream, Resource.MESH)
            read = (
                self._pager.transfer_absent_bytes(Direction.IN, buffers.source, size, start)
                if kind != "fill"
                else start
            )
            written = self._pager.transfer_absent_bytes(Direction.OUT, buffers.target, size, start)
            seconds = max(seconds, read - start, written - start)
        self.records.append(
            CopyRecord(kind, size, self._timeline.schedule_work(stream, Resource.MESH, seconds), seconds)
        )
