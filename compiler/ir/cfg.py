"""Queries and edits of a function's control flow graph."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, i32
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue

from meshcc.dialects import mesh
from meshcc.sim.target.machine import Machine, load_machine


class Edge(NamedTuple):
    target: Block
    values: Sequence[SSAValue]  # for its arguments


def get_machine(op: Operation) -> Machine:
    return mesh.find_machine(op) or load_machine()


def is_checked(op: Operation) -> bool:
    """Whether `op` is compiled with `--check`."""
    return mesh.has_option(op, mesh.CHECKED)


def list_functions(container: Operation) -> list[func.FuncOp]:
    """Returns the functions of `container` that have a body. In a variant, the first is the entry."""
    return [function for function in mesh.list_members(container, func.FuncOp) if function.body.first_block]


def map_functions_by_name(container: Operation) -> dict[str, func.FuncOp]:
    return {function.sym_name.data: function for function in list_functions(container)}


def get_entry_function(variant: mesh.VariantOp) -> func.FuncOp | None:
    """Returns the entry of `variant`, or None after instruction selection."""
    return next(iter(list_functions(variant)), None)


def list_device_functions(module: ModuleOp) -> list[func.FuncOp]:
    containers = *mesh.list_members(module, mesh.DeviceOp), *mesh.iterate_variants(module)
    return [function for container in containers for function in list_functions(container)]


def iterate_operations(function: Operation) -> Iterator[Operation]:
    """Yields all operations of `function`. The caller may erase the current one or split its block."""
    for block in list(function.regions[0].blocks):
        yield from list(block.ops)


def list_operations[Kind: Operation](function: Operation, kind: type[Kind]) -> list[Kind]:
    return [op for op in iterate_operations(function) if isinstance(op, kind)]


def get_terminator(block: Block) -> Operation:
    assert block.last_op
    return block.last_op


def get_block(op: Operation) -> Block:
    assert op.parent
    return op.parent


def get_function(block: Block) -> Operation:
    function = block.parent_op()
    assert function
    return function


def get_entry_block(block: Block) -> Block:
    """Returns the entry block of the function that contains `block`."""
    assert block.parent
    return block.parent.blocks[0]


def get_defining_block(value: SSAValue) -> Block:
    owner = value.owner
    return owner if isinstance(owner, Block) else get_block(owner)


def get_successors(block: Block) -> Sequence[Block]:
    return tuple(get_terminator(block).successors)


def list_defined_values(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def list_users(value: SSAValue) -> list[Operation]:
    return [use.operation for use in value.uses]


def list_edges(block: Block) -> list[Edge]:
    op = get_terminator(block)
    if isinstance(op, cf.ConditionalBranchOp):
        return [Edge(op.then_block, tuple(op.then_arguments)), Edge(op.else_block, tuple(op.else_arguments))]
    if len(op.successors) == 1:
        return [Edge(op.successors[0], tuple(op.operands))]
    return [Edge(target, ()) for target in op.successors]


@functools.cache
def make_segment_sizes(*sizes: int) -> DenseArrayBase:
    return DenseArrayBase.from_list(i32, sizes)  # pyright: ignore[reportReturnType]


def set_edges(block: Block, new: Sequence[Edge]) -> None:
    op = get_terminator(block)
    if isinstance(op, cf.ConditionalBranchOp):
        taken, other = new
        op.set_operands((op.cond, *taken.values, *other.values))
        op.properties["operandSegmentSizes"] = make_segment_sizes(1, len(taken.values), len(other.values))
    elif len(new) == 1:
        op.set_operands(new[0].values)
    op.successors = [edge.target for edge in new]


def update_edges(block: Block, target: Block, change: Callable[[Edge], Edge]) -> None:
    """Applies `change` to the edges from `block` to `target`."""
    set_edges(block, [change(edge) if edge.target is target else edge for edge in list_edges(block)])


def retarget_edges(block: Block, old: Block, new: Block) -> None:
    update_edges(block, old, lambda edge: Edge(new, edge.values))


def append_edge_value(block: Block, target: Block, value: SSAValue) -> None:
    """Passes `value` from `block` for the new last argument of `target`."""
    update_edges(block, target, lambda edge: Edge(target, [*edge.values, value]))


def find_edge(block: Block, target: Block) -> Edge:
    return next(edge for edge in list_edges(block) if edge.target is target)


def list_predecessors(block: Block) -> list[Block]:
    """Returns the predecessors of `block`, without duplicates."""
    return list(dict.fromkeys(block.predecessors()))


def list_incoming_edges(block: Block) -> list[tuple[Block, Sequence[SSAValue]]]:
    return [
        (source, values)
        for source in list_predecessors(block)
        for target, values in list_edges(source)
        if target is block
    ]


def list_incoming_values(argument: BlockArgument) -> list[SSAValue]:
    """Returns the value that each incoming edge passes for `argument`."""
    return [values[argument.index] for _, values in list_incoming_edges(argument.block)]


def erase(op: Operation) -> None:
    op.detach()
    op.drop_all_references()


def replace(op: Operation, *values: SSAValue) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)


def erase_blocks(blocks: Iterable[Block]) -> None:
    for block in list(blocks):
        assert block.parent
        block.parent.detach_block(block)
        block.drop_all_references()


def remove_arguments(block: Block, indices: set[int]) -> None:
    """Removes the arguments of `block` at `indices`. They must be unused, or used only by other arguments that are
    removed.
    """

    def drop_values(edge: Edge) -> Edge:
        return Edge(block, [value for index, value in enumerate(edge.values) if index not in indices])

    for source in list_predecessors(block):
        update_edges(source, block, drop_values)
    for index in sorted(indices, reverse=True):
        block.erase_arg(block.args[index], safe_erase=False)


def compute_reverse_postorder(region: Region) -> list[Block]:
    """Returns the reachable blocks in reverse postorder. Where there is a choice, a branch's first successor comes
    first.
    """
    entry = region.first_block
    assert entry
    order: list[Block] = []
    seen = {entry}
    stack = [(entry, list(get_successors(entry)))]
    while stack:
        block, pending = stack[-1]
        if not pending:
            order.append(block)
            stack.pop()
        elif (successor := pending.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, list(get_successors(successor))))
    return order[::-1]


def remove_unreachable(region: Region) -> list[Block]:
    order = compute_reverse_postorder(region)
    reachable = set(order)
    erase_blocks(block for block in region.blocks if block not in reachable)
    return order


def create_block_after(anchor: Block, types: Iterable[Attribute] = ()) -> Block:
    assert anchor.parent
    block = Block(arg_types=types)
    anchor.parent.insert_block_after(block, anchor)
    return block


def split_before(op: Operation) -> Block:
    """Moves the operation and all after it to a new block. The old one is left without a terminator."""
    tail = create_block_after(get_block(op))
    moving: Operation | None = op
    while moving:
        next_op = moving.next_op
        moving.detach()
        tail.add_op(moving)
        moving = next_op
    return tail


def insert_before[Kind: Operation](anchor: Operation, op: Kind) -> Kind:
    """Inserts `op` before `anchor`, with the location of `anchor`."""
    op.location = anchor.location
    get_block(anchor).insert_op_before(op, anchor)
    return op


def move_before(op: Operation, anchor: Operation) -> None:
    op.detach()
    get_block(anchor).insert_op_before(op, anchor)


def clone_blocks(blocks: Sequence[Block], after: Block, values: dict[SSAValue, SSAValue]) -> dict[Block, Block]:
    """Copies blocks, given so that definitions come before uses, and extends the map of values."""
    copies: dict[Block, Block] = {}
    for block in blocks:
        after = create_block_after(after, block.arg_types)
        copies[block] = after
        for old, new in zip(block.args, after.args, strict=True):
            values[old] = new
            new.name_hint = old.name_hint
    for block in blocks:
        for op in block.ops:
            copies[block].add_op(op.clone_without_regions(values, copies))
    return copies
