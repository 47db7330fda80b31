"""Uniform endpoints of a static channel: those whose lanes have all moved the same number of words.

The count is then one scalar, and all lanes are at the same queue entry, so a word takes a few plain loads and stores.
The memory layout is that of queues.py, so the other endpoint need not be uniform.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from meshcc.sim.jit.analysis.channel_tables import ChannelConfig
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.queues import Head, ReceiveEndpoint, SendEndpoint, Tail
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I32, I64, MASK, V32, Value, Variable


@dataclass(frozen=True)
class QueueRun:
    """Lanes whose queues are adjacent in memory.

    With a `count`, a method addresses the entry that follows that many words. Without one, it addresses the queues.
    """

    scope: CodegenContext
    tables_of_channel: ChannelConfig
    lanes: Value
    first: Value  # the queue that lane 0 would have

    def get_pointer(self, array: Value, count: Value | None = None) -> Value:
        index = self.first
        if count is not None:
            index += (count & self.tables_of_channel.depth - 1).zext(I64) * self.tables_of_channel.queues
        return array.at(index, 4)

    def load(self, array: Value, count: Value | None = None) -> Value:
        """The values of the other lanes are undefined."""
        return self.get_pointer(array, count).load(V32, self.lanes)

    def store(self, array: Value, value: Value, count: Value | None = None) -> None:
        self.get_pointer(array, count).store(value.splat(), self.lanes)

    def credit_multicast(self, freed: Value, owed: Value, count: Value, clock: Value) -> None:
        self.store(freed, self.load(freed, count).max(clock), count)
        self.scope.code.fence("release")
        self.store(owed, self.load(owed, count) - 1, count)


@dataclass(frozen=True)
class SharedQueueRun(QueueRun):
    """Receivers that may all read the same queue."""

    shares: Value

    def load(self, array: Value, count: Value | None = None) -> Value:
        result = self.scope.code.create_variable(V32)
        with self.scope.code.if_else(self.shares) as otherwise:
            result.set(self.get_pointer(array, count).load(I32))
            otherwise()
            result.set(super().load(array, count))
        return result.get()

    def credit_multicast(self, freed: Value, owed: Value, count: Value, clock: Value) -> None:
        with self.scope.code.if_else(self.shares) as otherwise:
            Variable(self.get_pointer(freed, count), I32).update_max(self.lanes.select(clock, 0).reduce("smax"))
            self.scope.code.fence("release")
            Variable(self.get_pointer(owed, count), I32).add(self.lanes.count_lanes().zext(I32) * -1)
            otherwise()
            QueueRun(self.scope, self.tables_of_channel, self.lanes, self.first).credit_multicast(
                freed, owed, count, clock
            )


class UniformReceiver(ReceiveEndpoint, ABC):
    @property
    @abstractmethod
    def count(self) -> Variable: ...

    @abstractmethod
    def for_each_run(self, lanes: Value) -> Iterator[QueueRun]: ...

    def _read_array(self, name: str, lanes: Value, count: Value | None = None) -> Value:
        result = self.code.create_variable(V32, 0)
        for run in self.for_each_run(lanes):
            result.set(run.load(self.get_array(name), count), run.lanes)
        return result.get()

    def probe(self, lanes: Value) -> Head:
        taken = self.count.get()
        sent = self._read_array("sent", lanes)
        self.code.fence("acquire")
        return Head(empty=lanes & sent.eq(taken), queue=self.scope.threads, taken=taken)

    def peek_word(self, lanes: Value, head: Head) -> tuple[Value, Value]:
        word = self._read_array("word", lanes, head.taken)
        timestamp = self._read_array("stamp", lanes, head.taken)
        return word, lanes.select(timestamp + self.lookup(self.tables.latency, self.row), 0)

    def take_word(self, lanes: Value, head: Head, clock: Value) -> None:
        taken = head.taken + 1
        self.count.set(taken)
        if not self.config.credits:
            return
        for run in self.for_each_run(lanes):
            if self.config.multicast:
                run.credit_multicast(
                    *self.get_credit_arrays(self.scope.load_field(WorkerField.PARTITION)), head.taken, clock
                )
            else:
                run.store(self.get_array("stamp"), clock, head.taken)
                self.code.fence("release")
                run.store(self.get_array("taken"), taken)


class UniformSender(SendEndpoint, ABC):
    @property
    @abstractmethod
    def count(self) -> Variable: ...

    @abstractmethod
    def get_run(self, lanes: Value) -> QueueRun: ...

    @abstractmethod
    def for_each_capacity(self, lanes: Value) -> Iterator[tuple[Value | int, Value]]:
        """Yields each capacity with the lanes that have it."""

    def probe(self, lanes: Value) -> Tail:
        code = self.code
        sent = self.count.get()
        full = code.create_variable(MASK, 0)
        earliest = code.create_variable(V32, 0)
        if self.config.credits:
            for capacity, members in self.for_each_capacity(lanes):
                with code.if_then(sent >= capacity):
                    self._await_credit(self.get_run(members), sent - capacity, full, earliest)
        return Tail(full=full.get(), earliest=earliest.get(), sent=sent)

    def _await_credit(self, run: QueueRun, oldest: Value, full: Variable, earliest: Variable) -> None:
        """Checks whether the word that follows the first `oldest` has been read."""
        if self.config.multicast:
            is_unread, read_at = self.read_multicast_credit(lambda array: run.load(array, oldest))
        else:
            is_unread = run.load(self.get_array("taken")) <= oldest
            self.code.fence("acquire")
            read_at = run.load(self.get_array("stamp"), oldest)
        full.set(full.get() | run.lanes & is_unread)
        earliest.set(read_at + 1, run.lanes)

    def put_word(self, lanes: Value, tail: Tail, word: Value, clock: Value) -> None:
        run = self.get_run(lanes)
        self.write_entry(lambda array, value: run.store(array, value, tail.sent), word, clock)
        self.code.fence("release")
        sent = tail.sent + 1
        self.count.set(sent)
        run.store(self.get_array("sent"), sent)
