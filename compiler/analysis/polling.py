"""Finds spin loops: those whose exit depends on memory that another thread may write while they run.

The backward slice of a loop's exit conditions follows operands, block arguments, the branches that control them, and
the stores of the loop that may reach a load. A loop spins in three cases:

- The slice has an atomic or a volatile load, other than the fetch-and-add of a work queue or a lock-free update.
- It has a plain load, and the loop has a fence.
- It has a plain load, and nothing in it advances from one iteration to the next, so only another thread can end it.
"""

from typing import NamedTuple

from xdsl.dialects import cf, func
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_polling_access, is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import find_carried_values, match_counted_loop
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.uniformity import compute_control_dependences
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import (
    INTEGER_PREDICATES,
    get_constant_bits,
    get_defining_op,
    get_opcode,
    match_defining_op,
)
from meshcc.dialects import mesh

_LOGICAL_OPERATIONS = frozenset((*INTEGER_PREDICATES, "select", "and", "or", "xor", "sext", "zext", "trunc"))


class SpinLoop(NamedTuple):
    loop: Loop
    polls: list[mesh.MemoryAccess]  # the accesses with which it waits
    operations: list[Operation]  # the operations of the loop on which its exit depends


class _ExitSlice:
    def __init__(self, loop: Loop, control: dict[Block, list[Block]], pointers: AliasAnalysis) -> None:
        self.loop = loop
        self._control = control
        self._pointers = pointers
        self._stores = [op for op in loop.iterate_operations() if isinstance(op, mesh.StoreOp)]
        self._branches: set[Block] = set()
        self._pending: list[SSAValue] = []
        self.values: set[SSAValue] = set()
        self.has_state = False  # a value reaches the exit from an earlier iteration, in a register or through memory
        for block in [source for source, _ in loop.exits] or loop.blocks:
            self._add_branch(block)
        while self._pending:
            value = self._pending.pop()
            if value not in self.values and loop.defines(value):
                self.values.add(value)
                self._add_sources(value)
        self.operations = [op for op in loop.iterate_operations() if not self.values.isdisjoint(op.results)]

    def _add_branch(self, block: Block) -> None:
        if block in self._branches or block not in self.loop.block_set:
            return
        self._branches.add(block)
        if isinstance(branch := cfg.get_terminator(block), cf.ConditionalBranchOp):
            self._pending.append(branch.cond)
        self._add_control(block)

    def _add_control(self, block: Block) -> None:
        for controller in self._control[block]:
            self._add_branch(controller)

    def _add_sources(self, value: SSAValue) -> None:
        if isinstance(value, BlockArgument):
            self.has_state = True
            edges = [
                (source, values)
                for source, values in cfg.list_incoming_edges(value.block)
                if source in self.loop.block_set
            ]
            passed = [values[value.index] for _, values in edges]
            self._pending += passed
            for source, _ in edges if len(set(passed)) > 1 else ():
                self._add_branch(source)
        elif op := get_defining_op(value):
            self._pending += op.operands
            for store in self._stores:
                if isinstance(op, mesh.LoadOp) and self._pointers.may_alias(store, op):
                    self.has_state = True
                    self._pending += store.operands
                    self._add_control(cfg.get_block(store))

    def is_stationary(self) -> bool:
        """Whether every iteration repeats the same test of the same addresses."""
        varying: set[SSAValue] = {argument for block in self.loop.blocks for argument in block.args}
        for op in self.operations:
            has_varying_operand = not varying.isdisjoint(op.operands)
            if has_varying_operand or not is_pure(op):
                varying.update(op.results)
            is_harmless = is_pure(op) and (get_opcode(op) in _LOGICAL_OPERATIONS or not self.has_state)
            if has_varying_operand and not is_harmless:
                return False
        return True


