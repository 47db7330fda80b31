"""The launches that the page describes at one time: all of a kernel's, or one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from meshcc.runtime.accounting import LaunchRecord
from meshcc.runtime.gpu.bound import GpuBound, sum_bounds
from meshcc.runtime.observers.report.profiles import Detail


@dataclass(frozen=True)
class Selection:
    """Every figure is a sum over the launches. Cycles are those of each launch's average PE, as in `cycle_split`."""

    records: Sequence[LaunchRecord]
    detail: Detail | None

    @property
    def kernel(self) -> str:
        return self.records[0].kernel

    @cached_property
    def cycles(self) -> int:
        return sum(record.cycles for record in self.records)

    @cached_property
    def cycle_split(self) -> dict[str, float]:
        return self._sum_split("cycle_split")

    @property
    def busiest_link(self) -> dict[str, Any]:
        """The busiest link of the sum or, without a profile, of any one launch."""
        if self.detail:
            return self.detail.busiest_link
        return max((record.busiest_link for record in self.records), key=lambda link: link["words"])

    def _sum_split(self, split: str) -> dict[str, float]:
        splits: list[dict[str, float]] = [getattr(record, split) for record in self.records]
        return {part: sum(parts[part] for parts in splits) for part in splits[0]}

    def compute_figures(self) -> dict[str, Any]:
        records = self.records
        widest = max(records, key=lambda record: record.pes_used)
        return {
            "launches": len(records),
            "shapes": len({(record.grid, record.block) for record in records}),
            "grid": widest.grid,
            "block": widest.block,
            "pes_used": widest.pes_used,
            "waves": widest.waves,
            "sram_bytes": max(record.sram_bytes for record in records),
            "cycles": self.cycles,
            "floor_cycles": sum(record.floor_cycles for record in records),
            "overhead_cycles": sum(record.overhead_cycles for record in records),
            "seconds": math.fsum(record.seconds for record in records),
            "flops": sum(record.flops for record in records),
            "touched_bytes": sum(record.touched_bytes for record in records),
            "gpu_bound": sum_bounds(GpuBound(**record.gpu_bound) for record in records)._asdict(),
            "cycle_split": self.cycle_split,
            "energy_split": self._sum_split("energy_split"),
            "word_hops": self._sum_split("word_hops"),
            "busiest_link": self.busiest_link,
            "link_is_summed": self.detail is not None,
        }
