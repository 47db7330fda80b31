"""Translates loads, stores and atomics on shared and global memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from meshcc.sim.faults import FaultCause
from meshcc.sim.instruction_counters import POINTER_LIMIT
from meshcc.sim.jit.codegen import sram
from meshcc.sim.jit.codegen.access_routes import AccessRoutes
from meshcc.sim.jit.codegen.atomics import apply_atomics, defer_atomics
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.registered_memory import move_registered_data, translate_pointers
from meshcc.sim.jit.codegen.windows import load_through_window
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import F64, I32, I64, MASK, PTR, V32, V64, Type, Value, Variable
from meshcc.sim.memory import LOCAL_COPY_KINDS, SEGMENT_FIELDS
from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.probes import Event
from meshcc.sim.target.addresses import LOCAL_SEGMENT, SEGMENT_COUNT, SHARED_SEGMENT
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.encoding import Op


@dataclass(frozen=True)
class _Memory:
    """A buffer, or a block's shared memory."""

    is_shared: Value
    data: Value
    size: Value
    origin: Value  # the low word of a pointer to its first byte
    owners: Value  # a packed PE coordinate for each tile
    shift: Value  # from an offset to its tile, or -1 if that takes the fields of the row
    row: Value  # of the table of segments
    origin_coord: Value  # the packed coordinate that `owners` are relative to
    host_latency: Value
    timestamps: Value
    local_copy_kind: Value  # the index in LOCAL_COPY_KINDS of the accesses that local copies serve
    accessor_ranges: Value


def _get_value_type(access: RemoteAccess) -> Type:
    return V64 if access.size == 8 else V32


def _gather_elements(code: FunctionBuilder, array: Value, index: Value, lanes: Value, kind: Type) -> Value:
    """Loads element `index`, which is unsigned, for each of `lanes`. There must be at least one."""
    result = code.create_variable(kind.vector)
    lane = lanes.first_lane()
    first = index.lane(lane)
    with code.if_else((lanes & (index - code.lanes).ne(first - lane)).none()) as otherwise:
        result.set(array.at(first.zext(I64) - lane.zext(I64), kind.size).load(kind.vector, lanes))
        otherwise()
        with code.if_else((lanes & index.ne(first)).none()) as scattered:
            result.set(array.at(first.zext(I64), kind.size).load(kind))
            scattered()
            result.set(array.at(index.zext(I64), kind.size).load(kind.vector, lanes))
    return result.get()


def _scatter_elements(code: FunctionBuilder, array: Value, index: Value, lanes: Value, value: Value) -> None:
    lane = lanes.first_lane()
    size = value.type.scalar.size
    first = index.lane(lane)
    with code.if_else((lanes & (index - code.lanes).ne(first - lane)).none()) as otherwise:
        array.at(first.zext(I64) - lane.zext(I64), size).store(value, lanes)
        otherwise()
        index_of = code.make_lane_reader(index)
        value_of = code.make_lane_reader(value)
        with code.for_each_lane(lanes) as writer:
            array.at(index_of(writer).zext(I64), size).store(value_of(writer))


def _load_field(row: Value, name: str, kind: Type = I64) -> Value:
    return row.at(SEGMENT_FIELDS.index(name), 8).load(kind)


def _describe_memory(scope: CodegenContext, segment: Value) -> _Memory:
    """Reads the table row of `segment`, or the same fields for shared memory."""
    shared = segment.eq(SHARED_SEGMENT)
    row = scope.load_field(WorkerField.SEGMENTS).at(
        segment.ult(SEGMENT_COUNT).select(segment, 0), 8 * len(SEGMENT_FIELDS)
    )
    field = functools.partial(_load_field, row)
    scope.get_worker_field(WorkerField.RIGHT).update_max(field("right"))
    scope.get_worker_field(WorkerField.BOTTOM).update_max(field("bottom"))
    return _Memory(
        is_shared=shared,
        data=shared.select(scope.block_state.at(scope.load_field(WorkerField.SHARED_OFFSET)), field("data", PTR)),
        size=shared.select(scope.load_field(WorkerField.SHARED_SIZE), field("size")),
        owners=shared.select(scope.load_field(WorkerField.SHARED_OWNERS), field("owners", PTR)),
        shift=(~shared).select(field("shift"), 2).zext(I32),
        row=row,
        origin_coord=shared.select(scope.get_block_field(BlockField.ORIGIN).get(), 0).zext(I32),
        origin=field("origin", I32),
        host_latency=(~shared).select(field("host_latency"), 0).zext(I32),
        timestamps=shared.select(
            scope.block_state.at(scope.load_field(WorkerField.TIMESTAMPS_OFFSET)), field("timestamps", PTR)
        ),
        local_copy_kind=field("local_copies"),
        accessor_ranges=field("accessor_ranges", PTR),
    )


