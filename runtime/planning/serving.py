"""Decides, for each buffer of a launch, between going to its homes and holding its words nearby."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from meshcc.runtime.planning.decisions import RejectionReason
from meshcc.runtime.planning.estimates import estimate_remote_cycles
from meshcc.runtime.planning.nearby import Draft, Drafter, NearbyWords
from meshcc.runtime.planning.uses import BufferUse, ThreadToPeMap
from meshcc.sim.mapping.relations import MAX_THREADS, Relation
from meshcc.sim.memory import Segment
from meshcc.sim.network.bulk import FREE, Cost

WORTH_PLANNING = 32  # cycles; filling the smallest replica takes about as long
_NOBODY = -1
_SEVERAL = -2


@dataclass(frozen=True)
class Service:
    nearby: tuple[NearbyWords, ...] = ()
    all_at_once: Cost = FREE  # of filling those replicas that do not come in pieces
    refusals: Mapping[Segment, RejectionReason] = field(default_factory=dict[Segment, RejectionReason])


def _is_read_only_by_writers(use: BufferUse) -> bool:
    """Whether no thread loads a word that another stores."""
    if use.is_indirect or use.relations[0].threads.count > MAX_THREADS:
        return False
    accesses = list(map(use.find_multicast_groups, use.relations))
    if not all(multicast_groups.is_exact for multicast_groups in accesses):
        return False
    writers = np.full(use.word_tiling.tile_count, _NOBODY, np.int32)
    for multicast_groups in sorted(accesses, key=lambda multicast_groups: not multicast_groups.relation.writes):
        is_alone = np.bincount(multicast_groups.member_groups) == 1
        threads = np.where(is_alone, multicast_groups.members[multicast_groups.leaders], _SEVERAL)
        for whose, units in multicast_groups.iterate_pairs():
            is_own = (writers[units] == _NOBODY) | ((writers[units] == threads[whose]) & is_alone[whose])
            if multicast_groups.relation.writes:
                writers[units] = np.where(is_own, threads[whose], _SEVERAL)
                writers[units[writers[units] != threads[whose]]] = _SEVERAL
            elif not is_own.all():
                return False
    return True


def _servable(use: BufferUse) -> tuple[str, list[Relation]]:
    """The kind of access that nearby words could serve, and those accesses."""
    operations = {(relation.reduction_operation, relation.size) for relation in use.relations}
    if len(operations) == 1 and use.relations[0].reduction_operation:
        return "red", use.relations
    if any(relation.is_synchronizing for relation in use.relations):
        return "ld", []
    return "ld", [relation for relation in use.relations if not relation.writes]


def _may_go_stale(use: BufferUse, seating: ThreadToPeMap) -> bool:
    """A thread's own stores go to its replica too. Those of another are a race, unless threads can order them."""
    return use.is_written and seating.program.threads_interact and not _is_read_only_by_writers(use)


def _drafts(use: BufferUse, kind: str, relations: Sequence[Relation], drafter: Drafter, room: int) -> list[Draft]:
    size = use.segment.size
    touches_it_all = size <= sum(relation.max_accesses * relation.size for relation in relations)
    if size <= room and touches_it_all:
        return [drafter.whole(use, kind)]
    drafts = list(filter(None, [drafter.by_multicast_group(use, kind, relations)]))
    if size <= room and all(size // 4 < draft.words.cost.cycles for draft in drafts):
        drafts.append(drafter.whole(use, kind))
    return drafts


class _Option(NamedTuple):
    segment: Segment
    remote: int  # the cycles that its accesses would take without nearby words
    drafts: list[Draft]


def _option(use: BufferUse, seating: ThreadToPeMap, drafter: Drafter, room: int) -> _Option | RejectionReason:
    assert use.segment.layout
    kind, relations = _servable(use)
    if not relations and any(relation.is_synchronizing for relation in use.relations):
        return RejectionReason.SYNCHRONIZING
    remote = estimate_remote_cycles(relations, use.segment.layout.find_owners, seating)
    if remote <= WORTH_PLANNING:
        return RejectionReason.HIGHER_COST
    if kind == "ld" and _may_go_stale(use, seating):
        return RejectionReason.STALE
    drafts = _drafts(use, kind, relations, drafter, room)
    if cheaper := [draft for draft in drafts if draft.words.cost.cycles < remote]:
        return _Option(use.segment, remote, cheaper)
    return RejectionReason.HIGHER_COST if drafts else RejectionReason.NO_CAPACITY


def choose_service(uses: Iterable[BufferUse], seating: ThreadToPeMap, room: int) -> Service:
    """`room` is what each PE has left. The buffers that need least of it choose first."""
    machine = seating.program.machine
    drafter = Drafter(seating)
    options: list[_Option] = []
    refusals: dict[Segment, RejectionReason] = {}
    for use in uses:
        if use.segment.layout and use.relations:
            option = _option(use, seating, drafter, room)
            if isinstance(option, RejectionReason):
                refusals[use.segment] = option
            else:
                options.append(option)
    options.sort(key=lambda option: min(int(draft.words.held.max()) for draft in option.drafts))
    chosen: list[NearbyWords] = []
    at_once: list[Draft] = []
    for position, (segment, remote, drafts) in enumerate(options):
        share = room // (len(options) - position)
        fitted = {
            words: draft for draft in drafts if (words := draft.fitted(share, machine, seating.block_placement.extent))
        }
        best = min(fitted, key=lambda words: words.cost.cycles, default=None)
        if best and best.cost.cycles < remote:
            chosen.append(best)
            room -= int(best.held.max())
            if best.kind == "ld" and not best.in_pieces:
                at_once.append(fitted[best])
        else:
            refusals[segment] = RejectionReason.NO_CAPACITY
    return Service(tuple(chosen), drafter.together(at_once), refusals)
