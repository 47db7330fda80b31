"""Graphs, made by capturing streams. Launching one submits its nodes again, in order and at their usual costs."""

import struct
from collections.abc import Iterator

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.calls.host_functions import HostFunction, wait_before_host_function
from meshcc.runtime.host.captures import Capture, CaptureMode, ChildGraph, Node, NodeKind
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import Session, check_flags, register_call
from meshcc.sim.target.addresses import make_pointer

_NOT_CAPTURING, _CAPTURING, _INVALIDATED = range(3)  # by cudaStreamCaptureStatus
_UPDATED, _TOPOLOGY_CHANGED, _NODE_TYPE_CHANGED = 0, 2, 3  # by cudaGraphExecUpdateResult
_INSTANTIATE_FLAGS = 9


def _get_node_handle(graph: int, index: int) -> int:
    """No call takes one."""
    return graph << 32 | index


# Capturing.


def _parse_mode(mode: int) -> CaptureMode:
    if mode not in CaptureMode:
        raise make_invalid_value_error(f"there is no cudaStreamCaptureMode {mode}")
    return CaptureMode(mode)


@register_call()
def cudaStreamBeginCapture(session: Session, handle: int, mode: int) -> None:
    stream = session.get_stream(handle)
    captures = session.state.captures
    if stream in captures.by_stream:
        raise CudaError(Code.cudaErrorIllegalState, "the stream is being captured already")
    capture = Capture(session.allocate_handle(), stream, _parse_mode(mode), session.dispatcher.thread_id)
    captures.join(stream, capture)
    session.state.graphs[capture.graph] = capture.nodes


@register_call()
def cudaStreamEndCapture(session: Session, handle: int, result: int) -> None:
    stream = session.get_stream(handle)
    session.write(result, "P", 0)
    capture = session.state.captures.by_stream.get(stream)
    if capture is None:
        raise CudaError(Code.cudaErrorIllegalState, "the stream is not being captured")
    if capture.origin is not stream:
        raise CudaError(Code.cudaErrorStreamCaptureUnmatched, "a capture must end in the stream in which it began")
    if capture.mode is not CaptureMode.RELAXED and capture.thread_id != session.dispatcher.thread_id:
        message = "a capture must end in the thread in which it began, except in cudaStreamCaptureModeRelaxed"
        raise CudaError(Code.cudaErrorStreamCaptureWrongThread, message)
    session.state.captures.end(capture)
    session.state.graphs.pop(capture.graph, None)
    capture.check_valid()
    if capture.is_strict and not capture.is_joined:
        message = "the stream in which a capture began must wait for the work of every other stream in the capture"
        raise CudaError(Code.cudaErrorStreamCaptureUnjoined, message)
    session.state.graphs[capture.graph] = capture.nodes
    session.write(result, "P", capture.graph)


def _write_dependencies(session: Session, handles: list[int]) -> int:
    """Returns the address of an array that the host can read until the next such call."""
    state = session.state
    if state.dependency_array:
        session.release(state.dependency_array)
    data = struct.pack(f"{len(handles)}Q", *handles)
    array = state.dependency_array = session.context.buffers.allocate(len(data), "pinned", "a capture's dependencies")
    array.data[:] = memoryview(data)
    return make_pointer(array.number)


@register_call("cudaStreamGetCaptureInfo", "cudaStreamIsCapturing")
def get_capture_info(
    session: Session,
    handle: int,
    status: int,
    capture_id: int = 0,
    graph: int = 0,
    dependencies: int = 0,
    dependency_count: int = 0,
) -> None:
    stream = session.get_stream(handle)
    capture = session.state.captures.by_stream.get(stream)
    if capture is None or capture.is_invalidated:
        session.write(status, "i", _INVALIDATED if capture else _NOT_CAPTURING)
        return
    session.write(status, "i", _CAPTURING)
    handles = [_get_node_handle(capture.graph, index) for index in sorted(capture.frontiers[stream])]
    for result, value in ((capture_id, capture.graph), (graph, capture.graph), (dependency_count, len(handles))):
        if result:
            session.write(result, "Q", value)
    if dependencies:
        session.write(dependencies, "P", _write_dependencies(session, handles) if handles else 0)


@register_call()
def cudaThreadExchangeStreamCaptureMode(session: Session, mode_address: int) -> None:
    mode = _parse_mode(*session.read(mode_address, "i"))
    thread_modes = session.state.captures.thread_modes
    thread_id = session.dispatcher.thread_id
    session.write(mode_address, "i", thread_modes.get(thread_id, CaptureMode.GLOBAL))
    thread_modes[thread_id] = mode


# Graphs. An executable one is a copy.