def _move_data(
    scope: CodegenContext, access: RemoteAccess, memory: _Memory, offset: Value, lanes: Value, operands: Sequence[Value]
) -> Value:
    """Returns the values read."""
    code = scope.code
    data = memory.data
    element = Type("i", 8 * access.size)
    index = offset >> (access.size.bit_length() - 1)
    if access.kind == "ld":
        return _gather_elements(code, data, index, lanes, element).zext(_get_value_type(access))
    if access.kind == "atom":
        return apply_atomics(scope, access, data, memory.is_shared, offset, lanes, *operands)
    if access.kind == "red":
        with code.if_else(scope.load_field(WorkerField.DEFERRED).eq(0) | memory.is_shared) as otherwise:
            apply_atomics(scope, access, data, memory.is_shared, offset, lanes, *operands)
            otherwise()
            defer_atomics(scope, access, data, offset, lanes, operands[0])
        return operands[0]
    _scatter_elements(code, data, index, lanes, operands[0].zext(element))
    if access.is_synchronizing and scope.plan.has_timestamps:
        scope.get_worker_field(WorkerField.MEMORY_CHANGES).add(1)
    return operands[0]


def _move_any_data(
    scope: CodegenContext, access: RemoteAccess, memory: _Memory, offset: Value, lanes: Value, operands: Sequence[Value]
) -> Value:
    if not scope.plan.options.has_registered_memory:
        return _move_data(scope, access, memory, offset, lanes, operands)
    result = scope.code.create_variable(_get_value_type(access))
    file = _load_field(memory.row, "file", I32)
    with scope.code.if_else(file.eq(0)) as otherwise:
        result.set(_move_data(scope, access, memory, offset, lanes, operands))
        if access.kind == "st":
            store_mask = _load_field(memory.row, "store_mask", PTR)
            with scope.code.if_then(store_mask.ne(0)):
                ones = scope.code.constant(Type("i", 8 * access.size).vector, -1)
                _scatter_elements(scope.code, store_mask, offset >> (access.size.bit_length() - 1), lanes, ones)
        otherwise()
        addresses = offset.zext(I64) + _load_field(memory.row, "data")
        result.set(move_registered_data(scope, access, file, addresses, lanes, operands))
    return result.get()


def _record_accessors(scope: CodegenContext, accessor_ranges: Value, offset: Value, lanes: Value) -> None:
    """Other host threads may update the same words."""
    code = scope.code
    numbers = scope.threads + scope.get_block_field(BlockField.INDEX).get().zext(I32) * scope.plan.program.thread_count
    marks = [code.make_lane_reader(mark) for mark in (numbers + 1, ~numbers)]
    word_of = code.make_lane_reader((offset >> 2).zext(I64))
    with code.for_each_lane(lanes) as lane:
        for column, mark_of in enumerate(marks):
            cell = accessor_ranges.at(word_of(lane) * len(marks) + column, 4)
            with code.if_then(cell.load(I32).ult(mark_of(lane))):
                code.emit(I32, f"atomicrmw umax {cell}, {mark_of(lane)} monotonic")


