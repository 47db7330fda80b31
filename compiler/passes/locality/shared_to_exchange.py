"""Assigns each element of a shared array to the thread that writes it, and turns other threads' reads into
communication.

An array is converted entirely or not at all. One that is not stays in shared memory, and `--remarks` says why.
"""

from collections.abc import Iterable

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.passes.locality.sharing.arrays import find_candidate_arrays
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
lazy from meshcc.compiler.passes.locality.sharing.rewrite import apply_sharing_plan
lazy from meshcc.compiler.passes.locality.sharing.rows import plan_variant

_VERBS: dict[type, str] = {mesh.LoadOp: "load", mesh.StoreOp: "store"}


def _remark_not_converted(
    array: mesh.SharedOp, users: Iterable[Operation], reason: str, blocking_op: Operation | None = None
) -> None:
    for op in users:
        cause = ""
        if blocking_op and blocking_op is not op and isinstance(blocking_op.location, FileLineColLoc):
            cause = f" because of the access at line {blocking_op.location.line.data}"
        verb = _VERBS.get(type(op), "access")
        name = array.storage.data.name
        record_remark(op, f"shared {verb} of '{name}' stays remote{cause}: {reason}", name)


class SharedToExchange(VariantPass):
    name = "shared-to-exchange"

    def run_on(self, variant: mesh.VariantOp) -> None:
        entry = cfg.get_entry_function(variant)
        if entry is None or variant.placement:
            return
        pointers = AliasAnalysis(entry)
        if not pointers.shared:
            return
        cfg.remove_unreachable(entry.body)
        arrays, rejection_reasons = find_candidate_arrays(variant, pointers)
        for array, reason in rejection_reasons.items():
            _remark_not_converted(
                pointers.shared[array], [use.operation for use in pointers.group_uses_by_root()[array]], reason
            )
        if not arrays:
            return
        # These need NumPy, which is slow to load.
        plan = plan_variant(variant, pointers, arrays)
        for array, error in plan.rejected.items():
            _remark_not_converted(pointers.shared[array], arrays[array], str(error), error.op)
        if plan.arrays:
            apply_sharing_plan(plan, variant, pointers)
