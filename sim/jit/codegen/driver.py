"""The entry points of native code, and the loops that choose which block runs next."""

from collections.abc import Callable, Sequence
from functools import partial

from meshcc.sim.jit.codegen.access_trace import count_trace
from meshcc.sim.jit.codegen.atomics import apply_deferred_atomics
from meshcc.sim.jit.codegen.barriers import release_block
from meshcc.sim.jit.codegen.blocks import admit_block, advance_block, get_block_state, retire_block, update_block_status
from meshcc.sim.jit.codegen.clock_order import advance_time_bound, is_due, wake_lanes
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.sweeps import should_pause, sweep_groups
from meshcc.sim.jit.codegen.traffic import sum_link_loads
from meshcc.sim.jit.state.layout import NEVER, Status, TranslationPlan
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder, Module
from meshcc.sim.llvm.values import I1, I64, PTR, Value


def generate_module(plan: TranslationPlan) -> str:
    """Every entry point takes a worker, a block state and three integers, and returns a `Status`."""
    module = Module()

    def export_function(name: str, body: Callable[..., Sequence[Value] | None], argument_count: int = 0) -> None:
        def enter(code: FunctionBuilder, worker: Value, block_state: Value, *rest: Value) -> Sequence[Value]:
            scope = CodegenContext(plan, code, worker, block_state, code.constant(I64, 0))
            return scope.call(name, body, *rest[:argument_count]) or [code.constant(I64, Status.DONE)]

        module.define_function(f"mesh_{name}", [PTR, PTR, I64, I64, I64], enter, "export")

    export_function("run", _run_in_order if plan.keeps_order else _run_blocks)
    export_function("admit", admit_block)
    export_function("sweep", sweep_groups, 3)
    export_function("review", update_block_status, 1)
    export_function("retire", retire_block, 1)
    if plan.program.uses_any("barrier.grid"):
        export_function("release_grid", _release_grid, 2)
    if plan.program.uses_any("red"):
        export_function("combine", apply_deferred_atomics, 3)
    if plan.has_access_trace:
        export_function("count_journal", count_trace)
    module.define_function("mesh_settle", [PTR], partial(sum_link_loads, plan.program.machine), "export")
    return str(module)


def _run_blocks(scope: CodegenContext) -> list[Value]:
    """Runs blocks one at a time. More become resident only while some spin or wait at the grid barrier."""
    code = scope.code
    active = scope.get_worker_field(WorkerField.ACTIVE_BLOCKS)
    result = code.create_variable(I64)
    with code.loop() as (_, finish):
        index = code.create_variable(I64, 0)
        busy = code.create_variable(I1, 0)
        with code.loop() as (next_block, all_tried):
            code.jump_if(index.get() >= active.get(), all_tried)
            block_scope = scope.with_block_state(get_block_state(scope, index.get()).get())
            index.add(1)
            code.jump_if(block_scope.get_block_field(BlockField.AT_GRID_BARRIER).get().ne(0), next_block)
            result.set(advance_block(block_scope))
            code.jump_if(result.get().eq(Status.PAUSED), finish)
            busy.set(busy.get() | result.get().eq(Status.SPINNING))
            with code.if_then(result.get().eq(Status.DONE) | result.get().eq(Status.STUCK)):
                index.add(-1)
                result.set(block_scope.call("retire", retire_block, index.get())[0])
                code.jump_if(result.get().ne(Status.DONE), finish)
        busy.set(busy.get() | _admit_more(scope))
        result.set(_get_idle_status(scope))
        code.jump_if(~busy.get(), finish)
        result.set(Status.PAUSED)
        code.jump_if(should_pause(scope), finish)
    return [result.get()]


def _run_in_order(scope: CodegenContext) -> list[Value]:
    """Runs all resident blocks up to the time bound, and then advances it. See clock_order.py."""
    code = scope.code
    active = scope.get_worker_field(WorkerField.ACTIVE_BLOCKS)
    result = code.create_variable(I64)
    with code.loop() as (retry, finish):
        scope.get_worker_field(WorkerField.WORK).add(active.get() + 1)
        result.set(Status.PAUSED)
        code.jump_if(should_pause(scope), finish)
        with code.loop() as (_, full):
            code.jump_if(active.get() >= scope.load_field(WorkerField.RESIDENT_COUNT), full)
            code.jump_if(scope.call("admit", admit_block)[0].eq(0), full)

        index = code.create_variable(I64, 0)
        has_run = code.create_variable(I1, 0)
        spinning = code.create_variable(I1, 0)
        earliest = code.create_variable(I64, NEVER)
        with code.loop() as (next_block, all_tried):
            code.jump_if(index.get() >= active.get(), all_tried)
            block_scope = scope.with_block_state(get_block_state(scope, index.get()).get())
            with code.if_then(~is_due(block_scope)):
                earliest.set(earliest.get().min(block_scope.get_block_field(BlockField.DUE_CYCLE).get()))
                spinning.set(spinning.get() | block_scope.get_block_field(BlockField.IS_SPINNING).get().ne(0))
                index.add(1)
                code.jump(next_block)
            has_run.set(1)
            wake_lanes(block_scope)
            result.set(advance_block(block_scope))
            code.jump_if(result.get().eq(Status.PAUSED), finish)
            with code.if_then(result.get().eq(Status.DONE) | result.get().eq(Status.STUCK)):
                result.set(block_scope.call("retire", retire_block, index.get())[0])
                code.jump_if(result.get().ne(Status.DONE), finish)
            result.set(Status.PAUSED)
            code.jump_if(should_pause(scope), finish)
        code.jump_if(has_run.get(), retry)

        with code.if_then(earliest.get().ne(NEVER)):
            advance_time_bound(scope, earliest.get())
            code.jump(retry)
        # Nothing sleeps. The rest waits for blocks that are not resident, or has spun without waiting for anything.
        scope.get_worker_field(WorkerField.MEMORY_CHANGES).add(1)
        code.jump_if(_admit_more(scope) | spinning.get(), retry)
        result.set(_get_idle_status(scope))
        code.jump(finish)
    return [result.get()]


def _admit_more(scope: CodegenContext) -> Value:
    """Admits up to as many blocks as are resident, and returns whether there were any."""
    admitted = scope.code.create_variable(I1, 0)
    with scope.code.for_range(0, scope.load_field(WorkerField.ACTIVE_BLOCKS).max(1)):
        admitted.set(admitted.get() | scope.call("admit", admit_block)[0].ne(0))
    return admitted.get()


def _get_idle_status(scope: CodegenContext) -> Value:
    return (
        scope.load_field(WorkerField.ACTIVE_BLOCKS).eq(0).select(scope.code.constant(I64, Status.DONE), Status.AT_GRID)
    )


def _release_grid(scope: CodegenContext, cycle: Value, delay: Value) -> None:
    with scope.code.for_range(0, scope.load_field(WorkerField.ACTIVE_BLOCKS)) as index:
        block_scope = scope.with_block_state(get_block_state(scope, index).get())
        release_block(block_scope, "grid", cycle - block_scope.get_block_field(BlockField.START_CYCLE).get(), delay)
        for field in (BlockField.AT_GRID_BARRIER, BlockField.FORCE_SPLIT, BlockField.DUE_CYCLE):
            block_scope.get_block_field(field).set(0)
