"""Formats the message of a device fault."""

from typing import NamedTuple

from meshcc.runtime.errors import Code, DeviceFault
from meshcc.sim.faults import Fault, FaultCause, ThreadWait
from meshcc.sim.launch import Launch
from meshcc.sim.program import get_sent_channel
from meshcc.sim.support.errors import quote_source
from meshcc.sim.target.addresses import LOCAL_SEGMENT, SHARED_SEGMENT, split_words
from meshcc.sim.target.coords import unpack_coord
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.image import Variable
from meshcc.sim.target.instruction import Unit
from meshcc.sim.target.numbers import to_signed
from meshcc.sim.target.placement import delinearize_index, format_shape

_MAX_WAITS_SHOWN = 8
_VERBS = {"ld": "load", "st": "store", "atom": "atomic", "red": "atomic"}
_DIRECTIONS = {(0, -1): "west", (0, 1): "east", (1, -1): "north", (1, 1): "south"}  # by axis and step
_WAITING = {
    "receive": "waits to receive from",
    "send": "waits, on a full queue, to send to",
    "turn": "waits in a collective for",
    "barrier": "waits at a barrier for",
    "grid": "waits at the grid's barrier for",
    "warp": "waits in a warp operation for",
}
_TRAPS = {
    "trap": (Code.cudaErrorLaunchFailure, "the kernel called __trap()"),
    "assert": (Code.cudaErrorAssert, "assert failed: {}"),
    "unreachable": (Code.cudaErrorLaunchFailure, "the thread reached code that should be unreachable"),
    "bad_call": (Code.cudaErrorInvalidPc, "call through a pointer that is not a device function of this type"),
    "mismatch": (Code.cudaErrorLaunchFailure, "collective arguments differ between threads: {}"),
    "bad_root": (Code.cudaErrorLaunchFailure, "out of bounds: {}"),
}


