"""What meshcc's own libraries ask of the runtime. compiler/library/common/launch.h is the other end."""

from meshcc.runtime.compile_client import specialize_kernel
from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.calls.memory import allocate
from meshcc.runtime.host.session import Session, register_call
from meshcc.sim.target.container import decode_image
from meshcc.sim.target.image import Image, Source
from meshcc.sim.target.requests import InstanceRequest


@register_call("__mesh_describe_mesh", survives_faults=True)
def describe_mesh(session: Session, result: int) -> None:
    machine = session.context.machine
    sizes = machine.width, machine.height, machine.sram_bytes
    session.write(result, "6i", *sizes, machine.hop_cycles, machine.stream_setup_cycles, machine.double_cycles)


@register_call("__mesh_allocate_scratch")
def allocate_scratch(session: Session, result: int, size: int) -> None:
    allocate(session, result, size, "device")


def _read_text(session: Session, address: int, size: int) -> str:
    (data,) = session.read(address, f"{size}s")
    return data.decode()


def _compile_instance(session: Session, name: str, packed_files: str) -> Image:
    parts = packed_files.rstrip("\0").split("\0")
    files = tuple(map(Source, parts[::2], parts[1::2], strict=False))
    reply = specialize_kernel(InstanceRequest(name, files, session.context.machine, session.module.image.checked))
    if reply.error:
        raise CudaError(Code.cudaErrorInvalidDeviceFunction, f"{name} cannot be compiled: {reply.error}")
    return decode_image(reply.image)


@register_call("__mesh_instantiate")
def instantiate(session: Session, result: int, name_address: int, length: int, files: int, size: int) -> None:
    """The handle stands for the kernel in a launch, as the address of a stub does."""
    state = session.state
    name = _read_text(session, name_address, length)
    if name not in state.instances:
        session.wait_in_order()
    if name not in state.instances:  # another thread may have made it meanwhile
        image = _compile_instance(session, name, _read_text(session, files, size))
        handle = state.instances[name] = session.allocate_handle()
        state.instance_modules[handle] = session.context.loader.load(image)
        (session.kernels[handle],) = image.kernels
    session.write(result, "P", state.instances[name])
