"""The workers that run one program on one grid, and their memory. They are cached, so a second launch is cheap."""

import ctypes
import mmap
from dataclasses import dataclass

import numpy as np

from meshcc.sim.jit.analysis.channel_tables import MAX_CREDIT_COPIES
from meshcc.sim.jit.host.compiled_program import CompiledProgram
from meshcc.sim.jit.state.layout import CACHE_LINE_BYTES, PE_LOAD_BYTES
from meshcc.sim.jit.state.structs import GRID_DIM_FIELDS, SummaryField, WorkerField
from meshcc.sim.launch import Launch
from meshcc.sim.memory import Bytes, Int32Array, Int64Array, advise_pages, allocate_lazy_zeros, get_address
from meshcc.sim.target.machine import Machine

MIN_PARTITION_GROUPS = 256  # groups
MAX_DEPTH = 28  # tiles
_CONSECUTIVE_REGIONS = 8  # that go to one worker
_RESIDENT_BYTES = 2 << 30


def _allocate_words(count: int) -> memoryview[int]:
    """Returns 64-bit zeros, which Python reads and writes several times faster than a NumPy array."""
    return memoryview(bytearray(8 * count)).cast("q")


def _get_view_address(words: memoryview[int]) -> int:
    return get_address(np.asarray(words))


