"""The endpoints of a group in lockstep, which stay uniform from one instruction to the next.

The lanes of an endpoint fall into a few cases, by the offset of their senders or the capacity of their queues. The
group keeps a mask for each case. Together these are the lanes that have a route.

On a shallow channel, a sender also writes its count to `sent_by_all`, which has one number per group. If that is high
enough, a receiver need not read the counts of single lanes. It stays valid when the group diverges.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.queues import Head, Tail
from meshcc.sim.jit.codegen.uniform_endpoints import QueueRun, UniformReceiver, UniformSender
from meshcc.sim.jit.state.layout import get_endpoint_fields
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I1, I32, LANES, MASK, V32, Value, Variable


@dataclass(frozen=True)
class _LockstepRun(QueueRun):
    """Its queues are at a fixed offset from the group's own."""

    offset: int

    def _get_and_prefetch(self, array: Value, count: Value | None) -> Value:
        """The next groups will be at the same entry, and a deep queue defeats the host's prefetcher."""
        cells = self.get_pointer(array, count)
        if count is not None and not self.tables_of_channel.is_shallow:
            cells.at(self.scope.load_field(WorkerField.PREFETCH_DISTANCE), V32.size).prefetch(level=1)
        return cells

    def load(self, array: Value, count: Value | None = None) -> Value:
        """Nearby senders have just stored whole vectors, and a partial load of those stalls store forwarding.

        So this loads the same vectors, and then shifts them.
        """
        cells = self._get_and_prefetch(array, count)
        if abs(self.offset) >= LANES:
            return cells.load(V32, self.lanes)
        shift = self.offset % LANES
        low, high = (cells.at(start - shift, 4).load(V32) for start in (0, LANES))
        return low.shuffle(high, range(shift, shift + LANES))

    def store(self, array: Value, value: Value, count: Value | None = None) -> None:
        """A sender also writes the queues of lanes without a flow, which are never read."""
        if self.offset:
            super().store(array, value, count)
        else:
            self._get_and_prefetch(array, count).store(value.splat())


class _EndpointState:
    """The state of an endpoint that a group keeps once."""

    def __init__(self, scope: CodegenContext, number: int, receive_port: int | None) -> None:
        self._scope = scope
        self._channel = scope.plan.channel_tables.channels[number]
        self._count_field, self._cases = get_endpoint_fields(self._channel, number, receive_port)

    @property
    def count(self) -> Variable:
        return self._scope.get_group_field(self._count_field)

    def get_routed_lanes(self) -> Value:
        return functools.reduce(Value.__or__, map(self._scope.get_lanes, self._cases.values()))

    def for_each_case(self, lanes: Value) -> Iterator[tuple[int, Value]]:
        """Yields each offset or capacity, with those of `lanes` that have it."""
        for number, field in self._cases.items():
            if len(self._cases) == 1:
                yield number, lanes
                continue
            members = lanes & self._scope.get_lanes(field)
            with self._scope.code.if_then(members.any()):
                yield number, members

    def get_run(self, lanes: Value, offset: int) -> QueueRun:
        return _LockstepRun(self._scope, self._channel, lanes, self._scope.group * LANES + offset, offset)

    def load_from_lanes(self, routed: Value, counts: Value, numbers: Value) -> Value:
        """Takes the per-lane `counts`, and the `numbers` that select their cases. Returns whether they are uniform."""
        count = counts.lane(routed.first_lane())
        self.count.set(count)
        for number, field in self._cases.items():
            members = routed if len(self._cases) == 1 else routed & numbers.eq(number)
            self._scope.get_group_field(field).set(members.bits)
        return (routed & counts.ne(count)).none()


class LockstepReceiver(UniformReceiver):
    def __init__(self, scope: CodegenContext, number: int, receive_port: int) -> None:
        super().__init__(scope, number, receive_port)
        self._endpoint_state = _EndpointState(scope, number, receive_port)
        self._offsets = self.config.offsets[receive_port]

    @property
    def count(self) -> Variable:
        return self._endpoint_state.count

    def for_each_run(self, lanes: Value) -> Iterator[QueueRun]:
        for offset, members in self._endpoint_state.for_each_case(lanes):
            yield self._endpoint_state.get_run(members, offset)

    def enter_lockstep(self) -> Value:
        routed = super().exists(self.code.constant(MASK, 1))
        return self._endpoint_state.load_from_lanes(
            routed, self.get_lane_counts().get(), self.lookup(self.tables.source, self.receive_port)
        )

    def leave_lockstep(self) -> None:
        self.get_lane_counts().set(self.count.get(), self._endpoint_state.get_routed_lanes())

    def exists(self, lanes: Value) -> Value:
        return lanes & self._endpoint_state.get_routed_lanes()

    def probe(self, lanes: Value) -> Head:
        code = self.code
        if not self.config.is_shallow:
            return super().probe(lanes)
        taken = self.count.get()
        empty = code.create_variable(MASK, 0)
        for offset, members in self._endpoint_state.for_each_case(lanes):
            groups = sorted({offset // LANES, (offset + LANES - 1) // LANES})
            counts = (self.get_array("sent_by_all").at(self.scope.group + step, 4).load(I32) for step in groups)
            with code.if_then(functools.reduce(Value.min, counts) <= taken):
                empty.set(
                    empty.get()
                    | members & self._endpoint_state.get_run(members, offset).load(self.get_array("sent")).eq(taken)
                )
        code.fence("acquire")
        return Head(empty=empty.get(), queue=self.scope.threads, taken=taken)

    def waits_on_own_group(self, blocked: Value) -> Value:
        """No lane of the group sends while it waits in lockstep."""
        result = self.code.create_variable(I1, 0)
        if any(abs(offset) < LANES for offset in self._offsets):
            for offset, members in self._endpoint_state.for_each_case(blocked):
                has_sender_here = self.code.vector(I1, (0 <= lane + offset < LANES for lane in range(LANES)))
                result.set(result.get() | (members & has_sender_here).any())
        return result.get()


class LockstepSender(UniformSender):
    def __init__(self, scope: CodegenContext, number: int) -> None:
        super().__init__(scope, number)
        self._endpoint_state = _EndpointState(scope, number, receive_port=None)

    @property
    def count(self) -> Variable:
        return self._endpoint_state.count

    def get_run(self, lanes: Value) -> QueueRun:
        return self._endpoint_state.get_run(lanes, offset=0)

    def for_each_capacity(self, lanes: Value) -> Iterator[tuple[int, Value]]:
        return self._endpoint_state.for_each_case(lanes)

    def put_word(self, lanes: Value, tail: Tail, word: Value, clock: Value) -> None:
        super().put_word(lanes, tail, word, clock)
        if self.config.is_shallow:
            self.get_array("sent_by_all").at(self.scope.group, 4).store(tail.sent + 1)

    def enter_lockstep(self) -> Value:
        routed = super().exists(self.code.constant(MASK, 1))
        return self._endpoint_state.load_from_lanes(
            routed, self.load_own(self.get_array("sent"), routed), self.lookup(self.tables.capacity)
        )

    def exists(self, lanes: Value) -> Value:
        return lanes & self._endpoint_state.get_routed_lanes()
