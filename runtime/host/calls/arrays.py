"""CUDA arrays, and copies to and from them."""

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.calls.copies import NO_STREAM, copy, copy_rows
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import Session, check_flags, register_call, to_size
from meshcc.runtime.host.texels import FORMAT_LAYOUT, MAX_EXTENT, Array, Format

_LAYERED = 1
_CUBE_MAP = 4
_KNOWN_FLAGS = 15


def _allocate_array(
    session: Session, result: int, format_address: int, extent: tuple[int, int, int], flags: int
) -> None:
    session.write(result, "P", 0)
    check_flags(flags, _KNOWN_FLAGS, "cudaMalloc3DArray")
    if flags & _CUBE_MAP:
        raise CudaError(Code.cudaErrorNotSupported, "meshcc leaves out cube maps")
    texel = Format(*session.read(format_address, FORMAT_LAYOUT)).validate()
    width, height, depth = extent
    has_gap = not depth if flags & _LAYERED else depth and not height
    if not width or has_gap or max(extent) > MAX_EXTENT:
        raise make_invalid_value_error(f"a CUDA array cannot be {width:,} x {height:,} x {depth:,}")
    session.check_unsafe_call("cudaMallocArray")
    session.wait_in_order()
    segment = session.context.buffers.allocate(texel.size * width * max(height, 1) * max(depth, 1), "device")
    handle = session.allocate_handle()
    session.state.arrays[handle] = Array(segment, texel, width, height, depth, flags)
    session.write(result, "P", handle)


@register_call()
def cudaMallocArray(session: Session, result: int, format_address: int, width: int, height: int, flags: int) -> None:
    _allocate_array(session, result, format_address, (to_size(width), to_size(height), 0), flags)


@register_call()
def cudaMalloc3DArray(session: Session, result: int, format_address: int, extent: int, flags: int) -> None:
    _allocate_array(session, result, format_address, session.read(extent, "3N"), flags)


@register_call()
def cudaFreeArray(session: Session, handle: int) -> None:
    if handle:
        session.free(session.get_array(handle).address, "cudaFreeArray", ("device",))
        del session.state.arrays[handle]


@register_call()
def cudaGetChannelDesc(session: Session, result: int, handle: int) -> None:
    session.write(result, FORMAT_LAYOUT, *session.get_array(handle).format)


@register_call()
def cudaArrayGetInfo(session: Session, format_address: int, extent: int, flags: int, handle: int) -> None:
    array = session.get_array(handle)
    if format_address:
        cudaGetChannelDesc(session, format_address, handle)
    if extent:
        session.write(extent, "3N", array.width, array.height, array.depth)
    if flags:
        session.write(flags, "I", array.flags)


def _locate_rectangle(
    session: Session, handle: int, x: int, y: int, width: int = 0, height: int = 0
) -> tuple[int, int]:
    """Returns the address of a rectangle's first byte, and the array's pitch."""
    array = session.get_array(handle)
    if to_size(x) + to_size(width) > array.pitch or to_size(y) + to_size(height) > array.rows:
        raise make_invalid_value_error(
            f"the copy does not fit the CUDA array, which has {array.rows:,} rows of {array.pitch:,} bytes"
        )
    return array.address + y * array.pitch + x, array.pitch


def _get_address(session: Session, handle: int, x: int, y: int) -> int:
    address, _ = _locate_rectangle(session, handle, x, y)
    return address


@register_call("cudaMemcpyToArray", "cudaMemcpyToArrayAsync")
def copy_to_array(
    session: Session, to: int, x: int, y: int, source: int, size: int, kind: int, stream: int = NO_STREAM
) -> None:
    copy(session, _get_address(session, to, x, y), source, size, kind, stream)


@register_call("cudaMemcpyFromArray", "cudaMemcpyFromArrayAsync")
def copy_from_array(
    session: Session, to: int, source: int, x: int, y: int, size: int, kind: int, stream: int = NO_STREAM
) -> None:
    copy(session, to, _get_address(session, source, x, y), size, kind, stream)


@register_call()
def cudaMemcpyArrayToArray(
    session: Session, to: int, to_x: int, to_y: int, source: int, x: int, y: int, size: int, kind: int
) -> None:
    copy(session, _get_address(session, to, to_x, to_y), _get_address(session, source, x, y), size, kind)


@register_call("cudaMemcpy2DToArray", "cudaMemcpy2DToArrayAsync")
def copy_rows_to(
    session: Session,
    to: int,
    x: int,
    y: int,
    source: int,
    pitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int = NO_STREAM,
) -> None:
    copy_rows(session, *_locate_rectangle(session, to, x, y, width, height), source, pitch, width, height, kind, stream)


@register_call("cudaMemcpy2DFromArray", "cudaMemcpy2DFromArrayAsync")
def copy_rows_from(
    session: Session,
    to: int,
    pitch: int,
    source: int,
    x: int,
    y: int,
    width: int,
    height: int,
    kind: int,
    stream: int = NO_STREAM,
) -> None:
    copy_rows(session, to, pitch, *_locate_rectangle(session, source, x, y, width, height), width, height, kind, stream)


@register_call()
def cudaMemcpy2DArrayToArray(
    session: Session, to: int, to_x: int, to_y: int, source: int, x: int, y: int, width: int, height: int, kind: int
) -> None:
    copy_rows_to(session, to, to_x, to_y, *_locate_rectangle(session, source, x, y, width, height), width, height, kind)
