"""The cost of each source line."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from meshcc.runtime.accounting import LaunchRecord
from meshcc.sim.launch import WAITS, get_wait_kind
from meshcc.sim.memory import Int64Array
from meshcc.sim.probes import Profile
from meshcc.sim.program import Program, Work
from meshcc.sim.target.image import Source
from meshcc.sim.target.instruction import CounterKind


class Line(NamedTuple):
    source: Source
    number: int


@dataclass
class LineCost:
    cycles: dict[str, float] = field(default_factory=dict[str, float])  # of the average PE, by part of `cycle_split`
    word_hops: int = 0

    def add_cost(self, other: LineCost) -> None:
        self.word_hops += other.word_hops
        for part, cycles in other.cycles.items():
            self.cycles[part] = self.cycles.get(part, 0.0) + cycles


class LineTable:
    """Sums a profile of one program by line."""

    def __init__(self, program: Program) -> None:
        locations = [program.find_source_line(address) for address in program.ops]
        rows = {location: row for row, location in enumerate(dict.fromkeys(locations))}
        self._locations = list(rows)
        self._row_of_op = np.array([rows[location] for location in locations])
        self._wait_of_op = np.array([get_wait_kind(op.instruction) for op in program.ops.values()])
        self._compute_cycles = program.work[:, Work._fields.index("compute_cycles")]

    def _sum_by_line(self, values_by_op: Int64Array) -> list[float]:
        return np.bincount(self._row_of_op, weights=values_by_op).tolist()

    def compute_costs(self, profile: Profile, record: LaunchRecord) -> dict[Line, LineCost]:
        values_by_op = (profile.executed * self._compute_cycles).reshape(len(CounterKind), -1).sum(axis=0)
        cycles_by_part = {"compute": self._sum_by_line(values_by_op)}
        for wait in WAITS:
            cycles_by_part[wait] = self._sum_by_line(profile.waited * (self._wait_of_op == wait))
        # Each part is shared out among the lines. So a wait at a barrier that the statistics put down to congestion
        # does not count twice.
        split = record.cycle_split
        scales = {part: split[part] / sum(cycles) for part, cycles in cycles_by_part.items() if any(cycles)}
        word_hops = self._sum_by_line(profile.word_hops)
        costs: dict[Line, LineCost] = {}
        for row, location in enumerate(self._locations):
            if location:
                cycles = {
                    part: cycles_by_part[part][row] * scale
                    for part, scale in scales.items()
                    if cycles_by_part[part][row]
                }
                costs[Line(*location)] = LineCost(cycles, int(word_hops[row]))
        return costs
