"""Streams and events."""

from collections.abc import Callable

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.calls.device import deliver_results
from meshcc.runtime.host.captures import NodeKind
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import (
    LEGACY_STREAMS,
    PER_THREAD_STREAM,
    Event,
    EventRecord,
    Session,
    StreamHandle,
    check_flags,
    register_call,
)
from meshcc.runtime.host.task_queue import Task
from meshcc.runtime.timeline import Ordering, Stream

_NO_TIMING = 2
_INTERPROCESS = 4
_ATTRIBUTE_BYTES = {1: 32, 3: 4}  # an access policy window, and a synchronisation policy


@register_call("cudaStreamCreate", "cudaStreamCreateWithFlags", "cudaStreamCreateWithPriority")
def create_stream(session: Session, result: int, flags: int = 0, _priority: int = 0) -> None:
    """A priority is clamped to the device's range, which has only 0."""
    check_flags(flags, 1, "cudaStreamCreateWithFlags")
    handle = session.allocate_handle()
    session.write(result, "P", handle)
    ordering = Ordering.NON_BLOCKING if flags else Ordering.BLOCKING
    session.state.streams[handle] = StreamHandle(Stream(ordering), handle, flags)


@register_call()
def cudaStreamDestroy(session: Session, handle: int) -> None:
    session.get_uncaptured_stream(handle)
    if handle in (*LEGACY_STREAMS, PER_THREAD_STREAM):
        raise CudaError(Code.cudaErrorInvalidResourceHandle, "the default stream cannot be destroyed")
    del session.state.streams[handle]


@register_call()
def cudaStreamGetFlags(session: Session, handle: int, result: int) -> None:
    session.write(result, "I", session.get_stream_handle(handle).flags)


@register_call()
def cudaStreamGetId(session: Session, handle: int, result: int) -> None:
    session.write(result, "Q", session.get_stream_handle(handle).id)


@register_call()
def cudaStreamGetDevice(session: Session, handle: int, result: int) -> None:
    session.get_stream_handle(handle)
    session.write(result, "i", 0)


@register_call()
def cudaStreamGetPriority(session: Session, handle: int, result: int) -> None:
    session.get_stream_handle(handle)
    session.write(result, "i", 0)


@register_call()
def cudaDeviceGetStreamPriorityRange(session: Session, least: int, greatest: int) -> None:
    for result in filter(None, (least, greatest)):
        session.write(result, "i", 0)


def _get_attribute_layout(attribute: int) -> str:
    if attribute not in _ATTRIBUTE_BYTES:
        raise make_invalid_value_error(f"there is no stream attribute {attribute}")
    return f"{_ATTRIBUTE_BYTES[attribute]}s"


@register_call()
def cudaStreamSetAttribute(session: Session, handle: int, attribute: int, value: int) -> None:
    (session.get_stream_handle(handle).attributes[attribute],) = session.read(value, _get_attribute_layout(attribute))


@register_call()
def cudaStreamGetAttribute(session: Session, handle: int, attribute: int, result: int) -> None:
    session.write(
        result, _get_attribute_layout(attribute), session.get_stream_handle(handle).attributes.get(attribute, b"")
    )


def _synchronize(session: Session, pending_tasks: list[Task], get_completion_time: Callable[[], float]) -> None:
    session.dispatcher.wait(None, pending_tasks)
    deliver_results(session)
    session.context.timeline.wait_until(get_completion_time())


def _query(session: Session, pending_tasks: list[Task], get_completion_time: Callable[[], float]) -> None:
    deliver_results(session)
    if pending_tasks:
        raise CudaError(Code.cudaErrorNotReady, "")
    completion_time = get_completion_time()
    is_done = session.pending_work.poll_completion(completion_time)
    session.dispatcher.submit(None, lambda: session.context.timeline.wait_until(completion_time))
    if not is_done and session.dispatcher.has_current_client:
        raise CudaError(Code.cudaErrorNotReady, "")


def _get_stream_progress(session: Session, handle: int, call_name: str) -> tuple[list[Task], Callable[[], float]]:
    stream = session.get_uncaptured_stream(handle)
    session.check_unsafe_call(call_name)
    pending_tasks = session.dispatcher.queue.list_prerequisites(stream)
    return pending_tasks, lambda: session.context.timeline.get_completion_time(stream)


@register_call(survives_faults=True)
def cudaStreamSynchronize(session: Session, handle: int) -> None:
    _synchronize(session, *_get_stream_progress(session, handle, "cudaStreamSynchronize"))


