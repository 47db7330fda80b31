"""Textures and surfaces, as objects and as references, and how their views reach a kernel."""

import struct

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import Session, register_call
from meshcc.runtime.host.texels import FORMAT_LAYOUT, MAX_EXTENT, Format, Modes, Sampler, Texels
from meshcc.sim.memory import Segment
from meshcc.sim.target.addresses import make_pointer
from meshcc.sim.target.image import Kernel
from meshcc.sim.target.views import NO_TEXELS, VIEW, View

_RESOURCE = struct.Struct(f"iP{FORMAT_LAYOUT}3N")  # a cudaResourceDesc, with the longest member of its union
_DESCRIPTION = struct.Struct("6i4fi28x")  # a cudaTextureDesc
_ARRAY, _LINEAR, _PITCHED = 0, 2, 3  # by cudaResourceType
_SURFACE_LOAD_STORE = 2
_TEXTURE_ALIGNMENT = 512  # as in the device's properties
_PITCH_ALIGNMENT = 32
_MAX_BYTES = (1 << 31) - 1  # a kernel works out a texel's offset in an int


def _read_bytes(session: Session, address: int, size: int) -> bytes:
    (data,) = session.read(address, f"{size}s")
    return data


def _get_remaining_bytes(session: Session, address: int, texel: Format) -> int:
    """Returns the bytes from `address` to the end of its buffer."""
    segment = session.context.buffers.find_segment(address)
    if segment is None or segment.freed:
        raise make_invalid_value_error("a texture's memory must be on the device")
    offset = segment.get_offset(address)
    if offset % texel.size:
        raise make_invalid_value_error("a texture's memory must be aligned to its texels")
    return max(segment.size - offset, 0)


