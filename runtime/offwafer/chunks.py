"""Estimates how often a buffer crosses the ports, if a launch cannot keep it in SRAM.

Such a launch runs in *chunks*: some iterations of the loops of one wave. A chunk fetches each word that it accesses
once, however many threads use it, and keeps nothing for the next. One chunk is enumerated, and represents all.
"""

import math
from collections.abc import Sequence

import numpy as np

from meshcc.runtime.planning.uses import ThreadToPeMap
from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.relations import Relation
from meshcc.sim.mapping.values import Evaluator
from meshcc.sim.memory import Int64Array

_MAX_ENUMERATED_ACCESSES = 1 << 21  # a smaller chunk has less reuse, so this errs on the expensive side


def _list_middle_wave(thread_map: ThreadToPeMap) -> Int64Array:
    """Returns the global thread indices of the middle wave, as a column."""
    blocks = np.flatnonzero(thread_map.block_placement.waves == (thread_map.wave_count - 1) // 2)
    block_size = thread_map.threads.threads_per_block
    return np.add.outer(blocks * block_size, np.arange(block_size)).reshape(-1, 1)


def _enumerate_first_iterations(relation: Relation, thread_ids: Int64Array, share: float) -> Int64Array:
    """Returns the offsets that `thread_ids` access in the first `share` of the iterations."""
    trip_counts = [loop.max_trip_count for loop in relation.loops]
    flat = np.arange(math.ceil(share * math.prod(trip_counts)))[None, :]
    if not flat.size:
        return np.zeros(0, np.int64)
    iterations = dict(
        zip((loop.name for loop in relation.loops), np.unravel_index(flat, trip_counts or [1]), strict=False)
    )
    values = Evaluator(relation.threads.compute_indices(thread_ids) | iterations)
    is_executed = np.ones((len(thread_ids), flat.size), np.bool_)
    for condition in (*relation.guards, *(loop.condition for loop in relation.loops)):
        is_executed &= values(condition) != 0
    offsets = np.broadcast_to(values(relation.offset), is_executed.shape)[is_executed]
    return np.add.outer(offsets, relation.displacements).ravel()


def _compute_distinct_share(relations: Sequence[Relation], thread_map: ThreadToPeMap, chunk_bytes: int) -> float:
    thread_ids = _list_middle_wave(thread_map)
    max_iterations = max(math.prod(loop.max_trip_count for loop in relation.loops) for relation in relations)
    size = max(relation.size for relation in relations)
    share = min(
        _MAX_ENUMERATED_ACCESSES / max(len(thread_ids) * sum(relation.max_accesses for relation in relations), 1), 1
    )
    while True:
        offsets = np.sort(
            np.concatenate([_enumerate_first_iterations(relation, thread_ids, share) for relation in relations])
        )
        if not len(offsets):
            return 1.0
        distinct = 1 + int(np.count_nonzero(np.diff(offsets)))
        if distinct * size <= chunk_bytes or share * max_iterations <= 1:
            return distinct / len(offsets)
        share *= min(chunk_bytes / (distinct * size), 1 / 2)


def estimate_port_share(relations: Sequence[Relation], thread_map: ThreadToPeMap, chunk_bytes: int) -> float:
    """Returns the share of the bytes that `relations` access which has to cross the ports."""
    if not relations or not all(relation.is_resolved for relation in relations):
        return 1.0
    key = estimate_port_share, tuple(relations), thread_map.key, chunk_bytes
    return get_or_compute(key, lambda: _compute_distinct_share(relations, thread_map, chunk_bytes), lambda _: 0)
