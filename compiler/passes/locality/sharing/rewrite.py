"""Applies the plans for a variant's shared arrays."""

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_barrier
from meshcc.compiler.analysis.lines import Line
from meshcc.compiler.analysis.pointers import AliasAnalysis, get_access_size
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_bit_width
from meshcc.compiler.passes.locality.sharing.gathers import Gather, GatherPattern, Lookup
from meshcc.compiler.passes.locality.sharing.partitions import IndexBound, Moves, ReaderPartition
from meshcc.compiler.passes.locality.sharing.plans import ArrayPlan, ReadPlan
from meshcc.compiler.passes.locality.sharing.rows import SharingPlan
from meshcc.compiler.rewrite.permutes import build_permute
from meshcc.compiler.rewrite.words import join_value_words, split_into_words
from meshcc.dialects import mesh

_LOCAL = mesh.Space.LOCAL
_AXIS_NAMES: dict[tuple[int, ...], str] = {(0,): "row", (1,): "column", (0, 1): "block"}


def _build_bounds_test(builder: Builder, bounds: tuple[IndexBound, ...]) -> SSAValue:
    result = builder.constant(1, i1)
    for axis, low, high in bounds:
        index = builder.index(f"thread.{'xyz'[axis]}")
        if low == high:
            is_inside = builder.compare("eq", index, low)
        else:
            is_inside = builder.compare("ule", builder.sub(index, low), high - low)
        result = builder.build_and(result, is_inside)
    return result


def _build_offset_in_copy(builder: Builder, lookup: Lookup) -> SSAValue:
    indices = [builder.index(f"thread.{axis}") for axis in "xyz"]
    factors = dict(zip(indices, lookup.by_thread, strict=True)) | lookup.by_counter
    offset = builder.constant(lookup.constant)
    for value, factor in factors.items():
        if factor:
            offset = builder.add(offset, builder.mul(builder.resize(value, i32, is_signed=True), factor))
    return offset


def _describe_partitions(partitions: list[ReaderPartition]) -> str:
    moves = [partition.moves for partition in partitions if partition.moves]
    if not moves:
        return "local"
    axes = tuple(axis for axis in (0, 1) if any(by_axis[axis] for by_axis in moves))
    kind = "broadcast" if any(partition.is_broadcast for partition in partitions) else "shift"
    if len(axes) == 1:
        return f"a {kind} along the {_AXIS_NAMES[axes]}"
    return f"a {kind} along the row and the column"


def _describe_gather_pattern(pattern: GatherPattern) -> str:
    if pattern.is_transposed:
        return "a transpose through the diagonal"
    return f"a broadcast along the {_AXIS_NAMES[pattern.axes]}"


