"""Edits to loops."""

from typing import NamedTuple

from xdsl.dialects import cf
from xdsl.dialects.builtin import i1
from xdsl.ir import Block, SSAValue, Use

from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.analysis.guards import OutcomeLookup, evaluate_condition
from meshcc.compiler.analysis.induction import HeaderTest, Induction
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_bits, get_defining_op
from meshcc.dialects import mesh


def ensure_preheader(loop: Loop) -> Block:
    """Returns the only block that leads into `loop` and nowhere else. A new one is added to the enclosing loops."""
    header = loop.header
    entering = [(source, values) for source, values in cfg.list_incoming_edges(header) if source not in loop.block_set]
    source, values = entering[0]
    if len(entering) == 1 and isinstance(source.last_op, cf.BranchOp):
        return source
    if len(entering) == 1:
        block = Block()
        cfg.update_edges(source, header, lambda _: cfg.Edge(block, ()))
    else:
        block = Block(arg_types=header.arg_types)
        values = block.args
        for source, _ in entering:
            cfg.retarget_edges(source, header, block)
    assert header.parent
    header.parent.insert_block_before(block, header)
    Builder(block, location=cfg.get_terminator(header).location).jump(header, *values)
    outer = loop.parent
    while outer:
        outer.blocks.insert(outer.blocks.index(header), block)
        outer.block_set.add(block)
        outer = outer.parent
    return block


def materialize_invariant(builder: Builder, value: SSAValue) -> SSAValue:
    """Returns the loop invariant `value` for use before the loop. A constant is rebuilt, since it may be defined
    inside.
    """
    bits = get_constant_bits(value)
    return value if bits is None else builder.constant_from_bits(bits, value.type)


def build_induction_value(builder: Builder, induction: Induction, iteration_count: SSAValue) -> SSAValue:
    """Builds, before the loop, the value of `induction` after `iteration_count` iterations."""
    moved = builder.mul(
        builder.resize(iteration_count, induction.step.type), materialize_invariant(builder, induction.step)
    )
    if induction.value.type == mesh.ptr:
        return builder.offset(induction.start, moved)
    return builder.add(induction.start, moved)


def _create_builder_after_definition(value: SSAValue) -> Builder:
    if op := get_defining_op(value):
        return Builder.after(op)
    block = cfg.get_defining_block(value)
    return Builder.at_start(block, cfg.get_terminator(block).location)


def demote_to_memory(value: SSAValue, uses: list[Use[SSAValue]]) -> None:
    """Passes `value` to `uses` through a local variable."""
    if not uses:
        return
    builder = _create_builder_after_definition(value)
    variable = builder.alloca_for_type(value.type)
    builder.store(variable, value, mesh.Space.LOCAL)
    for use in uses:
        use.operation.operands[use.index] = Builder.before(use.operation).load(variable, value.type, mesh.Space.LOCAL)


def demote_escaping(loop: Loop) -> None:
    """Passes the values that are used after the loop through variables, so that the loop can be copied."""
    for value in [value for block in loop.blocks for value in cfg.list_defined_values(block)]:
        demote_to_memory(value, [use for use in value.uses if use.operation.parent not in loop.block_set])


def guard_loop_entry(loop: Loop, test: HeaderTest) -> None:
    """Branches around `loop` if it would have no iteration, so that its preheader runs only before one.

    The header must be pure. Values that outlive the loop are left in variables, for `promote`.
    """
    before = ensure_preheader(loop)
    starts = cfg.find_edge(before, loop.header).values
    demote_escaping(loop)
    (copy,) = cfg.clone_blocks([loop.header], before, {}).values()
    cfg.retarget_edges(before, loop.header, copy)
    cfg.update_edges(copy, test.body, lambda _: cfg.Edge(loop.header, starts))
    cfg.get_terminator(copy).attributes.clear()


def disable_unrolling(loop: Loop) -> None:
    """Marks `loop` and its inner loops as `#pragma unroll 1` would."""
    mesh.set_unroll_count(cfg.get_terminator(loop.header), 1)
    for inner in loop.children:
        disable_unrolling(inner)


class LoopCopy(NamedTuple):
    """A copy of a loop, which no edge leads to yet."""

    header: Block
    blocks: dict[Block, Block]
    values: dict[SSAValue, SSAValue]


def copy_loop(loop: Loop, after: Block, known: OutcomeLookup) -> LoopCopy:
    """Copies `loop`. Each condition whose outcome follows from `known` is a constant in the copy."""
    values: dict[SSAValue, SSAValue] = {}
    blocks = cfg.clone_blocks(loop.blocks, after, values)
    for block, copy in blocks.items():
        for op, cloned_op in zip(block.ops, list(copy.ops), strict=True):
            for position, operand in enumerate(op.operands):
                if operand.type == i1 and (outcome := evaluate_condition(operand, known)) is not None:
                    cloned_op.operands[position] = Builder.before(cloned_op).constant(outcome, i1)
    return LoopCopy(blocks[loop.header], blocks, values)
