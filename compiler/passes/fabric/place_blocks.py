"""Places the blocks of a grid that the variant is specialized on, by the graph of the words that pass between them.

The graph comes from the access descriptors, assuming that every buffer has this kernel's preferred layout. The runtime
places a grid in the same way if this pass has not: if the grid or an index is not a specialization constant, or the
graph would take too long to build.
"""

from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
lazy from meshcc.compiler.passes.fabric.routing.grids import choose_static_grid_mapping  # NumPy is slow to load


class PlaceBlocks(VariantPass):
    name = "place-blocks"

    def run_on(self, variant: mesh.VariantOp) -> None:
        placement = variant.placement
        is_known = all(variant.specialization.grid) and variant.described
        if placement is None or not is_known or mesh.list_members(variant, mesh.BlocksOp):
            return
        if grid_mapping := choose_static_grid_mapping(variant, placement):
            variant.add_declaration(mesh.BlocksOp(grid_mapping))
