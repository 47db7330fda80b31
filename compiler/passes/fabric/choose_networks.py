"""Marks the communication ops that need the dynamic network, and rewrites the other one-word ops as static permutes.

Threads may make one collective call from different branches. Calls that can pair up in that way must all use the same
network, so one with run-time arguments makes the others of its kind dynamic too.
"""

from xdsl.dialects import func
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.lines import Line, get_column_line, get_row_line, list_broadcast_roots
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.fabric.collectives.arguments import (
    can_be_static,
    get_constant_arguments,
    get_run_time_arguments,
)
from meshcc.compiler.passes.fabric.collectives.indices import build_coordinate
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.compiler.rewrite.permutes import build_permute
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape

_MAX_FLOWS_ON_A_LINK = 64


def _list_axis_steps(op: mesh.ShiftOp | mesh.RotateOp, shape: Shape) -> list[tuple[Line, int]]:
    """Returns the distance of `op` along the row and then along the column, omitting zeros."""
    constants = get_constant_arguments(op)
    distances = {get_row_line(shape): constants["dx"], get_column_line(shape): constants["dy"]}
    return [(line, distance) for line, distance in distances.items() if distance]


def _lower_shift(builder: Builder, op: mesh.ShiftOp, shape: Shape) -> SSAValue:
    value = op.value
    steps = _list_axis_steps(op, shape)
    for line, distance in steps:
        value = build_permute(builder, line, line.map_shift_sources(distance), value, op.edge)
    if len(steps) < 2:
        return value
    # At the side of the block, what came down the column is another thread's edge.
    source_x = builder.add(build_coordinate(builder, 0), get_constant_arguments(op)["dx"])
    return builder.select(builder.compare("ult", source_x, get_row_line(shape).length), value, op.edge)


def _lower_rotate(builder: Builder, op: mesh.RotateOp, shape: Shape) -> SSAValue:
    value = op.value
    for line, distance in _list_axis_steps(op, shape):
        value = build_permute(
            builder, line, line.map_shift_sources(distance, wraps=True), value, value, line.should_interleave
        )
    return value


def _lower_broadcast(builder: Builder, op: mesh.BroadcastOp, shape: Shape) -> SSAValue:
    value = op.value
    constants = get_constant_arguments(op)
    for line, root in list_broadcast_roots(shape, constants["axis"], constants["root"]):
        value = build_permute(builder, line, line.map_broadcast_sources(root), value, value)
    return value


def _lower_to_permutes(op: mesh.WordMove, shape: Shape) -> SSAValue:
    builder = Builder.before(op)
    match op:
        case mesh.ShiftOp():
            return _lower_shift(builder, op, shape)
        case mesh.RotateOp():
            return _lower_rotate(builder, op, shape)
        case mesh.BroadcastOp():
            return _lower_broadcast(builder, op, shape)


def _find_divergent_ops(function: func.FuncOp) -> list[mesh.CommunicationOp]:
    """Returns the communication ops that the threads may not all reach together."""
    communication_ops = cfg.list_operations(function, mesh.CommunicationOp)
    if not communication_ops:
        return []
    uniformity = UniformityAnalysis(function, ControlFlowGraph(function))
    return [op for op in communication_ops if uniformity.get_control_divergence(op)]


def _may_pair_with_run_time_call(op: mesh.CommunicationOp, divergent_ops: list[mesh.CommunicationOp]) -> bool:
    same_kind_ops = [other for other in divergent_ops if type(other) is type(op)]
    return op in same_kind_ops and len(same_kind_ops) > 1 and any(map(get_run_time_arguments, same_kind_ops))


def _is_congested(op: mesh.CommunicationOp, shape: Shape) -> bool:
    """Whether so many one-word flows would share a link that their TDM phases take longer than messages do."""
    if not isinstance(op, mesh.ShiftOp | mesh.RotateOp):
        return False
    for line, distance in _list_axis_steps(op, shape):
        shift_distance = distance % line.length if isinstance(op, mesh.RotateOp) else abs(distance)
        if min(shift_distance, line.length - shift_distance) > _MAX_FLOWS_ON_A_LINK:
            return True
    return False


def _make_dynamic(op: mesh.CommunicationOp, reason: str) -> None:
    op.dynamic = mesh.UNIT
    record_remark(op, f"{op.call_name} uses the dynamic network: {reason}")


class ChooseNetworks(VariantPass):
    name = "choose-networks"

    def run_on(self, variant: mesh.VariantOp) -> None:
        functions = cfg.list_functions(variant)
        communication_ops = [op for function in functions for op in cfg.list_operations(function, mesh.CommunicationOp)]
        shape = variant.shape
        if shape is None:
            for op in communication_ops:
                _make_dynamic(op, "the block's shape is not known")
            return
        divergent_ops = [op for function in functions for op in _find_divergent_ops(function)]
        for op in communication_ops:
            if not can_be_static(op, shape) or _may_pair_with_run_time_call(op, divergent_ops):
                _make_dynamic(op, "its arguments are not all constants")
            elif _is_congested(op, shape):
                _make_dynamic(op, f"more than {_MAX_FLOWS_ON_A_LINK} of its words would share one link")
        for op in communication_ops:
            if isinstance(op, mesh.WordMove) and not op.dynamic:
                cfg.replace(op, _lower_to_permutes(op, shape))
