"""The byte ranges that a launch has accessed, from the counters of its instructions."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from meshcc.runtime.attribution import TrafficAttribution
from meshcc.runtime.offwafer.page_ranges import ByteRange
from meshcc.runtime.planning.launch_plans import LaunchPlan
from meshcc.sim.memory import Segment
from meshcc.sim.target.addresses import make_pointer


@dataclass(frozen=True)
class RangeUsage:
    byte_range: ByteRange  # from the lowest address to the highest
    read_bytes: int  # bytes, with each access counted
    written_bytes: int
    reply_count: int  # the accesses for which a thread waits

    def merge(self, other: RangeUsage) -> RangeUsage:
        """Returns the union with `other`, which starts no earlier."""
        byte_range = self.byte_range._replace(end=max(self.byte_range.end, other.byte_range.end))
        return RangeUsage(
            byte_range,
            self.read_bytes + other.read_bytes,
            self.written_bytes + other.written_bytes,
            self.reply_count + other.reply_count,
        )

    @property
    def overwritten_bytes(self) -> int:
        """The bytes whose old values the launch does not need."""
        return 0 if self.read_bytes else min(self.written_bytes, self.byte_range.size)


def _find_byte_ranges(lowest: int, end: int, buffers: Sequence[Segment]) -> Iterator[ByteRange]:
    """Yields the parts of `buffers`, which are sorted by address, between `lowest` and `end`."""
    first = bisect.bisect_right(buffers, lowest, key=lambda segment: make_pointer(segment.number) + segment.size)
    for segment in buffers[first:]:
        base = make_pointer(segment.number)
        if base >= end:
            return
        if segment.size:
            yield ByteRange(segment, max(lowest - base, 0), min(end - base, segment.size))


def _compute_instruction_usage(attribution: TrafficAttribution, buffers: Sequence[Segment]) -> Iterator[RangeUsage]:
    """An instruction that reaches several buffers is assumed to access its whole address range uniformly."""
    access = attribution.access
    assert access
    byte_ranges = list(_find_byte_ranges(attribution.lowest, attribution.highest + access.size, buffers))
    size = sum(byte_range.size for byte_range in byte_ranges)
    for byte_range in byte_ranges:
        runs = -(-attribution.executions * byte_range.size // size)
        yield RangeUsage(
            byte_range,
            read_bytes=0 if access.kind == "st" else runs * access.size,
            written_bytes=runs * access.size if access.writes else 0,
            reply_count=runs if access.reply_words else 0,
        )


def compute_usage(
    plan: LaunchPlan, attributions: Sequence[TrafficAttribution], round_outward: Callable[[ByteRange], ByteRange]
) -> list[RangeUsage]:
    """Returns the usage of a launch, as ranges that do not overlap even after `round_outward`."""
    on_mesh = [segment for segment in plan.buffers if segment.layout and not segment.layout.host_latency]
    on_mesh.sort(key=lambda segment: segment.number)
    unmerged = [
        usage
        for attribution in attributions
        if attribution.access
        for usage in _compute_instruction_usage(attribution, on_mesh)
    ]
    for words in plan.replication.nearby:
        if not words.relations:  # every PE gets the whole buffer
            size = words.segment.size
            unmerged.append(
                RangeUsage(ByteRange(words.segment, 0, size), read_bytes=size, written_bytes=0, reply_count=0)
            )
    by_segment: dict[Segment, list[RangeUsage]] = defaultdict(list)
    for usage in sorted(unmerged, key=lambda usage: usage.byte_range.start):
        earlier = by_segment[usage.byte_range.segment]
        if earlier and round_outward(usage.byte_range).start < round_outward(earlier[-1].byte_range).end:
            earlier[-1] = earlier[-1].merge(usage)
        else:
            earlier.append(usage)
    return [usage for usages in by_segment.values() for usage in usages]
