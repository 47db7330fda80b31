"""Links the device side of a program: which definition a name refers to in each unit, and its source location."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr

from meshcc.compiler.diagnostics import CompileError
from meshcc.compiler.frontend.llvm.metadata import Node
from meshcc.compiler.frontend.llvm.module import Function, LlvmGlobalVariable, Module
from meshcc.compiler.frontend.toolkit import find_toolkit, load_ptx_library
from meshcc.compiler.frontend.units import Unit
from meshcc.compiler.ir.builder import UNKNOWN_LOCATION
from meshcc.dialects.mesh import make_string_attr
from meshcc.sim.support.errors import find_column


def demangle_identifiers(symbol: str) -> list[str]:
    """Returns the namespaces and classes of the mangled name `symbol`, and last the name itself."""
    mangled = re.match(r"_Z[NKL]*", symbol)
    if not mangled:
        return [symbol]
    found: list[str] = []
    rest = symbol[mangled.end() :]
    while (length := re.match(r"L?(\d+)", rest)) and (not found or "N" in mangled[0]):
        end = length.end() + int(length[1])
        found.append(rest[length.end() : end])
        rest = rest[end:]
    return found or [symbol]


class LinkedUnit:
    """`files` maps the program's own files to the names that they have in the whole program."""

    def __init__(self, unit: Unit, files: dict[str, str]) -> None:
        self.unit = unit
        self.module = Module(unit.ir)
        self._texts = {os.path.normpath(source.name): source.text for source in unit.sources}
        self._files = {os.path.normpath(name): renamed for name, renamed in files.items()}
        self.get_location = functools.cache(self._compute_location)

    def _compute_location(self, node: Node) -> LocationAttr:
        """Code in a header of meshcc or of the system has none, and so belongs to the line that calls it."""
        position = node.position
        if position is None or (file := os.path.normpath(position.file)) not in self._files:
            return UNKNOWN_LOCATION
        column = position.column or find_column(
            node.get_string("name").partition("<")[0], self._texts[file], position.line
        )
        return FileLineColLoc(make_string_attr(self._files[file]), IntAttr(position.line), IntAttr(column))


@dataclass(frozen=True)
class Definition:
    unit: LinkedUnit
    entity: Function | LlvmGlobalVariable

    @property
    def node(self) -> Node | None:
        if self.entity.debug_node_number is None:
            return None
        node = self.unit.module.metadata.get_node(self.entity.debug_node_number)
        return node.get_child("var") or node

    @property
    def source_name(self) -> str:
        return (self.node and self.node.qualified_name) or "::".join(demangle_identifiers(self.entity.name))

    @property
    def location(self) -> LocationAttr:
        return self.unit.get_location(self.node) if self.node else UNKNOWN_LOCATION


class Symbols:
    """As under nvcc, a unit without relocatable device code uses its own definitions, whatever others have."""

    def __init__(self, units: Sequence[Unit], texts: dict[str, str]) -> None:
        """Adds the units' files to `texts`."""
        self.units = [LinkedUnit(unit, _add_files(unit, texts)) for unit in units]
        self._exported: dict[str, Definition] = {}
        for unit in self.units:
            for entity in unit.module.globals.values():
                if entity.is_definition and not entity.is_private and not entity.name.startswith("llvm."):
                    self._export_definition(Definition(unit, entity))

    def _export_definition(self, new: Definition) -> None:
        old = self._exported.setdefault(new.entity.name, new)
        if old is new or new.entity.is_mergeable:
            return
        if old.entity.is_mergeable:
            self._exported[new.entity.name] = new
        elif old.unit.unit.relocatable and new.unit.unit.relocatable:
            first = old.location, "note", "the first is here"
            raise CompileError(new.location, f"a second definition of '{new.source_name}'", first)

    @functools.cached_property
    def library(self) -> LinkedUnit:
        return LinkedUnit(Unit("device library", "", find_toolkit().device_library.read_text()), {})

    @functools.cached_property
    def ptx_library(self) -> LinkedUnit:
        return LinkedUnit(Unit("PTX library", "", load_ptx_library(), fused=False), {})

    def is_defined_by_program(self, unit: LinkedUnit, name: str) -> bool:
        """Whether the program itself defines `name`."""
        own = unit.module.globals.get(name)
        return name in self._exported or (own is not None and own.is_definition and unit in self.units)

    def find_definition(self, unit: LinkedUnit, name: str) -> Definition | None:
        name = unit.module.aliases.get(name, name)
        own = unit.module.globals.get(name)
        if own and own.is_definition:
            is_kernel = isinstance(own, Function) and own.is_kernel
            if own.is_private or not (unit.unit.relocatable or (is_kernel and own.is_mergeable)):
                return Definition(unit, own)
        if name in self._exported:
            return self._exported[name]
        library_entity = self.library.module.globals.get(name)
        return Definition(self.library, library_entity) if library_entity and library_entity.is_definition else None


def _add_files(unit: Unit, texts: dict[str, str]) -> dict[str, str]:
    """Objects from different directories may have different files of one name. The later ones get a number."""
    names: dict[str, str] = {}
    for source in unit.sources:
        name = source.name
        number = 1
        while texts.setdefault(name, source.text) != source.text:
            number += 1
            name = f"{source.name} ({number})"
        names[source.name] = name
    return names
