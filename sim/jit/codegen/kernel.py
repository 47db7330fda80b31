"""Translates a program into `run_group`, which runs the 16 PEs of a group until none of them can continue."""

from collections import Counter
from collections.abc import Callable

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.analysis.control_flow import MAY_BLOCK, BasicBlock
from meshcc.sim.jit.codegen import async_vectors, sram
from meshcc.sim.jit.codegen.arithmetic import compute_result, decode_bits
from meshcc.sim.jit.codegen.barriers import translate_sync
from meshcc.sim.jit.codegen.channel_vectors import run_on_channels
from meshcc.sim.jit.codegen.channels import (
    translate_close_phase,
    translate_has_route,
    translate_open_phase,
    translate_receive,
    translate_send,
)
from meshcc.sim.jit.codegen.clock_order import emit_gate
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import NO_RESUME_POINT, Lanes
from meshcc.sim.jit.codegen.lockstep import LockstepLanes
from meshcc.sim.jit.codegen.messages import translate_message
from meshcc.sim.jit.codegen.remote import translate_remote_access
from meshcc.sim.jit.codegen.vectors import VectorInstruction
from meshcc.sim.jit.state.layout import CallbackReason
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I32, I64, V32, Value
from meshcc.sim.probes import Event
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import STACK_POINTER, Unit


def run_group(scope: CodegenContext) -> None:
    lanes = Lanes(scope)
    _schedule_lanes(lanes)
    lengths = Counter(scope.plan.counter_by_row.values())
    for block in scope.plan.cfg.blocks.values():
        _translate_block(lanes, block, lengths)
    scope.code.start_block(lanes.leave)
    scope.get_worker_field(WorkerField.WORK).add(lanes.work.get())


def run_in_lockstep(scope: CodegenContext) -> None:
    lanes = LockstepLanes(scope)
    code = scope.code
    code.jump(lanes.schedule)
    lengths = Counter(scope.plan.counter_by_row.values())
    for start in sorted(scope.plan.regions.by_block):
        _translate_block(lanes, scope.plan.cfg.blocks[start], lengths)
    code.start_block(lanes.schedule)
    code.switch(scope.get_group_field("lockstep.standing").get(), lanes.entries, lanes.leave)
    code.start_block(lanes.leave)
    scope.get_worker_field(WorkerField.WORK).add(lanes.work.get())


def _schedule_lanes(lanes: Lanes) -> None:
    """Selects the waiting lanes with the lowest resume point."""
    scope = lanes.scope
    code = lanes.code
    work_at_retry = code.create_variable(I64, 0)
    code.start_block(lanes.schedule)
    with code.if_then(lanes.waiting.get().none()):
        # Blocked lanes may have been unblocked by those that ran since.
        code.jump_if(~lanes.split.get() | lanes.work.get().eq(work_at_retry.get()), lanes.leave)
        work_at_retry.set(lanes.work.get())
        lanes.split.set(0)
        lanes.waiting.set(scope.get_lanes("runnable"))
        code.jump(lanes.schedule)
    points = lanes.waiting.get().select(scope.get_group_field("point").get(), NO_RESUME_POINT)
    lowest = points.reduce("umin")
    lanes.running.set(points.eq(lowest))
    lanes.waiting.set(lanes.waiting.get() & ~lanes.mask)
    lanes.next_point.set(NO_RESUME_POINT)
    with code.if_then(lanes.waiting.get().any()):
        lanes.next_point.set(lanes.waiting.get().select(points, NO_RESUME_POINT).reduce("umin"))
    code.switch(lowest, {lanes.cfg.resume_points[point]: label for point, label in lanes.labels.items()}, lanes.leave)


