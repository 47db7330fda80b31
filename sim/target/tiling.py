"""Cuts a buffer into *tiles*, each of which has one owner PE. The tile of a byte is computed from its offset.

The buffer is a sequence of *tile rows*, and a tile row a sequence of *rows*. A tile is the same bytes of every row of
one tile row. So a tile can be a thread's row of a matrix, its column, its square, or its share of a grid-stride loop.
The last tile of a row may be narrower, and the last row of a tile row shorter.
"""

from dataclasses import dataclass
from typing import Any

Numbers = Any  # an integer, or a NumPy array of them

WORD_SHIFT = 2


@dataclass(frozen=True)
class Tiling:
    size: int  # of the buffer, in whole words
    tile_bytes: int  # in one row
    row_bytes: int
    tile_row_bytes: int

    @staticmethod
    def from_sizes(size: int, tile_bytes: int, row_bytes: int, tile_row_bytes: int) -> Tiling:
        size = max(size + -size % 4, 4)
        tile_row_bytes = min(tile_row_bytes, size)
        row_bytes = min(row_bytes, tile_row_bytes)
        return Tiling(size, min(tile_bytes, row_bytes), row_bytes, tile_row_bytes)

    @staticmethod
    def from_run_length(size: int, run_bytes: int = 4) -> Tiling:
        return Tiling.from_sizes(size, run_bytes, run_bytes, run_bytes)

    @property
    def is_shifted(self) -> bool:
        """Whether the tile of an offset is that offset shifted right."""
        return self.tile_bytes == self.tile_row_bytes and self.tile_bytes.bit_count() == 1

    @property
    def is_word_granular(self) -> bool:
        """Whether a tile is a word, or a part of one."""
        return self.is_shifted and self.tile_bytes <= 4

    @property
    def shift(self) -> int:
        """No tile ends within an aligned run of `1 << shift` bytes, which is at most a word."""
        sizes = self.tile_bytes | self.row_bytes | self.tile_row_bytes | 4
        return (sizes & -sizes).bit_length() - 1

    @property
    def tiles_per_row(self) -> int:
        """The number of tiles in a tile row."""
        return -(-self.row_bytes // self.tile_bytes)

    @property
    def tile_count(self) -> int:
        return -(-self.size // self.tile_row_bytes) * self.tiles_per_row

    def find_tiles(self, offsets: Numbers) -> Numbers:
        """Returns the tile of each byte offset."""
        if self.is_shifted:
            return offsets >> self.tile_bytes.bit_length() - 1
        tile_row = offsets // self.tile_row_bytes
        in_row = offsets % self.tile_row_bytes % self.row_bytes
        return tile_row * self.tiles_per_row + in_row // self.tile_bytes

    def compute_offsets(self, tiles: Numbers) -> Numbers:
        """Returns the offset of each tile's first byte. A tile of the last tile row may start beyond the buffer."""
        return tiles // self.tiles_per_row * self.tile_row_bytes + tiles % self.tiles_per_row * self.tile_bytes

    def count_bytes(self, tiles: Numbers) -> Numbers:
        """Returns the size of each of `tiles`, which is an array."""
        if self.tile_row_bytes == self.size:  # the same, without the divisions
            bytes_in_tile_row = self.size
            left = tiles * self.tile_bytes
        else:
            bytes_in_tile_row = (self.size - tiles // self.tiles_per_row * self.tile_row_bytes).clip(
                max=self.tile_row_bytes
            )
            left = tiles % self.tiles_per_row * self.tile_bytes
        width = (self.row_bytes - left).clip(max=self.tile_bytes)
        bytes_in_last_row = (bytes_in_tile_row % self.row_bytes - left).clip(0, width)
        return bytes_in_tile_row // self.row_bytes * width + bytes_in_last_row
