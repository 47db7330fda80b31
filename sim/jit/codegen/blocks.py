"""The life cycle of a block in native code: admission, sweeps, barrier releases and retirement."""

from meshcc.sim.jit.codegen.barriers import find_last_arrival, release_block
from meshcc.sim.jit.codegen.clock_order import record_wake_cycle
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.epochs import compute_epoch_delay
from meshcc.sim.jit.codegen.sweeps import should_pause, sweep_groups
from meshcc.sim.jit.codegen.traffic import count_static_words
from meshcc.sim.jit.state.layout import ABANDONED, BUSY, MASKS, NARROW_CYCLES, NEVER, WAITS_OFFSET, Status
from meshcc.sim.jit.state.structs import BlockField, ControlField, WorkerField
from meshcc.sim.llvm.values import I16, I32, I64, PTR, V32, V64, Type, Value, Variable
from meshcc.sim.probes import Event

MAX_SPINNING_SWEEPS = 4
LIFETIMES_OFFSET = WAITS_OFFSET  # in place of the wait for channels; see Compiled.totals


def _get_valid_lanes(scope: CodegenContext) -> Value:
    return scope.threads < scope.load_field(WorkerField.THREAD_COUNT).zext(I32)


def _get_region_start(scope: CodegenContext, region: Value) -> Variable:
    return Variable(scope.load_field(WorkerField.REGION_STARTS).at(region, 8), I64)


def get_block_state(scope: CodegenContext, index: Value) -> Variable:
    """The block states in use come first in the list."""
    return Variable(scope.load_field(WorkerField.BLOCK_STATES).at(index, 8), PTR)


def _refresh_limit(scope: CodegenContext) -> None:
    limit = (scope.load_control(ControlField.CYCLE_LIMIT) - scope.get_block_field(BlockField.START_CYCLE).get()).max(0)
    scope.get_block_field(BlockField.CYCLE_LIMIT).set(limit.min(NARROW_CYCLES) if scope.plan.time == V32 else limit)


def admit_block(scope: CodegenContext) -> list[Value]:
    """Starts the worker's next block, if its region is free. Returns 1 if it did."""
    code = scope.code
    cursor = scope.get_worker_field(WorkerField.NEXT_BLOCK)
    active = scope.get_worker_field(WorkerField.ACTIVE_BLOCKS)
    admitted = code.create_variable(I64, 0)
    with code.loop() as (retry, after):
        code.jump_if(
            (cursor.get() >= scope.load_field(WorkerField.BLOCK_COUNT))
            | (active.get() >= scope.load_field(WorkerField.BLOCK_STATE_COUNT)),
            after,
        )
        block = scope.load_field(WorkerField.BLOCKS).at(cursor.get(), 4).load(I32).zext(I64)
        region = scope.load_field(WorkerField.BLOCK_REGIONS).at(block, 4).load(I32).zext(I64)
        start = _get_region_start(scope, region).get()
        code.jump_if(start.eq(BUSY), after)
        cursor.add(1)
        code.jump_if(start.eq(ABANDONED) | (start > scope.load_control(ControlField.CYCLE_LIMIT)), retry)
        _get_region_start(scope, region).set(BUSY)
        _reset_block(scope.with_block_state(get_block_state(scope, active.get()).get()), block, region, start)
        if scope.plan.keeps_order and not scope.plan.options.packets:
            scope.get_worker_field(WorkerField.TIME_BOUND).set(scope.load_field(WorkerField.TIME_BOUND).min(start))
        active.add(1)
        admitted.set(1)
        code.jump(after)
    return [admitted.get()]


