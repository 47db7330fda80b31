"""The `pe` dialect: an operation for each instruction of the ISA, made from its table.

Every value is one 32-bit register, so a 64-bit operand is two values. Before register allocation their type is
`!pe.reg`, and afterwards it names the register: `!pe.reg<5>`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, Self, TypeGuard

from xdsl.dialects.builtin import FunctionType, IntAttr, StringAttr, UnitAttr
from xdsl.ir import Attribute, Block, Data, Dialect, Operation, OpTraits, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    region_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, OpTrait, Pure

from meshcc.dialects.mesh.structure import verify_that
from meshcc.sim.target.instruction import REGISTER_COUNT, STACK_POINTER, ZERO_REGISTER, Field, Instruction, Unit
from meshcc.sim.target.isa import ISA


@irdl_attr_definition
class RegisterType(Data[int | None], TypeAttribute):
    name = "pe.reg"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int | None:
        if not parser.parse_optional_punctuation("<"):
            return None
        number = parser.parse_integer(allow_boolean=False, allow_negative=False)
        if number >= REGISTER_COUNT:
            parser.raise_error(f"there are {REGISTER_COUNT} registers")
        parser.parse_punctuation(">")
        return number

    def print_parameter(self, printer: Printer) -> None:
        if self.data is not None:
            printer.print_string(f"<{self.data}>")


VIRTUAL = RegisterType(None)
PHYSICAL = [RegisterType(number) for number in range(REGISTER_COUNT)]


def get_register(value: SSAValue) -> int | None:
    return value.type.data if isinstance(value.type, RegisterType) else None


@irdl_op_definition
class FunctionOp(IRDLOperation):
    """Code with `frame` bytes of stack. A caller leaves the arguments, and finds the result, from byte 4 of it."""

    name = "pe.func"
    sym_name = prop_def(StringAttr)
    frame = prop_def(IntAttr)
    body = region_def()

    def __init__(self, name: StringAttr, frame: int, body: Region) -> None:
        super().__init__(properties={"sym_name": name, "frame": IntAttr(frame)}, regions=[body])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        parser.parse_keyword("frame")
        frame = parser.parse_integer()
        return cls(name, frame, parser.parse_region())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        printer.print_string(f" frame {self.frame.data} ")
        printer.print_region(self.body)


@irdl_op_definition
class FixedOp(IRDLOperation):
    """Names the zero register or the stack pointer. It emits no instruction."""

    name = "pe.fixed"
    result = result_def(RegisterType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` qualified(type($result))"

    def __init__(self, register: int) -> None:
        super().__init__(result_types=[PHYSICAL[register]])

    def verify_(self) -> None:
        verify_that(
            get_register(self.result) in (ZERO_REGISTER, STACK_POINTER),
            f"only r{ZERO_REGISTER} and r{STACK_POINTER} are fixed",
        )


def _parse_field(parser: Parser, field: Field) -> IntAttr:
    parser.parse_punctuation("=")
    if not field.choices:
        return IntAttr(parser.parse_integer())
    choice = parser.parse_str_literal()
    if choice not in field.choices:
        parser.raise_error(f"'{field.name}' must be one of {', '.join(field.choices)}")
    return IntAttr(field.choices.index(choice))


def _format_field(field: Field, value: int) -> str:
    if field.choices:
        return f'{field.name} = "{field.choices[value]}"'
    return f"{field.name} = {value}"


class InstructionOp(Operation):
    """Written `pe.add.i %a, value = 1 : (!pe.reg) -> !pe.reg`.

    A branch has two successors, and only `jump` passes arguments. A `call` names its `callee`.
    An `outgoing` access is to the frame of the function to be called, which starts where this one's will end.
    """

    instruction: ClassVar[Instruction]
    traits: ClassVar[OpTraits]

    @classmethod
    def list_fields(cls) -> Sequence[Field]:
        """Returns the instruction's fields, except those that the layout of the code determines."""
        if cls.instruction.name == "call":
            return []
        return [field for field in cls.instruction.fields if field.name != "target"]

    @property
    def fields(self) -> dict[str, int]:
        explicit_values = {name: value.data for name, value in self.properties.items() if type(value) is IntAttr}
        return {field.name: explicit_values.get(field.name, field.default or 0) for field in self.list_fields()}

    @property
    def callee(self) -> str:
        callee = self.properties["callee"]
        assert isinstance(callee, StringAttr)
        return callee.data

    @callee.setter
    def callee(self, name: str) -> None:
        self.properties["callee"] = StringAttr(name)

    @property
    def is_outgoing(self) -> bool:
        return "outgoing" in self.properties

    def mark_outgoing(self) -> None:
        self.properties["outgoing"] = UnitAttr()

    def resolve_outgoing(self, frame_size: int) -> None:
        del self.properties["outgoing"]
        self.properties["offset"] = IntAttr(self.fields["offset"] + frame_size)

    def print(self, printer: Printer) -> None:
        items: list[Callable[[], object]] = [partial(printer.print_operand, operand) for operand in self.operands]
        items += [partial(printer.print_block_name, successor) for successor in self.successors]
        for field, value in zip(self.list_fields(), self.fields.values(), strict=True):
            if value != field.default:
                items.append(partial(printer.print_string, _format_field(field, value)))
        if "callee" in self.properties:
            items.append(partial(printer.print_symbol_name, self.callee))
        if self.is_outgoing:
            items.append(partial(printer.print_string, "outgoing"))
        for position, print_item in enumerate(items):
            printer.print_string(", " if position else " ")
            print_item()
        if self.operands or self.results:
            printer.print_string(" : ")
            printer.print_function_type(self.operand_types, self.result_types)

    @classmethod
    def _parse_property(cls, parser: Parser) -> dict[str, Attribute]:
        if (callee := parser.parse_optional_symbol_name()) is not None:
            return {"callee": callee}
        name = parser.parse_identifier()
        if name == "outgoing":
            return {name: UnitAttr()}
        fields = {field.name: field for field in cls.list_fields()}
        if name not in fields:
            parser.raise_error(f"{cls.name} has no field '{name}'")
        return {name: _parse_field(parser, fields[name])}

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[UnresolvedOperand] = []
        successors: list[Block] = []
        properties: dict[str, Attribute] = {}
        has_more = bool(cls.instruction.source_registers or cls.instruction.fields)
        while has_more:
            if (operand := parser.parse_optional_unresolved_operand()) is not None:
                operands.append(operand)
            elif (successor := parser.parse_optional_successor()) is not None:
                successors.append(successor)
            else:
                properties |= cls._parse_property(parser)
            has_more = bool(parser.parse_optional_punctuation(","))
        signature = FunctionType.from_lists([], [])
        if parser.parse_optional_punctuation(":"):
            signature = parser.parse_function_type()
        resolved = parser.resolve_operands(operands, signature.inputs.data, parser.pos)
        results = signature.outputs.data
        return cls.create(operands=resolved, result_types=results, properties=properties, successors=successors)

    def _count_successors(self) -> int:
        row = self.instruction
        if row.name == "call" or all(field.name != "target" for field in row.fields):
            return 0
        return 2 if row.sources else 1

    def verify_(self) -> None:
        row = self.instruction
        successors = self._count_successors()
        passed = sum(len(block.args) for block in self.successors)
        operands = row.source_registers + (passed if row.name == "jump" else 0)
        verify_that(len(self.operands) == operands, f"it takes {operands} registers")
        verify_that(len(self.results) == row.result_registers, f"it gives {row.result_registers} registers")
        verify_that(len(self.successors) == successors, f"it has {successors} successors")
        verify_that(row.name == "jump" or not passed, "only `jump` can pass arguments")
        for kind in (*self.operand_types, *self.result_types):
            verify_that(isinstance(kind, RegisterType), "its values must be registers")
        verify_that(row.name != "call" or isinstance(self.properties.get("callee"), StringAttr), "it needs a callee")
        values = self.fields
        for field in self.list_fields():
            verify_that(field.default is not None or field.name in self.properties, f"'{field.name}' is missing")
            verify_that(field.can_encode(values[field.name]), f"'{field.name}' does not fit its {field.bits} bits")


