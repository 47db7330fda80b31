"""Translates the instructions on static channels."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.queues import Head, ReceiveEndpoint, SendEndpoint, Tail
from meshcc.sim.jit.codegen.uniform_endpoints import UniformReceiver, UniformSender
from meshcc.sim.llvm.values import I1, I32, I64, MASK, V32, Value
from meshcc.sim.probes import Event
from meshcc.sim.target.encoding import Op


@dataclass(frozen=True)
class Transfer:
    """One word in, one word out, or both in one cycle, for the lanes of each mask."""

    lanes: Lanes
    receiver: ReceiveEndpoint | None
    sender: SendEndpoint | None
    receiving: Value
    sending: Value
    head: Head
    tail: Tail
    blocked: Value

    @staticmethod
    def probe(
        lanes: Lanes, receiver: ReceiveEndpoint | None, receiving: Value, sender: SendEndpoint | None, sending: Value
    ) -> Transfer:
        no_lanes = lanes.code.constant(MASK, 0)
        zero = lanes.code.constant(V32, 0)
        head = Head(empty=no_lanes, queue=zero, taken=zero)
        tail = Tail(full=no_lanes, earliest=zero, sent=zero)
        if receiver:
            head = receiver.probe(receiving)
        if sender:
            tail = sender.probe(sending)
        return Transfer(
            lanes=lanes,
            receiver=receiver,
            sender=sender,
            receiving=receiving,
            sending=sending,
            head=head,
            tail=tail,
            blocked=head.empty | tail.full,
        )

    def waits_on_own_group(self) -> Value:
        """Whether the blocked lanes may be waiting for other lanes of this group."""
        result = self.lanes.code.constant(I1, 0)
        if self.receiver:
            result |= self.receiver.waits_on_own_group(self.head.empty)
        if self.sender:
            result |= self.sender.waits_on_own_group(self.blocked & ~self.head.empty)
        return result

    def receive_word(self, ready: Value) -> Value:
        """Waits until both endpoints can act, and takes the word if there is a receiver."""
        lanes = self.lanes
        receiving = self.receiving & ready
        sending = self.sending & ready
        word = cycle = lanes.code.constant(V32, 0)
        if self.receiver:
            word, cycle = self.receiver.peek_word(receiving, self.head)
        if self.sender:
            credit_cycle = sending.select(self.tail.earliest, 0)
            cycle = self.sender.find_next_slot(sending, cycle.max(credit_cycle).max(lanes.clock))
        if not self.receiver and self.sender and not self.sender.config.delays_senders:
            return word
        if lanes.plan.program.is_async(lanes.cfg.ops[lanes.address]):  # the thread does not wait
            lanes.set_clock(lanes.clock.max(cycle))
        else:
            lanes.stall_until("channel", cycle)
        if self.receiver:
            self.receiver.take_word(receiving, self.head, lanes.clock)
            if Event.RECEIVE in lanes.plan.options.events:
                receive_port = lanes.code.constant(V32, 0) + self.receiver.receive_port
                value = receive_port.zext(I64) << 32 | self.receiver.channel_index
                lanes.scope.log_event(Event.RECEIVE, receiving, lanes.current_address, lanes.clock, value)
        return word

    def send_word(self, ready: Value, word: Value) -> None:
        lanes = self.lanes
        sending = self.sending & ready
        assert self.sender
        self.sender.put_word(sending, self.tail, word, lanes.clock)
        lanes.scope.log_event(Event.SEND, sending, lanes.current_address, lanes.clock, self.sender.channel_index)
        if lanes.plan.options.profile:
            lanes.profile_hops(self.sender.count_word_hops(sending))


def require_route(lanes: Lanes, endpoint: ReceiveEndpoint | SendEndpoint, requesting: Value) -> Value:
    """Returns the lanes that have a route. Unless the channel is optional, the others fault."""
    present = endpoint.exists(requesting)
    if not endpoint.config.channel.optional:
        receive_port = endpoint.receive_port if isinstance(endpoint, ReceiveEndpoint) else 0
        lanes.fault_lanes(requesting & ~present, FaultCause.NO_NEIGHBOR, lanes.code.constant(V32, 0) + receive_port)
    return present


def get_receive_port(lanes: Lanes, register: int, offset: int) -> int | Value:
    base = lanes.cfg.get_literal(lanes.address, register)
    if base is None:
        return lanes.read_register(register) + offset
    return (base + offset) & 0xFFFFFFFF


def _suspend_blocked(lanes: Lanes, transfer: Transfer) -> None:
    lanes.flush_clock()
    with lanes.code.if_then(transfer.blocked.any()):
        lanes.suspend_blocked(transfer.blocked, transfer.waits_on_own_group())


def _skip_if_empty(
    lanes: Lanes, endpoint: ReceiveEndpoint | SendEndpoint, present: Value
) -> AbstractContextManager[None]:
    """At the upper levels of a tree, most groups have no lane with a route."""
    lanes.flush_clock()
    if endpoint.config.channel.optional and not isinstance(endpoint, UniformReceiver | UniformSender):
        return lanes.code.if_then(present.any())
    return nullcontext()


def translate_send(lanes: Lanes, op: Op) -> None:
    sender = lanes.get_sender(op.fields["channel"])
    present = require_route(lanes, sender, lanes.mask)
    with _skip_if_empty(lanes, sender, present):
        transfer = Transfer.probe(lanes, receiver=None, receiving=present, sender=sender, sending=present)
        if sender.config.credits:
            _suspend_blocked(lanes, transfer)
        transfer.receive_word(lanes.mask)
        transfer.send_word(lanes.mask, lanes.read_register(op.sources[0]))


def translate_receive(lanes: Lanes, op: Op) -> None:
    fallback, receive_port_register = op.sources
    receiver = lanes.get_receiver(
        op.fields["channel"], get_receive_port(lanes, receive_port_register, op.fields["tap"])
    )
    present = require_route(lanes, receiver, lanes.mask)
    word = lanes.code.create_variable_from(lanes.read_register(fallback))
    with _skip_if_empty(lanes, receiver, present):
        transfer = Transfer.probe(lanes, receiver=receiver, receiving=present, sender=None, sending=present)
        _suspend_blocked(lanes, transfer)
        word.set(transfer.receive_word(lanes.mask), present)
    lanes.write_result(word.get())


def translate_has_route(lanes: Lanes, op: Op) -> None:
    channel_index = op.fields["channel"]
    if op.instruction.name == "has.tap":
        endpoint = lanes.get_receiver(channel_index, op.fields["tap"])
    else:
        endpoint = lanes.get_sender(channel_index)
    lanes.write_result(endpoint.exists(lanes.mask).zext(I32))


def translate_open_phase(lanes: Lanes, op: Op) -> None:
    sender = SendEndpoint(lanes.scope, op.fields["channel"])
    code = lanes.code
    opening = sender.exists(lanes.mask)
    with _skip_if_empty(lanes, sender, opening):
        blocked, opens = sender.check_phase(opening)
        with code.if_then(blocked.any()):
            lanes.suspend_blocked(blocked, waits_on_own_group=code.constant(I1, 0), split_first=True)
        lanes.stall_until("channel", opens)


def translate_close_phase(lanes: Lanes, op: Op) -> None:
    sender = SendEndpoint(lanes.scope, op.fields["channel"])
    closing = sender.exists(lanes.mask)
    phase_counts = sender.get_phase_array("closed")
    sender.store_own(sender.get_phase_array("closed_at"), lanes.clock, closing)
    lanes.code.fence("release")
    sender.store_own(phase_counts, sender.load_own(phase_counts, closing) + 1, closing)
