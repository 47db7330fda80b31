"""A kernel's signature: how its arguments are packed, and how they reach its body."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.frontend.importer.bodies import name_value
from meshcc.compiler.frontend.importer.c_types import format_c_type, get_numpy_code, list_field_members
from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.symbols import Definition
from meshcc.compiler.frontend.importer.values import is_in_memory, iterate_covering_scalars
from meshcc.compiler.frontend.llvm.layout import round_up
from meshcc.compiler.frontend.llvm.module import Function
from meshcc.compiler.frontend.llvm.syntax import Integer, Operand, UnsupportedError
from meshcc.compiler.ir.builder import Builder
from meshcc.dialects import mesh
from meshcc.sim.target.image import Parameter
from meshcc.sim.target.validation import MAX_ARGUMENT_BYTES

MAX_SCALARS = 128  # a parameter with more could never be held in registers


def format_kernel_name(definition: Definition) -> str:
    """A template's numbers are plain: `scan<256, 1>`, and not `scan<256U, true>`."""
    name, bracket, arguments = definition.source_name.partition("<")
    arguments = re.sub(r"\b(\d+)U?L{0,2}\b", r"\1", arguments)
    return name + bracket + re.sub(r"\btrue\b", "1", re.sub(r"\bfalse\b", "0", arguments))


def shorten_kernel_name(name: str, taken: Collection[str]) -> str:
    """Shortens the very long `name` of a kernel of Thrust or CUB. Further instances are numbered: `cub::Scan<2>`."""
    library, *_, base_name = name.partition("<")[0].split("::")
    stem = f"{library}::{base_name}"
    candidates = itertools.chain([stem], (f"{stem}<{number}>" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


@dataclass(frozen=True)
class _PackedParameter:
    operand: Operand
    parameter: Parameter
    align: int
    scalars: tuple[tuple[int, Attribute], ...]  # by offset within the parameter; none, if it is copied whole


def _copy_parameter(builder: Builder, packed: _PackedParameter) -> SSAValue:
    first, skipped = divmod(packed.parameter.offset, 4)
    size = round_up(skipped + packed.parameter.size, 4)
    variable = builder.alloca(size, max(packed.align, 4), packed.parameter.name)
    builder.insert(mesh.CopyArgumentsOp(variable, first, words=size // 4))
    return builder.offset(variable, skipped)


class Signature:
    """Arguments are packed as a struct would be. The kernel's function takes each of their scalars separately."""

    def __init__(self, definition: Definition) -> None:
        assert isinstance(definition.entity, Function)
        self._function = definition.entity
        self._unit = definition.unit
        self._node = definition.node
        self._packed = list(self._pack_parameters())

    def _pack_parameters(self) -> Iterator[_PackedParameter]:
        layout = self._unit.module.layout
        end = 0
        types = list_field_members(self._node and self._node.get_child("type"), "types")[1:]
        variables = [
            node for node in list_field_members(self._node, "retainedNodes") if node and node.kind == "DILocalVariable"
        ]
        names = {variable.get_number("arg"): variable.get_string("name") for variable in variables}
        for position, (operand, type_node) in enumerate(zip(self._function.header.parameters, types, strict=True), 1):
            kind = operand.byval or operand.type
            size = layout.get_size(kind)
            align = operand.align if operand.byval else layout.get_type_layout(kind).align
            offset = round_up(end, align)
            end = offset + size
            if end > MAX_ARGUMENT_BYTES:
                raise UnsupportedError(
                    f"the kernel's arguments take {end:,} bytes, and the limit is {MAX_ARGUMENT_BYTES:,}"
                )
            parameter = Parameter(
                names.get(position, ""), format_c_type(type_node), get_numpy_code(type_node), offset, size
            )
            scalars = tuple(itertools.islice(iterate_covering_scalars(layout, kind, size), MAX_SCALARS + 1))
            yield _PackedParameter(operand, parameter, align, scalars if len(scalars) <= MAX_SCALARS else ())

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(packed.parameter for packed in self._packed)

    @property
    def offsets(self) -> tuple[int, ...]:
        return tuple(packed.parameter.offset + offset for packed in self._packed for offset, _ in packed.scalars)

    @property
    def inputs(self) -> list[Attribute]:
        return [kind for packed in self._packed for _, kind in packed.scalars]

    @property
    def max_threads(self) -> int:
        return int(self._unit.module.get_attribute(self._function, "nvvm.maxntid") or 0)

    def reassemble_parameters(self, importer: Importer, scalars: Iterator[SSAValue]) -> Iterator[SSAValue]:
        """Yields the value of each parameter, rebuilt from `scalars`."""
        builder = importer.builder
        for packed in self._packed:
            if not packed.scalars:
                yield _copy_parameter(builder, packed)
            elif packed.operand.byval or is_in_memory(packed.operand.type):
                variable = builder.alloca(packed.parameter.size, packed.align, packed.parameter.name)
                for offset, _ in packed.scalars:
                    builder.store(builder.offset(variable, offset), next(scalars))
                yield variable
            else:
                value = next(scalars)
                name_value(value, packed.parameter.name)
                yield builder.resize(value, i1) if packed.operand.type == Integer(1) else value
