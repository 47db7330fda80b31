"""A tree of static routes for each multicast group, from a root to all its PEs.

Each is a comb: a *spine* through the root, and a *tooth* for each line that crosses the spine and has members.

    o---o---+---o        It is the shorter of the comb with teeth along rows and the one with teeth along columns.
            |            A multicast group that is a row or a column has a straight line, either way.
    o---o---R---o
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from meshcc.runtime.planning.uses import ThreadToPeMap
from meshcc.sim.mapping.memo import get_or_compute
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.memory import Int64Array
from meshcc.sim.network.bulk import Reach
from meshcc.sim.network.keys import count_keys, find_run_starts, sort_keys
from meshcc.sim.network.loads import DOWN, UP
from meshcc.sim.network.routes import Routes
from meshcc.sim.target.coords import count_packed_hops, pack_coord, unpack_coord

_COORD_BITS = 32
_COORD_MASK = (1 << _COORD_BITS) - 1


def _turned(coords: Int64Array) -> Int64Array:
    x, y = unpack_coord(coords)
    return pack_coord(y, x)


def _split(keys: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Into multicast groups and PE coordinates."""
    return keys >> _COORD_BITS, keys & _COORD_MASK


class _Branches(NamedTuple):
    """Straight routes that lead away from the roots."""

    multicast_groups: Int64Array
    sources: Int64Array
    targets: Int64Array

    @property
    def length(self) -> int:
        return int(count_packed_hops(self.sources, self.targets).sum())


def _comb(multicast_groups: Int64Array, coords: Int64Array, roots: Int64Array) -> _Branches:
    """With its teeth along rows. The PE coordinates are in order of multicast group, row and column."""
    x, y = unpack_coord(coords)
    first = find_run_starts(multicast_groups << _COORD_BITS | y)
    last = np.append(first[1:], len(coords)) - 1
    of_tooth = multicast_groups[first]
    spine, _ = unpack_coord(roots)
    joints = pack_coord(spine[of_tooth], y[first])
    west = pack_coord(np.minimum(x[first], spine[of_tooth]), y[first])
    east = pack_coord(np.maximum(x[last], spine[of_tooth]), y[first])
    top = find_run_starts(of_tooth)
    bottom = np.append(top[1:], len(of_tooth)) - 1
    everyone = np.arange(len(roots))
    return _Branches(
        np.concatenate((of_tooth, of_tooth, everyone, everyone)),
        np.concatenate((joints, joints, roots, roots)),
        np.concatenate((west, east, joints[top], joints[bottom])),
    )


