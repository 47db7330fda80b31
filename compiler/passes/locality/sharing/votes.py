"""Whether lanes can synchronize with each other from different `mesh.vote` operations, as from two arms of a branch."""

import numpy as np
from xdsl.dialects import func

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.threads import BoolArray, ThreadEvaluator, ThreadReachability
from meshcc.compiler.analysis.uniformity import LANE, UniformityAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.sharing.warps import WarpAnalysis
from meshcc.dialects import mesh
from meshcc.sim.mapping.values import Evaluator
from meshcc.sim.target.instruction import WARP_SIZE
from meshcc.sim.target.placement import Shape


def _find_certain_threads(vote: mesh.VoteOp, indices: IndexAnalysis, values: ThreadEvaluator) -> BoolArray:
    """Returns the threads that run `vote` whenever a lane of their warp does."""
    coordinates = {f"thread.{axis}": numbers for axis, numbers in zip("xyz", values.indices, strict=True)}
    certain = np.ones(values.count, np.bool_)
    for guard in indices.get_guards(cfg.get_block(vote)):
        if guard.symbols <= coordinates.keys():
            certain &= Evaluator(coordinates)(guard) != 0
        elif not all(name.startswith(("arg", "block", "grid")) for name in guard.symbols):
            certain[:] = False
    return certain


def _find_awaited_threads(vote: mesh.VoteOp, reach: ThreadReachability) -> BoolArray:
    """Returns the threads that may be in the mask of a lane at `vote`."""
    threads = np.arange(reach.values.count)
    masks = reach.values(vote.mask)
    masks = np.where(reach[cfg.get_block(vote)], -1 if masks is None else masks, 0)
    by_warp = np.bitwise_or.reduceat(masks, threads[::WARP_SIZE])
    return (by_warp[threads // WARP_SIZE] >> threads % WARP_SIZE) & 1 != 0


def _always_precedes(earlier: mesh.VoteOp, later: mesh.VoteOp, graph: ControlFlowGraph) -> bool:
    block = cfg.get_block(earlier)
    return graph.get_innermost_loop(block) is None and graph.dominates(block, cfg.get_block(later))


def may_pair_different_votes(entry: func.FuncOp, shape: Shape) -> bool:
    votes = cfg.list_operations(entry, mesh.VoteOp)
    if len(votes) < 2:
        return False
    warps = WarpAnalysis(entry, shape, row=shape[0])
    graph = warps.graph
    reach = ThreadReachability(graph, ThreadEvaluator(shape))
    uniformity = UniformityAnalysis(entry, graph, warps.is_warp_uniform)
    indices = IndexAnalysis(entry, graph)
    for vote in votes:
        if uniformity.get_control_divergence(vote) & LANE:
            absent = _find_awaited_threads(vote, reach) & ~_find_certain_threads(vote, indices, reach.values)
            others = [other for other in votes if other is not vote and not _always_precedes(other, vote, graph)]
            if any((absent & reach[cfg.get_block(other)]).any() for other in others):
                return True
    return False
