"""Decides whether a loop is vectorized, and into which instructions. It does not modify the IR."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.loops.streams import costs
from meshcc.compiler.passes.loops.streams.channels import ChannelOps
from meshcc.compiler.passes.loops.streams.dependences import DependenceAnalysis, MayAliasPair, OverwrittenError
from meshcc.compiler.passes.loops.streams.operands import ArrayOperand, NotVectorizableError, Step
from meshcc.compiler.passes.loops.streams.scratch import ScratchAllocator, allocate_temporaries, list_scratch_arrays
from meshcc.compiler.passes.loops.streams.steps import StepSplitter
from meshcc.compiler.rewrite.trip_counts import TripCount

_MAX_STEPS = 64
_MAX_ALIAS_CHECKS = 12
_ASSUMED_TRIP_COUNT = 64
_FEW_TRIPS = 6  # if vector code is profitable only above this many trips, the scalar loop is kept for short runs


@dataclass(frozen=True)
class VectorizationPlan:
    count: TripCount
    steps: list[Step]
    lead: int | None  # of a send-receive, whose two moves are adjacent in `steps`
    descends: bool  # through its arrays, and so through scratch arrays too
    backwards: frozenset[Step]  # these start with the last iteration, so that their addresses ascend
    strip: int | None  # the length of its scratch arrays
    may_alias_pairs: list[MayAliasPair]
    min_trips: int  # with fewer, the loop runs as it is
    may_have_remainder: bool  # more trips than a vector instruction can count, which the scalar loop then runs


def _split_into_steps(
    dependences: DependenceAnalysis, channel_ops: ChannelOps, copied: set[Operation]
) -> tuple[list[Step], int | None]:
    steps = StepSplitter(dependences.strides, copied, has_send_receive=False).build_steps()
    if channel_ops.keeps_order(steps):
        return steps, None
    return channel_ops.form_send_receive(StepSplitter(dependences.strides, copied, has_send_receive=True).build_steps())


def _order_steps(dependences: DependenceAnalysis) -> tuple[list[Step], int | None, list[MayAliasPair]]:
    channel_ops = ChannelOps.from_loop(dependences.strides.loop)
    copied: set[Operation] = set()
    while True:
        steps, lead = _split_into_steps(dependences, channel_ops, copied)
        if not 0 < len(steps) <= _MAX_STEPS:
            raise NotVectorizableError
        try:
            return steps, lead, dependences.find_may_alias_pairs(steps)
        except OverwrittenError as error:
            if error.source.access in copied:
                raise
            copied.add(error.source.access)


def _list_array_strides(steps: Sequence[Step]) -> list[int]:
    """Returns the nonzero strides of the arrays that `steps` access."""
    arrays = (operand for step in steps for operand in step.operands if isinstance(operand, ArrayOperand))
    return [array.stride for array in arrays if array.stride]


def _compute_min_trips(count: TripCount, vector_cost: costs.LoopCost) -> int:
    """Raises NotVectorizableError if the vector code is not profitable."""
    scalar_cost = costs.estimate_scalar_cost(count.strides, count.max_trips)
    trips = _ASSUMED_TRIP_COUNT if count.max_trips is None else count.max_trips
    if vector_cost.compute_cycles(trips) >= scalar_cost.compute_cycles(trips):
        raise NotVectorizableError
    break_even_trips = math.ceil(
        (vector_cost.fixed_cycles - scalar_cost.fixed_cycles)
        / (scalar_cost.cycles_per_trip - vector_cost.cycles_per_trip)
    )
    return break_even_trips if count.max_trips is None and break_even_trips > _FEW_TRIPS else 0


def plan_vectorization(count: TripCount, pointers: AliasAnalysis, scratch: ScratchAllocator) -> VectorizationPlan:
    """Raises NotVectorizableError if the loop should remain scalar."""
    dependences = DependenceAnalysis(count.strides, pointers, count.max_trips)
    steps, lead, may_alias_pairs = _order_steps(dependences)
    strides = _list_array_strides(steps)
    is_bounded_by_memory = bool(strides) and count.is_exact_within_sram
    if (count.may_wrap and not is_bounded_by_memory) or len(may_alias_pairs) > _MAX_ALIAS_CHECKS:
        raise NotVectorizableError
    steps = allocate_temporaries(steps, dependences)
    descends = bool(strides) and max(strides) < 0
    backwards = frozenset(step for step in steps if descends and dependences.may_run_backwards(step))
    scratch_arrays = list_scratch_arrays(steps)
    strip = scratch.choose_strip_length(scratch_arrays, count.max_trips) if scratch_arrays else None
    machine = cfg.get_machine(steps[0].origin)
    ascending_steps = backwards if descends else steps
    vector_cost = costs.estimate_vector_cost(
        machine, steps, ascending_steps, strip, len(may_alias_pairs), lead is not None
    )
    may_have_remainder = count.may_saturate and not strides
    min_trips = _compute_min_trips(count, vector_cost)
    return VectorizationPlan(
        count, steps, lead, descends, backwards, strip, may_alias_pairs, min_trips, may_have_remainder
    )
