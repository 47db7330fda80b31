"""PTX's statements and operands as records, and the parser that makes them."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args  # pyright: ignore[reportUnknownVariableType]

from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.toolkit import find_toolkit
from meshcc.sim.target.numbers import decode_float

_TYPE = re.compile(r"pred|[bsuf]\d+(x2)?|bf16(x2)?|tf32|e4m3x2|e5m2x2")
_CONSTANTS = {"WARP_SZ": 32}


@dataclass(frozen=True)
class Register:
    """An operand of the `asm` statement, such as `$0`; a declared or a special register; or a label."""

    name: str


@dataclass(frozen=True)
class Negation:
    predicate: Register


@dataclass(frozen=True)
class Pair:
    """Two results, as in `d|p`."""

    first: Register
    second: Register


@dataclass(frozen=True)
class Vector:
    elements: tuple[Operand, ...]


@dataclass(frozen=True)
class Address:
    parts: tuple[Operand, ...]  # only those of textures and tensors have several


@dataclass(frozen=True)
class Expression:
    left: Operand
    operator: str
    right: Operand


@dataclass(frozen=True)
class FloatBits:
    bits: int
    width: int

    @property
    def value(self) -> float:
        return decode_float(self.bits, self.width)


Operand = Register | Negation | Pair | Vector | Address | Expression | FloatBits | int | float


@dataclass(frozen=True)
class Instruction:
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Register | Negation | None = None

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(filter(is_type, self.modifiers))

    @property
    def options(self) -> tuple[str, ...]:
        """The modifiers that are no types."""
        return tuple(modifier for modifier in self.modifiers if not is_type(modifier))


@dataclass(frozen=True)
class Declaration:
    modifiers: tuple[str, ...]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Brace:
    opens: bool


Statement = Instruction | Declaration | Label | Brace


def is_type(modifier: str) -> bool:
    return _TYPE.fullmatch(modifier) is not None


@v_args(inline=True)
class _RecordTransformer(Transformer[Token, Any]):
    """A method for each rule of grammar.lark."""

    def start(self, *statements: Statement) -> tuple[Statement, ...]:
        return statements

    def open(self) -> Brace:
        return Brace(opens=True)

    def close(self) -> Brace:
        return Brace(opens=False)

    def label(self, name: str) -> Label:
        return Label(str(name))

    def declaration(self, modifiers: tuple[str, ...], *declared: list[str]) -> Declaration:
        return Declaration(modifiers, tuple(name for names in declared for name in names))

    def declared(self, name: str, count: str | None) -> list[str]:
        """`r<2>` declares `r0` and `r1`."""
        return [f"{name}{number}" for number in range(self.integer(count))] if count else [str(name)]

    def instruction(self, guard: Any, opcode: str, modifiers: tuple[str, ...], *listed: Operand | None) -> Instruction:
        operands = tuple(operand for operand in listed if operand is not None)
        return Instruction(str(opcode), modifiers, operands, guard)

    def modifiers(self, *tokens: str) -> tuple[str, ...]:
        return tuple(token[1:] for token in tokens)

    def register(self, name: str, part: str = "") -> Register | int:
        return _CONSTANTS.get(name) or Register(name + part)

    def negation(self, predicate: Register) -> Negation:
        return Negation(predicate)

    def pair(self, first: Register, second: Register) -> Pair:
        return Pair(first, second)

    def vector(self, *elements: Operand) -> Vector:
        return Vector(elements)

    def address(self, *parts: Operand) -> Address:
        return Address(parts)

    def expression(self, left: Operand, operator: str, right: Operand) -> Expression:
        return Expression(left, str(operator), right)

    def negative(self, _sign: str, operand: Operand) -> Operand:
        return -operand if isinstance(operand, int | float) else Expression(0, "-", operand)

    def integer(self, token: str) -> int:
        digits = token.removesuffix("U")
        is_octal = digits.isdigit() and digits.startswith("0")
        return int(digits, 8 if is_octal else 0)

    def decimal(self, token: str) -> float:
        return float(token)

    def float_bits(self, token: str) -> FloatBits:
        digits = token[2:]
        return FloatBits(int(digits, 16), width=4 * len(digits))


@functools.cache
def _get_parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text()
    return Lark(
        grammar, parser="lalr", transformer=_RecordTransformer(), cache=str(find_toolkit().root / "ptx-grammar.cache")
    )


def _restore_operand_names(text: str) -> str:
    return " ".join(re.sub(r"\$(\d)", r"%\1", text).split())


@functools.cache
def parse(template: str) -> tuple[Statement, ...]:
    # A label is known only within its statement, so the number that makes it unique can be any.
    text = template.replace("${:uid}", "0").replace("$$", "$")
    try:
        statements: Any = _get_parser().parse(text + "\n;")  # pyright: ignore[reportUnknownMemberType]
    except UnexpectedInput as error:
        position = error.pos_in_stream or 0
        statement = text[text.rfind(";", 0, position) + 1 :].partition(";")[0]
        raise UnsupportedError(
            f"this PTX is malformed or not supported: `{_restore_operand_names(statement)[:100]}`"
        ) from None
    return statements
