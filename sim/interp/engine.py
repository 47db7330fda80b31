"""Runs the blocks of a launch in their regions, wave after wave."""

from collections import defaultdict, deque

import numpy as np

from meshcc.sim.faults import Fault, FaultCause, diagnose_deadlock
from meshcc.sim.interp.block import Block, LaunchState, Thread, ThreadFault
from meshcc.sim.interp.core import run_thread
from meshcc.sim.launch import Counters, Launch, LinkLoad, Outcome
from meshcc.sim.probes import EVENT_COLUMNS

_SLICE_INSTRUCTIONS = 1 << 12  # between pauses


class Interpreter:
    def run(self, launch: Launch) -> Outcome:
        return _Run(launch).run_to_completion()


class _Run:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.launch_state = LaunchState(launch)
        self.completed_blocks = 0
        self.waiting: dict[int, deque[int]] = defaultdict(deque)
        for block, region in enumerate(map(int, launch.block_placement.block_regions)):
            self.waiting[region].append(block)

    def run_to_completion(self) -> Outcome:
        launch_state = self.launch_state
        launch = self.launch
        for region in self.waiting:
            self._start_next_block(region)
        next_pause = _SLICE_INSTRUCTIONS
        while not launch_state.faults and launch_state.clock.run_next_cycle():
            if launch.progress:
                launch.progress(self.completed_blocks)
            if launch.on_pause and (executed := sum(launch_state.executed)) >= next_pause:
                launch.on_pause(launch_state.collect_counters(0).instruction_counters, self.completed_blocks)
                next_pause = executed + _SLICE_INSTRUCTIONS
            if len(launch_state.events) > 1 << 16:
                self._flush_events()
        self._flush_events()
        if not launch_state.faults:
            for block in launch_state.blocks.values():
                first = next(thread.index for thread in block.threads if thread.state != "exit")
                launch_state.faults.append(diagnose_deadlock(block.index, first, block.get_wait))
        first_fault = min(launch_state.faults, key=lambda fault: fault.sort_key, default=None)
        return Outcome(self._collect_counters(), launch_state.printed, first_fault, launch_state.epochs.closed)

    def _flush_events(self) -> None:
        if self.launch.log:
            self.launch.log.consume(np.array(self.launch_state.events, np.int64).reshape(-1, EVENT_COLUMNS))
            self.launch_state.events.clear()

    def _start_next_block(self, region: int) -> None:
        if self.waiting[region]:
            block = Block(self.launch_state, self.waiting[region].popleft())
            self.launch_state.blocks[block.index] = block
            for thread in block.threads:
                self._start_thread(thread)

    def _start_thread(self, thread: Thread) -> None:
        steps = run_thread(thread)
        clock = self.launch_state.clock

        def resume() -> None:
            try:
                cycle = next(steps)
            except StopIteration:
                self._finish_thread(thread)
            except ThreadFault as fault:
                location = clock.now, thread.block.index, thread.index, thread.address
                self.launch_state.faults.append(Fault(*location, fault.cause, fault.value, fault.detail))
            else:
                if cycle is None:
                    thread.resume = resume
                else:
                    clock.schedule_pe(cycle, resume)

        clock.schedule_pe(clock.now, resume)

    def _finish_thread(self, thread: Thread) -> None:
        launch_state = self.launch_state
        block = thread.block
        now = self.launch_state.clock.now
        launch_state.end = max(launch_state.end, now + 1)
        if self.launch.profile:
            x, y = thread.coord
            self.launch.profile.alive_map[y, x] += now + 1 - block.start
        block.arrive(thread, "exit")
        if block.live_count:
            return
        del launch_state.blocks[block.index]
        self.completed_blocks += 1
        if unreceived := block.queues.find_unreceived():
            queue, words = unreceived
            launch_state.faults.append(
                Fault(now, block.index, queue.sender, queue.address, FaultCause.UNRECEIVED, words)
            )
        launch_state.clock.schedule_fabric(now + 1, lambda: self._start_next_block(block.region))

    def _collect_counters(self) -> Counters:
        launch_state = self.launch_state
        loads = launch_state.fabric.compute_loads().transpose(1, 2, 0)  # by row, column and port
        if profile := self.launch.profile:
            profile.executed += launch_state.executed
            profile.add_loads(loads)
        counters = launch_state.collect_counters(launch_state.end)
        return counters._replace(busiest=LinkLoad.find_busiest(loads), delay=launch_state.close_epoch(launch_state.end))
