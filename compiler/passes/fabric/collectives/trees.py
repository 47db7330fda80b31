"""Reduction trees on a line of PEs, and a model of their cost by which one is chosen.

A tree has *levels*. At each, groups of neighbors reduce to a leader, and the leaders go on to the next. The most
members that a group of a level has is that level's *radix*.

    level 1     0 <-------- 3 <-------- 6
    level 0     0 < 1 < 2   3 < 4 < 5   6 < 7 < 8

A group is a *chain*, as here, which pipelines any length at the full rate and pays a hop through every PE. Or it is a
*star*, in which all send straight to the leader. One level of chain is the plain chain, two are the two-phase reduce of
Luczynski et al. (arXiv 2404.15888), and more approach a binary tree.

For each number of levels there is one candidate, with radices as even as can be. The model times each, and the fastest
wins. It assumes that all threads start together, and that nothing else uses the links. It only ranks the trees: the
engines decide the cycles. For P threads there are about 2 log P candidates, and each takes P steps to grow and to time.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from meshcc.sim.target.coords import Coord, count_hops
from meshcc.sim.target.machine import Machine

MAX_STAR_DEPTH = 7  # children on one side of a leader; each needs a color
MAX_CHAIN_LEVELS = 5
_CHAIN_LEVEL_CYCLES = 5  # of the branches and TDM phase instructions of a level of chains
_STAR_CYCLES = 3  # of the same, for a level of stars


@dataclass(frozen=True)
class ReductionGroup:
    leader: int
    sides: tuple[tuple[int, ...], ...]  # the other members, each side from the leader outwards


@dataclass(frozen=True)
class ReductionTree:
    """A reduction tree over the positions 0 to n - 1, in their order on the mesh."""

    root: int
    levels: tuple[tuple[ReductionGroup, ...], ...]


def _split_into_chunks(span: range, leader: int, width: int, is_centered: bool) -> Iterator[range]:
    """Splits `span` so that `leader` is in the middle of its chunk, or at its start."""
    leaders_start = leader - width // 2 if is_centered else leader
    first_start = span.start - (span.start - leaders_start) % width
    for start in range(first_start, span.stop, width):
        yield range(max(start, span.start), min(start + width, span.stop))


def _choose_chunk_leader(chunk: range, leader: int, is_centered: bool) -> int:
    """Returns the leader of `chunk`. Of two in the middle, it is the one farther from `leader`."""
    if leader in chunk:
        return leader
    if not is_centered:
        return chunk.start
    if chunk.start < leader:
        return chunk[(len(chunk) - 1) // 2]
    return chunk[len(chunk) // 2]


def _build_tree(count: int, root: int, radices: Sequence[int]) -> ReductionTree:
    """With `root` in the middle, leaders are in the middle of their groups too, and otherwise at the near end."""
    is_centered = root > 0
    levels: list[list[ReductionGroup]] = [[] for _ in radices]

    def split_span(span: range, leader: int, level: int) -> None:
        if level < 0 or len(span) == 1:
            return
        chunks = list(_split_into_chunks(span, leader, math.prod(radices[:level]), is_centered))
        heads = [_choose_chunk_leader(chunk, leader, is_centered) for chunk in chunks]
        above = tuple(head for head in heads if head > leader)
        below = tuple(head for head in reversed(heads) if head < leader)
        if above or below:
            levels[level].append(ReductionGroup(leader, tuple(filter(None, (above, below)))))
        for chunk, head in zip(chunks, heads, strict=True):
            split_span(chunk, head, level - 1)

    split_span(range(count), root, len(radices) - 1)
    return ReductionTree(root, tuple(tuple(groups) for groups in levels if groups))


def _choose_radices(count: int, levels: int, step: int) -> list[int]:
    """Returns the smallest radices, bottom level first, whose product covers `count`. They differ by at most `step`.

    The top level should be nearly full, or its outermost words wait for the inner groups.
    """
    large = next(radix for radix in itertools.count(1, step) if radix**levels >= count)
    mixes = ([large] * (levels - smaller) + [large - step] * smaller for smaller in range(levels))
    return min((mix for mix in mixes if math.prod(mix) >= count), key=math.prod)


def _iterate_candidates(count: int, root: int, star_depth: int) -> Iterator[ReductionTree]:
    sides = 2 if root else 1
    for levels in range(1, count.bit_length() + 1):
        radices = _choose_radices(count, levels, step=sides)  # a leader in the middle needs an odd group
        if star_depth:
            is_allowed = max(radices) <= sides * star_depth + 1
        else:
            is_allowed = levels <= MAX_CHAIN_LEVELS
        if is_allowed:
            yield _build_tree(count, root, radices)


class _TreeTimingModel:
    """Models when each position has its partial result. A flow's TDM phase begins once the level below has cleared its
    links.
    """

    def __init__(self, coords: Sequence[Coord], words: int, machine: Machine) -> None:
        self.coords = coords
        self.words = words
        self.machine = machine
        self.ready = [0.0] * len(coords)

    def compute_latency(self, first: int, second: int) -> int:
        return self.machine.compute_latency(count_hops(self.coords[first], self.coords[second]))

    def add_stars(self, groups: Sequence[ReductionGroup]) -> None:
        """The children on one side share the slots of a link, and every leader reads every receive port."""
        receive_port_count = max(sum(map(len, group.sides)) for group in groups)
        deepest = max(len(side) for group in groups for side in group.sides)
        sending = deepest * (self.words - 0.5)
        reading = self.words + 1
        for group in groups:
            leader = group.leader
            last_arrival = 0.0
            for side in group.sides:
                links_clear = self.ready[leader]
                for child in side:
                    links_clear = max(links_clear, self.ready[child])
                    last_arrival = max(last_arrival, links_clear + sending + self.compute_latency(child, leader))
            without_waiting = self.ready[leader] + receive_port_count * reading
            self.ready[leader] = max(without_waiting, last_arrival + len(group.sides) * reading) + _STAR_CYCLES

    def add_chains(self, groups: Sequence[ReductionGroup]) -> None:
        start_up = _CHAIN_LEVEL_CYCLES + self.machine.stream_setup_cycles
        for group in groups:
            leader = group.leader
            for side in group.sides:
                first_word = 0.0
                for sender, receiver in itertools.pairwise((*reversed(side), leader)):
                    phase_start = max(self.ready[sender], self.ready[receiver]) + start_up
                    first_word = max(first_word, phase_start) + self.compute_latency(sender, receiver)
                self.ready[leader] = max(first_word, self.ready[leader] + 2 * start_up) + self.words


def choose_tree(
    coords: Sequence[Coord], words: int, machine: Machine, is_allreduce: bool, star_depth: int
) -> ReductionTree:
    """Returns the fastest tree of stars no deeper than `star_depth` or, if that is zero, of chains.

    In an allreduce, the root may be in the middle.
    """
    count = len(coords)

    def estimate_cycles(tree: ReductionTree) -> float:
        timing = _TreeTimingModel(coords, words, machine)
        add_level = timing.add_stars if star_depth else timing.add_chains
        for groups in tree.levels:
            add_level(groups)
        if not is_allreduce:
            return timing.ready[tree.root]
        return timing.ready[tree.root] + max(timing.compute_latency(tree.root, end) for end in (0, count - 1))

    roots = (0, count // 2) if is_allreduce and count > 2 else (0,)
    return min((tree for root in roots for tree in _iterate_candidates(count, root, star_depth)), key=estimate_cycles)
