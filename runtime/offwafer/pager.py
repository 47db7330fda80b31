"""Decides which bytes are on the wafer at each time, once the buffers no longer fit together.

A launch is accounted for after it has been simulated, when its accesses are known exactly. Prefetching depends only on
earlier launches and on the program's requests.

Prefetching follows the *forestall* rule of Kimbrel et al. (OSDI 1996): it begins only when a coming launch would
otherwise wait. An earlier start would evict bytes that could have stayed.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshcc.runtime.attribution import TrafficAttribution
from meshcc.runtime.memory.buffers import Buffers
from meshcc.runtime.memory.residency import Residency
from meshcc.runtime.offwafer.cache import SramCache
from meshcc.runtime.offwafer.demand import Demand, PagingSchedule
from meshcc.runtime.offwafer.forecast import Forecast, LaunchEntry
from meshcc.runtime.offwafer.page_ranges import ByteRange, PageRange, Preference
from meshcc.runtime.offwafer.ports import Direction, Ports
from meshcc.runtime.offwafer.usage import RangeUsage, compute_usage
from meshcc.runtime.planning.launch_plans import BufferTraffic, LaunchPlan, PagingCost
from meshcc.sim.memory import Segment
from meshcc.sim.network.bulk import Cost

_DENSE_ACCESS_FACTOR = 8  # a launch that accesses one byte in this many fetches all of them


class LaunchTimes(NamedTuple):
    """The times of a launch, in seconds."""

    begin: float  # when the mesh begins to start it
    start: float  # after its overhead
    end: float


class Pager:
    def __init__(self, buffers: Buffers, residency: Residency) -> None:
        self._machine = buffers.machine
        self._buffers = buffers
        self._residency = residency
        self.ports = Ports(self._machine)
        self._forecast = Forecast()
        self._cache = SramCache(residency, self.ports, self._forecast)
        self._resident_before_paging: dict[Segment, bool] = {}  # whether each buffer that a launch has used is dirty
        self._last: tuple[LaunchTimes, PagingSchedule] | None = None
        self._has_prefetched = True  # since the last launch
        self._requests: list[tuple[ByteRange, float]] = []  # for buffers without a layout, each with its time
        # The accumulated cost of accesses that went off the wafer.
        self._remote_cost_bytes: Counter[Segment] = Counter()

    @property
    def is_active(self) -> bool:
        return self._residency.is_paged or self._buffers.exceeds_sram

    # Launches.

    def record_resident_launch(self, plan: LaunchPlan) -> None:
        """Records a launch for which all buffers still fit on the wafer."""
        self._requests.clear()
        for segment in plan.buffers:
            self._resident_before_paging.setdefault(segment, False)
        self._resident_before_paging |= dict.fromkeys(plan.written, True)

    def _adopt_resident_buffers(self) -> None:
        """Adds the buffers from before paging began to the cache."""
        for segment, is_dirty in self._resident_before_paging.items():
            for page_range in (
                self._cache.page_ranges.get_ranges(segment) if segment in self._residency.footprints else ()
            ):
                self._cache.update_layout(page_range)
                self._cache.set_present(page_range, page_range.owned_bytes)
                page_range.is_dirty = is_dirty
        self._resident_before_paging.clear()

    def _build_demand(self, usage: RangeUsage, plan: LaunchPlan) -> Demand:
        """Sparsely accessed bytes are cached once their remote accesses have cost as much as fetching them."""
        segment = usage.byte_range.segment
        page_ranges = self._cache.page_ranges.find_covering(usage.byte_range)
        absent = sum(page_range.absent_bytes for page_range in page_ranges)
        self._remote_cost_bytes[segment] += _DENSE_ACCESS_FACTOR * (usage.read_bytes + usage.written_bytes) + int(
            self.ports.latency * self.ports.rate
        )
        is_worth_caching = self._remote_cost_bytes[segment] >= absent
        if is_worth_caching:
            del self._remote_cost_bytes[segment]
        relations = plan.decisions.buffers[segment.number].relations
        return Demand(usage, page_ranges, relations, is_worth_caching, usage.read_bytes, usage.written_bytes)

    def page_launch(
        self, plan: LaunchPlan, attributions: Sequence[TrafficAttribution], times: LaunchTimes
    ) -> PagingCost:
        """Returns the paging cost of a launch. `times` are its times without any wait."""
        self._adopt_resident_buffers()
        self._serve_requests()
        self._run_prefetcher()
        demands = [
            self._build_demand(usage, plan)
            for usage in compute_usage(plan, attributions, self._cache.page_ranges.round_outward)
        ]
        kept = [demand for demand in demands if demand.is_worth_caching]
        largest = max(kept, key=lambda demand: demand.size, default=None)
        signature = plan.thread_map.program.kernel.name, largest and largest.page_ranges[0].byte_range[:2]
        entry = LaunchEntry(signature, times.end - times.begin)
        number = self._forecast.record_launch(entry)
        schedule = PagingSchedule(self._cache, self.ports, plan, demands)
        start = max(times.start, schedule.fetch_resident_ranges(times.begin))
        end = schedule.compute_end_time(start, times.end - times.start)
        entry.fetched = [
            demand.usage.byte_range for demand in kept if demand.usage.read_bytes and not demand.absent_share
        ]
        for page_range in schedule.page_ranges:
            page_range.uses.append(number)
            page_range.is_requested = False
        self._last = times._replace(end=end), schedule
        self._has_prefetched = False
        return self._compute_paging_cost(end - times.end, plan, schedule)

    def _compute_paging_cost(self, delay: float, plan: LaunchPlan, schedule: PagingSchedule) -> PagingCost:
        traffic = self.ports.take_traffic()
        cycles = math.ceil(round(delay / self._machine.convert_to_seconds(1), 3))
        right, bottom = plan.thread_map.block_placement.extent
        spare = (schedule.capacity - self._cache.occupied)[:bottom, :right]
        return PagingCost(
            Cost(cycles, static_hops=traffic.word_hops.total(), ramp_words=traffic.bytes.total() // 4),
            traffic.bytes[Direction.IN],
            traffic.bytes[Direction.OUT],
            tuple(BufferTraffic("offwafer", segment, word_hops) for segment, word_hops in traffic.word_hops.items()),
            sram_bytes=self._machine.sram_bytes - int(spare.min()),
        )

    # Prefetching.

    def _find_absent_ranges(self, entry: LaunchEntry) -> Iterator[PageRange]:
        for byte_range in entry.fetched:
            if not byte_range.segment.freed:
                yield from (
                    page_range
                    for page_range in self._cache.page_ranges.find_covering(byte_range)
                    if page_range.absent_share
                )

    def _find_urgent_ranges(self) -> Iterator[tuple[PageRange, int]]:
        """Yields absent page ranges with their distances, up to the last launch that would wait without a prefetch."""
        seen: set[PageRange] = set()
        postponed: list[tuple[PageRange, int]] = []
        lateness = self.ports.latency
        for distance, entry in enumerate(self._forecast.predict_launches(), 1):
            for page_range in self._find_absent_ranges(entry):
                if page_range not in seen:
                    seen.add(page_range)
                    postponed.append((page_range, distance))
                    lateness += page_range.absent_bytes / self.ports.rate
            if lateness > 0:
                yield from postponed
                postponed.clear()
            lateness -= entry.seconds

    def _run_prefetcher(self) -> None:
        """Accounts for the prefetches during the last launch. This is computed late, so that the program's requests go
        first.
        """
        if self._has_prefetched or self._last is None:
            return
        self._has_prefetched = True
        times, schedule = self._last
        if self.ports.free_seconds >= times.end:
            return
        for page_range, distance in self._find_urgent_ranges():
            is_present = self._cache.prefetch(
                page_range, schedule.capacity, schedule.page_ranges, times.begin, distance
            )
            if not is_present or self.ports.free_seconds >= times.end:
                break

    # The program's requests.

    def prefetch(self, byte_range: ByteRange, earliest: float) -> float:
        """Returns the time at which `byte_range` is present. For a buffer without a layout, its first launch waits
        instead.
        """
        if byte_range.segment.layout is None:
            self._requests.append((byte_range, earliest))
        if byte_range.segment.layout is None or self._last is None:
            return earliest
        times, schedule = self._last
        in_use = schedule.page_ranges if earliest < times.end else set[PageRange]()
        page_ranges = self._cache.page_ranges.find_covering(byte_range)
        for page_range in page_ranges:
            page_range.is_requested = True
        for page_range in page_ranges:
            if page_range.absent_share and page_range not in in_use:
                self._cache.prefetch(page_range, schedule.capacity, in_use, max(earliest, times.begin), distance=0)
        return max(earliest, *(page_range.arrival_seconds for page_range in page_ranges))

    def _serve_requests(self) -> None:
        requests = self._requests
        self._requests = []
        for byte_range, earliest in requests:
            if not byte_range.segment.freed:
                self.prefetch(byte_range, earliest)

    def evict(self, byte_range: ByteRange, earliest: float) -> float:
        """Evicts `byte_range`, and returns the time at which that ends."""
        if self._last is None:
            return earliest
        self._run_prefetcher()
        times, _ = self._last
        page_ranges = self._cache.page_ranges.find_covering(byte_range)
        return max(
            earliest,
            *(
                self._cache.evict(page_range, page_range.present_bytes, max(earliest, times.end))
                for page_range in page_ranges
            ),
        )

    def set_preference(self, byte_range: ByteRange, preference: Preference) -> None:
        for page_range in self._cache.page_ranges.find_covering(byte_range):
            page_range.preference = preference

    def release(self, segment: Segment) -> None:
        self._run_prefetcher()
        self._cache.release(segment)
        self._resident_before_paging.pop(segment, None)
        self._remote_cost_bytes.pop(segment, None)

    # Copies and fills.

    def compute_copy_slowdown(self, size: int) -> float:
        """Returns the extra seconds of a host copy of `size` bytes, if off-wafer memory is slower than the
        host link.
        """
        return max(size / self.ports.memory_rate - self._machine.compute_host_link_seconds(size), 0)

    def transfer_absent_bytes(self, direction: Direction, segment: Segment | None, size: int, earliest: float) -> float:
        """Returns the time at which the absent part of `size` bytes of `segment` has been read or written."""
        is_written = direction is Direction.OUT
        absent = size
        if segment in self._resident_before_paging:
            self._resident_before_paging[segment] |= is_written
            absent = 0
        elif segment and self._last:
            self._run_prefetcher()
            page_ranges = self._cache.page_ranges.get_ranges(segment)
            absent = min(size, math.ceil(sum(page_range.absent_bytes for page_range in page_ranges)))
            for page_range in page_ranges:
                page_range.is_dirty |= is_written and page_range.absent_share < 1
        is_too_large = segment is None and self._buffers.used_bytes + size > self._machine.total_sram_bytes
        if not absent or not (self.is_active or is_too_large):
            return earliest
        return self.ports.reserve(direction, absent, earliest, absent / self.ports.rate)
