"""Makes a vector instruction on a channel asynchronous, if the thread has other work before it needs that memory.

From each such instruction it follows the only path that the thread can take, past whole loops. That path ends at a
branch, or at an operation that cannot run concurrently with the instructions found so far. If it passed enough work,
those instructions become asynchronous, and a wait is inserted at its end.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.costs import estimate_cycles
from meshcc.compiler.analysis.effects import is_plain_access, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.dialects import mesh

_MIN_OVERLAP_CYCLES = 8  # of work that is concurrent with a vector instruction; the wait takes one

_PointerUse = tuple[SSAValue, bool]  # a pointer, and whether it is written through


def _is_on_channel(op: Operation) -> bool:
    return isinstance(op, mesh.VectorOp) and any(part.mode == "channel" for part in op.shape.data.parts)


def _list_pointer_uses(op: Operation) -> list[_PointerUse] | None:
    """Returns None unless `op` is a vector instruction, or accesses only registers and the thread's own SRAM."""
    if isinstance(op, mesh.VectorOp):
        return [(value, position == 0) for position, value in enumerate(op.parts) if value.type == mesh.ptr]
    if is_plain_access(op) and op.space.data is mesh.Space.LOCAL:
        return [(op.pointer, isinstance(op, mesh.StoreOp))]
    return [] if is_pure(op) or op.successors else None


class _OverlapScheduler:
    def __init__(self, function: func.FuncOp) -> None:
        self.graph = ControlFlowGraph(function)
        self.pointers = AliasAnalysis(function)
        self.max_asynchronous_ops = cfg.get_machine(function).background_streams

    def _can_run_concurrently(self, op: Operation, vector_ops: Sequence[mesh.VectorOp]) -> bool:
        uses = _list_pointer_uses(op)
        if uses is None or _is_on_channel(op):
            return False
        pending = [use for vector_op in vector_ops for use in _list_pointer_uses(vector_op) or ()]
        return not any(
            (writes or is_written) and self.pointers.may_share_root(pointer, other)
            for pointer, writes in uses
            for other, is_written in pending
        )

    def _iterate_following_ops(self, op: Operation) -> Iterator[tuple[Operation, Loop | None]]:
        """Yields the operations that must follow `op`. A jump into a loop comes with that loop, and the path continues
        after it.
        """
        while True:
            if op.next_op:
                op = op.next_op
            else:
                (target,) = op.successors
                loop = self._get_entered_loop(op)
                next_block = loop.exits[0][1] if loop else target
                assert next_block.first_op
                op = next_block.first_op
            yield op, self._get_entered_loop(op)

    def _get_entered_loop(self, op: Operation) -> Loop | None:
        if len(op.successors) != 1:
            return None
        loop = self.graph.get_innermost_loop(op.successors[0])
        return loop if loop and op.parent not in loop.block_set else None

    def _has_single_forward_path(self, jump: Operation, loop: Loop | None) -> bool:
        """Whether `jump` has one continuation, which is forward and stays in the same loops."""
        if len(jump.successors) != 1 or (loop and len(loop.exits) != 1):
            return False
        block = cfg.get_block(jump)
        next_block = loop.exits[0][1] if loop else jump.successors[0]
        is_forward = self.graph.rank[next_block] > self.graph.rank[block]
        return is_forward and self.graph.get_innermost_loop(next_block) is self.graph.get_innermost_loop(block)

    def schedule_from(self, first: mesh.VectorOp) -> None:
        vector_ops = [first]
        overlapped: list[mesh.VectorOp] = []  # those that have enough work after them
        end: Operation = first
        work = 0
        for end, loop in self._iterate_following_ops(first):
            if isinstance(end, mesh.VectorOp) and _is_on_channel(end):
                if len(vector_ops) == self.max_asynchronous_ops:
                    break
                vector_ops.append(end)
                work = 0
                continue
            passed = [end, *(loop.iterate_operations() if loop else ())]
            if not all(self._can_run_concurrently(op, vector_ops) for op in passed):
                break
            if end.successors and not self._has_single_forward_path(end, loop):
                break
            work += _MIN_OVERLAP_CYCLES if loop or isinstance(end, mesh.VectorOp) else _estimate_op_cycles(end)
            if work >= _MIN_OVERLAP_CYCLES:
                overlapped = list(vector_ops)
        if overlapped:
            self._make_asynchronous(overlapped, until=[*vector_ops[len(overlapped) :], end][0])

    def _make_asynchronous(self, vector_ops: Sequence[mesh.VectorOp], until: Operation) -> None:
        for vector_op in vector_ops:
            vector_op.background = UnitAttr()
        cfg.insert_before(until, mesh.VectorWaitOp())


def _estimate_op_cycles(op: Operation) -> int:
    return estimate_cycles(op) if is_pure(op) else 1


class OverlapStreams(FunctionPass):
    name = "overlap-streams"

    def run_on(self, function: func.FuncOp) -> None:
        vector_ops = [op for op in cfg.list_operations(function, mesh.VectorOp) if _is_on_channel(op)]
        if not vector_ops or not cfg.get_machine(function).background_streams:
            return
        scheduler = _OverlapScheduler(function)
        for vector_op in sorted(vector_ops, key=lambda op: scheduler.graph.rank[cfg.get_block(op)]):
            if vector_op.background is None:
                scheduler.schedule_from(vector_op)
