"""Pages in what one launch needs, and computes the delay that this adds.

What fits is fetched to its owner PEs before the launch starts, and stays. The rest passes in chunks through a
double-buffered *staging buffer* in SRAM while the launch runs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meshcc.runtime.offwafer.cache import SramCache, view_rectangle
from meshcc.runtime.offwafer.chunks import estimate_port_share
from meshcc.runtime.offwafer.page_ranges import PageRange
from meshcc.runtime.offwafer.ports import Direction, Ports
from meshcc.runtime.offwafer.usage import RangeUsage
from meshcc.runtime.planning.launch_plans import LaunchPlan
from meshcc.sim.mapping.relations import Relation
from meshcc.sim.memory import Int64Array

_CAPACITY_PER_STAGING_BUFFER = 8


@dataclass(eq=False)
class Demand:
    usage: RangeUsage
    page_ranges: list[PageRange]
    relations: Sequence[Relation]  # of the whole buffer
    is_worth_caching: bool  # otherwise the launch uses so little that each access goes off the wafer
    # The bytes that would cross the ports if none of it were on the wafer.
    bytes_in: float
    bytes_out: float

    @property
    def size(self) -> int:
        return sum(page_range.byte_range.size for page_range in self.page_ranges)

    @property
    def absent_share(self) -> float:
        return sum(page_range.absent_bytes for page_range in self.page_ranges) / self.size

    @property
    def is_predictable(self) -> bool:
        """Whether the access descriptors give its addresses, so that no thread has to request a word and wait."""
        return bool(self.relations) and all(relation.is_resolved for relation in self.relations)


class PagingSchedule:
    """The paging of one launch. Times are in seconds."""

    def __init__(self, cache: SramCache, ports: Ports, plan: LaunchPlan, demands: Sequence[Demand]) -> None:
        self._cache = cache
        self._ports = ports
        self._thread_map = plan.thread_map
        self._machine = plan.thread_map.program.machine
        self._demands = demands
        self._cached_demands = [demand for demand in demands if demand.is_worth_caching]
        self.page_ranges = {page_range for demand in self._cached_demands for page_range in demand.page_ranges}
        self.capacity: Int64Array = np.full_like(cache.occupied, self._machine.sram_bytes)  # for the parts, on each PE
        right, bottom = plan.thread_map.block_placement.extent
        self.capacity[:bottom, :right] -= plan.kernel_bytes
        for words in plan.replication.nearby:
            self.capacity[:bottom, :right] -= words.held
        self._staging_bytes = max(int(self.capacity.min()) // _CAPACITY_PER_STAGING_BUFFER, 8)

    def _reserve_staging_buffer(self) -> None:
        """Reserves it on the PEs that cannot hold everything. Demands that save the most traffic per byte are cached
        first.
        """
        requested_bytes = np.zeros_like(self.capacity)
        for page_range in self.page_ranges:
            view_rectangle(requested_bytes, page_range.owned_bytes)[:] += page_range.owned_bytes
        is_over_capacity = requested_bytes > self.capacity
        if not is_over_capacity.any():
            return
        self.capacity = np.maximum(self.capacity - is_over_capacity * self._staging_bytes, 0)
        chunk_bytes = self._staging_bytes // 2 * int(is_over_capacity.sum()) // len(self._cached_demands)
        for demand in self._cached_demands:
            reads = [relation for relation in demand.relations if relation.is_synchronizing or not relation.writes]
            writes = [relation for relation in demand.relations if relation.writes]
            demand.bytes_in = self._estimate_port_bytes(demand.usage, demand.usage.read_bytes, reads, chunk_bytes)
            demand.bytes_out = self._estimate_port_bytes(demand.usage, demand.usage.written_bytes, writes, chunk_bytes)
        self._cached_demands.sort(
            key=lambda demand: (-round((demand.bytes_in + demand.bytes_out) / demand.size), demand.absent_share)
        )

    def _estimate_port_bytes(
        self, usage: RangeUsage, moved: int, relations: Sequence[Relation], chunk_bytes: int
    ) -> float:
        once = min(moved, usage.byte_range.size)
        return (
            max(moved * estimate_port_share(relations, self._thread_map, chunk_bytes), once) if moved > once else once
        )

    def fetch_resident_ranges(self, earliest: float) -> float:
        """Returns the time at which the launch can start."""
        cache = self._cache
        for page_range in self.page_ranges:
            cache.update_layout(page_range)
        self._reserve_staging_buffer()
        left = self.capacity.copy()
        limit = self.capacity.copy()
        missing: dict[PageRange, Int64Array] = {}
        ready = 0.0
        for page_range in (page_range for demand in self._cached_demands for page_range in demand.page_ranges):
            kept = np.clip(view_rectangle(left, page_range.owned_bytes), 0, page_range.owned_bytes)
            view_rectangle(left, kept)[:] -= kept
            ready = max(ready, cache.evict(page_range, np.maximum(page_range.present_bytes - kept, 0), earliest))
            cache.prefill(page_range, kept, limit)
            missing[page_range] = kept - page_range.present_bytes
            view_rectangle(limit, kept)[:] -= missing[page_range]
        ready = max(ready, cache.evict_to_limit(limit, self.page_ranges, earliest))
        for demand in self._cached_demands:
            for page_range in demand.page_ranges:
                cache.fetch(
                    page_range, missing[page_range], earliest, share=1 - demand.usage.overwritten_bytes / demand.size
                )
        for demand in self._demands:
            for page_range in demand.page_ranges:
                page_range.is_dirty |= bool(demand.usage.written_bytes) and page_range.absent_share < 1
                ready = max(ready, page_range.arrival_seconds)
        return ready

    def _distribute_bytes(self, demand: Demand, size: float) -> Int64Array:
        """Distributes `size` bytes over the owners of the absent part of `demand`, or else over the threads."""
        if demand.is_worth_caching and demand.is_predictable:
            weights = np.sum(
                [page_range.owned_bytes - page_range.present_bytes for page_range in demand.page_ranges], axis=0
            )
        else:
            weights = np.ones(self._thread_map.block_placement.extent[::-1], np.int64)
        cumulative_bytes = np.round(weights.cumsum() * (size / max(int(weights.sum()), 1))).astype(np.int64)
        return np.diff(cumulative_bytes, prepend=0).reshape(weights.shape)

    def compute_end_time(self, start: float, seconds: float) -> float:
        """Returns the end of a launch that would take `seconds` with all its bytes on the wafer."""
        ports = self._ports
        absent = [demand for demand in self._demands if demand.absent_share]
        if not absent:
            return start + seconds
        begun = max(ports.free_seconds, start)
        passing = np.zeros_like(self.capacity)
        arrived = start
        for direction in Direction:
            for demand in absent:
                size = demand.bytes_in if direction is Direction.IN else demand.bytes_out
                on_pes = self._distribute_bytes(demand, size * demand.absent_share)
                view_rectangle(passing, on_pes)[:] += on_pes
                arrived = max(arrived, ports.transfer(direction, demand.usage.byte_range.segment, on_pes, start))
        chunk_count = max(math.ceil(2 * int(passing.max()) / self._staging_bytes), 1)
        barriers = (chunk_count - 1) * self._machine.compute_barrier_cycles(*self._thread_map.block_placement.extent)
        misses = sum(demand.usage.reply_count * demand.absent_share for demand in absent if not demand.is_predictable)
        pe_count = len(self._thread_map.block_placement.origins) * self._thread_map.threads.threads_per_block
        working = seconds + self._machine.convert_to_seconds(barriers) + math.ceil(misses / pe_count) * ports.latency
        not_overlapped = min(working, max(arrived - begun, 0)) / chunk_count
        return max(begun + working, arrived) + not_overlapped
