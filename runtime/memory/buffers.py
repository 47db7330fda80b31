"""Allocates the segments of global memory."""

import ctypes
import mmap
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.sim.memory import AddressSpace, Bytes, DataLayout, Segment, advise_pages, allocate_lazy_zeros
from meshcc.sim.target.addresses import (
    MAX_SMALL_BYTES,
    SEGMENT_COUNT,
    SHARED_SEGMENT,
    count_segment_numbers,
    is_large,
    make_pointer,
)
from meshcc.sim.target.machine import Machine

# Memory that the host can touch is mapped at its device address, so its segments are real address ranges. The other
# segments lie beyond the host's address space, where a host access faults as it does with a GPU.
_MAPPED_SEGMENTS = range(0x100, 0x5000)
_DEVICE_SEGMENTS = range(SHARED_SEGMENT + 1, SEGMENT_COUNT)

MORE_MEMORY_ADVICE = "for a larger memory off the wafer, set the machine key offwafer_gib"
NO_LARGE_BUFFERS_MESSAGE = (
    f"a buffer of over {MAX_SMALL_BYTES:,} bytes needs kernels that this release can finish at their launch; "
    "compile the program again from its source"
)

_MAP_FAILED = ctypes.c_void_p(-1).value
_LIBC = ctypes.CDLL(None)
_LIBC.mmap.restype = ctypes.c_void_p
_LIBC.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_LIBC.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def view_host_memory(address: int, size: int) -> Bytes:
    return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(address)), np.uint8)


def map_memory(address: int, size: int, file: int = -1, offset: int = 0) -> Bytes | None:
    """Maps `size` bytes of `file`, or zeros, at `address`; 0 is any address. The last reference unmaps them."""
    sharing = mmap.MAP_SHARED if file >= 0 else mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    mapped = _LIBC.mmap(address, size, mmap.PROT_READ | mmap.PROT_WRITE, sharing, file, offset)
    if mapped == _MAP_FAILED:
        return None
    if address and mapped != address:
        _LIBC.munmap(mapped, size)
        return None
    memory = (ctypes.c_uint8 * size).from_address(mapped)
    weakref.finalize(memory, _LIBC.munmap, mapped, size).atexit = False
    return np.frombuffer(memoryview(memory), np.uint8)


class Mapper(Protocol):
    """Gives a host program the buffers of some `kinds`, at their device addresses."""

    @property
    def kinds(self) -> tuple[str, ...]: ...

    def map(self, address: int, size: int) -> Bytes | None:
        """Returns None if the host program has another mapping at `address`."""

    def unmap(self, segment: Segment) -> None: ...


class _SegmentNumberAllocator:
    """Allocates segment numbers. A freed one is reused last, so that a dangling pointer is detected for long."""

    def __init__(self, numbers: range) -> None:
        self._unused = numbers
        self.freed: deque[int] = deque()

    def allocate_runs(self, count: int) -> Iterator[int]:
        """Allocates `count` consecutive numbers at each step, and yields the first of them."""
        while len(self._unused) >= count:
            first = self._unused[0]
            self._unused = self._unused[count:]
            yield first
        while (first := self._take_freed(count)) is not None:
            yield first

    def _take_freed(self, count: int) -> int | None:
        if count == 1:
            return self.freed.popleft() if self.freed else None
        free = set(self.freed)
        first = next((first for first in self.freed if free.issuperset(range(first, first + count))), None)
        if first is not None:
            self.freed = deque(number for number in self.freed if not first <= number < first + count)
        return first


def allocate_zeros(size: int) -> Bytes:
    """Returns `size` zero bytes. They take host memory only once accessed, so a large buffer may exceed it."""
    if not is_large(size):
        return np.zeros(size, np.uint8)
    try:
        return allocate_lazy_zeros(size)
    except OSError, OverflowError:
        raise MemoryError(f"the host has no addresses for {size:,} bytes") from None


def set_huge_pages(data: Bytes, is_enabled: bool) -> None:
    """Huge pages are NumPy's default and are faster, but one access then takes 2 MiB of host memory."""
    advise_pages(data, mmap.MADV_HUGEPAGE if is_enabled else mmap.MADV_NOHUGEPAGE)


