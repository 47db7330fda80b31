"""Attributes each word-hop of a launch to a source line and a buffer, and classifies each access.

The engine's instruction counters say what each instruction did, and the planner's decisions say why. Filling a replica,
combining partial results and redistributing a buffer are not instructions, so the accesses that they serve share their
traffic in proportion to their executions.
"""

import functools
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from meshcc.runtime.planning.decisions import Decision, Decisions, RejectionReason, RemoteAccessReason
from meshcc.runtime.planning.launch_plans import BufferTraffic
from meshcc.sim.instruction_counters import InstructionTraffic, apportion_total
from meshcc.sim.network.accesses import RemoteAccess, is_access
from meshcc.sim.program import Program
from meshcc.sim.target.addresses import SHARED_SEGMENT, make_pointer, split_words

_VERBS = {"ld": "load", "st": "store", "atom": "atomic", "red": "atomic"}


class AccessKind(Enum):
    LOCAL = "local"
    REMOTE = "remote"
    REPLICA = "replica"
    PARTIAL = "partial results"
    MOVED = "moved"  # of a buffer, before the launch
    PAGED = "paged"  # of a buffer, to or from the memory off the wafer
    STATIC = "static"  # of an exchange
    DYNAMIC = "dynamic"


_LOCAL_COPY_KINDS = {"ld": AccessKind.REPLICA, "red": AccessKind.PARTIAL}
_SERVED_BY = {"multicast": AccessKind.REPLICA, "reduction": AccessKind.PARTIAL, "offwafer": AccessKind.PAGED}


class AccessSite(NamedTuple):
    """A source line, and a buffer or a shared array that it uses. Most communication ops have neither."""

    file: str
    line: int
    buffer: str


@dataclass(frozen=True)
class TrafficAttribution:
    """The traffic of one instruction in a launch, or of the redistribution of one buffer."""

    access_site: AccessSite
    verb: str  # load, store, atomic, exchange or move
    access_kind: AccessKind
    word_hops: int
    executions: int = 0
    access: RemoteAccess | None = None
    lowest: int = 0  # pointer
    highest: int = 0
    decision: Decision | None = None  # of a buffer
    segment: int = 0  # of the lowest pointer
    is_in_one_segment: bool = True

    @property
    def is_shared(self) -> bool:
        return self.segment == SHARED_SEGMENT

    @property
    def reasons(self) -> tuple[RemoteAccessReason | RejectionReason, ...]:
        """The reasons for which an access to a buffer is remote."""
        decision = self.decision
        if decision is None or self.access_kind is not AccessKind.REMOTE:
            return ()
        rejection = decision.rejection_reason
        if self.verb == "atomic" and rejection is RejectionReason.SYNCHRONIZING:
            rejection = RejectionReason.NOT_A_REDUCTION
        return (decision.remote_reason, rejection) if rejection and self.verb != "store" else (decision.remote_reason,)


def _find_line(program: Program, address: int) -> tuple[str, int]:
    match = program.find_source_line(address)
    return (match[0].name, match[1]) if match else ("", 0)


def _get_name_at(decisions: Decisions, address: int) -> str:
    segment = decisions.find_segment_number(address)
    if segment == SHARED_SEGMENT:
        _, low = split_words(address)
        before = [item for item in decisions.program.variant.variables if item.shared and item.start <= low]
        return max(before, key=lambda variable: variable.start).name if before else "shared memory"
    decision = decisions.buffers.get(segment)
    return decision.find_name(address - make_pointer(segment)) if decision else "global memory"


