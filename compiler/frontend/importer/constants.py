"""Constant expressions, and the bytes that a variable starts with."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from meshcc.compiler.frontend.llvm.layout import Layout
from meshcc.compiler.frontend.llvm.syntax import (
    Float,
    FloatConstant,
    Instruction,
    Operand,
    Symbol,
    Type,
    UnsupportedError,
)

_SAME_ADDRESS = ("addrspacecast", "bitcast", "ptrtoint", "inttoptr")


@dataclass(frozen=True)
class Address:
    """A symbol's address plus a number of bytes. Without a symbol, it is only the number."""

    symbol: str
    offset: int = 0


def evaluate_constant_address(layout: Layout, operand: Operand) -> Address | None:
    match operand.value:
        case int(number):
            return Address("", number)
        case Symbol(name):
            return Address(name)
        case Instruction(opcode, (inner,)) if opcode in _SAME_ADDRESS and layout.get_size(operand.type) == 8:
            return evaluate_constant_address(layout, inner)
        case Instruction("getelementptr", (base, *indices), kind) if kind and indices:
            start = evaluate_constant_address(layout, base)
            numbers = [index.value for index in indices if isinstance(index.value, int)]
            if start is None or len(numbers) < len(indices):
                return None
            first, *path = numbers
            _, within = layout.get_nested_member(kind, path)
            return Address(start.symbol, start.offset + first * layout.get_size(kind) + within)
        case _:
            return None


def get_float_bits(value: FloatConstant, kind: Type) -> int:
    if kind == Float("double"):
        return value.bits
    if kind != Float("float"):
        raise UnsupportedError("of the floating types, device code has only float, double, __half and bfloat16")
    (number,) = struct.unpack("<d", value.bits.to_bytes(8, "little"))
    if math.isnan(number):
        sign = value.bits >> 63
        payload = (value.bits >> 29) & 0x7F_FFFF
        return sign << 31 | 0xFF << 23 | payload
    return int.from_bytes(struct.pack("<f", number), "little")


def iterate_nonzero_chunks(layout: Layout, operand: Operand, start: int = 0) -> Iterator[tuple[int, bytes | Address]]:
    """Yields the nonzero parts of the constant `operand`, each with its offset."""
    value = operand.value
    size = layout.get_size(operand.type)
    if isinstance(value, tuple):
        for index, member in enumerate(value):
            _, within = layout.get_member(operand.type, index)
            yield from iterate_nonzero_chunks(layout, member, start + within)
    elif isinstance(value, bytes):
        yield start, value
    elif isinstance(value, FloatConstant):
        yield start, get_float_bits(value, operand.type).to_bytes(size, "little")
    elif (address := evaluate_constant_address(layout, operand)) is None:
        raise UnsupportedError("this initial value is not a compile-time constant")
    elif address.symbol:
        yield start, address
    elif address.offset:
        yield start, (address.offset % (1 << 8 * size)).to_bytes(size, "little")


@dataclass(frozen=True)
class Contents:
    """Bytes past `data` are zero, and so are those of the pointers."""

    data: bytes
    pointers: tuple[tuple[int, Address], ...]

    @staticmethod
    def from_constant(layout: Layout, operand: Operand) -> Contents:
        data = bytearray()
        pointers: list[tuple[int, Address]] = []
        for offset, chunk in iterate_nonzero_chunks(layout, operand):
            if isinstance(chunk, Address):
                pointers.append((offset, chunk))
            else:
                data += bytes(offset - len(data)) + chunk
        return Contents(bytes(data).rstrip(b"\0"), tuple(pointers))

    def read_bits(self, offset: int, size: int) -> int:
        return int.from_bytes(self.data[offset : offset + size], "little")
