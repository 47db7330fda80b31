"""Builds the vector instructions of a plan."""

from collections.abc import Mapping
from contextlib import nullcontext

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, LocalVariable, ValueOrInt, get_known_integer
from meshcc.compiler.passes.loops.streams.channels import RELAY_LEAD
from meshcc.compiler.passes.loops.streams.operands import (
    ArrayOperand,
    ChannelOperand,
    NegatedInvariant,
    Operand,
    ScratchOperand,
    Step,
)
from meshcc.compiler.passes.loops.streams.plan import VectorizationPlan
from meshcc.compiler.passes.loops.streams.scratch import ScratchAllocator
from meshcc.compiler.passes.loops.streams.steps import find_accumulators
from meshcc.compiler.passes.loops.streams.straight_loops import EmissionResult
from meshcc.compiler.rewrite.loops import materialize_invariant
from meshcc.compiler.rewrite.trip_counts import build_low_word
from meshcc.dialects import mesh

_VectorOperandPair = tuple[SSAValue, mesh.VectorOperand]


def _build_address_range(
    builder: Builder, plan: VectorizationPlan, array: ArrayOperand, trips: SSAValue
) -> tuple[SSAValue, SSAValue]:
    """Returns the lowest address of `array`, and the address after its highest."""
    first = build_low_word(builder, plan.count.strides.build_recurrence(builder, array.pointer).first)
    last = builder.add(first, builder.mul(builder.sub(trips, 1), array.stride))
    low, high = (first, last) if array.stride > 0 else (last, first)
    return low, builder.add(high, array.size)


def _build_vector_condition(builder: Builder, plan: VectorizationPlan, trips: SSAValue) -> SSAValue | None:
    """Returns the condition on which the vector code replaces the loop, or None if it always runs all trips."""
    if not (plan.may_alias_pairs or plan.min_trips or plan.may_have_remainder):
        return None
    condition = builder.compare("sge", trips, plan.min_trips) if plan.min_trips else builder.constant(1, i1)
    for pair in plan.may_alias_pairs:
        (low, high), (other_low, other_high) = (_build_address_range(builder, plan, array, trips) for array in pair)
        are_disjoint = builder.build_or(
            builder.compare("sle", high, other_low), builder.compare("sle", other_high, low)
        )
        condition = builder.build_and(condition, are_disjoint)
    return condition


class _Emitter:
    """`totals` has a variable for each accumulator."""

    def __init__(
        self,
        builder: Builder,
        plan: VectorizationPlan,
        scratch: ScratchAllocator,
        totals: Mapping[SSAValue, LocalVariable],
    ) -> None:
        self._builder = builder
        self._plan = plan
        self._scratch = scratch
        self._totals = totals
        self._start: ValueOrInt = 0  # the first iteration of the strip

    def emit(self, trips: SSAValue) -> None:
        builder = self._builder
        plan = self._plan
        max_trips = plan.count.max_trips
        if plan.strip and (max_trips is None or max_trips > plan.strip):
            with builder.build_loop(trips, step=plan.strip) as start:
                self._start = start
                self._emit_strip(builder.binary("smin", builder.sub(trips, start), plan.strip))
            mesh.set_unroll_count(cfg.get_terminator(cfg.get_defining_block(start)), 1)
        elif any(step.sends or step.receives for step in plan.steps) and not get_known_integer(trips):
            # Even an empty vector instruction needs a neighbor.
            with builder.build_if(builder.compare("sgt", trips, 0)):
                self._emit_strip(trips)
        else:
            self._emit_strip(trips)

    def _emit_strip(self, count: SSAValue) -> None:
        steps = iter(self._plan.steps)
        for step in steps:
            self._builder.location = step.origin.location
            if self._plan.lead is not None and (step.sends or step.receives):
                other = next(steps)
                send, receive = (step, other) if step.sends else (other, step)
                self._emit_send_receive(send, receive, self._plan.lead, count)
            elif step in self._plan.backwards:
                self._emit_step(step, count, self._builder.sub(count, 1), direction=-1)
            else:
                self._emit_step(step, count)

    def _emit_send_receive(self, send: Step, receive: Step, lead: int, count: SSAValue) -> None:
        builder = self._builder
        first, last = (receive, send) if lead == RELAY_LEAD else (send, receive)
        ahead = builder.binary("smin", count, abs(lead))
        rest = builder.sub(count, ahead)
        self._emit_step(first, ahead)
        receive_operands = [
            self._build_operand(operand, ahead if first is receive else 0) for operand in receive.operands
        ]
        send_operand, source = (
            self._build_operand(operand, ahead if first is send else 0) for operand in send.operands
        )
        if get_known_integer(rest) != 0:
            builder.insert(mesh.VectorOp("swap", rest, [*receive_operands, source, send_operand]))
        self._emit_step(last, ahead, rest)

    def _emit_step(self, step: Step, count: SSAValue, skipped: ValueOrInt = 0, direction: int = 1) -> None:
        parts = [self._build_operand(operand, skipped, direction) for operand in step.operands]
        vector_op = self._builder.insert(mesh.VectorOp(step.operation, count, parts))
        if isinstance(step.target, SSAValue):
            self._totals[step.target].set(vector_op.results[0])

    def _build_operand(self, operand: Operand, skipped: ValueOrInt, direction: int = 1) -> _VectorOperandPair:
        """Returns `operand` as it is after `skipped` iterations of the strip."""
        builder = self._builder
        plan = self._plan
        if isinstance(operand, ArrayOperand):
            first = plan.count.strides.build_recurrence(builder, operand.pointer).first
            pointer = builder.offset(first, builder.mul(builder.add(self._start, skipped), operand.stride))
            return pointer, mesh.VectorOperand("memory", direction * operand.stride)
        if isinstance(operand, ScratchOperand):
            assert plan.strip
            stride = -operand.size if plan.descends else operand.size
            first = builder.offset(
                self._scratch.get_pointer(builder, operand, plan.strip), -min(stride, 0) * (plan.strip - 1)
            )
            return builder.offset(first, builder.mul(skipped, stride)), mesh.VectorOperand("memory", direction * stride)
        if isinstance(operand, ChannelOperand):
            return builder.constant(0), mesh.VectorOperand("channel", 0, operand.channel)
        return self._build_register_operand(operand), mesh.VectorOperand("register")

    def _build_register_operand(self, operand: Operand) -> SSAValue:
        builder = self._builder
        if isinstance(operand, int):
            return builder.constant(operand)
        if isinstance(operand, NegatedInvariant):
            return builder.negate(materialize_invariant(builder, operand.invariant))
        assert isinstance(operand, SSAValue)
        return self._totals[operand].get() if operand in self._totals else materialize_invariant(builder, operand)


def emit_vector_ops(
    plan: VectorizationPlan, scratch: ScratchAllocator, builder: Builder, trips: SSAValue
) -> EmissionResult:
    """Builds `plan` for `trips` iterations. It leaves variables for `promote`."""
    accumulators = find_accumulators(plan.count.strides)
    totals = {argument: builder.create_variable(update.start) for argument, update in accumulators.items()}
    condition = _build_vector_condition(builder, plan, trips)
    with builder.build_if(condition) if condition else nullcontext():
        _Emitter(builder, plan, scratch, totals).emit(trips)
    return EmissionResult({argument: total.get() for argument, total in totals.items()}, condition)
