"""Loop-invariant code motion. Nothing is hoisted out of a loop that reads the clock.

A load may be hoisted if nothing in the loop can write its bytes. One that could fault must also be certain to run in
the first iteration. So a loop that may have no iterations gets a copy of its test, which also skips the loads.
"""

from xdsl.dialects import func
from xdsl.ir import Block, Operation

from meshcc.compiler.analysis.costs import count_live_through_registers, estimate_cycles
from meshcc.compiler.analysis.effects import is_plain_access, is_pure, may_access_many_addresses
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import is_always_entered, match_header_test
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import is_constant
from meshcc.compiler.rewrite.loops import ensure_preheader, guard_loop_entry
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh

_MAX_LIVE_REGISTERS = 22  # with more, a hoisted load would only cause another value to spill


class _Hoister:
    """Hoists the invariants of one loop."""

    def __init__(self, graph: ControlFlowGraph, pointers: AliasAnalysis, loop: Loop) -> None:
        self._graph = graph
        self._pointers = pointers
        self._loop = loop
        self._effects = [op for op in loop.iterate_operations() if not is_pure(op)]
        self._is_timed = any(isinstance(op, mesh.ClockOp) for op in self._effects)

    def _runs_in_every_iteration(self, block: Block) -> bool:
        is_new_preheader = block not in self._graph.rank
        return is_new_preheader or all(self._graph.dominates(block, latch) for latch in self._loop.latches)

    def _is_invariant_load(self, op: Operation) -> bool:
        """Whether `op` is a load of bytes that the loop does not modify."""
        if not is_plain_access(op) or not isinstance(op, mesh.LoadOp) or cfg.is_checked(op):
            return False
        return not any(self._pointers.may_clobber(effect, op) for effect in self._effects)

    def _runs_in_first_iteration(self, block: Block) -> bool:
        """Whether `block` runs in the first iteration, if any. No exit but the header's may precede it, and nothing
        that could print.
        """
        loop = self._loop
        if block not in self._graph.rank or self._graph.get_innermost_loop(block) is not loop:
            return False
        leaving = [source for source, _ in loop.exits if source is not loop.header]
        comes_first = all(source in self._graph.rank and self._graph.dominates(block, source) for source in leaving)
        return comes_first and not any(map(may_access_many_addresses, self._effects))

    def _may_move(self, op: Operation, in_every_iteration: bool) -> bool:
        if self._is_timed:
            return is_constant(op)
        if is_pure(op):
            return in_every_iteration or estimate_cycles(op) <= 1
        return in_every_iteration and self._is_invariant_load(op)

    def hoist_invariants(self, is_entered: bool) -> bool:
        """`is_entered` says that the loop has an iteration. Returns whether knowing that would let more loads be
        hoisted.
        """
        loop = self._loop
        anchor = None
        needs_entry_guard = False
        for block in list(loop.blocks):
            in_every_iteration = self._runs_in_every_iteration(block)
            for op in list(block.ops):
                if any(map(loop.defines, op.operands)) or not self._may_move(op, in_every_iteration):
                    continue
                if isinstance(op, mesh.LoadOp) and not self._pointers.cannot_fault(op):
                    if (
                        not self._runs_in_first_iteration(block)
                        or count_live_through_registers(loop) >= _MAX_LIVE_REGISTERS
                    ):
                        continue
                    if not is_entered and block is not loop.header:
                        needs_entry_guard = True
                        continue
                anchor = anchor or cfg.get_terminator(ensure_preheader(loop))
                cfg.move_before(op, anchor)
        return needs_entry_guard


def _try_guard_entry(loop: Loop) -> bool:
    """Returns whether the entry of `loop` could be guarded."""
    test = match_header_test(loop)
    *work, _ = loop.header.ops
    if test is None or not all(map(is_pure, work)):
        return False
    guard_loop_entry(loop, test)
    return True


def _process_loops(function: func.FuncOp, guarded: set[Block], done: set[Block]) -> bool:
    """Processes inner loops first. It stops at the first loop that it guards, and returns whether there was one."""
    graph = ControlFlowGraph(function)
    pointers = AliasAnalysis(function)
    for loop in reversed(graph.loops):
        if loop.header in done:
            continue
        is_entered = loop.header in guarded or match_header_test(loop) is None or is_always_entered(loop)
        if _Hoister(graph, pointers, loop).hoist_invariants(is_entered) and _try_guard_entry(loop):
            guarded.add(loop.header)
            return True
        done.add(loop.header)
    return False


class Licm(FunctionPass):
    name = "licm"

    def run_on(self, function: func.FuncOp) -> None:
        guarded: set[Block] = set()
        done: set[Block] = set()
        while _process_loops(function, guarded, done):
            promote_variables(function)
