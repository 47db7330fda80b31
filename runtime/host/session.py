"""The state of CUDA's runtime for one native host program, and the table of its calls."""

import contextlib
import itertools
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from meshcc.runtime.context import Context, Suspend
from meshcc.runtime.errors import Code, CudaError, DeviceFault
from meshcc.runtime.host.captures import Capture, Captures, Indices, Node, NodeKind
from meshcc.runtime.host.channel import Channel, Request
from meshcc.runtime.host.client import Client, make_invalid_value_error
from meshcc.runtime.host.clocks import HostClocks
from meshcc.runtime.host.dispatcher import Dispatcher
from meshcc.runtime.host.managed import ManagedMemory
from meshcc.runtime.host.pending_work import PendingWork
from meshcc.runtime.host.polling import PollMonitor
from meshcc.runtime.host.range_attributes import RangeAttributes
from meshcc.runtime.host.shared_memory import SharedMemory
from meshcc.runtime.host.task_queue import Task
from meshcc.runtime.host.texels import Array, Sampler
from meshcc.runtime.modules import Module
from meshcc.runtime.timeline import Ordering, Stream, Timeline
from meshcc.sim.launch import Launch
from meshcc.sim.memory import Segment
from meshcc.sim.target.addresses import make_pointer
from meshcc.sim.target.image import Kernel

LEGACY_STREAMS = (0, 1)  # the null stream, and cudaStreamLegacy
PER_THREAD_STREAM = 2
DEFAULT_POOL = 16
_FIRST_HANDLE = 0x1000


@dataclass(frozen=True)
class _Call:
    handler: Callable[..., None]
    survives_faults: bool
    takes_payload: bool


CALLS: dict[str, _Call] = {}


def register_call[Handler: Callable[..., None]](
    *other_names: str, survives_faults: bool = False, takes_payload: bool = False
) -> Callable[[Handler], Handler]:
    """Registers a handler under its own name, or else under `other_names`.

    The handler takes the session and then the call's arguments as integers. A struct is passed by its address. Raising
    CudaError makes the call fail.
    """

    def register(handler: Handler) -> Handler:
        for name in other_names or (handler.__name__,):
            CALLS[name] = _Call(handler, survives_faults, takes_payload)
        return handler

    return register


@dataclass
class StreamHandle:
    stream: Stream
    id: int
    flags: int = 0
    attributes: dict[int, bytes] = field(default_factory=dict[int, bytes])


@dataclass
class EventRecord:
    seconds: float = 0.0  # the simulated time, once `task` is done
    task: Task | None = None  # None if it ran at its submission

    @property
    def pending_tasks(self) -> list[Task]:
        return [self.task] if self.task and not self.task.is_done else []


@dataclass
class Event:
    flags: int
    record: EventRecord | None = None  # the latest
    capture: Capture | None = None  # in which it was recorded last
    dependencies: Indices = frozenset()  # the nodes of `capture` that precede it


@dataclass
class Pool:
    attributes: dict[int, int] = field(default_factory=dict[int, int])
    buffers: list[Segment] = field(default_factory=list[Segment])
    max_used: int = 0

    @property
    def used(self) -> int:
        self.buffers = [buffer for buffer in self.buffers if not buffer.freed]
        return sum(buffer.size for buffer in self.buffers)


@dataclass
class DeviceState:
    """The state that cudaDeviceReset discards."""

    streams: dict[int, StreamHandle]
    per_thread_streams: dict[int, StreamHandle] = field(default_factory=dict[int, StreamHandle])  # by thread ID
    events: dict[int, Event] = field(default_factory=dict[int, Event])
    pools: dict[int, Pool] = field(default_factory=lambda: {DEFAULT_POOL: Pool()})
    pool: int = DEFAULT_POOL
    pinned_flags: dict[Segment, int] = field(default_factory=dict[Segment, int])  # of registered memory too
    range_attributes: RangeAttributes = field(default_factory=RangeAttributes)
    arrays: dict[int, Array] = field(default_factory=dict[int, Array])
    samplers: dict[int, Sampler] = field(default_factory=dict[int, Sampler])  # by a texture's or a surface's handle
    dependency_array: Segment | None = None  # the latest from cudaStreamGetCaptureInfo
    empty_view: Segment | None = None
    references: dict[int, int] = field(default_factory=dict[int, int])  # each bound one's handle, by its shadow
    captures: Captures = field(default_factory=Captures)
    graphs: dict[int, list[Node]] = field(default_factory=dict[int, list[Node]])  # executable ones too
    # The kernels of libraries: each one's handle by its name, and its own module by that handle.
    instances: dict[str, int] = field(default_factory=dict[str, int])
    instance_modules: dict[int, Module] = field(default_factory=dict[int, Module])
    # Settings that can be read back, and do nothing.
    hints: dict[object, int] = field(default_factory=dict[object, int])

    @staticmethod
    def create_default(timeline: Timeline) -> DeviceState:
        default_stream = StreamHandle(timeline.default_stream, id=1)
        return DeviceState(dict.fromkeys(LEGACY_STREAMS, default_stream))


