"""Chooses the row length for a variant's communication ops, by planning its arrays for each candidate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.sharing.accesses import MAX_DYNAMIC_BYTES, BlockThreads, NotConvertibleError
from meshcc.compiler.passes.locality.sharing.plans import ArrayPlan, plan_array
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Shape, pack_block

Arrays = Mapping[str, Sequence[mesh.LoadOrStore]]


@dataclass(frozen=True)
class SharingPlan:
    row: int
    arrays: dict[str, ArrayPlan]
    rejected: dict[str, NotConvertibleError]

    @property
    def has_gathers(self) -> bool:
        return any(plan.gathers for plan in self.arrays.values())


def _find_compact_row_length(variant: mesh.VariantOp, shape: Shape) -> int | None:
    """Returns the row length of the compact rectangle of a 1-D block. There, a block broadcast is two short ones."""
    width, _, _ = shape
    if width < math.prod(shape) or variant.keeps_shape:
        return None
    compact = pack_block(shape, cfg.get_machine(variant))
    if compact is None or compact.folds == 1 or width % compact.folds:
        return None
    return compact.fold_length


def _plan_with_row_length(
    row: int, arrays: Arrays, threads: BlockThreads, pointers: AliasAnalysis, uniformity: UniformityAnalysis
) -> SharingPlan:
    plan = SharingPlan(row, {}, {})
    for array, operations in arrays.items():
        size = pointers.get_root_size(array) or MAX_DYNAMIC_BYTES
        try:
            accesses = [threads.evaluate_access(op, size) for op in operations]
            plan.arrays[array] = plan_array(accesses, threads, uniformity, row)
        except NotConvertibleError as error:
            plan.rejected[array] = error
    return plan


def plan_variant(variant: mesh.VariantOp, pointers: AliasAnalysis, arrays: Arrays) -> SharingPlan:
    """Returns the plan that converts the most arrays. In a tie, gathers prefer the short rows."""
    shape = variant.shape
    assert shape
    graph = ControlFlowGraph(pointers.function)
    threads = BlockThreads(graph, shape)
    uniformity = UniformityAnalysis(pointers.function, graph)
    native_plan = _plan_with_row_length(shape[0], arrays, threads, pointers, uniformity)
    compact_row = _find_compact_row_length(variant, shape)
    if compact_row is None or not (native_plan.rejected or native_plan.has_gathers):
        return native_plan
    compact = _plan_with_row_length(compact_row, arrays, threads, pointers, uniformity)
    preferred_first = (compact, native_plan) if compact.has_gathers else (native_plan, compact)
    return max(preferred_first, key=lambda plan: len(plan.arrays))
