"""Moves operations within a block."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.effects import is_pure
from meshcc.compiler.ir import cfg
from meshcc.compiler.ir.values import get_defining_op

_MAX_MOVED = 24


def find_hoistable_definitions(values: Iterable[SSAValue], operations: Sequence[Operation]) -> list[Operation] | None:
    """Returns the `operations` that must be hoisted to define `values` before the others, or None if they may
    not be.
    """
    candidates = set(operations)
    needed: set[Operation] = set()
    pending = list(values)
    while pending:
        op = get_defining_op(pending.pop())
        if op is None or op not in candidates or op in needed:
            continue
        if not is_pure(op) or len(needed) >= _MAX_MOVED:
            return None
        needed.add(op)
        pending += op.operands
    return [op for op in operations if op in needed]


def hoist_operations(moving: Sequence[Operation], among: Sequence[Operation]) -> list[Operation]:
    """Moves `moving` before the other operations of `among`, and returns those others."""
    staying = [op for op in among if op not in moving]
    if staying:
        for op in moving:
            cfg.move_before(op, staying[0])
    return staying


def sink_to_first_use(op: Operation) -> None:
    """Moves `op` towards its first use, past pure operations only."""
    users = {user for result in op.results for user in cfg.list_users(result)}
    anchor = op.next_op
    while anchor and is_pure(anchor) and anchor not in users:
        anchor = anchor.next_op
    if anchor and anchor is not op.next_op:
        cfg.move_before(op, anchor)
