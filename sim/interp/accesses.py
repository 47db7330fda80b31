"""Loads, stores and atomics."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meshcc.sim.faults import FaultCause
from meshcc.sim.interp.block import Steps, Thread, ThreadFault
from meshcc.sim.memory import FIRST_TIMESTAMP_BASE
from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.network.congestion import compute_port_weight
from meshcc.sim.probes import Event
from meshcc.sim.target.addresses import LOCAL_SEGMENT, SHARED_SEGMENT, WORD_MASK, join_words, split_words
from meshcc.sim.target.coords import Coord, count_hops, unpack_coord
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import STACK_POINTER
from meshcc.sim.target.isa import evaluate_atomic
from meshcc.sim.target.subnormals import FTZ_SUFFIX

_EARLIEST_TIMESTAMP = -FIRST_TIMESTAMP_BASE


@dataclass(frozen=True)
class MemoryLocation:
    """The bytes that an access reads or writes, and the PE that owns them."""

    data: memoryview
    owner: Coord
    space: str  # local, shared or global
    host_latency: int = 0
    write_through: Callable[[bytes], None] | None = None  # for registered memory, of which `data` is a copy

    def read(self) -> int:
        return int.from_bytes(self.data, "little")

    def write(self, value: int) -> None:
        size = len(self.data)
        self.data[:] = (value % (1 << 8 * size)).to_bytes(size, "little")
        if self.write_through:
            self.write_through(bytes(self.data))


def find_location(thread: Thread, pointer: int, size: int, variable: int = 0) -> MemoryLocation | None:
    """Returns None if the bytes are outside the memory, the buffer or the variable."""
    segment, offset = split_words(pointer)
    if segment not in (LOCAL_SEGMENT, SHARED_SEGMENT):
        return _find_global(thread, pointer, size)
    if variable and not _is_in_variable(thread, offset, size, variable):
        return None
    memory = thread.sram if segment == LOCAL_SEGMENT else thread.block.shared
    if offset + size > len(memory):
        return None
    data = memoryview(memory)[offset : offset + size]
    if segment == LOCAL_SEGMENT:
        return MemoryLocation(data, thread.coord, "local")
    owner = thread.block.origin + int(thread.launch_state.launch.shared_owners[offset // 4])
    return MemoryLocation(data, unpack_coord(owner), "shared")


def _find_global(thread: Thread, pointer: int, size: int) -> MemoryLocation | None:
    match = thread.launch_state.launch.memory.resolve_range(pointer, size)
    if match is None:
        return None
    segment, offset = match
    if segment.layout is None:
        return None
    layout = segment.layout
    data = segment.read(offset, size).data
    write_through = functools.partial(segment.write_to_host, offset) if segment.host_file else None
    if layout.host_latency:
        _, row = thread.coord
        return MemoryLocation(data, (0, row), "global", layout.host_latency, write_through)
    return MemoryLocation(
        data, unpack_coord(layout.coords.item(layout.tiling.find_tiles(offset))), "global", 0, write_through
    )


def _is_in_variable(thread: Thread, offset: int, size: int, variable_number: int) -> bool:
    launch = thread.launch_state.launch
    variable = launch.program.variant.variables[variable_number - 1]
    start = variable.start
    if not variable.shared:
        start += thread.registers[STACK_POINTER]
    capacity = launch.shared_bytes if variable.size < 0 else variable.size
    return start <= offset <= start + capacity - size


def find_local(thread: Thread, address: int, variable: int = 0, size: int = 4) -> MemoryLocation:
    """Returns the location of `address` in the thread's own SRAM, or raises ThreadFault."""
    pointer = join_words(LOCAL_SEGMENT, address)
    location = find_location(thread, pointer, size, variable)
    if location is None or pointer % size:
        raise ThreadFault(FaultCause.ACCESS, pointer, thread.registers[STACK_POINTER])
    return location


def copy_arguments(thread: Thread, op: Op, address: int) -> None:
    size = 4 * op.fields["words"]
    for end in (address, address + size - 4):
        find_local(thread, end)
    argument_bytes = thread.launch_state.launch.arguments[4 * op.fields["word"] :][:size]
    thread.sram[address : address + size] = argument_bytes.ljust(size, b"\0")


def _compute_pointer(op: Op, base: int) -> int:
    _, _, space = op.instruction.operation.partition(".")
    segment, low = split_words(base)
    if space == "local":
        segment = LOCAL_SEGMENT
    elif space:
        segment = SHARED_SEGMENT
    return join_words(segment, low + op.fields.get("offset", 0))


def _resolve_pointer(thread: Thread, op: Op, pointer: int) -> MemoryLocation | None:
    """Returns None for an out-of-bounds load that `--stray-loads zero` permits. Raises ThreadFault otherwise."""
    launch = thread.launch_state.launch
    number, _ = split_words(pointer)
    alignment = op.access_bytes if number == LOCAL_SEGMENT else op.alignment
    if pointer % alignment == 0:
        if location := find_location(thread, pointer, op.access_bytes, op.fields.get("variable", 0)):
            return location
        segment = launch.memory.segments.get(number)
        is_mapped = number == SHARED_SEGMENT or (segment is not None and segment.layout is not None)
        if launch.zeroes_out_of_bounds_loads and op.is_remote_load and is_mapped:
            return None
    raise ThreadFault(FaultCause.ACCESS, pointer, thread.registers[STACK_POINTER])


