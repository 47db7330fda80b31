"""One simulated device: its memory, its queue of launches and copies, and its clock.

Each operation is simulated when its method is called, in an order that the caller chooses and that CUDA allows. The
timeline then assigns its simulated time.
"""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol

from meshcc.runtime.accounting import CopyRecord, LaunchRecord, build_statistics, compute_launch_cycles
from meshcc.runtime.attribution import attribute_traffic
from meshcc.runtime.copies import CopyScheduler
from meshcc.runtime.errors import Code, CudaError, DeviceFault, warn
from meshcc.runtime.faults import describe_fault
from meshcc.runtime.gpu.specification import load_gpu
from meshcc.runtime.launch_checks import check_configuration, check_residency
from meshcc.runtime.memory.buffers import Buffers
from meshcc.runtime.modules import Module, ModuleLoader
from meshcc.runtime.offwafer.pager import LaunchTimes, Pager
from meshcc.runtime.planning.explicit_layouts import ExplicitLayout
from meshcc.runtime.planning.launch_plans import NO_DATA_MOVEMENT, DataMovementCost, LaunchPlan, LaunchRequest
from meshcc.runtime.planning.planner import Planner
from meshcc.runtime.timeline import Resource, Stream, Timeline
from meshcc.sim.launch import NO_LIMIT, Counters, Engine, Launch, Outcome, StoreBatchSimulator
from meshcc.sim.memory import Segment
from meshcc.sim.network.bulk import Cost
from meshcc.sim.target.image import Kernel
from meshcc.sim.target.machine import Machine
from meshcc.sim.target.placement import Shape
lazy from meshcc.sim.interp.engine import Interpreter
lazy from meshcc.sim.jit.engine import JitEngine
lazy from meshcc.sim.packet.engine import PacketEngine

ENGINES = ("jit", "interp", "packet")


class Observer(Protocol):
    """Observes launches: the progress line, the report, the trace, and the checks of `--check`."""

    def before_launch(self, launch: Launch) -> None: ...
    def after_launch(self, launch: Launch, record: LaunchRecord) -> DeviceFault | None: ...


class LaunchVerifier(Protocol):
    """Runs a launch in place of the device, for --verify-variants."""

    def run(self, engine: Engine, launch: Launch, buffers: Buffers) -> Outcome: ...


# Within its context, the device can run other work while a launch is paused.
type Suspend = Callable[[], contextlib.AbstractContextManager[None]]
type MakePauseHandler = Callable[[Launch, Suspend], Callable[[bytes, int], bool] | None]


class Migrator(Protocol):
    """Moves managed memory."""

    def acquire_buffers(self, segments: Iterable[Segment], stream: Stream | None) -> None: ...
    def release(self, segment: Segment) -> None: ...


def create_engine(name: str, machine: Machine, threads: int | None) -> Engine:
    if name == "interp":
        return Interpreter()
    if name == "packet":
        return PacketEngine(machine)
    return JitEngine(machine, threads)


