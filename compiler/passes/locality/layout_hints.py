"""Describes every access to shared and global memory. The runtime maps a launch by these access descriptors alone."""

from collections import defaultdict
from collections.abc import Iterator
from copy import replace
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_volatile
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root, get_access_size, list_pointer_operands
from meshcc.compiler.analysis.simplifier import split_conjunction
from meshcc.compiler.diagnostics import emit_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.image import ANY_BUFFER, AccessDescriptor
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr

MAX_DESCRIPTORS_PER_TARGET = 64
_VERBS: dict[type, str] = {mesh.LoadOp: "load", mesh.StoreOp: "store", mesh.AtomicOp: "atomic"}
_REDUCTION_OPERATIONS = ("add", "fadd", "smin", "smax", "umin", "umax", "and", "or", "xor")
_UNKNOWN_TRIPS = ("0", "0")


class _Target(NamedTuple):
    key: str  # as an access descriptor names it
    name: str = ""  # as the source names it
    is_shared: bool = False


def _get_target(root: Root, pointers: AliasAnalysis, info: mesh.KernelInfo) -> _Target | None:
    """Returns the buffer or shared variable of `root`, or None for a local variable."""
    if root is None:
        return _Target(ANY_BUFFER)
    if isinstance(root, BlockArgument):
        offset = info.offsets[root.index]
        containing_parameters = [parameter.name for parameter in info.parameters if parameter.offset <= offset]
        return _Target(f"arg{offset}", containing_parameters[-1] if containing_parameters else "")
    if not isinstance(root, str):
        return None
    if root in pointers.shared:
        return _Target(f"shared@{pointers.shared[root].storage.data.name}", root, is_shared=True)
    return _Target(f"@{root}", root)


class _LoopNest:
    """The loops around a block. An access descriptor numbers them by depth, and can refer to no others."""

    def __init__(self, indices: IndexAnalysis, block: Block) -> None:
        self._indices = indices
        self._block = block
        self._loops = indices.graph.list_enclosing_loops(block)
        self._depths = {indices.get_loop_symbol(loop): f"{LOOP}{depth}" for depth, loop in enumerate(self._loops)}

    def rename_symbols(self, expr: IndexExpr) -> IndexExpr:
        names = [name for name in expr.symbols if name.startswith((LOOP, UNKNOWN))]
        # Each unknown keeps a factor of its own for now, so that two of them do not cancel.
        symbols = {name: IndexExpr.from_symbol(self._depths.get(name, f"{UNKNOWN}_{name}")) for name in names}
        return expr.substitute(symbols)

    def describe_trip_bounds(self) -> tuple[tuple[str, str], ...]:
        return tuple(map(self._describe_trip_bound, self._loops))

    def _describe_trip_bound(self, loop: Loop) -> tuple[str, str]:
        trips = self._indices.get_trip_bound(loop)
        if trips is None:
            return _UNKNOWN_TRIPS
        span = self.rename_symbols(trips.span)
        step = self.rename_symbols(trips.step)
        if span.has_symbol(UNKNOWN) or step.has_symbol(UNKNOWN):
            return _UNKNOWN_TRIPS
        if self._block is loop.header:  # it runs once more than the body
            span = self._indices.logic.build_call("max", span, IndexExpr()) + step
        return str(span), str(step)

    def describe_guards(self) -> tuple[str, ...]:
        counted = [trips.condition for trips in map(self._indices.get_trip_bound, self._loops) if trips]
        implied = {part for condition in counted for part in split_conjunction(condition)}
        guards = [self.rename_symbols(guard) for guard in self._indices.get_guards(self._block) if guard not in implied]
        return tuple(dict.fromkeys(str(guard) for guard in guards if not guard.has_symbol(UNKNOWN)))


def _collapse_unknowns(offset: IndexExpr) -> IndexExpr:
    """Replaces all parts of `offset` that depend on an unknown with the single symbol `unknown`."""
    known = [part for part in offset.parts if not IndexExpr((part,)).has_symbol(UNKNOWN)]
    return offset if len(known) == len(offset.parts) else IndexExpr(tuple(known)) + IndexExpr.from_symbol(UNKNOWN)


def _describe_access_kind(op: mesh.MemoryAccess) -> AccessDescriptor:
    is_atomic = isinstance(op, mesh.AtomicOp)
    combines = ""
    if isinstance(op, mesh.AtomicOp) and op.operation.data in _REDUCTION_OPERATIONS and op.result.first_use is None:
        combines = op.operation.data
    writes = not isinstance(op, mesh.LoadOp)
    return AccessDescriptor(
        "", "", get_access_size(op), writes, reduction_operation=combines, is_synchronizing=is_atomic or is_volatile(op)
    )


