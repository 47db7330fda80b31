"""Memory that both the host program and the device can access."""

import ctypes
import mmap
import os
from collections.abc import Callable

from meshcc.runtime.host.channel import Channel
from meshcc.runtime.host.client import make_invalid_value_error
from meshcc.runtime.memory.buffers import map_memory
from meshcc.sim.memory import Bytes, Segment
from meshcc.sim.target.addresses import make_pointer


def _round_up_to_pages(size: int) -> int:
    return max(size + -size % mmap.PAGESIZE, mmap.PAGESIZE)


class SharedMemory:
    """Managed and pinned buffers are parts of one file. The program maps each at its device address."""

    kinds = ("managed", "pinned")

    def __init__(self, file: int, get_channel: Callable[[], Channel]) -> None:
        self._file = file
        self._get_channel = get_channel
        self._end = 0
        self._offsets: dict[int, int] = {}  # in the file, by device address
        self._aliases: dict[Segment, int] = {}

    def map(self, address: int, size: int) -> Bytes | None:
        offset = self._end
        length = _round_up_to_pages(size)
        try:
            os.ftruncate(self._file, offset + length)
        except OSError:
            raise MemoryError from None
        data = map_memory(0, length, self._file, offset)
        if data is None:
            raise MemoryError
        if not self._get_channel().map(address, length, offset):
            return None
        self._end += length
        self._offsets[address] = offset
        return data

    def unmap(self, segment: Segment) -> None:
        address = make_pointer(segment.number)
        length = _round_up_to_pages(segment.size)
        if self._offsets.pop(address, None) is not None:
            self._get_channel().unmap(address, length)
            ctypes.CDLL(None).madvise(
                ctypes.c_void_p(segment.data.ctypes.data), ctypes.c_size_t(length), mmap.MADV_REMOVE
            )

    def alias(self, segment: Segment, address: int) -> None:
        """Also maps `segment` over the program's pages at `address`."""
        if not self._get_channel().map(
            address, _round_up_to_pages(segment.size), self._offsets[make_pointer(segment.number)], replacing=True
        ):
            raise make_invalid_value_error(f"{segment.name} cannot be mapped into the host program")
        self._aliases[segment] = address

    def list_addresses(self, segment: Segment) -> list[int]:
        """Returns the addresses at which the program has mapped `segment`."""
        addresses = [make_pointer(segment.number)]
        if segment in self._aliases:
            addresses.append(self._aliases[segment])
        return addresses

    def remap_buffer(self, segment: Segment) -> None:
        """The buffer keeps its bytes, and the program has none of its pages until it accesses them."""
        offset = self._offsets[make_pointer(segment.number)]
        for address in self.list_addresses(segment):
            self._get_channel().map(address, _round_up_to_pages(segment.size), offset, replacing=True)