def _translate_block(lanes: Lanes, block: BasicBlock, lengths: Counter[int]) -> None:
    plan = lanes.plan
    program = plan.program
    counted = -1
    lanes.begin_block(block)
    for address in block.addresses:
        op = program.ops[address]
        lanes.address = address
        name = op.instruction.name
        row = program.op_indices[address]
        _wait_before(lanes, op)
        if plan.counter_by_row[row] != counted:
            counted = plan.counter_by_row[row]
            lanes.count_executions(row, lanes.mask, lengths[counted])
        if op.instruction.unit is Unit.CONTROL:
            _translate_control(lanes, op)
            return
        if name in ("turn.close", "yield"):
            _translate_yield(lanes, op)
            return
        if name not in MAY_BLOCK:
            _UNITS[op.instruction.unit](lanes, op)
        if op.instruction.unit not in (Unit.STREAM, Unit.SYNC):
            lanes.spend_cycles(program.get_base_cycles(op))
    lanes.jump_to(block.successors[0])


def _wait_before(lanes: Lanes, op: Op) -> None:
    """Waits for asynchronous vectors, the time bound, a word or a TDM phase. Only lanes that pass have run `op`."""
    plan = lanes.plan
    name = op.instruction.name
    if plan.program.joins_async_vectors(op):
        async_vectors.join_lanes(lanes, lanes.mask)
    if name in MAY_BLOCK or plan.is_gated(op):
        lanes.add_resume_point(inside=False)
    if plan.is_gated(op):
        emit_gate(lanes, op)
    if name in MAY_BLOCK:
        _BLOCKING[name](lanes, op)


def _translate_arithmetic(lanes: Lanes, op: Op) -> None:
    instruction = op.instruction
    operands = lanes.read_sources()
    if op.fields:
        immediate = lanes.code.constant(I32.with_lanes_of(operands[0].type), op.fields["value"])
        operands.append(decode_bits(immediate, instruction.sources[0]))
    lanes.write_result(compute_result(lanes.code, lanes.mask, instruction, *operands))


