"""The loads that a set of routes puts on links and ramps, in time proportional to the routes, not the mesh.

Every link and ramp has a key, and those along one line of the mesh have consecutive keys. So each straight part of a
route is an interval of keys. One sort of the intervals' ends then gives the load between any two of them.
"""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from meshcc.sim.network.congestion import Traffic, get_dynamic_widths
from meshcc.sim.network.keys import count_keys, sort_keys
from meshcc.sim.network.loads import DOWN, EAST, NORTH, PORTS, SOUTH, UP, WEST, Counts, PackedCoords
from meshcc.sim.target.coords import count_packed_hops, unpack_coord
from meshcc.sim.target.machine import Machine

_POSITION_BITS = 15
_PORT_SHIFT = 29
_AMOUNT_BITS = 31
_AMOUNT_BIAS = 1 << _AMOUNT_BITS - 1  # an amount is stored with this added
_AMOUNT_MASK = (1 << _AMOUNT_BITS) - 1
_COORD_BITS = 32
_MIN_INTERVALS_TO_MERGE = 1024
_MAX_PES_PER_INTERVAL = 4  # up to this, a table is faster than a sort


class Flows(NamedTuple):
    sources: PackedCoords
    targets: PackedCoords
    words: Counts


def _merge_ends(ends: Sequence[Counts]) -> Counts:
    """Sorts the ends, and sums the changes of each key. Most cancel, since a route starts where another ends."""
    ordered = sort_keys(np.concatenate([np.zeros(0, np.int64), *ends]))
    keys = ordered >> _AMOUNT_BITS
    last = np.flatnonzero(np.diff(keys, append=-1))
    changes = np.diff(np.cumsum((ordered & _AMOUNT_MASK) - _AMOUNT_BIAS)[last], prepend=0)
    return (keys[last] << _AMOUNT_BITS | _AMOUNT_BIAS + changes)[changes != 0]


