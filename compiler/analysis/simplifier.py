"""Builds index expressions in their simplest form, using the bounds of their operands. A condition is 0 or 1."""

import functools
from collections.abc import Iterable

from meshcc.sim.target.bounds import BOOLEAN_RANGE, Bounds, Range
from meshcc.sim.target.index_exprs import WRAPPING_FUNCTIONS, Atom, IndexExpr

FALSE = IndexExpr()
TRUE = IndexExpr.from_constant(1)
_NARROW = Range(-1 << 61, 1 << 61)  # within this, a constant can change sides of a comparison without overflow


def build_less_than(left: IndexExpr, right: IndexExpr) -> IndexExpr:
    """Returns `left < right` with at most one constant, which is on the right unless `left` is a constant."""
    constant = right.constant_part if left.constant_value is not None else left.constant_part
    return IndexExpr.from_call("lt", left - constant, right - constant)


def negate_condition(condition: IndexExpr) -> IndexExpr:
    atom = condition.atom
    if atom and atom.function == "lt":
        left, right = atom.arguments
        return build_less_than(right, left + 1)
    return TRUE - condition


def split_conjunction(condition: IndexExpr) -> list[IndexExpr]:
    """Returns the conditions whose conjunction is `condition`."""
    if condition == TRUE:
        return []
    atom = condition.atom
    if atom and atom.function == "both":
        return [part for argument in atom.arguments for part in split_conjunction(argument)]
    opposite = negate_condition(condition).atom
    if opposite and opposite.function == "either":
        return [part for argument in opposite.arguments for part in split_conjunction(negate_condition(argument))]
    return [condition]


def remove_wraps(expr: IndexExpr, bits: int, only_around: str = "") -> IndexExpr:
    """Returns an expression that equals `expr` modulo 2^bits. With `only_around`, only wraps around that symbol are
    removed.
    """

    def unwrap_atom(atom: Atom) -> IndexExpr:
        is_wide = atom.function in WRAPPING_FUNCTIONS and atom.arguments[1].constant_part >= bits
        if is_wide and (not only_around or only_around in atom.symbols):
            return remove_wraps(atom.arguments[0], bits, only_around)
        return IndexExpr.from_atoms([atom])

    half = 1 << bits - 1
    parts = expr.replace_atoms(unwrap_atom).parts
    return IndexExpr.from_parts((monomial, (coefficient + half) % (2 * half) - half) for monomial, coefficient in parts)


class ExprSimplifier:
    def __init__(self) -> None:
        self.bounds = Bounds({})

    def copy(self) -> ExprSimplifier:
        """Returns a simplifier whose bounds can be narrowed independently."""
        other = ExprSimplifier()
        other.bounds = Bounds(self.bounds.ranges)
        return other

    def _is_narrow(self, expr: IndexExpr) -> bool:
        return self.bounds(expr).is_within(_NARROW) and abs(expr.constant_part) <= _NARROW.high

    def build_call(self, function: str, *arguments: IndexExpr) -> IndexExpr:
        """`lt` becomes `slt` where a side may overflow 64 bits, since the rules of algebra then do not hold for it."""
        if function not in ("lt", "slt"):
            expr = IndexExpr.from_call(function, *arguments)
        elif all(map(self._is_narrow, arguments)):
            expr = build_less_than(*arguments)
        else:
            expr = IndexExpr.from_call("slt", *arguments)
        low, high = self.bounds(expr)
        return IndexExpr.from_constant(low) if low == high else expr

    def build_wrap(self, expr: IndexExpr, bits: int, is_signed: bool) -> IndexExpr:
        """Returns the number that the low `bits` bits of `expr` represent."""
        type_range = Range.from_width(bits, is_signed)
        if bits == 64 or self.bounds(expr).is_within(type_range):
            return expr
        expr = remove_wraps(expr, bits)
        if expr.constant_value is not None:
            return IndexExpr.from_constant((expr.constant_value - type_range.low) % (1 << bits) + type_range.low)
        if self.bounds(expr).is_within(type_range):
            return expr
        return IndexExpr.from_call("signed" if is_signed else "unsigned", expr, bits)

    def simplify_expr(self, expr: IndexExpr) -> IndexExpr:
        """Rebuilds `expr` with the current bounds."""

        def rebuild_atom(atom: Atom) -> IndexExpr:
            arguments = list(map(self.simplify_expr, atom.arguments))
            match atom.function:
                case "":
                    return IndexExpr.from_atoms([atom])
                case "signed" | "unsigned":
                    return self.build_wrap(arguments[0], arguments[1].constant_part, atom.function == "signed")
                case "select":
                    return self.build_select(*arguments)
                case "both" | "either":
                    return self.build_bitwise("band" if atom.function == "both" else "bor", *arguments)
                case _:
                    return self.build_call(atom.function, *arguments)

        return expr.replace_atoms(rebuild_atom)

    def _are_conditions(self, *exprs: IndexExpr) -> bool:
        return all(self.bounds(expr).is_within(BOOLEAN_RANGE) for expr in exprs)

    def build_bitwise(self, function: str, left: IndexExpr, right: IndexExpr) -> IndexExpr:
        if not self._are_conditions(left, right):
            return self.build_call(function, left, right)
        if left.constant_value is not None:
            left, right = right, left
        if right == TRUE:
            return {"band": left, "bor": TRUE, "bxor": negate_condition(left)}[function]
        if right == FALSE:
            return FALSE if function == "band" else left
        return self.build_call({"band": "both", "bor": "either"}.get(function, function), left, right)

    def build_conjunction(self, conditions: Iterable[IndexExpr]) -> IndexExpr:
        return functools.reduce(functools.partial(self.build_bitwise, "band"), conditions, TRUE)

    def build_select(self, condition: IndexExpr, chosen: IndexExpr, other: IndexExpr) -> IndexExpr:
        if chosen == other or condition == TRUE:
            return chosen
        if condition == FALSE:
            return other
        if self._are_conditions(chosen, other) and other.constant_value is not None:
            if other == FALSE:
                return self.build_bitwise("band", condition, chosen)
            return self.build_bitwise("bor", negate_condition(condition), chosen)
        return self.build_call("select", condition, chosen, other)
