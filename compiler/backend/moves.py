"""Turns the arguments of a jump into moves between registers and stack slots.

The moves along one edge are a parallel copy. So each waits until nothing else needs what it overwrites, and a cycle of
moves is broken with a temporary.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.backend.liveness import OrderedValueSet
from meshcc.compiler.backend.spilling import StackFrame
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import pe
from meshcc.sim.target.instruction import STACK_POINTER

SCRATCH = STACK_POINTER - 1


@dataclass(frozen=True)
class _Register:
    number: int


@dataclass(frozen=True)
class _StackSlot:
    offset: int


_Location = _Register | _StackSlot
_Source = _Location | Operation  # an operation rematerializes the value


class EdgeMoves:
    """Inserts the moves along edges. It adds the values that it creates to `registers`."""

    def __init__(self, frame: StackFrame, registers: dict[SSAValue, int], spilled: OrderedValueSet) -> None:
        self.frame = frame
        self.registers = registers
        self.spilled = spilled
        self._location_values: dict[_Source, SSAValue] = {}  # on the current edge

    @cached_property
    def _spare_slot(self) -> _StackSlot:
        return _StackSlot(self.frame.allocate_slot())

    def insert_moves(self, jump: Operation) -> None:
        sources = [self._get_source(operand) for operand in jump.operands]
        targets = [self._get_location(argument) for argument in jump.successors[0].args]
        self._location_values = dict(zip(sources, jump.operands, strict=True))
        pending = {target: source for target, source in zip(targets, sources, strict=True) if source != target}
        arrived = {target: self._location_values[target] for target in targets if target not in pending}
        while pending:
            free = next((target for target in pending if target not in pending.values()), None)
            if free is None:
                pending = self._break_cycle(jump, pending)
            else:
                arrived[free] = self._emit_move(jump, pending.pop(free), free)
        jump.set_operands([arrived[target] for target in targets])

    def _get_location(self, value: SSAValue) -> _Location:
        if value in self.spilled:
            return _StackSlot(self.frame.slots[value])
        return _Register(self.registers[value])

    def _get_source(self, value: SSAValue) -> _Source:
        op = get_defining_op(value)
        if op and value in self.spilled and value not in self.frame.slots:
            return op
        return self._get_location(value)

    def _move_to_register(self, jump: Operation, source: _Source, register: int) -> SSAValue:
        match source:
            case _Register():
                op = pe.create_instruction("mov", [self._location_values[source]])
            case _StackSlot():
                op = self.frame.create_load(source.offset)
            case Operation():
                op = source.clone_without_regions()
        (value,) = cfg.insert_before(jump, op).results
        self.registers[value] = register
        return value

    def _emit_move(self, jump: Operation, source: _Source, target: _Location) -> SSAValue:
        if isinstance(target, _Register):
            return self._move_to_register(jump, source, target.number)
        if isinstance(source, _Register):
            value = self._location_values[source]
        else:
            value = self._move_to_register(jump, source, SCRATCH)
        cfg.insert_before(jump, self.frame.create_store(target.offset, value))
        return value

    def _break_cycle(self, jump: Operation, pending: Mapping[_Location, _Source]) -> dict[_Location, _Source]:
        blocked = next(iter(pending))
        needs_scratch = any(isinstance(target, _StackSlot) for target in pending)
        temporary = self._spare_slot if needs_scratch else _Register(SCRATCH)
        self._location_values[temporary] = self._emit_move(jump, blocked, temporary)
        return {target: temporary if source == blocked else source for target, source in pending.items()}
