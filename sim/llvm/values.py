"""Typed LLVM values with Python's operators.

llvmlite's builder mistypes vector addressing and knows no masked operations, which are most of what this engine
emits, so the engine writes LLVM's text form through these classes and gives that to llvmlite.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

LANES = 16
_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}


@dataclass(frozen=True)
class Type:
    kind: str  # i, f or p
    bits: int
    lanes: int = 0

    @cached_property
    def text(self) -> str:
        if self.lanes:
            return f"<{self.lanes} x {self.scalar.text}>"
        if self.kind == "p":
            return "ptr"
        if self.kind == "f":
            return _FLOAT_NAMES[self.bits]
        return f"i{self.bits}"

    @property
    def suffix(self) -> str:
        """The suffix of this type in an intrinsic's name."""
        if self.lanes:
            return f"v{self.lanes}{self.scalar.suffix}"
        if self.kind == "p":
            return "p0"
        return f"{self.kind}{self.bits}"

    @property
    def scalar(self) -> Type:
        return Type(self.kind, self.bits)

    @property
    def vector(self) -> Type:
        return Type(self.kind, self.bits, LANES)

    @property
    def size(self) -> int:
        return self.bits // 8 * (self.lanes or 1)

    def with_lanes_of(self, other: Type) -> Type:
        return Type(self.kind, self.bits, other.lanes)


I1, I8, I16, I32, I64 = (Type("i", bits) for bits in (1, 8, 16, 32, 64))
F64 = Type("f", 64)
PTR = Type("p", 64)
MASK = I1.vector
V16 = I16.vector
V32 = I32.vector
V64 = I64.vector


class Emitter(Protocol):
    def emit(self, kind: Type, text: str) -> Value: ...
    def emit_statement(self, text: str) -> None: ...
    def call_intrinsic(self, name: str, result: Type | None, *arguments: Value) -> Value: ...


def constant(code: Emitter, kind: Type, number: float) -> Value:
    if kind.kind == "f":
        text = "0x" + struct.pack(">d", number).hex()
    elif kind.kind == "p":
        text = "null"
    else:
        text = str(int(number) % (1 << kind.bits))
    if kind.lanes:
        text = f"splat ({kind.scalar.text} {text})"
    return Value(code, kind, text)


