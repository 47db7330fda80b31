"""Turns loops over local arrays and FIFOs into vector instructions, where the machine's costs say that they are faster.

A loop with several operations becomes several vector instructions in sequence. A sum visits the elements in the loop's
order, and so rounds as it did. If only a run-time check can tell that the vector code is correct or profitable, the
scalar loop remains as the fallback.
"""

from dataclasses import dataclass
from functools import partial

from xdsl.dialects import func

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.loops.streams.emission import emit_vector_ops
from meshcc.compiler.passes.loops.streams.operands import NotVectorizableError
from meshcc.compiler.passes.loops.streams.plan import plan_vectorization
from meshcc.compiler.passes.loops.streams.scratch import ScratchAllocator
from meshcc.compiler.passes.loops.streams.straight_loops import StraightLoop
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh


def _vectorize_loop(loop: Loop, pointers: AliasAnalysis, scratch: ScratchAllocator) -> bool:
    """Returns whether `loop` was vectorized."""
    straight = StraightLoop.from_loop(loop)
    if straight is None:
        return False
    try:
        plan = plan_vectorization(straight.count, pointers, scratch)
    except NotVectorizableError:
        return False
    straight.replace_with_vector_code(partial(emit_vector_ops, plan, scratch))
    return True


@dataclass(frozen=True)
class FormStreams(FunctionPass):
    """`again` is for the loops whose inner loops have since been unrolled. It skips those that must not be unrolled."""

    name = "form-streams"
    again: bool = False

    def run_on(self, function: func.FuncOp) -> None:
        pointers = AliasAnalysis(function)
        scratch = ScratchAllocator(function)
        loops = ControlFlowGraph(function).loops
        if self.again:
            loops = [loop for loop in loops if mesh.get_unroll_count(cfg.get_terminator(loop.header)) != 1]
        formed = [_vectorize_loop(loop, pointers, scratch) for loop in loops]
        if any(formed):
            promote_variables(function)
