"""The cost of launches and copies: cycles, time and energy, and their breakdown."""

import math
from dataclasses import dataclass
from typing import Any

from meshcc.runtime.attribution import AccessSite, TrafficAttribution, attribute_traffic
from meshcc.runtime.gpu.bound import compute_gpu_bound
from meshcc.runtime.gpu.specification import Gpu
from meshcc.runtime.limits import compute_lower_bound, count_touched_bytes
from meshcc.runtime.planning.decisions import Decisions
from meshcc.runtime.planning.launch_plans import DataMovementCost
from meshcc.sim.launch import NETWORKS, WAITS, Counters
from meshcc.sim.network.bulk import Cost
from meshcc.sim.program import Program
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape

# By power of 1,000.
_PREFIXES = dict(enumerate(("p", "n", "\N{MICRO SIGN}", "m", "", "k", "M", "G", "T", "P"), start=-4))
_LAUNCH_KEYS = (
    *("kernel", "grid", "block", "cycles", "instructions", "word_hops", "start_seconds", "seconds", "cycle_split"),
    *("pe_cycles", "flops", "flops_per_second", "pes_used", "waves", "busiest_link", "sram_bytes", "bound"),
    *("energy_joules", "energy_split", "layout_move", "faulted", "overhead_cycles", "host_bytes"),
    *("multicast", "reduction", "gpu_bound", "touched_bytes", "floor_cycles", "accesses", "offwafer"),
)


def _compute_host_link_cycles(machine: Machine, counters: Counters) -> int:
    """Returns the minimum cycles of a kernel's accesses to host memory."""
    words = max(counters.host_words)
    if not words:
        return 0
    return (
        math.ceil(machine.compute_host_link_seconds(4 * words) / machine.convert_to_seconds(1)) + machine.host_latency
    )


def compute_launch_cycles(machine: Machine, counters: Counters, data_movement: DataMovementCost) -> int:
    return max(counters.cycles, _compute_host_link_cycles(machine, counters)) + data_movement.cycles


def _summarize_cost(cost: Cost) -> dict[str, int]:
    return {"cycles": cost.cycles, "word_hops": cost.word_hops}


