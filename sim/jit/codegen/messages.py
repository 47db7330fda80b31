"""Messages on the dynamic network.

Each (sender, receiver, tag) has a record in a hash table, and a circular list of words that grows to the pair's
capacity. A word's timestamp is the cycle of its arrival until it is read, and then the cycle in which it was.
"""

from typing import NamedTuple

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.codegen.access_routes import send_message
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.codegen.traffic import count_traffic
from meshcc.sim.jit.state.layout import PAIR, PAIR_UNITS
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I1, I32, I64, LANES, MASK, V32, V64, Value, Variable
from meshcc.sim.probes import Event
from meshcc.sim.target.coords import count_packed_hops
from meshcc.sim.target.encoding import Op


class _Word(NamedTuple):
    next_word: Variable
    value: Variable
    timestamp: Variable


class _Arena:
    def __init__(self, scope: CodegenContext) -> None:
        self.scope = scope
        self.machine = scope.plan.program.machine
        self.base = scope.block_state.at(scope.load_field(WorkerField.ARENA_OFFSET))

    def get_pair_field(self, unit: Value, name: str) -> Variable:
        return Variable(self.base.at(unit, 16).at(PAIR[name], 4), I32)

    def get_word(self, unit: Value) -> _Word:
        start = self.base.at(unit, 16)
        return _Word(
            next_word=Variable(start, I32), value=Variable(start.at(4), I32), timestamp=Variable(start.at(8), I64)
        )

    def allocate_units(self, units: int) -> Value:
        """Unit 0 is the null unit, and is never allocated."""
        used = self.scope.get_block_field(BlockField.ARENA_USED)
        unit = used.get() + 1
        used.add(units)
        self.scope.code.zero_memory(self.base.at(unit, 16), 16 * units)
        return unit.zext(I32)

    def get_capacity(self, pair: Value) -> Value:
        return self.machine.compute_capacity(self.get_pair_field(pair, "hops").get())


def _find_pairs(
    scope: CodegenContext, lanes: Value, senders: Value, receivers: Value, tag: Value, sending: Value
) -> list[Value]:
    """Returns the pair of each lane, which is created if necessary, and the lanes that must wait."""
    code = scope.code
    arena = _Arena(scope)
    pairs = code.create_variable(V32, 0)
    blocked = code.create_variable(I32, 0)
    hashes = ((senders - receivers) * 0x9E3779B1 + tag * 0x85EBCA6B >> 8) + receivers
    sender_of, receiver_of, hash_of = (code.make_lane_reader(vector) for vector in (senders, receivers, hashes))
    buckets = scope.block_state.at(scope.load_field(WorkerField.BUCKET_OFFSET))
    bucket_mask = scope.load_field(WorkerField.BUCKET_MASK).zext(I32)
    with code.for_each_lane(lanes) as lane:
        keys = {"sender": sender_of(lane), "receiver": receiver_of(lane), "tag": tag}
        bucket = Variable(buckets.at(hash_of(lane) & bucket_mask, 4), I32)
        pair = code.create_variable_from(bucket.get())
        with code.loop() as (_, found):
            with code.if_then(pair.get().eq(0), unlikely=True):
                pair.set(arena.allocate_units(PAIR_UNITS))
                coords = [
                    scope.load_field(WorkerField.COORDS).at(keys[end], 4).load(I32) for end in ("sender", "receiver")
                ]
                for name, value in {**keys, "next": bucket.get(), "hops": count_packed_hops(*coords)}.items():
                    arena.get_pair_field(pair.get(), name).set(value)
                bucket.set(pair.get())
            same = [arena.get_pair_field(pair.get(), name).get().eq(value) for name, value in keys.items()]
            code.jump_if(same[0] & same[1] & same[2], found)
            pair.set(arena.get_pair_field(pair.get(), "next").get())
        pairs.pointer.at(lane, 4).store(pair.get())
        unread = arena.get_pair_field(pair.get(), "sent").get() - arena.get_pair_field(pair.get(), "taken").get()
        waits = sending.select(unread >= arena.get_capacity(pair.get()), unread.eq(0))
        blocked.set(blocked.get() | waits.zext(I32) << lane)
    return [pairs.get(), (blocked.get().splat() >> code.lanes & 1).ne(0)]


