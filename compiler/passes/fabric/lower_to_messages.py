"""Lowers the remaining communication ops to messages on the dynamic network."""

from dataclasses import dataclass

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.passes.fabric.collectives import dynamic
from meshcc.compiler.passes.fabric.collectives.indices import build_plane_index
from meshcc.compiler.passes.fabric.collectives.messages import AxisMembers, Messenger, Tag
from meshcc.compiler.passes.fabric.collectives.reducers import Reducer
from meshcc.compiler.passes.fabric.collectives.spans import Span, count_element_units, get_spans
from meshcc.compiler.rewrite.passes import VariantPass, apply_patterns
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh


class LowerFifo(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.SendOp | mesh.ReceiveOp, rewriter: PatternRewriter) -> None:
        messenger = Messenger(Builder.before(op))
        neighbor = messenger.build_neighbor_towards(op.direction)
        if isinstance(op, mesh.SendOp):
            messenger.send(neighbor, op.value, Tag.FIFO)
            rewriter.erase(op)
        else:
            rewriter.replace(op, [], [messenger.receive(neighbor, op.result.type, Tag.FIFO)])


class LowerValueCollective(RewritePattern):
    """Lowers a collective on a value as one on an array of one element."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: mesh.ShiftOp | mesh.RotateOp | mesh.BroadcastOp | mesh.AllreduceOp, rewriter: PatternRewriter
    ) -> None:
        builder = Builder.before(op)
        messenger = Messenger(builder)
        kind = op.value.type
        data = Span.from_value(builder, op.edge if isinstance(op, mesh.ShiftOp) else op.value)
        match op:
            case mesh.ShiftOp() | mesh.RotateOp():
                wraps = isinstance(op, mesh.RotateOp)
                dynamic.emit_shift(messenger, op.dx, op.dy, wraps, data, Span.from_value(builder, op.value), count=1)
            case mesh.BroadcastOp():
                dynamic.emit_broadcast(messenger, messenger.build_members(op.axis), op.root, data, count=1)
            case mesh.AllreduceOp():
                dynamic.emit_reduce(messenger, Reducer.from_op(op), op.axis, data, count=1)
                dynamic.emit_broadcast(messenger, messenger.build_members(op.axis), 0, data, count_words(kind))
        rewriter.replace(op, [], [builder.load(data.pointer, kind, mesh.Space.LOCAL)])


@dataclass
class LowerArrayCollective(RewritePattern):
    pointers: AliasAnalysis

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: mesh.ArrayCollective, rewriter: PatternRewriter) -> None:
        builder = Builder.before(op)
        messenger = Messenger(builder)
        target, source = get_spans(op, self.pointers)

        def convert_to_units(count: SSAValue) -> SSAValue:
            return builder.mul(count, count_element_units(op))

        match op:
            case mesh.ArrayShift():
                wraps = isinstance(op, mesh.RotateArrayOp)
                dynamic.emit_shift(messenger, op.dx, op.dy, wraps, target, source, convert_to_units(op.count))
            case mesh.BroadcastArrayOp():
                dynamic.emit_broadcast(
                    messenger, messenger.build_members(op.axis), op.root, target, convert_to_units(op.count)
                )
            case mesh.ReduceArrayOp():
                dynamic.emit_reduce(messenger, Reducer.from_op(op), op.axis, target, op.count)
            case mesh.AllreduceArrayOp():
                dynamic.emit_reduce(messenger, Reducer.from_op(op), op.axis, target, op.count)
                dynamic.emit_broadcast(
                    messenger, messenger.build_members(op.axis), 0, target, convert_to_units(op.count)
                )
            case mesh.AllToAllOp():
                dynamic.emit_alltoall(
                    messenger, messenger.build_members(op.axis), target, source, convert_to_units(op.count)
                )
            case _:
                assert isinstance(op, mesh.NeighbourhoodOp)
                dynamic.emit_neighbor_exchange(messenger, op.radius, target, source, count_element_units(op))
        rewriter.erase(op)


@dataclass
class LowerPlaneCollective(RewritePattern):
    """Lowers the ops that run along the rows and columns of the variant's plane."""

    variant: mesh.VariantOp

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: mesh.PermuteOp | mesh.AllgatherOp | mesh.FromDiagonalOp, rewriter: PatternRewriter
    ) -> None:
        builder = Builder.before(op)
        messenger = Messenger(builder)
        plane = self.variant.plane
        assert plane, "only a variant with a shape has these"
        axis = op.pairing.data.axis if isinstance(op, mesh.PermuteOp) else op.axis.value.data
        index = build_plane_index(builder, self.variant, axis)
        row, _ = plane
        stride = row if axis else 1
        if isinstance(op, mesh.PermuteOp):
            rewriter.replace(op, [], [dynamic.emit_permute(messenger, op, index, stride)])
            return
        first = builder.sub(messenger.own_index, builder.mul(index, stride))
        members = AxisMembers(first, builder.constant(stride), builder.constant(plane[axis]), index)
        words = op.words.value.data
        if isinstance(op, mesh.AllgatherOp):
            dynamic.emit_alltoall(messenger, members, Span(op.target), Span(op.source), words, same_to_all=True)
        else:
            dynamic.emit_broadcast(
                messenger, members, build_plane_index(builder, self.variant, 1 - axis), Span(op.target), words
            )
        rewriter.erase(op)


class LowerToMessages(VariantPass):
    name = "lower-to-messages"

    def run_on(self, variant: mesh.VariantOp) -> None:
        for function in cfg.list_functions(variant):
            if cfg.list_operations(function, mesh.CommunicationOp):
                patterns = [
                    LowerFifo(),
                    LowerValueCollective(),
                    LowerArrayCollective(AliasAnalysis(function)),
                    LowerPlaneCollective(variant),
                ]
                apply_patterns(function, patterns)
