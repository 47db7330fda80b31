"""Imports one instruction. Moves, loads, stores and comparisons have rules here, and the rest are routines."""

import itertools
from collections.abc import Callable, Collection
from copy import replace

from xdsl.dialects.builtin import i1, i8
from xdsl.ir import SSAValue

from meshcc.compiler.frontend.importer.ptx import memory
from meshcc.compiler.frontend.importer.ptx.library import (
    CARRY,
    SECOND,
    Routine,
    apply_modifier,
    find_routine,
    find_routines_by_name,
    has_modifier_function,
)
from meshcc.compiler.frontend.importer.ptx.registers import SINK, TYPES, Registers, get_type_size
from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.ptx.syntax import Address, Expression, Instruction, Operand, Pair, Vector
from meshcc.compiler.ir.values import INTEGERS
from meshcc.dialects import mesh

# A PE rounds to nearest, and its approximations are exact. All the threads of a warp may arrive apart.
_IGNORED_MODIFIERS = {"rn", "approx", "full", "aligned", "noftz", *memory.SCOPES}
_CACHE_POLICY = "L2::cache_hint"  # it comes with an operand of its own, which is the last
_COMBINERS = ("and", "or", "xor")
_RESULT_MODIFIERS = ("sat", "relu", "satfinite")
# What `set` gives for a true comparison, by the type of its result: all ones, or 1.0.
_TRUE_BITS = {
    **dict.fromkeys(("u16", "s16", "u32", "s32"), 0xFFFF_FFFF),
    "f32": 0x3F80_0000,
    **dict.fromkeys(("f16", "f16x2"), 0x3C00_3C00),
    **dict.fromkeys(("bf16", "bf16x2"), 0x3F80_3F80),
}


class _UnknownInstructionError(Exception):
    """There is no such instruction. The handler adds the name that the program gave it."""


def _remove_modifiers(instruction: Instruction, unwanted: Collection[str]) -> Instruction:
    return replace(instruction, modifiers=tuple(word for word in instruction.modifiers if word not in unwanted))


def _remove_cache_hints(instruction: Instruction) -> Instruction:
    if _CACHE_POLICY in instruction.modifiers:
        instruction = replace(instruction, operands=instruction.operands[:-1])
    return _remove_modifiers(instruction, [word for word in instruction.modifiers if word.startswith(("L1", "L2"))])


def _split_results(operand: Operand) -> tuple[Operand, Operand]:
    return (operand.first, operand.second) if isinstance(operand, Pair) else (operand, SINK)


