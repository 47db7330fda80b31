"""Evaluates index expressions for many threads and iterations at once."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meshcc.sim.target.index_exprs import Atom, IndexExpr

Int64Array = NDArray[np.int64]
BoolArray = NDArray[np.bool_]


def _divide_toward_zero(dividend: Int64Array, divisor: Int64Array) -> Int64Array:
    """As on a PE, a divisor of 0 gives -1."""
    safe = np.where(divisor == 0, 1, divisor)
    return np.where(divisor == 0, -1, (dividend - np.fmod(dividend, safe)) // safe)


def _compute_remainder(dividend: Int64Array, divisor: Int64Array) -> Int64Array:
    return np.where(divisor == 0, dividend, np.fmod(dividend, np.where(divisor == 0, 1, divisor)))


def sign_extend(numbers: Int64Array, bits: Int64Array | int) -> Int64Array:
    unused_bits = 64 - bits
    return numbers << unused_bits >> unused_bits


def _zero_extend(numbers: Int64Array, bits: Int64Array) -> Int64Array:
    return numbers & ~(-1 << bits)


def _compare_unsigned(left: Int64Array, right: Int64Array) -> BoolArray:
    return left.astype(np.uint64) < right.astype(np.uint64)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "div": _divide_toward_zero,
    "rem": _compute_remainder,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "band": np.bitwise_and,
    "bor": np.bitwise_or,
    "bxor": np.bitwise_xor,
    "both": np.bitwise_and,
    "either": np.bitwise_or,
    "min": np.minimum,
    "max": np.maximum,
    "lt": np.less,
    "slt": np.less,
    "ult": _compare_unsigned,
    "eq": np.equal,
    "signed": sign_extend,
    "unsigned": _zero_extend,
    "select": np.where,
}


class Evaluator:
    """`bindings` has an array for each symbol. They broadcast, so a result is no larger than necessary."""

    def __init__(self, bindings: Mapping[str, Int64Array]) -> None:
        self._known = dict(bindings)

    def __call__(self, expr: IndexExpr) -> Int64Array:
        products: list[Int64Array] = []
        for monomial, coefficient in expr.parts:
            factor = np.array([coefficient % (1 << 64)], np.uint64).view(np.int64)
            products.append(functools.reduce(np.multiply, map(self._evaluate_atom, monomial), factor))
        return functools.reduce(np.add, sorted(products, key=np.size), np.zeros(1, np.int64))

    def _evaluate_atom(self, atom: Atom) -> Int64Array:
        if atom.text not in self._known:
            result = _FUNCTIONS[atom.function](*map(self, atom.arguments))
            self._known[atom.text] = result.astype(np.int64, copy=False)
        return self._known[atom.text]
