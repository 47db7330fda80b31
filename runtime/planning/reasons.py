"""Records the decisions about each buffer of a planned launch."""

from collections.abc import Container

from meshcc.runtime.planning.decisions import BufferName, Decision, Decisions, RejectionReason, RemoteAccessReason
from meshcc.runtime.planning.launch_plans import LaunchPlan, Moves
from meshcc.runtime.planning.uses import LaunchUses
from meshcc.sim.memory import Segment


def _find_remote_reason(
    segment: Segment, plan: LaunchPlan, uses: LaunchUses, explicit_layouts: Container[Segment]
) -> RemoteAccessReason:
    layout = segment.layout
    if layout and layout.host_latency:
        return RemoteAccessReason.HOST
    if segment.is_large:
        return RemoteAccessReason.LARGE
    if segment in explicit_layouts:
        return RemoteAccessReason.EXPLICIT_LAYOUT
    if not plan.thread_map.program.variant.accesses_are_complete:
        return RemoteAccessReason.NO_DESCRIPTORS
    use = uses.buffers.get(segment)
    if use is None or not use.relations:
        return RemoteAccessReason.UNKNOWN_POINTER
    if use.is_indirect:
        return RemoteAccessReason.INDIRECT
    if segment in plan.migration_candidates:
        return RemoteAccessReason.EARLIER_LAYOUT
    right, bottom = plan.thread_map.block_placement.extent
    is_beyond = layout is not None and (layout.extent[0] > right or layout.extent[1] > bottom)
    return RemoteAccessReason.OUTSIDE_LAUNCH if is_beyond else RemoteAccessReason.SHARED


def record_decisions(
    plan: LaunchPlan, uses: LaunchUses, explicit_layouts: Container[Segment], moves: Moves
) -> Decisions:
    """Includes the buffers of `moves`, since one that the launch does not access may have moved to free SRAM."""
    program = plan.thread_map.program
    local_copy_kinds = {local_copy.segment: local_copy.kind for local_copy in plan.replication.nearby}
    has_unknown_pointers = program.variant.accesses_are_complete and not uses.are_complete
    decided: dict[int, Decision] = {}
    segments = {*uses.names, *plan.buffers, *(segment for segment, _ in moves)}
    for segment in segments:
        use = uses.buffers.get(segment)
        decided[segment.number] = Decision(
            names=tuple(uses.names.get(segment) or [BufferName(0, segment.name.strip("'"))]),
            remote_reason=_find_remote_reason(segment, plan, uses, explicit_layouts),
            rejection_reason=RejectionReason.UNKNOWN_POINTERS
            if has_unknown_pointers and use and use.relations
            else plan.replication.refusals.get(segment),
            local_copy_kind=local_copy_kinds.get(segment, ""),
            relations=tuple(use.relations) if use else (),
        )
    first_numbers = {
        number: large_segment.number
        for large_segment in segments
        if large_segment.is_large
        for number in large_segment.numbers
    }
    return Decisions(program, decided, first_numbers)
