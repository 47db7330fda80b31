"""Register allocation.

In SSA form, as many registers as there are simultaneously live values always suffice, and assigning them in dominance
order finds such a coloring (Hack, Grund and Goos, CC 2006). So it spills first, then assigns, and last turns the
arguments of each jump into moves. Each step is about linear in the size of the function.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.backend.defaults import hoist_defaults
from meshcc.compiler.backend.liveness import Liveness, OrderedValueSet, get_allocatable_operands, is_allocatable
from meshcc.compiler.backend.moves import SCRATCH, EdgeMoves
from meshcc.compiler.backend.spilling import StackFrame, choose_spills, spill_value
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh, pe
from meshcc.sim.target.instruction import STACK_POINTER, ZERO_REGISTER

ALLOCATABLE = range(ZERO_REGISTER + 1, SCRATCH)


def _find_coalescing_candidates(value: SSAValue) -> list[SSAValue]:
    """Returns the values that `value` is passed to or from along an edge. Sharing their register saves a move."""
    jumps = [use for use in value.uses if pe.is_named(use.operation, "jump")]
    related: list[SSAValue] = [use.operation.successors[0].args[use.index] for use in jumps]
    if isinstance(value, BlockArgument):
        related += cfg.list_incoming_values(value)
    return related


@contextmanager
def _hide_spilled_operands(jumps: list[Operation], spilled: OrderedValueSet) -> Generator[None]:
    """Temporarily removes the `spilled` operands of `jumps`, so that they do not count as live."""
    operands = {jump: list(jump.operands) for jump in jumps}
    for jump in jumps:
        jump.set_operands([operand for operand in jump.operands if operand not in spilled])
    yield
    for jump in jumps:
        jump.set_operands(operands[jump])


class _RegisterAssigner:
    def __init__(self, graph: ControlFlowGraph, spilled: OrderedValueSet) -> None:
        self.spilled = spilled
        self.registers: dict[SSAValue, int] = {}
        self._coalescing_candidates = {
            value: _find_coalescing_candidates(value)
            for block in graph.order
            for value in cfg.list_defined_values(block)
        }

    def assign_block(self, block: Block, liveness: Liveness) -> None:
        last_uses = {
            op: [used for used in get_allocatable_operands(op) if used not in live]
            for op, live in liveness.iterate_backwards(block)
        }
        taken = {self.registers[value] for value in liveness.live_in[block]}
        for argument in block.args:
            if argument not in self.spilled:
                self._assign_value(argument, taken)
        for op in block.ops:
            taken -= {self.registers[value] for value in last_uses[op]}
            for result in op.results:
                if is_allocatable(result) and result.first_use is not None:
                    self._assign_value(result, taken)
                else:
                    self.registers[result] = pe.get_register(result) or ZERO_REGISTER

    def _iterate_preferred_registers(self, value: SSAValue) -> Iterator[int]:
        for candidate in self._coalescing_candidates[value]:
            for other in (candidate, *self._coalescing_candidates.get(candidate, ())):
                if self.registers.get(other, ZERO_REGISTER) in ALLOCATABLE:
                    yield self.registers[other]

    def _assign_value(self, value: SSAValue, taken: set[int]) -> None:
        register = next(
            register for register in (*self._iterate_preferred_registers(value), *ALLOCATABLE) if register not in taken
        )
        self.registers[value] = register
        taken.add(register)


def _assign_registers(graph: ControlFlowGraph, jumps: list[Operation], spilled: OrderedValueSet) -> dict[SSAValue, int]:
    assigner = _RegisterAssigner(graph, spilled)
    with _hide_spilled_operands(jumps, spilled):
        liveness = Liveness(graph)
        for block in graph.order:
            assigner.assign_block(block, liveness)
    return assigner.registers


def _clean_up_function(graph: ControlFlowGraph, spilled: OrderedValueSet, frame_size: int) -> None:
    for block in graph.order:
        if stored := {argument.index for argument in block.args if argument in spilled}:
            cfg.remove_arguments(block, stored)
    for block in reversed(graph.order):
        for op in reversed(list(block.ops)):
            if is_pure(op) and all(result.first_use is None for result in op.results):
                cfg.erase(op)
            elif isinstance(op, pe.InstructionOp) and op.is_outgoing:
                op.resolve_outgoing(frame_size)


def _allocate_function(function: pe.FunctionOp, is_entry: bool) -> None:
    graph = ControlFlowGraph(function)
    assert graph.entry.first_op
    base = cfg.insert_before(graph.entry.first_op, pe.FixedOp(ZERO_REGISTER if is_entry else STACK_POINTER))
    frame = StackFrame(function, base.result)
    hoist_defaults(graph, cfg.get_machine(function).branch_penalty_cycles)
    spilled = choose_spills(graph, len(ALLOCATABLE))
    for value in spilled:
        spill_value(frame, value)
    jumps: list[Operation] = [op for op in cfg.iterate_operations(function) if pe.is_named(op, "jump") and op.operands]
    registers = _assign_registers(graph, jumps, spilled)
    moves = EdgeMoves(frame, registers, spilled)
    for jump in jumps:
        moves.insert_moves(jump)
    frame_size = frame.size + -frame.size % 8  # so that a callee's variables are aligned
    function.frame = IntAttr(frame_size)
    _clean_up_function(graph, spilled, frame_size)
    for block in graph.order:
        for value in cfg.list_defined_values(block):
            Rewriter.replace_value_with_new_type(value, pe.PHYSICAL[registers[value]])


def is_allocated(function: pe.FunctionOp) -> bool:
    instructions = cfg.list_operations(function, pe.InstructionOp)
    has_virtual = any(pe.get_register(value) is None for op in instructions for value in (*op.operands, *op.results))
    return not has_virtual and not any(op.is_outgoing for op in instructions)


class AllocateRegisters(VariantPass):
    name = "allocate-registers"

    def run_on(self, variant: mesh.VariantOp) -> None:
        functions = mesh.list_members(variant, pe.FunctionOp)
        for function in functions:
            if not is_allocated(function):
                _allocate_function(function, is_entry=function is functions[0])
