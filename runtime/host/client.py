"""The runtime's services for any host program: copies, fills, frees, and the reporting of errors and faults."""

import abc
import signal
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from meshcc.runtime.context import Context
from meshcc.runtime.copies import SYNCHRONOUS, CopyBuffers, Submission
from meshcc.runtime.errors import Code, CudaError, DeviceFault, warn
from meshcc.runtime.host.channel import Channel
from meshcc.runtime.memory.transfers import Span
from meshcc.runtime.modules import Module
from meshcc.runtime.timeline import Stream
from meshcc.sim.memory import Bytes, Segment
from meshcc.sim.target.addresses import make_pointer

DIRECTIONS = ("cudaMemcpyHostToHost", "cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost", "cudaMemcpyDeviceToDevice")
HOST_TO_HOST, TO_DEVICE, TO_HOST, ON_DEVICE, ANY_DIRECTION = range(5)
UNKNOWN_CAPACITY = -1

STACK_BYTES = 100 << 20  # programs keep large arrays in `main`
CRASHES = {
    signal.SIGSEGV: "a segmentation fault (device memory from cudaMalloc cannot be used on the host)",
    signal.SIGBUS: "a bus error",
    signal.SIGFPE: "an arithmetic fault, such as an integer division by zero",
    signal.SIGILL: "an illegal instruction",
    signal.SIGTRAP: "a trap",
    signal.SIGABRT: "an abort",
}

_FILL_ROLE = "the destination of cudaMemset"
_ADDRESS_BITS = 47
_MAX_REPEATS = 3
_MAX_DISTINCT_ERRORS = 100
_MAX_CALLS_AFTER_FAULT = 10_000


class RepeatedFaultError(Exception):
    """The program keeps calling a device that has faulted, and will not end by itself."""


@dataclass(frozen=True)
class CopyEndpoint:
    """One end of a copy or a fill. `capacity` is the size of the host object there, if the compiler knew it."""

    address: int
    pitch: int = 0
    capacity: int = UNKNOWN_CAPACITY


class Copy(NamedTuple):
    to: CopyEndpoint
    source: CopyEndpoint
    width: int
    height: int
    direction: int

    @property
    def call_name(self) -> str:
        return "cudaMemcpy" if self.direction == ANY_DIRECTION else f"cudaMemcpy with {DIRECTIONS[self.direction]}"

    @property
    def to_role(self) -> str:
        return f"the destination of {self.call_name}"

    @property
    def source_role(self) -> str:
        return f"the source of {self.call_name}"


@dataclass(frozen=True)
class _BufferRange:
    segment: Segment
    offset: int
    rows: Bytes

    @property
    def span(self) -> Span | None:
        """None if the buffer has no layout yet."""
        layout = self.segment.layout
        height, width = self.rows.shape
        return Span(layout, self.offset, self.rows.strides[0], width, height) if layout else None


def format_crash(number: signal.Signals) -> str:
    return f"meshrun: error: the host program crashed with {number.name}: {CRASHES[number]}"


def make_invalid_value_error(message: str) -> CudaError:
    return CudaError(Code.cudaErrorInvalidValue, message)