def _attribute_access(decisions: Decisions, traffic: InstructionTraffic) -> TrafficAttribution:
    """An instruction that accesses several buffers is named after two of them."""
    program = decisions.program
    access = RemoteAccess.from_op(program.ops[traffic.address])
    segment = decisions.find_segment_number(traffic.lowest)
    is_in_one = decisions.find_segment_number(traffic.highest) == segment
    name = _get_name_at(decisions, traffic.lowest)
    if not is_in_one:
        name += f" or {_get_name_at(decisions, traffic.highest)}"
    decision = decisions.buffers.get(segment)
    access_kind = AccessKind.LOCAL
    if traffic.word_hops or (decision and decision.remote_reason is RemoteAccessReason.HOST):
        access_kind = AccessKind.REMOTE
    elif decision and decision.local_copy_kind == access.kind:
        access_kind = _LOCAL_COPY_KINDS[access.kind]
    access_site = AccessSite(*_find_line(program, traffic.address), name)
    verb = _VERBS[access.kind]
    pointers = traffic.lowest, traffic.highest
    return TrafficAttribution(
        access_site,
        verb,
        access_kind,
        traffic.word_hops,
        traffic.executions,
        access,
        *pointers,
        decision,
        segment,
        is_in_one,
    )


def _attribute_communication(program: Program, traffic: InstructionTraffic) -> TrafficAttribution:
    """An op that the compiler has made from a shared array is named after that array."""
    line = _find_line(program, traffic.address)
    arrays = [remark.buffer for remark in program.variant.remarks if (remark.file, remark.line) == line]
    name = ", ".join(dict.fromkeys(filter(None, arrays)))
    is_static = program.ops[traffic.address].instruction.name in ("send", "stream")
    access_kind = AccessKind.STATIC if is_static else AccessKind.DYNAMIC
    return TrafficAttribution(AccessSite(*line, name), "exchange", access_kind, traffic.word_hops, traffic.executions)


def _attribute_instructions(decisions: Decisions, instruction_counters: bytes) -> Iterator[TrafficAttribution]:
    program = decisions.program
    for traffic in decisions.ledger_layout.decode_counters(instruction_counters):
        if not is_access(program.ops[traffic.address]):
            yield _attribute_communication(program, traffic)
        elif traffic.highest:  # else it only reached the thread's own variables
            yield _attribute_access(decisions, traffic)


def _attribute_data_movement(
    decisions: Decisions, staged: BufferTraffic, attributions: Sequence[TrafficAttribution]
) -> Iterator[TrafficAttribution]:
    access_kind = _SERVED_BY.get(staged.part, AccessKind.MOVED)
    is_move = access_kind in (AccessKind.MOVED, AccessKind.PAGED)
    users = [
        item for item in attributions if item.segment == staged.segment and (is_move or item.access_kind is access_kind)
    ]
    if not users:
        decision = decisions.buffers.get(staged.segment)
        unnamed = "buffers of other launches" if access_kind is AccessKind.PAGED else "global memory"
        access_site = AccessSite(*_find_line(decisions.program, 0), decision.find_name(0) if decision else unnamed)
        verb = {AccessKind.REPLICA: "load", AccessKind.PARTIAL: "atomic"}.get(access_kind, "move")
        yield TrafficAttribution(access_site, verb, access_kind, staged.word_hops, decision=decision)
    elif is_move:
        busiest = max(users, key=lambda user: user.executions)
        yield TrafficAttribution(busiest.access_site, "move", access_kind, staged.word_hops, decision=busiest.decision)
    else:
        for user, word_hops in zip(
            users, apportion_total(staged.word_hops, [user.executions for user in users]), strict=True
        ):
            yield replace(user, word_hops=word_hops, executions=0)


@functools.lru_cache(maxsize=256)
def attribute_traffic(
    decisions: Decisions, instruction_counters: bytes, staged: tuple[BufferTraffic, ...]
) -> tuple[TrafficAttribution, ...]:
    """The word-hops of the results sum to those of the launch. A launch that faulted has no instruction counters."""
    attributions = list(_attribute_instructions(decisions, instruction_counters)) if instruction_counters else []
    return (
        *attributions,
        *(attribution for item in staged for attribution in _attribute_data_movement(decisions, item, attributions)),
    )
