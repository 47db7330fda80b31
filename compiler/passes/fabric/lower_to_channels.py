"""Lowers communication ops with constant arguments to static channels: it plans them, routes the plan, and rewrites.

If the channels do not fit the machine, it takes the first applicable step of these, and plans again:

1. Relay the long shifts, so that all distances share their colors.
2. Separate the ops by barriers, where that takes less time than step 3.
3. Move the least frequently used op to the dynamic network.

No op is rewritten until a plan has been routed.
"""

from collections.abc import Sequence
from copy import replace

from xdsl.dialects import func
from xdsl.ir import Operation

from meshcc.compiler.analysis.graph import ControlFlowGraph
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.analysis.uniformity import UniformityAnalysis
from meshcc.compiler.diagnostics import record_remark
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.fabric.collectives.arguments import (
    MAX_STATIC_LINE,
    can_be_static,
    list_static_communication_ops,
)
from meshcc.compiler.passes.fabric.collectives.permute_batches import group_permutes, plan_permutes
from meshcc.compiler.passes.fabric.collectives.phases import CutSelector, compute_barrier_phases, may_add_barriers
from meshcc.compiler.passes.fabric.collectives.plan import ChannelPlan, Rewrite
from meshcc.compiler.passes.fabric.collectives.static import plan_communication_op
from meshcc.compiler.passes.fabric.routing.requests import ChannelRequest, ColorError, RoutingError
from meshcc.compiler.passes.fabric.routing.router import route_channels
from meshcc.compiler.rewrite.passes import VariantPass
from meshcc.dialects import mesh
from meshcc.sim.target.placement import Placement

_FIFO_WEIGHT = 1000  # they all move to the dynamic network together, so they should be the last to go


class _FunctionInfo:
    """A function with static communication ops, and the analyses that planning needs."""

    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.graph = ControlFlowGraph(function)
        self.pointers = AliasAnalysis(function)
        self.uniformity = UniformityAnalysis(function, self.graph)
        self.is_uniform = {
            block: not self.uniformity.get_control_divergence(cfg.get_terminator(block)) for block in self.graph.order
        }

    def group_permutes(self) -> None:
        for block in self.graph.order:
            if self.is_uniform[block]:
                group_permutes(block)

    def plan_ops(self, plan: ChannelPlan) -> list[Rewrite]:
        rewrites = [plan_permutes(plan, block, self.is_uniform[block]) for block in self.graph.order]
        others = [op for op in list_static_communication_ops(self.function) if not isinstance(op, mesh.PermuteOp)]
        return rewrites + [plan_communication_op(plan, op, self.pointers) for op in others]

    def estimate_weights(self) -> dict[Operation, int]:
        """Returns the estimated execution count of each static communication op."""
        return {
            op: self.graph.estimate_frequency(cfg.get_block(op)) * (_FIFO_WEIGHT if isinstance(op, mesh.FifoOp) else 1)
            for op in list_static_communication_ops(self.function)
        }


def _list_variant_static_ops(variant: mesh.VariantOp) -> list[mesh.CommunicationOp]:
    return [op for function in cfg.list_functions(variant) for op in list_static_communication_ops(function)]


def _fall_back_to_messages(op: mesh.CommunicationOp, reason: str) -> None:
    op.dynamic = mesh.UNIT
    record_remark(op, f"this exchange uses the dynamic network: {reason}", always=True)


def _fall_back_unroutable_ops(variant: mesh.VariantOp, placement: Placement) -> None:
    has_lines = max(placement.extent) <= MAX_STATIC_LINE and placement.extent == variant.plane
    for op in _list_variant_static_ops(variant):
        if isinstance(op, mesh.WordMove) or not can_be_static(op, placement.block):
            op.dynamic = mesh.UNIT  # `choose-networks` has not run
        elif not has_lines:
            _fall_back_to_messages(
                op, "the block is too long for static routes, or too large to keep its rows and columns"
            )


def _fall_back_least_used(
    variant: mesh.VariantOp, function_infos: Sequence[_FunctionInfo], plan: ChannelPlan, error: RoutingError
) -> None:
    weights = {
        op: weight for function_info in function_infos for op, weight in function_info.estimate_weights().items()
    }
    channel_group = min(reversed(error.channel_groups), key=lambda name: sum(weights[op] for op in plan.users[name]))
    evicted_ops = plan.users[channel_group]
    evicts_fifos = any(isinstance(op, mesh.FifoOp) for op in evicted_ops)
    for op in _list_variant_static_ops(variant):
        if op in evicted_ops or (evicts_fifos and isinstance(op, mesh.FifoOp)):
            _fall_back_to_messages(op, str(error))


def _add_barriers(variant: mesh.VariantOp, function_info: _FunctionInfo, plan: ChannelPlan, error: ColorError) -> bool:
    """Returns whether it added any."""
    is_entry = function_info.function is cfg.get_entry_function(variant)
    if not is_entry or not may_add_barriers(variant, function_info.function, function_info.uniformity):
        return False
    cuts = CutSelector(
        function_info.function, function_info.graph, function_info.uniformity, plan, error.min_colors
    ).select_cuts()
    for op in cuts:
        record_remark(op, f"a barrier before this exchange frees colors for it: {error}")
        Builder.before(op).insert(mesh.BarrierOp())
    return bool(cuts)


def _assign_barrier_phases(plan: ChannelPlan, function_infos: Sequence[_FunctionInfo]) -> tuple[ChannelRequest, ...]:
    """Returns the requests with their barrier phases. Channels that never carry words in the same phase can share
    slots.
    """
    phases = {
        op: numbers
        for function_info in function_infos
        for op, numbers in compute_barrier_phases(function_info.function, function_info.uniformity).items()
    }
    requests: list[ChannelRequest] = []
    for request in plan.requests:
        users = plan.users[request.channel.channel_group]
        if all(op in phases for op in users):
            live = sorted({phase for op in users for phase in phases[op]})
            request = replace(request, channel=replace(request.channel, barrier_phases=tuple(live)))
        requests.append(request)
    return tuple(requests)


class LowerToChannels(VariantPass):
    name = "lower-to-channels"

    def run_on(self, variant: mesh.VariantOp) -> None:
        placement = variant.placement
        if placement is None or mesh.list_members(variant, mesh.ChannelOp):
            return
        _fall_back_unroutable_ops(variant, placement)
        function_infos = [
            _FunctionInfo(function)
            for function in cfg.list_functions(variant)
            if list_static_communication_ops(function)
        ]
        for function_info in function_infos:
            function_info.group_permutes()
        relays = False
        while _list_variant_static_ops(variant):
            plan = ChannelPlan(placement, cfg.get_machine(variant), relays)
            rewrites = [rewrite for function_info in function_infos for rewrite in function_info.plan_ops(plan)]
            requests = _assign_barrier_phases(plan, function_infos)
            try:
                channels = route_channels(requests, placement, plan.machine)
            except ColorError as error:
                if not relays:
                    relays = True
                elif not _add_barriers(variant, function_infos[0], plan, error):
                    _fall_back_least_used(variant, function_infos, plan, error)
                continue
            except RoutingError as error:
                _fall_back_least_used(variant, function_infos, plan, error)
                continue
            for request, channel in zip(requests, channels, strict=True):
                variant.add_declaration(mesh.ChannelOp(channel, request.burst, request.bulk))
            for rewrite in rewrites:
                rewrite()
            return
