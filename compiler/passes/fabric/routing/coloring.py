"""Assigns colors to flows and, if there are too few colors, TDM phases.

**Idea.** A router distinguishes flows by color, so flows that meet in one must differ in color or in TDM phase. Each
channel group takes a range of colors, and shares it only with groups that a barrier separates from it.

1. Within an arbitration group, flows that meet in the same phase get different *classes*. Arbitration groups that meet
  cannot be time-multiplexed with each other, and get different *subranges*. Both are greedy colorings of a conflict
  graph. Flows are ordered by where they start, as in the left-edge algorithm (Hashimoto and Stevens, DAC 1971).
2. A subrange has `width` colors, at first one for each class. The groups' ranges are packed first fit, widest first.
3. While that needs too many colors, the widest group that may take more phases is narrowed, and they are packed again.

Class c in subrange s then has the color `first + s * width + c % width`, and is sent `c // width` phases later.

**Assumptions.** Routes are fixed, and all channels of a group have the same axis and arbitration group size. Only a
group of `burst` channels may be given more phases. Step 1 is optimal where a strip is a line, since routes are then
intervals.

**Cost.** Step 1 is quadratic in the flows through each router. A packing is cubic in the groups, which are few, and
each iteration of step 3 removes at least one color from a subrange.
"""

# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false, reportUnknownArgumentType=false
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from typing import Any, cast

import networkx as nx

from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest, ColorError
from meshcc.sim.target.channels import Channel, Flow, list_routers
from meshcc.sim.target.coords import Coord
from meshcc.sim.target.placement import Placement


def color_conflict_graph(uses: Sequence[Iterable[Hashable]]) -> list[int]:
    """Greedily colors the graph in which users that share a resource are adjacent, in the order of `uses`."""
    graph: Any = nx.empty_graph(len(uses))
    users: dict[Hashable, list[int]] = defaultdict(list)
    for user, resources in enumerate(uses):
        earlier: set[int] = set()
        for resource in resources:
            earlier.update(users[resource])
            users[resource].append(user)
        graph.add_edges_from((user, other) for other in earlier)

    def list_in_order(*_: object) -> range:
        return range(len(uses))

    colors = nx.greedy_color(graph, strategy=cast(Any, list_in_order))
    return [colors[user] for user in range(len(uses))]


@dataclass(eq=False)
class _GroupFlow:
    """A flow of a channel group."""

    channel: int
    position: int  # among its channel's flows
    flow: Flow
    arbitration_group: Hashable
    routers: Collection[Coord]
    flow_class: int = 0
    subrange: int = 0


@dataclass(eq=False)
class _ChannelGroup:
    name: str
    channels: list[Channel]
    members: list[_GroupFlow]
    classes: int
    subranges: int
    may_add_phases: bool
    width: int  # the colors of one subrange
    first: int = 0  # of its colors

    @property
    def colors(self) -> int:
        return self.width * self.subranges

    @property
    def min_colors(self) -> int:
        return self.subranges if self.may_add_phases else self.colors

    @property
    def end(self) -> int:
        return self.first + self.colors

    def overlaps(self, other: _ChannelGroup) -> bool:
        """Whether both may carry words between the same two barriers."""
        return any(channel.overlaps(other_channel) for channel in self.channels for other_channel in other.channels)

    def narrow(self) -> None:
        """Takes the fewest TDM phases that save a color, and then the fewest colors that those phases allow."""
        phase_count = math.ceil(self.classes / (self.width - 1))
        self.width = math.ceil(self.classes / phase_count)

    def make_colored_flow(self, member: _GroupFlow) -> Flow:
        phase_delay, color_offset = divmod(member.flow_class, self.width)
        color = self.first + member.subrange * self.width + color_offset
        return replace(member.flow, tdm_phase=member.flow.tdm_phase + phase_delay, color=color)


# Step 1: classes and subranges.


def _collect_group_flows(channel: Channel, flows: dict[int, list[Flow]], placement: Placement) -> list[_GroupFlow]:
    """Returns the flows of a channel group, ordered by where they start. `channel` is any channel of the group."""
    members: list[_GroupFlow] = []
    for number, channel_flows in flows.items():
        for position, flow in enumerate(channel_flows):
            sender = placement.get_coord(channel.axis, flow.sender, flow.fold)
            members.append(
                _GroupFlow(
                    number,
                    position,
                    flow,
                    arbitration_group=flow.get_arbitration_group(channel),
                    routers=list_routers(flow, sender),
                )
            )
    return sorted(members, key=lambda member: min(member.routers))


