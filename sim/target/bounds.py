"""Interval arithmetic: the range of an index expression, given the ranges of its symbols."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from meshcc.sim.target.index_exprs import Atom, IndexExpr


class Range(NamedTuple):
    """A closed interval of integers."""

    low: int
    high: int

    @staticmethod
    def from_width(bits: int, is_signed: bool) -> Range:
        low = -(1 << bits - 1) if is_signed else 0
        return Range(low, low + (1 << bits) - 1)

    def is_within(self, other: Range) -> bool:
        return other.low <= self.low and self.high <= other.high


FULL_RANGE = Range.from_width(64, is_signed=True)  # index expressions are evaluated in 64 bits
BOOLEAN_RANGE = Range(0, 1)


def _evaluate_at_ends(operation: Callable[[int, int], int], left: Range, right: Range) -> Range:
    """Returns the range of `operation`, which must be monotonic in each operand."""
    outcomes = list(itertools.starmap(operation, itertools.product(left, right)))
    return Range(min(outcomes), max(outcomes))


def _divide_toward_zero(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor) if dividend < 0 else dividend // divisor


def _bound_division(function: str, left: Range, right: Range) -> Range:
    if function == "rem":
        largest = right.high - 1 if right.low > 0 else -FULL_RANGE.low
        return Range(max(min(left.low, 0), -largest), min(max(left.high, 0), largest))
    if right.low > 0:
        return _evaluate_at_ends(_divide_toward_zero, left, right)
    largest = max(abs(left.low), abs(left.high), 1)
    return Range(-largest, largest)


def _bound_bitwise(function: str, left: Range, right: Range) -> Range:
    masks = [operand.high for operand in (left, right) if operand.low >= 0]
    if function == "band" and masks:
        return Range(0, min(masks))
    bits = max(end.bit_length() for end in (*left, *right))
    if len(masks) == 2:
        return Range.from_width(bits, is_signed=False)
    return Range.from_width(bits + 1, is_signed=True)


def _bound_comparison(function: str, left: Range, right: Range) -> Range:
    if function in ("lt", "slt") or (function == "ult" and min(left.low, right.low) >= 0):
        return Range(int(left.high < right.low), int(left.low < right.high))
    if function in ("both", "either"):
        return _evaluate_at_ends(min if function == "both" else max, left, right)
    are_disjoint = left.high < right.low or right.high < left.low
    if function == "eq" and left == right and left.low == left.high:
        return Range(1, 1)
    return Range(0, 0) if function == "eq" and are_disjoint else BOOLEAN_RANGE


def _bound_call(function: str, left: Range, right: Range) -> Range:
    """Returns the range of a call of `function`, given the ranges of its last two arguments."""
    match function:
        case "div" | "rem":
            return _bound_division(function, left, right)
        case "band" | "bor" | "bxor":
            return _bound_bitwise(function, left, right)
        case "lt" | "slt" | "ult" | "eq" | "both" | "either":
            return _bound_comparison(function, left, right)
        case "shl" | "shr" if right.is_within(Range(0, 63)):
            return _evaluate_at_ends(int.__lshift__ if function == "shl" else int.__rshift__, left, right)
        case "min" | "max":
            return _evaluate_at_ends(min if function == "min" else max, left, right)
        case "select":
            return Range(min(left.low, right.low), max(left.high, right.high))
        case "signed" | "unsigned":
            type_range = Range.from_width(right.low, function == "signed")
            return left if left.is_within(type_range) else type_range
        case _:
            return FULL_RANGE


class Bounds:
    """Computes the ranges of index expressions. A symbol that is not in `ranges` may have any value."""

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.ranges = dict(ranges)
        self._calls: dict[Atom, Range] = {}

    def set_range(self, symbol: str, values: Range) -> None:
        if self.ranges.get(symbol, values) != values:
            self._calls.clear()
        self.ranges[symbol] = values

    def __call__(self, expr: IndexExpr) -> Range:
        low = high = 0
        for monomial, coefficient in expr.parts:
            product = Range(coefficient, coefficient)
            for atom in monomial:
                product = _evaluate_at_ends(int.__mul__, product, self._bound_atom(atom))
            low += product.low
            high += product.high
        total = Range(low, high)
        return total if total.is_within(FULL_RANGE) else FULL_RANGE

    def _bound_atom(self, atom: Atom) -> Range:
        if not atom.function:
            return self.ranges.get(atom.text, FULL_RANGE)
        if atom not in self._calls:
            values = _bound_call(atom.function, *map(self, atom.arguments[-2:]))
            self._calls[atom] = values if values.is_within(FULL_RANGE) else FULL_RANGE
        return self._calls[atom]
