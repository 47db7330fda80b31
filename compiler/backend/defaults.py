"""Puts the constant of `x = condition ? work : constant` in the register of x before the branch.

The empty arm then needs no block, and the other arm no jump over that block. Nested branches that all yield the same
constant share one such *default*.
"""

from collections.abc import Iterator

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import pe
from meshcc.sim.target.instruction import ZERO_REGISTER


def _get_literal(value: SSAValue) -> int | None:
    op = get_defining_op(value)
    if pe.is_named(op, "li"):
        return op.fields["value"]
    return 0 if pe.get_register(value) == ZERO_REGISTER else None


def _is_join(graph: ControlFlowGraph, block: Block) -> bool:
    """Whether `block` joins the arms of one branch, and not the iterations or the exits of a loop."""
    if block is graph.entry:
        return False
    predecessors = graph.predecessors[block]
    is_forward = all(graph.rank[predecessor] < graph.rank[block] for predecessor in predecessors)
    return is_forward and all(
        graph.get_innermost_loop(predecessor) is graph.get_innermost_loop(block)
        for predecessor in (*predecessors, graph.dominator[block])
    )


def _is_empty_arm(graph: ControlFlowGraph, block: Block) -> bool:
    """Whether `block` follows a branch and only passes constants on."""
    *others, _ = block.ops
    follows_branch = all(len(graph.successors[source]) == 2 for source in graph.predecessors[block])
    return follows_branch and all(pe.is_named(op, "li") for op in others)


def _iterate_empty_edges(
    graph: ControlFlowGraph, argument: BlockArgument, dominator: Block
) -> Iterator[tuple[Operation, int]]:
    """Yields the jumps below `dominator` that only pass a constant for `argument`, each with that operand's
    position.
    """
    for source in graph.predecessors[argument.block]:
        jump = cfg.get_terminator(source)
        value = jump.operands[argument.index]
        if source is dominator:
            continue
        if _get_literal(value) is not None and _is_empty_arm(graph, source):
            yield jump, argument.index
        elif isinstance(value, BlockArgument) and value.has_one_use() and _is_join(graph, value.block):
            is_inside = value.block is not dominator and graph.dominates(dominator, value.block)
            if is_inside and graph.get_innermost_loop(value.block) is graph.get_innermost_loop(dominator):
                yield from _iterate_empty_edges(graph, value, dominator)


def _find_constant_edges(
    graph: ControlFlowGraph, argument: BlockArgument, placed: set[SSAValue]
) -> list[tuple[Operation, int]]:
    """Returns the empty edges that have no default yet, and pass the same constant as the first."""
    edges = _iterate_empty_edges(graph, argument, graph.dominator[argument.block])
    constants = {
        (jump, position): _get_literal(jump.operands[position])
        for jump, position in edges
        if jump.operands[position] not in placed
    }
    first = next(iter(constants.values()), None)
    return [edge for edge, constant in constants.items() if constant == first]


def hoist_defaults(graph: ControlFlowGraph, penalty: int) -> None:
    """The non-empty arm pays a cycle for each default, and saves a jump with its `penalty`."""
    placed: set[SSAValue] = set()
    for join in reversed(graph.order):  # so the outermost comes first
        if not 0 < len(join.args) <= penalty or not _is_join(graph, join):
            continue
        for argument in join.args:
            if not (edges := _find_constant_edges(graph, argument, placed)):
                continue
            jump, position = edges[0]
            literal = pe.create_instruction("li", (), {"value": _get_literal(jump.operands[position]) or 0})
            (default,) = cfg.insert_before(cfg.get_terminator(graph.dominator[join]), literal).results
            placed.add(default)
            for jump, position in edges:
                jump.operands[position] = default
