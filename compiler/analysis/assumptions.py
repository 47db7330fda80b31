"""What follows for some conditions from the outcomes of others.

Each condition is read as `scale * form + constant < 0`, where the coefficients of the *form* have no common factor.
An assumption narrows the range of its form. So `4*y + 3 < 500` follows from `4*y < 500`: both say that `y < 125`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from meshcc.sim.target.bounds import Bounds, Range
from meshcc.sim.target.index_exprs import IndexExpr


class _Threshold(NamedTuple):
    """The condition is `form < limit` if `holds_below` is set, and otherwise its negation."""

    form: IndexExpr
    limit: int
    holds_below: bool


@dataclass(frozen=True)
class Assumptions:
    bounds: Bounds
    _ranges: Mapping[IndexExpr, Range] = field(default_factory=dict[IndexExpr, Range])

    def _compute_difference(self, condition: IndexExpr) -> IndexExpr:
        """Returns an expression that is negative exactly where `condition` holds."""
        atom = condition.atom
        if atom and atom.function == "lt":
            left, right = atom.arguments
            return left - right
        return condition * -1

    def _compute_threshold(self, condition: IndexExpr) -> _Threshold:
        gap = self._compute_difference(condition)
        parts = (gap - gap.constant_part).parts
        scale = math.gcd(*(coefficient for _, coefficient in parts)) or 1
        is_rising = not parts or parts[0][1] > 0
        divisor = scale if is_rising else -scale
        form = IndexExpr.from_parts((monomial, coefficient // divisor) for monomial, coefficient in parts)
        if is_rising:
            return _Threshold(form, -(gap.constant_part // scale), holds_below=True)
        return _Threshold(form, gap.constant_part // scale + 1, holds_below=False)

    def _get_range(self, form: IndexExpr) -> Range:
        return self._ranges.get(form) or self.bounds(form)

    def evaluate(self, condition: IndexExpr) -> bool | None:
        form, limit, holds_below = self._compute_threshold(condition)
        low, high = self._get_range(form)
        if high < limit:
            return holds_below
        return not holds_below if low >= limit else None

    def assume(self, condition: IndexExpr, outcome: bool) -> Assumptions:
        """Returns these assumptions plus `condition == outcome`. `condition` must still be undecided."""
        form, limit, holds_below = self._compute_threshold(condition)
        low, high = self._get_range(form)
        narrowed = Range(low, limit - 1) if outcome == holds_below else Range(limit, high)
        return Assumptions(self.bounds, {**self._ranges, form: narrowed})
