"""Finds tiles that hold all that one thread accesses in its loops, so that planning need not list those words.

The strides of an offset propose a tiling, and a sample of the accesses checks it. A wrong choice only costs cycles.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.relations import Relation
from meshcc.sim.target.index_exprs import LOOP, IndexExpr
from meshcc.sim.target.tiling import Tiling

# A fraction of the buffer. A later launch cannot assign the words of a tile that this one leaves unaccessed.
_MIN_COVERAGE = 0.75


def _propose_tilings(relation: Relation, word_tiling: Tiling) -> Iterator[Tiling]:
    """The thread stride gives a tile's width, a larger loop stride its row, and a still larger one its height."""
    steps: list[int] = []
    strides: list[int] = []
    for monomial, factor in relation.offset.parts:
        if monomial:
            (strides if IndexExpr.from_atoms(monomial).has_symbol(LOOP) else steps).append(abs(factor))
    for width in dict.fromkeys((min(steps, default=word_tiling.size), word_tiling.tile_bytes)):
        row = min((stride for stride in strides if stride > width), default=width)
        tile_row = min((step for step in steps if step > row), default=word_tiling.size) if row > width else width
        yield Tiling.from_sizes(word_tiling.size, width, row, tile_row)


def _stays_within_tile(multicast_groups: SharerGroups) -> bool:
    """Whether a thread has a tile to itself, or reads whole elements of its neighbors, as in a stencil."""
    is_one_element_wide = multicast_groups.tiling.tile_bytes <= multicast_groups.relation.size
    return not multicast_groups.loops and (len(multicast_groups.displacements) == 1 or is_one_element_wide)


def _separates_threads(multicast_groups: SharerGroups) -> bool:
    """Rejects a tile as large as the buffer, which no loop leaves but which puts all data on one PE."""
    is_touched = np.zeros(multicast_groups.tiling.tile_count, np.bool_)
    for _, tiles in multicast_groups.iterate_pairs():
        is_touched[tiles] = True
    return int(np.count_nonzero(is_touched)) >= _MIN_COVERAGE * multicast_groups.count


def _is_suitable(tiling: Tiling, relations: Sequence[Relation]) -> bool:
    accesses = [SharerGroups.from_relation(relation, tiling) for relation in relations]
    covered = {False: 0, True: 0}  # bytes, by loads and by stores
    for multicast_groups in accesses:
        covered[multicast_groups.relation.writes] += multicast_groups.count * multicast_groups.bytes_per_pair
    is_covered = max(covered.values()) >= _MIN_COVERAGE * tiling.size
    return is_covered and all(map(_stays_within_tile, accesses)) and all(map(_separates_threads, accesses))


def _search_tilings(relations: Sequence[Relation], word_tiling: Tiling) -> Tiling:
    if not all(SharerGroups.from_relation(relation, word_tiling).is_private for relation in relations):
        return word_tiling
    busiest = max(relations, key=lambda relation: relation.max_accesses)
    coarse = (tiling for tiling in _propose_tilings(busiest, word_tiling) if tiling.tile_count < word_tiling.tile_count)
    return next((tiling for tiling in coarse if _is_suitable(tiling, relations)), word_tiling)


def choose_tiling(relations: Sequence[Relation], word_tiling: Tiling) -> Tiling:
    """`relations` are all accesses of a launch to one buffer. Returns `word_tiling` if no coarser one is suitable."""
    if not relations or not all(relation.is_resolved for relation in relations):
        return word_tiling
    return get_or_compute(
        (Tiling, word_tiling, *relations), lambda: _search_tilings(relations, word_tiling), lambda _: 0
    )
