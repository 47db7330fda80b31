"""The device: its properties, limits and flags, and waiting for it."""

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.properties import count_multiprocessors, format_device_name
from meshcc.runtime.host.session import DeviceState, Session, check_device, check_flags, register_call, to_size
from meshcc.runtime.modules import HEAP, HEAP_HEADER_BYTES

RUNTIME_VERSION = 12000
_PRINTF_LIMIT = 1
_HEAP_LIMIT = 2
# By cudaLimit. The heap's is real; the stack, which the compiler sizes, and the others are only remembered.
_DEFAULT_LIMITS = (1024, 1 << 20, 8 << 20, 2, 2048, 64, 0)
_SCHEDULES = (0, 1, 2, 4)
_MAPS_HOST = 8
_PCI_BUS = b"0000:00:00.0"


def deliver_results(session: Session) -> None:
    """Delivers what any wait for the device does: kernel output, a fault, and the error of any queued work."""
    session.flush_output()
    session.context.raise_if_faulted()
    session.raise_queued_error()


@register_call("cudaDeviceSynchronize", "cudaThreadSynchronize", survives_faults=True)
def synchronize(session: Session) -> None:
    session.state.captures.check_none_active("cudaDeviceSynchronize")
    session.wait_for_device()
    session.context.timeline.wait_for_all()
    deliver_results(session)


@register_call("__mesh_exit", survives_faults=True)
def end_program(session: Session, has_read_a_clock: int = 0) -> None:
    session.dispatcher.wait(is_host_function=True)  # for all work but that which has stalled
    session.clocks.were_read = bool(has_read_a_clock)
    session.migrator.detect_all_host_accesses()
    session.flush_output()


@register_call("cudaDeviceReset", "cudaThreadExit", survives_faults=True)
def reset_device(session: Session) -> None:
    session.wait_for_device()
    session.reset()
    session.queued_error = None
    session.state = DeviceState.create_default(session.context.timeline)


@register_call("__mesh_describe", survives_faults=True)
def describe_device(session: Session, result: int, device: int) -> None:
    """Writes what the client library needs to fill in the device properties."""
    check_device(device)
    machine = session.context.machine
    numbers = machine.pe_count, count_multiprocessors(machine), int(machine.clock_mhz * 1000), machine.double_cycles
    session.write(result, "5q256s", *numbers, session.context.buffers.capacity, format_device_name(machine))


@register_call(survives_faults=True)
def cudaGetDeviceCount(session: Session, result: int) -> None:
    session.write(result, "i", 1)


@register_call(survives_faults=True)
def cudaGetDevice(session: Session, result: int) -> None:
    session.write(result, "i", 0)


@register_call()
def cudaSetDevice(_session: Session, device: int) -> None:
    check_device(device)


@register_call(survives_faults=True)
def cudaChooseDevice(session: Session, result: int, requested: int) -> None:
    session.read(requested, "c")
    session.write(result, "i", 0)


@register_call("cudaDriverGetVersion", "cudaRuntimeGetVersion", survives_faults=True)
def get_version(session: Session, result: int) -> None:
    session.write(result, "i", RUNTIME_VERSION)


@register_call()
def cudaDeviceGetPCIBusId(session: Session, result: int, capacity: int, device: int) -> None:
    check_device(device)
    if capacity <= 0:
        raise make_invalid_value_error("cudaDeviceGetPCIBusId has no space for its result")
    text = _PCI_BUS[: capacity - 1] + b"\0"
    session.write(result, f"{len(text)}s", text)


@register_call()
def cudaSetDeviceFlags(session: Session, flags: int) -> None:
    check_flags(flags, 0xFF, "cudaSetDeviceFlags")
    if flags & 7 not in _SCHEDULES:
        raise make_invalid_value_error("cudaSetDeviceFlags takes one way of scheduling")
    session.state.hints["flags"] = flags


