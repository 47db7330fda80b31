"""Chooses the grid mapping in which a launch's waves and traffic take the least time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from meshcc.sim.mapping.grid_mappings import (
    compute_positions,
    compute_raster_coords,
    count_regions,
    list_tiled_mappings,
    map_raster,
    map_serpentine,
)
from meshcc.sim.mapping.links import Links
from meshcc.sim.mapping.relations import Relation, Threads
from meshcc.sim.network.loads import SOUTH, UP
from meshcc.sim.network.routes import Routes
from meshcc.sim.target.coords import count_packed_hops, pack_coord
from meshcc.sim.target.image import GridMapping
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement, Shape
lazy from meshcc.sim.mapping.embedding import embed_graph  # networkx is slow to load

IMPROVEMENT_THRESHOLD = 0.8  # Kernels on the same data should agree, so the default mapping wins near ties.
MAX_BLOCKS_TO_EMBED = 4096
_WORDS_PER_ACCESS = 2
_MIN_WORK = 30  # cycles
_CYCLES_PER_ACCESS = 4


@dataclass(frozen=True)
class Grid:
    """The inputs of block placement."""

    threads: Threads
    placement: Placement  # of the threads within a block
    machine: Machine
    links: Links
    work: int  # estimated cycles of a block, without its traffic

    def count_waves(self, grid_mapping: GridMapping) -> int:
        if grid_mapping.kind == "raster":
            return grid_mapping.waves
        column, row = compute_positions(grid_mapping, self.threads.grid)
        return int(np.bincount(row * (column.max() + 1) + column).max())

    def _measure_raster_traffic(self, grid_mapping: GridMapping) -> tuple[int, int]:
        """Returns the words on the busiest link, and the maximum hop count."""
        threads_per_block = self.threads.threads_per_block
        block_regions, coords = compute_raster_coords(grid_mapping, math.prod(self.threads.grid), threads_per_block)
        first, second = (
            coords[block_regions[numbers // threads_per_block], numbers % threads_per_block]
            for numbers in self.links[:2]
        )
        routes = Routes()
        routes.add_links(first, second, self.links.words)
        return max(routes.summary.busiest), int(count_packed_hops(first, second).max())

    def _measure_region_traffic(self, grid_mapping: GridMapping) -> tuple[int, int]:
        """Like `_measure_raster_traffic`. The links that cross one side of a region share its words evenly."""
        column, row = compute_positions(grid_mapping, self.threads.grid)
        width, height = self.placement.size
        ends = [np.divmod(numbers, self.threads.threads_per_block) for numbers in self.links[:2]]
        routes = Routes()
        source, target = (pack_coord(column[blocks], row[blocks]) for blocks, _ in ends)
        routes.add_links(source, target, self.links.words)
        by_side = routes.summary.busiest
        busiest = max(max(by_side[:SOUTH]) // height, max(by_side[SOUTH:UP]) // width)
        origins = pack_coord(column * width, row * height)
        first, second = (
            origins[blocks] + pack_coord(*self.placement.locate_thread(threads)) for blocks, threads in ends
        )
        return busiest, int(count_packed_hops(first, second).max())

    def estimate_traffic_cycles(self, grid_mapping: GridMapping) -> int:
        """Returns the cycles of the busiest link, plus the longest round trip."""
        if not len(self.links.words):
            return 0
        busiest, farthest = (
            self._measure_raster_traffic if grid_mapping.kind == "raster" else self._measure_region_traffic
        )(grid_mapping)
        return _WORDS_PER_ACCESS * busiest + 2 * self.machine.compute_latency(farthest)

    def estimate_cycles(self, grid_mapping: GridMapping) -> int:
        return self.count_waves(grid_mapping) * self.work + self.estimate_traffic_cycles(grid_mapping)


def estimate_work(relations: Iterable[Relation]) -> int:
    """Estimates a thread's cycles from its accesses to global memory."""
    return _MIN_WORK + _CYCLES_PER_ACCESS * sum(relation.max_accesses for relation in relations)


def _embed_blocks(grid: Grid, default: GridMapping) -> GridMapping:
    """Embeds the graph of blocks in the regions of the serpentine mapping `default`."""
    blocks = math.prod(grid.threads.grid)
    rows = -(-blocks // (default.waves * default.columns))
    regions = embed_graph(
        blocks, grid.links.sum_by_block(grid.threads.threads_per_block), default.columns, rows, grid.placement.size
    )
    return GridMapping("listed", columns=default.columns, regions=tuple(regions))


def _is_scattered(grid: Grid, grid_mapping: GridMapping) -> bool:
    """Whether communicating blocks are far enough apart for an embedding to be worth computing."""
    column, row = compute_positions(grid_mapping, grid.threads.grid)
    first, second = (numbers // grid.threads.threads_per_block for numbers in (grid.links.first, grid.links.second))
    region_distances = abs(column[first] - column[second]) + abs(row[first] - row[second])
    return int(region_distances.max(initial=0)) > 2 and grid.estimate_traffic_cycles(grid_mapping) > grid.work // 2


def find_trivial_mapping(shape: Shape, size: tuple[int, int], machine: Machine) -> GridMapping | None:
    """Returns the mapping of a grid that has few blocks, or is a plane that fits the mesh. Otherwise None."""
    region_counts = count_regions(machine, size)
    if math.prod(shape) <= 2 and not _is_multidimensional(shape):
        return map_serpentine(math.prod(shape), region_counts, size)
    fits = shape[0] <= region_counts[0] and shape[1] <= region_counts[1]
    return GridMapping("tiles") if _is_multidimensional(shape) and shape[2] == 1 and fits else None


def _is_multidimensional(shape: Shape) -> bool:
    return sum(extent > 1 for extent in shape) > 1


def choose_raster(grid: Grid) -> GridMapping | None:
    """For a 1-D grid over data that has rows. Which threads share words reveals the row length."""
    blocks = math.prod(grid.threads.grid)
    rasters = (
        map_raster(blocks, grid.threads.threads_per_block, row, grid.machine)
        for row in grid.links.find_dominant_steps(2)
    )
    return min(filter(None, rasters), key=grid.estimate_cycles, default=None)


def choose_grid_mapping(grid: Grid, competitor: GridMapping | None = None) -> GridMapping:
    """Chooses among rectangular regions. No embedding is computed if `competitor` leaves little to gain."""
    shape = grid.threads.grid
    size = grid.placement.size
    region_counts = count_regions(grid.machine, size)
    serpentine = map_serpentine(math.prod(shape), region_counts, size)
    candidates = (
        [*list_tiled_mappings(shape, region_counts, size), serpentine] if _is_multidimensional(shape) else [serpentine]
    )
    costs = {
        candidate: grid.estimate_cycles(candidate) / (IMPROVEMENT_THRESHOLD if rank else 1)
        for rank, candidate in enumerate(candidates)
    }
    best = min(costs, key=costs.__getitem__)
    is_beaten = competitor is not None and 2 * grid.estimate_traffic_cycles(competitor) < grid.estimate_traffic_cycles(
        best
    )
    if math.prod(shape) <= MAX_BLOCKS_TO_EMBED and not is_beaten and _is_scattered(grid, best):
        embedded = _embed_blocks(grid, serpentine)
        if grid.estimate_cycles(embedded) / IMPROVEMENT_THRESHOLD < costs[best]:
            return embedded
    return best
