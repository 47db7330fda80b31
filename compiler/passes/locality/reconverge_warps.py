"""Converges a warp between two accesses by which its lanes communicate without synchronization.

    for (i = lane; i < n; i += 32) table[i] = 0;
    if (lane == 0) scan(table, n);

By CUDA's rules that is a data race, but a GPU reconverges the warp after the loop, and programs rely on it. Here each
lane is a PE with its own program counter. A kernel whose lanes keep to their own elements is not changed.

Under `--check`, only volatile accesses are ordered, so that the other races are reported.
"""

import functools
from collections import defaultdict

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_polling_access, is_volatile
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.indices import IndexAnalysis, is_thread_private
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root, get_access_size
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_bits, get_defining_op
from meshcc.compiler.passes.locality.lanes.hazards import Hazard, HazardAnalysis
from meshcc.compiler.rewrite.convergence import converge_iterations
from meshcc.compiler.rewrite.loops import ensure_preheader
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape
lazy from meshcc.compiler.passes.locality.lanes.overlaps import LaneOverlaps  # NumPy is slow to load
lazy from meshcc.compiler.passes.locality.lanes.spinners import wait_for_spinners

# For a variant that does not fix them.
_SAMPLE_LINE: Shape = (64, 1, 1)
_SAMPLE_PLANE: Shape = (16, 4, 1)
_SAMPLE_GRID_SIZE = 2
_IDEMPOTENT = ("cas", "smin", "smax", "umin", "umax", "and", "or")

_Roots = dict[mesh.MemoryAccess, frozenset[Root]]


def _find_written_roots(function: func.FuncOp, pointers: AliasAnalysis) -> _Roots:
    """Returns the roots of each access, among those that are written and have more than one access.

    Two arguments count as different even within one buffer: they are usually separate parts of one allocation.
    """
    is_checked = cfg.is_checked(function)
    users: dict[Root, list[mesh.MemoryAccess]] = defaultdict(list)
    for op in cfg.iterate_operations(function):
        if isinstance(op, mesh.MemoryAccess) and (is_volatile(op) or not is_checked):
            for root in pointers.get_roots(op.pointer):
                if pointers.get_root_space(root) is not mesh.Space.LOCAL:
                    users[root].append(op)
    roots: _Roots = defaultdict(frozenset)
    for root, accesses in users.items():
        if len(accesses) > 1 and not all(isinstance(op, mesh.LoadOp) for op in accesses):
            for op in accesses:
                roots[op] |= {root}
    return roots


def _strip_offsets(pointer: SSAValue) -> SSAValue:
    while isinstance(op := get_defining_op(pointer), mesh.OffsetOp):
        pointer = op.base
    return pointer


def _is_order_irrelevant(first: mesh.MemoryAccess, second: mesh.MemoryAccess) -> bool:
    """Any order suits atomics that combine or compare-and-swap, one store on many lanes, and stores of one constant."""
    if isinstance(first, mesh.AtomicOp) and isinstance(second, mesh.AtomicOp):
        are_alike = first.operation == second.operation and is_polling_access(first) == is_polling_access(second)
        return are_alike or "cas" in (first.operation.data, second.operation.data)
    if isinstance(first, mesh.StoreOp) and isinstance(second, mesh.StoreOp) and first.value.type == second.value.type:
        bits = get_constant_bits(first.value)
        return first is second or (bits is not None and bits == get_constant_bits(second.value))
    return first is second or (isinstance(first, mesh.LoadOp) and isinstance(second, mesh.LoadOp))


def _is_test_of_atomic(hazard: Hazard) -> bool:
    """As in `if (value > *maximum) atomicMax(maximum, value)`, which is right whatever the load sees."""
    load, atomic = (hazard.second, hazard.first) if hazard.carrier else (hazard.first, hazard.second)
    return isinstance(load, mesh.LoadOp) and isinstance(atomic, mesh.AtomicOp) and atomic.operation.data in _IDEMPOTENT


