"""Memory allocation and queries."""

import os

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.range_attributes import INVALID_DEVICE
from meshcc.runtime.host.session import Session, check_flags, register_call, to_size
from meshcc.runtime.planning.explicit_layouts import ExplicitLayout
from meshcc.sim.memory import Segment
from meshcc.sim.target.addresses import make_pointer

PITCH_ALIGNMENT = 64
ATTACH_GLOBAL = 1
ATTACH_HOST = 2
_HOST_MAPPED = 2
_MEMORY_TYPES = {"pinned": 1, "device": 2, "symbol": 2, "managed": 3}  # as cudaMemoryType
_UNREGISTERED = 0
_KINDS_ON_THE_HOST = ("pinned", "managed")


def allocate(session: Session, result: int, size: int, kind: str) -> Segment | None:
    session.write(result, "P", 0)
    if not size:
        return None
    session.wait_in_order()
    segment = session.context.buffers.allocate(to_size(size), kind)
    session.write(result, "P", make_pointer(segment.number))
    return segment


@register_call()
def cudaMalloc(session: Session, result: int, size: int) -> None:
    session.check_unsafe_call("cudaMalloc")
    allocate(session, result, size, "device")


@register_call()
def cudaMallocManaged(session: Session, result: int, size: int, flags: int) -> None:
    if flags not in (ATTACH_GLOBAL, ATTACH_HOST):
        raise make_invalid_value_error(
            "the flags of cudaMallocManaged must be cudaMemAttachGlobal or cudaMemAttachHost"
        )
    session.check_unsafe_call("cudaMallocManaged")
    allocate(session, result, size, "managed")


@register_call("cudaHostAlloc", "cudaMallocHost")
def allocate_pinned(session: Session, result: int, size: int, flags: int = 0) -> None:
    check_flags(flags, 7, "cudaHostAlloc")
    session.check_unsafe_call("cudaHostAlloc")
    if segment := allocate(session, result, size, "pinned"):
        session.state.pinned_flags[segment] = flags


def _compute_pitch(width: int) -> int:
    return to_size(width) + -width % PITCH_ALIGNMENT


@register_call()
def cudaMallocPitch(session: Session, result: int, pitch: int, width: int, height: int) -> None:
    session.check_unsafe_call("cudaMallocPitch")
    session.write(pitch, "N", to_size(_compute_pitch(width)))
    allocate(session, result, min(_compute_pitch(width) * to_size(height), to_size(-1)), "device")


@register_call()
def cudaMalloc3D(session: Session, result: int, extent: int) -> None:
    session.check_unsafe_call("cudaMalloc3D")
    width, height, depth = session.read(extent, "3N")
    session.write(result, "P3N", 0, to_size(_compute_pitch(width)), width, height)
    allocate(session, result, min(_compute_pitch(width) * height * depth, to_size(-1)), "device")


@register_call()
def cudaFree(session: Session, address: int) -> None:
    session.free(address, "cudaFree", ("device", "managed"))


@register_call()
def cudaFreeHost(session: Session, address: int) -> None:
    session.free(address, "cudaFreeHost", ("pinned",))


def _open_process_memory(session: Session) -> int:
    path = f"/proc/{session.process_id}/mem"
    try:
        session.process_memory_file = session.process_memory_file or os.open(path, os.O_RDWR)
    except OSError as error:
        raise CudaError(
            Code.cudaErrorOperatingSystem, f"cudaHostRegister cannot open {path}: {error.strerror}"
        ) from None
    return session.process_memory_file


@register_call()
def cudaHostRegister(session: Session, address: int, size: int, flags: int) -> None:
    check_flags(flags, 15, "cudaHostRegister")
    if address <= 0 or size <= 0:
        raise make_invalid_value_error("cudaHostRegister needs a pointer and a size")
    session.check_unsafe_call("cudaHostRegister")
    session.wait_in_order()
    buffers = session.context.buffers
    overlaps = any(
        other.host_address < address + size and address < other.host_address + other.size
        for other in buffers.space.registered
    )
    if overlaps or buffers.space.resolve_range(address, 1):
        raise CudaError(Code.cudaErrorHostMemoryAlreadyRegistered, "this memory is registered or pinned already")
    # Reading the first and the last byte as two rows also checks that every page between them is mapped.
    if not session.channel.read_rows(address, size - 1, np.empty((2, 1), np.uint8)):
        raise make_invalid_value_error(f"the {size:,} bytes to register are not host memory")
    host_file = _open_process_memory(session)
    segment = buffers.allocate(size, "pinned", mapped=False)
    buffers.space.register_host_range(segment, address, host_file)
    session.state.pinned_flags[segment] = flags


@register_call()
def cudaHostUnregister(session: Session, address: int) -> None:
    session.check_unsafe_call("cudaHostUnregister")
    session.wait_for_device()
    segment = session.context.buffers.space.find_registered(address)
    if segment is None or segment.host_address != address:
        raise CudaError(Code.cudaErrorHostMemoryNotRegistered, "cudaHostUnregister of memory that is not registered")
    session.release(segment)


def _find_segment(session: Session, address: int, size: int = 1) -> Segment | None:
    match = session.context.buffers.space.resolve_range(session.resolve_shadow(address), size)
    if match is None:
        return None
    segment, _ = match
    return segment


def get_memory_kind(session: Session, address: int, size: int = 1) -> str | None:
    segment = _find_segment(session, address, size)
    return session.context.buffers.kinds[segment.number] if segment else None


@register_call()
def cudaHostGetDevicePointer(session: Session, result: int, address: int, flags: int) -> None:
    check_flags(flags, 0, "cudaHostGetDevicePointer")
    if get_memory_kind(session, address) not in _KINDS_ON_THE_HOST:
        raise make_invalid_value_error("cudaHostGetDevicePointer of memory that is not pinned")
    session.write(result, "P", session.resolve_shadow(address))


@register_call()
def cudaHostGetFlags(session: Session, result: int, address: int) -> None:
    segment = _find_segment(session, address)
    flags = session.state.pinned_flags.get(segment) if segment else None
    if flags is None:
        raise make_invalid_value_error("cudaHostGetFlags of memory that is not pinned")
    session.write(result, "I", flags | _HOST_MAPPED)


@register_call()
def cudaPointerGetAttributes(session: Session, result: int, address: int) -> None:
    def write_attributes(memory_type: int, device: int, device_pointer: int, host_pointer: int) -> None:
        session.write(result, "iiPP", memory_type, device, device_pointer, host_pointer)

    if kind := get_memory_kind(session, address):
        write_attributes(
            _MEMORY_TYPES[kind], 0, session.resolve_shadow(address), address if kind in _KINDS_ON_THE_HOST else 0
        )
    else:
        write_attributes(_UNREGISTERED, INVALID_DEVICE, 0, to_size(address))


@register_call()
def cudaMemGetInfo(session: Session, free: int, total: int) -> None:
    session.wait_in_order()
    buffers = session.context.buffers
    for address, value in ((free, buffers.capacity - buffers.used_bytes), (total, buffers.capacity)):
        if address:
            session.write(address, "N", value)


@register_call("__mesh_set_layout")
def set_layout(session: Session, address: int, row_bytes: int, tile_bytes: int, tile_rows: int) -> None:
    session.wait_for_stream(session.get_stream(0))
    segment = _find_segment(session, address)
    if segment is None or session.resolve_shadow(address) != make_pointer(segment.number):
        raise make_invalid_value_error("mesh_set_layout needs the start of a buffer")
    session.context.set_layout(segment, ExplicitLayout(row_bytes, tile_bytes, tile_rows))
