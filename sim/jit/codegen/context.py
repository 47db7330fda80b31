"""The code generator's access to the state of a worker, a block and a group of lanes."""

from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.analysis.lane_tables import Table
from meshcc.sim.jit.state.layout import CallbackReason, TranslationPlan
from meshcc.sim.jit.state.structs import BlockField, ControlField, WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import I1, I32, I64, LANES, MASK, PTR, V32, V64, Operand, Value, Variable
from meshcc.sim.probes import EVENT_COLUMNS, TIME_EVENTS, Event
from meshcc.sim.target.coords import unpack_coord

PROFILE_FIELDS = ("waited", "word_hops", "alive_map", "waited_map")


@dataclass(frozen=True)
class CodegenContext:
    plan: TranslationPlan
    code: FunctionBuilder
    worker: Value
    block_state: Value
    group: Value  # its number, as an i64

    def call(
        self, name: str, body: Callable[..., Sequence[Value] | None], *arguments: Value, inline: bool = False
    ) -> list[Value]:
        """Calls `body(scope, *arguments)` as a helper function, which is emitted once for each name."""

        def emit_body(
            code: FunctionBuilder, worker: Value, block_state: Value, group: Value, *rest: Value
        ) -> Sequence[Value] | None:
            return body(CodegenContext(self.plan, code, worker, block_state, group), *rest)

        if inline:
            return list(body(self, *arguments) or ())
        return self.code.call(name, emit_body, self.worker, self.block_state, self.group, *arguments)

    def with_group(self, group: Value) -> CodegenContext:
        return replace(self, group=group)

    def with_block_state(self, block_state: Value) -> CodegenContext:
        return replace(self, block_state=block_state)

    # Fields.

    def get_worker_field(self, field: WorkerField) -> Variable:
        return Variable(self.worker.at(field, 8), field.type)

    def get_instruction_counter(self, position: int) -> Variable:
        return Variable(self.worker.at(self.plan.counters_offset + position, 8), I64)

    def load_field(self, field: WorkerField) -> Value:
        return self.get_worker_field(field).get()

    def load_control(self, field: ControlField) -> Value:
        return self.code.emit(I64, f"load volatile i64, {self.load_field(WorkerField.CONTROL).at(field, 8)}")

    def get_block_field(self, field: BlockField) -> Variable:
        return Variable(self.block_state.at(field, 8), field.type)

    def get_queue_array(self, name: str) -> Value:
        return self.block_state.at(self.plan.queues[name].offset)

    def get_group_field(self, name: str, row: int = 0) -> Variable:
        offset, kind = self.plan.group[name]
        group = self.block_state.at(self.group, self.plan.group_bytes)
        return Variable(group.at(self.plan.groups_offset + offset + row * kind.size), kind)

    def get_lanes(self, name: str) -> Value:
        return self.get_group_field(name).get().bitcast(MASK)

    def move_lanes(self, lanes: Value, source: str | None, target: str | None) -> None:
        """Moves `lanes` from the group's mask `source` to its mask `target`."""
        if source:
            self.get_group_field(source).set(self.get_group_field(source).get() & ~lanes.bits)
        if target:
            self.get_group_field(target).set(self.get_group_field(target).get() | lanes.bits)

    # Lanes.

    @property
    def first_thread(self) -> Value:
        return (self.group * LANES).zext(I32)

    @property
    def threads(self) -> Value:
        return self.code.lanes + self.first_thread

    def load_per_thread(self, field: WorkerField) -> Value:
        return self.load_field(field).at(self.group, V32.size).load(V32)

    @property
    def coords(self) -> Value:
        return self.locate_lanes(
            self.get_block_field(BlockField.REGION).get(), self.get_block_field(BlockField.ORIGIN).get().zext(I32)
        )

    def locate_lanes(self, region: Value, origin: Value) -> Value:
        if self.plan.options.has_per_thread_coords:
            count = self.plan.program.thread_count
            first = region * count + self.first_thread.zext(I64)
            return self.load_field(WorkerField.PER_THREAD_COORDS).at(first, 4).load(V32, self.threads < count)
        return self.load_per_thread(WorkerField.COORDS) + origin

    def compute_pe_numbers(self, coords: Value) -> Value:
        x, y = unpack_coord(coords)
        return y * self.plan.program.machine.width + x

    def lookup(self, axis: int, table: Table, row: Value | int = 0) -> Value:
        """Reads a channel table. A vector `row` must be within the table for every lane."""
        uniform = {table.uniform[row]} if isinstance(row, int) else set(table.uniform)
        if len(uniform) == 1 and (number := uniform.pop()) is not None:
            return self.code.constant(V32, number)
        layout = self.plan.channel_tables.axes[axis]
        tables = self.load_field(WorkerField.TABLES)
        start = tables.at(table.offset).at(tables.at(layout.starts).at(self.group, 4).load(I32), 4)
        pitch = len(layout.positions)
        if isinstance(row, int) or not row.type.lanes:
            return start.at(row, 4 * pitch).load(V32)
        return self.load_runs(start, row * pitch + self.code.lanes, self.code.constant(MASK, 1))

    def load_runs(self, array: Value, index: Value, mask: Value) -> Value:
        """Gathers words, with one vector load for each run of lanes whose indices are consecutive."""
        result = self.code.create_variable(V32, 0)
        with self.code.for_each_uniform_subset(mask, index - self.code.lanes) as (run, (base,)):
            result.set(result.get() | array.at(base, 4).load(V32, run))
        return result.get()

    def store_runs(self, array: Value, index: Value, value: Value, mask: Value) -> None:
        with self.code.for_each_uniform_subset(mask, index - self.code.lanes) as (run, (base,)):
            array.at(base, 4).store(value, run)

    def to_absolute_cycle(self, clock: Value) -> Value:
        return clock.zext(I64) + self.get_block_field(BlockField.START_CYCLE).get()

    def to_block_clock(self, cycle: Value) -> Value:
        """Converts a cycle of the launch to this block's clock. A cycle before the block's start gives 0."""
        return (cycle - self.get_block_field(BlockField.START_CYCLE).get()).max(0).zext(self.plan.time)

    def call_pointer(self, field: WorkerField, *arguments: Value) -> None:
        """Calls the C function that a field points to."""
        self.code.emit_statement(f"call void {self.load_field(field).name}({', '.join(map(str, arguments))})")

    # Reports.

    def fault_lanes(self, lanes: Value, cause: FaultCause, address: Value, clock: Value, *details: Value) -> None:
        """Stops `lanes` permanently. The rest continue, since one of them may still fault in an earlier cycle."""
        code = self.code
        vectors = [detail.zext(I64).splat() for detail in details]
        zero = code.constant(V64, 0)
        value, detail, *_ = *vectors, zero, zero
        self.call("fault", _record_fault, lanes, code.constant(I64, cause), address, clock, value, detail)

    def log_event(self, event: Event, lanes: Value, address: Value, clock: Value, value: Operand = 0) -> None:
        if event in self.plan.options.events:
            code = self.code
            values = value.zext(I64).splat() if isinstance(value, Value) else code.constant(V64, value)
            if event in TIME_EVENTS:
                left, top, right, bottom = (
                    self.load_field(WorkerField.LOG_REGION).at(index, 4).load(I32) for index in range(4)
                )
                x, y = unpack_coord(self.coords)
                lanes &= (x >= left) & (x < right) & (y >= top) & (y < bottom)
            self.call(
                "log", _log_rows, lanes, code.constant(I64, event), address, self.to_absolute_cycle(clock), values
            )

    def call_back(self, request: CallbackReason, *arguments: Value) -> None:
        padding = [self.code.constant(I64, 0)] * (4 - len(arguments))
        self.call_pointer(
            WorkerField.CALLBACK, self.worker, self.block_state, self.code.constant(I64, request), *arguments, *padding
        )

    def get_profile_array(self, name: str) -> Value:
        return self.load_field(WorkerField.PROFILE).at(PROFILE_FIELDS.index(name), 8).load(PTR)


