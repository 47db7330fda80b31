"""Builds the code that computes an index expression, in 32 bits."""

import functools

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import SSAValue

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.induction import find_inductions
from meshcc.compiler.analysis.simplifier import negate_condition
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_int
from meshcc.sim.target.bounds import Range
from meshcc.sim.target.index_exprs import WRAPPING_FUNCTIONS, Atom, IndexExpr
from meshcc.sim.target.isa import SPECIAL_REGISTERS

_SIGNED = Range.from_width(32, is_signed=True)
_UNSIGNED = Range.from_width(32, is_signed=False)
_ON_BITS = {"band": "and", "bor": "or", "bxor": "xor", "both": "and", "either": "or"}
_ON_SIGNED = {"div": "sdiv", "rem": "srem", "shr": "ashr", "min": "smin", "max": "smax", "lt": "slt", "eq": "eq"}
_ON_UNSIGNED = {"div": "udiv", "rem": "urem", "shr": "lshr", "min": "umin", "max": "umax", "lt": "ult", "eq": "eq"}


class ExprExpander:
    """The code that it builds equals the expression modulo 2^32. It adds no block, but may add a counter to a loop."""

    def __init__(self, indices: IndexAnalysis) -> None:
        self._indices = indices
        self._counters: dict[Loop, SSAValue] = {}

    def _select_opcode(self, atom: Atom) -> str | None:
        """Returns the opcode that computes the low 32 bits of `atom` from those of its arguments, if there is one."""
        if atom.function in _ON_BITS:
            return _ON_BITS[atom.function]
        ranges = list(map(self._indices.logic.bounds, atom.arguments))
        if all(value_range.is_within(_SIGNED) for value_range in ranges):
            return _ON_SIGNED.get(atom.function)
        return (
            _ON_UNSIGNED.get(atom.function) if all(value_range.is_within(_UNSIGNED) for value_range in ranges) else None
        )

    def can_build(self, expr: IndexExpr) -> bool:
        return all(self._can_build_atom(atom) for monomial, _ in expr.parts for atom in monomial)

    def _can_build_atom(self, atom: Atom) -> bool:
        if not atom.function:
            return (
                atom.text in SPECIAL_REGISTERS or atom.text in self._indices.loops or atom.text in self._indices.origins
            )
        is_whole_wrap = atom.function in WRAPPING_FUNCTIONS and atom.arguments[1].constant_value == 32
        has_operation = is_whole_wrap or atom.function == "select" or self._select_opcode(atom) is not None
        return has_operation and all(map(self.can_build, atom.arguments))

    def build_value(self, builder: Builder, expr: IndexExpr) -> SSAValue:
        """Builds `expr`. The parts that change least often are added first, so that `licm` can hoist them."""

        def get_loop_depth(part: IndexExpr) -> int:
            loops = self._indices.loops
            return max((loops[name].depth for name in part.symbols if name in loops), default=0)

        total = builder.constant(0)
        for part in sorted((IndexExpr((part,)) for part in expr.parts), key=get_loop_depth):
            ((monomial, coefficient),) = part.parts
            factors = [self._build_atom(builder, atom) for atom in monomial]
            total = builder.add(total, functools.reduce(builder.mul, factors, builder.constant(coefficient)))
        return total

    def build_condition(self, builder: Builder, condition: IndexExpr) -> SSAValue:
        if condition.atom is None and negate_condition(condition).atom:
            return builder.binary(
                "xor", self.build_condition(builder, negate_condition(condition)), builder.constant(1, i1)
            )
        return builder.compare("ne", self.build_value(builder, condition), 0)

    def _build_atom(self, builder: Builder, atom: Atom) -> SSAValue:
        if not atom.function:
            return self._build_symbol(builder, atom.text)
        if atom.function in WRAPPING_FUNCTIONS:
            return self.build_value(builder, atom.arguments[0])
        left, right = (self.build_value(builder, argument) for argument in atom.arguments[-2:])
        if atom.function == "select":
            return builder.select(self.build_condition(builder, atom.arguments[0]), left, right)
        operation = self._select_opcode(atom)
        assert operation
        if atom.function in ("lt", "eq"):
            return builder.resize(builder.compare(operation, left, right), i32)
        return builder.binary(operation, left, right)

    def _build_symbol(self, builder: Builder, name: str) -> SSAValue:
        if name in SPECIAL_REGISTERS:
            return builder.index(name)
        if loop := self._indices.loops.get(name):
            return self.ensure_counter(loop)
        return builder.resize(self._indices.origins[name], i32, is_signed=True)

    def ensure_counter(self, loop: Loop) -> SSAValue:
        """Returns an argument of the header of `loop` that counts its iterations from 0."""
        for induction in find_inductions(loop).values():
            if induction.value.type == i32 and (
                get_constant_int(induction.start),
                get_constant_int(induction.step),
            ) == (0, 1):
                return induction.value
        if loop not in self._counters:
            counter = self._counters[loop] = loop.header.insert_arg(i32, len(loop.header.args))
            for source in cfg.list_predecessors(loop.header):
                builder = Builder.before(cfg.get_terminator(source))
                incoming_value = builder.add(counter, 1) if source in loop.block_set else builder.constant(0)
                cfg.append_edge_value(source, loop.header, incoming_value)
        return self._counters[loop]
