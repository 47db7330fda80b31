"""Aggregates the counts of a launch's workers into its `Counters`."""

import struct

import numpy as np

from meshcc.sim.jit.host.worker_pool import WorkerPool
from meshcc.sim.jit.state.layout import COUNTS_OFFSET, PE_LOAD_BYTES
from meshcc.sim.jit.state.structs import SummaryField, WorkerField
from meshcc.sim.launch import WAITS, Counters, Launch, LinkLoad
from meshcc.sim.memory import Int64Array, allocate_lazy_zeros, get_address
from meshcc.sim.network.congestion import Traffic
from meshcc.sim.network.loads import PORTS
from meshcc.sim.program import Work

_SUMMARY_RESULTS = struct.Struct("5qd")  # the last fields of SummaryField
# The columns of Compiled.totals.
_WAITS_COLUMN = len(Work._fields)
_HOPS_COLUMN = _WAITS_COLUMN + len(WAITS)


class CounterAggregator:
    def __init__(self, worker_pool: WorkerPool, launch: Launch) -> None:
        self._worker_pool = worker_pool
        self._launch = launch
        self._machine = launch.program.machine
        self._extent = launch.block_placement.extent
        self.busiest = LinkLoad()
        # All loads of the launch, if they are requested or are summed more than once.
        self._port_map: Int64Array | None = None
        if launch.profile or (worker_pool.compiled.plan.has_grid_epochs and launch.program.uses_any("barrier.grid")):
            zeros = allocate_lazy_zeros(self._machine.pe_count * PE_LOAD_BYTES).view(np.int64)
            self._port_map = zeros.reshape(self._machine.height, self._machine.width, -1)

    def sum_link_loads(self) -> Traffic:
        """Sums the loads since the last call, and clears the workers' tables."""
        worker_pool = self._worker_pool
        load_summary = worker_pool.load_summary
        right, bottom = self._extent
        for worker in worker_pool.workers:
            right = max(right, worker[WorkerField.RIGHT])
            bottom = max(bottom, worker[WorkerField.BOTTOM])
        self._extent = right, bottom
        load_summary[SummaryField.RIGHT] = right
        load_summary[SummaryField.BOTTOM] = bottom
        load_summary[SummaryField.PORT_MAP] = 0 if self._port_map is None else get_address(self._port_map)
        worker_pool.compiled.sum_link_loads(worker_pool.load_summary_address)
        words, pe, port, busiest, total, squares = _SUMMARY_RESULTS.unpack_from(load_summary, 8 * SummaryField.WORDS)
        y, x = divmod(pe, self._machine.width)
        self.busiest = LinkLoad(words, x, y, PORTS[port])
        return Traffic(busiest, total, squares)

    def _sum_worker_fields(self) -> Int64Array:
        plan = self._worker_pool.compiled.plan
        pointers = slice(plan.counters_offset + plan.counter_layout.pointers_offset, None)
        leader, *others = self._worker_pool.workers
        fields = leader.fields
        for worker in others:
            maxima = np.maximum(fields[pointers], worker.fields[pointers])
            fields = fields + worker.fields
            fields[pointers] = maxima
        return fields

    def collect_counters(self, end: int) -> Counters:
        """Returns the counters so far. The wait for channels is correct only at the end."""
        compiled = self._worker_pool.compiled
        fields = self._sum_worker_fields()
        totals = tuple(fields.dot(compiled.totals).tolist())
        instructions, compute_cycles, flops, sram_words = totals[:_WAITS_COLUMN]
        *word_hops, held_cycles, queued_cycles, host_reads, host_writes = totals[_HOPS_COLUMN:]
        return Counters(
            end,
            instructions,
            compute_cycles,
            flops,
            sram_words,
            waits=totals[_WAITS_COLUMN:_HOPS_COLUMN],
            word_hops=tuple(word_hops),
            busiest=self.busiest,
            held_cycles=held_cycles,
            queued_cycles=queued_cycles,
            host_words=(host_reads, host_writes),
            link_words=self._machine.link_words,
            instruction_counters=fields[compiled.instruction_counter_fields].tobytes(),
        )

    def finish_launch(self) -> None:
        """Must follow the last `sum_link_loads`."""
        if self._port_map is None:
            return
        right, bottom = self._extent
        loads = self._port_map[:bottom, :right, : len(PORTS)]
        self.busiest = LinkLoad.find_busiest(loads)
        if profile := self._launch.profile:
            compiled = self._worker_pool.compiled
            profile.add_loads(loads)
            profile.executed[compiled.rows] += self._sum_worker_fields()[COUNTS_OFFSET + compiled.counter_of_row]