@dataclass(frozen=True)
class LaunchRecord:
    """One launch. docs/tools.md defines each figure; `--stats` writes the same names."""

    kernel: str
    grid: Shape
    block: Shape
    start_seconds: float
    pes_used: int
    sram_bytes: int
    faulted: bool
    overhead_cycles: int
    _machine: Machine
    _counters: Counters
    _data_movement: DataMovementCost
    _gpu: Gpu
    _decisions: Decisions

    @property
    def cycles(self) -> int:
        return compute_launch_cycles(self._machine, self._counters, self._data_movement)

    @property
    def host_bytes(self) -> dict[str, int]:
        read, written = self._counters.host_words
        return {"read": 4 * read, "written": 4 * written}

    @property
    def seconds(self) -> float:
        return self._machine.convert_to_seconds(self.cycles)

    @property
    def instructions(self) -> int:
        return self._counters.instructions

    @property
    def word_hops(self) -> dict[str, int]:
        hops = dict[str, int](zip(NETWORKS, self._counters.word_hops, strict=True))
        for cost in self._data_movement.parts.values():
            hops["channel"] += cost.static_hops
            hops["global"] += cost.dynamic_hops
        return hops

    @property
    def waves(self) -> int:
        return -(-math.prod(self.grid) * math.prod(self.block) // self.pes_used)

    @property
    def pe_cycles(self) -> dict[str, int]:
        """They add up to `cycles * pes_used`."""
        counters = self._counters
        split = {"compute": counters.compute_cycles, **dict(zip(WAITS, counters.waits, strict=True))}
        split["idle"] = counters.end * self.pes_used - sum(split.values())
        split["barrier"] -= counters.held_cycles
        split["link"] = (self.cycles - self._data_movement.cycles - counters.end) * self.pes_used + counters.held_cycles
        return split | {part: cost.cycles * self.pes_used for part, cost in self._data_movement.parts.items()}

    @property
    def cycle_split(self) -> dict[str, float]:
        """The same for the average PE: they add up to `cycles`."""
        return {part: cycles / self.pes_used for part, cycles in self.pe_cycles.items()}

    @property
    def bound(self) -> str:
        if _compute_host_link_cycles(self._machine, self._counters) > self._counters.cycles:
            return "host_link"
        if self._counters.link_cycles > self._counters.end:
            return "link"
        parts = self.pe_cycles
        return max((part for part in parts if part != "idle"), key=parts.__getitem__)

    @property
    def flops(self) -> int:
        return self._counters.flops

    @property
    def flops_per_second(self) -> float:
        return self.flops / self.seconds if self.cycles else 0.0

    @property
    def accesses(self) -> list[dict[str, Any]]:
        """The access sites, in descending order of word-hops."""
        hops_by_site: dict[AccessSite, int] = {}
        for attribution in get_attributions(self):
            hops_by_site[attribution.access_site] = hops_by_site.get(attribution.access_site, 0) + attribution.word_hops
        sites = sorted(hops_by_site, key=lambda access_site: (-hops_by_site[access_site], access_site))
        return [access_site._asdict() | {"word_hops": hops_by_site[access_site]} for access_site in sites]

    @property
    def touched_bytes(self) -> int:
        return count_touched_bytes(get_attributions(self))

    @property
    def floor_cycles(self) -> int:
        """A lower bound, capped at `cycles`: access descriptors may overstate which threads share a word."""
        floor = compute_lower_bound(get_program(self), self.pes_used, self.waves, self.flops, get_attributions(self))
        return min(floor, self.cycles)

    @property
    def gpu_bound(self) -> dict[str, Any]:
        return compute_gpu_bound(
            self._gpu, self.flops, self.touched_bytes, self._decisions.program.has_halves
        )._asdict()

    @property
    def busiest_link(self) -> dict[str, Any]:
        """The PE that the words leave (or, for `down`, reach), and by which port."""
        link = self._counters.busiest
        pe = [link.x + (link.port == "west"), link.y + (link.port == "north")]
        return {"pe": pe, "port": link.port, "words": link.words}

    @property
    def layout_move(self) -> dict[str, int]:
        return _summarize_cost(self._data_movement.layout_move)

    @property
    def multicast(self) -> dict[str, int]:
        return _summarize_cost(self._data_movement.multicast)

    @property
    def reduction(self) -> dict[str, int]:
        return _summarize_cost(self._data_movement.reduction)

    @property
    def offwafer(self) -> dict[str, int]:
        paging = self._data_movement.paging
        return _summarize_cost(paging.cost) | {"bytes_in": paging.bytes_in, "bytes_out": paging.bytes_out}

    @property
    def energy_split(self) -> dict[str, float]:
        machine = self._machine
        counters = self._counters
        # Each of these words takes a core cycle and an SRAM access.
        ramp_words = sum(cost.ramp_words for cost in self._data_movement.parts.values())
        paging = self._data_movement.paging
        return {
            "compute": (counters.compute_cycles + ramp_words) * machine.compute_pj_per_cycle * 1e-12,
            "sram": (counters.sram_words + ramp_words) * machine.sram_pj_per_word * 1e-12,
            "fabric": sum(self.word_hops.values()) * 32 * machine.fabric_pj_per_bit * 1e-12,
            "idle": self.pes_used * machine.idle_mw_per_pe * 1e-3 * self.seconds,
            "offwafer": (paging.bytes_in + paging.bytes_out) * 8 * machine.offwafer_pj_per_bit * 1e-12,
        }

    @property
    def energy_joules(self) -> float:
        return sum(self.energy_split.values())

    def as_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _LAUNCH_KEYS}

    def __repr__(self) -> str:
        return f"LaunchRecord({self.kernel!r}, grid={self.grid}, block={self.block}, cycles={self.cycles})"


# These are not methods, since all methods of a record are public API.
# pyright: reportPrivateUsage=false


def get_attributions(record: LaunchRecord) -> tuple[TrafficAttribution, ...]:
    return attribute_traffic(record._decisions, record._counters.instruction_counters, record._data_movement.shares)


def get_program(record: LaunchRecord) -> Program:
    return record._decisions.program


@dataclass(frozen=True)
class CopyRecord:
    """`kind` is `to_device`, `to_host`, `on_device` or `fill`; for off-wafer memory, `to_wafer` or `from_wafer`."""

    kind: str
    bytes: int
    start_seconds: float
    seconds: float


def build_statistics(
    machine: Machine, launches: list[LaunchRecord], copies: list[CopyRecord], seconds: float
) -> dict[str, Any]:
    """Returns the contents of `--stats`. `seconds` is the time at which all work ended."""
    kernel_seconds, copy_seconds = (math.fsum(record.seconds for record in records) for records in (launches, copies))
    return {
        "machine": machine.name,
        "cycles": sum(launch.cycles + launch.overhead_cycles for launch in launches),
        "seconds": seconds,
        "kernel_seconds": kernel_seconds,
        "copy_seconds": copy_seconds,
        "energy_joules": math.fsum(launch.energy_joules for launch in launches),
        "launches": [launch.as_dict() for launch in launches],
        "copies": [vars(copy) for copy in copies],
    }


def format_si(value: float, unit: str) -> str:
    """Formats `value` with an SI prefix, as in `1.23 ms`."""
    power = 0
    if value > 0:
        power = min(max(math.floor(math.log10(value) / 3), min(_PREFIXES)), max(_PREFIXES))
    rounded = float(f"{value / 1000**power:.3g}")
    return f"{rounded:g} {_PREFIXES[power]}{unit}"
