"""The router's three steps: paths, colors and TDM phases, and slots."""

from copy import replace

from meshcc.compiler.passes.fabric.routing.coloring import assign_colors
from meshcc.compiler.passes.fabric.routing.paths import route_axis
from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest
from meshcc.compiler.passes.fabric.routing.slots import assign_slots
from meshcc.sim.target.channels import Channel, Flow, compress_flows
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Placement


def _route_flows(requests: tuple[ChannelRequest, ...], placement: Placement) -> list[list[Flow]]:
    """Returns the flows of each channel, with routes. The two axes share no link, so each is routed separately."""
    flows: dict[int, list[Flow]] = {}
    for axis in (0, 1):
        numbers = [number for number, request in enumerate(requests) if request.channel.axis == axis]
        channels = tuple(requests[number].channel for number in numbers)
        flows.update(zip(numbers, route_axis(channels, placement, axis), strict=True))
    return [flows.get(number, []) for number in range(len(requests))]


def route_channels(requests: tuple[ChannelRequest, ...], placement: Placement, machine: Machine) -> tuple[Channel, ...]:
    """Returns the scheduled channels. Raises RoutingError if they do not fit."""
    routed = _route_flows(requests, placement)
    colored = assign_colors(requests, routed, placement, machine.colours)
    scheduled, periods = assign_slots(requests, colored, placement, machine)
    return tuple(
        replace(request.channel, flows=compress_flows(flows), period=period)
        for request, flows, period in zip(requests, scheduled, periods, strict=True)
    )
