"""Chooses the algorithm for each communication op on static channels.

Each function plans the channels immediately, and returns the rewrite. That reads the operands only when it runs, since
an earlier rewrite may have replaced them.
"""

from meshcc.compiler.analysis.lines import Line
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder, get_known_integer
from meshcc.compiler.passes.fabric.collectives import alltoall, broadcasts, fifos, gathers, reductions, shifts
from meshcc.compiler.passes.fabric.collectives.arguments import get_constant_arguments
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.indices import build_plane_index
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, Rewrite
from meshcc.compiler.passes.fabric.collectives.reducers import Reducer
from meshcc.compiler.passes.fabric.collectives.spans import Span, count_element_units, get_spans
from meshcc.dialects import mesh


def _count_total_units(op: mesh.ArrayShift | mesh.BroadcastArrayOp | mesh.ArrayReduction) -> int | None:
    """Returns the number of units that `op` moves, if its count is a constant."""
    count = get_known_integer(op.count)
    return None if count is None else count * count_element_units(op)


def _plan_allreduce(plan: ChannelPlan, op: mesh.AllreduceOp) -> Rewrite:
    stages = reductions.plan_value_reduction(
        plan, get_constant_arguments(op)["axis"], Reducer.from_op(op).words, is_allreduce=True
    )

    def apply_rewrite() -> None:
        cfg.replace(op, reductions.reduce_value(Builder.before(op), stages, Reducer.from_op(op), op.value))

    return apply_rewrite


def _plan_scalar_reduction(plan: ChannelPlan, op: mesh.ArrayReduction, data: Span) -> Rewrite:
    is_allreduce = isinstance(op, mesh.AllreduceArrayOp)
    stages = reductions.plan_value_reduction(
        plan, get_constant_arguments(op)["axis"], Reducer.from_op(op).words, is_allreduce
    )

    def apply_rewrite() -> None:
        builder = Builder.before(op)
        reducer = Reducer.from_op(op)
        total = reductions.reduce_value(builder, stages, reducer, reducer.load(builder, data, 0))
        reducer.store(builder, data, 0, total)
        cfg.erase(op)

    return apply_rewrite


def _plan_reduction(plan: ChannelPlan, op: mesh.ArrayReduction, data: Span) -> Rewrite:
    is_allreduce = isinstance(op, mesh.AllreduceArrayOp)
    stages = reductions.plan_array_reduction(
        plan, get_constant_arguments(op)["axis"], _count_total_units(op), is_allreduce
    )

    def apply_rewrite() -> None:
        reductions.reduce_array(Builder.before(op), stages, Reducer.from_op(op), data, op.count)
        cfg.erase(op)

    return apply_rewrite


def _plan_shift(plan: ChannelPlan, op: mesh.ArrayShift, target: Span, source: Span) -> Rewrite:
    constants = get_constant_arguments(op)
    wraps = isinstance(op, mesh.RotateArrayOp)
    transfer = shifts.plan_shift(plan, constants["dx"], constants["dy"], wraps, _count_total_units(op))

    def apply_rewrite() -> None:
        builder = Builder.before(op)
        transfer(builder, target, source, builder.mul(op.count, count_element_units(op)))
        cfg.erase(op)

    return apply_rewrite


def _plan_broadcast(plan: ChannelPlan, op: mesh.BroadcastArrayOp, data: Span) -> Rewrite:
    constants = get_constant_arguments(op)
    channels = broadcasts.plan_broadcast(plan, constants["axis"], constants["root"], _count_total_units(op))

    def apply_rewrite() -> None:
        builder = Builder.before(op)
        broadcasts.emit_broadcast(builder, channels, data, builder.mul(op.count, count_element_units(op)))
        cfg.erase(op)

    return apply_rewrite


def _plan_alltoall(plan: ChannelPlan, op: mesh.AllToAllOp, target: Span, source: Span) -> Rewrite:
    constants = get_constant_arguments(op)
    units = constants["count"] * count_element_units(op)
    stages = alltoall.plan_alltoall(plan, constants["axis"], units)

    def apply_rewrite() -> None:
        alltoall.emit_alltoall(Builder.before(op), stages, target, source, units)
        cfg.erase(op)

    return apply_rewrite


def _plan_neighborhood(plan: ChannelPlan, op: mesh.ArrayCollective, window: Span, value: Span) -> Rewrite:
    neighborhood = gathers.NeighborhoodExchange(plan, get_constant_arguments(op)["radius"], count_element_units(op))

    def apply_rewrite() -> None:
        neighborhood.emit(Builder.before(op), window, value)
        cfg.erase(op)

    return apply_rewrite


def _plan_allgather(plan: ChannelPlan, op: mesh.AllgatherOp) -> Rewrite:
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    assert variant
    axis = op.axis.value.data
    allgather = gathers.Allgather(plan, Line.create_ungrouped(axis, plan.placement.extent[axis]), op.words.value.data)

    def apply_rewrite() -> None:
        builder = Builder.before(op)
        allgather.emit(builder, build_plane_index(builder, variant, axis), Span(op.target), Span(op.source))
        cfg.erase(op)

    return apply_rewrite


def _plan_from_diagonal(plan: ChannelPlan, op: mesh.FromDiagonalOp) -> Rewrite:
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    assert variant
    axis = op.axis.value.data
    channel = broadcasts.plan_diagonal(plan, Line.create_ungrouped(axis, plan.placement.extent[axis]))

    def apply_rewrite() -> None:
        builder = Builder.before(op)
        index = build_plane_index(builder, variant, axis)
        root = build_plane_index(builder, variant, 1 - axis)
        broadcasts.emit_diagonal_broadcast(
            ChannelEndpoint(builder, channel), index, root, Span(op.target), op.words.value.data
        )
        cfg.erase(op)

    return apply_rewrite


def _plan_array_collective(plan: ChannelPlan, op: mesh.ArrayCollective, target: Span, source: Span) -> Rewrite:
    match op:
        case mesh.ArrayShift():
            return _plan_shift(plan, op, target, source)
        case mesh.BroadcastArrayOp():
            return _plan_broadcast(plan, op, target)
        case mesh.ArrayReduction() if get_known_integer(op.count) == 1:
            return _plan_scalar_reduction(plan, op, target)
        case mesh.ArrayReduction():
            return _plan_reduction(plan, op, target)
        case mesh.AllToAllOp():
            return _plan_alltoall(plan, op, target, source)
        case _:
            return _plan_neighborhood(plan, op, target, source)


def plan_communication_op(plan: ChannelPlan, op: mesh.CommunicationOp, pointers: AliasAnalysis) -> Rewrite:
    """Plans any op but a static permute, since those are planned in batches."""
    with plan.attribute_to(op):
        match op:
            case mesh.SendOp() | mesh.ReceiveOp():
                return fifos.plan_fifo(plan, op)
            case mesh.AllreduceOp():
                return _plan_allreduce(plan, op)
            case mesh.AllgatherOp():
                return _plan_allgather(plan, op)
            case mesh.FromDiagonalOp():
                return _plan_from_diagonal(plan, op)
            case _:
                assert isinstance(op, mesh.ArrayCollective)
                return _plan_array_collective(plan, op, *get_spans(op, pointers))
