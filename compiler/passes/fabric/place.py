"""Maps a block's threads to PEs, by the weighted communication graph of each axis.

A block that calls <mesh.h> and fits keeps its shape, apart from the interleaving of a ring. Any other gets the folding
with the fewest word-hops, and among equals the most compact one.
"""

import itertools
from collections.abc import Iterator
from copy import replace

from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.fabric.collectives.arguments import MAX_STATIC_LINE
from meshcc.compiler.passes.fabric.collectives.traffic import TrafficGraph
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement, choose_default_placement, pack_block

_THREADS_FOR_A_BARRIER_WORD = 32


def _iterate_foldings(unfolded: Placement, traffic: TrafficGraph, machine: Machine) -> Iterator[Placement]:
    """Yields placements along each axis and in both orientations: with no folds, the fewest that fit, and a
    few more.
    """
    optional_folds = (2, 4) if unfolded.fits_machine(machine) else ()
    for major, transposed in itertools.product((0, 1), (False, True)):
        length = unfolded.extent[major]
        has_other_axis = unfolded.extent[1 - major] > 1
        available_length = machine.height if transposed else machine.width
        if has_other_axis:
            available_length -= 2  # for the margins
        min_folds = -(-length // max(available_length, 1))
        for folds in sorted({1, min_folds, *optional_folds}):
            if folds <= length:
                margin = folds > 1 and has_other_axis and traffic.has_traffic_along(major)
                yield replace(unfolded, major=major, folds=folds, margin=margin, transposed=transposed)


def _list_candidates(
    unfolded: Placement, traffic: TrafficGraph, machine: Machine, keeps_shape: bool
) -> list[Placement]:
    _, rows = unfolded.extent
    _, _, planes = unfolded.block
    compact = pack_block(unfolded.block, machine)
    if rows == 1 and not keeps_shape and compact:
        return [replace(unfolded, folds=compact.folds, is_serpentine=snake) for snake in (True, False)]
    is_one_rectangle = planes == 1 or unfolded.row_length > 0
    if unfolded.fits_machine(machine) and (keeps_shape or is_one_rectangle):
        return [unfolded]
    return [unfolded, *_iterate_foldings(unfolded, traffic, machine)]


def _estimate_cost(placement: Placement, traffic: TrafficGraph) -> float:
    """Returns word-hops. A barrier's words go to the middle and back, which penalizes a long, thin block."""
    barrier_word_hops = sum(placement.size) * placement.thread_count / _THREADS_FOR_A_BARRIER_WORD
    return traffic.count_word_hops(placement) + barrier_word_hops


class Place(VariantPass):
    name = "place"

    def run_on(self, variant: mesh.VariantOp) -> None:
        shape = variant.shape
        if shape is None or variant.placement:
            return
        machine = cfg.get_machine(variant)
        keeps_shape = bool(variant.keeps_shape)
        unfolded = Placement(shape, variant.row.value.data if variant.row else 0)
        traffic = TrafficGraph()
        if max(unfolded.extent) <= MAX_STATIC_LINE:
            traffic.add_communication_ops(variant, unfolded)
        candidates = _list_candidates(replace(unfolded, rings=traffic.rings), traffic, machine, keeps_shape)
        fitting = [placement for placement in candidates if placement.fits_machine(machine)]
        if fitting and any(map(traffic.has_traffic_along, (0, 1))):
            best = min(fitting, key=lambda placement: _estimate_cost(placement, traffic))
            variant.add_declaration(mesh.PlacementOp(best, traffic.count_word_hops(best)))
        else:
            fallback = choose_default_placement(shape, machine, keeps_shape)
            assert fallback, "`specialize` makes no variant that is larger than the mesh"
            variant.add_declaration(mesh.PlacementOp(fallback, word_hops=0))
