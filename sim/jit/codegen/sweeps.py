"""Temporal blocking: the order in which a block's groups are visited. It changes no result or counter.

A tile is about one row of the block, and can advance one step once its neighbors have. A sweep moves a wavefront down
the block. After each new tile it revisits the `skew` tiles behind it, each of which advances one more step. With a skew
of 3, wavefront 5 visits tiles 5, 4 and 3, and wavefront 6 visits tiles 6, 5 and 4.

The skew is as large as the L2 cache allows. After a stage of wavefronts, the same is repeated one skew further back,
down to the sweep's `depth`. Those tiles are still in the L3 cache.
"""

import itertools

from meshcc.sim.jit.codegen import lockstep
from meshcc.sim.jit.codegen.barriers import release_warp
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.kernel import run_group, run_in_lockstep
from meshcc.sim.jit.state.layout import CACHE_LINE_BYTES, MASKS, ConvergenceState, TranslationPlan
from meshcc.sim.jit.state.structs import ControlField, WorkerField
from meshcc.sim.llvm.values import I1, I32, I64, Value

STAGE_WAVEFRONTS = 24
MAX_LOCKSTEP_ENTRIES_PER_VISIT = 64
GROUPS_AHEAD = 2  # of the one that runs, for the first-level cache
PREFETCH_PASSES = 4
PREFETCHED_LINES = 16  # of a group's registers, and of its SRAM
PREFETCHED_ENTRIES = 8


def should_pause(scope: CodegenContext) -> Value:
    return (scope.load_field(WorkerField.WORK) >= scope.load_field(WorkerField.PAUSE_AT)) | scope.load_control(
        ControlField.STOP
    ).ne(0)


def _run_divergent(scope: CodegenContext) -> None:
    with scope.code.if_then(scope.get_group_field("runnable").get().ne(0)):
        scope.call("run_group", run_group)


def _run_until_blocked(scope: CodegenContext) -> None:
    """Runs the group, in lockstep or divergent, until it waits."""
    code = scope.code
    if not scope.plan.options.lockstep:
        _run_divergent(scope)
        return
    convergence = scope.get_group_field("lockstep.standing")
    done = code.create_label()
    with code.for_range(0, code.constant(I32, MAX_LOCKSTEP_ENTRIES_PER_VISIT)):
        with code.if_then(convergence.get() >= ConvergenceState.AT_POINT):
            _prefetch_sram(scope.with_group(scope.group + scope.load_field(WorkerField.PREFETCH_DISTANCE)))
            run_in_lockstep(scope)
            code.jump_if(convergence.get().ne(ConvergenceState.DIVERGENT), done)
        _run_divergent(scope)
        code.jump_if(convergence.get().eq(ConvergenceState.DIVERGENT), done)
        scope.call("enter_lockstep", lockstep.enter_lockstep)
    code.start_block(done)


def _visit_group(scope: CodegenContext) -> None:
    code = scope.code
    if not scope.plan.warps:
        _run_until_blocked(scope)
        return
    with code.if_then((scope.group & 1).eq(0)), code.loop() as (_, after):
        with code.for_range(scope.group, scope.group + 2) as group:
            _run_until_blocked(scope.with_group(group))
        code.jump_if(~scope.call("release_warp", release_warp)[0] | should_pause(scope), after)


def _list_sram_lines(plan: TranslationPlan) -> list[int]:
    """Returns the offsets of the SRAM's cache lines, if there are few."""
    words = plan.program.variant.stack_bytes // 4
    return [
        plan.group["sram"].offset + CACHE_LINE_BYTES * word for word in range(words if words <= PREFETCHED_LINES else 0)
    ]


def _list_state_lines(plan: TranslationPlan) -> list[int]:
    """Returns the offsets of the cache lines that a group is likely to use."""
    if not plan.options.lockstep:
        return list(range(0, min(plan.group["landed"].offset, PREFETCHED_LINES * CACHE_LINE_BYTES), CACHE_LINE_BYTES))
    names = ["lockstep.standing", "clock", *(f"r{register}" for register in plan.regions.used_vectors)]
    return [plan.group[name].offset for name in names[:PREFETCHED_LINES]] + _list_sram_lines(plan)


def _list_queue_lines(plan: TranslationPlan) -> list[int]:
    offsets: list[int] = []
    for number, channel in enumerate(plan.channel_tables.channels):
        if channel.is_shallow or (plan.options.lockstep and channel.dense and channel.depth <= PREFETCHED_ENTRIES):
            offsets.append(plan.queues[f"sent{number}"].offset)
            for name, entry in itertools.product(("word", "stamp"), range(channel.depth)):
                offsets.append(plan.queues[f"{name}{number}"].offset + 4 * channel.queues * entry)
    return offsets