def _describe_access(op: mesh.MemoryAccess, indices: IndexAnalysis, pointers: AliasAnalysis) -> AccessDescriptor:
    scope = _LoopNest(indices, cfg.get_block(op))
    offset = _collapse_unknowns(scope.rename_symbols(indices.get_offset(op.pointer)))
    descriptor = replace(
        _describe_access_kind(op), offset=str(offset - offset.constant_part), displacements=(offset.constant_part,)
    )
    if isinstance(op, mesh.LoadOp) and pointers.cannot_fault(op):  # `licm` may take it out of its loops and branches
        return descriptor
    return replace(descriptor, loops=scope.describe_trip_bounds(), guards=scope.describe_guards())


def _iterate_accesses(function: func.FuncOp, is_entry: bool) -> Iterator[tuple[Operation, SSAValue, AccessDescriptor]]:
    """Yields each access with its pointer and its descriptor. Indices are analyzed only in the entry function."""
    graph = ControlFlowGraph(function)
    pointers = AliasAnalysis(function)
    indices = IndexAnalysis(function, graph) if is_entry else None
    for op in (op for block in graph.order for op in block.ops):
        if isinstance(op, mesh.ArrayCollective):
            yield from (
                (op, pointer, AccessDescriptor("", "", 4, is_store=True)) for pointer in list_pointer_operands(op)
            )
        elif isinstance(op, mesh.MemoryAccess) and pointers.get_space(op.pointer) is not mesh.Space.LOCAL:
            yield op, op.pointer, _describe_access(op, indices, pointers) if indices else _describe_access_kind(op)


def _describe_index_pattern(descriptor: AccessDescriptor) -> str:
    """The layout is chosen at launch time, so a remark can only say how `descriptor` indexes its target."""
    offset = descriptor.offset or UNKNOWN
    if UNKNOWN in offset:
        return "has an index that is not known before it runs"
    if "thread." in offset:
        return "has an index that follows from the thread's"
    if "block." in offset:
        return "has the same index for all threads of a block"
    return "has the same index for all threads"


def _emit_remark(op: Operation, target: _Target, descriptor: AccessDescriptor) -> None:
    verb = _VERBS.get(type(op), "exchange")
    if target.key == ANY_BUFFER:
        emit_remark(op, f"{verb} may reach any buffer: its pointer was read from memory or made from an integer")
    elif not target.is_shared:
        emit_remark(
            op,
            f"global {verb} of '{target.name}' {_describe_index_pattern(descriptor)}; "
            "`meshrun --remarks` tells what it became",
        )


def _merge_descriptors(descriptors: list[AccessDescriptor]) -> list[AccessDescriptor]:
    """Merges the descriptors of one target that differ only by a constant. Beyond a limit, only their kinds
    are kept.
    """
    displacements: dict[AccessDescriptor, set[int]] = defaultdict(set)
    for descriptor in descriptors:
        displacements[replace(descriptor, displacements=(0,))].update(descriptor.displacements)
    merged = [
        replace(descriptor, displacements=tuple(sorted(constants))) for descriptor, constants in displacements.items()
    ]
    unindexed = [replace(descriptor, offset="", loops=(), guards=(), displacements=(0,)) for descriptor in merged]
    return [*merged[:MAX_DESCRIPTORS_PER_TARGET], *dict.fromkeys(unindexed[MAX_DESCRIPTORS_PER_TARGET:])]


class LayoutHints(VariantPass):
    name = "layout-hints"

    def run_on(self, variant: mesh.VariantOp) -> None:
        functions = cfg.list_functions(variant)
        if not functions or variant.described or mesh.list_members(variant, mesh.AccessOp):
            return
        by_target: dict[str, list[AccessDescriptor]] = defaultdict(list)
        for function in functions:
            pointers = AliasAnalysis(function)
            for op, pointer, descriptor in _iterate_accesses(function, is_entry=function is functions[0]):
                targets = [_get_target(root, pointers, variant.info) for root in pointers.get_roots(pointer)]
                for target in sorted(filter(None, targets)):
                    known = descriptor if target.key != ANY_BUFFER else AccessDescriptor("", "", 4, descriptor.is_store)
                    by_target[target.key].append(replace(known, target=target.key))
                    _emit_remark(op, target, descriptor)
        for descriptors in by_target.values():
            for descriptor in _merge_descriptors(descriptors):
                variant.add_declaration(mesh.AccessOp(descriptor))
        variant.described = mesh.UNIT
