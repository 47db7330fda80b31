"""The replicas that earlier launches have left in SRAM. One lasts until its buffer changes or it is evicted."""

from collections.abc import Collection, Hashable

import numpy as np

from meshcc.sim.memory import Int32Array, Int64Array, Segment

Key = tuple[Segment, Hashable]


class ReplicaCache:
    def __init__(self) -> None:
        self._bytes_per_pe: dict[Key, Int32Array] = {}  # the most recently used comes last
        self.version = 0  # changes when one is added

    def __contains__(self, key: Key) -> bool:
        return key in self._bytes_per_pe

    def __bool__(self) -> bool:
        return bool(self._bytes_per_pe)

    def add_replica(self, key: Key, bytes_per_pe: Int32Array) -> None:
        self.version += self._bytes_per_pe.pop(key, None) is None
        self._bytes_per_pe[key] = bytes_per_pe

    def invalidate(self, segment: Segment) -> None:
        for key in [key for key in self._bytes_per_pe if key[0] is segment]:
            del self._bytes_per_pe[key]

    def clear(self) -> None:
        self._bytes_per_pe.clear()

    def evict_to_fit(self, free_bytes: Int64Array, needed: Collection[Key]) -> None:
        """Evicts the replicas that do not fit in `free_bytes` on each PE, which already excludes the `needed` ones."""
        remaining_bytes = free_bytes.copy()
        for key in reversed([key for key in self._bytes_per_pe if key not in needed]):
            bytes_per_pe = self._bytes_per_pe[key]
            available_bytes = remaining_bytes[: bytes_per_pe.shape[0], : bytes_per_pe.shape[1]]
            if (bytes_per_pe <= np.maximum(available_bytes, 0)).all():
                available_bytes -= bytes_per_pe
            else:
                del self._bytes_per_pe[key]
