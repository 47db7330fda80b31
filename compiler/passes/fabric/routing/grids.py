"""Builds the graph of a variant's blocks from its access descriptors, and embeds it in the mesh."""

from collections import defaultdict

from meshcc.compiler.analysis.effects import is_barrier, may_order_without_barrier
from meshcc.compiler.ir import cfg
from meshcc.dialects import mesh
from meshcc.sim.mapping.blocks import Grid, choose_grid_mapping, choose_raster, estimate_work, find_trivial_mapping
from meshcc.sim.mapping.links import Links, compute_links
from meshcc.sim.mapping.multicast_groups import SharerGroups
from meshcc.sim.mapping.owners import find_private_owners
from meshcc.sim.mapping.relations import Relation, Threads, bind_launch_symbols
from meshcc.sim.target.image import AccessDescriptor, GridMapping
from meshcc.sim.target.index_exprs import parse_index_expr
from meshcc.sim.target.placement import Placement
from meshcc.sim.target.tiling import Tiling

MAX_ACCESSES = 1 << 21  # of a launch
_ASSUMED_BUFFER_SIZE = 1 << 27  # of a buffer, which only the launch knows


def _has_thread_interaction(variant: mesh.VariantOp, descriptors: list[AccessDescriptor]) -> bool:
    has_shared = any(descriptor.target.startswith("shared") for descriptor in descriptors)
    return has_shared or any(is_barrier(op) or may_order_without_barrier(op) for op in variant.walk())


def _build_grid(variant: mesh.VariantOp, placement: Placement, descriptors: list[AccessDescriptor]) -> Grid | None:
    threads = Threads(variant.specialization.grid, placement.block)
    values = bind_launch_symbols(threads.grid, threads.block, {})
    by_buffer: dict[str, list[Relation]] = defaultdict(list)
    for descriptor in descriptors:
        if any(parse_index_expr(text).has_symbol("arg") for text in descriptor.texts):
            return None
        if not descriptor.target.startswith("shared"):
            by_buffer[descriptor.target].append(
                Relation.from_access(descriptor, threads, values, 0, _ASSUMED_BUFFER_SIZE)
            )
    relations = [relation for group in by_buffer.values() for relation in group]
    if threads.count * sum(relation.max_accesses for relation in relations) > MAX_ACCESSES:
        return None
    accesses = [
        [
            SharerGroups.from_relation(relation, Tiling.from_run_length(relation.limit))
            for relation in group
            if relation.determines_layout
        ]
        for group in by_buffer.values()
    ]
    links = Links.concatenate(part for group in accesses for part in compute_links(group, find_private_owners(group)))
    return Grid(threads, placement, cfg.get_machine(variant), links, estimate_work(relations))


def choose_static_grid_mapping(variant: mesh.VariantOp, placement: Placement) -> GridMapping | None:
    """Returns the grid mapping of `variant`, or None if it is left to the runtime."""
    if default_mapping := find_trivial_mapping(variant.specialization.grid, placement.size, cfg.get_machine(variant)):
        return default_mapping
    descriptors = [op.access.data for op in mesh.list_members(variant, mesh.AccessOp)]
    grid = _build_grid(variant, placement, descriptors)
    if grid is None:
        return None
    return choose_grid_mapping(
        grid, competitor=None if _has_thread_interaction(variant, descriptors) else choose_raster(grid)
    )
