"""One instruction as text: its name, its registers, and the fields that do not have their defaults."""

import re
from typing import NamedTuple

from meshcc.sim.support.errors import suggest_name
from meshcc.sim.target.encoding import Op
from meshcc.sim.target.instruction import REGISTER_COUNT, Field, Instruction, count_registers
from meshcc.sim.target.isa import ISA
from meshcc.sim.target.numbers import to_signed
from meshcc.sim.target.records import RecordError, require

_POSITIONAL_FIELDS = ("target", "value", "which")
_MAX_DECIMAL = 1 << 20


class ParsedInstruction(NamedTuple):
    op: Op
    label: str  # that its target names; the field is still 0


def _format_field(field: Field, value: int) -> str:
    if field.choices:
        return field.choices[value]
    if field.name == "target":
        return f"L{value}"
    if field.name == "value" and abs(value) > _MAX_DECIMAL:
        return f"{value & 0xFFFF_FFFF:#010x}"
    return str(value)


def format_instruction(op: Op) -> str:
    row = op.instruction
    numbers = iter(op.results + op.sources)
    operands: list[str] = []
    for number_format in row.results + row.sources:
        operands.append(":".join(f"r{next(numbers)}" for _ in range(count_registers(number_format))))
    for field in row.fields:
        value = op.fields[field.name]
        if value != field.default:
            text = _format_field(field, value)
            operands.append(text if field.name in _POSITIONAL_FIELDS else f"{field.name}={text}")
    return f"{row.name:14} {', '.join(operands)}".rstrip()


def _parse_registers(number_format: str, word: str) -> list[int]:
    count = count_registers(number_format)
    expected = "a pair such as r2:r3" if count == 2 else "a register"
    match = re.fullmatch(":".join([r"r(\d{1,2})"] * count), word)
    if match is None:
        raise RecordError(f"expected {expected}, not '{word}'")
    registers = list(map(int, match.groups()))
    require(max(registers) < REGISTER_COUNT, f"the registers are r0 to r{REGISTER_COUNT - 1}")
    return registers


def _parse_field(field: Field, text: str) -> int:
    if field.choices:
        require(text in field.choices, f"'{field.name}' must be one of {', '.join(field.choices)}")
        return field.choices.index(text)
    require(re.fullmatch(r"-?(0x[0-9a-fA-F]{1,16}|0|[1-9]\d{0,18})", text), f"'{text}' is not a number")
    value = int(text, 0)
    if field.name == "value" and 0 <= value < 1 << 32:
        value = to_signed(value, 32)
    require(field.can_encode(value), f"{text} does not fit the {field.bits} bits of '{field.name}'")
    return value


def _split_fields(row: Instruction, words: list[str]) -> dict[str, str]:
    """Returns the text of each field in `words`. A word without `=` is the first field."""
    field_texts: dict[str, str] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals and row.fields:
            name = row.fields[0].name
            text = word
        require(name not in field_texts, "an operand is given twice")
        field_texts[name] = text
    return field_texts


def _parse_fields(row: Instruction, field_texts: dict[str, str]) -> dict[str, int]:
    fields: dict[str, int] = {}
    for field in row.fields:
        if field.name not in field_texts:
            require(field.default is not None, f"{row.name} needs '{field.name}'")
            fields[field.name] = field.default or 0
        elif field.name == "target":
            fields[field.name] = 0
        else:
            fields[field.name] = _parse_field(field, field_texts[field.name])
    for name in field_texts:
        require(name in fields, f"{row.name} has no operand '{name}'")
    return fields


def parse_instruction(text: str) -> ParsedInstruction:
    name, *rest = text.split(maxsplit=1)
    if name not in ISA:
        raise RecordError(f"unknown instruction '{name}'{suggest_name(name, ISA)}")
    row = ISA[name]
    words = [word.strip() for operands in rest for word in operands.split(",")]
    formats = row.results + row.sources
    require(len(words) >= len(formats), f"{name} takes {len(formats)} register operands")
    registers = tuple(register for pair in zip(formats, words, strict=False) for register in _parse_registers(*pair))
    field_texts = _split_fields(row, words[len(formats) :])
    results = registers[: row.result_registers]
    sources = registers[row.result_registers :]
    return ParsedInstruction(Op(row, results, sources, _parse_fields(row, field_texts)), field_texts.get("target", ""))
