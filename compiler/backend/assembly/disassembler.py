"""Writes an image as text. The machine and the code come first, and what is long and not for editing comes last."""

from collections.abc import Iterator
from copy import replace

from meshcc.compiler.backend.assembly.directives import (
    RECORDS,
    WITH_TEXT,
    SerializedRecord,
    compute_code_digest,
    format_json,
    format_pairs,
)
from meshcc.compiler.backend.assembly.instructions import format_instruction
from meshcc.sim.target.encoding import decode_ops
from meshcc.sim.target.image import Image, Variant
from meshcc.sim.target.records import serialize

_BYTES_PER_LINE = 48
_MAX_QUOTATION_LENGTH = 90


class _Writer:
    def __init__(self, image: Image) -> None:
        self._source_lines = [source.text.split("\n") for source in image.sources]
        self._variants = (variant for kernel in image.kernels for variant in kernel.variants)

    def format_record(self, directive: str, serialized: SerializedRecord) -> Iterator[str]:
        """Yields the lines of a record and of all records that are nested in it."""
        children = {
            name: serialized.pop(nesting.key, []) for name, nesting in RECORDS.items() if nesting.owner == directive
        }
        text = serialized.pop("text", "") if directive in WITH_TEXT else ""
        if directive == "variant":
            serialized = {key: value for key, value in serialized.items() if key not in ("code", "lines")}
        if directive in ("kernel", "variant"):
            yield ""
        indent = RECORDS[directive].indent if directive in RECORDS else 0
        yield " " * indent + f".{directive} {format_pairs(serialized)}".rstrip()
        if text:
            yield from (f"  .text {format_json(line)}" for line in text.split("\n"))
        for name, records in children.items():
            for child in records:
                yield from self.format_record(name, child)
        if directive == "variant":
            yield from self._format_code(next(self._variants))

    def _format_code(self, variant: Variant) -> Iterator[str]:
        ops = decode_ops(variant.code)
        lines = {address: (source, line) for address, source, line in variant.lines}
        targets = {op.fields["target"] for op in ops.values() if "target" in op.fields}
        for address, op in ops.items():
            if address in targets:
                yield f"L{address}:"
            if address in lines:
                source, line = lines[address]
                yield f"    .loc {source} {line}  ; {self._quote_source_line(source, line)}".rstrip()
            yield f"    {format_instruction(op)}"

    def _quote_source_line(self, source: int, line: int) -> str:
        if source not in range(len(self._source_lines)):
            return ""
        text = "".join(self._source_lines[source][line - 1 : line]).strip()
        return "".join(filter(str.isprintable, text[:_MAX_QUOTATION_LENGTH]))


def disassemble(image: Image) -> str:
    writer = _Writer(image)
    serialized = serialize(replace(image, executable=b""))
    machine = serialized.pop("machine")
    digests = {kernel.name: compute_code_digest(kernel) for kernel in image.kernels}
    for kernel_ir in serialized.get("recipes", []):
        kernel_ir["digest"] = digests.get(kernel_ir["kernel"], "")
    appendix = [(name, record) for name in (*WITH_TEXT, "binding") for record in serialized.pop(RECORDS[name].key, [])]
    heading, *body = writer.format_record("image", serialized)
    lines = [heading, *writer.format_record("machine", machine), *body, ""]
    for name, record in appendix:
        lines += writer.format_record(name, record)
    for start in range(0, len(image.executable), _BYTES_PER_LINE):
        lines.append(f".executable {image.executable[start : start + _BYTES_PER_LINE].hex()}")
    return "\n".join(lines) + "\n"
