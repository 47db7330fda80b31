"""Global memory as the engines see it: segments of flat host memory, each with its layout on the mesh."""

import contextlib
import ctypes
import mmap
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.target.addresses import (
    BUFFER_ORIGIN,
    HOST_SEGMENT_COUNT,
    SEGMENT_COUNT,
    count_segment_numbers,
    is_large,
    make_pointer,
    split_words,
)
from meshcc.sim.target.coords import pack_coord, unpack_coord
from meshcc.sim.target.tiling import Tiling

Bytes = NDArray[np.uint8]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
# Two numbers per word, initially 0: the maxima of 1 + n and of ~n over the threads n that have accessed it.
AccessorRanges = NDArray[np.uint32]
LOCAL_COPY_KINDS = ("", "ld", "red")

# The columns of AddressSpace.table, which native code reads.
SEGMENT_FIELDS = (
    *("data", "size", "owners", "right", "bottom", "host_latency"),
    *(
        "shift",
        "tile_bytes",
        "row_bytes",
        "tile_row_bytes",
        "tiles_per_row",
    ),  # a shift of -1 selects the other four fields
    *("timestamps", "local_copies", "accessor_ranges"),
    "origin",  # the low word of a pointer to `data`
    "file",  # if not 0, the descriptor of the host program's memory, in which `data` is an address
    "store_mask",  # see jit/host/mirrors.py
)
HOST_RANGE_FIELDS = ("address", "size", "pointer")  # the columns of AddressSpace.host_ranges
FIRST_TIMESTAMP_BASE = 1 << 20
_CHUNK = 1 << 20


def get_address(array: NDArray[np.generic]) -> int:
    return array.ctypes.data


def allocate_lazy_zeros(size: int) -> Bytes:
    """Returns page-aligned zeros that take no memory until they are accessed."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_NORESERVE
    return np.frombuffer(mmap.mmap(-1, max(size, 1), flags), np.uint8)[:size]


def advise_pages(memory: Bytes, advice: int) -> None:
    """Applies one of mmap's MADV_ values to the pages of `memory`."""
    before = get_address(memory) % mmap.PAGESIZE
    start = ctypes.c_void_p(get_address(memory) - before)
    ctypes.CDLL(None).madvise(start, ctypes.c_size_t(before + len(memory)), advice)


def clear_memory(memory: Bytes) -> None:
    """Skips the chunks that are zero already, so that the untouched pages of a large variable stay unallocated."""
    for start in range(0, len(memory), _CHUNK):
        chunk = memory[start : start + _CHUNK]
        if chunk.max():
            chunk[:] = 0


def pack_coords(x: NDArray[np.integer], y: NDArray[np.integer]) -> Int32Array:
    return pack_coord(x.astype(np.int32), y.astype(np.int32))


def iterate_chunks(count: int) -> Iterator[Int64Array]:
    """Yields the integers below `count` in chunks, which bounds the host memory of arrays indexed by them."""
    for start in range(0, count, _CHUNK):
        yield np.arange(start, min(start + _CHUNK, count))


def compute_extent(coords: Int32Array) -> tuple[int, int]:
    """Returns the width and the height of the bounding box of `coords`, from the origin."""
    right, bottom = (int(coordinates.max(initial=0)) + 1 for coordinates in unpack_coord(coords))
    return right, bottom


@dataclass(frozen=True, eq=False)
class DataLayout:
    """The PE that owns each tile of a buffer. It affects cost only."""

    coords: Int32Array
    tiling: Tiling
    extent: tuple[int, int]
    # Nonzero for host memory. An access then goes west along its own row, and takes this many further cycles.
    host_latency: int = 0
    key: object = field(default_factory=object)  # identifies this layout without keeping its table alive

    def find_owners(self, offsets: Int64Array) -> Int32Array:
        tiles: Int64Array = self.tiling.find_tiles(offsets)
        return self.coords[tiles]

    @staticmethod
    def from_coords(coords: Int32Array, tiling: Tiling) -> DataLayout:
        return DataLayout(coords, tiling, compute_extent(coords))

    @staticmethod
    def on_host(latency: int, size: int) -> DataLayout:
        tiling = Tiling.from_run_length(max(size, 1 << 32), 1 << 31)
        return DataLayout(np.zeros(tiling.tile_count, np.int32), tiling, extent=(1, 1), host_latency=max(latency, 1))