@register_call()
def cudaInitDevice(session: Session, device: int, device_flags: int, flags: int) -> None:
    check_device(device)
    check_flags(flags, 1, "cudaInitDevice")
    if flags:
        cudaSetDeviceFlags(session, device_flags)


@register_call()
def cudaGetDeviceFlags(session: Session, result: int) -> None:
    session.write(result, "I", session.state.hints.get("flags", 0) | _MAPS_HOST)


def _check_limit(limit: int) -> None:
    if not 0 <= limit < len(_DEFAULT_LIMITS):
        raise CudaError(Code.cudaErrorUnsupportedLimit, f"there is no limit {limit}")


@register_call("cudaDeviceSetLimit", "cudaThreadSetLimit")
def set_limit(session: Session, limit: int, value: int) -> None:
    _check_limit(limit)
    if limit in (_PRINTF_LIMIT, _HEAP_LIMIT):
        session.wait_for_device()
    if limit == _PRINTF_LIMIT and session.context.has_launched_printf and session.dispatcher.has_current_client:
        raise make_invalid_value_error(
            "cudaLimitPrintfFifoSize cannot change after the launch of a kernel that uses printf"
        )
    if limit == _HEAP_LIMIT and HEAP in session.module.variable_indices:
        session.context.loader.resize_heap(session.module, to_size(value))
    session.state.hints["limit", limit] = to_size(value)


@register_call("cudaDeviceGetLimit", "cudaThreadGetLimit")
def get_limit(session: Session, result: int, limit: int) -> None:
    _check_limit(limit)
    value = session.state.hints.get(("limit", limit), _DEFAULT_LIMITS[limit])
    if limit == _HEAP_LIMIT and HEAP in session.module.variable_indices:
        value = session.module.get_segment(HEAP).size - HEAP_HEADER_BYTES
    session.write(result, "N", value)


def check_cache_config(config: int) -> None:
    if not 0 <= config <= 3:
        raise make_invalid_value_error(f"there is no cudaFuncCache {config}")


def check_bank_size(config: int) -> None:
    if not 0 <= config <= 2:
        raise make_invalid_value_error(f"there is no cudaSharedMemConfig {config}")


@register_call("cudaDeviceSetCacheConfig", "cudaThreadSetCacheConfig")
def set_cache_config(session: Session, config: int) -> None:
    check_cache_config(config)
    session.state.hints["cache"] = config


@register_call()
def cudaDeviceGetCacheConfig(session: Session, result: int) -> None:
    session.write(result, "i", session.state.hints.get("cache", 0))


@register_call()
def cudaDeviceSetSharedMemConfig(_session: Session, config: int) -> None:
    check_bank_size(config)


@register_call()
def cudaDeviceGetSharedMemConfig(session: Session, result: int) -> None:
    session.write(result, "i", 1)  # banks of four bytes


@register_call("cudaCtxResetPersistingL2Cache", "cudaProfilerStart", "cudaProfilerStop")
def ignore_call(_session: Session) -> None:
    """There is no cache and no profiler."""


# A device is not its own peer, and there is no other.


@register_call(survives_faults=True)
def cudaDeviceCanAccessPeer(session: Session, result: int, device: int, peer: int) -> None:
    check_device(device)
    check_device(peer)
    session.write(result, "i", 0)


@register_call()
def cudaDeviceEnablePeerAccess(_session: Session, _peer: int, flags: int) -> None:
    check_flags(flags, 0, "cudaDeviceEnablePeerAccess")
    raise CudaError(Code.cudaErrorInvalidDevice, "")


@register_call()
def cudaDeviceDisablePeerAccess(_session: Session, peer: int) -> None:
    check_device(peer)
    raise CudaError(Code.cudaErrorPeerAccessNotEnabled, "")


@register_call()
def cudaDeviceGetP2PAttribute(_session: Session, _result: int, _attribute: int, _device: int, _peer: int) -> None:
    raise CudaError(Code.cudaErrorInvalidDevice, "")