def _record_pointers(code: FunctionBuilder, cells: Value, segment: Value, low: Value, lanes: Value) -> None:
    """Updates the highest and the lowest pointer in the instruction counters."""
    high = segment.zext(I64) << 32
    highest = high | lanes.select(low, 0).reduce("umax").zext(I64)
    lowest = high | lanes.select(low, -1).reduce("umin").zext(I64)
    Variable(cells, I64).update_max(highest)
    Variable(cells.at(1, 8), I64).update_max(code.constant(I64, POINTER_LIMIT) - lowest)


def _divide_via_doubles(code: FunctionBuilder, dividends: Value, divisor: Value) -> tuple[Value, Value]:
    """Hosts have no vector integer division. With 0.5 added, no rounding of doubles crosses an integer."""
    doubles = F64.with_lanes_of(dividends.type)
    reciprocal = code.constant(F64, 1.0).emit_binary("fdiv", divisor.cast("uitofp", F64))
    quotients = (
        dividends.cast("uitofp", doubles).emit_binary("fadd", 0.5).emit_binary("fmul", reciprocal).cast("fptoui", V32)
    )
    return quotients, dividends - quotients * divisor


def _find_tiles(code: FunctionBuilder, memory: _Memory, offset: Value) -> Value:
    """The native form of `Tiling.find_tiles`."""
    tiles = code.create_variable(V32)
    with code.if_else(memory.shift >= 0) as otherwise:
        tiles.set(offset >> memory.shift)
        otherwise()
        tile_row, tile_row_offset = _divide_via_doubles(code, offset, _load_field(memory.row, "tile_row_bytes", I32))
        _, in_row = _divide_via_doubles(code, tile_row_offset, _load_field(memory.row, "row_bytes", I32))
        column, _ = _divide_via_doubles(code, in_row, _load_field(memory.row, "tile_bytes", I32))
        tiles.set(tile_row * _load_field(memory.row, "tiles_per_row", I32) + column)
    return tiles.get()


def _compute_routes(
    scope: CodegenContext, access: RemoteAccess, memory: _Memory, offset: Value, lanes: Value, cycles: Value
) -> AccessRoutes:
    code = scope.code
    coords = scope.coords
    owners = code.create_variable_from(coords)
    with code.if_then(
        memory.local_copy_kind.ne(LOCAL_COPY_KINDS.index(access.kind) if access.kind in LOCAL_COPY_KINDS else -1)
    ):
        owners.set(
            _gather_elements(code, memory.owners, _find_tiles(code, memory, offset), lanes, I32) + memory.origin_coord
        )
    is_remote = code.create_variable_from(lanes & owners.get().ne(coords))
    with code.if_then(memory.host_latency.ne(0), unlikely=True):
        x, _ = unpack_coord(coords)
        owners.set(coords - x)
        is_remote.set(lanes)
    return AccessRoutes(
        lanes=lanes,
        is_remote=is_remote.get(),
        coords=coords,
        owners=owners.get(),
        host_latency=memory.host_latency,
        issue_cycles=cycles,
        timestamps=memory.timestamps,
        words=offset >> 2,
    )


