"""Moves words through a channel: with vector instructions if they are in local memory, and otherwise with loops."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from meshcc.compiler.ir.builder import Builder, ValueOrInt, get_known_integer
from meshcc.compiler.passes.fabric.collectives.plan import PlannedChannel
from meshcc.compiler.passes.fabric.collectives.reducers import Reducer
from meshcc.compiler.passes.fabric.collectives.spans import Span, is_worth_vectorizing
from meshcc.compiler.rewrite.words import join_value_words, split_into_words
from meshcc.dialects import mesh

OUT = 0  # as an operand of a vector instruction: the words are sent on the channel


@dataclass(frozen=True)
class ChannelEndpoint:
    """A thread's endpoint of a channel. If the thread has no route, each operation does nothing."""

    builder: Builder
    channel: PlannedChannel

    @contextmanager
    def open_tdm_phase(self) -> Generator[None]:
        self.builder.insert(mesh.OpenTdmPhaseOp(self.channel.name))
        yield
        self.builder.insert(mesh.CloseTdmPhaseOp(self.channel.name))

    def build_is_sender(self) -> SSAValue:
        return self._build_has_route(None, self.channel.all_threads_send)

    def build_is_receiver(self, receive_port: int) -> SSAValue:
        return self._build_has_route(receive_port, receive_port in self.channel.universal_receive_ports)

    def _build_has_route(self, receive_port: int | None, is_certain: bool) -> SSAValue:
        if is_certain:
            return self.builder.constant(1, i1)
        return self.builder.compare(
            "ne", self.builder.insert_value(mesh.HasRouteOp(self.channel.name, receive_port)), 0
        )

    def send_value(self, value: SSAValue) -> None:
        for word in split_into_words(self.builder, value):
            self.builder.insert(mesh.ChannelSendOp(self.channel.name, word))

    def receive_value(self, receive_port: ValueOrInt, otherwise: SSAValue) -> SSAValue:
        builder = self.builder
        words = [
            builder.insert_value(mesh.ChannelReceiveOp(self.channel.name, builder.materialize(receive_port), word))
            for word in split_into_words(builder, otherwise)
        ]
        return join_value_words(builder, words, otherwise.type)

    def emit_vector_op(
        self,
        operation: str,
        count: ValueOrInt,
        *operands: Span | ValueOrInt,
        receive_port_stride: int = 0,
        stride: int = 4,
    ) -> None:
        """Emits a vector instruction. The destination comes first. An operand that is not a span is a receive port, or
        OUT.
        """
        length = self.builder.materialize(count)
        parts: list[tuple[SSAValue, mesh.VectorOperand]] = []
        for operand in operands:
            if isinstance(operand, Span):
                parts.append((operand.pointer, mesh.VectorOperand("memory", stride)))
            else:
                parts.append(
                    (
                        self.builder.materialize(operand),
                        mesh.VectorOperand("channel", receive_port_stride, self.channel.name),
                    )
                )
        self.builder.insert(mesh.VectorOp(operation, length, parts))

    def send(self, span: Span, count: ValueOrInt) -> None:
        builder = self.builder
        if span.is_vectorizable and is_worth_vectorizing(builder, count):
            self.emit_vector_op("mov", count, OUT, span)
        else:
            with builder.build_if(self.build_is_sender()), builder.build_loop_unless_single(count) as index:
                self.send_value(span.load(builder, index))

    def receive(self, span: Span, count: ValueOrInt, receive_port: ValueOrInt = 0) -> None:
        builder = self.builder
        fixed_receive_port = get_known_integer(receive_port)
        if span.is_vectorizable and (is_worth_vectorizing(builder, count) or fixed_receive_port is None):
            self.emit_vector_op("mov", count, span, receive_port)
        elif fixed_receive_port is None:
            with builder.build_loop_unless_single(count) as index:
                span.store(builder, index, self.receive_value(receive_port, span.load(builder, index)))
        else:
            with (
                builder.build_if(self.build_is_receiver(fixed_receive_port)),
                builder.build_loop_unless_single(count) as index,
            ):
                span.store(builder, index, self.receive_value(receive_port, builder.constant(0)))

    def swap(self, target: Span, source: Span, count: ValueOrInt) -> None:
        """Receives into one span while it sends from the other."""
        builder = self.builder
        if target.is_vectorizable and source.is_vectorizable:
            self.emit_vector_op("swap", count, target, OUT, source, 0)
        else:
            with builder.build_loop(count) as index:
                self.send(source.slice_from(builder, index), 1)
                self.receive(target.slice_from(builder, index), 1)

    def reduce(self, reducer: Reducer, span: Span, count: ValueOrInt, receive_port: int, forwards: bool) -> None:
        """Combines the elements of `span` with those from `receive_port`, and stores or `forwards` the results."""
        builder = self.builder
        operation = get_known_integer(reducer.operation)
        if span.is_vectorizable and reducer.words == 1 and operation is not None:
            self.emit_vector_op(
                reducer.get_instruction(operation), count, OUT if forwards else span, span, receive_port
            )
            return
        with builder.build_loop_unless_single(count) as index:
            own = reducer.load(builder, span, index)
            total = reducer.combine(builder, own, self.receive_value(receive_port, own))
            if forwards:
                self.send_value(total)
            else:
                reducer.store(builder, span, index, total)
