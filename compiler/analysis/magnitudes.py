"""Estimates how large the integers of a function get, to find the pointer offsets that may not fit in 32 bits.

An estimate is not a bound. It follows what is known: constants, a launch's arguments and its thread indices. Any other
integer of up to 32 bits counts as 0 or 1, and so does a result that has wrapped around, as a hash does.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.pointers import is_entry
from meshcc.compiler.analysis.ranges import find_extent, get_constant_index
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_bit_width, get_constant_int, get_opcode
from meshcc.dialects import mesh
from meshcc.sim.target.bounds import Range


class Magnitude(NamedTuple):
    low: int = 0
    high: int = 1
    is_loaded: bool = False  # it depends on a value from memory
    is_unbounded: bool = False  # it depends on an unknown 64-bit value, which may be the distance between two buffers


_SMALL = Magnitude()
_UNKNOWN_64_BITS = Magnitude(is_unbounded=True)
# What each operation gives for the ends of its operands' ranges.
_ENDPOINT_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shl": lambda a, b: a << (b & 63),
    "ashr": lambda a, b: a >> (b & 63),
    "lshr": lambda a, b: a >> (b & 63),
    "sdiv": lambda a, b: a // (b or 1),
    "udiv": lambda a, b: a // (b or 1),
    "smin": min,
    "umin": min,
    "smax": max,
    "umax": max,
}


def _merge(magnitudes: Sequence[Magnitude], ends: Sequence[int] = ()) -> Magnitude:
    """Returns the range of `ends`, or else of all `magnitudes`, with the flags of all `magnitudes`."""
    ends = ends or [end for magnitude in magnitudes for end in (magnitude.low, magnitude.high)]
    return Magnitude(
        low=min(ends),
        high=max(ends),
        is_loaded=any(magnitude.is_loaded for magnitude in magnitudes),
        is_unbounded=any(magnitude.is_unbounded for magnitude in magnitudes),
    )


def _estimate_mask(left: Magnitude, right: Magnitude) -> Magnitude:
    """Estimates `left & right`. A non-negative mask bounds the result."""
    masks = [operand for operand in (left, right) if operand.low >= 0 and not operand.is_unbounded]
    if not masks:
        return _merge([left, right])
    return Magnitude(0, min(mask.high for mask in masks), left.is_loaded or right.is_loaded)


class MagnitudeAnalysis:
    """`arguments` has what is known of the integer arguments of a kernel's function."""

    def __init__(self, function: func.FuncOp, arguments: Mapping[SSAValue, Range]) -> None:
        self._estimates: dict[SSAValue, Magnitude] = {}
        entry, *others = cfg.compute_reverse_postorder(function.body)
        for argument in entry.args:
            if argument in arguments:
                self._estimates[argument] = Magnitude(*arguments[argument])
            elif argument.type == i64 and not is_entry(function):
                self._estimates[argument] = _UNKNOWN_64_BITS
        # The second traversal sees the values that loops carry.
        for block in (entry, *others, *others):
            for argument in block.args if block is not entry else ():
                if isinstance(argument.type, IntegerType):
                    self._estimates[argument] = self._estimate_block_argument(argument)
            for op in block.ops:
                for result in op.results:
                    if isinstance(result.type, IntegerType):
                        self._estimates[result] = self._estimate_result(op, result)

    def __getitem__(self, value: SSAValue) -> Magnitude:
        return self._estimates.get(value, _SMALL)

    def _estimate_choice(self, choices: Sequence[SSAValue]) -> Magnitude:
        """A 32-bit constant among `choices` is usually a sentinel, such as INT_MAX, which is never an index."""
        counted = [value for value in choices if value.type == i64 or get_constant_int(value) is None]
        return _merge([self[value] for value in counted] or [_SMALL])

    def _estimate_block_argument(self, argument: BlockArgument) -> Magnitude:
        return self._estimate_choice(cfg.list_incoming_values(argument))

    def _estimate_result(self, op: Operation, result: SSAValue) -> Magnitude:
        if (constant := get_constant_int(result)) is not None:
            return Magnitude(constant, constant)
        if isinstance(op, mesh.IndexOp):
            return _estimate_index(op)
        estimate = self._estimate_arithmetic(op)
        if estimate is None:
            estimate = Magnitude(is_loaded=not is_pure(op), is_unbounded=True)
        width = get_bit_width(result.type)
        if estimate.low < -(1 << width - 1) or estimate.high >= 1 << width:
            estimate = Magnitude(is_loaded=estimate.is_loaded, is_unbounded=True)
        return estimate if width == 64 else estimate._replace(is_unbounded=False)

    def _estimate_arithmetic(self, op: Operation) -> Magnitude | None:
        operation = get_opcode(op)
        operands = [self[operand] for operand in op.operands]
        match operation:
            case "sext" | "zext" | "trunc":
                return operands[0]
            case "select":
                return self._estimate_choice(op.operands[1:])
            case "and":
                return _estimate_mask(*operands)
            case "urem" | "srem":
                dividend, divisor = operands
                high = min(dividend.high, divisor.high) if not dividend.is_unbounded else divisor.high
                return Magnitude(0, max(high, 1), dividend.is_loaded, divisor.is_unbounded)
            case _ if operation in _ENDPOINT_OPERATIONS:
                endpoint_pairs = itertools.product(*((operand.low, operand.high) for operand in operands))
                return _merge(operands, [_ENDPOINT_OPERATIONS[operation](*endpoints) for endpoints in endpoint_pairs])
            case _:
                return None


def _estimate_index(op: mesh.IndexOp) -> Magnitude:
    if (constant := get_constant_index(op)) is not None:
        return Magnitude(constant, constant)
    extent = find_extent(op)
    return Magnitude(0, extent - 1) if extent else _SMALL
