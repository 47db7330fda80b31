"""Describes a function's integers, pointers, branches and loops exactly, as index expressions.

The expression of an n-bit value equals it modulo 2^n. That of a pointer is its offset from the buffer or variable that
it is derived from. `get_signed` and `get_unsigned` return the number itself. Nothing is estimated: a value that cannot
be analyzed is a symbol `unknownN`. The iterations of each loop are counted by a symbol `loopN`, from 0.

The only assumption is that no loop has more than 2^32 iterations. Each value is visited once.
"""

import functools

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import find_inductions, match_header_test
from meshcc.compiler.analysis.pointers import is_entry
from meshcc.compiler.analysis.ranges import get_index_range
from meshcc.compiler.analysis.simplifier import (
    FALSE,
    TRUE,
    ExprSimplifier,
    negate_condition,
    remove_wraps,
    split_conjunction,
)
from meshcc.compiler.analysis.trip_bounds import TripBound, compute_trip_bound
from meshcc.compiler.analysis.uniformity import compute_post_dominators
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import (
    INTEGER_PREDICATES,
    get_bit_width,
    get_constant_int,
    get_defining_op,
    get_opcode,
    is_float,
)
from meshcc.dialects import mesh
from meshcc.sim.target.bounds import BOOLEAN_RANGE, Range
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, Atom, IndexExpr
from meshcc.sim.target.placement import Shape

_MAX_PARTS = 48
_MAX_TEXT_LENGTH = 1500
_MAX_DEPTH = 200
_MAX_ITERATIONS = 1 << 32
_RING_OPERATIONS = {"add": IndexExpr.__add__, "sub": IndexExpr.__sub__, "mul": IndexExpr.__mul__}
_ON_SIGNED = {"sdiv": "div", "srem": "rem", "smin": "min", "smax": "max"}
_ON_UNSIGNED = {"udiv": "div", "urem": "rem", "umin": "min", "umax": "max"}
_BITWISE = {"and": "band", "or": "bor", "xor": "bxor"}


def _get_width(value: SSAValue) -> int:
    return 32 if value.type == mesh.ptr else get_bit_width(value.type)