def _set_classes(members: list[_GroupFlow], uses: Sequence[Iterable[Hashable]]) -> None:
    for member, flow_class in zip(members, color_conflict_graph(uses), strict=True):
        member.flow_class = flow_class


def _list_routers_in_phase(member: _GroupFlow) -> list[Hashable]:
    return [(router, member.arbitration_group, member.flow.tdm_phase) for router in member.routers]


def _set_subranges(members: list[_GroupFlow]) -> None:
    routers_by_group: dict[Hashable, set[Coord]] = defaultdict(set)
    for member in members:
        routers_by_group[member.arbitration_group].update(member.routers)
    subranges = color_conflict_graph(list(routers_by_group.values()))
    subrange_by_group = dict(zip(routers_by_group, subranges, strict=True))
    for member in members:
        member.subrange = subrange_by_group[member.arbitration_group]


def _build_channel_group(
    name: str, requests: list[ChannelRequest], flows: dict[int, list[Flow]], placement: Placement
) -> _ChannelGroup:
    channels = [request.channel for request in requests]
    members = _collect_group_flows(channels[0], flows, placement)
    # A flow that is alone in its arbitration group is multiplexed with no other.
    is_multiplexed = channels[0].arbitration_group_size != 1
    if is_multiplexed:
        _set_classes(members, [_list_routers_in_phase(member) for member in members])
        _set_subranges(members)
    else:
        _set_classes(members, [member.routers for member in members])
    classes = max(member.flow_class for member in members) + 1
    return _ChannelGroup(
        name=name,
        channels=channels,
        members=members,
        classes=classes,
        subranges=max(member.subrange for member in members) + 1,
        may_add_phases=is_multiplexed and all(request.burst for request in requests),
        width=classes,
    )


def _build_channel_groups(
    requests: Sequence[ChannelRequest], flows: list[list[Flow]], placement: Placement
) -> list[_ChannelGroup]:
    by_name: dict[str, dict[int, list[Flow]]] = defaultdict(dict)
    for number, request in enumerate(requests):
        if flows[number]:
            by_name[request.channel.channel_group or request.channel.name][number] = flows[number]
    return [
        _build_channel_group(name, [requests[number] for number in own_flows], own_flows, placement)
        for name, own_flows in by_name.items()
    ]


# Steps 2 and 3: ranges of colors.


def _find_first_gap(colors: int, taken: list[tuple[int, int]]) -> int:
    """Returns the start of the first gap of `colors` colors among the `taken` ranges, each a start and an end."""
    start = 0
    for first, end in sorted(taken):
        if start + colors <= first:
            break
        start = max(start, end)
    return start


def pack_color_ranges(widths: Mapping[str, int], may_overlap: Callable[[str, str], bool]) -> dict[str, int]:
    """Returns the first color of each channel group."""
    first_colors: dict[str, int] = {}
    for name in sorted(widths, key=lambda name: -widths[name]):
        taken = [(first, first + widths[other]) for other, first in first_colors.items() if may_overlap(name, other)]
        first_colors[name] = _find_first_gap(widths[name], taken)
    return first_colors


def _pack_groups(groups: list[_ChannelGroup]) -> int:
    """Sets the first color of each of `groups`, and returns the total number of colors."""
    named = {group.name: group for group in groups}
    widths = {group.name: group.colors for group in groups}
    for name, first in pack_color_ranges(widths, lambda one, other: named[one].overlaps(named[other])).items():
        named[name].first = first
    return max((group.end for group in groups), default=0)


def _fit_color_ranges(groups: list[_ChannelGroup], colors: int) -> None:
    while (needed := _pack_groups(groups)) > colors:
        highest = max(groups, key=lambda group: group.end)
        overlapping_groups = [group for group in groups if group.overlaps(highest)]
        can_narrow = [group for group in overlapping_groups if group.may_add_phases and group.width > 1]
        if not can_narrow:
            message = f"the channels need {needed} colors at once, and the machine has {colors}"
            min_colors = {group.name: group.min_colors for group in groups}
            raise ColorError(message, [group.name for group in overlapping_groups], min_colors)
        max(can_narrow, key=lambda group: group.colors).narrow()


def assign_colors(
    requests: Sequence[ChannelRequest], flows: list[list[Flow]], placement: Placement, colors: int
) -> list[list[Flow]]:
    """Returns the flows of each channel, with their colors and TDM phases. The machine has `colors` colors."""
    groups = _build_channel_groups(requests, flows, placement)
    _fit_color_ranges(groups, colors)
    colored = [list(channel_flows) for channel_flows in flows]
    for group in groups:
        for member in group.members:
            colored[member.channel][member.position] = group.make_colored_flow(member)
    return colored
