"""A program as loaded machine code, with the tables that the code reads."""

import copy
import ctypes
import functools
import math
import threading
from collections.abc import Callable

import numpy as np

from meshcc.sim.jit.state.layout import COUNTS_OFFSET, WAITS_OFFSET, Options, TranslationPlan
from meshcc.sim.jit.state.structs import BLOCK_DIM_FIELDS, THREAD_INDEX_FIELDS, WorkerField
from meshcc.sim.launch import WAITS
from meshcc.sim.llvm.native import Library, compile_object, get_cached_object
from meshcc.sim.llvm.values import LANES
from meshcc.sim.memory import Int32Array, Int64Array, get_address
from meshcc.sim.network.congestion import PortTable
from meshcc.sim.program import Program, Work
from meshcc.sim.support.cache import compute_source_digest
from meshcc.sim.target.instruction import CounterKind
from meshcc.sim.target.placement import delinearize_index
lazy from meshcc.sim.jit.codegen.driver import generate_module  # a run that finds its code in the cache never loads it

Entry = Callable[[int, int, int, int, int], int]

CACHE_BYTES = 640 << 10  # the working set of a sweep: most of a core's L2 cache
MIN_SKEW = 4  # many kernels wait several times in a step
MAX_SKEW = 64
WORK_BEFORE_LOCKSTEP = 1 << 18  # group instructions executed per program instruction
MIN_REGION_FRACTION = 0.6
_SUMMED_FIELDS = [
    WorkerField.HOPS_CHANNEL,
    WorkerField.HOPS_MESSAGE,
    WorkerField.HOPS_SHARED,
    WorkerField.HOPS_GLOBAL,
    WorkerField.HELD_CYCLES,
    WorkerField.QUEUED_CYCLES,
    WorkerField.HOST_READS,
    WorkerField.HOST_WRITES,
]
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 5)


def _compile_plan(plan: TranslationPlan) -> bytes:
    return compile_object(generate_module(plan))


