"""Unrolls loops with constant trip counts.

`unroll` takes those where constant indices enable other passes: a small array can then live in registers, a shared
access or a shuffle can become a communication op, and a collective gets constant arguments. `unroll{speed}` runs after
vectorization and takes any that are short, or whose remote loads could overlap; it also unrolls such a loop by a factor
of four when its trip count is not known.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.costs import MAX_UNROLLED_FOR_SPEED, count_live_through_registers, estimate_code_size
from meshcc.compiler.analysis.effects import is_pure, is_remote_load, is_unsynchronized
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import (
    CountedLoop,
    is_invariant,
    match_counted_loop,
    match_header_test,
    simulate_iterations,
)
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_bit_width, get_constant_int, get_opcode
from meshcc.compiler.rewrite.blocks import replace_branch
from meshcc.compiler.rewrite.cse import eliminate_common_subexpressions
from meshcc.compiler.rewrite.folding import fold_function
from meshcc.compiler.rewrite.loops import demote_escaping, ensure_preheader, materialize_invariant
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.compiler.rewrite.promotion import promote_variables
from meshcc.dialects import mesh

_MAX_TRIPS = 64
_REGISTER_ARRAY_BYTES = 96
# The operations that the copies may add up to, for each reason to unroll; and that one function may grow to.
_COMMUNICATION_BUDGET = 1200
_REGISTER_BUDGET = 600
_PRAGMA_BUDGET = 600
_LOAD_BUDGET = 300
_MAX_OPERATIONS = 3000
_DIVISION_EXPANSION_SIZE = 6
# For a loop whose trip count is not known.
_PARTIAL_UNROLL_FACTOR = 4
_MAX_OVERLAPPED_LOADS = 9
_MAX_OVERLAPPED_SIZE = 40
_MAX_LIVE_REGISTERS = 18  # with more, the loads of several iterations would cause spills
_MAX_STEP = 1 << 20


# How much a loop may grow.


def _estimate_final_size(operations: Iterable[Operation]) -> int:
    """Estimates code size, given that a signed division by a constant will become several instructions."""
    listed = list(operations)
    divisions = [op for op in listed if get_opcode(op) in ("sdiv", "srem") and get_constant_int(op.operands[1])]
    return estimate_code_size(listed) + _DIVISION_EXPANSION_SIZE * len(divisions)


def _get_pragma_count(loop: Loop) -> int | None:
    return mesh.get_unroll_count(cfg.get_terminator(loop.header))


def _compute_speed_budget(loop: Loop) -> int:
    if _get_pragma_count(loop) is not None:
        return _PRAGMA_BUDGET
    if loop.children:
        return 0
    return _LOAD_BUDGET if any(map(is_remote_load, loop.iterate_operations())) else MAX_UNROLLED_FOR_SPEED


def _compute_index_budget(pointer: SSAValue, pointers: AliasAnalysis) -> int:
    space = pointers.get_space(pointer)
    if space is mesh.Space.SHARED:
        return _COMMUNICATION_BUDGET
    size = pointers.get_root_size(pointers.get_unique_root(pointer))
    if space is mesh.Space.LOCAL and size is not None and size <= _REGISTER_ARRAY_BYTES:
        return _REGISTER_BUDGET
    return 0


def _compute_constant_budget(loop: Loop, op: Operation, pointers: AliasAnalysis) -> int:
    """Returns the code growth that is acceptable to make the operands of `op` constants."""
    if isinstance(op, mesh.LoadOrStore) and loop.defines(op.pointer):
        return _compute_index_budget(op.pointer, pointers)
    if isinstance(op, mesh.ShuffleOp) and not is_invariant(loop, op.lane):
        return _COMMUNICATION_BUDGET
    if isinstance(op, mesh.CommunicationOp) and not all(is_invariant(loop, value) for value in op.routing_operands):
        return _COMMUNICATION_BUDGET
    return 0


# Copying iterations.


def _peel_iteration(loop: Loop, entering: list[Block], after: Block, target: Block) -> dict[Block, Block]:
    """Puts a copy of the loop's blocks on the edges from `entering` to its header.

    The copy's header goes straight on to `target`, and its latches lead to the original header.
    """
    copies = cfg.clone_blocks(loop.blocks, after, {})
    header = copies[loop.header]
    for latch in loop.latches:
        cfg.retarget_edges(copies[latch], header, loop.header)
    for block in entering:
        cfg.retarget_edges(block, loop.header, header)
    successor_index = cfg.get_successors(loop.header).index(target)
    replace_branch(header, cfg.list_edges(header)[successor_index])
    return copies


def _unroll_fully(loop: Loop, trips: int) -> None:
    test = match_header_test(loop)
    assert test
    demote_escaping(loop)
    after = ensure_preheader(loop)
    entering = [after]
    for target in [test.body] * trips + [test.exit]:
        copies = _peel_iteration(loop, entering, after, target)
        entering = [copies[latch] for latch in loop.latches]
        after = copies[loop.blocks[-1]]


def _get_upward_step(count: CountedLoop) -> int | None:
    step = get_constant_int(count.counter.step)
    counts_up = count.predicate in ("slt", "ult") and count.counter.value.type in (i32, i64)
    return step if counts_up and step and 0 < step < _MAX_STEP else None


def _is_load_latency_bound(loop: Loop, pointers: AliasAnalysis) -> bool:
    """Whether `loop` is short and straight, reads remote words, and writes none of those buffers."""
    *test, _ = loop.header.ops
    if len(loop.blocks) != 2 or len(loop.exits) != 1 or not all(map(is_pure, test)):
        return False
    work = [op for op in loop.iterate_operations() if not op.successors]
    loads = list(filter(is_remote_load, work))
    stores = [op for op in work if isinstance(op, mesh.StoreOp) and op.space.data is not mesh.Space.LOCAL]
    if any(pointers.may_share_root(store.pointer, load.pointer) for store in stores for load in loads):
        return False
    is_short = 0 < len(loads) <= _MAX_OVERLAPPED_LOADS and estimate_code_size(work) <= _MAX_OVERLAPPED_SIZE
    return is_short and count_live_through_registers(loop) <= _MAX_LIVE_REGISTERS and all(map(is_unsynchronized, work))


def _build_unrolled_limit(builder: Builder, count: CountedLoop, increment: int) -> SSAValue:
    """Returns the limit below which the counter is still below its bound after it has grown by `increment`."""
    bound = materialize_invariant(builder, count.bound)
    if count.predicate == "ult":
        return builder.sub(builder.binary("umax", bound, increment), increment)
    min_value = -(1 << get_bit_width(bound.type) - 1)
    return builder.sub(builder.binary("smax", bound, min_value + increment), increment)


def _unroll_partially(loop: Loop, pointers: AliasAnalysis) -> bool:
    """Puts a loop that runs several iterations at once before `loop`, if that is bound by load latency."""
    count = match_counted_loop(loop)
    step = count and _get_upward_step(count)
    if not count or not step or not _is_load_latency_bound(loop, pointers):
        return False
    before = ensure_preheader(loop)
    location = cfg.get_terminator(loop.header).location
    limit = _build_unrolled_limit(
        Builder.before(cfg.get_terminator(before)), count, (_PARTIAL_UNROLL_FACTOR - 1) * step
    )
    header = cfg.create_block_after(before, loop.header.arg_types)
    latch = cfg.create_block_after(header)
    cfg.retarget_edges(before, loop.header, header)

    builder = Builder(header, location=location)
    counter = header.args[count.counter.value.index]
    builder.branch(builder.compare(count.predicate, counter, limit), latch, loop.header)
    cfg.set_edges(header, [cfg.Edge(latch, ()), cfg.Edge(loop.header, header.args)])

    Builder(latch, location=location).jump(loop.header, *header.args)
    for _ in range(_PARTIAL_UNROLL_FACTOR):
        copies = _peel_iteration(loop, [latch], latch, count.body)
        latch = copies[loop.latches[0]]
    cfg.retarget_edges(latch, loop.header, header)
    for block in (header, loop.header):
        mesh.set_unroll_count(cfg.get_terminator(block), 1)
    return True


@dataclass(frozen=True)
class Unroll(FunctionPass):
    name = "unroll"
    speed: bool = False
    most: int = _MAX_OPERATIONS

    def run_on(self, function: func.FuncOp) -> None:
        while self._unroll_disjoint_loops(function):
            fold_function(function)
            if promote_variables(function):
                fold_function(function)
            eliminate_common_subexpressions(function)

    def _compute_budget(self, loop: Loop, pointers: AliasAnalysis) -> int:
        if self.speed:
            return _compute_speed_budget(loop)
        return max(_compute_constant_budget(loop, op, pointers) for op in loop.iterate_operations())

    def _unroll_disjoint_loops(self, function: func.FuncOp) -> bool:
        """Unrolls loops that have no block in common, innermost first, so that their sizes remain valid."""
        loops = ControlFlowGraph(function).loops
        if not loops:
            return False
        pointers = AliasAnalysis(function)
        touched: set[Block] = set()
        growth_budget = self.most - _estimate_final_size(cfg.iterate_operations(function))
        for loop in reversed(loops):
            affected_blocks = {
                *loop.block_set,
                *cfg.list_predecessors(loop.header),
                *(target for _, target in loop.exits),
            }
            if _get_pragma_count(loop) == 1 or not touched.isdisjoint(affected_blocks):
                continue
            size = max(estimate_code_size(loop.iterate_operations()), 1)
            final_size = max(_estimate_final_size(loop.iterate_operations()), 1)
            max_trips = max(
                min(self._compute_budget(loop, pointers) // size, growth_budget // final_size + 1, _MAX_TRIPS), 1
            )
            if (trips := simulate_iterations(loop, max_trips)) is not None:
                _unroll_fully(loop, len(trips))
                growth_budget -= final_size * (len(trips) - 1)
                touched |= affected_blocks
            elif self.speed and growth_budget > _PARTIAL_UNROLL_FACTOR * size and _unroll_partially(loop, pointers):
                touched |= affected_blocks
        return bool(touched)
