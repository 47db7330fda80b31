"""The input and the output of an engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from meshcc.sim.faults import Fault
from meshcc.sim.memory import AddressSpace, Int32Array, Int64Array, Segment, pack_coords
from meshcc.sim.network.bulk import Burst
from meshcc.sim.network.congestion import Epoch, GridEpochs, Progress
from meshcc.sim.network.loads import PORTS
from meshcc.sim.probes import EventLog, Profile
from meshcc.sim.program import Program
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.instruction import Instruction, Unit
from meshcc.sim.target.placement import Shape, delinearize_index

NO_LIMIT = 1 << 62
NETWORKS = ("channel", "message", "shared", "global")
WAITS = ("channel", "memory", "barrier")


@dataclass(frozen=True, eq=False)
class BlockPlacement:
    """The region of PEs on which each block runs. Blocks that share a region run in order of index."""

    block_regions: Int32Array
    origins: Int32Array  # the packed top-left coordinate of each region
    extent: tuple[int, int]  # width and height of the bounding box of all regions
    # The PE of each thread of each region, if regions are not rectangles. This needs threads that never communicate.
    per_thread_coords: Int32Array | None = None

    @staticmethod
    def from_thread_coords(block_regions: Int64Array, coords: Int32Array) -> BlockPlacement:
        right, bottom = (int(coordinates.max()) + 1 for coordinates in unpack_coord(coords))
        return BlockPlacement(
            block_regions.astype(np.int32), np.ascontiguousarray(coords[:, 0]), (right, bottom), coords
        )

    def locate_threads(
        self, blocks: Int64Array | int, threads: Int64Array | int, relative_coords: Int32Array
    ) -> Int32Array:
        """`relative_coords` has the PE of each thread, relative to the origin of its block."""
        if self.per_thread_coords is not None:
            return self.per_thread_coords[self.block_regions[blocks], threads]
        return self.block_origins[blocks] + relative_coords[threads]

    @staticmethod
    def from_positions(columns: Int64Array, rows: Int64Array, size: tuple[int, int]) -> BlockPlacement:
        """`columns` and `rows` give the position of each block, in units of regions of `size`."""
        column_count = int(columns.max()) + 1
        used, block_regions = np.unique(rows * column_count + columns, return_inverse=True)
        origins = pack_coords(used % column_count * size[0], used // column_count * size[1])
        return BlockPlacement(
            block_regions.astype(np.int32), origins, (column_count * size[0], (int(rows.max()) + 1) * size[1])
        )

    @cached_property
    def block_origins(self) -> Int32Array:
        return self.origins[self.block_regions]

    @cached_property
    def waves(self) -> Int32Array:
        """The number of blocks that precede each block in its region."""
        order = np.argsort(self.block_regions, kind="stable")
        ranked = self.block_regions[order]
        waves = np.empty(len(order), np.int32)
        waves[order] = np.arange(len(order)) - np.searchsorted(ranked, ranked)
        return waves


@dataclass(eq=False)
class Launch:
    program: Program
    grid: Shape
    arguments: bytes
    shared_bytes: int  # the dynamic part
    block_placement: BlockPlacement
    shared_owners: Int32Array  # the PE of each shared word, relative to the block's origin
    memory: AddressSpace
    variable_segments: Int32Array  # the segment of each global variable of the image
    max_cycles: int = NO_LIMIT
    is_cooperative: bool = True  # it is only reported to the kernel: any grid that is resident may synchronize
    zeroes_out_of_bounds_loads: bool = False  # a load outside its buffer or shared variable gives zero, and is no fault
    profile: Profile | None = None
    log: EventLog | None = None
    progress: Callable[[int], None] | None = None  # called periodically with the number of completed blocks
    # Called between slices of a launch that runs on one host thread, with the instruction counters and the number of
    # completed blocks. It may block, and returns whether the next slice must be short.
    on_pause: Callable[[bytes, int], bool] | None = None
    starts_with_short_slice: bool = False

    @property
    def shared_size(self) -> int:
        return self.program.variant.shared_bytes + self.shared_bytes

    @property
    def pe_count(self) -> int:
        return self.program.thread_count * len(self.block_placement.origins)

    def locate_thread(self, block: int, thread: int) -> int:
        return int(self.block_placement.locate_threads(block, thread, self.program.coords))

    def create_grid_epochs(self) -> GridEpochs:
        return GridEpochs(self.pe_count, has_barriers=self.program.uses_any("barrier", "barrier.grid"))

    def get_special_registers(self, block: int, thread: int) -> tuple[int, ...]:
        """Returns their values in the order of `SPECIAL_REGISTERS`."""
        shape = self.program.placement.block
        indices = *delinearize_index(thread, shape), *delinearize_index(block, self.grid)
        return *indices, *shape, *self.grid, self.shared_bytes, int(self.is_cooperative)

    def find_buffer(self, target: str) -> Segment | None:
        """Returns the buffer that the `target` of an access descriptor names."""
        if target.startswith("arg"):
            offset = int(target.removeprefix("arg"))
            return self.memory.find_segment(int.from_bytes(self.arguments[offset : offset + 8], "little"))
        names = [f"@{global_variable.name}" for global_variable in self.program.image.global_variables]
        return self.memory.segments.get(int(self.variable_segments[names.index(target)])) if target in names else None

    def get_argument_word(self, index: int) -> int:
        return int.from_bytes(self.arguments[4 * index : 4 * index + 4], "little")


class LinkLoad(NamedTuple):
    """The words through one port of the PE at (x, y). `west` and `north` lead into it from the east and the south."""

    words: int = 0
    x: int = 0
    y: int = 0
    port: str = PORTS[0]

    @staticmethod
    def find_busiest(loads: Int64Array) -> LinkLoad:
        """Returns the first maximum of `loads`, which is indexed by row, column and port."""
        y, x, port = map(int, np.unravel_index(loads.argmax(), loads.shape))
        return LinkLoad(int(loads[y, x, port]), x, y, PORTS[port])


class Counters(NamedTuple):
    """The counters of a launch, equal on `jit` and `interp`. Cycles of work and of waiting are summed over PEs."""

    end: int  # the cycle in which the last block or store completes
    instructions: int = 0
    compute_cycles: int = 0
    flops: int = 0
    sram_words: int = 0
    waits: tuple[int, ...] = (0,) * len(WAITS)
    word_hops: tuple[int, ...] = (0,) * len(NETWORKS)
    busiest: LinkLoad = LinkLoad()
    held_cycles: int = 0  # the part of the barrier wait that is due to congestion
    queued_cycles: int = 0  # that atomic and volatile accesses waited at their owner PEs
    delay: int = 0  # the cycles by which congestion delays the end
    host_words: tuple[int, ...] = (0, 0)  # read from the host's memory, and written to it
    link_words: int = 1  # the machine's

    @property
    def link_cycles(self) -> int:
        """The cycles that the busiest link or ramp needs for its words."""
        return -(-self.busiest.words // self.link_words)

    instruction_counters: bytes = b""  # see instruction_counters.py

    @property
    def cycles(self) -> int:
        return max(self.end + self.delay, self.link_cycles)

    @property
    def progress(self) -> Progress:
        memory = self.waits[WAITS.index("memory")] - self.queued_cycles
        return Progress(self.end, self.compute_cycles, memory, self.held_cycles + self.queued_cycles)

    @staticmethod
    def from_fault(cycle: int) -> Counters:
        """Nothing else is counted, since the progress of the other threads depends on the engine."""
        return Counters(end=cycle + 1)


class Outcome(NamedTuple):
    counters: Counters
    printed: list[tuple[int, int, bytes]]  # cycle, PE, text
    fault: Fault | None
    epochs: Sequence[Epoch] = ()
    warning: str = ""  # why the cycles may be too few

    @property
    def output(self) -> bytes:
        """The text that the kernel printed up to its fault, ordered by cycle and then by PE."""
        last = self.fault.cycle if self.fault else NO_LIMIT
        return b"".join(text for cycle, _, text in sorted(self.printed) if cycle <= last)


@runtime_checkable
class StoreBatchSimulator(Protocol):
    """An engine that simulates the stores of a transfer. The others use an estimate."""

    def simulate_stores(self, batch: Burst) -> int: ...


class Engine(Protocol):
    def run(self, launch: Launch) -> Outcome: ...


def get_wait_kind(instruction: Instruction) -> str:
    """Returns the entry of `WAITS` that a stall at `instruction` counts as."""
    return {Unit.REMOTE: "memory", Unit.SYNC: "barrier"}.get(instruction.unit, "channel")
