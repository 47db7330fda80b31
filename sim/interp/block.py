"""One running block: the state of its threads, its shared memory and its barriers."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field

import numpy as np

from meshcc.sim.faults import Fault, FaultCause, ThreadWait
from meshcc.sim.instruction_counters import POINTER_LIMIT, CounterLayout
from meshcc.sim.interp.clock import Clock
from meshcc.sim.interp.fabric import MeshFabric
from meshcc.sim.interp.queues import Queues
from meshcc.sim.launch import NETWORKS, WAITS, Counters, Launch
from meshcc.sim.network.congestion import PortTable, estimate_block_epoch, get_port_counter
from meshcc.sim.probes import TIME_EVENTS, Event
from meshcc.sim.program import Work
from meshcc.sim.target.coords import Coord, pack_coord, unpack_coord
from meshcc.sim.target.instruction import REGISTER_COUNT, WARP_SIZE, CounterKind

# A thread runs as a generator. It yields the cycle in which it resumes, or None to sleep until it is woken.
Steps = Generator[int | None]


class ThreadFault(Exception):
    def __init__(self, cause: FaultCause, value: int = 0, detail: int = 0) -> None:
        self.cause = cause
        self.value = value
        self.detail = detail


class LaunchState:
    """The state that all blocks of a launch share."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.program = launch.program
        self.machine = launch.program.machine
        self.clock = Clock()
        self.fabric = MeshFabric(self.machine, self.clock)
        self.executed = [0] * len(self.program.work)
        self.counter_layout = CounterLayout(self.program)
        self.instruction_counters = [0] * self.counter_layout.size  # execution counts are in `executed`
        self.waits: dict[str, int] = dict.fromkeys(WAITS, 0)
        self.end = 0
        self.printed: list[tuple[int, int, bytes]] = []
        self.faults: list[Fault] = []
        self.events: list[tuple[int, ...]] = []
        self.blocks: dict[int, Block] = {}
        self.timestamps: dict[int, int] = {}  # by word of global memory
        self.host_words = [0, 0]
        self.held_cycles = 0
        self.queued_cycles = 0
        self.epochs = launch.create_grid_epochs()

    def collect_counters(self, end: int) -> Counters:
        """Returns the counters up to cycle `end`, without link loads."""
        work = Work(*map(int, np.array(self.executed) @ self.program.work))
        runs = [self.executed[row] for row in self.counter_layout.work_rows]
        return Counters(
            end=end,
            **work._asdict(),
            waits=tuple(self.waits.values()),
            word_hops=tuple(self.fabric.word_hops[network] for network in NETWORKS),
            held_cycles=self.held_cycles,
            queued_cycles=self.queued_cycles,
            host_words=tuple(self.host_words),
            link_words=self.machine.link_words,
            instruction_counters=np.array(runs + self.instruction_counters[len(runs) :], np.int64).tobytes(),
        )

    def close_epoch(self, cycle: int) -> int:
        """Returns the cycles by which congestion lengthens the epoch."""
        if not self.machine.contention:
            return 0
        return self.epochs.close_epoch(self.collect_counters(cycle).progress, self.fabric.end_epoch())

    def release_grid(self) -> None:
        blocks = self.blocks.values()
        if not all(block.waiting_counts["grid"] == block.live_count for block in blocks) or not any(
            block.live_count for block in blocks
        ):
            return
        delay = self.close_epoch(self.clock.now)
        cycles = delay + self.machine.compute_barrier_cycles(*self.launch.block_placement.extent)
        for block in blocks:
            self.held_cycles += delay * block.live_count
            block.start_epoch(self.clock.now + cycles)
            block.release_threads([t for t in block.threads if t.state == "grid"], cycles, result=0)
        self.epochs.start = self.collect_counters(self.clock.now + cycles).progress


