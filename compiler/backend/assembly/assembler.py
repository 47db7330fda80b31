"""Reads an image from text."""

import json
import re
from collections.abc import Callable
from copy import replace

from meshcc.compiler.backend.assembly.directives import (
    RECORDS,
    WITH_TEXT,
    SerializedRecord,
    compute_code_digest,
    get_record_type,
    parse_pairs,
    strip_comment,
)
from meshcc.compiler.backend.assembly.instructions import ParsedInstruction, parse_instruction
from meshcc.sim.support.errors import InputError, quote_source, suggest_name
from meshcc.sim.target.encoding import Op, count_words, encode_ops
from meshcc.sim.target.image import Image
from meshcc.sim.target.machine import apply_overrides, load_machine
from meshcc.sim.target.records import RecordError, deserialize, require, serialize
from meshcc.sim.target.validation import CodeError, check_image


class _VariantCode:
    """The instructions of one variant, by their addresses."""

    def __init__(self, variant: SerializedRecord) -> None:
        self.variant = variant
        self.instructions: dict[int, ParsedInstruction] = {}
        self.text_lines: dict[int, int] = {}
        self.labels: dict[str, int] = {}
        self.end = 0

    def add_label(self, label: str) -> None:
        require(label not in self.labels, f"label '{label}' is defined twice")
        self.labels[label] = self.end

    def add_instruction(self, instruction: ParsedInstruction, text_line: int) -> None:
        self.instructions[self.end] = instruction
        self.text_lines[self.end] = text_line
        self.end += count_words(instruction.op.instruction)

    def resolve_label(self, address: int) -> Op:
        op, label = self.instructions[address]
        if not label:
            return op
        require(label in self.labels, f"there is no label '{label}'")
        return replace(op, fields={**op.fields, "target": self.labels[label]})


def _drop_stale_kernel_irs(image: Image, recorded_digests: list[object]) -> Image:
    """A kernel that has been edited must run as it is written, and not be recompiled from its embedded IR."""
    digests = {kernel.name: compute_code_digest(kernel) for kernel in image.kernels}
    kernel_irs = tuple(
        kernel_ir
        for kernel_ir, recorded in zip(image.kernel_irs, recorded_digests, strict=False)
        if digests.get(kernel_ir.kernel) == recorded
    )
    return replace(image, kernel_irs=kernel_irs)


class _Assembler:
    def __init__(self) -> None:
        self.line = 0  # at which an error is reported
        self._image: SerializedRecord = {}
        self._latest: dict[str, SerializedRecord] = {"image": self._image}  # of each kind of record
        self._codes: list[_VariantCode] = []
        self._texts: list[tuple[SerializedRecord, list[str]]] = []
        self._digests: list[object] = []  # of each kernel IR
        self._executable = bytearray()
        self._other_directives: dict[str, Callable[[str], None]] = {
            "image": lambda rest: self._image.update(parse_pairs(rest)),
            "machine": self._read_machine,
            "loc": self._read_location,
            "text": self._read_text,
            "executable": self._read_executable,
        }

    def read_line(self, line: str) -> None:
        self.line += 1
        line = line.lstrip()
        if line.startswith("."):
            name, _, rest = line[1:].partition(" ")
            self._read_directive(name, rest)
        elif statement := strip_comment(line):
            require(self._codes, "instructions must follow a .variant")
            if label := re.fullmatch(r"([\w.]+):", statement):
                self._codes[-1].add_label(label[1])
            else:
                self._codes[-1].add_instruction(parse_instruction(statement), self.line)

    def _read_directive(self, name: str, rest: str) -> None:
        if name in RECORDS:
            self._read_record(name, parse_pairs(rest))
        elif name in self._other_directives:
            self._other_directives[name](rest)
        else:
            raise RecordError(f"unknown directive '.{name}'{suggest_name(name, RECORDS)}")

    def _read_record(self, name: str, record: SerializedRecord) -> None:
        owner, key, _ = RECORDS[name]
        require(owner in self._latest, f".{name} must follow a .{owner}")
        siblings = self._latest[owner].setdefault(key, [])
        require(type(siblings) is list, f"'{key}' must be a list")
        if name == "recipe":
            self._digests.append(record.pop("digest", None))
        deserialize(get_record_type(name), record)  # so that a mistake is reported on its own line
        siblings.append(record)
        self._latest[name] = record
        if name == "variant":
            self._codes.append(_VariantCode(record))
        if name in WITH_TEXT:
            self._texts.append((record, []))

    def _read_machine(self, rest: str) -> None:
        self._image["machine"] = serialize(apply_overrides(parse_pairs(rest)))

    def _read_location(self, rest: str) -> None:
        numbers = strip_comment(rest).split()
        is_well_formed = len(numbers) == 2 and all(map(str.isdecimal, numbers))
        require(self._codes and is_well_formed, "expected a .variant, and a source and a line")
        code = self._codes[-1]
        code.variant.setdefault("lines", []).append([code.end, *map(int, numbers)])

    def _read_text(self, rest: str) -> None:
        require(self._texts, "expected a .source and a string")
        _, lines = self._texts[-1]
        lines.append(_parse_string(rest))

    def _read_executable(self, rest: str) -> None:
        require(re.fullmatch(r"([0-9a-f]{2})*", rest.strip()), "expected bytes in hexadecimal")
        self._executable += bytes.fromhex(rest)

    def _encode_variant(self, code: _VariantCode) -> None:
        last_line = self.line
        ops: list[Op] = []
        for address, text_line in code.text_lines.items():
            self.line = text_line
            ops.append(code.resolve_label(address))
        self.line = last_line
        code.variant["code"] = encode_ops(ops).hex()

    def _validate_image(self, image: Image) -> None:
        try:
            check_image(image)
        except CodeError as error:
            variants = [variant for kernel in image.kernels for variant in kernel.variants]
            for code, variant in zip(self._codes, variants, strict=False):
                if variant is error.variant:
                    self.line = code.text_lines.get(error.address, self.line)
            raise

    def build_image(self) -> Image:
        if "machine" not in self._image:
            self._image["machine"] = serialize(load_machine())
        for code in self._codes:
            self._encode_variant(code)
        for record, lines in self._texts:
            record["text"] = "\n".join(lines)
        image = replace(deserialize(Image, self._image), executable=bytes(self._executable))
        image = _drop_stale_kernel_irs(image, self._digests)
        self._validate_image(image)
        return image


def _parse_string(text: str) -> str:
    value = json.loads(text)
    require(isinstance(value, str), "expected a .source and a string")
    return value


def assemble(text: str, name: str) -> Image:
    assembler = _Assembler()
    try:
        for line in text.removesuffix("\n").split("\n"):
            assembler.read_line(line)
        return assembler.build_image()
    except (ValueError, RecursionError) as error:
        message = str(error) if isinstance(error, RecordError) else "a value here is not well-formed JSON"
        raise InputError(f"{name}:{assembler.line}:1: error: {message}{quote_source(text, assembler.line)}") from None
