"""Hoists short sends and sinks receives as far as possible, so that communication overlaps with computation.

    for (...) sum += a[i];                      send(x);
    send(x);                       becomes      for (...) sum += a[i];
    y = receive();                              for (...) b[i] *= 2;
    for (...) b[i] *= 2;                        y = receive();

They pass only *private* work, which computes and uses the thread's own SRAM. So other threads can observe only the
timing. A send that its queue cannot hold stays, since the thread would wait for the receiver with its own work undone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_plain_access, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis, list_pointer_operands
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_int, is_constant
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.dialects import mesh

_MAX_MOVE_DISTANCE = 300  # operations that one may pass in a block
_MAX_MOVED = 24  # together with a send or a receive


def _find_channel_operands(op: Operation) -> list[int]:
    """Returns the positions of the channel operands of `op`, if it is a vector instruction."""
    parts = op.shape.data.parts if isinstance(op, mesh.VectorOp) else ()
    return [position for position, part in enumerate(parts) if part.mode == "channel"]


def _is_private(op: Operation) -> bool:
    if isinstance(op, mesh.VectorOp):
        return not _find_channel_operands(op)
    return is_pure(op) or (is_plain_access(op) and op.space.data is mesh.Space.LOCAL)


def _is_short_vector_op(op: Operation) -> bool:
    count = get_constant_int(op.count) if isinstance(op, mesh.VectorOp) else None
    return count is not None and count <= cfg.get_machine(op).compute_capacity(1)


def _is_short_send(op: Operation) -> bool:
    return isinstance(op, mesh.ChannelSendOp) or (_find_channel_operands(op) == [0] and _is_short_vector_op(op))


def _is_short_receive(op: Operation) -> bool:
    return isinstance(op, mesh.ChannelReceiveOp) or (_find_channel_operands(op) == [1] and _is_short_vector_op(op))


def _get_written_pointers(op: Operation) -> Sequence[SSAValue]:
    """Returns the pointer that `op` stores through, if any."""
    if isinstance(op, mesh.StoreOp):
        return [op.pointer]
    if isinstance(op, mesh.VectorOp) and op.parts[0].type == mesh.ptr:
        return op.parts[:1]
    return []


def _get_accessed_pointers(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, mesh.LoadOrStore):
        return [op.pointer]
    return list_pointer_operands(op) if isinstance(op, mesh.VectorOp) else []


def _collect_private_ops(start: Operation, forward: bool) -> list[Operation]:
    """Returns the private operations next to `start`, nearest first."""
    run: list[Operation] = []
    op = start
    while (op := op.next_op if forward else op.prev_op) and _is_private(op) and len(run) < _MAX_MOVE_DISTANCE:
        run.append(op)
    return run


@dataclass(frozen=True)
class _PrivateRegion:
    """Private code between two control-equivalent blocks."""

    first: Block
    last: Block
    blocks: list[Block]

    def list_operations(self) -> list[Operation]:
        return [cfg.get_terminator(self.first), *(op for block in self.blocks for op in block.ops)]


def _find_dominator_in_loop(graph: ControlFlowGraph, block: Block) -> Block | None:
    """Returns the nearest dominator of `block` in the same iteration of the same loop."""
    loop = graph.get_innermost_loop(block)
    if loop and loop.header is block:
        return None
    dominator = graph.dominator.get(block)
    while dominator and graph.get_innermost_loop(dominator) is not loop:
        dominator = graph.dominator.get(dominator)
    return dominator


def _find_region_ending_at(graph: ControlFlowGraph, last: Block) -> _PrivateRegion | None:
    first = _find_dominator_in_loop(graph, last)
    if first is None:
        return None
    blocks: list[Block] = []
    pending = list(graph.successors[first])
    while pending:
        block = pending.pop()
        if block is last or block in blocks:
            continue
        if block is first or not all(_is_private(op) or op.successors for op in block.ops):
            return None
        blocks.append(block)
        pending += graph.successors[block]
    return _PrivateRegion(first, last, blocks)


class _CommunicationScheduler:
    """A send is hoisted with the operations that it depends on, and a receive is sunk with those that depend on it."""

    def __init__(self, function: func.FuncOp) -> None:
        self._pointers = AliasAnalysis(function)
        graph = ControlFlowGraph(function)
        regions = (
            []
            if graph.irreducible_latches
            else list(filter(None, (_find_region_ending_at(graph, block) for block in graph.order)))
        )
        self._before = {region.last: region for region in regions}
        self._after = {region.first: region for region in regions}

    def _may_alias(self, pointers: Sequence[SSAValue], others: Sequence[SSAValue]) -> bool:
        return any(self._pointers.may_share_root(pointer, other) for pointer in pointers for other in others)

    def _have_dependence(self, one: Operation, other: Operation) -> bool:
        """Whether `one` and `other` must keep their order."""
        for first, second in ((one, other), (other, one)):
            uses_result = any(operand.owner is first for operand in second.operands)
            if uses_result or self._may_alias(_get_written_pointers(first), _get_accessed_pointers(second)):
                return True
        return False

    def _move_within_block(self, moving: list[Operation], forward: bool) -> bool:
        """Extends the group `moving`, whose leader is its last, and moves it past the adjacent private operations.

        Returns whether it is then at the boundary of the block.
        """
        run = _collect_private_ops(moving[-1], forward)
        passed: Operation | None = None
        for op in run:
            if not any(self._have_dependence(op, member) for member in moving):
                passed = op
            elif sum(not is_constant(member) for member in moving) < _MAX_MOVED:
                moving.append(op)
            else:
                break
        if passed:
            anchor = passed.next_op if forward else passed
            while anchor and anchor in moving:
                anchor = anchor.next_op
            assert anchor
            for op in moving if forward else reversed(moving):
                cfg.move_before(op, anchor)
        leader = moving[-1]
        return leader.next_op is cfg.get_terminator(cfg.get_block(leader)) if forward else leader.prev_op is None

    def _may_move_past(self, moving: Sequence[Operation], region: _PrivateRegion) -> bool:
        inside = {region.last, *region.blocks}
        operands = (operand for op in moving for operand in op.operands)
        if any(isinstance(operand, BlockArgument) and operand.block in inside for operand in operands):
            return False
        return not any(self._have_dependence(op, member) for op in region.list_operations() for member in moving)

    def hoist_send(self, send: Operation) -> None:
        moving = [send]
        while self._move_within_block(moving, forward=False):
            region = self._before.get(cfg.get_block(send))
            if region is None or not self._may_move_past(moving, region):
                return
            for op in reversed(moving):
                cfg.move_before(op, cfg.get_terminator(region.first))

    def sink_receive(self, receive: Operation) -> None:
        moving = [receive]
        while self._move_within_block(moving, forward=True):
            region = self._after.get(cfg.get_block(receive))
            if region is None or not self._may_move_past(moving, region):
                return
            anchor = next(iter(region.last.ops))
            for op in moving:
                cfg.move_before(op, anchor)


class OverlapExchanges(FunctionPass):
    name = "overlap-exchanges"

    def run_on(self, function: func.FuncOp) -> None:
        sends = list(filter(_is_short_send, cfg.iterate_operations(function)))
        receives = list(filter(_is_short_receive, cfg.iterate_operations(function)))
        if not sends and not receives:
            return
        scheduler = _CommunicationScheduler(function)
        for send in sends:
            scheduler.hoist_send(send)
        for receive in reversed(receives):
            scheduler.sink_receive(receive)