def _create(session: Session, result: int, nodes: list[Node]) -> None:
    handle = session.allocate_handle()
    session.write(result, "P", handle)
    session.state.graphs[handle] = list(nodes)


def _get_nodes(session: Session, graph: int) -> list[Node]:
    if graph not in session.state.graphs:
        raise make_invalid_value_error("the graph has been destroyed, or was never created")
    return session.state.graphs[graph]


@register_call()
def cudaGraphCreate(session: Session, result: int, flags: int) -> None:
    check_flags(flags, 0, "cudaGraphCreate")
    _create(session, result, [])


@register_call("cudaGraphClone", "cudaGraphInstantiate", "cudaGraphInstantiateWithFlags")
def clone(session: Session, result: int, graph: int, flags: int = 0) -> None:
    check_flags(flags, _INSTANTIATE_FLAGS, "cudaGraphInstantiate")
    _create(session, result, _get_nodes(session, graph))


@register_call("cudaGraphDestroy", "cudaGraphExecDestroy")
def destroy(session: Session, graph: int) -> None:
    _get_nodes(session, graph)
    del session.state.graphs[graph]


@register_call()
def cudaGraphGetNodes(session: Session, graph: int, results: int, count: int) -> None:
    handles = [_get_node_handle(graph, index) for index in range(len(_get_nodes(session, graph)))]
    (capacity,) = session.read(count, "N") if results else (len(handles),)
    if results and capacity and handles:
        session.write(results, f"{min(capacity, len(handles))}Q", *handles[:capacity])
    session.write(count, "N", min(capacity, len(handles)))


def _compare_graphs(old_nodes: list[Node], new_nodes: list[Node]) -> tuple[int, int | None]:
    """Returns a cudaGraphExecUpdateResult, and the index of the first node that differs. Nodes pair up by index."""
    if len(old_nodes) != len(new_nodes):
        return _TOPOLOGY_CHANGED, None
    pairs = list(zip(old_nodes, new_nodes, strict=True))
    for index, (old, new) in enumerate(pairs):
        if old.dependencies != new.dependencies:
            return _TOPOLOGY_CHANGED, index
    for index, (old, new) in enumerate(pairs):
        if old.kind is not new.kind:
            return _NODE_TYPE_CHANGED, index
        if isinstance(old.submit, ChildGraph) and isinstance(new.submit, ChildGraph):
            outcome, _ = _compare_graphs(old.submit.nodes, new.submit.nodes)
            if outcome != _UPDATED:
                return outcome, index
    return _UPDATED, None


@register_call()
def cudaGraphExecUpdate(session: Session, executable: int, graph: int, result: int) -> None:
    nodes = _get_nodes(session, graph)
    outcome, index = _compare_graphs(_get_nodes(session, executable), nodes)
    if index is not None and not session.dispatcher.has_current_client:
        outcome, index = _UPDATED, None
    session.write(result, "iPP", outcome, 0 if index is None else _get_node_handle(graph, index), 0)
    if outcome != _UPDATED:
        raise CudaError(Code.cudaErrorGraphExecUpdateFailure, "")
    session.state.graphs[executable] = list(nodes)


@register_call()
def cudaGraphUpload(session: Session, executable: int, stream: int) -> None:
    _get_nodes(session, executable)
    session.get_uncaptured_stream(stream)


@register_call()
def cudaGraphLaunch(session: Session, executable: int, handle: int) -> None:
    graph = ChildGraph(_get_nodes(session, executable))
    with session.dispatcher.batch():
        session.submit_or_capture(session.get_stream(handle), NodeKind.CHILD_GRAPH, graph)
    if not session.dispatcher.would_queue:
        session.raise_queued_error()


def _flatten_graph(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield from _flatten_graph(node.submit.nodes) if isinstance(node.submit, ChildGraph) else [node]


@register_call("__mesh_run_graph")
def run_graph(session: Session, stop: int, executable: int, first: int, handle: int) -> None:
    """For an image of format 2. It runs up to the next host function, which the client library then calls.
    `stop` gets the index of the node after that, the function and its data."""
    nodes = _get_nodes(session, executable)
    stream = session.get_stream(handle)
    if capture := session.get_capture(stream):
        capture.add_node(stream, NodeKind.CHILD_GRAPH, ChildGraph(nodes))
        return
    for next_index, node in enumerate(list(_flatten_graph(nodes))[first:], first + 1):
        if isinstance(node.submit, HostFunction):
            wait_before_host_function(session, stream)
            session.write(stop, "qPP", next_index, node.submit.function, node.submit.data)
            return
        if not session.context.fault:  # as after any launch, the next call reports it
            node.submit(stream)
    if first:
        session.write(stop, "qPP", 0, 0, 0)