def _translate_state(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    name = op.instruction.name
    if name == "clock":
        lanes.write_result(scope.to_absolute_cycle(lanes.clock))
    elif name == "printf":
        text, arguments = lanes.read_sources()
        scope.call("print", _call_printf, lanes.mask, scope.to_absolute_cycle(lanes.clock), text, arguments.zext(I64))
    elif name != "stream.wait":
        lanes.write_result(lanes.materialize_value((name, next(iter(op.fields.values())))))


def _translate_vector(lanes: Lanes, op: Op) -> None:
    vector = VectorInstruction(lanes, op)
    if vector.is_async:
        async_vectors.join_if_full(lanes)
    vector.set_up()
    if any(op.stream_channels):
        run_on_channels(lanes, op)
    else:
        vector.run_in_memory()


def _call_printf(scope: CodegenContext, lanes: Value, *vectors: Value) -> None:
    with scope.code.for_each_lane(lanes) as lane:
        thread = scope.threads.lane(lane).zext(I64)
        scope.call_back(CallbackReason.PRINT, thread, *(vector.lane(lane) for vector in vectors))


def _translate_yield(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    next_address = lanes.plan.program.get_next_address(lanes.address)
    if op.instruction.name == "turn.close":
        translate_close_phase(lanes, op)
    lanes.spend_cycles(1)
    lanes.end_block()
    if op.instruction.name == "yield":
        lanes.set_resume_point(lanes.mask, (next_address, False))
        scope.move_lanes(lanes.mask, "runnable", "yielded")
        if lanes.plan.tracks_spinners:
            scope.move_lanes(lanes.mask, None, "spinning")
        code.jump(lanes.schedule)
        return
    with code.if_then(lanes.split.get()):  # the phase may have passed to lanes that wait to open it
        lanes.set_resume_point(lanes.mask, (next_address, False))
        lanes.waiting.set(scope.get_lanes("runnable"))
        code.jump(lanes.schedule)
    lanes.jump_to(next_address)


def _translate_control(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    name = op.instruction.name
    if name in ("exit", "trap"):
        if name == "trap":
            lanes.fault_lanes(lanes.mask, FaultCause.TRAP)
        lanes.check_cycle_limit(lanes.mask)
        scope.log_event(Event.EXIT, lanes.mask, lanes.current_address, lanes.clock)
        lanes.end_block()
        scope.get_group_field("point").set(lanes.cfg.resume_points[lanes.block_start, False], lanes.mask)
        scope.move_lanes(lanes.mask, "runnable", None)
        code.jump(lanes.schedule)
    elif name == "call":
        _translate_call(lanes, op)
    elif name == "ret":
        _translate_return(lanes, op)
    else:
        _translate_branch(lanes, op)


def _translate_branch(lanes: Lanes, op: Op) -> None:
    target = op.fields["target"]
    next_address = lanes.plan.program.get_next_address(lanes.address)
    operands = lanes.read_sources()
    condition = operands[0].compare(op.instruction.operation, operands[1]) if operands else lanes.mask
    lanes.flush_clock()
    if operands and target != next_address:
        lanes.branch_lanes(condition, target, next_address)
        return
    lanes.charge_branch(condition.splat(), target)
    lanes.jump_to(target)


def _translate_call(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    program = lanes.plan.program
    lanes.check_cycle_limit(lanes.mask)
    frame = lanes.stack_pointer + op.fields["frame"]
    has_stack_space = sram.fits(frame, op.fields["needs"], program.variant.stack_bytes) & (frame & 3).eq(0)
    lanes.fault_lanes(lanes.mask & ~has_stack_space, FaultCause.STACK_OVERFLOW)
    sram.store(scope, lanes.mask, frame, code.constant(V32, lanes.address))
    lanes.write_result(frame, (STACK_POINTER,))
    lanes.spend_cycles(program.get_base_cycles(op))
    lanes.jump_to(op.fields["target"])
    code.start_block(lanes.labels[lanes.address, True])
    if (next_address := program.get_next_address(lanes.address)) in lanes.cfg.blocks:
        if STACK_POINTER in lanes.cfg.live[next_address]:
            stack_pointer = scope.get_group_field(f"r{STACK_POINTER}")
            stack_pointer.set(stack_pointer.get() - op.fields["frame"], lanes.mask)
        lanes.resume_from_state(next_address)
    code.jump(lanes.leave)


def _translate_return(lanes: Lanes, op: Op) -> None:
    scope = lanes.scope
    code = lanes.code
    cfg = lanes.cfg
    sram.check_address(lanes, lanes.stack_pointer, 4, 0)
    caller = sram.load(scope, lanes.mask, lanes.stack_pointer)
    points = code.constant(V32, NO_RESUME_POINT)
    for address, inside in lanes.labels:
        if inside and cfg.ops[address].instruction.name == "call":
            points = caller.ne(address).select(points, cfg.resume_points[address, True])
    lanes.fault_lanes(lanes.mask & points.eq(NO_RESUME_POINT), FaultCause.BAD_RETURN)
    lanes.write_result(lanes.stack_pointer, (STACK_POINTER,))
    lanes.spend_cycles(lanes.plan.program.get_base_cycles(op))
    lanes.end_block()
    scope.get_group_field("point").set(points.zext(scope.get_group_field("point").type), lanes.mask)
    lanes.waiting.set(lanes.waiting.get() | lanes.mask)
    lanes.fuel.add(-1)
    code.branch(lanes.fuel.get() < 0, lanes.leave, lanes.schedule)


_Translator = Callable[[Lanes, Op], None]
_BLOCKING: dict[str, _Translator] = {
    "send": translate_send,
    "recv": translate_receive,
    "turn.open": translate_open_phase,
    "msg.send": translate_message,
    "msg.recv": translate_message,
}
_UNITS: dict[Unit, _Translator] = {
    Unit.ARITHMETIC: _translate_arithmetic,
    Unit.STATE: _translate_state,
    Unit.LOCAL: sram.translate_local_access,
    Unit.REMOTE: translate_remote_access,
    Unit.CHANNEL: translate_has_route,
    Unit.STREAM: _translate_vector,
    Unit.SYNC: translate_sync,
}
