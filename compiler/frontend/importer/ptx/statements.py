"""Imports an `asm` statement: its operands, scopes, guards and branches."""

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import i1, i8
from xdsl.ir import Block, SSAValue

from meshcc.compiler.frontend.importer.function import Importer
from meshcc.compiler.frontend.importer.ptx.instructions import import_instruction
from meshcc.compiler.frontend.importer.ptx.registers import TYPES, Registers, get_type_size
from meshcc.compiler.frontend.importer.values import get_ir_type, is_in_memory
from meshcc.compiler.frontend.llvm import syntax as llvm
from meshcc.compiler.frontend.llvm.syntax import UnsupportedError
from meshcc.compiler.frontend.ptx.syntax import Brace, Declaration, Instruction, Label, Register, Statement, parse
from meshcc.compiler.ir.values import INTEGERS

# The bytes of the register that each constraint gives. A constant may be used at any width.
_CONSTRAINTS = {"b": 1, "c": 1, "h": 2, "r": 4, "f": 4, "l": 8, "d": 8, "n": 8, "i": 8}
_CONSTANT_CONSTRAINTS = ("n", "i")


class _AsmBodyImporter:
    """The statements between the quotes."""

    def __init__(self, registers: Registers, statements: Sequence[Statement]) -> None:
        self.registers = registers
        self.builder = registers.builder
        self.statements = statements
        self.labels: dict[str, Block] = {}
        for label in (statement for statement in statements if isinstance(statement, Label)):
            if label.name in self.labels:
                raise UnsupportedError(f"the PTX label '{label.name}' may be defined only once in an asm statement")
            self.labels[label.name] = self.builder.create_block()

    def import_statements(self) -> None:
        for statement in self.statements:
            match statement:
                case Brace(opens=True):
                    self.registers.open_scope()
                case Brace():
                    self.registers.close_scope()
                case Declaration():
                    self._import_declaration(statement)
                case Label(name):
                    self.builder.jump(self.labels[name])
                    self.builder.block = self.labels[name]
                case Instruction(opcode="bra"):
                    self._import_branch(statement)
                case Instruction(guard=None):
                    import_instruction(self.registers, statement)
                case Instruction():
                    with self.builder.build_if(self._read_guard(statement)):
                        import_instruction(self.registers, statement)

    def _import_declaration(self, declaration: Declaration) -> None:
        type_name = ".".join(declaration.modifiers)
        if type_name not in TYPES:
            raise UnsupportedError(f"PTX registers of type '.{type_name}' are not supported")
        for name in declaration.names:
            self.registers.declare(name, get_type_size(TYPES[type_name]))

    def _read_guard(self, instruction: Instruction) -> SSAValue:
        return self.registers.read(instruction.guard or 1, i1)

    def _import_branch(self, instruction: Instruction) -> None:
        match instruction.operands:
            case (Register(name),) if name in self.labels:
                next_block = self.builder.create_block()
                self.builder.branch(self._read_guard(instruction), self.labels[name], next_block)
                self.builder.block = next_block
            case _:
                raise UnsupportedError(
                    "the PTX instruction 'bra' is supported only to a label of its own asm statement"
                )


def _get_constraint_size(constraint: str) -> int:
    letters = [letter for letter in constraint if letter in _CONSTRAINTS]
    if not letters or "*" in constraint:
        raise UnsupportedError(f"the asm constraint '{constraint.strip('=*&')}' is not supported")
    return _CONSTRAINTS[letters[0]]


def _bind_operands(registers: Registers, constraints: Sequence[str], inputs: Sequence[llvm.Operand]) -> None:
    """The outputs come first. An input whose constraint is a number is the first value of that output."""
    first_input = len(constraints) - len(inputs)
    for number, constraint in enumerate(constraints):
        shared = constraints[int(constraint)] if constraint.isdigit() else constraint
        registers.declare_operand(f"${number}", _get_constraint_size(shared))
    for number, operand in enumerate(inputs, first_input):
        constraint = constraints[number]
        register = Register(f"${number}")
        if is_in_memory(operand.type):
            raise UnsupportedError("an operand of an asm statement must be a number or a pointer, of up to 64 bits")
        value = registers.importer.import_operand(operand)
        size = registers.get_register_size(register)
        if size and size < get_type_size(value.type):
            value = registers.builder.resize(registers.reinterpret_as_integer(value), INTEGERS[size])
        registers.write(register, value, is_signed=constraint in _CONSTANT_CONSTRAINTS and value.type != i1)
        if constraint.isdigit():
            registers.write(Register(f"${constraint}"), value)


def _read_output(registers: Registers, number: int, kind: llvm.Type) -> SSAValue:
    register = Register(f"${number}")
    ir_type = get_ir_type(kind)
    size = registers.get_register_size(register)
    assert size
    if ir_type != i1 and size >= get_type_size(ir_type):
        return registers.read(register, ir_type)
    bits = registers.read(register, INTEGERS[size])
    builder = registers.builder
    return (
        builder.resize(bits, i1)
        if ir_type == i1
        else builder.reinterpret(builder.resize(bits, INTEGERS[get_type_size(ir_type)]), ir_type)
    )


def _build_result(registers: Registers, kind: llvm.Type) -> SSAValue:
    """Several outputs make a struct."""
    if not isinstance(kind, llvm.Struct):
        return _read_output(registers, 0, kind)
    importer = registers.importer
    builder = importer.builder
    result = importer.allocate_temporary(kind)
    for number, offset in enumerate(importer.layout.get_type_layout(kind).offsets):
        value = _read_output(registers, number, kind.fields[number])
        builder.store(builder.offset(result, offset), builder.resize(value, i8) if value.type == i1 else value)
    return result


def import_assembly(importer: Importer, call: llvm.Instruction) -> SSAValue | None:
    template, listed = call.words
    if not isinstance(importer.registers, Registers):
        importer.registers = Registers(importer)
    registers = importer.registers
    constraints = [constraint for constraint in listed.split(",") if constraint and not constraint.startswith("~")]
    _bind_operands(registers, constraints, call.operands)
    _AsmBodyImporter(registers, parse(re.sub(r"\$\{(\d+)(:\w+)?\}", r"$\1", template))).import_statements()
    return _build_result(registers, call.type) if call.type else None
