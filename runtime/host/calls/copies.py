"""Copies and fills, and the device's variables."""

from dataclasses import dataclass

from meshcc.runtime.copies import Submission
from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.captures import NodeKind
from meshcc.runtime.host.client import (
    ANY_DIRECTION,
    ON_DEVICE,
    TO_DEVICE,
    TO_HOST,
    UNKNOWN_CAPACITY,
    Copy,
    CopyEndpoint,
    make_invalid_value_error,
)
from meshcc.runtime.host.session import Session, check_device, register_call, to_size
from meshcc.runtime.host.texels import Array
from meshcc.runtime.timeline import Stream
from meshcc.sim.memory import Bytes, Segment
from meshcc.sim.target.addresses import make_pointer

MAX_PITCH = (1 << 31) - 1
NO_STREAM = -1  # of the calls that are not asynchronous
_DEVICE_KINDS = {"device", "symbol"}


def _make_endpoint(session: Session, address: int, pitch: int = 0, capacity: int = UNKNOWN_CAPACITY) -> CopyEndpoint:
    return CopyEndpoint(session.resolve_shadow(address), to_size(pitch), capacity)


def _get_memory_kind(session: Session, end: CopyEndpoint) -> str | None:
    """Returns None for pageable memory."""
    buffers = session.context.buffers
    segment = buffers.find_segment(end.address)
    if segment is None or (segment.host_address and segment.get_offset(end.address) == segment.size):
        return None
    return buffers.kinds.get(segment.number, "device")


def _submit_copy(session: Session, copy: Copy, handle: int, is_continuation: bool = False) -> None:
    """The host waits for a synchronous copy unless that is within the device, and for any copy to pageable memory."""
    space = session.context.buffers.space
    has_registered_end = space.find_registered(copy.to.address) or space.find_registered(copy.source.address)
    if has_registered_end and 0 <= copy.direction < ANY_DIRECTION:  # registered memory may stand for either side
        copy = copy._replace(direction=ANY_DIRECTION)
    target_kind = _get_memory_kind(session, copy.to)
    source_kind = _get_memory_kind(session, copy.source)
    has_stream = handle != NO_STREAM
    stream = session.get_stream(handle if has_stream else 0)
    is_async = has_stream and target_kind is not None and source_kind is not None
    staged_rows: Bytes | None = None
    if session.dispatcher.would_queue and not session.get_capture(stream):
        session.check_copy(copy)
        if target_kind is None or not (has_stream or {target_kind, source_kind} <= _DEVICE_KINDS):
            session.wait_for_stream(stream)
            session.copy(copy, Submission(stream, is_async, is_continuation))
            return
        if source_kind is None and copy.width and copy.height:  # the program may reuse it once the call returns
            session.wait_in_order()
            staged_rows = session.read_source(copy)

    def run_copy(target: Stream) -> None:
        session.copy(copy, Submission(target, is_async, is_continuation), staged_rows)

    session.submit_work(stream, NodeKind.COPY, run_copy, lambda: session.check_copy(copy))


def _check_stream(session: Session, stream: int) -> None:
    if stream != NO_STREAM:
        session.get_stream_handle(stream)


@register_call("__mesh_sized_copy")
def copy_sized(
    session: Session, to: int, to_capacity: int, source: int, capacity: int, size: int, kind: int, stream: int
) -> None:
    ends = _make_endpoint(session, to, capacity=to_capacity), _make_endpoint(session, source, capacity=capacity)
    _submit_copy(session, Copy(*ends, to_size(size), 1, kind), stream)


@register_call("cudaMemcpy", "cudaMemcpyAsync")
def copy(session: Session, to: int, source: int, size: int, kind: int, stream: int = NO_STREAM) -> None:
    copy_sized(session, to, UNKNOWN_CAPACITY, source, UNKNOWN_CAPACITY, size, kind, stream)


@register_call("cudaMemcpyPeer", "cudaMemcpyPeerAsync")
def copy_peer(
    session: Session, to: int, to_device: int, source: int, device: int, size: int, stream: int = NO_STREAM
) -> None:
    check_device(to_device)
    check_device(device)
    copy(session, to, source, size, ON_DEVICE, stream)


@register_call("cudaMemcpy2D", "cudaMemcpy2DAsync")
def copy_rows(
    session: Session,
    to: int,
    to_pitch: int,
    source: int,
    pitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int = NO_STREAM,
    *,
    is_continuation: bool = False,
) -> None:
    if height and not all(to_size(width) <= to_size(step) <= MAX_PITCH for step in (to_pitch, pitch)):
        message = f"a pitch must be from the width of a row, which is {to_size(width):,} bytes, to {MAX_PITCH:,}"
        raise CudaError(Code.cudaErrorInvalidPitchValue, message)
    ends = _make_endpoint(session, to, to_pitch), _make_endpoint(session, source, pitch)
    _submit_copy(session, Copy(*ends, to_size(width), to_size(height), kind), stream, is_continuation)


@dataclass(frozen=True)
class _Box:
    """A cudaPos within a cudaPitchedPtr."""

    x: int
    y: int
    z: int
    address: int
    pitch: int
    width: int
    height: int

    def get_slice_address(self, z: int) -> int:
        return self.address + ((self.z + z) * self.height + self.y) * self.pitch + self.x

    def locate_in_array(self, array: Array, height: int, depth: int) -> _Box:
        """The same position in a CUDA array, where x counts elements."""
        if self.address:
            raise make_invalid_value_error("an end of cudaMemcpy3D cannot be both a CUDA array and a pointer")
        if self.y + height > array.rows or self.z + depth > array.slices:
            raise make_invalid_value_error("the extent does not fit the CUDA array")
        return _Box(self.x * array.format.size, self.y, self.z, array.address, array.pitch, array.width, array.rows)

    def check(self, width: int, height: int, depth: int) -> None:
        if width > self.pitch:
            raise CudaError(Code.cudaErrorInvalidPitchValue, f"rows of {width:,} bytes are wider than their pitch")
        if self.x + width > self.pitch or (depth > 1 and self.y + height > self.height):
            raise make_invalid_value_error("the extent does not fit the pitch and the height of its cudaPitchedPtr")


