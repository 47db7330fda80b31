"""The data that the report's script displays."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from meshcc.runtime.accounting import CopyRecord, LaunchRecord
from meshcc.runtime.context import Context
from meshcc.runtime.limits import compute_peak_flops
from meshcc.runtime.observers.advice import compute_advice
from meshcc.runtime.observers.report.profiles import Profiler
from meshcc.runtime.observers.report.selection import Selection
from meshcc.runtime.observers.report.views import Views
from meshcc.sim.target.records import serialize

MAX_BARS = 20_000  # on each lane of the timeline; more are merged with their neighbors
MAX_VIEWS = 2000  # the shortest launches beyond these cannot be picked
_TOTALS = ("cycles", "seconds", "kernel_seconds", "copy_seconds", "energy_joules")


class _Bar(NamedTuple):
    """A bar of the timeline."""

    start: float
    end: float
    merged: int  # how many records it stands for
    longest: int  # the index of the longest of them


def _merge_bars(records: Sequence[LaunchRecord] | Sequence[CopyRecord]) -> list[_Bar]:
    step = max(math.ceil(len(records) / MAX_BARS), 1)
    bars: list[_Bar] = []
    for first in range(0, len(records), step):
        group = records[first : first + step]
        start = min(record.start_seconds for record in group)
        end = max(record.start_seconds + record.seconds for record in group)
        longest = max(range(first, first + len(group)), key=lambda index: records[index].seconds)
        bars.append(_Bar(start, end, len(group), longest))
    return bars


def _describe_kernels(
    launches: Sequence[LaunchRecord], profiler: Profiler | None, views: Views
) -> list[dict[str, Any]]:
    """Lists the kernels in descending order of cycles. One whose launches all faulted has no view."""
    counted: dict[str, list[LaunchRecord]] = {launch.kernel: [] for launch in launches}
    for launch in launches:
        if not launch.faulted:
            counted[launch.kernel].append(launch)
    kernels: list[dict[str, Any]] = []
    for name in sorted(counted, key=lambda name: -sum(launch.cycles for launch in counted[name])):
        view = None
        if counted[name]:
            view = views.add_view(Selection(counted[name], profiler and profiler.get_kernel_detail(name)))
        kernels.append({"name": name, "view": view})
    return kernels


def _describe_launches(
    launches: Sequence[LaunchRecord], kernels: list[dict[str, Any]], profiler: Profiler | None, views: Views
) -> list[list[Any]]:
    bars = _merge_bars(launches)
    views_by_launch: dict[int, int | None] = {}
    for index in sorted((bar.longest for bar in bars), key=lambda index: -launches[index].cycles):
        if not launches[index].faulted:
            selection = Selection([launches[index]], profiler and profiler.get_launch_detail(index))
            views_by_launch[index] = views.add_view(selection, only_if_known=len(views) >= MAX_VIEWS)
    kernel_indices = {kernel["name"]: number for number, kernel in enumerate(kernels)}
    return [[*bar, kernel_indices[launches[bar.longest].kernel], views_by_launch.get(bar.longest)] for bar in bars]


def _describe_copies(copies: Sequence[CopyRecord]) -> list[list[Any]]:
    return [[*bar, copies[bar.longest].kind, copies[bar.longest].bytes] for bar in _merge_bars(copies)]


def _compute_totals(context: Context) -> dict[str, Any]:
    statistics = context.build_statistics()
    launches = context.launches
    return {key: statistics[key] for key in _TOTALS} | {
        "launches": len(launches),
        "launch_cycles": sum(launch.cycles for launch in launches),
        "flops": sum(launch.flops for launch in launches),
        "pes_used": max((launch.pes_used for launch in launches), default=0),
    }


def _describe_fault(context: Context) -> dict[str, Any] | None:
    """A fault is always in the last launch. One that `--check` found has run to its end, and is counted."""
    if context.fault is None:
        return None
    last = context.launches[-1]
    return {"kernel": last.kernel, "text": str(context.fault), "is_counted": not last.faulted}


def build_page_data(context: Context, profiler: Profiler | None, title: str) -> dict[str, Any]:
    views = Views()
    kernels = _describe_kernels(context.launches, profiler, views)
    launches = _describe_launches(context.launches, kernels, profiler, views)
    return {
        "title": title,
        "machine": serialize(context.machine),
        "peak_flops": compute_peak_flops(context.machine, has_halves=False),
        "gpu": serialize(context.gpu),
        "is_profiled": profiler is not None,
        "totals": _compute_totals(context),
        "fault": _describe_fault(context),
        "advice": compute_advice(context),
        "kernels": kernels,
        "launches": launches,
        "copies": _describe_copies(context.copies.records),
        "offwafer_transfers": _describe_copies(context.offwafer_transfers),
        **views.serialize_views(),
    }