@register_call(survives_faults=True)
def cudaStreamQuery(session: Session, handle: int) -> None:
    _query(session, *_get_stream_progress(session, handle, "cudaStreamQuery"))


def _submit_wait(session: Session, event: Event, stream: Stream) -> None:
    record = event.record or EventRecord()

    def hold_stream() -> None:
        session.context.timeline.insert_marker(stream, until=record.seconds)

    session.dispatcher.submit(stream, hold_stream, record.pending_tasks)


@register_call()
def cudaStreamWaitEvent(session: Session, stream_handle: int, event_handle: int, flags: int) -> None:
    """The flag makes the wait a node of the graph that is being captured."""
    check_flags(flags, 1, "cudaStreamWaitEvent")
    event = session.get_event(event_handle)
    stream = session.get_stream(stream_handle)
    captures = session.state.captures
    if event.capture and captures.is_active(event.capture):
        captures.join(stream, event.capture, event.dependencies)
    elif not (capture := session.get_capture(stream)):
        _submit_wait(session, event, stream)
    elif flags:
        capture.add_node(stream, NodeKind.EVENT_WAIT, lambda target: _submit_wait(session, event, target))
    elif event.record:
        message = "a stream that is being captured needs cudaEventWaitExternal to wait for an event outside the capture"
        raise capture.invalidate(Code.cudaErrorStreamCaptureIsolation, message)


@register_call("cudaEventCreate", "cudaEventCreateWithFlags")
def create_event(session: Session, result: int, flags: int = 0) -> None:
    check_flags(flags, 7, "cudaEventCreateWithFlags")
    if flags & _INTERPROCESS and not flags & _NO_TIMING:
        raise make_invalid_value_error("cudaEventInterprocess needs cudaEventDisableTiming")
    handle = session.allocate_handle()
    session.write(result, "P", handle)
    session.state.events[handle] = Event(flags)


@register_call()
def cudaEventDestroy(session: Session, handle: int) -> None:
    session.get_event(handle)
    del session.state.events[handle]


def _submit_record(session: Session, event: Event, stream: Stream) -> None:
    record = event.record = EventRecord()

    def set_time() -> None:
        session.migrator.detect_all_host_accesses()
        record.seconds = session.context.timeline.insert_marker(stream)

    record.task = session.dispatcher.submit(stream, set_time)


@register_call("cudaEventRecord", "cudaEventRecordWithFlags")
def record_event(session: Session, event_handle: int, stream_handle: int, flags: int = 0) -> None:
    """In a capture, the event only ties streams together, unless the flag makes it a node of the graph."""
    check_flags(flags, 1, "cudaEventRecordWithFlags")
    event = session.get_event(event_handle)
    stream = session.get_stream(stream_handle)
    capture = session.get_capture(stream)
    event.capture = None if flags else capture
    if capture is None:
        _submit_record(session, event, stream)
    elif flags:
        capture.add_node(stream, NodeKind.EVENT_RECORD, lambda target: _submit_record(session, event, target))
    else:
        capture.check_valid()
        event.dependencies = capture.frontiers[stream]


def _get_event_progress(session: Session, handle: int, call_name: str) -> tuple[list[Task], Callable[[], float]]:
    event = session.get_event(handle)
    if event.capture and event.capture.is_strict and session.state.captures.is_active(event.capture):
        message = f"{call_name} of an event that was last recorded in a stream that is being captured"
        raise event.capture.invalidate(Code.cudaErrorCapturedEvent, message)
    session.check_unsafe_call(call_name)
    record = event.record or EventRecord()
    return record.pending_tasks, lambda: record.seconds


@register_call(survives_faults=True)
def cudaEventSynchronize(session: Session, handle: int) -> None:
    _synchronize(session, *_get_event_progress(session, handle, "cudaEventSynchronize"))


@register_call(survives_faults=True)
def cudaEventQuery(session: Session, handle: int) -> None:
    _query(session, *_get_event_progress(session, handle, "cudaEventQuery"))


@register_call()
def cudaEventElapsedTime(session: Session, result: int, first: int, second: int) -> None:
    start = session.get_event(first)
    stop = session.get_event(second)
    if start.record is None or stop.record is None or (start.flags | stop.flags) & _NO_TIMING:
        raise CudaError(
            Code.cudaErrorInvalidResourceHandle, "an event has no time: it is not recorded, or has timing disabled"
        )
    if start.record.pending_tasks or stop.record.pending_tasks:
        raise CudaError(Code.cudaErrorNotReady, "")
    session.write(result, "f", 1e3 * (stop.record.seconds - start.record.seconds))