def execute_access(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    """Memory changes in the issue cycle. The network determines only how long the thread then waits."""
    base, *operands = inputs
    pointer = thread.launch_state.launch.memory.translate_address(_compute_pointer(op, base))
    location = _resolve_pointer(thread, op, pointer)
    if location is None:
        thread.log_event(Event.OUT_OF_BOUNDS)
        results.append(0)
        return
    if op.instruction.name == "check.shared":
        return
    remote_access = RemoteAccess.from_op(op)
    if remote_access.atomic and location.space == "local":
        raise ThreadFault(FaultCause.ACCESS, pointer)
    old = location.read()
    results.append(old)
    if remote_access.atomic:
        operation = (
            remote_access.atomic if location.space == "global" else remote_access.atomic.removesuffix(FTZ_SUFFIX)
        )
        new = evaluate_atomic(operation, 8 * remote_access.size, old, operands[0], operands[-1])
        if new != old:  # an atomic that only polls must not overwrite a concurrent store of the host
            location.write(new)
    elif remote_access.writes:
        location.write(operands[0])
    if location.space == "local":
        return
    thread.log_event(Event.ACCESS, pointer)
    thread.record_pointer(pointer)
    has_local_copy = location.space == "global" and _has_local_copy(thread, remote_access, pointer)
    if not has_local_copy and (location.owner != thread.coord or location.host_latency):
        yield from _send_request(thread, op, remote_access, location, pointer)
    elif remote_access.reply_words:
        thread.replies_ready_cycle = max(
            thread.replies_ready_cycle, _serve_request(thread, remote_access, pointer, thread.launch_state.clock.now)
        )
    else:
        _serve_request(thread, remote_access, pointer, thread.launch_state.clock.now)


def _has_local_copy(thread: Thread, remote_access: RemoteAccess, pointer: int) -> bool:
    """Also records the accessing thread, if the buffer is being profiled."""
    number, _ = split_words(pointer)
    segment = thread.launch_state.launch.memory.segments[number]
    offset = segment.get_offset(pointer)
    thread_id = thread.block.index * len(thread.block.threads) + thread.index
    if segment.accessor_ranges is not None:
        accessor_range = segment.accessor_ranges[offset // 4]
        accessor_range[:] = np.maximum(accessor_range, (1 + thread_id, ~thread_id & WORD_MASK))
    if segment.local_copies is None or segment.local_copies.kind != remote_access.kind:
        return False
    if not segment.local_copies.has_copy(thread_id, offset):
        raise AssertionError(
            f"thread {thread_id} uses offset {offset} of {segment.name}, which its access descriptors omit"
        )
    return True


def _serve_request(thread: Thread, remote_access: RemoteAccess, pointer: int, arrival: int) -> int:
    """Returns the cycle in which the owner PE serves the request."""
    world = thread.launch_state
    if not (remote_access.is_synchronizing and world.machine.contention and world.program.waits_on_memory):
        return arrival
    segment, _ = split_words(pointer)
    timestamps = thread.block.timestamps if segment == SHARED_SEGMENT else world.timestamps
    word = pointer // 4
    served, timestamps[word] = remote_access.serve_request(
        world.machine, arrival, timestamps.get(word, _EARLIEST_TIMESTAMP), max
    )
    world.queued_cycles += served - arrival
    return served


def _send_request(thread: Thread, op: Op, remote_access: RemoteAccess, location: MemoryLocation, pointer: int) -> Steps:
    world = thread.launch_state
    now = world.clock.now
    latency = world.machine.compute_latency(count_hops(thread.coord, location.owner)) + location.host_latency
    served = _serve_request(thread, remote_access, pointer, remote_access.compute_arrival(now, latency))
    thread.block.count_owner_cycles(location.owner, compute_port_weight(remote_access, world.machine))
    thread.count_hops(
        world.fabric.count_dynamic_words(location.space, thread.coord, location.owner, remote_access.request_words)
    )
    if location.host_latency:
        world.host_words[0] += remote_access.reply_words
        world.host_words[1] += remote_access.request_words - 1
    if remote_access.reply_words:
        thread.count_hops(
            world.fabric.count_dynamic_words(location.space, location.owner, thread.coord, remote_access.reply_words)
        )
        thread.replies_ready_cycle = max(served + latency, thread.replies_ready_cycle) + remote_access.reply_words
    if remote_access.writes:
        thread.stores_complete_cycle = max(thread.stores_complete_cycle, served + 1)
        world.end = max(world.end, thread.stores_complete_cycle)
    # The PE injects one word per cycle.
    yield from thread.stall_until("memory", now + remote_access.request_words - world.program.get_base_cycles(op))
