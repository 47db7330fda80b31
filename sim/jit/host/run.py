"""Runs one launch on native code, on one host thread or several."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Protocol

import numpy as np

from meshcc.sim.faults import Fault, FaultCause
from meshcc.sim.jit.host.aggregator import CounterAggregator
from meshcc.sim.jit.host.block_view import BlockStateView
from meshcc.sim.jit.host.deferred_atomics import DeferredAtomics
from meshcc.sim.jit.host.link_load_cache import LinkLoadCache, Loads
from meshcc.sim.jit.host.worker_pool import Worker, WorkerPool
from meshcc.sim.jit.state.layout import MAX_FAILED_ATOMICS, CallbackReason, Status
from meshcc.sim.jit.state.structs import BlockField, ControlField, WorkerField
from meshcc.sim.launch import Launch, Outcome
from meshcc.sim.memory import FIRST_TIMESTAMP_BASE, advise_pages, get_address
from meshcc.sim.network.congestion import Traffic
from meshcc.sim.printing import format_output
from meshcc.sim.probes import EVENT_COLUMNS, EventLog, Profile

SLICE_INSTRUCTIONS = 1 << 21  # group instructions between returns to Python, where Ctrl-C and progress are handled
SHORT_SLICE_INSTRUCTIONS = 1 << 10
LOG_ROWS = 1 << 16
_MIN_BYTES_TO_PREFAULT = 64 << 20
_MADV_POPULATE_WRITE = 23  # Linux's, which Python does not name
_ORDER_ABANDONED_WARNING = (
    "its threads retry atomics on a busy word too often to simulate, so later attempts were not counted "
    "and its cycles are too few"
)


class Network(Protocol):
    """A simulation of the dynamic network, for one launch."""

    def get_worker_fields(self) -> dict[WorkerField, int]: ...
    def drain(self) -> int: ...


class LaunchRun:
    def __init__(
        self,
        worker_pool: WorkerPool,
        launch: Launch,
        pool: ThreadPoolExecutor | None,
        network: Network | None,
        load_cache: LinkLoadCache | None,
    ) -> None:
        """Without a pool, it runs on the calling thread."""
        self.worker_pool = worker_pool
        self.launch = launch
        self.pool = pool
        self.control = worker_pool.control
        self.workers = worker_pool.workers
        self.plan = worker_pool.compiled.plan
        self.entries = worker_pool.compiled.entries
        self.faults: list[Fault] = []
        self.printed: list[tuple[int, int, bytes]] = []
        self.error: BaseException | None = None
        worker_pool.arguments.raw = launch.arguments
        worker_pool.region_starts.fill(0)
        self.control[ControlField.STOP] = 0
        self.control[ControlField.CYCLE_LIMIT] = launch.max_cycles
        for worker in self.workers:
            worker.fields[:] = worker.template
            worker[WorkerField.SEGMENTS] = launch.memory.table_address
            if self.plan.options.has_registered_memory:
                worker[WorkerField.HOST_RANGES] = get_address(launch.memory.host_ranges)
        self.network = network
        self.load_cache = load_cache
        if load_cache:
            load_cache.begin_launch()
        self.aggregator = CounterAggregator(worker_pool, launch)
        self.epochs = launch.create_grid_epochs()
        if self.plan.has_timestamps:
            launch.memory.allocate_timestamps()
            self.workers[0][WorkerField.TIMESTAMP_BASE] = launch.memory.timestamp_base
        if network:
            for field, value in network.get_worker_fields().items():
                self.workers[0][field] = value
        self.deferred: DeferredAtomics | None = None
        if len(self.workers) > 1 and "combine" in self.entries:
            self.deferred = DeferredAtomics(worker_pool, is_stopped=lambda: bool(self.control[ControlField.STOP]))
        if launch.log:
            self._attach_log(launch.log)
        if launch.profile:
            self._attach_profile(launch.profile)

    def _attach_log(self, log: EventLog) -> None:
        (worker,) = self.workers
        self.log = np.zeros((LOG_ROWS, EVENT_COLUMNS), np.int64)
        self.region = np.array(log.region, np.int32)
        worker[WorkerField.LOG] = get_address(self.log)
        worker[WorkerField.LOG_CAPACITY] = LOG_ROWS
        worker[WorkerField.LOG_REGION] = get_address(self.region)

    def _attach_profile(self, profile: Profile) -> None:
        """Each worker counts by instruction for itself. They share the maps, since no two write to one PE."""
        self.by_instruction = np.zeros((len(self.workers), 2, len(profile.waited)), np.int64)
        maps = [get_address(profile.alive_map), get_address(profile.waited_map)]
        self.profile_arrays = np.array(
            [[*map(get_address, worker_counts), *maps] for worker_counts in self.by_instruction], np.int64
        )
        for worker, addresses in zip(self.workers, self.profile_arrays, strict=True):
            worker[WorkerField.PROFILE] = get_address(addresses)

    def handle_callback(self, address: int, block_state: int, reason: CallbackReason, arguments: Sequence[int]) -> None:
        """Native code is the caller, so an exception is stored until it has returned."""
        worker = next(worker for worker in self.workers if worker.address == address)
        try:
            if reason is CallbackReason.DRAIN_LOG:
                self._drain_log(worker)
                return
            if reason is CallbackReason.COLLECT_ATOMICS and self.deferred:
                self.deferred.collect_list(worker)
                return
            view = BlockStateView(self.plan, self.launch, worker.fields, block_state)
            thread, cycle, text, values = arguments
            coord = self.launch.locate_thread(view.read_header(BlockField.INDEX), thread)
            self.printed.append(
                (cycle, coord, format_output(functools.partial(view.read_memory, thread), text, values))
            )
        except BaseException as error:
            self.error = error
            self.control[ControlField.STOP] = 1

    def _drain_log(self, worker: Worker) -> None:
        used = worker[WorkerField.LOG_USED]
        worker[WorkerField.LOG_USED] = 0
        if self.launch.log:
            self.launch.log.consume(self.log[:used])

    def run_to_completion(self) -> Outcome:
        try:
            if self.worker_pool.is_partitioned:
                self._run_partitioned()
            else:
                self._run_by_region()
        finally:
            traffic = self._sum_link_loads()  # which also leaves the tables clear after an interruption
            if self.plan.has_timestamps:
                self.launch.memory.timestamp_base += self._get_latest_timestamp() + FIRST_TIMESTAMP_BASE
        if self.error:
            raise self.error
        self.faults += [_read_fault(worker) for worker in self.workers if worker[WorkerField.FAULT_CAUSE]]
        if self.launch.log:
            self._drain_log(self.workers[0])
        if profile := self.launch.profile:
            waited, word_hops = self.by_instruction.sum(axis=0)
            profile.waited += waited
            profile.word_hops += word_hops
        self.aggregator.finish_launch()
        counters = self.aggregator.collect_counters(self._compute_end_cycle())
        if self.plan.has_grid_epochs and traffic.total:
            counters = counters._replace(delay=self.epochs.close_epoch(counters.progress, traffic))
        first_fault = min(self.faults, key=lambda fault: fault.sort_key, default=None)
        warning = (
            _ORDER_ABANDONED_WARNING
            if self.workers[0][WorkerField.FAILED_ATOMICS] >= MAX_FAILED_ATOMICS and not self.network
            else ""
        )
        return Outcome(counters, self.printed, first_fault, self.epochs.closed, warning)

    def _sum_link_loads(self) -> Traffic:
        load_cache = self.load_cache
        if not load_cache or not load_cache.is_tracing:
            return self.aggregator.sum_link_loads()
        if loads := load_cache.find_cached_loads():
            self.aggregator.busiest = loads.busiest
            return loads.traffic
        count = self.entries["count_journal"]
        self._run_tasks([functools.partial(count, worker.address, 0, 0, 0, 0) for worker in self.workers])
        traffic = self.aggregator.sum_link_loads()
        load_cache.store_loads(Loads(traffic, self.aggregator.busiest))
        return traffic

    def _compute_end_cycle(self) -> int:
        end = max([worker[WorkerField.END_CYCLE] for worker in self.workers])
        return max(end, self.network.drain()) if self.network else end

    def _get_latest_timestamp(self) -> int:
        """A launch that did not complete may have written any cycle that it could have reached."""
        worker = self.workers[0]
        has_ended = (
            worker[WorkerField.COMPLETED_BLOCKS] == worker[WorkerField.BLOCK_COUNT]
            and not worker[WorkerField.FAULT_CAUSE]
        )
        return self._compute_end_cycle() if has_ended else 1 << 48

    def _run_tasks(self, tasks: Sequence[Callable[[], object]]) -> None:
        """Runs `tasks` on the thread pool, while this thread handles Ctrl-C and progress."""
        assert self.pool
        futures = [self.pool.submit(task) for task in tasks]
        try:
            while wait(futures, timeout=0.1).not_done:
                self._report_progress()
        except BaseException:
            self.control[ControlField.STOP] = 1
            wait(futures)
            raise
        for future in futures:
            future.result()

    def _sum_field(self, field: WorkerField) -> int:
        return sum(worker[field] for worker in self.workers)

    def _report_progress(self) -> None:
        if self.launch.progress:
            self.launch.progress(self._sum_field(WorkerField.COMPLETED_BLOCKS))

    def _run_by_region(self) -> None:
        while True:
            if not self.pool:
                self._run_worker(self.workers[0])
            else:
                self._run_tasks([functools.partial(self._run_worker, worker) for worker in self.workers])
            if not self._is_at_grid_barrier():
                return
            self._release_grid()

    def _release_grid(self) -> None:
        last_arrival = max(worker[WorkerField.LAST_ARRIVAL] for worker in self.workers)
        delay = 0
        if self.plan.has_grid_epochs:
            delay = self.epochs.close_epoch(
                self.aggregator.collect_counters(last_arrival).progress, self.aggregator.sum_link_loads()
            )
        release = (
            last_arrival
            + delay
            + self.launch.program.machine.compute_barrier_cycles(*self.launch.block_placement.extent)
        )
        for worker in self.workers:
            self.entries["release_grid"](worker.address, 0, release, delay, 0)
        self.epochs.start = self.aggregator.collect_counters(release).progress

    def _is_at_grid_barrier(self) -> bool:
        if "release_grid" not in self.entries or self.faults or self.error:
            return False
        return self._sum_field(WorkerField.ACTIVE_BLOCKS) > 0 and not self._sum_field(WorkerField.FAULT_CAUSE)

    def _run_worker(self, worker: Worker) -> None:
        try:
            self._run_slices(worker)
        finally:
            if self.deferred:
                self.deferred.collect_list(worker, has_ended=True)

    def _run_slices(self, worker: Worker) -> None:
        launch = self.launch
        on_pause = launch.on_pause if len(self.workers) == 1 else None
        slice_length = SHORT_SLICE_INSTRUCTIONS if on_pause and launch.starts_with_short_slice else SLICE_INSTRUCTIONS
        while True:
            before = worker[WorkerField.WORK]
            worker[WorkerField.PAUSE_AT] = before + slice_length
            status = self.entries["run"](worker.address, 0, 0, 0, 0)
            self.worker_pool.compiled.record_work(worker[WorkerField.WORK] - before, worker.fields)
            if status in (Status.DONE, Status.AT_GRID) or self.control[ControlField.STOP]:
                return
            self._diagnose_block(worker, status)
            if self.deferred:
                self.deferred.collect_list(worker)
            if not self.pool:
                self._report_progress()
            if on_pause and status == Status.PAUSED:
                is_short = on_pause(
                    self.aggregator.collect_counters(0).instruction_counters, worker[WorkerField.COMPLETED_BLOCKS]
                )
                # It may have been replaced meanwhile.
                worker[WorkerField.HOST_RANGES] = get_address(launch.memory.host_ranges)
                slice_length = SHORT_SLICE_INSTRUCTIONS if is_short else min(8 * slice_length, SLICE_INSTRUCTIONS)

    def _diagnose_block(self, worker: Worker, status: int) -> None:
        view = BlockStateView(self.plan, self.launch, worker.fields, worker[WorkerField.RETIRED_BLOCK])
        if status == Status.UNRECEIVED:
            fault = view.diagnose_unreceived()
            self.faults.append(fault)
            self.control[ControlField.CYCLE_LIMIT] = min(self.control[ControlField.CYCLE_LIMIT], fault.cycle + 1)
        elif status == Status.STUCK:
            # Thousands of blocks may be stuck in the same way, and only the first is reported.
            block = view.read_header(BlockField.INDEX)
            is_first = all(fault.cause is FaultCause.DEADLOCK and fault.block > block for fault in self.faults)
            if is_first and (deadlock := view.find_deadlock()):
                self.faults.append(deadlock)

    def _run_partitioned(self) -> None:
        leader = self.workers[0]
        block_state = int(leader.block_states[0])
        self._prefault_pages()
        while self.entries["admit"](leader.address, 0, 0, 0, 0):
            status = Status.RUNNING
            backward = False
            while status == Status.RUNNING and not self.error:
                before = self._sum_field(WorkerField.WORK)
                self._sweep_partitions(block_state, backward)
                work = self._sum_field(WorkerField.WORK) - before
                status = self.entries["review"](leader.address, block_state, work, 0, 0)
                self.worker_pool.compiled.record_work(work, leader.fields)
                backward = not backward
                self._report_progress()
            self._diagnose_block(leader, self.entries["retire"](leader.address, block_state, 0, 0, 0))

    def _prefault_pages(self) -> None:
        """One worker clears the block state. Page faults take far longer, so all workers share those."""
        groups = self.workers[0].block_state_memory[self.plan.groups_offset : self.plan.groups_end]
        if len(groups) > _MIN_BYTES_TO_PREFAULT:
            shares = np.array_split(groups, len(self.workers))
            self._run_tasks([functools.partial(advise_pages, share, _MADV_POPULATE_WRITE) for share in shares])

    def _sweep_partitions(self, block_state: int, backward: bool) -> None:
        """Each worker sweeps a partition of rows, and then the guard rows between that and the next."""
        compiled = self.worker_pool.compiled
        sweep = self.entries["sweep"]
        groups = self.plan.groups
        count = len(self.workers)
        cuts = [groups * number // count // 2 * 2 for number in range(1, count)]
        starts = [0, *(cut + compiled.guard_groups for cut in cuts)]
        stops = [*(cut - compiled.guard_groups for cut in cuts), groups]
        tasks: list[Callable[[], object]] = []
        for worker, start, stop in zip(self.workers, starts, stops, strict=True):
            worker[WorkerField.PAUSE_AT] = worker[WorkerField.WORK] + 16 * SLICE_INSTRUCTIONS
            tasks.append(functools.partial(sweep, worker.address, block_state, start, stop, backward))
        self._run_tasks(tasks)
        if self.plan.wraps_around:
            cuts.append(groups)
        margin = compiled.guard_groups + compiled.tile * (self.worker_pool.depth + 1)
        self._run_tasks(
            [
                functools.partial(sweep, worker.address, block_state, cut - margin, cut + margin, backward)
                for worker, cut in zip(self.workers, cuts, strict=False)
            ]
        )


def _read_fault(worker: Worker) -> Fault:
    return Fault(
        cycle=worker[WorkerField.FAULT_CYCLE],
        block=worker[WorkerField.FAULT_BLOCK],
        thread=worker[WorkerField.FAULT_THREAD],
        address=worker[WorkerField.FAULT_ADDRESS],
        cause=FaultCause(worker[WorkerField.FAULT_CAUSE]),
        value=worker[WorkerField.FAULT_VALUE] % (1 << 64),
        detail=worker[WorkerField.FAULT_DETAIL],
    )
