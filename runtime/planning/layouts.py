"""The preferred layout of a buffer for one launch."""

from collections.abc import Iterator

import numpy as np

from meshcc.runtime.memory.redistribution import TileAssignment
from meshcc.runtime.planning.trees import forest_of, trees_of
from meshcc.runtime.planning.uses import BufferUse, ThreadToPeMap
from meshcc.sim.mapping.multicast_groups import SharerGroups, count_group_words
from meshcc.sim.memory import DataLayout, Int32Array, Int64Array
from meshcc.sim.network.bulk import multicast_cost
from meshcc.sim.target.index_exprs import LOOP
from meshcc.sim.target.tiling import Tiling

_MAX_WORDS_ON_A_ROOT = 2048
_MAX_TILES_PER_ENTRY = 4  # up to this, a table is faster than a sort


def build_provisional_layout(use: BufferUse, thread_map: ThreadToPeMap, tiling: Tiling) -> DataLayout:
    """Returns a layout for words with unknown accesses: round-robin over the threads.

    If threads scan the buffer from loaded offsets, as in a sparse matrix, each gets one contiguous run instead.
    """
    tiles_per_word = 4 // tiling.tile_bytes if tiling.is_word_granular else 1
    word_count = tiling.tile_count // tiles_per_word
    threads = thread_map.threads.count
    coords = thread_map.find_coords(np.arange(min(word_count, threads)))
    has_indirect_scan = any(not relation.is_resolved and relation.offset.has_symbol(LOOP) for relation in use.relations)
    if has_indirect_scan and word_count > threads:
        coords = np.repeat(coords, np.diff(np.arange(threads + 1) * word_count // threads))
    return DataLayout.from_coords(np.repeat(np.resize(coords, word_count), tiles_per_word), tiling)


def build_striped_layout(size: int, thread_map: ThreadToPeMap) -> DataLayout:
    """Returns the layout of a large buffer: round-robin over the PEs, which suits a grid-stride loop."""
    coords = (
        thread_map.find_coords(np.arange(thread_map.threads.count))
        if thread_map.wave_count == 1
        else thread_map.list_all_coords()
    )
    return DataLayout.from_coords(coords.astype(np.int32), Tiling.from_sizes(size, 4, 4 * len(coords), size + 4))


def _assign_shared_words(
    multicast_groups: SharerGroups, thread_map: ThreadToPeMap, may_concentrate: bool
) -> Iterator[tuple[Int64Array, Int32Array]]:
    """Yields the words that each group shares with the root of its tree or, if they are many, with its
    members in turn.
    """
    trees_by_group = forest_of(multicast_groups, thread_map)
    words = count_group_words(multicast_groups.iterate_pairs(), multicast_groups.count)
    if not may_concentrate or words.max() > _MAX_WORDS_ON_A_ROOT:
        for group_indices, units in multicast_groups.iterate_pairs():
            yield units, trees_by_group.member(group_indices, np.arange(len(group_indices))).astype(np.int32)
        return
    choices = trees_of(trees_by_group, words, reduces=False)
    best = min(choices, key=lambda trees: multicast_cost(thread_map.program.machine, trees.routes).cycles)
    roots = best.roots.astype(np.int32)
    for group_indices, units in multicast_groups.iterate_pairs():
        yield units, roots[group_indices]


def _deduplicate_assignment(assignment: TileAssignment) -> TileAssignment:
    """Returns `assignment` sorted by tile, with the first entry of each tile."""
    tiling, tiles, coords = assignment
    if tiling.tile_count > _MAX_TILES_PER_ENTRY * len(tiles):
        tiles, first = np.unique(tiles, return_index=True)
        return TileAssignment(tiling, tiles, coords[first])
    table = np.full(tiling.tile_count, -1, coords.dtype)
    table[tiles[::-1]] = coords[::-1]
    tiles = np.flatnonzero(table >= 0)
    return TileAssignment(tiling, tiles, table[tiles])


def compute_first_touch_assignment(use: BufferUse, thread_map: ThreadToPeMap, may_concentrate: bool) -> TileAssignment:
    """Assigns all words that the launch accesses. A thread's private word stays with it, even if others read it."""
    private_assignment = thread_map.assign_to_owners(use.tiling, use.owners)
    shared = [
        multicast_groups
        for multicast_groups in use.layout_groups
        if multicast_groups.count and not multicast_groups.is_private
    ]
    is_polled = any(relation.is_synchronizing and not relation.reduction_operation for relation in use.relations)
    if not shared or is_polled:  # locks and flags on one root would wait for each other's polls
        return private_assignment
    at_roots = [
        assignment
        for multicast_groups in shared
        for assignment in _assign_shared_words(multicast_groups, thread_map, may_concentrate)
    ]
    units, coords = map(
        np.concatenate, zip((private_assignment.tiles, private_assignment.coords), *at_roots, strict=True)
    )
    return _deduplicate_assignment(TileAssignment(use.tiling, units, coords))
