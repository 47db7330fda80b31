"""Assigns every flow its route, color, slot and TDM phase, and removes the phase ops that are not needed.

Channels that all have routes, as `lower-to-channels` leaves them, keep those.
"""

from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest, RoutingError
from meshcc.compiler.passes.fabric.routing.router import route_channels
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.channels import compute_phase_dependencies
from meshcc.sim.target.placement import Placement


def _route_variant(variant: mesh.VariantOp, declarations: list[mesh.ChannelOp], placement: Placement) -> None:
    requests = tuple(ChannelRequest(op.channel.data, bool(op.burst), bool(op.bulk)) for op in declarations)
    try:
        channels = route_channels(requests, placement, cfg.get_machine(variant))
    except RoutingError as error:
        raise CompileError(get_location(variant), f"cannot route {', '.join(error.channel_groups)}: {error}") from None
    for op, channel in zip(declarations, channels, strict=True):
        op.channel = mesh.ChannelAttr(channel)


def _remove_unneeded_phase_ops(
    variant: mesh.VariantOp, declarations: list[mesh.ChannelOp], placement: Placement
) -> None:
    channels = [op.channel.data for op in declarations]
    multiplexed_channels = {
        channels[number].name
        for number, _, _ in compute_phase_dependencies(channels, placement, cfg.get_machine(variant))
    }
    for function in cfg.list_functions(variant):
        for op in cfg.list_operations(function, mesh.TdmPhaseOp):
            if op.channel.data not in multiplexed_channels:
                cfg.erase(op)


class Route(VariantPass):
    name = "route"

    def run_on(self, variant: mesh.VariantOp) -> None:
        declarations = mesh.list_members(variant, mesh.ChannelOp)
        placement = variant.placement
        if placement is None or not declarations:
            return
        if any(flows.route is None for op in declarations for flows in op.channel.data.flows):
            _route_variant(variant, declarations, placement)
        _remove_unneeded_phase_ops(variant, declarations, placement)