class Context:
    def __init__(self, machine: Machine, engine: str, threads: int | None, max_cycles: int | None) -> None:
        self.machine = machine
        self._create_engine = functools.partial(create_engine, engine, machine, threads)
        self.engine = self._create_engine()
        self._spare_engines: list[Engine] = []
        self.max_cycles = min(max_cycles or NO_LIMIT, NO_LIMIT)
        self.buffers = Buffers(machine)
        self.planner = Planner(self.buffers)
        self.pager = Pager(self.buffers, self.planner.residency) if machine.can_page else None
        self.launches: list[LaunchRecord] = []
        self.timeline = Timeline(machine)
        self.loader = ModuleLoader(self.buffers, self.planner, self.free)
        self.copies = CopyScheduler(machine, self.timeline, self.pager)
        self.migrator: Migrator | None = None
        self.make_pause_handler: MakePauseHandler | None = None
        self.fault: DeviceFault | None = None
        self.observers: list[Observer] = []
        self.printed = bytearray()  # by kernels, since the host last waited for them
        self.has_launched_printf = False
        self.on_write: Callable[[Segment, int, int, tuple[Segment, int] | None], None] | None = None
        self.verifier: LaunchVerifier | None = None
        self.gpu = load_gpu()  # to compare with
        self._warned: set[str] = set()

    def raise_if_faulted(self) -> None:
        if self.fault:
            raise self.fault

    def free(self, segment: Segment) -> None:
        if self.migrator:
            self.migrator.release(segment)
        if self.pager:
            self.pager.release(segment)
        self.planner.release(segment)
        self.buffers.free(segment)

    @property
    def seconds(self) -> float:
        """The time at which all submitted work ends."""
        return self.timeline.end

    @property
    def offwafer_transfers(self) -> list[CopyRecord]:
        return [CopyRecord(*transfer) for transfer in self.pager.ports.transfers] if self.pager else []

    def build_statistics(self) -> dict[str, Any]:
        extra = {"gpu": self.gpu.name, "offwafer_transfers": [vars(transfer) for transfer in self.offwafer_transfers]}
        return build_statistics(self.machine, self.launches, self.copies.records, self.seconds) | extra

    def set_layout(self, segment: Segment, explicit_layout: ExplicitLayout) -> None:
        """Redistributing a buffer that already has a layout counts as a copy within the device."""
        if self.buffers.kinds[segment.number] == "pinned":
            raise CudaError(Code.cudaErrorInvalidValue, f"{segment.name} is the host's memory, and has no layout")
        machine = self.machine
        if cycles := self._time_cost(self.planner.set_explicit_layout(segment, explicit_layout)).cycles:
            seconds = machine.convert_to_seconds(
                cycles + machine.compute_launch_overhead(machine.width, machine.height)
            )
            start = self.timeline.schedule_work(None, Resource.MESH, seconds)
            self.copies.records.append(CopyRecord("on_device", segment.size, start, seconds))

    def invalidate_replicas(self, segment: Segment) -> None:
        """Called when the host has, or may have, written to `segment`."""
        self.planner.replicas.invalidate(segment)

    def record_write(self, segment: Segment, offset: int, size: int, source: tuple[Segment, int] | None = None) -> None:
        if self.on_write:
            self.on_write(segment, offset, size, source)

    def take_output(self) -> bytes:
        output = bytes(self.printed)
        self.printed = bytearray()
        return output

    def launch(
        self,
        module: Module,
        kernel: Kernel,
        grid: Shape,
        block: Shape,
        arguments: bytes,
        shared_bytes: int = 0,
        stream: Stream | None = None,
        is_cooperative: bool = True,
    ) -> None:
        """Raises CudaError if the launch is rejected. A device fault is stored in `fault`."""
        self.raise_if_faulted()
        check_configuration(self.machine, kernel, grid, block)
        program = self.loader.select_program(module, kernel, grid, block, arguments)
        check_residency(self.machine, program, grid)
        self.has_launched_printf |= program.uses_any("printf")
        data, variable_segments = self.loader.link_program(module, program)
        plan, moves = self.planner.plan_launch(LaunchRequest(program, grid, arguments, shared_bytes, data))
        if self.migrator:
            self.migrator.acquire_buffers(plan.buffers, stream)
        launch = Launch(
            program=program,
            grid=grid,
            arguments=arguments,
            shared_bytes=shared_bytes,
            block_placement=plan.thread_map.block_placement,
            shared_owners=plan.shared_owners,
            memory=self.buffers.space,
            variable_segments=variable_segments,
            max_cycles=self.max_cycles,
            is_cooperative=is_cooperative,
        )
        if self.make_pause_handler and program.has_synchronizing_global_accesses:
            launch.on_pause = self.make_pause_handler(launch, functools.partial(self._suspend_launch, plan))
            launch.starts_with_short_slice = "pinned" in self.buffers.kinds.values()
        data_movement = self.planner.stage_launch(plan, moves)
        if data_movement is not NO_DATA_MOVEMENT and data_movement.cycles:
            data_movement = data_movement.retime(self._time_cost)
        self._run_launch(launch, plan, data_movement, stream)

    @contextlib.contextmanager
    def _suspend_launch(self, plan: LaunchPlan) -> Generator[None]:
        """Another launch needs an engine of its own, and must not use this one's replicas."""
        space = self.buffers.space
        engine = self.engine
        self.engine = self._spare_engines.pop() if self._spare_engines else self._create_engine()
        for local_copies in plan.replication.nearby:
            space.set_local_copies(local_copies.segment, None)
        try:
            yield
        finally:
            for local_copies in plan.replication.nearby:
                space.set_local_copies(local_copies.segment, local_copies)
            self._spare_engines.append(self.engine)
            self.engine = engine

    def _time_cost(self, cost: Cost) -> Cost:
        engine = self.engine
        return cost.timed_by(
            engine.simulate_stores if isinstance(engine, StoreBatchSimulator) else lambda batch: batch.cycles
        )

    def _simulate_launch(self, launch: Launch, plan: LaunchPlan) -> Outcome:
        has_succeeded = False
        try:
            for observer in self.observers:
                observer.before_launch(launch)
            if self.verifier:
                outcome = self.verifier.run(self.engine, launch, self.buffers)
            else:
                outcome = self.engine.run(launch)
            has_succeeded = outcome.fault is None
            return outcome
        finally:
            self.planner.finish_launch(plan, has_succeeded)

    def _add_paging(
        self, plan: LaunchPlan, counters: Counters, data_movement: DataMovementCost, stream: Stream | None
    ) -> DataMovementCost:
        """Returns `data_movement` with the cost of off-wafer memory added."""
        assert self.pager
        if not self.planner.residency.is_paged:
            self.pager.record_resident_launch(plan)
            return data_movement
        machine = self.machine
        begin = self.timeline.get_next_start(stream, Resource.MESH)
        start = begin + machine.convert_to_seconds(
            machine.compute_launch_overhead(*plan.thread_map.block_placement.extent)
        )
        end = start + machine.convert_to_seconds(compute_launch_cycles(machine, counters, data_movement))
        attributions = attribute_traffic(plan.decisions, counters.instruction_counters, ())
        return data_movement.add_paging(self.pager.page_launch(plan, attributions, LaunchTimes(begin, start, end)))

    def _run_launch(
        self, launch: Launch, plan: LaunchPlan, data_movement: DataMovementCost, stream: Stream | None
    ) -> None:
        outcome = self._simulate_launch(launch, plan)
        if outcome.printed:
            self.printed += outcome.output
        counters = outcome.counters
        if outcome.fault:
            counters = counters.from_fault(outcome.fault.cycle)
        program = launch.program
        if outcome.warning and program.kernel.name not in self._warned:
            self._warned.add(program.kernel.name)
            warn(f"meshrun: warning: {program.kernel.name}: {outcome.warning}")
        if self.pager:
            data_movement = self._add_paging(plan, counters, data_movement, stream)
        machine = self.machine
        overhead = machine.compute_launch_overhead(*launch.block_placement.extent)
        seconds = machine.convert_to_seconds(overhead + compute_launch_cycles(machine, counters, data_movement))
        start = self.timeline.schedule_work(stream, Resource.MESH, seconds)
        record = LaunchRecord(
            kernel=program.kernel.name,
            grid=launch.grid,
            block=program.placement.block,
            start_seconds=start + machine.convert_to_seconds(overhead),
            pes_used=launch.pe_count,
            sram_bytes=data_movement.paging.sram_bytes or plan.sram_bytes,
            faulted=outcome.fault is not None,
            overhead_cycles=overhead,
            _machine=machine,
            _counters=counters,
            _data_movement=data_movement,
            _gpu=self.gpu,
            _decisions=plan.decisions,
        )
        self.launches.append(record)
        findings = [observer.after_launch(launch, record) for observer in self.observers]
        if outcome.fault:
            self.fault = describe_fault(launch, outcome.fault)
        else:
            self.fault = next(filter(None, findings), None)
