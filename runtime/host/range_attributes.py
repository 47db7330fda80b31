"""What cudaMemAdvise and cudaMemPrefetchAsync have set for the pages of managed buffers."""

import mmap
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from meshcc.runtime.offwafer.page_ranges import ByteRange
from meshcc.sim.memory import Segment

INVALID_DEVICE = -2  # also the value of an attribute that is not set


class RangeAttribute(IntEnum):
    """As cudaMemRangeAttribute. Each value is a device number."""

    READ_MOSTLY = 1
    PREFERRED_LOCATION = 2
    ACCESSED_BY_DEVICE = 3
    LAST_PREFETCH_LOCATION = 4
    ACCESSED_BY_HOST = -3  # CUDA lists it with ACCESSED_BY_DEVICE


class RangeAttributes:
    def __init__(self) -> None:
        self._values: dict[Segment, dict[RangeAttribute, NDArray[np.int8]]] = {}

    def _get_pages(self, extent: ByteRange, attribute: RangeAttribute) -> NDArray[np.int8]:
        values = self._values.setdefault(extent.segment, {})
        if attribute not in values:
            values[attribute] = np.full(extent.segment.size // mmap.PAGESIZE + 1, INVALID_DEVICE, np.int8)
        _, start, end = extent
        return values[attribute][start // mmap.PAGESIZE : (end + mmap.PAGESIZE - 1) // mmap.PAGESIZE]

    def set_value(self, extent: ByteRange, attribute: RangeAttribute, device: int) -> None:
        self._get_pages(extent, attribute)[:] = device

    def get_value(self, extent: ByteRange, attribute: RangeAttribute) -> int:
        """Returns INVALID_DEVICE unless all pages agree."""
        pages = self._get_pages(extent, attribute)
        return int(pages[0]) if (pages == pages[0]).all() else INVALID_DEVICE

    def release(self, segment: Segment) -> None:
        self._values.pop(segment, None)