def _send_messages(
    scope: CodegenContext, lanes: Value, pairs: Value, words: Value, clock: Value, address: Value
) -> list[Value]:
    code = scope.code
    arena = _Arena(scope)
    machine = scope.plan.program.machine
    pair_of = code.make_lane_reader(pairs)
    word_of = code.make_lane_reader(words)
    cycles = code.create_variable_from(clock)
    with code.for_each_lane(lanes) as lane:
        pair = pair_of(lane)
        cycle = Variable(cycles.pointer.at(lane, 8), I64)
        sent = arena.get_pair_field(pair, "sent")
        newest = arena.get_pair_field(pair, "newest")
        with code.if_else(sent.get().ult(arena.get_capacity(pair))) as otherwise:
            unit = arena.allocate_units(1)
            link = arena.get_word(sent.get().eq(0).select(unit, newest.get())).next_word
            arena.get_word(unit).next_word.set(link.get())
            link.set(unit)
            newest.set(unit)
            otherwise()
            newest.set(arena.get_word(newest.get()).next_word.get())
            cycle.update_max(arena.get_word(newest.get()).timestamp.get() + 1)
        _, value, timestamp = arena.get_word(newest.get())
        value.set(word_of(lane))
        timestamp.set(cycle.get() + machine.compute_latency(arena.get_pair_field(pair, "hops").get().zext(I64)))
        if scope.plan.options.packets:
            origin = scope.get_block_field(BlockField.ORIGIN).get().zext(I32)
            ends = (arena.get_pair_field(pair, end).get() for end in ("sender", "receiver"))
            source, target = (scope.load_field(WorkerField.COORDS).at(thread, 4).load(I32) + origin for thread in ends)
            send_message(scope, source, target, cycle.get(), timestamp)
        with code.if_then(sent.get().eq(arena.get_pair_field(pair, "taken").get())):
            arena.get_pair_field(pair, "unread").set(newest.get())
        sent.add(1)
        arena.get_pair_field(pair, "address").set(address.zext(I32))
    scope.get_block_field(BlockField.MESSAGES_IN_FLIGHT).add(lanes.count_lanes())
    return [cycles.get()]


def _receive_messages(scope: CodegenContext, lanes: Value, pairs: Value, clock: Value) -> list[Value]:
    code = scope.code
    arena = _Arena(scope)
    pair_of = code.make_lane_reader(pairs)
    words = code.create_variable(V32, 0)
    cycles = code.create_variable_from(clock)
    with code.for_each_lane(lanes) as lane:
        pair = pair_of(lane)
        cycle = Variable(cycles.pointer.at(lane, 8), I64)
        unread = arena.get_pair_field(pair, "unread")
        next_word, value, timestamp = arena.get_word(unread.get())
        words.pointer.at(lane, 4).store(value.get())
        cycle.update_max(timestamp.get())
        timestamp.set(cycle.get())
        unread.set(next_word.get())
        arena.get_pair_field(pair, "taken").add(1)
    scope.get_block_field(BlockField.MESSAGES_IN_FLIGHT).add(lanes.count_lanes() * -1)
    return [words.get(), cycles.get()]


def _find_undelivered(scope: CodegenContext, lanes: Value, pairs: Value) -> list[Value]:
    """Returns the lanes whose next word the packet network has not delivered."""
    code = scope.code
    arena = _Arena(scope)
    pair_of = code.make_lane_reader(pairs)
    timestamps = code.create_variable(V64, 0)
    with code.for_each_lane(lanes) as lane:
        timestamps.pointer.at(lane, 8).store(
            arena.get_word(arena.get_pair_field(pair_of(lane), "unread").get()).timestamp.get()
        )
    return [timestamps.get() < 0]


def translate_message(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    sending = op.instruction.name == "msg.send"
    other = lanes.read_register(op.sources[0])
    tag = op.fields["tag"]
    lanes.fault_lanes(
        lanes.mask & ~other.ult(scope.load_field(WorkerField.THREAD_COUNT).zext(I32)), FaultCause.NO_NEIGHBOR, other
    )
    is_arena_full = scope.get_block_field(BlockField.ARENA_USED).get() + LANES * (PAIR_UNITS + 2) > scope.load_field(
        WorkerField.ARENA_UNITS
    )
    lanes.fault_lanes(is_arena_full.select(lanes.mask, code.constant(MASK, 0)), FaultCause.HOST_MEMORY)
    ends = (scope.threads, other) if sending else (other, scope.threads)
    pairs, blocked = scope.call(
        "find_pairs", _find_pairs, lanes.mask, *ends, code.constant(I32, tag), code.constant(I1, sending)
    )
    with code.if_then(blocked.any()):
        partner = other - scope.first_thread
        lanes.suspend_blocked(blocked, (blocked & partner.ult(LANES) & ~blocked.has_lanes(partner)).any())
    if lanes.plan.options.packets and not sending:
        (early,) = scope.call("still_on_their_way", _find_undelivered, lanes.mask, pairs)
        lanes.sleep_until(early, due=(scope.load_field(WorkerField.TIME_BOUND) + 1).splat())
    clock = lanes.clock.zext(V64)
    if sending:
        (cycles,) = scope.call(
            "send_message",
            _send_messages,
            lanes.mask,
            pairs,
            lanes.read_register(op.sources[1]),
            clock,
            lanes.current_address,
        )
        origin = scope.get_block_field(BlockField.ORIGIN).get().zext(I32)
        targets = scope.load_runs(scope.load_field(WorkerField.COORDS), other, lanes.mask) + origin
        word_hops = count_traffic(scope, lanes.mask, scope.coords, targets, 1, 0)
        scope.get_worker_field(WorkerField.HOPS_MESSAGE).add(word_hops)
        lanes.count_hops(word_hops)
    else:
        word, cycles = scope.call("receive_message", _receive_messages, lanes.mask, pairs, clock)
        lanes.write_result(word)
    lanes.stall_until("channel", cycles.zext(lanes.plan.time))
    scope.log_event(
        Event.SEND if sending else Event.RECEIVE,
        lanes.mask,
        lanes.current_address,
        lanes.clock,
        other.zext(I64) | tag << 32,
    )
