"""Profiles one launch to learn which threads access which words of a buffer, where the descriptors cannot tell."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from meshcc.sim.mapping.owners import OwnerThreads
from meshcc.sim.mapping.relations import Threads
from meshcc.sim.memory import AccessorRanges, Int64Array, Segment, allocate_lazy_zeros

MAX_PROFILES = 4  # for one buffer and one kernel, which may be launched with ever new grids
_PROFILED_SIZES = range(256, 1 << 28)  # in bytes


class AccessProfile(NamedTuple):
    """The words that a launch accessed, and the lowest and the highest index of the threads that accessed each."""

    words: Int64Array
    lowest: Int64Array
    highest: Int64Array

    def find_owner_threads(self, shift: int) -> OwnerThreads:
        """Returns the thread of each word that only one thread accessed, in units of `1 << shift` bytes."""
        is_private = self.lowest == self.highest
        units_per_word = 4 >> shift
        units = np.add.outer(self.words[is_private] * units_per_word, np.arange(units_per_word)).ravel()
        return OwnerThreads(units, np.repeat(self.lowest[is_private], units_per_word))


class AccessProfiles:
    def __init__(self) -> None:
        self._profiles: dict[Segment, dict[Hashable, AccessProfile]] = {}
        self._profile_counts: dict[Segment, Counter[str]] = {}

    def find_profile(self, segment: Segment, kernel: str, threads: Threads) -> AccessProfile | None:
        return self._profiles.get(segment, {}).get((kernel, threads))

    def should_profile(self, segment: Segment, kernel: str, threads: Threads) -> bool:
        has_reached_limit = self._profile_counts.get(segment, Counter())[kernel] >= MAX_PROFILES
        is_profitable = segment.size in _PROFILED_SIZES and threads.count < 1 << 31
        return is_profitable and not has_reached_limit and self.find_profile(segment, kernel, threads) is None

    @staticmethod
    def allocate_accessor_ranges(segment: Segment) -> AccessorRanges:
        return allocate_lazy_zeros(-(-segment.size // 4) * 8).view(np.uint32).reshape(-1, 2)

    def record_profile(self, segment: Segment, kernel: str, threads: Threads, accessor_ranges: AccessorRanges) -> None:
        words = np.flatnonzero(accessor_ranges[:, 0])
        highest, lowest = accessor_ranges[words].T
        access_profile = AccessProfile(words, (~lowest).astype(np.int64), highest.astype(np.int64) - 1)
        self._profiles.setdefault(segment, {})[kernel, threads] = access_profile
        self._profile_counts.setdefault(segment, Counter())[kernel] += 1

    def forget(self, segment: Segment) -> None:
        self._profiles.pop(segment, None)
        self._profile_counts.pop(segment, None)
