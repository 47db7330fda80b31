"""The two endpoints of a static channel. Each sender has a ring of entries: a word and the cycle in which it was sent.

A channel's arrays are indexed by entry and then by queue, so that adjacent lanes access adjacent words. `word` and
`timestamp` have an element for each entry. `sent` counts all words that were put on each queue.

A channel with credits also tells the sender when an entry was read. With one receiver, that overwrites `timestamp` and
counts in `taken`. With several, `owed` counts the receivers that have yet to read it, and `freed` is the cycle of the
last read. If a few senders have distant receivers, each host thread has its own copy of both, and the sender combines
the copies.

The two endpoints may run on different host threads, so a count is written after a fence, and read before one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from meshcc.sim.jit.analysis.control_flow import MAY_USE_CHANNELS
from meshcc.sim.jit.analysis.lane_tables import Table
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I32, I64, LANES, MASK, V32, Value, Variable

# Beyond this many channel instructions, a kernel calls shared helpers, so that it compiles in reasonable time.
MAX_INLINED = 16


@dataclass(frozen=True)
class Head:
    """The state of a receive port, for each lane."""

    empty: Value  # the lanes that find no word
    queue: Value
    taken: Value  # how many words each lane has taken from its queue


@dataclass(frozen=True)
class Tail:
    """The state of a send queue, for each lane."""

    full: Value  # the lanes that cannot send yet
    earliest: Value  # the cycle from which each other lane may
    sent: Value  # how many words each lane has sent


def _should_inline(scope: CodegenContext) -> bool:
    ops = scope.plan.program.ops.values()
    return sum(op.instruction.name in MAY_USE_CHANNELS for op in ops) <= MAX_INLINED


class _Endpoint:
    def __init__(self, scope: CodegenContext, channel_index: int) -> None:
        self.scope = scope
        self.code = scope.code
        self.channel_index = channel_index
        self.config = scope.plan.channel_tables.channels[channel_index]
        self.axis = self.config.channel.axis
        # Lanes often read one word, not a word each.
        self.may_share = self.config.shares_words or self.config.receive_ports > 2

    def get_array(self, name: str) -> Value:
        return self.scope.get_queue_array(f"{name}{self.channel_index}")

    def get_credit_arrays(self, partition: Value) -> tuple[Value, Value]:
        """Returns `freed` and `owed` for the worker of `partition`."""
        freed = self.get_array("freed")
        owed = self.get_array("owed")
        if not self.config.credits_by_partition:
            return freed, owed
        copy_bytes = 4 * self.config.queues * self.config.depth
        return freed.at(partition, copy_bytes), owed.at(partition, copy_bytes)

    def lookup(self, table: Table, row: Value | int = 0) -> Value:
        return self.scope.lookup(self.axis, table, row)

    def get_line(self) -> Value:
        """Returns the row (for axis 0) or the column of each lane."""
        other_axis = 1 - self.axis
        return self.scope.lookup(other_axis, self.scope.plan.channel_tables.axes[other_axis].index)

    def get_queue_by_rank(self, rank: Value) -> Value:
        return rank * self.config.rank_scale + self.get_line() * self.config.line_scale

    def get_entry_index(self, count: Value, queue: Value) -> Value:
        """Returns the index at which `queue` keeps the word that follows its first `count`."""
        return (count & self.config.depth - 1) * self.config.queues + queue

    def for_each_entry(self, lanes: Value, count: Value, offset: int) -> Iterator[tuple[Value, Value]]:
        """For a shallow queue `offset` lanes away, yields the lanes at each entry, and lane 0's index there.

        Trying every entry lets the host predict a branch instead of waiting for an address.
        """
        for entry in range(self.config.depth):
            run = lanes & (count & self.config.depth - 1).eq(entry)
            with self.code.if_then(run.any()):
                yield run, self.scope.group * LANES + (entry * self.config.queues + offset)

    def compute_run_key(self, lanes: Value, index: Value) -> tuple[Value, Value]:
        """Returns a key for `for_each_uniform_subset`, and a step: 1 for consecutive words, 0 for one shared word."""
        step = self.code.constant(I32, 1)
        if self.may_share:
            matches_first = lanes & index.eq(index.lane(lanes.first_lane()))
            step = matches_first.count_lanes().eq(1).zext(I32)
        return index - self.code.lanes * step, step

    def gather_words(self, lanes: Value, index: Value, *arrays: Value) -> list[Value]:
        code = self.code
        results = [code.create_variable(V32, 0) for _ in arrays]
        key, step = self.compute_run_key(lanes, index)
        with (
            code.for_each_uniform_subset(lanes, key) as (run, (base,)),
            code.if_else(step.eq(1) | run.none()) as otherwise,
        ):
            for result, array in zip(results, arrays, strict=True):
                result.set(result.get() | array.at(base, 4).load(V32, run))
            otherwise()
            for result, array in zip(results, arrays, strict=True):
                result.set(array.at(base, 4).load(I32), run)
        return [result.get() for result in results]


class ReceiveEndpoint(_Endpoint):
    """Its port is a constant, a scalar or a vector."""

    def __init__(self, scope: CodegenContext, channel_index: int, receive_port: int | Value) -> None:
        super().__init__(scope, channel_index)
        self.receive_port = receive_port
        self.tables = self.config.receiver

    @property
    def row(self) -> int | Value:
        """The receive port, clamped to the tables."""
        last = self.config.receive_ports - 1
        if isinstance(self.receive_port, int):
            return min(self.receive_port, last)
        return self.receive_port.apply_intrinsic("umin", last)

    def _get_fixed_source(self, row: int | Value) -> int | None:
        """Returns the sender's offset in lanes, if it is known and uniform."""
        if isinstance(row, int):
            return self.tables.source.uniform[row]
        return None

    def get_lane_counts(self) -> Variable:
        """Returns the number of words that each lane has taken, if all use one port."""
        return Variable(self.scope.get_group_field(f"taken{self.channel_index}").pointer.at(self.row, V32.size), V32)

    def exists(self, lanes: Value) -> Value:
        if isinstance(self.receive_port, int):
            lanes &= self.code.constant(MASK, self.receive_port < self.config.receive_ports)
        else:
            lanes &= self.receive_port.ult(self.config.receive_ports)
        return lanes & self.lookup(self.tables.exists, self.row).ne(0)

    def probe(self, lanes: Value) -> Head:
        empty, queue, taken = self._emit("probe", ReceiveEndpoint._probe, lanes)
        return Head(empty=empty, queue=queue, taken=taken)

    def peek_word(self, lanes: Value, head: Head) -> tuple[Value, Value]:
        """Returns the next word, and the cycle from which it is usable."""
        word, arrival = self._emit("peek", ReceiveEndpoint._peek, lanes, head.queue, head.taken)
        return word, arrival

    def take_word(self, lanes: Value, head: Head, clock: Value) -> None:
        self._emit("take", ReceiveEndpoint._take, lanes, head.queue, head.taken, clock)

    def waits_on_own_group(self, blocked: Value) -> Value:
        """Whether a blocked lane waits for a lane of this group that is not blocked here."""
        source = self.lookup(self.tables.source, self.row) + self.code.lanes
        return (blocked & source.ult(LANES) & ~blocked.has_lanes(source)).any()

    def _emit(self, name: str, method: Callable[..., list[Value]], *arguments: Value) -> list[Value]:
        """Emits `method` inline or as a helper function. A port that is not constant is one more argument."""
        if _should_inline(self.scope):
            return method(self, *arguments)

        def call_with_fixed_port(scope: CodegenContext, *values: Value) -> list[Value]:
            return method(ReceiveEndpoint(scope, self.channel_index, self.receive_port), *values)

        def call_with_variable_port(scope: CodegenContext, receive_port: Value, *values: Value) -> list[Value]:
            return method(ReceiveEndpoint(scope, self.channel_index, receive_port), *values)

        if isinstance(self.receive_port, int):
            return self.scope.call(f"{name}.{self.channel_index}.{self.receive_port}", call_with_fixed_port, *arguments)
        return self.scope.call(
            f"{name}.{self.channel_index}.{self.receive_port.type.suffix}",
            call_with_variable_port,
            self.receive_port,
            *arguments,
        )

    def _probe(self, lanes: Value) -> list[Value]:
        scope = self.scope
        row = self.row
        counts = scope.get_group_field(f"taken{self.channel_index}").pointer
        if isinstance(row, int) or not row.type.lanes:
            taken = self.get_lane_counts().get()
        else:
            taken = scope.load_runs(counts, row * LANES + self.code.lanes, lanes)
        if self.config.dense:
            queue = scope.threads + self.lookup(self.tables.source, row)
        else:
            queue = self.get_queue_by_rank(self.lookup(self.tables.source_rank, row))
        offset = self._get_fixed_source(row)
        if self.config.dense and offset is not None:
            sent = self.get_array("sent").at(scope.group * LANES + offset, 4).load(V32, lanes)
        else:
            (sent,) = self.gather_words(lanes, queue, self.get_array("sent"))
        self.code.fence("acquire")
        return [lanes & sent.eq(taken), queue, taken]

    def _peek(self, lanes: Value, queue: Value, taken: Value) -> list[Value]:
        row = self.row
        offset = self._get_fixed_source(row)
        if self.config.is_shallow and offset is not None:
            words = self.code.create_variable(V32, 0)
            timestamps = self.code.create_variable(V32, 0)
            for run, base in self.for_each_entry(lanes, taken, offset):
                words.set(self.get_array("word").at(base, 4).load(V32, run), run)
                timestamps.set(self.get_array("stamp").at(base, 4).load(V32, run), run)
            word = words.get()
            timestamp = timestamps.get()
        else:
            word, timestamp = self.gather_words(
                lanes, self.get_entry_index(taken, queue), self.get_array("word"), self.get_array("stamp")
            )
        return [word, lanes.select(timestamp + self.lookup(self.tables.latency, row), 0)]

    def _take(self, lanes: Value, queue: Value, taken: Value, clock: Value) -> list[Value]:
        scope = self.scope
        row = self.row
        counts = scope.get_group_field(f"taken{self.channel_index}").pointer
        if isinstance(row, int) or not row.type.lanes:
            self.get_lane_counts().set(taken + 1, lanes)
        else:
            scope.store_runs(counts, row * LANES + self.code.lanes, taken + 1, lanes)
        if not self.config.credits:
            return []
        entry = self.get_entry_index(taken, queue)
        if self.config.multicast:
            self._credit_multicast(lanes, entry, clock)
        else:
            scope.store_runs(self.get_array("stamp"), entry, clock, lanes)
            self.code.fence("release")
            scope.store_runs(self.get_array("taken"), queue, taken + 1, lanes)
        return []

    def _credit_multicast(self, lanes: Value, entry: Value, clock: Value) -> None:
        code = self.code
        key, step = self.compute_run_key(lanes, entry)
        with code.for_each_uniform_subset(lanes, key) as (run, (base,)):
            freed, owed = (
                array.at(base, 4) for array in self.get_credit_arrays(self.scope.load_field(WorkerField.PARTITION))
            )
            with code.if_else(step.eq(1) | run.none()) as otherwise:
                freed.store(freed.load(V32, run).max(clock), run)
                code.fence("release")
                owed.store(owed.load(V32, run) - 1, run)
                otherwise()
                freed.store(freed.load(I32).max(run.select(clock, 0).reduce("smax")))
                code.fence("release")
                owed.store(owed.load(I32) - run.count_lanes().zext(I32))


