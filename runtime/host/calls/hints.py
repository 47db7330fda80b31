"""Hints for managed memory and off-wafer memory.

A prefetch moves the memory, and a preferred location affects what is evicted from the wafer. The other hints can
only be read back.
"""

import functools

from meshcc.runtime.host.calls.memory import ATTACH_GLOBAL, ATTACH_HOST, get_memory_kind
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.host.range_attributes import INVALID_DEVICE, RangeAttribute
from meshcc.runtime.host.session import Session, check_device, check_flags, register_call, to_size
from meshcc.runtime.offwafer.page_ranges import ByteRange, Preference

_ATTACH_SINGLE = 4
_CPU_DEVICE = -1
_LOCATION_DEVICE = 1
_LAST_LOCATION = 4
_LAST_ADVICE = 6
_READ_MOSTLY = (1, 2)  # these take no device
_LOCATION_HOST = 2
_SET_PREFERRED_LOCATION = 3
_UNSET_PREFERRED_LOCATION = 4
# By cudaMemRangeAttribute: those that give a location's type, and those that give its device number.
_LOCATION_TYPES = {5: RangeAttribute.PREFERRED_LOCATION, 7: RangeAttribute.LAST_PREFETCH_LOCATION}
_LOCATIONS = {
    **dict.fromkeys((2, 6), RangeAttribute.PREFERRED_LOCATION),
    **dict.fromkeys((4, 8), RangeAttribute.LAST_PREFETCH_LOCATION),
}


def _check_managed(session: Session, address: int, size: int, call_name: str) -> None:
    if get_memory_kind(session, address, to_size(size)) != "managed":
        raise make_invalid_value_error(f"{call_name} of memory that is not within one managed buffer")


def _get_hinted_range(session: Session, address: int, size: int, call_name: str) -> ByteRange:
    """With off-wafer memory, hints also apply to memory from cudaMalloc."""
    if not session.context.pager or get_memory_kind(session, address, to_size(size)) != "device":
        _check_managed(session, address, size, call_name)
    match = session.context.buffers.space.resolve_range(session.resolve_shadow(address), size)
    assert match
    segment, offset = match
    return ByteRange(segment, offset, offset + size)


def _read_device(session: Session, location: int) -> int:
    kind, number = session.read(location, "ii")
    if not _LOCATION_DEVICE <= kind <= _LAST_LOCATION:
        raise make_invalid_value_error(f"there is no cudaMemLocationType {kind}")
    return number if kind == _LOCATION_DEVICE else _CPU_DEVICE


@register_call()
def cudaMemPrefetchAsync(session: Session, address: int, size: int, device: int, stream: int) -> None:
    in_stream = session.get_uncaptured_stream(stream)
    check_device(0 if device == _CPU_DEVICE else device)
    extent = _get_hinted_range(session, address, size, "cudaMemPrefetchAsync")
    to_host = device == _CPU_DEVICE
    session.state.range_attributes.set_value(extent, RangeAttribute.LAST_PREFETCH_LOCATION, device)

    def prefetch() -> None:
        session.migrator.prefetch(extent.segment, extent.start, size, to_host, stream=in_stream)
        if size and (pager := session.context.pager):
            timeline = session.context.timeline
            move = pager.evict if to_host else pager.prefetch
            timeline.insert_marker(in_stream, until=move(extent, timeline.get_ready_time(in_stream)))

    session.dispatcher.submit(in_stream, prefetch)


@register_call()
def cudaMemPrefetchAsync_v2(session: Session, address: int, size: int, location: int, flags: int, stream: int) -> None:
    check_flags(flags, 0, "cudaMemPrefetchAsync")
    cudaMemPrefetchAsync(session, address, size, _read_device(session, location), stream)


