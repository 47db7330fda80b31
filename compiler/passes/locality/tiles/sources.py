"""Finds the word of global memory that each load of a tile stands for.

A symbol is *local* if it differs within one filling of the tile: a thread's index, or the iteration of a loop that does
not enclose all of the tile's accesses. A *case* gives a value to each. The others, such as the block's index, are the
same for the thread that stores an element and the one that loads it.

1. Each case of each fill is evaluated, which gives the case that stores each element.
2. Each case of a load is evaluated, which gives its element, and so the case that stored it.
3. The fill's address and conditions are then put in the load's symbols. Each purely local part of them is evaluated for
   the storing cases, a least-squares fit proposes a linear form, and every case checks it.

So `k / 18` and `k % 18` of a strided loop come out as the reader's `ty` and `tx + 1`, however they were written.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Block

from meshcc.compiler.analysis.fitting import fit_linear_form
from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import get_access_size, get_required_alignment
from meshcc.compiler.analysis.simplifier import TRUE, ExprSimplifier, remove_wraps
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.tiles.fills import NotForwardableError, TileFill
from meshcc.dialects import mesh
from meshcc.sim.mapping.values import Evaluator, Int64Array
from meshcc.sim.target.bounds import Range
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, Atom, IndexExpr, Monomial
from meshcc.sim.target.placement import Shape

MAX_CASES = 1 << 20
_UNWRITTEN = -1
_DISPLACEMENT = "displacement"  # a local symbol for the constant by which the addresses of like fills differ

Cases = dict[str, Int64Array]  # the value of each local symbol in each


@dataclass(frozen=True)
class TileSource:
    """The result of a load of the tile: that of `fill`, at `offset` and on `conditions`."""

    fill: TileFill
    offset: IndexExpr
    conditions: tuple[IndexExpr, ...]
    is_of_one_fill: bool


@dataclass(frozen=True)
class _FillCases:
    fill: TileFill
    cases: Cases
    offset: IndexExpr  # in the buffer, with the symbol _DISPLACEMENT
    conditions: tuple[IndexExpr, ...]


class TileAnalysis:
    def __init__(self, indices: IndexAnalysis, shape: Shape, outer: Sequence[Loop], size: int) -> None:
        """`outer` are the loops around all its accesses."""
        self._indices = indices
        self._shape = shape
        self._outer = outer
        self._size = size
        self._stored: list[_FillCases] = []
        self._fill_of = np.zeros(0, np.int64)  # for each offset at which an element starts
        self._case_of = np.zeros(0, np.int64)
        self.end = 0  # of the elements that are stored
        self.is_always_filled = True

    def _list_inner_loops(self, block: Block) -> list[Loop]:
        return self._indices.graph.list_enclosing_loops(block)[len(self._outer) :]

    def _enumerate_cases(self, block: Block) -> tuple[Cases, list[IndexExpr]]:
        """Returns the cases in which the local guards let a thread run `block`, and the other guards."""
        indices = self._indices
        extents = {f"thread.{axis}": size for axis, size in zip("xyz", self._shape, strict=True)}
        for loop in self._list_inner_loops(block):
            name = indices.get_loop_symbol(loop)
            extents[name] = indices.max_iterations.get(name, MAX_CASES) + (block is loop.header)
        if math.prod(extents.values()) > MAX_CASES:
            raise NotForwardableError("its loops are too long, or their lengths are not known")
        cases = dict(zip(extents, np.indices(tuple(extents.values())).reshape(len(extents), -1), strict=True))
        is_executed = np.ones(math.prod(extents.values()), np.bool_)
        others: list[IndexExpr] = []
        for guard in indices.get_guards(block):
            if guard.symbols <= cases.keys():
                is_executed &= Evaluator(cases)(guard) != 0
            else:
                others.append(guard)
        return {name: values[is_executed] for name, values in cases.items()}, others

    def _evaluate_offsets(self, op: mesh.LoadOrStore, cases: Cases) -> Int64Array:
        offset = self._indices.get_offset(op.pointer)
        if not offset.symbols <= cases.keys():
            raise NotForwardableError("an index depends on more than the thread's indices and constant loops")
        offsets = Evaluator(cases)(offset) + np.zeros_like(cases["thread.x"])
        if (
            (offsets < 0) | (offsets > self._size - get_access_size(op)) | (offsets % get_required_alignment(op) != 0)
        ).any():
            raise NotForwardableError("an index cannot be proved to be in bounds")
        return offsets

    def add_fills(self, fills: Sequence[TileFill], uniform_guards: Sequence[IndexExpr]) -> None:
        """`uniform_guards` hold for every thread of the block whenever one reads the tile."""
        elements = [self._add_fill(fill, uniform_guards) for fill in fills]
        sizes = [get_access_size(fill.stores[0]) for fill in fills]
        stored_bytes = np.concatenate(
            [np.add.outer(offsets, np.arange(size)).ravel() for offsets, size in zip(elements, sizes, strict=True)]
        )
        if len(np.unique(stored_bytes)) < len(stored_bytes):
            raise NotForwardableError("an element is stored more than once")
        self.end = int(stored_bytes.max(initial=-1)) + 1
        self._fill_of = np.full(self.end + 1, _UNWRITTEN)
        self._case_of = np.full(self.end + 1, _UNWRITTEN)
        for number, offsets in enumerate(elements):
            self._fill_of[offsets] = number
            self._case_of[offsets] = np.arange(len(offsets))

    def _add_fill(self, fill: TileFill, uniform_guards: Sequence[IndexExpr]) -> Int64Array:
        cases, guards = self._enumerate_cases(fill.block)
        undecided_guards = [guard for guard in guards if guard not in uniform_guards]
        if any(len(loop.exits) > 1 for loop in self._list_inner_loops(fill.block)) or (
            undecided_guards and self._outer
        ):
            raise NotForwardableError("an element may hold a value from a previous loop iteration")
        self.is_always_filled &= not undecided_guards
        offset = self._indices.get_offset(fill.load.pointer)
        displacement = offset.constant_part
        cases[_DISPLACEMENT] = np.full_like(cases["thread.x"], displacement)
        stored = _FillCases(
            fill,
            cases,
            offset - displacement + IndexExpr.from_symbol(_DISPLACEMENT),
            (*undecided_guards, *fill.conditions),
        )
        known = {*cases, *map(self._indices.get_loop_symbol, self._outer)}
        for expr in (stored.offset, *stored.conditions):
            if any(name.startswith((LOOP, UNKNOWN)) for name in expr.symbols - known):
                raise NotForwardableError("the word that an element is a copy of depends on data")
        self._stored.append(stored)
        return self._evaluate_offsets(fill.stores[0], cases)

    def find_source(self, load: mesh.LoadOp) -> TileSource:
        block = cfg.get_block(load)
        reading, _ = self._enumerate_cases(block)
        elements = np.minimum(self._evaluate_offsets(load, reading), self.end)
        numbers = self._fill_of[elements]
        if not len(numbers) or (numbers == _UNWRITTEN).any():
            raise NotForwardableError("a load may read what no thread has stored")
        used = {number: self._stored[number] for number in map(int, np.unique(numbers))}
        representative = used[int(numbers[0])]
        if (
            len(
                {
                    (fill_cases.fill.signature, fill_cases.offset, fill_cases.conditions, *fill_cases.cases)
                    for fill_cases in used.values()
                }
            )
            > 1
        ):
            raise NotForwardableError("a load reads elements that were filled in different ways")
        if any(
            get_access_size(store) != get_access_size(load)
            for fill_cases in used.values()
            for store in fill_cases.fill.stores
        ):
            raise NotForwardableError("it is accessed with different sizes")
        storing = {name: np.zeros(len(elements), np.int64) for name in representative.cases}
        for number, stored in used.items():
            for name, values in storing.items():
                values[numbers == number] = stored.cases[name][self._case_of[elements[numbers == number]]]
        translator = _CaseTranslator(storing, reading, self._copy_simplifier_at(block))
        conditions = [
            condition for condition in map(translator.translate_expr, representative.conditions) if condition != TRUE
        ]
        offset = remove_wraps(translator.translate_expr(representative.offset), 32)
        return TileSource(representative.fill, offset, tuple(dict.fromkeys(conditions)), is_of_one_fill=len(used) == 1)

    def _copy_simplifier_at(self, block: Block) -> ExprSimplifier:
        logic = self._indices.copy_simplifier_at(block)
        for axis, size in zip("xyz", self._shape, strict=True):
            logic.bounds.set_range(f"thread.{axis}", Range(0, size - 1))
        return logic


class _CaseTranslator:
    """Translates from the local symbols of the cases that store some elements to those of the cases that read them."""

    def __init__(self, storing: Cases, reading: Cases, logic: ExprSimplifier) -> None:
        self._storing = storing
        self._values = Evaluator(storing)
        self._reading = reading
        self._logic = logic

    def translate_expr(self, expr: IndexExpr) -> IndexExpr:
        return self._logic.simplify_expr(self._translate_parts(expr))

    def _is_local(self, atom: Atom) -> bool:
        return atom.symbols <= self._storing.keys()

    def _translate_parts(self, expr: IndexExpr) -> IndexExpr:
        """The local parts that have the same factor are fitted together: their sum may be linear where they are not."""
        by_factor: dict[Monomial, IndexExpr] = defaultdict(IndexExpr)
        for monomial, coefficient in expr.parts:
            factor = tuple(atom for atom in monomial if not self._is_local(atom))
            by_factor[factor] += IndexExpr.from_atoms(filter(self._is_local, monomial)) * coefficient
        total = IndexExpr()
        for factor, local in by_factor.items():
            total += IndexExpr.from_atoms(factor).replace_atoms(self._translate_arguments) * self._fit_local_expr(local)
        return total

    def _translate_arguments(self, atom: Atom) -> IndexExpr:
        if atom.symbols.isdisjoint(self._storing):
            return IndexExpr.from_atoms([atom])
        if not atom.function:
            raise NotForwardableError("the source address of a load is not linear in its indices")
        return IndexExpr.from_call(atom.function, *map(self._translate_parts, atom.arguments))

    def _fit_local_expr(self, local: IndexExpr) -> IndexExpr:
        inputs = np.stack(list(self._reading.values()), axis=1)
        if fit := fit_linear_form(inputs, self._values(local) + np.zeros(len(inputs), np.int64)):
            constant, factors = fit
            return sum(
                map(IndexExpr.__mul__, map(IndexExpr.from_symbol, self._reading), factors, strict=False),
                IndexExpr.from_constant(constant),
            )
        if len(local.parts) == 1 and len(local.parts[0][0]) == 1:
            return local.replace_atoms(self._translate_arguments)
        return local.replace_atoms(lambda atom: self._fit_local_expr(IndexExpr.from_atoms([atom])))
