"""Spills values to the stack until those that are live at any point fit the registers.

A spilled value is stored in a stack slot where it is defined, and loaded before each use. One that a single instruction
without operands can compute, such as a constant or a kernel argument, is rematerialized instead. The algorithm is
greedy: it visits the hottest blocks first, and wherever too many values are live it spills the cheapest.
"""

from functools import cache

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.backend.liveness import Liveness, OrderedValueSet, get_allocatable_operands
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import pe

_REMATERIALIZATION_SAVING = (
    0.9  # its original definition is removed; a little less than 1, so that a register is still preferred
)


def _get_rematerialization(value: SSAValue) -> pe.InstructionOp | None:
    op = get_defining_op(value)
    return op if pe.is_named(op, "li", "param", "special", "segment") else None


def _compute_pressure(op: Operation, live: OrderedValueSet, registers: int) -> tuple[list[SSAValue], int]:
    """Returns the values that could be spilled across `op`, and how many registers are available for them."""
    if pe.is_named(op, "jump"):  # the moves along an edge can read the frame
        return list(live | get_allocatable_operands(op)), registers
    operands = get_allocatable_operands(op)
    available = registers - len(operands) - len(op.results)
    if pe.is_named(op, "call"):  # a callee may use every register
        available = 0
    if len(live) <= available:
        return [], available
    return [value for value in live if value not in operands and value not in op.results], available


def choose_spills(graph: ControlFlowGraph, registers: int) -> OrderedValueSet:
    liveness = Liveness(graph)
    spilled = OrderedValueSet()

    @cache
    def compute_spill_cost(value: SSAValue) -> float:
        """Returns the cycles that spilling `value` would cost."""
        reloads = sum(graph.estimate_frequency(cfg.get_block(user)) for user in cfg.list_users(value))
        definition_cost = graph.estimate_frequency(cfg.get_defining_block(value))
        if _get_rematerialization(value):
            return reloads - _REMATERIALIZATION_SAVING * definition_cost
        return reloads + definition_cost

    def reduce_pressure(live: list[SSAValue], available: int) -> None:
        candidates = [value for value in live if value not in spilled]
        excess = len(candidates) - available
        if excess > 0:
            spilled.update(dict.fromkeys(sorted(candidates, key=compute_spill_cost)[:excess]))

    for block in sorted(graph.order, key=graph.estimate_frequency, reverse=True):
        reduce_pressure([*liveness.live_in[block], *block.args], registers)
        for op, live in liveness.iterate_backwards(block):
            reduce_pressure(*_compute_pressure(op, live, registers))
    return spilled


class StackFrame:
    """`slots` has the offset of each value that is stored."""

    def __init__(self, function: pe.FunctionOp, base: SSAValue) -> None:
        self.base = base
        self.size = function.frame.data
        self.slots: dict[SSAValue, int] = {}

    def allocate_slot(self) -> int:
        offset = self.size
        self.size += 4
        return offset

    def create_load(self, slot: int) -> pe.InstructionOp:
        return pe.create_instruction("ld.local", [self.base], {"offset": slot})

    def create_store(self, slot: int, value: SSAValue) -> pe.InstructionOp:
        return pe.create_instruction("st.local", [self.base, value], {"offset": slot})


def _reload_before_uses(value: SSAValue, reload: Operation) -> None:
    """Jumps keep their operands: the moves along an edge can read a slot or rematerialize a value themselves."""
    for user in dict.fromkeys(cfg.list_users(value)):
        if not pe.is_named(user, "jump"):
            (reloaded,) = cfg.insert_before(user, reload.clone_without_regions()).results
            user.set_operands([reloaded if operand is value else operand for operand in user.operands])


def spill_value(frame: StackFrame, value: SSAValue) -> None:
    if rematerialization := _get_rematerialization(value):
        _reload_before_uses(value, rematerialization)
        return
    slot = frame.allocate_slot()
    frame.slots[value] = slot
    load = frame.create_load(slot)
    _reload_before_uses(value, load)
    load.drop_all_references()
    op = get_defining_op(value)
    if op and op.next_op:  # the argument of a block is stored by the moves that lead there
        store = cfg.insert_before(op.next_op, frame.create_store(slot, value))
        store.location = op.location
