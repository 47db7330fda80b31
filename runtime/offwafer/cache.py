"""The SRAM as a cache of off-wafer memory: which bytes of each page range are on each PE, and which are evicted.

The range whose next use is farthest is evicted first, as in Belady's rule. Among those with no predicted use, the most
recently used goes first. A cyclic sweep then finds its start still resident, where LRU would have kept only its end.
"""

from collections.abc import Collection, Iterator

import numpy as np

from meshcc.runtime.memory.residency import Residency
from meshcc.runtime.offwafer.forecast import Forecast
from meshcc.runtime.offwafer.page_ranges import PageRange, PageRanges, Preference, count_owned_bytes
from meshcc.runtime.offwafer.ports import Direction, Ports
from meshcc.sim.memory import Int64Array, Segment


def view_rectangle(mesh: Int64Array, rectangle: Int64Array) -> Int64Array:
    """Returns the part of `mesh`, an array for all PEs, that `rectangle` covers."""
    bottom, right = rectangle.shape
    return mesh[:bottom, :right]


class SramCache:
    def __init__(self, residency: Residency, ports: Ports, forecast: Forecast) -> None:
        self._residency = residency
        self._ports = ports
        self._forecast = forecast
        self.page_ranges = PageRanges(residency.machine)
        self.occupied: Int64Array = np.zeros_like(residency.bytes_per_pe)
        self._is_filling = True  # nothing has been evicted yet

    def set_present(self, page_range: PageRange, present: Int64Array) -> None:
        view_rectangle(self.occupied, page_range.present_bytes)[:] -= page_range.present_bytes
        view_rectangle(self.occupied, present)[:] += present
        page_range.present_bytes = present
        page_range.absent_share = 1 - int(present.sum()) / max(int(page_range.owned_bytes.sum()), 1)

    def update_layout(self, page_range: PageRange) -> None:
        """Makes `page_range` follow the layout of its buffer. The planner has charged for any redistribution."""
        footprint = self._residency.footprints[page_range.byte_range.segment]
        if page_range.layout_key is not footprint.layout.key:
            page_range.layout_key = footprint.layout.key
            page_range.owned_bytes = count_owned_bytes(page_range.byte_range, footprint)
            self.set_present(page_range, (page_range.owned_bytes * (1 - page_range.absent_share)).astype(np.int64))

    def prefill(self, page_range: PageRange, requested_bytes: Int64Array, limit: Int64Array) -> None:
        """Until the first eviction, host copies are assumed to have put a new `page_range` wherever it fits."""
        if self._is_filling and not page_range.uses:
            spare = np.clip(
                view_rectangle(limit - self.occupied, requested_bytes), 0, requested_bytes - page_range.present_bytes
            )
            self.set_present(page_range, page_range.present_bytes + spare)

    def fetch(self, page_range: PageRange, added_bytes: Int64Array, earliest: float, share: float = 1.0) -> None:
        """Fetches `added_bytes`, of which only `share` crosses the ports, since the launch overwrites the rest."""
        crossing = np.ceil(added_bytes * share).astype(np.int64)
        page_range.arrival_seconds = max(
            page_range.arrival_seconds,
            self._ports.transfer(Direction.IN, page_range.byte_range.segment, crossing, earliest),
        )
        self.set_present(page_range, page_range.present_bytes + added_bytes)

    def evict(self, page_range: PageRange, evicted_bytes: Int64Array, earliest: float) -> float:
        """Evicts `evicted_bytes` of `page_range`, and returns the time at which their space is free."""
        if not evicted_bytes.any():
            return 0.0
        self._is_filling = False
        self.set_present(page_range, page_range.present_bytes - evicted_bytes)
        if not page_range.is_dirty:
            return 0.0
        page_range.is_dirty = page_range.absent_share < 1
        self._ports.transfer(Direction.OUT, page_range.byte_range.segment, evicted_bytes, earliest)
        return self._ports.free_seconds

    def _iterate_victims(self, pinned: Collection[PageRange], nearest: float | None) -> Iterator[PageRange]:
        def get_eviction_key(page_range: PageRange) -> tuple[Preference, float, bool, list[int]]:
            return (
                page_range.preference,
                self._forecast.predict_next_use(page_range),
                len(page_range.uses) == 1,
                page_range.uses[-1:],
            )

        candidates = [
            page_range for page_range in self.page_ranges if page_range.absent_share < 1 and page_range not in pinned
        ]
        for page_range in sorted(candidates, key=get_eviction_key, reverse=True):
            is_protected = page_range.preference is Preference.WAFER or self._forecast.predict_next_use(page_range) <= (
                nearest or 0
            )
            if nearest is None or not is_protected:
                yield page_range

    def evict_to_limit(
        self, limit: Int64Array, pinned: Collection[PageRange], earliest: float, nearest: float | None = None
    ) -> float:
        """Evicts until no PE exceeds `limit`, as far as possible, and returns the time at which that ends.

        With `nearest`, it keeps what is needed within that many launches, and what the program prefers on the wafer.
        """
        excess = np.maximum(self.occupied - limit, 0)
        end_seconds = 0.0
        if not excess.any():
            return end_seconds
        for page_range in self._iterate_victims(pinned, nearest):
            evicted_bytes = np.minimum(page_range.present_bytes, view_rectangle(excess, page_range.present_bytes))
            end_seconds = max(end_seconds, self.evict(page_range, evicted_bytes, earliest))
            view_rectangle(excess, evicted_bytes)[:] -= evicted_bytes
            if not excess.any():
                break
        return end_seconds

    def prefetch(
        self,
        page_range: PageRange,
        capacity: Int64Array,
        pinned: Collection[PageRange],
        earliest: float,
        distance: float,
    ) -> bool:
        """Fetches as much of `page_range` as fits by evicting only what is needed later. Returns whether all of it is
        present.
        """
        self.update_layout(page_range)
        self.prefill(page_range, page_range.owned_bytes, capacity)
        missing = page_range.owned_bytes - page_range.present_bytes
        limit = capacity.copy()
        view_rectangle(limit, missing)[:] -= missing
        self.evict_to_limit(limit, {*pinned, page_range}, earliest, nearest=distance)
        self.fetch(page_range, np.clip(view_rectangle(capacity - self.occupied, missing), 0, missing), earliest)
        return not page_range.absent_share

    def release(self, segment: Segment) -> None:
        for page_range in self.page_ranges.remove(segment):
            self._is_filling &= page_range.absent_share == 1
            view_rectangle(self.occupied, page_range.present_bytes)[:] -= page_range.present_bytes