class _RoutineCall:
    """A call of an instruction's routine. It deals with the modifiers that mean the same for all of them."""

    def __init__(self, registers: Registers, instruction: Instruction) -> None:
        self.registers = registers
        self.importer = registers.importer
        self.instruction = instruction
        self._result_type = instruction.types[0] if instruction.types else ""
        self._flushed_type = "f32" if "f32" in instruction.types or instruction.opcode == "cvt" else self._result_type
        general = _IGNORED_MODIFIERS | {
            name for name in _RESULT_MODIFIERS if has_modifier_function(self.importer, name, self._result_type)
        }
        if any(isinstance(operand, Address) for operand in instruction.operands):
            general |= memory.SPACES | memory.ORDERS
        if self._flushed_type in instruction.types and has_modifier_function(self.importer, "ftz", self._flushed_type):
            general.add("ftz")
        self.routine, self.general = self._find_routine(general)
        self._second = registers.builder.alloca_for_type(i8)

    def _find_routine(self, general: set[str]) -> tuple[Routine, list[str]]:
        """Also returns the options that are not in its name. A routine may name one that is usually general."""
        options = [option for option in self.instruction.options if option in general]
        for named in (*options, None):
            unnamed = [option for option in options if option != named]
            if routine := find_routine(self.importer, _remove_modifiers(self.instruction, unnamed)):
                return routine, unnamed
        has_other_forms = find_routines_by_name(self.importer, _remove_modifiers(self.instruction, options))
        raise _UnknownInstructionError(f" with {len(self.instruction.operands)} operands" if has_other_forms else "")

    def _flush_subnormal(self, value: SSAValue) -> SSAValue:
        if "ftz" in self.general and value.type == TYPES[self._flushed_type]:
            return apply_modifier(self.importer, "ftz", self._flushed_type, value)
        return value

    def _build_arguments(self) -> list[SSAValue]:
        sources = iter(self.instruction.operands[self.routine.has_result :])
        # The third address of a bulk copy is its barrier, which is in the space of the first.
        spaces = itertools.cycle([option for option in self.general if option in memory.SPACES] or [""])
        arguments: list[SSAValue] = []
        for name, kind in self.routine.parameters:
            if name == CARRY:
                arguments.append(self.importer.program.carry_flag.get_address(self.importer.builder))
            elif name == SECOND:
                arguments.append(self._second)
            elif kind == mesh.ptr:
                arguments.append(memory.build_pointer(self.registers, next(sources), next(spaces)))
            else:
                arguments.append(self._flush_subnormal(self.registers.read(next(sources), kind)))
        return arguments

    def build_call(self) -> SSAValue | None:
        arguments = self._build_arguments()
        with memory.insert_fences(self.importer.builder, replace(self.instruction, modifiers=tuple(self.general))):
            result = self.routine.build_call(self.importer, arguments)
        if result is None:
            return None
        result = self._flush_subnormal(result)
        for modifier in filter(self.general.__contains__, _RESULT_MODIFIERS):
            result = apply_modifier(self.importer, modifier, self._result_type, result)
        return result

    def load_second_result(self) -> SSAValue | None:
        """Call it after `build_call`. Returns None if the routine has no second result."""
        if all(name != SECOND for name, _ in self.routine.parameters):
            return None
        builder = self.importer.builder
        return builder.resize(builder.load(self._second, i8), i1)

    def emit_call(self) -> None:
        if (value := self.build_call()) is None:
            return
        first, second = _split_results(self.instruction.operands[0])
        self.registers.write(first, value, is_signed=self._result_type.startswith("s"))
        if second != SINK:
            if (predicate := self.load_second_result()) is None:
                raise _UnknownInstructionError(" with two results")
            self.registers.write(second, predicate)


def _import_by_routine(registers: Registers, instruction: Instruction) -> None:
    _RoutineCall(registers, instruction).emit_call()


def _import_red(registers: Registers, instruction: Instruction) -> None:
    _import_atom(registers, replace(instruction, opcode="atom", operands=(SINK, *instruction.operands)))


def _import_access(registers: Registers, instruction: Instruction) -> None:
    if not memory.PtxAccess.is_supported(instruction):
        raise _UnknownInstructionError
    first, second = instruction.operands
    if instruction.opcode == "st":
        memory.PtxAccess(registers, instruction, data=second, address=first).emit_store()
    else:
        memory.PtxAccess(registers, instruction, data=first, address=second).emit_load()


def _import_mov(registers: Registers, instruction: Instruction) -> None:
    """Either side may be the parts of the other, the lowest first."""
    if len(instruction.modifiers) != 1 or instruction.modifiers[0] not in TYPES or len(instruction.operands) != 2:
        raise _UnknownInstructionError
    builder = registers.builder
    kind = TYPES[instruction.modifiers[0]]
    target, source = instruction.operands
    vector = target if isinstance(target, Vector) else source
    if not isinstance(vector, Vector):
        registers.write(target, registers.read(source, kind))
        return
    size, spare = divmod(get_type_size(kind), len(vector.elements))
    if spare:
        raise _UnknownInstructionError(f" with {len(vector.elements)} parts")
    variable = builder.alloca_for_type(kind)
    if vector is target:
        builder.store(variable, registers.read(source, kind))
    for position, element in enumerate(vector.elements):
        pointer = builder.offset(variable, position * size)
        if vector is target:
            registers.write(element, builder.load(pointer, INTEGERS[size]))
        else:
            builder.store(pointer, registers.read(element, INTEGERS[size]))
    if vector is source:
        registers.write(target, builder.load(variable, kind))