def _record_advice(session: Session, extent: ByteRange, advice: int, device: int) -> None:
    """Each odd `advice` sets an attribute, and the next unsets it."""
    attribute = RangeAttribute((advice + 1) // 2)
    if attribute is RangeAttribute.ACCESSED_BY_DEVICE and device == _CPU_DEVICE:
        attribute = RangeAttribute.ACCESSED_BY_HOST
    value = 0 if attribute is RangeAttribute.READ_MOSTLY else device
    session.state.range_attributes.set_value(extent, attribute, value if advice % 2 else INVALID_DEVICE)


@register_call()
def cudaMemAdvise(session: Session, address: int, size: int, advice: int, device: int) -> None:
    if not 1 <= advice <= _LAST_ADVICE:
        raise make_invalid_value_error(f"there is no cudaMemoryAdvise {advice}")
    check_device(0 if device == _CPU_DEVICE or advice in _READ_MOSTLY else device)
    extent = _get_hinted_range(session, address, size, "cudaMemAdvise")
    _record_advice(session, extent, advice, device)
    pager = session.context.pager
    if pager:
        session.wait_in_order()
    if size and pager and advice == _SET_PREFERRED_LOCATION:
        pager.set_preference(extent, Preference.OFF_WAFER if device == _CPU_DEVICE else Preference.WAFER)
    elif size and pager and advice == _UNSET_PREFERRED_LOCATION:
        pager.set_preference(extent, Preference.NONE)


@register_call()
def cudaMemAdvise_v2(session: Session, address: int, size: int, advice: int, location: int) -> None:
    cudaMemAdvise(session, address, size, advice, 0 if advice in _READ_MOSTLY else _read_device(session, location))


@register_call()
def cudaMemRangeGetAttribute(
    session: Session, result: int, result_size: int, attribute: int, address: int, size: int
) -> None:
    _check_managed(session, address, size, "cudaMemRangeGetAttribute")
    is_list = attribute == RangeAttribute.ACCESSED_BY_DEVICE
    if not size or not (result_size == 4 or (is_list and result_size > 0 and result_size % 4 == 0)):
        raise make_invalid_value_error(
            f"cudaMemRangeGetAttribute cannot have a count of {size:,} and a dataSize of {result_size:,}"
        )
    extent = _get_hinted_range(session, address, size, "cudaMemRangeGetAttribute")
    get_value = functools.partial(session.state.range_attributes.get_value, extent)
    if is_list:
        values = sorted(
            map(get_value, (RangeAttribute.ACCESSED_BY_DEVICE, RangeAttribute.ACCESSED_BY_HOST)), reverse=True
        )
    elif attribute == RangeAttribute.READ_MOSTLY:
        values = [int(get_value(RangeAttribute.READ_MOSTLY) != INVALID_DEVICE)]
    elif attribute in _LOCATIONS:
        values = [get_value(_LOCATIONS[attribute])]
    elif attribute in _LOCATION_TYPES:
        values = [{0: _LOCATION_DEVICE, _CPU_DEVICE: _LOCATION_HOST}.get(get_value(_LOCATION_TYPES[attribute]), 0)]
    else:
        raise make_invalid_value_error(f"there is no cudaMemRangeAttribute {attribute}")
    count = result_size // 4
    session.write(result, f"{count}i", *(values + [INVALID_DEVICE] * count)[:count])


@register_call()
def cudaMemRangeGetAttributes(
    session: Session, results: int, result_sizes: int, attributes: int, count: int, address: int, size: int
) -> None:
    if count <= 0:
        raise make_invalid_value_error(f"cudaMemRangeGetAttributes cannot have {count} attributes")
    columns = session.read(results, f"{count}P"), session.read(result_sizes, f"{count}N")
    for result, result_size, attribute in zip(*columns, session.read(attributes, f"{count}i"), strict=True):
        cudaMemRangeGetAttribute(session, result, result_size, attribute, address, size)


@register_call()
def cudaStreamAttachMemAsync(session: Session, stream: int, address: int, size: int, flags: int) -> None:
    session.get_uncaptured_stream(stream)
    if flags not in (ATTACH_GLOBAL, ATTACH_HOST, _ATTACH_SINGLE):
        raise make_invalid_value_error(
            "the flags of cudaStreamAttachMemAsync must be one of cudaMemAttachGlobal, Host and Single"
        )
    _check_managed(session, address, size, "cudaStreamAttachMemAsync")