class LocalCopies(Protocol):
    """Words that each PE holds during a launch: replicas for loads, or partial results for `red`.

    An access of that kind stays in the PE's own SRAM. It affects cost only.
    """

    @property
    def kind(self) -> str: ...

    def has_copy(self, thread: int, offset: int) -> bool:
        """`thread` is a number within the launch. The interpreter checks this at every such access."""
        ...


@dataclass(eq=False)
class Segment:
    number: int
    name: str
    data: Bytes
    size: int
    layout: DataLayout | None = None
    freed: bool = False
    timestamps: Bytes | None = None  # 64 bits for each word, once a kernel that waits on memory may have touched it
    local_copies: LocalCopies | None = None  # during a launch
    accessor_ranges: AccessorRanges | None = None  # during a profiled launch
    host_address: int = 0  # of registered memory. Kernels use this address.
    # If not 0, the descriptor of /proc/PID/mem. The bytes then exist only in the host program, and `data` is unused.
    host_file: int = 0

    @property
    def is_large(self) -> bool:
        return is_large(self.size)

    @property
    def numbers(self) -> range:
        return range(self.number, self.number + count_segment_numbers(self.size))

    def get_offset(self, address: int) -> int:
        if self.host_address and address >> 32 < HOST_SEGMENT_COUNT:
            return address - self.host_address
        return address - make_pointer(self.number)

    def read(self, offset: int, size: int) -> Bytes:
        """The result may be a copy. It has zeros where the host program has unmapped its registered memory."""
        if not self.host_file:
            return self.data[offset : offset + size]
        data = np.zeros(size, np.uint8)
        with contextlib.suppress(OSError):
            os.preadv(self.host_file, [data.data], self.host_address + offset)
        return data

    def write_to_host(self, offset: int, data: bytes | memoryview) -> None:
        with contextlib.suppress(OSError):
            os.pwrite(self.host_file, data, self.host_address + offset)

    @property
    def data_address(self) -> int:
        return self.host_address if self.host_file else get_address(self.data)


def _get_start_offset(segment: Segment, number: int) -> int:
    """Returns the offset of the first byte of `segment` whose pointer has the high word `number`."""
    return max(segment.get_offset(number << 32), 0)


