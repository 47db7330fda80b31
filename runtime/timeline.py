"""Simulated time, as streams and events see it.

Work is simulated in the order of submission, and is then given the earliest time that CUDA's rules allow. The mesh does
one thing at a time, and the host link one in each direction. Each of those three takes its work in that order too.
The host's own code takes no time, so its clock moves only when it waits.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from meshcc.sim.target.machine import Machine


class Ordering(Enum):
    LEGACY = auto()  # the default stream: it waits for the blocking streams, and they for it
    BLOCKING = auto()
    NON_BLOCKING = auto()


class Resource(IntEnum):  # it hashes faster than an Enum
    MESH = auto()
    LINK_IN = auto()
    LINK_OUT = auto()


@dataclass(eq=False)
class Stream:
    ordering: Ordering = Ordering.LEGACY
    done: float = 0.0  # the time at which its submitted work ends


class Timeline:
    """In seconds. Unless the machine has a `far_host`, there is only one stream."""

    def __init__(self, machine: Machine) -> None:
        self.default_stream = Stream()
        self.host = 0.0
        self.end = 0.0  # of all work
        self.host_waits = 0  # how often the host has waited, or has run a host function
        self.last_host_function = 0.0
        self._has_streams = machine.far_host
        self._blocking_done = 0.0
        self._free: dict[Resource, float] = defaultdict(float)

    def _resolve_stream(self, stream: Stream | None) -> Stream:
        return stream if stream and self._has_streams else self.default_stream

    def get_ready_time(self, stream: Stream | None) -> float:
        """Returns when the next work of `stream` could start. None is the default stream."""
        stream = self._resolve_stream(stream)
        if stream.ordering is Ordering.LEGACY:
            return max(self.host, stream.done, self._blocking_done)
        if stream.ordering is Ordering.BLOCKING:
            return max(self.host, stream.done, self.default_stream.done)
        return max(self.host, stream.done)

    def insert_marker(self, stream: Stream | None, until: float = 0.0) -> float:
        """Adds an item of zero length to `stream`, no earlier than `until`. Returns its time."""
        stream = self._resolve_stream(stream)
        return self._advance(stream, max(self.get_ready_time(stream), until))

    def _advance(self, stream: Stream, done: float) -> float:
        stream.done = done
        if stream.ordering is Ordering.BLOCKING:
            self._blocking_done = max(self._blocking_done, stream.done)
        self.end = max(self.end, stream.done)
        return stream.done

    def get_next_start(self, stream: Stream | None, resource: Resource) -> float:
        return max(self.get_ready_time(stream), self._free[resource])

    def schedule_work(self, stream: Stream | None, resource: Resource, seconds: float) -> float:
        """Returns its start time."""
        start = self.get_next_start(stream, resource)
        self._free[resource] = self._advance(self._resolve_stream(stream), start + seconds)
        return start

    def run_host_function(self, stream: Stream) -> None:
        """It takes no time, and only its stream waits for it."""
        self.last_host_function = self.insert_marker(stream)
        self.host_waits += 1

    def get_completion_time(self, stream: Stream | None) -> float:
        stream = self._resolve_stream(stream)
        return self.get_ready_time(stream) if stream.ordering is Ordering.LEGACY else stream.done

    def wait_until(self, seconds: float) -> None:
        self.host = max(self.host, seconds)
        self.host_waits += 1

    def wait_for(self, stream: Stream | None) -> None:
        self.wait_until(self.get_completion_time(stream))

    def wait_for_all(self) -> None:
        self.wait_until(self.end)