class Forest:
    """`multicast_groups` and `sites` pair each multicast group, numbered from 0, with each of its PEs once."""

    def __init__(self, multicast_groups: Int64Array, coords: Int64Array) -> None:
        keys = sort_keys(multicast_groups << _COORD_BITS | coords)
        self.multicast_groups, self.coords = _split(keys[find_run_starts(keys)])
        self._first = find_run_starts(self.multicast_groups)
        self.sizes = np.diff(self._first, append=len(self.coords))

    @cached_property
    def central_roots(self) -> Int64Array:
        """The member nearest to the middle of each multicast group, from which its tree is least deep."""
        middle = (
            (np.minimum.reduceat(along, self._first) + np.maximum.reduceat(along, self._first)) // 2
            for along in unpack_coord(self.coords)
        )
        return self.nearest_members(pack_coord(*middle))

    def nearest_members(self, coords: Int64Array) -> Int64Array:
        """To a PE coordinate for each multicast group."""
        distances = count_packed_hops(self.coords, np.repeat(coords, self.sizes))
        return np.minimum.reduceat(distances << _COORD_BITS | self.coords, self._first) & _COORD_MASK

    @property
    def has_choice_of_roots(self) -> bool:
        return len(self.sizes) > 1 and int(self.sizes.max()) > 1

    def member(self, multicast_groups: Int64Array, numbers: Int64Array) -> Int64Array:
        """The PE coordinate of one member of each, counting round and round."""
        return self.coords[self._first[multicast_groups] + numbers % self.sizes[multicast_groups]]

    def scattered_roots(self) -> Int64Array:
        """For trees whose middles would crowd the same links."""
        everyone = np.arange(len(self.sizes))
        return self.member(everyone, everyone * 2654435761 >> 8)

    def _branches(self, roots: Int64Array) -> _Branches:
        x, _ = unpack_coord(self.coords)
        if (np.minimum.reduceat(x, self._first) == np.maximum.reduceat(x, self._first)).all():  # each is a column
            ends = self.coords[self._first], self.coords[self._first + self.sizes - 1]
            return _Branches(np.tile(np.arange(len(roots)), 2), np.tile(roots, 2), np.concatenate(ends))
        along_rows = _comb(self.multicast_groups, self.coords, roots)
        if along_rows.length == len(self.coords) - len(roots):  # no tree is shorter
            return along_rows
        multicast_groups, coords = _split(sort_keys(self.multicast_groups << _COORD_BITS | _turned(self.coords)))
        turned = _comb(multicast_groups, coords, _turned(roots))
        along_columns = _Branches(turned.multicast_groups, _turned(turned.sources), _turned(turned.targets))
        return min(along_rows, along_columns, key=lambda branches: branches.length)

    def reach(self, roots: Int64Array) -> tuple[Reach, Reach]:
        """Along a row, and along a column."""

        def along(members: Int64Array, root: Int64Array) -> Reach:
            lines = count_keys(self.multicast_groups << _COORD_BITS | members)[0] >> _COORD_BITS
            return Reach(int(abs(members - root).max()), int(np.bincount(lines).max()))

        across, down = map(along, unpack_coord(self.coords), unpack_coord(roots[self.multicast_groups]), strict=False)
        return across, down

    def routes(self, roots: Int64Array, words: Int64Array) -> Routes:
        """If each root sends so many words."""
        routes = Routes()
        root_of_each = np.repeat(roots, self.sizes)
        listens = self.coords != root_of_each
        if listens.any():
            branches = self._branches(roots)
            routes.add_links(branches.sources, branches.targets, words[branches.multicast_groups])
            routes.add_ramps(UP, roots, np.where(self.sizes > 1, words, 0))
            routes.add_ramps(DOWN, self.coords[listens], np.repeat(words, self.sizes - 1))
            routes.max_hops = int(count_packed_hops(self.coords, root_of_each).max())
        return routes


class Trees(NamedTuple):
    """Of one forest, for one choice of roots."""

    roots: Int64Array
    routes: Routes
    reach: tuple[Reach, Reach]


def forest_of(multicast_groups: SharerGroups, seating: ThreadToPeMap) -> Forest:
    def make() -> Forest:
        return Forest(multicast_groups.member_groups, seating.find_coords(multicast_groups.members).astype(np.int64))

    return get_or_compute(
        (Forest, multicast_groups.grouping, seating.key), make, lambda forest: 2 * forest.coords.nbytes
    )


def grown(forest: Forest, roots: Int64Array, words: Int64Array, reduces: bool) -> Trees:
    """For sending so many words from each root, or to it."""

    def make() -> Trees:
        return Trees(roots, forest.routes(roots, words), forest.reach(roots) if reduces else (Reach(), Reach()))

    key = Trees, forest, roots.tobytes(), words.tobytes(), reduces
    return get_or_compute(key, make, lambda _: 6 * forest.coords.nbytes)


def trees_of(forest: Forest, words: Int64Array, reduces: bool) -> Iterator[Trees]:
    """The choices of roots that are worth a look, wherever the words lie."""
    central = grown(forest, forest.central_roots, words, reduces)
    yield central
    if forest.has_choice_of_roots and central.routes.summary.congestion_ratio > 1:
        yield grown(forest, forest.scattered_roots(), words, reduces)
