"""The CSV file. It is complete after every point, which lets a sweep resume."""

import csv
import io
import os
import re
from collections.abc import Mapping, Sequence

from meshcc.runtime.sweep.figures import BOUND, KERNEL_PREFIX, TOTALS
from meshcc.runtime.sweep.job import Job, Point
from meshcc.sim.support.errors import UsageError
from meshcc.sim.support.files import check_writable, read_text, write_atomically

# Between the varied values and the kernels' cycles. A table of an earlier release may have only those required.
_REQUIRED = (*TOTALS, "status", "reason", "inputs")
COLUMNS = (*_REQUIRED, BOUND)


def _escape_formula(cell: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does. An apostrophe keeps it text."""
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", cell)
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number else cell


class Table:
    """Each row is marked with its inputs, so that rows of an edited program are never taken for its results."""

    def __init__(self, path: str, points: Sequence[Point], job: Job) -> None:
        self._path = path
        self._points = points
        self._job = job
        self._keys = list(points[0])
        self._rows: dict[tuple[str, ...], dict[str, str]] = {}
        check_writable(path)
        if os.path.isfile(path) and (text := read_text(path)):
            self._resume(csv.DictReader(io.StringIO(text), restval=""))

    def _resume(self, reader: csv.DictReader[str]) -> None:
        remedy = "remove it or name another file"
        try:
            fixed = [name for name in reader.fieldnames or () if name != BOUND and not name.startswith(KERNEL_PREFIX)]
            if sorted(fixed) != sorted((*self._keys, *_REQUIRED)):
                raise UsageError(f"{self._path} has other columns than this sweep; {remedy}")
            self._rows = {self._get_key(row): row for row in reader}
        except csv.Error as error:
            raise UsageError(f"{self._path} is not the table of a sweep ({error}); {remedy}") from None
        digest = self._job.digest
        self._rows = {key: row for key, row in self._rows.items() if len(row["inputs"]) >= len(digest)}
        if not all(row["inputs"].startswith(digest) for row in self._rows.values()):
            raise UsageError(f"{self._path} has results for other sources or options; {remedy}")

    def _get_key(self, point: Point) -> tuple[str, ...]:
        return tuple(_escape_formula(point[key]) for key in self._keys)

    def find_result(self, point: Point) -> Mapping[str, str] | None:
        """Returns the row of `point` if it succeeded, and its machine file has not changed since."""
        row = self._rows.get(self._get_key(point))
        if row and row["status"] == "ok" and row["inputs"] == self._job.compute_inputs_digest(point):
            return {**row, **point}
        return None

    def record_result(self, point: Point, cells: Mapping[str, object]) -> None:
        """Rows of earlier sweeps stay, after those of this one."""
        texts = {column: str(cell) for column, cell in cells.items()}
        self._rows[self._get_key(point)] = {**point, **texts, "inputs": self._job.compute_inputs_digest(point)}
        order = dict.fromkeys((*map(self._get_key, self._points), *self._rows))
        rows = [self._rows[key] for key in order if key in self._rows]
        filled = {column for row in rows for column, cell in row.items() if column and cell}
        columns = [*self._keys, *COLUMNS, *sorted(column for column in filled if column.startswith(KERNEL_PREFIX))]
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({column: _escape_formula(row.get(column, "")) for column in columns})
        write_atomically(self._path, text.getvalue().encode(errors="replace"))