def _perform_access(
    scope: CodegenContext,
    access: RemoteAccess,
    pointers: Value,
    lanes: Value,
    low: Value,
    high: Value,
    cycles: Value,
    *operands: Value,
) -> list[Value]:
    """Returns the values read, each lane's latency (0 if local), the lanes with an invalid pointer and the word-hops.

    With timestamps, it also returns how long each lane queues at the owner PE. `pointers` are the instruction's pointer
    counters.
    """
    code = scope.code
    size = access.size
    result = code.create_variable(_get_value_type(access), 0)
    latency = code.create_variable(V32, 0)
    queueing = code.create_variable(V64, 0)
    is_invalid = code.create_variable(MASK, lanes)
    word_hops = code.create_variable(I64, 0)
    with code.for_each_uniform_subset(lanes, high) as (matching, (segment,)):
        if scope.plan.program.variant.stack_bytes and not access.atomic:
            with code.if_then(segment.eq(LOCAL_SEGMENT)):
                is_valid = matching & sram.is_valid_address(scope, low, size, 0, low)
                is_invalid.set(is_invalid.get() & ~is_valid)
                if access.kind == "ld":
                    result.set(sram.load(scope, is_valid, low, size), is_valid)
                else:
                    sram.store(scope, is_valid, low, operands[0], size)
        memory = _describe_memory(scope, segment)
        offset = low - memory.origin
        is_inside = sram.fits(offset, size, memory.size)
        if size == 1:  # the middle of a large buffer has more bytes than 32 bits can count
            is_inside |= (offset & 0).ult((memory.size >> 32).zext(I32))
        is_valid = matching & is_inside & (offset & (size - 1)).eq(0)
        with code.if_then(is_valid.any()):
            is_invalid.set(is_invalid.get() & ~is_valid)
            result.set(_move_any_data(scope, access, memory, offset, is_valid, operands), is_valid)
            _record_pointers(code, pointers, segment, low, is_valid)
            with code.if_then(memory.accessor_ranges.ne(0), unlikely=True):
                _record_accessors(scope, memory.accessor_ranges, offset, is_valid)
            routes = _compute_routes(scope, access, memory, offset, is_valid, cycles)
            with code.if_then(routes.is_remote.any()):
                latency.set(routes.compute_latency(scope), routes.is_remote)
                moved = routes.count_traffic(scope, access)
                word_hops.add(moved)
                fields = WorkerField.HOPS_SHARED, WorkerField.HOPS_GLOBAL
                counters = (scope.get_worker_field(field).pointer for field in fields)
                Variable(segment.eq(SHARED_SEGMENT).select(*counters), I64).add(moved)
            if scope.plan.options.packets:
                routes.send_packets(scope, access)
            elif access.is_synchronizing and scope.plan.has_timestamps:
                queueing.set(routes.queue_at_owners(scope, access), is_valid)
    outputs = [result.get(), latency.get(), is_invalid.get(), word_hops.get()]
    return [*outputs, queueing.get()] if scope.plan.has_timestamps else outputs


def _compute_pointer(lanes: Lanes, op: Op) -> tuple[Value, Value, Value]:
    """Returns the low and high words of the pointer, and the lanes for which it is known to be invalid.

    This checks what depends on the instruction: a shared variable's bounds, and a vector's alignment.
    """
    scope = lanes.scope
    code = lanes.code
    size = op.access_bytes
    low = lanes.read_register(op.sources[0]) + op.fields.get("offset", 0)
    high = code.constant(V32, SHARED_SEGMENT) if "variable" in op.fields else lanes.read_register(op.sources[1])
    is_valid = lanes.mask
    if op.instruction.name == "check.shared":
        is_valid &= sram.fits(low, size, scope.load_field(WorkerField.SHARED_SIZE)) & (low & size - 1).eq(0)
    if op.alignment > size:
        is_valid &= (low & op.alignment - 1).eq(0) | high.eq(LOCAL_SEGMENT)
    if number := op.fields.get("variable"):
        variable = lanes.plan.program.variant.variables[number - 1]
        capacity = scope.load_field(WorkerField.SHARED_BYTES) if variable.size < 0 else variable.size
        is_valid &= sram.fits(low - variable.start, size, capacity)
    return low, high, lanes.mask & ~is_valid


def _reject_invalid(lanes: Lanes, op: Op, is_invalid: Value, low: Value, high: Value) -> None:
    """Faults the lanes with an invalid pointer, except for out-of-bounds loads that are permitted."""
    scope = lanes.scope
    if lanes.plan.options.zeroes_out_of_bounds_loads and op.is_remote_load:
        rows = is_invalid & high.ult(SEGMENT_COUNT)
        data = scope.load_field(WorkerField.SEGMENTS).at(high, 8 * len(SEGMENT_FIELDS)).load(V64, rows)
        is_mapped = high.eq(SHARED_SEGMENT) | (rows & data.ne(0))
        out_of_bounds = is_invalid & is_mapped & (low & op.alignment - 1).eq(0)
        scope.log_event(Event.OUT_OF_BOUNDS, out_of_bounds, lanes.current_address, lanes.clock)
        is_invalid &= ~out_of_bounds
    lanes.fault_lanes(is_invalid, FaultCause.ACCESS, low.zext(I64) | high.zext(I64) << 32)


