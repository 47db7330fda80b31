"""Loops that send or receive on FIFOs. Vectorization must not make a neighbor wait for a word that it could have had.

A loop may have one send and one receive. Either alone keeps its order when vectorized, and so do both in one step, as
in `send(a[i] + receive())`. Otherwise they become a *send-receive*: a `swap` instruction, whose sends have a *lead*.

    send(a[i]); b[i] = receive();     The sends go ahead by what the words in flight add to the FIFO's minimum capacity.
    a[i] = receive(); send(a[i]);     The sends are one word behind. So no word may depend on one that went downstream.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from meshcc.compiler.analysis.effects import is_barrier, may_wait_for_threads
from meshcc.compiler.analysis.graph import Loop
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_constant_int
from meshcc.compiler.passes.loops.streams.operands import ArrayOperand, ChannelOperand, NotVectorizableError, Step
from meshcc.dialects import mesh
from meshcc.sim.target.channels import Channel

RELAY_LEAD = -1  # the lead of sends that forward what was received


def _list_channels(op: Operation) -> list[Channel]:
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    return [declared.channel.data for declared in mesh.list_members(variant, mesh.ChannelOp)] if variant else []


def _is_fifo(channel: Channel) -> bool:
    """Whether `channel` is not time-multiplexed, and has a route wherever it is used."""
    return channel.arbitration_group_size == 1 and not channel.optional


def _is_unidirectional(op: Operation) -> bool:
    """Whether the kernel's threads synchronize only at barriers and on FIFOs, of which no two are opposite."""
    channels = _list_channels(op)
    directions = {
        (channel.axis, run[0] > 0) for channel in channels for flows in channel.flows for run in flows.receiver_runs
    }
    has_opposites = any((axis, not is_upward) in directions for axis, is_upward in directions)
    variant = mesh.find_ancestor(op, mesh.VariantOp)
    assert variant
    synchronizing_ops = [other for other in variant.walk() if may_wait_for_threads(other) and not is_barrier(other)]
    only_channels = all(isinstance(other, mesh.ChannelUserOp | mesh.VectorOp) for other in synchronizing_ops)
    return only_channels and not has_opposites and all(map(_is_fifo, channels))


@dataclass(frozen=True)
class ChannelOps:
    """A loop's operations on channels."""

    send: mesh.ChannelSendOp | None
    receive: mesh.ChannelReceiveOp | None
    sends_first: bool

    @staticmethod
    def from_loop(loop: Loop) -> ChannelOps:
        used = [op for op in loop.iterate_operations() if isinstance(op, mesh.ChannelUserOp)]
        sends = [op for op in used if isinstance(op, mesh.ChannelSendOp)]
        receives = [op for op in used if isinstance(op, mesh.ChannelReceiveOp) and get_constant_int(op.tap) == 0]
        if len(sends) > 1 or len(receives) > 1 or len(sends) + len(receives) < len(used):
            raise NotVectorizableError
        for op in used:
            if not any(channel.name == op.channel.data and _is_fifo(channel) for channel in _list_channels(op)):
                raise NotVectorizableError
        return ChannelOps(next(iter(sends), None), next(iter(receives), None), sends_first=used[:1] == sends)

    def keeps_order(self, steps: Sequence[Step]) -> bool:
        """Whether `steps` keep the order of the send and the receive without a send-receive instruction."""
        receiving = [step for step in steps if step.receives]
        channel_source_count = sum(isinstance(source, ChannelOperand) for step in receiving for source in step.sources)
        if channel_source_count != (1 if self.receive else 0):
            return False
        return not (self.send and self.receive) or receiving[0].sends

    def form_send_receive(self, steps: Sequence[Step]) -> tuple[list[Step], int]:
        """Returns `steps` with the send and the receive adjacent, and the lead of the sends."""
        send = next((step for step in steps if step.sends), None)
        receive = next((step for step in steps if step.receives), None)
        if not send or not receive or (isinstance(receive.target, ArrayOperand) and not receive.target.stride):
            raise NotVectorizableError
        if send.sources != (receive.target,):
            if steps.index(receive) < steps.index(send):
                raise NotVectorizableError
            others = [step for step in steps if step is not receive]
            others.insert(others.index(send) + 1, receive)
            machine = cfg.get_machine(send.origin)
            spare_capacity = machine.compute_capacity(1) - machine.queue_words
            return others, spare_capacity if self.sends_first else spare_capacity - 1
        if not _is_unidirectional(send.origin):
            raise NotVectorizableError
        return list(steps), RELAY_LEAD
