"""Instructions for memory, the fabric and the other operations of the `mesh` dialect."""

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_volatile
from meshcc.compiler.analysis.pointers import get_access_size, get_required_alignment
from meshcc.compiler.backend.selector import InstructionSelector, Words, register_selection_rule
from meshcc.compiler.diagnostics import CompileError, get_location
from meshcc.compiler.rewrite.words import count_words
from meshcc.dialects import mesh
from meshcc.sim.target.addresses import BUFFER_ORIGIN, LOCAL_SEGMENT, SHARED_SEGMENT
from meshcc.sim.target.isa import ATOMICS, SPECIAL_REGISTERS, STREAM_MODES, STREAM_OPERANDS, STREAM_OPERATIONS, TRAPS

_MAX_VECTOR_OFFSET = 1 << 23
_IMMEDIATE_RECEIVE_PORTS = range(1 << 16)


@register_selection_rule(mesh.AllocaOp)
def _select_alloca(selector: InstructionSelector, op: mesh.AllocaOp) -> Words:
    offset = selector.emit_with_literal("add", selector.frame, selector.memory.get_start(op.result))
    return offset, selector.emit_literal(LOCAL_SEGMENT)


@register_selection_rule(mesh.AddressOp)
def _select_address(selector: InstructionSelector, op: mesh.AddressOp) -> Words:
    name = op.symbol_name
    if name in selector.pointers.shared:
        return selector.emit_literal(selector.memory.get_start(name)), selector.emit_literal(SHARED_SEGMENT)
    if name not in selector.pointers.globals:
        message = f"@{name} is not a variable of the device; has `resolve-indirect-calls` run?"
        raise CompileError(get_location(op), message)
    variable_index = list(selector.pointers.globals).index(name)
    return selector.emit_literal(BUFFER_ORIGIN), selector.emit_word("segment", datum=variable_index)


@register_selection_rule(mesh.OffsetOp)
def _select_offset(selector: InstructionSelector, op: mesh.OffsetOp) -> Words:
    low, high = selector.words[op.base]
    return selector.emit_add(low, selector.get_low_word(op.bytes)), high


def _get_variable_number(selector: InstructionSelector, pointer: SSAValue) -> int:
    return selector.memory.numbers.get(selector.pointers.get_unique_root(pointer), 0)


def _record_unknown_buffer(selector: InstructionSelector, pointer: SSAValue) -> None:
    selector.memory.indirect |= None in selector.pointers.get_roots(pointer)


def _add_size_suffix(name: str, op: mesh.MemoryAccess) -> str:
    return f"{name}.d" if get_access_size(op) == 8 else name


