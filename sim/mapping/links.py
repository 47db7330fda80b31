"""The traffic between the blocks of a launch, before they are placed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.owners import OwnerThreads
from meshcc.sim.mapping.values import Int64Array

_MIN_STEP = 8
_MAX_LINKS = 1 << 17
_MAX_PAIRS = 1 << 20  # that are examined per access


def _sample_one_per_run(step: int, count: int) -> Int64Array | slice:
    """Picks one index from each run of `step`. A fixed stride would always hit the same point of a stencil."""
    if step == 1:
        return slice(None)
    runs = count // step
    return np.arange(runs) * step + np.random.default_rng(0).integers(step, size=runs)


class Links(NamedTuple):
    """The words that pass between threads of different blocks, by global thread number."""

    first: Int64Array
    second: Int64Array
    words: Int64Array

    @staticmethod
    def from_thread_pairs(
        first: Int64Array, second: Int64Array, words: Int64Array | int, threads_per_block: int
    ) -> Links:
        crosses_blocks = first // threads_per_block != second // threads_per_block
        return Links(
            first[crosses_blocks], second[crosses_blocks], np.broadcast_to(words, crosses_blocks.shape)[crosses_blocks]
        )

    @staticmethod
    def concatenate(parts: Iterable[Links]) -> Links:
        """If there are very many links, keeps a uniform sample with scaled weights."""
        empty = np.zeros(0, np.int64)
        first, second, words = map(np.concatenate, zip(Links(empty, empty, empty), *parts, strict=True))
        step = max(len(first) // _MAX_LINKS, 1)
        selection = _sample_one_per_run(step, len(first))
        return Links(first[selection], second[selection], words[selection] * step)

    def find_dominant_steps(self, max_count: int) -> list[int]:
        """Returns the differences between linked thread numbers that carry the most words, except small ones."""
        steps, inverse = np.unique(abs(self.first - self.second), return_inverse=True)
        words = np.bincount(inverse, self.words) * (steps >= _MIN_STEP)
        return [int(steps[k]) for k in np.argsort(-words, kind="stable")[:max_count] if 8 * words[k] > self.words.sum()]

    def sum_by_block(self, threads_per_block: int) -> dict[tuple[int, int], int]:
        """Returns the words on each edge of the graph of blocks."""
        low, high = np.sort([self.first // threads_per_block, self.second // threads_per_block], axis=0)
        edges, inverse = np.unique(low << 32 | high, return_inverse=True)
        words = np.zeros(len(edges), np.int64)
        np.add.at(words, inverse, self.words)
        return {divmod(edge, 1 << 32): weight for edge, weight in zip(edges.tolist(), words.tolist(), strict=True)}


def _link_to_owners(multicast_groups: SharerGroups, owners: OwnerThreads) -> Iterator[Links]:
    requesters = multicast_groups.members[multicast_groups.leaders]
    step = max(multicast_groups.max_pairs // _MAX_PAIRS, 1)
    words = step * multicast_groups.words_per_pair
    for group_ids, units in multicast_groups.iterate_pairs():
        selection = _sample_one_per_run(step, len(group_ids))
        yield Links.from_thread_pairs(
            requesters[group_ids[selection]],
            owners.find_threads(units[selection]),
            words,
            multicast_groups.relation.threads.threads_per_block,
        )


def _link_group_members(multicast_groups: SharerGroups) -> Links:
    """Models a multicast as passing from each member to the next."""
    narrowest = np.min_scalar_type(multicast_groups.count)  # NumPy sorts keys of 16 bits by radix
    order = np.argsort(multicast_groups.member_groups.astype(narrowest), kind="stable")
    members = multicast_groups.members[order]
    is_same = np.diff(multicast_groups.member_groups[order]) == 0
    words = multicast_groups.iterations * len(multicast_groups.relation.displacements)
    return Links.from_thread_pairs(
        members[:-1][is_same], members[1:][is_same], words, multicast_groups.relation.threads.threads_per_block
    )


def compute_links(accesses: Sequence[SharerGroups], owners: OwnerThreads) -> Iterator[Links]:
    """Yields the links of the `accesses` to one buffer, whose private words are with their `owners`."""
    for multicast_groups in accesses:
        if multicast_groups.is_private:
            yield from _link_to_owners(multicast_groups, owners)
        elif multicast_groups.count > 1:  # what all threads share reaches them wherever they are
            yield _link_group_members(multicast_groups)
