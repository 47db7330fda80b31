"""Evaluates index expressions for some threads and iterations, with sample values for what only the run can know.

- An argument that is no constant of the variant is SAMPLE_ARGUMENT.
- A recurrence such as `offset >>= 1` is evaluated exactly.
- Any other unknown is a hash of what it depends on. Lanes that load one address thus get one value, and lanes that
  load different addresses get values that are far apart, or else, with `is_dense`, all below SAMPLE_ARGUMENT.
"""

import functools
import zlib
from collections.abc import Mapping

import numpy as np
from xdsl.ir import BlockArgument, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.induction import find_carried_values
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_bit_width, get_defining_op, get_opcode, is_float
from meshcc.dialects import mesh
from meshcc.sim.mapping.values import Evaluator, Int64Array, sign_extend
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr

SAMPLE_ARGUMENT = 64
MAX_RECURRENCE_STEPS = 24  # a counter that doubles has not overflowed by then
_MAX_DEPTH = 40
_HASH_FACTOR = 0x5851_F42D_4C95_7F2D


def _compute_hash(label: str, *inputs: Int64Array) -> Int64Array:
    state = np.array([zlib.crc32(label.encode())], np.int64)
    for numbers in (*inputs, state):
        state = (state ^ numbers) * _HASH_FACTOR
        state = state ^ state >> 29
    return state


def find_recurrences(loop: Loop, indices: IndexAnalysis) -> dict[str, tuple[IndexExpr, IndexExpr]]:
    """The start and the update of each unknown of the header that depends on no loaded value and on no iteration."""
    found: dict[str, tuple[IndexExpr, IndexExpr]] = {}
    for argument, (start, next_value) in find_carried_values(loop).items():
        atom = None if is_float(argument.type) else indices(argument).atom
        if atom and indices.origins.get(atom.text) is argument:
            read = indices.get_unsigned if get_bit_width(argument.type) == 1 else indices.get_signed
            found[atom.text] = read(start), read(next_value)

    def is_computable(start: IndexExpr, update: IndexExpr) -> bool:
        return not any(name.startswith((LOOP, UNKNOWN)) for name in start.symbols | update.symbols - found.keys())

    while rejected := [name for name, exprs in found.items() if not is_computable(*exprs)]:
        del found[rejected[0]]
    return found


class Sample:
    """`symbols` has a row for each thread, and a column for each combination of iterations. `thread` is its number."""

    def __init__(
        self, indices: IndexAnalysis, pointers: AliasAnalysis, symbols: Mapping[str, Int64Array], is_dense: bool
    ) -> None:
        self._indices = indices
        self._pointers = pointers
        self._is_dense = is_dense
        self._symbols = dict(symbols)
        self._hashes: dict[SSAValue, Int64Array] = {}
        self._depth = 0
        self.exact_symbols = set(symbols)
        for name in symbols.keys() & indices.loops.keys():
            self._run_recurrences(name)

    def evaluate(self, expr: IndexExpr) -> Int64Array:
        for name in sorted(expr.symbols - self._symbols.keys()):
            self._symbols[name] = self._draw_symbol(name)
        return Evaluator(self._symbols)(expr)

    def _run_recurrences(self, loop_name: str) -> None:
        recurrences = find_recurrences(self._indices.loops[loop_name], self._indices)
        iterations = self._symbols[loop_name]
        state = {name: self.evaluate(start) for name, (start, _) in recurrences.items()}
        results = state
        for step in range(1, min(int(iterations.max()), MAX_RECURRENCE_STEPS) + 1 if recurrences else 0):
            self._symbols |= state
            state = {name: self.evaluate(update) for name, (_, update) in recurrences.items()}
            results = {name: np.where(iterations >= step, state[name], results[name]) for name in state}
        self._symbols |= results
        self.exact_symbols.update(results)

    def _draw_symbol(self, name: str) -> Int64Array:
        origin = self._indices.origins.get(name)
        if name.startswith("arg"):
            return np.array([SAMPLE_ARGUMENT if origin else 0])  # the high word of an argument has no origin
        if origin is None:
            return _compute_hash(name, self._symbols["thread"]) % SAMPLE_ARGUMENT
        hashed = self._hash_value(origin)
        if origin.type == mesh.ptr:
            return sign_extend(hashed << 8, 32)
        width = get_bit_width(origin.type)
        if width == 1:
            return hashed & 1
        return sign_extend(hashed % (SAMPLE_ARGUMENT if self._is_dense else 1 << 30), width)

    def _hash_operand(self, value: SSAValue) -> Int64Array:
        return self._hash_value(value) if is_float(value.type) else self.evaluate(self._indices(value))

    def _hash_value(self, value: SSAValue) -> Int64Array:
        if value not in self._hashes:
            self._hashes[value] = self._hash_execution(value, self._symbols["thread"])  # which also ends a cycle
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                self._hashes[value] = self._hash_sources(value)
                self._depth -= 1
        return self._hashes[value]

    def _hash_execution(self, value: SSAValue, *inputs: Int64Array) -> Int64Array:
        """Returns a hash for `value` that differs in each iteration."""
        graph = self._indices.graph
        block = cfg.get_defining_block(value)
        names = map(self._indices.get_loop_symbol, graph.list_enclosing_loops(block))
        label = f"{graph.rank[block]} {cfg.list_defined_values(block).index(value)}"
        return _compute_hash(label, *(self._symbols[name] for name in names if name in self._symbols), *inputs)

    def _hash_sources(self, value: SSAValue) -> Int64Array:
        op = get_defining_op(value)
        if isinstance(value, BlockArgument):
            rank = self._indices.graph.rank
            edges = [
                edge
                for edge in cfg.list_incoming_edges(value.block)
                if rank.get(edge[0], len(rank)) < rank[value.block]
            ]
            return self._hash_execution(value, *(self._hash_operand(values[value.index]) for _, values in edges))
        if isinstance(op, mesh.LoadOp) and self._pointers.get_space(op.pointer) is not mesh.Space.LOCAL:
            root = self._pointers.get_unique_root(op.pointer)
            label = str(root.index if isinstance(root, BlockArgument) else root if isinstance(root, str) else "")
            return _compute_hash(label, self._hash_operand(op.pointer))
        if op and is_pure(op):
            return functools.reduce(
                _combine_hashes, map(self._hash_operand, op.operands), _compute_hash(get_opcode(op))
            )
        if isinstance(op, mesh.ShuffleOp):
            return self._hash_execution(value, self._hash_operand(op.lane))
        if isinstance(op, mesh.VoteOp | mesh.ConvergeOp | mesh.BarrierOp):
            return self._hash_execution(value)
        return self._hashes[value]


def _combine_hashes(left: Int64Array, right: Int64Array) -> Int64Array:
    return _compute_hash("", left, right)