def to_size(word: int) -> int:
    """Arguments arrive as signed integers."""
    return word % (1 << 64)


def check_flags(flags: int, known: int, call_name: str) -> None:
    if flags & ~known:
        raise make_invalid_value_error(f"{call_name} has no flag {flags & ~known:#x}")


def check_device(device: int) -> None:
    if device:
        raise CudaError(Code.cudaErrorInvalidDevice, "")


class Session(Client):
    def __init__(
        self, context: Context, module: Module, channel: Channel, shared_file: int, clocks: HostClocks
    ) -> None:
        super().__init__(context, module)
        self.dispatcher = Dispatcher(self, channel)
        self.process_id = 0
        self.process_memory_file = 0  # opened by the first cudaHostRegister
        self.queued_error: CudaError | None = None  # of work that failed after its call, until a wait returns it
        self.pending_work = PendingWork(context.timeline)
        self.shared = context.buffers.mapper = SharedMemory(shared_file, lambda: self.channel)
        self.migrator = context.migrator = ManagedMemory(context, self.shared)
        context.make_pause_handler = self._create_poll_monitor
        self.clocks = clocks
        self.state = DeviceState.create_default(context.timeline)
        self.bindings = {binding.symbol: binding for binding in module.image.bindings}
        self.kernels: dict[int, Kernel] = {}  # by the address of the host's stub
        self.variables: dict[int, int] = {}  # each global variable's position, by the address of the host's shadow
        self.managed: dict[int, Segment] = {}  # by the same, in an image whose host code uses the shadows
        self._handles = itertools.count(_FIRST_HANDLE, 16)

    @property
    def channel(self) -> Channel:
        return self.dispatcher.channel

    def serve_request(self, request: Request) -> CudaError | None:
        try:
            if request.name not in CALLS:
                raise CudaError(Code.cudaErrorNotSupported, f"{request.name} needs a newer meshrun")
            entry = CALLS[request.name]
            if not entry.survives_faults:
                self.context.raise_if_faulted()
            if entry.takes_payload:
                entry.handler(self, *request.words, request.payload)
            else:
                entry.handler(self, *request.words)
        except CudaError as error:
            self.report_error(error)
            return error
        return None

    def send_reply(self, channel: Channel, error: CudaError | None) -> None:
        context = self.context
        fault = context.fault.code if context.fault else 0
        channel.send_reply(
            error.code if error else 0, fault, context.timeline.host if self.clocks.are_simulated else None
        )

    def run_queued(self, action: Callable[[], None]) -> None:
        try:
            action()
        except DeviceFault:
            pass
        except CudaError as error:
            self.report_error(error)
            self.queued_error = self.queued_error or CudaError(error.code, "")

    def raise_queued_error(self) -> None:
        if error := self.queued_error:
            self.queued_error = None
            raise error

    # Work in streams.

    def get_capture(self, stream: Stream) -> Capture | None:
        """Returns the capture that must record the stream's next work, or None if that may run."""
        captures = self.state.captures
        capture = captures.by_stream.get(stream)
        if captures.by_stream and not capture:
            captures.check_not_captured(stream)
        return capture

    def submit_or_capture(self, stream: Stream, kind: NodeKind, submit: Callable[[Stream], object]) -> None:
        if capture := self.get_capture(stream):
            capture.add_node(stream, kind, submit)
        else:
            submit(stream)

    def submit_work(
        self, stream: Stream, kind: NodeKind, run: Callable[[Stream], None], check: Callable[[], object]
    ) -> None:
        """`run` simulates a launch, a copy or a fill. If it will do so after the call, `check` validates it first."""
        dispatcher = self.dispatcher
        if not self.state.captures.by_stream and not dispatcher.would_queue:
            dispatcher.submit(stream, lambda: run(stream))
            self.pending_work.record_work()
            return
        check()
        self.submit_or_capture(
            stream, kind, lambda target: dispatcher.submit(target, lambda: self._run_work(run, target))
        )

    def _create_poll_monitor(self, launch: Launch, suspend: Suspend) -> PollMonitor | None:
        dispatcher = self.dispatcher
        return PollMonitor(self.context, dispatcher, launch, suspend) if dispatcher.has_current_client else None

    def _run_work(self, run: Callable[[Stream], None], stream: Stream) -> None:
        self.context.raise_if_faulted()
        with self.dispatcher.pause_clocks() if self.clocks.are_simulated else contextlib.nullcontext():
            run(stream)
        self.pending_work.record_work()

    def wait_for_stream(self, stream: Stream) -> None:
        """Blocks until the rest of the call can be the stream's next work."""
        self.state.captures.check_not_captured(stream)
        self.dispatcher.wait(stream)
        self.context.raise_if_faulted()

    def wait_for_device(self) -> None:
        self.dispatcher.wait(None, self.dispatcher.queue.list_last_tasks())

    def wait_in_order(self) -> None:
        """For a call that affects how later launches are planned. It waits for earlier work unless that has stalled."""
        self.dispatcher.wait()

    def check_unsafe_call(self, call_name: str) -> None:
        self.state.captures.check_unsafe_call(self.dispatcher.thread_id, call_name)

    def free(self, address: int, call_name: str, kinds: tuple[str, ...]) -> None:
        """Waits for the device, which may still use the buffer."""
        self.check_unsafe_call(call_name)
        if address:
            self.get_allocation(address, call_name, kinds)
            self.wait_for_device()
            self.release(self.get_allocation(address, call_name, kinds))
            self.context.timeline.wait_for_all()
        self.flush_output()

    def release(self, segment: Segment) -> None:
        self.state.pinned_flags.pop(segment, None)
        self.state.range_attributes.release(segment)
        self.context.free(segment)

    # The program's memory.

    def read(self, address: int, layout: str) -> tuple[Any, ...]:
        """`layout` is as for `struct`, with C's padding."""
        data = np.empty((1, struct.calcsize(layout)), np.uint8)
        if address <= 0 or not self.channel.read_rows(address, 0, data):
            raise make_invalid_value_error("a pointer among the arguments is null, or not to host memory")
        return struct.unpack(layout, data.tobytes())

    def write(self, address: int, layout: str, *values: object) -> None:
        data = np.frombuffer(struct.pack(layout, *values), np.uint8).reshape(1, -1)
        if address <= 0 or not self.channel.write_rows(address, 0, data):
            raise make_invalid_value_error("the pointer for the result is null, or not to host memory")

    def resolve_shadow(self, address: int) -> int:
        """Returns the device's address for one in the shadow of a __managed__ variable, and any other unchanged."""
        for shadow, segment in self.managed.items():
            if 0 <= address - shadow <= segment.size:
                return make_pointer(segment.number, address - shadow)
        return address

    # Handles.

    def allocate_handle(self) -> int:
        return next(self._handles)

    def get_stream(self, handle: int) -> Stream:
        return self.get_stream_handle(handle).stream

    def get_uncaptured_stream(self, handle: int) -> Stream:
        """For a call that cannot be recorded in a graph."""
        stream = self.get_stream(handle)
        self.state.captures.check_not_captured(stream)
        return stream

    def get_stream_handle(self, handle: int) -> StreamHandle:
        if handle == PER_THREAD_STREAM:
            streams = self.state.per_thread_streams
            thread_id = self.dispatcher.thread_id
            if thread_id not in streams:
                streams[thread_id] = StreamHandle(Stream(Ordering.BLOCKING), self.allocate_handle())
            return streams[thread_id]
        if handle not in self.state.streams:
            raise CudaError(Code.cudaErrorInvalidResourceHandle, "the stream has been destroyed, or was never created")
        return self.state.streams[handle]

    def get_event(self, handle: int) -> Event:
        if handle not in self.state.events:
            raise CudaError(Code.cudaErrorInvalidResourceHandle, "the event has been destroyed, or was never created")
        return self.state.events[handle]

    def get_array(self, handle: int) -> Array:
        if handle not in self.state.arrays:
            raise CudaError(Code.cudaErrorInvalidResourceHandle, "the CUDA array has been freed, or was never made")
        return self.state.arrays[handle]

    def get_kernel(self, stub: int) -> Kernel:
        if stub not in self.kernels:
            raise CudaError(Code.cudaErrorInvalidDeviceFunction, "the function is not a kernel that meshcc compiled")
        return self.kernels[stub]
