"""Replaces warp synchronizations with block barriers, if shared memory can then be converted to communication
ops. That takes a reduction's last steps, through `volatile` or with `__syncwarp`, off the dynamic network.

A barrier orders all that a warp sync does, but every thread must reach it. So the branches around the warp syncs are
laid out one after another, each segment under its own condition:

    if (t < 32) { a; sync; b; }        becomes        if (t < 32) a;  barrier;  if (t < 32) b;

That would reorder two branches that synchronize with each other, so a kernel in which they may is left as it is.
"""

from typing import NamedTuple

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure, is_unsynchronized
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.uniformity import UniformityAnalysis, compute_post_dominators
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.locality.sharing.arrays import find_candidate_arrays
from meshcc.compiler.rewrite.cse import eliminate_common_subexpressions
from meshcc.compiler.rewrite.expr_expansion import ExprExpander
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.compiler.rewrite.loops import demote_to_memory
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr
lazy from meshcc.compiler.passes.locality.sharing.rows import plan_variant  # NumPy is slow to load
lazy from meshcc.compiler.passes.locality.sharing.votes import may_pair_different_votes


class _Region(NamedTuple):
    """Blocks that some threads run, between two that all do."""

    start: Block
    blocks: dict[Block, tuple[IndexExpr, ...]]  # in order, each with the conditions on which it follows the start
    end: Block


def _is_warp_sync(op: Operation) -> bool:
    return isinstance(op, mesh.ConvergeOp | mesh.VoteOp) and op.result.first_use is None


def _find_divergent_region(
    block: Block, graph: ControlFlowGraph, indices: IndexAnalysis, uniformity: UniformityAnalysis
) -> _Region | None:
    """Returns the region around `block`, or None unless it has no loop and no other wait, and branches on indices
    alone.
    """
    start = block
    while uniformity.get_control_divergence(cfg.get_terminator(start)):
        start = graph.dominator[start]
    end = compute_post_dominators(graph).get(start)
    if end is None or end not in graph.rank:
        return None
    if graph.get_innermost_loop(end) is not graph.get_innermost_loop(start) or graph.dominator[end] is not start:
        return None
    inside = [item for item in graph.order if item not in (start, end) and graph.dominates(start, item)]
    shared = len(indices.get_guards(start))
    blocks = {item: indices.get_guards(item)[shared:] for item in inside if not graph.dominates(end, item)}
    conditions = [condition for item in blocks.values() for condition in item]
    expander = ExprExpander(indices)
    is_simple = (
        block in blocks
        and all(graph.get_innermost_loop(item) is graph.get_innermost_loop(start) for item in blocks)
        and all(is_unsynchronized(op) or _is_warp_sync(op) or op.successors for item in blocks for op in item.ops)
        and all(expander.can_build(item) and not item.has_symbol((UNKNOWN, LOOP)) for item in conditions)
    )
    return _Region(start, blocks, end) if is_simple else None


def _build_passed_value(builder: Builder, argument: BlockArgument) -> SSAValue:
    """Returns what the builder's block passes for `argument`. Both edges of a branch may lead to the
    argument's block.
    """
    branch = cfg.get_terminator(builder.block)
    first, *others = (
        edge.values[argument.index] for edge in cfg.list_edges(builder.block) if edge.target is argument.block
    )
    if others and isinstance(branch, cf.ConditionalBranchOp):
        return builder.select(branch.cond, first, others[0])
    return first


def _demote_block_arguments(region: _Region) -> None:
    """Passes the block arguments of `region` through variables. A later edge overwrites what an untaken edge has
    stored.
    """
    for block in (*region.blocks, region.end):
        for argument in block.args:
            builder = Builder.at_start(block, cfg.get_terminator(block).location)
            variable = builder.alloca_for_type(argument.type)
            for source in cfg.list_predecessors(block):
                at_end = Builder.before(cfg.get_terminator(source))
                at_end.store(variable, _build_passed_value(at_end, argument), mesh.Space.LOCAL)
            argument.replace_all_uses_with(builder.load(variable, argument.type, mesh.Space.LOCAL))
        cfg.remove_arguments(block, set(range(len(block.args))))


