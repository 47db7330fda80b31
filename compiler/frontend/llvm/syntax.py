"""LLVM's types, values and instructions as records, and the parser that makes them from a line."""

import functools
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lark import Lark, LarkError, Token, Transformer, v_args  # pyright: ignore[reportUnknownVariableType]

from meshcc.compiler.frontend.toolkit import find_toolkit


class UnsupportedError(Exception):
    """Device code that meshcc cannot compile. The handler adds the source line."""


@dataclass(frozen=True)
class Integer:
    bits: int


@dataclass(frozen=True)
class Float:
    name: str


@dataclass(frozen=True)
class Pointer:
    """Into any address space."""


@dataclass(frozen=True)
class Array:
    count: int
    element: Type


@dataclass(frozen=True)
class Struct:
    fields: tuple[Type, ...]
    packed: bool = False


@dataclass(frozen=True)
class Named:
    """A struct that the module defines."""

    name: str


Type = Integer | Float | Pointer | Array | Struct | Named
POINTER = Pointer()


@dataclass(frozen=True)
class Local:
    name: str


@dataclass(frozen=True)
class Symbol:
    name: str


@dataclass(frozen=True)
class FloatConstant:
    """A float or a double, by the bits of the double that equals it."""

    bits: int


@dataclass(frozen=True)
class Operand:
    """A value is 0 where it is null, all zeros or undefined. A tuple has the members of an array or a struct."""

    type: Type
    value: Local | Symbol | int | FloatConstant | bytes | tuple[Operand, ...] | Instruction
    byval: Type | None = None  # of an argument: it points to one of these, which the callee may change as its own
    align: int = 1  # of what an argument points to


@dataclass(frozen=True)
class Instruction:
    """Or a constant expression. The first operand of a call is its callee."""

    opcode: str
    operands: tuple[Operand, ...] = ()
    type: Type | None = None  # of the result; of the variable for `alloca`, and of the base for `getelementptr`
    words: tuple[str, ...] = ()  # a predicate, an atomic operation, `volatile`; the text and constraints of `asm`
    labels: tuple[str, ...] = ()
    numbers: tuple[int, ...] = ()  # the alignment; the indices of `extractvalue`; a variadic call's fixed arguments


@dataclass(frozen=True)
class Header:
    result: Type | None
    parameters: tuple[Operand, ...]
    is_variadic: bool


@dataclass(frozen=True)
class Variable:
    address_space: int
    is_constant: bool  # nothing changes it, not even the host
    is_registered: bool  # the host can name it
    type: Type
    initial: Operand | None


def unescape(text: str) -> bytes:
    """The bytes of what LLVM prints between quotes."""
    return re.sub(
        rb"\\(\\|\w\w)", lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()), text.encode()
    )


def _extract_number(token: str | None, default: int = 1) -> int:
    return int(re.sub(r"\D", "", token)) if token else default


