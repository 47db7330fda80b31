"""Compares a run with its lower bound, and suggests what the user could change.

Each rule yields suggestions with the time that they could save. Equal suggestions add up, and the largest are shown.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from meshcc.runtime.accounting import LaunchRecord, format_si, get_attributions
from meshcc.runtime.attribution import AccessKind, TrafficAttribution
from meshcc.runtime.context import Context
from meshcc.runtime.observers.remarks import group_by_kernel
from meshcc.runtime.planning.decisions import RejectionReason, RemoteAccessReason
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape

MAX_SUGGESTIONS = 3
_MIN_SHARE = 0.1  # of the time of all launches, below which a suggestion about a kernel is dropped
_SMALL_GRID_SHARE = 1 / 8  # of the mesh
_MIN_CONTENDING_THREADS = 32  # at one word
_MANY_CALLS = 8
_BUSY_PORTS_SHARE = 0.75  # of the time of all launches
_MAX_ASPECT_RATIO = 64  # the length of a block over its width


class Suggestion(NamedTuple):
    seconds: float  # that it could save
    text: str


def _format_location(attribution: TrafficAttribution) -> str:
    return f"{attribution.access_site.file}:{attribution.access_site.line}"


class _KernelAdvisor:
    """The launches of one kernel, and the rules about them."""

    def __init__(self, machine: Machine, records: Sequence[LaunchRecord]) -> None:
        self._machine = machine
        self._records = records
        self._name = records[0].kernel
        self._longest = max(records, key=lambda record: record.cycles)
        self._cycles = sum(record.cycles for record in records)

    @cached_property
    def _split(self) -> dict[str, float]:
        splits = [record.cycle_split for record in self._records]
        return {part: math.fsum(split[part] for split in splits) for part in splits[0]}

    @cached_property
    def _word_hops(self) -> Counter[TrafficAttribution]:
        word_hops = Counter[TrafficAttribution]()
        for record in self._records:
            for attribution in get_attributions(record):
                word_hops[attribution] += attribution.word_hops
        return word_hops

    def _make_suggestion(self, cycles: float, text: str) -> Suggestion:
        return Suggestion(cycles * self._machine.convert_to_seconds(1), text)

    def suggest_changes(self) -> Iterator[Suggestion]:
        yield from self._check_grid_size()
        yield from self._check_launch_overhead()
        yield from self._check_redistribution()
        yield from self._check_remote_accesses()

    def _check_grid_size(self) -> Iterator[Suggestion]:
        """More PEs take longer to start, so this fires only if a thread's work exceeds the start of the whole mesh."""
        machine = self._machine
        longest = self._longest
        work = longest.cycle_split["compute"]
        is_small = longest.pes_used <= _SMALL_GRID_SHARE * machine.pe_count
        if is_small and work > machine.compute_barrier_cycles(machine.width, machine.height):
            finding = f"{self._name} uses {longest.pes_used:,} of {machine.pe_count:,} PEs, each for {work:,.0f} cycles"
            yield self._make_suggestion(
                self._split["compute"], f"{finding}. Launch more threads, with less work for each."
            )

    def _check_launch_overhead(self) -> Iterator[Suggestion]:
        overhead = sum(record.overhead_cycles for record in self._records)
        if len(self._records) >= _MANY_CALLS and overhead > self._cycles:
            finding = f"Starting {self._name} {len(self._records):,} times takes longer than running it"
            yield self._make_suggestion(
                overhead, f"{finding}. Do more in each launch, for example with the loop in the kernel."
            )

    def _check_redistribution(self) -> Iterator[Suggestion]:
        moves = Counter(
            {
                attribution: hops
                for attribution, hops in self._word_hops.items()
                if attribution.access_kind is AccessKind.MOVED
            }
        )
        for attribution, hops in moves.items():
            yield self._make_suggestion(
                self._split["layout_move"] * hops / moves.total(), _suggest_one_layout(attribution)
            )

    def _check_remote_accesses(self) -> Iterator[Suggestion]:
        """Attributes the cycles in which the average PE does not compute to remote accesses, by their word-hops."""
        lost = sum(self._split[part] for part in ("memory", "link", "barrier", "idle"))
        remote = {
            attribution: hops + attribution.executions
            for attribution, hops in self._word_hops.items()
            if attribution.access_kind is AccessKind.REMOTE
        }
        total = sum(remote.values())
        for attribution, weight in remote.items():
            if remedy := self._find_remedy(attribution):
                yield self._make_suggestion(lost * weight / total, remedy)

    def _count_contending_threads(self, attribution: TrafficAttribution) -> int:
        """Returns how many threads access one word, if all of a block's threads access the same; otherwise 1."""
        blocks = math.prod(self._longest.grid)
        threads = math.prod(self._longest.block)
        if attribution.is_shared:
            return min(threads, attribution.executions // blocks) if attribution.lowest == attribution.highest else 1
        if attribution.lowest == attribution.highest:
            return min(threads * blocks, attribution.executions)
        if attribution.decision and attribution.decision.has_uniform_access:
            return min(attribution.decision.max_sharer_count, attribution.executions)
        return 1

    def _find_remedy(self, attribution: TrafficAttribution) -> str | None:
        name = f"'{attribution.access_site.buffer}'"
        location = _format_location(attribution)
        if RemoteAccessReason.HOST in attribution.reasons:
            return f"{self._name} reaches {name} over the host link. Copy it to memory from cudaMalloc first."
        if RemoteAccessReason.EARLIER_LAYOUT in attribution.reasons:
            return _suggest_one_layout(attribution)
        if RemoteAccessReason.NO_DESCRIPTORS in attribution.reasons:
            return (
                "The image has no complete access descriptors. "
                "Compile it again with -O2, and with the pass layout-hints."
            )
        thread_count = self._count_contending_threads(attribution)
        is_one_per_block = not attribution.is_shared and thread_count <= math.prod(self._longest.grid)
        if attribution.verb != "store" and thread_count >= _MIN_CONTENDING_THREADS and not is_one_per_block:
            finding = (
                f"{location}: {thread_count:,} threads queue at one word of {name}, and its PE serves one at a time"
            )
            return f"{finding}. {_suggest_collective(attribution, self._longest.block)}"
        if (
            attribution.verb == "load"
            and RejectionReason.SYNCHRONIZING in attribution.reasons
            and attribution.access
            and attribution.access.is_synchronizing
        ):
            finding = f"{location}: loads of {name} are volatile, so each goes to its word's owner PE"
            return f"{finding}. If no thread waits on {name}, drop `volatile`, and a replica can serve them."
        return None


def _suggest_one_layout(attribution: TrafficAttribution) -> str:
    name = attribution.access_site.buffer
    finding = f"Launches prefer '{name}' in different layouts, so it moves or is reached across the mesh"
    return f"{finding}. Give each element to the same thread in all of them."


def _suggest_collective(attribution: TrafficAttribution, block: Shape) -> str:
    """A kernel that calls <mesh.h> keeps its block's shape on the mesh, so an oblong `block` should become square."""
    remedy = "Combine a block's values with mesh_allreduce from <mesh.h>, and let one thread make the atomic."
    if attribution.verb == "load":
        remedy = "Let one thread of a block load it, and pass it on with mesh_broadcast from <mesh.h>."
    is_oblong = max(block) ** 2 > _MAX_ASPECT_RATIO * math.prod(block)
    return f"{remedy} Make the block square for that." if is_oblong else remedy


def _check_copies(context: Context) -> Iterator[Suggestion]:
    """The first copy in and the last copy out are unavoidable, so this fires only with more than two."""
    copies = [copy for copy in context.copies.records if copy.kind in ("to_device", "to_host")]
    seconds = math.fsum(copy.seconds for copy in copies)
    if len(copies) <= 2 or 2 * seconds <= context.seconds:
        return
    share = min(seconds / context.seconds, 1)
    size = format_si(sum(copy.bytes for copy in copies), "B")
    finding = f"{len(copies):,} copies of {size} in all take {share:.0%} of the time"
    remedy = "Keep the data on the device between launches, and copy only what the host needs."
    latency_us = context.machine.copy_latency_us
    if 2 * len(copies) * latency_us * 1e-6 > seconds:
        remedy = f"Each takes {format_si(latency_us * 1e-6, 's')} to start, so make fewer and larger ones."
    yield Suggestion(seconds, f"{finding}. {remedy}")


def _check_offwafer_waits(context: Context, min_seconds: float) -> Iterator[Suggestion]:
    """Ports that are always busy need less traffic, and idle ones need prefetching."""
    launches = context.launches
    waited = context.machine.convert_to_seconds(sum(record.offwafer["cycles"] for record in launches))
    if not waited or waited < min_seconds:
        return
    transfers = context.offwafer_transfers
    running = math.fsum(record.seconds for record in launches)
    size = format_si(sum(transfer.bytes for transfer in transfers), "B")
    finding = f"Launches spend {waited / running:.0%} of their time waiting for off-wafer memory, which moves {size}"
    remedy = (
        "Use smaller types, or do more with each byte while it is on the wafer, for example with a batch of inputs."
    )
    if math.fsum(transfer.seconds for transfer in transfers) < _BUSY_PORTS_SHARE * running:
        remedy = (
            "Its ports are often idle. Ask for the next launch's data with cudaMemPrefetchAsync in another stream, "
            "and keep what is indexed indirectly small enough for the wafer."
        )
    yield Suggestion(waited, f"{finding}. {remedy}")


def compute_advice(context: Context) -> list[str]:
    kernels = group_by_kernel(context.launches)
    cycles = sum(record.cycles + record.overhead_cycles for records in kernels.values() for record in records)
    min_seconds = _MIN_SHARE * context.machine.convert_to_seconds(cycles)
    seconds_by_text: dict[str, float] = defaultdict(float)
    for records in kernels.values():
        for suggestion in _KernelAdvisor(context.machine, records).suggest_changes():
            seconds_by_text[suggestion.text] += suggestion.seconds
    suggestions = [Suggestion(seconds, text) for text, seconds in seconds_by_text.items() if seconds >= min_seconds]
    suggestions += (*_check_copies(context), *_check_offwafer_waits(context, min_seconds))
    return [suggestion.text for suggestion in sorted(suggestions, reverse=True)[:MAX_SUGGESTIONS]]


def compare_with_lower_bound(records: Sequence[LaunchRecord]) -> str:
    """Returns a sentence that compares the cycles of `records`, the launches of one kernel, with their lower bound."""
    cycles = sum(record.cycles for record in records)
    lower_bound = sum(record.floor_cycles for record in records)
    times = f"{cycles / lower_bound:,.1f}" if cycles < 10 * lower_bound else f"{cycles / lower_bound:,.0f}"
    caveat = "" if any(record.flops for record in records) else ", which leaves out integer arithmetic"
    return f"{records[0].kernel} takes {cycles:,} cycles, {times} times its lower bound of {lower_bound:,}{caveat}."


def format_advice(context: Context, max_kernels: int) -> Iterator[str]:
    yield from map(compare_with_lower_bound, list(group_by_kernel(context.launches).values())[:max_kernels])
    if suggestions := compute_advice(context):
        yield "What to try:"
        yield from (f"  {number}. {text}" for number, text in enumerate(suggestions, 1))