def _record_fault(
    scope: CodegenContext, lanes: Value, cause: Value, address: Value, clock: Value, value: Value, detail: Value
) -> None:
    code = scope.code
    scope.move_lanes(lanes, "runnable", "faulted")
    cycles = scope.to_absolute_cycle(clock)
    with code.for_each_lane(lanes) as lane:
        fault_fields = {
            WorkerField.FAULT_CAUSE: cause,
            WorkerField.FAULT_CYCLE: cycles.lane(lane),
            WorkerField.FAULT_BLOCK: scope.get_block_field(BlockField.INDEX).get(),
            WorkerField.FAULT_THREAD: scope.threads.lane(lane).zext(I64),
            WorkerField.FAULT_ADDRESS: address,
            WorkerField.FAULT_VALUE: value.lane(lane),
            WorkerField.FAULT_DETAIL: detail.lane(lane),
        }
        is_earlier = code.constant(I1, 0)
        # The last decides first.
        for field in (WorkerField.FAULT_THREAD, WorkerField.FAULT_BLOCK, WorkerField.FAULT_CYCLE):
            known = scope.load_field(field)
            is_earlier = (fault_fields[field] < known) | (fault_fields[field].eq(known) & is_earlier)
        is_first = scope.load_field(WorkerField.FAULT_CAUSE).eq(0)
        with code.if_then(is_first | is_earlier):
            for field, field_value in fault_fields.items():
                scope.get_worker_field(field).set(field_value)
            # Nothing later matters now, and this ends the loops that waited for the thread.
            limit = scope.load_field(WorkerField.CONTROL).at(ControlField.CYCLE_LIMIT, 8)
            code.emit(I64, f"atomicrmw min {limit}, {fault_fields[WorkerField.FAULT_CYCLE] + 1} monotonic")


def _log_rows(scope: CodegenContext, lanes: Value, event: Value, address: Value, cycles: Value, values: Value) -> None:
    code = scope.code
    used = scope.get_worker_field(WorkerField.LOG_USED)
    with code.if_then(used.get() + LANES > scope.load_field(WorkerField.LOG_CAPACITY), unlikely=True):
        scope.call_back(CallbackReason.DRAIN_LOG)
    with code.for_each_lane(lanes) as lane:
        row = scope.load_field(WorkerField.LOG).at(used.get(), 8 * EVENT_COLUMNS)
        thread = scope.threads.lane(lane).zext(I64)
        columns = (
            event,
            address,
            scope.get_block_field(BlockField.INDEX).get(),
            thread,
            cycles.lane(lane),
            values.lane(lane),
        )
        for column, value in enumerate(columns):
            row.at(column, 8).store(value)
        used.add(1)
