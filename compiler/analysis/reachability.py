"""Finds the operations that a thread can execute between two program points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from xdsl.ir import Block, Operation

from meshcc.compiler.ir import cfg

StopPredicate = Callable[[Operation], bool]


@dataclass(frozen=True)
class _Direction:
    next_op: Callable[[Operation], Operation | None]
    next_blocks: Callable[[Block], Sequence[Block]]
    first_op: Callable[[Block], Operation | None]


_FORWARD = _Direction(attrgetter("next_op"), cfg.get_successors, attrgetter("first_op"))
_BACKWARD = _Direction(attrgetter("prev_op"), cfg.list_predecessors, attrgetter("last_op"))


def _walk_operations(start: Operation, should_stop: StopPredicate, direction: _Direction) -> Iterator[Operation | None]:
    seen: set[Block] = set()
    pending = [(cfg.get_block(start), direction.next_op(start))]
    while pending:
        block, op = pending.pop()
        while op and not should_stop(op):
            yield op
            op = direction.next_op(op)
        if op:
            yield op
            continue
        next_blocks = direction.next_blocks(block)
        if not next_blocks:
            yield None
        pending += [(other, direction.first_op(other)) for other in next_blocks if other not in seen]
        seen.update(next_blocks)


def find_reachable_after(start: Operation, should_stop: StopPredicate) -> list[Operation]:
    """Returns every operation that can run after `start`, up to and including those that satisfy `should_stop`."""
    return [op for op in _walk_operations(start, should_stop, _FORWARD) if op]


def find_reachable_from_entry(function: Operation, should_stop: StopPredicate) -> list[Operation]:
    """Like `find_reachable_after`, from the entry of `function`."""
    first = function.regions[0].blocks[0].first_op
    assert first
    return [first] if should_stop(first) else [first, *find_reachable_after(first, should_stop)]


def find_reachable_before(start: Operation, should_stop: StopPredicate) -> list[Operation | None]:
    """Like `find_reachable_after`, but backwards. None stands for the entry of the function."""
    return list(_walk_operations(start, should_stop, _BACKWARD))