@dataclass(eq=False)
class Thread:
    launch_state: LaunchState
    block: Block
    index: int
    coord: Coord
    sram: bytearray
    registers: list[int] = field(default_factory=lambda: [0] * REGISTER_COUNT)
    address: int = 0
    issue_cycle: int = 0  # the cycle in which it reached its instruction
    replies_ready_cycle: int = 0  # the cycle from which all its loads are usable
    stores_complete_cycle: int = 0  # the cycle by which all its stores have completed
    # An asynchronous vector instruction moves all its words before the next instruction runs. The thread then lags the
    # clock, and its own work takes no time until it has caught up.
    lag_cycles: int = 0
    async_vector_count: int = 0  # issued since the last wait for them
    state: str = "running"  # or the `reason` of a Wait, or `converge`
    find_partner: Callable[[], int | None] = lambda: None
    sync_operands: tuple[int, ...] = ()  # of the barrier or warp operation that it waits at
    release_result: tuple[int, int] = (0, 0)  # the cycle and the result
    resume: Callable[[], None] | None = None  # set while it sleeps

    def wake(self) -> None:
        if self.resume:
            self.launch_state.clock.schedule_pe(self.launch_state.clock.now, self.resume)
            self.resume = None

    def log_event(self, event: Event, value: int = 0, cycle: int | None = None) -> None:
        if (log := self.launch_state.launch.log) and event in log.events:
            left, top, right, bottom = log.region
            x, y = self.coord
            if event not in TIME_EVENTS or (left <= x < right and top <= y < bottom):
                event_cycle = self.launch_state.clock.now if cycle is None else cycle
                self.launch_state.events.append((event, self.address, self.block.index, self.index, event_cycle, value))

    def count_wait(self, kind: str, start: int, end: int) -> None:
        if end > start:
            self.launch_state.waits[kind] += end - start
            self.log_event(Event.WAIT, end, start)
            if profile := self.launch_state.launch.profile:
                profile.waited[self.launch_state.program.op_indices[self.address]] += end - start
                x, y = self.coord
                profile.waited_map[y, x] += end - start

    def add_count(self, counter_kind: CounterKind, count: int) -> None:
        self.launch_state.executed[self.launch_state.program.get_work_row(self.address, counter_kind)] += count

    def count_hops(self, word_hops: int, channel: int | None = None) -> None:
        launch_state = self.launch_state
        layout = launch_state.counter_layout
        launch_state.instruction_counters[
            layout.get_hops_index(self.address) if channel is None else layout.channels_offset + channel
        ] += word_hops
        if profile := launch_state.launch.profile:
            profile.word_hops[launch_state.program.op_indices[self.address]] += word_hops

    def record_pointer(self, pointer: int) -> None:
        instruction_counters = self.launch_state.instruction_counters
        position = self.launch_state.counter_layout.get_pointers_index(self.address)
        instruction_counters[position] = max(instruction_counters[position], pointer)
        instruction_counters[position + 1] = max(instruction_counters[position + 1], POINTER_LIMIT - pointer)

    def spend_cycles(self, cycles: int) -> int:
        """Returns the cycle in which the thread resumes."""
        caught_up = min(self.lag_cycles, cycles)
        self.lag_cycles -= caught_up
        return self.launch_state.clock.now + cycles - caught_up

    def join_async_vectors(self) -> None:
        """Waits for all asynchronous vector instructions."""
        now = self.launch_state.clock.now
        self.count_wait("channel", now - self.lag_cycles, now)
        self.lag_cycles = 0
        self.async_vector_count = 0

    def stall_until(self, kind: str, cycle: int) -> Steps:
        if cycle > self.launch_state.clock.now:
            self.count_wait(kind, self.launch_state.clock.now, cycle)
            yield cycle


