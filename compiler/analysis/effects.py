"""Side-effect queries, based on operation traits. Passes use these instead of listing operations.

xDSL's dialects need two extra rules. All of `arith` is pure, since division does not fault on a PE. A call may have any
effect.
"""

import functools
from typing import TypeGuard

from xdsl.dialects import arith, func
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, MemoryEffectKind, OpTrait, Pure, get_effects

from meshcc.dialects import mesh

_ARITHMETIC = frozenset(arith.Arith.operations)


@functools.cache
def _has_trait(kind: type[Operation], trait: type[OpTrait]) -> bool:
    return kind.has_trait(trait)


@functools.cache
def _is_pure(kind: type[Operation]) -> bool:
    return kind in _ARITHMETIC or (_has_trait(kind, Pure) and not _has_trait(kind, IsTerminator))


def _get_memory_effects(op: Operation) -> set[MemoryEffectKind]:
    """Returns the memory effects of `op`. A fault counts as a write, and an operation without traits has
    every effect.
    """
    effects = get_effects(op)
    if effects is None:
        return set(MemoryEffectKind)
    return {effect.kind for effect in effects}


def is_pure(op: Operation) -> bool:
    """Whether `op` has no side effect and cannot fault, so that it may move anywhere its operands are available."""
    return _is_pure(type(op))


def is_removable(op: Operation, keeps_loads: bool) -> bool:
    """Whether `op` can be erased if its results are unused."""
    if is_pure(op):
        return True
    harmless = {MemoryEffectKind.ALLOC}
    if not keeps_loads:
        harmless.add(MemoryEffectKind.READ)
    return not _has_trait(type(op), IsTerminator) and _get_memory_effects(op) <= harmless


def only_may_fault(op: Operation) -> bool:
    return _has_trait(type(op), mesh.OnlyMayFault)


def may_write(op: Operation) -> bool:
    """Whether memory, as this thread sees it, may differ after `op`."""
    if is_pure(op) or op.successors or only_may_fault(op):
        return False
    return MemoryEffectKind.WRITE in _get_memory_effects(op)


def is_volatile(op: Operation) -> bool:
    return "volatile" in op.properties


def is_plain_access(op: Operation) -> TypeGuard[mesh.LoadOrStore]:
    """Whether `op` is a non-volatile load or store."""
    return isinstance(op, mesh.LoadOrStore) and not is_volatile(op)


def is_unsynchronized(op: Operation) -> bool:
    """Whether `op` neither waits for another thread nor signals one."""
    return is_pure(op) or is_plain_access(op)


def is_remote_load(op: Operation) -> TypeGuard[mesh.LoadOp]:
    """Whether `op` is a non-volatile load that may have to cross the mesh."""
    return isinstance(op, mesh.LoadOp) and op.space.data is not mesh.Space.LOCAL and not is_volatile(op)


def is_polling_access(op: Operation) -> bool:
    """Whether `op` reads memory that another thread may write concurrently, and so can wait for that thread."""
    if isinstance(op, mesh.AtomicOp):
        return op.result.first_use is not None
    return isinstance(op, mesh.LoadOp) and is_volatile(op)


def is_barrier(op: Operation) -> bool:
    return _has_trait(type(op), mesh.IsBarrier)


def may_order_without_barrier(op: Operation) -> bool:
    """Whether a program can order the accesses of its threads with `op`."""
    return _has_trait(type(op), mesh.SynchronizesThreads) or isinstance(op, func.CallOp) or is_polling_access(op)


def may_wait_for_threads(op: Operation) -> bool:
    """Whether `op` itself may wait for other threads. Callees are not considered."""
    return is_barrier(op) or _has_trait(type(op), mesh.SynchronizesThreads) or is_polling_access(op)


def may_access_many_addresses(op: Operation) -> bool:
    """Whether `op` may access shared or global memory at addresses that its operands do not show."""
    return _has_trait(type(op), mesh.AccessesManyAddresses) or isinstance(op, func.CallOp)


def requires_inlining(op: Operation) -> bool:
    """Whether the function that contains `op` should be inlined regardless of its size."""
    return _has_trait(type(op), mesh.RequiresInlining) or is_volatile(op)
