"""A second translation of a program's loops, for groups whose 16 lanes all run the same instruction.

Such a group is in lockstep, and needs neither masks nor scheduling. It keeps its resume point, its scalars (see
analysis/regions.py) and its word counts (see lockstep_endpoints.py) once rather than per lane, mostly in one cache
line. Each lane still has its own clock, so no result or counter depends on whether a group was in lockstep.

A divergent group requests lockstep when all its lanes reach a region entry, and enters it if its scalars and endpoints
are uniform. It diverges when its lanes branch differently, fault or wait for each other, and when it leaves the region.
It then writes back the state that it kept once. After a short stay it backs off: it skips some entries.
"""

from collections.abc import Callable
from functools import partial

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.analysis.control_flow import BasicBlock, ResumePoint
from meshcc.sim.jit.analysis.regions import LockstepRegion, is_scalar
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.lockstep_endpoints import LockstepReceiver, LockstepSender
from meshcc.sim.jit.codegen.queues import ReceiveEndpoint, SendEndpoint
from meshcc.sim.jit.state.layout import ConvergenceState
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I1, I16, I32, I64, MASK, Value
from meshcc.sim.target.instruction import REGISTER_COUNT, ZERO_REGISTER

SHORT_STAY_INSTRUCTIONS = 100
BACKOFF_ENTRIES = 16


def is_uniform(vector: Value) -> Value:
    return vector.ne(vector.lane(0)).none()


def enter_lockstep(scope: CodegenContext) -> None:
    """Handles a group's request: it ends up in lockstep, or backs off."""
    code = scope.code
    plan = scope.plan
    regions = plan.regions
    point = scope.get_group_field("point").get().lane(0)
    is_converged = code.create_variable(I1, 0)
    cases: dict[int, str] = {}
    choice = code.create_label()
    done = code.create_label()
    code.jump(choice)
    for region in regions.all:
        endpoints_label = code.create_label()
        for start in region.entry_blocks:
            code.start_block(cases.setdefault(plan.cfg.resume_points[start, False], code.create_label()))
            for register in regions.list_live_scalars(start):
                lanes = scope.get_group_field(f"r{register}").get()
                code.jump_if(~is_uniform(lanes), done)
                scope.get_group_field(f"lockstep.r{register}").set(lanes.lane(0))
            code.jump(endpoints_label)
        code.start_block(endpoints_label)
        for channel_index in region.send_channels:
            code.jump_if(~LockstepSender(scope, channel_index).enter_lockstep(), done)
        for channel_index, receive_port in region.receive_ports:
            code.jump_if(~LockstepReceiver(scope, channel_index, receive_port).enter_lockstep(), done)
        is_converged.set(1)
        code.jump(done)
    code.start_block(choice)
    code.switch(point, cases, done)
    code.start_block(done)
    scope.get_group_field("lockstep.standing").set(
        is_converged.get().select(point + ConvergenceState.AT_POINT, ConvergenceState.DIVERGENT)
    )
    scope.get_group_field("lockstep.rest").set(BACKOFF_ENTRIES)
    scope.get_group_field("lockstep.stay").set(0)


def _write_back(region: LockstepRegion, scope: CodegenContext, stay: Value) -> None:
    for channel_index, receive_port in region.receive_ports:
        LockstepReceiver(scope, channel_index, receive_port).leave_lockstep()
    if scope.plan.program.uses_any("stream"):
        scope.get_group_field("elements").set(scope.get_group_field("lockstep.elements").get())
    scope.get_worker_field(WorkerField.WORK_IN_LOCKSTEP).add(stay)
    scope.get_group_field("lockstep.standing").set(ConvergenceState.DIVERGENT)
    scope.get_group_field("lockstep.rest").set(
        stay.ult(SHORT_STAY_INSTRUCTIONS).select(scope.code.constant(I16, BACKOFF_ENTRIES), 0)
    )


