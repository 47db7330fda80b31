"""The running set of lanes: its registers, its clock, and how it yields to other lanes.

While lanes run, their values stay in host registers, also across basic blocks. Lanes that stop save what has changed to
the group's state, with their resume point. They resume at a label that loads all live values.
"""

from collections.abc import Callable

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.analysis.control_flow import BasicBlock, KnownValue, ResumePoint
from meshcc.sim.jit.codegen.arithmetic import decode_bits, encode_bits
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.queues import ReceiveEndpoint, SendEndpoint
from meshcc.sim.jit.state.layout import COUNTS_OFFSET, WAITS_OFFSET, ConvergenceState
from meshcc.sim.jit.state.structs import SPECIAL_REGISTER_FIELDS, THREAD_INDEX_FIELDS, BlockField, WorkerField
from meshcc.sim.launch import WAITS
from meshcc.sim.llvm.values import I1, I16, I32, I64, LANES, MASK, V32, V64, Value, Variable
from meshcc.sim.probes import Event
from meshcc.sim.target.instruction import REGISTER_COUNT, STACK_POINTER, ZERO_REGISTER, CounterKind, count_registers

NO_RESUME_POINT = 0xFFFF
FUEL = 1024  # backward branches until a group yields to the others


class Lanes:
    def __init__(self, scope: CodegenContext) -> None:
        self.scope = scope
        self.code = scope.code
        self.plan = scope.plan
        self.cfg = scope.plan.cfg
        code = self.code
        self.running = code.create_variable(MASK)
        self.waiting = code.create_variable(MASK, scope.get_lanes("runnable"))  # able to run, and not yet tried
        self.next_point = code.create_variable(I16)  # the lowest point among them
        self.fuel = code.create_variable(I32, FUEL)
        self.work = code.create_variable(I64, 0)
        self.split = code.create_variable(I1, 0)
        # The cycle in which pending loads complete. Only the time bound can stop lanes between a load and its `wait`.
        self.replies = (
            scope.get_group_field("replies") if self.plan.keeps_order else code.create_variable(self.plan.time, 0)
        )
        self.schedule = code.create_label()
        self.leave = code.create_label()
        self.labels = {point: code.create_label() for point in self.cfg.resume_points if point[0] in self.cfg.known}
        # For lanes that have their values.
        self._fallthrough_labels = {start: code.create_label() for start in self.cfg.blocks}
        self._cells = [code.create_variable(V32) for _ in range(REGISTER_COUNT)]
        self._clock = code.create_variable(self.plan.time)
        self._cycles = 0  # spent, and not yet added to the clock
        self._changed: set[int] = set()
        self._typed: dict[tuple[tuple[int, ...], str], Value] = {}
        self._block = BasicBlock([0])
        self.address = 0

    @property
    def mask(self) -> Value:
        return self.running.get()

    @property
    def current_address(self) -> Value:
        return self.code.constant(I64, self.address)

    @property
    def block_start(self) -> int:
        return self._block.addresses[0]

    def get_receiver(self, channel_index: int, receive_port: int | Value) -> ReceiveEndpoint:
        return ReceiveEndpoint(self.scope, channel_index, receive_port)

    def get_sender(self, channel_index: int) -> SendEndpoint:
        return SendEndpoint(self.scope, channel_index)

    # Registers.

    def materialize_value(self, known: KnownValue) -> Value:
        """Returns a scalar, except for a thread index."""
        kind, number = known
        scope = self.scope
        if kind == "li":
            return self.code.constant(I32, number)
        if kind == "special":
            field = SPECIAL_REGISTER_FIELDS[number]
            if isinstance(field, BlockField):
                return scope.get_block_field(field).get().zext(I32)
            return scope.load_per_thread(field) if field in THREAD_INDEX_FIELDS else scope.load_field(field).zext(I32)
        words = scope.load_field(WorkerField.ARGUMENTS if kind == "param" else WorkerField.VARIABLE_SEGMENTS)
        return words.at(number, 4).load(I32)

    def read_scalar_or_vector(self, register: int) -> Value:
        """Returns a scalar if `register` is known to be the same in all lanes."""
        known = self.cfg.known[self.address].get(register)
        return self.materialize_value(known) if known else self._cells[register].get()

    def read_register(self, register: int) -> Value:
        return self.read_scalar_or_vector(register).splat()

    def read_operand(self, registers: tuple[int, ...], number_format: str) -> Value:
        if (registers, number_format) in self._typed:
            return self._typed[registers, number_format]
        bits = self.read_register(registers[0])
        if len(registers) == 2:
            order = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
            bits = bits.shuffle(self.read_register(registers[1]), order).bitcast(V64)
        return decode_bits(bits, number_format)

    def read_sources(self) -> list[Value]:
        op = self.cfg.ops[self.address]
        values = list[Value]()
        position = 0
        for number_format in op.instruction.sources:
            end = position + count_registers(number_format)
            values.append(self.read_operand(op.sources[position:end], number_format))
            position = end
        return values

    def write_result(self, value: Value, registers: tuple[int, ...] | None = None) -> None:
        """A float is cached as a float, so that a chain of float operations skips `encode_bits`."""
        if registers is None:
            registers = self.cfg.ops[self.address].results
        bits = encode_bits(value, any_nan=self.cfg.payload_sensitive_registers[self.address].isdisjoint(registers))
        self._typed = {
            (cached_registers, kind): typed
            for (cached_registers, kind), typed in self._typed.items()
            if set(cached_registers).isdisjoint(registers)
        }
        for position, register in enumerate(registers):
            if register != ZERO_REGISTER:
                self._cells[register].set((bits >> 32 if position else bits).zext(I32))
                self._changed.add(register)
        if value.type.kind == "f" and ZERO_REGISTER not in registers and len(set(registers)) == len(registers):
            self._typed[registers, f"f{value.type.bits}"] = value

    @property
    def stack_pointer(self) -> Value:
        return self.read_register(STACK_POINTER)

    # Time.

    @property
    def clock(self) -> Value:
        self.flush_clock()
        return self._clock.get()

    def flush_clock(self) -> None:
        """Adds the pending cycles. It must precede a branch, or only one successor would have them."""
        if self._cycles:
            self._clock.add(self._cycles)
            self._cycles = 0

    def spend_cycles(self, cycles: int) -> None:
        self._cycles += cycles

    def advance_clock(self, cycles: Value) -> None:
        self._clock.set(self.clock + cycles)

    def set_clock(self, clock: Value) -> None:
        self.flush_clock()
        self._clock.set(clock)

    @property
    def latest_clock(self) -> Value:
        """The later of the thread's clock and that of its asynchronous vectors. A fault is reported at it."""
        if self.plan.program.has_async_vectors:
            return self.clock.max(self.scope.get_group_field("stream_end").get())
        return self.clock

    def stall_until(self, kind: str, until: Value, lanes: Value | None = None) -> None:
        """Advances the clock to `until`, which must be zero or in the past for lanes that do not wait."""
        scope = self.scope
        before = self.clock
        after = before.max(until)
        if lanes is not None:
            after = lanes.select(after, before)
        self._clock.set(after)
        # The wait for channels is what is left of the threads' lifetimes, so the hot path need not count it.
        if kind != "channel" or self.plan.options.profile:
            waited = self.mask.select(after - before, 0).zext(I64)
            if kind != "channel":
                Variable(scope.worker.at(WAITS_OFFSET + LANES * WAITS.index(kind), 8), V64).add(waited)
            if self.plan.options.profile:
                scope.get_group_field("waited").add(waited)
                self._get_profile_counter("waited").add(waited.reduce("add"))
        if Event.WAIT in self.plan.options.events:
            scope.log_event(
                Event.WAIT, self.mask & (after > before), self.current_address, before, scope.to_absolute_cycle(after)
            )

    def _get_profile_counter(self, name: str) -> Variable:
        return Variable(self.scope.get_profile_array(name).at(self.plan.program.op_indices[self.address], 8), I64)

    def count_hops(self, word_hops: Value) -> None:
        """Counts word-hops on the dynamic network."""
        self.scope.get_instruction_counter(self.plan.counter_layout.get_hops_index(self.address)).add(word_hops)
        self.profile_hops(word_hops)

    def profile_hops(self, word_hops: Value) -> None:
        if self.plan.options.profile:
            self._get_profile_counter("word_hops").add(word_hops)

    def get_counter(self, row: int) -> Variable:
        """Returns the execution counter of a row of `Program.work`."""
        return Variable(self.scope.worker.at(COUNTS_OFFSET + self.plan.counter_by_row[row], 8), I64)

    def add_count(self, counter_kind: CounterKind, count: Value) -> None:
        self.get_counter(self.plan.program.get_work_row(self.address, counter_kind)).add(count)

    def count_executions(self, row: int, lanes: Value, work: int) -> None:
        self.get_counter(row).add(lanes.count_lanes())
        self.work.add(work)

    def fault_lanes(self, lanes: Value, cause: FaultCause, *details: Value) -> None:
        clock = self.latest_clock
        with self.code.if_then(lanes.any(), unlikely=True):
            self.scope.fault_lanes(lanes, cause, self.current_address, clock, *details)
            self.running.set(self.mask & ~lanes)

    def fault_unless(self, is_valid: Value, cause: FaultCause, *details: Value) -> None:
        """Faults the running lanes in which `is_valid` is false."""
        self.fault_lanes(self.mask & ~is_valid, cause, *details)

    def check_cycle_limit(self, lanes: Value) -> None:
        clock = self.latest_clock
        is_over_limit = lanes & (clock >= self.scope.get_block_field(BlockField.CYCLE_LIMIT).get().zext(clock.type))
        with self.code.if_then(is_over_limit.any(), unlikely=True):
            self.scope.fault_lanes(is_over_limit, FaultCause.CYCLE_LIMIT, self.current_address, clock)
            self.running.set(self.mask & ~is_over_limit)

    # Suspension and resumption.

    def begin_block(self, block: BasicBlock) -> None:
        self._block = block
        self.address = block.addresses[0]
        self._changed = set(self.cfg.dirty_registers[self.address])
        self._typed.clear()
        self.code.start_block(self.labels[self.address, False])
        self._restore_state()
        self.code.start_block(self._fallthrough_labels[self.address])
        if self.plan.options.lockstep and self.plan.regions.is_entry(self.address):
            self._request_lockstep()

    def _request_lockstep(self) -> None:
        backoff = self.scope.get_group_field("lockstep.rest")
        with self.code.if_then((~self.mask).none()):
            with self.code.if_then(backoff.get().eq(0), unlikely=True):
                self.suspend_lanes(self.mask, inside=False)
                self.scope.get_group_field("lockstep.standing").set(ConvergenceState.REQUESTED)
                self.code.jump(self.leave)
            backoff.add(-1)

    def _restore_state(self) -> None:
        """Loads all that is live; LLVM drops the loads that the rest of the block does not need."""
        for register in self.cfg.live[self.address]:
            self._cells[register].set(self.scope.get_group_field(f"r{register}").get())
        self._clock.set(self.scope.get_group_field("clock").get())

    def save_state(self, lanes: Value, live: frozenset[int]) -> None:
        for register in sorted(self._changed & live):
            self.scope.get_group_field(f"r{register}").set(self._cells[register].get(), lanes)
        self.scope.get_group_field("clock").set(self.clock, lanes)

    def end_block(self) -> None:
        self.save_state(self.mask, self.cfg.live_out[self.block_start])

    def add_resume_point(self, inside: bool, on_return: Callable[[], None] = lambda: None) -> None:
        """Lets lanes resume in the middle of a basic block."""
        if inside or self.address != self.block_start:
            merge = self.code.create_label()
            self.flush_clock()
            self._typed.clear()
            self.code.jump(merge)
            self.code.start_block(self.labels[self.address, inside])
            self._restore_state()
            on_return()
            self.code.start_block(merge)

    def set_resume_point(self, lanes: Value, point: ResumePoint) -> None:
        self.scope.get_group_field("point").set(self.cfg.resume_points[point], lanes)

    def suspend_lanes(self, lanes: Value, inside: bool) -> None:
        self.save_state(lanes, self.cfg.live[self.address])
        self.set_resume_point(lanes, (self.address, inside))

    def sleep_until(self, sleepers: Value, due: Value) -> None:
        """Suspends `sleepers` before the instruction, until the time bound reaches `due`. The rest continue."""
        self.flush_clock()
        with self.code.if_then(sleepers.any()):
            self.suspend_lanes(sleepers, inside=False)
            self.scope.get_group_field("due").set(due, sleepers)
            self.scope.move_lanes(sleepers, "runnable", "asleep")
            self.running.set(self.mask & ~sleepers)
            self.code.jump_if(self.mask.none(), self.schedule)

    def defer_lanes(self, lanes: Value, target: int) -> None:
        """Leaves `lanes` at the start of block `target`, to run after those at lower addresses."""
        point = (target, False)
        self.save_state(lanes, self.cfg.live[target])
        self.set_resume_point(lanes, point)
        self.waiting.set(self.waiting.get() | lanes)
        self.next_point.set(self.next_point.get().apply_intrinsic("umin", self.cfg.resume_points[point]))

    def jump_to(self, target: int) -> None:
        """Continues at block `target`, unless other lanes wait at or before it."""
        code = self.code
        point = (target, False)
        self.flush_clock()
        if target <= self.address:
            self.fuel.add(-1)
            with code.if_then(self.fuel.get() < 0, unlikely=True):
                self.save_state(self.mask, self.cfg.live[target])
                self.set_resume_point(self.mask, point)
                code.jump(self.leave)
        with code.if_then(self.next_point.get().compare("ule", self.cfg.resume_points[point]), unlikely=True):
            self.defer_lanes(self.mask, target)
            code.jump(self.schedule)
        if self.cfg.saves_on_edge(self.block_start, target):
            self.save_state(self.mask, self.cfg.live[target])
        code.jump(self._fallthrough_labels[target])

    def charge_branch(self, taken: Value, target: int) -> None:
        program = self.plan.program
        op = self.cfg.ops[self.address]
        if target <= self.address:
            self.check_cycle_limit(self.mask & taken)
        self.spend_cycles(program.get_base_cycles(op))
        if penalty := program.get_branch_penalty(op):
            self.advance_clock(taken.zext(self.plan.time) * penalty)
            self.add_count(CounterKind.CYCLES, (self.mask & taken).count_lanes() * penalty)
        self.flush_clock()

    def branch_lanes(self, condition: Value, target: int, next_address: int) -> None:
        """Splits the lanes by `condition`. Those that go to the lower address run first."""
        self.charge_branch(condition, target)
        taking = {target: self.mask & condition, next_address: self.mask & ~condition}
        first, second = sorted(taking)
        early = taking[first]
        is_over_limit = taking[second]
        with self.code.if_then(early.none()):
            self.jump_to(second)
        with self.code.if_then(is_over_limit.any()):
            self.defer_lanes(is_over_limit, second)
            self.running.set(early)
        self.jump_to(first)

    def resume_from_state(self, target: int) -> None:
        """Jumps with lanes that have no values in host registers."""
        self.set_resume_point(self.mask, (target, False))
        self.waiting.set(self.waiting.get() | self.mask)
        self.code.jump(self.schedule)

    def waits_as_group(self, waits_on_own_group: Value) -> Value:
        """Whether the whole group should wait with its blocked lanes, and so stay converged.

        It should not if they wait for its other lanes, or if it has waited and the block made no progress.
        """
        return ~waits_on_own_group & self.scope.get_block_field(BlockField.FORCE_SPLIT).get().eq(0)

    def suspend_blocked(
        self, blocked: Value, waits_on_own_group: Value, inside: bool = False, split_first: bool = False
    ) -> None:
        """Suspends the `blocked` lanes, and continues with the rest unless the group waits as a whole."""
        code = self.code
        unblocked = self.mask & ~blocked
        patient = self.waits_as_group(waits_on_own_group)
        if split_first:
            patient &= unblocked.none()
        self.suspend_lanes(patient.select(self.mask, blocked), inside)
        code.jump_if(patient, self.leave)
        self.split.set(1)
        code.jump_if(unblocked.none(), self.schedule)
        self.running.set(unblocked)