class _ConvergencePlanner:
    """`anchors` are the operations before which the warp converges, and `headers` the loops at whose latch it does."""

    def __init__(self, variant: mesh.VariantOp, pointers: AliasAnalysis, roots: _Roots) -> None:
        self._variant = variant
        self._pointers = pointers
        self._roots = roots
        self.graph = ControlFlowGraph(pointers.function)
        self._hazards = HazardAnalysis(self.graph, roots)
        self._existing = [op for op in self._hazards.positions if isinstance(op, mesh.ConvergeOp | mesh.VoteOp)]
        self.anchors: dict[Operation, Hazard] = {}
        self.headers: dict[Block, Hazard] = {}

    @functools.cached_property
    def _indices(self) -> IndexAnalysis:
        return IndexAnalysis(self._pointers.function, self.graph)

    @functools.cached_property
    def _shape(self) -> Shape:
        reads_row = any(isinstance(op, mesh.IndexOp) and op.which.data == "thread.y" for op in self._hazards.positions)
        return self._variant.shape or (_SAMPLE_PLANE if reads_row else _SAMPLE_LINE)

    @functools.cached_property
    def _overlaps(self) -> LaneOverlaps:
        x, y, z = (size or _SAMPLE_GRID_SIZE for size in self._variant.specialization.grid or (0, 0, 0))
        return LaneOverlaps(self._indices, self._pointers, self._shape, (x, y, z))

    def plan_convergence(self) -> None:
        for hazard in filter(self._is_race, self._hazards.list_forward()):  # each anchor may order later hazards
            self.anchors[self._choose_anchor(hazard)] = hazard
        for loop in reversed(self.graph.loops):
            carried = () if self._converges_in(loop) else self._hazards.list_carried(loop)
            if hazard := next(filter(self._is_race, carried), None):
                self.headers[loop.header] = hazard

    def _is_race(self, hazard: Hazard) -> bool:
        return self._may_conflict(hazard) and not self._is_ordered(hazard) and self._overlaps.may_overlap(hazard)

    def _converges_in(self, loop: Loop) -> bool:
        converging = [*(op for op in self._existing if isinstance(op, mesh.ConvergeOp)), *self.anchors]
        blocks = [cfg.get_block(op) for op in converging if not self._is_before_loop(op, loop)]
        return not loop.block_set.isdisjoint((*blocks, *self.headers))

    def _is_before_loop(self, anchor: Operation, loop: Loop) -> bool:
        """An anchor at the start of a header stands for the preheader, unless the loop has the first access too."""
        hazard = self.anchors.get(anchor)
        return hazard is not None and anchor.parent is loop.header and hazard.first.parent not in loop.block_set

    def _may_conflict(self, hazard: Hazard) -> bool:
        first, second, carrier = hazard
        if _is_order_irrelevant(first, second) or self._roots[first].isdisjoint(self._roots[second]):
            return False
        if first.pointer is second.pointer and _is_test_of_atomic(hazard):
            return False
        if first.pointer is second.pointer:
            size = max(get_access_size(first), get_access_size(second))
            return not is_thread_private(self._indices.get_offset(first.pointer), size, self._shape)
        # Two pointers that swap buffers in each iteration are into different ones at any time.
        are_swapped = min(len(self._roots[first]), len(self._roots[second])) > 1 and carrier is None
        return not are_swapped or _strip_offsets(first.pointer) is _strip_offsets(second.pointer)

    def _is_ordered(self, hazard: Hazard) -> bool:
        return any(self._orders_hazard(op, hazard) for op in (*self._existing, *self.anchors))

    def _orders_hazard(self, op: Operation, hazard: Hazard) -> bool:
        """Whether a synchronization just before `op` separates every lane's `first` from every lane's `second`."""
        first, second, carrier = hazard
        positions = self._hazards.positions
        block = cfg.get_block(op)
        precedes_second = positions[op] <= positions[second] and self.graph.dominates(block, cfg.get_block(second))
        follows_first = positions[first] < positions[op]
        if carrier:
            precedes_latches = all(self.graph.dominates(block, latch) for latch in carrier.latches)
            return block in carrier.block_set and (precedes_second or (follows_first and precedes_latches))
        loops = self.graph.list_enclosing_loops(block)
        may_repeat_first = any(first.parent in loop.block_set and second.parent not in loop.block_set for loop in loops)
        return follows_first and precedes_second and not may_repeat_first

    def _choose_anchor(self, hazard: Hazard) -> Operation:
        """Returns the earliest operation that dominates `second`, since that is where a GPU reconverges."""
        first, second, _ = hazard
        positions = self._hazards.positions
        anchor: Operation = second
        block = cfg.get_block(second)
        while block is not first.parent and positions[cfg.get_terminator(block)] > positions[first]:
            if self._is_within_loops_of(block, second):
                anchor = block.first_op or anchor
            block = self.graph.dominator[block]
        if block is first.parent and block is not second.parent and self._is_within_loops_of(block, second):
            return cfg.get_terminator(block)
        return anchor

    def _is_within_loops_of(self, block: Block, op: Operation) -> bool:
        return all(op.parent in loop.block_set for loop in self.graph.list_enclosing_loops(block))

    def locate_anchor(self, anchor: Operation) -> Operation:
        """Returns the operation before which to converge for `anchor`. It may add a preheader."""
        loop = self.graph.get_innermost_loop(cfg.get_block(anchor))
        return cfg.get_terminator(ensure_preheader(loop)) if loop and self._is_before_loop(anchor, loop) else anchor


def _reconverge_function(variant: mesh.VariantOp, function: func.FuncOp) -> None:
    pointers = AliasAnalysis(function)
    roots = _find_written_roots(function, pointers)
    if not roots:
        return
    planner = _ConvergencePlanner(variant, pointers, roots)
    planner.plan_convergence()
    hazards = [*planner.anchors.values(), *planner.headers.values()]
    for op in dict.fromkeys(hazard.second for hazard in hazards):
        record_remark(op, "the warp converges before this access: another lane may have accessed the same bytes")
    for anchor in planner.anchors:
        cfg.insert_before(planner.locate_anchor(anchor), mesh.ConvergeOp())
    if hazards:
        converge_iterations(function, planner.headers)


class ReconvergeWarps(VariantPass):
    name = "reconverge-warps"

    def run_on(self, variant: mesh.VariantOp) -> None:
        # Under <mesh.h>, a lane that waits for a word from another would never converge with it.
        if variant.keeps_shape or variant.placement or variant.shape == (1, 1, 1):
            return
        for function in cfg.list_functions(variant):
            _reconverge_function(variant, function)
        entry = cfg.get_entry_function(variant)
        if (
            entry
            and variant.shape
            and all(cfg.list_operations(entry, kind) for kind in (mesh.YieldOp, mesh.ConvergeOp))
        ):
            wait_for_spinners(entry, variant.shape)
