"""The routes in one corner of a block, for drawing. Routes repeat, so a corner shows the pattern."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from meshcc.sim.program import Program
from meshcc.sim.target.channels import Channel, Flow, expand_flows, parse_route
from meshcc.sim.target.coords import Coord, unpack_coord
from meshcc.sim.target.placement import Placement

WINDOW_SIZE = 13, 5  # PEs


@functools.lru_cache(maxsize=4096)
def _find_route_origin(route: str) -> Coord:
    """Returns how far `route` extends to the west and to the north."""
    coords = parse_route(route)
    return min(x for x, _ in coords), min(y for _, y in coords)


class _RouteDrawing:
    """What is drawn in each color, by the names that the page's script uses."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.width, self.height = map(min, WINDOW_SIZE, placement.size, strict=False)
        self.colors: dict[int, dict[str, set[Any]]] = defaultdict(lambda: defaultdict(set))

    def is_visible(self, coord: Coord) -> bool:
        x, y = coord
        return x < self.width and y < self.height

    def draw_flow(self, channel: Channel, flow: Flow, line: int) -> None:
        placement = self.placement
        step = placement.get_stride(channel.axis)
        thread = flow.sender * step + line * placement.get_stride(1 - channel.axis)
        fold, _ = placement.locate_in_strip(channel.axis, thread)
        x, y = placement.locate_thread(thread)
        west, north = _find_route_origin(flow.route or "")
        if fold != flow.fold or not self.is_visible((x + west, y + north)):
            return
        drawn = self.colors[flow.color]
        drawn["channels"].add(channel.name)
        receivers = [
            placement.locate_thread(thread + (index - flow.sender) * step) for index, _ in flow.iterate_receivers()
        ]
        drawn["senders"].update(filter(self.is_visible, [(x, y)]))
        drawn["receivers"].update(filter(self.is_visible, receivers))
        links = drawn["links"]
        for (to_x, to_y), ((from_x, from_y), hops) in parse_route(flow.route or "").items():
            start = x + from_x, y + from_y
            end = x + to_x, y + to_y
            if hops and (self.is_visible(start) or self.is_visible(end)):
                links.add((*start, *end))


def draw_routes(program: Program) -> dict[str, Any]:
    placement = program.placement
    drawing = _RouteDrawing(placement)
    x, y = unpack_coord(program.coords)
    seen = np.flatnonzero((x < drawing.width) & (y < drawing.height))
    lines = [np.unique(indices).tolist() for indices in np.divmod(seen, placement.extent[0])]
    for channel in program.variant.channels:
        for flow in expand_flows(channel):
            for line in lines[channel.axis]:
                drawing.draw_flow(channel, flow, line)
    return {
        "size": [drawing.width, drawing.height],
        "rectangle": placement.size,
        "threads": [[*placement.locate_thread(thread), thread] for thread in map(int, seen)],
        "colours": [
            {"colour": color, **{key: sorted(values) for key, values in drawn.items()}}
            for color, drawn in sorted(drawing.colors.items())
        ],
    }
