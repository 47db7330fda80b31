"""An upper bound on the trip count of a loop, from the comparison on which its header continues.

Each side of the comparison is first read as `start + slope * iteration`, as if nothing wrapped around. That gives the
iteration N in which the comparison fails. It does fail there if every value that can wrap is within the range of its
type in iteration N, whatever happened before. Where bounds cannot prove that, the condition becomes a factor of the
step, so that a launch can decide it from its arguments.
"""

from typing import NamedTuple

from meshcc.compiler.analysis.simplifier import FALSE, TRUE, ExprSimplifier, negate_condition
from meshcc.sim.target.bounds import Range
from meshcc.sim.target.index_exprs import UNKNOWN, WRAPPING_FUNCTIONS, Atom, IndexExpr

# Index expressions are evaluated in 64 bits. The sum of three values up to this magnitude does not overflow.
_MAX_MAGNITUDE = 1 << 61
_LIMITS_OF_64_BIT_SIDES = {"slt": Range(-_MAX_MAGNITUDE, _MAX_MAGNITUDE), "ult": Range(0, _MAX_MAGNITUDE)}


class TripBound(NamedTuple):
    """A loop's body runs at most `span / step` times, rounded up, and never if `span` is not positive.

    Nothing is known where `step` is not positive.
    """

    span: IndexExpr
    step: IndexExpr
    condition: IndexExpr  # on which the header continues


class _LinearExpr(NamedTuple):
    start: IndexExpr
    slope: IndexExpr


class _NotLinearError(Exception):
    """An index expression is not linear in the iteration number."""


class _Linearizer:
    def __init__(self, logic: ExprSimplifier, iteration: str) -> None:
        self._logic = logic
        self._iteration = iteration
        # Each result holds where these values are in their ranges.
        self.range_constraints: list[tuple[_LinearExpr, Range]] = []

    def linearize(self, expr: IndexExpr) -> _LinearExpr:
        unwrapped = expr.replace_atoms(self._unwrap)
        start = unwrapped.substitute({self._iteration: 0})
        slope = unwrapped.substitute({self._iteration: 1}) - start
        if unwrapped != start + slope * IndexExpr.from_symbol(self._iteration):
            raise _NotLinearError
        return _LinearExpr(start, slope)

    def _unwrap(self, atom: Atom) -> IndexExpr:
        if atom.function not in WRAPPING_FUNCTIONS or self._iteration not in atom.symbols:
            return IndexExpr.from_atoms([atom])
        operand, width = atom.arguments
        is_signed = atom.function == "signed"
        start, slope = self.linearize(operand)
        value = _LinearExpr(self._logic.build_wrap(start, width.constant_part, is_signed), slope)
        self.range_constraints.append((value, Range.from_width(width.constant_part, is_signed)))
        return value.start + slope * IndexExpr.from_symbol(self._iteration)


def _build_range_test(logic: ExprSimplifier, value: IndexExpr, limits: Range) -> IndexExpr:
    above_low = logic.build_call("lt", IndexExpr.from_constant(limits.low - 1), value)
    below_high = logic.build_call("lt", value, IndexExpr.from_constant(limits.high + 1))
    return logic.build_conjunction((above_low, below_high))


def _build_no_wrap_test(logic: ExprSimplifier, trip_bound: TripBound, value: _LinearExpr, limits: Range) -> IndexExpr:
    """Returns a condition that implies that `value` is within `limits` when the loop starts and when it ends."""
    distance = trip_bound.span + trip_bound.step - 1
    trip_count = logic.build_call(
        "div", logic.build_call("max", trip_bound.span, IndexExpr()) + trip_bound.step - 1, trip_bound.step
    )
    exact = _build_range_test(logic, value.start + value.slope * trip_count, limits)
    # A counter passes its bound by less than one step. Its start cancels here, which intervals cannot see above.
    if value.slope == trip_bound.step:
        ends_within = logic.build_call("lt", value.start + distance, IndexExpr.from_constant(limits.high + 1))
    elif value.slope == trip_bound.step * -1:
        ends_within = logic.build_call("lt", IndexExpr.from_constant(limits.low - 1), value.start - distance)
    else:
        ends_within = FALSE
    return logic.build_conjunction(
        (_build_range_test(logic, value.start, limits), logic.build_bitwise("bor", ends_within, exact))
    )


def _solve_condition(
    condition: IndexExpr, linearizer: _Linearizer, logic: ExprSimplifier
) -> tuple[TripBound, IndexExpr] | None:
    """Returns the trip bound if nothing wraps, and a further condition that it requires."""
    comparison = condition.atom or negate_condition(condition).atom
    if comparison is None or comparison.function not in ("lt", "slt", "ult", "eq"):
        return None
    is_negated = condition.atom is None
    left, right = map(linearizer.linearize, comparison.arguments)
    span = right.start - left.start
    step = left.slope - right.slope
    if comparison.function == "eq":
        if not is_negated or step.constant_value not in (1, -1):
            return None
        # With `!=`, a counter that starts beyond its bound has to wrap around to reach it.
        return TripBound(span * step, TRUE, condition), logic.build_call("lt", IndexExpr.from_constant(-1), span * step)
    if limits := _LIMITS_OF_64_BIT_SIDES.get(comparison.function):
        linearizer.range_constraints += [(left, limits), (right, limits)]
    if is_negated:
        return TripBound(span * -1 + 1, step * -1, condition), TRUE
    return TripBound(span, step, condition), TRUE


def compute_trip_bound(condition: IndexExpr, iteration: str, logic: ExprSimplifier) -> TripBound | None:
    """Bounds the trip count of a loop that continues only while `condition` holds. The symbol `iteration` counts its
    iterations.
    """
    linearizer = _Linearizer(logic, iteration)
    try:
        solution = _solve_condition(condition, linearizer, logic)
    except _NotLinearError:
        return None
    if solution is None:
        return None
    trip_bound, requirement = solution
    trip_bound = trip_bound._replace(span=logic.simplify_expr(trip_bound.span))
    if trip_bound.span.has_symbol(UNKNOWN) or trip_bound.step.has_symbol(UNKNOWN):
        return None
    requirements = [
        requirement,
        *(
            _build_no_wrap_test(logic, trip_bound, *range_constraints)
            for range_constraints in linearizer.range_constraints
        ),
    ]
    requirements += [
        logic.build_call("lt", expr, IndexExpr.from_constant(_MAX_MAGNITUDE))
        for expr in (trip_bound.span, trip_bound.step)
    ]
    step = trip_bound.step * logic.build_conjunction(requirements)
    return trip_bound._replace(step=step) if step.parts and not step.has_symbol(UNKNOWN) else None
