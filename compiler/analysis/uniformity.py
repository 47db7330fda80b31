"""Divergence analysis: along which directions of a block a value, or control flow, may differ between threads.

A set of directions is a mask of X, Y, Z and LANE. A thread index diverges along its axis. A result diverges wherever an
operand does, and a block argument also wherever the path to it does. A path diverges wherever the condition of a branch
that controls it does. Masks only grow, so passes over the function reach a fixed point, usually after two or three.
Memory may be racing, so the result of a load diverges in every direction.
"""

from collections.abc import Callable

from xdsl.dialects import cf, func
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, compute_immediate_dominators
from meshcc.compiler.analysis.pointers import is_entry
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_bits
from meshcc.dialects import mesh

X = 1
Y = 2
Z = 4
LANE = 8  # within a warp
ALL_DIRECTIONS = X | Y | Z | LANE
AXIS_DIRECTIONS = {mesh.ROW: X, mesh.COLUMN: Y, mesh.BLOCK: X | Y | Z}
_INDEX_DIRECTIONS = {"thread.x": X | LANE, "thread.y": Y | LANE, "thread.z": Z | LANE}


def _compute_non_trapping_successors(graph: ControlFlowGraph) -> dict[Block, list[Block]]:
    """Returns the successors of each block, omitting the blocks that can only end in a trap."""
    trapping: set[Block] = set()
    for block in reversed(graph.order):
        targets = graph.successors[block]
        if isinstance(cfg.get_terminator(block), mesh.TrapOp) or (targets and trapping.issuperset(targets)):
            trapping.add(block)
    return {
        block: [successor for successor in graph.successors[block] if successor not in trapping]
        for block in graph.order
        if block not in trapping
    }


def compute_post_dominators(graph: ControlFlowGraph) -> dict[Block, Block]:
    """Returns the immediate post-dominator of each block, ignoring traps."""
    successors = _compute_non_trapping_successors(graph)
    end = Block()
    reversed_edges = [(target, block) for block, targets in successors.items() for target in targets or [end]]
    return compute_immediate_dominators(reversed_edges, end)


def compute_control_dependences(graph: ControlFlowGraph) -> dict[Block, list[Block]]:
    """Returns the branches on which each block is control dependent. A trap ends the launch, so a branch to one is
    ignored.
    """
    successors = _compute_non_trapping_successors(graph)
    after = compute_post_dominators(graph)
    found: dict[Block, list[Block]] = {block: [] for block in graph.order}
    branches = [block for block, targets in successors.items() if len(targets) > 1]
    for branch in branches:
        for runner in successors[branch]:
            while runner in after and runner is not after.get(branch):
                found[runner].append(branch)
                runner = after[runner]
    for block in graph.order:
        if block not in after:  # it leads only to a trap or to an endless loop
            found[block] = branches
    return found


class UniformityAnalysis:
    def __init__(
        self, function: func.FuncOp, graph: ControlFlowGraph, same_in_warp: Callable[[SSAValue], bool] | None = None
    ) -> None:
        """`same_in_warp` may know of further values that do not differ along LANE."""
        self._same_in_warp = same_in_warp
        at_entry = 0 if is_entry(function) else ALL_DIRECTIONS
        self._values: dict[SSAValue, int] = dict.fromkeys(graph.entry.args, at_entry)
        self._blocks: dict[Block, int] = dict.fromkeys(graph.order, at_entry)
        controlling_blocks = compute_control_dependences(graph)
        before = None
        while before != self._sum_masks():
            before = self._sum_masks()
            for block in graph.order:
                self._update_block(block, controlling_blocks[block])

    def get_divergence(self, value: SSAValue) -> int:
        return self._values.get(value, 0)

    def get_control_divergence(self, op: Operation) -> int:
        """Returns the directions along which threads may diverge at `op`: zero if all threads of the block run it
        together.
        """
        return self._blocks.get(cfg.get_block(op), ALL_DIRECTIONS)

    def _sum_masks(self) -> int:
        """Returns a sum that grows whenever a mask does."""
        return sum(self._values.values()) + sum(self._blocks.values())

    def _update_block(self, block: Block, controlling_blocks: list[Block]) -> None:
        for branch in controlling_blocks:
            self._blocks[block] |= self._get_branch_divergence(branch)
        if block.args:
            self._update_arguments(block)
        for op in block.ops:
            for result in op.results:
                self._values[result] = self._compute_result_divergence(op, result)

    def _update_arguments(self, block: Block) -> None:
        for source, values in cfg.list_incoming_edges(block):
            if source in self._blocks:
                for argument, value in zip(block.args, values, strict=True):
                    self._values[argument] = (
                        self.get_divergence(argument) | self.get_divergence(value) | self._get_branch_divergence(source)
                    )

    def _get_branch_divergence(self, block: Block) -> int:
        branch = cfg.get_terminator(block)
        if isinstance(branch, cf.ConditionalBranchOp):
            return self._blocks[block] | self.get_divergence(branch.cond)
        return self._blocks[block]

    def _compute_result_divergence(self, op: Operation, result: SSAValue) -> int:
        directions = self._compute_op_divergence(op)
        if directions & LANE and self._same_in_warp and self._same_in_warp(result):
            return directions & ~LANE
        return directions

    def _compute_op_divergence(self, op: Operation) -> int:
        if isinstance(op, mesh.IndexOp):
            return _INDEX_DIRECTIONS.get(op.which.data, 0)
        if is_pure(op) or isinstance(op, mesh.AllocaOp):
            directions = 0
            for operand in op.operands:
                directions |= self.get_divergence(operand)
            return directions
        is_over_block = isinstance(op, mesh.AllreduceOp | mesh.BroadcastOp) and get_constant_bits(op.axis) == mesh.BLOCK
        if is_over_block or isinstance(op, mesh.BarrierOp):
            return self.get_control_divergence(op)
        return ALL_DIRECTIONS