class AddressSpace:
    def __init__(self) -> None:
        self.segments: dict[int, Segment] = {}
        self.table: Int64Array = (
            allocate_lazy_zeros(SEGMENT_COUNT * 8 * len(SEGMENT_FIELDS)).view(np.int64).reshape(SEGMENT_COUNT, -1)
        )
        self.table_address = get_address(self.table)
        # Timestamps count from here. It advances after each launch, which puts all earlier timestamps in the past.
        self.timestamp_base = FIRST_TIMESTAMP_BASE
        self._without_timestamps: set[Segment] = set()
        self._doubled_tables: dict[Segment, Int32Array] = {}  # of large buffers
        self.registered: list[Segment] = []  # the live segments that have a host_address
        self._list_host_ranges()

    def _list_host_ranges(self) -> None:
        """A row of zeros ends the table."""
        rows = [(segment.host_address, segment.size, make_pointer(segment.number)) for segment in self.registered]
        self.host_ranges: Int64Array = np.array([*rows, (0, 0, 0)], np.int64)

    def register_host_range(self, segment: Segment, host_address: int, host_file: int = 0) -> None:
        segment.host_address = host_address
        segment.host_file = host_file
        self.registered.append(segment)
        self._list_host_ranges()
        self.set_layout(segment, segment.layout)

    def find_registered(self, address: int) -> Segment | None:
        return next(
            (segment for segment in self.registered if 0 <= address - segment.host_address < segment.size), None
        )

    def translate_address(self, address: int) -> int:
        """Returns the pointer into its segment for an address of registered memory, and any other unchanged."""
        segment = self.find_registered(address) if self.registered else None
        return make_pointer(segment.number, segment.get_offset(address)) if segment else address

    def add_segment(self, number: int, name: str, data: Bytes) -> Segment:
        segment = Segment(number, name, data, len(data))
        self.segments |= dict.fromkeys(segment.numbers, segment)
        return segment

    def set_layout(self, segment: Segment, layout: DataLayout | None) -> None:
        """Kernels can access a segment only while it has a layout."""
        segment.layout = layout
        row = self.table[segment.number]
        if layout is None:
            self.table[segment.numbers] = 0
            self._doubled_tables.pop(segment, None)
            self._without_timestamps.discard(segment)
            return
        data = segment.data_address
        tiling = layout.tiling
        shift = tiling.tile_bytes.bit_length() - 1 if tiling.is_shifted else -1
        fields = data, segment.size, get_address(layout.coords), *layout.extent, layout.host_latency
        fields += shift, tiling.tile_bytes, tiling.row_bytes, tiling.tile_row_bytes, tiling.tiles_per_row
        row[: len(fields)] = fields
        row[SEGMENT_FIELDS.index("origin")] = BUFFER_ORIGIN
        row[SEGMENT_FIELDS.index("file")] = segment.host_file
        if segment.is_large:
            self._set_large_layout(segment, layout)
        self._without_timestamps.add(segment)

    def _set_large_layout(self, segment: Segment, layout: DataLayout) -> None:
        """Gives each segment number a table row, which counts from the first byte with that high word.

        The layout is one repeating row of tiles. The owner table is doubled, so that a row may start anywhere in it.
        """
        tiling = layout.tiling
        assert layout.host_latency or tiling.tile_row_bytes == tiling.size
        table = self._doubled_tables[segment] = np.tile(layout.coords, 2)
        for number in segment.numbers:
            start = _get_start_offset(segment, number)
            fields = {
                "data": segment.data_address + start,
                "size": max(min(_get_start_offset(segment, number + 1), segment.size) - start, 0),
                "owners": get_address(table) + table.itemsize * (start % tiling.row_bytes // tiling.tile_bytes),
                "tile_row_bytes": tiling.row_bytes,
                "tiles_per_row": 0,
                "origin": 0 if start else BUFFER_ORIGIN,
            }
            self.table[number] = self.table[segment.number]
            self.table[number, [SEGMENT_FIELDS.index(name) for name in fields]] = list(fields.values())

    def set_local_copies(self, segment: Segment, local_copies: LocalCopies | None) -> None:
        segment.local_copies = local_copies
        self.table[segment.number, SEGMENT_FIELDS.index("local_copies")] = LOCAL_COPY_KINDS.index(
            local_copies.kind if local_copies else ""
        )

    def set_accessor_ranges(self, segment: Segment, accessor_ranges: AccessorRanges | None) -> None:
        segment.accessor_ranges = accessor_ranges
        self.table[segment.number, SEGMENT_FIELDS.index("accessor_ranges")] = (
            0 if accessor_ranges is None else get_address(accessor_ranges)
        )

    def allocate_timestamps(self) -> None:
        """Allocates them for every segment that kernels can access."""
        while self._without_timestamps:
            segment = self._without_timestamps.pop()
            if segment.timestamps is None:
                segment.timestamps = allocate_lazy_zeros(2 * segment.size + 8)
            for number in segment.numbers:
                timestamps = get_address(segment.timestamps) + 2 * _get_start_offset(segment, number)
                self.table[number, SEGMENT_FIELDS.index("timestamps")] = timestamps

    def free_segment(self, segment: Segment) -> None:
        self.set_layout(segment, None)
        segment.freed = True
        segment.data = np.zeros(0, np.uint8)
        segment.timestamps = None
        if segment.host_address:
            self.registered.remove(segment)
            self._list_host_ranges()

    def find_segment(self, address: int) -> Segment | None:
        """Returns the segment, live or freed, that `address` was derived from."""
        number, _ = split_words(address)
        if self.registered and number not in self.segments:  # the end of a range is a valid pointer too
            return self.find_registered(address) or self.find_registered(address - 1)
        return self.segments.get(number)

    def resolve_range(self, address: int, size: int) -> tuple[Segment, int] | None:
        """Returns the live segment that holds all `size` bytes at `address`, and their offset in it."""
        segment = self.find_segment(address)
        if segment is None or segment.freed:
            return None
        offset = segment.get_offset(address)
        return (segment, offset) if 0 <= offset <= segment.size - size else None
