"""A PE's own memory. Word w of all 16 lanes is one vector, so lanes that agree on an address need no gather."""

from meshcc.sim.faults import FaultCause
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.values import I32, I64, LANES, V32, V64, Value, Variable
from meshcc.sim.target.addresses import LOCAL_SEGMENT
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import STACK_POINTER


def fits(offset: Value, size: int, capacity: Value | int) -> Value:
    """Whether `size` bytes at the unsigned `offset` are within `capacity`."""
    if isinstance(capacity, int):
        return offset.ult(max(capacity - size + 1, 0))
    return offset.ult((capacity - (size - 1)).max(0).zext(I32))


def is_valid_address(scope: CodegenContext, address: Value, size: int, variable: int, stack_pointer: Value) -> Value:
    variant = scope.plan.program.variant
    is_valid = fits(address, size, variant.stack_bytes) & (address & size - 1).eq(0)
    if variable:
        bounds = variant.variables[variable - 1]
        is_valid &= fits(address - stack_pointer - bounds.start, size, bounds.size)
    return is_valid


def get_row(scope: CodegenContext, address: Value) -> Variable:
    """Returns the word at a scalar address, for every lane."""
    return Variable(scope.get_group_field("sram").pointer.at(address >> 2, V32.size), V32)


def load_uniform(scope: CodegenContext, address: Value, size: int) -> Value:
    """Loads a word or a half word at a scalar address. The bits above a half word are undefined."""
    word = get_row(scope, address).get()
    return word if size == 4 else word >> (address & 2) * 8


def store_uniform(scope: CodegenContext, lanes: Value, address: Value, value: Value, size: int) -> None:
    cell = get_row(scope, address)
    if size == 2:
        shift = (address & 2) * 8
        kept = scope.code.constant(I32, 0xFFFF0000) >> shift
        value = cell.get() & kept | (value & 0xFFFF) << shift
    cell.set(value, lanes)


def _load_words(scope: CodegenContext, lanes: Value, address: Value) -> list[Value]:
    return [scope.get_group_field("sram").pointer.at((address >> 2) * LANES + scope.code.lanes, 4).load(V32, lanes)]


def _store_words(scope: CodegenContext, lanes: Value, address: Value, word: Value) -> None:
    scope.get_group_field("sram").pointer.at((address >> 2) * LANES + scope.code.lanes, 4).store(word, lanes)


def _access_word(scope: CodegenContext, lanes: Value, address: Value, fixed: int | None, word: Value | None) -> Value:
    """Loads or, given a word, stores. The addresses of the lanes are valid."""
    code = scope.code
    result = code.create_variable(V32, 0)

    def access_uniform(cell: Variable) -> None:
        if word is None:
            result.set(cell.get())
        else:
            cell.set(word, lanes)

    if fixed is not None:
        access_uniform(get_row(scope, code.constant(I32, fixed)))
        return result.get()
    if not address.type.lanes:
        with code.if_then(lanes.any()):
            access_uniform(get_row(scope, address))
        return result.get()
    first = address.lane(lanes.first_lane())
    with code.if_else((lanes & address.ne(first)).any() | lanes.none(), unlikely=True) as otherwise:
        if word is None:
            result.set(scope.call("load_words", _load_words, lanes, address)[0])
        else:
            scope.call("store_words", _store_words, lanes, address, word)
        otherwise()
        access_uniform(get_row(scope, first))
    return result.get()


def load(scope: CodegenContext, lanes: Value, address: Value, size: int = 4, fixed: int | None = None) -> Value:
    word = _access_word(scope, lanes, address, fixed, None)
    if size == 8:
        high = _access_word(scope, lanes, address + 4, None if fixed is None else fixed + 4, None)
        return word.zext(V64) | high.zext(V64) << 32
    return word if size == 4 else word >> (address & 3) * 8 & (1 << 8 * size) - 1


def store(
    scope: CodegenContext, lanes: Value, address: Value, value: Value, size: int = 4, fixed: int | None = None
) -> None:
    if size < 4:
        shift = (address & 3) * 8
        kept = ~(scope.code.constant(V32, (1 << 8 * size) - 1) << shift)
        value = _access_word(scope, lanes, address, fixed, None) & kept | value << shift & ~kept
    _access_word(scope, lanes, address, fixed, value.zext(I32))
    if size == 8:
        _access_word(scope, lanes, address + 4, None if fixed is None else fixed + 4, (value >> 32).zext(I32))


def check_address(lanes: Lanes, address: Value, size: int, variable: int, requesting: Value | None = None) -> None:
    """Faults the running lanes whose address is invalid, or only those among `requesting`."""
    stack_pointer = lanes.read_scalar_or_vector(STACK_POINTER)
    is_valid = is_valid_address(lanes.scope, address, size, variable, stack_pointer)
    if requesting is not None:
        is_valid |= ~requesting
    lanes.fault_unless(is_valid, FaultCause.ACCESS, address.zext(I64) | LOCAL_SEGMENT << 32, stack_pointer)


def _get_fixed_address(lanes: Lanes, op: Op) -> int | None:
    """Returns the address, if it is constant and needs no check."""
    variant = lanes.plan.program.variant
    size = op.access_bytes
    variable = op.fields["variable"]
    base, frame = (lanes.cfg.get_literal(lanes.address, register) for register in (op.sources[0], STACK_POINTER))
    if base is None or frame is None:
        return None
    address = base + op.fields["offset"]
    start = 0
    capacity = variant.stack_bytes
    if variable:
        start = frame + variant.variables[variable - 1].start
        capacity = variant.variables[variable - 1].size
    inside = start <= address <= min(start + capacity, variant.stack_bytes) - size
    return address if inside and address % size == 0 else None


def _copy_arguments(lanes: Lanes, op: Op) -> None:
    (start,) = lanes.read_sources()
    scope = lanes.scope
    words = op.fields["words"]
    for end in (start, start + 4 * (words - 1)):
        check_address(lanes, end, 4, 0)
    with lanes.code.for_range(0, lanes.code.constant(I32, words)) as index:
        word = scope.load_field(WorkerField.ARGUMENTS).at(index + op.fields["word"], 4).load(I32)
        store(scope, lanes.mask, start + index * 4, word.splat())


def translate_local_access(lanes: Lanes, op: Op) -> None:
    if op.instruction.name == "param.copy":
        _copy_arguments(lanes, op)
        return
    _, *value = lanes.read_sources()
    address = lanes.read_scalar_or_vector(op.sources[0]) + op.fields["offset"]
    fixed = _get_fixed_address(lanes, op)
    if fixed is None:
        check_address(lanes, address, op.access_bytes, op.fields["variable"])
    if value:
        store(lanes.scope, lanes.mask, address, value[0], op.access_bytes, fixed)
    else:
        lanes.write_result(load(lanes.scope, lanes.mask, address, op.access_bytes, fixed))
