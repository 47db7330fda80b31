"""Plans the words that each PE of a launch holds for itself, so that its accesses to a buffer go nowhere.

- **Replicas** serve loads. Before the launch, each multicast group's words go from their homes to the root of its tree,
  and are multicast from there. A multicast group of one thread needs only the first step.
- **Partial results** serve atomics whose results are unused. They start neutral. After the launch they are reduced up
  the same trees, and each root applies its totals at the homes.

Where the access descriptors do not say which words a thread touches, every PE holds the whole buffer.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from meshcc.runtime.planning.trees import Forest, Trees, forest_of, grown, trees_of
from meshcc.runtime.planning.uses import BufferUse, ThreadToPeMap
from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.multicast_groups import Pairs, SharerGroups, count_group_words
from meshcc.sim.mapping.relations import MAX_THREADS, Relation
from meshcc.sim.memory import DataLayout, Int32Array, Int64Array, Segment
from meshcc.sim.network.bulk import FREE, Corner, Cost, Reach, Transfer, multicast_cost, reduction_cost
from meshcc.sim.network.routes import Routes
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.tiling import Tiling

_MIN_PIECE_BYTES = 256
_CROWDED = 3  # the words on a link, over those of one multicast group


@dataclass(frozen=True, eq=False)
class NearbyWords:
    """Of one buffer, in one launch."""

    segment: Segment
    kind: str  # of the instructions that they serve: `ld` or `red`
    relations: tuple[Relation, ...]  # empty if every PE has the whole buffer
    tiling: Tiling  # a fine one
    cost: Cost
    held: Int32Array  # the bytes on each PE, by row and column
    in_pieces: bool = False  # then a PE never has all of them at once

    @property
    def host_bytes(self) -> int:
        """About what this plan takes of the host's memory."""
        flows = (array for burst in self.cost.bursts for part in burst.flows for array in part)
        return self.held.nbytes + sum(array.nbytes for array in flows)

    @functools.cached_property
    def _listed(self) -> list[tuple[dict[int, int], set[tuple[int, int]]]]:
        """For each access, the multicast group of each thread and the units of each multicast group."""
        listed: list[tuple[dict[int, int], set[tuple[int, int]]]] = []
        for multicast_groups in (SharerGroups.from_relation(relation, self.tiling) for relation in self.relations):
            pairs = {
                pair
                for chunk in multicast_groups.iterate_pairs()
                for pair in zip(*(side.tolist() for side in chunk), strict=True)
            }
            listed.append(
                (
                    dict(zip(multicast_groups.members.tolist(), multicast_groups.member_groups.tolist(), strict=True)),
                    pairs,
                )
            )
        return listed

    def has_copy(self, thread: int, offset: int) -> bool:
        unit = self.tiling.find_tiles(offset)
        return not self.relations or any(
            (multicast_groups.get(thread), unit) in pairs for multicast_groups, pairs in self._listed
        )


@dataclass
class Traffic:
    """Between homes and roots, and between roots and members."""

    to_roots: Transfer
    trees: Routes
    reach: tuple[Reach, Reach] = (Reach(), Reach())  # only a reduction needs it

    @staticmethod
    def joined(parts: Sequence[Traffic]) -> Traffic:
        """All at the same time."""
        moving = [part for part in parts if part.to_roots.max_hops or part.trees.max_hops]
        if len(moving) == 1:
            return moving[0]
        total = Traffic(Transfer(), Routes())
        for part in moving:
            total._join(part)
        return total

    def _join(self, other: Traffic) -> None:
        self.to_roots.join(other.to_roots)
        self.trees.merge_routes(other.trees)
        across, down = (Reach(*map(max, *pair, strict=False)) for pair in zip(self.reach, other.reach, strict=True))
        self.reach = across, down

    def cost(self, machine: Machine, kind: str) -> Cost:
        at_homes = self.to_roots.cost(machine)
        if kind == "ld":
            return at_homes + multicast_cost(machine, self.trees)
        return at_homes + reduction_cost(machine, self.trees, self.reach)


