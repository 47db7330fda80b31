"""The core of a PE: fetches and executes instructions."""

from collections.abc import Callable, Generator, Iterator

from meshcc.sim.faults import FaultCause
from meshcc.sim.interp.accesses import copy_arguments, execute_access, find_local, find_location
from meshcc.sim.interp.block import Steps, Thread, ThreadFault
from meshcc.sim.interp.exchanges import execute_channel_op, execute_message_op
from meshcc.sim.interp.vectors import execute_vector
from meshcc.sim.printing import format_output
from meshcc.sim.probes import Event
from meshcc.sim.target.addresses import WORD_MASK, join_words
from meshcc.sim.target.coords import pack_coord
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import STACK_POINTER, WARP_SIZE, ZERO_REGISTER, CounterKind, Unit, count_registers


def run_thread(thread: Thread) -> Steps:
    launch_state = thread.launch_state
    program = launch_state.program
    clock = launch_state.clock
    thread.log_event(Event.START)
    while True:
        op = program.ops[thread.address]
        unit = op.instruction.unit
        inputs = list(_read_operands(thread, op))
        results: list[int] = []
        next_address = program.get_next_address(thread.address)
        penalty = 0
        if program.joins_async_vectors(op):
            thread.join_async_vectors()
        thread.issue_cycle = clock.now
        launch_state.executed[program.op_indices[thread.address]] += 1
        if unit is Unit.ARITHMETIC:
            literal = [op.fields["value"] & WORD_MASK] if op.fields else []
            results.append(op.instruction.evaluate(*inputs, *literal))
        elif unit is Unit.STATE:
            results += _execute_state(thread, op, inputs)
        elif op.instruction.name == "param.copy":
            copy_arguments(thread, op, inputs[0])
        elif op.instruction.name == "exit":
            _check_cycle_limit(thread)
            thread.log_event(Event.EXIT)
            return
        elif unit is Unit.CONTROL:
            next_address = _execute_control(thread, op, inputs, next_address)
            if program.get_branch_penalty(op) and op.instruction.evaluate(*inputs):
                penalty = program.get_branch_penalty(op)
                thread.add_count(CounterKind.CYCLES, penalty)
        else:
            yield from _BLOCKING_HANDLERS[unit](thread, op, inputs, results)
        _write_results(thread, op, results)
        if unit not in (Unit.STREAM, Unit.SYNC):  # these handlers spend their own cycles
            yield thread.spend_cycles(program.get_base_cycles(op) + penalty)
        thread.address = next_address


def _read_operands(thread: Thread, op: Op) -> Iterator[int]:
    words = (thread.registers[register] for register in op.sources)
    for number_format in op.instruction.sources:
        value = next(words)
        if count_registers(number_format) == 2:
            value = join_words(high=next(words), low=value)
        yield value


def _write_results(thread: Thread, op: Op, results: list[int]) -> None:
    for position, register in enumerate(op.results):
        if register != ZERO_REGISTER:
            thread.registers[register] = (results[0] >> (32 * position)) & WORD_MASK


def _execute_state(thread: Thread, op: Op, inputs: list[int]) -> list[int]:
    launch_state = thread.launch_state
    launch = thread.launch_state.launch
    match op.instruction.name:
        case "li":
            return [op.fields["value"]]
        case "special":
            return [launch.get_special_registers(thread.block.index, thread.index)[op.fields["which"]]]
        case "param":
            return [launch.get_argument_word(op.fields["word"])]
        case "segment":
            return [int(launch.variable_segments[op.fields["datum"]])]
        case "stream.wait":
            return []
        case "clock":
            return [launch_state.clock.now]
        case _:

            def read(pointer: int, size: int) -> bytes | None:
                location = find_location(thread, pointer, size)
                return bytes(location.data) if location else None

            launch_state.printed.append(
                (launch_state.clock.now, pack_coord(*thread.coord), format_output(read, *inputs))
            )
            return []


def _check_cycle_limit(thread: Thread) -> None:
    if thread.launch_state.clock.now >= thread.launch_state.launch.max_cycles:
        raise ThreadFault(FaultCause.CYCLE_LIMIT)


def _execute_control(thread: Thread, op: Op, inputs: list[int], next_address: int) -> int:
    program = thread.launch_state.program
    registers = thread.registers
    match op.instruction.name:
        case "trap":
            raise ThreadFault(FaultCause.TRAP)
        case "call":
            _check_cycle_limit(thread)
            frame = (registers[STACK_POINTER] + op.fields["frame"]) & WORD_MASK
            if frame % 4 or frame + op.fields["needs"] > len(thread.sram):
                raise ThreadFault(FaultCause.STACK_OVERFLOW)
            registers[STACK_POINTER] = frame
            find_local(thread, frame).write(thread.address)
            return op.fields["target"]
        case "ret":
            address = find_local(thread, registers[STACK_POINTER]).read()
            if address not in program.ops or program.ops[address].instruction.name != "call":
                raise ThreadFault(FaultCause.BAD_RETURN)
            registers[STACK_POINTER] = (registers[STACK_POINTER] - program.ops[address].fields["frame"]) & WORD_MASK
            return program.get_next_address(address)
        case name:
            if name != "jump" and not op.instruction.evaluate(*inputs):
                return next_address
            if op.fields["target"] <= thread.address:
                _check_cycle_limit(thread)
            return op.fields["target"]


def _execute_remote(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    if op.instruction.name == "wait":
        yield from thread.stall_until("memory", thread.replies_ready_cycle)
    elif op.instruction.name == "fence":
        thread.log_event(Event.FENCE)
        yield from thread.stall_until("memory", thread.stores_complete_cycle)
    else:
        yield from execute_access(thread, op, inputs, results)


def _execute_sync(thread: Thread, op: Op, inputs: list[int], results: list[int]) -> Steps:
    block = thread.block
    name = op.instruction.name
    if name == "yield":
        block.mark_spinning(thread)
        yield thread.issue_cycle + 1
        return
    state = {"barrier": "barrier", "barrier.grid": "grid", "warp.converge": "converge"}.get(name, "warp")
    if state == "warp":
        inputs[0] |= 1 << thread.index % WARP_SIZE
    block.arrive(thread, state, *inputs)
    while thread.state != "running":
        yield None
    cycle, result = thread.release_result
    thread.count_wait("barrier", thread.issue_cycle + 1, cycle)
    results.append(result)
    yield cycle


_BLOCKING_HANDLERS: dict[Unit, Callable[[Thread, Op, list[int], list[int]], Generator[int | None]]] = {
    Unit.LOCAL: execute_access,
    Unit.REMOTE: _execute_remote,
    Unit.CHANNEL: execute_channel_op,
    Unit.MESSAGE: execute_message_op,
    Unit.STREAM: execute_vector,
    Unit.SYNC: _execute_sync,
}
