"""Dead code elimination, including values that only feed each other around a loop."""

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.calls import build_call_graph
from meshcc.compiler.analysis.effects import is_removable
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op
from meshcc.dialects import mesh


def remove_uncalled_functions(variant: mesh.VariantOp) -> None:
    functions = cfg.map_functions_by_name(variant)
    if len(functions) < 2:
        return
    for function in functions.values():
        cfg.remove_unreachable(function.body)
    entry = next(iter(functions))
    called = set(build_call_graph(variant).list_reachable(entry))
    for name, function in functions.items():
        if name not in called:
            cfg.erase(function)


def _get_required_operands(op: Operation) -> Sequence[SSAValue]:
    """Returns the operands of `op`, except edge values, which are live only if their block argument is."""
    if not op.successors:
        return op.operands
    passed = sum(len(edge.values) for edge in cfg.list_edges(cfg.get_block(op)))
    return op.operands[: len(op.operands) - passed]


def find_live_values(blocks: list[Block], roots: Iterable[Operation]) -> set[SSAValue]:
    """Returns the values that the operations in `roots` need, directly or indirectly."""
    edges = {block: cfg.list_incoming_edges(block) for block in blocks if block.args}
    live: set[SSAValue] = set()
    pending = [operand for op in roots for operand in _get_required_operands(op)]
    while pending:
        value = pending.pop()
        if value in live:
            continue
        live.add(value)
        if isinstance(value, BlockArgument):
            pending += [values[value.index] for _, values in edges[value.block]]
        elif op := get_defining_op(value):
            pending += op.operands
    return live


def remove_unused(function: Operation, is_removable_op: Callable[[Operation], bool]) -> None:
    blocks = cfg.remove_unreachable(function.regions[0])
    candidates: list[Operation] = []
    roots: list[Operation] = []
    for op in cfg.iterate_operations(function):
        if is_removable_op(op):
            candidates.append(op)
        else:
            roots.append(op)
    live = find_live_values(blocks, roots)
    for op in candidates:
        if live.isdisjoint(op.results):
            cfg.erase(op)
    for block in blocks[1:]:
        if dead := {argument.index for argument in block.args if argument not in live}:
            cfg.remove_arguments(block, dead)


def remove_dead_code(function: Operation) -> None:
    keeps_loads = cfg.is_checked(function)
    remove_unused(function, lambda op: is_removable(op, keeps_loads))