class Block:
    def __init__(self, launch_state: LaunchState, index: int) -> None:
        launch = launch_state.launch
        program = launch_state.program
        self.launch_state = launch_state
        self.index = index
        self.start = launch_state.clock.now
        self.region = int(launch.block_placement.block_regions[index])
        self.origin = int(launch.block_placement.origins[self.region])
        coords = [unpack_coord(launch.locate_thread(index, thread)) for thread in range(program.thread_count)]
        stack = program.variant.stack_bytes
        self.threads = [
            Thread(launch_state, self, index, coord, bytearray(stack)) for index, coord in enumerate(coords)
        ]
        self.shared = bytearray(launch.shared_size)
        self.queues = Queues(program, launch_state.clock, coords, lambda index: self.threads[index].wake())
        self.live_count = len(self.threads)
        self.waiting_counts = {"barrier": 0, "grid": 0}
        self.timestamps: dict[int, int] = {}  # by word of shared memory
        self._spinning: set[int] = set()
        self._epoch_start = self.start
        self._port_table = PortTable.for_block(*program.placement.size)
        self._port_cycles: Counter[int] = Counter()  # in this epoch

    def count_owner_cycles(self, owner: Coord, cycles: int) -> None:
        self._port_cycles[get_port_counter(pack_coord(*owner), *self._port_table)] += cycles

    def start_epoch(self, cycle: int) -> None:
        self._epoch_start = cycle
        self._port_cycles.clear()

    def _release_barrier(self) -> None:
        launch_state = self.launch_state
        now = launch_state.clock.now
        waiting = [t for t in self.threads if t.state == "barrier"]
        cycles = launch_state.machine.compute_barrier_cycles(*launch_state.program.placement.size)
        if launch_state.machine.contention and self._port_cycles:
            length = now - self._epoch_start
            accesses_per_thread = (self._port_cycles.total() - 1) // len(self.threads)
            delay = (
                estimate_block_epoch(length, max(self._port_cycles.values()), accesses_per_thread, cycles, max) - length
            )
            launch_state.held_cycles += delay * len(waiting)
            cycles += delay
        self.start_epoch(now + cycles)
        self.release_threads(waiting, cycles, result=sum(t.sync_operands[0] != 0 for t in waiting))

    def arrive(self, thread: Thread, state: str, *operands: int) -> None:
        """Records that `thread` has reached a barrier, a warp operation or its exit."""
        thread.state = state
        thread.sync_operands = operands
        self._spinning.discard(thread.index)
        if state in self.waiting_counts:
            self.waiting_counts[state] += 1
        if state == "exit":
            self.live_count -= 1
        if self.waiting_counts["barrier"] and self.waiting_counts["barrier"] == self.live_count:
            self._release_barrier()
        elif self.waiting_counts["grid"] == self.live_count and self.launch_state.program.uses_any("barrier.grid"):
            self.launch_state.release_grid()
        elif self.launch_state.program.uses_any("warp.vote", "warp.shuffle", "warp.converge"):
            self._release_warp(thread)

    def mark_spinning(self, thread: Thread) -> None:
        """A lane in a spin loop does not block the convergence of its warp."""
        self._spinning.add(thread.index)
        self._release_warp(thread)

    def release_threads(self, threads: Iterable[Thread], cycles: int, result: int, mask: int = 0) -> None:
        for thread in threads:
            if thread.state in self.waiting_counts:
                self.waiting_counts[thread.state] -= 1
            thread.state = "running"
            thread.release_result = (self.launch_state.clock.now + cycles, result)
            thread.log_event(Event.RELEASE, mask)
            thread.wake()

    def _get_warp(self, thread: Thread) -> list[Thread]:
        first = thread.index - thread.index % WARP_SIZE
        return self.threads[first : first + WARP_SIZE]

    def _find_missing_lane(self, thread: Thread) -> int | None:
        """Returns the first lane that the masked warp operation of `thread` still waits for."""
        mask = thread.sync_operands[0]
        for lane, other in enumerate(self._get_warp(thread)):
            is_expected = (mask >> lane) & 1 and other.state != "exit"
            has_arrived = other.state == "warp" and other.sync_operands[0] == mask
            if is_expected and not has_arrived:
                return other.index
        return None

    def _release_warp(self, member: Thread) -> None:
        warp = self._get_warp(member)
        cycles = int(self.launch_state.program.warp_cycles[member.index // WARP_SIZE])
        for mask, first in {t.sync_operands[0]: t for t in warp if t.state == "warp"}.items():
            if self._find_missing_lane(first) is None:
                self._complete_warp_operation(
                    [t for t in warp if t.state == "warp" and t.sync_operands[0] == mask], cycles
                )
        self._converge_warp(warp, cycles)

    def _converge_warp(self, warp: list[Thread], cycles: int) -> None:
        """If no lane can run, releases those that wait to converge at the lowest address."""
        converging = [t for t in warp if t.state == "converge"]
        blocked_states = ("exit", "barrier", "grid", "warp", "converge")
        if converging and all(t.state in blocked_states or t.index in self._spinning for t in warp):
            lowest = min(t.address for t in converging)
            converged = [t for t in converging if t.address == lowest]
            mask = _compute_lane_mask(converged)
            self._spinning.difference_update(t.index for t in warp)
            self.release_threads(converged, cycles, result=mask, mask=mask)

    def _complete_warp_operation(self, lanes: list[Thread], cycles: int) -> None:
        """The operands of each lane are its mask, its value and, for a shuffle, its source lane."""
        by_lane = {t.index % WARP_SIZE: t for t in lanes}
        ballot = _compute_lane_mask(t for t in lanes if t.sync_operands[1])
        mask = _compute_lane_mask(lanes)
        for thread in lanes:
            result = ballot
            latency = 0
            if len(thread.sync_operands) == 3:
                source = by_lane.get(thread.sync_operands[2] % WARP_SIZE, thread)
                result = source.sync_operands[1]
                if source is not thread:
                    hops = self.launch_state.fabric.count_dynamic_words("message", source.coord, thread.coord, 1)
                    thread.count_hops(hops)
                    latency = self.launch_state.machine.compute_latency(hops)
            self.release_threads([thread], cycles + latency, result, mask)

    def get_wait(self, index: int) -> ThreadWait:
        thread = self.threads[index]
        reason = thread.state
        partner = thread.find_partner()
        if reason in self.waiting_counts:
            partner = next((t.index for t in self.threads if t.state not in (reason, "exit")), None)
        elif reason == "warp":
            partner = self._find_missing_lane(thread)
        elif reason == "converge":
            reason = "warp"
            partner = next((t.index for t in self._get_warp(thread) if t.state in ("receive", "send", "turn")), None)
        return ThreadWait(index, thread.address, thread.issue_cycle, reason, partner)


def _compute_lane_mask(threads: Iterable[Thread]) -> int:
    return sum(1 << thread.index % WARP_SIZE for thread in threads)
