"""Lower bounds of a launch under any mapping: cycles on the mesh, and bytes of memory."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from meshcc.runtime.attribution import AccessKind, TrafficAttribution
from meshcc.sim.program import Program
from meshcc.sim.target.machine import Machine

_OPERANDS_IN_MEMORY = 3  # of a vector beat: it reads two, and writes one


def compute_peak_flops(machine: Machine, has_halves: bool) -> int:
    """Returns them per PE and cycle. A multiply-add counts as two."""
    single = max(2 * machine.simd_f32_multiply, machine.simd_f32_add)
    return max(single, 2 * machine.simd_f16, 2 * machine.simd_mixed) if has_halves else single


def _compute_peak_words(machine: Machine) -> int:
    """Returns the words that a core can read and write per cycle."""
    halves = max(machine.simd_f16, machine.simd_i16, machine.simd_mixed)
    words = max(machine.simd_move, machine.simd_f32_add, machine.simd_f32_multiply, math.ceil(halves / 2))
    return _OPERANDS_IN_MEMORY * words


def _measure_union(spans: Iterable[tuple[int, int]]) -> int:
    total = 0
    reached = 0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def count_touched_bytes(attributions: Iterable[TrafficAttribution]) -> int:
    """Sums, per buffer, the bytes from each instruction's lowest address to its highest, or those moved if fewer.

    An instruction that accesses several buffers is omitted.
    """
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    max_bytes: dict[int, int] = defaultdict(int)
    for attribution in attributions:
        if attribution.access and not attribution.is_shared and attribution.is_in_one_segment:
            end = attribution.highest + attribution.access.size
            spans[attribution.segment].append((attribution.lowest, end))
            max_bytes[attribution.segment] += min(
                attribution.executions * attribution.access.size, end - attribution.lowest
            )
    return sum(min(_measure_union(spans[segment]), max_bytes[segment]) for segment in spans)


def _compute_radius(pe_count: int) -> int:
    """Returns the radius of the smallest diamond of `pe_count` PEs. Radius r holds 2 r (r + 1) + 1."""
    return math.ceil((math.sqrt(2 * pe_count - 1) - 1) / 2)


def _bound_sharer_hops(attributions: Sequence[TrafficAttribution], waves: int) -> Iterator[int]:
    """A word has one owner PE, and each thread that shares it has its own PE. A cached replica needs no hops."""
    filled = {
        attribution.decision
        for attribution in attributions
        if attribution.access_kind is AccessKind.REPLICA and attribution.word_hops
    }
    for attribution in attributions:
        is_kept = attribution.access_kind is AccessKind.REPLICA and attribution.decision not in filled
        if (
            attribution.decision
            and attribution.executions
            and attribution.access_kind is not AccessKind.LOCAL
            and not is_kept
        ):
            yield _compute_radius(math.ceil(min(attribution.decision.max_sharer_count, attribution.executions) / waves))


def _is_unavoidable(attribution: TrafficAttribution) -> bool:
    """True for a volatile access, and for an atomic whose result is used."""
    return attribution.access is not None and attribution.access.is_synchronizing and attribution.access.kind != "red"


def compute_lower_bound(
    program: Program, pe_count: int, waves: int, flops: int, attributions: Sequence[TrafficAttribution]
) -> int:
    """The individual bounds may overlap in time, so the result is their maximum."""
    machine = program.machine
    arithmetic = math.ceil(flops / (pe_count * compute_peak_flops(machine, program.has_halves)))
    memory = math.ceil(count_touched_bytes(attributions) / 4 / (pe_count * _compute_peak_words(machine)))
    volatile = math.ceil(
        sum(attribution.executions for attribution in attributions if _is_unavoidable(attribution)) / pe_count
    )
    distance = machine.hop_cycles * max(_bound_sharer_hops(attributions, waves), default=0)
    return max(arithmetic, memory, volatile, distance, 1)
