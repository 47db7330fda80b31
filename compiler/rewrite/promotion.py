"""SSA construction: local variables that are only accessed at constant offsets become values, slice by slice.

A *slice* is a range of a variable's bytes that no access crosses. It gets an argument in each block where its
definitions meet and it is still live, after Cytron and others (1991). An access to part of a slice becomes shifts and
masks. A slice that is read before it is written is zero.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Attribute, Block, Operation, SSAValue, Use

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import get_access_size, is_in_bounds
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import INTEGERS, get_constant_int
from meshcc.dialects import mesh

_MAX_SLICES = 128


@dataclass(eq=False)
class _Slice:
    start: int
    size: int
    type: Attribute
    name: str

    @property
    def end(self) -> int:
        return self.start + self.size


class _SliceAccess(NamedTuple):
    variable_slice: _Slice
    offset: int


_SliceAccesses = dict[Operation, _SliceAccess]  # of each access
_SliceValues = dict[_Slice, SSAValue]


def _iterate_uses_with_offsets(base: SSAValue, start: int = 0) -> Iterator[tuple[Use[SSAValue], int]]:
    """Yields the uses of `base` and of its constant offsets, each with its byte offset."""
    for use in base.uses:
        op = use.operation
        if isinstance(op, mesh.OffsetOp) and (count := get_constant_int(op.bytes)) is not None:
            yield from _iterate_uses_with_offsets(op.result, start + count)
        else:
            yield use, start


def _collect_accesses(variable: mesh.AllocaOp) -> list[tuple[int, mesh.LoadOrStore]] | None:
    """Returns the accesses of `variable` by offset, widest first, or None if its address has any other use."""
    accesses: list[tuple[int, mesh.LoadOrStore]] = []
    for use, offset in _iterate_uses_with_offsets(variable.result):
        op = use.operation
        is_address = use.index == 0
        if not (
            is_address and isinstance(op, mesh.LoadOrStore) and is_in_bounds(op, offset, variable.storage.data.size)
        ):
            return None
        accesses.append((offset, op))
    return sorted(accesses, key=lambda access: (access[0], -get_access_size(access[1])))


def _slice_variable(variable: mesh.AllocaOp) -> _SliceAccesses | None:
    """Maps each access of `variable` to its slice. Returns None if the variable must stay in memory."""
    accesses = _collect_accesses(variable)
    if accesses is None:
        return None
    slices: list[_Slice] = []
    slice_accesses: _SliceAccesses = {}
    for offset, op in accesses:
        size = get_access_size(op)
        if not slices or offset >= slices[-1].end:
            slices.append(_Slice(offset, size, op.accessed_value.type, variable.result.name_hint))
        variable_slice = slices[-1]
        if offset + size > variable_slice.end:
            return None
        if size == variable_slice.size and op.accessed_value.type not in INTEGERS.values():
            variable_slice.type = op.accessed_value.type
        slice_accesses[op] = _SliceAccess(variable_slice, offset - variable_slice.start)
    return slice_accesses if len(slices) <= _MAX_SLICES else None


# Where the arguments go.


def _compute_live_in_blocks(graph: ControlFlowGraph, readers: list[Block], writers: dict[Block, None]) -> set[Block]:
    live = set(readers)
    pending = list(readers)
    while pending:
        for source in graph.predecessors[pending.pop()]:
            if source not in live and source not in writers:
                live.add(source)
                pending.append(source)
    return live


def _compute_iterated_frontier(graph: ControlFlowGraph, blocks: list[Block]) -> list[Block]:
    met: dict[Block, None] = {}
    pending = list(blocks)
    while pending:
        for join in graph.frontiers[pending.pop()]:
            if join not in met:
                met[join] = None
                pending.append(join)
    return list(met)


def _place_block_arguments(graph: ControlFlowGraph, slice_accesses: _SliceAccesses) -> dict[Block, list[_Slice]]:
    """Returns the slices for which each block needs an argument."""
    writers: dict[_Slice, dict[Block, None]] = defaultdict(dict)
    readers: dict[_Slice, list[Block]] = defaultdict(list)  # the blocks that need its value from before them
    for block in graph.order:
        for op in filter(slice_accesses.__contains__, block.ops):
            variable_slice = slice_accesses[op].variable_slice
            overwrites = isinstance(op, mesh.StoreOp) and get_access_size(op) == variable_slice.size
            if not overwrites and block not in writers[variable_slice]:
                readers[variable_slice].append(block)
            if isinstance(op, mesh.StoreOp):
                writers[variable_slice][block] = None
    joins: dict[Block, list[_Slice]] = defaultdict(list)
    for variable_slice, reading in readers.items():
        live = _compute_live_in_blocks(graph, reading, writers[variable_slice])
        for join in filter(live.__contains__, _compute_iterated_frontier(graph, list(writers[variable_slice]))):
            joins[join].append(variable_slice)
    return joins


# Accesses become values.


def _get_current_value(builder: Builder, values: _SliceValues, variable_slice: _Slice) -> SSAValue:
    return values.get(variable_slice) or builder.constant_from_bits(0, variable_slice.type)


def _reinterpret_as_integer(builder: Builder, value: SSAValue) -> SSAValue:
    return builder.reinterpret(value, INTEGERS[mesh.SIZES[value.type]])


def _extract_bits(builder: Builder, whole: SSAValue, offset: int, kind: Attribute) -> SSAValue:
    if mesh.SIZES[kind] == mesh.SIZES[whole.type]:
        return builder.reinterpret(whole, kind)
    bits = builder.binary("lshr", _reinterpret_as_integer(builder, whole), 8 * offset)
    return builder.reinterpret(builder.resize(bits, INTEGERS[mesh.SIZES[kind]]), kind)


def _insert_bits(builder: Builder, whole: SSAValue, offset: int, part: SSAValue) -> SSAValue:
    mask = (1 << 8 * mesh.SIZES[part.type]) - 1
    kept = builder.binary("and", _reinterpret_as_integer(builder, whole), ~(mask << 8 * offset))
    moved = builder.binary("shl", builder.resize(_reinterpret_as_integer(builder, part), kept.type), 8 * offset)
    return builder.reinterpret(builder.build_or(kept, moved), whole.type)


def _replace_access(op: Operation, slice_access: _SliceAccess, values: _SliceValues) -> None:
    variable_slice, offset = slice_access
    builder = Builder.before(op)
    if isinstance(op, mesh.LoadOp):
        cfg.replace(
            op, _extract_bits(builder, _get_current_value(builder, values, variable_slice), offset, op.result.type)
        )
        return
    assert isinstance(op, mesh.StoreOp)
    value = op.value
    if get_access_size(op) < variable_slice.size:
        value = _insert_bits(builder, _get_current_value(builder, values, variable_slice), offset, value)
    values[variable_slice] = builder.reinterpret(value, variable_slice.type)
    if not values[variable_slice].name_hint:
        values[variable_slice].name_hint = variable_slice.name
    cfg.erase(op)


def _append_edge_values(block: Block, joins: dict[Block, list[_Slice]], values: _SliceValues) -> None:
    builder = Builder.before(cfg.get_terminator(block))
    edges: list[cfg.Edge] = []
    for target, passed in cfg.list_edges(block):
        slices = [_get_current_value(builder, values, variable_slice) for variable_slice in joins.get(target, ())]
        edges.append(cfg.Edge(target, [*passed, *slices]))
    cfg.set_edges(block, edges)


def _rename_slices(graph: ControlFlowGraph, slice_accesses: _SliceAccesses) -> None:
    joins = _place_block_arguments(graph, slice_accesses)
    at_end: dict[Block, _SliceValues] = {}
    for block in graph.order:
        values: _SliceValues = {} if block is graph.entry else dict(at_end[graph.dominator[block]])
        for variable_slice in joins.get(block, ()):
            values[variable_slice] = block.insert_arg(variable_slice.type, len(block.args))
            values[variable_slice].name_hint = variable_slice.name
        for op in [op for op in block.ops if op in slice_accesses]:
            _replace_access(op, slice_accesses[op], values)
        if any(successor in joins for successor in graph.successors[block]):
            _append_edge_values(block, joins, values)
        at_end[block] = values


def _erase_with_offsets(op: Operation) -> None:
    for user in cfg.list_users(op.results[0]):
        _erase_with_offsets(user)
    cfg.erase(op)


def _find_promotable(function: func.FuncOp) -> dict[mesh.AllocaOp, _SliceAccesses]:
    sliced_variables = {
        variable: _slice_variable(variable) for variable in cfg.list_operations(function, mesh.AllocaOp)
    }
    return {
        variable: slice_accesses for variable, slice_accesses in sliced_variables.items() if slice_accesses is not None
    }


def promote_variables(function: func.FuncOp) -> bool:
    """Returns whether a variable was promoted. It iterates, since promoting a pointer may make its target
    promotable.
    """
    cfg.remove_unreachable(function.body)
    variables = _find_promotable(function)
    if not variables:
        return False
    graph = ControlFlowGraph(function)
    while variables:
        _rename_slices(
            graph,
            {op: slice_access for slice_accesses in variables.values() for op, slice_access in slice_accesses.items()},
        )
        for variable in variables:
            _erase_with_offsets(variable)
        variables = _find_promotable(function)
    return True
