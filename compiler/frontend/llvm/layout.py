"""The sizes of LLVM's types on the device, and where their members lie."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from meshcc.compiler.frontend.llvm.syntax import Array, Float, Integer, Named, Pointer, Struct, Type, parse

_FLOAT_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "fp128": 16, "x86_fp80": 16}


@dataclass(frozen=True)
class TypeLayout:
    size: int
    align: int
    offsets: tuple[int, ...] = ()  # of a struct's fields


def round_up(size: int, align: int) -> int:
    return size + -size % align


class Layout:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self.get_type_layout = functools.cache(self._compute_type_layout)

    def resolve_type(self, kind: Type) -> Integer | Float | Pointer | Array | Struct:
        if not isinstance(kind, Named):
            return kind
        text = self._named[kind.name]
        return Struct(()) if text == "opaque" else parse(text, "type")

    def _compute_type_layout(self, kind: Type) -> TypeLayout:
        match self.resolve_type(kind):
            case Integer(bits):
                size = 1 << ((bits - 1) // 8).bit_length()
                return TypeLayout(size, min(size, 16))
            case Float(name):
                return TypeLayout(_FLOAT_BYTES[name], _FLOAT_BYTES[name])
            case Pointer():
                return TypeLayout(8, 8)
            case Array(count, element):
                element_layout = self.get_type_layout(element)
                return TypeLayout(count * element_layout.size, element_layout.align)
            case Struct(fields, packed):
                return self._compute_struct_layout(fields, packed)

    def _compute_struct_layout(self, fields: tuple[Type, ...], packed: bool) -> TypeLayout:
        offsets: list[int] = []
        end = 0
        align = 1
        for member in map(self.get_type_layout, fields):
            member_align = 1 if packed else member.align
            offsets.append(round_up(end, member_align))
            end = offsets[-1] + member.size
            align = max(align, member_align)
        return TypeLayout(round_up(end, align), align, tuple(offsets))

    def get_size(self, kind: Type) -> int:
        return self.get_type_layout(kind).size

    def get_member(self, kind: Type, index: int) -> tuple[Type, int]:
        """Returns the type and the offset of a field or an element."""
        resolved_type = self.resolve_type(kind)
        if isinstance(resolved_type, Array):
            return resolved_type.element, index * self.get_size(resolved_type.element)
        assert isinstance(resolved_type, Struct)
        return resolved_type.fields[index], self.get_type_layout(kind).offsets[index]

    def get_nested_member(self, kind: Type, path: Iterable[int]) -> tuple[Type, int]:
        """Like `get_member`, through several levels."""
        offset = 0
        for index in path:
            kind, within = self.get_member(kind, index)
            offset += within
        return kind, offset

    def iterate_scalars(self, kind: Type, start: int = 0) -> Iterator[tuple[int, Integer | Float | Pointer]]:
        """Yields each number and pointer within `kind`, with its offset."""
        resolved_type = self.resolve_type(kind)
        if not isinstance(resolved_type, Array | Struct):
            yield start, resolved_type
            return
        for index in range(resolved_type.count if isinstance(resolved_type, Array) else len(resolved_type.fields)):
            member, offset = self.get_member(kind, index)
            yield from self.iterate_scalars(member, start + offset)
