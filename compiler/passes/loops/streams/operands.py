"""A *step* is one operation of a loop, which one vector instruction can perform for all iterations. These are its
operands.
"""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from meshcc.compiler.analysis.pointers import get_access_size
from meshcc.dialects import mesh


class NotVectorizableError(Exception):
    """The loop must remain scalar."""


@dataclass(frozen=True)
class ArrayOperand:
    """The element that a load or a store accesses in each iteration. As a source, it is the value just after that
    access.
    """

    access: mesh.LoadOrStore
    stride: int

    @property
    def pointer(self) -> SSAValue:
        return self.access.pointer

    @property
    def size(self) -> int:
        return get_access_size(self.access)


@dataclass(frozen=True)
class Temporary:
    """A value of each iteration that one step defines and others use."""

    number: int
    size: int


@dataclass(frozen=True)
class ScratchOperand:
    number: int  # of the scratch array
    size: int


@dataclass(frozen=True)
class ChannelOperand:
    channel: str


@dataclass(frozen=True)
class NegatedInvariant:
    invariant: SSAValue


# A bare value is an invariant of the loop, or an accumulator. A number is the bits of a constant word.
Operand = ArrayOperand | Temporary | ScratchOperand | ChannelOperand | NegatedInvariant | SSAValue | int


@dataclass(frozen=True)
class Step:
    operation: str
    target: Operand
    sources: tuple[Operand, ...]
    origin: Operation

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.target, *self.sources

    @property
    def sends(self) -> bool:
        return isinstance(self.target, ChannelOperand)

    @property
    def receives(self) -> bool:
        return any(isinstance(source, ChannelOperand) for source in self.sources)

    @property
    def is_reduction(self) -> bool:
        return isinstance(self.target, SSAValue)
