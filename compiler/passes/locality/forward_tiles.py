"""Reads global memory in place of a shared array that only holds copies of it, and drops the array.

A GPU needs tiles to share loads. Here the runtime's replicas do that for the whole grid, and a layout can put each word
with the thread that finally uses it. So a halo tile becomes loads from neighbors, a transpose becomes local, and the
tiles of a matrix product become multicasts along the grid's rows and columns.

An array that `shared-to-exchange` can convert is left to it, unless that would gather it and the guards of the
loads can leave their loops.
"""

from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
lazy from meshcc.compiler.passes.locality.tiles.forwarding import forward_tiles  # NumPy is slow to load


class ForwardTiles(VariantPass):
    name = "forward-tiles"

    def run_on(self, variant: mesh.VariantOp) -> None:
        entry = cfg.get_entry_function(variant)
        if entry is None or variant.shape is None or variant.placement or not cfg.get_machine(variant).colours:
            return
        pointers = AliasAnalysis(entry)
        if (
            not pointers.shared
            or not cfg.list_operations(entry, mesh.BarrierOp)
            or cfg.list_operations(entry, mesh.ClockOp)
        ):
            return
        cfg.remove_unreachable(entry.body)
        forward_tiles(variant, variant.shape, pointers)
