"""Launches, and queries about kernels."""

import math

from meshcc.runtime.host.calls.device import check_bank_size, check_cache_config
from meshcc.runtime.host.calls.textures import append_views
from meshcc.runtime.host.captures import NodeKind
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.properties import THREADS_PER_MULTIPROCESSOR, count_multiprocessors, count_resident_blocks
from meshcc.runtime.host.session import Session, check_flags, register_call, to_size
from meshcc.runtime.launch_checks import check_configuration
from meshcc.runtime.timeline import Stream
from meshcc.sim.target.encoding import decode_ops
from meshcc.sim.target.image import Kernel

_DEFAULT_BLOCK_SIZE = 256
_COMPUTE_CAPABILITY = 70
_SHARED_BYTES = 48 << 10  # of a block, as the device's properties give it
_MAX_DYNAMIC_SHARED = 8
_CARVEOUT = 9  # by cudaFuncAttribute


@register_call("__mesh_register_kernel", survives_faults=True, takes_payload=True)
def register_kernel(session: Session, stub: int, symbol: bytes) -> None:
    if binding := session.bindings.get(symbol.decode()):
        session.kernels[stub] = session.module.kernels[binding.name]


@register_call("__mesh_count_parameters")
def count_parameters(session: Session, result: int, stub: int) -> None:
    session.write(result, "q", len(session.get_kernel(stub).declared_parameters))


@register_call("__mesh_list_parameters")
def list_parameters(session: Session, result: int, stub: int) -> None:
    numbers = [
        number
        for parameter in session.get_kernel(stub).declared_parameters
        for number in (parameter.offset, parameter.size)
    ]
    if numbers:
        session.write(result, f"{len(numbers)}i", *numbers)


def _resolve_shadows(session: Session, arguments: bytes) -> bytes:
    """The host code of an image of format 2 knows a __managed__ variable by the address of its shadow."""
    translated = bytearray(arguments)
    for offset in range(0, len(arguments) - 7, 8):
        address = session.resolve_shadow(int.from_bytes(arguments[offset : offset + 8], "little"))
        translated[offset : offset + 8] = address.to_bytes(8, "little")
    return bytes(translated)


@register_call("__mesh_launch", takes_payload=True)
def launch_kernel(
    session: Session,
    stub: int,
    gx: int,
    gy: int,
    gz: int,
    bx: int,
    by: int,
    bz: int,
    shared: int,
    stream: int,
    cooperative: int,
    arguments: bytes,
) -> None:
    kernel = session.get_kernel(stub)
    context = session.context
    module = session.state.instance_modules.get(stub, session.module)
    grid = gx, gy, gz
    block = bx, by, bz
    if session.managed:
        arguments = _resolve_shadows(session, arguments)
    if session.state.references:  # the launch reads their modes from the host's variables
        session.wait_in_order()

    def run_kernel(target: Stream) -> None:
        needs_views = (kernel.parameters and kernel.parameters[-1].is_view) or session.state.references
        packed = append_views(session, kernel, arguments) if needs_views else arguments
        context.launch(module, kernel, grid, block, packed, to_size(shared), target, bool(cooperative))
        session.report_fault()

    session.submit_work(
        session.get_stream(stream),
        NodeKind.KERNEL,
        run_kernel,
        lambda: check_configuration(context.machine, kernel, grid, block),
    )


def _get_max_threads(session: Session, kernel: Kernel) -> int:
    return min(kernel.max_threads or THREADS_PER_MULTIPROCESSOR, session.context.machine.pe_count)


@register_call()
def cudaFuncGetAttributes(session: Session, result: int, stub: int) -> None:
    kernel = session.get_kernel(stub)
    hints = session.state.hints
    ops = [op for variant in kernel.variants for op in decode_ops(variant.code).values()]
    data = session.module.image.global_variables
    constant = sum(
        data[index].size for index in {op.fields["datum"] for op in ops if "datum" in op.fields} if data[index].constant
    )
    local = max(variant.stack_bytes for variant in kernel.variants)
    registers = len({register for op in ops for register in op.results})
    shared = kernel.shared_bytes
    dynamic = hints.get((stub, _MAX_DYNAMIC_SHARED), max(_SHARED_BYTES - shared, 0))
    versions = _COMPUTE_CAPABILITY, _COMPUTE_CAPABILITY
    threads = _get_max_threads(session, kernel)
    carveout = hints.get((stub, _CARVEOUT), -1)
    session.write(result, "3N7i", shared, constant, local, threads, registers, *versions, 0, dynamic, carveout)


@register_call()
def cudaFuncSetAttribute(session: Session, stub: int, attribute: int, value: int) -> None:
    """A block's shared memory is limited by its SRAM alone, so the setting is only remembered."""
    session.get_kernel(stub)
    if not ((attribute == _MAX_DYNAMIC_SHARED and value >= 0) or (attribute == _CARVEOUT and -1 <= value <= 100)):
        raise make_invalid_value_error(f"cudaFuncAttribute {attribute} cannot be {value}")
    session.state.hints[stub, attribute] = value


@register_call()
def cudaFuncSetCacheConfig(session: Session, stub: int, config: int) -> None:
    session.get_kernel(stub)
    check_cache_config(config)


@register_call()
def cudaFuncSetSharedMemConfig(session: Session, stub: int, config: int) -> None:
    session.get_kernel(stub)
    check_bank_size(config)


def _count_resident_blocks(session: Session, kernel: Kernel, threads: int, dynamic_shared: int) -> int:
    machine = session.context.machine
    resident = max(len(variant.code) + variant.stack_bytes for variant in kernel.variants)
    share = math.ceil((kernel.shared_bytes + to_size(dynamic_shared)) / threads)
    if 0 < kernel.max_threads < threads or resident + share > machine.sram_bytes:
        return 0
    return count_resident_blocks(machine, threads)


@register_call(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"
)
def get_occupancy(session: Session, result: int, stub: int, threads: int, shared: int, flags: int = 0) -> None:
    kernel = session.get_kernel(stub)
    check_flags(flags, 1, "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
    if threads <= 0:
        raise make_invalid_value_error(f"a block cannot have {threads} threads")
    session.write(
        result,
        "i",
        _count_resident_blocks(session, kernel, threads, shared) // count_multiprocessors(session.context.machine),
    )


@register_call("__mesh_suggest_block")
def suggest_block(session: Session, blocks: int, threads: int, stub: int, shared: int, max_size: int) -> None:
    """Every size fills the mesh about equally well, so this suggests a common one."""
    kernel = session.get_kernel(stub)
    if max_size < 0:
        raise make_invalid_value_error(f"the limit on a block's size cannot be {max_size}")
    size = min(_DEFAULT_BLOCK_SIZE, max_size or _DEFAULT_BLOCK_SIZE, _get_max_threads(session, kernel))
    count = _count_resident_blocks(session, kernel, size, shared)
    session.write(threads, "i", size if count else 0)
    session.write(blocks, "i", count)