class IndexAnalysis:
    def __init__(self, function: func.FuncOp, graph: ControlFlowGraph) -> None:
        self.graph = graph
        self.logic = ExprSimplifier()
        self.origins: dict[str, SSAValue] = {}  # of the symbols of unknowns and arguments
        self.loops = {f"{LOOP}{number}": loop for number, loop in enumerate(graph.loops)}
        self.max_iterations: dict[str, int] = {}  # of the loops for which that is known
        self._names = {loop: name for name, loop in self.loops.items()}
        variant = mesh.find_ancestor(function, mesh.VariantOp)
        self._offsets = variant.info.offsets if variant and is_entry(function) else ()
        self._exprs: dict[SSAValue, IndexExpr] = {}
        self._guards: dict[Block, tuple[IndexExpr, ...]] = {graph.entry: ()}
        self._trip_bounds: dict[Loop, TripBound | None] = {}
        self._depth = 0
        self._is_irreducible = bool(graph.irreducible_latches)
        for name, loop in self.loops.items():
            self._bound_iterations(name, loop)

    # Values.

    def __call__(self, value: SSAValue) -> IndexExpr:
        if value not in self._exprs:
            self._exprs[value] = self._create_unknown(value)  # which also ends a cycle
            self._depth += 1
            found = self._compute_expr(value) if self._depth < _MAX_DEPTH and not is_float(value.type) else None
            self._depth -= 1
            if found is not None and _is_small(found):
                self._exprs[value] = found
        return self._exprs[value]

    def get_signed(self, value: SSAValue) -> IndexExpr:
        return self.logic.build_wrap(self(value), _get_width(value), is_signed=True)

    def get_unsigned(self, value: SSAValue) -> IndexExpr:
        """Returns `value` as an unsigned number. A 64-bit value is still read as signed."""
        return self.logic.build_wrap(self(value), _get_width(value), is_signed=False)

    def get_offset(self, pointer: SSAValue) -> IndexExpr:
        return remove_wraps(self(pointer), 32)

    def _declare_symbol(self, name: str, value: SSAValue, values: Range) -> IndexExpr:
        self.origins[name] = value
        self.logic.bounds.set_range(name, values)
        return IndexExpr.from_symbol(name)

    def _create_unknown(self, value: SSAValue) -> IndexExpr:
        values = BOOLEAN_RANGE if value.type == i1 else Range.from_width(_get_width(value), is_signed=True)
        return self._declare_symbol(f"{UNKNOWN}{len(self._exprs)}", value, values)

    def _compute_expr(self, value: SSAValue) -> IndexExpr | None:
        if isinstance(value, BlockArgument):
            return self._describe_block_argument(value)
        if (number := get_constant_int(value)) is not None:
            return IndexExpr.from_constant(number & 1 if value.type == i1 else number)
        match op := get_defining_op(value):
            case mesh.IndexOp() if op.axis is not None:
                self.logic.bounds.set_range(op.which.data, get_index_range(op))
                return IndexExpr.from_symbol(op.which.data)
            case mesh.AddressOp() | mesh.AllocaOp():
                return IndexExpr()
            case mesh.OffsetOp():
                return self(op.base) + self(op.bytes)
            case Operation() if get_opcode(op) and not any(map(is_float, op.operand_types)):
                return self._describe_arithmetic(get_opcode(op), op)
            case _:
                return None

    def _describe_arithmetic(self, operation: str, op: Operation) -> IndexExpr | None:
        first = op.operands[0]
        match operation:
            case "trunc":
                return self(first)
            case "sext":
                return self.get_signed(first)
            case "zext":
                return self.get_unsigned(first)
            case "select":
                return self._describe_select(self.get_unsigned(first), *op.operands[1:])
            case _:
                return self._describe_binary(operation, *op.operands) if len(op.operands) == 2 else None

    def _describe_select(self, condition: IndexExpr, chosen: SSAValue, other: SSAValue) -> IndexExpr:
        read = self.get_unsigned if chosen.type == i1 else self
        return self.logic.build_select(condition, read(chosen), read(other))

    def _describe_binary(self, operation: str, left: SSAValue, right: SSAValue) -> IndexExpr | None:
        if operation in _RING_OPERATIONS:
            return _RING_OPERATIONS[operation](self(left), self(right))
        if operation in INTEGER_PREDICATES:
            return self._describe_comparison(operation, left, right)
        if operation in _BITWISE:
            read = self.get_unsigned if left.type == i1 else self.get_signed
            return self.logic.build_bitwise(_BITWISE[operation], read(left), read(right))
        if operation in _ON_SIGNED:
            return self.logic.build_call(_ON_SIGNED[operation], self.get_signed(left), self.get_signed(right))
        if operation in ("shl", "ashr"):
            return self.logic.build_call(
                "shl" if operation == "shl" else "shr", self.get_signed(left), self.get_unsigned(right)
            )
        operands = self.get_unsigned(left), self.get_unsigned(right)
        if any(self.logic.bounds(operand).low < 0 for operand in operands):
            return None
        return self.logic.build_call(_ON_UNSIGNED.get(operation, "shr"), *operands)

    def _describe_comparison(self, predicate: str, left: SSAValue, right: SSAValue) -> IndexExpr:
        read = self.get_unsigned if predicate.startswith("u") else self.get_signed
        first = read(left)
        second = read(right)
        if predicate in ("eq", "ne"):
            equal = self.logic.build_call("eq", first, second)
            return equal if predicate == "eq" else negate_condition(equal)
        if predicate.endswith(("gt", "le")):
            first, second = second, first
        has_top_bit = predicate.startswith("u") and min(self.logic.bounds(first).low, self.logic.bounds(second).low) < 0
        less = self.logic.build_call("ult" if has_top_bit else "lt", first, second)
        return less if predicate.endswith("t") else negate_condition(less)

    def _describe_block_argument(self, value: BlockArgument) -> IndexExpr | None:
        if value.block is self.graph.entry:
            return self._describe_parameter(value)
        if self._is_irreducible:
            return None
        loop = self.graph.get_innermost_loop(value.block)
        if loop is None or loop.header is not value.block:
            return self._describe_phi(value)
        if induction := find_inductions(loop).get(value):
            return self(induction.start) + self(induction.step) * IndexExpr.from_symbol(self._names[loop])
        return None

    def _describe_parameter(self, value: BlockArgument) -> IndexExpr | None:
        if value.index >= len(self._offsets):
            return None
        if value.type == mesh.ptr:
            return IndexExpr()
        offset = self._offsets[value.index]
        word = Range.from_width(32, is_signed=True)
        low = self._declare_symbol(f"arg{offset}", value, word)
        if _get_width(value) <= 32:
            return low
        self.logic.bounds.set_range(f"arg{offset + 4}", word)
        return self.logic.build_wrap(low, 32, is_signed=False) + IndexExpr.from_symbol(f"arg{offset + 4}") * (1 << 32)

    def _describe_phi(self, value: BlockArgument) -> IndexExpr | None:
        """Returns the block argument `value` as a select over its incoming values."""
        block = value.block
        if not all(source in self.graph.rank for source in cfg.list_predecessors(block)):
            return None
        read = self.get_unsigned if value.type == i1 else self
        *earlier, (_, last) = self._list_incoming_edges(block)
        result = read(last.values[value.index])
        for condition, edge in earlier:
            result = self.logic.build_select(condition, read(edge.values[value.index]), result)
        return result

    # Branches.

    @functools.cached_property
    def _post_dominators(self) -> dict[Block, Block]:
        return compute_post_dominators(self.graph)

    def _always_follows(self, block: Block, earlier: Block) -> bool:
        runner: Block | None = earlier
        while runner is not None and runner is not block:
            runner = self._post_dominators.get(runner)
        return runner is block

    def _list_incoming_edges(self, block: Block) -> list[tuple[IndexExpr, cfg.Edge]]:
        """Returns each incoming edge of `block` except back edges, with the condition on which it is taken after the
        dominator.
        """
        shared = len(self.get_guards(self.graph.dominator[block]))
        incoming: list[tuple[IndexExpr, cfg.Edge]] = []
        for source in self.graph.predecessors[block]:
            if self.graph.rank[source] >= self.graph.rank[block]:
                continue
            branch = cfg.get_terminator(source)
            taken = self.get_unsigned(branch.cond) if isinstance(branch, cf.ConditionalBranchOp) else TRUE
            for condition, edge in zip((taken, negate_condition(taken)), cfg.list_edges(source), strict=False):
                if edge.target is block:
                    incoming.append(
                        (self.logic.build_conjunction((*self.get_guards(source)[shared:], condition)), edge)
                    )
        return incoming

    def get_guards(self, block: Block) -> tuple[IndexExpr, ...]:
        """Returns the conditions on which a thread runs `block`. Those of its dominator come first."""
        if self._is_irreducible:
            return (IndexExpr.from_symbol(UNKNOWN),)
        if block not in self._guards:
            dominator = self.graph.dominator[block]
            own = TRUE
            if not self._always_follows(block, dominator):
                incoming = [condition for condition, _ in self._list_incoming_edges(block)]
                own = functools.reduce(functools.partial(self.logic.build_bitwise, "bor"), incoming, FALSE)
            parts = [
                part if _is_small(part) else self._create_unknown_condition(block) for part in split_conjunction(own)
            ]
            self._guards[block] = (*self.get_guards(dominator), *parts)
        return self._guards[block]

    def _create_unknown_condition(self, block: Block) -> IndexExpr:
        name = f"{UNKNOWN}_way{self.graph.rank[block]}"
        self.logic.bounds.set_range(name, BOOLEAN_RANGE)
        return IndexExpr.from_symbol(name)

    # Loops.

    def get_loop_symbol(self, loop: Loop) -> str:
        return self._names[loop]

    def get_trip_bound(self, loop: Loop) -> TripBound | None:
        """Returns the bound on the trip count of `loop`. A loop with other exits may end sooner."""
        return self._trip_bounds[loop]

    def copy_simplifier_at(self, block: Block) -> ExprSimplifier:
        """Returns a copy of the simplifier with the bounds that hold in `block`.

        In a loop body, the last iteration is the one before the header exits.
        """
        logic = self.logic.copy()
        for loop in self.graph.list_enclosing_loops(block):
            name = self._names[loop]
            if name in self.max_iterations and block is not loop.header:
                logic.bounds.set_range(name, Range(0, self.max_iterations[name] - 1))
        return logic

    def _bound_iterations(self, name: str, loop: Loop) -> None:
        bounds = self.logic.bounds
        bounds.set_range(name, Range(0, _MAX_ITERATIONS))
        trips = self._trip_bounds[loop] = None if self._is_irreducible else self._compute_trip_bound(name, loop)
        if trips and (step := bounds(trips.step).low) > 0:
            iteration_count = max(-(-bounds(trips.span).high // step), 1)
            # The header also runs after the last iteration, and its values outlive the loop.
            self.max_iterations[name] = min(iteration_count, _MAX_ITERATIONS)
            bounds.set_range(name, Range(0, self.max_iterations[name]))

    def _compute_trip_bound(self, name: str, loop: Loop) -> TripBound | None:
        test = match_header_test(loop)
        if test is None:
            return None
        condition = self.get_unsigned(test.condition)
        for part in split_conjunction(condition if test.continues_if else negate_condition(condition)):
            trips = compute_trip_bound(part, name, self.logic)
            if trips and _is_small(trips.step):
                return trips
        return None


def compute_thread_strides(expr: IndexExpr) -> list[int] | None:
    """Returns the stride of `expr` along each thread axis, or None if it also varies in another way."""
    names = [f"thread.{axis}" for axis in "xyz"]
    steps = [dict(expr.parts).get((Atom.from_symbol(name),), 0) for name in names]
    rest = functools.reduce(
        IndexExpr.__sub__, map(IndexExpr.__mul__, map(IndexExpr.from_symbol, names), steps, strict=False), expr
    )
    return None if rest.has_symbol(("thread.", LOOP, UNKNOWN)) else steps


def is_thread_private(offset: IndexExpr, size: int, shape: Shape) -> bool:
    """Whether each thread of a block always accesses the same `size` bytes at `offset`, and no other thread does."""
    by_axis = compute_thread_strides(offset)
    if by_axis is None:
        return False
    steps = [(abs(step), extent) for step, extent in zip(by_axis, shape, strict=True) if extent > 1]
    # In ascending order, each stride must exceed the bytes that the threads along the smaller strides access.
    touched = size
    for step, extent in sorted(steps):
        if step < touched:
            return False
        touched = step * extent
    return True


def _is_small(expr: IndexExpr) -> bool:
    fits = all(abs(coefficient) < 1 << 63 for _, coefficient in expr.parts)
    return fits and len(expr.parts) <= _MAX_PARTS and len(str(expr)) <= _MAX_TEXT_LENGTH
