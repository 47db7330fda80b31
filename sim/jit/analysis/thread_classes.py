"""Partitions the threads of a block into classes, by what is statically known of their path through the code.

A guard such as `threadIdx.x > 0` has the same value whenever a thread evaluates it. So does any value computed only
from literals and one thread coordinate. A branch on such values is decided, and so is a vector length. Columns that
agree in all decisions form a class, and so do rows. A stencil has three of each: two edges and the interior.

The cost is one pass of constant propagation, and evaluating the decisions for each column or row.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from meshcc.sim.jit.analysis.control_flow import ControlFlowGraph
from meshcc.sim.target.addresses import WORD_MASK
from meshcc.sim.target.channels import Flow
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import REGISTER_COUNT, STACK_POINTER, ZERO_REGISTER, Instruction, Unit
from meshcc.sim.target.isa import SPECIAL_REGISTERS

# By address: whether the branch there is taken, or the length of the vector instruction there.
Decisions = frozenset[tuple[int, int]]

_COORDINATES = ("thread.x", "thread.y")


@dataclass(frozen=True, eq=False)
class _Value:
    """A word for each position along an axis or, without one, the same for all threads."""

    axis: int | None
    constant_words: Sequence[int] = ()
    instruction: Instruction | None = None
    operands: tuple[_Value, ...] = ()

    @functools.cached_property
    def words(self) -> Sequence[int]:
        if self.instruction is None:
            return self.constant_words
        length = max(len(operand.words) for operand in self.operands)
        columns = (list(operand.words) * (length // len(operand.words)) for operand in self.operands)
        return [int(self.instruction.evaluate(*row)) for row in zip(*columns, strict=True)]


_Registers = dict[int, _Value]


def _make_literal(word: int) -> _Value:
    return _Value(None, [word & WORD_MASK])


class _Propagation:
    """Constant propagation. Equal values are interned, so merging paths compare them by identity."""

    def __init__(self, cfg: ControlFlowGraph, flows: Sequence[Sequence[Flow]]) -> None:
        self._cfg = cfg
        self._flows = flows
        self._placement = cfg.program.placement
        self._make_literal = functools.cache(_make_literal)
        self._coordinates = [_Value(axis, range(length)) for axis, length in enumerate(self._placement.extent)]
        self._has_receive_port = functools.cache(self._make_has_receive_port)
        self._apply_cached = functools.cache(self._apply_instruction)

    def _make_has_receive_port(self, channel: int, receive_port: int) -> _Value:
        axis = self._cfg.program.variant.channels[channel].axis
        receiver_indices = {
            index for flow in self._flows[channel] for index, port in flow.iterate_receivers() if port == receive_port
        }
        return _Value(axis, [int(index in receiver_indices) for index in range(self._placement.extent[axis])])

    @staticmethod
    def _apply_instruction(instruction: Instruction, *operands: _Value) -> _Value | None:
        axes = {operand.axis for operand in operands if operand.axis is not None}
        return _Value(min(axes, default=None), (), instruction, operands) if len(axes) < 2 else None

    def evaluate_operands(self, op: Op, registers: _Registers) -> _Value | None:
        """Evaluates a branch, or arithmetic on words."""
        if not op.sources or len(op.sources) != len(op.instruction.sources) or not registers.keys() >= set(op.sources):
            return None
        operands = [registers[source] for source in op.sources]
        if "value" in op.fields:
            operands.append(self._make_literal(op.fields["value"]))
        return self._apply_cached(op.instruction, *operands)

    def _evaluate_result(self, op: Op, registers: _Registers) -> _Value | None:
        name = op.instruction.name
        if name == "li":
            return self._make_literal(op.fields["value"])
        if name == "mov":
            return registers.get(op.sources[0])
        if name == "special" and SPECIAL_REGISTERS[op.fields["which"]] in _COORDINATES:
            return self._coordinates[_COORDINATES.index(SPECIAL_REGISTERS[op.fields["which"]])]
        if name == "has.tap" and self._placement.folds == 1:
            return self._has_receive_port(op.fields["channel"], op.fields["tap"])
        if op.instruction.unit is Unit.ARITHMETIC and len(op.results) == 1:
            return self.evaluate_operands(op, registers)
        return None

    def _transfer_registers(self, op: Op, registers: _Registers) -> _Registers:
        written = set(op.results) - {ZERO_REGISTER}
        after = {register: value for register, value in registers.items() if register not in written}
        if written and (value := self._evaluate_result(op, registers)):
            after[op.results[0]] = value
        return after

    def compute_register_values(self) -> dict[int, _Registers]:
        cfg = self._cfg
        entries = {
            0: {register: self._make_literal(0) for register in range(REGISTER_COUNT) if register != STACK_POINTER}
        }
        before: dict[int, _Registers] = {}
        pending = {0}
        while pending:
            start = min(pending)
            pending.remove(start)
            registers = entries[start]
            for address in cfg.blocks[start].addresses:
                before[address] = registers
                registers = self._transfer_registers(cfg.ops[address], registers)
            for successor in cfg.blocks[start].successors:
                known = entries.get(successor, registers)
                agreed = {register: value for register, value in known.items() if registers.get(register) is value}
                if agreed != entries.get(successor):
                    entries[successor] = agreed
                    pending.add(successor)
        return before


def _find_decided_values(cfg: ControlFlowGraph, flows: Sequence[Sequence[Flow]]) -> dict[int, _Value]:
    propagation = _Propagation(cfg, flows)
    decided: dict[int, _Value | None] = {}
    for address, registers in propagation.compute_register_values().items():
        op = cfg.ops[address]
        if op.instruction.name == "stream" and any(op.stream_channels):
            decided[address] = registers.get(op.count_register)
        elif op.instruction.unit is Unit.CONTROL and "target" in op.fields:
            decided[address] = propagation.evaluate_operands(op, registers)
    return {address: value for address, value in decided.items() if value}


def classify_threads(cfg: ControlFlowGraph, flows: Sequence[Sequence[Flow]]) -> list[list[Decisions]]:
    """Returns, for each axis, the decisions of each position. A thread has those of its column and its row."""
    placement = cfg.program.placement
    decided = _find_decided_values(cfg, flows) if placement.extent == placement.block[:2] else {}
    classes: list[list[Decisions]] = []
    for axis, length in enumerate(placement.extent):
        axis_values = {address: value.words for address, value in decided.items() if value.axis == axis}
        classes.append(
            [frozenset((address, words[index]) for address, words in axis_values.items()) for index in range(length)]
        )
    return classes
