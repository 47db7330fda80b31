"""Estimates the cycles of a loop, as scalar code and as vector instructions."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from meshcc.compiler.analysis.costs import MAX_UNROLLED_FOR_SPEED, estimate_code_size
from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_opcode, is_constant
from meshcc.compiler.passes.loops.streams.operands import ArrayOperand, ScratchOperand, Step
from meshcc.compiler.rewrite.strides import StrideAnalysis
from meshcc.dialects import mesh
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.vector_timing import get_bank_period, get_simd_width

# In instructions.
_VECTOR_OP_OVERHEAD = 1
_STRIP_OVERHEAD = 4
_ALIAS_CHECK_OVERHEAD = 8
_SEND_RECEIVE_OVERHEAD = 4


class LoopCost(NamedTuple):
    fixed_cycles: float
    cycles_per_trip: float

    def compute_cycles(self, trips: int) -> float:
        return self.fixed_cycles + trips * self.cycles_per_trip


def estimate_scalar_cost(strides: StrideAnalysis, max_trips: int | None) -> LoopCost:
    """A short loop is unrolled. Any other pays for its counter, an address and a taken branch."""
    loop = strides.loop
    branch = cfg.get_terminator(loop.header)
    work = 0
    for op in loop.iterate_operations():
        is_free = op.successors or is_constant(op) or get_opcode(op) == "bitcast"
        is_counting = is_pure(op) and (
            strides.compute_cost(op.results[0]) is not None or op.results[0] in branch.operands[:1]
        )
        work += not is_free and not is_counting
    is_short = (
        max_trips is not None and max_trips * estimate_code_size(loop.iterate_operations()) <= MAX_UNROLLED_FOR_SPEED
    )
    if is_short and mesh.get_unroll_count(branch) != 1:
        return LoopCost(0, work)
    return LoopCost(2, work + 3 + cfg.get_machine(branch).branch_penalty_cycles)


def _estimate_element_cycles(machine: Machine, step: Step, is_ascending: bool) -> float:
    arrays = [operand for operand in step.operands if isinstance(operand, ArrayOperand)]
    is_contiguous = is_ascending and all(abs(array.stride) in (0, array.size) for array in arrays)
    width = get_simd_width(machine, step.operation) if is_contiguous and not step.is_reduction else 1
    if step.sends or step.receives:
        width = min(width, machine.link_words)
    reads = {source for source in step.sources if isinstance(source, ArrayOperand | ScratchOperand)}
    # Two reads may have a bank conflict.
    beat = {0: 1, 1: 1, 2: 1.25}.get(len(reads), 2) if get_bank_period(machine) else 1
    return max(beat, machine.get_cycles(ISA[step.operation].cost)) / width


def estimate_vector_cost(
    machine: Machine,
    steps: Sequence[Step],
    ascending_steps: Collection[Step],
    strip: int | None,
    alias_check_count: int,
    has_send_receive: bool,
) -> LoopCost:
    """`ascending_steps` are the steps that access memory at ascending addresses."""
    setup_cycles = len(steps) * (machine.stream_setup_cycles + _VECTOR_OP_OVERHEAD)
    cycles_per_trip = sum(_estimate_element_cycles(machine, step, step in ascending_steps) for step in steps)
    if has_send_receive:  # its two moves are three vector instructions, which overlap
        setup_cycles += machine.stream_setup_cycles + _SEND_RECEIVE_OVERHEAD
        cycles_per_trip -= 1 / machine.link_words
    if strip:
        # The first strip's set-ups are counted once.
        cycles_per_trip += (setup_cycles + _STRIP_OVERHEAD) / max(strip, 1) / 2
    return LoopCost(setup_cycles + _ALIAS_CHECK_OVERHEAD * alias_check_count, cycles_per_trip)
