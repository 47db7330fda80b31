"""Reads a block's state from Python: for `printf`, and to diagnose a deadlock or unreceived words."""

import ctypes
import operator
from collections.abc import Iterator

import numpy as np

from meshcc.sim.faults import Fault, FaultCause, ThreadWait, diagnose_deadlock
from meshcc.sim.jit.state.layout import MASKS, PAIR, TranslationPlan
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.launch import Launch
from meshcc.sim.llvm.values import LANES
from meshcc.sim.memory import Int32Array, Int64Array
from meshcc.sim.target.addresses import LOCAL_SEGMENT, SHARED_SEGMENT, WORD_MASK, split_words
from meshcc.sim.target.channels import Flow
from meshcc.sim.target.instruction import WARP_SIZE


class BlockStateView:
    def __init__(self, plan: TranslationPlan, launch: Launch, worker: Int64Array, address_base: int) -> None:
        self.plan = plan
        self.launch = launch
        self.worker = worker
        self.address_base = address_base
        self.program = plan.program
        self.channel_tables = plan.channel_tables

    def _view_bytes(self, offset: int, size: int) -> np.typing.NDArray[np.uint8]:
        return np.frombuffer(memoryview((ctypes.c_uint8 * size).from_address(self.address_base + offset)), np.uint8)

    def _read_integer(self, offset: int, size: int = 4) -> int:
        return int.from_bytes(ctypes.string_at(self.address_base + offset, size), "little")

    def read_header(self, field: BlockField) -> int:
        return self._read_integer(8 * field, 8)

    def _get_state_offset(self, name: str, thread: int, row: int = 0) -> int:
        offset, kind = self.plan.group[name]
        group, lane = divmod(thread, LANES)
        return self.plan.groups_offset + group * self.plan.group_bytes + offset + (row * LANES + lane) * kind.bits // 8

    def read_state(self, name: str, thread: int, row: int = 0) -> int:
        return self._read_integer(self._get_state_offset(name, thread, row), self.plan.group[name].type.bits // 8)

    def read_memory(self, thread: int, pointer: int, size: int) -> bytes | None:
        number, offset = split_words(pointer)
        if number == LOCAL_SEGMENT:
            if offset + size > self.program.variant.stack_bytes:
                return None
            offsets = (
                self._get_state_offset("sram", thread, byte // 4) + byte % 4 for byte in range(offset, offset + size)
            )
            return bytes(self._read_integer(byte_offset, 1) for byte_offset in offsets)
        if number == SHARED_SEGMENT:
            if offset + size > self.launch.shared_size:
                return None
            return ctypes.string_at(self.address_base + int(self.worker[WorkerField.SHARED_OFFSET]) + offset, size)
        match = self.launch.memory.resolve_range(pointer, size)
        if match is None:
            return None
        segment, offset = match
        return segment.read(offset, size).tobytes() if segment.layout else None

    # Diagnosis of a block that cannot continue.

    def _read_lane_states(self) -> Int32Array:
        """Returns, for each thread, the index in `MASKS` of the mask that holds it, or -1 if it has exited."""
        plan = self.plan
        groups = self._view_bytes(plan.groups_offset, plan.groups * plan.group_bytes).reshape(plan.groups, -1)
        bits = np.unpackbits(groups[:, : 2 * len(MASKS)], axis=1, bitorder="little").reshape(plan.groups, -1, LANES)
        return np.where(bits.any(axis=1), bits.argmax(axis=1), -1).astype(np.int32).ravel()[: self.program.thread_count]

    def find_deadlock(self) -> Fault | None:
        """Returns None if a thread of the block has faulted, which is then the cause."""
        lane_states = self._read_lane_states()
        if (lane_states == MASKS.index("faulted")).any():
            return None
        return diagnose_deadlock(
            self.read_header(BlockField.INDEX),
            int((lane_states >= 0).argmax()),
            lambda t: self._get_wait(lane_states, t),
        )

    def _get_wait(self, lane_states: Int32Array, thread: int) -> ThreadWait:
        cfg = self.plan.cfg
        address, _ = list(cfg.resume_points)[self.read_state("point", thread)]
        cycle = self.read_header(BlockField.START_CYCLE) + self.read_state("clock", thread)
        if lane_states[thread] < 0:
            return ThreadWait(thread, cfg.blocks[address].addresses[-1], cycle, "exit")
        reason = MASKS[int(lane_states[thread])]
        first = thread - thread % WARP_SIZE
        warp = range(first, min(first + WARP_SIZE, len(lane_states)))
        if reason in ("barrier", "grid"):
            others = map(int, np.flatnonzero((lane_states >= 0) & (lane_states != lane_states[thread]))[:1])
        elif reason == "warp":
            mask = self.read_state("mask", thread)
            members = (t for t in warp if mask >> t - first & 1 and lane_states[t] >= 0)
            others = (t for t in members if lane_states[t] != lane_states[thread] or self.read_state("mask", t) != mask)
        elif reason == "converge":
            reason = "warp"
            others = (t for t in warp if lane_states[t] == MASKS.index("runnable"))
        else:
            return ThreadWait(thread, address, cycle, *next(self._find_blockers(thread, address)))
        return ThreadWait(thread, address, cycle, reason, next(others, None))

    def _read_register(self, thread: int, address: int, register: int) -> int:
        known = self.plan.cfg.known[address].get(register)
        if known is None:
            return self.read_state(f"r{register}", thread)
        kind, number = known
        launch = self.launch
        if kind == "param":
            return launch.get_argument_word(number)
        if kind == "special":
            return launch.get_special_registers(self.read_header(BlockField.INDEX), thread)[number]
        if kind == "segment":
            return int(launch.variable_segments[number])
        return number & WORD_MASK

    def _find_blockers(self, thread: int, address: int) -> Iterator[tuple[str, int]]:
        op = self.program.ops[address]
        name = op.instruction.name
        if name.startswith("msg"):
            yield "send" if name == "msg.send" else "receive", self._read_register(thread, address, op.sources[0])
        elif name == "turn.open":
            yield from self._find_phase_holders(op.fields["channel"], thread)
        elif name == "send":
            yield from self._find_slowest_receivers(op.fields["channel"], thread)
        elif name == "recv":
            receive_port = self._read_register(thread, address, op.sources[1]) + op.fields["tap"]
            yield from self._find_idle_sender(op.fields["channel"], receive_port & WORD_MASK, thread)
        else:
            receive_operand, send_operand = op.stream_channels
            if receive_operand:
                receive_port = self._read_register(thread, address, receive_operand.register) + receive_operand.offset
                yield from self._find_idle_sender(
                    receive_operand.target,
                    receive_port + self.read_state("elements", thread) * receive_operand.stride & WORD_MASK,
                    thread,
                )
            if send_operand:
                yield from self._find_slowest_receivers(send_operand.target, thread)

    def _locate_in_strip(self, channel: int, thread: int) -> tuple[int, int, int]:
        """Returns the fold and the index of `thread`, and the stride in threads between indices."""
        axis = self.channel_tables.channels[channel].channel.axis
        fold, index = self.program.placement.locate_in_strip(axis, thread)
        return int(fold), int(index), self.program.placement.get_stride(axis)

    def _list_receivers(self, channel: int, thread: int) -> list[tuple[int, int]]:
        """Returns each receiver of the flow of `thread`, with its count of unread words."""
        fold, index, stride = self._locate_in_strip(channel, thread)
        flow: Flow | None = self.channel_tables.channels[channel].flows.get((fold, index))
        if flow is None:
            return []
        sent = self._read_queue_word(f"sent{channel}", channel, thread)
        others = sorted(
            (thread + (position - index) * stride, receive_port) for position, receive_port in flow.iterate_receivers()
        )
        return [
            (other, sent - self.read_state(f"taken{channel}", other, receive_port)) for other, receive_port in others
        ]

    def _read_queue_word(self, name: str, channel: int, thread: int, first: int = 0) -> int:
        queue = self.channel_tables.get_queue(self.channel_tables.channels[channel], thread)
        return self._read_integer(self.plan.queues[name].offset + 4 * (first + queue))

    def _find_idle_sender(self, channel: int, receive_port: int, thread: int) -> Iterator[tuple[str, int]]:
        fold, index, stride = self._locate_in_strip(channel, thread)
        if (position := self.channel_tables.channels[channel].sender_of.get((fold, index, receive_port))) is not None:
            sender = thread + (position - index) * stride
            if self._read_queue_word(f"sent{channel}", channel, sender) == self.read_state(
                f"taken{channel}", thread, receive_port
            ):
                yield "receive", sender

    def _find_slowest_receivers(self, channel: int, thread: int) -> Iterator[tuple[str, int]]:
        receivers = self._list_receivers(channel, thread)
        max_unread = max(unread_count for _, unread_count in receivers)
        return (("send", other) for other, unread_count in receivers if unread_count == max_unread)

    def _find_phase_holders(self, channel: int, thread: int) -> Iterator[tuple[str, int]]:
        fold, index, stride = self._locate_in_strip(channel, thread)
        firsts = self.channel_tables.first_queue
        phase_count = self._read_queue_word("closed", channel, thread, firsts[channel])
        for dependency in self.channel_tables.channels[channel].dependencies[fold, index]:
            other = thread + (dependency.sender - index) * stride
            if (
                self._read_queue_word("closed", dependency.channel, other, firsts[dependency.channel])
                < phase_count + dependency.same_cycle
            ):
                yield "turn", other

    def diagnose_unreceived(self) -> Fault:
        threads = range(self.program.thread_count)
        cycle = self.read_header(BlockField.START_CYCLE) + max(self.read_state("clock", thread) for thread in threads)
        block = self.read_header(BlockField.INDEX)
        unread = (pair for pair in self._iterate_message_pairs() if pair["sent"] != pair["taken"])
        message = min(unread, key=operator.itemgetter("sender", "receiver", "tag"), default=None)
        for thread in threads:
            for channel in range(len(self.channel_tables.channels)):
                if words := max((unread_count for _, unread_count in self._list_receivers(channel, thread)), default=0):
                    return Fault(
                        cycle, block, thread, self.program.find_first_sender(channel), FaultCause.UNRECEIVED, words
                    )
            if message and message["sender"] == thread:
                words = message["sent"] - message["taken"]
                return Fault(cycle, block, thread, message["address"], FaultCause.UNRECEIVED, words)
        raise AssertionError("the native count of unread words was wrong")

    def _iterate_message_pairs(self) -> Iterator[dict[str, int]]:
        if not self.plan.messages:
            return
        fields = WorkerField.BUCKET_OFFSET, WorkerField.BUCKET_MASK, WorkerField.ARENA_OFFSET
        start, mask, arena = (int(self.worker[field]) for field in fields)
        buckets = self._view_bytes(start, 4 * (mask + 1)).view(np.int32)
        for unit in map(int, buckets[buckets != 0]):
            while unit:
                pair = {name: self._read_integer(arena + 16 * unit + 4 * index) for name, index in PAIR.items()}
                yield pair
                unit = pair["next"]
