"""Index expressions: the language in which a kernel's accesses are described.

An index expression is a polynomial with integer coefficients over *atoms*. An atom is a symbol, or a function of index
expressions, as in `2048*div(thread.x, 32) + 4*min(loop0, 7) - 4`.

Arithmetic is on unbounded integers. Where a PE's would wrap around, the expression says so with `signed` or `unsigned`.
docs/mapping.md lists the symbols and the functions.
"""

import ast
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from meshcc.sim.target.records import RecordError, require

ARITIES = {
    **dict.fromkeys(("div", "rem", "shl", "shr", "band", "bor", "bxor", "min", "max"), 2),
    **dict.fromkeys(("lt", "slt", "ult", "eq", "both", "either", "signed", "unsigned"), 2),
    "select": 3,
}
WRAPPING_FUNCTIONS = ("signed", "unsigned")  # the second argument is the number of bits
MAX_TEXT_LENGTH = 4000
UNKNOWN = "unknown"  # the prefix of the symbol of each value that the analysis cannot express
LOOP = "loop"


@dataclass(frozen=True, order=True)
class Atom:
    text: str
    symbols: frozenset[str] = field(compare=False)
    function: str = field(default="", compare=False)  # empty for a symbol
    arguments: tuple[IndexExpr, ...] = field(default=(), compare=False)

    @staticmethod
    def from_symbol(name: str) -> Atom:
        return Atom(name, frozenset([name]))


Monomial = tuple[Atom, ...]


@dataclass(frozen=True)
class IndexExpr:
    parts: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def from_parts(parts: Iterable[tuple[Monomial, int]]) -> IndexExpr:
        total: Counter[Monomial] = Counter()
        for monomial, coefficient in parts:
            total[tuple(sorted(monomial))] += coefficient
        return IndexExpr(tuple(sorted(part for part in total.items() if part[1])))

    @staticmethod
    def from_constant(value: int) -> IndexExpr:
        return IndexExpr.from_parts([((), value)])

    @staticmethod
    def from_atoms(atoms: Iterable[Atom]) -> IndexExpr:
        return IndexExpr.from_parts([(tuple(atoms), 1)])

    @staticmethod
    def from_symbol(name: str) -> IndexExpr:
        return IndexExpr.from_atoms([Atom.from_symbol(name)])

    @staticmethod
    def from_call(function: str, *arguments: IndexExpr | int) -> IndexExpr:
        exprs = tuple(map(_convert_to_expr, arguments))
        text = f"{function}({', '.join(map(str, exprs))})"
        return IndexExpr.from_atoms(
            [Atom(text, frozenset[str]().union(*(expr.symbols for expr in exprs)), function, exprs)]
        )

    def __str__(self) -> str:
        words: list[str] = []
        for monomial, coefficient in sorted(self.parts, key=lambda part: not part[0]):
            factors = [atom.text for atom in monomial]
            if abs(coefficient) != 1 or not factors:
                factors.insert(0, str(abs(coefficient)))
            words.append(f"{'-' if coefficient < 0 else '+'} {'*'.join(factors)}")
        text = " ".join(words).removeprefix("+ ")
        return f"-{text[2:]}" if text.startswith("- ") else text or "0"

    def __add__(self, other: IndexExpr | int) -> IndexExpr:
        return IndexExpr.from_parts(self.parts + _convert_to_expr(other).parts)

    def __mul__(self, other: IndexExpr | int) -> IndexExpr:
        return IndexExpr.from_parts(
            (left + right, x * y) for left, x in self.parts for right, y in _convert_to_expr(other).parts
        )

    def __sub__(self, other: IndexExpr | int) -> IndexExpr:
        return self + _convert_to_expr(other) * -1

    @functools.cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset[str]().union(*(atom.symbols for monomial, _ in self.parts for atom in monomial))

    def has_symbol(self, prefix: str | tuple[str, ...]) -> bool:
        """Whether the name of one of its symbols starts with `prefix`."""
        return any(name.startswith(prefix) for name in self.symbols)

    @property
    def constant_part(self) -> int:
        return dict(self.parts).get((), 0)

    @property
    def constant_value(self) -> int | None:
        """Its value if it is a constant, and otherwise None."""
        return None if any(monomial for monomial, _ in self.parts) else self.constant_part

    @property
    def atom(self) -> Atom | None:
        """Its only atom if it is exactly that atom, and otherwise None."""
        match self.parts:
            case (((atom,), 1),):
                return atom
            case _:
                return None

    def replace_atoms(self, replacement: Callable[[Atom], IndexExpr]) -> IndexExpr:
        """Returns it with each top-level atom replaced. Atoms in the arguments of calls are not visited."""
        parts: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.parts:
            parts += functools.reduce(
                IndexExpr.__mul__, map(replacement, monomial), IndexExpr.from_constant(coefficient)
            ).parts
        return IndexExpr.from_parts(parts)

    def substitute(self, values: Mapping[str, IndexExpr | int]) -> IndexExpr:
        def substitute_atom(atom: Atom) -> IndexExpr:
            if atom.symbols.isdisjoint(values):
                return IndexExpr.from_atoms([atom])
            if not atom.function:
                return _convert_to_expr(values[atom.text])
            return IndexExpr.from_call(atom.function, *(argument.substitute(values) for argument in atom.arguments))

        return self if self.symbols.isdisjoint(values) else self.replace_atoms(substitute_atom)


def _convert_to_expr(value: IndexExpr | int) -> IndexExpr:
    return IndexExpr.from_constant(value) if isinstance(value, int) else value


def _parse_product(node: ast.expr) -> IndexExpr:
    match node:
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _parse_product(left) * _parse_product(right)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _parse_product(operand) * -1
        case ast.Constant(value=int(value)):
            return IndexExpr.from_constant(value)
        case ast.Name() | ast.Attribute(value=ast.Name()):
            return IndexExpr.from_symbol(ast.unparse(node))
        case ast.Call(func=ast.Name(id=function), args=arguments, keywords=[]) if function in ARITIES:
            require(len(arguments) == ARITIES[function], f"`{function}` takes {ARITIES[function]} arguments")
            exprs = list(map(_parse_sum, arguments))
            require(
                function not in WRAPPING_FUNCTIONS or exprs[1].constant_value in range(1, 64),
                f"`{function}` needs a number of bits",
            )
            return IndexExpr.from_call(function, *exprs)
        case _:
            raise RecordError(f"'{ast.unparse(node)}' is not an index expression")


def _parse_sum(node: ast.expr) -> IndexExpr:
    match node:
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _parse_sum(left) + _parse_product(right)
        case ast.BinOp(left=left, op=ast.Sub(), right=right):
            return _parse_sum(left) - _parse_product(right)
        case _:
            return _parse_product(node)


@functools.lru_cache(maxsize=4096)
def parse_index_expr(text: str) -> IndexExpr:
    require(len(text) <= MAX_TEXT_LENGTH, f"an index expression has at most {MAX_TEXT_LENGTH:,} characters")
    try:
        return _parse_sum(ast.parse(text, mode="eval").body)
    except SyntaxError, RecursionError:
        raise RecordError(f"'{text}' is not an index expression") from None
