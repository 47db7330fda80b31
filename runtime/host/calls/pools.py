"""Stream-ordered allocation. A pool retains no freed memory, so its reserved size equals its used size."""

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.host.calls.memory import allocate
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.session import DEFAULT_POOL, Pool, Session, check_device, register_call
from meshcc.sim.memory import Segment

# By cudaMemPoolAttr.
_POLICIES = (1, 2, 3)  # each is an int, and on unless it is set
_THRESHOLD = 4
_CURRENT = (5, 7)
_HIGHEST = (6, 8)

_PINNED = 1  # as cudaMemAllocationType
_ON_DEVICE = 1  # as cudaMemLocationType
_READ_AND_WRITE = 3  # as cudaMemAccessFlags


def _get_pool(session: Session, handle: int) -> Pool:
    if handle not in session.state.pools:
        raise make_invalid_value_error("the memory pool has been destroyed, or was never created")
    return session.state.pools[handle]


@register_call()
def cudaMallocFromPoolAsync(session: Session, result: int, size: int, handle: int, stream: int) -> None:
    session.get_uncaptured_stream(stream)
    pool = _get_pool(session, handle)
    if segment := allocate(session, result, size, "device"):
        pool.buffers.append(segment)
        pool.max_used = max(pool.max_used, pool.used)


@register_call()
def cudaMallocAsync(session: Session, result: int, size: int, stream: int) -> None:
    cudaMallocFromPoolAsync(session, result, size, session.state.pool, stream)


@register_call()
def cudaFreeAsync(session: Session, address: int, stream: int) -> None:
    def get_buffer() -> Segment:
        return session.get_allocation(address, "cudaFreeAsync", ("device", "managed"))

    in_stream = session.get_uncaptured_stream(stream)
    if address:
        get_buffer()
        session.dispatcher.submit(in_stream, lambda: session.release(get_buffer()))


@register_call()
def cudaDeviceGetDefaultMemPool(session: Session, result: int, device: int) -> None:
    check_device(device)
    session.write(result, "P", DEFAULT_POOL)


@register_call()
def cudaDeviceGetMemPool(session: Session, result: int, device: int) -> None:
    check_device(device)
    session.write(result, "P", session.state.pool)


@register_call()
def cudaDeviceSetMemPool(session: Session, device: int, handle: int) -> None:
    check_device(device)
    _get_pool(session, handle)
    session.state.pool = handle


@register_call()
def cudaMemPoolCreate(session: Session, result: int, properties: int) -> None:
    kind, shared_as, location, device = session.read(properties, "4i")
    if kind != _PINNED or location != _ON_DEVICE or device:
        raise make_invalid_value_error("a memory pool must be of cudaMemAllocationTypePinned, on device 0")
    if shared_as:
        raise CudaError(Code.cudaErrorNotSupported, "a memory pool cannot be shared with another process")
    handle = session.allocate_handle()
    session.write(result, "P", handle)
    session.state.pools[handle] = Pool()


@register_call()
def cudaMemPoolDestroy(session: Session, handle: int) -> None:
    _get_pool(session, handle)
    if handle == DEFAULT_POOL:
        raise make_invalid_value_error("the default memory pool cannot be destroyed")
    del session.state.pools[handle]
    if session.state.pool == handle:
        session.state.pool = DEFAULT_POOL


def _check_is_the_device(kind: int, number: int) -> None:
    if kind != _ON_DEVICE:
        raise make_invalid_value_error("access to a memory pool is given to a cudaMemLocationTypeDevice")
    check_device(number)


@register_call()
def cudaMemPoolSetAccess(session: Session, handle: int, descriptions: int, count: int) -> None:
    _get_pool(session, handle)
    for position in range(count):
        kind, number, flags = session.read(descriptions + 12 * position, "3i")
        _check_is_the_device(kind, number)
        if flags != _READ_AND_WRITE:
            raise CudaError(Code.cudaErrorInvalidDevice, "a device cannot give up access to its own memory pool")


@register_call()
def cudaMemPoolGetAccess(session: Session, result: int, handle: int, location: int) -> None:
    _get_pool(session, handle)
    _check_is_the_device(*session.read(location, "2i"))
    session.write(result, "i", _READ_AND_WRITE)


@register_call()
def cudaMemPoolTrimTo(session: Session, handle: int, _kept: int) -> None:
    _get_pool(session, handle)


@register_call()
def cudaMemPoolSetAttribute(session: Session, handle: int, attribute: int, value: int) -> None:
    pool = _get_pool(session, handle)
    if attribute in (*_POLICIES, _THRESHOLD):
        (pool.attributes[attribute],) = session.read(value, "i" if attribute in _POLICIES else "Q")
    elif attribute in _HIGHEST and session.read(value, "Q") == (0,):
        pool.max_used = pool.used
    else:
        raise make_invalid_value_error(f"cudaMemPoolAttr {attribute} cannot be set to this")


@register_call()
def cudaMemPoolGetAttribute(session: Session, handle: int, attribute: int, result: int) -> None:
    pool = _get_pool(session, handle)
    if attribute in _POLICIES:
        session.write(result, "i", pool.attributes.get(attribute, 1))
    elif attribute == _THRESHOLD:
        session.write(result, "Q", pool.attributes.get(attribute, 0))
    elif attribute in (*_CURRENT, *_HIGHEST):
        session.write(result, "Q", pool.used if attribute in _CURRENT else pool.max_used)
    else:
        raise make_invalid_value_error(f"there is no cudaMemPoolAttr {attribute}")
