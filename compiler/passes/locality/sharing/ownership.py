"""Finds the one thread that writes each element of a shared array.

The stores fall into *layers*. A thread owns at most one element of each, and keeps it in a variable.
Two stores are in one layer if they write an element in common:

    tile[t] = a;  tile[t] += b;      one layer
    tile[t + 64] = c;                another

It marks every byte that a store writes, so its cost is the size of the array plus the threads times the accesses.
"""

from collections.abc import Sequence

import numpy as np
from networkx.utils import UnionFind

from meshcc.compiler.analysis.threads import IntArray
from meshcc.compiler.passes.locality.sharing.accesses import NotConvertibleError, SharedAccess

UNOWNED = -1


def _has_duplicates(numbers: IntArray) -> bool:
    return len(np.unique(numbers)) < len(numbers)


def _list_byte_offsets(offsets: IntArray, size: int) -> IntArray:
    """Returns the offsets of all bytes, with a row for each element."""
    return offsets[:, None] + np.arange(size)


class Ownership:
    """`owner` and `layer` are indexed by the offset at which an element starts."""

    def __init__(self, stores: Sequence[SharedAccess], loads: Sequence[SharedAccess]) -> None:
        end = max((int(access.offsets.max()) + access.size + 1 for access in (*stores, *loads)), default=0)
        self.owner = np.full(end, UNOWNED)
        self._store_of = np.full(end, UNOWNED)
        self._start_of = np.full(end, UNOWNED)  # for each byte, where its element starts
        overlapping = UnionFind(range(len(stores)))
        for number, store in enumerate(stores):
            overlapping.union(number, *self._assign_owners(number, store))
        for load in loads:
            self._check_size(load, load.used_offsets)

        layers: list[list[int]] = sorted(map(sorted, overlapping.to_sets()))
        layer_of = {number: layer for layer, numbers in enumerate(layers) for number in numbers}
        self.first_stores = [stores[min(numbers)] for numbers in layers]
        self.layer_of_store = {store.op: layer_of[number] for number, store in enumerate(stores)}
        self.layer: IntArray = np.array([*self.layer_of_store.values(), UNOWNED])[self._store_of]

        owned = self.owner != UNOWNED
        if _has_duplicates(self.owner[owned] * len(layers) + self.layer[owned]):
            raise NotConvertibleError(stores[-1].op, "threads write overlapping sets of elements by different indices")

    def get_layer_size(self, layer: int) -> int:
        return self.first_stores[layer].size

    def _check_size(self, access: SharedAccess, offsets: IntArray) -> None:
        starts = self._start_of[_list_byte_offsets(offsets, access.size)]
        is_unwritten = (starts == UNOWNED).all(axis=1)
        starts_there = (starts == offsets[:, None]).all(axis=1)
        ends_there = self._start_of[offsets + access.size] != offsets
        if not (is_unwritten | (starts_there & ends_there)).all():
            raise NotConvertibleError(access.op, "the array is accessed with different sizes")

    def _assign_owners(self, number: int, store: SharedAccess) -> list[int]:
        """Records the owner of each element that `store` writes. Returns the earlier stores that wrote some of those
        elements.
        """
        (active,) = store.active
        threads = np.flatnonzero(active)
        offsets = store.used_offsets
        self._check_size(store, offsets)
        was_written = self.owner[offsets] != UNOWNED
        changes_owner = was_written & (self.owner[offsets] != threads)
        if _has_duplicates(offsets) or changes_owner.any():
            raise NotConvertibleError(store.op, "more than one thread may write an element")
        earlier = np.unique(self._store_of[offsets[was_written]]).tolist()
        self.owner[offsets] = threads
        self._store_of[offsets] = number
        self._start_of[_list_byte_offsets(offsets, store.size)] = offsets[:, None]
        return earlier
