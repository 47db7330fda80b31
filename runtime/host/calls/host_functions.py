"""Host functions and stream callbacks."""

from typing import NamedTuple

from meshcc.runtime.host.calls.device import deliver_results
from meshcc.runtime.host.captures import NodeKind
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import Session, check_flags, register_call
from meshcc.runtime.timeline import Stream


def _start_function(session: Session, stream: Stream, function: int, *arguments: int) -> None:
    session.flush_output()
    session.context.timeline.run_host_function(stream)
    # Later work is charged for the managed memory that the function touches, and so must not start beside it.
    session.dispatcher.start_host_function(function, arguments, is_exclusive=session.migrator.is_tracking)


class HostFunction(NamedTuple):
    """Calling it submits it to a stream."""

    session: Session
    function: int
    data: int

    def __call__(self, stream: Stream) -> None:
        def start_unless_faulted() -> None:
            self.session.context.raise_if_faulted()
            _start_function(self.session, stream, self.function, self.data)

        self.session.dispatcher.submit(stream, start_unless_faulted, is_host_function=True)


@register_call()
def cudaLaunchHostFunc(session: Session, handle: int, function: int, data: int) -> None:
    if not function:
        raise make_invalid_value_error("the function of cudaLaunchHostFunc is null")
    session.submit_or_capture(session.get_stream(handle), NodeKind.HOST_FUNCTION, HostFunction(session, function, data))


@register_call(survives_faults=True)
def cudaStreamAddCallback(session: Session, handle: int, function: int, data: int, flags: int) -> None:
    """Unlike a host function, a callback also runs after a device fault, which it gets as its status."""
    check_flags(flags, 0, "cudaStreamAddCallback")
    if not function:
        raise make_invalid_value_error("the callback of cudaStreamAddCallback is null")
    stream = session.get_uncaptured_stream(handle)

    def start_callback() -> None:
        fault = session.context.fault
        _start_function(session, stream, function, handle, fault.code if fault else 0, data)

    session.dispatcher.submit(stream, start_callback, is_host_function=True)


def wait_before_host_function(session: Session, stream: Stream) -> None:
    """The client library of an image of format 2 calls a host function itself, when the runtime's call returns."""
    deliver_results(session)
    session.context.timeline.wait_for(stream)


@register_call("__mesh_host_function")
def prepare_host_function(session: Session, is_captured: int, function: int, data: int, handle: int) -> None:
    stream = session.get_stream(handle)
    capture = session.get_capture(stream)
    session.write(is_captured, "i", capture is not None)
    if capture:
        capture.add_node(stream, NodeKind.HOST_FUNCTION, HostFunction(session, function, data))
    else:
        wait_before_host_function(session, stream)
