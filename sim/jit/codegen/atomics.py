"""Applies atomics to memory, immediately or from a list. host/deferred_atomics.py decides when they are deferred."""

from meshcc.sim.jit.codegen.arithmetic import compute_bits
from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.state.layout import DEFERRED, DEFERRED_ROWS, NEVER, CallbackReason
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.emit import FunctionBuilder
from meshcc.sim.llvm.values import I1, I32, I64, LANES, MASK, PTR, Type, Value, Variable
from meshcc.sim.network.accesses import RemoteAccess
from meshcc.sim.program import Program
from meshcc.sim.target.isa import ISA


def _get_word_type(access: RemoteAccess) -> Type:
    return I64 if access.size == 8 else I32


def _compute_new_value(
    code: FunctionBuilder, access: RemoteAccess, is_shared: Value, old: Value, value: Value, replacement: Value
) -> Value:
    match access.atomic:
        case "exch":
            return value
        case "cas":
            return old.eq(value).select(replacement, old)
        case "inc":
            return old.ult(value).select(old + 1, 0)
        case "dec":
            return (old.eq(0) | value.ult(old)).select(value, old - 1)
        case "fadd.ftz":
            kept, flushed = (
                compute_bits(code, code.constant(MASK, 1), ISA[name], old, value) for name in ("fadd", "fadd.ftz")
            )
            return is_shared.select(kept, flushed)
        case name:
            suffix = ".d" if access.size == 8 else ""
            return compute_bits(code, code.constant(MASK, 1), ISA[name + suffix], old, value)


def _update_word(
    scope: CodegenContext, access: RemoteAccess, is_shared: Value, cell: Variable, value: Value, replacement: Value
) -> tuple[Value, Value]:
    """Returns the old and the new value. The host program may write a word on which the kernel waits, at any time."""
    code = scope.code
    with code.loop() as (retry, after):
        old = cell.get()
        new = _compute_new_value(code, access, is_shared, old, value, replacement)
        if scope.plan.program.waits_on_memory:
            code.jump_if(new.eq(old), after)
            outcome = code.emit(I1, f"cmpxchg {cell.pointer}, {old}, {new} seq_cst seq_cst")
            code.jump_if(
                ~code.emit(I1, f"extractvalue {{{old.type.text}, i1}} {outcome.name}, 1"), retry, unlikely=True
            )
        else:
            cell.set(new)
        code.jump(after)
    return old, new


def apply_atomics(
    scope: CodegenContext,
    access: RemoteAccess,
    data: Value,
    is_shared: Value,
    offset: Value,
    lanes: Value,
    *operands: Value,
) -> Value:
    """Applies them lane by lane, and returns the old values. No other worker can access these words."""
    code = scope.code
    old_values = code.create_variable(_get_word_type(access).vector, 0)
    offset_of, value_of, replacement_of = (code.make_lane_reader(vector) for vector in (offset, *operands))
    with code.for_each_lane(lanes) as lane:
        cell = Variable(data.at(offset_of(lane).zext(I64)), _get_word_type(access))
        old, new = _update_word(scope, access, is_shared, cell, value_of(lane), replacement_of(lane))
        old_values.pointer.at(lane, access.size).store(old)
        if scope.plan.has_timestamps:
            has_changed = new.ne(old)
            scope.get_worker_field(WorkerField.MEMORY_CHANGES).add(has_changed.zext(I64))
            scope.get_worker_field(WorkerField.FAILED_ATOMICS).add(
                (~has_changed & scope.load_field(WorkerField.CONFLICTS).ne(0)).zext(I64)
            )
    return old_values.get()


def _list_reduction_kinds(program: Program) -> list[RemoteAccess]:
    """Returns the distinct atomics of `program` that have no result."""
    return list(
        dict.fromkeys(RemoteAccess.from_op(op) for op in program.ops.values() if op.instruction.operation == "red")
    )


def defer_atomics(
    scope: CodegenContext, access: RemoteAccess, data: Value, offset: Value, lanes: Value, value: Value
) -> None:
    code = scope.code
    used = scope.get_worker_field(WorkerField.DEFERRED_USED)
    with code.if_then(used.get() + LANES > DEFERRED_ROWS, unlikely=True):
        scope.call_back(CallbackReason.COLLECT_ATOMICS)
    kind = code.constant(I64, _list_reduction_kinds(scope.plan.program).index(access))
    rank = scope.load_field(WorkerField.RANKS).at(scope.get_block_field(BlockField.INDEX).get(), 4).load(I32).zext(I64)
    row = code.create_variable_from(scope.load_field(WorkerField.DEFERRED).at(used.get(), 8 * len(DEFERRED)))
    offset_of = code.make_lane_reader(offset)
    value_of = code.make_lane_reader(value)
    with code.for_each_lane(lanes) as lane:
        address = data.at(offset_of(lane).zext(I64))
        for name, field_value in {"rank": rank, "kind": kind, "address": address, "value": value_of(lane)}.items():
            row.get().at(DEFERRED[name], 8).store(field_value)
        row.set(row.get().at(len(DEFERRED), 8))
    used.add(lanes.count_lanes())


def apply_deferred_atomics(scope: CodegenContext, lists: Value, count: Value, last_rank: Value) -> list[Value]:
    """Applies deferred atomics in order, up to `last_rank` or the end of a list. Returns that list's index, or -1.

    Each of `lists` is two addresses: that of its next row, which this advances, and that of its end.
    """
    code = scope.code
    table = lists.cast("inttoptr", PTR)
    ended = code.create_variable(I64, -1)
    with code.loop() as (_, after):
        lowest = code.create_variable(I64, NEVER)
        chosen = code.create_variable(I64, 0)
        with code.for_range(0, count) as index:
            rank = table.at(index, 16).load(PTR).at(DEFERRED["rank"], 8).load(I64)
            chosen.set((rank < lowest.get()).select(index, chosen.get()))
            lowest.set(lowest.get().min(rank))
        code.jump_if(lowest.get() > last_rank, after)
        row = Variable(table.at(chosen.get(), 16), PTR)
        end = row.pointer.at(8).load(PTR)
        with code.loop() as (_, block_is_done):
            _apply_deferred_atomic(scope, row.get())
            row.set(row.get().at(len(DEFERRED), 8))
            with code.if_then(row.get().eq(end)):
                ended.set(chosen.get())
                code.jump(after)
            code.jump_if(row.get().at(DEFERRED["rank"], 8).load(I64).ne(lowest.get()), block_is_done)
    return [ended.get()]


def _apply_deferred_atomic(scope: CodegenContext, row: Value) -> None:
    code = scope.code
    kind = row.at(DEFERRED["kind"], 8).load(I64)
    for kind_index, access in enumerate(_list_reduction_kinds(scope.plan.program)):
        with code.if_then(kind.eq(kind_index)):
            cell = Variable(row.at(DEFERRED["address"], 8).load(PTR), _get_word_type(access))
            value = row.at(DEFERRED["value"], 8).load(cell.type)
            cell.set(_compute_new_value(code, access, code.constant(I1, 0), cell.get(), value, value))
