"""A view is all that the page shows of a selection. Views share the source's text and the routes."""

import json
from collections.abc import Hashable
from typing import Any

from meshcc.runtime.observers.remarks import collect_remarks
from meshcc.runtime.observers.report.bottleneck import describe_bottleneck
from meshcc.runtime.observers.report.lines import Line
from meshcc.runtime.observers.report.profiles import Detail
from meshcc.runtime.observers.report.routes import draw_routes
from meshcc.runtime.observers.report.selection import Selection
from meshcc.sim.program import Program
from meshcc.sim.target.image import Source

MAX_DETAIL_BYTES = 6_000_000  # later views get no detail
MAX_LINES = 2000  # of a view
MAX_REMARKS = 8
MAX_LINE_LENGTH = 240
CONTEXT_LINES = 2


class Views:
    """Views should be added in descending order of importance."""

    def __init__(self) -> None:
        self._views: list[dict[str, Any]] = []
        self._details: list[dict[str, Any]] = []
        self._routes: list[dict[str, Any]] = []
        self._view_numbers: dict[tuple[str, Detail | None], int] = {}
        self._detail_numbers: dict[Detail, int] = {}
        self._remark_numbers: dict[Hashable, int] = {}
        self._route_numbers: dict[Program, int] = {}
        self._source_numbers: dict[Source, int] = {}
        self._quoted: dict[Source, set[int]] = {}
        self._remaining_bytes = MAX_DETAIL_BYTES

    def __len__(self) -> int:
        return len(self._views)

    def add_view(self, selection: Selection, only_if_known: bool = False) -> int | None:
        """Returns the index of the view of `selection`. Selections with equal figures share a view."""
        figures = selection.compute_figures()
        key = json.dumps([selection.kernel, figures]), selection.detail
        if key not in self._view_numbers and not only_if_known:
            self._view_numbers[key] = len(self._views)
            figures |= {"verdict": describe_bottleneck(selection), "remarks": self._add_remarks(selection)}
            self._views.append(figures | {"detail": self._add_detail(selection.detail)})
        return self._view_numbers.get(key)

    def _add_remarks(self, selection: Selection) -> int:
        """Returns the index of the remarks, which launches with different cycles often share."""
        rows = tuple(
            (remark.location, remark.access_site.buffer, remark.word_hops.total(), tuple(remark.sentences))
            for remark in collect_remarks(selection.records)[:MAX_REMARKS]
        )
        return self._remark_numbers.setdefault(rows, len(self._remark_numbers))

    def _add_detail(self, detail: Detail | None) -> int | None:
        if detail is None:
            return None
        if detail not in self._detail_numbers and self._remaining_bytes > 0:
            entry = {
                "maps": detail.maps,
                "routes": self._add_routes(detail.program),
                "lines": self._list_line_costs(detail),
            }
            self._remaining_bytes -= len(json.dumps(entry))
            self._detail_numbers[detail] = len(self._details)
            self._details.append(entry)
        return self._detail_numbers.get(detail)

    def _add_routes(self, program: Program) -> int:
        if program not in self._route_numbers:
            routes = draw_routes(program)
            self._remaining_bytes -= len(json.dumps(routes))
            self._route_numbers[program] = len(self._routes)
            self._routes.append(routes)
        return self._route_numbers[program]

    def _include_line(self, line: Line) -> int:
        """Includes `line` and its context in the page, and returns the index of its file."""
        around = range(line.number - CONTEXT_LINES, line.number + CONTEXT_LINES + 1)
        self._quoted.setdefault(line.source, set()).update(around)
        return self._source_numbers.setdefault(line.source, len(self._source_numbers))

    def _list_line_costs(self, detail: Detail) -> list[dict[str, Any]]:
        """Lists the lines in descending order of cycles."""
        costs = sorted(detail.lines.items(), key=lambda item: -sum(item[1].cycles.values()))
        return [
            {
                "source": self._include_line(line),
                "number": line.number,
                "cycles": cost.cycles,
                "word_hops": cost.word_hops,
            }
            for line, cost in costs[:MAX_LINES]
        ]

    def _describe_source(self, source: Source) -> dict[str, Any]:
        numbered = enumerate(source.text.split("\n"), 1)
        texts = {number: text[:MAX_LINE_LENGTH] for number, text in numbered if number in self._quoted[source]}
        return {"name": source.name, "texts": texts}

    def serialize_views(self) -> dict[str, Any]:
        return {
            "views": self._views,
            "remarks": list(self._remark_numbers),
            "details": self._details,
            "routes": self._routes,
            "sources": [self._describe_source(source) for source in self._source_numbers],
            "context_lines": CONTEXT_LINES,
        }
