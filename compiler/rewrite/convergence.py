"""Keeps the lanes of a warp in the same iteration of each loop in which they converge.

Of the lanes that wait at a `mesh.converge`, those at the lowest address continue first. A lane that skipped part of an
iteration would overtake the others in the next, so the loop gets one latch, at which all its lanes converge.

A lane that has yielded does not hold up its warp. In a spin loop, the lanes therefore wait for each other again:

    %mask = mesh.converge
    mesh.yield                  // lanes outside the loop may continue here
    mesh.vote %zero mask %mask
"""

from collections.abc import Collection

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.dialects import mesh


def _merge_latches(loop: Loop, graph: ControlFlowGraph) -> Block:
    """Returns the only latch of `loop`, which is in no inner loop. It is created if necessary."""
    if len(loop.latches) == 1 and graph.get_innermost_loop(loop.latches[0]) is loop:
        return loop.latches[0]
    merged = cfg.create_block_after(loop.blocks[-1], loop.header.arg_types)
    for latch in loop.latches:
        cfg.retarget_edges(latch, loop.header, merged)
    Builder(merged, location=cfg.get_terminator(loop.latches[-1]).location).jump(loop.header, *merged.args)
    return merged


def _is_followed_by_vote(op: Operation) -> bool:
    return isinstance(op.next_op, mesh.VoteOp)


def _converge_at_latch(loop: Loop, graph: ControlFlowGraph) -> None:
    own_blocks = [block for block in loop.blocks if graph.get_innermost_loop(block) is loop]
    yields = [op for block in own_blocks for op in block.ops if isinstance(op, mesh.YieldOp)]
    if any(map(_is_followed_by_vote, yields)):
        return
    for op in yields:
        cfg.erase(op)
    jump = cfg.get_terminator(_merge_latches(loop, graph))
    builder = Builder.before(jump)
    converge = jump.prev_op if isinstance(jump.prev_op, mesh.ConvergeOp) else builder.insert(mesh.ConvergeOp())
    if yields:
        vote = mesh.VoteOp(converge.result, builder.constant(0))
        builder.insert(mesh.YieldOp())
        builder.insert(vote)


def converge_iterations(function: func.FuncOp, headers: Collection[Block] = ()) -> None:
    """Makes the lanes converge at the latch of each loop that contains a `mesh.converge` or one of `headers`."""
    graph = ControlFlowGraph(function)

    def needs_convergence(loop: Loop) -> bool:
        return not loop.block_set.isdisjoint(headers) or any(
            isinstance(op, mesh.ConvergeOp) for op in loop.iterate_operations()
        )

    for loop in list(filter(needs_convergence, graph.loops)):
        _converge_at_latch(loop, graph)
