"""Keeps a pair of halves in one word.

clang stores a struct that a call has returned member by member. For a `__half2` that would split the word and join it
again around every operation, so those statements become one copy.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshcc.compiler.frontend.llvm.layout import Layout
from meshcc.compiler.frontend.llvm.module import Statement
from meshcc.compiler.frontend.llvm.syntax import Local, Operand

PAIR_BYTES = 4
_OPCODES = ("getelementptr", "extractvalue", "store")  # of the statements that store one member


class PairStore(NamedTuple):
    """Replaces two stores, at the position of the second."""

    statement: Statement
    target: Operand
    pair: Operand


class _MemberStore(NamedTuple):
    target: Operand
    aggregate: Operand
    member: int
    align: int


def _match_member_store(layout: Layout, statements: Sequence[Statement]) -> _MemberStore | None:
    """Matches `statements` that store one half of a pair to the same half of another."""
    if tuple(statement.text.partition(" ")[0] for statement in statements) != _OPCODES:
        return None
    address, extraction, store = (statement.instruction for statement in statements)
    (aggregate,) = extraction.operands
    target, *indices = address.operands
    is_chain = [operand.value for operand in store.operands] == [Local(statements[n].result) for n in (1, 0)]
    is_same_member = address.type == aggregate.type and [index.value for index in indices] == [0, *extraction.numbers]
    if not is_chain or not is_same_member or len(extraction.numbers) != 1 or store.words:
        return None
    if layout.get_size(aggregate.type) != PAIR_BYTES or layout.get_size(store.operands[0].type) != PAIR_BYTES // 2:
        return None
    return _MemberStore(target, aggregate, member=extraction.numbers[0], align=store.numbers[0])


def merge_pair_stores(layout: Layout, statements: Sequence[Statement]) -> Iterator[Statement | PairStore]:
    position = 0
    while position < len(statements):
        low_statements = statements[position : position + 3]
        high_statements = statements[position + 3 : position + 6]
        low = _match_member_store(layout, low_statements)
        high = low and _match_member_store(layout, high_statements)
        starts_word = low and low.member == 0 and low.align >= PAIR_BYTES
        if (
            low
            and high
            and starts_word
            and high.member == 1
            and (high.target, high.aggregate) == (low.target, low.aggregate)
        ):
            yield from (*low_statements[:-1], *high_statements[:-1])
            yield PairStore(high_statements[-1], low.target, low.aggregate)
            position += 6
        else:
            yield statements[position]
            position += 1
