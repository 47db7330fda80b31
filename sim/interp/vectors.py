"""Vector instructions: a setup, and then beats of elements."""

import itertools

from meshcc.sim.interp.accesses import find_local
from meshcc.sim.interp.block import Steps, Thread
from meshcc.sim.interp.exchanges import await_word, get_inbox, get_send_queue, put_word, take_word
from meshcc.sim.target.encoding import Op, StreamOperand
from meshcc.sim.target.instruction import CounterKind
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.numbers import to_signed
from meshcc.sim.target.vector_timing import select_integer

# The reach of an operand is clamped, so that a long vector cannot wrap around to a valid address.
_MAX_REACH = 1 << 30


class _VectorExecution:
    """A missing route on an optional channel leaves only the setup, or the other half of a swap."""

    def __init__(self, thread: Thread, op: Op) -> None:
        self.thread = thread
        self.operation = op.get_choice("op")
        self.operands = op.stream_operands
        self.timing = thread.launch_state.program.vector_timings[thread.address]
        self.is_async = thread.launch_state.program.is_async(op)
        self.row = 0
        self.plane = 0
        self.target, *self.sources = (operand for operand in op.stream_operands if operand.mode != "unused")
        self.receive_operand, self.send_operand = op.stream_channels
        self.receives = False
        self.queue = None
        if self.receive_operand:
            self.receives = (
                get_inbox(thread, self.receive_operand.target, self._compute_position(self.receive_operand, 0))
                is not None
            )
        if self.send_operand:
            self.queue = get_send_queue(thread, self.send_operand.target)
        self.total = 0  # the accumulator of a reduction
        if self.target.mode == "register":
            self.total = thread.registers[self.sources[-1].register]

    def _compute_position(self, operand: StreamOperand, element: int) -> int:
        start = self.thread.registers[operand.register] + operand.offset
        return start + element * operand.stride + self.row * operand.row_stride + self.plane * operand.plane_stride

    def _compute_addresses(self, element: int) -> list[int]:
        return [to_signed(self._compute_position(operand, element), 32) for operand in self.operands]

    def list_used_operands(self) -> list[StreamOperand]:
        if self.operation == "swap":
            halves = ((self.target, self.receives), (self.sources[1], self.queue))
            return [operand for operand, has_route in halves if has_route]
        if (self.receive_operand and not self.receives) or (self.send_operand and not self.queue):
            return []
        return [self.target, *self.sources]

    def check_bounds(self, operand: StreamOperand, counts: list[int]) -> None:
        reaches = [(count - 1) * stride for count, stride in zip(counts, operand.strides, strict=True)]
        below = max(sum(min(reach, 0) for reach in reaches), -_MAX_REACH)
        above = min(sum(max(reach, 0) for reach in reaches), _MAX_REACH)
        start = self._compute_position(operand, 0)
        for address in (start, start + below, start + above):
            find_local(self.thread, address, operand.target, operand.size)

    def run_in_memory(self, length: int, rows: int, planes: int) -> Steps:
        thread = self.thread
        cycles = (rows * planes - 1) * thread.launch_state.machine.stream_row_cycles
        for self.plane, self.row in itertools.product(range(planes), range(rows)):
            cycles += self.timing.compute_row_cycles(length, self._compute_addresses(0), select_integer)
            for element in range(length):
                self._compute_element(element, 0)
        thread.add_count(CounterKind.ELEMENTS, length * rows * planes)
        thread.add_count(CounterKind.CYCLES, cycles)
        yield thread.spend_cycles(cycles)

    def run_on_channels(self, length: int) -> Steps:
        """Each element waits for its word, and the last of a beat spends the beat's cycles."""
        thread = self.thread
        clock = thread.launch_state.clock
        for start in range(0, length, self.timing.width):
            for element in range(start, min(start + self.timing.width, length)):
                thread.issue_cycle = clock.now
                yield from self._execute_element(element)
                thread.add_count(CounterKind.ELEMENTS, 1)
            cycles = self.timing.compute_beat_cycles(self._compute_addresses(start), 1, select_integer)
            if self.is_async and not thread.launch_state.machine.background_takes_core:
                thread.lag_cycles += cycles
            else:
                thread.add_count(CounterKind.CYCLES, cycles)
            yield clock.now + cycles

    def _execute_element(self, element: int) -> Steps:
        thread = self.thread
        received = 0
        if self.receive_operand and self.receives:
            receive_port = self._compute_position(self.receive_operand, element)
            inbox = get_inbox(thread, self.receive_operand.target, receive_port)
            yield from await_word(thread, inbox, self.queue, self.is_async)
            if inbox:
                received = take_word(thread, self.receive_operand.target, receive_port, inbox)
        else:
            yield from await_word(thread, None, self.queue, self.is_async)
        if self.operation == "swap":
            self._swap_element(element, received)
        else:
            self._compute_element(element, received)

    def _swap_element(self, element: int, received: int) -> None:
        if self.queue:
            self._send_word(self._read_element(self.sources[1], element, received))
        if self.receives:
            self._store_element(element, received)

    def _compute_element(self, element: int, received: int) -> None:
        evaluate = ISA[self.operation].evaluate
        values = [self._read_element(operand, element, received) for operand in self.sources]
        if self.target.mode == "register":
            self.total = evaluate(*values[:-1], self.total)
        elif self.queue:
            self._send_word(evaluate(*values))
        else:
            self._store_element(element, evaluate(*values))

    def _read_element(self, operand: StreamOperand, element: int, received: int) -> int:
        if operand.mode == "memory":
            return find_local(self.thread, self._compute_position(operand, element), size=operand.size).read()
        if operand.mode == "channel":
            return received
        return self.thread.registers[operand.register]

    def _store_element(self, element: int, word: int) -> None:
        find_local(self.thread, self._compute_position(self.target, element), size=self.target.size).write(word)

    def _send_word(self, word: int) -> None:
        assert self.send_operand and self.queue
        put_word(self.thread, self.send_operand.target, self.queue, word)


def execute_vector(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    launch_state = thread.launch_state
    if launch_state.program.is_async(op):
        if thread.async_vector_count == launch_state.machine.background_streams:
            thread.join_async_vectors()
        thread.async_vector_count += 1
    execution = _VectorExecution(thread, op)
    operands = execution.list_used_operands()
    length = to_signed(inputs[0], 32) if operands else 0
    rows, planes = [to_signed(thread.registers[register], 32) for register in op.outer_count_registers] or (1, 1)
    has_elements = min(length, rows, planes) > 0
    for operand in operands:
        if has_elements and operand.mode == "memory":
            execution.check_bounds(operand, [length, rows, planes])
    yield thread.spend_cycles(launch_state.program.get_base_cycles(op))
    if any(op.stream_channels):
        yield from execution.run_on_channels(length)
    elif has_elements:
        yield from execution.run_in_memory(length, rows, planes)
    results.append(execution.total)
