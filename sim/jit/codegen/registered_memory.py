"""Accesses to registered memory, which stays in the host program's address space.

A kernel uses the host's address of it. Each access translates that to a pointer into the memory's segment, and then
reads or writes exactly its own bytes, through the file that holds the host program's memory. mirrors.py is the fast
path.
"""

from collections.abc import Sequence

from meshcc.sim.jit.codegen.atomics import apply_atomics
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.state.structs import WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import I1, I32, I64, V32, V64, Type, Value
from meshcc.sim.memory import HOST_RANGE_FIELDS
from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.target.addresses import HOST_SEGMENT_COUNT


def translate_pointers(scope: CodegenContext, lanes: Value, low: Value, high: Value) -> list[Value]:
    """Like `AddressSpace.translate_address`, for the low and high words of each lane's pointer."""
    code = scope.code
    addresses = low.zext(I64) | high.zext(I64) << 32
    pointers = code.create_variable_from(addresses)
    entry = code.create_variable_from(scope.load_field(WorkerField.HOST_RANGES))
    pending = code.create_variable_from(lanes & high.ult(HOST_SEGMENT_COUNT))
    with code.loop() as (_, after):
        fields = {name: entry.get().at(index, 8).load(I64) for index, name in enumerate(HOST_RANGE_FIELDS)}
        code.jump_if(pending.get().none() | fields["size"].eq(0), after)
        offsets = addresses - fields["address"]
        is_inside = offsets.ult(fields["size"])
        pointers.set(offsets + fields["pointer"], is_inside)
        pending.set(pending.get() & ~is_inside)
        entry.set(entry.get().at(len(HOST_RANGE_FIELDS), 8))
    return [pointers.get().zext(I32), (pointers.get() >> 32).zext(I32)]


def _transfer_bytes(
    code: FunctionBuilder, function: str, file: Value, elements: Value, size: int, addresses: Value, lanes: Value
) -> None:
    """Calls `function`, which is pread or pwrite, once for each run of adjacent lanes with adjacent addresses."""
    with code.for_each_uniform_subset(lanes, addresses - (code.lanes * size).zext(I64)) as (matching, (base,)):
        remaining = code.create_variable_from(matching.bits.zext(I32))
        with code.loop() as (_, after):
            code.jump_if(remaining.get().eq(0), after)
            first = remaining.get().count_zeros("trailing")
            lane_count = (~(remaining.get() >> first)).count_zeros("trailing")
            start = (first * size).zext(I64)
            code.call_external(function, I64, file, elements.at(start), (lane_count * size).zext(I64), base + start)
            remaining.set(remaining.get() >> (first + lane_count) << (first + lane_count))


def move_registered_data(
    scope: CodegenContext, access: RemoteAccess, file: Value, addresses: Value, lanes: Value, operands: Sequence[Value]
) -> Value:
    """Returns the values read. `addresses` are the host program's."""
    code = scope.code
    size = access.size
    value_type = V64 if size == 8 else V32
    elements = code.create_variable(Type("i", 8 * size).vector, 0)
    if access.kind == "st":
        elements.set(operands[0].zext(elements.type))
        _transfer_bytes(code, "pwrite", file, elements.pointer, size, addresses, lanes)
        return operands[0]
    result = code.create_variable(value_type, 0)
    if access.kind == "ld":
        with code.if_else((lanes & addresses.ne(addresses.lane(lanes.first_lane()))).none()) as otherwise:
            code.call_external(
                "pread", I64, file, elements.pointer, code.constant(I64, size), addresses.lane(lanes.first_lane())
            )
            result.set(elements.get().zext(value_type).lane(0))
            otherwise()
            _transfer_bytes(code, "pread", file, elements.pointer, size, addresses, lanes)
            result.set(elements.get().zext(value_type))
        return result.get()
    is_shared = code.constant(I1, 0)
    with code.for_each_lane(lanes) as lane:
        one_lane = code.lanes.eq(lane)
        arguments = file, elements.pointer, code.constant(I64, size), addresses.lane(lane)
        code.call_external("pread", I64, *arguments)
        old_values = apply_atomics(
            scope, access, elements.pointer, is_shared, code.constant(V32, 0), one_lane, *operands
        )
        result.set(old_values, one_lane)
        # An atomic that only polls must not overwrite a concurrent store of the host.
        with code.if_then(elements.get().lane(0).ne(old_values.lane(lane))):
            code.call_external("pwrite", I64, *arguments)
    return result.get()