def _reset_block(scope: CodegenContext, block: Value, region: Value, start: Value) -> None:
    code = scope.code
    plan = scope.plan
    code.zero_memory(scope.block_state, plan.queues["entries"].offset)
    code.zero_memory(
        scope.block_state.at(plan.groups_offset), scope.load_field(WorkerField.ARENA_OFFSET) - plan.groups_offset
    )
    origin = scope.load_field(WorkerField.ORIGINS).at(region, 4).load(I32).zext(I64)
    width = scope.load_field(WorkerField.GRID_DIM_X)
    height = scope.load_field(WorkerField.GRID_DIM_Y)
    row = block.emit_binary("udiv", width)
    header_values = {
        BlockField.INDEX: block,
        BlockField.REGION: region,
        BlockField.START_CYCLE: start,
        BlockField.ORIGIN: origin,
        BlockField.BLOCK_X: block - row * width,
    }
    header_values |= {
        BlockField.BLOCK_Y: row.emit_binary("urem", height),
        BlockField.BLOCK_Z: row.emit_binary("udiv", height),
    }
    for field, value in header_values.items():
        scope.get_block_field(field).set(value)
    _refresh_limit(scope)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        group_scope.move_lanes(_get_valid_lanes(group_scope), None, "runnable")
        group_scope.log_event(
            Event.START, _get_valid_lanes(group_scope), code.constant(I64, 0), code.constant(plan.time, 0)
        )


def update_block_status(scope: CodegenContext, moved: Value) -> list[Value]:
    """Determines a block's status after a sweep, and releases its barrier if all threads have arrived."""
    code = scope.code
    kind = Type("i", 16, 8)
    seen = code.create_variable(kind, 0)
    status = code.create_variable(I64, Status.STUCK)
    force_split = scope.get_block_field(BlockField.FORCE_SPLIT)
    has_seen_enough = code.create_label()
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        seen.set(seen.get() | group_scope.get_group_field(MASKS[0]).pointer.load(kind))
        if not scope.plan.keeps_order and scope.plan.program.uses_any("yield"):
            group_scope.move_lanes(group_scope.get_lanes("yielded"), "yielded", "runnable")
        elif not scope.plan.keeps_order:
            code.jump_if(group_scope.get_group_field("runnable").get().ne(0), has_seen_enough)
    code.start_block(has_seen_enough)
    states = seen.get().ne(0).bits.zext(I16)
    mask_bits = {name: 1 << index for index, name in enumerate(MASKS)}
    _refresh_limit(scope)
    with code.if_then(states.eq(0)):
        status.set(Status.DONE)
    with code.if_then(states.ne(0) & (moved.ne(0) | force_split.get().eq(0))):
        status.set(Status.RUNNING)
    force_split.set(moved.eq(0).zext(I64))
    is_spinning = (states & mask_bits["yielded"]).ne(0)
    if scope.plan.keeps_order:
        is_idle = status.get().eq(Status.STUCK) | (states & mask_bits["runnable"]).eq(0)
        with code.if_then(is_idle & (is_spinning | (states & mask_bits["asleep"]).ne(0))):
            record_wake_cycle(scope, is_spinning)
            status.set(Status.ASLEEP)
            force_split.set(0)
    else:
        with code.if_then(is_spinning):
            status.set(Status.SPINNING)
            force_split.set(1)
    if scope.plan.program.uses_any("barrier"):
        with code.if_then(states.eq(mask_bits["barrier"])):
            arrival = find_last_arrival(scope)
            delay = compute_epoch_delay(scope, arrival) if scope.plan.has_block_epochs else code.constant(I64, 0)
            release_block(scope, "barrier", arrival + delay + scope.load_field(WorkerField.BARRIER_CYCLES), delay)
            status.set(Status.RUNNING)
            force_split.set(0)
    with code.if_then(states.eq(mask_bits["grid"])):
        scope.get_worker_field(WorkerField.LAST_ARRIVAL).update_max(
            find_last_arrival(scope) + scope.get_block_field(BlockField.START_CYCLE).get()
        )
        scope.get_block_field(BlockField.AT_GRID_BARRIER).set(1)
        scope.get_block_field(BlockField.DUE_CYCLE).set(NEVER)
        scope.get_block_field(BlockField.IS_SPINNING).set(0)
        status.set(Status.AT_GRID)
    return [status.get()]


