"""Block layout: orders the blocks of a function, and chooses its jumps and branches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.ir.values import NEGATED_PREDICATES
from meshcc.dialects import pe
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.isa import ISA

MAX_COPIED_TEST_SIZE = 4


@dataclass(frozen=True)
class UnresolvedInstruction:
    """An instruction whose `target`, a block or a function, has no address yet."""

    op: Op
    location: LocationAttr
    target: Block | str | None = None


def _list_instructions(block: Block) -> list[pe.InstructionOp]:
    return [op for op in block.ops if isinstance(op, pe.InstructionOp)]


def _list_registers(values: Iterable[SSAValue]) -> tuple[int, ...]:
    return tuple(pe.get_register(value) or 0 for value in values)


def _convert_instruction(op: pe.InstructionOp) -> UnresolvedInstruction:
    encoded = Op(op.instruction, _list_registers(op.results), _list_registers(op.operands), op.fields)
    return UnresolvedInstruction(encoded, op.location, op.callee if op.instruction.name == "call" else None)


def _make_control_transfer(name: str, op: pe.InstructionOp, target: Block) -> UnresolvedInstruction:
    """Returns a jump or a branch that implements all or part of the terminator `op`."""
    row = ISA[name]
    return UnresolvedInstruction(
        Op(row, (), _list_registers(op.operands[: row.source_registers]), {}), op.location, target
    )


def _skip_jump_blocks(block: Block) -> Block:
    """Returns the block that `block` leads to, past blocks that only jump."""
    seen = {block}
    while pe.is_named(first := block.first_op, "jump") and first.successors[0] not in seen:
        block = first.successors[0]
        seen.add(block)
    return block


def _is_skipped(block: Block) -> bool:
    """Whether every jump to `block` is threaded past it. Blocks that only jump to each other must stay."""
    destination = _skip_jump_blocks(block)
    return destination is not block and _skip_jump_blocks(destination) is destination


def _emit_branch(
    end: pe.InstructionOp, next_block: Block | None, placed: set[Block]
) -> Iterator[UnresolvedInstruction]:
    """The taken direction should be the backward one, or else the one that does not fall through."""
    taken, other = map(_skip_jump_blocks, end.successors)
    name = end.instruction.name
    if taken is next_block or (other in placed and taken not in placed):
        taken, other = other, taken
        name = f"b{NEGATED_PREDICATES[end.instruction.operation]}"
    yield _make_control_transfer(name, end, taken)
    if other is not next_block:
        yield _make_control_transfer("jump", end, other)


def _is_worth_copying(block: Block, placed: set[Block]) -> bool:
    """A copy of a loop's test saves a jump in every iteration. A lone exit is as short as a jump to it."""
    *body, last = _list_instructions(block)
    if not last.successors:
        return not body
    is_loop_test = block in placed and len(last.successors) == 2
    # Lanes converge only at the same address.
    must_be_unique = any(pe.is_named(op, "call") or pe.is_named(op, "warp.converge") for op in body)
    return is_loop_test and len(body) < MAX_COPIED_TEST_SIZE and not must_be_unique


def _emit_block(block: Block, next_block: Block | None, placed: set[Block]) -> Iterator[UnresolvedInstruction]:
    *body, end = _list_instructions(block)
    yield from map(_convert_instruction, body)
    if not end.successors:
        yield _convert_instruction(end)
    elif len(end.successors) == 2:
        yield from _emit_branch(end, next_block, placed)
    elif (target := _skip_jump_blocks(end.successors[0])) is next_block:
        return
    elif _is_worth_copying(target, placed):
        yield from _emit_block(target, next_block, placed)
    else:
        yield _make_control_transfer("jump", end, target)


def linearize(function: pe.FunctionOp) -> Iterator[Block | UnresolvedInstruction]:
    """Yields each block, and then its instructions. Traps come last.

    Loops stay contiguous, and diverging paths reconverge at a higher address. That lets the JIT keep its lanes
    together.
    """
    graph = ControlFlowGraph(function)
    entry, *others = graph.iterate_nested_order()
    kept = [block for block in others if not _is_skipped(block)]
    order = [entry, *sorted(kept, key=lambda block: pe.is_named(block.last_op, "trap"))]
    placed: set[Block] = set()
    for block, next_block in zip(order, [*order[1:], None], strict=True):
        placed.add(block)
        yield block
        yield from _emit_block(block, next_block, placed)
