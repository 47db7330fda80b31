"""Where the blocks of each grid run. All kernels with the same grid and size of block share the places."""

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.memory.redistribution import TileAssignment, compute_assignment_cost
from meshcc.runtime.memory.residency import Residency
from meshcc.runtime.planning.access_profiles import AccessProfile
from meshcc.runtime.planning.launch_plans import Moves
from meshcc.runtime.planning.layout_assignment import MigrationCandidate
from meshcc.runtime.planning.uses import BufferUse, LaunchUses, ThreadToPeMap
from meshcc.sim.launch import BlockPlacement
from meshcc.sim.mapping.blocks import (
    IMPROVEMENT_THRESHOLD,
    Grid,
    choose_grid_mapping,
    choose_raster,
    estimate_work,
    find_trivial_mapping,
)
from meshcc.sim.mapping.grid_mappings import compute_positions, compute_raster_coords, count_regions
from meshcc.sim.mapping.links import Links, compute_links
from meshcc.sim.mapping.relations import MAX_THREADS, Threads
from meshcc.sim.memory import DataLayout, Int32Array, Int64Array, Segment
from meshcc.sim.program import Program
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.image import GridMapping

_MAX_GRIDS = 256
_NOBODY = -1


class _Seats(NamedTuple):
    grid_mapping: GridMapping
    places: BlockPlacement


def _seats(grid_mapping: GridMapping, threads: Threads, program: Program) -> _Seats:
    if grid_mapping.kind != "raster":
        return _Seats(
            grid_mapping,
            BlockPlacement.from_positions(*compute_positions(grid_mapping, threads.grid), program.placement.size),
        )
    of_block, coords = compute_raster_coords(grid_mapping, math.prod(threads.grid), threads.threads_per_block)
    return _Seats(grid_mapping, BlockPlacement.from_thread_coords(of_block, coords.astype(np.int32)))


def _may_be_loose(program: Program, threads: Threads) -> bool:
    is_line = threads.block[0] == threads.threads_per_block and threads.grid[0] == math.prod(threads.grid)
    return is_line and not program.needs_rectangles and threads.count <= MAX_THREADS


def _hinted_links(uses: LaunchUses) -> Iterator[Links]:
    for use in uses.buffers.values():
        yield from compute_links(use.layout_groups, use.owners)


def _grid(program: Program, threads: Threads, uses: LaunchUses, links: Links) -> Grid:
    work = estimate_work([relation for use in uses.buffers.values() for relation in use.relations])
    return Grid(threads, program.placement, program.machine, links, work)


def _threads_on(coords: Int32Array, seating: ThreadToPeMap) -> Int64Array:
    """For a grid of one wave."""
    machine = seating.program.machine
    by_coord = np.full((machine.height, machine.width), _NOBODY)
    numbers = np.arange(seating.threads.count)
    x, y = unpack_coord(seating.find_coords(numbers))
    by_coord[y, x] = numbers
    x, y = unpack_coord(coords)
    return by_coord[y, x]


def _learned_links(use: BufferUse, access_profile: AccessProfile, seating: ThreadToPeMap) -> Iterator[Links]:
    """A word that several threads touch stays with the thread that holds it."""
    assert use.segment.layout
    holders = _threads_on(use.segment.layout.find_owners(4 * access_profile.words), seating)
    counts = (access_profile.lowest != access_profile.highest) & (holders != _NOBODY)
    for touchers in (access_profile.lowest, access_profile.highest):
        yield Links.from_thread_pairs(touchers[counts], holders[counts], 1, seating.threads.threads_per_block)


@dataclass
class _Choice:
    """For one grid. Kernels whose threads never meet take the raster, if there is one."""

    rectangles: _Seats
    raster: _Seats | None = None
    gain: int = 0  # the cycles that the raster saves the kernel that it was chosen for
    asked: set[str] = field(default_factory=set[str])  # the kernels that have had their say
    is_profiled: bool = False  # `better` has been computed from access profiles
    better: tuple[_Seats, MigrationCandidate] | None = None