class FaultFormatter:
    """Formats the source locations, threads and addresses of one launch."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.program = launch.program

    def format_location(self, address: int) -> str:
        match = self.program.find_source_line(address)
        return f"{match[0].name}:{match[1]}" if match else f"{self.program.kernel.name}+{address}"

    def quote_line(self, address: int) -> str:
        match = self.program.find_source_line(address)
        return quote_source(match[0].text, match[1]) if match else ""

    def format_thread(self, index: int) -> str:
        return f"thread {delinearize_index(index, self.program.placement.block)}"

    def format_context(self, block: int, thread: int, cycle: int) -> str:
        x, y = unpack_coord(self.launch.locate_thread(block, thread))
        location = f"block {delinearize_index(block, self.launch.grid)}, {self.format_thread(thread)}"
        return f"kernel {self.program.kernel.name}, {location}, PE {x, y}, cycle {cycle:,}"

    def create_fault(self, code: Code, cause: str, address: int, who: str, notes: str = "") -> DeviceFault:
        return DeviceFault(
            code, f"{self.format_location(address)}: error: {cause}{self.quote_line(address)}\n  in {who}{notes}"
        )

    def format_note(self, address: int, text: str) -> str:
        return f"\n{self.format_location(address)}: note: {text}{self.quote_line(address)}"

    def format_address(self, pointer: int) -> str:
        """Returns text such as `offset 8 of shared variable 'tile'`, for a valid `pointer`."""
        if pointer >> 32 != SHARED_SEGMENT:
            segment = self.launch.memory.segments[pointer >> 32]
            return f"offset {segment.get_offset(pointer):,} of {segment.name}"
        offset = pointer & 0xFFFFFFFF
        before = [
            variable for variable in self.program.variant.variables if variable.shared and variable.start <= offset
        ]
        if not before:
            return f"offset {offset:,} of shared memory"
        variable = max(before, key=lambda variable: variable.start)
        return f"offset {offset - variable.start:,} of shared variable '{variable.name}'"


def describe_fault(launch: Launch, fault: Fault) -> DeviceFault:
    report = FaultFormatter(launch)
    program = launch.program
    op = program.ops[fault.address]
    code = Code.cudaErrorLaunchFailure
    notes = ""
    match fault.cause:
        case FaultCause.ACCESS:
            code, cause = _describe_bad_access(launch, op, fault)
        case FaultCause.NO_NEIGHBOR:
            cause = _describe_missing_neighbor(launch, op)
        case FaultCause.UNRECEIVED:
            words = "1 word that was" if fault.value == 1 else f"{fault.value:,} words that were"
            cause = f"unreceived words: the block ended without its neighbour receiving {words} sent from here"
        case FaultCause.STACK_OVERFLOW:
            code = Code.cudaErrorHardwareStackError
            cause = f"stack overflow: this call needs more than the {program.variant.stack_bytes:,} bytes of the stack"
        case FaultCause.BAD_RETURN:
            code = Code.cudaErrorInvalidPc
            cause = "the return address on the stack was overwritten"
        case FaultCause.TRAP:
            code, text = _TRAPS[op.get_choice("kind")]
            note = op.fields["note"]  # counted from 1
            cause = text.format(program.variant.notes[note - 1] if note else "")
        case FaultCause.CYCLE_LIMIT:
            code = Code.cudaErrorLaunchTimeout
            cause = _describe_cycle_limit(launch, fault)
        case FaultCause.DEADLOCK:
            code = Code.cudaErrorLaunchTimeout
            cause, notes = _describe_deadlock(report, fault.waits)
        case FaultCause.HOST_MEMORY:
            cause = "the simulator has no memory left for this block's messages; give the kernel a constant block shape"
    return report.create_fault(
        code, cause, fault.address, report.format_context(fault.block, fault.thread, fault.cycle), notes
    )


def _describe_cycle_limit(launch: Launch, fault: Fault) -> str:
    if fault.cycle < launch.max_cycles:
        return "cycle limit: the JIT can count only about 2^31 cycles for a block that uses static channels"
    return f"cycle limit: still running after {launch.max_cycles:,} cycles"


def _find_faulting_variable(launch: Launch, op: Op, fault: Fault) -> Variable | None:
    variables = launch.program.variant.variables
    if op.instruction.operation != "stream":
        return variables[op.fields["variable"] - 1] if op.fields.get("variable") else None
    offset = to_signed(fault.value, 32) - fault.detail
    named = [
        variables[operand.target - 1] for operand in op.stream_operands if operand.mode == "memory" and operand.target
    ]
    missed = [variable for variable in named if not 0 <= offset - variable.start < variable.size] or named
    return min(
        missed, key=lambda variable: max(variable.start - offset, offset - variable.start - variable.size), default=None
    )


class _Position(NamedTuple):
    """The position of a pointer in the variable, memory or buffer that it was derived from."""

    name: str
    offset: int
    capacity: int


def _locate_in_block(launch: Launch, op: Op, fault: Fault, is_local: bool) -> _Position:
    offset = to_signed(fault.value, 32)
    space = "local" if is_local else "shared"
    variable = _find_faulting_variable(launch, op, fault)
    if variable is None:
        capacity = launch.program.variant.stack_bytes if is_local else launch.shared_size
        return _Position(f"{space} memory", offset, capacity)
    if is_local:
        offset -= fault.detail
    capacity = launch.shared_bytes if variable.size < 0 else variable.size
    return _Position(f"{space} variable '{variable.name}'", offset - variable.start, capacity)


def _describe_bad_access(launch: Launch, op: Op, fault: Fault) -> tuple[Code, str]:
    pointer = fault.value
    illegal = Code.cudaErrorIllegalAddress
    kind, _, _ = op.instruction.name.partition(".")
    access = f"{op.alignment}-byte {_VERBS.get(kind, 'access')}"
    number, _ = split_words(pointer)
    is_local = number == LOCAL_SEGMENT
    if is_local and op.instruction.operation in ("atom", "red"):
        return illegal, "an atomic needs shared or global memory, and this pointer is to a local variable"
    if is_local or number == SHARED_SEGMENT:
        position = _locate_in_block(launch, op, fault, is_local)
    elif segment := launch.memory.segments.get(number):
        offset = segment.get_offset(pointer)
        if segment.freed:
            return illegal, f"{access} at offset {offset:,} of {segment.name}, which has been freed"
        name = f"{segment.name}{_describe_parameters(launch, segment.numbers)} in global memory"
        position = _Position(name, offset, segment.size)
    else:
        return illegal, f"{access} through {_describe_foreign_pointer(pointer)}"
    location = f"{access} at offset {position.offset:,} of {position.name}"
    is_aligned = pointer % op.alignment == 0
    if 0 <= position.offset <= position.capacity - op.access_bytes and not is_aligned:
        return Code.cudaErrorMisalignedAddress, f"misaligned address: {location}"
    cause = f"out of bounds: {location}, which has {position.capacity:,} bytes"
    if op.is_remote_load and is_aligned and not is_local:
        cause += "; if the value is never used, `meshrun --stray-loads zero` continues as a GPU often would"
    return illegal, cause


def _describe_foreign_pointer(pointer: int) -> str:
    number, _ = split_words(pointer)
    offset = to_signed(pointer, 32)
    if number == 0 and abs(offset) < 1 << 24:
        return f"a null pointer, at offset {offset:,}"
    suggestion = "a kernel can use memory from cudaMalloc, cudaMallocManaged and cudaMallocHost"
    return f"a host pointer or an invalid one; {suggestion}"


def _describe_parameters(launch: Launch, numbers: range) -> str:
    names = [
        f"'{parameter.name}'"
        for parameter in launch.program.kernel.parameters
        if parameter.kind.startswith("*")
        and int.from_bytes(launch.arguments[parameter.offset + 4 :][:4], "little") in numbers
    ]
    return f" (argument {' and '.join(names)})" if names else ""


def _describe_missing_neighbor(launch: Launch, op: Op) -> str:
    sends = op.instruction.name == "msg.send" or get_sent_channel(op) is not None
    direction = ""
    if op.instruction.unit is Unit.CHANNEL:
        flows = launch.program.variant.channels[op.fields["channel"]]
        offsets = {offset if sends else -offset for run in flows.flows for offset, *_ in run.receiver_runs}
        if offsets in ({1}, {-1}):
            direction = f" to the {_DIRECTIONS[flows.axis, offsets.pop()]}"
    shape = format_shape(launch.program.placement.block)
    action = "send to" if sends else "receive from"
    return f"no neighbour{direction} to {action}: that is off the edge of the {shape} block"


def _describe_deadlock(report: FaultFormatter, waits: tuple[ThreadWait, ...]) -> tuple[str, str]:
    last = waits[-1]
    if last.reason == "exit":
        waits = waits[-2:]
        exited, waiting = (report.format_thread(wait.thread) for wait in (last, waits[0]))
        cause = f"deadlock: {exited} left early, and {waiting} waits for it"
    elif last.partner is None:
        cause = "deadlock: this block waits for another, which will never reach the grid's barrier"
    else:
        cause = f"deadlock: {len(waits):,} threads wait for each other in a cycle"
    notes = ""
    for wait in waits[:_MAX_WAITS_SHOWN]:
        other = "another block" if wait.partner is None else report.format_thread(wait.partner)
        activity = f"ended in cycle {wait.cycle:,}" if wait.reason == "exit" else f"{_WAITING[wait.reason]} {other}"
        notes += report.format_note(wait.address, f"{report.format_thread(wait.thread)} {activity}")
    if len(waits) > _MAX_WAITS_SHOWN:
        notes += f"\n  and so on, through {len(waits) - _MAX_WAITS_SHOWN:,} more threads"
    return cause, notes