def _merge_ends_in_table(
    ports: Counts | int, starts: Counts, stops: Counts, amounts: Counts, width: int, height: int
) -> Counts:
    """Like `_merge_ends`, with a table of a rectangle of PEs. `starts` and `stops` are row-major indices."""
    first_port = int(np.min(ports))
    planes = (ports - first_port) * width * height
    changes = np.zeros((int(np.max(ports)) - first_port + 1) * width * height, np.int64)
    np.add.at(changes, planes + starts, amounts)
    np.add.at(changes, planes + stops, -amounts)
    changed = np.flatnonzero(changes)
    port, line, position = np.unravel_index(changed, (len(changes) // (width * height), height, width))
    keys = (port + first_port << _PORT_SHIFT) + (line << _POSITION_BITS) + position
    return keys << _AMOUNT_BITS | _AMOUNT_BIAS + changes[changed]


class _Loads:
    def __init__(self) -> None:
        self.ends: list[Counts] = []  # each is a key, and by how much the load changes there

    def add_intervals(self, ports: Counts | int, lines: Counts, start: Counts, stop: Counts, amounts: Counts) -> None:
        if len(amounts) > _MIN_INTERVALS_TO_MERGE:
            width = int(stop.max()) + 1
            height = int(lines.max()) + 1
            if width * height <= _MAX_PES_PER_INTERVAL * len(amounts):
                self.ends.append(
                    _merge_ends_in_table(ports, lines * width + start, lines * width + stop, amounts, width, height)
                )
                return
        base = (ports << _PORT_SHIFT) + (lines << _POSITION_BITS)
        rises = (base + start) << _AMOUNT_BITS | _AMOUNT_BIAS + amounts
        falls = (base + stop) << _AMOUNT_BITS | _AMOUNT_BIAS - amounts
        self.ends += [_merge_ends((rises, falls))] if len(rises) > _MIN_INTERVALS_TO_MERGE else [rises, falls]

    def compute_port_loads(self) -> list[tuple[Counts, Counts]]:
        """Returns, for each port, the load and the length of each interval."""
        ends = _merge_ends(self.ends)
        keys = ends >> _AMOUNT_BITS
        loads = np.cumsum((ends & _AMOUNT_MASK) - _AMOUNT_BIAS)
        lengths = np.diff(keys, append=0)  # after the last, the load is 0
        cuts = np.searchsorted(keys, np.arange(len(PORTS) + 1) << _PORT_SHIFT).tolist()
        return [(loads[start:stop], lengths[start:stop]) for start, stop in itertools.pairwise(cuts)]


class RouteSummary(NamedTuple):
    """Each list has an entry for each port."""

    busiest: list[int]
    total: list[int]
    squares: list[float]
    flows: list[int]  # The maximum at one port. Both directions of a row count as `EAST`, and of a column as `SOUTH`.

    @property
    def word_hops(self) -> int:
        return sum(self.total[:UP])

    @property
    def ramp_words(self) -> int:
        return sum(self.total[UP:])

    @property
    def congestion_ratio(self) -> float:
        """The load of the busiest link or ramp over the most words that one PE receives, which is its lower bound."""
        return max(self.busiest) / max(self.busiest[DOWN], 1)

    @property
    def max_router_flows(self) -> int:
        return max(self.flows[EAST] + self.flows[SOUTH], self.flows[UP] + self.flows[DOWN])

    def compute_traffic(self, words_per_unit: int, machine: Machine) -> Traffic:
        scales = [words_per_unit / width for width in get_dynamic_widths(machine)]
        return Traffic(
            busiest=math.ceil(max(map(operator.mul, scales, self.busiest, strict=False))),
            total=math.ceil(sum(map(operator.mul, scales, self.total, strict=False))),
            squares=sum(scale * scale * squares for scale, squares in zip(scales, self.squares, strict=True)),
        )


class Routes:
    """Routes that are in use at the same time. Each goes along its row, and then along its column."""

    def __init__(self) -> None:
        self._words = _Loads()
        self._flows = _Loads()
        self.max_hops = 0
        self.unicast_flows: list[Flows] = []

    def merge_routes(self, other: Routes) -> None:
        self._words.ends += other._words.ends
        self._flows.ends += other._flows.ends
        self.max_hops = max(self.max_hops, other.max_hops)
        self.unicast_flows += other.unicast_flows

    def add_words(self, sources: PackedCoords, targets: PackedCoords) -> None:
        """Adds one word from each source to its target. A word that is already there costs nothing."""
        is_remote = sources != targets
        ends, words = count_keys(sources[is_remote].astype(np.int64) << _COORD_BITS | targets[is_remote])
        sources = ends >> _COORD_BITS
        targets = ends & (1 << _COORD_BITS) - 1
        self.add_links(sources, targets, words)
        self.add_ramps(UP, sources, words)
        self.add_ramps(DOWN, targets, words)
        self.unicast_flows.append(Flows(sources.astype(np.int32), targets.astype(np.int32), words))
        self.max_hops = max(self.max_hops, int(count_packed_hops(sources, targets).max(initial=0)))

    def add_links(self, sources: Counts, targets: Counts, words: Counts) -> None:
        x, y = unpack_coord(sources)
        to_x, to_y = unpack_coord(targets)
        for forward, backward, *part in ((EAST, WEST, y, x, to_x), (SOUTH, NORTH, to_x, y, to_y)):
            _, first, last = part
            is_used = (first != last) & (words > 0)
            lines, first, last, amounts = (array[is_used] for array in (*part, words))
            interval = np.minimum(first, last), np.maximum(first, last)
            self._words.add_intervals(np.where(first < last, forward, backward), lines, *interval, amounts)
            self._flows.add_intervals(forward, lines, *interval, np.ones_like(amounts))

    def add_ramps(self, port: int, coords: Counts, words: Counts) -> None:
        x, y = unpack_coord(coords)
        self._words.add_intervals(port, y, x, x + 1, words)
        self._flows.add_intervals(port, y, x, x + 1, np.minimum(words, 1))

    @functools.cached_property
    def summary(self) -> RouteSummary:
        """Valid only after all routes have been added."""
        words = self._words.compute_port_loads()
        return RouteSummary(
            busiest=[int(loads.max(initial=0)) for loads, _ in words],
            total=[int(loads @ lengths) for loads, lengths in words],
            squares=[float((np.square(loads, dtype=np.float64) * lengths).sum()) for loads, lengths in words],
            flows=[int(loads.max(initial=0)) for loads, _ in self._flows.compute_port_loads()],
        )