class Value:
    """Comparison operators are signed or ordered. A number or a scalar is broadcast to match the other operand."""

    __slots__ = ("code", "name", "type")

    def __init__(self, code: Emitter, kind: Type, name: str) -> None:
        self.code = code
        self.type = kind
        self.name = name

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("an LLVM value has no truth value while code is being generated")

    def splat(self, lanes: int = LANES) -> Value:
        """Broadcasts a scalar to `lanes` lanes. If `lanes` is 0, it stays a scalar."""
        if self.type.lanes or not lanes:
            return self
        kind = Type(self.type.kind, self.type.bits, lanes)
        if not self.name.startswith("%"):
            return Value(self.code, kind, f"splat ({self})")
        one = self.code.emit(kind, f"insertelement {kind.text} poison, {self}, i32 0")
        return self.code.emit(kind, f"shufflevector {one}, {kind.text} poison, <{lanes} x i32> zeroinitializer")

    def broadcast_with(self, other: Operand) -> tuple[Value, Value]:
        if not isinstance(other, Value):
            return self, constant(self.code, self.type, other)
        lanes = self.type.lanes or other.type.lanes
        first = self.splat(lanes)
        second = other.splat(lanes)
        assert first.type == second.type, f"{first} does not match {second}"
        return first, second

    def emit_binary(self, operation: str, other: Operand) -> Value:
        first, second = self.broadcast_with(other)
        return self.code.emit(first.type, f"{operation} {first}, {second.name}")

    def __add__(self, other: Operand) -> Value:
        if isinstance(other, int) and other == 0:
            return self
        return self.emit_binary("add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.emit_binary("sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.emit_binary("mul", other)

    def __floordiv__(self, other: Operand) -> Value:
        """Unsigned division."""
        return self.emit_binary("udiv", other)

    def __and__(self, other: Operand) -> Value:
        return self.emit_binary("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.emit_binary("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self.emit_binary("xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self.emit_binary("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self.emit_binary("lshr", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def compare(self, predicate: str, other: Operand) -> Value:
        first, second = self.broadcast_with(other)
        kind = "fcmp" if self.type.kind == "f" else "icmp"
        return self.code.emit(I1.with_lanes_of(first.type), f"{kind} {predicate} {first}, {second.name}")

    def _compare_ordered(self, predicate: str, other: Operand) -> Value:
        return self.compare(("o" if self.type.kind == "f" else "s") + predicate, other)

    def eq(self, other: Operand) -> Value:
        return self.compare("eq", other)

    def ne(self, other: Operand) -> Value:
        return self.compare("ne", other)

    def ult(self, other: Operand) -> Value:
        return self.compare("ult", other)

    def __lt__(self, other: Operand) -> Value:
        return self._compare_ordered("lt", other)

    def __le__(self, other: Operand) -> Value:
        return self._compare_ordered("le", other)

    def __gt__(self, other: Operand) -> Value:
        return self._compare_ordered("gt", other)

    def __ge__(self, other: Operand) -> Value:
        return self._compare_ordered("ge", other)

    def apply_intrinsic(self, intrinsic: str, *others: Operand) -> Value:
        """Calls an intrinsic whose operands and result have one type."""
        first = self.broadcast_with(others[0])[0] if others else self
        rest = (first.broadcast_with(other)[1] for other in others)
        return self.code.call_intrinsic(f"{intrinsic}.{first.type.suffix}", first.type, first, *rest)

    def max(self, other: Operand) -> Value:
        return self.apply_intrinsic("smax", other)

    def min(self, other: Operand) -> Value:
        return self.apply_intrinsic("smin", other)

    def __abs__(self) -> Value:
        return (self < 0).select(self * -1, self)

    def select(self, chosen: Value, otherwise: Operand) -> Value:
        first, second = chosen.splat(self.type.lanes).broadcast_with(otherwise)
        return self.code.emit(first.type, f"select {self}, {first}, {second}")

    def cast(self, operation: str, kind: Type) -> Value:
        if kind == self.type:
            return self
        return self.code.emit(kind, f"{operation} {self} to {kind.text}")

    def bitcast(self, kind: Type) -> Value:
        return self.cast("bitcast", kind)

    def zext(self, kind: Type) -> Value:
        """Extends with zeros, or truncates, each element."""
        return self.cast("zext" if kind.bits > self.type.bits else "trunc", kind.with_lanes_of(self.type))

    def sext(self, kind: Type) -> Value:
        return self.cast("sext" if kind.bits > self.type.bits else "trunc", kind.with_lanes_of(self.type))

    def lane(self, index: Value | int) -> Value:
        position = index if isinstance(index, Value) else f"i32 {index}"
        return self.code.emit(self.type.scalar, f"extractelement {self}, {position}")

    def shuffle(self, other: Value, indices: Sequence[int]) -> Value:
        """`indices` count through the lanes of `self` and then those of `other`."""
        kind = Type(self.type.kind, self.type.bits, len(indices))
        order = ", ".join(f"i32 {index}" for index in indices)
        return self.code.emit(kind, f"shufflevector {self}, {other}, <{len(indices)} x i32> <{order}>")

    def reduce(self, operation: str) -> Value:
        return self.code.call_intrinsic(f"vector.reduce.{operation}.{self.type.suffix}", self.type.scalar, self)

    def count_zeros(self, end: str) -> Value:
        name = f"{'ctlz' if end == 'leading' else 'cttz'}.{self.type.suffix}"
        return self.code.call_intrinsic(name, self.type, self, constant(self.code, I1, 0))

    # Masks.

    @property
    def bits(self) -> Value:
        return self.bitcast(Type("i", self.type.lanes))

    def any(self) -> Value:
        return self.bits.ne(0)

    def none(self) -> Value:
        return self.bits.eq(0)

    def count_lanes(self) -> Value:
        return self.bits.zext(I64).apply_intrinsic("ctpop")

    def first_lane(self) -> Value:
        """Returns the lowest set lane, or the last lane if none is set."""
        last = 1 << (self.type.lanes - 1)
        return (self.bits.zext(I32) | last).count_zeros("trailing")

    def has_lanes(self, lanes: Value) -> Value:
        """Returns whether each lane that `lanes` names is set. Lane numbers wrap around."""
        shifted = self.bits.zext(I32).splat() >> (lanes & (LANES - 1))
        return (shifted & 1).ne(0)

    # Pointers.

    def at(self, index: Value | int, scale: int = 1) -> Value:
        """Returns this address plus `index * scale` bytes. A narrow index is signed."""
        if isinstance(index, Value):
            return self.code.emit(PTR.with_lanes_of(index.type), f"getelementptr [{scale} x i8], {self}, {index}")
        if index == 0:
            return self
        return self.code.emit(PTR, f"getelementptr i8, {self}, i64 {index * scale}")

    def load(self, kind: Type, mask: Value | None = None) -> Value:
        """Lanes outside the mask read nothing and are zero. A vector of pointers gathers."""
        if mask is None:
            return self.code.emit(kind, f"load {kind.text}, {self}, align 1")
        name = f"masked.{'gather' if self.type.lanes else 'load'}.{kind.suffix}.{self.type.suffix}"
        return self.code.call_intrinsic(name, kind, self, mask, constant(self.code, kind, 0))

    def prefetch(self, level: int) -> None:
        """Prefetches into the cache of `level`, 1 or 2. The address need not be valid."""
        for_reading = constant(self.code, I32, 0)
        locality = constant(self.code, I32, 4 - level)
        as_data = constant(self.code, I32, 1)
        self.code.call_intrinsic("prefetch.p0", None, self, for_reading, locality, as_data)

    def store(self, value: Value, mask: Value | None = None) -> None:
        if mask is None:
            self.code.emit_statement(f"store {value}, {self}, align 1")
        else:
            name = f"masked.{'scatter' if self.type.lanes else 'store'}.{value.type.suffix}.{self.type.suffix}"
            self.code.call_intrinsic(name, None, value, self, mask)


Operand = Value | int | float


@dataclass(frozen=True)
class Variable:
    """A typed memory location that no other host thread writes."""

    pointer: Value
    type: Type

    def get(self) -> Value:
        return self.pointer.load(self.type)

    def set(self, value: Operand, mask: Value | None = None) -> None:
        if not isinstance(value, Value):
            value = constant(self.pointer.code, self.type, value)
        value = value.splat(self.type.lanes)
        assert value.type == self.type, f"{value} does not match a variable of type {self.type.text}"
        if mask is not None:
            value = mask.select(value, self.get())
        self.pointer.store(value)

    def add(self, amount: Operand) -> None:
        self.set(self.get() + amount)

    def update_max(self, value: Value) -> None:
        self.set(self.get().max(value))
