"""The four FIFOs of `mesh_send` and `mesh_recv`, on static channels."""

from collections.abc import Callable, Mapping
from functools import partial

from meshcc.compiler.analysis.lines import Line, get_column_line, get_row_line
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_int
from meshcc.compiler.passes.fabric.collectives.endpoints import ChannelEndpoint
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, PlannedChannel, Rewrite, build_receiver_map
from meshcc.dialects import mesh

_NAMES = ("north", "south", "east", "west")
_DIRECTION_BITS = 3  # the rest of the argument is ignored

_Channels = Mapping[int, PlannedChannel]  # for each direction that the call may name


def _reverse_direction(direction: int) -> int:
    return direction ^ 1


def _plan_channel_towards(plan: ChannelPlan, direction: int) -> PlannedChannel:
    dx, dy = mesh.DIRECTIONS[direction]
    line = get_column_line(plan.shape) if dy else get_row_line(plan.shape)

    def declare_channel(channel_group: str) -> PlannedChannel:
        # Each thread's sends are independent of the others'.
        ungrouped_line = Line(line.axis, line.length, group_size=1)
        return plan.declare_channel(
            channel_group,
            ungrouped_line,
            build_receiver_map(line.map_shift_sources(-dx - dy)),
            optional=False,
            bulk=True,
        )

    return plan.get_or_declare_group(_NAMES[direction], (), declare_channel)


def _dispatch_by_direction(
    builder: Builder, op: mesh.FifoOp, channels: _Channels, emit: Callable[[ChannelEndpoint], None]
) -> None:
    for direction, channel in channels.items():
        endpoint = ChannelEndpoint(builder, channel)
        if len(channels) == 1:
            emit(endpoint)
        else:
            requested_direction = builder.binary("and", op.direction, _DIRECTION_BITS)
            with builder.build_if(builder.compare("eq", requested_direction, direction)):
                emit(endpoint)


def _lower_send(op: mesh.SendOp, channels: _Channels) -> None:
    _dispatch_by_direction(Builder.before(op), op, channels, lambda endpoint: endpoint.send_value(op.value))
    cfg.erase(op)


def _lower_receive(op: mesh.ReceiveOp, channels: _Channels) -> None:
    builder = Builder.before(op)
    kind = op.result.type
    result = builder.create_variable(builder.constant_from_bits(0, kind))
    _dispatch_by_direction(
        builder,
        op,
        channels,
        lambda endpoint: result.set(endpoint.receive_value(0, builder.constant_from_bits(0, kind))),
    )
    cfg.replace(op, result.get())


def plan_fifo(plan: ChannelPlan, op: mesh.FifoOp) -> Rewrite:
    constant = get_constant_int(op.direction)
    directions = range(len(_NAMES)) if constant is None else [constant & _DIRECTION_BITS]
    if isinstance(op, mesh.SendOp):
        return partial(_lower_send, op, {direction: _plan_channel_towards(plan, direction) for direction in directions})
    return partial(
        _lower_receive,
        op,
        {direction: _plan_channel_towards(plan, _reverse_direction(direction)) for direction in directions},
    )
