"""Whether steps may run one after another, each for all iterations.

That changes the order of two accesses if the later step's came first in the loop. It is wrong if they meet in memory
and one is a store. With equal strides, their distance says in which iterations they meet:

    next[i] = u[i - 1] + u[i + 1]     never, in two arrays
    a[i] = 2 * (a[i + 1] + b[i])      the load is one iteration ahead of the store, and its step is ahead too
    a[i] = 2 * (a[i - 1] + b[i])      the load needs the previous iteration's store, so this cannot be vectorized

Where the distance is not a constant, the two *may alias*, and a check before the loop must show that they do not.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from meshcc.compiler.analysis.linear import compute_initial_distance
from meshcc.compiler.analysis.pointers import AliasAnalysis
from meshcc.compiler.passes.loops.streams.operands import ArrayOperand, NotVectorizableError, Step
from meshcc.compiler.rewrite.strides import StrideAnalysis

MayAliasPair = tuple[ArrayOperand, ArrayOperand]


class OverwrittenError(NotVectorizableError):
    """A step would read an array after a store that the loop makes later. A copy might help."""

    def __init__(self, source: ArrayOperand) -> None:
        self.source = source


class _ArrayUse(NamedTuple):
    step: int
    array: ArrayOperand
    writes: bool


def _iterate_array_uses(steps: Sequence[Step]) -> Iterator[_ArrayUse]:
    for number, step in enumerate(steps):
        for position, operand in enumerate(step.operands):
            if isinstance(operand, ArrayOperand):
                yield _ArrayUse(number, operand, writes=position == 0)


@dataclass(frozen=True)
class DependenceAnalysis:
    strides: StrideAnalysis
    pointers: AliasAnalysis
    max_trips: int | None

    def _compute_dependence_distance(self, first: ArrayOperand, second: ArrayOperand) -> float | None:
        """Returns how many iterations after `first` the access `second` reaches the same element.

        It is infinite if it never does, and None if that is not known.
        """
        if not self.pointers.may_share_root(first.pointer, second.pointer):
            return float("inf")
        distance = compute_initial_distance(second.pointer, first.pointer, self.strides.inductions)
        if distance is None or first.stride != second.stride or first.size != second.size or distance % first.size:
            return None
        if first.stride == 0:
            return float("inf") if distance else None
        iteration_distance, remainder = divmod(distance, first.stride)
        is_too_far = self.max_trips is not None and abs(iteration_distance) >= self.max_trips
        return float("inf") if remainder or is_too_far else iteration_distance

    def are_disjoint(self, first: ArrayOperand, second: ArrayOperand) -> bool:
        return self._compute_dependence_distance(first, second) == float("inf")

    def may_run_backwards(self, step: Step) -> bool:
        """Whether the iterations of `step` are independent of each other."""
        target = step.target
        if step.is_reduction or step.sends or step.receives:
            return False
        if not isinstance(target, ArrayOperand):
            return True
        sources = [source for source in step.sources if isinstance(source, ArrayOperand)]
        return target.stride != 0 and all(
            self._compute_dependence_distance(target, source) in (0, float("inf")) for source in sources
        )

    def find_may_alias_pairs(self, steps: Sequence[Step]) -> list[MayAliasPair]:
        """Returns the pairs that need a run-time alias check. Raises NotVectorizableError if `steps` violate a
        dependence.
        """
        position = {op: number for number, op in enumerate(self.strides.loop.iterate_operations())}
        found: dict[frozenset[object], MayAliasPair] = {}
        for early, late in itertools.combinations(_iterate_array_uses(steps), 2):
            if early.step == late.step or not (early.writes or late.writes):
                continue
            iteration_distance = self._compute_dependence_distance(early.array, late.array)
            if iteration_distance is None and early.array.pointer is not late.array.pointer:
                found[frozenset((early.array.pointer, late.array.pointer))] = early.array, late.array
            elif (
                iteration_distance is None
                or iteration_distance < 0
                or (iteration_distance == 0 and position[late.array.access] < position[early.array.access])
            ):
                raise NotVectorizableError if late.writes else OverwrittenError(late.array)
        return list(found.values())
