"""Puts the errors of clang and of the linker in meshcc's form, at lines of the program's own files."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from meshcc.compiler.frontend.unsupported import describe_unsupported_name, improve_message
from meshcc.sim.support.errors import find_column, format_diagnostic
from meshcc.sim.support.files import read_text_or_empty

MAX_ERRORS = 10
MAX_NOTES = 3

_CLANG_LINE = re.compile(r"(?:(.+?):(\d+):(\d+)|[^:\s]+): (?:fatal )?(error|warning|note): (.*?)(?: \[-[Wf][^]]*\])?")
_INCLUDED_FROM = re.compile(r"In file included from (.+):(\d+):")
_UNDEFINED = (
    re.compile(r"^(?:.*?ld: )?(?:(?P<file>[^:\n]+):(?P<line>\d+):)?.*undefined reference to `(?P<name>.*)'", re.M),
    re.compile(r"undefined symbol: (?P<name>.*)\n(?:>>> referenced by .*?\((?P<file>[^:\n]+):(?P<line>\d+)\))?"),
)


@dataclass(frozen=True)
class SourceLocation:
    file: str
    line: int
    column: int


@dataclass
class Diagnostic:
    location: SourceLocation
    text: str
    spelling: SourceLocation  # within the innermost macro definition, if `location` is in an expansion
    is_error: bool = False
    notes: list[Diagnostic] = field(default_factory=list["Diagnostic"])


def parse_diagnostics(output: str) -> list[Diagnostic]:
    """Returns clang's errors and warnings. Where a header was included counts as a note without text."""
    diagnostics: list[Diagnostic] = []
    includers: list[Diagnostic] = []
    latest: Diagnostic | None = None  # the one that notes about macros belong to
    for line in output.splitlines():
        if included := _INCLUDED_FROM.fullmatch(line):
            location = SourceLocation(included[1], int(included[2]), 1)
            includers.insert(0, Diagnostic(location, "", location))
        elif match := _CLANG_LINE.fullmatch(line):
            location = SourceLocation(match[1] or "", int(match[2] or 0), int(match[3] or 0))
            message = Diagnostic(location, match[5], location, is_error=match[4] == "error")
            if match[4] != "note":
                diagnostics.append(message)
                message.notes = includers
            elif diagnostics:
                notes = diagnostics[-1].notes
                notes.insert(sum(bool(note.text) for note in notes), message)
            if not message.text.startswith("expanded from"):
                latest = message
            elif latest and not location.file.startswith("<"):
                latest.spelling = location
            includers = []
    return diagnostics


def format_clang_errors(output: str, source: str, texts: Mapping[str, str]) -> str:
    """`texts` has the program's own files. An error in another header goes to the line that led to it."""
    own_files = {os.path.normpath(name): name for name in texts}

    def render_diagnostic(message: Diagnostic, text: str) -> str:
        name = own_files[os.path.normpath(message.location.file)]
        return format_diagnostic(name, message.location.line, message.location.column, text, texts[name])

    lines: list[str] = []
    errors = [message for message in parse_diagnostics(output) if message.is_error]
    for error in errors[:MAX_ERRORS]:
        located_messages = [
            message for message in (error, *error.notes) if os.path.normpath(message.location.file) in own_files
        ]
        text = improve_message(error.text, [note.text for note in error.notes])
        lines.append(
            render_diagnostic(located_messages[0], f"error: {text}") if located_messages else f"{source}: error: {text}"
        )
        if text != error.text:  # what follows from a missing feature is noise
            break
        lines += [
            render_diagnostic(note, f"note: {note.text}") for note in located_messages[1 : 1 + MAX_NOTES] if note.text
        ]
    return "\n".join(lines) or f"{source}: error: clang crashed on it; is something in it nested very deeply?"


def format_linker_errors(output: str, names: Mapping[str, str], texts: Mapping[str, str]) -> str:
    """`names` has the source of each scratch object."""
    for scratch, source in names.items():
        output = output.replace(scratch, source)
    undefined: dict[str, str] = {}
    for match in (match for pattern in _UNDEFINED for match in pattern.finditer(output)):
        name = match["name"]
        identifier = re.sub(r"[(<].*", "", name).rpartition("::")[2].removeprefix("__device_stub__")
        text = describe_unsupported_name(identifier) or f"undefined reference to '{name}': no input file defines it"
        if match["file"]:
            file = os.path.normpath(match["file"])
            line = int(match["line"])
            source = texts.get(file) or read_text_or_empty(file)
            undefined.setdefault(
                name, format_diagnostic(file, line, find_column(identifier, source, line), f"error: {text}", source)
            )
        else:
            undefined.setdefault(name, f"error: {text}")
    return "\n".join(list(undefined.values())[:MAX_ERRORS]) or f"error: the link failed:\n{output.strip()}"
