"""Verifies, independently of the router, that the routes deliver every word and that no two words can collide."""

from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.ir import cfg
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.records import RecordError
from meshcc.sim.target.schedule import check_schedule


class VerifySchedule(VariantPass):
    name = "verify-schedule"

    def run_on(self, variant: mesh.VariantOp) -> None:
        if variant.placement is None:
            return
        channels = tuple(op.channel.data for op in mesh.list_members(variant, mesh.ChannelOp))
        try:
            check_schedule(channels, variant.placement, cfg.get_machine(variant))
        except RecordError as error:
            raise CompileError(get_location(variant), f"the schedule is not legal: {error}") from None
