"""The edge ports through which off-wafer memory reaches the mesh. They make one transfer at a time, in or out.

They are spread evenly along the western edge, at most one in a row, and words are interleaved over all of them. A word
travels along the row of its port, and then along the column of its owner PE.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.memory import Int64Array, Segment
from meshcc.sim.target.machine import Machine


class Direction(Enum):
    IN = "to_wafer"
    OUT = "from_wafer"


class Transfer(NamedTuple):
    kind: str  # the value of a Direction
    bytes: int
    start_seconds: float
    seconds: float


@dataclass
class Traffic:
    """The traffic that no launch has been charged for yet."""

    bytes: Counter[Direction] = field(default_factory=Counter[Direction])
    word_hops: Counter[int] = field(default_factory=Counter[int])  # by segment


class Ports:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        count = min(machine.offwafer_ports, machine.height)
        rows = (2 * np.arange(count) + 1) * machine.height // (2 * count)
        self._share_above = np.cumsum(np.bincount(rows, minlength=machine.height)) / count  # of each row's lower edge
        distances: Int64Array = np.abs(np.arange(machine.height)[:, None] - rows)
        self._hops_down: NDArray[np.float64] = distances.sum(axis=1) / count  # to each row, on average
        self._link_rate = 4 / machine.convert_to_seconds(1)  # a word a cycle, in bytes a second
        self.memory_rate = machine.offwafer_gbit_s * 1e9 / 8
        self.rate = min(self.memory_rate, count * self._link_rate)
        self.latency = machine.offwafer_latency_us * 1e-6
        self.free_seconds = 0.0  # the time from which they are idle
        self.transfers: list[Transfer] = []
        self._traffic = Traffic()

    def _compute_max_load(self, bytes_per_pe: Int64Array) -> float:
        """Returns the bytes on the busiest ramp or column link. A row's links carry no more than its port."""
        at_or_above = bytes_per_pe.cumsum(axis=0)
        below = at_or_above[-1] - at_or_above
        share_above = self._share_above[: len(bytes_per_pe), None]
        return max(bytes_per_pe.max(), (share_above * below).max(), ((1 - share_above) * at_or_above).max())

    def _count_word_hops(self, bytes_per_pe: Int64Array) -> int:
        bottom, right = bytes_per_pe.shape
        hops: NDArray[np.float64] = np.arange(1, right + 1, dtype=np.float64) + self._hops_down[:bottom, None]
        return round(float((bytes_per_pe * hops).sum()) / 4)

    def transfer(self, direction: Direction, segment: Segment, bytes_per_pe: Int64Array, earliest: float) -> float:
        """Transfers `bytes_per_pe`, by row and column, and returns the time at which the last byte arrives."""
        size = int(bytes_per_pe.sum())
        if not size:
            return 0.0
        self._traffic.bytes[direction] += size
        self._traffic.word_hops[segment.number] += self._count_word_hops(bytes_per_pe)
        seconds = max(size / self.rate, self._compute_max_load(bytes_per_pe) / self._link_rate)
        farthest = bytes_per_pe.shape[1] + self._machine.height
        return self.reserve(direction, size, earliest, seconds) + self._machine.convert_to_seconds(
            self._machine.compute_latency(farthest)
        )

    def reserve(self, direction: Direction, size: int, earliest: float, seconds: float) -> float:
        """Reserves the ports for `seconds`, and returns the time at which the last byte has passed, including
        latency.
        """
        start = max(self.free_seconds, earliest)
        last = self.transfers[-1] if self.transfers else None
        if last and last.kind == direction.value and start == self.free_seconds:
            self.transfers[-1] = last._replace(bytes=last.bytes + size, seconds=last.seconds + seconds)
        else:
            self.transfers.append(Transfer(direction.value, size, start, seconds))
        self.free_seconds = start + seconds
        return self.free_seconds + self.latency

    def take_traffic(self) -> Traffic:
        traffic = self._traffic
        self._traffic = Traffic()
        return traffic
