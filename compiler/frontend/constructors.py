"""Lets a `__shared__` variable be of a class that has a constructor. nvcc runs none, where clang rejects the variable.

A union runs no constructor of its members, so the declaration that clang has rejected is put in one:

    __shared__ Barrier b;    becomes    __shared__ union U { struct { Barrier b; } all; U() {} } u; auto &b = u.all.b;
"""

import re
from collections import defaultdict

_REJECTION = re.compile(r"^(.+?):(\d+):(\d+): error: initialization is not supported for __shared__ variables", re.M)
_COMMENT_OR_DIRECTIVE = re.compile(rb"//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\n|[^\n])*", re.DOTALL | re.MULTILINE)
_STORAGE = re.compile(rb"\b(__shared__|__device__|static)\b")
_NAME = re.compile(rb"\w+")


def find_rejected_variables(messages: str) -> dict[str, list[tuple[int, int]]]:
    """Returns, for each file, the line and the column of each `__shared__` variable that clang rejected."""
    locations: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for file, line, column in _REJECTION.findall(messages):
        locations[file].append((int(line), int(column)))
    return locations


def _wrap_in_union(declaration: bytes, names: list[bytes]) -> bytes:
    """The result has as many lines as `declaration`."""
    members = _STORAGE.sub(b"", declaration)
    variable = names[0] + b"_as_shared"
    union = b"__mesh_" + variable
    special = b"__device__ %s() {} __device__ ~%s() {}" % (union, union)
    references = b"".join(b" static constexpr auto &%s = %s.__all.%s;" % (name, variable, name) for name in names)
    return b"static __shared__ union %s { struct { %s } __all; %s } %s;%s" % (
        union,
        members,
        special,
        variable,
        references,
    )


def suppress_constructors(text: bytes, locations: list[tuple[int, int]]) -> bytes:
    """A declaration stays as it is if it comes from a macro, or has an initial value."""
    code = _COMMENT_OR_DIRECTIVE.sub(lambda match: b" " * len(match[0]), text)
    line_starts = [0, *(match.end() for match in re.finditer(rb"\n", text))]
    names: dict[tuple[int, int], list[bytes]] = defaultdict(list)  # by the start and the end of their declaration
    for line, column in dict.fromkeys(locations):
        position = line_starts[line - 1] + column - 1
        before = code[max(code.rfind(mark, 0, position) for mark in b";{}") + 1 : position].lstrip()
        end = code.find(b";", position) + 1
        name = _NAME.match(code, position)
        if name and b"__shared__" in before and not re.search(rb"[={]", code[position:end]):
            names[position - len(before), end].append(name[0])
    for start, end in sorted(names, reverse=True):
        text = text[:start] + _wrap_in_union(text[start:end], names[start, end]) + text[end:]
    return text
