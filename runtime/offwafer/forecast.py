"""Predicts the coming launches, by assuming that the sequence so far repeats."""

import bisect
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from meshcc.runtime.offwafer.page_ranges import ByteRange, PageRange

_HORIZON = 256  # launches


@dataclass
class LaunchEntry:
    """One launch."""

    signature: Hashable  # identifies a repetition of the launch
    seconds: float  # without any wait for off-wafer memory
    fetched: Sequence[ByteRange] = ()  # what it needed on the wafer before it could start


class Forecast:
    def __init__(self) -> None:
        self._entries: list[LaunchEntry] = []
        self._last_seen: dict[Hashable, int] = {}
        self._period = 0  # in launches; 0 until one has repeated

    def record_launch(self, entry: LaunchEntry) -> int:
        """Returns the index of `entry`. The period is kept while it holds, since a launch may recur within
        one period.
        """
        number = len(self._entries)
        was_predicted = self._period and self._entries[number - self._period].signature == entry.signature
        if not was_predicted and entry.signature in self._last_seen:
            self._period = number - self._last_seen[entry.signature]
        self._last_seen[entry.signature] = number
        self._entries.append(entry)
        return number

    def predict_launches(self) -> Iterator[LaunchEntry]:
        first = len(self._entries) - self._period
        return iter(self._entries[first : first + _HORIZON])

    def predict_next_use(self, page_range: PageRange) -> float:
        """Returns the distance to the launch that will use `page_range` next. The next launch is at 1."""
        if page_range.is_requested:
            return 0
        first = len(self._entries) - self._period
        position = bisect.bisect_left(page_range.uses, first)
        return page_range.uses[position] - first + 1 if position < len(page_range.uses) else math.inf
