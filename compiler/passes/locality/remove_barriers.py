"""Removes the barriers that ordered only what `shared-to-exchange` has turned into communication ops.

One that also orders global memory must stay. If it does so only when two arguments point into one buffer, as in a
kernel that is run in place, it runs only then. One between a flag and the data that the flag protects always runs.
"""

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import BlockArgument, Operation, SSAValue

from meshcc.compiler.analysis.effects import is_barrier
from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import Root
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.diagnostics import emit_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.locality.sharing.conflicts import CERTAIN, Conflict, ConflictAnalysis
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh


def _build_segment_number(builder: Builder, root: Root) -> SSAValue:
    """Returns the high word of the pointer `root`, which identifies its buffer."""
    pointer = root if isinstance(root, SSAValue) else builder.insert_value(mesh.AddressOp(str(root)))
    return builder.resize(builder.binary("lshr", builder.reinterpret(pointer, i64), 32), i32)


def _make_sort_key(root: Root) -> str:
    return str(root.index if isinstance(root, BlockArgument) else root)


def _build_alias_check(builder: Builder, conflicts: set[Conflict]) -> SSAValue:
    distinct = {tuple(sorted(conflict, key=_make_sort_key)) for conflict in conflicts}
    result = builder.constant(0, i1)
    for first, second in sorted(distinct, key=lambda roots: list(map(_make_sort_key, roots))):
        result = builder.build_or(
            result, builder.compare("eq", _build_segment_number(builder, first), _build_segment_number(builder, second))
        )
    return result


def _remove_redundant(candidates: list[mesh.BarrierOp], kept: set[Operation], conflicts: ConflictAnalysis) -> None:
    for barrier in candidates:
        if not conflicts.find_conflicts_across(barrier, kept):
            kept.remove(barrier)
            emit_remark(barrier, "barrier removed: the exchanges order all that it did")
            cfg.erase(barrier)


def _guard_optional(
    candidates: list[mesh.BarrierOp], kept: set[Operation], conflicts: ConflictAnalysis, entry_builder: Builder
) -> None:
    optional: list[mesh.BarrierOp] = []
    possible: set[Conflict] = set()
    for barrier in candidates:
        found = conflicts.find_conflicts_across(barrier, kept)
        if CERTAIN not in found:
            kept.remove(barrier)
            optional.append(barrier)
            possible |= found
    if not optional:
        return
    is_in_place = _build_alias_check(entry_builder, possible)
    for barrier in optional:
        emit_remark(barrier, "barrier runs only if two of the kernel's arguments point into one buffer")
        builder = Builder.before(barrier)
        with builder.build_if(is_in_place):
            builder.insert(mesh.BarrierOp())
        cfg.erase(barrier)


class RemoveBarriers(VariantPass):
    name = "remove-barriers"

    def run_on(self, variant: mesh.VariantOp) -> None:
        entry = cfg.get_entry_function(variant)
        if entry is None:
            return
        exchanged = [op for op in cfg.list_operations(entry, mesh.BarrierOp) if op.exchanged]
        for barrier in exchanged:
            barrier.exchanged = None
        candidates = [barrier for barrier in exchanged if barrier.vote is None]
        reads_clock = bool(cfg.list_operations(entry, mesh.ClockOp))
        if not candidates or variant.shape is None or reads_clock:
            return
        graph = ControlFlowGraph(entry)
        uniformity = UniformityAnalysis(entry, graph)
        kept = set(filter(is_barrier, cfg.iterate_operations(entry)))
        if any(map(uniformity.get_control_divergence, kept)):
            return
        conflicts = ConflictAnalysis(entry, graph, variant.shape)
        _remove_redundant(candidates, kept, conflicts)
        remaining = [barrier for barrier in candidates if barrier in kept]
        _guard_optional(remaining, kept, conflicts, Builder.at_start(graph.entry, entry.location))
