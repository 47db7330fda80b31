"""Simplifies branches, and merges and skips blocks."""

from xdsl.dialects import cf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_constant_bits, match_defining_op


def _find_unique_incoming_value(argument: BlockArgument) -> SSAValue | None:
    """Returns the value that every edge passes for `argument`, ignoring `argument` itself, if there is one."""
    block = argument.block
    incoming = list(dict.fromkeys(value for value in cfg.list_incoming_values(argument) if value is not argument))
    if len(incoming) == 1:
        (value,) = incoming
        return None if value.owner is block else value
    constants = {get_constant_bits(value) for value in incoming}
    if len(constants) == 1 and (bits := constants.pop()) is not None:
        return Builder.at_start(block, cfg.get_terminator(block).location).constant_from_bits(bits, argument.type)
    return None


def remove_trivial_arguments(block: Block) -> bool:
    trivial: set[int] = set()
    for argument in block.args:
        if value := _find_unique_incoming_value(argument):
            argument.replace_all_uses_with(value)
            trivial.add(argument.index)
    if trivial:
        cfg.remove_arguments(block, trivial)
    return bool(trivial)


def replace_branch(block: Block, edge: cfg.Edge) -> None:
    """Replaces the terminator of `block` with a jump along `edge`."""
    branch = cfg.get_terminator(block)
    Builder.before(branch).jump(edge.target, *edge.values)
    cfg.erase(branch)


def _simplify_branch(block: Block) -> bool:
    branch = cfg.get_terminator(block)
    if not isinstance(branch, cf.ConditionalBranchOp):
        return False
    taken, other = cfg.list_edges(block)
    if taken == other or get_constant_bits(branch.cond) == 1:
        replace_branch(block, taken)
        return True
    if get_constant_bits(branch.cond) == 0:
        replace_branch(block, other)
        return True
    negation = match_defining_op(branch.cond, "xor")
    if negation and get_constant_bits(negation.operands[1]) == 1:
        branch.operands[0] = negation.operands[0]
        cfg.set_edges(block, [other, taken])
        return True
    return False


def _thread_edge(edge: cfg.Edge) -> cfg.Edge | None:
    """Returns where `edge` leads through a block that only jumps, or only branches on a constant that it is passed."""
    block = edge.target
    branch = block.first_op
    if branch is None or not branch.successors:
        return None
    if any(user is not branch for argument in block.args for user in cfg.list_users(argument)):
        return None
    argument_values: dict[SSAValue, SSAValue] = dict(zip(block.args, edge.values, strict=True))
    next_edge = cfg.list_edges(block)[0]
    if isinstance(branch, cf.ConditionalBranchOp):
        outcome = get_constant_bits(argument_values.get(branch.cond, branch.cond))
        if outcome is None:
            return None
        if outcome == 0:
            _, next_edge = cfg.list_edges(block)
    return cfg.Edge(next_edge.target, [argument_values.get(value, value) for value in next_edge.values])


def _skip_empty_blocks(block: Block) -> bool:
    edges = cfg.list_edges(block)
    changed = False
    for position, edge in enumerate(edges):
        seen = {block, edge.target}
        while (next_edge := _thread_edge(edges[position])) and next_edge.target not in seen:
            seen.add(next_edge.target)
            edges[position] = next_edge
            changed = True
    if changed:
        cfg.set_edges(block, edges)
    return changed


def _merge_successor(block: Block) -> bool:
    jump = cfg.get_terminator(block)
    if len(jump.successors) != 1:
        return False
    (successor,) = jump.successors
    if successor is block or not successor.has_one_use():
        return False
    for argument, value in zip(successor.args, jump.operands, strict=True):
        argument.replace_all_uses_with(value)
    cfg.erase(jump)
    for op in list(successor.ops):
        op.detach()
        block.add_op(op)
    cfg.erase_blocks([successor])
    return True


def _simplify_blocks_once(function: Operation) -> bool:
    changed = False
    for block in cfg.remove_unreachable(function.regions[0]):
        changed |= _simplify_branch(block)
        changed |= _skip_empty_blocks(block)
    for block in cfg.remove_unreachable(function.regions[0]):
        if block.parent is None:  # it has been merged into an earlier block
            continue
        changed |= remove_trivial_arguments(block)
        while _merge_successor(block):
            changed = True
    return changed


def simplify_blocks(function: Operation) -> bool:
    changed = False
    while _simplify_blocks_once(function):
        changed = True
    return changed