class Buffers:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.space = AddressSpace()
        self.kinds: dict[int, str] = {}  # of each live segment: device, managed, pinned or symbol
        self.used_bytes = 0
        self.large_segments: set[Segment] = set()  # the live ones
        self.allows_large = True
        self.version = 0  # changes with every allocation and free
        self.mapper: Mapper | None = None
        self._allocators = {
            False: _SegmentNumberAllocator(_DEVICE_SEGMENTS),
            True: _SegmentNumberAllocator(_MAPPED_SEGMENTS),
        }
        self._buffer_count = 0

    @property
    def capacity(self) -> int:
        return self.machine.memory_bytes

    @property
    def exceeds_sram(self) -> bool:
        return self.used_bytes > self.machine.total_sram_bytes

    def _describe_shortage(self, size: int) -> str:
        machine = self.machine
        problem = f"cannot allocate {size:,} bytes: {self.used_bytes:,} of the"
        if machine.can_page:
            return f"{problem} {self.capacity:,} off the wafer are in use; the machine key offwafer_gib sets that size"
        sram = f"{machine.width} x {machine.height} PEs with {machine.sram_bytes:,} bytes of SRAM each"
        return f"{problem} mesh's {self.capacity:,} are in use ({sram}); {MORE_MEMORY_ADVICE}"

    def is_on_host(self, kind: str) -> bool:
        return kind == "pinned" and self.machine.far_host

    def allocate(
        self, size: int, kind: str, name: str = "", memory: Bytes | None = None, mapped: bool = True
    ) -> Segment:
        """`memory` gives a device address to bytes that this process already has."""
        device_bytes = 0 if self.is_on_host(kind) else size
        if device_bytes > self.capacity - self.used_bytes:
            raise CudaError(Code.cudaErrorMemoryAllocation, self._describe_shortage(size))
        if is_large(size) and not self.allows_large:
            raise CudaError(
                Code.cudaErrorMemoryAllocation, f"cannot allocate {size:,} bytes: {NO_LARGE_BUFFERS_MESSAGE}"
            )
        mapper = self.mapper if mapped and memory is None and self.mapper and kind in self.mapper.kinds else None
        for number in self._allocators[mapper is not None].allocate_runs(count_segment_numbers(size)):
            try:
                data = mapper.map(make_pointer(number), max(size, 1)) if mapper else allocate_zeros(size)
            except MemoryError:
                break
            if data is not None:
                self._buffer_count += kind != "symbol"
                self.kinds[number] = kind
                self.used_bytes += device_bytes
                self.version += 1
                name = name or f"{kind} buffer #{self._buffer_count}"
                segment = self.space.add_segment(number, name, data[:size] if memory is None else memory)
                if self.is_on_host(kind):
                    self.space.set_layout(segment, DataLayout.on_host(self.machine.host_latency, size))
                if segment.is_large:
                    self.large_segments.add(segment)
                return segment
        live_count = sum((number in _MAPPED_SEGMENTS) == bool(mapper) for number in self.kinds)
        message = f"cannot allocate {size:,} bytes: host mapping failed with {live_count:,} {kind} buffers allocated"
        raise CudaError(Code.cudaErrorMemoryAllocation, message)

    def free(self, segment: Segment) -> None:
        if self.mapper and segment.number in _MAPPED_SEGMENTS:
            self.mapper.unmap(segment)
        if not self.is_on_host(self.kinds.pop(segment.number)):
            self.used_bytes -= segment.size
        self.version += 1
        self.large_segments.discard(segment)
        self.space.free_segment(segment)
        self._allocators[segment.number in _MAPPED_SEGMENTS].freed += segment.numbers

    def copy(self) -> Buffers:
        """Returns the live buffers at the same addresses, with copies of their bytes and without layouts."""
        copied = Buffers(self.machine)
        copied.kinds = dict(self.kinds)
        copied.used_bytes = self.used_bytes
        for segment in self.list_live_segments():
            copied_segment = copied.space.add_segment(
                segment.number, segment.name, segment.read(0, segment.size).copy()
            )
            if segment.host_address:
                copied.space.register_host_range(copied_segment, segment.host_address)
            if self.is_on_host(self.kinds[segment.number]):
                copied.space.set_layout(copied_segment, segment.layout)
        return copied

    def list_live_segments(self) -> list[Segment]:
        return [self.space.segments[number] for number in self.kinds]

    def find_segment(self, address: int) -> Segment | None:
        return self.space.find_segment(address)
