"""The side effects of operations, which passes query instead of listing operations.

xDSL's traits say whether an operation is pure, and whether it reads, writes or allocates memory. One without a memory
trait may have any effect on memory. The traits here are particular to threads.
"""

from collections.abc import Set
from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind, OpTrait, Resource

_READ = EffectInstance(MemoryEffectKind.READ)
_WRITE = EffectInstance(MemoryEffectKind.WRITE)


class IsBarrier(OpTrait):
    """Every thread of the block waits here for the others. It orders all their accesses."""


class SynchronizesThreads(OpTrait):
    """With it, a program can order its threads' accesses without a barrier."""


class AccessesManyAddresses(OpTrait):
    """It may read or write shared or global memory, at more than one address."""


class RequiresInlining(OpTrait):
    """It needs, or benefits from, the kernel's own indices and branches. So its function is inlined."""


class ReadsUnlessVolatile(MemoryEffect):
    """It only reads memory. A volatile read also counts as a write, since the thread may then see others' writes."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        return {_READ, _WRITE} if "volatile" in op.properties else {_READ}


@dataclass(frozen=True)
class FaultResource(Resource):
    def name(self) -> str:
        return "faults"


class OnlyMayFault(MemoryEffect):
    """It accesses no memory, but is not dead code, since it may end the launch with a fault."""

    @classmethod
    def get_effects(cls, op: Operation) -> Set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.WRITE, resource=FaultResource())}