def _parse_resource(session: Session, resource: bytes) -> Texels:
    kind, address, *format_fields, width, height, pitch = _RESOURCE.unpack(resource)
    if kind == _ARRAY:
        return session.get_array(address).texels
    if kind not in (_LINEAR, _PITCHED):
        raise make_invalid_value_error(f"meshcc has no cudaResourceType {kind}")
    texel = Format(*format_fields).validate()
    address = session.resolve_shadow(address)
    capacity = _get_remaining_bytes(session, address, texel)
    if kind == _LINEAR:  # its `width` is in bytes, and a reference may give more than there are
        return Texels(address, texel, (min(width, capacity) // texel.size, 1, 1), 0)
    fits_pitch = width * texel.size <= pitch <= _MAX_BYTES and pitch % texel.size == 0
    if not (0 < width <= MAX_EXTENT and 0 < height <= MAX_EXTENT and fits_pitch):
        raise make_invalid_value_error(f"a texture cannot be {width:,} x {height:,} with a pitch of {pitch:,} bytes")
    return Texels(address, texel, (width, height, 1), pitch)


def _set_contents(session: Session, segment: Segment, contents: bytes) -> None:
    """Like a kernel's arguments, these few words take no time to reach the device."""
    if segment.data.tobytes() != contents:
        segment.data[:] = np.frombuffer(contents, np.uint8)
        session.context.invalidate_replicas(segment)
        session.context.record_write(segment, 0, len(contents))


def _create_view(session: Session, view: View) -> Segment:
    segment = session.context.buffers.allocate(VIEW.size, "symbol", "the view of a texture or a surface")
    _set_contents(session, segment, view.pack_fields(make_pointer(segment.number)))
    return segment


def _get_empty_view(session: Session) -> Segment:
    """Returns the view of an invalid handle, and of a reference that is not bound."""
    session.state.empty_view = session.state.empty_view or _create_view(session, NO_TEXELS)
    return session.state.empty_view


def _create_sampler(session: Session, resource_address: int, modes: Modes) -> int:
    session.wait_in_order()
    resource = _read_bytes(session, resource_address, _RESOURCE.size)
    texels = _parse_resource(session, resource)
    view = modes.create_view(texels)
    if max(size * step for size, step in zip(view.sizes, view.strides, strict=True)) > _MAX_BYTES:
        raise make_invalid_value_error("a texture or a surface must have less than 2 GiB")
    segment = _create_view(session, view)
    handle = make_pointer(segment.number)
    session.state.samplers[handle] = Sampler(segment, texels, resource)
    return handle


def _get_sampler(session: Session, handle: int) -> Sampler:
    if handle not in session.state.samplers:
        raise make_invalid_value_error("the texture or surface has been destroyed, or was never created")
    return session.state.samplers[handle]


# Objects.


def _check_alignment(resource: bytes) -> None:
    kind, address, *_, pitch = _RESOURCE.unpack(resource)
    if kind in (_LINEAR, _PITCHED) and address % _TEXTURE_ALIGNMENT:
        raise make_invalid_value_error(
            f"the devPtr of a texture object must be aligned to {_TEXTURE_ALIGNMENT} bytes (textureAlignment)"
        )
    if kind == _PITCHED and pitch % _PITCH_ALIGNMENT:
        raise make_invalid_value_error(
            f"pitchInBytes is {pitch:,}, and must be a multiple of {_PITCH_ALIGNMENT} (texturePitchAlignment)"
        )


@register_call()
def cudaCreateTextureObject(
    session: Session, result: int, resource: int, format_fields: int, resource_view: int
) -> None:
    if resource_view:
        raise CudaError(Code.cudaErrorNotSupported, "meshcc leaves out cudaResourceViewDesc")
    session.write(result, "Q", 0)
    description = _read_bytes(session, format_fields, _DESCRIPTION.size)
    x, y, z, filtered, unit_values, srgb, *border, unit_coordinates = _DESCRIPTION.unpack(description)
    modes = Modes((x, y, z), bool(filtered), bool(unit_coordinates), bool(unit_values), bool(srgb), tuple(border))
    if session.dispatcher.has_current_client:
        _check_alignment(_read_bytes(session, resource, _RESOURCE.size))
    handle = _create_sampler(session, resource, modes)
    session.state.samplers[handle].description = description
    session.write(result, "Q", handle)


@register_call()
def cudaCreateSurfaceObject(session: Session, result: int, resource: int) -> None:
    session.write(result, "Q", 0)
    kind, array = session.read(resource, "iP")
    if kind != _ARRAY:
        raise make_invalid_value_error("a surface must be of a CUDA array")
    if session.dispatcher.has_current_client and not session.get_array(array).flags & _SURFACE_LOAD_STORE:
        raise make_invalid_value_error("the CUDA array of a surface must have the flag cudaArraySurfaceLoadStore")
    session.write(result, "Q", _create_sampler(session, resource, Modes()))


@register_call("cudaDestroyTextureObject", "cudaDestroySurfaceObject")
def destroy_sampler(session: Session, handle: int) -> None:
    if handle:
        session.wait_in_order()
        session.context.free(_get_sampler(session, handle).segment)
        del session.state.samplers[handle]


@register_call("cudaGetTextureObjectResourceDesc", "cudaGetSurfaceObjectResourceDesc")
def get_resource(session: Session, result: int, handle: int) -> None:
    session.write(result, f"{_RESOURCE.size}s", _get_sampler(session, handle).resource)


@register_call()
def cudaGetTextureObjectTextureDesc(session: Session, result: int, handle: int) -> None:
    session.write(result, f"{_DESCRIPTION.size}s", _get_sampler(session, handle).description)


# References. On the device, each is a variable that holds the handle of an object.


def _get_variable(session: Session, shadow: int) -> Segment:
    if shadow not in session.variables:
        raise CudaError(Code.cudaErrorInvalidTexture, "this is not a texture or surface reference at file scope")
    return session.module.variable_segments[session.variables[shadow]]


def _read_modes(session: Session, shadow: int) -> Modes:
    unit_coordinates, filtered, x, y, z, unit_values, srgb = session.read(shadow, "7i")
    return Modes((x, y, z), bool(filtered), bool(unit_coordinates), bool(unit_values), bool(srgb))


@register_call("__mesh_bind_reference")
def bind_reference(session: Session, shadow: int, resource: int, is_surface: int) -> None:
    cudaUnbindTexture(session, shadow)
    handle = _create_sampler(session, resource, Modes() if is_surface else _read_modes(session, shadow))
    session.state.samplers[handle].follows_reference = not is_surface
    session.state.references[shadow] = handle
    _set_contents(session, _get_variable(session, shadow), handle.to_bytes(8, "little"))


@register_call()
def cudaUnbindTexture(session: Session, shadow: int) -> None:
    session.wait_in_order()
    _set_contents(
        session, _get_variable(session, shadow), make_pointer(_get_empty_view(session).number).to_bytes(8, "little")
    )
    destroy_sampler(session, session.state.references.pop(shadow, 0))


# Launches.


def append_views(session: Session, kernel: Kernel, arguments: bytes) -> bytes:
    """Returns `arguments` with the views that `kernel` takes."""
    samplers = session.state.samplers
    for shadow, handle in session.state.references.items():
        sampler = samplers[handle]
        if sampler.follows_reference:
            _set_contents(
                session, sampler.segment, _read_modes(session, shadow).create_view(sampler.texels).pack_fields(handle)
            )
    for parameter in kernel.parameters:
        if parameter.is_view:
            holder = (
                session.module.get_segment(parameter.handle_variable).data if parameter.handle_variable else arguments
            )
            sampler = samplers.get(int.from_bytes(bytes(holder[parameter.handle_offset :][:8]), "little"))
            view = sampler.segment if sampler else _get_empty_view(session)
            arguments = arguments.ljust(parameter.offset, b"\0") + view.data[: parameter.size].tobytes()
    return arguments