@register_selection_rule(mesh.LoadOp, mesh.StoreOp)
def _select_access(selector: InstructionSelector, op: mesh.LoadOrStore) -> Words:
    low, segment = selector.words[op.pointer]
    size = get_access_size(op)
    space = op.space.data
    if space is mesh.Space.GENERIC:
        space = selector.pointers.get_space(op.pointer)
    base, offset = selector.split_address(low)
    name = "ld" if isinstance(op, mesh.LoadOp) else "st"
    operands = [base]
    fields = {"offset": offset}
    if size != 8:
        fields["size"] = size
    if space is not mesh.Space.LOCAL:
        fields["volatile"] = int(is_volatile(op))
        fields["vector"] = (get_required_alignment(op) // size).bit_length() - 1
    if space in (mesh.Space.LOCAL, mesh.Space.SHARED):
        name = f"{name}.{space}"
        fields["variable"] = _get_variable_number(selector, op.pointer)
    else:
        operands.append(segment)
        _record_unknown_buffer(selector, op.pointer)
    if isinstance(op, mesh.StoreOp):
        operands += selector.words[op.value]
    return selector.emit(_add_size_suffix(name, op), *operands, **fields)


@register_selection_rule(mesh.CheckSharedOp)
def _select_check_shared(selector: InstructionSelector, op: mesh.CheckSharedOp) -> None:
    base, offset = selector.split_address(selector.get_low_word(op.pointer))
    is_load = int(op.load is not None)
    variable = _get_variable_number(selector, op.pointer)
    selector.emit("check.shared", base, offset=offset, size=op.size.value.data, load=is_load, variable=variable)


@register_selection_rule(mesh.CopyArgumentsOp)
def _select_copy_arguments(selector: InstructionSelector, op: mesh.CopyArgumentsOp) -> None:
    selector.emit("param.copy", selector.get_low_word(op.pointer), word=op.first.value.data, words=op.words.value.data)


@register_selection_rule(mesh.AtomicOp)
def _select_atomic(selector: InstructionSelector, op: mesh.AtomicOp) -> Words:
    words = selector.flatten_words(op.operands)
    name = op.operation.data
    # As on a GPU, an atomic sum of floats flushes subnormals in global memory.
    operation = ATOMICS.index("fadd.ftz" if name == "fadd" and get_access_size(op) == 4 else name)
    _record_unknown_buffer(selector, op.pointer)
    variable = _get_variable_number(selector, op.pointer)
    if variable and selector.pointers.get_space(op.pointer) is mesh.Space.SHARED:  # the atomic itself names no variable
        selector.emit("check.shared", selector.get_low_word(op.pointer), size=get_access_size(op), variable=variable)
    if op.replacement is None:
        if op.result.first_use is None:
            return selector.emit(_add_size_suffix("red", op), *words, op=operation)
        words += [selector.zero] * count_words(op.result.type)
    return selector.emit(_add_size_suffix("atom", op), *words, op=operation)


@register_selection_rule(mesh.IndexOp)
def _select_index(selector: InstructionSelector, op: mesh.IndexOp) -> Words:
    return selector.emit("special", which=SPECIAL_REGISTERS.index(op.which.data))


@register_selection_rule(mesh.PrintOp)
def _select_print(selector: InstructionSelector, op: mesh.PrintOp) -> None:
    selector.memory.indirect = True  # `%s` may print from any buffer
    selector.emit("printf", *selector.words[op.format], selector.get_low_word(op.values))


@register_selection_rule(mesh.TrapOp)
def _select_trap(selector: InstructionSelector, op: mesh.TrapOp) -> None:
    note = selector.memory.intern_note(op.note.data) if op.note else 0
    selector.emit("trap", kind=TRAPS.index(op.kind.data), note=note)


@register_selection_rule(mesh.BarrierOp)
def _select_barrier(selector: InstructionSelector, op: mesh.BarrierOp) -> Words:
    return selector.emit("barrier", selector.get_low_word(op.vote) if op.vote else selector.zero)


_DIRECT_INSTRUCTIONS: dict[type[Operation], str] = {
    mesh.ClockOp: "clock",
    mesh.FenceOp: "fence",
    mesh.GridBarrierOp: "barrier.grid",
    mesh.VoteOp: "warp.vote",
    mesh.ShuffleOp: "warp.shuffle",
    mesh.ConvergeOp: "warp.converge",
    mesh.YieldOp: "yield",
    mesh.VectorWaitOp: "stream.wait",
    mesh.ChannelSendOp: "send",
    mesh.OpenTdmPhaseOp: "turn.open",
    mesh.CloseTdmPhaseOp: "turn.close",
    mesh.MessageSendOp: "msg.send",
    mesh.MessageReceiveOp: "msg.recv",
}


@register_selection_rule(*_DIRECT_INSTRUCTIONS)
def _select_direct(selector: InstructionSelector, op: Operation) -> Words:
    fields: dict[str, int] = {}
    if isinstance(op, mesh.ChannelUserOp):
        fields["channel"] = selector.channels[op.channel.data]
    if isinstance(op, mesh.MessageSendOp | mesh.MessageReceiveOp):
        fields["tag"] = op.tag.value.data
    return selector.emit(_DIRECT_INSTRUCTIONS[type(op)], *selector.flatten_words(op.operands), **fields)


@register_selection_rule(mesh.HasRouteOp)
def _select_has_route(selector: InstructionSelector, op: mesh.HasRouteOp) -> Words:
    channel = selector.channels[op.channel.data]
    if op.tap is None:
        return selector.emit("has.flow", channel=channel)
    return selector.emit("has.tap", channel=channel, tap=op.tap.value.data)


@register_selection_rule(mesh.ChannelReceiveOp)
def _select_receive(selector: InstructionSelector, op: mesh.ChannelReceiveOp) -> Words:
    base, receive_port = selector.split_address(selector.get_low_word(op.tap))
    if receive_port not in _IMMEDIATE_RECEIVE_PORTS:
        base = selector.get_low_word(op.tap)
        receive_port = 0
    channel = selector.channels[op.channel.data]
    return selector.emit("recv", selector.get_low_word(op.otherwise), base, channel=channel, tap=receive_port)


def _get_operand_target(selector: InstructionSelector, part: mesh.VectorOperand, value: SSAValue) -> int:
    """Returns the number of the channel or the variable that an operand of a vector instruction uses."""
    if part.mode == "channel":
        return selector.channels[part.channel]
    if part.mode == "memory":
        return _get_variable_number(selector, value)
    return 0


@register_selection_rule(mesh.VectorOp)
def _select_vector_op(selector: InstructionSelector, op: mesh.VectorOp) -> Words:
    shape = op.shape.data
    registers: dict[str, SSAValue] = dict.fromkeys(STREAM_OPERANDS, selector.zero)
    fields = {"op": STREAM_OPERATIONS.index(shape.operation)}
    for name, part, value in zip(STREAM_OPERANDS, shape.parts, op.parts, strict=False):
        base, offset = selector.split_address(selector.get_low_word(value))
        if part.mode == "register" or abs(offset) >= _MAX_VECTOR_OFFSET:
            base = selector.get_low_word(value)
            offset = 0
        registers[name] = base
        fields[name] = STREAM_MODES.index(part.mode)
        fields[f"{name}_of"] = _get_operand_target(selector, part, value)
        fields[f"{name}_offset"] = offset
        fields[f"{name}_stride"] = part.stride
        fields.update(zip((f"{name}_row", f"{name}_plane"), part.outer_strides, strict=False))
    operands = [selector.get_low_word(op.count), *registers.values()]
    if not op.outer_counts:
        return selector.emit("stream", *operands, background=int(op.background is not None), **fields)
    rows, *planes = map(selector.get_low_word, op.outer_counts)
    return selector.emit("stream.nested", *operands, rows, *(planes or [selector.emit_literal(1)]), **fields)