def _is_ticket_increment(op: Operation, loop: Loop, pointers: AliasAnalysis) -> bool:
    """Whether `op` is a fetch-and-add that `loop` never undoes, and so ends the loop without any other thread."""
    if not isinstance(op, mesh.AtomicOp) or op.operation.data != "add" or not get_constant_bits(op.value):
        return False
    others = [other for other in loop.iterate_operations() if isinstance(other, mesh.AtomicOp) and other is not op]
    return not any(pointers.may_alias(op, other) and not _adds_same_constant(op, other) for other in others)


def _adds_same_constant(op: mesh.AtomicOp, other: mesh.AtomicOp) -> bool:
    return other.operation.data == "add" and get_constant_bits(other.value) == get_constant_bits(op.value)


def _strip_bitcasts(value: SSAValue) -> SSAValue:
    while cast := match_defining_op(value, "bitcast"):
        (value,) = cast.operands
    return value


def _is_last_seen(value: SSAValue, swap: mesh.AtomicOp, loop: Loop) -> bool:
    """Whether `value` is what `loop` last read at the address of `swap`."""
    if isinstance(value, BlockArgument):
        update = find_carried_values(loop).get(value)
        return update is not None and _strip_bitcasts(update.next_value) is swap.result
    load = get_defining_op(value)
    return (
        isinstance(load, mesh.LoadOp)
        and load.pointer is swap.pointer
        and loop.defines(value)
        and is_polling_access(load)
    )


def _is_lock_free_update(op: Operation, loop: Loop, graph: ControlFlowGraph) -> bool:
    """Whether `op` is a compare-and-swap of the last value read, whose success ends `loop`."""
    if not isinstance(op, mesh.AtomicOp) or op.operation.data != "cas":
        return False
    expected = _strip_bitcasts(op.value)
    for block, _ in loop.exits:
        branch = cfg.get_terminator(block)
        if isinstance(branch, cf.ConditionalBranchOp) and (test := match_defining_op(branch.cond, "eq", "ne")):
            on_success = branch.then_block if get_opcode(test) == "eq" else branch.else_block
            tests_success = set(map(_strip_bitcasts, test.operands)) == {expected, op.result}
            is_always_tested = all(graph.dominates(block, latch) for latch in loop.latches)
            if tests_success and is_always_tested and on_success not in loop.block_set:
                return _is_last_seen(expected, op, loop)
    return False


def _has_fence(loop: Loop) -> bool:
    return any(isinstance(op, mesh.FenceOp) for op in loop.iterate_operations())


def find_spin_loops(function: func.FuncOp, graph: ControlFlowGraph, calls_may_poll: bool) -> list[SpinLoop]:
    def may_poll(op: Operation) -> bool:
        return is_polling_access(op) or (calls_may_poll and isinstance(op, func.CallOp))

    def may_spin(loop: Loop) -> bool:
        return match_counted_loop(loop) is None or _has_fence(loop) or any(map(may_poll, loop.iterate_operations()))

    candidates = list(filter(may_spin, graph.loops))
    if not candidates:
        return []
    control = compute_control_dependences(graph)
    pointers = AliasAnalysis(function)
    found: list[SpinLoop] = []
    for loop in candidates:
        exit_slice = _ExitSlice(loop, control, pointers)
        loads = [op for op in exit_slice.operations if isinstance(op, mesh.LoadOp)]
        loads = [load for load in loads if pointers.get_space(load.pointer) is not mesh.Space.LOCAL]
        if any(_is_lock_free_update(op, loop, graph) for op in exit_slice.operations):
            continue
        if polling_ops := [
            op for op in exit_slice.operations if may_poll(op) and not _is_ticket_increment(op, loop, pointers)
        ]:
            found.append(
                SpinLoop(loop, [op for op in polling_ops if isinstance(op, mesh.MemoryAccess)], exit_slice.operations)
            )
        elif loads and (_has_fence(loop) or _is_waiting(exit_slice)):
            found.append(SpinLoop(loop, [*loads], exit_slice.operations))
    return found


def _is_waiting(exit_slice: _ExitSlice) -> bool:
    only_loads = all(is_pure(op) or isinstance(op, mesh.LoadOp) for op in exit_slice.operations)
    return only_loads and exit_slice.is_stationary()
