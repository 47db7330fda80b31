"""Lists the words that an access touches, for the threads of a launch.

Listing every iteration of every thread would cost as much as running the launch. But threads whose indices enter the
offset in the same way access the same words: in `a[row * n + k]`, all threads of a row do. They form a multicast group,
and only one thread of each group is evaluated.

The words listed for a group include all that any member accesses. There are more only where a guard or a trip count
depends both on an iteration and on an index in which the members differ.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.relations import INDICES, Loop, Relation, Threads
from meshcc.sim.mapping.values import BoolArray, Evaluator, Int64Array
from meshcc.sim.network.keys import find_run_starts
from meshcc.sim.target.index_exprs import LOOP, IndexExpr
from meshcc.sim.target.tiling import Tiling

MAX_PAIRS = 1 << 26  # pairs of a group and a word, unless the buffer has half as many words
_MAX_UNPACKED = 1 << 22  # pairs; more are kept in a quarter of the bytes
_SAMPLED_THREADS = 512
_SAMPLED_ITERATIONS = 8
_CHUNK_PAIRS = 1 << 18  # pairs


def _extract_thread_exprs(expr: IndexExpr) -> Iterator[IndexExpr]:
    """Yields the largest loop-invariant subexpressions of `expr`. It depends on the thread only through these."""
    invariant = IndexExpr(tuple(part for part in expr.parts if not IndexExpr((part,)).has_symbol(LOOP)))
    if invariant.symbols:
        yield invariant - invariant.constant_part
    for monomial, _ in (expr - invariant).parts:
        for atom in monomial:
            factor = IndexExpr.from_atoms([atom])
            subexprs = atom.arguments if factor.has_symbol(LOOP) else (factor,)
            yield from (part for subexpr in subexprs for part in _extract_thread_exprs(subexpr))


def _number_rows(keys: Sequence[Int64Array], count: int) -> Int64Array:
    """Numbers the distinct rows of the columns `keys`, from 0."""
    numbers = np.zeros(count, np.int64)
    for key in keys:
        ranks = _compute_ranks(key)
        numbers = _compute_ranks(numbers * (int(ranks.max(initial=0)) + 1) + ranks) if numbers.any() else ranks
    return numbers


def _compute_ranks(key: Int64Array) -> Int64Array:
    """Avoids a sort if the keys are dense enough."""
    steps = np.diff(key)
    if steps.min(initial=1) > 0:
        return np.arange(len(key))
    if not steps.any():
        return np.zeros(len(key), np.int64)
    del steps
    low = int(key.min(initial=0))
    span = int(key.max(initial=0)) - low + 1
    if span > 16 * len(key):
        return np.unique(key, return_inverse=True)[1]
    present = np.zeros(span, np.bool_)
    present[key - low] = True
    return np.cumsum(present, dtype=np.int32)[key - low].astype(np.int64) - 1


class Pairs(NamedTuple):
    """Pairs of a multicast group and a unit, without duplicates."""

    multicast_groups: Int64Array
    units: Int64Array


class _PackedPairs(NamedTuple):
    multicast_groups: Int64Array
    counts: Int64Array  # units per group
    units: NDArray[np.uint32]

    @staticmethod
    def from_pairs(pairs: Pairs) -> _PackedPairs:
        starts = find_run_starts(pairs.multicast_groups)
        counts = np.diff(starts, append=len(pairs.multicast_groups))
        return _PackedPairs(pairs.multicast_groups[starts], counts, pairs.units.astype(np.uint32))

    def unpack_pairs(self) -> Pairs:
        return Pairs(np.repeat(self.multicast_groups, self.counts), self.units.astype(np.int64))


def count_group_words(pairs: Iterable[Pairs], multicast_groups: int) -> Int64Array:
    """Returns the word count of each multicast group."""
    words = np.zeros(multicast_groups, np.int64)
    for group_ids, _ in pairs:
        np.add.at(words, group_ids, 1)
    return words


class ThreadPartition:
    """The threads for which all `conditions` hold, grouped by the values of `keys`."""

    def __init__(self, threads: Threads, conditions: Iterable[IndexExpr], keys: Iterable[IndexExpr]) -> None:
        self._threads = threads
        values = threads.create_evaluator()
        active = functools.reduce(
            np.bitwise_and, (values(condition) != 0 for condition in conditions), np.ones(1, np.int64)
        )
        self.members = np.flatnonzero(threads.flatten_by_thread(active))
        self.member_groups = _number_rows(
            [self.select_members(values(key)) for key in sorted(keys, key=str)], len(self.members)
        )
        self.leaders = np.zeros(int(self.member_groups.max(initial=-1)) + 1, np.int64)  # by position among the members
        self.leaders[self.member_groups[::-1]] = np.arange(len(self.members))[::-1]

    @staticmethod
    def from_relation(relation: Relation) -> ThreadPartition:
        entered = [loop.condition.substitute({loop.name: 0}) for loop in relation.loops]
        conditions = frozenset(
            condition for condition in (*relation.guards, *entered) if not condition.has_symbol(LOOP)
        )
        key = relation.threads, conditions, frozenset(_extract_thread_exprs(relation.offset))
        return get_or_compute(key, lambda: ThreadPartition(*key), lambda grouping: 3 * grouping.members.nbytes)

    def select_members(self, values: Int64Array) -> Int64Array:
        all_values = self._threads.flatten_by_thread(values)
        return all_values if len(self.members) == len(all_values) else all_values[self.members]


def _leaves_its_tile(relation: Relation, loop: Loop, displacements: Int64Array, tiling: Tiling) -> bool:
    """Decides by a sample of the accesses."""
    sample = replace(relation, displacements=(0,)).sample(_SAMPLED_THREADS, _SAMPLED_ITERATIONS)
    at_first = replace(relation, offset=relation.offset.substitute({loop.name: 0}))
    starts = at_first.sample_offsets(_SAMPLED_THREADS, _SAMPLED_ITERATIONS)
    later, first = (np.add.outer(offsets[sample.is_executed], displacements) for offsets in (sample.offsets, starts))
    is_inside = (np.minimum(later, first) >= 0) & (np.maximum(later, first) < tiling.size)
    return not is_inside.any() or bool((tiling.find_tiles(later) != tiling.find_tiles(first))[is_inside].any())


def _deduplicate_displacements(relation: Relation, displacements: Int64Array, tiling: Tiling) -> Int64Array:
    """Of the displacements that reach the same tile in a sample, keeps the one nearest to 0."""
    sample = replace(relation, displacements=(0,)).sample(_SAMPLED_THREADS, 1)
    if not sample.is_executed.any():
        return displacements
    displacements = displacements[np.argsort(abs(displacements), kind="stable")]
    tiles = tiling.find_tiles(np.add.outer(displacements, sample.offsets[sample.is_executed]))
    _, first = np.unique(tiles, axis=0, return_index=True)
    return displacements[first]


class SharerGroups:
    """The multicast groups of the threads that may execute an access. A unit is a tile of the buffer.

    If tiles are larger than words, loops and displacements that stay within one tile are not enumerated.
    """

    def __init__(self, relation: Relation, tiling: Tiling) -> None:
        self.relation = relation
        self.tiling = tiling
        self.grouping = ThreadPartition.from_relation(relation)
        self.members = self.grouping.members
        self.member_groups = self.grouping.member_groups
        self.leaders = self.grouping.leaders  # the first member of each, by its position among the members
        self.count = len(self.leaders)
        moving = [loop for loop in relation.loops if loop.name in relation.offset.symbols]
        part = 1 << tiling.shift
        parts = np.array(
            sorted({start + at for start in relation.displacements for at in range(0, max(relation.size, part), part)})
        )
        self.loops = moving  # those that are enumerated
        self.displacements = parts
        if not tiling.is_word_granular:
            self.displacements = _deduplicate_displacements(relation, parts, tiling)
            self.loops = [loop for loop in moving if _leaves_its_tile(relation, loop, self.displacements, tiling)]
        self._offset = relation.offset.substitute({loop.name: 0 for loop in moving if loop not in self.loops})
        self.iterations = math.prod(loop.max_trip_count for loop in self.loops)
        touched = math.prod(loop.max_trip_count for loop in moving) * len(parts) * part
        self.bytes_per_pair = touched // max(self.iterations * len(self.displacements), 1)  # approximate
        pairs = self.count * self.iterations * len(self.displacements)
        self._sampling_step = -(-pairs // max(MAX_PAIRS, 2 * tiling.tile_count))
        self.max_pairs = pairs // max(self._sampling_step, 1)

    @staticmethod
    def from_relation(relation: Relation, tiling: Tiling) -> SharerGroups:
        return get_or_compute(
            (relation, tiling),
            lambda: SharerGroups(relation, tiling),
            lambda multicast_groups: multicast_groups._host_bytes,
        )

    @property
    def _is_packed(self) -> bool:
        return self.max_pairs > _MAX_UNPACKED and self.max_pairs >= 4 * self.count

    @property
    def _is_cached(self) -> bool:
        """If not, the pairs are generated again for each use."""
        return self.max_pairs <= (MAX_PAIRS if self._is_packed else MAX_PAIRS // 4)

    @property
    def _host_bytes(self) -> int:
        if not self._is_cached:
            return 0
        return self.max_pairs * (4 if self._is_packed else 12)

    @property
    def words_per_pair(self) -> int:
        return max(self.bytes_per_pair // 4, 1)

    @property
    def is_exact(self) -> bool:
        """If not, `iterate_pairs` may omit a unit that a thread accesses."""
        return self.relation.is_resolved and self.tiling.is_word_granular and self._sampling_step <= 1

    @property
    def is_private(self) -> bool:
        """Whether most threads have words of their own. At a clamped edge, a few share theirs."""
        return len(self.members) < 3 * self.count

    def _is_uniform_in_groups(self, condition: IndexExpr) -> bool:
        """Whether `condition` has the same value for all members of each group."""
        if not condition.symbols <= {*INDICES, *(loop.name for loop in self.loops)}:
            return False
        if self.count == len(self.members):
            return True
        keys = map(
            self.grouping.select_members,
            map(self.relation.threads.create_evaluator(), _extract_thread_exprs(condition)),
        )
        return all((key == key[self.leaders][self.member_groups]).all() for key in keys)

    def _compute_max_trip_counts(self, loop: Loop) -> Int64Array:
        """Returns the maximum trip count of `loop` in each group."""
        if loop.span.has_symbol(LOOP) or loop.step.has_symbol(LOOP):
            return np.full(self.count, loop.max_trip_count)
        longest = np.zeros(self.count, np.int64)
        np.maximum.at(
            longest,
            self.member_groups,
            self.grouping.select_members(loop.compute_trip_counts(self.relation.threads.create_evaluator())),
        )
        return longest

    def iterate_pairs(self) -> Iterator[Pairs]:
        """Yields chunks. A group with very many iterations spans several, which may then repeat a unit."""
        if not self._is_cached:
            return self._generate_pairs()
        return map(_PackedPairs.unpack_pairs, self._packed) if self._is_packed else iter(self._cached_pairs)

    @functools.cached_property
    def _cached_pairs(self) -> list[Pairs]:
        return list(self._generate_pairs())

    @functools.cached_property
    def _packed(self) -> list[_PackedPairs]:
        return list(map(_PackedPairs.from_pairs, self._generate_pairs()))

    def _generate_pairs(self) -> Iterator[Pairs]:
        relation = self.relation
        conditions = [*relation.guards, *(loop.condition for loop in self.loops)]
        usable = [
            condition
            for condition in conditions
            if condition.has_symbol(LOOP) and self._is_uniform_in_groups(condition)
        ]
        longest = {
            loop.name: self._compute_max_trip_counts(loop) for loop in self.loops if loop.condition not in usable
        }
        iteration_range = range(0, self.iterations, max(self._sampling_step, 1))
        columns = max(min(len(iteration_range), _CHUNK_PAIRS // len(self.displacements)), 1)
        rows = max(_CHUNK_PAIRS // (columns * len(self.displacements)), 1)
        get_iterations = functools.lru_cache(maxsize=1)(self._compute_iterations)
        for first in range(0, self.count, rows):
            multicast_groups = np.arange(first, min(first + rows, self.count))
            indices = relation.threads.compute_indices(self.members[self.leaders[multicast_groups]][:, None])
            for column in range(0, len(iteration_range), columns):
                iterations = get_iterations(iteration_range[column : column + columns])
                values = Evaluator(indices | iterations)
                is_executed = np.ones((len(multicast_groups), 1), np.bool_)
                for condition in usable:
                    is_executed = is_executed & (values(condition) != 0)
                for name, trips in longest.items():
                    is_executed = is_executed & (iterations[name] < trips[multicast_groups, None])
                yield self._deduplicate_pairs(multicast_groups, *np.broadcast_arrays(values(self._offset), is_executed))

    def _compute_iterations(self, iteration_range: range) -> dict[str, Int64Array]:
        if not self.loops:
            return {}
        flat = np.arange(iteration_range.start, iteration_range.stop, iteration_range.step)[None, :]
        by_loop = np.unravel_index(flat, [loop.max_trip_count for loop in self.loops])
        return {loop.name: iterations for loop, iterations in zip(self.loops, by_loop, strict=True)}

    def _deduplicate_pairs(self, multicast_groups: Int64Array, offsets: Int64Array, is_executed: BoolArray) -> Pairs:
        displaced = offsets.astype(np.uint32)[:, None, :] + self.displacements.astype(np.uint32)[:, None]
        inside = is_executed[:, None, :] & (displaced < self.relation.limit)
        no_unit = np.uint32(-1 % (1 << 32))
        units = np.where(inside, self.tiling.find_tiles(displaced), no_unit).reshape(len(multicast_groups), -1)
        if units.shape[1] == 1:
            is_touched = units[:, 0] != no_unit
            return Pairs(multicast_groups[is_touched], units[is_touched, 0].astype(np.int64))
        units.sort(axis=1)
        is_new = units != no_unit
        is_new[:, 1:] &= units[:, 1:] != units[:, :-1]
        return Pairs(np.repeat(multicast_groups, np.count_nonzero(is_new, axis=1)), units[is_new].astype(np.int64))
