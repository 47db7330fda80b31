"""The element that each thread accesses at an access to a shared array.

It evaluates the address for every thread of the block, so it does not matter how an index is written. A load may also
depend on the counters of constant loops. Each combination of their values is a *case*.
"""

import itertools
import math
from collections import ChainMap
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import simulate_iterations
from meshcc.compiler.analysis.pointers import get_access_size, get_required_alignment
from meshcc.compiler.analysis.threads import BoolArray, IntArray, ThreadEvaluator, ThreadReachability
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_bit_width
from meshcc.dialects import mesh
from meshcc.sim.target.numbers import to_signed
from meshcc.sim.target.placement import Shape

MAX_OFFSETS = 1 << 21  # threads times cases, for one access
MAX_ITERATIONS = 4096
MAX_DYNAMIC_BYTES = 1 << 26

_IterationValues = dict[SSAValue, int]


class NotConvertibleError(Exception):
    """The access `op` prevents its array from leaving shared memory."""

    def __init__(self, op: mesh.LoadOrStore, reason: str) -> None:
        super().__init__(reason)
        self.op = op


@dataclass(frozen=True, eq=False)
class SharedAccess:
    """`offsets` and `active` have a row for each case, and a column for each thread."""

    op: mesh.LoadOrStore
    offsets: IntArray
    active: BoolArray
    counters: dict[SSAValue, IntArray]  # a row for each case

    @property
    def size(self) -> int:
        return get_access_size(self.op)

    @property
    def used_offsets(self) -> IntArray:
        return self.offsets[self.active]


def _list_constant_iterations(loop: Loop, max_iterations: int) -> list[_IterationValues]:
    """Returns the integers that are constants in each iteration of `loop`, or [] if the iterations are not known."""
    found = simulate_iterations(loop, max_iterations)
    if not found:
        return []
    counters = [value for value in found[-1] if isinstance(value.type, IntegerType)]
    return [
        {value: to_signed(constants[value], get_bit_width(value.type)) for value in counters} for constants in found
    ]


class BlockThreads:
    """The threads of a block, with the values and the reachability that their indices determine."""

    def __init__(self, graph: ControlFlowGraph, shape: Shape) -> None:
        self.graph = graph
        self.shape = shape
        self.count = math.prod(shape)
        self.values = ThreadEvaluator(shape)
        self.reach = ThreadReachability(graph, self.values)

    def evaluate_access(self, op: mesh.LoadOrStore, array_size: int) -> SharedAccess:
        block = cfg.get_block(op)
        counters: dict[SSAValue, IntArray] = {}
        offsets = self.values(op.pointer)
        active = self.reach[block]
        if offsets is None and isinstance(op, mesh.LoadOp):
            counters = self._enumerate_counters(op)
        if counters:
            values = ThreadEvaluator(self.shape, counters)
            offsets = values(op.pointer)
            active = active & ThreadReachability(self.graph, values)[block]
        if offsets is None:
            raise NotConvertibleError(op, "its index depends on more than the thread's indices and constant loops")
        offsets, active = np.broadcast_arrays(np.atleast_2d(offsets), np.atleast_2d(active))
        if not are_all_in_bounds(offsets[active], get_access_size(op), get_required_alignment(op), array_size):
            raise NotConvertibleError(op, "its index cannot be proved to be in bounds")
        return SharedAccess(op, np.where(active, offsets, 0), active, counters)

    def _enumerate_counters(self, load: mesh.LoadOp) -> dict[SSAValue, IntArray]:
        """Adds the constant loops around `load`, innermost first, until their counters determine its address."""
        block = cfg.get_block(load)
        loops: list[list[_IterationValues]] = []
        case_budget = MAX_OFFSETS // self.count
        for loop in reversed(self.graph.list_enclosing_loops(block)):
            found = _list_constant_iterations(loop, min(case_budget, MAX_ITERATIONS))
            if not found or block is loop.header:  # a header also runs once after the last iteration
                continue
            loops.append(found)
            case_budget //= len(found)
            cases = [ChainMap(*reversed(case)) for case in itertools.product(*loops)]
            counters = {value: np.array([[case[value]] for case in cases]) for value in cases[0]}
            if ThreadEvaluator(self.shape, counters)(load.pointer) is not None:
                return counters
        return {}


def are_all_in_bounds(offsets: IntArray, size: int, alignment: int, array_size: int) -> bool:
    """Whether accesses of `size` bytes at `offsets` are all aligned and in bounds."""
    return bool(((offsets >= 0) & (offsets + size <= array_size) & (offsets % alignment == 0)).all())
