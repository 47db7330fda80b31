"""The streams that are being captured into graphs, and the calls that a capture prohibits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.timeline import Ordering, Stream

Indices = frozenset[int]  # of the nodes of one graph


class CaptureMode(IntEnum):
    """As cudaStreamCaptureMode."""

    GLOBAL = 0
    THREAD_LOCAL = 1
    RELAXED = 2


class NodeKind(Enum):
    KERNEL = auto()
    COPY = auto()
    FILL = auto()
    HOST_FUNCTION = auto()
    EVENT_RECORD = auto()
    EVENT_WAIT = auto()
    CHILD_GRAPH = auto()


class Node(NamedTuple):
    kind: NodeKind
    dependencies: Indices
    submit: Callable[[Stream], object]  # into the stream in which the graph is launched


class ChildGraph(NamedTuple):
    """Calling it submits its nodes to a stream."""

    nodes: list[Node]

    def __call__(self, stream: Stream) -> None:
        for node in self.nodes:
            node.submit(stream)


@dataclass(eq=False)
class Capture:
    graph: int  # the handle that the result will have
    origin: Stream
    mode: CaptureMode
    thread_id: int
    nodes: list[Node] = field(default_factory=list[Node])  # in the order of submission
    frontiers: dict[Stream, Indices] = field(default_factory=dict[Stream, Indices])  # each stream's next dependencies
    is_invalidated: bool = False

    @property
    def is_strict(self) -> bool:
        """See `Dispatcher.has_current_client`."""
        return self.thread_id != 0

    def invalidate(self, code: Code, message: str) -> CudaError:
        self.is_invalidated = True
        return CudaError(code, message)

    def check_valid(self) -> None:
        if self.is_invalidated:
            raise CudaError(Code.cudaErrorStreamCaptureInvalidated, "an earlier call failed during the capture")

    def add_node(self, stream: Stream, kind: NodeKind, submit: Callable[[Stream], object]) -> None:
        self.check_valid()
        self.nodes.append(Node(kind, self.frontiers[stream], submit))
        self.frontiers[stream] = frozenset({len(self.nodes) - 1})

    @property
    def is_joined(self) -> bool:
        """Whether the origin stream depends on every node."""
        dependencies = self.frontiers[self.origin].union(*(node.dependencies for node in self.nodes))
        return len(dependencies) == len(self.nodes)


class Captures:
    def __init__(self) -> None:
        self.by_stream: dict[Stream, Capture] = {}
        self.thread_modes: dict[int, CaptureMode] = {}  # by thread ID

    def is_active(self, capture: Capture | None) -> bool:
        return capture is not None and self.by_stream.get(capture.origin) is capture

    def join(self, stream: Stream, capture: Capture, dependencies: Indices = frozenset()) -> None:
        if stream.ordering is Ordering.LEGACY:
            raise CudaError(Code.cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured")
        if self.by_stream.setdefault(stream, capture) is not capture:
            raise CudaError(Code.cudaErrorStreamCaptureMerge, "the stream is part of another capture")
        capture.frontiers[stream] = capture.frontiers.get(stream, dependencies) | dependencies

    def end(self, capture: Capture) -> None:
        for stream in capture.frontiers:
            del self.by_stream[stream]

    def _reject(self, captures: list[Capture], code: Code, message: str) -> None:
        errors = [capture.invalidate(code, message) for capture in captures if capture.is_strict]
        if errors:
            raise errors[0]

    def check_not_captured(self, stream: Stream) -> None:
        """For work that is not recorded in a graph."""
        if stream.ordering is Ordering.LEGACY:
            blocking = [capture for other, capture in self.by_stream.items() if other.ordering is Ordering.BLOCKING]
            message = "the default stream cannot be used while a blocking stream is being captured"
            self._reject(blocking, Code.cudaErrorStreamCaptureImplicit, message)
        elif capture := self.by_stream.get(stream):
            raise capture.invalidate(Code.cudaErrorStreamCaptureUnsupported, "this call cannot be captured in a graph")

    def check_none_active(self, call_name: str) -> None:
        message = f"{call_name} is not permitted while a stream is being captured"
        self._reject(list(self.by_stream.values()), Code.cudaErrorStreamCaptureUnsupported, message)

    def check_unsafe_call(self, thread_id: int, call_name: str) -> None:
        """For a call that a graph might need to repeat, and that the modes of the thread and the captures prohibit."""
        thread_mode = self.thread_modes.get(thread_id, CaptureMode.GLOBAL)
        if not self.by_stream or thread_mode is CaptureMode.RELAXED:
            return
        prohibiting = [
            capture
            for capture in self.by_stream.values()
            if (capture.thread_id == thread_id and capture.mode is not CaptureMode.RELAXED)
            or (capture.mode is CaptureMode.GLOBAL and thread_mode is CaptureMode.GLOBAL)
        ]
        message = f"{call_name} is not permitted during a stream capture, except in cudaStreamCaptureModeRelaxed"
        self._reject(prohibiting, Code.cudaErrorStreamCaptureUnsupported, message)