@register_call("cudaMemcpy3D", "cudaMemcpy3DAsync")
def copy_box(session: Session, parameters: int, stream: int = NO_STREAM) -> None:
    _check_stream(session, stream)
    fields = session.read(parameters, "19Ni")
    source_array = fields[0]
    source = _Box(*fields[1:8])
    target_array = fields[8]
    target = _Box(*fields[9:16])
    width, height, depth, kind = fields[16:]
    if source_array:
        source = source.locate_in_array(session.get_array(source_array), height, depth)
    if target_array:
        target = target.locate_in_array(session.get_array(target_array), height, depth)
    if source_array or target_array:  # the extent then counts elements
        width *= session.get_array(source_array or target_array).format.size
    for box in (source, target):
        box.check(width, height, depth)
    for z in range(depth if width and height else 0):
        ends = target.get_slice_address(z), target.pitch, source.get_slice_address(z), source.pitch
        copy_rows(session, *ends, width, height, kind, stream, is_continuation=z > 0)


@register_call("cudaMemset2D", "cudaMemset2DAsync")
def fill_rows(
    session: Session, to: int, pitch: int, value: int, width: int, height: int, stream: int = NO_STREAM
) -> None:
    end = _make_endpoint(session, to, pitch)
    size = to_size(width), to_size(height)
    if stream == NO_STREAM and _get_memory_kind(session, end) not in _DEVICE_KINDS:
        session.wait_for_stream(session.get_stream(0))
        session.fill(end, value, *size)
        return
    session.submit_work(
        session.get_stream(0 if stream == NO_STREAM else stream),
        NodeKind.FILL,
        lambda target: session.fill(end, value, *size, target),
        lambda: session.check_fill(end, *size),
    )


@register_call("cudaMemset", "cudaMemsetAsync")
def fill(session: Session, to: int, value: int, size: int, stream: int = NO_STREAM) -> None:
    fill_rows(session, to, 0, value, size, 1, stream)


@register_call("cudaMemset3D", "cudaMemset3DAsync")
def fill_box(session: Session, pitched: int, value: int, extent: int, stream: int = NO_STREAM) -> None:
    _check_stream(session, stream)
    box = _Box(0, 0, 0, *session.read(pitched, "4N"))
    width, height, depth = session.read(extent, "3N")
    for z in range(depth if width and height else 0):
        fill_rows(session, box.get_slice_address(z), box.pitch, value, width, height, stream)


# Variables.


@register_call("__mesh_register_variable", survives_faults=True, takes_payload=True)
def register_variable(session: Session, shadow: int, symbol: bytes) -> None:
    binding = session.bindings.get(symbol.decode())
    if binding is None:
        return
    module = session.module
    session.variables[shadow] = module.variable_indices[binding.name]
    if binding.managed:
        session.managed[shadow] = session.context.loader.make_managed(module, binding.name)
        session.shared.alias(session.managed[shadow], shadow)


@register_call("__mesh_register_managed", survives_faults=True, takes_payload=True)
def register_managed_variable(session: Session, result: int, symbol: bytes) -> None:
    """Host code reads the variable's address from `result`, so the host and the device use the same one."""
    if binding := session.bindings.get(symbol.decode()):
        address = make_pointer(session.context.loader.make_managed(session.module, binding.name).number)
        session.variables[address] = session.module.variable_indices[binding.name]
        session.write(result, "P", address)


def _get_variable(session: Session, shadow: int) -> Segment:
    if shadow not in session.variables:
        raise CudaError(Code.cudaErrorInvalidSymbol, "the symbol is not a __device__ or __constant__ variable")
    return session.module.variable_segments[session.variables[shadow]]


@register_call()
def cudaGetSymbolAddress(session: Session, result: int, symbol: int) -> None:
    session.write(result, "P", make_pointer(_get_variable(session, symbol).number))


@register_call()
def cudaGetSymbolSize(session: Session, result: int, symbol: int) -> None:
    session.write(result, "N", _get_variable(session, symbol).size)


def _get_symbol_address(session: Session, symbol: int, offset: int, kind: int, default_kind: int) -> int:
    segment = _get_variable(session, symbol)
    if kind not in (default_kind, ON_DEVICE, ANY_DIRECTION):
        preposition = "to" if default_kind == TO_DEVICE else "from"
        raise CudaError(
            Code.cudaErrorInvalidMemcpyDirection, f"a copy {preposition} a symbol cannot have direction {kind}"
        )
    if not 0 <= offset <= segment.size:
        raise make_invalid_value_error(
            f"offset {to_size(offset):,} is out of bounds of {segment.name}, which has {segment.size:,} bytes"
        )
    return make_pointer(segment.number, offset)


@register_call("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    session: Session, symbol: int, source: int, size: int, offset: int, kind: int, stream: int = NO_STREAM
) -> None:
    copy(session, _get_symbol_address(session, symbol, offset, kind, TO_DEVICE), source, size, kind, stream)


@register_call("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    session: Session, to: int, symbol: int, size: int, offset: int, kind: int, stream: int = NO_STREAM
) -> None:
    copy(session, to, _get_symbol_address(session, symbol, offset, kind, TO_HOST), size, kind, stream)
