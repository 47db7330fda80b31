"""The short way for a load in a loop that a replica serves.

Such a load costs no traffic and no wait, so all that is left of it is to check its pointer and note it in the ledger.
Its *window* is the bytes between the lowest and the highest pointer that the ledger has for it. They lie in the buffer
and are noted already, so one comparison does for both. A load outside its window goes the long way, which widens that.
"""

from collections.abc import Callable

from meshcc.sim.instruction_counters import POINTER_LIMIT
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.lanes import Lanes
from meshcc.sim.jit.state.layout import WINDOW
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import I32, I64, PTR, Type, Value, Variable
from meshcc.sim.memory import LOCAL_COPY_KINDS, SEGMENT_FIELDS
from meshcc.sim.target.addresses import BUFFER_ORIGIN
from meshcc.sim.target.encoding import Op


def _field(window: Value, name: str, kind: Type = I32) -> Variable:
    return Variable(window.at(WINDOW[name], 8), kind)


def _widen(scope: CodegenContext, window: Value, pointers: Value, shift: Value) -> None:
    """To the `pointers` of the ledger, if they are in one buffer that is served nearby and not watched."""
    code = scope.code
    highest = pointers.load(I64)
    lowest = code.constant(I64, POINTER_LIMIT) - pointers.at(1, 8).load(I64)
    segment = highest >> 32
    row = scope.load_field(WorkerField.SEGMENTS).at(segment, 8 * len(SEGMENT_FIELDS))
    data, nearby, touchers = (
        row.at(SEGMENT_FIELDS.index(name), 8) for name in ("data", "local_copies", "accessor_ranges")
    )
    is_served = nearby.load(I64).eq(LOCAL_COPY_KINDS.index("ld")) & touchers.load(I64).eq(0)
    is_served &= row.at(SEGMENT_FIELDS.index("file"), 8).load(I64).eq(0)
    with code.if_then(is_served & segment.eq(lowest >> 32)):
        low = lowest.zext(I32)
        _field(window, "segment").set(segment.zext(I32))
        _field(window, "low").set(low)
        _field(window, "elements").set(((highest - lowest) >> shift).zext(I32) + 1)
        _field(window, "data", PTR).set(data.load(PTR).at((low - BUFFER_ORIGIN).zext(I64)))


def _read(code: FunctionBuilder, data: Value, index: Value, lanes: Value, kind: Type) -> Value:
    """Most groups read a run of elements, or all the same one. The first lane tells which, if it takes part."""
    result = code.create_variable(kind.vector)
    first = index.lane(0)
    start = data.at(first.zext(I64), kind.size)
    is_run = (lanes & (index - code.lanes).ne(first)).none()
    with code.if_else(is_run & lanes.lane(0)) as otherwise:
        result.set(start.load(kind.vector, lanes))
        otherwise()
        with code.if_else((lanes & index.ne(first)).none() & lanes.lane(0)) as scattered:
            result.set(start.load(kind))
            scattered()
            result.set(data.at(index, kind.size).load(kind.vector, lanes))
    return result.get()


def load_through_window(lanes: Lanes, op: Op, low: Value, high: Value, long_way: Callable[[], Value]) -> Value:
    scope = lanes.scope
    code = lanes.code
    size = op.access_bytes
    shift = size.bit_length() - 1
    window = scope.worker.at(lanes.plan.windows[lanes.address], 8)
    offset = low - _field(window, "low").get()
    index = offset.apply_intrinsic("fshr", offset, shift)  # the bits of a misaligned pointer go to the top
    is_inside = index.ult(_field(window, "elements").get())
    if op.sources[1] not in lanes.cfg.known[lanes.address] or lanes.plan.options.has_registered_memory:
        is_inside &= high.eq(_field(window, "segment").get())
    if op.alignment > size:
        is_inside &= (low & op.alignment - 1).eq(0)
    result = code.create_variable(Type("i", max(8 * size, 32)).vector)
    with code.if_else((lanes.mask & ~is_inside).any(), unlikely=True) as otherwise:
        result.set(long_way())
        pointers = scope.get_instruction_counter(lanes.plan.counter_layout.get_pointers_index(lanes.address)).pointer
        scope.call("widen", _widen, window, pointers, code.constant(I64, shift))
        otherwise()
        element = Type("i", 8 * size)
        result.set(_read(code, _field(window, "data", PTR).get(), index, lanes.mask, element).zext(result.type))
    return result.get()