def _build_comparison(registers: Registers, instruction: Instruction) -> tuple[SSAValue, SSAValue]:
    """Returns both results of a `setp`, each combined with the predicate that may follow.

    For pairs they are the outcomes of the low and the high halves. Otherwise the second is the opposite of the first.
    """
    builder = registers.builder
    combiners = [option for option in instruction.options if option in _COMBINERS]
    if len(instruction.operands) != 3 + len(combiners):
        raise _UnknownInstructionError(f" with {len(instruction.operands)} operands")
    call = _RoutineCall(
        registers, replace(_remove_modifiers(instruction, _COMBINERS), operands=instruction.operands[:3])
    )
    first = call.build_call()
    assert first
    second = call.load_second_result() or builder.binary("xor", first, 1)
    if not combiners:
        return first, second
    other = registers.read(instruction.operands[3], i1)
    return builder.binary(combiners[0], first, other), builder.binary(combiners[0], second, other)


def _import_setp(registers: Registers, instruction: Instruction) -> None:
    outcomes = _build_comparison(registers, instruction)
    for target, outcome in zip(_split_results(instruction.operands[0]), outcomes, strict=True):
        registers.write(target, outcome)


def _import_set(registers: Registers, instruction: Instruction) -> None:
    """A comparison of pairs sets each half of the result separately."""
    if len(instruction.types) != 2 or instruction.types[0] not in _TRUE_BITS:
        raise _UnknownInstructionError
    builder = registers.builder
    result_type, compared_type = instruction.types
    is_pair = compared_type.endswith("x2")
    if result_type not in ((compared_type, "u32", "s32") if is_pair else (result_type.removesuffix("x2"),)):
        raise _UnknownInstructionError
    setp = replace(instruction, opcode="setp", modifiers=(*instruction.options, compared_type))
    first, second = _build_comparison(registers, setp)
    kind = TYPES[result_type]

    def select_bits(outcome: SSAValue, mask: int) -> SSAValue:
        return builder.select(outcome, builder.constant_from_bits(_TRUE_BITS[result_type] & mask, kind), 0)

    if is_pair:
        result = builder.build_or(select_bits(first, 0xFFFF), select_bits(second, 0xFFFF_0000))
    else:
        result = select_bits(first, 0xFFFF_FFFF)
    registers.write(instruction.operands[0], result)


def _import_atom(registers: Registers, instruction: Instruction) -> None:
    """An `atom` on a vector is atomic for each element."""
    lanes = [option for option in instruction.options if option in memory.LANES]
    match instruction.operands:
        case (results, Address((address,)), Vector(values)) if lanes and len(values) == memory.LANES[lanes[0]]:
            targets = results.elements if isinstance(results, Vector) else (results,) * len(values)
            scalar = _remove_modifiers(instruction, lanes)
            for index, (target, value) in enumerate(zip(targets, values, strict=False)):
                element = Address((Expression(address, "+", index * get_type_size(TYPES[instruction.types[0]])),))
                _import_by_routine(registers, replace(scalar, operands=(target, element, value)))
        case _:
            _import_by_routine(registers, instruction)


_RULES: dict[str, Callable[[Registers, Instruction], None]] = {
    **dict.fromkeys(("ld", "ldu", "st"), _import_access),
    "mov": _import_mov,
    "atom": _import_atom,
    "red": _import_red,
    "setp": _import_setp,
    "set": _import_set,
}


def import_instruction(registers: Registers, instruction: Instruction) -> None:
    """Imports `instruction`. The caller handles its guard."""
    try:
        _RULES.get(instruction.opcode, _import_by_routine)(registers, _remove_cache_hints(instruction))
    except _UnknownInstructionError as error:
        raise UnsupportedError(f"the PTX instruction '{instruction.name}'{error} is not supported") from None