def is_named(op: Operation | None, *names: str) -> TypeGuard[InstructionOp]:
    return isinstance(op, InstructionOp) and op.instruction.name in names


_WITHOUT_EFFECT = ("li", "special", "param", "segment", "has.flow", "has.tap")


def _get_traits(row: Instruction) -> tuple[OpTrait, ...]:
    if row.unit is Unit.CONTROL and row.name != "call":
        return (IsTerminator(),)
    if row.unit is Unit.ARITHMETIC or row.name in _WITHOUT_EFFECT:
        return (Pure(),)
    return ()


@functools.cache
def get_op_class(name: str) -> type[InstructionOp]:
    row = ISA[name]
    members = {"name": f"pe.{name}", "instruction": row, "traits": OpTraits(lambda: _get_traits(row))}
    return type(f"pe.{name}", (InstructionOp,), members)


_make_int_attr = functools.lru_cache(maxsize=4096)(IntAttr)


def create_instruction(
    name: str,
    operands: Sequence[SSAValue] = (),
    fields: Mapping[str, int] | None = None,
    successors: Sequence[Block] = (),
) -> InstructionOp:
    return get_op_class(name).create(
        operands=operands,
        result_types=[VIRTUAL] * ISA[name].result_registers,
        properties={key: _make_int_attr(value) for key, value in (fields or {}).items()},
        successors=successors,
    )


def create_dialect() -> Dialect:
    return Dialect("pe", [FunctionOp, FixedOp, *map(get_op_class, ISA)], [RegisterType])