def _drop_absent(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """The parser leaves None for what is optional and absent."""
    return tuple(item for item in items if item is not None)


@v_args(inline=True)
class _RecordTransformer(Transformer[Token, Any]):
    """A method for each rule of grammar.lark."""

    # Types.

    def integer_type(self, token: str) -> Type:
        return Integer(int(token[1:]))

    def float_type(self, token: str) -> Type:
        return Float(str(token))

    def pointer_type(self, _space: str = "") -> Type:
        return POINTER

    def named_type(self, token: str) -> Type:
        return Named(token[1:])

    def array_type(self, count: str, element: Type) -> Type:
        return Array(int(count), element)

    def vector_type(self, _count: str, _element: Type) -> Type:
        raise UnsupportedError("the vector extensions of GCC and clang are not supported in device code")

    def struct_type(self, *fields: Type | None) -> Type:
        return Struct(_drop_absent(fields))

    def packed_type(self, *fields: Type | None) -> Type:
        return Struct(_drop_absent(fields), packed=True)

    # Values.

    def local(self, token: str) -> Local:
        return Local(token[1:])

    def symbol(self, token: str) -> Symbol:
        return Symbol(token[1:])

    def integer(self, token: str) -> int:
        return int(token)

    def decimal(self, token: str) -> FloatConstant:
        return FloatConstant(int.from_bytes(struct.pack("<d", float(token)), "little"))

    def hexadecimal(self, token: str) -> FloatConstant:
        return FloatConstant(int(token.lstrip("0xHRKLM") or "0", 16))

    def true(self) -> int:
        return 1

    def zero(self) -> int:
        return 0

    def string(self, token: str) -> bytes:
        return unescape(token[2:-1])

    def aggregate(self, *members: Operand | None) -> tuple[Operand, ...]:
        return _drop_absent(members)

    def typed(self, kind: Type, value: Any) -> Operand:
        return Operand(kind, value)

    def constant_binary(self, opcode: str, left: Operand, right: Operand) -> Instruction:
        return Instruction(str(opcode), (left, right), left.type)

    # Parts of lines.

    def words(self, *tokens: str) -> tuple[str, ...]:
        return tuple(map(str, tokens))

    def label(self, token: str) -> str:
        return token[1:]

    def incoming(self, value: Any, label: str) -> tuple[Any, str]:
        return value, label[1:]

    def result(self, kind: Type | str) -> Type | None:
        return None if isinstance(kind, str) else kind

    def byval(self, kind: Type) -> Type:
        return kind

    def argument(self, kind: Type, byval: Type | None, align: str | None, value: Any) -> Operand:
        return Operand(kind, value, byval, _extract_number(align))

    def parameter(self, kind: Type, byval: Type | None, align: str | None, name: str | None) -> Operand:
        return self.argument(kind, byval, align, Local(name[1:] if name else ""))

    def parameters(self, *items: Operand | str | None) -> Header:
        return Header(None, tuple(item for item in items if isinstance(item, Operand)), "..." in items)

    def header(self, result: Type | None, _name: str, listed: Header) -> Header:
        return Header(result, listed.parameters, listed.is_variadic)

    def variable(self, space: str | None, registered: str | None, mutability: str, kind: Type, value: Any) -> Variable:
        initial = None if value is None else Operand(kind, value)
        return Variable(
            _extract_number(space, 0), mutability == "constant" and not registered, bool(registered), kind, initial
        )

    # Instructions.

    def alloca(self, kind: Type, count: Operand | None, align: str) -> Instruction:
        return Instruction("alloca", _drop_absent((count,)), kind, numbers=(_extract_number(align),))

    def load(self, words: tuple[str, ...], kind: Type, pointer: Operand, align: str) -> Instruction:
        return Instruction("load", (pointer,), kind, words, numbers=(_extract_number(align),))

    def store(self, words: tuple[str, ...], value: Operand, pointer: Operand, align: str) -> Instruction:
        return Instruction("store", (value, pointer), None, words, numbers=(_extract_number(align),))

    def read_modify_write(self, *parts: Any) -> Instruction:
        operation, pointer, value, _align = parts[-4:]
        return Instruction("atomicrmw", (pointer, value), value.type, (str(operation),))

    def compare_exchange(
        self, _words: object, pointer: Operand, old: Operand, new: Operand, _align: str
    ) -> Instruction:
        return Instruction("cmpxchg", (pointer, old, new), Struct((old.type, Integer(1))))

    def fence(self) -> Instruction:
        return Instruction("fence")

    def element_pointer(self, kind: Type, *operands: Operand) -> Instruction:
        return Instruction("getelementptr", operands, kind)

    def binary(self, opcode: str, words: tuple[str, ...], kind: Type, left: Any, right: Any) -> Instruction:
        return Instruction(str(opcode), (Operand(kind, left), Operand(kind, right)), kind, words)

    def comparison(self, opcode: str, predicate: str, kind: Type, left: Any, right: Any) -> Instruction:
        return Instruction(str(opcode), (Operand(kind, left), Operand(kind, right)), Integer(1), (str(predicate),))

    def cast(self, opcode: str, operand: Operand, kind: Type) -> Instruction:
        return Instruction(str(opcode), (operand,), kind)

    def plain(self, opcode: str, *operands: Operand | None) -> Instruction:
        return Instruction(str(opcode), _drop_absent(operands))

    def leave(self, *result: Operand) -> Instruction:
        return Instruction("ret", result)

    def extract(self, whole: Operand, *indices: str) -> Instruction:
        return Instruction("extractvalue", (whole,), numbers=tuple(map(int, indices)))

    def phi(self, kind: Type, *edges: tuple[Any, str]) -> Instruction:
        operands = tuple(Operand(kind, value) for value, _ in edges)
        return Instruction("phi", operands, kind, labels=tuple(label for _, label in edges))

    def branch(self, condition: Operand | None, *labels: str) -> Instruction:
        return Instruction("br", _drop_absent((condition,)), labels=labels)

    def switch(self, *parts: Any) -> Instruction:
        """The value goes with the default's label, and each case with its own."""
        return Instruction("switch", parts[::2], labels=parts[1::2])

    def call(self, result: Type | None, listed: Header | None, callee: Any, *arguments: Operand | None) -> Instruction:
        fixed = (len(listed.parameters),) if listed and listed.is_variadic else ()
        return Instruction("call", (Operand(POINTER, callee), *_drop_absent(arguments)), result, numbers=fixed)

    def assembly(self, result: Type | None, template: str, constraints: str, *inputs: Operand | None) -> Instruction:
        words = tuple(unescape(quoted[1:-1]).decode(errors="replace") for quoted in (template, constraints))
        return Instruction("asm", _drop_absent(inputs), result, words)


@functools.cache
def _get_parser() -> Lark:
    return Lark(
        Path(__file__).with_name("grammar.lark").read_text(),
        parser="lalr",
        start=["instruction", "header", "variable", "type"],
        transformer=_RecordTransformer(),
        cache=str(find_toolkit().root / "grammar.cache"),
    )


@functools.lru_cache(maxsize=1 << 16)
def parse(text: str, rule: str) -> Any:
    try:
        return _get_parser().parse(text, rule)  # pyright: ignore[reportUnknownMemberType]
    except LarkError:
        if text.startswith("callbr "):
            raise UnsupportedError("`asm goto` is not supported in device code") from None
        raise UnsupportedError(f"meshcc cannot compile what clang makes of this: `{text[:100]}`") from None
