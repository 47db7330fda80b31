"""Splits a value into the 32-bit words in which it is sent, and joins them again."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.ir.builder import Builder
from meshcc.compiler.ir.values import get_bit_width
from meshcc.dialects import mesh


def count_words(kind: Attribute) -> int:
    return -(-mesh.SIZES[kind] // 4)


def split_into_words(builder: Builder, value: SSAValue) -> list[SSAValue]:
    """Returns the words of `value`, which has 32 or 64 bits, low word first."""
    if get_bit_width(value.type) == 32:
        return [value]
    bits = builder.reinterpret(value, i64)
    return [builder.resize(bits, i32), builder.resize(builder.binary("lshr", bits, 32), i32)]


def join_value_words(builder: Builder, words: Sequence[SSAValue], kind: Attribute) -> SSAValue:
    if len(words) == 1:
        return builder.reinterpret(words[0], kind)
    low, high = (builder.resize(word, i64) for word in words)
    return builder.reinterpret(builder.binary("or", low, builder.binary("shl", high, 32)), kind)