def _prefetch_group(scope: CodegenContext, part: Value) -> None:
    """Prefetches one `part` of a group's state, so that the passes over cached tiles hide the next tile's misses."""
    group_state = scope.get_group_field(MASKS[0]).pointer
    queues = scope.block_state.at(scope.group, CACHE_LINE_BYTES)
    lines = [(group_state, offset) for offset in _list_state_lines(scope.plan)]
    lines += [(queues, offset) for offset in _list_queue_lines(scope.plan)]
    for index in range(PREFETCH_PASSES):
        with scope.code.if_then(part.eq(index)):
            for base, offset in lines[index::PREFETCH_PASSES]:
                base.at(offset).prefetch(level=2)


def _prefetch_sram(scope: CodegenContext) -> None:
    """A host fetches the lines of loads in parallel, but those of stores serially."""
    group_state = scope.get_group_field(MASKS[0]).pointer
    for offset in _list_sram_lines(scope.plan):
        group_state.at(offset).prefetch(level=1)


class _Sweep:
    def __init__(self, scope: CodegenContext, low: Value, high: Value, backward: Value) -> None:
        self.scope = scope
        self.code = scope.code
        self.tile = scope.load_field(WorkerField.TILE)
        self.skew = scope.load_field(WorkerField.SKEW)
        self.groups = high - low
        self.tiles = (self.groups + self.tile - 1) // self.tile
        self.direction = backward.ne(0).select(self.code.constant(I64, -1), 1)
        self.origin = backward.ne(0).select(high - 1, low)

    def visit_tile(self, number: Value, lag: Value) -> None:
        scope = self.scope
        code = self.code
        first = number * self.tile
        group = code.create_variable_from(self.origin + first * self.direction)
        stop = self.origin + (first + self.tile).min(self.groups) * self.direction
        prefetches = (self.skew > 1) & (lag < PREFETCH_PASSES)
        prefetch_distance = (lag + 2) * self.tile * self.direction
        with code.loop() as (_, after):
            group_index = group.get()
            code.jump_if(group_index.eq(stop), after)
            group.add(self.direction)
            with code.if_then(prefetches):
                _prefetch_group(scope.with_group(group_index + prefetch_distance), lag)
            if scope.plan.wraps_around:
                group_index = (group_index < scope.plan.groups).select(group_index, group_index - scope.plan.groups)
            _visit_group(scope.with_group(group_index))

    def visit_skew(self, wavefront: Value) -> Value:
        """Visits the tiles of one skew, back from `wavefront`. Returns whether all of them made progress."""
        scope = self.scope
        code = self.code
        work = scope.get_worker_field(WorkerField.WORK)
        has_progressed = code.create_variable(I1, 1)
        lag = code.create_variable_from((wavefront - self.tiles + 1).max(0))
        with code.loop() as (_, after):
            code.jump_if(
                (lag.get() >= self.skew.min(wavefront + 1)) | scope.load_control(ControlField.STOP).ne(0), after
            )
            before = work.get()
            self.visit_tile(wavefront - lag.get(), lag.get())
            has_progressed.set(work.get().ne(before))
            code.jump_if(~has_progressed.get(), after)
            lag.add(1)
        return has_progressed.get()


def sweep_groups(scope: CodegenContext, low: Value, high: Value, backward: Value) -> None:
    """Visits the groups from `low` up to `high`. In a block that wraps around, the first follow the last."""
    code = scope.code
    order = _Sweep(scope, low, high, backward)
    depth = scope.load_field(WorkerField.SWEEP_DEPTH)
    scope.get_worker_field(WorkerField.PREFETCH_DISTANCE).set(order.direction * GROUPS_AHEAD)
    with code.for_range(0, (order.tiles + depth - 2) // STAGE_WAVEFRONTS + 1) as number:
        back = code.create_variable(I64, 0)
        with code.loop() as (_, after):
            first = number * STAGE_WAVEFRONTS - back.get()
            has_progressed = code.create_variable(I1, 0)
            with code.for_range(first, first + STAGE_WAVEFRONTS) as wavefront:
                has_progressed.set(has_progressed.get() | order.visit_skew(wavefront))
            back.add(order.skew)
            code.jump_if((back.get() >= depth) | ~has_progressed.get(), after)