class Client(abc.ABC):
    def __init__(self, context: Context, module: Module) -> None:
        self.context = context
        self.module = module
        self.has_faulted = False
        self._error_counts: Counter[str] = Counter()
        self._calls_after_fault = 0

    @property
    @abc.abstractmethod
    def channel(self) -> Channel:
        """The channel to the program's memory and output, for the current thread."""

    # Output.

    def flush_output(self) -> None:
        if self.context.printed:
            self.channel.print(self.context.take_output())

    def print_message(self, message: str) -> None:
        self.channel.flush()
        warn(message)

    def report_error(self, error: CudaError) -> None:
        """Prints why a call failed, since many programs never check."""
        if isinstance(error, DeviceFault):
            self._calls_after_fault += 1
            if self._calls_after_fault > _MAX_CALLS_AFTER_FAULT:
                self.print_message("meshrun: stopping, since the program keeps calling a device that has faulted")
                raise RepeatedFaultError
        elif message := str(error):
            self._error_counts[message] += 1
            if self._error_counts[message] <= _MAX_REPEATS and len(self._error_counts) < _MAX_DISTINCT_ERRORS:
                self.print_message(f"meshrun: error: {message} ({error.code.name})")

    def report_fault(self) -> None:
        """Prints the fault of the last launch, if it had one."""
        if self.context.fault:
            self.has_faulted = True
            self.flush_output()
            self.print_message(str(self.context.fault))

    # Memory.

    def get_allocation(self, address: int, call: str, kinds: tuple[str, ...]) -> Segment:
        """Returns the buffer that `call` may free."""
        buffers = self.context.buffers
        segment = buffers.find_segment(address)
        if segment is None or address != make_pointer(segment.number):
            raise make_invalid_value_error(f"{call} of a pointer that no CUDA allocation returned")
        if segment.freed:
            raise make_invalid_value_error(f"{call} of {segment.name}, which has been freed already")
        if buffers.kinds[segment.number] not in kinds or segment in self.module.variable_segments:
            raise make_invalid_value_error(f"{call} cannot free {segment.name}")
        return segment

    def reset(self) -> None:
        self.flush_output()
        context = self.context
        context.timeline.wait_for_all()
        for segment in context.buffers.list_live_segments():
            if segment not in self.module.variable_segments:
                context.free(segment)
        context.loader.initialize_variables(self.module)
        context.fault = None
        context.has_launched_printf = False

    def _resolve_endpoint(
        self, end: CopyEndpoint, width: int, height: int, role: str, on_device: bool | None
    ) -> _BufferRange | None:
        """Returns None for the host's own memory."""
        segment = self.context.buffers.find_segment(end.address)
        span = end.pitch * (height - 1) + width
        if segment is None or segment.host_address:
            if on_device:
                raise make_invalid_value_error(
                    f"{role} is {'a host' if end.address else 'a null'} pointer, not device memory"
                )
            if not end.address:
                raise make_invalid_value_error(f"{role} is a null pointer")
            if 0 <= end.capacity < span:
                raise make_invalid_value_error(
                    f"{role} is out of bounds: {span:,} bytes of a host buffer that has {end.capacity:,}"
                )
            if (end.address + span) >> _ADDRESS_BITS or end.address < 0:
                raise _make_inaccessible_error(role, span)
            return None
        offset = segment.get_offset(end.address)
        if segment.freed:
            raise make_invalid_value_error(f"{role} is {segment.name}, which has been freed")
        if not 0 <= offset <= segment.size - span:
            location = f"{span:,} bytes from offset {offset:,} of {segment.name}"
            raise make_invalid_value_error(f"{role} is out of bounds: {location}, which has {segment.size:,}")
        if on_device is False and self.context.buffers.kinds[segment.number] == "device":
            raise make_invalid_value_error(f"{role} is {segment.name}, not host memory")
        return _BufferRange(
            segment, offset, np.ndarray((height, width), np.uint8, segment.data, offset, (end.pitch, 1))
        )

    def _exclude_pinned(self, buffer_range: _BufferRange | None) -> _BufferRange | None:
        is_pinned = buffer_range and self.context.buffers.kinds[buffer_range.segment.number] == "pinned"
        return None if is_pinned else buffer_range

    def _record_write(
        self, target: _BufferRange, pitch: int, source: _BufferRange | None = None, source_pitch: int = 0
    ) -> None:
        self.context.invalidate_replicas(target.segment)
        if self.context.on_write:
            height, width = target.rows.shape
            for row in range(height):
                origin = (source.segment, source.offset + row * source_pitch) if source else None
                self.context.record_write(target.segment, target.offset + row * pitch, width, origin)

    def check_copy(self, copy: Copy) -> tuple[_BufferRange | None, _BufferRange | None]:
        """Returns the target and the source."""
        to, source, width, height, direction = copy
        if not 0 <= direction <= ANY_DIRECTION:
            raise CudaError(Code.cudaErrorInvalidMemcpyDirection, f"cudaMemcpy has no direction {direction}")
        if height > 1 and width > min(source.pitch, to.pitch):
            raise CudaError(Code.cudaErrorInvalidPitchValue, f"rows of {width:,} bytes are wider than their pitch")
        if not width or not height:
            return None, None
        is_explicit = direction != ANY_DIRECTION
        return (
            self._resolve_endpoint(
                to, width, height, copy.to_role, direction in (TO_DEVICE, ON_DEVICE) if is_explicit else None
            ),
            self._resolve_endpoint(
                source, width, height, copy.source_role, direction in (TO_HOST, ON_DEVICE) if is_explicit else None
            ),
        )

    def read_source(self, copy: Copy, rows: Bytes | None = None) -> Bytes:
        """Reads a source in the host's own memory, into `rows` or a new array."""
        rows = np.empty((copy.height, copy.width), np.uint8) if rows is None else rows
        if not self.channel.read_rows(copy.source.address, copy.source.pitch, rows):
            raise _make_inaccessible_error(copy.source_role, rows.size)
        return rows

    def copy(self, copy: Copy, submission: Submission = SYNCHRONOUS, staged_rows: Bytes | None = None) -> None:
        """`staged_rows` is the result of an earlier `read_source`."""
        self.flush_output()
        target, origin = self.check_copy(copy)
        to, source, width, height, _ = copy
        if not width or not height:
            return
        rows = origin.rows if origin else staged_rows
        if rows is None:
            rows = self.read_source(copy, target.rows if target else None)
        if not target:
            if not self.channel.write_rows(to.address, to.pitch, rows):
                raise _make_inaccessible_error(copy.to_role, width * height)
        else:
            if rows is not target.rows:
                target.rows[...] = rows
            self._record_write(target, to.pitch, origin, source.pitch)

        self._charge_copy(self._exclude_pinned(target), self._exclude_pinned(origin), width * height, submission)

    def _charge_copy(
        self, target: _BufferRange | None, source: _BufferRange | None, size: int, submission: Submission
    ) -> None:
        """`target` and `source` are the ends of the copy that are on the device."""
        context = self.context
        self._acquire_buffers(
            [buffer_range.segment for buffer_range in (target, source) if buffer_range], submission.stream
        )
        if target and source:
            copy_buffers = CopyBuffers(target.segment, source.segment)
            context.copies.charge_on_mesh("on_device", size, submission.stream, target.span, source.span, copy_buffers)
        elif target:
            context.copies.charge_copy("to_device", size, submission, target.segment.layout)
        elif source:
            context.copies.charge_copy("to_host", size, submission, source.segment.layout)
        elif not submission.is_async:
            context.timeline.wait_for(submission.stream)

    def _acquire_buffers(self, segments: list[Segment], stream: Stream | None) -> None:
        if self.context.migrator:
            self.context.migrator.acquire_buffers(segments, stream)

    def check_fill(self, to: CopyEndpoint, width: int, height: int) -> _BufferRange | None:
        """Returns None for registered memory, and for a fill of no bytes."""
        if height > 1 and width > to.pitch:
            raise make_invalid_value_error(f"rows of {width:,} bytes are wider than their pitch")
        if not width or not height:
            return None
        match = self.context.buffers.space.resolve_range(to.address, to.pitch * (height - 1) + width)
        is_registered = match is not None and match[0].host_address != 0
        return None if is_registered else self._resolve_endpoint(to, width, height, _FILL_ROLE, True)

    def fill(self, to: CopyEndpoint, value: int, width: int, height: int, stream: Stream | None = None) -> None:
        if target := self.check_fill(to, width, height):
            target.rows[...] = value & 0xFF
            self._record_write(target, to.pitch)
            self._charge_fill(target, stream)
        elif width and height:
            if not self.channel.write_rows(to.address, to.pitch, np.full((height, width), value & 0xFF, np.uint8)):
                raise _make_inaccessible_error(_FILL_ROLE, width * height)
            self.context.copies.charge_copy("fill", width * height, Submission(stream, is_async=stream is not None))

    def _charge_fill(self, target: _BufferRange, stream: Stream | None) -> None:
        context = self.context
        if context.buffers.is_on_host(context.buffers.kinds[target.segment.number]):
            context.copies.charge_copy("fill", target.rows.size, Submission(stream, is_async=stream is not None))
        else:
            self._acquire_buffers([target.segment], stream)
            context.copies.charge_on_mesh(
                "fill", target.rows.size, stream, target.span, buffers=CopyBuffers(target.segment)
            )


def _make_inaccessible_error(role: str, size: int) -> CudaError:
    return make_invalid_value_error(f"{role} is not {size:,} bytes of host memory")