@dataclass
class Draft:
    """Nearby words, before it is known how much room they get."""

    words: NearbyWords
    traffic: Traffic
    # What a PE must hold at once, and what it must get in all, as multiples of `words.held`, for each way to cut it up.
    cuts: list[tuple[float, float]] = field(default_factory=list[tuple[float, float]])

    def fitted(self, room: int, machine: Machine, corner: Corner) -> NearbyWords | None:
        """If they do not fit, they come in pieces: for one wave, or for some rounds of the outermost loop, at a time.
        The grid meets at a barrier before each, and nothing is kept from one to the next."""
        words = self.words
        most = int(words.held.max())
        if most <= room:
            return words
        repeats = min((repeats for least, repeats in self.cuts if most * least <= room), default=None)
        if repeats is None or room < _MIN_PIECE_BYTES or words.kind != "ld":
            return None
        pieces = math.ceil(most * repeats / room)
        on_the_way = sum(
            machine.compute_latency(routes.max_hops) for routes in (self.traffic.to_roots, self.traffic.trees)
        )
        cost = words.cost.repeated(repeats) + Cost(pieces * (on_the_way + machine.compute_barrier_cycles(*corner)))
        return replace(words, cost=cost, held=np.minimum(words.held, room), in_pieces=True)


class _Served(NamedTuple):
    """One access, or the whole buffer."""

    traffic: Traffic
    held: Int64Array  # the words on each PE, by row and column
    for_a_thread: int  # the most words


def _on_pes(coords: Int64Array, counts: Int64Array | int, corner: Corner) -> Int64Array:
    """Added up, by row and column."""
    totals = np.zeros(corner[0] * corner[1], np.int64)
    x, y = unpack_coord(coords)
    np.add.at(totals, y * corner[0] + x, counts)
    return totals.reshape(corner[1], corner[0])


def _a_home_of_each(pairs: Iterable[Pairs], homes: DataLayout, multicast_groups: int) -> Int64Array:
    coords = np.zeros(multicast_groups, np.int64)
    for whose, units in pairs:
        coords[whose] = homes.find_owners(units << homes.tiling.shift)
    return coords


