"""Plans which tiles to forward, and rewrites their loads."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_plain_access, may_access_many_addresses
from meshcc.compiler.analysis.graph import ControlFlowGraph, Loop
from meshcc.compiler.analysis.indices import IndexAnalysis
from meshcc.compiler.analysis.pointers import AliasAnalysis, Root
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.locality.sharing.accesses import MAX_DYNAMIC_BYTES
from meshcc.compiler.passes.locality.sharing.arrays import find_candidate_arrays
from meshcc.compiler.passes.locality.sharing.rows import plan_variant
from meshcc.compiler.passes.locality.tiles.fills import NotForwardableError, TileFill, match_fills
from meshcc.compiler.passes.locality.tiles.sources import TileAnalysis, TileSource
from meshcc.compiler.rewrite.dead_loops import remove_dead_loops
from meshcc.compiler.rewrite.expr_expansion import ExprExpander
from meshcc.dialects import mesh
from meshcc.sim.target.index_exprs import LOOP, UNKNOWN, IndexExpr
from meshcc.sim.target.placement import Shape


@dataclass(frozen=True)
class _ForwardingPlan:
    array: str
    fills: list[TileFill]
    barrier: mesh.BarrierOp  # between them and the loads
    sources: dict[mesh.LoadOp, TileSource]
    end: int  # of the bytes that are stored


class _ForwardingPlanner:
    def __init__(self, entry: func.FuncOp, shape: Shape, pointers: AliasAnalysis) -> None:
        self.entry = entry
        self.shape = shape
        self.pointers = pointers
        self.graph = ControlFlowGraph(entry)
        self.indices = IndexAnalysis(entry, self.graph)
        self.uniformity = UniformityAnalysis(entry, self.graph)
        self.expander = ExprExpander(self.indices)
        self._order = {op: rank for rank, op in enumerate(op for block in self.graph.order for op in block.ops)}

    def _can_be_replicated(self, root: Root) -> bool:
        """Whether nothing in the kernel writes the buffer `root`, or reads it at an index that no descriptor can
        express.
        """
        for op in self._order:
            if may_access_many_addresses(op) and not isinstance(op, mesh.PrintOp):
                return False
            if not isinstance(op, mesh.MemoryAccess):
                continue
            if any(self.pointers.roots_may_alias(root, other) for other in self.pointers.get_roots(op.pointer)):
                is_plain_load = is_plain_access(op) and isinstance(op, mesh.LoadOp)
                if not is_plain_load or self.indices(op.pointer).has_symbol(UNKNOWN):
                    return False
        return True

    def _find_common_loops(self, accesses: Sequence[Operation]) -> list[Loop]:
        nests = [self.graph.list_enclosing_loops(cfg.get_block(op)) for op in accesses]
        return [loop for loop in nests[0] if all(loop in nest for nest in nests)]

    def _find_separating_barrier(
        self, stores: Sequence[Operation], loads: Sequence[Operation], outer: list[Loop]
    ) -> mesh.BarrierOp:
        """Returns a barrier that all threads pass together after `stores` and before `loads`, in the same iteration."""
        graph = self.graph
        first = max(map(self._order.__getitem__, stores))
        last = min(map(self._order.__getitem__, loads))
        for barrier in cfg.list_operations(self.entry, mesh.BarrierOp):
            block = cfg.get_block(barrier)
            is_between = first < self._order[barrier] < last and graph.list_enclosing_loops(block) == outer
            is_passed = all(graph.dominates(block, cfg.get_block(load)) for load in loads)
            if is_between and is_passed and not self.uniformity.get_control_divergence(barrier):
                return barrier
        raise NotForwardableError("no barrier of the whole block separates its stores from its loads")

    def plan_array(self, array: str, accesses: Sequence[mesh.LoadOrStore]) -> _ForwardingPlan:
        stores = [op for op in accesses if isinstance(op, mesh.StoreOp)]
        loads = [op for op in accesses if isinstance(op, mesh.LoadOp)]
        if not stores or not loads:
            raise NotForwardableError("it is not both written and read")
        fills = match_fills(stores, self.indices, self.pointers)
        if not all(map(self._can_be_replicated, {fill.root for fill in fills})):
            raise NotForwardableError(
                "the buffer that it is filled from may be written, or read through an index array"
            )
        outer = self._find_common_loops(accesses)
        if not all(map(self.indices.get_trip_bound, outer)):
            raise NotForwardableError("the trip count of a loop around it is not known")
        barrier = self._find_separating_barrier(stores, loads, outer)
        size = self.pointers.get_root_size(array)
        tile = TileAnalysis(self.indices, self.shape, outer, size or MAX_DYNAMIC_BYTES)
        tile.add_fills(fills, uniform_guards=self.indices.get_guards(cfg.get_block(barrier)))
        if size is None and not tile.is_always_filled:
            raise NotForwardableError("it is not known how much of the dynamic shared memory it needs")
        sources = {load: tile.find_source(load) for load in loads}
        exprs = (expr for source in sources.values() for expr in (source.offset, *source.conditions))
        if not all(map(self.expander.can_build, exprs)):
            raise NotForwardableError("an index needs more than 32 bits")
        return _ForwardingPlan(array, fills, barrier, sources, tile.end)


def _build_global_load(builder: Builder, source: TileSource, pointer: SSAValue, kind: Attribute) -> SSAValue:
    fill = source.fill
    builder.location = fill.load.location  # to which a fault or the traffic is attributed
    load = builder.insert(mesh.LoadOp(pointer, fill.load.result.type, mesh.Space.GLOBAL))
    if source.is_of_one_fill:
        load.align = fill.load.align
    value = load.result
    for conversion in fill.conversions:
        value = builder.insert_value(conversion.clone({conversion.operands[0]: value}))
    return builder.reinterpret(value, kind)


def _build_address(load: mesh.LoadOp, source: TileSource, expander: ExprExpander) -> tuple[SSAValue, list[SSAValue]]:
    builder = Builder.before(load)
    root = source.fill.root
    base = root if isinstance(root, SSAValue) else builder.insert_value(mesh.AddressOp(root))
    pointer = builder.offset(base, expander.build_value(builder, source.offset))
    return pointer, [expander.build_condition(builder, condition) for condition in source.conditions]


def _replace_load(load: mesh.LoadOp, source: TileSource, pointer: SSAValue, conditions: list[SSAValue]) -> None:
    builder = Builder.before(load)
    if not conditions:
        cfg.replace(load, _build_global_load(builder, source, pointer, load.result.type))
        return
    element = builder.create_variable(builder.constant_from_bits(source.fill.default, load.result.type))
    is_inside, *others = conditions
    for other in others:
        is_inside = builder.build_and(is_inside, other)
    with builder.build_if(is_inside):
        element.set(_build_global_load(builder, source, pointer, load.result.type))
    cfg.replace(load, element.get())


def _check_extent(plan: _ForwardingPlan) -> None:
    """Only the launch knows the size of dynamic shared memory. The last element stands for all that were stored."""
    store = plan.fills[0].stores[0]
    builder = Builder.before(plan.barrier)
    builder.location = store.location
    size = mesh.SIZES[store.value.type]
    check = mesh.CheckSharedOp(store)
    check.operands[0] = builder.offset(builder.insert_value(mesh.AddressOp(plan.array)), (plan.end - 1) // size * size)
    builder.insert(check)


def _apply_plans(plans: Sequence[_ForwardingPlan], variant: mesh.VariantOp, planner: _ForwardingPlanner) -> None:
    """All expressions are built before any block is split, while the analysis still describes the code."""
    sources = {load: source for plan in plans for load, source in plan.sources.items()}
    addresses = {load: _build_address(load, source, planner.expander) for load, source in sources.items()}
    for plan in plans:
        storage = planner.pointers.shared[plan.array].storage.data
        for load in plan.sources:
            text = f"shared load of '{storage.name}' reads the global memory that the array is a copy of"
            record_remark(load, text, storage.name)
        if storage.is_dynamic:
            _check_extent(plan)
            variant.extern_in_sram = mesh.UNIT
    for load, source in sources.items():
        _replace_load(load, source, *addresses[load])
    for store in (store for plan in plans for fill in plan.fills for store in fill.stores):
        cfg.erase(store)
    for barrier in cfg.list_operations(planner.entry, mesh.BarrierOp):
        barrier.exchanged = mesh.UNIT


def _is_unhoistable(condition: IndexExpr) -> bool:
    """`split-loops` removes a test of the iteration, and `unswitch-loops` one of the thread. This depends on both."""
    return condition.has_symbol(LOOP) and condition.has_symbol(("thread.", "block."))


def _is_better_than_communication(
    plan: _ForwardingPlan, variant: mesh.VariantOp, pointers: AliasAnalysis, uses: list[mesh.LoadOrStore]
) -> bool:
    sharing_plan = plan_variant(variant, pointers, {plan.array: uses})
    conditions = (condition for source in plan.sources.values() for condition in source.conditions)
    return not sharing_plan.arrays or (sharing_plan.has_gathers and not any(map(_is_unhoistable, conditions)))


def forward_tiles(variant: mesh.VariantOp, shape: Shape, pointers: AliasAnalysis) -> None:
    arrays, _ = find_candidate_arrays(variant, pointers)
    planner = _ForwardingPlanner(pointers.function, shape, pointers)
    plans: list[_ForwardingPlan] = []
    for array, accesses in arrays.items():
        try:
            plan = planner.plan_array(array, accesses)
        except NotForwardableError:
            continue
        if _is_better_than_communication(plan, variant, pointers, accesses):
            plans.append(plan)
    if plans:
        _apply_plans(plans, variant, planner)
        remove_dead_loops(pointers.function)  # those that filled the tiles
