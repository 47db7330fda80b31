"""A tiling for a launch that touches very few words of a large buffer, so that its cost follows those words.

In a *sparse* tiling, word w is in tile w mod P, for a prime P that is a 64th of its words. A run of fewer than P
words, or as many at a stride that P does not divide, then has a tile for each word. Each can lie where it would by
itself. If two touched words do share a tile, the next prime is tried.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.relations import Relation
from meshcc.sim.mapping.values import Int64Array
from meshcc.sim.network.keys import count_keys
from meshcc.sim.target.tiling import Tiling

_WORDS_PER_TILE = 64
_MIN_BYTES = 16 << 20
_MAX_ACCESSES = 16  # per thread, whose PE must have SRAM for a whole tile with each word
_MIN_SPARSITY = 256  # at most one unit in this many is accessed
_MAX_PRIMES = 4


def _generate_primes(start: int) -> Iterator[int]:
    for number in itertools.count(start):
        if all(number % divisor for divisor in range(2, math.isqrt(number) + 1)):
            yield number


def find_sparse_offsets(relations: Sequence[Relation], word_tiling: Tiling) -> Int64Array | None:
    """Returns the sorted offsets of the accessed units, if they are few and each is private to a thread."""
    if word_tiling.size < _MIN_BYTES or sum(relation.max_accesses for relation in relations) > _MAX_ACCESSES:
        return None
    if (
        sum(relation.max_accesses * relation.threads.count for relation in relations) * _MIN_SPARSITY
        > word_tiling.tile_count
    ):
        return None
    accesses = [SharerGroups.from_relation(relation, word_tiling) for relation in relations]
    if not all(
        multicast_groups.is_exact and (multicast_groups.is_private or not multicast_groups.count)
        for multicast_groups in accesses
    ):
        return None
    units = [units for multicast_groups in accesses for _, units in multicast_groups.iterate_pairs()]
    return count_keys(np.concatenate([np.zeros(0, np.int64), *units]))[0] << word_tiling.shift


def has_distinct_tiles(tiling: Tiling, offsets: Int64Array) -> bool:
    """Whether each of the distinct `offsets` is in a tile of its own."""
    return len(count_keys(tiling.find_tiles(offsets))[0]) == len(offsets)


def find_sparse_tiling(offsets: Int64Array, word_tiling: Tiling) -> Tiling | None:
    primes = itertools.islice(_generate_primes(word_tiling.size // 4 // _WORDS_PER_TILE), _MAX_PRIMES)
    tilings = (
        Tiling.from_sizes(word_tiling.size, word_tiling.tile_bytes, 4 * prime, word_tiling.size) for prime in primes
    )
    return next((tiling for tiling in tilings if has_distinct_tiles(tiling, offsets)), None)
