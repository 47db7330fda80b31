"""Counts in 32 bits where a `short` or a `char` goes from one constant to another, and stops before it can wrap.

The loop then needs no extensions, and the other passes can follow its counter.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import i8, i16, i32
from xdsl.ir import BlockArgument, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.induction import find_carried_values, match_header_test
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import (
    NEGATED_PREDICATES,
    get_bit_width,
    get_constant_bits,
    get_constant_int,
    get_opcode,
    match_defining_op,
)
from meshcc.compiler.rewrite.passes import FunctionPass
from meshcc.sim.target.bounds import Range


def _match_step(counter: SSAValue, next_value: SSAValue) -> int | None:
    """Returns the constant step of `counter`. C adds in 32 bits and truncates the sum, or adds in the counter's own
    type.
    """
    truncation = match_defining_op(next_value, "trunc")
    total = match_defining_op(truncation.operands[0] if truncation else next_value, "add")
    if total is None:
        return None
    left, right = total.operands
    extension = match_defining_op(left, "sext", "zext")
    return get_constant_int(right) if (extension.operands[0] if extension else left) is counter else None


def _compute_counter_range(first: int, step: int, predicate: str, bound: int) -> Range | None:
    """Returns all values that the counter can take, including the one that ends the loop."""
    if step > 0 and predicate in ("slt", "sle", "ult", "ule") and min(first, bound) >= 0:
        return Range(first, max(first, bound + step - predicate.endswith("t")))
    if step < 0 and predicate in ("sgt", "sge"):
        return Range(min(first, bound + step + predicate.endswith("t")), first)
    return None


def _widen_counter(loop: Loop, counter: BlockArgument, first: int, step: int, values: Range) -> None:
    header = loop.header
    wide = header.insert_arg(i32, len(header.args))
    for source in cfg.list_predecessors(header):
        builder = Builder.before(cfg.get_terminator(source))
        cfg.append_edge_value(
            source, header, builder.add(wide, step) if source in loop.block_set else builder.constant(first)
        )
    for user in cfg.list_users(counter):
        operation = get_opcode(user)
        if operation in ("sext", "zext") and values.is_within(
            Range.from_width(get_bit_width(counter.type), operation == "sext")
        ):
            cfg.replace(user, Builder.before(user).resize(wide, user.result_types[0], is_signed=True))
    counter.replace_all_uses_with(
        Builder.at_start(header, cfg.get_terminator(header).location).resize(wide, counter.type)
    )


def _widen_loop_counter(loop: Loop) -> None:
    test = match_header_test(loop)
    comparison = test and match_defining_op(test.condition, *NEGATED_PREDICATES)
    extension = comparison and match_defining_op(comparison.operands[0], "sext", "zext")
    if not test or not comparison or not extension:
        return
    (counter,) = extension.operands
    if (
        counter.type not in (i8, i16)
        or not isinstance(counter, BlockArgument)
        or counter not in find_carried_values(loop)
    ):
        return
    start, next_value = find_carried_values(loop)[counter]
    is_signed = get_opcode(extension) == "sext"
    first = get_constant_int(start) if is_signed else get_constant_bits(start)
    step = _match_step(counter, next_value)
    bound = get_constant_int(comparison.operands[1])
    if first is None or step is None or bound is None:
        return
    predicate = get_opcode(comparison) if test.continues_if else NEGATED_PREDICATES[get_opcode(comparison)]
    values = _compute_counter_range(first, step, predicate, bound)
    if values and values.is_within(Range.from_width(get_bit_width(counter.type), is_signed)):
        _widen_counter(loop, counter, first, step, values)


class WidenCounters(FunctionPass):
    name = "widen-counters"

    def run_on(self, function: func.FuncOp) -> None:
        for loop in ControlFlowGraph(function).loops:
            _widen_loop_counter(loop)
