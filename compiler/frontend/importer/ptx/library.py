"""Finds the *routine* of an instruction: the function of `library/ptx.cu` that has its name and its operands."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Attribute, SSAValue

from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.symbols import LinkedUnit, demangle_identifiers
from meshcc.compiler.frontend.importer.values import get_ir_type
from meshcc.compiler.frontend.llvm.module import Function
from meshcc.compiler.frontend.llvm.syntax import Local
from meshcc.compiler.frontend.ptx.syntax import Instruction, is_type

_PREFIX = "ptx_"
# Parameters of these names are no operands. They point to the carry flag, and to the `p` of a result `d|p`.
CARRY = "carry"
SECOND = "second"


class Parameter(NamedTuple):
    name: str
    type: Attribute


@dataclass(frozen=True)
class Routine:
    function: Function

    @property
    def parameters(self) -> list[Parameter]:
        listed = self.function.header.parameters
        return [
            Parameter(parameter.value.name, get_ir_type(parameter.type))
            for parameter in listed
            if isinstance(parameter.value, Local)
        ]

    @property
    def has_result(self) -> bool:
        return self.function.header.result is not None

    @property
    def operand_count(self) -> int:
        return self.has_result + sum(parameter.name not in (CARRY, SECOND) for parameter in self.parameters)

    def build_call(self, importer: Importer, arguments: Sequence[SSAValue]) -> SSAValue | None:
        program = importer.program
        return importer.build_call(
            program.import_function(program.symbols.ptx_library, self.function.name, importer.reported_location),
            arguments,
        )


def _make_routine_key(opcode: str, modifiers: Iterable[str]) -> tuple[str, ...]:
    """Only the types have an order. Untyped bits count as unsigned."""
    words = [word for modifier in modifiers for word in re.split("_|::", modifier)]
    types = [f"u{word[1:]}" if word[1:].isdigit() and word[0] == "b" else word for word in filter(is_type, words)]
    return (opcode, *sorted(word for word in words if not is_type(word)), *types)


@functools.lru_cache(maxsize=1)
def _index_routines(library: LinkedUnit) -> dict[tuple[str, ...], list[Routine]]:
    routines: dict[tuple[str, ...], list[Routine]] = {}
    for symbol, entity in library.module.globals.items():
        name = demangle_identifiers(symbol)[-1]
        if isinstance(entity, Function) and name.startswith(_PREFIX):
            opcode, *modifiers = name.removeprefix(_PREFIX).split("_")
            routines.setdefault(_make_routine_key(opcode, modifiers), []).append(Routine(entity))
    return routines


def find_routines_by_name(importer: Importer, instruction: Instruction) -> list[Routine]:
    return _index_routines(importer.program.symbols.ptx_library).get(
        _make_routine_key(instruction.opcode, instruction.modifiers), []
    )


def find_routine(importer: Importer, instruction: Instruction) -> Routine | None:
    count = len(instruction.operands)
    return next(
        (routine for routine in find_routines_by_name(importer, instruction) if routine.operand_count == count), None
    )


def has_modifier_function(importer: Importer, modifier: str, type_name: str) -> bool:
    return f"modifier_{modifier}_{type_name}" in importer.program.symbols.ptx_library.module.globals


def apply_modifier(importer: Importer, modifier: str, type_name: str, value: SSAValue) -> SSAValue:
    """Calls a function of `library/ptx_modifiers.cuh`."""
    program = importer.program
    function = program.import_function(
        program.symbols.ptx_library, f"modifier_{modifier}_{type_name}", importer.reported_location
    )
    result = importer.build_call(function, [value])
    assert result
    return result
