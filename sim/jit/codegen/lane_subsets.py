"""Splits the lanes of a vector instruction into subsets with uniform endpoints, which move their words in one loop."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from meshcc.sim.jit.codegen.channels import Transfer
from meshcc.sim.jit.codegen.queues import ReceiveEndpoint, SendEndpoint
from meshcc.sim.jit.codegen.uniform_endpoints import QueueRun, SharedQueueRun, UniformReceiver, UniformSender
from meshcc.sim.llvm.values import I64, V32, Value, Variable


class _SubsetReceiver(UniformReceiver):
    def __init__(
        self, receiver: ReceiveEndpoint, receive_port: int | Value, taken: Value, first: Value, step: Value
    ) -> None:
        super().__init__(receiver.scope, receiver.channel_index, receive_port)
        self._count = self.code.create_variable_from(taken)
        self._first = first.sext(I64)
        self._step = step

    @property
    def count(self) -> Variable:
        return self._count

    def for_each_run(self, lanes: Value) -> Iterator[QueueRun]:
        if self.config.multicast and self.may_share:
            yield SharedQueueRun(self.scope, self.config, lanes, self._first, shares=self._step.eq(0) & lanes.any())
        else:
            yield QueueRun(self.scope, self.config, lanes, self._first)


class _SubsetSender(UniformSender):
    def __init__(self, sender: SendEndpoint, sent: Value, first: Value, capacity: Value) -> None:
        super().__init__(sender.scope, sender.channel_index)
        self._count = self.code.create_variable_from(sent)
        self._first = first.sext(I64)
        self._capacity = capacity

    @property
    def count(self) -> Variable:
        return self._count

    def get_run(self, lanes: Value) -> QueueRun:
        return QueueRun(self.scope, self.config, lanes, self._first)

    def for_each_capacity(self, lanes: Value) -> Iterator[tuple[Value, Value]]:
        yield self._capacity, lanes


@dataclass(frozen=True)
class LaneSubset:
    lanes: Value
    element: Value  # the index of the next element
    receiver: UniformReceiver | None
    sender: UniformSender | None


@contextmanager
def for_each_lane_subset(transfer: Transfer, ready: Value, element: Value) -> Generator[LaneSubset]:
    code = transfer.lanes.code
    receiver = transfer.receiver
    sender = transfer.sender
    receiving = transfer.receiving & ready
    keys = {"element": element}
    step = None
    if receiver:
        first, step = receiver.compute_run_key(receiving, transfer.head.queue)
        keys["taken"] = receiving.select(transfer.head.taken, 0)
        keys["source"] = receiving.select(first, 0)
        keys["tap"] = code.constant(V32, 0) + receiver.receive_port
    if sender:
        keys["sent"] = transfer.sending.select(transfer.tail.sent, 0)
        keys["own"] = transfer.sending.select(sender.get_own_queues() - code.lanes, 0)
        keys["capacity"] = sender.lookup(sender.tables.capacity) if sender.config.credits else code.constant(V32, 0)
    with code.for_each_uniform_subset(ready, *keys.values()) as (lanes, scalars), code.if_then(lanes.any()):
        key = dict(zip(keys, scalars, strict=True))
        uniform_receiver = uniform_sender = None
        if receiver and step is not None:
            receive_port = receiver.receive_port if isinstance(receiver.receive_port, int) else key["tap"]
            uniform_receiver = _SubsetReceiver(receiver, receive_port, key["taken"], key["source"], step)
        if sender:
            uniform_sender = _SubsetSender(sender, key["sent"], key["own"], key["capacity"])
        yield LaneSubset(lanes, key["element"], uniform_receiver, uniform_sender)
        if uniform_receiver:
            uniform_receiver.get_lane_counts().set(uniform_receiver.count.get(), receiving & lanes)
