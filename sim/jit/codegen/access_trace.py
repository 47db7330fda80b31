"""Writes and counts the access traces that host/link_load_cache.py describes."""

from meshcc.sim.jit.codegen.context import CodegenContext
from meshcc.sim.jit.codegen.traffic import count_traffic
from meshcc.sim.jit.state.layout import TRACE_ENTRY_BYTES
from meshcc.sim.jit.state.structs import BlockField, WorkerField
from meshcc.sim.llvm.values import I32, I64, V32, Value, Variable
from meshcc.sim.network.accesses import RemoteAccess, is_access
from meshcc.sim.program import Program

_LOCAL_ACCESS = -1  # instead of a coordinate
_KIND_BITS = 8


def _list_access_kinds(program: Program) -> list[tuple[int, int]]:
    """Returns the distinct word counts of a request and its reply."""
    accesses = (RemoteAccess.from_op(op) for op in program.ops.values() if is_access(op))
    return sorted({(access.request_words, access.reply_words) for access in accesses})


def _get_entry(scope: CodegenContext, index: Value) -> tuple[Variable, Variable]:
    start = scope.load_field(WorkerField.TRACE).at(index, TRACE_ENTRY_BYTES)
    return Variable(start, V32), Variable(start.at(V32.size), I64)


def trace_or_count(scope: CodegenContext, access: RemoteAccess, is_remote: Value, coords: Value, owners: Value) -> None:
    code = scope.code
    words = access.request_words, access.reply_words
    if not scope.plan.has_access_trace:
        count_traffic(scope, is_remote, coords, owners, *words)
        return
    used = scope.get_worker_field(WorkerField.TRACE_USED)
    with code.if_else(used.get().eq(scope.load_field(WorkerField.TRACE_CAPACITY))) as otherwise:
        count_traffic(scope, is_remote, coords, owners, *words)
        otherwise()
        old_owners, old_key = _get_entry(scope, used.get())
        used.add(1)
        new_owners = is_remote.select(owners, _LOCAL_ACCESS)
        kind = _list_access_kinds(scope.plan.program).index(words)
        new_key = scope.get_block_field(BlockField.REGION).get() << 32 | scope.group << _KIND_BITS | kind
        with code.if_then(old_owners.get().ne(new_owners).any() | old_key.get().ne(new_key)):
            old_owners.set(new_owners)
            old_key.set(new_key)
            scope.get_worker_field(WorkerField.TRACE_DIFFERS).set(1)


def count_trace(scope: CodegenContext) -> None:
    code = scope.code
    with code.for_range(0, scope.load_field(WorkerField.TRACE_USED)) as index:
        owners, key = (cell.get() for cell in _get_entry(scope, index))
        region = key >> 32
        group_scope = scope.with_group((key & 0xFFFFFFFF) >> _KIND_BITS)
        coords = group_scope.locate_lanes(region, scope.load_field(WorkerField.ORIGINS).at(region, 4).load(I32))
        for kind, words in enumerate(_list_access_kinds(scope.plan.program)):
            with code.if_then((key & (1 << _KIND_BITS) - 1).eq(kind)):
                count_traffic(group_scope, owners.ne(_LOCAL_ACCESS), coords, owners, *words)