def translate_remote_access(lanes: Lanes, op: Op) -> None:
    name = op.instruction.name
    if name == "wait":
        _translate_wait(lanes)
    elif name == "fence":
        lanes.scope.log_event(Event.FENCE, lanes.mask, lanes.current_address, lanes.clock)
        lanes.stall_until("memory", lanes.scope.get_group_field("landed").get())
    elif name == "check.shared":
        low, high, is_invalid = _compute_pointer(lanes, op)
        _reject_invalid(lanes, op, is_invalid, low, high)
    else:
        _translate_access(lanes, op)


def _translate_wait(lanes: Lanes) -> None:
    lanes.flush_clock()
    with lanes.code.if_then(lanes.replies.get().ne(0).any()):
        lanes.stall_until("memory", lanes.replies.get())
    if not lanes.plan.keeps_order:  # it is not saved with the lanes, so the next ones would inherit it
        lanes.replies.set(0)


def _translate_access(lanes: Lanes, op: Op) -> None:
    low, high, known_invalid = _compute_pointer(lanes, op)
    if lanes.address in lanes.plan.windows:
        lanes.flush_clock()
        value = load_through_window(lanes, op, low, high, lambda: _access_owners(lanes, op, low, high, known_invalid))
    else:
        value = _access_owners(lanes, op, low, high, known_invalid)
    if op.results:
        lanes.write_result(value)


def _access_owners(lanes: Lanes, op: Op, low: Value, high: Value, known_invalid: Value) -> Value:
    """Returns the values read."""
    scope = lanes.scope
    access = RemoteAccess.from_op(op)
    _, *operands = lanes.read_sources()
    if access.kind == "red":  # it has no replacement, which only `cas` reads
        operands.append(operands[0])

    def body(scope: CodegenContext, *arguments: Value) -> list[Value]:
        return _perform_access(scope, access, *arguments)

    if lanes.plan.options.has_registered_memory:
        low, high = scope.call("translate", translate_pointers, lanes.mask, low, high)
    helper = f"{access.kind}.{access.size}.{access.atomic}.{access.is_synchronizing}"
    cycles = scope.to_absolute_cycle(lanes.clock) if lanes.plan.keeps_order else lanes.code.constant(I64, 0)
    pointers = scope.get_instruction_counter(lanes.plan.counter_layout.get_pointers_index(lanes.address)).pointer
    value, latency, is_invalid, word_hops, *queueing = scope.call(
        helper, body, pointers, lanes.mask & ~known_invalid, low, high, cycles, *operands
    )
    is_invalid |= known_invalid
    _reject_invalid(lanes, op, is_invalid, low, high)
    if Event.ACCESS in lanes.plan.options.events:
        pointer = low.zext(I64) | high.zext(I64) << 32
        scope.log_event(
            Event.ACCESS, lanes.mask & ~is_invalid & high.ne(LOCAL_SEGMENT), lanes.current_address, lanes.clock, pointer
        )
    lanes.count_hops(word_hops)
    if not lanes.plan.options.packets:
        _record_times(lanes, access, latency.zext(lanes.plan.time), *queueing)
    if (extra := access.request_words - lanes.plan.program.get_base_cycles(op)) > 0:
        lanes.stall_until("memory", lanes.clock + extra, latency.ne(0))
    return value


def _record_times(lanes: Lanes, access: RemoteAccess, latency: Value, queueing: Value | None = None) -> None:
    """Records when the reply arrives, and when the write completes."""
    is_remote = latency.ne(0)
    served = access.compute_arrival(lanes.clock, latency)
    if queueing is not None and access.reply_words:
        waited = queueing.zext(lanes.plan.time)
        served += waited
        lanes.replies.set(lanes.replies.get().max(lanes.clock + waited), lanes.mask & ~is_remote)
    if access.reply_words:
        lanes.replies.set((served + latency).max(lanes.replies.get()) + access.reply_words, is_remote)
    if access.writes:
        lanes.scope.get_group_field("landed").update_max((is_remote & lanes.mask).select(served + 1, 0))
