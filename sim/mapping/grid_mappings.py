"""Regular mappings of a grid's blocks to the mesh. A region is the set of PEs that runs one block at a time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from meshcc.sim.mapping.values import Int64Array
from meshcc.sim.target.coords import pack_coord
from meshcc.sim.target.image import GridMapping
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape, delinearize_index

Size = tuple[int, int]
_MAX_FOLDS = 64


def count_regions(machine: Machine, size: Size) -> Size:
    """Returns how many regions of `size` fit along a row and along a column."""
    return machine.width // size[0], machine.height // size[1]


def _divide_rounding_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def _fold_serpentine(index: Int64Array, length: int) -> tuple[Int64Array, Int64Array]:
    """Cuts a line into segments of `length`, every other one reversed. Returns the segment and the position."""
    segment, position = np.divmod(index, length)
    return segment, np.where(segment % 2, length - 1 - position, position)


def _fold_plane(x: Int64Array, y: Int64Array, folds: int) -> tuple[Int64Array, Int64Array]:
    fold, x = _fold_serpentine(x, _divide_rounding_up(int(x.max()) + 1, folds))
    height = int(y.max()) + 1
    return x, fold * height + np.where(fold % 2, height - 1 - y, y)


def _compute_tiled_positions(grid_mapping: GridMapping, grid: Shape) -> tuple[Int64Array, Int64Array]:
    x, y, z = delinearize_index(np.arange(math.prod(grid)), grid)
    x = x + z % grid_mapping.slabs * grid[0]
    y = y + z // grid_mapping.slabs * grid[1]
    if grid_mapping.transposed:
        x, y = y, x
    x, y = _fold_plane(x, y, grid_mapping.folds)
    return x // grid_mapping.blocks_per_region[0], y // grid_mapping.blocks_per_region[1]


def compute_positions(grid_mapping: GridMapping, grid: Shape) -> tuple[Int64Array, Int64Array]:
    """Returns the column and the row of each block's region."""
    if grid_mapping.kind == "tiles":
        return _compute_tiled_positions(grid_mapping, grid)
    if grid_mapping.kind == "listed":
        row, column = np.divmod(np.array(grid_mapping.regions), grid_mapping.columns)
        return column, row
    blocks = math.prod(grid)
    _, region = _fold_serpentine(np.arange(blocks), _divide_rounding_up(blocks, grid_mapping.waves))
    row, column = _fold_serpentine(region, grid_mapping.columns)
    return column, row


def map_serpentine(blocks: int, region_counts: Size, size: Size) -> GridMapping:
    """Returns a serpentine mapping with the fewest waves, on a square of PEs."""
    waves = _divide_rounding_up(blocks, math.prod(region_counts))
    region_count = _divide_rounding_up(blocks, waves)
    square = round(math.sqrt(region_count * size[1] / size[0]))
    columns = min(max(square, _divide_rounding_up(region_count, region_counts[1]), 1), region_counts[0], region_count)
    return GridMapping("snake", columns=columns, waves=waves)


def _choose_folding(extent: Size, region_counts: Size, size: Size) -> tuple[int, Size]:
    """Returns the folds, and the blocks per region along each axis. A grid that fits is not folded."""

    def together(folds: int) -> Size:
        return _divide_rounding_up(_divide_rounding_up(extent[0], folds), region_counts[0]), _divide_rounding_up(
            extent[1] * folds, region_counts[1]
        )

    def compute_cost(folds: int) -> tuple[int, int]:
        blocks_across, blocks_down = together(folds)
        return blocks_across * blocks_down, extent[0] * size[0] // (folds * blocks_across) + extent[1] * folds * size[
            1
        ] // blocks_down

    if together(1) == (1, 1):
        return 1, (1, 1)
    folds = min(range(1, min(extent[0], _MAX_FOLDS) + 1), key=compute_cost)
    return folds, together(folds)


def list_tiled_mappings(grid: Shape, region_counts: Size, size: Size) -> Iterator[GridMapping]:
    """Yields mappings in the grid's own shape, with its z-planes side by side. The default comes first."""
    square = min(max(round(math.sqrt(grid[2] * grid[1] * size[1] / (grid[0] * size[0]))), 1), grid[2])
    for transposed, slabs in itertools.product((False, True), dict.fromkeys((square, 1))):
        extent = grid[0] * slabs, grid[1] * _divide_rounding_up(grid[2], slabs)
        if transposed:
            extent = extent[1], extent[0]
        unfolded = _divide_rounding_up(extent[0], region_counts[0]), _divide_rounding_up(extent[1], region_counts[1])
        for folds, together in dict.fromkeys((_choose_folding(extent, region_counts, size), (1, unfolded))):
            yield GridMapping("tiles", slabs=slabs, transposed=transposed, folds=folds, blocks_per_region=together)


def map_raster(blocks: int, threads_per_block: int, row: int, machine: Machine) -> GridMapping | None:
    """Returns a raster mapping with the fewest waves, or None if rows of `row` threads do not fit the mesh."""
    folds = _divide_rounding_up(row, machine.width)
    max_regions = machine.height // folds * row // threads_per_block
    if not max_regions:
        return None
    return GridMapping("raster", folds=folds, columns=row, waves=_divide_rounding_up(blocks, max_regions))


def compute_raster_coords(
    grid_mapping: GridMapping, blocks: int, threads_per_block: int
) -> tuple[Int64Array, Int64Array]:
    """Returns the region of each block, and the packed coordinate of each thread of each region."""
    region_count = _divide_rounding_up(blocks, grid_mapping.waves)
    y, x = np.divmod(np.arange(region_count * threads_per_block), grid_mapping.columns)
    return np.arange(blocks) % region_count, pack_coord(*_fold_plane(x, y, grid_mapping.folds)).reshape(
        region_count, threads_per_block
    )
