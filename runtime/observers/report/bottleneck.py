"""Describes the bottleneck in a sentence."""

from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from meshcc.runtime.observers.report.lines import LineCost
from meshcc.runtime.observers.report.selection import Selection

MIN_SHARE = 0.4  # of the cycles, for a part to be called the bottleneck


class _Part(NamedTuple):
    name: str
    verb_phrase: str


_PARTS = {
    "compute": _Part("compute", "its PEs work for"),
    "channel": _Part("its exchanges", "its PEs wait on channels for"),
    "memory": _Part("remote memory", "its PEs wait on it for"),
    "barrier": _Part("synchronisation", "its PEs wait at barriers for"),
    "link": _Part("congestion", "links that are full hold it up for"),
    "layout_move": _Part("moving its buffers to new layouts", "that takes"),
    "multicast": _Part("filling replicas of what many threads read", "that takes"),
    "reduction": _Part("combining the results of its atomics", "that takes"),
    "offwafer": _Part("memory off the wafer", "it waits for its bytes for"),
}


def _describe_costliest_line(selection: Selection, lead: str, get_cost: Callable[[LineCost], float]) -> str:
    """Returns `lead` and the line with the highest `get_cost`, or "" if no line has that cost."""
    lines = selection.detail.lines if selection.detail else {}
    costs = {line: get_cost(cost) for line, cost in lines.items()}
    if not any(costs.values()):
        return ""
    line = max(costs, key=costs.__getitem__)
    return f"{lead} {PurePath(line.source.name).name}:{line.number}"


def _is_dominant_bound(selection: Selection, bound: str) -> bool:
    return 2 * sum(record.cycles for record in selection.records if record.bound == bound) > selection.cycles


def _describe_link_bound(selection: Selection) -> str:
    link = selection.busiest_link
    kind = "ramp" if link["port"] in ("up", "down") else "link"
    location_clause = _describe_costliest_line(selection, "; the most traffic is from", lambda cost: cost.word_hops)
    return (
        f"is bound by one {kind} at PE {tuple(link['pe'])}, which has to carry {link['words']:,} words{location_clause}"
    )


def _format_percent(share: float) -> str:
    if 0.995 < share < 1:
        return "over 99%"
    return f"{share:.0%}" if share >= 0.005 else "under 1%"


def _describe_largest_part(selection: Selection) -> str:
    shares = {part: cycles / selection.cycles for part, cycles in selection.cycle_split.items()}
    first, second, *_ = sorted(_PARTS, key=shares.__getitem__, reverse=True)
    part = _PARTS[first]
    share = _format_percent(shares[first])
    location_clause = _describe_costliest_line(selection, ", above all at", lambda cost: cost.cycles.get(first, 0))
    if shares["idle"] > shares[first]:
        idle_share = _format_percent(shares["idle"])
        idle = f"leaves its PEs idle for {idle_share} of its cycles, until the last thread or store ends"
        return f"{idle}. Another {share} goes to {part.name}{location_clause}"
    if shares[first] < MIN_SHARE:
        runner_up = f"{_format_percent(shares[second])} to {_PARTS[second].name}"
        return f"has no one bottleneck: {share} of its cycles go to {part.name}, and {runner_up}"
    return f"is bound by {part.name}: {part.verb_phrase} {share} of its cycles{location_clause}"


def describe_bottleneck(selection: Selection) -> str:
    if _is_dominant_bound(selection, "host_link"):
        finding = "is bound by the host link, over which it reaches pinned memory"
    elif _is_dominant_bound(selection, "link"):
        finding = _describe_link_bound(selection)
    else:
        finding = _describe_largest_part(selection)
    return f"{selection.kernel} {finding}."