class Scratch:
    """The memory that all worker pools share, since one launch runs at a time."""

    def __init__(self, machine: Machine, callback: int) -> None:
        self.machine = machine
        self.callback = callback
        self.control = _allocate_words(16)
        self.row_above = allocate_lazy_zeros(2 * machine.width * PE_LOAD_BYTES)  # for each network
        self._frames: dict[int, Bytes] = {}
        self._loads: dict[tuple[int, bool], Bytes] = {}

    def get_block_state_memory(self, worker: int, size: int, dense: bool) -> Bytes:
        """Over-allocates, since a kernel's next variant often needs slightly more and address space is free."""
        if worker not in self._frames or len(self._frames[worker]) < size:
            if worker in self._frames:  # earlier worker pools still have it, but keep nothing in it between launches
                advise_pages(self._frames[worker], mmap.MADV_DONTNEED)
            self._frames[worker] = _allocate_pages(size + size // 4, huge=dense and size > 4 << 20)
        return self._frames[worker]

    def get_load_table(self, worker: int, static: bool = False) -> int:
        if (worker, static) not in self._loads:
            self._loads[worker, static] = allocate_lazy_zeros(self.machine.pe_count * PE_LOAD_BYTES)
        return get_address(self._loads[worker, static])


def _allocate_pages(size: int, huge: bool) -> Bytes:
    memory = allocate_lazy_zeros(size)
    if huge:
        advise_pages(memory, mmap.MADV_HUGEPAGE)
    return memory


@dataclass(frozen=True, eq=False)
class Worker:
    fields: Int64Array  # by WorkerField, and then the waits, the counts and the instruction counters
    words: memoryview[int]  # the same memory
    address: int
    template: Int64Array  # the fields before a launch
    blocks: Int32Array
    block_states: Int64Array  # their addresses
    block_state_memory: Bytes

    def __getitem__(self, field: WorkerField) -> int:
        return self.words[field]

    def __setitem__(self, field: WorkerField, value: int) -> None:
        self.words[field] = value


class WorkerPool:
    """Workers share the regions among them.

    With few, large blocks, they instead partition the rows of each block. The first worker then owns every block.
    """

    def __init__(self, compiled: CompiledProgram, launch: Launch, scratch: Scratch, max_workers: int) -> None:
        self.compiled = compiled
        self.control = scratch.control
        self._scratch = scratch
        # Native code holds their addresses.
        self._tables = (launch.block_placement, launch.shared_owners, launch.variable_segments)
        region_count = len(launch.block_placement.origins)
        partition_count = min(max_workers, _compute_max_partitions(compiled))
        self.is_partitioned = partition_count > max(region_count, 1)
        count = partition_count if self.is_partitioned else min(max_workers, region_count)

        shared_fields, self._block_state_bytes = _compute_block_state_layout(
            compiled, launch, workers_per_block=count if self.is_partitioned else 1
        )
        self._fields = compiled.fields | shared_fields | _build_grid_fields(launch)
        self.depth = _compute_sweep_depth(compiled, partition_count=count if self.is_partitioned else 1)
        self._fields |= {
            WorkerField.SWEEP_DEPTH: self.depth,
            WorkerField.CALLBACK: scratch.callback,
            WorkerField.CONTROL: _get_view_address(scratch.control),
        }
        self.region_starts = np.zeros(region_count, np.int64)
        self.arguments = ctypes.create_string_buffer(compiled.program.kernel.argument_bytes + 4)
        self._fields |= {
            WorkerField.REGION_STARTS: get_address(self.region_starts),
            WorkerField.ARGUMENTS: ctypes.addressof(self.arguments),
        }
        order = np.argsort(launch.block_placement.waves, kind="stable").astype(np.int32)
        self.ranks = np.argsort(order).astype(np.int32)  # of each block, in that order
        self._fields[WorkerField.RANKS] = get_address(self.ranks)
        consecutive_count = max(min(_CONSECUTIVE_REGIONS, region_count // (2 * count)), 1)
        owners = (
            launch.block_placement.block_regions[order] // consecutive_count % (1 if self.is_partitioned else count)
        )
        self.workers = [
            self._create_worker(worker_index, order[owners == worker_index], region_count)
            for worker_index in range(count)
        ]

        tables = [scratch.get_load_table(worker_index) for worker_index in range(count)]
        if compiled.plan.channel_tables.channels:
            tables += [scratch.get_load_table(worker_index, static=True) for worker_index in range(count)]
        self._load_tables = np.array(tables)
        self.load_summary = _allocate_words(len(SummaryField))
        self.load_summary_address = _get_view_address(self.load_summary)
        self.load_summary[SummaryField.WIDTH] = scratch.machine.width
        self.load_summary[SummaryField.TABLES] = get_address(self._load_tables)
        self.load_summary[SummaryField.DYNAMIC_COUNT] = count
        self.load_summary[SummaryField.TABLE_COUNT] = len(tables)
        self.load_summary[SummaryField.ROW_ABOVE] = get_address(scratch.row_above)

    def _compute_max_resident(self) -> int:
        """Returns how many blocks run concurrently to keep clock order. More are admitted only when all wait."""
        plan = self.compiled.plan
        if plan.options.packets:
            return len(self.region_starts)
        if not plan.program.has_synchronizing_global_accesses:
            return 1
        return max(_RESIDENT_BYTES // self._fields[WorkerField.ARENA_OFFSET], 1)

    def _create_worker(self, worker_index: int, blocks: Int32Array, region_count: int) -> Worker:
        plan = self.compiled.plan
        blocks_wait_for_others = plan.keeps_order or plan.program.uses_any("barrier.grid", "yield")
        state_count = min(len(blocks), region_count if blocks_wait_for_others else 1)
        memory = self._scratch.get_block_state_memory(
            worker_index, state_count * self._block_state_bytes, dense=not plan.messages
        )
        frames = get_address(memory) + self._block_state_bytes * np.arange(max(state_count, 1), dtype=np.int64)
        own_fields = {
            WorkerField.BLOCKS: get_address(blocks),
            WorkerField.BLOCK_COUNT: len(blocks),
            WorkerField.BLOCK_STATES: get_address(frames),
            WorkerField.BLOCK_STATE_COUNT: state_count,
            WorkerField.RESIDENT_COUNT: min(state_count, self._compute_max_resident()),
            WorkerField.LOADS: self._scratch.get_load_table(worker_index),
            WorkerField.STATIC_LOADS: self._scratch.get_load_table(worker_index, static=True),
            WorkerField.OWN_PORTS_OFFSET: self._fields[WorkerField.PORTS_OFFSET],
        }
        if self.is_partitioned:
            own_fields[WorkerField.PARTITION] = worker_index
            own_fields[WorkerField.OWN_PORTS_OFFSET] += worker_index * 8 * self.compiled.port_table.counters
        template = np.zeros(plan.worker_fields, np.int64)
        for field, value in (self._fields | own_fields).items():
            template[field] = value
        fields = allocate_lazy_zeros(template.nbytes).view(np.int64)
        return Worker(fields, fields.data.cast("B").cast("q"), get_address(fields), template, blocks, frames, memory)


def _compute_max_partitions(compiled: CompiledProgram) -> int:
    if compiled.plan.messages or compiled.program.is_order_dependent or compiled.program.uses_any("barrier.grid"):
        return 1
    partition_groups = max(MIN_PARTITION_GROUPS, 4 * (compiled.guard_groups + compiled.tile * compiled.skew))
    partition_count = compiled.plan.groups // partition_groups
    if any(channel.credits_by_partition for channel in compiled.plan.channel_tables.channels):
        return min(partition_count, MAX_CREDIT_COPIES)
    return partition_count


def _compute_sweep_depth(compiled: CompiledProgram, partition_count: int) -> int:
    """Returns it in tiles, as a multiple of the skew. That many tiles at a partition's end lag behind."""
    if compiled.skew == 1:
        return 1
    tiles_per_partition = (compiled.plan.groups // partition_count - 4 * compiled.guard_groups) // compiled.tile
    return max(min(MAX_DEPTH, tiles_per_partition // 8) // compiled.skew, 1) * compiled.skew


def _build_grid_fields(launch: Launch) -> dict[WorkerField, int]:
    sizes = dict(zip(GRID_DIM_FIELDS, launch.grid, strict=True))
    return sizes | {
        WorkerField.SHARED_BYTES: launch.shared_bytes,
        WorkerField.IS_COOPERATIVE: int(launch.is_cooperative),
        WorkerField.SHARED_SIZE: launch.shared_size,
        WorkerField.SHARED_OWNERS: get_address(launch.shared_owners),
        WorkerField.BLOCK_REGIONS: get_address(launch.block_placement.block_regions),
        WorkerField.VARIABLE_SEGMENTS: get_address(launch.variable_segments),
        WorkerField.MIN_QUANTUM: max(
            launch.program.machine.compute_barrier_cycles(*launch.block_placement.extent) // 4, 8
        ),
        WorkerField.ORIGINS: get_address(launch.block_placement.origins),
        WorkerField.PER_THREAD_COORDS: 0
        if launch.block_placement.per_thread_coords is None
        else get_address(launch.block_placement.per_thread_coords),
    }


def _align_to_cache_line(size: int) -> int:
    return -(-size // CACHE_LINE_BYTES) * CACHE_LINE_BYTES


def _compute_block_state_layout(
    compiled: CompiledProgram, launch: Launch, workers_per_block: int
) -> tuple[dict[WorkerField, int], int]:
    """Returns the offsets of shared memory, timestamps, port tables and messages, and the total size."""
    plan = compiled.plan
    threads = compiled.program.thread_count
    buckets = 0
    arena_bytes = 0
    if plan.messages:
        buckets = 1 << (4 * threads).bit_length()
        arena_bytes = min((threads + 1) << 16, 1 << 34)
    timestamp_bytes = 2 * launch.shared_size + 8 if plan.has_timestamps else 0
    port_bytes = 8 * compiled.port_table.counters * workers_per_block if plan.has_block_epochs else 0
    timestamps_offset = plan.groups_end + _align_to_cache_line(launch.shared_size)
    ports_offset = timestamps_offset + _align_to_cache_line(timestamp_bytes)
    bucket_offset = ports_offset + port_bytes
    arena_offset = bucket_offset + 4 * buckets
    fields = {
        WorkerField.SHARED_OFFSET: plan.groups_end,
        WorkerField.TIMESTAMPS_OFFSET: timestamps_offset,
        WorkerField.PORTS_OFFSET: ports_offset,
        WorkerField.PARTITION_COUNT: workers_per_block,
        WorkerField.BUCKET_OFFSET: bucket_offset,
        WorkerField.BUCKET_MASK: buckets - 1,
        WorkerField.ARENA_OFFSET: arena_offset,
        WorkerField.ARENA_UNITS: arena_bytes // 16,
    }
    return fields, _align_to_cache_line(arena_offset + arena_bytes)
