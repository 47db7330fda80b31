"""Gives all declarations of a function the same execution spaces, as nvcc does.

clang takes two declarations with different specifiers as overloads, or rejects them. Its diagnostics locate both
names, and specifiers are inserted before each:

    __host__ __device__ int area();
    int area() { ... }                 becomes    int __host__ __device__ area() { ... }
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from meshcc.compiler.frontend.messages import Diagnostic, SourceLocation


class Spaces(Enum):
    """Each value is the text that is inserted. Its comment distinguishes it from the text of the program."""

    HOST_AND_DEVICE = b" /**/__host__ __device__ "
    DEVICE = b" /**/__device__ "
    GLOBAL = b" /**/__global__ "


@dataclass(frozen=True)
class Annotation:
    name_location: SourceLocation
    spaces: Spaces


# Each of nvcc's two passes checks the execution spaces of calls only in the functions that it compiles.
UNCHECKED_ON_HOST = r"to __host__ function .*(from|in) __(device|global)__ function"
UNCHECKED_ON_DEVICE = r"to __device__ function .*(from|in) __host__ function"

_REDECLARATION = re.compile(r"target-attribute based function overloads|(?!.*__global__).* cannot overload __")
_SPECIALIZATION_NOTE = "candidate template ignored: target attributes do not match"
_DESTRUCTOR_REFERENCE = re.compile(r"reference to __\w+__ function '~(\w+)")
_IDENTIFIER_AT_END = re.compile(rb"\w*\Z")
_MAX_NAME_BYTES = 256


def _get_offset(text: bytes, location: SourceLocation) -> int:
    preceding_lines = text.splitlines(keepends=True)[: location.line - 1]
    return sum(map(len, preceding_lines)) + location.column - 1


def _is_kernel(text: bytes, name_location: SourceLocation) -> bool:
    name_offset = _get_offset(text, name_location)
    start = max(text.rfind(delimiter, 0, name_offset) for delimiter in b";{}") + 1
    return b"__global__" in text[start:name_offset]


def _find_destructor_definitions(class_name: str, sources: Mapping[str, bytes]) -> Iterator[SourceLocation]:
    for file, text in sources.items():
        for match in re.finditer(rb"::\s*(~)\s*%s\s*\([\w\s]*\)[^;{=]*[{=]" % class_name.encode(), text):
            preceding_lines = text[: match.end(1)].splitlines()
            yield SourceLocation(file, len(preceding_lines), len(preceding_lines[-1]))


def find_redeclarations(
    diagnostics: list[Diagnostic], spaces: Spaces, sources: Mapping[str, bytes]
) -> Iterator[Annotation]:
    """`sources` has the program's own files by their normalized paths. A declaration in any other stays as it is."""
    for diagnostic in diagnostics:
        # clang accepts a destructor's definition silently, and then uses the specifiers of that definition alone.
        if destructor := _DESTRUCTOR_REFERENCE.match(diagnostic.text):
            yield from (
                Annotation(location, spaces) for location in _find_destructor_definitions(destructor[1], sources)
            )
        for note in diagnostic.notes:
            is_redeclaration = _REDECLARATION.match(diagnostic.text) and note.text.startswith("previous ")
            if not (is_redeclaration or note.text == _SPECIALIZATION_NOTE):
                continue
            new = diagnostic.spelling
            previous = note.spelling
            previous_text = sources.get(os.path.normpath(previous.file))
            if previous_text is None or os.path.normpath(new.file) not in sources:
                continue
            if _is_kernel(previous_text, previous):
                yield Annotation(new, Spaces.GLOBAL)
            else:
                yield Annotation(new, spaces)
                yield Annotation(previous, spaces)


def find_unchecked_callees(diagnostics: list[Diagnostic], unchecked_call: str) -> Iterator[Annotation]:
    """Finds the callees in the calls that match `unchecked_call`, one of the patterns above."""
    for diagnostic in diagnostics:
        for note in diagnostic.notes:
            is_callee = note.text.endswith("' declared here") and re.search(unchecked_call, diagnostic.text)
            if is_callee or re.search(unchecked_call, note.text):
                yield Annotation(note.spelling, Spaces.HOST_AND_DEVICE)


def _strip_template_arguments(prefix: bytes) -> bytes:
    if not prefix.endswith(b">"):
        return prefix
    depth = 0
    for index in reversed(range(len(prefix))):
        depth += (prefix[index] == ord(">")) - (prefix[index] == ord("<"))
        if depth == 0:
            return prefix[:index].rstrip()
    return prefix


def _find_qualified_name_start(text: bytes, name_offset: int) -> int:
    """For `int Grid<T>::size()`, returns the offset of `Grid`."""
    start = name_offset
    while (prefix := text[:start].rstrip()).endswith((b"::", b"~")):
        if prefix.endswith(b"~"):
            start = len(prefix) - 1
            continue
        prefix = _strip_template_arguments(prefix.removesuffix(b"::").rstrip())
        qualifier = _IDENTIFIER_AT_END.search(prefix, max(len(prefix) - _MAX_NAME_BYTES, 0))
        assert qualifier
        start = qualifier.start()
    return start


def insert_annotations(text: bytes, annotations: list[Annotation]) -> bytes:
    """Lines keep their numbers. A name that is annotated as `DEVICE` already gets both spaces."""
    insertions = {
        _find_qualified_name_start(text, _get_offset(text, annotation.name_location)): annotation.spaces
        for annotation in annotations
    }
    for offset, spaces in sorted(insertions.items(), key=lambda item: item[0], reverse=True):
        prefix = text[:offset]
        if prefix.endswith(Spaces.DEVICE.value):
            text = prefix.removesuffix(Spaces.DEVICE.value) + Spaces.HOST_AND_DEVICE.value + text[offset:]
        elif not prefix.endswith(tuple(inserted.value for inserted in Spaces)):
            text = prefix + spaces.value + text[offset:]
    return text
