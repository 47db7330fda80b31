"""Collects costs by source line and by PE, for each kernel and for single launches."""

import hashlib
import heapq
from copy import replace
from dataclasses import dataclass
from typing import Any

import numpy as np

from meshcc.runtime.accounting import LaunchRecord
from meshcc.runtime.observers.report.lines import Line, LineCost, LineTable
from meshcc.runtime.observers.report.maps import Usage, draw_block_map
from meshcc.sim.launch import BlockPlacement, Launch
from meshcc.sim.network.loads import PORTS
from meshcc.sim.probes import Profile
from meshcc.sim.program import Program

MAX_DETAILS = 300  # of single launches. The longest are kept, and launches that did the same share one.


@dataclass(frozen=True, eq=False)
class Detail:
    """The profile of one launch or of several."""

    lines: dict[Line, LineCost]
    maps: dict[str, Any]  # as the page takes them
    busiest_link: dict[str, Any]
    program: Program  # of the launch with the most PEs, whose blocks and routes are drawn


@dataclass
class _ProfileSum:
    """The sum of launches of one kernel. Each is weighted by its cycles, whatever its number of PEs."""

    cycles: int
    lines: dict[Line, LineCost]
    usage: Usage
    # Of the launch with the most PEs.
    pe_count: int
    program: Program
    block_placement: BlockPlacement

    def add_profile(self, other: _ProfileSum) -> None:
        self.cycles += other.cycles
        self.usage.add_usage(other.usage)
        for line, cost in other.lines.items():
            self.lines.setdefault(line, LineCost()).add_cost(cost)
        if other.pe_count > self.pe_count:
            self.pe_count = other.pe_count
            self.program = other.program
            self.block_placement = other.block_placement

    def build_detail(self) -> Detail:
        maps = self.usage.draw_heat_maps(self.cycles) | {"blocks": draw_block_map(self.program, self.block_placement)}
        return Detail(self.lines, maps, self.usage.find_busiest_link(), self.program)


def _take_usage(profile: Profile, block_placement: BlockPlacement) -> Usage:
    """Returns the counters of `profile` and clears them."""
    right, bottom = map(max, profile.extent, block_placement.extent, strict=False)
    used = [whole[:bottom, :right] for whole in (profile.alive_map, profile.waited_map, profile.port_map)]
    usage = Usage(*used).copy()
    for part in used:
        part.fill(0)
    return usage


def _compute_fingerprint(launch: _ProfileSum, profile: Profile) -> bytes:
    digest = hashlib.sha256(repr((id(launch.program), launch.cycles, launch.usage.alive.shape)).encode())
    usage = launch.usage
    for counts in (usage.alive, usage.waited, usage.loads, profile.executed, profile.waited, profile.word_hops):
        digest.update(counts.data)
    return digest.digest()


class Profiler:
    def __init__(self) -> None:
        self._kernels: dict[str, _ProfileSum] = {}
        self._tables: dict[Program, LineTable] = {}
        self._fingerprints: list[bytes | None] = []  # of each launch; None if it faulted
        self._details: dict[bytes | None, Detail] = {}
        self._shortest_first: list[tuple[int, bytes]] = []  # a heap of the details' cycles and fingerprints
        self._spare: Profile | None = None  # maps of a whole wafer are too slow to make for every launch

    def get_kernel_detail(self, name: str) -> Detail | None:
        return self._kernels[name].build_detail() if name in self._kernels else None

    def get_launch_detail(self, index: int) -> Detail | None:
        return self._details.get(self._fingerprints[index])

    def before_launch(self, launch: Launch) -> None:
        machine = launch.program.machine
        instructions = len(launch.program.ops)
        maps = self._spare or Profile.create_empty(0, machine.width, machine.height, len(PORTS))
        self._spare = None
        launch.profile = replace(
            Profile.create_empty(instructions, 0, 0, 0),
            alive_map=maps.alive_map,
            waited_map=maps.waited_map,
            port_map=maps.port_map,
        )

    def after_launch(self, launch: Launch, record: LaunchRecord) -> None:
        if record.faulted:
            self._fingerprints.append(None)
            return
        profile = launch.profile
        assert profile
        program = launch.program
        if program not in self._tables:
            self._tables[program] = LineTable(program)
        lines = self._tables[program].compute_costs(profile, record)
        usage = _take_usage(profile, launch.block_placement)
        self._spare = profile
        single = _ProfileSum(record.cycles, lines, usage, record.pes_used, program, launch.block_placement)
        self._store_detail(single, _compute_fingerprint(single, profile))
        if record.kernel not in self._kernels:
            empty_usage = Usage(*map(np.zeros_like, (usage.alive, usage.waited, usage.loads)))
            self._kernels[record.kernel] = replace(single, cycles=0, lines={}, usage=empty_usage)
        self._kernels[record.kernel].add_profile(single)

    def _store_detail(self, single: _ProfileSum, fingerprint: bytes) -> None:
        self._fingerprints.append(fingerprint)
        if fingerprint in self._details:
            return
        if len(self._details) == MAX_DETAILS:
            min_cycles, shortest = self._shortest_first[0]
            if single.cycles <= min_cycles:
                return
            heapq.heappop(self._shortest_first)
            del self._details[shortest]
        heapq.heappush(self._shortest_first, (single.cycles, fingerprint))
        self._details[fingerprint] = single.build_detail()
