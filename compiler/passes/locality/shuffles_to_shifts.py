"""Puts a shuffle on the static network when the thread's indices decide its source and whole warps run it together."""

from meshcc.compiler.analysis.lines import Line, is_broadcast
from meshcc.compiler.analysis.uniformity import LANE, UniformityAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.compiler.rewrite.permutes import build_permute
from meshcc.dialects import mesh
from meshcc.sim.target.instruction import WARP_SIZE
lazy from meshcc.compiler.passes.locality.sharing.warps import WarpAnalysis  # NumPy is slow to load


def _remark_not_converted(shuffles: list[mesh.ShuffleOp], reason: str) -> None:
    for op in shuffles:
        record_remark(op, f"shuffle stays remote: {reason}")


class ShufflesToShifts(VariantPass):
    name = "shuffles-to-shifts"

    def run_on(self, variant: mesh.VariantOp) -> None:
        entry = cfg.get_entry_function(variant)
        if entry is None or variant.placement:
            return
        shuffles = cfg.list_operations(entry, mesh.ShuffleOp)
        if not shuffles:
            return
        if variant.shape is None or variant.plane is None:
            _remark_not_converted(shuffles, "the block's shape is not known")
            return
        row, _ = variant.plane
        line = Line(0, row, group_size=min(row, WARP_SIZE))
        warps = WarpAnalysis(entry, variant.shape, row)
        uniformity = UniformityAnalysis(entry, warps.graph, warps.is_warp_uniform)
        # A lane that waits for a shift would hold up a lane that waits to converge without it.
        if any(uniformity.get_control_divergence(op) & LANE for op in cfg.list_operations(entry, mesh.ConvergeOp)):
            _remark_not_converted(shuffles, "the kernel relies on the lanes of a warp running together")
            return
        for op in shuffles:
            pairs = warps.find_shuffle_sources(op)
            if pairs is None:
                _remark_not_converted([op], "its source is not a constant index in the thread's own row")
            elif uniformity.get_control_divergence(op) & LANE:
                _remark_not_converted([op], "not every lane of a warp is sure to run it")
            else:
                record_remark(op, f"shuffle is a {'broadcast' if is_broadcast(pairs) else 'shift'} along the row")
                cfg.replace(op, build_permute(Builder.before(op), line, pairs, op.value, op.value))
