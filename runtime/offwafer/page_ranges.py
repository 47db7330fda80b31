"""Cuts buffers into *page ranges*, at the ends of what launches access. Each range is paged by itself.

One buffer can thus hold the weights of many layers, and a launch needs only its own.
"""

import bisect
import itertools
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from meshcc.runtime.memory.residency import Footprint, count_bytes_per_pe
from meshcc.sim.memory import Int64Array, Segment
from meshcc.sim.target.machine import Machine

_MAX_PAGE_RANGES = 512  # of a buffer
_MIN_BYTES_PER_PE = 64  # of a page range that covers the whole mesh


class Preference(IntEnum):
    """Where the program prefers a page range. The highest value is evicted first."""

    WAFER = 0
    NONE = 1
    OFF_WAFER = 2


class ByteRange(NamedTuple):
    """Some bytes of a buffer."""

    segment: Segment
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def _make_empty_map() -> Int64Array:
    return np.zeros((1, 1), np.int64)


@dataclass(eq=False)
class PageRange:
    byte_range: ByteRange
    owned_bytes: Int64Array = field(default_factory=_make_empty_map)  # by row and column of the owner PE
    present_bytes: Int64Array = field(default_factory=_make_empty_map)  # those of them that are in SRAM now
    absent_share: float = 1.0
    layout_key: object = None  # of the layout that `owned_bytes` was computed from
    arrival_seconds: float = 0.0  # when the last of the present bytes arrives
    is_dirty: bool = False  # its copy off the wafer is out of date
    is_requested: bool = False  # by a prefetch, and not used since
    preference: Preference = Preference.NONE
    uses: list[int] = field(default_factory=list[int])  # the numbers of the launches

    @property
    def absent_bytes(self) -> float:
        return self.absent_share * self.byte_range.size


def count_owned_bytes(byte_range: ByteRange, footprint: Footprint) -> Int64Array:
    """Returns the bytes of `byte_range` on each PE. A tile that extends beyond it counts proportionally."""
    if byte_range.size == byte_range.segment.size:
        return footprint.bytes_per_pe
    layout = footprint.layout
    tiling = layout.tiling
    first = byte_range.start // tiling.tile_row_bytes * tiling.tiles_per_row
    last = -(-byte_range.end // tiling.tile_row_bytes) * tiling.tiles_per_row
    tiles = None if tiling.is_word_granular else np.arange(first, last)
    owned_bytes = count_bytes_per_pe(layout.coords[first:last], tiling, layout.extent, tiles)
    return np.ceil(owned_bytes * (byte_range.size / owned_bytes.sum())).astype(np.int64)


def _split_range(page_range: PageRange, offset: int) -> PageRange:
    """Splits `page_range` at `offset` and returns the upper part. Both keep the distribution of the whole for now."""
    whole = page_range.byte_range
    share = (whole.end - offset) / whole.size
    present_bytes = (page_range.present_bytes * share).astype(np.int64)
    owned_bytes = np.maximum(present_bytes, (page_range.owned_bytes * share).astype(np.int64))
    upper = replace(
        page_range,
        byte_range=whole._replace(start=offset),
        owned_bytes=owned_bytes,
        present_bytes=present_bytes,
        uses=list(page_range.uses),
    )
    page_range.byte_range = whole._replace(end=offset)
    page_range.present_bytes = page_range.present_bytes - present_bytes
    page_range.owned_bytes = np.maximum(page_range.present_bytes, page_range.owned_bytes - owned_bytes)
    page_range.layout_key = upper.layout_key = None
    return upper


class PageRanges:
    def __init__(self, machine: Machine) -> None:
        self._min_bytes = _MIN_BYTES_PER_PE * machine.pe_count
        self._by_segment: dict[Segment, list[PageRange]] = {}  # in order

    def __iter__(self) -> Iterator[PageRange]:
        return itertools.chain.from_iterable(self._by_segment.values())

    def get_ranges(self, segment: Segment) -> list[PageRange]:
        if segment not in self._by_segment:
            self._by_segment[segment] = [PageRange(ByteRange(segment, 0, segment.size))]
        return self._by_segment[segment]

    def remove(self, segment: Segment) -> list[PageRange]:
        return self._by_segment.pop(segment, [])

    def round_outward(self, byte_range: ByteRange) -> ByteRange:
        """Returns `byte_range` extended to the granularity of page ranges."""
        segment = byte_range.segment
        step = max(self._min_bytes, -(-segment.size // _MAX_PAGE_RANGES))
        return ByteRange(segment, byte_range.start // step * step, min(-(-byte_range.end // step) * step, segment.size))

    def find_covering(self, byte_range: ByteRange) -> list[PageRange]:
        segment, start, end = self.round_outward(byte_range)
        page_ranges = self.get_ranges(segment)
        first = self._cut_at(page_ranges, start)
        return page_ranges[first : self._cut_at(page_ranges, end)]

    @staticmethod
    def _cut_at(page_ranges: list[PageRange], offset: int) -> int:
        """Returns the index of the page range that starts at `offset`, splitting one if necessary."""
        index = bisect.bisect_right(page_ranges, offset, key=lambda page_range: page_range.byte_range.end)
        if index < len(page_ranges) and page_ranges[index].byte_range.start < offset:
            page_ranges.insert(index + 1, _split_range(page_ranges[index], offset))
            return index + 1
        return index
