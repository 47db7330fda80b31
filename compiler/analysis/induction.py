"""Loop counters and trip counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import cf
from xdsl.ir import Block, BlockArgument, SSAValue

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import (
    NEGATED_PREDICATES,
    SWAPPED_PREDICATES,
    evaluate_op,
    get_constant_bits,
    get_defining_op,
    get_opcode,
    match_defining_op,
)
from meshcc.dialects import mesh

_MAX_DEPTH = 16


@dataclass(frozen=True)
class Induction:
    """An induction variable: it starts at `start` and grows by `step` (bytes, for a pointer) in every iteration."""

    value: BlockArgument
    start: SSAValue
    step: SSAValue


@dataclass(frozen=True)
class CountedLoop:
    """A loop whose header branches to `body` while `counter predicate bound` holds, and otherwise to `exit`."""

    counter: Induction
    predicate: str
    bound: SSAValue
    body: Block
    exit: Block


class LoopCarriedValue(NamedTuple):
    start: SSAValue  # on entry
    next_value: SSAValue  # from the previous iteration


@dataclass(frozen=True)
class HeaderTest:
    """The header branches to `body` if `condition` equals `continues_if`, and otherwise to `exit`."""

    condition: SSAValue
    continues_if: bool
    body: Block
    exit: Block


def find_carried_values(loop: Loop) -> dict[BlockArgument, LoopCarriedValue]:
    """Returns the header arguments that have one value on entry and one from the previous iteration."""
    edges = cfg.list_incoming_edges(loop.header)
    found: dict[BlockArgument, LoopCarriedValue] = {}
    for argument in loop.header.args:
        starts = {values[argument.index] for block, values in edges if block not in loop.block_set}
        next_value = {values[argument.index] for block, values in edges if block in loop.block_set}
        if len(starts) == 1 and len(next_value) == 1:
            found[argument] = LoopCarriedValue(starts.pop(), next_value.pop())
    return found


def is_invariant(loop: Loop, value: SSAValue) -> bool:
    return not loop.defines(value) or get_constant_bits(value) is not None


def _match_increment(before: SSAValue, after: SSAValue) -> SSAValue | None:
    """Returns the value that is added to `before` to compute `after`, if there is one."""
    op = get_defining_op(after)
    if op is None or not (get_opcode(op) == "add" or isinstance(op, mesh.OffsetOp)):
        return None
    left, right = op.operands
    if left is before:
        return right
    if right is before:
        return left
    return None


def find_inductions(loop: Loop) -> dict[SSAValue, Induction]:
    found: dict[SSAValue, Induction] = {}
    for argument, (start, next_value) in find_carried_values(loop).items():
        step = _match_increment(argument, next_value)
        if step and is_invariant(loop, step):
            found[argument] = Induction(argument, start, step)
    return found


def match_header_test(loop: Loop) -> HeaderTest | None:
    branch = cfg.get_terminator(loop.header)
    if not isinstance(branch, cf.ConditionalBranchOp):
        return None
    continues_if_true = branch.then_block in loop.block_set
    continues_if_false = branch.else_block in loop.block_set
    if continues_if_true == continues_if_false:
        return None
    if continues_if_true:
        return HeaderTest(branch.cond, continues_if=True, body=branch.then_block, exit=branch.else_block)
    return HeaderTest(branch.cond, continues_if=False, body=branch.else_block, exit=branch.then_block)


def match_counted_loop(loop: Loop) -> CountedLoop | None:
    test = match_header_test(loop)
    if test is None:
        return None
    comparison = match_defining_op(test.condition, *NEGATED_PREDICATES)
    if comparison is None:
        return None
    predicate = get_opcode(comparison)
    if not test.continues_if:
        predicate = NEGATED_PREDICATES[predicate]
    counters = find_inductions(loop)
    left, right = comparison.operands
    if left in counters and is_invariant(loop, right):
        return CountedLoop(counters[left], predicate, right, test.body, test.exit)
    if right in counters and is_invariant(loop, left):
        return CountedLoop(counters[right], SWAPPED_PREDICATES[predicate], left, test.body, test.exit)
    return None


def _evaluate_constant(value: SSAValue, known: dict[SSAValue, int | None], depth: int = 0) -> int | None:
    if value in known:
        return known[value]
    known[value] = get_constant_bits(value)
    op = get_defining_op(value)
    if known[value] is None and op and get_opcode(op) and depth < _MAX_DEPTH:
        inputs = [_evaluate_constant(operand, known, depth + 1) for operand in op.operands]
        numbers = [bits for bits in inputs if bits is not None]
        if len(numbers) == len(inputs):
            known[value] = evaluate_op(op, numbers)
    return known[value]


def is_always_entered(loop: Loop) -> bool:
    """Whether constants prove that the body of `loop` runs at least once."""
    test = match_header_test(loop)
    if test is None:
        return False
    starts = dict[SSAValue, int | None](
        (argument, get_constant_bits(update.start)) for argument, update in find_carried_values(loop).items()
    )
    return _evaluate_constant(test.condition, starts) == test.continues_if


def simulate_iterations(loop: Loop, max_iterations: int) -> list[Mapping[SSAValue, int]] | None:
    """Returns the constant header arguments of each iteration, if constants alone decide when the header exits.

    It evaluates the counters for up to `max_iterations` iterations, so it handles `s >>= 1` as well as `i++`.
    """
    test = match_header_test(loop)
    if test is None:
        return None
    updates = find_carried_values(loop)
    found: list[Mapping[SSAValue, int]] = []
    state = {argument: get_constant_bits(update.start) for argument, update in updates.items()}
    while len(found) <= max_iterations:
        constants = {argument: bits for argument, bits in state.items() if bits is not None}
        known = dict[SSAValue, int | None](constants.items())
        outcome = _evaluate_constant(test.condition, known)
        if outcome is None:
            return None
        if bool(outcome) != test.continues_if:
            return found
        found.append(dict[SSAValue, int](constants.items()))
        state = {argument: _evaluate_constant(updates[argument].next_value, known) for argument in constants}
    return None
