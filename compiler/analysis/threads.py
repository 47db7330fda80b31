"""Evaluates, for all threads of a block at once, the values that depend only on thread indices."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import cf
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import (
    DIVISIONS,
    get_bit_width,
    get_constant_int,
    get_defining_op,
    get_opcode,
    match_defining_op,
)
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape, delinearize_index

IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

_MAX_DEPTH = 200


def _divide_toward_zero(dividend: Any, divisor: Any) -> Any:
    return np.sign(dividend) * np.sign(divisor) * (abs(dividend) // abs(divisor))


_ON_SIGNED: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": np.left_shift,
    "ashr": np.right_shift,
    "eq": np.equal,
    "ne": np.not_equal,
    "select": np.where,
    "sext": np.positive,
    "trunc": np.positive,
    "sdiv": _divide_toward_zero,
    "srem": np.fmod,
    "smin": np.minimum,
    "smax": np.maximum,
    "slt": np.less,
    "sle": np.less_equal,
    "sgt": np.greater,
    "sge": np.greater_equal,
}
_ON_UNSIGNED: dict[str, Callable[..., Any]] = {
    "lshr": np.right_shift,
    "zext": np.positive,
    "udiv": np.floor_divide,
    "urem": np.remainder,
    "umin": np.minimum,
    "umax": np.maximum,
    "ult": np.less,
    "ule": np.less_equal,
    "ugt": np.greater,
    "uge": np.greater_equal,
}
_FUNCTIONS = _ON_SIGNED | _ON_UNSIGNED


def _apply_operation(operation: str, inputs: list[IntArray], width: int) -> IntArray | None:
    """Applies `operation` to `inputs` of `width` bits. Returns None where NumPy's result would differ from a PE's."""
    if operation in _ON_UNSIGNED:
        if width == 64 and any((numbers < 0).any() for numbers in inputs):
            return None
        mask = (1 << min(width, 63)) - 1
        inputs = [numbers & mask for numbers in inputs]
    right = inputs[-1]
    if operation in DIVISIONS and not right.all():
        return None
    if operation in ("shl", "lshr", "ashr") and ((right < 0) | (right >= width)).any():
        return None
    return _FUNCTIONS[operation](*inputs).astype(np.int64)


def _wrap_to_type(numbers: IntArray, kind: Attribute) -> IntArray:
    width = 32 if kind == mesh.ptr else get_bit_width(kind)
    spare = 64 - width
    return (numbers << spare) >> spare


class ThreadEvaluator:
    """Integers are signed, a boolean is 0 or -1, and a pointer is its offset from the variable that it points into.

    `known_values` holds further values, such as loop counters, in arrays that broadcast against the threads.
    """

    def __init__(self, shape: Shape, known_values: Mapping[SSAValue, IntArray] | None = None) -> None:
        self.shape = shape
        self.count = math.prod(shape)
        self.indices: tuple[IntArray, ...] = delinearize_index(np.arange(self.count), shape)
        self._known: dict[SSAValue, IntArray | None] = dict(known_values or {})

    def __call__(self, value: SSAValue) -> IntArray | None:
        found = self._evaluate_cached(value, 0)
        if found is None:
            return None
        return found + np.zeros(self.count, np.int64)

    def _evaluate_cached(self, value: SSAValue, depth: int) -> IntArray | None:
        if value not in self._known:
            self._known[value] = self._evaluate_value(value, depth) if depth < _MAX_DEPTH else None
        return self._known[value]

    def _evaluate_value(self, value: SSAValue, depth: int) -> IntArray | None:
        op = get_defining_op(value)
        if isinstance(op, mesh.AddressOp | mesh.AllocaOp):
            return np.zeros(1, np.int64)
        if isinstance(op, mesh.IndexOp):
            return self._evaluate_index(op)
        if op is None or not (value.type == mesh.ptr or isinstance(value.type, IntegerType)):
            return None
        if (number := get_constant_int(value)) is not None:
            return np.array([number])
        return self._evaluate_arithmetic(op, depth)

    def _evaluate_index(self, op: mesh.IndexOp) -> IntArray | None:
        if op.axis is not None and op.level == "thread":
            return self.indices[op.axis]
        if op.axis is not None and op.level == "block_dim":
            return np.array([self.shape[op.axis]])
        return None

    def _evaluate_arithmetic(self, op: Operation, depth: int) -> IntArray | None:
        operation = "add" if isinstance(op, mesh.OffsetOp) else get_opcode(op)
        if operation not in _FUNCTIONS:
            return None
        inputs: list[IntArray] = []
        for operand in op.operands:
            numbers = self._evaluate_cached(operand, depth + 1)
            if numbers is None:
                return None
            inputs.append(numbers)
        result = _apply_operation(operation, inputs, get_bit_width(op.operand_types[-1]))
        if result is None:
            return None
        return _wrap_to_type(result, op.result_types[0])

    def find_threads_with_outcome(self, condition: SSAValue, outcome: bool) -> BoolArray | bool:
        """Returns the mask of the threads for which `condition` may equal `outcome`."""
        if (known := self(condition)) is not None:
            return (known != 0) == outcome
        op = match_defining_op(condition, "and", "or")
        if op is None:
            return True
        first, second = (self.find_threads_with_outcome(operand, outcome) for operand in op.operands)
        needs_both = (get_opcode(op) == "and") == outcome
        return first & second if needs_both else first | second


class ThreadReachability:
    """Which threads may run each block, as far as their indices decide it."""

    def __init__(self, graph: ControlFlowGraph, values: ThreadEvaluator) -> None:
        self.graph = graph
        self.values = values

    def __getitem__(self, block: Block) -> BoolArray:
        return self._threads[block]

    @cached_property
    def _threads(self) -> dict[Block, BoolArray]:
        graph = self.graph
        threads = {block: np.full(self.values.count, block is graph.entry) for block in graph.order}
        # A second iteration of a loop adds no thread, but an irreducible cycle may.
        pass_count = len(graph.order) if graph.irreducible_latches else 1
        for _ in range(pass_count):
            for block in graph.order:
                for successor, branching_threads in self._list_outgoing_edges(block):
                    threads[successor] = threads[successor] | (threads[block] & branching_threads)
        return threads

    def _list_outgoing_edges(self, block: Block) -> list[tuple[Block, BoolArray | bool]]:
        """Returns each successor of `block`, with the threads that may branch to it."""
        branch = cfg.get_terminator(block)
        if not isinstance(branch, cf.ConditionalBranchOp):
            return [(successor, True) for successor in branch.successors]
        return [
            (branch.then_block, self.values.find_threads_with_outcome(branch.cond, True)),
            (branch.else_block, self.values.find_threads_with_outcome(branch.cond, False)),
        ]
