"""A module's metadata: the source's names, types and positions, and the pragmas of loops."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from meshcc.compiler.frontend.llvm.syntax import unescape

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')


@dataclass(frozen=True)
class SourcePosition:
    file: str
    line: int
    column: int = 0  # a declaration has none


class Node:
    """A record such as `!DIFile(filename: "a.cu")`, whose `kind` is `DIFile`; or a list, which has no kind."""

    def __init__(self, metadata: Metadata, text: str) -> None:
        self._metadata = metadata
        self._text = text.removeprefix("distinct ")
        self.kind = "" if self._text.startswith("!{") else self._text[1 : self._text.find("(")]
        self._fields: dict[str, str] = dict(_FIELD.findall(self._text)) if self.kind else {}

    def get_field(self, name: str) -> str:
        return self._fields.get(name, "")

    def get_number(self, name: str) -> int:
        return int(self._fields.get(name, "0"))

    def get_string(self, name: str) -> str:
        return os.fsdecode(unescape(self.get_field(name)[1:-1]))

    def _resolve_reference(self, reference: str) -> Node | None:
        return self._metadata.get_node(int(reference[1:])) if re.fullmatch(r"!\d+", reference) else None

    def get_child(self, name: str) -> Node | None:
        return self._resolve_reference(self.get_field(name))

    @property
    def entries(self) -> list[str]:
        return self._text[2:-1].split(", ")

    @property
    def members(self) -> list[Node | None]:
        return [self._resolve_reference(entry) for entry in self.entries]

    @property
    def qualified_name(self) -> str:
        """`ns::name<int, 4>`. What is local to a function, or to a namespace without a name, goes by its own."""
        scope = self.get_child("scope")
        if scope and scope.kind in ("DINamespace", "DICompositeType") and scope.get_string("name"):
            return f"{scope.qualified_name}::{self.get_string('name')}"
        return self.get_string("name")

    @property
    def position(self) -> SourcePosition | None:
        owner: Node | None = self
        while owner and not owner.get_child("file"):
            owner = owner.get_child("scope")
        file = owner and owner.get_child("file")
        if not file or not self.get_number("line"):
            return None
        return SourcePosition(file.get_string("filename"), self.get_number("line"), self.get_number("column"))


class Metadata:
    def __init__(self, texts: Mapping[int, str]) -> None:
        self._texts = texts
        self.get_node = functools.cache(self._parse_node)

    def _parse_node(self, number: int) -> Node:
        return Node(self, self._texts[number])

    def get_accessed_type(self, tag: int) -> str:
        """Returns the mangled name of the type in a `!tbaa` tag."""
        _, accessed, *_ = self.get_node(tag).members
        assert accessed
        _, _, name, *_ = accessed.entries
        return name.strip('!"')

    def get_unroll_count(self, loop: int) -> int | None:
        """Returns the count of a loop's `#pragma unroll`: 0 if it states none, and None without the pragma."""
        for loop_property in self.get_node(loop).members[1:]:
            match loop_property.entries if loop_property and not loop_property.kind else None:
                case ['!"llvm.loop.unroll.count"', count]:
                    return int(count.split()[1])
                case ['!"llvm.loop.unroll.disable"']:
                    return 1
                case ['!"llvm.loop.unroll.enable"' | '!"llvm.loop.unroll.full"']:
                    return 0
                case _:
                    continue
        return None