class SendEndpoint(_Endpoint):
    def __init__(self, scope: CodegenContext, channel_index: int) -> None:
        super().__init__(scope, channel_index)
        self.tables = self.config.sender

    def exists(self, lanes: Value) -> Value:
        return lanes & self.lookup(self.tables.exists).ne(0)

    def probe(self, lanes: Value) -> Tail:
        full, earliest, sent = self._emit("room", SendEndpoint._probe, lanes, inline=_should_inline(self.scope))
        return Tail(full=full, earliest=earliest, sent=sent)

    def put_word(self, lanes: Value, tail: Tail, word: Value, clock: Value) -> None:
        self._emit("put", SendEndpoint._put, lanes, tail.sent, word, clock, inline=_should_inline(self.scope))

    def check_phase(self, lanes: Value) -> tuple[Value, Value]:
        """Returns the lanes whose TDM phase has not come, and the cycle in which it opens for the others."""
        blocked, opens = self._emit("gates", SendEndpoint._check_phase, lanes, inline=False)
        return blocked, opens

    def find_next_slot(self, lanes: Value, clock: Value) -> Value:
        period = self.config.channel.period
        if period == 1:
            return clock
        ahead = self.lookup(self.tables.slot) + period - clock.emit_binary("urem", period)
        return clock + lanes.select(ahead.emit_binary("urem", period), 0)

    def waits_on_own_group(self, blocked: Value) -> Value:
        """Whether a blocked lane may be waiting for a lane of this group that is not blocked here."""
        first = self.lookup(self.tables.first_receiver) + self.code.lanes
        last = self.lookup(self.tables.last_receiver) + self.code.lanes
        in_this_group = first.ult(LANES) & last.ult(LANES)
        may_continue = ~blocked.has_lanes(first) | first.ne(last)
        return (blocked & in_this_group & may_continue).any()

    def count_word_hops(self, lanes: Value) -> Value:
        return lanes.select(self.lookup(self.tables.links), 0).reduce("add").zext(I64)

    def get_own_queues(self) -> Value:
        if self.config.dense:
            return self.scope.threads
        return self.get_queue_by_rank(self.lookup(self.tables.rank))

    def load_own(self, array: Value, lanes: Value) -> Value:
        if self.config.dense:
            return array.at(self.scope.group, V32.size).load(V32)
        return self.scope.load_runs(array, self.get_own_queues(), lanes)

    def store_own(self, array: Value, value: Value, lanes: Value) -> None:
        if self.config.dense:
            array.at(self.scope.group, V32.size).store(value, lanes)
        else:
            self.scope.store_runs(array, self.get_own_queues(), value, lanes)

    def _for_each_other_partition(self) -> Iterator[tuple[Value, Value]]:
        """Loops over the copies of `freed` and `owed`, except the first."""
        if self.config.credits_by_partition:
            with self.code.for_range(1, self.scope.load_field(WorkerField.PARTITION_COUNT)) as partition:
                yield self.get_credit_arrays(partition)

    def write_entry(self, store: Callable[[Value, Value], None], word: Value, clock: Value) -> None:
        """`store` takes an array, and what goes into it."""
        store(self.get_array("word"), word)
        store(self.get_array("stamp"), clock)
        if not (self.config.credits and self.config.multicast):
            return
        zero = self.code.constant(V32, 0)
        store(self.get_array("freed"), zero)
        store(self.get_array("owed"), self.lookup(self.tables.receivers))
        for freed, owed in self._for_each_other_partition():
            store(freed, zero)
            store(owed, zero)

    def read_multicast_credit(self, load: Callable[[Value], Value]) -> tuple[Value, Value]:
        """Returns the lanes whose entry is still unread, and the cycle of its last read. `load` reads it from
        an array.
        """
        unread = self.code.create_variable_from(load(self.get_array("owed")))
        for _, owed in self._for_each_other_partition():
            unread.add(load(owed))
        self.code.fence("acquire")
        read_at = self.code.create_variable_from(load(self.get_array("freed")))
        for freed, _ in self._for_each_other_partition():
            read_at.update_max(load(freed))
        return unread.get().ne(0), read_at.get()

    def get_phase_array(self, name: str) -> Value:
        return self.scope.get_queue_array(name).at(self.scope.plan.channel_tables.first_queue[self.channel_index], 4)

    def _emit(self, name: str, method: Callable[..., list[Value]], *arguments: Value, inline: bool) -> list[Value]:
        def body(scope: CodegenContext, *values: Value) -> list[Value]:
            return method(SendEndpoint(scope, self.channel_index), *values)

        return self.scope.call(f"{name}.{self.channel_index}", body, *arguments, inline=inline)

    def _probe(self, lanes: Value) -> list[Value]:
        scope = self.scope
        code = self.code
        sent = self.load_own(self.get_array("sent"), lanes)
        if not self.config.credits:
            return [code.constant(MASK, 0), code.constant(V32, 0), sent]
        oldest = sent - self.lookup(self.tables.capacity)  # the word that must have been read first
        limited = lanes & (oldest >= 0)
        entry = self.get_entry_index(oldest, self.get_own_queues())
        if self.config.multicast:
            is_unread, freed = self.read_multicast_credit(lambda array: scope.load_runs(array, entry, limited))
        else:
            is_unread = self.load_own(self.get_array("taken"), limited) <= oldest
            code.fence("acquire")
            freed = scope.load_runs(self.get_array("stamp"), entry, limited)
        return [limited & is_unread, limited.select(freed + 1, 0), sent]

    def _put(self, lanes: Value, sent: Value, word: Value, clock: Value) -> list[Value]:
        code = self.code

        def write(run: Value, base: Value) -> None:
            self.write_entry(lambda array, value: array.at(base, 4).store(value, run), word, clock)

        if self.config.is_shallow:
            for run, base in self.for_each_entry(lanes, sent, 0):
                write(run, base)
        else:
            with code.for_each_uniform_subset(
                lanes, self.get_entry_index(sent, self.get_own_queues()) - code.lanes
            ) as (run, (base,)):
                write(run, base)
        code.fence("release")
        self.store_own(self.get_array("sent"), sent + 1, lanes)
        return []

    def _check_phase(self, lanes: Value) -> list[Value]:
        scope = self.scope
        code = self.code
        tables = scope.plan.channel_tables.dependency_tables[self.channel_index]
        blocked = code.create_variable(MASK, 0)
        opens = code.create_variable(V32, 0)
        phase_counts = self.load_own(self.get_phase_array("closed"), lanes)
        done = code.create_label()
        with code.for_range(0, code.constant(I32, tables.rows)) as row:
            checking = lanes & ~blocked.get() & self.lookup(tables.exists, row).ne(0)
            code.jump_if(checking.none(), done)  # a flow's dependencies are in the first rows
            needed = phase_counts + self.lookup(tables.same_cycle, row)
            gated = checking & (needed > 0)
            with code.if_then(gated.any()):
                other = self.lookup(tables.first, row) + self.get_line() * self.lookup(tables.scale, row)
                (closed,) = self.gather_words(gated, other, scope.get_queue_array("closed"))
                blocked.set(blocked.get() | gated & (closed < needed))
                code.fence("acquire")
                (cycle,) = self.gather_words(gated, other, scope.get_queue_array("closed_at"))
                opens.update_max(gated.select(cycle + self.lookup(tables.delay, row), 0))
        code.start_block(done)
        return [blocked.get(), opens.get()]
