"""Instructions for branches, calls and arguments. Arguments and results pass through the callee's frame."""

import itertools
from collections.abc import Iterator

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import i32
from xdsl.ir import Block

from meshcc.compiler.analysis.calls import get_callee
from meshcc.compiler.backend.memory_map import ARGUMENTS_START, count_total_words
from meshcc.compiler.backend.selector import InstructionSelector, Words, register_selection_rule
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import NEGATED_PREDICATES, SWAPPED_PREDICATES, get_opcode, match_defining_op
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import pe
from meshcc.sim.target.isa import ISA


def _iterate_argument_offsets() -> Iterator[int]:
    return itertools.count(ARGUMENTS_START, 4)


@register_selection_rule(func.CallOp)
def _select_call(selector: InstructionSelector, op: func.CallOp) -> Words:
    for word, offset in zip(selector.flatten_words(op.arguments), _iterate_argument_offsets(), strict=False):
        selector.emit_instruction("st.local", (selector.frame, word), {"offset": offset}).mark_outgoing()
    selector.emit_instruction("call", (), {}).callee = get_callee(op)
    offsets = itertools.islice(_iterate_argument_offsets(), count_total_words(op.result_types))
    loads = [selector.emit_instruction("ld.local", [selector.frame], {"offset": offset}) for offset in offsets]
    for load in loads:
        load.mark_outgoing()
    return [word for load in loads for word in load.results]


@register_selection_rule(func.ReturnOp)
def _select_return(selector: InstructionSelector, op: func.ReturnOp) -> None:
    for word, offset in zip(selector.flatten_words(op.arguments), _iterate_argument_offsets(), strict=False):
        selector.emit("st.local", selector.frame, word, offset=offset)
    selector.emit("exit" if selector.is_entry else "ret")


def _create_jump(selector: InstructionSelector, edge: cfg.Edge) -> pe.InstructionOp:
    jump = pe.create_instruction("jump", selector.flatten_words(edge.values), successors=[selector.blocks[edge.target]])
    jump.location = selector.location
    return jump


@register_selection_rule(cf.BranchOp)
def _select_jump(selector: InstructionSelector, op: cf.BranchOp) -> None:
    selector.add_op(_create_jump(selector, cfg.Edge(op.successor, op.arguments)))


def _get_branch_target(selector: InstructionSelector, edge: cfg.Edge) -> Block:
    """Only a jump can pass values, so an `edge` that has some is split by a new block."""
    if not edge.values:
        return selector.blocks[edge.target]
    block = cfg.create_block_after(selector.block)
    block.add_op(_create_jump(selector, edge))
    return block


@register_selection_rule(cf.ConditionalBranchOp)
def _select_branch(selector: InstructionSelector, op: cf.ConditionalBranchOp) -> None:
    targets = [_get_branch_target(selector, edge) for edge in cfg.list_edges(cfg.get_block(op))]
    predicate = "ne"
    operands = [selector.get_low_word(op.cond), selector.zero]
    comparison = match_defining_op(op.cond, *NEGATED_PREDICATES)
    if comparison and comparison.operand_types[0] == i32 and comparison.parent is op.parent:
        predicate = get_opcode(comparison)
        operands = selector.flatten_words(comparison.operands)
    if f"b{predicate}" not in ISA:
        predicate = SWAPPED_PREDICATES[predicate]
        operands.reverse()
    selector.add_op(pe.create_instruction(f"b{predicate}", operands, successors=targets))


def _load_launch_arguments(selector: InstructionSelector) -> None:
    for argument, offset in zip(selector.function.args, selector.variant.info.offsets, strict=True):
        first, within = divmod(offset, 4)
        words = [selector.emit_word("param", word=first + word) for word in range(count_words(argument.type))]
        if within:
            words = [selector.emit_with_literal("lshr", words[0], 8 * within)]
        selector.words[argument] = words


def _load_call_arguments(selector: InstructionSelector) -> None:
    offsets = _iterate_argument_offsets()
    for argument in selector.function.args:
        word_offsets = itertools.islice(offsets, count_words(argument.type))
        selector.words[argument] = [
            selector.emit_word("ld.local", selector.frame, offset=offset) for offset in word_offsets
        ]


def load_arguments(selector: InstructionSelector) -> None:
    if selector.is_entry:
        _load_launch_arguments(selector)
    else:
        _load_call_arguments(selector)
