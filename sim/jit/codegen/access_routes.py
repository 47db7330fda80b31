"""The routes of a group's accesses to their owner PEs: their traffic and their latency."""

from dataclasses import dataclass
from enum import IntFlag

from meshcc.sim.jit.codegen.access_trace import trace_or_count
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.epochs import count_owner_cycles
from meshcc.sim.jit.codegen.traffic import count_word_hops
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I32, I64, PTR, V64, Value, Variable
from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.network.congestion import compute_port_weight
from meshcc.sim.target.coords import count_packed_hops


class PacketFlags(IntFlag):
    """As in sim/packet/network.c."""

    WRITES = 1
    IS_LOCAL = 2
    IS_MESSAGE = 4


@dataclass(frozen=True)
class AccessRoutes:
    """The routes into one buffer, or into shared memory."""

    lanes: Value
    is_remote: Value  # the lanes that do not own their word
    coords: Value
    owners: Value
    host_latency: Value
    issue_cycles: Value  # the cycles of the launch
    timestamps: Value  # of the whole memory
    words: Value  # the position of each lane's word in it

    def compute_latency(self, scope: CodegenContext) -> Value:
        return (
            scope.plan.program.machine.compute_latency(count_packed_hops(self.owners, self.coords)) + self.host_latency
        )

    def count_traffic(self, scope: CodegenContext, access: RemoteAccess) -> Value:
        """Returns the word-hops."""
        if scope.plan.has_block_epochs:
            count_owner_cycles(
                scope, self.is_remote, self.owners, compute_port_weight(access, scope.plan.program.machine)
            )
        with scope.code.if_then(self.host_latency.ne(0), unlikely=True):
            scope.get_worker_field(WorkerField.HOST_READS).add(self.is_remote.count_lanes() * access.reply_words)
            scope.get_worker_field(WorkerField.HOST_WRITES).add(
                self.is_remote.count_lanes() * (access.request_words - 1)
            )
        trace_or_count(scope, access, self.is_remote, self.coords, self.owners)
        return count_word_hops(self.is_remote, self.coords, self.owners, access.request_words + access.reply_words)

    def queue_at_owners(self, scope: CodegenContext, access: RemoteAccess) -> Value:
        """For an atomic or volatile access, updates the timestamps. Returns each lane's wait at the owner PE."""
        code = scope.code
        arrivals = self.is_remote.select(
            access.compute_arrival(self.issue_cycles, self.compute_latency(scope).zext(I64)), self.issue_cycles
        )
        arrival_of = code.make_lane_reader(arrivals + scope.load_field(WorkerField.TIMESTAMP_BASE))
        word_of = code.make_lane_reader(self.words.zext(I64))
        waits = code.create_variable(V64, 0)
        with code.for_each_lane(self.lanes) as lane:
            timestamp = Variable(self.timestamps.at(word_of(lane), 8), I64)
            arrival = arrival_of(lane)
            served, new_timestamp = access.serve_request(
                scope.plan.program.machine, arrival, timestamp.get(), Value.max
            )
            timestamp.set(new_timestamp)
            waits.pointer.at(lane, 8).store(served - arrival)
        scope.get_worker_field(WorkerField.CONFLICTS).add(waits.get().ne(0).count_lanes())
        scope.get_worker_field(WorkerField.QUEUED_CYCLES).add(waits.get().reduce("add"))
        return waits.get()

    def send_packets(self, scope: CodegenContext, access: RemoteAccess) -> None:
        """The packet network keeps the timestamps, so it also gets local atomic and volatile accesses."""
        code = scope.code
        has_timestamp = access.is_synchronizing and scope.plan.has_timestamps
        flags = code.constant(I32, PacketFlags.WRITES if access.writes else 0)
        flags_of = code.make_lane_reader(self.is_remote.select(flags, flags | PacketFlags.IS_LOCAL))
        coord_of = code.make_lane_reader(self.coords)
        owner_of = code.make_lane_reader(self.owners)
        issued_of = code.make_lane_reader(self.issue_cycles)
        word_of = code.make_lane_reader(self.words.zext(I64))
        with code.for_each_lane(self.lanes if has_timestamp else self.is_remote) as lane:
            timestamp = self.timestamps.at(word_of(lane), 8) if has_timestamp else code.constant(PTR, 0)
            scope.call_pointer(
                WorkerField.NETWORK_SEND,
                scope.load_field(WorkerField.NETWORK),
                coord_of(lane),
                owner_of(lane),
                issued_of(lane),
                code.constant(I32, access.request_words),
                code.constant(I32, access.reply_words),
                flags_of(lane),
                self.host_latency,
                timestamp,
                scope.load_field(WorkerField.TIMESTAMP_BASE),
            )


def send_message(scope: CodegenContext, source: Value, target: Value, clock: Value, timestamp: Variable) -> None:
    """Sends one word on the packet network. Its timestamp is negative until it has arrived."""
    code = scope.code
    start = scope.get_block_field(BlockField.START_CYCLE).get()
    one = code.constant(I32, 1)
    zero = code.constant(I32, 0)
    flags = code.constant(I32, PacketFlags.IS_MESSAGE)
    network = scope.load_field(WorkerField.NETWORK)
    scope.call_pointer(
        WorkerField.NETWORK_SEND,
        network,
        source,
        target,
        clock + start,
        one,
        zero,
        flags,
        zero,
        timestamp.pointer,
        start * -1,
    )
