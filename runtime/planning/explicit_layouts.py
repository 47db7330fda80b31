"""Explicit layouts: a matrix that the user cuts into tiles, with one on each PE."""

from typing import NamedTuple

import numpy as np

from meshcc.runtime.errors import Code, CudaError
from meshcc.runtime.memory.residency import Footprint
from meshcc.sim.memory import DataLayout, pack_coords
from meshcc.sim.target.addresses import MAX_SMALL_BYTES, is_large
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.tiling import Tiling


class ExplicitLayout(NamedTuple):
    row_bytes: int
    tile_bytes: int  # of one row of a tile
    tile_rows: int

    def compute_footprint(self, size: int, machine: Machine) -> Footprint:
        """Puts the tile in row i and column j on the PE in that row and column, modulo the mesh.

        A row of tiles that is wider than the mesh continues in the next rows of PEs.
        """
        if is_large(size):
            message = f"only a buffer of up to {MAX_SMALL_BYTES:,} bytes can be given a layout, and this has {size:,}"
            raise CudaError(Code.cudaErrorInvalidValue, message)
        if min(self) < 1 or self.tile_bytes > self.row_bytes or max(self) >= 1 << 32:
            rule = "a layout needs positive sizes, and tiles no wider than a row"
            raise CudaError(Code.cudaErrorInvalidValue, f"{rule}: {self}")
        tiling = Tiling.from_sizes(size, self.tile_bytes, self.row_bytes, self.row_bytes * self.tile_rows)
        row, column = np.divmod(np.arange(tiling.tile_count), tiling.tiles_per_row)
        tiles_per_row = -(-self.row_bytes // self.tile_bytes)
        lines_per_row = -(-tiles_per_row // machine.width)
        line, x = np.divmod(column, machine.width)
        y = (row * lines_per_row + line) % machine.height
        return Footprint.from_layout(DataLayout.from_coords(pack_coords(x, y), tiling))