class Drafter:
    def __init__(self, seating: ThreadToPeMap) -> None:
        self._seating = seating
        self._corner = seating.block_placement.extent
        self._machine = seating.program.machine

    def _through(
        self, trees: Trees, forest: Forest, words: Int64Array, pairs: Iterable[Pairs], homes: DataLayout, kind: str
    ) -> _Served:
        """A root needs no second copy of a word that is at home on it."""
        transfer = Transfer()
        at_home = np.zeros_like(words)
        for whose, units in pairs:
            offsets = units << homes.tiling.shift
            ends = homes.find_owners(offsets), trees.roots[whose]
            transfer.add(offsets, *(ends if kind == "ld" else ends[::-1]))
            at_home += np.bincount(whose[ends[0] == ends[1]], minlength=len(words))
        on_members = _on_pes(forest.coords, np.repeat(words, forest.sizes), self._corner)
        held = on_members - _on_pes(trees.roots, at_home, self._corner)
        return _Served(Traffic(transfer, trees.routes, trees.reach), held, int(words.max()))

    def _serve(self, forest: Forest, pairs: Callable[[], Iterable[Pairs]], homes: DataLayout, kind: str) -> _Served:
        """From the best roots. If the way from the homes to the middle is crowded, others may have more ways."""
        words = count_group_words(pairs(), len(forest.sizes))
        reduces = kind == "red"

        def through(trees: Trees) -> _Served:
            return self._through(trees, forest, words, pairs(), homes, kind)

        def cycles(option: _Served) -> int:
            return option.traffic.cost(self._machine, kind).cycles

        if not forest.has_choice_of_roots:
            return through(grown(forest, forest.central_roots, words, reduces))
        best = min(map(through, trees_of(forest, words, reduces)), key=cycles)
        if best.traffic.to_roots.busiest <= _CROWDED * best.for_a_thread:
            return best
        others = forest.scattered_roots(), forest.nearest_members(_a_home_of_each(pairs(), homes, len(words)))
        return min(best, *(through(grown(forest, roots, words, reduces)) for roots in others), key=cycles)

    def _serve_multicast_groups(self, multicast_groups: SharerGroups, homes: DataLayout, kind: str) -> _Served:
        def make() -> _Served:
            return self._serve(forest_of(multicast_groups, self._seating), multicast_groups.iterate_pairs, homes, kind)

        key = _Served, multicast_groups.relation, homes.key, kind, self._seating.key
        return get_or_compute(key, make, lambda served: served.held.nbytes + served.traffic.to_roots.host_bytes)

    def _draft(self, use: BufferUse, kind: str, relations: Sequence[Relation], parts: Sequence[_Served]) -> Draft:
        traffic = Traffic.joined([part.traffic for part in parts])
        held = sum((part.held for part in parts), np.zeros(self._corner[::-1], np.int64))
        cost = traffic.cost(self._machine, kind)
        if kind == "red":
            cost += Cost(int(held.max()) + self._machine.stream_setup_cycles)  # to make them neutral
        held_bytes = np.minimum(4 * held, 1 << 30).astype(np.int32)
        return Draft(NearbyWords(use.segment, kind, tuple(relations), use.word_tiling, cost, held_bytes), traffic)

    def whole(self, use: BufferUse, kind: str) -> Draft:
        homes = use.segment.layout
        assert homes
        units = np.arange(-(-use.segment.size >> homes.tiling.shift))

        def everyone() -> Forest:
            coords = self._seating.list_all_coords().astype(np.int64)
            return Forest(np.zeros_like(coords), coords)

        forest = get_or_compute((Forest, self._seating.key), everyone, lambda forest: 2 * forest.coords.nbytes)
        return self._draft(
            use, kind, (), [self._serve(forest, lambda: [Pairs(np.zeros_like(units), units)], homes, kind)]
        )

    def by_multicast_group(self, use: BufferUse, kind: str, relations: Sequence[Relation]) -> Draft | None:
        homes = use.segment.layout
        assert homes
        if self._seating.threads.count > MAX_THREADS or not all(relation.is_resolved for relation in relations):
            return None
        accesses = [
            multicast_groups for multicast_groups in map(use.find_multicast_groups, relations) if multicast_groups.count
        ]
        if not all(multicast_groups.is_exact for multicast_groups in accesses):
            return None
        parts = [self._serve_multicast_groups(multicast_groups, homes, kind) for multicast_groups in accesses]
        draft = self._draft(use, kind, relations, parts)
        for_a_pe = max(int(draft.words.held.max()) // 4, 1)
        draft.cuts = self._cuts(accesses, sum(part.for_a_thread for part in parts), for_a_pe)
        return draft

    def _cuts(self, accesses: Sequence[SharerGroups], for_a_thread: int, for_a_pe: int) -> list[tuple[float, float]]:
        waves = self._seating.wave_count
        relations = [multicast_groups.relation for multicast_groups in accesses]
        touched = [relation.max_accesses * max(relation.size // 4, 1) for relation in relations]
        in_a_round = sum(
            words // relation.loops[0].max_trip_count if relation.loops and relation.loops[0].is_counted else words
            for words, relation in zip(touched, relations, strict=True)
        )
        by_wave = for_a_thread / for_a_pe, max(waves * for_a_thread / for_a_pe, 1)
        by_round = in_a_round / for_a_pe, max(waves * sum(touched) / for_a_pe, 1)
        return [by_wave, by_round]

    def together(self, drafts: Sequence[Draft]) -> Cost:
        """Of replicas that are filled at the same time."""
        if len(drafts) < 2:
            return sum((draft.words.cost for draft in drafts), FREE)
        return Traffic.joined([draft.traffic for draft in drafts]).cost(self._machine, "ld")
