"""How long a copy or a fill takes."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from meshcc.sim.memory import DataLayout, Int32Array, iterate_chunks
from meshcc.sim.network.loads import LinkLoads
from meshcc.sim.target.addresses import is_large
from meshcc.sim.target.coords import count_packed_hops, unpack_coord
from meshcc.sim.target.machine import Machine

_SAMPLED_WORDS = 1 << 24


class Span(NamedTuple):
    """Rows of a buffer on the mesh."""

    layout: DataLayout
    offset: int
    pitch: int
    width: int
    height: int

    @property
    def word_count(self) -> int:
        return -(-self.width // 4) * self.height

    def iterate_owners(self, count: int) -> Iterator[Int32Array]:
        """Yields the owner PEs of its first `count` words, in chunks."""
        words_per_row = -(-self.width // 4)
        for word_count in iterate_chunks(count):
            row, word = np.divmod(word_count, words_per_row)
            yield self.layout.find_owners(self.offset + row * self.pitch + 4 * word)


def _estimate_extent(machine: Machine, words: int) -> tuple[int, int]:
    """Returns the extent assumed for a buffer without a layout: a square with one word on each PE, clipped to
    the mesh.
    """
    side = math.isqrt(words - 1) + 1
    return min(side, machine.width), min(side, machine.height)


def compute_host_copy_seconds(machine: Machine, size: int, layout: DataLayout | None) -> float:
    """Returns the time of a copy of `size` bytes to or from the host, without its latency.

    Each row of PEs takes one word a cycle from the western edge.
    """
    link_seconds = machine.compute_host_link_seconds(size)
    words = max(-(-size // 4), 1)
    right, bottom = layout.extent if layout else _estimate_extent(machine, words)
    return max(link_seconds, machine.convert_to_seconds(words / bottom)) + machine.convert_to_seconds(
        machine.compute_latency(right)
    )


def compute_device_copy_seconds(machine: Machine, size: int, target: Span | None, source: Span | None) -> float:
    """Returns the time of a fill, or of a copy between buffers, including a launch overhead.

    An end without a layout is assumed to have that of the other end.
    """
    either = target or source
    if either:
        return machine.convert_to_seconds(_compute_copy_cycles(machine, target or either, source or either))
    words = max(-(-size // 4), 1)
    extent = _estimate_extent(machine, words)
    return machine.convert_to_seconds(machine.compute_launch_overhead(*extent) + math.ceil(words / math.prod(extent)))


@functools.lru_cache(maxsize=16)
def _compute_copy_cycles(machine: Machine, target: Span, source: Span) -> int:
    """The busiest link or ramp determines the result. A word that stays on its PE counts one cycle on the ramps."""
    sampled_words = target.word_count
    if all(is_large(span.layout.tiling.size) for span in (target, source)):  # their layouts repeat
        sampled_words = min(sampled_words, _SAMPLED_WORDS)
    right = bottom = 1
    for span in {target, source}:
        for layout in span.iterate_owners(sampled_words):
            x, y = unpack_coord(layout)
            right = max(right, int(x.max()) + 1)
            bottom = max(bottom, int(y.max()) + 1)
    loads = LinkLoads(right, bottom)
    farthest = 0
    for sources, targets in zip(
        source.iterate_owners(sampled_words), target.iterate_owners(sampled_words), strict=True
    ):
        loads.add_words(sources, targets)
        farthest = max(farthest, int(count_packed_hops(sources, targets).max()))
    busiest = -(-int(loads.compute_totals().max()) * target.word_count // sampled_words)
    return machine.compute_launch_overhead(right, bottom) + busiest + machine.compute_latency(farthest)
