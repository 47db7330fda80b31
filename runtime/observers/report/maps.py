"""Per-PE counters, and their heat maps."""

import base64
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.launch import BlockPlacement, LinkLoad
from meshcc.sim.memory import Int64Array
from meshcc.sim.network.loads import NORTH, WEST
from meshcc.sim.program import Program
from meshcc.sim.target.coords import unpack_coord

COLOR_STEPS = 255  # of a heat map, besides the one for zero


def _add_padded(total: Int64Array, addend: Int64Array) -> Int64Array:
    """Returns `total` plus `addend`, padding `total` if `addend` is larger."""
    growth = [(0, max(other_size - size, 0)) for size, other_size in zip(total.shape, addend.shape, strict=True)]
    if any(after for _, after in growth):
        total = np.pad(total, growth)
    total[: addend.shape[0], : addend.shape[1]] += addend
    return total


def _encode_image(steps: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(steps.astype(np.uint8).tobytes())).decode()


def _draw_heat_map(shares: NDArray[Any]) -> dict[str, Any]:
    """Encodes a byte for each PE: 0 for zero, and then linear steps up to a round maximum."""
    largest = float(shares.max()) or 1.0
    unit = 10.0 ** math.floor(math.log10(largest))
    scale_maximum = unit * next(factor for factor in (1, 2, 5, 10, 20) if factor * unit >= largest)
    return {
        "most": scale_maximum,
        "data": _encode_image(np.ceil(shares * (COLOR_STEPS / scale_maximum)).clip(0, COLOR_STEPS)),
    }


def draw_block_map(program: Program, block_placement: BlockPlacement) -> dict[str, Any]:
    """Adjacent blocks get different shades."""
    width, height = program.placement.size
    if block_placement.per_thread_coords is None:
        coords = block_placement.origins[:, None] + program.coords
        left, top = unpack_coord(block_placement.origins)
        is_odd = (left // width + top // height) % 2
    else:
        coords = block_placement.per_thread_coords
        is_odd = np.arange(len(coords)) % 2
    right, bottom = block_placement.extent
    x, y = unpack_coord(coords)
    shades = np.zeros((bottom, right), np.uint8)
    shades[y, x] = np.where(is_odd, COLOR_STEPS, 1)[:, None]
    return {"size": [right, bottom], "data": _encode_image(shades), "blocks": len(coords)}


@dataclass
class Usage:
    """Counters by row and column, from the origin of the mesh."""

    alive: Int64Array  # cycles in which the PE held a running thread
    waited: Int64Array
    loads: Int64Array  # words, with a last axis for the port

    def copy(self) -> Usage:
        return Usage(self.alive.copy(), self.waited.copy(), self.loads.copy())

    def add_usage(self, other: Usage) -> None:
        self.alive = _add_padded(self.alive, other.alive)
        self.waited = _add_padded(self.waited, other.waited)
        self.loads = _add_padded(self.loads, other.loads)

    def find_busiest_link(self) -> dict[str, Any]:
        """Returns the busiest link in the form of the statistics."""
        link = LinkLoad.find_busiest(self.loads)
        pe = [link.x + (link.port == "west"), link.y + (link.port == "north")]
        return {"pe": pe, "port": link.port, "words": link.words}

    def _compute_max_port_loads(self) -> Int64Array:
        """A link is counted at its western or northern end, and drawn at the PE that its words leave."""
        loads = self.loads.copy()
        loads[:, :, WEST] = np.roll(loads[:, :, WEST], 1, axis=1)
        loads[:, :, NORTH] = np.roll(loads[:, :, NORTH], 1, axis=0)
        return loads.max(axis=2)

    def draw_heat_maps(self, cycles: int) -> dict[str, Any]:
        """Returns the heat maps, with each counter as a share of `cycles`."""
        words = self._compute_max_port_loads()
        rows, columns = np.nonzero(words + self.alive)
        right = int(columns.max()) + 1
        bottom = int(rows.max()) + 1
        counts = {"activity": self.alive - self.waited, "stalls": self.waited, "links": words}
        maps = {name: _draw_heat_map(count[:bottom, :right] / cycles) for name, count in counts.items()}
        return {"size": [right, bottom], **maps}
