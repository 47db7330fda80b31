"""Recognises the stores that copy global memory into a shared array, in any of their usual forms:

tile[i] = in[j];
tile[i] = inside ? (float)in[j] : 0;
if (inside) tile[i] = in[j]; else tile[i] = 0;
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.costs import estimate_cycles
from meshcc.compiler.analysis.effects import is_pure, is_volatile
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_bits, get_defining_op
from meshcc.dialects import mesh
from meshcc.sim.target.index_exprs import IndexExpr

_MAX_CONVERSIONS = 2


class NotForwardableError(Exception):
    """The array cannot be read from global memory."""


@dataclass(frozen=True, eq=False)
class TileFill:
    """An element is `conversions` of what `load` gives where all `conditions` hold, and otherwise `default`."""

    stores: tuple[mesh.StoreOp, ...]
    block: Block  # a thread that runs it has stored the element, or is about to
    load: mesh.LoadOp
    root: SSAValue | str
    conversions: tuple[Operation, ...]  # innermost first
    conditions: tuple[IndexExpr, ...]
    default: int  # its bits

    @property
    def signature(self) -> Hashable:
        """Equal for fills that differ only in where they read and write."""
        conversions = tuple((type(op), *op.properties.values(), *op.result_types) for op in self.conversions)
        return self.root, self.load.result.type, conversions, self.conditions, self.default


def _find_join_block(blocks: Sequence[Block]) -> Block:
    """Returns the block that follows exactly one of `blocks` on every path."""
    successors = {successor for block in blocks for successor in cfg.get_successors(block)}
    if len(successors) == 1:
        (join,) = successors
        if sorted(map(id, cfg.list_predecessors(join))) == sorted(map(id, blocks)):
            return join
    raise NotForwardableError("an element is stored more than once")


def _find_store_arms(
    stores: Sequence[mesh.StoreOp], indices: IndexAnalysis
) -> tuple[Block, list[tuple[Block, SSAValue]]]:
    """Returns the block in which the paths that store an element join, and the value on each path."""
    if len(stores) > 1:
        arms = [(cfg.get_block(store), store.value) for store in stores]
        join = _find_join_block([block for block, _ in arms])
    else:
        (store,) = stores
        if not isinstance(store.value, BlockArgument):
            return cfg.get_block(store), [(cfg.get_block(store), store.value)]
        join = store.value.block
        arms = [(source, values[store.value.index]) for source, values in cfg.list_incoming_edges(join)]
    graph = indices.graph
    loop = graph.get_innermost_loop(join)
    blocks = [*(block for block, _ in arms), *map(cfg.get_block, stores)]
    if (loop and loop.header is join) or any(graph.get_innermost_loop(block) is not loop for block in blocks):
        raise NotForwardableError("the stored value comes from another loop iteration")
    return join, arms


def _trace_to_load(value: SSAValue, pointers: AliasAnalysis) -> tuple[mesh.LoadOp, tuple[Operation, ...]]:
    conversions: list[Operation] = []
    op = get_defining_op(value)
    while (
        op
        and is_pure(op)
        and len(op.operands) == 1
        and estimate_cycles(op) <= 1
        and len(conversions) < _MAX_CONVERSIONS
    ):
        conversions.insert(0, op)
        op = get_defining_op(op.operands[0])
    if isinstance(op, mesh.LoadOp) and not is_volatile(op) and pointers.get_space(op.pointer) is mesh.Space.GLOBAL:
        return op, tuple(conversions)
    raise NotForwardableError("it holds more than copies of global memory")


def _match_fill(stores: Sequence[mesh.StoreOp], indices: IndexAnalysis, pointers: AliasAnalysis) -> TileFill:
    join, arms = _find_store_arms(stores, indices)
    loading = [(block, value) for block, value in arms if get_constant_bits(value) is None]
    defaults = {bits for _, value in arms if (bits := get_constant_bits(value)) is not None}
    if len(loading) != 1 or len(defaults) > 1:
        raise NotForwardableError("it holds more than copies of global memory")
    ((source, value),) = loading
    load, conversions = _trace_to_load(value, pointers)
    root = pointers.get_unique_root(load.pointer)
    if root is None or (source is not join and len(cfg.get_successors(source)) > 1):
        raise NotForwardableError("the source address of an element is ambiguous")
    conditions = tuple(guard for guard in indices.get_guards(source) if guard not in indices.get_guards(join))
    block = join if len(stores) > 1 else cfg.get_block(stores[0])
    return TileFill(tuple(stores), block, load, root, conversions, conditions, min(defaults, default=0))


def match_fills(stores: Sequence[mesh.StoreOp], indices: IndexAnalysis, pointers: AliasAnalysis) -> list[TileFill]:
    by_element: dict[IndexExpr, list[mesh.StoreOp]] = defaultdict(list)
    for store in stores:
        by_element[indices.get_offset(store.pointer)].append(store)
    return [_match_fill(group, indices, pointers) for group in by_element.values()]