def _split_at_warp_syncs(block: Block, anchor: Operation, region: _Region) -> list[list[Operation]]:
    """Splits `block` at its warp syncs. Pure operations are hoisted before `anchor` if possible, to keep addresses
    analyzable.
    """
    segments: list[list[Operation]] = [[]]
    for op in list(block.ops)[:-1]:
        if _is_warp_sync(op):
            segments.append([])
        elif is_pure(op) and not any(cfg.get_defining_block(operand) in region.blocks for operand in op.operands):
            cfg.move_before(op, anchor)
        else:
            segments[-1].append(op)
    return segments


def _linearize_region(region: _Region, expander: ExprExpander) -> None:
    _demote_block_arguments(region)
    branch = cfg.get_terminator(region.start)
    builder = Builder.before(branch)
    work: list[tuple[SSAValue, list[list[Operation]]]] = []
    for block, conditions in region.blocks.items():
        is_executed = builder.constant(1, i1)
        for condition in conditions:
            is_executed = builder.build_and(is_executed, expander.build_condition(builder, condition))
        work.append((is_executed, _split_at_warp_syncs(block, branch, region)))
    moved: list[Operation] = []
    for is_executed, segments in work:
        for number, segment in enumerate(segments):
            if number:
                builder.insert(mesh.BarrierOp())
            with builder.build_if(is_executed):
                for op in segment:
                    op.detach()
                    builder.block.add_op(op)
            moved += segment
    builder.jump(region.end)
    cfg.erase(branch)
    cfg.erase_blocks(region.blocks)
    for result in (result for op in moved for result in op.results):
        demote_to_memory(
            result, [use for use in result.uses if use.operation.parent is not cfg.get_defining_block(result)]
        )


def _convert_warp_syncs(entry: func.FuncOp) -> bool:
    """Returns whether every warp sync has become a barrier."""
    for op in cfg.list_operations(entry, mesh.LoadOp) + cfg.list_operations(entry, mesh.StoreOp):
        if op.space.data is mesh.Space.SHARED:
            op.volatile = None
    while warp_sync := next(filter(_is_warp_sync, cfg.iterate_operations(entry)), None):
        graph = ControlFlowGraph(entry)
        uniformity = UniformityAnalysis(entry, graph)
        if not uniformity.get_control_divergence(warp_sync):
            cfg.insert_before(warp_sync, mesh.BarrierOp())
            cfg.erase(warp_sync)
            continue
        indices = IndexAnalysis(entry, graph)
        region = _find_divergent_region(cfg.get_block(warp_sync), graph, indices, uniformity)
        if region is None:
            return False
        _linearize_region(region, ExprExpander(indices))
    promote_variables(entry)
    fold_function(entry)
    eliminate_common_subexpressions(entry)
    return True


def _is_fully_convertible(variant: mesh.VariantOp, entry: func.FuncOp) -> bool:
    pointers = AliasAnalysis(entry)
    arrays, rejection_reasons = find_candidate_arrays(variant, pointers)
    uses = pointers.group_uses_by_root()
    return (
        bool(arrays)
        and not any(uses[array] for array in rejection_reasons)
        and not plan_variant(variant, pointers, arrays).rejected
    )


class WarpsToBarriers(VariantPass):
    name = "warps-to-barriers"

    def run_on(self, variant: mesh.VariantOp) -> None:
        functions = cfg.list_functions(variant)
        if len(functions) != 1 or variant.shape is None or variant.placement or variant.keeps_shape:
            return
        (entry,) = functions
        cfg.remove_unreachable(entry.body)
        has_warp_syncs = any(map(_is_warp_sync, cfg.iterate_operations(entry)))
        if (
            not has_warp_syncs
            or cfg.list_operations(entry, mesh.YieldOp)
            or ControlFlowGraph(entry).irreducible_latches
        ):
            return
        if may_pair_different_votes(entry, variant.shape):
            return
        trial = entry.clone()  # it replaces the function, and stays only if the conversion succeeds
        variant.body.block.insert_op_before(trial, entry)
        entry.detach()
        if not (_convert_warp_syncs(trial) and _is_fully_convertible(variant, trial)):
            variant.body.block.insert_op_before(entry, trial)
            cfg.erase(trial)