class LockstepLanes(Lanes):
    """A fault can remove lanes from the mask. The group then diverges at its next resume point."""

    def __init__(self, scope: CodegenContext) -> None:
        super().__init__(scope)
        self.regions = scope.plan.regions
        self.entries: dict[int, str] = {}  # the label of each convergence state
        self._scalar_cells = [self.code.create_variable(I32) for _ in range(REGISTER_COUNT)]
        self._scalars: set[int] = set()

    @property
    def _region(self) -> LockstepRegion:
        return self.regions.by_block[self.block_start]

    def get_receiver(self, channel_index: int, receive_port: int | Value) -> ReceiveEndpoint:
        if isinstance(receive_port, int) and (channel_index, receive_port) in self._region.receive_ports:
            return LockstepReceiver(self.scope, channel_index, receive_port)
        return super().get_receiver(channel_index, receive_port)  # only its `exists` is used

    def get_sender(self, channel_index: int) -> SendEndpoint:
        if channel_index in self._region.send_channels:
            return LockstepSender(self.scope, channel_index)
        return super().get_sender(channel_index)

    # Registers.

    def read_scalar_or_vector(self, register: int) -> Value:
        if register in self._scalars and register not in self.cfg.known[self.address]:
            return self._scalar_cells[register].get()
        return super().read_scalar_or_vector(register)

    def read_sources(self) -> list[Value]:
        op = self.cfg.ops[self.address]
        if is_scalar(op, self._scalars):
            return [self.read_scalar_or_vector(register) for register in op.sources]
        return super().read_sources()

    def write_result(self, value: Value, registers: tuple[int, ...] | None = None) -> None:
        op = self.cfg.ops[self.address]
        results = set(op.results) - {ZERO_REGISTER}
        stays_scalar = is_scalar(op, self._scalars)
        super().write_result(value.splat(), registers)
        self._scalars -= results
        if stays_scalar:
            self._scalars |= results
            for register in results:
                self._scalar_cells[register].set(value)

    def _broadcast_scalars(self, registers: set[int]) -> None:
        for register in sorted(self._scalars & registers):
            self._cells[register].set(self._scalar_cells[register].get())

    # Faults.

    def fault_unless(self, is_valid: Value, cause: FaultCause, *details: Value) -> None:
        if is_valid.type.lanes:
            super().fault_unless(is_valid, cause, *details)
            return
        clock = self.latest_clock
        with self.code.if_then(~is_valid, unlikely=True):
            self.scope.fault_lanes(self.mask, cause, self.current_address, clock, *details)
            self._diverge_group()

    def _is_full(self, lanes: Value) -> Value:
        return (~lanes).none()

    # Suspension and resumption.

    def begin_block(self, block: BasicBlock) -> None:
        self._block = block
        self.address = block.addresses[0]
        self._changed = set(self._region.written)
        self._scalars = set(self.regions.scalars[self.address])
        self._typed.clear()
        self._resume_at((self.address, False))
        self.code.start_block(self._fallthrough_labels[self.address])
        self.running.set(1)

    def _resume_at(self, point: ResumePoint) -> None:
        self.code.start_block(self.labels[point])
        self.entries[self.cfg.resume_points[point] + ConvergenceState.AT_POINT] = self.labels[point]
        self._restore_state()
        for register in self.regions.list_live_scalars(self.address):
            self._scalar_cells[register].set(self.scope.get_group_field(f"lockstep.r{register}").get())

    def add_resume_point(self, inside: bool, on_return: Callable[[], None] = lambda: None) -> None:
        if not inside and self.address == self.block_start:
            return
        merge = self.code.create_label()
        self.flush_clock()
        self._typed.clear()
        self.diverge_if(~self._is_full(self.mask), (self.address, inside))
        self.code.jump(merge)
        self._resume_at((self.address, inside))
        self.code.start_block(merge)
        self.running.set(1)

    def _wait_at(self, point: ResumePoint) -> None:
        """Yields to other groups, and stays in lockstep."""
        scope = self.scope
        address, _ = point
        scalars = self.regions.scalars[address]
        for register in sorted(self._changed & self.cfg.live[address]):
            if register in scalars:
                scope.get_group_field(f"lockstep.r{register}").set(self._scalar_cells[register].get())
            else:
                scope.get_group_field(f"r{register}").set(self._cells[register].get())
        scope.get_group_field("clock").set(self.clock)
        scope.get_group_field("lockstep.standing").set(self.cfg.resume_points[point] + ConvergenceState.AT_POINT)
        scope.get_group_field("lockstep.stay").add(self.work.get().zext(I32))
        self.code.jump(self.leave)

    def _diverge_group(self, lanes_by_point: dict[ResumePoint, Value] | None = None) -> None:
        """Leaves lockstep, with lanes at each point of `lanes_by_point`."""
        region = self._region
        if lanes_by_point:
            live = frozenset[int]().union(*(self.cfg.live[address] for address, _ in lanes_by_point))
            self._broadcast_scalars(self._changed & live)
            self.save_state(self.mask, live)
            for point, lanes in lanes_by_point.items():
                self.set_resume_point(lanes, point)
        stay = self.scope.get_group_field("lockstep.stay").get().zext(I64) + self.work.get()
        self.scope.call(f"write_out.{region.number}", partial(_write_back, region), stay)
        self.code.jump(self.leave)

    def diverge_if(self, condition: Value, point: ResumePoint) -> None:
        self.flush_clock()
        with self.code.if_then(condition, unlikely=True):
            self._diverge_group({point: self.mask})

    def jump_to(self, target: int) -> None:
        point = (target, False)
        self.flush_clock()
        if target not in self._region.blocks:
            self._diverge_group({point: self.mask})
            return
        self.diverge_if(~self._is_full(self.mask), point)
        self._broadcast_scalars(set(self.cfg.live[target] - self.regions.scalars[target]))
        if target <= self.address:
            self.fuel.add(-1)
            with self.code.if_then(self.fuel.get() < 0, unlikely=True):
                self._wait_at(point)
        self.code.jump(self._fallthrough_labels[target])

    def branch_lanes(self, condition: Value, target: int, next_address: int) -> None:
        code = self.code
        if condition.type.lanes:
            with code.if_then(condition.any() & ~self._is_full(condition), unlikely=True):
                self.charge_branch(condition, target)
                self._diverge_group({(next_address, False): self.mask, (target, False): self.mask & condition})
            condition = condition.any()
        with code.if_then(condition):
            self.charge_branch(code.constant(MASK, 1), target)
            self.jump_to(target)
        self.charge_branch(code.constant(MASK, 0), target)
        self.jump_to(next_address)

    def suspend_blocked(
        self, blocked: Value, waits_on_own_group: Value, inside: bool = False, split_first: bool = False
    ) -> None:
        point = (self.address, inside)
        self.diverge_if(~self.waits_as_group(waits_on_own_group), point)
        self._wait_at(point)
