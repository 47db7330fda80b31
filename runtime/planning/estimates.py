"""Estimates the cycles that remote accesses add to a launch.

It uses a fixed sample of the accesses, and only chooses between mappings: the engines count the cost of the chosen one.
"""

from collections.abc import Callable, Sequence

import numpy as np

from meshcc.runtime.planning.uses import ThreadToPeMap
from meshcc.sim.mapping.relations import Relation
from meshcc.sim.memory import Int32Array, Int64Array
from meshcc.sim.target.coords import count_packed_hops, unpack_coord

OwnerLookup = Callable[[Int64Array], Int32Array]  # from byte offsets

_SAMPLED_THREADS = 512
_SAMPLES_PER_THREAD = 8
_LOADS_IN_FLIGHT = 8
_WORDS_PER_ACCESS = 2
_USEFUL_LINKS_PER_PE = 2  # about two of its four carry words in a useful direction


def _estimate_congestion_cycles(requesters: Int32Array, owners: Int32Array, scale: float, pe_count: int) -> float:
    """Returns the highest load of all links, of those that enter the bounding box of `owners`, or of one owner.

    Each sampled access represents `scale` accesses.
    """
    words = _WORDS_PER_ACCESS * scale
    on_all_links = words * float(count_packed_hops(requesters, owners).sum()) / (_USEFUL_LINKS_PER_PE * pe_count)
    is_outside = np.zeros(len(requesters), np.bool_)
    entering_links = 0
    for requester_indices, owner_indices in zip(unpack_coord(requesters), unpack_coord(owners), strict=True):
        is_outside |= (requester_indices < owner_indices.min()) | (requester_indices > owner_indices.max())
        entering_links += int(np.ptp(owner_indices)) + 1
    _, counts = np.unique(owners, return_counts=True)
    has_sampled_all_owners = 2 * len(counts) < len(owners)
    at_one_owner = words * int(counts.max()) if has_sampled_all_owners else 0
    return max(on_all_links, words * int(is_outside.sum()) / entering_links, at_one_owner)


def estimate_remote_cycles(relations: Sequence[Relation], find_owners: OwnerLookup, thread_map: ThreadToPeMap) -> int:
    machine = thread_map.program.machine
    pe_count = len(thread_map.block_placement.origins) * thread_map.program.thread_count
    waiting = np.zeros(1)  # of each sampled thread
    congestion_cycles = 0.0
    for relation in relations:
        sample = relation.sample(_SAMPLED_THREADS, min(max(relation.max_accesses, 1), _SAMPLES_PER_THREAD))
        owners = find_owners(sample.offsets)
        requesters = thread_map.find_coords(sample.threads)
        hops = count_packed_hops(requesters, owners) * sample.is_executed
        is_remote = hops > 0
        if not is_remote.any():
            continue
        latency = np.where(is_remote, machine.compute_latency(hops), 0)
        if relation.waits:
            batches = relation.max_accesses / min(
                relation.max_accesses, _LOADS_IN_FLIGHT, 4 * len(relation.displacements)
            )
            waiting = waiting + 2 * batches * thread_map.wave_count * latency.max(axis=1)
        else:
            waiting = waiting + latency.max(axis=1)
        scale = thread_map.threads.count * relation.max_accesses / is_remote.size
        congestion_cycles += _estimate_congestion_cycles(
            np.broadcast_to(requesters, is_remote.shape)[is_remote], owners[is_remote], scale, pe_count
        )
    return int(waiting.max() + congestion_cycles)