class CompiledProgram:
    def __init__(self, program: Program, options: Options) -> None:
        self.program = program
        self.plan = TranslationPlan(program, options)
        plan = self.plan
        placement = program.placement
        self._libraries: list[Library] = []  # a worker may still be in the code of an earlier one
        self._compiling = threading.Lock()
        self._work_until_lockstep = math.inf
        if plan.regions.all:
            self._work_until_lockstep = WORK_BEFORE_LOCKSTEP * len(program.ops)
        self.entries: dict[str, Entry] = {}
        self._load_code(lockstep=self._work_until_lockstep == 0)
        self.sum_link_loads = ctypes.CFUNCTYPE(None, ctypes.c_int64)(self._libraries[0].get_address("mesh_settle"))
        threads = np.arange(plan.groups * LANES, dtype=np.int32)
        self._arrays: dict[WorkerField, Int32Array] = {
            WorkerField.COORDS: np.resize(program.coords, len(threads)),
            WorkerField.WARP_CYCLES: program.warp_cycles if plan.warps else threads,
            WorkerField.TABLES: plan.channel_tables.tables,
            **dict(zip(THREAD_INDEX_FIELDS, delinearize_index(threads, placement.block), strict=True)),
        }
        self.tile, self.skew = self._choose_sweep_tiling()
        self.fields = {field: get_address(array) for field, array in self._arrays.items()}
        self.fields |= zip(BLOCK_DIM_FIELDS, placement.block, strict=True)
        self.fields |= {
            WorkerField.THREAD_COUNT: program.thread_count,
            WorkerField.GROUP_COUNT: plan.groups,
            WorkerField.TILE: self.tile,
            WorkerField.SKEW: self.skew,
        }
        self.fields[WorkerField.BARRIER_CYCLES] = program.machine.compute_barrier_cycles(*placement.size)
        self.port_table = PortTable.for_block(*placement.size)
        self.fields |= {
            WorkerField.PORT_PITCH: self.port_table.pitch,
            WorkerField.PORT_COUNTERS: self.port_table.counters,
        }
        self.rows = np.array(list(plan.counter_by_row))  # of Program.work
        self.counter_of_row = np.array(list(plan.counter_by_row.values()))
        self.totals = self._build_totals_matrix()
        executions = [COUNTS_OFFSET + plan.counter_by_row[row] for row in plan.counter_layout.work_rows]
        others = range(plan.counters_offset + plan.counter_layout.channels_offset, plan.worker_fields)
        # The worker fields that are its instruction counters.
        self.instruction_counter_fields = np.array([*executions, *others], np.int64)

    def _build_totals_matrix(self) -> Int64Array:
        """Returns the matrix that maps a worker's fields to its `Work`, its `WAITS` and its other counts."""
        work = np.zeros((self.plan.worker_fields, len(Work._fields)), np.int64)
        np.add.at(work, COUNTS_OFFSET + self.counter_of_row, self.program.work[self.rows])
        waits = np.zeros((len(work), len(WAITS)), np.int64)
        for kind in range(len(WAITS)):
            waits[WAITS_OFFSET + kind * LANES :][:LANES, kind] = 1
        # The first vector of waits holds the threads' lifetimes. The wait for channels is what is left of those.
        waits[:, 0] -= waits[:, 1:].sum(axis=1) + work[:, Work._fields.index("compute_cycles")]
        counts = np.zeros((len(work), len(_SUMMED_FIELDS)), np.int64)
        counts[_SUMMED_FIELDS, range(len(_SUMMED_FIELDS))] = 1
        return np.hstack((work, waits, counts))

    def _load_code(self, lockstep: bool) -> None:
        program = self.program
        plan = copy.copy(self.plan)
        plan.options = plan.options._replace(lockstep=lockstep)
        names = ["run", "admit", "sweep", "review", "retire"]
        if program.uses_any("barrier.grid"):
            names.append("release_grid")
        if program.uses_any("red"):
            names.append("combine")
        if plan.has_access_trace:
            names.append("count_journal")
        flags = *plan.options._replace(events=frozenset()), sorted(plan.options.events)
        key = repr((program.variant, program.machine, flags)).encode()
        code = get_cached_object(compute_source_digest("sim") + key, functools.partial(_compile_plan, plan))
        library = Library(code, [f"mesh_{name}" for name in (*names, "settle")])
        self._libraries.append(library)
        self.entries.update({name: _ENTRY(library.get_address(f"mesh_{name}")) for name in names})
        if lockstep:
            self._work_until_lockstep = math.inf

    def record_work(self, instructions: int, fields: Int64Array) -> None:
        """Switches to lockstep code once the program has run for about as long as that takes to compile.

        The worker's `fields` show whether lockstep regions account for the work.
        """
        self._work_until_lockstep -= instructions
        if self._work_until_lockstep > 0:
            return
        self._work_until_lockstep = WORK_BEFORE_LOCKSTEP * len(self.program.ops)
        if self._compute_region_fraction(fields) >= MIN_REGION_FRACTION and self._compiling.acquire(blocking=False):
            self._load_code(lockstep=True)

    def _compute_region_fraction(self, fields: Int64Array) -> float:
        """Returns the fraction of instructions and channel elements that ran in lockstep regions."""
        plan = self.plan
        program = self.program
        rows = {address: [program.op_indices[address]] for address in program.ops}
        for address in program.vector_timings:
            if any(program.ops[address].stream_channels):
                rows[address].append(program.get_work_row(address, CounterKind.ELEMENTS))
        executions = {
            address: sum(fields[COUNTS_OFFSET + plan.counter_by_row[row]] for row in rows[address]) for address in rows
        }
        inside = (
            executions[address] for start in plan.regions.by_block for address in plan.cfg.blocks[start].addresses
        )
        return sum(inside) / max(sum(executions.values()), 1)

    def _choose_sweep_tiling(self) -> tuple[int, int]:
        """Returns the groups per tile, and the number of tiles that a sweep keeps in cache."""
        plan = self.plan
        tile = max(-(-self.program.placement.extent[0] // (2 * LANES)) * 2, 16)
        queue_bytes = sum(4 * LANES * (1 + 2 * min(channel.depth, 4)) for channel in plan.channel_tables.channels)
        hot_bytes = plan.group_bytes + queue_bytes + 1024 * plan.messages
        if not (plan.channel_tables.channels or plan.messages) or plan.groups * hot_bytes <= CACHE_BYTES:
            return tile, 1
        return tile, min(max(CACHE_BYTES // (tile * hot_bytes), MIN_SKEW), MAX_SKEW)

    @property
    def guard_groups(self) -> int:
        """The groups between two concurrent row partitions. Receivers of one word update the same counters."""
        counted = [channel for channel in self.plan.channel_tables.channels if channel.credits and channel.multicast]
        shared = [channel.reach for channel in counted if not channel.credits_by_partition]
        return -(-max(shared, default=0) // (2 * LANES)) * 2
