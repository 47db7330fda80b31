"""The timing of vector instructions, which the engines and the compiler's cost models share.

A vector instruction works in *beats*. A beat takes one cycle and handles `width` elements. It takes a second cycle if
SRAM cannot deliver its operands in one.

SRAM has two read ports. Successive words lie in successive banks, and bank k shares an output with bank k + banks / 2.
So the pattern has a *period* of banks / 2 words, and two reads have a *bank conflict* if any of their word addresses
are congruent modulo the period.

A source with a stride of 0 is read once, before the row.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from meshcc.sim.target.encoding import StreamOperand
from meshcc.sim.target.halves import HALF_FORMATS, PAIRED_OPERATIONS
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.machine import Count, Machine
from meshcc.sim.target.subnormals import FTZ_SUFFIX

Select = Callable[[Any, Count, Count], Count]  # `chosen if condition else other`, for a kind of Count

_PAIR_OPERATIONS = {f"{name}.{ending}x2" for name in PAIRED_OPERATIONS for ending in HALF_FORMATS}
# The machine key that has the width of each operation. Any other has a width of 1.
_WIDTH_KEYS = {
    **dict.fromkeys(("mov", "swap"), "simd_move"),
    **dict.fromkeys(("fadd", "fsub"), "simd_f32_add"),
    **dict.fromkeys(("fmul", "fma"), "simd_f32_multiply"),
    **{f"{name}.u16": "simd_i16" for name in ("mov", "add", "sub", "and", "or", "xor")},
    **{f"{name}.{ending}": "simd_f16" for name in PAIRED_OPERATIONS for ending in HALF_FORMATS},
    **{f"fma.f32.{ending}": "simd_mixed" for ending in HALF_FORMATS},
}
_READ_PORTS = 2


def get_simd_width(machine: Machine, operation: str) -> int:
    """Returns the elements in a beat of `operation`, if every memory operand is contiguous."""
    operation = operation.removesuffix(FTZ_SUFFIX)
    if operation in _PAIR_OPERATIONS:
        return max(machine.simd_f16 // 2, 1)
    return getattr(machine, _WIDTH_KEYS[operation]) if operation in _WIDTH_KEYS else 1


def get_bank_period(machine: Machine) -> int:
    """Returns the period of the banks in bytes, or 0 if reads never conflict."""
    return 4 * (machine.sram_banks // 2)


def select_integer(condition: bool, chosen: int, other: int) -> int:
    return chosen if condition else other


class VectorTiming:
    """The timing of one vector instruction. `addresses` are those of its operands at the start of a row or a beat."""

    def __init__(self, machine: Machine, operation: str, operands: Sequence[StreamOperand]) -> None:
        self._operands = operands
        self._period = get_bank_period(machine)
        self.base_beat_cycles = 1 if operation == "swap" else machine.get_cycles(ISA[operation].cost)
        # By operand index. Two equal operands need one read.
        strided_reads = {
            operand: position
            for position, operand in enumerate(operands)
            if position and operand.mode == "memory" and operand.stride
        }
        self._reads = list(strided_reads.values())
        self.width = self._compute_width(machine, operation)

    def _compute_width(self, machine: Machine, operation: str) -> int:
        target = self._operands[0]
        if target.mode == "register":  # each element needs the result of the last
            return 1
        width = get_simd_width(machine, operation)
        for position, operand in enumerate(self._operands):
            if operand.mode == "channel":
                width = min(width, 1 if operand.stride else machine.link_words)
            elif operand.mode == "memory" and (operand.stride or position == 0):
                if operand.stride != operand.size:
                    return 1
                if self._period:
                    width = min(width, self._period // operand.size)
        return width

    def _reads_overlap(self, addresses: Sequence[Count], width: int, modulus: int) -> Any:
        """Whether the two reads of a beat have addresses that are congruent modulo `modulus` bytes."""
        first, second = self._reads
        first_bytes, second_bytes = (max(width * self._operands[read].size, 4) for read in self._reads)
        ahead = (addresses[second] - addresses[first]) & (modulus - 1)
        return (ahead < first_bytes) | (ahead > modulus - second_bytes)

    @property
    def may_conflict(self) -> bool:
        return self._period > 0 and len(self._reads) >= _READ_PORTS and self.base_beat_cycles == 1

    def compute_beat_cycles(self, addresses: Sequence[Count], one: Count, select: Select[Count]) -> Count:
        """Returns the cycles of one beat of an instruction on a channel, which has at most two reads."""
        if not self.may_conflict:
            return one * self.base_beat_cycles
        return select(self._reads_overlap(addresses, self.width, self._period), one * 2, one)

    def compute_row_cycles(self, length: Count, addresses: Sequence[Count], select: Select[Count]) -> Count:
        """Returns the cycles of a row of `length` elements in memory. The width is 1 if a beat would read what it
        writes.
        """
        cycles = self._compute_cycles_at_width(self.width, length, addresses, select)
        if self.width == 1:
            return cycles
        target_bytes = self.width * self._operands[0].size
        for read in self._reads:
            behind = addresses[0] - addresses[read]
            is_recurrence = (behind > 0) & (behind < target_bytes)
            cycles = select(is_recurrence, self._compute_cycles_at_width(1, length, addresses, select), cycles)
        return cycles

    def _compute_cycles_at_width(
        self, width: int, length: Count, addresses: Sequence[Count], select: Select[Count]
    ) -> Count:
        beats = (length + (width - 1)) // width
        if not self.may_conflict:
            return beats * self.base_beat_cycles
        if len(self._reads) > _READ_PORTS:
            return beats * 2
        # Reads with different strides drift past each other, and so clash in a share of the beats.
        first, second = (self._operands[read] for read in self._reads)
        drift = math.gcd(width * (first.stride - second.stride), self._period)
        reach = max(drift, 4, width * (first.size + second.size) - 4)
        conflicts = (beats * min(reach, self._period) + (self._period - 1)) // self._period
        return select(self._reads_overlap(addresses, width, drift), beats + conflicts, beats)