def retire_block(scope: CodegenContext, index: Value) -> list[Value]:
    """Frees the block state at `index`, whose block has completed or is deadlocked."""
    code = scope.code
    plan = scope.plan
    start = scope.get_block_field(BlockField.START_CYCLE).get()
    lanes_left = code.create_variable(I16, 0)
    unread = code.create_variable_from(scope.get_block_field(BlockField.MESSAGES_IN_FLIGHT).get())
    latest = code.create_variable(plan.time, 0)
    landed = code.create_variable(plan.time, 0)
    with code.for_range(0, scope.load_field(WorkerField.GROUP_COUNT)) as group:
        group_scope = scope.with_group(group)
        for name in MASKS:
            lanes_left.set(lanes_left.get() | group_scope.get_group_field(name).get())
        latest.update_max(group_scope.get_group_field("clock").get())
        landed.update_max(group_scope.get_group_field("landed").get())
        lifetimes = _get_valid_lanes(group_scope).select(group_scope.get_group_field("clock").get().zext(I64) + 1, 0)
        Variable(scope.worker.at(LIFETIMES_OFFSET, 8), V64).add(lifetimes)
        if plan.channel_tables.channels:
            unread.add(count_static_words(group_scope, _get_valid_lanes(group_scope)))
        if plan.options.profile:
            with code.for_each_lane(_get_valid_lanes(group_scope)) as lane:
                cell = group_scope.compute_pe_numbers(group_scope.coords).lane(lane)
                for name, cycles in (
                    ("alive_map", lifetimes),
                    ("waited_map", group_scope.get_group_field("waited").get()),
                ):
                    Variable(group_scope.get_profile_array(name).at(cell, 8), I64).add(cycles.lane(lane))
    last_exit = latest.get().reduce("smax").zext(I64) + start
    scope.get_worker_field(WorkerField.LAST_ARRIVAL).update_max(last_exit)
    scope.get_worker_field(WorkerField.END_CYCLE).update_max(
        (last_exit + 1).max(landed.get().reduce("smax").zext(I64) + start)
    )
    scope.get_worker_field(WorkerField.COMPLETED_BLOCKS).add(1)
    _get_region_start(scope, scope.get_block_field(BlockField.REGION).get()).set(
        lanes_left.get().eq(0).select(last_exit + 1, ABANDONED)
    )
    active = scope.get_worker_field(WorkerField.ACTIVE_BLOCKS)
    active.add(-1)
    get_block_state(scope, index).set(get_block_state(scope, active.get()).get())
    get_block_state(scope, active.get()).set(scope.block_state)
    scope.get_worker_field(WorkerField.RETIRED_BLOCK).set(scope.block_state)
    ended = unread.get().eq(0).select(code.constant(I64, Status.DONE), Status.UNRECEIVED)
    return [lanes_left.get().eq(0).select(ended, Status.STUCK)]


def _sweep_wraparound(scope: CodegenContext, backward: Value) -> None:
    groups = scope.load_field(WorkerField.GROUP_COUNT)
    margin = scope.load_field(WorkerField.TILE) * (scope.load_field(WorkerField.SWEEP_DEPTH) + 1)
    with scope.code.if_then((scope.load_field(WorkerField.SWEEP_DEPTH) > 1) & (margin * 2 < groups)):
        scope.call("sweep", sweep_groups, groups - margin, groups + margin, backward)


def advance_block(scope: CodegenContext) -> Value:
    """Sweeps one block until it completes or must wait for others, or the worker's slice ends."""
    code = scope.code
    backward = scope.get_block_field(BlockField.BACKWARD)
    status = code.create_variable(I64, Status.PAUSED)
    spins = code.create_variable(I64, 0)
    with code.loop() as (_, after):
        before = scope.load_field(WorkerField.WORK)
        scope.call(
            "sweep", sweep_groups, code.constant(I64, 0), scope.load_field(WorkerField.GROUP_COUNT), backward.get()
        )
        if scope.plan.wraps_around:
            _sweep_wraparound(scope, backward.get())
        if scope.plan.channel_tables.channels or scope.plan.messages:  # words flow both ways
            backward.set(backward.get() ^ 1)
        status.set(Status.PAUSED)
        code.jump_if(scope.load_control(ControlField.STOP).ne(0), after)
        status.set(scope.call("review", update_block_status, scope.load_field(WorkerField.WORK) - before)[0])
        spins.add(status.get().eq(Status.SPINNING).zext(I64))
        code.jump_if((status.get() < Status.SPINNING) | (spins.get() >= MAX_SPINNING_SWEEPS), after)
        status.set(Status.PAUSED)
        code.jump_if(should_pause(scope), after)
    return status.get()
