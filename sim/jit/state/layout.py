"""The memory layout of native code's state. Python reads the same memory through these offsets.

A worker has one host thread's copy of the launch's constants, and its counters. A block state belongs to one resident
block: a header, its queues as arrays over senders, the state of each group of 16 PEs, its shared memory and its
messages.
"""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from meshcc.sim.instruction_counters import CounterLayout
from meshcc.sim.jit.analysis.channel_tables import MAX_CREDIT_COPIES, ChannelConfig, ChannelTables
from meshcc.sim.jit.analysis.control_flow import ControlFlowGraph
from meshcc.sim.jit.analysis.regions import LockstepRegions
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.launch import WAITS
from meshcc.sim.llvm.values import I16, I32, I64, LANES, V16, V32, V64, Type
from meshcc.sim.network.accesses import is_access, is_synchronizing
from meshcc.sim.probes import Event
from meshcc.sim.program import Program
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import CounterKind


def _number_fields(*names: str) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


CACHE_LINE_BYTES = 64
PE_LOAD_BYTES = 64  # the load counters of one PE: eight of 64 bits
# Blocks with static channels keep time in 32 bits, which halves their queues. This is as far as they may count.
NARROW_CYCLES = (1 << 31) - (1 << 26)

WAITS_OFFSET = -(-len(WorkerField) // 8) * 8  # a vector for each kind of wait
# Then come the counters of straight-line segments, of windows and of instructions.
COUNTS_OFFSET = WAITS_OFFSET + LANES * len(WAITS)

WINDOW = _number_fields("segment", "low", "elements", "data")  # see windows.py
DEFERRED = _number_fields("rank", "kind", "address", "value")  # the columns of a deferred atomic
DEFERRED_ROWS = 1 << 15  # in one list
TRACE_ENTRY_BYTES = V32.size + I64.size  # the owner PE of each lane; the region, the group and the kind of access
MAX_WINDOWS = 96  # each adds to the time that LLVM takes
MASKS = ("runnable", "barrier", "grid", "warp", "converge", "yielded", "faulted", "asleep")
# A message queue and one of its words, in 32-bit fields. They refer to each other by units of 16 bytes.
PAIR = _number_fields("next", "sender", "receiver", "tag", "sent", "taken", "newest", "unread", "hops", "address")
PAIR_UNITS = 3
# The start cycle of a region whose next block cannot start.
BUSY = -1
ABANDONED = -2
NEVER = (1 << 63) - 1  # as a cycle
# In clock order, n threads that retry on one word make n * n attempts. After this many, that order is abandoned.
MAX_FAILED_ATOMICS = 1 << 26


class Status(IntEnum):
    """How a call into native code ended."""

    DONE = 0
    PAUSED = 1
    AT_GRID = 2
    STUCK = 3  # RETIRED_BLOCK is deadlocked
    UNRECEIVED = 4  # RETIRED_BLOCK ended with words in its queues
    ASLEEP = 5  # no lane of the block can continue before its `due` cycle, or before memory changes
    SPINNING = 6
    RUNNING = 7


class ConvergenceState(IntEnum):
    """The state of a group, as codegen/lockstep.py describes it."""

    DIVERGENT = 0
    REQUESTED = 1
    AT_POINT = 2  # in lockstep; the number of its point is added


class CallbackReason(IntEnum):
    """What native code calls back for."""

    PRINT = 0
    DRAIN_LOG = 1
    COLLECT_ATOMICS = 2


class Options(NamedTuple):
    """What changes the generated code, besides the variant."""

    profile: bool = False
    events: frozenset[Event] = frozenset()
    zeroes_out_of_bounds_loads: bool = False
    packets: bool = False  # words of the dynamic network go to a simulation of it
    has_per_thread_coords: bool = False  # each thread's PE is listed, since regions are not rectangles
    has_registered_memory: bool = False
    lockstep: bool = False  # it changes no layout, so a launch can switch to such code as it runs


class Field(NamedTuple):
    offset: int  # in bytes
    type: Type


class _StructBuilder:
    def __init__(self, start: int) -> None:
        self.size = start
        self.fields: dict[str, Field] = {}

    def add_field(self, name: str, kind: Type, count: int = 1) -> None:
        self.fields[name] = Field(self.size, kind)
        self.size += kind.size * count


def get_endpoint_fields(channel: ChannelConfig, number: int, receive_port: int | None) -> tuple[str, dict[int, str]]:
    """Returns the lockstep fields of a receive port, or of the sender if it is None: a count, and a mask per case."""
    name = f"lockstep.end{number}.{receive_port}"
    cases = channel.capacities if receive_port is None else channel.offsets[receive_port]
    return name, {case: f"{name}.{case}" for case in cases}


class TranslationPlan:
    """Everything about a program that both the code generator and the Python side need."""

    def __init__(self, program: Program, options: Options) -> None:
        self.program = program
        self.options = options
        estimates = program.machine.contention and not options.packets
        self.has_timestamps = program.waits_on_memory and (estimates or options.packets)
        self.keeps_order = self.has_timestamps or options.packets  # see codegen/clock_order.py
        self.has_grid_epochs = estimates
        self.has_block_epochs = estimates and program.uses_any("barrier") and any(map(is_access, program.ops.values()))
        self.cfg = ControlFlowGraph(program, self.is_gated)
        self.channel_tables = ChannelTables(program, self.cfg)
        # Lockstep changes the order in which groups run, from a moment that depends on the host's threads.
        self.regions = LockstepRegions(
            self.cfg,
            self.channel_tables,
            is_allowed=not (program.is_order_dependent or options.packets or options.events),
        )
        self.time = V32 if program.variant.channels else V64
        self.groups = -(-program.thread_count // 32) * 2  # whole warps
        self.warps = program.uses_any("warp.vote", "warp.shuffle", "warp.converge")
        self.messages = program.uses_any("msg.send", "msg.recv")
        has_other_traffic = (
            program.variant.channels or self.messages or program.uses_any("warp.shuffle", "barrier.grid")
        )
        self.has_access_trace = any(map(is_access, program.ops.values())) and not (
            has_other_traffic or options.profile or options.packets
        )
        group = self._lay_out_group_state()
        queues = self._lay_out_queue_state()
        self.group = group.fields
        self.group_bytes = group.size
        self.queues = queues.fields
        self.groups_offset = queues.size
        self.counter_by_row, self.counter_count = self._assign_counters()
        self.counter_layout = CounterLayout(program)
        # Among a worker's fields.
        windows_offset = COUNTS_OFFSET + self.counter_count
        self.windows = {
            address: windows_offset + number * len(WINDOW) for number, address in enumerate(self._select_window_loads())
        }
        self.counters_offset = windows_offset + len(self.windows) * len(WINDOW)
        self.worker_fields = self.counters_offset + self.counter_layout.size

    @property
    def tracks_spinners(self) -> bool:
        """Whether a group notes the lanes that have yielded since they last synchronized.

        Such a lane does not hold up its warp while it sleeps at a gate, which it may do in every iteration.
        """
        return self.keeps_order and self.program.uses_any("yield") and self.program.uses_any("warp.converge")

    def is_gated(self, op: Op) -> bool:
        """Whether lanes may have to sleep before `op`, until the rest of the launch has caught up."""
        if self.options.packets:
            return is_access(op) or op.instruction.name in ("wait", "fence", "msg.send")
        return self.has_timestamps and is_synchronizing(op)

    def _select_window_loads(self) -> list[int]:
        """Returns the loads that a replica may serve, with those of the innermost loops first."""
        if Event.ACCESS in self.options.events or not self.program.variant.accesses_are_complete:
            return []
        ops = self.program.ops
        depths = self.cfg.loop_depths
        loads = [address for address in depths if ops[address].instruction.operation == "ld"]
        loads = [address for address in loads if not is_synchronizing(ops[address]) and not self.is_gated(ops[address])]
        return sorted(loads, key=lambda address: -depths[address])[:MAX_WINDOWS]

    def _lay_out_group_state(self) -> _StructBuilder:
        program = self.program
        state = _StructBuilder(0)
        for name in MASKS:
            state.add_field(name, I16)
        state.size = CACHE_LINE_BYTES - V16.size
        state.add_field("point", V16)
        self._add_lockstep_state(state)
        state.add_field("clock", self.time)
        for register in self.cfg.stored_registers:
            state.add_field(f"r{register}", V32)
        for number, channel in enumerate(self.channel_tables.channels):
            state.add_field(f"taken{number}", V32, channel.receive_ports)
        state.add_field("landed", self.time)
        if self.keeps_order:
            state.add_field("replies", self.time)
            state.add_field("due", V64)
        if program.uses_any("stream"):
            state.add_field("elements", V32)
        if program.has_async_vectors:
            state.add_field("stream_end", self.time)
            state.add_field("main_clock", self.time)
            state.add_field("in_background", V32)
        self._add_synchronization_state(state)
        if self.options.profile:
            state.add_field("waited", V64)
        state.add_field("sram", V32, program.variant.stack_bytes // 4)
        return state

    def _add_synchronization_state(self, state: _StructBuilder) -> None:
        if self.warps or self.program.uses_any("barrier", "barrier.grid"):
            state.add_field("release", self.time)
            state.add_field("posted", V32)
        if self.warps:
            state.add_field("mask", V32)
            state.add_field("source", V32)
        if self.tracks_spinners:
            state.add_field("spinning", I16, V32.size // I16.size)  # padded, so that later vectors stay aligned

    def _add_lockstep_state(self, state: _StructBuilder) -> None:
        if not self.regions.all:
            return
        state.add_field("lockstep.standing", I16)
        state.add_field("lockstep.rest", I16)
        state.add_field("lockstep.stay", I32)  # the instructions since it entered
        if self.program.uses_any("stream"):
            state.add_field("lockstep.elements", I32)
        for register in self.regions.stored_scalars:
            state.add_field(f"lockstep.r{register}", I32)
        endpoints: dict[tuple[int, int | None], None] = {}
        for region in self.regions.all:
            endpoints |= dict.fromkeys([*region.receive_ports, *((number, None) for number in region.send_channels)])
        for number, receive_port in endpoints:
            count, cases = get_endpoint_fields(self.channel_tables.channels[number], number, receive_port)
            state.add_field(count, I32)
            for name in cases.values():
                state.add_field(name, I16)
        state.size += -state.size % CACHE_LINE_BYTES

    def _lay_out_queue_state(self) -> _StructBuilder:
        state = _StructBuilder(3 * CACHE_LINE_BYTES)
        channels = list(enumerate(self.channel_tables.channels))
        for number, channel in channels:
            state.add_field(f"sent{number}", I32, channel.queues)
            if channel.credits and not channel.multicast:
                state.add_field(f"taken{number}", I32, channel.queues)
            if channel.is_shallow and self.regions.all:
                margin = CACHE_LINE_BYTES * (channel.reach // (LANES * LANES) + 1)  # a group may look beyond the block
                state.size += margin
                state.add_field(f"sent_by_all{number}", I32, self.groups + -self.groups % LANES)
                state.size += margin
        phase_queue_count = (
            self.channel_tables.first_queue[-1] if self.program.uses_any("turn.open", "turn.close") else 0
        )
        state.add_field("closed", I32, phase_queue_count)
        state.add_field("closed_at", I32, phase_queue_count)
        state.add_field("entries", I64, 0)  # what follows is written before it is read, and needs no clearing
        for number, channel in channels:
            entries = channel.queues * channel.depth
            state.add_field(f"word{number}", I32, entries)
            state.add_field(f"stamp{number}", I32, entries)
            if channel.credits and channel.multicast:
                copies = MAX_CREDIT_COPIES if channel.credits_by_partition else 1
                state.add_field(f"freed{number}", I32, entries * copies)
                state.add_field(f"owed{number}", I32, entries * copies)
        return state

    def _assign_counters(self) -> tuple[dict[int, int], int]:
        """Maps each row of `Program.work` to a counter. A straight-line segment of instructions shares one."""
        rows: dict[int, int] = {}
        count = 0
        split = False
        for row, address in enumerate(self.program.ops):
            if split or (address, False) in self.cfg.resume_points:
                count += 1
            rows[row] = count - 1
            split = (address, True) in self.cfg.resume_points
        for address, op in self.program.ops.items():
            is_vector = address in self.program.vector_timings
            if is_vector:
                rows[self.program.get_work_row(address, CounterKind.ELEMENTS)] = count
                count += 1
            if is_vector or self.program.get_branch_penalty(op):
                rows[self.program.get_work_row(address, CounterKind.CYCLES)] = count
                count += 1
        return rows, count

    @cached_property
    def wraps_around(self) -> bool:
        """Whether the block's first rows and its last wait for each other, as on a torus."""
        return any(2 * channel.reach > self.program.thread_count for channel in self.channel_tables.channels)

    @property
    def groups_end(self) -> int:
        return self.groups_offset + self.groups * self.group_bytes