class _ArrayRewriter:
    def __init__(
        self, plan: ArrayPlan, storage: mesh.Storage, plane: tuple[int, int], anchors: dict[Operation, Operation]
    ) -> None:
        """`anchors` has the operation after each barrier, before which its communication ops are inserted."""
        self.plan = plan
        self.storage = storage
        self.plane = plane
        self.anchors = anchors
        stores = [access.op for access in plan.ownership.first_stores]
        self.types = [store.accessed_value.type for store in stores]  # of each layer
        self.variables = [
            Builder.before(store).alloca_for_type(store.accessed_value.type, storage.name) for store in stores
        ]

    def rewrite_array(self) -> None:
        for load, read in self.plan.reads.items():
            self._rewrite_read(load, read)
        for gather in self.plan.gathers:
            self._rewrite_lookups(gather, self._fill_copy(gather))
        for store, layer in self.plan.ownership.layer_of_store.items():
            self._begin_replacement(store, "local").store(self.variables[layer], store.accessed_value, _LOCAL)
            cfg.erase(store)

    def _begin_replacement(self, op: mesh.LoadOrStore, description: str) -> Builder:
        verb = "load" if isinstance(op, mesh.LoadOp) else "store"
        record_remark(op, f"shared {verb} of '{self.storage.name}' is {description}", self.storage.name)
        builder = Builder.before(op)
        if self.storage.is_dynamic:  # only the launch knows its size
            builder.insert(mesh.CheckSharedOp(op))
        return builder

    def _create_builder_after(self, barrier: Operation, load: Operation) -> Builder:
        builder = Builder.before(self.anchors[barrier])
        builder.location = load.location
        return builder

    def _load_own_element(self, builder: Builder, layer: int) -> SSAValue:
        return builder.load(self.variables[layer], self.types[layer], _LOCAL)

    def _build_permuted_element(self, builder: Builder, layer: int, moves: Moves) -> SSAValue:
        value = self._load_own_element(builder, layer)
        is_narrow = get_bit_width(value.type) < 32
        sent = builder.resize(value, i32) if is_narrow else value
        words = split_into_words(builder, sent)
        for axis, pairs in enumerate(moves):
            words = [
                build_permute(builder, Line.create_ungrouped(axis, self.plane[axis]), pairs, word, word)
                for word in words
            ]
        received = join_value_words(builder, words, sent.type)
        return builder.resize(received, value.type) if is_narrow else received

    def _rewrite_read(self, load: mesh.LoadOrStore, read: ReadPlan) -> None:
        builder = self._begin_replacement(load, _describe_partitions(read.partitions))
        kind = load.accessed_value.type
        result = builder.constant_from_bits(0, kind)
        for partition in reversed(read.partitions):
            variable = self.variables[partition.layer]
            if partition.moves:
                variable = builder.alloca_for_type(kind)
                for barrier in read.barriers:
                    barrier_builder = self._create_builder_after(barrier, load)
                    barrier_builder.store(
                        variable,
                        self._build_permuted_element(barrier_builder, partition.layer, partition.moves),
                        _LOCAL,
                    )
            value = builder.load(variable, kind, _LOCAL)
            if partition.bounds:
                value = builder.select(_build_bounds_test(builder, partition.bounds), value, result)
            result = value
        cfg.replace(load, result)

    def _fill_copy(self, gather: Gather) -> SSAValue:
        """Fills the local copy in stages: the thread's own record, the records along one axis, and those along both."""
        first_load = next(iter(gather.lookups))
        sizes = [gather.copy.record_size]
        pattern = gather.copy.pattern
        for axis in pattern.axes:
            sizes.append(sizes[-1] * self.plane[axis])
        stages = [Builder.before(first_load).alloca(size, 8, f"copy of {self.storage.name}") for size in sizes]
        for barrier in gather.barriers:
            builder = self._create_builder_after(barrier, first_load)
            for layer, start in gather.copy.starts.items():
                builder.store(builder.offset(stages[0], start), self._load_own_element(builder, layer), _LOCAL)
            for step, axis in enumerate(pattern.axes):
                builder.insert(mesh.AllgatherOp(stages[step + 1], stages[step], sizes[step] // 4, axis))
                if pattern.is_transposed:
                    builder.insert(mesh.FromDiagonalOp(stages[-1], sizes[-1] // 4, 1 - axis))
        return stages[-1]

    def _rewrite_lookups(self, gather: Gather, copy: SSAValue) -> None:
        for load, lookup in gather.lookups.items():
            builder = self._begin_replacement(load, _describe_gather_pattern(gather.copy.pattern))
            offset = _build_offset_in_copy(builder, lookup)
            if lookup.may_be_out_of_bounds:
                size = get_access_size(load)
                aligned = builder.binary("and", offset, -size)
                offset = builder.binary("umin", aligned, gather.copy.size - size)
            cfg.replace(load, builder.load(builder.offset(copy, offset), load.accessed_value.type, _LOCAL))


def _insert_anchor_after(barrier: Operation) -> Operation:
    """Inserts a constant that marks where the communication ops go while the accesses around them are replaced."""
    Builder.after(barrier).constant(0)
    assert barrier.next_op
    return barrier.next_op


def apply_sharing_plan(plan: SharingPlan, variant: mesh.VariantOp, pointers: AliasAnalysis) -> None:
    assert variant.shape
    if plan.row != variant.shape[0]:
        variant.row = mesh.make_integer_attr(plan.row)
    assert variant.plane
    for barrier in cfg.list_operations(pointers.function, mesh.BarrierOp):
        barrier.exchanged = mesh.UNIT
    anchors = {op: _insert_anchor_after(op) for op in cfg.iterate_operations(pointers.function) if is_barrier(op)}
    for array, array_plan in plan.arrays.items():
        storage = pointers.shared[array].storage.data
        _ArrayRewriter(array_plan, storage, variant.plane, anchors).rewrite_array()
        if storage.is_dynamic:
            variant.extern_in_sram = mesh.UNIT