class Seats:
    def __init__(self, residency: Residency) -> None:
        self._residency = residency
        self._choices = LRUCache[Hashable, _Choice](_MAX_GRIDS)
        self.version = 0  # changes when a grid gets other places

    @staticmethod
    def _key(program: Program, threads: Threads) -> Hashable:
        return threads.grid, threads.threads_per_block, program.placement.size

    def _current(self, program: Program, threads: Threads) -> _Seats:
        choice = self._choices[self._key(program, threads)]
        return choice.raster if choice.raster and _may_be_loose(program, threads) else choice.rectangles

    def seating(self, program: Program, threads: Threads, uses: LaunchUses) -> ThreadToPeMap:
        """Between a kernel on a raster and one in rectangles, data has to cross the mesh. So a grid that both kinds
        use has a raster only if that saves more than the crossing takes."""
        key = self._key(program, threads)
        may_be_loose = _may_be_loose(program, threads)
        grid = functools.cache(lambda: _grid(program, threads, uses, Links.concatenate(_hinted_links(uses))))
        is_new = key not in self._choices
        raster = None
        if may_be_loose and (is_new or program.kernel.name not in self._choices[key].asked):
            raster = choose_raster(grid())
        if is_new:
            rectangles = self._in_rectangles(program, threads, grid, raster)
            self._choices[key] = _Choice(_seats(rectangles, threads, program))
        choice = self._choices[key]
        choice.asked.add(program.kernel.name)
        crossing = program.machine.compute_barrier_cycles(*choice.rectangles.places.extent)
        if raster and not choice.raster:
            gain = grid().estimate_cycles(choice.rectangles.grid_mapping) - grid().estimate_cycles(raster)
            if gain > (0 if is_new else crossing):
                self._take_raster(choice, _seats(raster, threads, program), gain)
        elif choice.raster and not may_be_loose and choice.gain <= crossing:
            self._take_raster(choice, None, gain=0)
        return ThreadToPeMap(threads, self._current(program, threads).places, program)

    def _take_raster(self, choice: _Choice, raster: _Seats | None, gain: int) -> None:
        choice.raster = raster
        choice.gain = gain
        self.version += 1

    @staticmethod
    def _in_rectangles(
        program: Program, threads: Threads, grid: Callable[[], Grid], competitor: GridMapping | None
    ) -> GridMapping:
        size = program.placement.size
        if given := program.variant.grid_mapping:
            ends = zip(compute_positions(given, threads.grid), count_regions(program.machine, size), strict=True)
            if any(along.max() >= room for along, room in ends):
                message = f"cannot launch {program.kernel.name}: the arrangement of its blocks does not fit the mesh"
                raise CudaError(Code.cudaErrorInvalidConfiguration, message)
        return (
            given
            or find_trivial_mapping(threads.grid, size, program.machine)
            or choose_grid_mapping(grid(), competitor)
        )

    def offer(
        self, seating: ThreadToPeMap, uses: LaunchUses, access_profiles: Mapping[Segment, AccessProfile]
    ) -> MigrationCandidate | None:
        """Of places that suit the traffic which a watched launch has shown."""
        choice = self._choices[self._key(seating.program, seating.threads)]
        if access_profiles and not choice.is_profiled and seating.wave_count == 1:
            choice.is_profiled = True
            choice.better = self._find_better(
                self._current(seating.program, seating.threads), seating, uses, access_profiles
            )
        better = choice.better if access_profiles else None
        if better is None or (
            better[0].grid_mapping.kind == "raster" and not _may_be_loose(seating.program, seating.threads)
        ):
            return None
        return better[1]

    def _find_better(
        self,
        current: _Seats,
        seating: ThreadToPeMap,
        uses: LaunchUses,
        access_profiles: Mapping[Segment, AccessProfile],
    ) -> tuple[_Seats, MigrationCandidate] | None:
        learned = (
            part
            for each, access_profile in access_profiles.items()
            for part in _learned_links(uses.buffers[each], access_profile, seating)
        )
        grid = _grid(seating.program, seating.threads, uses, Links.concatenate((*_hinted_links(uses), *learned)))
        raster = choose_raster(grid) if _may_be_loose(seating.program, seating.threads) else None
        best = min(filter(None, (raster, choose_grid_mapping(grid, raster))), key=grid.estimate_cycles)
        better = _seats(best, seating.threads, seating.program)
        now = grid.estimate_cycles(current.grid_mapping)
        then = grid.estimate_cycles(better.grid_mapping)
        if then >= IMPROVEMENT_THRESHOLD * now:
            return None
        cost = 0
        for homes in filter(None, (segment.layout for segment in uses.buffers)):
            cost += compute_assignment_cost(
                self._residency.machine, homes, self._following(homes, seating, better.places)
            ).cycles
        return better, MigrationCandidate(now - then, cost)

    @staticmethod
    def _following(homes: DataLayout, seating: ThreadToPeMap, places: BlockPlacement) -> TileAssignment:
        """That the tiles which lie with threads go to those threads' new PE coordinates."""
        holders = _threads_on(homes.coords, seating)
        tiles = np.flatnonzero(holders != _NOBODY)
        return TileAssignment(
            homes.tiling, tiles, ThreadToPeMap(seating.threads, places, seating.program).find_coords(holders[tiles])
        )

    def accept(self, seating: ThreadToPeMap, movable: list[Segment], room: int) -> Moves:
        """The words of these buffers go with their threads."""
        choice = self._choices[self._key(seating.program, seating.threads)]
        assert choice.better
        seats, offer = choice.better
        choice.better = None
        if seats.grid_mapping.kind == "raster":
            self._take_raster(choice, seats, offer.saving_cycles)
        else:
            choice.rectangles = seats
            self._take_raster(choice, None, gain=0)
        moves: Moves = []
        for segment in movable:
            assert segment.layout
            claim = self._following(segment.layout, seating, seats.places)
            move = compute_assignment_cost(self._residency.machine, segment.layout, claim)
            if self._residency.reassign_tiles(segment, claim, room):
                moves.append((segment, move))
        return moves
